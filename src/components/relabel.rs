//! Brings the nodes and edges of one chunk into line with the grid, and lists what that means for regions.

use bevy::{math::prelude::*, utils::default};
use smallvec::SmallVec;

use super::{
    Graph,
    label::ChunkLabels,
    nodes::{Edge, NodeId},
};
use crate::{
    budget::Budget,
    grid::{Bits, Ground},
    rules::{Dir, Dirs, Moves},
};

/// Units of work for a chunk, for each tile of the mover's width past the first, and for each component.
pub(super) const CHUNK_WORK: u64 = 60;
const WIDTH_WORK: u64 = 20;
const COMPONENT_WORK: u64 = 40;

type Neighbours = SmallVec<[NodeId; 8]>;

impl Graph {
    pub(super) fn relabel(&mut self, ground: &Ground, chunk: IVec2, budget: &mut Budget) {
        let (slot, number) = (ground.slot(chunk), self.nodes.claim(chunk));
        let is_loaded = ground.is_loaded(slot);
        let labels =
            ChunkLabels::new(if is_loaded { ground.open(slot, self.sight) } else { Bits::EMPTY }, ground.moves);
        budget
            .spend(CHUNK_WORK + WIDTH_WORK * u64::from(self.mover.size - 1) + COMPONENT_WORK * u64::from(labels.count));

        let cell = &mut self.nodes.cells[number as usize];
        if cell.slot != slot || !is_loaded {
            self.clusters.forget_slot(std::mem::replace(&mut cell.slot, slot));
        }
        let changed = |side: Dir| !cell.labels.same_side(&labels, side);
        let is_stale = |side: &Dir| match side.is_diagonal() {
            true => ground.moves == Moves::Squeeze && (changed(side.turned(1)) || changed(side.turned(-1))),
            false => changed(*side),
        };
        let sides: SmallVec<[_; 8]> = Dirs::ALL.filter(is_stale).collect();
        let has_links = !cell.links.is_empty() || ground.link_edges_at(slot).next().is_some();
        let is_same = sides.is_empty() && cell.labels.count == labels.count && !has_links;
        self.joins += u64::from(has_links || cell.nodes.iter().any(|node| node.region != cell.nodes[0].region));
        cell.labels = labels;
        if !is_same {
            self.reconnect(ground, number, &sides);
        }
        if !is_loaded {
            self.nodes.release(chunk);
        }
    }

    /// A label keeps its node, and so its edges on the sides that did not change.
    fn reconnect(&mut self, ground: &Ground, number: u32, sides: &[Dir]) {
        let old = &self.nodes.cells[number as usize].nodes;
        let was_in = old.first().map(|node| node.region);
        let before: SmallVec<[Neighbours; 2]> =
            old.iter().map(|node| node.edges.iter().map(|it| it.to).collect()).collect();
        self.remove_links(number);
        let cell = &mut self.nodes.cells[number as usize];
        cell.nodes.resize_with(cell.labels.count.into(), default);
        self.regions.splits += u64::from(usize::from(cell.labels.count) > before.len() && !before.is_empty());
        let own = (0..cell.labels.count).map(|label| NodeId(number, label));
        sides.iter().for_each(|side| self.relink(number, *side, ground.moves));
        self.add_links(ground, number);

        for id in own.clone() {
            let outside = self.nodes[id].edges.iter().find(|edge| edge.to.0 != number);
            self.nodes[id].region = outside.map_or_else(|| self.regions.fresh(), |edge| self.nodes[edge.to].region);
        }
        for id in own.clone() {
            let (node, nodes) = (&self.nodes[id], &self.nodes);
            let strangers = node.edges.iter().filter(|edge| nodes[edge.to].region != node.region);
            self.regions.to_merge.extend(strangers.map(|edge| [id, edge.to]));
            self.joins += u64::from(!self.regions.to_merge.is_empty() || was_in != Some(node.region));
        }
        // A region can only have come apart where the neighbours of an old component have no new one in common.
        let touches = |id: &NodeId, other: NodeId| self.nodes[*id].edges.iter().any(|edge| edge.to == other);
        let has_inner_link = before.iter().flatten().any(|other| other.0 == number);
        for neighbours in &before {
            let outside = neighbours.iter().copied().filter(|other| other.0 != number);
            if has_inner_link || !own.clone().any(|id| outside.clone().all(|other| touches(&id, other))) {
                for part in outside.map(|other| own.clone().find(|id| touches(id, other)).unwrap_or(other)) {
                    let parts = &mut self.regions.to_split;
                    parts.extend((!parts.contains(&part)).then_some(part));
                }
            }
        }
    }

    /// Takes out the links that start or end in a chunk.
    fn remove_links(&mut self, number: u32) {
        for link in std::mem::take(&mut self.nodes.cells[number as usize].links) {
            self.one_way.remove(&link);
            for [from, to] in self.two_way.remove(&link).into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
                let edges = &mut self.nodes[from].edges;
                edges.iter().position(|edge| *edge == Edge { to, side: None }).inspect(|at| _ = edges.swap_remove(*at));
            }
        }
    }

    /// If the chunk at a link's other end is yet to be relabelled, it may join the wrong component until then.
    fn add_links(&mut self, ground: &Ground, number: u32) {
        let cell = &mut self.nodes.cells[number as usize];
        let mut edges: Vec<_> = ground.link_edges_at(cell.slot).filter(|_| cell.labels.count > 0).collect();
        edges.dedup_by_key(|edge| edge.link);
        cell.links = edges.iter().map(|edge| edge.link).collect();
        for edge in edges {
            let [Some(from), Some(to)] = [edge.from, edge.to].map(|end| self.locate(end)) else { continue };
            // The other chunk may not have been labelled with this link yet.
            let other = if from.0 == number { to.0 } else { from.0 };
            if self.nodes.cells[other as usize].links.binary_search(&edge.link).is_err() {
                continue;
            }
            if edge.two_way {
                self.two_way.insert(edge.link, [from, to]);
                self.nodes[from].edges.push(Edge { to, side: None });
                self.nodes[to].edges.push(Edge { to: from, side: None });
            } else {
                self.one_way.insert(edge.link, [from, to]);
            }
        }
    }

    /// Rebuilds the edges across one border.
    fn relink(&mut self, number: u32, side: Dir, moves: Moves) {
        let Some(other) = self.nodes.number(self.nodes.cells[number as usize].chunk + side.offset()) else { return };
        for (number, side) in [(number, side), (other, side.opposite())] {
            let nodes = self.nodes.cells[number as usize].nodes.iter_mut();
            nodes.for_each(|node| node.edges.retain(|edge| edge.side != Some(side)));
        }
        let [own, beyond] = [number, other].map(|number| &self.nodes.cells[number as usize].labels);
        for (label, other_label) in own.touching(side, beyond, moves) {
            let (here, there) = (NodeId(number, label), NodeId(other, other_label));
            self.nodes[here].edges.push(Edge { to: there, side: Some(side) });
            self.nodes[there].edges.push(Edge { to: here, side: Some(side.opposite()) });
        }
    }
}
