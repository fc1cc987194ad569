//! Carries out an agent's plan: accelerate, give way, slide along walls. In tiles.

use bevy::prelude::*;

use super::{
    Agent, AgentMotion,
    separation::Contact,
    walls::{MAX_MOVE, Walls},
};
use crate::{grid::TileMapping, rules::Mover};

/// A resting agent ignores pushes that would move it by less than this part of its radius a tick.
/// It starts out less firm, so that a crowd can spread, and gets there after about 20 s of jostling.
const FRICTION: f32 = 0.04;

/// What an agent has decided on its tile, and all else that it needs until it decides again.
/// It fills one cache line.
#[derive(Component, Clone, Copy, Debug, Default)]
// Scenes and clones leave it out, and get a fresh one with their `Agent`.
#[component(clone_behavior = Ignore)]
#[repr(align(64))]
pub(super) struct Plan {
    pub walls: Walls,
    /// Which way it wants to go, or zero.
    pub facing: Vec2,
    /// The speed that it wants, and the most that the ground allows.
    pub speed: f32,
    pub top_speed: f32,
    /// How much it prefers to pass others on its right, in hundredths.
    pub lean: i8,
    /// Whether it keeps count of the distance that remains by itself.
    pub reckoning: bool,
    /// The tick on which it decides again in any case.
    pub expires: u32,
    /// Whether it may go on like this without deciding, as long as it stays on the tile.
    pub steady: bool,
    /// Whether its status [is active](super::AgentStatus::is_active).
    pub active: bool,
    // What follows is its `Agent`, in tiles.
    pub size: u8,
    pub radius: f32,
    pub max_speed: f32,
    pub acceleration: f32,
    pub pushable: bool,
    pub moves_transform: bool,
}

const _: () = assert!(size_of::<Plan>() == 64);

impl Plan {
    /// Starts over with the numbers that its [`Agent`] has now.
    #[inline(never)]
    pub fn adopt(&mut self, agent: &Agent, mapping: &TileMapping) {
        let per_unit = 1.0 / mapping.tile_size();
        *self = Self {
            steady: false,
            size: agent.mover(mapping).size,
            radius: agent.radius * per_unit,
            max_speed: agent.max_speed * per_unit,
            acceleration: agent.acceleration * per_unit,
            pushable: agent.mass < f32::INFINITY,
            moves_transform: agent.moves_transform,
            ..*self
        };
    }

    /// A mover that stands on the tiles as the agent does.
    #[inline(always)]
    pub fn stance(&self) -> Mover {
        Mover::default().with_size(self.size)
    }

    /// Whether it is still good for an agent at `at`.
    #[inline(always)]
    pub fn holds(&self, at: Vec2) -> bool {
        self.steady & self.walls.holds(at)
    }
}

/// The length of a part of a tick.
#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    pub seconds: f32,
    pub mapping: &'a TileMapping,
    /// How much of a push is taken in a tick, so that high frame rates do not make crowds stiffer.
    pub yielding: f32,
}

impl<'a> Slice<'a> {
    /// A tick at least this long takes the whole of a push. Shorter would make crowds stiffer, and shake.
    const PUSH_SECONDS: f32 = 1.0 / 60.0;

    pub fn new(seconds: f32, mapping: &'a TileMapping) -> Self {
        Self { seconds, mapping, yielding: (seconds / Self::PUSH_SECONDS).min(1.0) }
    }

    #[inline(always)]
    pub fn top_stride(self, speed: f32) -> f32 {
        least(speed * self.seconds, MAX_MOVE)
    }
}

/// Where an agent at `at` is after a slice of time: at most [`MAX_MOVE`] away.
#[inline(always)]
pub(super) fn stride(plan: &Plan, motion: &mut AgentMotion, at: Vec2, contact: &Contact, slice: Slice) -> Vec2 {
    let seconds = slice.seconds;
    let mut limit = slice.top_stride(plan.top_speed);
    let (wanted, most) = (plan.facing * plan.speed, plan.acceleration * seconds);
    let change = wanted - motion.drive;
    motion.drive =
        if change.length_squared() <= most * most { wanted } else { motion.drive + clamp_length(change, most) };
    motion.stall += limit;

    // It slows behind those in its way, so that pressure does not build up through a crowd, and
    // steps round them: to the side that it leans to, if they are dead ahead.
    let lean = f32::from(plan.lean) * 0.01;
    let dodge = -plan.facing.perp() * within((contact.left + lean * contact.ahead) * 3.0, -0.45, 0.45) * limit;
    let yielding = if plan.pushable { slice.yielding } else { 0.0 };
    let mut offset =
        motion.drive * within(1.3 - 3.0 * contact.ahead, 0.0, 1.0) * seconds + dodge + contact.push * yielding;
    if motion.knock != Vec2::ZERO {
        let knock = slice.mapping.vector_to_tiles(motion.knock);
        offset = clamp_length(offset, limit) + knock * seconds;
        limit = least(limit + knock.length() * seconds, MAX_MOVE);
        motion.knock *= within(1.0 - plan.acceleration * seconds / knock.length(), 0.0, 1.0);
    }
    if offset == Vec2::ZERO {
        return at;
    }

    let to = plan.walls.slide(at, clamp_length(offset, limit), limit, plan.facing);
    if plan.facing != Vec2::ZERO || motion.drive != Vec2::ZERO || motion.knock != Vec2::ZERO {
        motion.jostled = 0.0;
        return to;
    }
    let friction = FRICTION * least(0.15 + motion.jostled / 20.0, 1.0) * plan.radius * slice.yielding;
    if to.distance(at) <= least(friction, limit / 2.0) {
        return at;
    }
    motion.jostled += seconds;
    to
}

// The standard library's `min` and `clamp` look for NaN, and glam's `clamp_length_max` branches.
// In a crowd that branch cannot be predicted.

#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(super) fn within(value: f32, min: f32, max: f32) -> f32 {
    least(if value > min { value } else { min }, max)
}

#[inline(always)]
fn clamp_length(vector: Vec2, most: f32) -> Vec2 {
    vector * least(most / vector.length(), 1.0)
}
