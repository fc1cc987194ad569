//! Takes one query from its checks to a route or a reason, a budget at a time, on a grid that may change.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Goal, Heuristic, Method, NoRoute, Route, RouteQuery, Search, Stride,
    ends::{self, Fallback},
    lower_bound::LowerBound,
    route::Stop,
    tiles::{Progress, Scene, TileSearch},
};
use crate::{
    budget::Budget,
    components::{ChunkComponents, Flood, FloodMode, Flooded, Graph, NodeId, Reach},
    grid::{
        Ground, NavGrid, OverriddenBoards, Revision, TileSet,
        coords::{chunk_of, grown, points, single},
    },
};

/// The probe, a flood from the goal, finds out early that obstacles ring it. It starts after this
/// much work, which most searches never do, and then gets one part in `PROBE_SHARE`.
const PROBE_AFTER: u64 = 4000;
const PROBE_SHARE: u64 = 32;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    /// About to begin, or to begin again.
    Ready,
    Searching,
    /// The tile search ran dry, which proves nothing after an edit or under a rough heuristic. A
    /// flood from the start decides.
    Confirming,
    /// Searching for a way round the break that lies between these two stops.
    Mending(usize, usize),
    #[default]
    Done,
}

/// What stands between a search and its goal, for an agent that wants to try again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Barrier {
    #[default]
    None,
    /// The terrain itself; any edit of it may help.
    Terrain,
    /// Only an opening in one of these chunks can help.
    Around(Vec<IVec2>),
}

pub(super) type Answer = Result<Route, NoRoute>;

/// What a run reads.
#[derive(Clone, Copy)]
struct Setting<'a> {
    query: &'a RouteQuery,
    ground: Ground<'a>,
    graph: Option<&'a Graph>,
}

/// All of a search that changes while it reads the ground.
#[derive(Default)]
pub(super) struct Run {
    pub phase: Phase,
    pub tiles: TileSearch,
    starts: TileSet,
    goals: TileSet,
    /// Stands in for a goal that cannot be reached.
    substitute: Option<Goal>,
    fallback: Fallback,
    flood: Flood,
    /// The work at which the probe takes its next step, and whether it has begun.
    probe: (u64, bool),
    pub stops: Vec<Stop>,
    pub mender: Option<Box<Search>>,
    /// The grid as last seen, and whether it was edited during this attempt.
    seen: Revision,
    pub edited: bool,
    /// The grid as the abstract search saw it, if that can serve the next query.
    guided_at: Option<Revision>,
    /// A rough heuristic has missed a route that exists.
    needs_exact: bool,
    pub restarts: u32,
    pub work: u64,
    pub barrier: Barrier,
}

impl Run {
    pub fn cancel(&mut self) {
        (self.phase, self.guided_at) = (Phase::Done, None);
    }

    /// Makes ready for a query. With the `same_goal` as the last, it keeps the abstract search.
    pub fn reset(&mut self, same_goal: bool) {
        self.guided_at.take_if(|_| self.substitute.is_some() || !same_goal);
        (self.phase, self.substitute, self.needs_exact, self.restarts, self.work) = (Phase::Ready, None, false, 0, 0);
        self.barrier = Barrier::None;
        self.tiles.reset(Method::default(), LowerBound::default(), None);
        self.fallback.clear();
    }

    pub fn advance(
        &mut self,
        query: &RouteQuery,
        overridden: &mut OverriddenBoards,
        grid: &NavGrid,
        components: &ChunkComponents,
        budget: &mut Budget,
    ) -> Option<Answer> {
        if !grid.serves(query.mover) {
            return Some(Err(NoRoute::InvalidMover));
        }
        let bare = query.bare_ground(grid);
        let graph = components.graph(grid, query.mover);
        if self.phase != Phase::Ready && self.seen != grid.revision() {
            self.catch_up(grid, query, bare, graph, overridden);
        }
        while !budget.is_exhausted() {
            let cap = query.options.max_work.unwrap_or(u64::MAX);
            let mut share = Budget::new(budget.left().min(cap.saturating_sub(self.work)));
            let answer = match self.phase {
                _ if share.is_exhausted() => Some(self.give_up(query, bare.with_overrides(overridden), &mut share)),
                Phase::Ready | Phase::Done => self.begin(grid, query, bare, graph, overridden, &mut share),
                Phase::Searching => {
                    self.search(Setting { query, ground: bare.with_overrides(overridden), graph }, &mut share)
                }
                Phase::Confirming => {
                    self.confirm(Setting { query, ground: bare.with_overrides(overridden), graph }, &mut share)
                }
                Phase::Mending(from, to) => {
                    self.mend(query, bare.with_overrides(overridden), (grid, components), (from, to), &mut share)
                }
            };
            self.work += share.spent();
            budget.spend(share.spent());
            if answer.is_some() {
                return answer;
            }
        }
        None
    }

