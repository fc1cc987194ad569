//! Whether an agent has arrived, and what it does if it is near.

use bevy::math::prelude::*;

use super::{
    Decider, Intent, Neighbour, Way,
    approach::{Approach, LAST_STRETCH},
};
use crate::steering::{
    Arrival,
    crowd::{Need, Order, Rest, Target},
};

/// An agent meets one that is within this [gap](Neighbour::gap).
pub const MEETS: f32 = 0.25;

impl<'a> Decider<'a> {
    pub(super) fn arrive(&mut self, intent: Intent) -> Intent {
        let is_last_leg = !self.state.is_given_route() || self.state.course.ahead().len() == 1;
        let way = if let Intent::Go(way) = intent { Some(way) } else { None };
        let target = self.target.filter(|_| is_last_leg && !self.state.keeps_distance());
        let Some(approach) = target.and_then(|target| self.sight(target, way)) else {
            way.into_iter().for_each(|way| self.note_remaining(way.remaining));
            return intent;
        };
        if approach.gap() <= 0.0 || self.is_swept_over(&approach) {
            let pursuit = (approach.shape.velocity != Vec2::ZERO).then(|| self.straight_to(&approach));
            return Intent::Rest(approach.rest(Arrival::There, false, 0.0), pursuit);
        }
        // One that is an obstacle closes the last tile of its field by standing on it.
        let covers_goal =
            self.walker.ignore.is_some() && (self.walker.stance() + approach.offset).tile() == self.walker.tile();
        let Some(way) = way.or(covers_goal.then(|| Way::end(approach.offset))) else {
            let is_kept = |rest: &Rest| matches!(intent, Intent::Wait) && approach.is_where(rest);
            return self.state.rest.filter(is_kept).map_or(intent, |rest| Intent::Rest(rest, None));
        };
        let is_short = (way.ends || self.state.rest.is_some()) && self.ends_short();
        let is_straight = !is_short && self.goes_straight(&approach, &way);
        let remaining = if is_straight { approach.gap() } else { way.remaining };
        if let Some(rest) = self.keep_resting(&approach, &Way { remaining, ..way }, is_short) {
            return Intent::Rest(rest, None);
        }
        self.note_remaining(remaining);
        if way.ends && !is_straight {
            return self.end_of_way(&approach, is_short);
        }
        let way = if is_straight { self.straight_to(&approach) } else { way };
        self.close_in(&approach, way)
    }

    /// For one that keeps its distance.
    pub(super) fn rest_in_band(&self, partial: bool) -> Intent {
        let (arrival, center) = (if partial { Arrival::Nearest } else { Arrival::There }, self.walker.at);
        let place = self.target.and_then(|target| target.nearest(center)).map_or(0, |shape| shape.place);
        Intent::Rest(Rest { arrival, partial, place, center, remaining: 0.0, departures: 0 }, None)
    }

    /// The shape that it is going to. Of many, none is looked for while all are far off.
    fn sight(&self, target: &'a Target, way: Option<Way>) -> Option<Approach<'a>> {
        let near = 2.0 * target.crowd_radius() + self.walker.foresight() + LAST_STRETCH;
        let is_far = way.is_none_or(|way| way.remaining > near) && !self.state.progress.is_hindered();
        if target.shapes.len() > 1 && is_far && self.state.rest.is_none() {
            return None;
        }
        Some(self.approach(target, target.nearest(self.walker.at)?))
    }

    /// The first of a crowd is swept along, and may never be right on a point.
    fn is_swept_over(&self, approach: &Approach) -> bool {
        approach.is_point()
            && approach.gap() < self.walker.radius
            && approach.target.crowd_radius() == 0.0
            && self.neighbours().any(|other| self.is_fellow(&other) && other.gap() < MEETS)
    }

    fn end_of_way(&mut self, approach: &Approach, is_short: bool) -> Intent {
        if is_short && (self.state.path_order().is_none() || self.is_route_current()) {
            return Intent::Rest(approach.rest(Arrival::Nearest, true, 0.0), None);
        }
        // The goal has moved on. A field follows it by itself.
        self.ask_for_route(Need::Fresh);
        Intent::Wait
    }

    /// Whether its way leads only as near to the goal as can be.
    pub(super) fn ends_short(&self) -> bool {
        match self.state.order {
            Order::Field { goal, .. } => (self.around.fields.get_for(goal, self.walker.mover))
                .is_some_and(|field| field.ends_short(self.around.grid, self.walker.tile())),
            _ => self.state.course.route().partial,
        }
    }

    /// Whether a neighbour has the same goal.
    pub(super) fn is_fellow(&self, other: &Neighbour) -> bool {
        other.signal.target == self.state.target
    }

    /// The fellows that it meets, and that have arrived at the same place.
    pub(super) fn mates(&self, approach: &Approach) -> impl Iterator<Item = (Neighbour<'a>, Rest)> {
        let met = self.neighbours().filter(|other| self.is_fellow(other) && other.gap() < MEETS);
        met.filter_map(|other| Some((other, other.signal.rest.filter(|rest| approach.is_where(rest))?)))
    }
}
