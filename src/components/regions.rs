//! Keeps a number on each node that it shares with exactly the nodes that it is connected to.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::graph::{ChunkNodesBySlot, Graph, NodeId};
use crate::{
    grid::{Bits, Ground, Slot},
    hash::Set,
};

/// A connected part of the component graph, one-way links left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region(pub(super) u64);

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

    /// Those of some open tiles of a chunk that can be reached.
    pub fn among(&self, ground: Ground, slot: Slot, tiles: Bits) -> Bits {
        let (mut reached, mut unknown) = (Bits::EMPTY, tiles);
        for (node, share) in self.graph.spread(ground, slot, tiles) {
            unknown = unknown & !share;
            if self.contains(self.graph.region(node)) {
                reached |= share;
            }
        }
        // Tiles that only an override opens have no component.
        reached | unknown
    }

    fn follow_links(&self) -> Set<Region> {
        let (mut further, mut pending) = (Set::default(), self.own.clone());
        while let Some(region) = pending.pop() {
            pending.extend(self.graph.onward(region).iter().copied().filter(|next| further.insert(*next)));
        }
        further
    }
}

/// Merges and splits both race two floods and renumber the one that ends first, so each costs in
/// proportion to the smaller part.
#[derive(Default)]
pub(super) struct Regions {
    regions: u64,
    visits: u64,
    /// How often nodes have changed their region.
    pub renumbered: u64,
    floods: [Vec<NodeId>; 2],
}

impl Regions {
    pub fn fresh(&mut self) -> Region {
        self.regions += 1;
        Region(self.regions)
    }

    /// Joins the regions on the two ends of every edge of `nodes`.
    pub fn merge(&mut self, cells: &mut ChunkNodesBySlot, nodes: impl Iterator<Item = NodeId>) {
        for id in nodes {
            for edge in 0..cells.node(id).edges.len() {
                let ends = [id, cells.node(id).edges[edge].to];
                let regions = ends.map(|end| cells.node(end).region);
                if regions[0] != regions[1]
                    && let Some(smaller) = self.race(cells, ends)
                {
                    self.renumber(cells, smaller, regions[1 - smaller]);
                }
            }
        }
    }

    /// Separates regions that have come apart. Each of the parts must hold one of `nodes`.
    pub fn split(&mut self, cells: &mut ChunkNodesBySlot, nodes: impl IntoIterator<Item = NodeId>) {
        let mut apart: SmallVec<[NodeId; 8]> = SmallVec::new();
        for id in nodes {
            let region = cells.node(id).region;
            if let Some(&other) = apart.iter().find(|&&other| cells.node(other).region == region) {
                let Some(smaller) = self.race(cells, [id, other]) else { continue };
                let fresh = self.fresh();
                self.renumber(cells, smaller, fresh);
            }
            apart.push(id);
        }
    }

    /// Floods from two nodes in turn, each within its region. Returns the flood that ran out, or
    /// `None` if they met.
    fn race(&mut self, cells: &mut ChunkNodesBySlot, from: [NodeId; 2]) -> Option<usize> {
        if from[0] == from[1] {
            return None;
        }
        self.visits += 2;
        let marks = [self.visits - 1, self.visits];
        let regions = from.map(|id| cells.node(id).region);
        for side in 0..2 {
            cells.node(from[side]).visit = marks[side];
            self.floods[side].clear();
            self.floods[side].push(from[side]);
        }
        for turn in 0.. {
            let side = turn % 2;
            let Some(&id) = self.floods[side].get(turn / 2) else { return Some(side) };
            for edge in 0..cells.node(id).edges.len() {
                let next = cells.node(id).edges[edge].to;
                let node = cells.node(next);
                if node.region != regions[side] || node.visit == marks[side] {
                    continue;
                }
                if node.visit == marks[1 - side] {
                    return None;
                }
                node.visit = marks[side];
                self.floods[side].push(next);
            }
        }
        None
    }

    fn renumber(&mut self, cells: &mut ChunkNodesBySlot, flood: usize, region: Region) {
        self.renumbered += 1;
        self.floods[flood].iter().for_each(|&id| cells.node(id).region = region);
    }
}
