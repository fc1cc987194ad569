//! Runs one query from its checks to its answer, a budget at a time, on a grid that may change.

use bevy::math::prelude::*;

use super::{
    Goal, Heuristic, Method, NoRoute, Route, RouteQuery, Stride,
    beeline::Beeline,
    ends::{self, Fallback},
    route::{Leg, Stop},
    smooth::smooth,
    tiles::{Progress, Scene, TileSearch},
};
use crate::{
    budget::Budget,
    components::{ChunkComponents, Course, Flood, Flooded, Graph, NodeId, Reach, TileSet},
    grid::{
        Ground, NavGrid, Patches, Revision,
        coords::{chunk_of, grown, points, single},
    },
};

/// The probe, a flood from the goal, finds out early that obstacles ring it. It starts after this
/// much work, which most searches never do, and then gets one part in `PROBE_SHARE`.
const PROBE_AFTER: u64 = 2000;
const PROBE_SHARE: u64 = 32;
/// After so many routes were spoilt by edits, the next is mended and not searched anew.
const RESTARTS: u32 = 2;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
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

type Answer = Result<Route, NoRoute>;

/// A search for a route, with the memory that it needs. Keep one and use it again.
///
/// It needs no `App`. [`find`](Self::find) answers at once; [`start`](Self::start) and
/// [`advance`](Self::advance) spread the same work over time, with the same result.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let mut grid = NavGrid::default();
/// grid.fill(IRect::new(0, 0, 199, 199), Terrain::LAND);
/// grid.fill(IRect::new(90, 0, 110, 180), Terrain::WATER);
///
/// let (components, mut search) = (ChunkComponents::default(), Search::default());
/// let route = search.find(&grid, &components, RouteQuery::new(ivec2(10, 10), ivec2(190, 10)))?;
/// assert!(route.tiles().any(|tile| tile.y > 180));
/// # Ok::<(), NoRoute>(())
/// ```
#[derive(Default)]
pub struct Search {
    pub(super) query: RouteQuery,
    patches: Patches,
    pub(super) run: Run,
}

/// All of a search that changes while it reads the ground.
#[derive(Default)]
pub(super) struct Run {
    phase: Phase,
    pub tiles: TileSearch,
    starts: TileSet,
    goals: TileSet,
    /// Stands in for a goal that cannot be reached.
    substitute: Option<Goal>,
    fallback: Fallback,
    flood: Flood,
    /// The work at which the probe takes its next step, and whether it has begun.
    probe: (u64, bool),
    stops: Vec<Stop>,
    mender: Option<Box<Search>>,
    /// The grid as last seen, and whether it was edited during this attempt.
    seen: Revision,
    edited: bool,
    /// The grid as the abstract search saw it, if that can serve the next query.
    guided_at: Option<Revision>,
    /// A rough heuristic has missed a route that exists.
    needs_exact: bool,
    restarts: u32,
    pub work: u64,
    barrier: Barrier,
}

impl Search {
    /// Answers a query at once.
    ///
    /// # Errors
    /// If there is no route, with the reason.
    pub fn find(&mut self, grid: &NavGrid, components: &ChunkComponents, query: RouteQuery) -> Result<Route, NoRoute> {
        self.start(query);
        self.advance(grid, components, &mut Budget::unlimited()).unwrap_or(Err(NoRoute::GaveUp))
    }

    /// Answers a query from each of several starts, which is cheaper than asking one by one. With
    /// [`RouteQuery::what_if`] it tells which spawns a tower would cut off, and how the others would go.
    pub fn find_from_each(
        &mut self,
        grid: &NavGrid,
        components: &ChunkComponents,
        starts: impl IntoIterator<Item = IVec2>,
        query: &RouteQuery,
    ) -> Vec<Result<Route, NoRoute>> {
        self.cancel();
        let find = |start| {
            self.start_next(RouteQuery { start, ..query.clone() });
            self.advance(grid, components, &mut Budget::unlimited()).unwrap_or(Err(NoRoute::GaveUp))
        };
        starts.into_iter().map(find).collect()
    }

