//! A *trunk*: a route that other starts can join.

use bevy::{
    ecs::entity::Entity,
    math::{DVec2, prelude::*},
};

use super::{
    Barrier, Goal, Route, RouteQuery, Search, SearchOptions,
    route::{Leg, Stop, breaks_along},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Ground, NavGrid, News,
        coords::{chunks_over, gap, single},
        passes_through,
    },
};

/// A start may join a trunk that passes within this part of what remains of it, and within so many tiles. The route
/// is at worst about twice that much too long. Trunks that cost less than so much are left alone.
pub(super) const NEAR_PART: f64 = 0.04;
pub(super) const NEAR: i32 = 32;
pub(super) const LEAST_REST: f64 = 100.0;
/// Where no straight line leads onto it, a search does, to a tile this part of the rest further on, within limits.
const AHEAD_PART: f64 = 0.1;
const AHEAD: [f64; 2] = [16.0, 64.0];
/// That search cannot pause, and gets at most so much work.
const JOINING_WORK: u64 = 20_000;

pub(super) struct Trunk {
    pub stops: Vec<Stop>,
    /// The cost from each stop to the end.
    pub rests: Vec<f64>,
    pub breaks: Vec<(usize, Entity)>,
    /// What it took to find; a search to join it gets half as much. `None` for a *branch*, which is what such a search
    /// has found. That can be joined only by a straight line, so that detours do not add up.
    pub work: Option<u64>,
    /// How far from the goal it ends.
    pub short: f32,
    pub partial: bool,
    pub barrier: Barrier,
}

/// A place on a trunk: so far along the leg to a stop, from 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub stop: usize,
    pub along: f64,
}

impl Trunk {
    /// Whether some stops that end on one of its own are good enough, for a start so far off a spot.
    pub fn is_worth_joining(&self, (head, joint): &(Vec<Stop>, usize), spot: Spot, off: f64) -> bool {
        let cost = head.iter().map(|stop| stop.cost).sum::<f64>() + self.rests[*joint];
        cost <= self.rest(spot) * (1.0 + NEAR_PART / 2.0) + (off + 1.0) * self.pace(spot)
    }

    pub fn route(&self, ground: Ground, head: &[Stop], joint: usize, budget: &mut Budget) -> Route {
        let mut route = Route::new(ground, head, self.partial, budget);
        let breaks = self.breaks.iter().filter(|(stop, _)| *stop > joint).map(|(_, entity)| *entity);
        route.extend(&self.stops[joint + 1..], breaks);
        route
    }

    /// The same as a trunk, but for its rests.
    pub fn branch(&self, ground: Ground, mut stops: Vec<Stop>, joint: usize, budget: &mut Budget) -> Self {
        let (mut breaks, last) = (breaks_along(ground, &stops, budget), stops.len() - 1);
        breaks
            .extend(self.breaks.iter().filter(|(stop, _)| *stop > joint).map(|(stop, it)| (stop - joint + last, *it)));
        stops.extend(&self.stops[joint + 1..]);
        Self { stops, rests: Vec::new(), breaks, work: None, barrier: self.barrier.clone(), ..*self }
    }

    /// The stops whose legs touch a chunk, in a row after the one at which it enters.
    pub fn legs_in(&self, chunk: IVec2, first: usize) -> impl Iterator<Item = usize> {
        let touches = move |stop: &usize| {
            chunks_over(IRect::from_corners(self.from(*stop), self.stops[*stop].tile)).contains(chunk)
        };
        (first + 1..self.stops.len()).take_while(touches)
    }

    fn from(&self, stop: usize) -> IVec2 {
        self.stops[stop - 1].tile
    }

    fn leg(&self, stop: usize) -> DVec2 {
        (self.stops[stop].tile - self.from(stop)).as_dvec2()
    }

    fn tile(&self, Spot { stop, along }: Spot) -> IVec2 {
        self.from(stop) + (self.leg(stop) * along).round().as_ivec2()
    }

    pub fn rest(&self, Spot { stop, along }: Spot) -> f64 {
        self.rests[stop] + self.stops[stop].cost * (1.0 - along)
    }

    /// What a tile costs there.
    pub fn pace(&self, Spot { stop, .. }: Spot) -> f64 {
        self.stops[stop].cost / self.leg(stop).length().max(1.0)
    }

