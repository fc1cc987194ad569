//! Routes to one goal that later starts can join, so that a crowd costs little more than its first member.

use bevy::math::prelude::*;

use super::{
    Barrier, Heuristic, Route, RouteQuery, Search,
    route::breaks_along,
    trunk::{LEAST_REST, NEAR, NEAR_PART, Spot, Trunk},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        NavGrid, Revision,
        coords::{chunks_over, grown, points, single},
    },
    hash::Map,
};

/// A route that took less work than this is as quick to find again.
const WORTH_KEEPING: u64 = 1500;
/// Of the trunks through a chunk it looks at the first and the last so many, and tries straight lines to the nearest so
/// many.
const MOST_TRIED: usize = 6;
const MOST_SIGHTED: usize = 3;
/// Past so many bytes, or so many edits at once, it forgets all.
const MOST_CHANGES: usize = 512;
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Trunks {
    /// An edit leaves none.
    all: Vec<Option<Trunk>>,
    /// The number of a trunk, and the stop at which it enters the chunk.
    by_chunk: Map<IVec2, Vec<(usize, usize)>>,
    bytes: usize,
    seen: Revision,
    joiner: Option<Box<Search>>,
}

impl Trunks {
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
            Trunk { stops, rests: Vec::new(), breaks, work, short, partial: route.partial, barrier },
            route,
            budget,
        );
    }

    fn keep(&mut self, mut trunk: Trunk, route: &Route, budget: &mut Budget) {
        if self.bytes > MOST_BYTES {
            *self = Self { seen: self.seen, ..Self::default() };
        }
        trunk.rests = vec![0.0; trunk.stops.len()];
        (1..trunk.stops.len()).rev().for_each(|at| trunk.rests[at - 1] = trunk.rests[at] + trunk.stops[at].cost);
        route.for_each_chunk(|chunk, stop| {
            self.by_chunk.entry(chunk).or_default().push((self.all.len(), stop));
            self.bytes += 32;
            budget.spend_on_upkeep(4);
        });
        self.bytes += size_of_val(&*trunk.stops) + size_of_val(&*trunk.rests) + size_of_val(&*trunk.breaks);
        self.all.push(Some(trunk));
    }

    /// A route by way of a trunk, if one passes near the query's start.
    pub fn join(
        &mut self,
        (grid, components): (&NavGrid, &ChunkComponents),
        query: &RouteQuery,
        budget: &mut Budget,
    ) -> Option<(Route, Barrier)> {
        self.catch_up(grid, query, budget);
        let (ground, mut near) = (query.bare_ground(grid), passing(&self.all, &self.by_chunk, query.start, budget));
        // The goal may have lost the place that one leads to.
        near.retain(|(.., trunk)| {
            query.goal.distance(query.mover, trunk.stops[trunk.stops.len() - 1].tile) <= trunk.short
        });
        for &(off, spot, trunk) in near.iter().take(MOST_SIGHTED) {
            let head = trunk.join_by_line(&ground, query, spot, budget);
            if let Some((head, joint)) = head.filter(|head| trunk.is_worth_joining(head, spot, off)) {
                return Some((trunk.route(ground, &head, joint, budget), trunk.barrier.clone()));
            }
        }
        let &(off, spot, trunk) = near.iter().find(|(.., trunk)| trunk.work.is_some())?;
        let head = trunk.join_by_search(
            (grid, components),
            query,
            spot,
            self.joiner.get_or_insert_with(Search::paying),
            budget,
        );
        let (head, joint) = head.filter(|head| trunk.is_worth_joining(head, spot, off))?;
        let (route, barrier) = (trunk.route(ground, &head, joint, budget), trunk.barrier.clone());
        if query.is_smoothed(&ground) {
            let branch = trunk.branch(ground, head, joint, budget);
            self.keep(branch, &route, budget);
        }
        Some((route, barrier))
    }

    /// Drops the trunks that edits have changed, or may have bettered.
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
        for trunk in &mut self.all {
            trunk.take_if(|trunk| trunk.may_be_bettered(&ground, &news));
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

/// The trunks that pass near enough to a tile, nearest first: how far off, and where.
fn passing<'a>(
    all: &'a [Option<Trunk>],
    by_chunk: &Map<IVec2, Vec<(usize, usize)>>,
    tile: IVec2,
    budget: &mut Budget,
) -> Vec<(f64, Spot, &'a Trunk)> {
    let mut found = Vec::new();
    for chunk in points(chunks_over(grown(single(tile), NEAR, NEAR))).take_while(|_| !all.is_empty()) {
        let entries = by_chunk.get(&chunk).map_or(&[][..], Vec::as_slice);
        // The first are most likely the searches' own, and the last those of its neighbours.
        let (first, rest) = entries.split_at(entries.len().min(MOST_TRIED));
        for &(number, entry) in first.iter().chain(rest.iter().rev().take(MOST_TRIED)) {
            budget.spend(4);
            let Some(trunk) = &all[number] else { continue };
            let Some((off, spot)) = trunk.nearest(tile, trunk.legs_in(chunk, entry)) else { continue };
            if trunk.rest(spot) >= LEAST_REST && off * trunk.pace(spot) <= trunk.rest(spot) * NEAR_PART {
                found.push((off, spot, trunk));
            }
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.dedup_by(|a, b| std::ptr::eq(a.2, b.2));
    found
}
