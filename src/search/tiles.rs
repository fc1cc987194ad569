//! The tile search: one best-first loop for every stride and heuristic.

use bevy::math::prelude::*;

use super::{
    Heuristic, Method, Search, Stride,
    guide::Guide,
    jumps::Beam,
    lower_bound::LowerBound,
    open::OpenList,
    route::{Leg, Stop},
};
use crate::{
    budget::Budget,
    components::{Graph, NodeId},
    grid::{Board, Ground, LinkId, Slot, TileSet, coords::chunk_of},
    rules::Dir,
    table::Table,
};

/// Routes that cost up to this are optimal under the abstract heuristic too.
const SHORT: f64 = 32.0;
/// The weight on the abstract estimate. Above 1, the search presses on instead of trying ties.
const GREED: f32 = 1.065;
/// A search that need not be optimal expands a node again only if that saves so many tiles.
const REOPEN_GAIN: f64 = 3.0;
/// Marks the open list's entries that are beams.
pub(super) const BEAM: u32 = 1 << 31;
const NO_PARENT: u32 = u32::MAX;

/// How a node was reached from its parent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrival {
    /// The direction of the last step.
    Going(Dir),
    Linked,
    Placed,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    /// Queued with a guess, since the abstract search had not reached its component.
    Unsure,
    Closed,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub cost: f64,
    pub parent: u32,
    /// The tile's component; also a hint to its chunk's slot.
    pub component: NodeId,
    pub arrival: Arrival,
    state: State,
}

/// What the tile search reads.
pub(super) struct Scene<'a> {
    pub ground: Ground<'a>,
    pub graph: Option<&'a Graph>,
    pub goals: &'a TileSet,
    /// Whether the grid has changed since the search began.
    pub edited: bool,
}

impl Scene<'_> {
    /// The component of the tile by which a step toward `dir` enters a chunk.
    #[inline]
    pub fn entered(&self, slot: Slot, tile: IVec2, dir: Dir) -> NodeId {
        NodeId::new(slot, self.graph.map_or(0, |graph| graph.cell(slot).entered(tile, dir)))
    }
}

/// How far the abstract estimate has proved too low on the way so far, as it does in a maze. New
/// nodes are let off that much, or every turning that was passed by would come to look better
/// than the way ahead.
#[derive(Clone, Copy)]
struct Drift {
    least_rest: f32,
    least_total: f32,
    excess: f32,
}

impl Default for Drift {
    fn default() -> Self {
        Self { least_rest: f32::INFINITY, least_total: f32::INFINITY, excess: 0.0 }
    }
}

impl Drift {
    /// This much is not let off, since on a short route it may well mean a wrong turn.
    const TOLERATED: f32 = 32.0;

    #[inline]
    fn note(&mut self, cost: f32, rest: f32) {
        if rest < self.least_rest {
            let total = cost + rest * GREED;
            (self.least_rest, self.least_total) = (rest, self.least_total.min(total));
            self.excess = self.excess.max(total - self.least_total - Self::TOLERATED);
        }
    }
}

pub(super) enum Progress {
    Going,
    Found(u32),
    Exhausted,
}

#[derive(Default)]
pub(super) struct TileSearch {
    pub nodes: Table<IVec2, Node>,
    pub beams: Vec<Beam>,
    pub open: OpenList,
    pub guide: Guide,
    pub lower_bound: LowerBound,
    pub method: Method,
    max_cost: f64,
    /// Whether the cap on cost has turned a node away.
    pub capped: bool,
    /// A node taken from the open list, which waits for the abstract search.
    waiting: Option<u32>,
    /// The priority of the entry being expanded.
    pub level: f32,
    /// Work done since the last step was paid for.
    pub work: u64,
    pub expanded: u32,
    drift: Drift,
}

impl TileSearch {
    /// Forgets the tiles. The guide is left as it is.
    pub fn reset(&mut self, method: Method, lower_bound: LowerBound, max_cost: Option<f32>) {
        self.nodes.clear();
        self.beams.clear();
        self.drift = Drift::default();
        self.open.clear();
        (self.method, self.lower_bound) = (method, lower_bound);
        self.max_cost = max_cost.map_or(f64::INFINITY, |cap| f64::from(cap.max(0.0)) * (1.0 + 1e-6));
        (self.capped, self.waiting, self.expanded) = (false, None, 0);
    }

    /// Opens a tile where the route may begin.
    pub fn place(&mut self, scene: &Scene, tile: IVec2, component: NodeId, cost: f64) {
        self.reach(scene, tile, component, cost, NO_PARENT, Arrival::Placed);
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len().max(self.beams.len()) > Search::MAX_TILES
    }

    pub fn is_closed(node: &Node) -> bool {
        node.state == State::Closed
    }

