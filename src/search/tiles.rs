//! The tile search for ground of one cost, and for teaching: A* by single steps or by jumps.

use bevy::math::prelude::*;

use super::{
    Heuristic, Method, Stride,
    heuristic::AbstractHeuristic,
    jumps::Beam,
    route::{Leg, Stop},
};
use crate::{
    budget::Budget,
    grid::{Board, Ground, LinkId, Slot, TileSet, coords::chunk_of},
    lower_bound::LowerBound,
    open_list::OpenList,
    rules::Dir,
    table::Table,
};

/// Marks the open list's entries that are beams.
pub(super) const BEAM: u32 = 1 << 31;
const NO_PARENT: u32 = u32::MAX;
/// Past so many nodes, sweeps take over. They need a tenth of the memory, and their tables never grow by much at once.
const MOST_NODES: usize = 500_000;

/// How a node was reached from its parent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrival {
    /// The direction of the last step.
    Going(Dir),
    Linked,
    Placed,
}

#[derive(Clone, Copy)]
pub(super) struct TileNode {
    pub cost: f64,
    pub parent: u32,
    /// Its chunk, until the grid is edited.
    pub slot: Slot,
    /// Its stage of the abstract route.
    pub stage: u32,
    pub arrival: Arrival,
    pub closed: bool,
}

/// What the tile search reads.
pub(super) struct TileWorld<'a> {
    pub ground: Ground<'a>,
    pub goals: &'a TileSet,
    /// Whether the grid has changed since the search began.
    pub edited: bool,
}

pub(super) enum Progress {
    Going,
    Found(u32),
    Exhausted,
}

#[derive(Default)]
pub(super) struct TileSearch {
    pub nodes: Table<IVec2, TileNode>,
    pub beams: Vec<Beam>,
    pub open: OpenList,
    pub heuristic: AbstractHeuristic,
    pub lower_bound: LowerBound,
    pub method: Method,
    max_cost: f64,
    /// Whether the cap on cost has turned a node away.
    pub capped: bool,
    /// The priority of the entry being expanded.
    pub level: f32,
    /// The greatest and the least estimate of the rest, among the nodes expanded.
    rests: [f32; 2],
    /// Work done since the last step was paid for.
    pub work: u64,
    pub expanded: u32,
    /// The sum of the [clutter](Board::clutter) round each node expanded.
    pub clutter: u64,
}

impl TileSearch {
    /// Starts afresh from some tiles, each with the cost of getting there.
    pub fn begin(&mut self, ground: &Ground, method: Method, footholds: &[(IVec2, f64)], max_cost: Option<f32>) {
        self.clear();
        self.method = method;
        self.max_cost = max_cost.map_or(f64::INFINITY, |cap| f64::from(cap.max(0.0)) * (1.0 + 1e-6));
        for &(tile, cost) in footholds {
            self.relax(
                tile,
                TileNode {
                    cost,
                    parent: NO_PARENT,
                    slot: ground.slot_of(tile),
                    stage: 0,
                    arrival: Arrival::Placed,
                    closed: false,
                },
            );
        }
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
        self.beams.clear();
        self.open.clear();
        self.capped = false;
        self.level = 0.0;
        self.rests = [0.0, f32::INFINITY];
        self.work = 0;
        self.expanded = 0;
        self.clutter = 0;
    }

    /// How much nearer to the goal it has come, as a cost.
    #[inline]
    pub fn headway(&self) -> f32 {
        (self.rests[0] - self.rests[1]).max(0.0)
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len().max(self.beams.len()) > MOST_NODES
    }

    pub fn memory(&self) -> usize {
        self.nodes.memory() + size_of_val(&*self.beams) + self.open.memory()
    }

