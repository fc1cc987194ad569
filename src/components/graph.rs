//! The abstract graph of one mover: a node for each component of each chunk.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    label::{self, Perimeter},
    link_edges::LinkEdges,
    regions::{Region, Regions},
};
use crate::{
    grid::{
        Bits, Ground, NavGrid, Revision, Slot,
        coords::{chunk_of, row_major},
        ones,
    },
    hash::Map,
    rules::{Dir, Dirs, Mover, Moves},
};

/// A component: a chunk, and a label within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(u64);

impl NodeId {
    #[inline]
    pub fn new(slot: Slot, label: u16) -> Self {
        Self(u64::from(slot.0) | (u64::from(label) << 32))
    }

    #[inline]
    pub fn slot(self) -> Slot {
        Slot(self.0 as u32)
    }

    #[inline]
    pub fn label(self) -> u16 {
        (self.0 >> 32) as u16
    }
}

/// Where a component touches one in the next chunk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub to: NodeId,
    /// Diagonal only where a mover squeezes through the corner of a chunk.
    pub side: Dir,
    /// The rows or columns in which the border can be crossed.
    pub lanes: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Sorted by side and label, so that a repaired graph is searched like a fresh one.
    pub edges: SmallVec<[Edge; 4]>,
    /// The least that a tile costs on a way across it, along x and along y.
    pub cost: Vec2,
    /// One of its tiles, relative to the chunk.
    pub seed: IVec2,
    pub(super) region: Region,
    pub(super) visit: u64,
}

/// The components of one chunk.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChunkNodes {
    pub coord: IVec2,
    pub nodes: SmallVec<[Node; 1]>,
    pub(super) perimeter: Perimeter,
}

impl ChunkNodes {
    /// The label of the tile by which a step toward `dir` enters this chunk.
    #[inline]
    pub fn entered(&self, tile: IVec2, dir: Dir) -> u16 {
        if self.nodes.len() > 1 { self.perimeter.entered(tile, dir) } else { 0 }
    }
}

/// ChunkNodesBySlot by the grid's slots.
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
    pub(super) revision: Revision,
    cells: ChunkNodesBySlot,
    /// The slot that each cell had when it was labelled; the grid may have freed it since.
    slots: Map<IVec2, Slot>,
    regions: Regions,
    pub link_edges: LinkEdges,
    pub(super) relabelled: Vec<IVec2>,
}

impl Graph {
    pub fn build(grid: &NavGrid, mover: Mover) -> Self {
        let mut graph = Self {
            mover,
            moves: grid.profile(mover.profile).moves(),
            revision: grid.revision(),
            cells: ChunkNodesBySlot::default(),
            slots: Map::default(),
            regions: Regions::default(),
            link_edges: LinkEdges::default(),
            relabelled: Vec::new(),
        };
        let mut chunks: Vec<_> = grid.loaded_chunks().collect();
        chunks.sort_unstable_by_key(row_major);
        graph.relabel_all(grid, chunks);
        graph.relabelled = Vec::new();
        graph
    }

    pub fn repair(&mut self, grid: &NavGrid) {
        self.relabelled.clear();
        // A grid may get the profile only later, and adding one is no edit.
        if !grid.serves(self.mover) {
            return;
        }
        if grid.terrain_changed_since(self.revision) {
            match grid.chunks_changed(self.revision, self.mover.extent().1, |change| change.terrain) {
                Some(chunks) => self.relabel_all(grid, chunks),
                None => *self = Self::build(grid, self.mover),
            }
        }
        self.revision = grid.revision();
    }

    #[inline]
    pub fn cell(&self, slot: Slot) -> &ChunkNodes {
        self.cells.0.get(slot.index()).unwrap_or(&self.cells.0[0])
    }

