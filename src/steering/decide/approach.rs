//! The last stretch to a goal, which goes by true positions and not by tiles.

use std::f32::consts::{PI, TAU};

use bevy::math::prelude::*;

use super::{Decider, Way};
use crate::steering::{
    Arrival,
    crowd::{Rest, Shape, Target},
};

/// An agent is on a point when it is this near, and touches a thing when it is this near to that.
const ON_POINT: f32 = 0.05;
const TOUCH: f32 = 0.15;
/// It stops this much inside its reach, so that a nudge does not put it out.
const INSET: f32 = 0.1;
/// It leaves its way for the straight line within so far of a goal that stands, and of one that moves.
pub const LAST_STRETCH: f32 = 2.0;
const CHASE_SIGHT: f32 = 12.0;
/// A goal is full when so much of the ground in reach of it is taken.
const FULL: f32 = 0.78;
/// Those who rested where a goal was more than this far ago are not the crowd at it.
const STALE: f32 = 0.75;

/// How an agent stands to one shape of its goal.
#[derive(Clone, Copy)]
pub struct Approach<'a> {
    pub target: &'a Target,
    pub shape: Shape,
    /// From the agent to the nearest point that counts.
    pub offset: Vec2,
    /// How near to that is near enough.
    pub reach: f32,
}

impl Approach<'_> {
    /// How far it still has to go. It is there at zero or less.
    pub fn gap(&self) -> f32 {
        self.offset.length() - self.reach
    }

    /// The length of the line on which agents are just in reach.
    pub fn perimeter(&self) -> f32 {
        4.0 * self.shape.half.element_sum() + TAU * self.reach
    }

    /// Whether those in reach fill the ground that agents of a radius can cover there.
    pub fn is_full(&self, radius: f32) -> bool {
        let within = |far: f32| 4.0 * self.shape.half.element_sum() * far + PI * far * far;
        let inner = self.shape.rim.map_or(4.0 * self.shape.half.element_product(), |rim| -within(rim));
        self.is_point() || self.target.area_taken() >= FULL * (within(self.reach + radius) + inner)
    }

    /// Whether one that rests has arrived at this shape, as it now stands.
    pub fn is_where(&self, rest: &Rest) -> bool {
        (rest.center - self.shape.center).length() < STALE
    }

    pub fn rest(&self, arrival: Arrival, partial: bool, remaining: f32) -> Rest {
        let Shape { place, center, .. } = self.shape;
        Rest { arrival, partial, place, center, remaining, departures: self.target.departures }
    }

    pub fn is_point(&self) -> bool {
        self.shape.half == Vec2::ZERO && self.reach <= ON_POINT
    }
}

impl Decider<'_> {
    pub(super) fn approach<'a>(&self, target: &'a Target, shape: &Shape) -> Approach<'a> {
        let (walker, mut shape) = (&*self.walker, *shape);
        let mut reach = target.radius.max(ON_POINT);
        match shape.rim {
            Some(rim) if shape.half == Vec2::ZERO => reach = reach.max(rim + walker.radius + TOUCH),
            Some(_) => {
                // To walls it is a square.
                let half = (f32::from(walker.mover.size) - 1.0) / 2.0;
                if half + walker.margin() + TOUCH > reach {
                    (shape.half, reach) = (shape.half + half, walker.margin() + TOUCH);
                }
            }
            None if target.radius <= 0.0 => shape.half -= (shape.half / 2.0).min(Vec2::splat(ON_POINT)),
            None => {}
        }
        let mut offset = shape.offset_from(walker.at);
        if reach <= ON_POINT && (walker.stance() + offset).tile() == walker.tile() {
            // As near as the walls round that tile let it stand.
            let center = walker.toward(walker.tile());
            offset = center + walker.walls.keep_clear(offset - center, walker.margin());
        }
        Approach { target, shape, offset, reach }
    }

    /// The straight way to just within reach, at the pace of a goal that moves off.
    pub(super) fn straight_to(&mut self, approach: &Approach) -> Way {
        let (walker, seconds) = (&*self.walker, self.around.seconds);
        let recedes = approach.shape.velocity.dot(approach.offset.normalize_or_zero()).max(0.0);
        let lead = recedes * recedes * seconds / (2.0 * walker.gain(seconds)).max(1e-9) + recedes * seconds;
        let (gap, inset) = (approach.gap(), approach.reach.min(INSET + 2.0 * recedes * seconds));
        let patience = if approach.shape.velocity == Vec2::ZERO { gap / 2.0 / walker.top_speed } else { 0.0 };
        self.decide_within(patience);
        Way { room: gap + inset + lead, remaining: gap.max(0.0), ends: true, ..Way::toward(approach.offset) }
    }

    /// Whether to leave a way for the straight line.
    pub(super) fn goes_straight(&self, approach: &Approach, way: &Way) -> bool {
        let (walker, gap) = (&*self.walker, approach.gap());
        let is_chase = approach.shape.velocity != Vec2::ZERO || way.ends;
        if way.ends && gap < LAST_STRETCH {
            return true;
        }
        if gap > if is_chase { CHASE_SIGHT } else { LAST_STRETCH + walker.foresight() }
            || (self.state.detour.is_some() && gap > 1.0)
        {
            return false;
        }
        let (tile, stop) = (walker.tile(), (walker.stance() + approach.offset.normalize_or_zero() * gap).tile());
        let here = self.ground.cost(tile).unwrap_or(1.0);
        let most = if is_chase { (gap + LAST_STRETCH) * here } else { gap * here + 1.5 };
        (is_chase || gap < LAST_STRETCH || way.remaining < most + LAST_STRETCH)
            && self.ground.line_cost(tile, stop).is_some_and(|cost| cost <= f64::from(most))
    }
}
