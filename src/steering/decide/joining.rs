//! Coming up to a goal at which others stand: finding room there, or settling behind them.

use bevy::math::prelude::*;

use super::{
    Decider, Intent, Neighbour, Way,
    approach::{Approach, LAST_STRETCH},
    arrival::MEETS,
    progress::HALTED_SECONDS,
};
use crate::steering::Arrival;

/// One that has met the crowd joins it after so long without progress; after longer while there may be room.
const SETTLE_SECONDS: [f32; 2] = [0.4, 1.5];
/// Where there is none, it joins at once under this pace, or a long column would squeeze the crowd.
const SETTLE_PACE: f32 = 0.5;
/// How often it decides while that crowd is near. More slowly, it would plough into it.
const WATCH_SECONDS: f32 = 0.05;
/// So long before the crowd's rear, or before so many times its radius, it slows to this pace. Otherwise a column would
/// shove the crowd past the goal, or squeeze it against a wall.
const JOINING_SECONDS: f32 = 0.3;
const JOINING_RADII: f32 = 1.8;
const JOINING_PACE: f32 = 0.4;
/// It passes a queued goal within so many times the radius of its crowd, if another is within this gap.
const ABREAST: f32 = 1.6;
const COMPANY: f32 = 3.0;
/// It fans out from behind a fellow that is within this gap.
const FAN_OUT: f32 = 1.5;
/// It looks for room for at most so long, at this pace, and leans so much toward the goal as it goes round.
const MOST_CIRCLING: f32 = 8.0;
const CIRCLING_PACE: f32 = 0.7;
const INWARD: f32 = 0.5;

