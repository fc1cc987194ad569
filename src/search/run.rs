//! Takes one query from its checks to a route or a reason, a budget at a time, on a grid that may change.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Goal, Method, NoRoute, Route, RouteQuery, Search,
    ends::{Barrier, Fallback},
    route::{Leg, Stop},
    strategy::{Attempt, SHORT, Strategy, is_better_swept, may_sweep, on_ground},
    sweeps::SweepSearch,
    tiles::{Progress, Scene, TileSearch},
};
use crate::{
    budget::Budget,
    components::{ChunkComponents, Flood, Flooded, Graph},
    grid::{
        Ground, NavGrid, OverriddenBoards, Revision, Sight, TileSet,
        coords::{CHUNK_TILES, chunk_of, grown, points, single},
        tiles_of,
    },
    hierarchy::{AbstractSearch, Waypoint},
    lower_bound::LowerBound,
    sweep::Direction,
};

/// The probe, a flood from the goal, finds out early that what regions do not see rings it. It starts
/// after this much work, which most searches never do, and then gets one part in `PROBE_SHARE`.
const PROBE_AFTER: u64 = 4000;
const PROBE_SHARE: u64 = 32;
/// Units of work to check a query, and more for each chunk of its goal.
const BEGIN_WORK: u64 = 50;
const GOAL_CHUNK_WORK: u64 = 40;
/// Sweeps leave room for a route that costs this many times what is expected, and so many times
/// more whenever that has proved too little. More room makes distances coarser.
const HEADROOM: f32 = 16.0;
/// Sweeps keep a tile in so small a part of what A* needs.
const SWEPT_TILES_A_NODE: usize = 16;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    /// About to begin an attempt.
    Ready,
    Searching(Engine),
    /// The search ran dry, which proves nothing after an edit or under a rough heuristic. A flood
    /// from the start decides.
    Confirming,
    /// Searching for a way round the break that lies between these two stops.
    Mending(usize, usize),
    #[default]
    Done,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Engine {
    Portals,
    Tiles,
    Sweeps,
}

/// See [`PROBE_AFTER`]. It takes its next step when the search has done so much work.
#[derive(Clone, Copy, Default, PartialEq)]
enum Probe {
    /// Regions have shown that there is a route, or the probe has.
    #[default]
    Needless,
    Waiting(u64),
    Flooding(u64),
}

pub(super) type Answer = Result<Route, NoRoute>;

/// What a run reads.
#[derive(Clone, Copy)]
struct Setting<'a> {
    query: &'a RouteQuery,
    ground: Ground<'a>,
    graph: &'a Graph,
}

/// All of a search that changes while it reads the ground.
#[derive(Default)]
pub(super) struct Run {
    pub phase: Phase,
    attempt: Attempt,
    /// The work at which the attempt is given up, once it has ruled out a [short](SHORT) route.
    deadline: Option<u64>,
    pub portals: AbstractSearch,
    /// The grid as the abstract search saw it, if that can serve the next query.
    portals_seen: Option<Revision>,
    abstract_route: Vec<Waypoint>,
    pub tiles: TileSearch,
    pub sweeps: SweepSearch,
    /// How often sweeps have had too little [room](HEADROOM).
    overflows: i32,
    footholds: SmallVec<[(IVec2, f64); 1]>,
    goals: TileSet,
    /// Stands in for a goal that cannot be reached.
    substitute: Option<Goal>,
    fallback: Fallback,
    flood: Flood,
    probe: Probe,
    pub stops: Vec<Stop>,
    pub mender: Option<Box<Search>>,
    /// The grid as last seen, and whether it was edited during this attempt.
    seen: Revision,
    pub edited: bool,
    pub restarts: u32,
    pub work: u64,
    pub barrier: Barrier,
}

impl Run {
    pub fn cancel(&mut self) {
        self.phase = Phase::Done;
        self.portals_seen = None;
    }

    /// Makes ready for a query. With the `same_goal` as the last, it keeps the abstract search.
    pub fn reset(&mut self, same_goal: bool) {
        if self.substitute.take().is_some() || !same_goal || self.portals_seen.is_none() {
            self.portals_seen = None;
            self.portals.clear();
        }
        self.phase = Phase::Ready;
        self.attempt = Attempt::Direct;
        (self.overflows, self.restarts, self.work) = (0, 0, 0);
        self.barrier = Barrier::default();
        self.tiles.clear();
        self.sweeps.wavefront.clear();
        self.fallback.clear();
    }

