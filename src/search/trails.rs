//! Routes to one goal that later starts can join, so that a crowd costs little more than its first member.

use bevy::{
    ecs::entity::Entity,
    math::{DVec2, prelude::*},
};

use super::{
    Barrier, Goal, Heuristic, Route, RouteQuery, Search, SearchOptions,
    route::{Leg, Stop, breaks_along},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Ground, NavGrid, News, Revision,
        coords::{chunks_over, gap, grown, points, single},
        passes_through,
    },
    hash::Map,
};

/// A route that took less work than this is as quick to find again.
const WORTH_KEEPING: u64 = 1500;
/// A start may join a trail that passes within this part of what remains of it, and within so many tiles. The route
/// is at worst about twice that much too long. Trails that cost less than so much are left alone.
const NEAR_PART: f64 = 0.04;
const NEAR: i32 = 32;
const LEAST_REST: f64 = 100.0;
/// Where no straight line leads onto it, a search does, to a tile this part of the rest further on, within limits.
const AHEAD_PART: f64 = 0.1;
const AHEAD: [f64; 2] = [16.0, 64.0];
/// That search cannot pause, and gets at most so much work.
const JOINING_WORK: u64 = 20_000;
/// Of the trails through a chunk it looks at the first and the last so many, and tries straight lines to the nearest so many.
const MOST_TRIED: usize = 6;
const MOST_SIGHTED: usize = 3;
/// Past so many bytes, or so many edits at once, it forgets all.
const MOST_CHANGES: usize = 512;
const MOST_BYTES: usize = 4 << 20;

struct Trail {
    stops: Vec<Stop>,
    /// The cost from each stop to the end.
    rests: Vec<f64>,
    breaks: Vec<(usize, Entity)>,
    /// What it took to find; a search to join it gets half as much. `None` for a *branch*, which is what such a search
    /// has found. That can be joined only by a straight line, so that detours do not add up.
    work: Option<u64>,
    /// How far from the goal it ends.
    short: f32,
    partial: bool,
    barrier: Barrier,
}

/// A place on a trail: so far along the leg to a stop, from 0 to 1.
#[derive(Clone, Copy)]
struct Spot {
    stop: usize,
    along: f64,
}

#[derive(Default)]
pub(crate) struct Trails {
    /// An edit leaves none.
    all: Vec<Option<Trail>>,
    /// The number of a trail, and the stop at which it enters the chunk.
    by_chunk: Map<IVec2, Vec<(usize, usize)>>,
    bytes: usize,
    seen: Revision,
    joiner: Option<Box<Search>>,
}

impl Trails {
    pub fn memory(&self) -> usize {
        self.bytes + self.joiner.as_ref().map_or(0, |search| search.memory())
    }

    /// Keeps the route that a search has just given, if others may want it.
    pub fn add(&mut self, grid: &NavGrid, search: &Search, route: &Route, budget: &mut Budget) {
        let (RouteQuery { options, what_if, .. }, stops) = (&search.query, &search.run.stops);
        let is_plain = (options.max_cost, options.max_work, options.ignore, *what_if) == (None, None, None, None);
        let is_long = search.spent() >= WORTH_KEEPING && f64::from(route.cost) >= LEAST_REST;
        if !is_plain || !is_long || search.run.barrier.is_in_doubt || options.method.heuristic != Heuristic::Abstract {
            return;
        }
        self.catch_up(grid, &search.query, budget);
        let (breaks, barrier) =
            (breaks_along(search.query.bare_ground(grid), stops, budget), search.run.barrier.clone());
        let short = search.query.goal.distance(search.query.mover, stops[stops.len() - 1].tile);
        let (stops, work) = (stops.clone(), Some(search.spent()));
        self.keep(
            Trail { stops, rests: Vec::new(), breaks, work, short, partial: route.partial, barrier },
            route,
            budget,
        );
    }

