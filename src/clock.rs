//! The simulation's one clock.

use std::time::Duration;

use bevy::prelude::*;

/// Game time, as the sum of the ticks that have run. It stands still while the game is paused.
#[derive(Resource, Default)]
pub(crate) struct Clock {
    /// How many ticks have had a length.
    pub tick: u64,
    pub now: Duration,
    /// The length of this tick.
    pub delta: Duration,
}

impl Clock {
    /// Into how many turns a period is cut. More spread the work more evenly over short ticks.
    const TURNS: u64 = 32;

    /// True on one tick of each period. Callers with different numbers take turns, so that their
    /// work does not fall on one tick.
    pub fn is_due(&self, period: Duration, number: u64) -> bool {
        let shifted = self.now + period * (number % Self::TURNS) as u32 / Self::TURNS as u32;
        (shifted.as_nanos() as u64) % (period.as_nanos() as u64) < self.delta.as_nanos() as u64
    }
}

pub(crate) fn advance_clock(mut clock: ResMut<Clock>, time: Res<Time>) {
    clock.tick += u64::from(!time.delta().is_zero());
    clock.now += time.delta();
    clock.delta = time.delta();
}
