//! Takes one query from its checks to a route or a reason, a budget at a time, on a grid that may change.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Barrier, Goal, NoRoute, Route, RouteQuery, Search,
    fallback::Fallback,
    marks::Marks,
    route::Stop,
    smooth::Smoother,
    strategy::{Attempt, Limit, SHORT},
    sweeps::SweepSearch,
    tiles::TileSearch,
    unreachable::{PROBE_AFTER, Probe},
};
use crate::{
    budget::Budget,
    components::{ChunkComponents, Flood, Graph},
    grid::{
        Ground, NavGrid, OverriddenBoards, Revision, Sight,
        coords::{chunk_of, single},
    },
    hierarchy::{AbstractSearch, Waypoint},
    lower_bound::LowerBound,
    sweep::Direction,
};

/// Units of work to check a query, to find the ways out of a closed start, and to take in that a chunk has been edited.
const BEGIN_WORK: u64 = 90;
const ESCAPE_WORK: u64 = 400;
const EDIT_WORK: u64 = 6;
/// After edits have spoilt so many attempts, it makes do with the next, and mends that if need be.
pub(super) const RESTARTS: u32 = 2;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    /// About to begin an attempt.
    Ready,
    Searching(Engine),
    /// The search ran dry, which proves nothing after an edit or under a rough heuristic. A flood
    /// from the start decides.
    Confirming,
    /// There is no route for this reason, and it looks for a substitute for the goal.
    FallingBack(NoRoute),
    Smoothing,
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

/// What the abstract search is worth to the next start.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Reuse {
    #[default]
    None,
    /// Edits have overtaken it. It still shows that this goal needs one.
    Spoilt,
    Whole,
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
    pub reuse: Reuse,
    pub abstract_route: Vec<Waypoint>,
    pub tiles: TileSearch,
    pub sweeps: SweepSearch,
    /// How often sweeps have had too little room for the route's cost.
    pub overflows: i32,
    pub footholds: SmallVec<[(IVec2, f64); 1]>,
    pub marks: Marks,
    /// Stands in for a goal that cannot be reached.
    pub substitute: Option<Goal>,
    pub fallback: Fallback,
    pub flood: Flood,
    /// Whether the flood has come to an end between the last start and the true goal.
    pub is_sealed: bool,
    pub probe: Probe,
    pub stops: Vec<Stop>,
    pub smoother: Smoother,
    pub mender: Option<Box<Search>>,
    /// The grid as last seen, and whether it was edited during this attempt.
    pub seen: Revision,
    pub edited: bool,
    pub restarts: u32,
    /// Its [effort](Budget::effort), and that with upkeep.
    pub work: u64,
    pub spent: u64,
    pub barrier: Barrier,
}

impl Run {
    pub fn cancel(&mut self) {
        self.phase = Phase::Done;
        self.forget_goal();
        self.marks.clear();
        self.flood.clear();
        self.stops.clear();
    }

    pub fn forget_goal(&mut self) {
        (self.reuse, self.marks.goal, self.is_sealed) = (Reuse::None, None, false);
    }

    /// Makes ready for a query. If that `is_alike` to the last but for its ends, it keeps what still holds of that
    /// one's goal.
    pub fn reset(&mut self, is_alike: bool) {
        if self.substitute.take().is_some() || !is_alike {
            self.forget_goal();
        }
        if self.reuse == Reuse::None {
            self.portals.clear();
        }
        (self.phase, self.attempt) = (Phase::Ready, Attempt::Direct);
        (self.overflows, self.restarts, self.work, self.spent) = (0, 0, 0, 0);
        self.barrier = Barrier::default();
        self.tiles.clear();
        self.sweeps.wavefront.clear();
        self.fallback.clear();
    }

    pub fn memory(&self) -> usize {
        let engines = self.tiles.memory() + self.sweeps.wavefront.memory() + self.portals.memory();
        let mender = self.mender.as_ref().map_or(0, |mender| mender.memory());
        engines
            + mender
            + self.marks.memory()
            + self.flood.memory()
            + self.fallback.memory()
            + size_of_val(&*self.stops)
    }

