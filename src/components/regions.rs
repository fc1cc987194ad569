//! Keeps a number on each node that it shares with exactly the nodes that it is connected to.

use std::cell::OnceCell;

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    graph::Graph,
    nodes::{NodeId, Nodes},
};
use crate::{budget::Budget, grid::Bits, hash::Set};

/// A connected part of the component graph, one-way links left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Region(u64);

/// The regions that can be reached from some.
pub(crate) struct Reach<'a> {
    graph: &'a Graph,
    own: SmallVec<[Region; 2]>,
    /// By one-way links.
    further: OnceCell<Set<Region>>,
}

impl<'a> Reach<'a> {
    pub(super) fn new(graph: &'a Graph, own: impl Iterator<Item = Region>) -> Self {
        Self { graph, own: own.collect(), further: OnceCell::new() }
    }

    pub fn contains(&self, region: Region) -> bool {
        self.own.contains(&region) || self.further.get_or_init(|| self.follow_links()).contains(&region)
    }

    pub fn has_tile(&self, tile: IVec2) -> bool {
        self.graph.region_of(tile).is_some_and(|region| self.contains(region))
    }

    /// Whether any tile of a chunk can be reached.
    pub fn enters(&self, chunk: IVec2) -> bool {
        self.graph.regions_in(chunk).any(|region| self.contains(region))
    }

    /// Those of some open tiles of a chunk that can be reached. Tiles that only an override opens may be.
    pub fn among(&self, chunk: IVec2, tiles: Bits) -> Bits {
        let cut_off = self.graph.spread(chunk, tiles).filter(|(region, _)| !self.contains(*region));
        cut_off.fold(tiles, |tiles, (_, share)| tiles & !share)
    }

    fn follow_links(&self) -> Set<Region> {
        let (mut further, mut pending) = (Set::default(), self.own.clone());
        while let Some(region) = pending.pop() {
            pending.extend(self.graph.onward(region).iter().copied().filter(|next| further.insert(*next)));
        }
        further
    }
}

/// Units of work for a node that a flood takes, or that gets another region.
const NODE_WORK: u64 = 8;

#[derive(Clone, Copy, Default)]
enum Task {
    #[default]
    None,
    /// Two floods take turns, each within its region, until they meet or one runs out.
    Racing { regions: [Region; 2], turn: usize },
    /// The nodes of the flood that ran out are put in a region.
    Renumbering { flood: usize, region: Region },
}

/// Merges and splits both race two floods and renumber the one that ends first, so each costs in
/// proportion to the smaller part. They can pause, and the nodes must not change until they are done.
#[derive(Default)]
pub(super) struct Regions {
    regions: u64,
    visits: u64,
    pub splits: u64,
    /// Edges whose ends may be in different regions.
    pub to_merge: Vec<[NodeId; 2]>,
    /// Where a region may have come apart, a node of each part; and those known to be of different regions.
    pub to_split: Vec<NodeId>,
    apart: Vec<NodeId>,
    task: Task,
    floods: [Vec<NodeId>; 2],
}

impl Regions {
    pub fn fresh(&mut self) -> Region {
        self.regions += 1;
        Region(self.regions)
    }

    pub fn is_busy(&self) -> bool {
        !(matches!(self.task, Task::None) && self.to_merge.is_empty() && self.to_split.is_empty())
    }

    pub fn work(&mut self, nodes: &mut Nodes, budget: &mut Budget) {
        while self.is_busy() && !budget.is_exhausted() {
            budget.spend(NODE_WORK);
            self.task = match self.task {
                Task::None => self.next_race(nodes),
                Task::Racing { regions, turn } => self.take_turn(nodes, regions, turn),
                Task::Renumbering { flood, region } => {
                    let some = self.floods[flood].len().saturating_sub(4)..;
                    self.floods[flood].drain(some).for_each(|id| nodes[id].region = region);
                    if self.floods[flood].is_empty() { Task::None } else { self.task }
                }
            };
        }
        if !self.is_busy() {
            self.apart.clear();
        }
    }

    fn next_race(&mut self, nodes: &mut Nodes) -> Task {
        let from = if let Some(ends) = self.to_merge.pop() {
            Some(ends).filter(|[a, b]| nodes[*a].region != nodes[*b].region)
        } else {
            let Some(id) = self.to_split.pop() else { return Task::None };
            let other = self.apart.iter().copied().find(|other| nodes[*other].region == nodes[id].region);
            self.apart.push(id);
            other.filter(|other| *other != id).map(|other| [id, other])
        };
        let Some(from) = from else { return Task::None };
        self.visits += 2;
        for (side, flood) in self.floods.iter_mut().enumerate() {
            nodes[from[side]].visit = self.visits + side as u64;
            flood.clear();
            flood.push(from[side]);
        }
        Task::Racing { regions: from.map(|id| nodes[id].region), turn: 0 }
    }

    fn take_turn(&mut self, nodes: &mut Nodes, regions: [Region; 2], turn: usize) -> Task {
        let side = turn % 2;
        let (own, other) = (self.visits + side as u64, self.visits + 1 - side as u64);
        let Some(&id) = self.floods[side].get(turn / 2) else {
            self.splits += u64::from(regions[0] == regions[1]);
            let region = if regions[0] == regions[1] { self.fresh() } else { regions[1 - side] };
            return Task::Renumbering { flood: side, region };
        };
        for edge in 0..nodes[id].edges.len() {
            let next = nodes[id].edges[edge].to;
            let node = &mut nodes[next];
            if node.region == regions[side] && node.visit == other {
                return Task::None;
            } else if node.region == regions[side] && node.visit != own {
                node.visit = own;
                self.floods[side].push(next);
            }
        }
        Task::Racing { regions, turn: turn + 1 }
    }
}