    /// Drops what it was doing.
    pub(crate) fn cancel(&mut self) {
        (self.run.phase, self.run.guided_at) = (Phase::Done, None);
    }

    /// Drops what it was doing, and takes up a query.
    pub fn start(&mut self, query: RouteQuery) {
        self.cancel();
        self.start_next(query);
    }

    /// Like [`start`](Self::start), but keeps the abstract search if the last query had the same goal.
    pub(crate) fn start_next(&mut self, query: RouteQuery) {
        let run = &mut self.run;
        run.guided_at.take_if(|_| run.substitute.is_some() || !query.differs_only_in_start(&self.query));
        (run.phase, run.substitute, run.needs_exact, run.restarts, run.work) = (Phase::Ready, None, false, 0, 0);
        run.barrier = Barrier::None;
        run.tiles.reset(Method::default(), Beeline::default(), None);
        run.fallback.clear();
        self.query = query;
    }

    /// Works until the answer is there or the budget is spent. The answer is given once.
    ///
    /// The grid may be edited between calls. A route is open when it is returned, and a goal that
    /// is called unreachable is so at that moment; but only an undisturbed search is as short as
    /// its method promises.
    pub fn advance(
        &mut self,
        grid: &NavGrid,
        components: &ChunkComponents,
        budget: &mut Budget,
    ) -> Option<Result<Route, NoRoute>> {
        if self.run.phase == Phase::Done {
            return None;
        }
        let answer = self.work(grid, components, budget);
        if answer.is_some() {
            self.run.phase = Phase::Done;
        }
        answer
    }

    /// What the last query's failure, or its partial route, was due to.
    pub(crate) fn take_barrier(&mut self) -> Barrier {
        std::mem::take(&mut self.run.barrier)
    }

    fn work(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> Option<Answer> {
        let Self { query, patches, run } = self;
        if !grid.serves(query.mover) {
            return Some(Err(NoRoute::InvalidMover));
        }
        let bare = query.bare_ground(grid);
        let graph = components.graph(grid, query.mover);
        if run.phase != Phase::Ready && run.seen != grid.revision() {
            run.catch_up(query, bare, graph, patches);
        }
        while !budget.is_exhausted() {
            let cap = query.options.max_work.unwrap_or(u64::MAX);
            let mut share = Budget::new(budget.left().min(cap.saturating_sub(run.work)));
            let answer = match run.phase {
                _ if share.is_exhausted() => Some(run.give_up(query, bare.patched(patches), &mut share)),
                Phase::Ready | Phase::Done => run.begin(query, bare, graph, patches, &mut share),
                Phase::Searching => run.search(query, bare.patched(patches), graph, &mut share),
                Phase::Confirming => run.confirm(query, bare.patched(patches), graph, &mut share),
                Phase::Mending(from, to) => run.mend(query, bare.patched(patches), components, (from, to), &mut share),
            };
            run.work += share.spent();
            budget.spend(share.spent());
            if answer.is_some() {
                return answer;
            }
        }
        None
    }
}

impl Run {
    /// Lists the open tiles of the goal, and makes jumps stop on them. Returns whether it is loaded.
    fn mark_goal(&mut self, query: &RouteQuery, bare: Ground, patches: &mut Patches) -> bool {
        self.seen = bare.grid.revision();
        patches.reset(bare, query.exceptions());
        let loaded = self.substitute.as_ref().unwrap_or(&query.goal).open_tiles(bare.patched(patches), &mut self.goals);
        for (chunk, tiles) in self.goals.chunks() {
            patches.board_mut(bare, bare.grid.chunks.slot(chunk)).roughen(*tiles);
        }
        loaded
    }

