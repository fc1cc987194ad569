//! Goals as components give them: in world units, or as entities.

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::Goal;
use crate::{
    grid::{NavGrid, WorldPositions},
    rules::Mover,
};

/// One place of a [`Destination`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect, MapEntities)]
#[non_exhaustive]
pub enum Place {
    /// A position in world units.
    Point(Vec2),
    /// Anywhere in a rectangle, in world units.
    Area(Rect),
    /// Wherever an entity is; next to it, if it is an [`Obstacle`](crate::Obstacle).
    Entity(#[entities] Entity),
    /// No place at all: the [nearest](Destination::nearest) of none. It counts as an entity that is gone.
    Nowhere,
}

/// Where to go, in world units. Of several places, the cheapest to reach counts.
///
/// A `Vec2`, a `Rect` and an `Entity` each convert into one.
#[derive(Clone, Debug, Default, PartialEq, Reflect, MapEntities)]
pub struct Destination {
    /// The places.
    #[entities]
    pub places: Vec<Place>,
    /// How near to one of them is near enough, in a straight line and whatever lies between.
    pub radius: f32,
}

impl Destination {
    /// Whichever of several places is the cheapest to reach.
    pub fn nearest(places: impl IntoIterator<Item = impl Into<Place>>) -> Self {
        let places: Vec<_> = places.into_iter().map(Into::into).collect();
        // An empty list would tell a `FlowGoal` to stand at its own entity.
        Self { places: if places.is_empty() { vec![Place::Nowhere] } else { places }, radius: 0.0 }
    }

    /// See [`radius`](Self::radius).
    pub fn within(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// Its tiles at this moment. `None` if all its places are entities that are gone.
    pub(crate) fn goal(&self, grid: &NavGrid, positions: &WorldPositions, mover: Mover) -> Option<Goal> {
        goal_of((&self.places, self.radius), grid, positions, mover)
    }

    /// Whether it can move by itself.
    pub(crate) fn has_entity(&self) -> bool {
        self.places.iter().any(|place| matches!(place, Place::Entity(_)))
    }
}

/// See [`Destination::goal`].
pub(crate) fn goal_of(
    (places, radius): (&[Place], f32),
    grid: &NavGrid,
    positions: &WorldPositions,
    mover: Mover,
) -> Option<Goal> {
    let tile = |position| grid.mapping.tile_for(mover, position);
    let goal = |place: &Place| match *place {
        Place::Point(point) => Some(Goal::tile(tile(point))),
        Place::Area(area) => Some(Goal::nearest(grid.mapping.tiles_within(mover, area))),
        Place::Nowhere => None,
        Place::Entity(entity) => match grid.footprint(entity) {
            Some(footprint) => Some(Goal::beside(footprint)),
            None => positions.position(&grid.mapping, entity).map(|position| Goal::tile(tile(position))),
        },
    };
    let goal = if let [place] = places {
        goal(place)?
    } else {
        let mut goals = places.iter().filter_map(goal).peekable();
        (goals.peek().is_some() || places.is_empty()).then(|| Goal::nearest(goals))?
    };
    Some(goal.within(radius / grid.mapping.tile_size()))
}

impl From<Vec2> for Place {
    fn from(point: Vec2) -> Self {
        Self::Point(point)
    }
}

impl From<Rect> for Place {
    fn from(area: Rect) -> Self {
        Self::Area(area)
    }
}

impl From<Entity> for Place {
    fn from(entity: Entity) -> Self {
        Self::Entity(entity)
    }
}

impl<T: Into<Place>> From<T> for Destination {
    fn from(place: T) -> Self {
        Self::nearest([place])
    }
}
