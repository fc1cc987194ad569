//! The simulation's one clock.

use std::time::Duration;

use bevy::prelude::*;

/// The length of this tick in game time, which is zero while the game is paused. There is no time of day, so no result
/// can depend on the age of the `App`.
#[derive(Resource, Default)]
pub(crate) struct Clock {
    pub delta: Duration,
}

pub(crate) fn advance_clock(mut clock: ResMut<Clock>, time: Res<Time>) {
    clock.delta = time.delta();
}
