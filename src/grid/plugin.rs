//! Keeps the grid in step with [`Obstacle`] entities.

use bevy::prelude::*;

use super::{Ledger, Mirror, Mirrored, NavGrid, Passage, TileMapping, add_mirror, floor};
use crate::{
    clock::Clock,
    rules::ProfileId,
    schedule::{StampedeSystems, tick_schedule},
};

/// Closes the tiles under an entity, follows it when it moves, and frees them when it is
/// despawned, or it or an ancestor is disabled.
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
#[reflect(Component, Default)]
#[require(Transform)]
pub struct Obstacle {
    /// The footprint's size in world units.
    pub size: Vec2,
    /// Who may pass all the same.
    pub passage: Passage,
    /// The very tiles that it covers, whatever its size and wherever its entity is.
    #[reflect(default)]
    pub tiles: Option<IRect>,
}

/// One world unit each way.
impl Default for Obstacle {
    fn default() -> Self {
        Self { size: Vec2::ONE, passage: Passage::default(), tiles: None }
    }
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
        Self { size: vec2(width.into() as f32, height.into() as f32), ..default() }
    }

    /// A footprint of these tiles, both corners included. It does not follow its entity.
    pub fn tiles(area: IRect) -> Self {
        Self { tiles: Some(area), ..default() }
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
        let area = self.tiles.or_else(|| self.tiles_round(mapping, position))?;
        let inside = NavGrid::BOUNDS.contains(area.min) && NavGrid::BOUNDS.contains(area.max);
        (inside && area.min.cmple(area.max).all() && area.size().max_element() < Self::MAX_SIDE as i32).then_some(area)
    }

    fn tiles_round(&self, mapping: &TileMapping, position: Vec2) -> Option<IRect> {
        let (center, size) = (mapping.to_tiles(default(), position), self.size / mapping.tile_size());
        let half = size.max(Vec2::ONE) / 2.0;
        let area = IRect { min: floor(center - half + 0.5), max: floor(center + half - 0.5) };
        let sound = center.is_finite() && size.cmpge(Vec2::ZERO).all() && size.max_element() <= Self::MAX_SIDE;
        sound.then(|| area.union_point(area.min))
    }
}

impl Mirrored for Obstacle {
    type Target = NavGrid;

    fn ledger(grid: &mut NavGrid) -> &mut Ledger {
        &mut grid.mirrored
    }

    fn withdraw(grid: &mut NavGrid, entity: Entity) {
        grid.remove_obstacle(entity);
    }
}

/// Puts [`Obstacle`] entities on the grid.
#[derive(Default)]
pub struct GridPlugin;

impl Plugin for GridPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        add_mirror::<Obstacle>(app);
        app.register_type::<Obstacle>().add_systems(tick, place_obstacles.in_set(StampedeSystems::Obstacles));
    }
}

/// A game sets the mapping by assignment, which the log would not hear of.
pub(crate) fn log_mapping(mut grid: ResMut<NavGrid>) {
    if grid.logged_mapping != grid.mapping {
        grid.logged_mapping = grid.mapping;
        grid.log.record_remap();
    }
}

pub(crate) fn place_obstacles(mut grid: ResMut<NavGrid>, mut mirror: Mirror<Obstacle>, clock: Res<Clock>) {
    if grid.has_moving_obstacles() {
        grid.settle_obstacles(clock.delta);
    }
    mirror.on_grid(&grid).sync(&mut grid, |grid, entity, obstacle, position| {
        let Some(area) = obstacle.footprint(&grid.mapping, position) else {
            grid.remove_obstacle(entity);
            return Err(format!(
                "closes nothing: an obstacle needs sides of 0 to {} tiles and a position within `NavGrid::BOUNDS`; \
                 got {obstacle:?} at {position}",
                Obstacle::MAX_SIDE
            ));
        };
        grid.move_obstacle(entity, area, &obstacle.passage);
        Ok(())
    });
}
