//! Chunk components, the abstract graph that joins them, and what can reach what.

mod flood;
mod graph;
mod label;
mod link_edges;
mod plugin;
mod regions;

use bevy::prelude::*;

pub use self::plugin::ComponentsPlugin;
pub(crate) use self::{
    flood::{Flood, FloodMode, Flooded, connected},
    graph::{Edge, Graph, NodeId},
    link_edges::Reach,
    regions::Region,
};
use crate::{
    grid::{Bits, NavGrid, tiles_of},
    once_map::OnceMap,
    rules::Mover,
};

/// The connected parts of each chunk, judged by terrain alone, and how they join: the abstract
/// graph that guides searches round lakes.
///
/// Each [`Mover`] gets its graph when it is first used. In an `App` a system calls
/// [`repair`](Self::repair) each tick. Between an edit of the terrain and its repair, questions
/// are answered without the graph: still rightly, but more slowly.
#[derive(Resource, Default)]
pub struct ChunkComponents {
    graphs: OnceMap<Mover, Graph>,
}

/// One connected part of a chunk. See [`ChunkComponents::in_chunk`].
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkComponent {
    /// Bit x of word y says whether it holds the chunk's tile (x, y).
    pub rows: [u32; 32],
    /// Its tile that lies nearest to the mean of them all.
    pub center: IVec2,
    /// What a tile costs on a way across it, along x and along y, as the abstract search sees it.
    pub cost: Vec2,
    /// The components that it touches: each a chunk, and a place in that chunk's list.
    pub neighbors: Vec<(IVec2, usize)>,
}

impl ChunkComponent {
    /// Whether it holds a tile of its chunk.
    pub fn contains(&self, tile: IVec2) -> bool {
        Bits(self.rows).contains(tile)
    }
}

impl ChunkComponents {
    /// Brings every graph up to date, at the cost of one relabelling for each chunk whose terrain changed.
    pub fn repair(&mut self, grid: &NavGrid) {
        self.graphs.values_mut().for_each(|graph| graph.repair(grid));
    }

    /// Does at once, as on a loading screen, the work that a mover's first searches would do.
    pub fn prepare(&mut self, grid: &NavGrid, mover: Mover) {
        self.repair(grid);
        self.graph(grid, mover);
        let ground = grid.ground(mover);
        grid.loaded_chunks().for_each(|chunk| _ = ground.board(ground.slot(chunk)));
    }

    /// The chunks that the last [`repair`](Self::repair) relabelled, once for each mover.
    pub fn just_repaired(&self) -> impl Iterator<Item = IVec2> {
        self.graphs.values().flat_map(|graph| &graph.relabelled).copied()
    }

    /// Whether the terrain and its links let a mover get from one tile to another, if obstacles
    /// are left out. The time does not depend on the distance or on the size of the world.
    pub fn terrain_connects(&self, grid: &NavGrid, mover: Mover, from: IVec2, to: IVec2) -> bool {
        let ground = grid.ground(mover);
        let Some(graph) = self.graph(grid, mover) else { return connected(ground, from, to, true) };
        let region = |tile| {
            let slot = ground.slot_of(tile);
            ground.terrain(slot).contains(tile).then(|| graph.region(graph.locate(ground, slot, tile)?)).flatten()
        };
        region(from).zip(region(to)).is_some_and(|(from, to)| graph.link_edges.reach([from]).contains(to))
    }

    /// The components of a chunk. Empty between an edit of the terrain and its repair.
    pub fn in_chunk(&self, grid: &NavGrid, mover: Mover, chunk: IVec2) -> Vec<ChunkComponent> {
        let Some(graph) = self.graph(grid, mover) else { return Vec::new() };
        let ground = grid.ground(mover);
        let slot = ground.slot(chunk);
        let describe = |((_, tiles), node): ((IVec2, Bits), &graph::Node)| {
            let mean = tiles.tiles().sum::<IVec2>() / tiles.len() as i32;
            let center = if tiles.contains(mean) {
                Some(mean)
            } else {
                tiles.tiles().min_by_key(|tile| tile.distance_squared(mean))
            };
            ChunkComponent {
                rows: tiles.0,
                center: tiles_of(chunk).min + center.unwrap_or(mean),
                cost: node.cost,
                neighbors: node
                    .edges
                    .iter()
                    .map(|edge| (graph.cell(edge.to.slot()).coord, edge.to.label().into()))
                    .collect(),
            }
        };
        label::split(ground.terrain(slot), ground.moves).zip(&graph.cell(slot).nodes).map(describe).collect()
    }

    /// Whether a chunk is all of a piece.
    pub(crate) fn is_whole(&self, grid: &NavGrid, mover: Mover, chunk: IVec2) -> bool {
        self.graph(grid, mover).is_some_and(|graph| graph.cell(grid.ground(mover).slot(chunk)).nodes.len() == 1)
    }

    /// A mover's graph, unless it is stale.
    pub(crate) fn graph(&self, grid: &NavGrid, mover: Mover) -> Option<&Graph> {
        let graph = grid.serves(mover).then(|| self.graphs.get_or_make(mover, || Graph::build(grid, mover)))?;
        (!grid.terrain_changed_since(graph.revision)).then_some(graph)
    }
}

/// The number of a tile's component, and how many its chunk has. It needs no graph.
#[cfg(feature = "panel")]
pub(crate) fn label_of(ground: crate::grid::Ground, tile: IVec2) -> Option<(usize, usize)> {
    let parts: Vec<_> = label::split(ground.terrain(ground.slot_of(tile)), ground.moves).collect();
    Some((parts.iter().position(|(_, tiles)| tiles.contains(tile))?, parts.len()))
}
