//! What a search answers.

use std::ops::Range;

use bevy::{
    ecs::entity::{Entity, MapEntities},
    math::prelude::*,
    reflect::Reflect,
};

use super::RouteQuery;
use crate::{
    budget::Budget,
    grid::{
        Ground, LinkId, NavGrid, OverriddenBoards, chunks_along,
        coords::{bounded_point, chunk_of},
        walk,
    },
    hash::Set,
};

/// Why there is no route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Reflect, thiserror::Error)]
#[non_exhaustive]
pub enum NoRoute {
    /// Terrain or obstacles cut the goal off.
    #[error("the goal cannot be reached")]
    Unreachable,
    /// The mover can stand on no tile of the goal. That includes tiles of a loaded chunk that were never set.
    #[error("the goal is closed")]
    GoalClosed,
    /// The start is closed and has no open tile near it, or lies under a "what if" rectangle.
    #[error("the start is closed, with no way out")]
    StartClosed,
    /// The start or the goal lies in a chunk that has no terrain at all, or is not a finite position.
    #[error("the start or the goal is not in a loaded chunk")]
    NotLoaded,
    /// The search met its cap on cost or work, or [`Search::MAX_TILES`](crate::Search::MAX_TILES); or the way is
    /// too dear for a flow field's distances.
    #[error("the search gave up at its cap on cost, work or tiles")]
    GaveUp,
    /// The goal is an entity that is gone or has no `Transform`, or a followed one that has no `FlowGoal`.
    #[error("the goal's entity is gone, or lacks its `Transform` or `FlowGoal`")]
    GoalGone,
    /// The mover's size is out of range, or its profile belongs to another grid.
    #[error("the mover's size is not from 1 to 16, or its profile is not this grid's")]
    InvalidMover,
    /// The agent's position is not finite, or one of its numbers is negative or NaN.
    #[error("the agent's position is not finite, or one of its numbers is out of range")]
    InvalidAgent,
    /// The flow field has no room to grow this far within [`flow_memory`](crate::StampedeSettings::flow_memory).
    #[error("the flow fields have used up `StampedeSettings::flow_memory`")]
    OutOfMemory,
}

/// A way through the grid, in tiles.
#[derive(Clone, Debug, Default, PartialEq, Reflect, MapEntities)]
pub struct Route {
    /// From the start to the end. Each leg is straight or diagonal, unless the route is
    /// [any-angle](crate::SearchOptions::any_angle) or the leg is a link.
    pub waypoints: Vec<IVec2>,
    /// The sum over its steps of length times cost, and of its links' costs.
    pub cost: f32,
    /// Whether it ends short of the goal.
    pub partial: bool,
    /// The links that it takes, each with the number of the waypoint where the link starts.
    pub links: Vec<(usize, LinkId)>,
    /// The breakable obstacles in its way, in order.
    #[entities]
    pub breaks: Vec<Entity>,
    /// Whether its first leg leads out of a closed tile, by whatever lies in the way.
    escapes: bool,
}

impl Route {
    /// A route of the game's own, for [`FollowRoute`](crate::FollowRoute). Its legs may be at any angle.
    pub fn through(waypoints: impl IntoIterator<Item = IVec2>) -> Self {
        Self { waypoints: waypoints.into_iter().collect(), ..Self::default() }
    }

    /// Every tile of the route, one step at a time.
    pub fn tiles(&self) -> impl Iterator<Item = IVec2> {
        let legs = self.waypoints.windows(2).enumerate().flat_map(|(leg, ends)| {
            let linked = self.link_at(leg).is_some();
            let from = if linked { ends[1] } else { ends[0] };
            linked
                .then_some(ends[1])
                .into_iter()
                .chain(walk(bounded_point(from), bounded_point(ends[1])).map(|(tile, _)| tile))
        });
        self.waypoints.first().copied().into_iter().chain(legs)
    }

    /// Shows `visit` the chunks that it runs through, each with the waypoint at which a leg in it begins. Of legs in a
    /// row, the first.
    pub(crate) fn for_each_chunk(&self, mut visit: impl FnMut(IVec2, usize)) {
        let Some(mut from) = self.waypoints.first().copied().map(bounded_point) else { return };
        visit(chunk_of(from), 0);
        for (leg, to) in self.waypoints[1..].iter().copied().map(bounded_point).enumerate() {
            let first = chunk_of(from);
            if first != chunk_of(to) && self.link_at(leg).is_some() {
                visit(chunk_of(to), leg);
            } else if first != chunk_of(to) {
                chunks_along(from, to).filter(|chunk| *chunk != first).for_each(|chunk| visit(chunk, leg));
            }
            from = to;
        }
    }

    pub(crate) fn escapes(&self) -> bool {
        self.escapes
    }

