//! The abstract search: backward from the goal over chunk components, resumed whenever the tile
//! search asks about one that it has not reached (Reverse Resumable A*).
//!
//! Its routes do not run from centre to centre. Each component remembers the tile on its border
//! by which the route leaves it, and costs are measured between those tiles. So doors count where
//! they are, and open ground costs what it should at any angle.

use bevy::math::prelude::*;

use super::{goal::Zone, lower_bound::LowerBound, open::OpenList};
use crate::{
    budget::Budget,
    components::{Edge, Graph, NodeId},
    grid::{CHUNK_SIZE, Ground, LinkEdge, coords::single},
    rules::Moves,
    table::Table,
};

const NONE: u32 = u32::MAX;
/// Tiles aim at the exit so many components on, so that routes do not bend toward the nearest one.
const HOPS_AHEAD: u32 = 2;

/// A tile may lie about this far from where the abstract route enters its component.
const HALF_CHUNK: f32 = 16.0;

/// What is known of the way from one component to the goal.
#[derive(Clone, Copy)]
struct Label {
    /// The tile by which the route leaves the component.
    exit: IVec2,
    /// The cost from there to the goal.
    rest: f32,
    /// `rest`, plus the estimate back to the start; `CLOSED` once that is final.
    total: f32,
    /// The cost of a tile in this component.
    cost: f32,
    next: u32,
    /// Whether the route goes on from `exit` on foot, and not by a link or not at all.
    walks_on: bool,
}

impl Label {
    const CLOSED: f32 = -1.0;
    const UNREACHED: Self =
        Self { exit: IVec2::ZERO, rest: 0.0, total: f32::INFINITY, cost: 0.0, next: NONE, walks_on: false };

    #[inline]
    fn is_closed(&self) -> bool {
        self.total < 0.0
    }
}

/// The tiles of a component head for `tile`, at `pace` a tile, with `beyond` to go from there.
#[derive(Clone, Copy)]
struct Aim {
    tile: IVec2,
    pace: f32,
    beyond: f32,
}

#[derive(Default)]
pub(super) struct Guide {
    labels: Table<NodeId, Label>,
    open: OpenList,
    moves: Moves,
    start: IVec2,
    to_start: LowerBound,
    /// The component last asked about, which is mostly the next one too.
    last: Option<(NodeId, Aim)>,
}

impl Guide {
    /// Units of work for a component.
    const WORK: u64 = 8;

    /// Starts afresh from some tiles of the goal, each with its component.
    pub fn start(&mut self, ground: Ground, goals: &[(NodeId, IVec2)], start: IVec2) {
        self.labels.clear();
        (self.last, self.moves) = (None, ground.moves);
        self.head_for(ground, start);
        for &(node, exit) in goals {
            self.offer(node, Label { exit, cost: ground.cheapest, ..Label::UNREACHED });
        }
    }

    /// Turns the search toward another start, keeping all that it has found.
    pub fn head_for(&mut self, ground: Ground, start: IVec2) {
        let zone = Zone { core: single(start), radius: 0.0 };
        self.to_start = LowerBound::new(ground, [zone].into_iter(), ground.link_edges().map(LinkEdge::reversed), start);
        self.start = start;
        self.open.clear();
        for number in 0..self.labels.len() as u32 {
            if !self.labels[number].is_closed() {
                self.labels[number].total = self.labels[number].rest + self.back(self.labels[number].exit);
                self.open.push(self.labels[number].total, number);
            }
        }
    }

    /// Whether it knows a way from a component to the goal.
    pub fn has_reached(&self, node: NodeId) -> bool {
        self.labels.find(node).is_some()
    }

    /// Each component touched: where its route leaves it, where that leads, and whether it is closed.
    pub fn nodes(&self) -> impl Iterator<Item = (Vec2, Vec2, bool)> {
        let place = |label: &Label| label.exit.as_vec2() + 0.5;
        let next = move |label: &Label| place(if label.next == NONE { label } else { &self.labels[label.next] });
        self.labels.iter().map(move |(_, label)| (place(label), next(label), label.is_closed()))
    }

    /// The cost from a tile to the goal, if its component has been reached.
    #[inline(always)]
    pub(super) fn estimate(&mut self, node: NodeId, tile: IVec2) -> Option<f32> {
        let aim = match self.last {
            Some((last, aim)) if last == node => aim,
            _ => self.last.insert((node, self.aim(node)?)).1,
        };
        Some(self.moves.span(aim.tile - tile) * aim.pace + aim.beyond)
    }

    /// About the least that the cost from a tile can be, if its component has not been reached.
    #[inline]
    pub(super) fn floor(&self, tile: IVec2) -> f32 {
        self.open.least() - self.back(tile) + HALF_CHUNK
    }

    /// Goes on until `wanted` is reached, or the [`floor`](Self::floor) of its `tile` passes
    /// `enough`, or nothing is left. Returns false if the budget ran out first.
    pub fn resume(
        &mut self,
        ground: &Ground,
        graph: &Graph,
        wanted: NodeId,
        (tile, enough): (IVec2, f32),
        budget: &mut Budget,
    ) -> bool {
        let limit = enough + self.back(tile) - HALF_CHUNK;
        let mut reached = self.has_reached(wanted);
        while !reached && self.open.least() <= limit {
            if budget.is_exhausted() {
                return false;
            }
            let Some((_, number)) = self.open.pop() else { break };
            if !self.labels[number].is_closed() {
                budget.spend(Self::WORK);
                reached = self.expand(ground, graph, number, wanted);
            }
        }
        true
    }

