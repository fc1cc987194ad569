//! Takes one query from its checks to a route or a reason, a budget at a time, on a grid that may change.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Goal, NoRoute, Route, RouteQuery, Search,
    ends::{Barrier, Fallback},
    route::Stop,
    strategy::{Attempt, Limit, SHORT},
    sweeps::SweepSearch,
    tiles::TileSearch,
    unreachable::{PROBE_AFTER, Probe},
};
use crate::{
    budget::Budget,
    components::{ChunkComponents, Flood, Graph},
    grid::{
        Ground, NavGrid, OverriddenBoards, Revision, Sight, TileSet,
        coords::{chunk_of, grown, points, single},
    },
    hierarchy::{AbstractSearch, Waypoint},
    lower_bound::LowerBound,
    sweep::Direction,
};

/// Units of work to check a query, and more for each chunk of its goal.
const BEGIN_WORK: u64 = 50;
const GOAL_CHUNK_WORK: u64 = 40;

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

pub(super) type Answer = Result<Route, NoRoute>;

/// What a run reads.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub query: &'a RouteQuery,
    pub ground: Ground<'a>,
    pub graph: &'a Graph,
}

/// All of a search that changes while it reads the ground.
#[derive(Default)]
pub(super) struct Run {
    pub phase: Phase,
    pub attempt: Attempt,
    pub limit: Option<Limit>,
    pub portals: AbstractSearch,
    /// The grid as the abstract search saw it, if that can serve the next query.
    pub portals_seen: Option<Revision>,
    pub abstract_route: Vec<Waypoint>,
    pub tiles: TileSearch,
    pub sweeps: SweepSearch,
    /// How often sweeps have had too little room for the route's cost.
    pub overflows: i32,
    pub footholds: SmallVec<[(IVec2, f64); 1]>,
    pub goals: TileSet,
    /// Stands in for a goal that cannot be reached.
    pub substitute: Option<Goal>,
    pub fallback: Fallback,
    pub flood: Flood,
    pub probe: Probe,
    pub stops: Vec<Stop>,
    pub mender: Option<Box<Search>>,
    /// The grid as last seen, and whether it was edited during this attempt.
    pub seen: Revision,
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
        self.overflows = 0;
        self.restarts = 0;
        self.work = 0;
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

    pub fn try_next(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        self.attempt = self.attempt.next(setting.query);
        self.launch(setting, budget);
        None
    }

    /// An engine has run out of places to look.
    pub fn ran_dry(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        if setting.query.options.max_cost.is_some() && self.attempt.next(setting.query) != self.attempt {
            return self.try_next(setting, budget);
        }
        self.flood.start(&self.starts(), Direction::Forward);
        self.phase = Phase::Confirming;
        None
    }
}
