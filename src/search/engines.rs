//! Starts and runs the three searches that a query may get: over portals, over tiles, and by sweeps.

use bevy::math::prelude::*;

use super::{
    Heuristic, Method, RouteQuery, Search,
    route::{Leg, Stop},
    run::{Answer, Engine, Phase, Reuse, Run, Setting},
    strategy::{Attempt, Limit, Refinement, Strategy, is_better_swept, settles_at_cap},
    tiles::{Progress, TileWorld},
};
use crate::{
    budget::Budget,
    grid::{
        Ground, chunk_of,
        coords::{CHUNK_TILES, single},
        tiles_of,
    },
    hierarchy::Waypoint,
};

/// Sweeps leave room for a route that costs this many times what is expected, and so many times
/// more whenever that has proved too little. More room makes distances coarser.
const HEADROOM: f32 = 16.0;
/// Sweeps give up at so many pages, which are 256 MiB.
const MOST_PAGES: usize = 4 * Search::MAX_TILES / CHUNK_TILES;
/// A tile search that ends up at this many times the cost of its abstract route has strayed. Sweeps
/// then take over from jumps. Steps have only an exact search to fall back on, and so get more slack.
const JUMPS_STRAYED: f32 = 1.02;
const STEPS_STRAYED: f32 = 1.05;

impl Run {
    /// On the cost of the whole route.
    pub fn lower_bound(&self) -> f32 {
        let totals = self.footholds.iter().map(|(tile, cost)| cost + self.tiles.lower_bound.from(*tile));
        totals.fold(f64::INFINITY, f64::min) as f32
    }

    /// Starts the attempt's first engine.
    pub fn launch(&mut self, Setting { query, ground, graph }: Setting, budget: &mut Budget) {
        let closest = self.marks.goal.as_ref().and_then(|goal| goal.closest(query.mover, single(query.start)));
        let bounds = closest.map_or(single(query.start), |(_, area)| area.bounds(query.mover));
        let near_goal = tiles_of(chunk_of(query.start.clamp(bounds.min, bounds.max))).center();
        match self.attempt.strategy(query, &ground, near_goal, self.lower_bound()) {
            Strategy::Tiles(method, limit) => {
                self.set_limit(limit, budget);
                self.launch_tiles(query, &ground, method);
            }
            Strategy::Sweeps(limit) => {
                self.set_limit(limit, budget);
                self.launch_exact_sweeps(&ground);
            }
            Strategy::Portals { groups_from } => {
                let (world, keep) = ((&ground, &graph.clusters), self.reuse == Reuse::Whole);
                self.portals.begin(world, &self.footholds, &self.marks.tiles, (keep, groups_from), budget);
                self.reuse = Reuse::Whole;
                self.attempt = Attempt::Guided;
                self.phase = Phase::Searching(Engine::Portals);
                // Something to settle for, should the cap on work come first.
                self.tiles.begin(&ground, Method::EXACT, &self.footholds, None);
            }
        }
    }

    fn set_limit(&mut self, limit: Option<Limit>, budget: &Budget) {
        self.limit = limit.map(|limit| limit.after(self.work + budget.effort()));
    }

    #[inline]
    fn is_overdue(&self, level: f32, budget: &Budget) -> bool {
        self.limit.is_some_and(|limit| limit.is_passed(self.work + budget.effort(), level, &self.tiles))
    }

    fn launch_tiles(&mut self, query: &RouteQuery, ground: &Ground, method: Method) {
        self.tiles.begin(ground, method, &self.footholds, query.options.max_cost);
        self.phase = Phase::Searching(Engine::Tiles);
    }

    fn launch_exact_sweeps(&mut self, ground: &Ground) {
        self.sweeps.corridor.clear();
        let expected = self.lower_bound().max(CHUNK_TILES as f32 * ground.cheapest);
        self.launch_sweeps(ground, expected * HEADROOM.powi(self.overflows));
    }

    fn launch_corridor_sweeps(&mut self, ground: &Ground) {
        let ends = self.portals.end_chunks(self.abstract_route[self.abstract_route.len() - 1].tile);
        self.sweeps.corridor.follow(ground, &self.abstract_route, ends);
        self.limit = None;
        self.launch_sweeps(ground, self.abstract_cost());
    }

    fn launch_sweeps(&mut self, ground: &Ground, expected_cost: f32) {
        if self.tiles.is_full() {
            (self.tiles.nodes, self.tiles.beams, self.tiles.open) = Default::default();
        }
        self.tiles.clear();
        self.sweeps.begin(ground, &self.footholds, &self.marks.tiles, expected_cost * HEADROOM);
        self.phase = Phase::Searching(Engine::Sweeps);
    }

    fn abstract_cost(&self) -> f32 {
        self.abstract_route[0].rest + self.footholds[0].1 as f32
    }

    fn has_strayed(&self, last: u32, slack: f32) -> bool {
        self.tiles.method.heuristic == Heuristic::Abstract
            && self.tiles.nodes[last].cost as f32 > self.abstract_cost() * slack
    }

