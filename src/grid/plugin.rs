//! Keeps the grid in step with [`Obstacle`] entities.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{NavGrid, Passage, Revision, TileMapping, Whereabouts, floor};
use crate::{
    complaints::Complaints,
    disabling::touch_when_enabled,
    rules::ProfileId,
    schedule::{StampedeSystems, Tick},
};

/// Closes the tiles under an entity, follows it when it moves, and frees them when it is
/// despawned or disabled.
///
/// The footprint is a rectangle along the grid's axes, centred on the entity; rotation and scale
/// do not change it. It covers the tiles whose centres lie inside, and always at least one.
/// Obstacles may overlap. For thousands that need no entity, see [`NavGrid::set_blocked`].
///
/// ```
/// # use bevy_stampede::prelude::*;
/// # let mut grid = NavGrid::default();
/// // Gates and walls tell agents apart by their `Agent::profile`, so each side needs its own.
/// let defenders = grid.add_profile(Profile::default());
/// let attackers = grid.add_profile(Profile::default().breaking());
/// let wall = Obstacle::square(1).breakable(20.0);
/// let gate = Obstacle::rectangle(3, 1).open_to(defenders).breakable(10.0);
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform)]
pub struct Obstacle {
    /// The footprint's size in world units.
    pub size: Vec2,
    /// Who may pass all the same.
    pub passage: Passage,
}

impl Obstacle {
    /// The longest side of a footprint, in tiles.
    pub const MAX_SIDE: f32 = 4096.0;

    /// A square footprint, in world units.
    pub fn square(side: impl Into<f64>) -> Self {
        let side = side.into();
        Self::rectangle(side, side)
    }

    /// A rectangular footprint, in world units.
    pub fn rectangle(width: impl Into<f64>, height: impl Into<f64>) -> Self {
        Self { size: vec2(width.into() as f32, height.into() as f32), passage: Passage::default() }
    }

    /// Lets [breaking](crate::Profile::breaking) profiles plan through it, at this much more for
    /// each tile. The game does the breaking: see [`Obstructed`](crate::Obstructed).
    pub fn breakable(mut self, cost: f32) -> Self {
        self.passage.break_cost = Some(cost);
        self
    }

    /// Makes it a gate that one more profile passes freely.
    pub fn open_to(mut self, profile: ProfileId) -> Self {
        self.passage.open_to.push(profile);
        self
    }

    /// The tiles that it covers at a position. `None` if its size is negative or above
    /// [`MAX_SIDE`](Self::MAX_SIDE), or it is not within [`NavGrid::BOUNDS`].
    pub fn footprint(&self, mapping: &TileMapping, position: Vec2) -> Option<IRect> {
        let (center, size) = (mapping.to_tiles(default(), position), self.size / mapping.tile_size());
        let half = size.max(Vec2::ONE) / 2.0;
        let area = IRect { min: floor(center - half + 0.5), max: floor(center + half - 0.5) };
        let sound = center.is_finite() && size.cmpge(Vec2::ZERO).all() && size.max_element() <= Self::MAX_SIDE;
        (sound && NavGrid::BOUNDS.contains(area.min) && NavGrid::BOUNDS.contains(area.max))
            .then_some(area.union_point(area.min))
    }
}

pub(crate) struct GridPlugin(pub Tick);

impl Plugin for GridPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<NavGrid>()
            .register_type::<Obstacle>()
            .add_observer(lift_obstacle::<Remove, Obstacle>)
            .add_observer(lift_obstacle::<Add, Disabled>)
            .add_observer(touch_when_enabled::<Obstacle>)
            .add_systems(self.0, place_obstacles.in_set(StampedeSystems::Obstacles));
    }
}

type Moved = Or<(Changed<Obstacle>, Changed<Transform>, Changed<GlobalTransform>)>;

pub(crate) fn place_obstacles(
    mut grid: ResMut<NavGrid>,
    (mut seen, mut complaints): (Local<(Revision, TileMapping)>, Local<Complaints>),
    all: Query<(Entity, &Obstacle)>,
    moved: Query<(Entity, &Obstacle), Moved>,
    whereabouts: Whereabouts,
) {
    let replaced = std::mem::replace(&mut *seen, (grid.birth, grid.mapping)) != *seen;
    complaints.retain(|entity| all.contains(entity));
    let place = |(entity, obstacle): (Entity, &Obstacle)| {
        let position = whereabouts.position(&grid.mapping, entity).unwrap_or(Vec2::NAN);
        let area = obstacle.footprint(&grid.mapping, position);
        match area {
            Some(area) => grid.set_obstacle(entity, area, obstacle.passage.clone()),
            None => grid.remove_obstacle(entity),
        }
        let (size, most) = (obstacle.size, Obstacle::MAX_SIDE);
        let fault = || {
            format!(
                "closes nothing: an obstacle needs sides of 0 to {most} tiles and a position within `NavGrid::BOUNDS`; got {size} at {position}"
            )
        };
        complaints.note(entity, area.map(drop).ok_or_else(fault));
    };
    if replaced { all.iter().for_each(place) } else { moved.iter().for_each(place) }
}

fn lift_obstacle<E: EntityEvent, B: Bundle>(event: On<E, B>, grid: Option<ResMut<NavGrid>>) {
    if let Some(mut grid) = grid.filter(|grid| grid.footprint(event.event_target()).is_some()) {
        grid.remove_obstacle(event.event_target());
    }
}