    /// `None` for a node that has gone since its id was taken.
    #[inline]
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.cell(id.slot()).nodes.get(usize::from(id.label()))
    }

    /// The component of a tile whose terrain is open.
    pub fn locate(&self, ground: Ground, slot: Slot, tile: IVec2) -> Option<NodeId> {
        let nodes = &self.cell(slot).nodes;
        if nodes.len() == 1 {
            return Some(NodeId::new(slot, 0));
        }
        let tiles = ground.terrain(slot).flood(&Bits::single(tile), self.moves);
        nodes.iter().position(|node| tiles.contains(node.seed)).map(|label| NodeId::new(slot, label as u16))
    }

    /// The components that hold any of `tiles`, whose terrain is open, each with its share of them.
    pub fn spread(&self, ground: Ground, slot: Slot, tiles: Bits) -> impl Iterator<Item = (NodeId, Bits)> {
        let nodes = &self.cell(slot).nodes;
        let terrain = (nodes.len() != 1).then(|| ground.terrain(slot));
        let mut rest = tiles;
        std::iter::from_fn(move || {
            let seed = rest.tiles().next()?;
            let whole = terrain.map_or(Bits::FULL, |terrain| terrain.flood(&Bits::single(seed), self.moves));
            let label = nodes.iter().position(|node| whole.contains(node.seed))?;
            let share = rest & whole;
            rest = rest & !whole;
            Some((NodeId::new(slot, label as u16), share))
        })
    }

    pub fn region(&self, id: NodeId) -> Option<Region> {
        self.node(id).map(|node| node.region)
    }

    fn relabel_all(&mut self, grid: &NavGrid, chunks: Vec<IVec2>) {
        let ground = grid.ground(self.mover);
        self.cells.0.resize_with(ground.slot_count(), ChunkNodes::default);
        let loaded_slot = |coord| Some(ground.slot(coord)).filter(|&slot| ground.is_loaded(slot));
        // Slots that have changed hands are emptied first, so that no cell links to a stranger.
        for &coord in &chunks {
            if let Some(&old) = self.slots.get(&coord).filter(|&&old| Some(old) != loaded_slot(coord)) {
                self.evict(old);
                self.slots.remove(&coord);
            }
        }
        for &coord in &chunks {
            if let Some(slot) = loaded_slot(coord) {
                self.slots.insert(coord, slot);
                self.relabel(ground, coord, slot);
            }
        }
        let mut link_edges = std::mem::take(&mut self.link_edges);
        link_edges
            .rebuild(self, ground, |tile| chunks.binary_search_by_key(&row_major(&chunk_of(tile)), row_major).is_ok());
        self.link_edges = link_edges;
        self.relabelled = chunks;
    }

    fn evict(&mut self, slot: Slot) {
        let cell = std::mem::take(&mut self.cells.0[slot.index()]);
        let neighbours: Vec<_> = cell.nodes.iter().flat_map(|node| &node.edges).map(|edge| edge.to).collect();
        for &neighbour in &neighbours {
            self.cells.node(neighbour).edges.retain(|edge| edge.to.slot() != slot);
        }
        self.regions.split(&mut self.cells, neighbours);
    }

    fn relabel(&mut self, ground: Ground, coord: IVec2, slot: Slot) {
        let open = ground.terrain(slot);
        let components: SmallVec<[_; 2]> = label::split(open, self.moves).collect();
        let cell = &mut self.cells.0[slot.index()];
        let mut touched: SmallVec<[_; 16]> =
            cell.nodes.iter().flat_map(|node| &node.edges).map(|edge| edge.to).collect();
        let old = std::mem::replace(&mut cell.perimeter, label::perimeter(open, &components));
        let changed = |side: Dir| !cell.perimeter.same_side(&old, side);
        let squeezes = self.moves == Moves::Squeeze;
        let sides: SmallVec<[_; 8]> = Dirs::ALL
            .filter(|side| {
                if side.is_diagonal() {
                    squeezes && (changed(side.turned(1)) || changed(side.turned(-1)))
                } else {
                    changed(*side)
                }
            })
            .collect();

        // A label keeps its node, and so its edges on the sides that did not change.
        let inner_changed = cell.nodes.len() != components.len();
        cell.coord = coord;
        cell.nodes.resize_with(components.len(), || Node {
            edges: SmallVec::new(),
            cost: Vec2::ZERO,
            seed: IVec2::ZERO,
            region: self.regions.fresh(),
            visit: 0,
        });
        for (node, (seed, tiles)) in cell.nodes.iter_mut().zip(&components) {
            (node.seed, node.cost) = (*seed, crossing_cost(ground, slot, tiles));
        }
        if sides.is_empty() && !inner_changed {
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

    /// Rebuilds the edges across one border.
    fn relink(&mut self, slot: Slot, side: Dir, other: Slot) {
        for (slot, side) in [(slot, side), (other, side.opposite())] {
            self.cells.0[slot.index()].nodes.iter_mut().for_each(|node| node.edges.retain(|edge| edge.side != side));
        }
        for (label, other_label, lanes) in self.crossings(slot, side, other) {
            let (here, there) = (NodeId::new(slot, label), NodeId::new(other, other_label));
            for (from, to, side) in [(here, there, side), (there, here, side.opposite())] {
                let edges = &mut self.cells.node(from).edges;
                match edges
                    .binary_search_by_key(&(side.index(), to.label()), |edge| (edge.side.index(), edge.to.label()))
                {
                    Ok(at) => edges[at].lanes |= lanes,
                    Err(at) => edges.insert(at, Edge { to, side, lanes }),
                }
            }
        }
    }

    /// The pairs of labels that touch across a border, with the lanes in which they do.
    fn crossings(&self, slot: Slot, side: Dir, other: Slot) -> SmallVec<[(u16, u16, u32); 8]> {
        let (here, there) = (&self.cell(slot).perimeter, &self.cell(other).perimeter);
        let mut found = SmallVec::new();
        if side.is_diagonal() {
            let corner = |perimeter: &Perimeter, toward: IVec2| {
                let (side, lane) =
                    (if toward.x > 0 { Dir::EAST } else { Dir::WEST }, if toward.y > 0 { 31 } else { 0 });
                ((perimeter.open[side.side()] >> lane) & 1 == 1).then(|| perimeter.label(side, lane))
            };
            found.extend(corner(here, side.offset()).zip(corner(there, -side.offset())).map(|(a, b)| (a, b, 1)));
            return found;
        }
        let (mine, theirs) = (here.open[side.side()], there.open[side.opposite().side()]);
        let slants: &[i32] = if self.moves == Moves::Squeeze { &[0, 1, -1] } else { &[0] };
        for &slant in slants {
            let mut lanes = mine & if slant < 0 { theirs << 1 } else { theirs >> slant };
            // Along a run of open lanes neither label changes.
            while let Some(first) = ones(lanes).next() {
                let run = lanes & !lanes.wrapping_add(1 << first);
                let both = run | if slant < 0 { run >> 1 } else { run << slant };
                found.push((here.label(side, first), there.label(side.opposite(), first + slant), both));
                lanes &= !run;
            }
        }
        found
    }
}

/// For each axis, the mean over the columns or rows of their cheapest tile. So a road is cheap
/// along its length only, and a swamp is dear only where it cannot be walked round.
fn crossing_cost(ground: Ground, slot: Slot, tiles: &Bits) -> Vec2 {
    let mut kinds: SmallVec<[_; 4]> = ground.kinds(slot).collect();
    kinds.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let [(cheapest, _), ..] = kinds[..]
        && kinds.iter().all(|(cost, _)| *cost == cheapest)
    {
        return Vec2::splat(cheapest);
    }
    let (mut crossed, mut total) = (UVec2::ZERO, Vec2::ZERO);
    let count = |lanes: UVec2| lanes.map(u32::count_ones).as_vec2();
    for (cost, kind) in kinds {
        let share = *tiles & *kind;
        let lanes = uvec2(share.0.iter().fold(0, |columns, row| columns | row), share.rows_in_use());
        total += count(lanes & !crossed) * cost;
        crossed |= lanes;
    }
    total / count(crossed)
}