impl Decider<'_> {
    pub(super) fn close_in(&mut self, approach: &Approach, mut way: Way) -> Intent {
        let (radius, crowd, remaining) = (self.walker.radius, approach.target.crowd_radius(), way.remaining);
        let behind = |partial| Intent::Rest(approach.rest(Arrival::BehindCrowd, partial, remaining), None);
        if self.passes_waypoint(approach, &way) {
            return behind(self.ends_short());
        }
        let (is_full, heading) = (approach.is_full(radius), way.heading());
        let edge = (JOINING_RADII * crowd).max(approach.target.depth);
        if crowd > 0.0 && remaining < edge + self.walker.foresight() {
            self.decide_within(WATCH_SECONDS);
            self.is_joining = is_full && remaining < edge + self.walker.max_speed * JOINING_SECONDS;
        }
        if self.is_joining && approach.shape.velocity == Vec2::ZERO {
            way.speed = self.walker.top_speed * JOINING_PACE;
        }
        if let Some(way) = self.fan_out(approach, &way) {
            return Intent::Go(way);
        }
        let is_ahead = |mate: &Neighbour, partial| mate.offset.dot(heading) > 0.0 && partial == self.ends_short();
        let met = (crowd > 0.0).then(|| self.mates(approach).find(|(mate, rest)| is_ahead(mate, rest.partial)));
        let Some((_, theirs)) = met.flatten() else { return self.stop_short(approach, way) };
        let stalled = self.state.progress.stalled;
        if theirs.partial || is_full {
            let depth = crowd - approach.reach - approach.shape.half.min_element();
            let is_in = remaining.max(if theirs.partial { 0.0 } else { approach.gap() }) < depth + radius;
            // One that has arrived before pushes nobody, or those whom it displaced would come back and do the same.
            let is_back =
                self.state.told.is_some_and(|told| told.version == approach.target.version) && !self.has_room(&way);
            self.is_joining = true;
            self.decide_within(WATCH_SECONDS);
            return if is_in || is_back || stalled > SETTLE_SECONDS[0] || self.state.progress.pace < SETTLE_PACE {
                behind(theirs.partial)
            } else {
                Intent::Go(way)
            };
        }
        match self.circle(approach, &way) {
            None if stalled > SETTLE_SECONDS[usize::from(theirs.arrival == Arrival::There)] => behind(false),
            round => Intent::Go(round.unwrap_or(way)),
        }
    }

    /// Where a stranger stands on the spot, or walls keep it from getting nearer.
    fn stop_short(&self, approach: &Approach, way: Way) -> Intent {
        let progress = &self.state.progress;
        let is_near = way.remaining < LAST_STRETCH + 2.0 * self.walker.radius && approach.shape.velocity == Vec2::ZERO;
        if !is_near || progress.stalled < SETTLE_SECONDS[1] || !self.neighbours.known {
            return Intent::Go(way);
        }
        let mut met = self.neighbours().filter(|other| other.gap() < MEETS).peekable();
        // It may only be keeping clear of one that it does not touch.
        let is_walled = self.walker.contact != Vec2::ZERO || self.neighbours().all(|other| other.gap() > 4.0 * MEETS);
        let (arrival, partial) = if met.peek().is_none() && is_walled && way.ends && progress.is_hindered() {
            (Arrival::Nearest, true)
        } else if met.any(|other| other.offset.dot(way.aim) > 0.0 && other.signal.heading == Vec2::ZERO) {
            (Arrival::BehindCrowd, self.ends_short())
        } else {
            return Intent::Go(way);
        };
        Intent::Rest(approach.rest(arrival, partial, way.remaining), None)
    }

    /// A crowd passes a queued goal abreast, and turns on the line that halves the bend, which keeps its width.
    fn passes_waypoint(&mut self, approach: &Approach, way: &Way) -> bool {
        let Some(&order) = self.state.path_order().filter(|order| order.queued > 0) else { return false };
        let width = approach.target.full_radius(self.walker.radius);
        if way.remaining < ABREAST * width + self.walker.foresight() {
            self.decide_within(WATCH_SECONDS);
        }
        let onward = order.next.map_or(Vec2::ZERO, |next| (next - approach.shape.center).normalize_or_zero());
        let across = (self.walker.velocity.normalize_or_zero() + onward).normalize_or_zero();
        let is_by = approach.offset.dot(across) - approach.reach < width / 4.0 || self.state.progress.is_hindered();
        way.remaining < ABREAST * width && is_by && self.neighbours().any(|other| other.gap() < COMPANY)
    }

    /// Before a range. A column that went straight on would shove its front rank well inside.
    fn fan_out(&mut self, approach: &Approach, way: &Way) -> Option<Way> {
        let (radius, heading) = (self.walker.radius, way.heading());
        if way.remaining > LAST_STRETCH + 2.0 * radius || !approach.target.forms_line(radius) {
            return None;
        }
        self.decide_within(WATCH_SECONDS);
        let is_outside = |other: &Neighbour| other.offset.dot(heading) < way.remaining + other.touching;
        let is_before =
            |other: Neighbour| self.is_fellow(&other) && other.is_ahead(heading, FAN_OUT) && is_outside(&other);
        if self.neighbours().any(is_before) { self.circle(approach, way) } else { None }
    }

    /// The way along the backs of those that are in reach, to a free place among them. `None` after one lap.
    fn circle(&mut self, approach: &Approach, way: &Way) -> Option<Way> {
        let (walker, progress, perimeter) = (&*self.walker, &mut self.state.progress, approach.perimeter());
        let (speed, inward) = (walker.top_speed * CIRCLING_PACE, approach.offset.normalize_or_zero());
        let has_ring = approach.shape.rim.is_some() || approach.target.fits_along(perimeter, walker.radius);
        if !has_ring || progress.circled > (perimeter / speed).min(MOST_CIRCLING) {
            return None;
        }
        if progress.circled == 0.0 {
            progress.side = 1.0_f32.copysign(inward.perp_dot(walker.velocity));
        } else if progress.halted > HALTED_SECONDS {
            (progress.side, progress.halted) = (-progress.side, 0.0);
        }
        (progress.circled, progress.stalled) = (progress.circled + self.elapsed.max(f32::EPSILON), 0.0);
        Some(Way { aim: inward * INWARD + inward.perp() * progress.side, room: f32::INFINITY, speed, ..*way })
    }
}
