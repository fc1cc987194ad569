//! Which search answers a query.

use super::{Heuristic, Method, RouteQuery, Stride};
use crate::grid::Ground;

/// Routes that cost up to this are optimal under the abstract heuristic too.
pub(super) const SHORT: f32 = 32.0;
/// Portals misjudge a short route the most. So one whose ends are within this many tiles is tried exactly even on dear ground.
const NEAR: f32 = 48.0;
/// The units of work that an exact search gets before the abstract one takes over: so many, and by
/// jumps so many more for each tile of distance. More would spare more routes the hierarchy, and waste more on the rest.
const DIRECT_SWEEP_WORK: u64 = 3000;
const DIRECT_JUMP_WORK: u64 = 150;
const DIRECT_WORK_A_TILE: f32 = 0.6;
/// Above this [clutter](crate::grid::Board::clutter), sweeping a chunk is quicker than jumping through it.
const CLUTTERED: u64 = 50;
/// An exact search by jumps judges the clutter after so many nodes.
const CLUTTER_SAMPLE: u32 = 256;

/// The tries that a query gets, each after the one before has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Attempt {
    /// By the query's own method. Under the abstract heuristic it is exact instead, and soon given
    /// up: a short route or open ground needs no hierarchy.
    #[default]
    Direct,
    /// The abstract search, and a tile search along its route.
    Guided,
    Exact,
}

/// How an attempt begins.
pub(super) enum Strategy {
    Tiles(Method),
    Sweeps,
    Portals,
}

impl Attempt {
    pub fn next(self, query: &RouteQuery) -> Self {
        if self == Self::Direct && is_guided(query) { Self::Guided } else { Self::Exact }
    }

    /// How to begin, and the work after which to go on to the next attempt. `lower_bound` is on the whole route's cost.
    pub fn strategy(self, query: &RouteQuery, ground: &Ground, lower_bound: f32) -> (Strategy, Option<u64>) {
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
        let sweeps = cluttered && may_sweep_exactly(query, method);
        let exact = if sweeps { Strategy::Sweeps } else { Strategy::Tiles(on_ground(method, ground)) };
        let tiles = lower_bound / ground.cheapest;
        match self {
            Self::Guided => (Strategy::Portals, None),
            Self::Direct if is_guided(query) => match (method.stride, cluttered) {
                (Stride::Jumps, false) => (exact, Some(DIRECT_JUMP_WORK + (tiles * DIRECT_WORK_A_TILE) as u64)),
                (Stride::Jumps, true) if tiles <= NEAR => (exact, Some(DIRECT_SWEEP_WORK)),
                _ if lower_bound <= SHORT => (exact, Some(0)),
                _ => (Strategy::Portals, None),
            },
            _ => (exact, None),
        }
    }
}

fn is_guided(query: &RouteQuery) -> bool {
    query.options.method.heuristic == Heuristic::Abstract
}

/// Under an extra cost every tile has its own, which rules out jumps.
pub(super) fn on_ground(method: Method, ground: &Ground) -> Method {
    Method { stride: if ground.extra_cost.is_some() { Stride::Steps } else { method.stride }, ..method }
}

/// Sweeps run from the goal, so at a cap they would have no part of a route to settle for.
pub(super) fn may_sweep(query: &RouteQuery) -> bool {
    query.options.method.stride == Stride::Jumps && !(query.options.partial && query.options.max_work.is_some())
}

fn may_sweep_exactly(query: &RouteQuery, method: Method) -> bool {
    may_sweep(query) && method == Method::EXACT && query.options.max_cost.is_none()
}

/// Whether an exact search by jumps has met so much clutter that it should begin again by sweeps.
pub(super) fn is_better_swept(query: &RouteQuery, method: Method, expanded: u32, clutter: u64) -> bool {
    expanded >= CLUTTER_SAMPLE && clutter > u64::from(expanded) * 2 * CLUTTERED && may_sweep_exactly(query, method)
}