    /// Returns whether that has reached `wanted`.
    #[inline]
    fn expand(&mut self, ground: &Ground, graph: &Graph, number: u32, wanted: NodeId) -> bool {
        self.labels[number].total = Label::CLOSED;
        let id = self.labels.key(number);
        let Some(node) = graph.node(id) else { return false };
        let corner = graph.cell(id.slot()).coord * CHUNK_SIZE;
        let (label, costs) = (self.labels[number], tile_costs(ground, id, node.cost, corner));
        self.labels[number].cost = costs.min_element();
        let onward = |exit: IVec2, extra| {
            let offset = (label.exit - exit).abs();
            let cost = if offset.x > offset.y { costs.x } else { costs.y };
            let rest = label.rest + ground.moves.span(offset) * cost + extra;
            Label { exit, rest, cost, next: number, walks_on: true, ..label }
        };
        let (came_from, mut reached) = (if label.walks_on { self.labels.key(label.next) } else { id }, false);
        for edge in &node.edges {
            reached |= edge.to == wanted;
            if edge.to != came_from {
                let other = self.labels.entry(edge.to, || Label::UNREACHED);
                if self.labels[other].is_closed() {
                    continue;
                }
                let leads_nowhere =
                    graph.node(edge.to).is_some_and(|beyond| beyond.edges.len() == 1) && !graph.link_edges.has_any();
                if leads_nowhere && self.labels[other].total == f32::INFINITY {
                    // A dead end has no other way out, and nothing behind it to look at.
                    self.labels[other] = Label { total: Label::CLOSED, ..onward(label.exit, HALF_CHUNK) };
                } else {
                    self.improve(other, onward(crossing(edge, corner, label.exit, self.start), 0.0));
                }
            }
        }
        for &(from, edge) in graph.link_edges.arrivals(id) {
            reached |= from == wanted;
            self.offer(from, Label { exit: edge.from, walks_on: false, ..onward(edge.to, edge.cost) });
        }
        reached
    }

    #[inline(always)]
    fn back(&self, from: IVec2) -> f32 {
        self.to_start.from(from) as f32
    }

    fn offer(&mut self, node: NodeId, label: Label) {
        let number = self.labels.entry(node, || Label::UNREACHED);
        self.improve(number, label);
    }

    #[inline(always)]
    fn improve(&mut self, number: u32, label: Label) {
        let total = label.rest + self.back(label.exit);
        if total < self.labels[number].total {
            self.labels[number] = Label { total, ..label };
            self.open.push(total, number);
        }
    }

    fn aim(&self, node: NodeId) -> Option<Aim> {
        let mut far = self.labels.get(node)?;
        let mut pace = far.cost;
        for _ in 0..HOPS_AHEAD {
            if far.walks_on {
                far = &self.labels[far.next];
                pace = pace.min(far.cost);
            }
        }
        Some(Aim { tile: far.exit, pace, beyond: far.rest })
    }
}

/// The tile just across an edge by which the line from `a` to `b` passes it, or the nearest to
/// that. `corner` is the first tile of the edge's own chunk.
#[inline(always)]
fn crossing(edge: &Edge, corner: IVec2, a: IVec2, b: IVec2) -> IVec2 {
    const LANE_ZERO: [IVec2; 8] = [
        ivec2(32, 0),
        ivec2(32, 32),
        ivec2(0, 32),
        ivec2(-1, 32),
        ivec2(-1, 0),
        ivec2(-1, -1),
        ivec2(0, -1),
        ivec2(32, -1),
    ];
    let first = corner + LANE_ZERO[edge.side.index()];
    // Swaps x and y unless the lanes are rows, without a branch.
    let turn = |point: IVec2| point ^ ((point.x ^ point.y) & (i32::from(edge.side.is_horizontal()) - 1));
    let (a, b) = (turn(a - first), turn(b - first));
    let lane = (a.y + (b.y - a.y) * a.x.abs().min(32) / (a.x.abs() + b.x.abs() + 1)).clamp(0, 31);
    let (up, down) = ((edge.lanes >> lane).trailing_zeros() as i32, (edge.lanes << (31 - lane)).leading_zeros() as i32);
    first + turn(ivec2(0, if up <= down { lane + up } else { lane - down }))
}

/// What crossing a component costs for each tile of distance.
#[inline]
fn tile_costs(ground: &Ground, node: NodeId, cost: Vec2, corner: IVec2) -> Vec2 {
    // Routes through a forest or over rubble weave. Without this the tile search would put the
    // difference down to a wrong turn, and go back to try every other.
    let weaving = 1.0 + (f32::from(ground.board(node.slot()).corners) * 0.00045).min(0.15);
    let Some(extra_cost) = ground.extra_cost else { return cost * weaving };
    let samples = [ivec2(8, 8), ivec2(24, 8), ivec2(8, 24), ivec2(24, 24)];
    (cost + samples.map(|offset| extra_cost.sample(corner + offset)).into_iter().fold(f32::INFINITY, f32::min))
        * weaving
}