    fn keep(&mut self, mut trail: Trail, route: &Route, budget: &mut Budget) {
        if self.bytes > MOST_BYTES {
            *self = Self { seen: self.seen, ..Self::default() };
        }
        trail.rests = vec![0.0; trail.stops.len()];
        (1..trail.stops.len()).rev().for_each(|at| trail.rests[at - 1] = trail.rests[at] + trail.stops[at].cost);
        route.for_each_chunk(|chunk, stop| {
            self.by_chunk.entry(chunk).or_default().push((self.all.len(), stop));
            self.bytes += 32;
            budget.spend_on_upkeep(4);
        });
        self.bytes += size_of_val(&*trail.stops) + size_of_val(&*trail.rests) + size_of_val(&*trail.breaks);
        self.all.push(Some(trail));
    }

    /// A route by way of a trail, if one passes near the query's start.
    pub fn join(
        &mut self,
        (grid, components): (&NavGrid, &ChunkComponents),
        query: &RouteQuery,
        budget: &mut Budget,
    ) -> Option<(Route, Barrier)> {
        self.catch_up(grid, query, budget);
        let (ground, mut near) = (query.bare_ground(grid), passing(&self.all, &self.by_chunk, query.start, budget));
        // The goal may have lost the place that one leads to.
        near.retain(|(.., trail)| {
            query.goal.distance(query.mover, trail.stops[trail.stops.len() - 1].tile) <= trail.short
        });
        for &(off, spot, trail) in near.iter().take(MOST_SIGHTED) {
            let head = trail.join_by_line(&ground, query, spot, budget);
            if let Some((head, joint)) = head.filter(|head| trail.is_worth_joining(head, spot, off)) {
                return Some((trail.route(ground, &head, joint, budget), trail.barrier.clone()));
            }
        }
        let &(off, spot, trail) = near.iter().find(|(.., trail)| trail.work.is_some())?;
        let head = trail.join_by_search(
            (grid, components),
            query,
            spot,
            self.joiner.get_or_insert_with(Search::paying),
            budget,
        );
        let (head, joint) = head.filter(|head| trail.is_worth_joining(head, spot, off))?;
        let (route, barrier) = (trail.route(ground, &head, joint, budget), trail.barrier.clone());
        if query.is_smoothed(&ground) {
            let branch = trail.branch(ground, head, joint, budget);
            self.keep(branch, &route, budget);
        }
        Some((route, barrier))
    }

    /// Drops the trails that edits have changed, or may have bettered.
    fn catch_up(&mut self, grid: &NavGrid, query: &RouteQuery, budget: &mut Budget) {
        let then = std::mem::replace(&mut self.seen, grid.revision());
        if then == self.seen || self.all.is_empty() {
            return;
        }
        let news = grid
            .changes_since(then)
            .is_some_and(|mut all| all.nth(MOST_CHANGES).is_none())
            .then(|| grid.news_since(then));
        let Some(news) = news.flatten() else { return *self = Self { seen: self.seen, ..Self::default() } };
        let (ground, reach) = (query.bare_ground(grid), query.mover.reach());
        budget.spend_on_upkeep(20 * news.changes.len() as u64 + self.all.len() as u64);
        for trail in &mut self.all {
            trail.take_if(|trail| trail.may_be_bettered(&ground, &news));
        }
        for area in news.changes.iter().map(|change| grown(change.area, reach, reach)) {
            for chunk in points(chunks_over(area)) {
                for &(number, first) in self.by_chunk.get(&chunk).into_iter().flatten() {
                    budget.spend_on_upkeep(4);
                    self.all[number]
                        .take_if(|it| it.legs_in(chunk, first).any(|stop| it.has_changed(&ground, stop, area)));
                }
            }
        }
    }
}

