//! When the crate's systems run.

use bevy::{ecs::schedule::InternedScheduleLabel, prelude::*};

/// The parts of a tick, in the order in which they run.
///
/// A game needs none of these under the default schedule. In a schedule that it shares with the
/// crate, it edits the world before [`Obstacles`](Self::Obstacles) and reads results after
/// [`Steering`](Self::Steering).
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StampedeSystems {
    /// Mirrors tilemaps, and puts [`Obstacle`](crate::Obstacle) entities on the grid.
    Obstacles,
    /// Repairs [`ChunkComponents`](crate::ChunkComponents).
    Repair,
    /// Moves the sources of [`InfluenceMaps`](crate::InfluenceMaps).
    Influence,
    /// Decides which agents need a path or a field.
    Planning,
    /// Works on [`PathRequests`](crate::PathRequests), and delivers answers.
    Requests,
    /// Grows and repairs [`FlowFields`](crate::FlowFields).
    Flow,
    /// Moves agents.
    Steering,
}

impl StampedeSystems {
    /// Every part, in order.
    pub(crate) const ALL: [Self; 7] =
        [Self::Obstacles, Self::Repair, Self::Influence, Self::Planning, Self::Requests, Self::Flow, Self::Steering];
}

/// What runs before the first part: the clock, and other bookkeeping.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BeginTick;

/// The schedule that the game picked. One run of it is a *tick*.
#[derive(Resource)]
pub(crate) struct TickSchedule(pub InternedScheduleLabel);

/// The schedule to which a plugin of the group adds its systems.
pub(crate) fn tick_schedule(app: &App) -> InternedScheduleLabel {
    app.world().get_resource::<TickSchedule>().expect("`SchedulePlugin` must be added first, and stay enabled").0
}