    pub fn advance(
        &mut self,
        query: &RouteQuery,
        overridden: &mut OverriddenBoards,
        (grid, components): (&NavGrid, &ChunkComponents),
        budget: &mut Budget,
    ) -> Option<Answer> {
        let Some(graph) = &components.graph(grid, query.mover, Sight::Lasting) else {
            return Some(Err(NoRoute::InvalidMover));
        };
        let bare = query.bare_ground(grid);
        if self.seen != grid.revision() || self.work == 0 {
            self.catch_up(grid, query, bare, overridden);
        }
        while !budget.is_exhausted() {
            let cap = query.options.max_work.unwrap_or(u64::MAX);
            let mut share = Budget::new(budget.left().min(cap.saturating_sub(self.work)));
            let setting = Setting { query, ground: bare.with_overrides(overridden), graph };
            let substitute = self.substitute.clone();
            let answer = match self.phase {
                _ if share.is_exhausted() => Some(self.give_up(query, setting.ground, &mut share)),
                Phase::Ready | Phase::Done => self.begin(setting, grid, &mut share),
                Phase::Searching(engine) => self.search(setting, engine, &mut share),
                Phase::Confirming => self.confirm(setting, &mut share),
                Phase::Mending(from, to) => {
                    self.mend(query, setting.ground, (grid, components), (from, to), &mut share)
                }
            };
            self.work += share.spent();
            budget.spend(share.spent());
            if answer.is_some() {
                return answer;
            }
            if self.substitute != substitute {
                self.mark_goal(query, bare, overridden);
            }
        }
        None
    }

    /// Lists the open tiles of the goal, and makes jumps stop on them.
    fn mark_goal(&mut self, query: &RouteQuery, bare: Ground, overridden: &mut OverriddenBoards) {
        self.seen = bare.revision();
        overridden.reset(bare, query.overrides());
        self.substitute.as_ref().unwrap_or(&query.goal).open_tiles(bare.with_overrides(overridden), &mut self.goals);
        for (chunk, tiles) in self.goals.chunks() {
            overridden.board_mut(bare, bare.slot(chunk)).roughen(*tiles);
        }
    }

    /// Takes in the grid as it is now, with the edits made while the search was paused.
    fn catch_up(&mut self, grid: &NavGrid, query: &RouteQuery, bare: Ground, overridden: &mut OverriddenBoards) {
        let then = self.seen;
        self.mark_goal(query, bare, overridden);
        if self.work == 0 {
            return;
        }
        self.edited = true;
        let footholds = bare.with_overrides(overridden).footholds(query.start);
        let same_start = footholds.iter().map(|(tile, _)| tile).eq(self.footholds.iter().map(|(tile, _)| tile));
        match grid.chunks_changed(then, query.mover.reach(), |change| change.opened) {
            Some(opened) if same_start && !self.goals.is_empty() => {
                opened.into_iter().for_each(|chunk| self.flood.revisit(chunk));
                match (self.phase, self.probe) {
                    (Phase::Searching(_), Probe::Flooding(_)) => self.flood.add_seeds(&self.goals),
                    (_, Probe::Needless) => self.probe = Probe::Waiting(self.work + PROBE_AFTER),
                    _ => {}
                }
            }
            _ => {
                self.fallback.clear();
                self.substitute = None;
                self.phase = Phase::Ready;
                self.mark_goal(query, bare, overridden);
            }
        }
    }

    /// Checks the ends, and begins the attempt.
    fn begin(
        &mut self,
        setting @ Setting { query, ground, graph }: Setting,
        grid: &NavGrid,
        budget: &mut Budget,
    ) -> Option<Answer> {
        budget.spend(BEGIN_WORK + GOAL_CHUNK_WORK * self.goals.chunks().count() as u64);
        self.edited = false;
        let (start, loaded) = (query.start, grid.is_loaded(chunk_of(query.start)));
        self.footholds = if loaded { ground.footholds(start) } else { SmallVec::new() };
        let under_what_if =
            |(first, _): &(IVec2, f64)| *first != start && query.what_if.is_some() && grid.is_open(query.mover, start);
        if self.footholds.first().is_none_or(under_what_if) {
            self.barrier = Barrier::around(points(grown(single(chunk_of(start)), 1, 1)));
            return Some(Err(if loaded { NoRoute::StartClosed } else { NoRoute::NotLoaded }));
        }
        let goal = self.substitute.as_ref().unwrap_or(&query.goal);
        if self.goals.is_empty() {
            let reason = if goal.is_loaded(ground) { NoRoute::GoalClosed } else { NoRoute::NotLoaded };
            return self.fall_back(setting, Barrier::default(), reason, budget);
        }
        let reach = graph.reach(ground, self.footholds.iter().map(|(tile, _)| *tile));
        if self.goals.chunks().all(|(chunk, tiles)| reach.among(ground, ground.slot(chunk), *tiles).is_empty()) {
            let barrier = Barrier { chunks: Vec::new(), cut_off: graph.one_of_each_region(ground, &self.goals) };
            return self.fall_back(setting, barrier, NoRoute::Unreachable, budget);
        }
        let regions_see_all = !grid.has_moving_obstacles() && ground.overridden_areas().next().is_none();
        let wait = if self.substitute.is_some() { 0 } else { PROBE_AFTER };
        self.probe = if regions_see_all { Probe::Needless } else { Probe::Waiting(self.work + wait) };
        self.tiles.lower_bound = LowerBound::new(ground, goal.zones(query.mover), Direction::Forward, start);
        // Where the last start needed the abstract search, this one may as well use it.
        if self.attempt == Attempt::Direct && self.portals_seen.is_some() && self.lower_bound() > SHORT {
            self.attempt = Attempt::Guided;
        }
        self.launch(setting, budget);
        None
    }