    /// Lists the open tiles of the goal, and makes jumps stop on them. Returns whether it is loaded.
    fn mark_goal(&mut self, query: &RouteQuery, bare: Ground, overridden: &mut OverriddenBoards) -> bool {
        self.seen = bare.revision();
        overridden.reset(bare, query.overrides());
        let loaded = self
            .substitute
            .as_ref()
            .unwrap_or(&query.goal)
            .open_tiles(bare.with_overrides(overridden), &mut self.goals);
        for (chunk, tiles) in self.goals.chunks() {
            overridden.board_mut(bare, bare.slot(chunk)).roughen(*tiles);
        }
        loaded
    }

    /// Takes in the edits made while the search was paused.
    fn catch_up(
        &mut self,
        grid: &NavGrid,
        query: &RouteQuery,
        bare: Ground,
        graph: Option<&Graph>,
        overridden: &mut OverriddenBoards,
    ) {
        let opened = grid.chunks_changed(self.seen, query.mover.reach(), |change| change.opened);
        self.mark_goal(query, bare, overridden);
        self.edited = true;
        let lost_guide = graph.is_none() && self.tiles.method.heuristic == Heuristic::Abstract;
        let footholds = bare.with_overrides(overridden).footholds(query.start);
        let same_start =
            footholds.len() == self.starts.len() && footholds.iter().all(|(tile, _)| self.starts.contains(*tile));
        match opened {
            Some(chunks) if same_start && !self.goals.is_empty() && !lost_guide => {
                chunks.into_iter().for_each(|chunk| self.flood.revisit(chunk));
                if self.phase == Phase::Searching && self.probe.1 {
                    self.flood.add_seeds(&self.goals);
                }
            }
            _ => {
                self.fallback.clear();
                (self.phase, self.substitute) = (Phase::Ready, None);
            }
        }
    }

    fn begin(
        &mut self,
        grid: &NavGrid,
        query: &RouteQuery,
        bare: Ground,
        graph: Option<&Graph>,
        overridden: &mut OverriddenBoards,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let start = query.start;
        let loaded = self.mark_goal(query, bare, overridden);
        let ground = bare.with_overrides(overridden);
        budget.spend(50 + 40 * self.goals.chunks().count() as u64);
        self.edited = false;

        let footholds =
            if grid.is_loaded(chunk_of(start)) { ground.footholds(start) } else { [].into_iter().collect() };
        if footholds.is_empty() || (footholds[0].0 != start && query.what_if.is_some() && bare.is_open(start)) {
            self.barrier = Barrier::Around(points(grown(single(chunk_of(start)), 1, 1)).collect());
            return Some(Err(if grid.is_loaded(chunk_of(start)) { NoRoute::StartClosed } else { NoRoute::NotLoaded }));
        }
        let component = |tile| {
            let slot = ground.slot_of(tile);
            graph.and_then(|graph| graph.locate(ground, slot, tile)).unwrap_or(NodeId::new(slot, 0))
        };
        let starts: SmallVec<[_; 1]> = footholds.iter().map(|&(tile, cost)| (tile, component(tile), cost)).collect();
        self.starts.clear();
        starts.iter().for_each(|(tile, ..)| self.starts.insert(*tile));
        let reach =
            graph.map(|graph| graph.link_edges.reach(starts.iter().filter_map(|(_, node, _)| graph.region(*node))));
        let reach = graph.zip(reach.as_ref());

        if self.goals.is_empty() {
            self.note_barrier(|_| Barrier::Around(query.goal.chunks(query.mover)));
            return self.fall_back(
                query,
                ground,
                reach,
                if loaded { NoRoute::GoalClosed } else { NoRoute::NotLoaded },
                budget,
            );
        }
        let mut method = if self.needs_exact {
            Method { heuristic: Method::EXACT.heuristic, ..query.options.method }
        } else {
            query.options.method
        };
        if let Some((graph, reach)) = reach {
            let mut anchors = ends::anchors(ground, graph, &self.goals, start);
            anchors.retain(|(node, _)| graph.region(*node).is_some_and(|region| reach.contains(region)));
            if anchors.is_empty() {
                self.note_barrier(|_| Barrier::Terrain);
                return self.fall_back(query, ground, Some((graph, reach)), NoRoute::Unreachable, budget);
            }
            if method.heuristic == Heuristic::Abstract {
                match self.guided_at.replace(self.seen) {
                    Some(then) if !grid.terrain_changed_since(then) => self.tiles.guide.head_for(ground, start),
                    _ => self.tiles.guide.start(ground, &anchors, start),
                }
            }
        }
        method.heuristic = match method.heuristic {
            Heuristic::Abstract if graph.is_none() => Method::EXACT.heuristic,
            Heuristic::StraightLine(weight) => {
                Heuristic::StraightLine(if weight > 0.0 { weight.min(1e6) } else { 0.0 })
            }
            other => other,
        };
        if ground.extra_cost.is_some() {
            method.stride = Stride::Steps;
        }

        let goal = self.substitute.as_ref().unwrap_or(&query.goal);
        let lower_bound = LowerBound::new(ground, goal.zones(query.mover), ground.link_edges(), start);
        self.tiles.reset(method, lower_bound, query.options.max_cost);
        let scene = Scene { ground, graph, goals: &self.goals, edited: false };
        starts.into_iter().for_each(|(tile, component, cost)| self.tiles.place(&scene, tile, component, cost));
        self.probe = (self.work + if self.substitute.is_some() { 0 } else { PROBE_AFTER }, false);
        self.phase = Phase::Searching;
        None
    }