/// The trails that pass near enough to a tile, nearest first: how far off, and where.
fn passing<'a>(
    all: &'a [Option<Trail>],
    by_chunk: &Map<IVec2, Vec<(usize, usize)>>,
    tile: IVec2,
    budget: &mut Budget,
) -> Vec<(f64, Spot, &'a Trail)> {
    let mut found = Vec::new();
    for chunk in points(chunks_over(grown(single(tile), NEAR, NEAR))).take_while(|_| !all.is_empty()) {
        let entries = by_chunk.get(&chunk).map_or(&[][..], Vec::as_slice);
        // The first are most likely the searches' own, and the last those of its neighbours.
        let (first, rest) = entries.split_at(entries.len().min(MOST_TRIED));
        for &(number, entry) in first.iter().chain(rest.iter().rev().take(MOST_TRIED)) {
            budget.spend(4);
            let Some(trail) = &all[number] else { continue };
            let Some((off, spot)) = trail.nearest(tile, trail.legs_in(chunk, entry)) else { continue };
            if trail.rest(spot) >= LEAST_REST && off * trail.pace(spot) <= trail.rest(spot) * NEAR_PART {
                found.push((off, spot, trail));
            }
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.dedup_by(|a, b| std::ptr::eq(a.2, b.2));
    found
}

impl Trail {
    /// Whether some stops that end on one of its own are good enough, for a start so far off a spot.
    fn is_worth_joining(&self, (head, joint): &(Vec<Stop>, usize), spot: Spot, off: f64) -> bool {
        let cost = head.iter().map(|stop| stop.cost).sum::<f64>() + self.rests[*joint];
        cost <= self.rest(spot) * (1.0 + NEAR_PART / 2.0) + (off + 1.0) * self.pace(spot)
    }

    fn route(&self, ground: Ground, head: &[Stop], joint: usize, budget: &mut Budget) -> Route {
        let mut route = Route::new(ground, head, self.partial, budget);
        let breaks = self.breaks.iter().filter(|(stop, _)| *stop > joint).map(|(_, entity)| *entity);
        route.extend(&self.stops[joint + 1..], breaks);
        route
    }

    /// The same as a trail, but for its rests.
    fn branch(&self, ground: Ground, mut stops: Vec<Stop>, joint: usize, budget: &mut Budget) -> Self {
        let (mut breaks, last) = (breaks_along(ground, &stops, budget), stops.len() - 1);
        breaks
            .extend(self.breaks.iter().filter(|(stop, _)| *stop > joint).map(|(stop, it)| (stop - joint + last, *it)));
        stops.extend(&self.stops[joint + 1..]);
        Self { stops, rests: Vec::new(), breaks, work: None, barrier: self.barrier.clone(), ..*self }
    }

    /// The stops whose legs touch a chunk, in a row after the one at which it enters.
    fn legs_in(&self, chunk: IVec2, first: usize) -> impl Iterator<Item = usize> {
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

    fn rest(&self, Spot { stop, along }: Spot) -> f64 {
        self.rests[stop] + self.stops[stop].cost * (1.0 - along)
    }

    /// What a tile costs there.
    fn pace(&self, Spot { stop, .. }: Spot) -> f64 {
        self.stops[stop].cost / self.leg(stop).length().max(1.0)
    }

    /// The spot on some legs that is nearest to a tile, and how far off it is.
    fn nearest(&self, tile: IVec2, stops: impl Iterator<Item = usize>) -> Option<(f64, Spot)> {
        let spots = stops.filter(|stop| self.stops[*stop].leg == Leg::Walk).map(|stop| {
            let (leg, offset) = (self.leg(stop), (tile - self.from(stop)).as_dvec2());
            let along = (offset.dot(leg) / leg.length_squared().max(1.0)).clamp(0.0, 1.0);
            (offset.distance(leg * along), Spot { stop, along })
        });
        spots.filter(|(off, _)| *off <= NEAR.into()).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The stops from the start to one of its own, and that one's number. Of the next few it takes the best in sight.
    fn join_by_line(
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
        // Behind a wall from the trail, it may have a far better way of its own.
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

    fn join_by_search(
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

    fn has_changed(&self, ground: &Ground, stop: usize, area: IRect) -> bool {
        let (from, stop) = (self.from(stop), self.stops[stop]);
        passes_through(from, stop.tile, area)
            && stop.recheck(*ground, from).is_none_or(|cost| (cost - stop.cost).abs() > stop.cost * 1e-6)
    }

    fn may_be_bettered(&self, ground: &Ground, news: &News) -> bool {
        let ends = [self.stops[0].tile, self.stops[self.stops.len() - 1].tile];
        let via = |area: &IRect| ends.map(|end| gap(single(end), *area).as_dvec2().length()).iter().sum::<f64>();
        let may_help =
            |area| self.partial || ground.link_count() > 0 || via(area) * f64::from(ground.cheapest) < self.rests[0];
        self.barrier.may_have_opened(news) || news.shortcuts(ground.mover()).iter().any(may_help)
    }
}