    /// Does one small piece of work.
    #[inline]
    pub fn step(&mut self, scene: &Scene, budget: &mut Budget) -> Progress {
        if let Some(number) = self.waiting {
            self.consult_guide(scene, number, budget);
            return Progress::Going;
        }
        let Some((level, number)) = self.open.pop() else { return Progress::Exhausted };
        self.level = level;
        let mut progress = Progress::Going;
        if number & BEAM != 0 {
            let beam = self.beams[(number & !BEAM) as usize];
            self.advance_beam(scene, beam, true);
        } else {
            let state = self.nodes[number].state;
            match state {
                State::Closed => {}
                State::Unsure => self.waiting = Some(number),
                State::Open if self.expand(scene, number) => progress = Progress::Found(number),
                State::Open => {}
            }
        }
        budget.spend(2 + std::mem::take(&mut self.work));
        progress
    }

    /// The stops from the start to a node.
    pub fn stops(&self, ground: Ground, start: IVec2, last: u32, stops: &mut Vec<Stop>) {
        stops.clear();
        let mut number = last;
        while number != NO_PARENT {
            let (tile, node) = (self.nodes.key(number), &self.nodes[number]);
            number = node.parent;
            let from = if number == NO_PARENT { start } else { self.nodes.key(number) };
            match node.arrival {
                Arrival::Placed => {
                    stops.extend((tile != start).then_some(Stop { tile, leg: Leg::Escape, cost: node.cost }))
                }
                Arrival::Linked => {
                    let link_edges =
                        ground.link_edges_at(ground.slot_of(from)).filter(|edge| (edge.from, edge.to) == (from, tile));
                    let edge = link_edges.min_by(|a, b| a.cost.total_cmp(&b.cost));
                    // A link that has gone leaves a leg that fails its check.
                    stops.push(Stop {
                        tile,
                        leg: Leg::Link(edge.map_or(LinkId::GONE, |edge| edge.link)),
                        cost: edge.map_or(0.0, |edge| edge.cost.into()),
                    });
                }
                Arrival::Going(_) => {
                    // Every tile of a jump costs the same.
                    let board = ground.board(ground.slot_near(node.component.slot(), tile));
                    let price = f64::from(board.cost(tile) + ground.extra_costs(chunk_of(tile)).at(tile));
                    let turn = ground.moves.turning_point(from, tile);
                    for (from, tile) in [(turn, tile), (from, turn)] {
                        push_leg(stops, from, tile, ground.moves.length(tile - from) * price);
                    }
                }
            }
        }
        stops.push(Stop { tile: start, leg: Leg::Escape, cost: 0.0 });
        stops.reverse();
    }

    /// Resumes the abstract search for the waiting node, until it is known or no longer the best.
    fn consult_guide(&mut self, scene: &Scene, number: u32, budget: &mut Budget) {
        let (tile, node) = (self.nodes.key(number), self.nodes[number]);
        // Beyond this it would not be expanded next anyway.
        let limit = (tile, (self.open.least() + self.drift.excess + 8.0 - node.cost as f32) / GREED);
        if scene.graph.is_some_and(|graph| !self.guide.resume(&scene.ground, graph, node.component, limit, budget)) {
            return;
        }
        let (priority, state) = self.priority(tile, node.component, node.cost);
        self.waiting = None;
        self.nodes[number].state = state;
        if priority.is_finite() {
            self.open.push(priority, number);
        }
    }

    /// Returns whether the node is a goal.
    #[inline]
    fn expand(&mut self, scene: &Scene, number: u32) -> bool {
        self.expanded += 1;
        let (ground, tile) = (&scene.ground, self.nodes.key(number));
        let node = &mut self.nodes[number];
        node.state = State::Closed;
        // The grid may have moved the chunk to another slot while the search was paused.
        if scene.edited {
            node.component = NodeId::new(ground.slot_of(tile), node.component.label());
        }
        let slot = node.component.slot();
        if self.method.heuristic == Heuristic::Abstract
            && ground.has_one_cost()
            && let Some(rest) = self.guide.estimate(node.component, tile)
        {
            self.drift.note(node.cost as f32, rest);
        }
        let board = ground.board(slot);
        if board.is_rough(tile) {
            if scene.goals.contains(tile) {
                return true;
            }
            self.take_links(scene, number, slot);
        } else if self.method.stride == Stride::Jumps {
            self.jump(scene, number, board);
            return false;
        }
        self.take_steps(scene, number, board);
        false
    }

