//! Which search answers a query.

use bevy::math::prelude::*;

use super::{Heuristic, Method, RouteQuery, Stride, tiles::TileSearch};
use crate::{grid::Ground, hierarchy::Waypoint};

/// Routes that cost up to this are optimal under the abstract heuristic too.
pub(super) const SHORT: f32 = 32.0;
/// Portals misjudge a short route the most. So one whose ends are within this many tiles is tried
/// directly: by any method, and by jumps even where the ground is not open.
const NEAR: f32 = 48.0;
const NEAR_BY_JUMPS: f32 = 96.0;
/// Past this many tiles, even open ground has too much in the way for a direct search.
const FAR_BY_JUMPS: f32 = 2500.0;
/// The units of work that a direct search gets before the abstract one takes over. More would spare
/// more routes the hierarchy, and waste more on the rest.
const DIRECT_EXACT_WORK: u64 = 6000;
const DIRECT_JUMP_WORK: u64 = 150;
/// Jumps get one more for each tile that they come nearer, and up to this many on open ground.
const OPEN_GROUND_REWARD: f32 = 22.0;
/// The weight of a direct search by jumps. Higher crosses open ground sooner, by a route up to that much longer.
const DIRECT_WEIGHT: f32 = 1.06;
/// Jumps along an abstract route get about the work that sweeps would take: this much for each waypoint.
const JUMP_WORK_A_WAYPOINT: u64 = 50;
/// Above this [clutter](crate::grid::Board::clutter), sweeping a chunk is quicker than jumping through it.
const CLUTTERED: u64 = 40;
/// Jumps judge the clutter that they meet after so many nodes: in an exact search, and in one that
/// has a [`Limit`]. Sooner would give up for a single copse.
const EXACT_CLUTTER_SAMPLE: u32 = 256;
const LIMITED_CLUTTER_SAMPLE: u32 = 40;
/// Groups of chunks serve routes from this length on, in tiles: on [simple](Sample::is_simple)
/// ground, and on any. For shorter ones they would save less than it costs to work them out.
const SIMPLE_GROUPS_FROM: f32 = 300.0;
const GROUPS_FROM: f32 = 1200.0;

/// The tries that a query gets, each after the one before has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Attempt {
    /// By the query's own method. Under the abstract heuristic it heads straight for the goal
    /// instead, and is soon given up: a short route or open ground needs no hierarchy.
    #[default]
    Direct,
    /// The abstract search, and a tile search along its route.
    Guided,
    Exact,
}

/// How an attempt begins.
pub(super) enum Strategy {
    Tiles(Method, Option<Limit>),
    Sweeps(Option<Limit>),
    Portals { groups_from: f32 },
}

/// The work at which a search is given up for another, once it has ruled out a [short](SHORT) route.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    work: u64,
    /// More for each unit of [headway](TileSearch::headway).
    reward: f32,
}

impl Limit {
    const fn new(work: u64) -> Self {
        Self { work, reward: 0.0 }
    }

    /// For a search that begins after so much work.
    pub fn after(self, work: u64) -> Self {
        Self { work: self.work + work, ..self }
    }

    /// `level` is the priority that the search has got to.
    #[inline]
    pub fn is_passed(self, work: u64, level: f32, tiles: &TileSearch) -> bool {
        let overspent = work > self.work && (work - self.work) as f32 > self.reward * tiles.headway();
        (overspent || is_bogged_down(tiles, LIMITED_CLUTTER_SAMPLE)) && level > SHORT
    }
}

/// What the ground is like at some tiles.
struct Sample {
    /// The share of them whose chunks have nothing in them.
    openness: f32,
    /// Whether all have one cost, and little clutter. That is where jumps are quick.
    is_simple: bool,
}

impl Sample {
    fn of(ground: &Ground, tiles: impl ExactSizeIterator<Item = IVec2>) -> Self {
        let (count, mut clear, mut clutter) = (tiles.len() as u64, 0, 0);
        let mut one_cost = ground.extra_cost.is_none();
        let mut first_cost = None;
        for board in tiles.map(|tile| ground.board(ground.slot_of(tile))) {
            clear += u32::from(board.clear);
            clutter += u64::from(board.clutter);
            // A chunk with no open tile has no cost.
            let is_closed = || board.open().is_empty();
            one_cost &= board.uniform_cost().is_some_and(|cost| *first_cost.get_or_insert(cost) == cost) || is_closed();
        }
        Self { openness: clear as f32 / count as f32, is_simple: one_cost && clutter <= CLUTTERED * count }
    }

    fn along(ground: &Ground, from: IVec2, to: IVec2) -> Self {
        const TILES: i32 = 8;
        Self::of(ground, (0..TILES).map(|number| from + (to - from) * number / (TILES - 1)))
    }
}

