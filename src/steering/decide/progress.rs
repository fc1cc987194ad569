//! How well an agent is getting on, and when it should look for a way round others.

use bevy::math::prelude::*;

use super::{Decider, Intent, Way};
use crate::steering::crowd::{Order, Progress};

/// The time over which its pace is averaged.
const PACE_SECONDS: f32 = 0.25;
/// Under this pace it has halted; and after so long, that is no mere bump.
const HALTED_PACE: f32 = 0.15;
pub const HALTED_SECONDS: f32 = 0.3;
/// Progress is a gain of this much. A loss of so much means that its way is another.
const GAIN: f32 = 0.2;
const SETBACK: f32 = 6.0;
/// One that stands, and stays within this part of its radius of a spot, is only shaking.
const SHAKE: f32 = 0.15;
/// What a neighbour knows of the progress of others counts as this much older.
const HEARSAY_SECONDS: f32 = 0.1;
/// It looks so far ahead for agents that hold their place. Further would mind those who will be gone by then.
const HOLDER_SIGHT: f32 = 12.0;
/// Under this pace it is in a jam.
const JAM_PACE: f32 = 0.65;
/// The time between its searches for a way round. It doubles with each, up to so many times.
const DETOUR_SECONDS: f32 = 0.5;
const MOST_DOUBLINGS: u8 = 3;

impl Decider<'_> {
    pub(super) fn measure_progress(&mut self) {
        let (walker, elapsed) = (&*self.walker, self.elapsed);
        let progress = &mut self.state.progress;
        let moved = walker.at - std::mem::replace(&mut progress.mark, walker.at);
        progress.decided = self.around.now;
        // One that is still gaining speed is not being held up.
        let possible = walker.preferred.length().min(progress.speed + walker.acceleration * elapsed / 2.0) * elapsed;
        progress.speed = walker.velocity.length();
        if progress.heading == Vec2::ZERO {
            (progress.pace, progress.halted) = (1.0, 0.0);
        } else if possible > 0.0 {
            let pace = (moved.dot(progress.heading) / possible).clamp(0.0, 1.0);
            progress.pace += (pace - progress.pace) * (elapsed / PACE_SECONDS).min(1.0);
            progress.halted = if pace < HALTED_PACE { progress.halted + elapsed } else { 0.0 };
        }
        let is_still = !walker.has_aim() && moved.length() <= walker.friction * elapsed;
        progress.resting = if is_still { progress.resting + elapsed } else { 0.0 };
        progress.drift += moved;
        if !walker.has_aim() && progress.drift.length() <= SHAKE * walker.radius {
            progress.shaken += f32::from(!walker.was_still) * elapsed;
        } else {
            (progress.shaken, progress.drift) = (0.0, Vec2::ZERO);
        }
    }

    /// Notes whether less remains of its way than ever.
    pub(super) fn note_remaining(&mut self, remaining: f32) {
        let Progress { best, stalled, .. } = &mut self.state.progress;
        if remaining < *best - GAIN
            || remaining > *best + SETBACK
            || remaining.is_infinite()
            || self.walker.max_speed == 0.0
        {
            (*best, *stalled) = (remaining, 0.0);
        } else {
            *stalled += self.elapsed;
        }
        let stalled = *stalled;
        let heard = self
            .neighbours()
            .take(if stalled > HEARSAY_SECONDS { usize::MAX } else { 0 })
            .filter(|other| other.signal.wish != Vec2::ZERO && other.gap() < 1.0);
        self.state.progress.lull = heard.map(|other| other.signal.lull + HEARSAY_SECONDS).fold(stalled, f32::min);
    }

    /// Asks for a way round agents that hold their place, or round a jam.
    pub(super) fn watch_way(&mut self, intent: &Intent) {
        let Intent::Go(way) = intent else { return };
        self.state.progress.detour_in -= self.elapsed;
        let has_way = matches!(self.state.order, Order::Path(_) | Order::Field { keep: None, .. });
        if self.state.progress.detour_in > 0.0 || !has_way || way.ends || self.walker.walls.inside {
            return;
        }
        let is_jammed = self.state.progress.pace < JAM_PACE && self.neighbours.count > 0;
        let is_held_up = is_jammed || self.sees_holder(way);
        let progress = &mut self.state.progress;
        if is_held_up {
            progress.detour_in = DETOUR_SECONDS * f32::from(1_u8 << progress.detours);
            progress.detours = MOST_DOUBLINGS.min(progress.detours + 1);
            self.outbox.held_up.push(self.place);
        } else if progress.pace > 0.9 {
            progress.detours = 0;
        }
    }

    fn sees_holder(&self, way: &Way) -> bool {
        let (index, walker) = (self.around.index, &*self.walker);
        let line = way.aim.clamp_length_max(HOLDER_SIGHT.min(way.remaining));
        let mut near = index.near_in(index.solid_tiers(), walker.at + line / 2.0, line.abs() / 2.0 + walker.radius);
        near.any(|place| {
            let (body, signal) = (&self.around.bodies[place], &self.around.signals[place]);
            let offset = body.offset_from(walker.at);
            let nearest = line * (offset.dot(line) / line.length_squared()).clamp(0.0, 1.0);
            place != self.place
                && signal.holds()
                && body.layers() & walker.avoids != 0
                && offset.distance(nearest) < body.radius() + walker.radius
        })
    }
}
