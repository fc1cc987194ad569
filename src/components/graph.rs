//! The component graph of one mover: a node for each connected part of each chunk.

use std::{collections::BTreeMap, sync::OnceLock};

use bevy::{math::prelude::*, utils::default};
use smallvec::SmallVec;

use super::{
    label::{self, Perimeter},
    regions::{Reach, Region, Regions},
};
use crate::{
    grid::{Bits, Change, Ground, LinkId, NavGrid, Revision, Sight, Slot, TileSet, coords::row_major, tiles_of},
    hash::{Map, Set},
    hierarchy::Clusters,
    rules::{Dir, Dirs, Mover, Moves},
};

/// A component: a chunk, and a label within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId(Slot, u16);

impl NodeId {
    #[inline]
    pub fn new(slot: Slot, label: u16) -> Self {
        Self(slot, label)
    }

    #[inline]
    pub fn slot(self) -> Slot {
        self.0
    }

    #[inline]
    pub fn label(self) -> u16 {
        self.1
    }
}

/// Where a component touches one in the next chunk, or a two-way link joins it to any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Edge {
    pub to: NodeId,
    /// `None` for a link. Diagonal only where a mover squeezes through the corner of a chunk.
    pub side: Option<Dir>,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub edges: SmallVec<[Edge; 4]>,
    /// One of its tiles, relative to the chunk.
    seed: IVec2,
    pub region: Region,
    /// The last flood of [`Regions`] that came by.
    pub visit: u64,
}

/// The components of one chunk.
#[derive(Clone, Debug, Default)]
pub(super) struct ChunkNodes {
    pub coord: IVec2,
    pub nodes: SmallVec<[Node; 1]>,
    perimeter: Perimeter,
}

#[derive(Default)]
pub(super) struct ChunkNodesBySlot(Vec<ChunkNodes>);

impl ChunkNodesBySlot {
    pub fn node(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.slot().index()].nodes[usize::from(id.label())]
    }
}

pub(crate) struct Graph {
    mover: Mover,
    moves: Moves,
    sight: Sight,
    pub(super) revision: Revision,
    cells: ChunkNodesBySlot,
    /// The slot that each chunk had when it was labelled; the grid may have freed it since.
    slots: Map<IVec2, Slot>,
    regions: Regions,
    /// The links of each chunk that had any when it was labelled.
    links_at: Map<u32, Vec<LinkId>>,
    /// The components at the ends of the links whose ends are open.
    two_way: Map<LinkId, [NodeId; 2]>,
    one_way: BTreeMap<LinkId, [NodeId; 2]>,
    /// Where one-way links lead from each region. Only a question across regions has it worked out.
    onward: OnceLock<Map<Region, Vec<Region>>>,
    pub clusters: Clusters,
    pub(super) relabelled: Vec<IVec2>,
}

impl Graph {
    pub fn build(grid: &NavGrid, mover: Mover, sight: Sight) -> Self {
        let ground = grid.ground(mover);
        let mut graph = Self {
            mover,
            moves: ground.moves,
            sight,
            revision: grid.revision(),
            cells: default(),
            slots: default(),
            regions: default(),
            links_at: default(),
            two_way: default(),
            one_way: default(),
            onward: default(),
            clusters: default(),
            relabelled: Vec::new(),
        };
        let mut chunks: Vec<_> = grid.loaded_chunks().collect();
        chunks.sort_unstable_by_key(row_major);
        graph.relabel_all(ground, &chunks);
        chunks.iter().filter(|_| sight == Sight::Lasting).for_each(|chunk| graph.clusters.add(&ground, *chunk));
        graph
    }

    pub fn repair(&mut self, grid: &NavGrid) {
        // A grid may get the profile only later, and adding one is no edit.
        if !grid.serves(self.mover) {
            return;
        }
        if grid.has_lasting_change_since(self.revision) {
            let (ground, sight) = (grid.ground(self.mover), self.sight);
            let counts = |change: &Change| if sight == Sight::Terrain { change.terrain } else { change.lasting };
            let Some(chunks) = grid.chunks_changed(self.revision, self.mover.extent().1, counts) else {
                return *self = Self::build(grid, self.mover, sight);
            };
            self.relabel_all(ground, &chunks);
            self.relabelled = chunks;
            for change in grid.changes_since(self.revision).into_iter().flatten() {
                if sight == Sight::Lasting && change.lasting {
                    self.clusters.suspect(&ground, change.area);
                }
            }
        }
        self.revision = grid.revision();
    }

    #[inline]
    pub(super) fn cell(&self, slot: Slot) -> &ChunkNodes {
        self.cells.0.get(slot.index()).unwrap_or(&self.cells.0[0])
    }