impl Attempt {
    pub fn next(self, query: &RouteQuery) -> Self {
        if self == Self::Direct && is_guided(query) { Self::Guided } else { Self::Exact }
    }

    /// `goal` is some tile near the goal, and `lower_bound` is on the whole route's cost.
    pub fn strategy(self, query: &RouteQuery, ground: &Ground, goal: IVec2, lower_bound: f32) -> Strategy {
        let mut method = query.options.method;
        method.heuristic = match method.heuristic {
            Heuristic::StraightLine(weight) if self != Self::Exact => {
                Heuristic::StraightLine(if weight > 0.0 { weight.min(1e6) } else { 0.0 })
            }
            Heuristic::None => Heuristic::None,
            _ => Method::EXACT.heuristic,
        };
        let cluttered =
            ground.extra_cost.is_some() || u64::from(ground.board(ground.slot_of(query.start)).clutter) > CLUTTERED;
        let unguided = |limit| match cluttered && may_sweep_exactly(query, method) {
            true => Strategy::Sweeps(limit),
            false => Strategy::Tiles(on_ground(method, ground), limit),
        };
        if self == Self::Exact || !is_guided(query) {
            return unguided(None);
        }

        let (line, tiles) = (Sample::along(ground, query.start, goal), lower_bound / ground.cheapest);
        let portals = Strategy::Portals { groups_from: if line.is_simple { SIMPLE_GROUPS_FROM } else { GROUPS_FROM } };
        match method.stride {
            _ if self == Self::Guided => portals,
            Stride::Jumps if !cluttered && tiles <= if line.openness > 0.0 { FAR_BY_JUMPS } else { NEAR_BY_JUMPS } => {
                let heuristic = Heuristic::StraightLine(if lower_bound > SHORT { DIRECT_WEIGHT } else { 1.0 });
                let reward = (1.0 + OPEN_GROUND_REWARD * line.openness) / ground.cheapest;
                Strategy::Tiles(Method { heuristic, ..method }, Some(Limit { work: DIRECT_JUMP_WORK, reward }))
            }
            _ if tiles <= NEAR => unguided(Some(Limit::new(DIRECT_EXACT_WORK))),
            _ if lower_bound <= SHORT => unguided(Some(Limit::new(0))),
            _ => portals,
        }
    }
}

/// How an abstract route is refined. Tiles that pass their limit leave it to sweeps.
pub(super) enum Refinement {
    Tiles(Method, Option<Limit>),
    Sweeps,
}

impl Refinement {
    pub fn of(query: &RouteQuery, ground: &Ground, route: &[Waypoint]) -> Self {
        if !may_sweep(query) {
            Self::Tiles(on_ground(query.options.method, ground), None)
        } else if Sample::of(ground, route.iter().map(|waypoint| waypoint.tile)).is_simple {
            Self::Tiles(query.options.method, Some(Limit::new(JUMP_WORK_A_WAYPOINT * route.len() as u64)))
        } else {
            Self::Sweeps
        }
    }
}

fn is_guided(query: &RouteQuery) -> bool {
    query.options.method.heuristic == Heuristic::Abstract
}

/// Under an extra cost every tile has its own, which rules out jumps.
fn on_ground(method: Method, ground: &Ground) -> Method {
    Method { stride: if ground.extra_cost.is_some() { Stride::Steps } else { method.stride }, ..method }
}

/// Sweeps run from the goal, so at a cap they would have no part of a route to settle for.
fn may_sweep(query: &RouteQuery) -> bool {
    query.options.method.stride == Stride::Jumps && !(query.options.partial && query.options.max_work.is_some())
}

fn may_sweep_exactly(query: &RouteQuery, method: Method) -> bool {
    may_sweep(query) && method == Method::EXACT && query.options.max_cost.is_none()
}

fn is_bogged_down(tiles: &TileSearch, sample: u32) -> bool {
    tiles.expanded >= sample && tiles.clutter > u64::from(tiles.expanded) * 2 * CLUTTERED
}

/// Whether an exact search by jumps has met so much clutter that it should begin again by sweeps.
pub(super) fn is_better_swept(query: &RouteQuery, tiles: &TileSearch) -> bool {
    is_bogged_down(tiles, EXACT_CLUTTER_SAMPLE) && may_sweep_exactly(query, tiles.method)
}

/// Whether a query may end on the node nearest to the goal, which sweeps could not give it.
pub(super) fn settles_at_cap(RouteQuery { options, .. }: &RouteQuery) -> bool {
    options.partial && (options.max_work.is_some() || options.max_cost.is_some())
}