    /// Takes in the edits made while the search was paused.
    fn catch_up(&mut self, query: &RouteQuery, bare: Ground, graph: Option<&Graph>, patches: &mut Patches) {
        let opened = bare.grid.chunks_changed(self.seen, query.mover.reach(), |change| change.opened);
        self.mark_goal(query, bare, patches);
        self.edited = true;
        let lost_guide = graph.is_none() && self.tiles.method.heuristic == Heuristic::Abstract;
        let footholds = ends::footholds(bare.patched(patches), query.start);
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
        query: &RouteQuery,
        bare: Ground,
        graph: Option<&Graph>,
        patches: &mut Patches,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let (grid, start) = (bare.grid, query.start);
        let loaded = self.mark_goal(query, bare, patches);
        let ground = bare.patched(patches);
        budget.spend(50 + 40 * self.goals.chunks().count() as u64);
        self.edited = false;

        let footholds =
            if grid.is_loaded(chunk_of(start)) { ends::footholds(ground, start) } else { [].into_iter().collect() };
        if footholds.is_empty() || (footholds[0].0 != start && query.what_if.is_some() && bare.is_open(start)) {
            self.barrier = Barrier::Around(points(grown(single(chunk_of(start)), 1, 1)).collect());
            return Some(Err(if grid.is_loaded(chunk_of(start)) { NoRoute::StartClosed } else { NoRoute::NotLoaded }));
        }
        let component = |tile| {
            let slot = ground.slot_of(tile);
            graph.and_then(|graph| graph.locate(ground, slot, tile)).unwrap_or(NodeId::new(slot, 0))
        };
        let starts: smallvec::SmallVec<[_; 1]> =
            footholds.iter().map(|&(tile, cost)| (tile, component(tile), cost)).collect();
        self.starts.clear();
        starts.iter().for_each(|(tile, ..)| self.starts.insert(*tile));
        let reach =
            graph.map(|graph| graph.bridges.reach(starts.iter().filter_map(|(_, node, _)| graph.region(*node))));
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
                    Some(then) if !grid.log.terrain_changed_since(then) => self.tiles.guide.head_for(ground, start),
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
        if ground.toll.is_some() {
            method.stride = Stride::Steps;
        }

        let goal = self.substitute.as_ref().unwrap_or(&query.goal);
        let beeline = Beeline::new(ground, goal.zones(query.mover), grid.hops(), start);
        self.tiles.reset(method, beeline, query.options.max_cost);
        let scene = Scene { ground, graph, goals: &self.goals };
        starts.into_iter().for_each(|(tile, component, cost)| self.tiles.place(&scene, tile, component, cost));
        self.probe = (self.work + if self.substitute.is_some() { 0 } else { PROBE_AFTER }, false);
        self.phase = Phase::Searching;
        None
    }

    fn search(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        graph: Option<&Graph>,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let scene = Scene {
            ground,
            graph: graph.filter(|_| self.tiles.method.heuristic == Heuristic::Abstract),
            goals: &self.goals,
        };
        while !budget.is_exhausted() {
            if self.work + budget.spent() >= self.probe.0 {
                if !std::mem::replace(&mut self.probe.1, true) {
                    self.flood.start(&self.goals, Course { backward: true, through_obstacles: false });
                }
                match self.flood.step(ground, &self.starts, budget) {
                    Flooded::Partly => self.probe.0 += Flood::WORK * PROBE_SHARE,
                    Flooded::ToTarget => self.probe.0 = u64::MAX,
                    Flooded::Wholly => {
                        self.fallback.exclude(&self.flood);
                        return self.cut_off(query, ground, graph, budget);
                    }
                }
                continue;
            }
            match self.tiles.step(&scene, budget) {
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
                    self.flood.start(&self.starts, Course::default());
                    self.phase = Phase::Confirming;
                    return None;
                }
            }
        }
        None
    }

    fn confirm(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        graph: Option<&Graph>,
        budget: &mut Budget,
    ) -> Option<Answer> {
        match self.flood.step(ground, &self.goals, budget) {
            Flooded::Partly => None,
            Flooded::ToTarget => {
                self.needs_exact |= !self.edited;
                (self.phase, self.guided_at) = (Phase::Ready, None);
                None
            }
            Flooded::Wholly => {
                self.fallback.allow_only(&self.flood);
                self.cut_off(query, ground, graph, budget)
            }
        }
    }