    /// The components that hold any of `tiles`, which are open, each with its share of them.
    pub fn spread(&self, ground: Ground, slot: Slot, tiles: Bits) -> impl Iterator<Item = (NodeId, Bits)> {
        let nodes = &self.cell(slot).nodes;
        let open = (nodes.len() != 1).then(|| ground.open(slot, self.sight));
        let mut rest = tiles & open.unwrap_or(Bits::FULL);
        std::iter::from_fn(move || {
            let seed = rest.tiles().next()?;
            let whole = open.map_or(Bits::FULL, |open| open.flood(&Bits::single(seed), self.moves));
            let label = nodes.iter().position(|node| whole.contains(node.seed))?;
            let share = rest & whole;
            rest = rest & !whole;
            Some((NodeId::new(slot, label as u16), share))
        })
    }

    /// The component of a tile, if it is open.
    fn locate(&self, ground: Ground, tile: IVec2) -> Option<NodeId> {
        let slot = ground.slot_of(tile);
        let (open, nodes) = (ground.open(slot, self.sight), &self.cell(slot).nodes);
        let whole = if nodes.len() > 1 { open.flood(&Bits::single(tile), self.moves) } else { Bits::FULL };
        let label = nodes.iter().position(|node| whole.contains(node.seed)).filter(|_| open.contains(tile))?;
        Some(NodeId::new(slot, label as u16))
    }

    pub fn region(&self, id: NodeId) -> Region {
        self.cell(id.slot()).nodes[usize::from(id.label())].region
    }

    /// The region of a tile, if it is open.
    pub fn region_of(&self, ground: Ground, tile: IVec2) -> Option<Region> {
        self.locate(ground, tile).map(|node| self.region(node))
    }

    /// One of some open tiles for each region that holds any.
    pub fn one_of_each_region(&self, ground: Ground, tiles: &TileSet) -> Vec<IVec2> {
        let (mut regions, mut chosen) = (Set::default(), Vec::new());
        for (chunk, tiles) in tiles.chunks() {
            for (_, share) in
                self.spread(ground, ground.slot(chunk), *tiles).filter(|(node, _)| regions.insert(self.region(*node)))
            {
                chosen.extend(share.tiles().next().map(|at| tiles_of(chunk).min + at));
            }
        }
        chosen
    }

