//! The corridor: the chunks that a field grows into. They lie along the routes that a search finds
//! from the tiles asked for.

use std::sync::Arc;

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::solver::Solver;
use crate::{
    budget::Budget,
    components::{ChunkComponents, Graph},
    grid::{
        Bits, LinkId, NavGrid, News, Sight, TileSet, chunk_of,
        coords::{cell, chunks_over, grown, points, row_major, single},
        tiles_of,
    },
    hash::{Map, Set},
    rules::Mover,
    search::{Barrier, NoRoute, Route, RouteQuery, Search},
    sweep::FAR,
};

/// A *batch* of tiles reaches so many times as far from the goal as its nearest, and at least so many tiles. Larger
/// ones need fewer searches, and keep their nearest tiles waiting. It ends early when its searches have taken so much
/// work.
const BATCH_SPREAD: f32 = 3.0;
const BATCH_REACH: f32 = 96.0;
const BATCH_WORK: u64 = 60_000;
/// A narrow corridor has the chunks within so many tiles of its waypoints, besides those of its routes.
const NARROW_MARGIN: i32 = 3;

/// Tiles of one chunk that have no way to the goal.
struct Failure {
    tiles: Bits,
    reason: NoRoute,
    barrier: Barrier,
}

#[derive(Default)]
pub(super) struct Corridor {
    /// Whether it saves memory, and does not leave a chunk on either side of each route for a crowd to spread over.
    pub is_narrow: bool,
    /// Whether its searches run in ticks.
    pub pays: bool,
    /// Tiles that the pass under way must give an arrow, or a reason.
    asked: TileSet,
    /// Those of them to search from, the next last; and the work left for that, if the pass may put some off.
    pending: Vec<IVec2>,
    allowance: Option<Budget>,
    search: Option<Box<Search>>,
    searching: bool,
    /// The chunks that routes have run through.
    on_route: Set<IVec2>,
    /// The tiles that searches have set out from in this pass, and those joined to them within their chunk.
    tried: TileSet,
    failed: Map<IVec2, SmallVec<[Failure; 1]>>,
    /// The bounds of all that stands in the way of a tile.
    pub barred: Option<IRect>,
    /// Whether an opening may have overtaken a partial route.
    pub is_in_doubt: bool,
    /// No route has cost more.
    pub dearest: f32,
    /// The ends of partial routes, which stand in for the goal.
    pub substitutes: Vec<IVec2>,
    /// The links that the routes take.
    pub links: Set<LinkId>,
}

impl Corridor {
    pub fn forget_routes(&mut self) {
        self.on_route.clear();
        self.forget_failures();
    }

    pub fn forget_route_through(&mut self, chunk: IVec2) {
        self.on_route.remove(&chunk);
    }