    /// The flood has shown that obstacles part the start from the goal.
    fn cut_off(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        graph: Option<&Graph>,
        budget: &mut Budget,
    ) -> Option<Answer> {
        self.note_barrier(|run| {
            Barrier::Around(run.flood.reached().map(|(chunk, _)| chunk).chain(query.goal.chunks(query.mover)).collect())
        });
        let reach = graph.map(|graph| {
            let starts = ends::anchors(ground, graph, &self.starts, query.start);
            graph.bridges.reach(starts.into_iter().filter_map(|(node, _)| graph.region(node)))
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

    /// At a cap: fails, or settles for the node nearest to the goal.
    fn give_up(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Answer {
        let nodes = &self.tiles.nodes;
        let merit = |number: &u32| (query.goal.distance(query.mover, nodes.key(*number)), nodes[*number].cost);
        let candidates = (0..nodes.len() as u32).filter(|_| query.options.partial);
        let nearest = candidates.min_by(|a, b| merit(a).partial_cmp(&merit(b)).unwrap_or(std::cmp::Ordering::Equal));
        self.tiles.stops(ground, query.start, nearest.ok_or(NoRoute::GaveUp)?, &mut self.stops);
        let whole = self.first_break(ground, budget).unwrap_or(self.stops.len());
        self.stops.truncate(whole);
        Ok(self.finish(query, ground, budget))
    }

    /// Hands the stops over if edits have left them whole.
    fn deliver(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        let Some(broken) = self.first_break(ground, budget) else {
            return Some(Ok(self.finish(query, ground, budget)));
        };
        let rejoin = (broken..self.stops.len()).find(|&stop| ground.is_open(self.stops[stop].tile));
        self.restarts += 1;
        self.phase = Phase::Ready;
        if let Some(rejoin) = rejoin.filter(|_| self.restarts > RESTARTS) {
            let options = super::SearchOptions { ignore: query.options.ignore, ..Default::default() };
            let (start, goal) = (self.stops[broken - 1].tile, Goal::tile(self.stops[rejoin].tile));
            self.mender.get_or_insert_default().start(RouteQuery { start, goal, options, ..query.clone() });
            self.phase = Phase::Mending(broken - 1, rejoin);
        }
        None
    }

    fn mend(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        components: &ChunkComponents,
        (from, to): (usize, usize),
        budget: &mut Budget,
    ) -> Option<Answer> {
        let mender = self.mender.get_or_insert_default();
        let answer = mender.advance(ground.grid, components, budget)?;
        let detour = &mender.run.stops[1.min(mender.run.stops.len())..];
        if answer.is_err() || (from > 0 && detour.iter().any(|stop| stop.leg == Leg::Escape)) {
            self.phase = Phase::Ready;
            return None;
        }
        self.stops.splice(from + 1..=to, detour.iter().copied());
        self.deliver(query, ground, budget)
    }

    /// The first stop whose leg an edit has closed. Brings the costs before it up to date.
    fn first_break(&mut self, ground: Ground, budget: &mut Budget) -> Option<usize> {
        (1..self.stops.len()).filter(|_| self.edited).find(|&at| {
            let from = self.stops[at - 1].tile;
            let stop = &mut self.stops[at];
            budget.spend(1 + u64::from((stop.tile - from).abs().max_element().unsigned_abs()) / 2);
            stop.recheck(ground, from).map(|cost| stop.cost = cost).is_none()
        })
    }

    fn finish(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Route {
        budget.spend(self.stops.len() as u64);
        if query.options.any_angle {
            smooth(ground, &mut self.stops, budget);
        }
        let partial = self
            .stops
            .last()
            .is_none_or(|end| !query.goal.contains(query.mover, end.tile) || !ground.is_open(end.tile));
        if !partial {
            self.barrier = Barrier::None;
        }
        Route::new(ground, &self.stops, partial, query.options.ignore)
    }
}
