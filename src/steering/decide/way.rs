//! The stretch of its way that lies before an agent, and how fast it may take that.

use bevy::math::prelude::*;

use crate::steering::crowd::{Plan, Walker};

/// An agent slows for a bend so as to swing out by no more than this. A default agent need not slow at all.
pub const SWING: f32 = 0.5;
/// How far off the aim of an agent that is steered lies, so that being pushed aside does not turn it.
const FAR: f32 = 1000.0;

#[derive(Clone, Copy, Debug)]
pub struct Way {
    /// From the agent to the point that it heads for.
    pub aim: Vec2,
    /// The distance within which it must be able to stop.
    pub room: f32,
    pub speed: f32,
    pub drag: f32,
    /// Infinite if the way has no end.
    pub remaining: f32,
    /// Whether the agent is on its last tile.
    pub ends: bool,
}

impl Way {
    /// At full speed, and on past the aim.
    pub fn toward(aim: Vec2) -> Self {
        Self { aim, room: f32::INFINITY, speed: f32::INFINITY, drag: 0.0, remaining: f32::INFINITY, ends: false }
    }

    /// To stop on the last tile of a way, which it is already on.
    pub fn end(aim: Vec2) -> Self {
        Self { room: aim.length(), remaining: 0.0, ends: true, ..Self::toward(aim) }
    }

    pub fn steered(velocity: Vec2) -> Option<Self> {
        Some(Self { speed: velocity.length(), ..Self::toward(velocity.try_normalize()? * FAR) })
    }

    pub fn heading(&self) -> Vec2 {
        self.aim.normalize_or_zero()
    }

    pub fn plan(&self, walker: &Walker, seconds: f32) -> Plan {
        // It cannot turn within a step.
        let most = walker.max_speed.min((self.aim.length() + SWING / 2.0) / seconds);
        let (runout, speed) = (self.room.min(1e9) - self.aim.length(), self.speed.min(most));
        Plan { aim: self.aim, runout, speed, drag: self.drag }
    }
}

/// The [room](Way::room) on a way through some points, given from the agent. If they end within `sight`, so
/// does the way.
pub fn room_along(points: impl Iterator<Item = Vec2>, sight: f32) -> f32 {
    let (mut last, mut heading, mut length, mut room) = (Vec2::ZERO, Vec2::ZERO, 0.0, f32::INFINITY);
    for point in points {
        let (next, leg) = (point - last).normalize_and_length();
        if heading != Vec2::ZERO && leg > 0.0 {
            let sine = if heading.dot(next) > 0.0 { heading.perp_dot(next) } else { 1.0 };
            room = room.min(length + SWING / (sine * sine));
        }
        (last, heading, length) = (point, if leg > 0.0 { next } else { heading }, length + leg);
        if length > sight {
            return room;
        }
    }
    room.min(length)
}
