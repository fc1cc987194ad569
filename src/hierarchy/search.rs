//! The abstract search: backward from the goal over portals, and resumed for each further start
//! (Reverse Resumable A*). Near the ends it goes by chunks, and between them by groups.

use std::sync::Arc;

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Clusters,
    bills::{Account, price},
    cluster::{Cluster, ClusterId, GROUP_SIZE, NEVER, WithinGroup},
    ends::{End, Joined},
    labels::{Labels, Scope},
    portals::{COST_JUMP, STRIP},
};
use crate::{
    budget::Budget,
    grid::{
        Ground, TileSet, chunk_of,
        coords::{chunks_over, grown, overlap, points, single},
        tiles_of,
    },
    hash::{Map, Set},
    lower_bound::{LowerBound, Zone},
    sweep::{ChunkCosts, Direction},
};

/// The heuristic's weight. Higher expands fewer portals, and may miss a route that is that much shorter.
const WEIGHT: f32 = 1.1;
/// From this many tiles on it is higher, or the search would fan out behind everything on the way.
const FAR: f32 = 2000.0;
const FAR_WEIGHT: f32 = 1.15;
/// An end is joined to a further chunk if that may save this part of the route. Less costs more sweeps.
const WORTH_JOINING: f32 = 0.03;
/// Units of work: to cross a portal into a chunk, or into a group, and to join an end to its chunk's portals.
const CHUNK_WORK: u64 = 8;
const GROUP_WORK: u64 = 16;
const END_WORK: u64 = 150;
/// For each cluster, to turn the search to another start.
const TURN_WORK: u64 = 8;

/// A tile of the abstract route.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waypoint {
    pub tile: IVec2,
    /// The cost from there to the goal.
    pub rest: f32,
}

/// How the search sees the world, as far as that outlasts a pause.
#[derive(Default)]
struct Levels {
    to_start: LowerBound,
    weight: f32,
    /// If groups are used, those that are searched by their chunks all the same.
    opened: Option<Set<ClusterId>>,
    overridden: SmallVec<[IRect; 2]>,
}

struct World<'a> {
    levels: &'a Levels,
    ground: &'a Ground<'a>,
    clusters: &'a Clusters,
}

impl Levels {
    fn is_overridden(&self, area: IRect) -> bool {
        self.overridden.iter().any(|overridden| overlap(*overridden, area).is_some())
    }

    #[inline]
    fn id_at(&self, tile: IVec2) -> ClusterId {
        let group = ClusterId::group_at(tile);
        let whole = || !self.is_overridden(IRect { min: group.origin(), max: group.origin() + GROUP_SIZE - 1 });
        if self.opened.as_ref().is_some_and(|opened| !opened.contains(&group) && whole()) {
            group
        } else {
            ClusterId::chunk_at(tile)
        }
    }
}

impl Scope for World<'_> {
    fn ground(&self) -> &Ground<'_> {
        self.ground
    }

    #[inline]
    fn id_at(&self, tile: IVec2) -> ClusterId {
        self.levels.id_at(tile)
    }

    fn cluster(&self, id: ClusterId) -> Option<Arc<Cluster>> {
        let chunk = chunk_of(id.origin());
        if !self.levels.is_overridden(tiles_of(chunk)) {
            return self.clusters.get(self.ground, id);
        }
        let slot = self.ground.slot(chunk);
        self.ground.is_loaded(slot).then(|| Arc::new(Cluster::of_chunk(self.ground, chunk, slot)))
    }

    #[inline]
    fn estimate(&self, tile: IVec2) -> f32 {
        self.levels.to_start.from(tile) as f32 * self.levels.weight
    }
}

#[derive(Default)]
pub(crate) struct AbstractSearch {
    labels: Labels,
    levels: Levels,
    /// The goal's chunks that have not been joined to their portals yet, each with its priority. The next is the last.
    goals: Vec<(f32, IVec2)>,
    starts: SmallVec<[Joined; 1]>,
    /// The chunks that the goal has been joined to.
    goal_chunks: Vec<IVec2>,
    /// See [`End::worth`].
    worth: f32,
    /// The cheapest route so far, and its first label. It has none if it stays within one chunk.
    best: Option<(f32, u32)>,
    /// For routes within a group.
    inner: Labels,
    /// The ways through groups that routes have taken, by entry and exit, for the next start.
    crossed: Map<[IVec2; 2], Vec<Waypoint>>,
    /// Whether it runs in ticks, and so [pays](super::bills) for clusters; and how many of its own it has looked at for
    /// that.
    pub pays: bool,
    billed: usize,
    account: Account,
}

impl AbstractSearch {
    pub fn clear(&mut self) {
        self.labels.clear();
        self.account.clear();
        self.billed = 0;
    }

    pub fn memory(&self) -> usize {
        self.labels.memory()
    }