    pub fn forget_failures(&mut self) {
        (self.failed, self.barred, self.is_in_doubt) = (Map::default(), None, false);
    }

    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty()
    }

    pub fn failure(&self, tile: IVec2) -> Option<NoRoute> {
        self.failed.get(&chunk_of(tile))?.iter().find(|it| it.tiles.contains(tile)).map(|it| it.reason)
    }

    /// Forgets the failures that edits may have ended, and shows `lift` their tiles. `graph` is given if regions have
    /// joined.
    pub fn lift_failures(&mut self, news: &News, graph: Option<&Graph>, mut lift: impl FnMut(IVec2, Bits)) {
        self.failed.retain(|chunk, failures| {
            // One tile speaks for all of a failure's, and an edit may have parted them.
            let is_edited = news.any_in(grown(tiles_of(*chunk), Mover::MAX_REACH, Mover::MAX_REACH), |it| it.lasting);
            failures.retain(|failure| {
                let stands = !is_edited && graph.is_none_or(|graph| failure.barrier.is_lifted(graph) == Some(false));
                (!stands).then(|| lift(*chunk, failure.tiles));
                stands
            });
            !failures.is_empty()
        });
    }

    pub fn memory(&self) -> usize {
        let failed = self.failed.capacity() * size_of::<(IVec2, SmallVec<[Failure; 1]>)>();
        let tiles = self.asked.memory() + self.tried.memory() + self.on_route.capacity() * size_of::<IVec2>();
        self.search.as_ref().map_or(0, |search| search.held()) + failed + tiles
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Begins a pass for the tiles that are `asked`. `in_batches`, it leaves there those of later ones. At first, one
    /// tile speaks for each chunk.
    pub fn begin(&mut self, asked: &mut TileSet, in_batches: bool, query: &RouteQuery, budget: &mut Budget) {
        self.asked = std::mem::take(asked);
        let first = |(chunk, tiles): (IVec2, &Bits)| Some(tiles_of(chunk).min + tiles.tiles().next()?);
        self.pending = self.asked.chunks().filter_map(first).collect();
        budget.spend(10 * self.pending.len() as u64);
        // The routes of the far tiles pass many of the near ones.
        let distance = |tile: &IVec2| query.goal.distance(query.mover, *tile);
        self.pending.sort_by_cached_key(|tile| (distance(tile).to_bits(), row_major(tile)));
        self.allowance = in_batches.then_some(Budget::new(BATCH_WORK));
        if let Some(nearest) = self.pending.first().filter(|_| in_batches) {
            let reach = (distance(nearest) * BATCH_SPREAD).max(BATCH_REACH);
            self.put_off(self.pending.partition_point(|tile| distance(tile) <= reach), asked);
        }
    }

    /// Leaves the pending tiles from a place on to a later pass.
    fn put_off(&mut self, first: usize, later: &mut TileSet) {
        for chunk in self.pending.drain(first..).map(chunk_of) {
            later.add(chunk, *self.asked.in_chunk(chunk));
            self.asked.clear_chunk(chunk);
        }
    }

    /// Lists the asked tiles that growth along the routes so far has not reached.
    pub fn look_again(&mut self, grid: &NavGrid, query: &RouteQuery, solver: &Solver, budget: &mut Budget) {
        for (chunk, unreached) in self.unreached(grid, query, solver, budget) {
            if let Some(at) = (unreached & !*self.tried.in_chunk(chunk)).tiles().next() {
                // Put off, it would be behind its chunk's first tile again.
                self.allowance = None;
                self.on_route.remove(&chunk);
                self.pending.push(tiles_of(chunk).min + at);
            }
        }
    }

    /// Ends a pass. The tiles that it has found a route from, and no distance, fail for this reason.
    pub fn end(&mut self, grid: &NavGrid, query: &RouteQuery, solver: &Solver, reason: Option<NoRoute>, goes_on: bool) {
        for (chunk, tiles) in self.unreached(grid, query, solver, &mut Budget::unlimited()) {
            reason
                .into_iter()
                .for_each(|reason| self.fail(chunk, Failure { tiles, reason, barrier: Barrier::default() }));
        }
        (self.asked, self.tried) = Default::default();
        self.search.take_if(|_| !goes_on);
    }

    /// The open tiles that are asked for, and have neither a distance nor a failure.
    fn unreached(
        &self,
        grid: &NavGrid,
        query: &RouteQuery,
        solver: &Solver,
        budget: &mut Budget,
    ) -> Vec<(IVec2, Bits)> {
        let ground = grid.ground(query.mover);
        let unreached = |(chunk, tiles): (IVec2, &Bits)| {
            let open = *tiles & ground.board(ground.slot(chunk)).open();
            let unfailed =
                self.failed.get(&chunk).into_iter().flatten().fold(open, |tiles, failure| tiles & !failure.tiles);
            budget.spend(8 + u64::from(unfailed.len()) / 8);
            let page = solver.distances().page(chunk);
            (chunk, unfailed.tiles().filter(|at| page[cell(*at)] == FAR).collect::<Bits>())
        };
        self.asked.chunks().map(unreached).filter(|(_, tiles)| !tiles.is_empty()).collect()
    }

    /// Works on the next pending tile. When its batch has taken too long, it leaves the rest for `later`.
    pub fn step(
        &mut self,
        (grid, components): (&NavGrid, &ChunkComponents),
        query: &RouteQuery,
        (solver, later): (&mut Solver, &mut TileSet),
        budget: &mut Budget,
    ) {
        let Some(&start) = self.pending.last() else { return };
        let chunk = chunk_of(start);
        if !self.searching {
            budget.spend(4);
            let is_whole = |graph: Arc<Graph>| graph.regions_in(chunk).count() == 1;
            if self.on_route.contains(&chunk)
                && components.graph(grid, query.mover, Sight::Lasting).is_some_and(is_whole)
            {
                self.pending.pop();
                return;
            }
            if self.allowance.is_some_and(|allowance| allowance.is_exhausted()) {
                return self.put_off(0, later);
            }
        }
        let search = self.search.get_or_insert_with(|| {
            budget.spend(200);
            if self.pays { Search::paying() } else { Box::default() }
        });
        if !std::mem::replace(&mut self.searching, true) {
            search.start_next(RouteQuery { start, ..query.clone() });
        }
        let Some(answer) = search.advance(grid, components, budget) else { return };
        self.allowance.iter_mut().for_each(|allowance| allowance.spend(search.spent()));
        let barrier = search.take_barrier();
        self.barred = barrier.areas.iter().copied().chain(self.barred).reduce(|a, b| a.union(b));
        self.is_in_doubt |= barrier.is_in_doubt;
        self.searching = false;
        self.pending.pop();

        let ground = grid.ground(query.mover);
        let tiles = ground.board(ground.slot_of(start)).open().flood(&Bits::single(start), ground.moves);
        self.tried.add(chunk, tiles);
        match answer {
            Ok(route) => self.follow(&route, solver, budget),
            Err(reason) => self.fail(chunk, Failure { tiles, reason, barrier }),
        }
    }

    fn fail(&mut self, chunk: IVec2, failure: Failure) {
        let failures = self.failed.entry(chunk).or_default();
        failures.retain(|other| !(other.tiles & !failure.tiles).is_empty());
        failures.push(failure);
    }

    /// Wants the chunks of a route, and those beside them.
    fn follow(&mut self, route: &Route, solver: &mut Solver, budget: &mut Budget) {
        self.dearest = self.dearest.max(route.cost);
        self.links.extend(route.links.iter().map(|(_, link)| *link));
        route.for_each_chunk(|chunk, _| {
            budget.spend(10);
            self.on_route.insert(chunk);
            let margin = (!self.is_narrow).into();
            points(grown(single(chunk), margin, margin)).for_each(|near| solver.want(near));
        });
        let near = |tile: &IVec2| points(chunks_over(grown(single(*tile), NARROW_MARGIN, NARROW_MARGIN)));
        route.waypoints.iter().take_while(|_| self.is_narrow).flat_map(near).for_each(|chunk| solver.want(chunk));
        if let Some(&end) = route.waypoints.last().filter(|end| route.partial && !self.substitutes.contains(end)) {
            self.substitutes.push(end);
            solver.to_mark.push(chunk_of(end));
        }
    }
}
