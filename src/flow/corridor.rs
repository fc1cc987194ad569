//! The corridor: the chunks that a field grows into. They lie along the routes that a search finds
//! from the tiles asked for.

use bevy::math::prelude::*;

use super::solver::Solver;
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Bits, LinkId, NavGrid, TileSet, chunk_of,
        coords::{cell, grown, points, row_major, single},
        tiles_of,
    },
    hash::{Map, Set},
    search::{NoRoute, Route, RouteQuery, Search},
    sweep::FAR,
};

#[derive(Default)]
pub(super) struct Corridor {
    /// Tiles that the pass under way must give an arrow, or a reason.
    asked: TileSet,
    /// Those of them to search from, the next last.
    pending: Vec<IVec2>,
    search: Box<Search>,
    searching: bool,
    /// The chunks that routes have run through.
    on_route: Set<IVec2>,
    /// The tiles that searches have set out from in this pass, and those joined to them within their chunk.
    tried: TileSet,
    pub failed: Map<IVec2, (Bits, NoRoute)>,
    /// The ends of partial routes, which stand in for the goal.
    pub substitutes: Vec<IVec2>,
    /// The links that the routes take.
    pub links: Set<LinkId>,
}

impl Corridor {
    pub fn forget_routes(&mut self) {
        self.on_route.clear();
        self.failed.clear();
        self.search.cancel();
    }

    pub fn memory(&self) -> usize {
        self.search.memory()
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Begins a pass. At first, one tile speaks for each chunk.
    pub fn begin(&mut self, asked: TileSet, query: &RouteQuery) {
        self.tried.clear();
        self.asked = asked;
        self.pending = self
            .asked
            .chunks()
            .filter_map(|(chunk, tiles)| Some(tiles_of(chunk).min + tiles.tiles().next()?))
            .collect();
        // The routes of the far tiles pass many of the near ones.
        self.pending.sort_by_cached_key(|tile| (query.goal.distance(query.mover, *tile).to_bits(), row_major(tile)));
    }

    /// Lists the asked tiles that growth along the routes so far has not reached.
    pub fn look_again(&mut self, grid: &NavGrid, query: &RouteQuery, solver: &Solver, budget: &mut Budget) {
        let ground = grid.ground(query.mover);
        for (chunk, tiles) in self.asked.chunks() {
            let (page, failed) =
                (solver.distances().page(chunk), self.failed.get(&chunk).map_or(Bits::EMPTY, |(tiles, _)| *tiles));
            let untried = *tiles & ground.board(ground.slot(chunk)).open() & !*self.tried.in_chunk(chunk) & !failed;
            budget.spend(4 + u64::from(untried.len()) / 8);
            if let Some(at) = untried.tiles().find(|at| page[cell(*at)] == FAR) {
                self.on_route.remove(&chunk);
                self.pending.push(tiles_of(chunk).min + at);
            }
        }
    }

    /// Works on the next pending tile.
    pub fn step(
        &mut self,
        (grid, components): (&NavGrid, &ChunkComponents),
        query: &RouteQuery,
        solver: &mut Solver,
        budget: &mut Budget,
    ) {
        let Some(&start) = self.pending.last() else { return };
        let chunk = chunk_of(start);
        if !self.searching {
            budget.spend(2);
            if self.on_route.contains(&chunk) && components.is_whole(grid, query.mover, chunk) {
                self.pending.pop();
                return;
            }
            self.search.start_next(RouteQuery { start, ..query.clone() });
            self.searching = true;
        }
        let Some(answer) = self.search.advance(grid, components, budget) else { return };
        self.searching = false;
        self.pending.pop();

        let ground = grid.ground(query.mover);
        let joined = ground.board(ground.slot_of(start)).open().flood(&Bits::single(start), ground.moves);
        self.tried.add(chunk, joined);
        match answer {
            Ok(route) => {
                self.follow(&route, solver);
                self.substitutes
                    .extend(route.waypoints.last().filter(|end| route.partial && !self.substitutes.contains(end)));
            }
            Err(reason) => {
                let failed = self.failed.entry(chunk).or_insert((Bits::EMPTY, reason));
                *failed = (failed.0 | joined, reason);
            }
        }
    }

    /// Wants the chunks of a route, and those beside them so that a crowd has room.
    fn follow(&mut self, route: &Route, solver: &mut Solver) {
        self.links.extend(route.links.iter().map(|(_, link)| *link));
        for chunk in route.chunks() {
            self.on_route.insert(chunk);
            points(grown(single(chunk), 1, 1)).for_each(|near| solver.want(near));
        }
    }
}