    /// Whether a lasting edit bears on what it has found.
    pub fn is_spoilt_by(&self, ground: &Ground, area: IRect) -> bool {
        let reach = ground.mover().reach() + STRIP;
        let mut tiles = points(chunks_over(grown(area, reach, reach))).map(|chunk| tiles_of(chunk).min);
        tiles.any(|tile| self.labels.has_touched(self.levels.id_at(tile)))
    }

    /// For the clusters that it has touched since it last did.
    #[inline]
    fn pay(&mut self, (ground, clusters): (&Ground, &Clusters), budget: &mut Budget) {
        let fresh = std::mem::replace(&mut self.billed, self.labels.len())..self.labels.len();
        for (id, cluster) in fresh.take_while(|_| self.pays).filter_map(|number| self.labels.cluster(number as u32)) {
            budget.spend_on_upkeep(match self.levels.is_overridden(tiles_of(chunk_of(id.origin()))) {
                true => price(id, cluster) / 2,
                false => self.account.charge(ground, clusters, id, cluster),
            });
        }
    }

    /// Turns to a start, given as its open tiles with the cost of getting to each. With `keep`, the
    /// goal and the world are as they were, and all that has been found serves again if it can.
    /// It goes by groups if the goal is at least `groups_from` tiles away.
    pub fn begin(
        &mut self,
        (ground, clusters): (&Ground, &Clusters),
        footholds: &[(IVec2, f64)],
        goals: &TileSet,
        (keep, groups_from): (bool, f32),
        budget: &mut Budget,
    ) {
        let tiles = || footholds.iter().map(|(tile, _)| *tile);
        let near_goal = goals.chunks().next().map_or(IVec2::ZERO, |(chunk, _)| tiles_of(chunk).center());
        self.levels.to_start = LowerBound::new(*ground, tiles().map(Zone::tile), Direction::Backward, near_goal);
        let kept = keep && tiles().all(|tile| !self.levels.id_at(tile).is_group());
        if !kept {
            self.clear();
            self.goals.clear();
            self.goal_chunks.clear();
            self.crossed.clear();
            self.goals.extend(goals.chunks().map(|(chunk, _)| (0.0, chunk)));
            self.choose_levels(ground, footholds[0].0, groups_from);
        }
        for (priority, chunk) in &mut self.goals {
            *priority = self.levels.to_start.least_from(tiles_of(*chunk)) as f32 * self.levels.weight;
        }
        self.goals.sort_unstable_by_key(|(priority, chunk)| (!priority.to_bits(), chunk.y, chunk.x));
        self.worth = WORTH_JOINING * self.goals.last().map_or(0.0, |(priority, _)| *priority) + ground.cheapest;
        let world = World { levels: &self.levels, ground, clusters };
        self.labels.reprioritise(&world);
        budget.spend_on_upkeep(TURN_WORK * (self.labels.len() + self.goals.len()) as u64 + self.levels.to_start.work);

        self.starts.clear();
        let mut seeds = TileSet::default();
        tiles().for_each(|tile| seeds.insert(tile));
        for (chunk, tiles) in seeds.chunks() {
            let end = End { chunk, tiles: *tiles, direction: Direction::Forward, targets: goals, worth: self.worth };
            self.starts.extend(end.join(&mut self.labels, &world));
        }
        budget.spend(END_WORK * self.starts.len() as u64);
        let direct = self.starts.iter().filter(|start| start.direct < NEVER).map(|start| (start.direct, Labels::NONE));
        let by_portals = self.starts.iter().filter_map(|start| self.labels.cheapest(start.number, &start.costs));
        self.best = direct.chain(by_portals).min_by(|a, b| a.0.total_cmp(&b.0));
    }

    fn choose_levels(&mut self, ground: &Ground, start: IVec2, groups_from: f32) {
        self.levels.overridden = Clusters::overridden(ground).collect();
        let spans = self.goals.iter().map(|(_, chunk)| ground.moves.span(tiles_of(*chunk).center() - start));
        let nearest = spans.fold(f32::INFINITY, f32::min);
        self.levels.weight = if nearest >= FAR { FAR_WEIGHT } else { WEIGHT };
        self.levels.opened = (nearest >= groups_from).then(|| {
            // Other starts of a crowd lie near this one. A goal on dear ground may be joined to the chunks round it.
            let goals = self.goals.iter().map(|(_, chunk)| (*chunk, i32::from(is_dear(ground, *chunk))));
            goals
                .chain([(chunk_of(start), 1)])
                .flat_map(|(chunk, reach)| points(grown(single(chunk), reach, reach)))
                .map(|chunk| ClusterId::group_at(tiles_of(chunk).min))
                .collect()
        });
    }