    /// Takes one entry from the open list. What it finds is the number of a node.
    #[inline]
    pub fn step(&mut self, world: &TileWorld, budget: &mut Budget) -> Progress {
        let Some((level, number)) = self.open.pop() else { return Progress::Exhausted };
        self.level = level;
        let mut progress = Progress::Going;
        if number & BEAM != 0 {
            let beam = self.beams[(number & !BEAM) as usize];
            self.advance_beam(world, beam, true);
        } else if !self.nodes[number].closed && self.expand(world, number) {
            progress = Progress::Found(number);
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
                    let board = ground.board(ground.slot_near(node.slot, tile));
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

    /// Returns whether the node is a goal.
    #[inline]
    fn expand(&mut self, world: &TileWorld, number: u32) -> bool {
        self.expanded += 1;
        let (ground, tile) = (&world.ground, self.nodes.key(number));
        let node = &mut self.nodes[number];
        node.closed = true;
        let rest = self.level - node.cost as f32;
        self.rests = [self.rests[0].max(rest), self.rests[1].min(rest)];
        // The grid may have moved the chunk to another slot while the search was paused.
        if world.edited {
            node.slot = ground.slot_of(tile);
        }
        let board = ground.board(node.slot);
        self.clutter += u64::from(board.clutter);
        if board.is_rough(tile) {
            if world.goals.contains(tile) {
                return true;
            }
            self.take_links(ground, number);
        } else if self.method.stride == Stride::Jumps {
            self.jump(world, number, board);
            return false;
        }
        self.take_steps(ground, number, board);
        false
    }

    fn take_steps(&mut self, ground: &Ground, parent: u32, board: &Board) {
        let (from, node) = (self.nodes.key(parent), self.nodes[parent]);
        let own_extra = ground.extra_costs(chunk_of(from));
        for dir in ground.moves.allowed(board.around(from)) {
            let tile = from + dir.offset();
            let (slot, extra) = match chunk_of(tile) - chunk_of(from) {
                IVec2::ZERO => (node.slot, own_extra),
                offset => (ground.toward(node.slot, offset), ground.extra_costs(chunk_of(tile))),
            };
            let cost = node.cost + dir.length() * f64::from(board.cost_beside(from, dir.offset()) + extra.at(tile));
            self.relax(tile, TileNode { cost, parent, slot, arrival: Arrival::Going(dir), closed: false, ..node });
        }
    }

    fn take_links(&mut self, ground: &Ground, parent: u32) {
        let (from, node) = (self.nodes.key(parent), self.nodes[parent]);
        for edge in ground.link_edges_at(node.slot).filter(|edge| edge.from == from && ground.is_open(edge.to)) {
            let (cost, slot) = (node.cost + f64::from(edge.cost), ground.slot_of(edge.to));
            self.relax(edge.to, TileNode { cost, parent, slot, arrival: Arrival::Linked, closed: false, ..node });
        }
    }

    /// Offers a way to a tile. The node has its parent's stage.
    #[inline]
    pub fn relax(&mut self, tile: IVec2, new: TileNode) {
        self.work += 1;
        if self.max_cost < f64::INFINITY && new.cost + self.lower_bound.from(tile) > self.max_cost {
            self.capped = true;
            return;
        }
        let number = self.nodes.entry(tile, || TileNode { cost: f64::INFINITY, ..new });
        let old = &self.nodes[number];
        // The small margin keeps rounding from passing for a better way.
        if new.cost * (1.0 + 1e-12) >= old.cost || (old.closed && !self.method.is_optimal()) {
            return;
        }
        let (priority, stage) = match self.method.heuristic {
            Heuristic::Abstract => {
                let (rest, stage) = self.heuristic.estimate(tile, new.stage);
                (new.cost as f32 + rest, stage)
            }
            _ => (self.straight_priority(new.cost, self.lower_bound.from(tile)), 0),
        };
        self.nodes[number] = TileNode { stage, ..new };
        self.work += 1;
        self.open.push(priority, number);
    }

    #[inline(always)]
    fn straight_priority(&self, cost: f64, lower_bound: f64) -> f32 {
        match self.method.heuristic {
            Heuristic::StraightLine(weight) => (cost + f64::from(weight) * lower_bound) as f32,
            _ => cost as f32,
        }
    }

    /// The priority of a beam that is about to enter a chunk through `area`, at a cost of at least `cost`.
    pub fn beam_priority(&mut self, area: IRect, stage: u32, cost: f64) -> f32 {
        let lower_bound = self.lower_bound.least_from(area);
        if cost + lower_bound > self.max_cost {
            self.capped = true;
            f32::INFINITY
        } else if self.method.heuristic == Heuristic::Abstract {
            cost as f32 + self.heuristic.estimate(area.min, stage).0.min(self.heuristic.estimate(area.max, stage).0)
        } else {
            self.straight_priority(cost, lower_bound)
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