    fn search(&mut self, setting @ Setting { query, ground, graph }: Setting, budget: &mut Budget) -> Option<Answer> {
        let scene = Scene {
            ground,
            graph: graph.filter(|_| self.tiles.method.heuristic == Heuristic::Abstract),
            goals: &self.goals,
            edited: self.edited,
        };
        while !budget.is_exhausted() {
            if self.work + budget.spent() >= self.probe.0 {
                if !std::mem::replace(&mut self.probe.1, true) {
                    self.flood.start(&self.goals, FloodMode { backward: true, through_obstacles: false });
                }
                match self.flood.step(ground, &self.starts, budget) {
                    Flooded::Partly => self.probe.0 += Flood::WORK * PROBE_SHARE,
                    Flooded::ToTarget => self.probe.0 = u64::MAX,
                    Flooded::Wholly => {
                        self.fallback.exclude(&self.flood);
                        return self.cut_off(setting, budget);
                    }
                }
                continue;
            }
            match self.tiles.step(&scene, budget) {
                Progress::Going if self.tiles.is_full() => return Some(self.give_up(query, ground, budget)),
                Progress::Going => {}
                Progress::Found(last) => {
                    self.tiles.stops(ground, query.start, last, &mut self.stops);
                    return self.deliver(query, ground, budget);
                }
                Progress::Exhausted if self.tiles.capped && self.tiles.method.is_optimal() => {
                    return Some(self.give_up(query, ground, budget));
                }
                Progress::Exhausted if self.tiles.capped => {
                    (self.needs_exact, self.phase) = (true, Phase::Ready);
                    return None;
                }
                Progress::Exhausted => {
                    self.flood.start(&self.starts, FloodMode::default());
                    self.phase = Phase::Confirming;
                    return None;
                }
            }
        }
        None
    }

    fn confirm(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        match self.flood.step(setting.ground, &self.goals, budget) {
            Flooded::Partly => None,
            Flooded::ToTarget => {
                self.needs_exact |= !self.edited;
                (self.phase, self.guided_at) = (Phase::Ready, None);
                None
            }
            Flooded::Wholly => {
                self.fallback.allow_only(&self.flood);
                self.cut_off(setting, budget)
            }
        }
    }

    /// The flood has shown that obstacles part the start from the goal.
    fn cut_off(&mut self, Setting { query, ground, graph }: Setting, budget: &mut Budget) -> Option<Answer> {
        self.note_barrier(|run| {
            Barrier::Around(run.flood.reached().map(|(chunk, _)| chunk).chain(query.goal.chunks(query.mover)).collect())
        });
        let reach = graph.map(|graph| {
            let starts = ends::anchors(ground, graph, &self.starts, query.start);
            graph.link_edges.reach(starts.into_iter().filter_map(|(node, _)| graph.region(node)))
        });
        self.fall_back(query, ground, graph.zip(reach.as_ref()), NoRoute::Unreachable, budget)
    }

    /// Keeps the barrier before the true goal, and not one before a substitute.
    fn note_barrier(&mut self, barrier: impl FnOnce(&Self) -> Barrier) {
        if self.substitute.is_none() {
            self.barrier = barrier(self);
        }
    }

    /// Fails, or begins again toward the nearest tiles that may be reachable.
    fn fall_back(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        reach: Option<(&Graph, &Reach)>,
        reason: NoRoute,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let nearest = query.options.partial.then(|| self.fallback.nearest(ground, reach, &query.goal, budget));
        self.substitute = nearest.filter(|goal| *goal != Goal::default());
        (self.phase, self.guided_at) = (Phase::Ready, None);
        self.substitute.is_none().then_some(Err(reason))
    }
}
