//! The route that an agent is on, and how far along it is.

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    grid::{LinkId, coords::bounded_point},
    influence::Danger,
    search::{Route, RouteQuery},
};

/// The route that an agent with [`MoveTo`](crate::MoveTo) or [`FollowRoute`](crate::FollowRoute) is walking.
#[derive(Component, Clone, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct Course {
    /// The simulation shares it with the component.
    #[reflect(ignore)]
    found: Option<Arc<(Route, RouteQuery)>>,
    /// The waypoint that it is heading for, and the length from there to the end.
    pub(crate) next: usize,
    pub(crate) length_beyond: f32,
    #[reflect(ignore)]
    pace: f32,
}

static NOTHING: std::sync::LazyLock<(Route, RouteQuery)> = std::sync::LazyLock::new(default);

impl Course {
    /// A route that is merely better must cost less than this part of the old one, or the agent would dither.
    pub(crate) const CLEARLY_BETTER: f32 = 0.9;

    pub(crate) fn new(route: Route, query: RouteQuery) -> Self {
        let mut course = Self::given(route, query);
        course.advance();
        course
    }

    /// One whose first waypoint is still ahead.
    pub(crate) fn given(mut route: Route, query: RouteQuery) -> Self {
        route.waypoints.iter_mut().for_each(|tile| *tile = bounded_point(*tile));
        let length_beyond = length(&route);
        Self {
            length_beyond,
            pace: route.cost / length_beyond.max(1.0),
            found: Some(Arc::new((route, query))),
            next: 0,
        }
    }

    /// The same by way of a route that ends on one of its waypoints.
    pub(crate) fn mended(&self, mut route: Route, from: usize) -> Self {
        let (old, joint) = (self.route(), route.waypoints.len().saturating_sub(1));
        route.waypoints.extend(old.waypoints.iter().skip(from + 1));
        route.links.extend(old.links.iter().filter(|(at, _)| *at >= from).map(|(at, link)| (at - from + joint, *link)));
        Self::new(route, self.query().clone())
    }

    /// The waypoints that lie ahead, in tiles.
    pub fn ahead(&self) -> &[IVec2] {
        self.route().waypoints.get(self.next..).unwrap_or_default()
    }

    /// The whole route. It is empty while the agent has none.
    #[inline]
    pub fn route(&self) -> &Route {
        &self.found.as_deref().unwrap_or_else(|| &NOTHING).0
    }

    /// What the agent asked for. Of very many places, it has only the one that the route leads to.
    pub fn query(&self) -> &RouteQuery {
        &self.found.as_deref().unwrap_or_else(|| &NOTHING).1
    }

    /// Turns to the next waypoint, if there is one.
    pub(crate) fn advance(&mut self) {
        if self.ahead().len() > 1 {
            let length = leg_length(self.route(), self.next);
            self.next += 1;
            self.length_beyond = if self.ahead().len() > 1 { (self.length_beyond - length).max(0.0) } else { 0.0 };
        }
    }

    /// The waypoint at which the leg that it is on begins.
    pub(crate) fn leg(&self) -> usize {
        self.next.saturating_sub(1)
    }

    /// The link that this leg is.
    pub(crate) fn link(&self) -> Option<LinkId> {
        self.route().link_at(self.next.checked_sub(1)?)
    }

    /// About what remains of the route's cost, from the start of the leg that it is on.
    pub(crate) fn rough_cost_ahead(&self) -> f32 {
        self.pace * (self.length_beyond + leg_length(self.route(), self.leg()))
    }

    /// What the route costs for each tile of its length.
    pub(crate) fn pace(&self) -> f32 {
        self.pace
    }

    pub(crate) fn set_danger(&mut self, danger: Option<Danger>) {
        if let Some(found) = self.found.as_mut().filter(|found| found.1.danger != danger) {
            Arc::make_mut(found).1.danger = danger;
        }
    }
}

fn length(route: &Route) -> f32 {
    (0..route.waypoints.len()).map(|leg| leg_length(route, leg)).sum()
}

fn leg_length(route: &Route, leg: usize) -> f32 {
    match route.waypoints[leg..] {
        [from, to, ..] if route.link_at(leg).is_none() => (to - from).as_vec2().length(),
        _ => 0.0,
    }
}