    /// On the cost of the whole route.
    fn lower_bound(&self) -> f32 {
        self.footholds
            .iter()
            .map(|(tile, cost)| cost + self.tiles.lower_bound.from(*tile))
            .fold(f64::INFINITY, f64::min) as f32
    }

    fn launch(&mut self, Setting { query, ground, graph }: Setting, budget: &mut Budget) {
        let (strategy, allowance) = self.attempt.strategy(query, &ground, self.lower_bound());
        self.deadline = allowance.map(|work| self.work + budget.spent() + work);
        match strategy {
            Strategy::Tiles(method) => self.launch_tiles(query, &ground, method),
            Strategy::Sweeps => self.launch_exact_sweeps(&ground),
            Strategy::Portals => {
                let keep = self.portals_seen == Some(self.seen);
                self.portals.begin((&ground, &graph.clusters), &self.footholds, &self.goals, keep, budget);
                self.portals_seen = Some(self.seen);
                self.attempt = Attempt::Guided;
                self.phase = Phase::Searching(Engine::Portals);
                // Something to settle for, should the cap on work come first.
                self.tiles.begin(&ground, Method::EXACT, &self.footholds, None);
            }
        }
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

    fn launch_sweeps(&mut self, ground: &Ground, expected_cost: f32) {
        self.tiles.clear();
        self.sweeps.begin(ground, &self.footholds, &self.goals, expected_cost * HEADROOM);
        self.phase = Phase::Searching(Engine::Sweeps);
    }

    /// Runs an engine until the budget is spent, or the probe's turn has come.
    fn search(&mut self, setting: Setting, engine: Engine, budget: &mut Budget) -> Option<Answer> {
        let until_probe = match self.probe {
            Probe::Needless => u64::MAX,
            Probe::Waiting(at) | Probe::Flooding(at) if at > self.work => at - self.work,
            Probe::Waiting(at) | Probe::Flooding(at) => return self.run_probe(setting, at, budget),
        };
        let mut share = Budget::new(budget.left().min(until_probe));
        let answer = match engine {
            Engine::Portals => self.search_portals(setting, &mut share),
            Engine::Tiles => self.search_tiles(setting, &mut share),
            Engine::Sweeps => self.search_sweeps(setting, &mut share),
        };
        budget.spend(share.spent());
        answer
    }

    fn search_portals(
        &mut self,
        setting @ Setting { query, ground, graph }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        // Portals overestimate, but far past a cap it is quicker to have the exact search rule the route out.
        let limit = query.options.max_cost.map_or(f32::INFINITY, |cap| 2.0 * cap.max(0.0));
        if !self.portals.resume((&ground, &graph.clusters), &self.goals, limit, budget) {
            return None;
        }
        let route = &mut self.abstract_route;
        if !self.portals.route(&ground, self.footholds[0].0, route, budget) {
            return self.ran_dry(setting, budget);
        }
        let last = route[route.len() - 1].tile;
        let chunks = self.portals.end_chunks(last);
        let goals = chunks.flat_map(|chunk| self.goals.in_chunk(chunk).tiles().map(move |at| tiles_of(chunk).min + at));
        route.extend(
            goals
                .min_by_key(|tile| tile.as_i64vec2().distance_squared(last.into()))
                .map(|tile| Waypoint { tile, rest: 0.0 }),
        );
        budget.spend(route.len() as u64);

        if may_sweep(query) {
            let cost = route[0].rest + self.footholds[0].1 as f32;
            self.sweeps.corridor.follow(&ground, route, self.portals.end_chunks(last));
            self.launch_sweeps(&ground, cost);
        } else {
            self.tiles.heuristic.follow(&ground, route);
            self.launch_tiles(query, &ground, on_ground(query.options.method, &ground));
        }
        None
    }

    fn search_tiles(
        &mut self,
        setting @ Setting { query, ground, .. }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let scene = Scene { ground, goals: &self.goals, edited: self.edited };
        while !budget.is_exhausted() {
            match self.tiles.step(&scene, budget) {
                Progress::Going if self.is_overdue(self.tiles.level, budget) => return self.try_next(setting, budget),
                Progress::Going if self.tiles.is_full() => return Some(self.give_up(query, ground, budget)),
                Progress::Going
                    if is_better_swept(query, self.tiles.method, self.tiles.expanded, self.tiles.clutter) =>
                {
                    self.launch_exact_sweeps(&ground);
                    break;
                }
                Progress::Going => {}
                Progress::Found(last) => {
                    self.tiles.stops(ground, query.start, last, &mut self.stops);
                    return self.deliver(query, ground, budget);
                }
                Progress::Exhausted if self.tiles.capped && self.tiles.method.is_optimal() => {
                    return Some(self.give_up(query, ground, budget));
                }
                Progress::Exhausted => return self.ran_dry(setting, budget),
            }
        }
        None
    }

    fn search_sweeps(
        &mut self,
        setting @ Setting { query, ground, .. }: Setting,
        budget: &mut Budget,
    ) -> Option<Answer> {
        while !budget.is_exhausted() {
            let is_full = self.sweeps.wavefront.allocated * CHUNK_TILES > Search::MAX_TILES * SWEPT_TILES_A_NODE;
            match self.sweeps.step(&ground, &self.footholds, budget) {
                Progress::Going if self.is_overdue(self.sweeps.level, budget) => return self.try_next(setting, budget),
                Progress::Going if is_full => return Some(self.give_up(query, ground, budget)),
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
        if query
            .options
            .max_cost
            .is_some_and(|cap| self.stops.iter().map(|stop| stop.cost).sum::<f64>() > cap.max(0.0).into())
        {
            return self.try_next(setting, budget);
        }
        self.deliver(query, ground, budget)
    }

    #[inline]
    fn is_overdue(&self, level: f32, budget: &Budget) -> bool {
        self.deadline.is_some_and(|deadline| self.work + budget.spent() > deadline && level > SHORT)
    }

    fn try_next(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        self.attempt = self.attempt.next(setting.query);
        self.launch(setting, budget);
        None
    }

    /// An engine has run out of places to look.
    fn ran_dry(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        if setting.query.options.max_cost.is_some() && self.attempt.next(setting.query) != self.attempt {
            return self.try_next(setting, budget);
        }
        self.flood.start(&self.starts(), Direction::Forward);
        self.phase = Phase::Confirming;
        None
    }

    fn starts(&self) -> TileSet {
        let mut starts = TileSet::default();
        self.footholds.iter().for_each(|(tile, _)| starts.insert(*tile));
        starts
    }

    fn run_probe(&mut self, setting: Setting, due: u64, budget: &mut Budget) -> Option<Answer> {
        if let Probe::Waiting(_) = self.probe {
            self.flood.start(&self.goals, Direction::Backward);
        }
        self.probe = match self.flood.step(setting.ground, &self.starts(), budget) {
            Flooded::Partly => Probe::Flooding(due + Flood::WORK * PROBE_SHARE),
            Flooded::ToTarget => Probe::Needless,
            Flooded::Wholly => {
                self.fallback.exclude(&self.flood);
                return self.cut_off(setting, budget);
            }
        };
        None
    }

    fn confirm(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        match self.flood.step(setting.ground, &self.goals, budget) {
            Flooded::Partly => None,
            Flooded::ToTarget => {
                if !self.edited || self.attempt == Attempt::Guided {
                    self.attempt = self.attempt.next(setting.query);
                }
                self.phase = Phase::Ready;
                self.portals_seen = None;
                None
            }
            Flooded::Wholly => {
                self.fallback.allow_only(&self.flood);
                self.cut_off(setting, budget)
            }
        }
    }

    /// The flood has shown that obstacles part the start from the goal.
    fn cut_off(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        let barrier = Barrier::around(self.flood.reached().map(|(chunk, _)| chunk));
        self.fall_back(setting, barrier, NoRoute::Unreachable, budget)
    }

    /// Fails, or begins again toward the nearest tiles that may be reachable.
    fn fall_back(
        &mut self,
        Setting { query, ground, graph }: Setting,
        mut barrier: Barrier,
        reason: NoRoute,
        budget: &mut Budget,
    ) -> Option<Answer> {
        // The barrier that counts is the one before the true goal.
        if self.substitute.is_none() {
            barrier.chunks.extend(query.goal.chunks(query.mover));
            self.barrier = barrier;
        }
        let reach = graph.reach(ground, self.footholds.iter().map(|(tile, _)| *tile));
        let nearest = query.options.partial.then(|| self.fallback.nearest(ground, &reach, &query.goal, budget));
        self.substitute = nearest.filter(|goal| *goal != Goal::default());
        self.phase = Phase::Ready;
        self.attempt = Attempt::Direct;
        self.portals_seen = None;
        self.substitute.is_none().then_some(Err(reason))
    }
}
