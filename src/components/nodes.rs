//! Where the component graph keeps its nodes: a list for each chunk.

use std::ops::{Index, IndexMut};

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{label::ChunkLabels, regions::Region};
use crate::{
    grid::{LinkId, Slot},
    hash::Map,
    memory::{Garbage, estimate},
    rules::Dir,
};

/// A component: the number of its chunk's [`Cell`], and its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NodeId(pub u32, pub u16);

/// Where a component touches one in the next chunk, or a two-way link joins it to any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Edge {
    pub to: NodeId,
    /// `None` for a link. Diagonal only where a mover squeezes through the corner of a chunk.
    pub side: Option<Dir>,
}

#[derive(Debug, Default)]
pub(super) struct Node {
    pub edges: SmallVec<[Edge; 4]>,
    pub region: Region,
    /// The last flood that came by.
    pub visit: u64,
}

/// A chunk as it was when it was labelled.
#[derive(Debug, Default)]
pub(super) struct Cell {
    pub chunk: IVec2,
    pub slot: Slot,
    pub labels: ChunkLabels,
    pub nodes: SmallVec<[Node; 1]>,
    pub links: Box<[LinkId]>,
}

/// It numbers chunks by itself, since the grid may free their slots while a repair is paused.
#[derive(Default)]
pub(super) struct Nodes {
    pub cells: Vec<Cell>,
    numbers: Map<IVec2, u32>,
    free: Vec<u32>,
}

impl Nodes {
    #[inline]
    pub fn number(&self, chunk: IVec2) -> Option<u32> {
        self.numbers.get(&chunk).copied()
    }

    #[inline]
    pub fn cell(&self, chunk: IVec2) -> Option<&Cell> {
        self.number(chunk).map(|number| &self.cells[number as usize])
    }

    /// A chunk's number, which it is given if it has none.
    pub fn claim(&mut self, chunk: IVec2) -> u32 {
        *self.numbers.entry(chunk).or_insert_with(|| {
            let number = self.free.pop().unwrap_or(self.cells.len() as u32);
            self.cells.resize_with(self.cells.len().max(number as usize + 1), Cell::default);
            self.cells[number as usize].chunk = chunk;
            number
        })
    }

    /// For a chunk that has no nodes left.
    pub fn release(&mut self, chunk: IVec2) {
        self.free.extend(self.numbers.remove(&chunk));
    }

    pub fn discard(self, garbage: &mut Garbage) {
        garbage.add(self.cells, 10);
    }

    pub fn memory(&self) -> usize {
        let heap =
            |Cell { labels, nodes, .. }: &Cell| labels.memory() + usize::from(nodes.spilled()) * size_of_val(&**nodes);
        let tables = self.cells.capacity() * size_of::<Cell>() + self.numbers.capacity() * size_of::<(IVec2, u32)>();
        tables + estimate(self.cells.len(), |number| heap(&self.cells[number]))
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    #[inline]
    fn index(&self, NodeId(cell, label): NodeId) -> &Node {
        &self.cells[cell as usize].nodes[usize::from(label)]
    }
}

impl IndexMut<NodeId> for Nodes {
    #[inline]
    fn index_mut(&mut self, NodeId(cell, label): NodeId) -> &mut Node {
        &mut self.cells[cell as usize].nodes[usize::from(label)]
    }
}
