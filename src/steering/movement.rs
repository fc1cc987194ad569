//! Move: takes an agent through one step. Walls and solid agents stop it, whatever pushes.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::avoid::CRUSHED_FRICTION;
use super::crowd::{Body, Index, Neighbours, Walker, Walls};
use crate::grid::{Ground, NavGrid};

/// The most parts that a step is cut into for a fast agent.
const MOST_PARTS: f32 = 512.0;
/// How often a move is pushed out of the solid agents that it would enter, before it is given up.
const ATTEMPTS: usize = 3;
/// What rounding may leave of an overlap with one, as a part of the two radii.
const TOLERANCE: f32 = 0.002;

/// What may stop an agent.
pub struct Obstacles<'a> {
    pub grid: &'a NavGrid,
    pub index: &'a Index,
    pub bodies: &'a [Body],
}

/// Returns the offset by which it has moved.
#[inline(always)]
pub fn advance(
    (place, walker, neighbours): (usize, &mut Walker, &Neighbours),
    obstacles: &Obstacles,
    seconds: f32,
) -> Vec2 {
    let offset = walker.stride * seconds;
    walker.contact = Vec2::ZERO;
    let is_easy = walker.walls.is_open_all_round()
        & (walker.knock == Vec2::ZERO)
        & neighbours.known
        & !neighbours.solids
        & (offset.length_squared() < Walls::MAX_MOVE * Walls::MAX_MOVE);
    if !is_easy {
        return advance_with_care(place, walker, offset, obstacles, seconds);
    }
    walker.shift(offset);
    if walker.stance().tile() != walker.tile() {
        enter_tile(walker, obstacles.grid);
    }
    offset
}

#[inline(never)]
fn enter_tile(walker: &mut Walker, grid: &NavGrid) {
    Walker::on_ground(grid.solid_ground(walker.mover), walker.ignore, |ground| look_round(walker, ground));
}

/// By a wall or other ground, its way may turn on any tile.
#[inline]
fn look_round(walker: &mut Walker, ground: &Ground) {
    if !walker.look_round(ground) && walker.has_aim() {
        walker.due_in = 0.0;
    }
}

#[inline(never)]
fn advance_with_care(place: usize, walker: &mut Walker, mut offset: Vec2, obstacles: &Obstacles, seconds: f32) -> Vec2 {
    let start = walker.at;
    if walker.walls.inside {
        // It heads straight out, if at all.
        (walker.velocity, walker.knock) = (Vec2::ZERO, Vec2::ZERO);
        walker.shift(walker.plan.aim.clamp_length_max(walker.top_speed * seconds));
        enter_tile(walker, obstacles.grid);
        return walker.at - start;
    }
    offset += walker.knock * seconds;
    walker.knock = walker.knock.move_towards(Vec2::ZERO, walker.acceleration * seconds);
    if offset == Vec2::ZERO {
        return offset;
    }
    let offset = offset.clamp_length_max(MOST_PARTS * Walls::MAX_MOVE);
    let solids = Solids::near(place, walker, offset, obstacles);
    let longest = if solids.0.is_empty() { Walls::MAX_MOVE } else { walker.radius.min(Walls::MAX_MOVE) };
    let parts = ((offset.length() / longest).min(MOST_PARTS) as u32 + 1) as f32;
    let part = (offset / parts).clamp_length_max(longest);
    let limit = (walker.top_speed * seconds / parts).clamp(part.length(), longest.max(part.length()));
    for _ in 0..parts as u32 {
        let (walls, from, margin) = (walker.walls, -walker.toward(walker.tile()), walker.margin());
        let slide = |offset| walls.slide(from, offset, limit, margin, walker.plan.aim) - from;
        let step = solids.keep_out(walker.at - start, part, limit, slide);
        // What is left of a push against a wall must overcome friction too, or it would shake there for ever.
        let grip = if walker.knock == Vec2::ZERO { walker.friction * CRUSHED_FRICTION * seconds / parts } else { 0.0 };
        if step.length() <= grip {
            break;
        }
        walker.shift(step);
        if walker.stance().tile() != walker.tile() {
            enter_tile(walker, obstacles.grid);
        }
    }
    // What has stopped it has taken that part of its velocity.
    let moved = walker.at - start;
    let (normal, lost) = ((offset - moved) / seconds).normalize_and_length();
    if lost > 1e-3 {
        walker.contact = normal;
        for velocity in [&mut walker.velocity, &mut walker.knock] {
            *velocity -= normal * velocity.dot(normal).clamp(0.0, lost);
        }
    }
    moved
}

/// The solid agents that one may touch in a step: the offset to each from where it starts, and the sum of the radii.
struct Solids(SmallVec<[(Vec2, f32); 8]>);

impl Solids {
    fn near(place: usize, walker: &Walker, offset: Vec2, obstacles: &Obstacles) -> Self {
        let (index, reach) = (obstacles.index, walker.radius + (offset.length()).max(Walls::MAX_MOVE));
        let places = index.near_in(index.solid_tiers(), walker.at, Vec2::splat(reach)).filter(|other| *other != place);
        let bodies = places.map(|place| &obstacles.bodies[place]).filter(|body| body.layers() & walker.avoids != 0);
        Self(bodies.map(|body| (body.offset_from(walker.at), body.radius() + walker.radius)).collect())
    }

    /// A move from `from` that goes no deeper into any of them. `slide` makes a move that the walls allow.
    fn keep_out(&self, from: Vec2, mut offset: Vec2, limit: f32, slide: impl Fn(Vec2) -> Vec2) -> Vec2 {
        for _ in 0..ATTEMPTS {
            offset = slide(offset);
            let mut is_clear = true;
            for &(center, touching) in &self.0 {
                let (away, distance) = (from + offset - center).normalize_and_length();
                let least = from.distance(center).min(touching * (1.0 - TOLERANCE));
                if distance < least {
                    offset += away * (least + touching * TOLERANCE - distance);
                    is_clear = false;
                }
            }
            if is_clear {
                return offset;
            }
            offset = offset.clamp_length_max(limit);
        }
        Vec2::ZERO
    }
}