    fn take_steps(&mut self, scene: &Scene, number: u32, board: &Board) {
        let (ground, from, node) = (&scene.ground, self.nodes.key(number), self.nodes[number]);
        let own_extra_costs = ground.extra_costs(chunk_of(from));
        for dir in ground.moves.allowed(board.around(from)) {
            let tile = from + dir.offset();
            let (component, extra_costs) = match chunk_of(tile) - chunk_of(from) {
                IVec2::ZERO => (node.component, own_extra_costs),
                offset => (
                    scene.entered(ground.toward(node.component.slot(), offset), tile, dir),
                    ground.extra_costs(chunk_of(tile)),
                ),
            };
            let cost = dir.length() * f64::from(board.cost_beside(from, dir.offset()) + extra_costs.at(tile));
            self.reach(scene, tile, component, node.cost + cost, number, Arrival::Going(dir));
        }
    }

    fn take_links(&mut self, scene: &Scene, number: u32, slot: Slot) {
        let (from, cost) = (self.nodes.key(number), self.nodes[number].cost);
        for edge in scene.ground.link_edges_at(slot).filter(|edge| edge.from == from && scene.ground.is_open(edge.to)) {
            let component = scene.graph.and_then(|graph| graph.link_edges.end(edge.to));
            let component = component.unwrap_or_else(|| NodeId::new(scene.ground.slot_of(edge.to), 0));
            self.reach(scene, edge.to, component, cost + f64::from(edge.cost), number, Arrival::Linked);
        }
    }

    /// Offers a way to a tile.
    #[inline]
    pub fn reach(&mut self, scene: &Scene, tile: IVec2, component: NodeId, cost: f64, parent: u32, arrival: Arrival) {
        self.work += 1;
        if self.max_cost < f64::INFINITY && cost + self.lower_bound.from(tile) > self.max_cost {
            self.capped = true;
            return;
        }
        let new = Node { cost, parent, component, arrival, state: State::Open };
        let number = self.nodes.entry(tile, || Node { cost: f64::INFINITY, ..new });
        let old = &self.nodes[number];
        // The small margin keeps rounding from passing for a better way.
        let gain = if old.state == State::Closed && !self.method.is_optimal() {
            REOPEN_GAIN * f64::from(scene.ground.cheapest).max(cost / 2000.0)
        } else {
            cost * 1e-12
        };
        if cost + gain >= old.cost {
            return;
        }
        let (priority, state) = self.priority(tile, component, cost);
        self.nodes[number] = Node { state, ..new };
        if priority.is_finite() {
            self.work += 1;
            self.open.push(priority, number);
        }
    }

    /// The priority of a way to a tile. Infinite if the abstract search knows that it leads nowhere.
    #[inline(always)]
    fn priority(&mut self, tile: IVec2, component: NodeId, cost: f64) -> (f32, State) {
        if self.method.heuristic != Heuristic::Abstract {
            return (self.straight_priority(cost, self.lower_bound.from(tile)), State::Open);
        }
        // Until no short route is left, the search is an exact one.
        if cost <= SHORT && cost + self.lower_bound.from(tile) <= SHORT {
            return ((cost + self.lower_bound.from(tile)) as f32, State::Open);
        }
        let (rest, state) = match self.guide.estimate(component, tile) {
            Some(rest) => (rest, State::Open),
            None => (self.guide.floor(tile).max(self.lower_bound.from(tile) as f32), State::Unsure),
        };
        let priority = cost as f32 + rest * GREED - self.drift.excess;
        (if priority > SHORT as f32 { priority } else { (SHORT as f32).next_up() }, state)
    }

    #[inline(always)]
    pub fn straight_priority(&self, cost: f64, lower_bound: f64) -> f32 {
        match self.method.heuristic {
            Heuristic::StraightLine(weight) => (cost + f64::from(weight) * lower_bound) as f32,
            _ => cost as f32,
        }
    }

    /// The priority of a beam that is about to enter a chunk through `area`, at a cost of at least `cost`.
    pub fn beam_priority(&mut self, area: IRect, component: NodeId, cost: f64) -> f32 {
        let lower_bound = self.lower_bound.least_from(area);
        if cost + lower_bound > self.max_cost {
            self.capped = true;
            f32::INFINITY
        } else if self.method.heuristic != Heuristic::Abstract {
            self.straight_priority(cost, lower_bound)
        } else if cost + lower_bound <= SHORT {
            (cost + lower_bound) as f32
        } else {
            self.priority(area.min, component, cost).0.min(self.priority(area.max, component, cost).0)
        }
    }
}

/// Adds a leg to stops that are being listed backward, joined to the next if it goes the same way.
#[inline]
fn push_leg(stops: &mut Vec<Stop>, from: IVec2, tile: IVec2, cost: f64) {
    match stops.last_mut() {
        _ if from == tile => {}
        Some(next) if next.leg == Leg::Walk && (next.tile - tile).signum() == (tile - from).signum() => {
            next.cost += cost
        }
        _ => stops.push(Stop { tile, leg: Leg::Walk, cost }),
    }
}