    /// The link that starts at a waypoint, if the route takes one there.
    pub fn link_at(&self, waypoint: usize) -> Option<LinkId> {
        let found = self.links.binary_search_by_key(&waypoint, |(at, _)| *at).ok()?;
        Some(self.links[found].1)
    }

    /// Whether it can still be taken by the mover of the query that it answered.
    pub fn is_open(&self, grid: &NavGrid, query: &RouteQuery) -> bool {
        self.cost_of(grid, query, 0..self.waypoints.len()).is_some()
    }

    /// What some of its legs now cost, if they and its end are still open.
    pub(crate) fn cost_of(&self, grid: &NavGrid, query: &RouteQuery, legs: Range<usize>) -> Option<f64> {
        let mut overridden = OverriddenBoards::default();
        let ground = query.ground(grid, &mut overridden);
        let leg = |(at, ends): (usize, &[IVec2])| match self.link_at(at) {
            Some(link) => grid.link(link).filter(|_| ground.is_open(ends[1])).map(|link| link.cost.into()),
            None if at == 0 && self.escapes => ground.is_open(ends[1]).then_some(0.0),
            None => ground.walk_cost(bounded_point(ends[0]), bounded_point(ends[1])),
        };
        let ends_open = self.waypoints.last().is_none_or(|end| ground.is_open(*end));
        self.waypoints
            .windows(2)
            .enumerate()
            .take(legs.end)
            .skip(legs.start)
            .map(leg)
            .sum::<Option<f64>>()
            .filter(|_| ends_open)
    }

    pub(super) fn new(ground: Ground, stops: &[Stop], partial: bool, budget: &mut Budget) -> Self {
        let mut route =
            Self { partial, escapes: stops.get(1).is_some_and(|it| it.leg == Leg::Escape), ..Self::default() };
        route.extend(stops, breaks_along(ground, stops, budget).into_iter().map(|(_, entity)| entity));
        route
    }

    /// Adds stops, and what is in their way.
    pub(super) fn extend(&mut self, stops: &[Stop], breaks: impl Iterator<Item = Entity>) {
        let link =
            |(at, stop): (usize, &Stop)| if let Leg::Link(link) = stop.leg { Some((at - 1, link)) } else { None };
        self.links.extend((self.waypoints.len()..).zip(stops).filter_map(link));
        self.waypoints.extend(stops.iter().map(|stop| stop.tile));
        self.cost = stops.iter().fold(f64::from(self.cost), |cost, stop| cost + stop.cost) as f32;
        let mut known: Set<_> = self.breaks.iter().copied().collect();
        self.breaks.extend(breaks.filter(|entity| known.insert(*entity)));
    }
}

/// The breakable obstacles in the way, each with the stop whose leg it is on. One may come more than once.
pub(super) fn breaks_along(ground: Ground, stops: &[Stop], budget: &mut Budget) -> Vec<(usize, Entity)> {
    let mut breaks = Vec::new();
    for at in (1..stops.len()).take_while(|_| ground.profile().breaks()) {
        let (from, Stop { tile, leg, .. }) = (stops[at - 1].tile, stops[at]);
        budget.spend_on_upkeep(4);
        if let Leg::Link(_) = leg {
            breaks.extend(ground.breakables(tile).map(|entity| (at, entity)));
        } else if chunks_along(from, tile).any(|chunk| ground.board(ground.slot(chunk)).has_breakable()) {
            budget.spend_on_upkeep(from.manhattan_distance(tile).into());
            breaks.extend(walk(from, tile).flat_map(|(tile, _)| ground.breakables(tile)).map(|entity| (at, entity)));
        }
    }
    breaks
}

/// How a route gets from one stop to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leg {
    Walk,
    Link(LinkId),
    /// Out of a closed start; also the first stop, which no leg leads to.
    Escape,
}

/// A waypoint, with the leg that leads to it and that leg's cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stop {
    pub tile: IVec2,
    pub leg: Leg,
    pub cost: f64,
}

impl Stop {
    /// What the leg to it costs as the grid is now, if it can still be taken.
    pub fn recheck(&self, ground: Ground, from: IVec2) -> Option<f64> {
        match self.leg {
            Leg::Walk => ground.walk_cost(from, self.tile),
            Leg::Link(link) => ground.link(link).filter(|_| ground.is_open(self.tile)).map(|_| self.cost),
            Leg::Escape => ground.is_open(self.tile).then_some(self.cost),
        }
    }
}

/// Adds so many steps from the last stop, which is on `from`. They lengthen the last leg if that goes the same way.
#[inline]
pub(super) fn push_steps(stops: &mut Vec<Stop>, from: IVec2, step: IVec2, count: i32, cost: f64) {
    let tile = from + step * count;
    match &mut stops[..] {
        [.., before, last] if last.leg == Leg::Walk && (from - before.tile).signum() == step => {
            last.tile = tile;
            last.cost += cost;
        }
        _ => stops.push(Stop { tile, leg: Leg::Walk, cost }),
    }
}