    pub fn advance(
        &mut self,
        query: &RouteQuery,
        overridden: &mut OverriddenBoards,
        (grid, components): (&NavGrid, &ChunkComponents),
        budget: &mut Budget,
    ) -> Option<Answer> {
        if !grid.serves(query.mover) {
            return Some(Err(NoRoute::InvalidMover));
        }
        let graph = &*components.graph_within(grid, (query.mover, Sight::Lasting), budget)?;
        let (bare, cap) = (query.bare_ground(grid), query.options.max_work.unwrap_or(u64::MAX));
        let (edited, mut answer) = (self.catch_up((grid, graph), bare, overridden), None);
        while answer.is_none() && !budget.is_exhausted() {
            let allowed = if self.phase == Phase::Smoothing { u64::MAX } else { cap.saturating_sub(self.work) };
            let mut share = Budget::new(budget.left().min(allowed));
            let is_marked = self.phase != Phase::Ready || self.mark_goal(query, bare, overridden, &mut share);
            let setting @ Setting { ground, .. } = Setting { query, ground: bare.with_overrides(overridden), graph };
            answer = match self.phase {
                _ if allowed == 0 => self.give_up(query, ground, &mut share),
                _ if !is_marked => None,
                Phase::Ready | Phase::Done => self.begin(setting, grid, &mut share),
                Phase::Searching(engine) => self.search(setting, engine, &mut share),
                Phase::Confirming => self.confirm(setting, &mut share),
                Phase::FallingBack(reason) => self.find_substitute(setting, reason, &mut share),
                Phase::Smoothing => self.smooth(query, ground, &mut share),
                Phase::Mending(from, to) => self.mend(query, ground, (grid, components), (from, to), &mut share),
            };
            self.work += share.effort();
            self.spent += share.spent();
            budget.absorb(share);
        }
        // Paid for last, so that it gets on however much is edited.
        budget.spend_on_upkeep(EDIT_WORK * edited as u64);
        answer
    }

    /// Returns whether that is done.
    fn mark_goal(
        &mut self,
        query: &RouteQuery,
        bare: Ground,
        boards: &mut OverriddenBoards,
        budget: &mut Budget,
    ) -> bool {
        let goal = self.substitute.as_ref().unwrap_or(&query.goal);
        if self.marks.goal.as_ref() != Some(goal) {
            (self.reuse, self.is_sealed) = (Reuse::None, false);
            if !self.marks.shrink_to(goal, bare, boards, budget) {
                self.marks.begin(goal);
                boards.reset(bare, query.overrides());
                budget.spend_on_upkeep(boards.work());
            }
        }
        let is_done = self.marks.advance(bare, boards, budget);
        self.is_sealed &= !self.marks.admit(bare, boards, query.start);
        is_done
    }

    /// Checks the ends, and begins the attempt.
    fn begin(
        &mut self,
        setting @ Setting { query, ground, graph }: Setting,
        grid: &NavGrid,
        budget: &mut Budget,
    ) -> Option<Answer> {
        budget.spend(BEGIN_WORK);
        self.edited = false;
        let (start, loaded) = (query.start, grid.is_loaded(chunk_of(query.start)));
        self.footholds = if loaded { ground.footholds(start) } else { SmallVec::new() };
        budget.spend_on_upkeep(if ground.is_open(start) { 0 } else { ESCAPE_WORK });
        let under_what_if =
            |(first, _): &(IVec2, f64)| *first != start && query.what_if.is_some() && grid.is_open(query.mover, start);
        if self.footholds.first().is_none_or(under_what_if) {
            self.barrier = Barrier::around([single(start)]);
            return Some(Err(if loaded { NoRoute::StartClosed } else { NoRoute::NotLoaded }));
        }
        let goal = self.substitute.as_ref().unwrap_or(&query.goal);
        if self.marks.is_closed(graph) {
            let reason = if goal.is_loaded(ground) { NoRoute::GoalClosed } else { NoRoute::NotLoaded };
            return self.fall_back(setting, Barrier::default(), reason, budget);
        }
        let from = self.origins(&ground, graph);
        if let cut_off @ Some(_) = self.marks.cut_off(graph, &graph.reach(from.iter().copied()), budget) {
            let splits = goal.bounds(query.mover).is_some_and(|it| it.min != it.max).then(|| graph.splits());
            let barrier = Barrier { from, cut_off, splits, ..Barrier::default() };
            return self.fall_back(setting, barrier, NoRoute::Unreachable, budget);
        }
        let regions_see_all = !grid.has_moving_obstacles() && ground.overridden_areas().next().is_none();
        let wait = if self.substitute.is_some() { 0 } else { PROBE_AFTER };
        self.probe = if regions_see_all { Probe::Needless } else { Probe::Waiting(self.work + wait) };
        self.tiles.lower_bound = LowerBound::new(ground, goal.zones(query.mover, start), Direction::Forward, start);
        budget.spend_on_upkeep(self.tiles.lower_bound.work);
        // Where the last start needed the abstract search, this one may as well use it.
        if self.attempt == Attempt::Direct && self.reuse != Reuse::None && self.lower_bound() > SHORT {
            self.attempt = Attempt::Guided;
        }
        if !self.recall_failure() {
            self.launch(setting, budget);
        }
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
        budget.absorb(share);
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