    /// Goes on until it knows the route, or that there is none that looks cheaper than `limit`.
    /// Returns false if the budget ran out first.
    pub fn resume(
        &mut self,
        (ground, clusters): (&Ground, &Clusters),
        goals: &TileSet,
        limit: f32,
        budget: &mut Budget,
    ) -> bool {
        loop {
            self.pay((ground, clusters), budget);
            let world = World { levels: &self.levels, ground, clusters };
            let (least, next_goal) =
                (self.labels.least(), self.goals.last().map_or(f32::INFINITY, |(priority, _)| *priority));
            if least.min(next_goal) >= self.best.map_or(limit, |(cost, _)| cost) {
                return true;
            }
            if budget.is_exhausted() {
                return false;
            }
            let mut gained = SmallVec::<[u32; 4]>::new();
            if let Some((_, chunk)) = self.goals.pop_if(|_| next_goal <= least) {
                let (tiles, targets) = (*goals.in_chunk(chunk), &TileSet::default());
                let end = End { chunk, tiles, direction: Direction::Backward, targets, worth: self.worth };
                for joined in end.join(&mut self.labels, &world) {
                    budget.spend(END_WORK);
                    self.labels.offer(joined.number, &joined.costs);
                    self.goal_chunks.push(joined.chunk);
                    gained.push(joined.number);
                }
            } else if let Some((number, is_group)) = self.labels.expand(&world) {
                budget.spend(if is_group { GROUP_WORK } else { CHUNK_WORK });
                gained.push(number);
            }
            let starts = self.starts.iter().filter(|start| gained.contains(&start.number));
            for route in starts.filter_map(|start| self.labels.cheapest(start.number, &start.costs)) {
                self.best = self.best.filter(|(cost, _)| *cost <= route.0).or(Some(route));
            }
        }
    }

    /// The chunks that the start has been joined to, and those near a tile that the goal has.
    pub fn end_chunks(&self, near: IVec2) -> impl Iterator<Item = IVec2> {
        let of_goal =
            self.goal_chunks.iter().copied().filter(move |chunk| chunk.chebyshev_distance(chunk_of(near)) <= 3);
        self.starts.iter().map(|start| start.chunk).chain(of_goal)
    }

    /// Lists the start and the portals of the route, chunk by chunk. Returns whether there is one.
    pub fn route(&mut self, ground: &Ground, start: IVec2, route: &mut Vec<Waypoint>, budget: &mut Budget) -> bool {
        route.clear();
        let Some((cost, mut label)) = self.best else { return false };
        route.push(Waypoint { tile: start, rest: cost });
        while let Some((id, group, tile)) = self.labels.place(label) {
            let rest = self.labels.cost(label);
            route.push(Waypoint { tile, rest });
            label = self.labels.next(label);
            if let Some((_, _, exit)) = self.labels.place(label).filter(|(next, ..)| id.is_group() && *next == id) {
                // With a link in the group, the straight line is no lower bound.
                let has_link = |chunk| ground.link_edges_at(ground.slot(chunk)).next().is_some();
                let toward = (ground.link_count() == 0 || !id.chunks().any(has_link)).then_some(tile);
                let scope = WithinGroup { group, id, ground, toward };
                let cross = || cross_group(&mut self.inner, &scope, [tile, exit], budget);
                let (within, after) = (self.crossed.entry([tile, exit]).or_insert_with(cross), self.labels.cost(label));
                route.extend(within.iter().map(|waypoint| Waypoint { rest: waypoint.rest + after, ..*waypoint }));
            }
        }
        true
    }

    /// Each portal that has a way to the goal: its tile, the next on that way, and whether it is closed.
    pub fn nodes(&self) -> impl Iterator<Item = (IVec2, IVec2, bool)> {
        let tile = |label| self.labels.place(label).map(|(.., tile)| tile);
        let node = move |(label, closed)| Some((tile(label)?, tile(self.labels.next(label)).or(tile(label))?, closed));
        self.labels.reached().filter_map(node)
    }
}

/// Whether a chunk has ground so dear that a few tiles of it count on a long route.
fn is_dear(ground: &Ground, chunk: IVec2) -> bool {
    ChunkCosts::of(ground, ground.slot(chunk), chunk).dearest() > COST_JUMP * ground.cheapest
}

/// The portals between where a route enters a group and where it leaves, each with the cost to the exit.
fn cross_group(
    labels: &mut Labels,
    scope: &WithinGroup,
    [entry, exit]: [IVec2; 2],
    budget: &mut Budget,
) -> Vec<Waypoint> {
    labels.clear();
    labels.end_on(scope, exit);
    let cost = |labels: &Labels| labels.find(entry).map_or(NEVER, |label| labels.cost(label));
    while labels.least() < cost(labels) && labels.expand(scope).is_some() {
        budget.spend(CHUNK_WORK);
    }
    let way = std::iter::successors(labels.find(entry), |label| (*label != Labels::NONE).then(|| labels.next(*label)))
        .skip(1);
    way.map_while(|label| {
        let (.., tile) = labels.place(label).filter(|(.., tile)| *tile != exit)?;
        Some(Waypoint { tile, rest: labels.cost(label) })
    })
    .collect()
}