    /// What can be reached from some tiles. Where the ground's overrides open a way, that may be less than it says.
    pub fn reach(&self, ground: Ground, from: impl IntoIterator<Item = IVec2>) -> Reach<'_> {
        let opened = ground.opened_area().into_iter().flat_map(|area| ground.chunks_under(area));
        let beside = opened.flat_map(|(_, slot)| &self.cell(slot).nodes).map(|node| node.region);
        Reach::new(self, from.into_iter().filter_map(|tile| self.region_of(ground, tile)).chain(beside))
    }

    pub(super) fn onward(&self, region: Region) -> &[Region] {
        let onward = self.onward.get_or_init(|| {
            let mut onward: Map<Region, Vec<Region>> = default();
            for [from, to] in self.one_way.values().map(|ends| ends.map(|end| self.region(end))) {
                onward.entry(from).or_default().extend((from != to).then_some(to));
            }
            onward
        });
        onward.get(&region).map_or(&[], Vec::as_slice)
    }

    fn relabel_all(&mut self, ground: Ground, chunks: &[IVec2]) {
        self.cells.0.resize_with(ground.slot_count(), ChunkNodes::default);
        let loaded_slot = |coord| Some(ground.slot(coord)).filter(|&slot| ground.is_loaded(slot));
        let renumbered = self.regions.renumbered;
        // Slots that have changed hands are emptied first, so that no node has an edge to a stranger.
        for &coord in chunks {
            if let Some(&old) = self.slots.get(&coord).filter(|&&old| Some(old) != loaded_slot(coord)) {
                self.evict(old);
                self.slots.remove(&coord);
            }
        }
        for &coord in chunks {
            if let Some(slot) = loaded_slot(coord) {
                self.slots.insert(coord, slot);
                self.relabel(ground, coord, slot);
            }
        }
        if self.regions.renumbered != renumbered {
            self.onward.take();
        }
    }

    fn neighbours(&self, slot: Slot) -> SmallVec<[NodeId; 16]> {
        let all = self.cell(slot).nodes.iter().flat_map(|node| &node.edges).map(|edge| edge.to);
        all.filter(|other| other.slot() != slot).collect()
    }

    fn evict(&mut self, slot: Slot) {
        let neighbours = self.neighbours(slot);
        self.remove_links(slot);
        self.cells.0[slot.index()] = default();
        self.clusters.forget_slot(slot);
        for &neighbour in &neighbours {
            self.cells.node(neighbour).edges.retain(|edge| edge.to.slot() != slot);
        }
        self.regions.split(&mut self.cells, neighbours);
    }

    fn relabel(&mut self, ground: Ground, coord: IVec2, slot: Slot) {
        let open = ground.open(slot, self.sight);
        let components: SmallVec<[_; 2]> = label::split(open, self.moves).collect();
        let mut touched = self.neighbours(slot);
        let had_links = self.remove_links(slot);
        let (cell, perimeter) = (&mut self.cells.0[slot.index()], label::perimeter(open, &components));
        let changed = |side: Dir| !cell.perimeter.same_side(&perimeter, side);
        let squeezes = self.moves == Moves::Squeeze;
        let is_stale = |side: &Dir| match side.is_diagonal() {
            true => squeezes && (changed(side.turned(1)) || changed(side.turned(-1))),
            false => changed(*side),
        };
        let sides: SmallVec<[_; 8]> = Dirs::ALL.filter(is_stale).collect();

        // A label keeps its node, and so its edges on the sides that did not change.
        let inner_changed = cell.nodes.len() != components.len();
        cell.coord = coord;
        cell.perimeter = perimeter;
        cell.nodes.resize_with(components.len(), || Node {
            edges: SmallVec::new(),
            seed: IVec2::ZERO,
            region: self.regions.fresh(),
            visit: 0,
        });
        cell.nodes.iter_mut().zip(&components).for_each(|(node, (seed, _))| node.seed = *seed);
        let has_links = self.add_links(ground, slot);
        if sides.is_empty() && !inner_changed && !had_links && !has_links {
            return;
        }
        for side in sides {
            self.relink(slot, side, ground.neighbour(slot, side));
        }
        let own = (0..components.len() as u16).map(|label| NodeId::new(slot, label));
        self.regions.merge(&mut self.cells, own.clone());
        touched.insert_many(0, own);
        self.regions.split(&mut self.cells, touched);
    }

    /// Takes out the links that start or end in a chunk, and returns whether it had any.
    fn remove_links(&mut self, slot: Slot) -> bool {
        let Some(links) = self.links_at.remove(&slot.0) else { return false };
        for link in links {
            if self.one_way.remove(&link).is_some() {
                self.onward.take();
            }
            for [from, to] in self.two_way.remove(&link).into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
                let edges = &mut self.cells.node(from).edges;
                edges.iter().position(|edge| *edge == Edge { to, side: None }).inspect(|at| _ = edges.swap_remove(*at));
            }
        }
        true
    }

    /// Puts them in, and returns whether it has any. If the chunk at the other end is yet to be
    /// relabelled, the link may join the wrong component until then.
    fn add_links(&mut self, ground: Ground, slot: Slot) -> bool {
        let mut edges: Vec<_> = ground.link_edges_at(slot).collect();
        edges.dedup_by_key(|edge| edge.link);
        for edge in &edges {
            self.links_at.entry(slot.0).or_default().push(edge.link);
            let [Some(from), Some(to)] = [edge.from, edge.to].map(|end| self.locate(ground, end)) else { continue };
            // The other chunk may not have been labelled with this link yet.
            let other = if from.slot() == slot { to.slot() } else { from.slot() };
            if self.links_at.get(&other.0).is_none_or(|links| links.binary_search(&edge.link).is_err()) {
                continue;
            }
            if edge.two_way {
                self.two_way.insert(edge.link, [from, to]);
                self.cells.node(from).edges.push(Edge { to, side: None });
                self.cells.node(to).edges.push(Edge { to: from, side: None });
            } else {
                self.one_way.insert(edge.link, [from, to]);
                self.onward.take();
            }
        }
        !edges.is_empty()
    }

    /// Rebuilds the edges across one border.
    fn relink(&mut self, slot: Slot, side: Dir, other: Slot) {
        for (slot, side) in [(slot, side), (other, side.opposite())] {
            self.cells.0[slot.index()]
                .nodes
                .iter_mut()
                .for_each(|node| node.edges.retain(|edge| edge.side != Some(side)));
        }
        for (label, other_label) in self.cell(slot).perimeter.touching(side, &self.cell(other).perimeter, self.moves) {
            let (here, there) = (NodeId::new(slot, label), NodeId::new(other, other_label));
            self.cells.node(here).edges.push(Edge { to: there, side: Some(side) });
            self.cells.node(there).edges.push(Edge { to: here, side: Some(side.opposite()) });
        }
    }
}