    /// The spot on some legs that is nearest to a tile, and how far off it is.
    pub fn nearest(&self, tile: IVec2, stops: impl Iterator<Item = usize>) -> Option<(f64, Spot)> {
        let spots = stops.filter(|stop| self.stops[*stop].leg == Leg::Walk).map(|stop| {
            let (leg, offset) = (self.leg(stop), (tile - self.from(stop)).as_dvec2());
            let along = (offset.dot(leg) / leg.length_squared().max(1.0)).clamp(0.0, 1.0);
            (offset.distance(leg * along), Spot { stop, along })
        });
        spots.filter(|(off, _)| *off <= NEAR.into()).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The stops from the start to one of its own, and that one's number. Of the next few it takes the best in sight.
    pub fn join_by_line(
        &self,
        ground: &Ground,
        query: &RouteQuery,
        spot: Spot,
        budget: &mut Budget,
    ) -> Option<(Vec<Stop>, usize)> {
        let start = Stop { tile: query.start, leg: Leg::Escape, cost: 0.0 };
        if !query.is_smoothed(ground) || !ground.is_open(start.tile) {
            return None;
        }
        // Behind a wall from the trunk, it may have a far better way of its own.
        ground.line_cost_within(start.tile, self.tile(spot), budget)?;
        let ahead = (spot.stop..self.stops.len()).take(3).take_while(|stop| self.stops[*stop].leg == Leg::Walk);
        // From behind a leg, its start is on the way too.
        let ahead =
            ahead.chain((spot.along == 0.0).then_some(spot.stop - 1)).filter(|it| self.stops[*it].tile != start.tile);
        let lines =
            ahead.filter_map(|stop| Some((ground.line_cost_within(start.tile, self.stops[stop].tile, budget)?, stop)));
        let (cost, joint) = lines.min_by(|a, b| (a.0 + self.rests[a.1]).total_cmp(&(b.0 + self.rests[b.1])))?;
        Some((vec![start, Stop { tile: self.stops[joint].tile, leg: Leg::Walk, cost }], joint))
    }

    pub fn join_by_search(
        &self,
        (grid, components): (&NavGrid, &ChunkComponents),
        query: &RouteQuery,
        spot: Spot,
        search: &mut Search,
        budget: &mut Budget,
    ) -> Option<(Vec<Stop>, usize)> {
        let ground = query.bare_ground(grid);
        let joint = self.further(spot, (self.rest(spot) * AHEAD_PART / self.pace(spot)).clamp(AHEAD[0], AHEAD[1]));
        let (tile, next) = (self.tile(joint), self.stops[joint.stop]);
        let cost = match query.is_smoothed(&ground) {
            true => ground.line_cost_within(tile, next.tile, budget),
            false => ground.walk_cost(tile, next.tile),
        };
        // Between two tiles' centres, a leg at any angle may not clear a corner that the whole leg did.
        let (tile, last) = cost.map_or((next.tile, None), |cost| (tile, Some(Stop { cost, ..next })));
        let options = SearchOptions { partial: false, ..query.options };
        search.start(RouteQuery { goal: Goal::tile(tile), options, ..query.clone() });
        let mut work = Budget::new((self.work? / 2).min(JOINING_WORK));
        let found = search.advance(grid, components, &mut work);
        budget.absorb(work);
        found?.ok().filter(|route| route.links.is_empty())?;
        Some((search.run.stops.iter().copied().chain(last.filter(|last| last.tile != tile)).collect(), joint.stop))
    }

    /// The spot so many tiles on, or at the last stop before a link.
    fn further(&self, Spot { mut stop, along }: Spot, tiles: f64) -> Spot {
        let mut left = tiles + self.leg(stop).length() * along;
        while left > self.leg(stop).length() && self.stops.get(stop + 1).is_some_and(|next| next.leg == Leg::Walk) {
            left -= self.leg(stop).length();
            stop += 1;
        }
        Spot { stop, along: (left / self.leg(stop).length().max(1.0)).min(1.0) }
    }

    pub fn has_changed(&self, ground: &Ground, stop: usize, area: IRect) -> bool {
        let (from, stop) = (self.from(stop), self.stops[stop]);
        passes_through(from, stop.tile, area)
            && stop.recheck(*ground, from).is_none_or(|cost| (cost - stop.cost).abs() > stop.cost * 1e-6)
    }

    pub fn may_be_bettered(&self, ground: &Ground, news: &News) -> bool {
        let ends = [self.stops[0].tile, self.stops[self.stops.len() - 1].tile];
        let via = |area: &IRect| ends.map(|end| gap(single(end), *area).as_dvec2().length()).iter().sum::<f64>();
        let may_help =
            |area| self.partial || ground.link_count() > 0 || via(area) * f64::from(ground.cheapest) < self.rests[0];
        self.barrier.may_have_opened(news) || news.shortcuts(ground.mover()).iter().any(may_help)
    }
}
