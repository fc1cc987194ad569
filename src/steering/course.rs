//! The path that an agent is on, and how far along it is.

use std::hash::Hash;

use bevy::prelude::*;

use super::follow::{Intent, Next};
use crate::{
    grid::{Ground, Revision, floor},
    hash::hash64,
    search::{Barrier, Goal, NoRoute, Route, RouteQuery},
};

/// A number that agents with the same goal share. It is even, and never zero.
pub(super) fn arrival_group(goal: impl Hash) -> u32 {
    (hash64(goal) >> 32) as u32 & !1 | 2
}

/// Why an agent wants another path. Later ones are more pressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    #[default]
    None,
    /// There may be a better one; it keeps this one unless the other is clearly so.
    Better,
    /// It takes whatever is found.
    Fresh,
    /// A request that is under way is of no use either.
    Urgent,
}

/// The path that an agent with [`MoveTo`](crate::MoveTo) is walking.
///
/// Its parts must agree, so reflection leaves most out; an inspector shows the route in the agent's [`Path`](crate::Path).
#[derive(Component, Clone, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct Course {
    #[reflect(ignore)]
    #[entities]
    pub(super) route: Route,
    /// For each waypoint, the length from there to the end.
    #[reflect(ignore)]
    lengths: Vec<f32>,
    /// The waypoint that it is heading for.
    #[reflect(ignore)]
    pub(super) next: usize,
    /// The very point to end on, in tiles, if the goal is a point.
    pub(super) spot: Option<Vec2>,
    /// What it last asked, and what it wants now.
    #[reflect(ignore)]
    pub(super) asked: RouteQuery,
    #[reflect(ignore)]
    pub(super) goal: Goal,
    /// The goal that the route leads to.
    #[reflect(ignore)]
    pub(super) planned: Goal,
    /// Whether an order has been inserted that planning has yet to look at.
    #[reflect(ignore)]
    pub(super) order_unseen: bool,
    #[reflect(ignore)]
    pub(super) need: Need,
    #[reflect(ignore)]
    pub(super) pending: Need,
    pub(super) failure: Option<NoRoute>,
    #[reflect(ignore)]
    pub(super) barrier: Barrier,
    /// Changes with each answer, so that old entries in the watch list can be told.
    #[reflect(ignore)]
    pub(super) edition: u64,
    #[reflect(ignore)]
    pub(super) checked: Revision,
}

impl Course {
    /// The waypoints that lie ahead, in tiles.
    pub fn ahead(&self) -> &[IVec2] {
        self.route.waypoints.get(self.next..).unwrap_or_default()
    }

    /// The whole route. It is empty while the agent has none.
    pub fn route(&self) -> &Route {
        &self.route
    }

    /// What the agent last asked for.
    pub fn query(&self) -> &RouteQuery {
        &self.asked
    }

    pub(super) fn set_route(&mut self, route: Route) {
        self.lengths.clear();
        self.lengths.resize(route.waypoints.len(), 0.0);
        for leg in (0..route.waypoints.len().saturating_sub(1)).rev() {
            let length = (route.waypoints[leg + 1] - route.waypoints[leg]).as_vec2().length();
            self.lengths[leg] = self.lengths[leg + 1] + if route.link_at(leg).is_some() { 0.0 } else { length };
        }
        self.next = usize::from(route.waypoints.len() > 1);
        self.route = route;
    }

    /// About what remains of the route's cost, from the start of the leg that the agent is on.
    pub(super) fn rough_cost_ahead(&self) -> f32 {
        let [whole, ahead] =
            [0, self.next.saturating_sub(1)].map(|waypoint| self.lengths.get(waypoint).copied().unwrap_or(0.0));
        self.route.cost * ahead / whole.max(1.0)
    }

    /// For an agent that would stop here: whether it may, or else it asks for a route to where the goal is now.
    pub(super) fn may_end(&mut self) -> bool {
        if !self.is_current() && self.pending == Need::None {
            self.want(Need::Fresh);
        }
        self.is_current()
    }

    pub(super) fn want(&mut self, need: Need) {
        self.need = self.need.max(need);
    }

    /// Whether the route leads to where the goal is now.
    pub(super) fn is_current(&self) -> bool {
        self.planned == self.goal
            || self.route.waypoints.last().is_some_and(|end| self.goal.contains(self.asked.mover, *end))
    }

    /// What to do at `at`. One with others [`ahead`](super::separation::Contact::ahead) need not keep to its line.
    pub(super) fn intent(&mut self, ground: &Ground, at: Vec2, ahead: f32) -> Intent {
        let crowded = ahead > 0.02;
        let Some(last) = self.route.waypoints.len().checked_sub(1) else {
            return Intent::halt(self.failure.map_or(Next::Wait, Next::Fail));
        };
        loop {
            let center = |waypoint: usize| self.route.waypoints[waypoint].as_vec2() + 0.5;
            let (from, mut to) = (center(self.next.saturating_sub(1)), center(self.next));
            if let Some(link) = self.next.checked_sub(1).and_then(|leg| self.route.link_at(leg)) {
                if floor(at) != floor(to) {
                    return Intent { next: Next::Link(link, floor(to)), remaining: Some(self.lengths[self.next]) };
                }
                if self.next < last {
                    self.next += 1;
                    continue;
                }
                // Standing on the far end, it has no leg left to follow.
                self.set_route(self.route.last_stop());
                return self.intent(ground, at, ahead);
            }
            if self.next == last {
                to = self.spot.filter(|spot| floor(*spot) == floor(to)).unwrap_or(to);
            }
            let (length, along) = (from.distance(to), (to - from).normalize_or_zero());
            let (done, aside, gap) = ((at - from).dot(along), (at - from).perp_dot(along).abs(), at.distance(to));
            let remaining = Some(gap + self.lengths[self.next]);
            if self.next == last {
                let reached = gap < if crowded { 0.5 } else { 0.05 } || (self.spot.is_none() && floor(at) == floor(to));
                if reached {
                    return Intent {
                        next: if self.may_end() { Next::Rest { partial: self.route.partial } } else { Next::Wait },
                        remaining,
                    };
                }
            } else {
                let passed = if self.route.link_at(self.next).is_some() {
                    floor(at) == floor(to)
                } else {
                    let loosely = (done > length || crowded)
                        && gap < 6.0
                        && ground.line_cost(floor(at), self.route.waypoints[self.next + 1]).is_some();
                    gap < 0.3 || (done > length - 0.2 && floor(at) == floor(to)) || loosely
                };
                if passed {
                    self.next += 1;
                    continue;
                }
            }
            if aside > 8.0 || done < -8.0 || done > length + 8.0 {
                self.want(Need::Fresh);
            }
            // It heads for a point on the line ahead, further ahead the further off it is.
            let aim = from + along * (done.max(0.0) + 1.0 + 2.0 * aside + 40.0 * ahead).min(length);
            return Intent { next: Next::Go { aim, brake: (self.next == last).then_some(gap) }, remaining };
        }
    }
}