    pub fn search_portals(
        &mut self,
        setting @ Setting { query, ground, graph }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        // Portals overestimate, but far past a cap it is quicker to have the exact search rule the route out.
        let limit = query.options.max_cost.map_or(f32::INFINITY, |cap| 2.0 * cap.max(0.0));
        if !self.portals.resume((&ground, &graph.clusters), &self.marks.tiles, limit, budget) {
            return None;
        }
        let route = &mut self.abstract_route;
        if !self.portals.route(&ground, self.footholds[0].0, route, budget) {
            return self.ran_dry(setting, budget);
        }
        let last = route[route.len() - 1].tile;
        let chunks = self.portals.end_chunks(last);
        let goals =
            chunks.flat_map(|chunk| self.marks.tiles.in_chunk(chunk).tiles().map(move |at| tiles_of(chunk).min + at));
        let nearest = goals.min_by_key(|tile| tile.as_i64vec2().distance_squared(last.into()));
        route.extend(nearest.map(|tile| Waypoint { tile, rest: 0.0 }));
        budget.spend(route.len() as u64);

        match Refinement::of(query, &ground, route) {
            Refinement::Tiles(method, limit) => {
                self.tiles.heuristic.follow(&ground, route);
                self.set_limit(limit, budget);
                self.launch_tiles(query, &ground, method);
            }
            Refinement::Sweeps => self.launch_corridor_sweeps(&ground),
        }
        None
    }

    pub fn search_tiles(
        &mut self,
        setting @ Setting { query, ground, .. }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let world = TileWorld { ground, goals: &self.marks.tiles, edited: self.edited };
        let sweeps_stand_by = self.attempt == Attempt::Guided && self.limit.is_some();
        while !budget.is_exhausted() {
            match self.tiles.step(&world, budget) {
                Progress::Going if self.is_overdue(self.tiles.level, budget) => {
                    if !sweeps_stand_by {
                        return self.try_next(setting, budget);
                    }
                    self.launch_corridor_sweeps(&ground);
                    break;
                }
                Progress::Going if self.tiles.is_full() && settles_at_cap(query) => {
                    return self.give_up(query, ground, budget);
                }
                Progress::Going if self.tiles.is_full() || is_better_swept(query, &self.tiles) => {
                    self.launch_exact_sweeps(&ground);
                    break;
                }
                Progress::Going => {}
                Progress::Found(last) if sweeps_stand_by && self.has_strayed(last, JUMPS_STRAYED) => {
                    self.launch_corridor_sweeps(&ground);
                    break;
                }
                Progress::Found(last) if query.options.max_work.is_none() && self.has_strayed(last, STEPS_STRAYED) => {
                    return self.try_next(setting, budget);
                }
                Progress::Found(last) => {
                    self.tiles.stops(ground, query.start, last, &mut self.stops);
                    return self.deliver(query, ground, budget);
                }
                Progress::Exhausted if self.tiles.capped && self.tiles.method.is_optimal() => {
                    return self.give_up(query, ground, budget);
                }
                Progress::Exhausted => return self.ran_dry(setting, budget),
            }
        }
        None
    }

    pub fn search_sweeps(
        &mut self,
        setting @ Setting { query, ground, .. }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let cap = query.options.max_cost.filter(|_| self.sweeps.corridor.is_empty());
        let is_past_cap = |level: f32| cap.is_some_and(|cap| level > cap);
        while !budget.is_exhausted() {
            let is_full = self.sweeps.wavefront.allocated > MOST_PAGES;
            match self.sweeps.step(&ground, &self.footholds, budget) {
                Progress::Going if self.is_overdue(self.sweeps.level, budget) => return self.try_next(setting, budget),
                Progress::Going if is_full || is_past_cap(self.sweeps.level) => {
                    return self.give_up(query, ground, budget);
                }
                Progress::Going => {}
                Progress::Found(foothold) => return self.descend(setting, self.footholds[foothold as usize], budget),
                Progress::Exhausted => {
                    self.overflows += i32::from(self.sweeps.corridor.is_empty() && !self.edited);
                    return self.ran_dry(setting, budget);
                }
            }
        }
        None
    }

    fn descend(
        &mut self,
        setting @ Setting { query, ground, .. }: Setting,
        (tile, cost): (IVec2, f64),
        budget: &mut Budget,
    ) -> Option<Answer> {
        self.stops.clear();
        self.stops.push(Stop { tile: query.start, leg: Leg::Escape, cost: 0.0 });
        self.stops.extend((tile != query.start).then_some(Stop { tile, leg: Leg::Escape, cost }));
        if !self.sweeps.descend(&ground, tile, &mut self.stops, budget) {
            self.phase = Phase::Ready;
            return None;
        }
        let cost = || self.stops.iter().map(|stop| stop.cost).sum::<f64>();
        if query.options.max_cost.is_some_and(|cap| cost() > cap.max(0.0).into()) {
            let is_optimal = self.sweeps.corridor.is_empty();
            return if is_optimal { self.give_up(query, ground, budget) } else { self.try_next(setting, budget) };
        }
        self.deliver(query, ground, budget)
    }
}
