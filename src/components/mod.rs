//! Chunk components, the graph that joins them, and what can reach what.

mod flood;
mod graph;
mod label;
mod plugin;
mod regions;

use std::sync::{Arc, Mutex, PoisonError};

use bevy::prelude::*;

pub use self::plugin::ComponentsPlugin;
pub(crate) use self::{
    flood::{Flood, Flooded},
    graph::Graph,
    regions::Reach,
};
use crate::{
    grid::{
        Bits, Board, NavGrid, Sight,
        coords::{SIDE, row_major},
        tiles_of,
    },
    once_map::OnceMap,
    rules::Mover,
};

/// The hierarchy over a [`NavGrid`]: the connected parts of each chunk, which tell what can reach
/// what, and the portals between chunks, which guide searches.
///
/// It sees all that stands still: terrain, costs, links, and obstacles that do not keep moving. Each
/// [`Mover`] gets its own when it is first used. The first question after an edit repairs it, unless
/// [`repair`](Self::repair) has, which in an `App` a system calls each tick.
#[derive(Resource, Default)]
pub struct ChunkComponents {
    /// A reader holds the lock only to repair a graph and to take a handle on it.
    graphs: OnceMap<(Mover, Sight), Mutex<Arc<Graph>>>,
}

/// One connected part of a chunk. See [`ChunkComponents::in_chunk`].
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkComponent {
    /// Bit x of word y says whether it holds the chunk's tile (x, y).
    pub rows: [u32; SIDE],
    /// Its tile that lies nearest to the mean of them all.
    pub center: IVec2,
    /// What a tile costs on a way across it, along x and along y: the mean of the cheapest of each column, and of each row.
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
    /// Brings every mover's hierarchy up to date, at the cost of one relabelling for each chunk that was edited.
    pub fn repair(&mut self, grid: &NavGrid) {
        for graph in self.graphs.values_mut() {
            if let Some(graph) = Arc::get_mut(graph.get_mut().unwrap_or_else(PoisonError::into_inner)) {
                graph.relabelled.clear();
                graph.repair(grid);
            }
        }
    }

    /// Does at once, as on a loading screen, the work on each chunk that a mover's first searches would do.
    pub fn prepare(&mut self, grid: &NavGrid, mover: Mover) {
        self.repair(grid);
        if let Some(graph) = self.graph(grid, mover, Sight::Lasting) {
            let (ground, mut chunks) = (grid.ground(mover), grid.loaded_chunks().collect::<Vec<_>>());
            // Neighbours then lie near each other in memory.
            chunks.sort_unstable_by_key(row_major);
            chunks.into_iter().for_each(|chunk| graph.clusters.prepare(&ground, chunk));
        }
    }

    /// The chunks that the last [`repair`](Self::repair) relabelled, once for each mover.
    pub fn just_repaired(&self) -> impl Iterator<Item = IVec2> {
        self.graphs.values().flat_map(|graph| graph.lock().unwrap_or_else(PoisonError::into_inner).relabelled.clone())
    }

    /// Whether the terrain and its links let a mover get from one tile to another, if obstacles
    /// are left out. The time does not depend on the distance or on the size of the world.
    pub fn terrain_connects(&self, grid: &NavGrid, mover: Mover, from: IVec2, to: IVec2) -> bool {
        self.connects_by(Sight::Terrain, grid, mover, [from, to])
    }

    /// The same with walls, gates and all other obstacles, but for those that keep moving.
    pub fn connects(&self, grid: &NavGrid, mover: Mover, from: IVec2, to: IVec2) -> bool {
        self.connects_by(Sight::Lasting, grid, mover, [from, to])
    }

    fn connects_by(&self, sight: Sight, grid: &NavGrid, mover: Mover, [from, to]: [IVec2; 2]) -> bool {
        let (ground, Some(graph)) = (grid.ground(mover), self.graph(grid, mover, sight)) else { return false };
        graph.region_of(ground, to).is_some_and(|to| graph.reach(ground, [from]).contains(to))
    }

    /// The components of a chunk, among all that stands still.
    pub fn in_chunk(&self, grid: &NavGrid, mover: Mover, chunk: IVec2) -> Vec<ChunkComponent> {
        let (ground, Some(graph)) = (grid.ground(mover), self.graph(grid, mover, Sight::Lasting)) else {
            return Vec::new();
        };
        let slot = ground.slot(chunk);
        let board = ground.lasting_board(slot);
        let describe = |((seed, tiles), node): ((IVec2, Bits), &graph::Node)| {
            let mean = tiles.tiles().sum::<IVec2>() / tiles.len() as i32;
            let nearest = || tiles.tiles().min_by_key(|tile| tile.distance_squared(mean)).unwrap_or(seed);
            let touching = node.edges.iter().filter(|edge| edge.side.is_some());
            let mut neighbors: Vec<_> =
                touching.map(|edge| (graph.cell(edge.to.slot()).coord, edge.to.label().into())).collect();
            neighbors.sort_unstable_by_key(|(chunk, label)| (chunk.y, chunk.x, *label));
            let center = tiles_of(chunk).min + if tiles.contains(mean) { mean } else { nearest() };
            ChunkComponent { rows: tiles.0, center, cost: crossing_cost(&board, &tiles), neighbors }
        };
        label::split(board.open(), ground.moves).zip(&graph.cell(slot).nodes).map(describe).collect()
    }

    /// Whether a chunk is all of a piece.
    pub(crate) fn is_whole(&self, grid: &NavGrid, mover: Mover, chunk: IVec2) -> bool {
        let graph = self.graph(grid, mover, Sight::Lasting);
        graph.is_some_and(|graph| graph.cell(grid.ground(mover).slot(chunk)).nodes.len() == 1)
    }

    /// A mover's graph, up to date. `None` if the grid cannot serve that mover.
    pub(crate) fn graph(&self, grid: &NavGrid, mover: Mover, sight: Sight) -> Option<Arc<Graph>> {
        let build = || Arc::new(Graph::build(grid, mover, sight));
        let shared = grid.serves(mover).then(|| self.graphs.get_or_make((mover, sight), || Mutex::new(build())))?;
        let mut graph = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if graph.revision != grid.revision() {
            match Arc::get_mut(&mut graph) {
                Some(graph) => graph.repair(grid),
                // Another thread reads it, so that must have another grid.
                None => *graph = build(),
            }
        }
        Some(graph.clone())
    }
}

fn crossing_cost(board: &Board, tiles: &Bits) -> Vec2 {
    if let Some(cost) = board.uniform_cost() {
        return Vec2::splat(cost);
    }
    let mut cheapest = [[f32::INFINITY; SIDE]; 2];
    for (tile, axis) in tiles.tiles().flat_map(|tile| [(tile, 0), (tile, 1)]) {
        let least = &mut cheapest[axis][tile[axis] as usize];
        *least = least.min(board.cost(tile));
    }
    Vec2::from(cheapest.map(|lanes| {
        let crossed = || lanes.iter().filter(|cost| cost.is_finite());
        crossed().sum::<f32>() / crossed().count() as f32
    }))
}

/// The number of a tile's component, and how many its chunk has. It needs no graph.
#[cfg(feature = "panel")]
pub(crate) fn label_of(ground: crate::grid::Ground, tile: IVec2) -> Option<(usize, usize)> {
    let parts: Vec<_> = label::split(ground.open(ground.slot_of(tile), Sight::Lasting), ground.moves).collect();
    Some((parts.iter().position(|(_, tiles)| tiles.contains(tile))?, parts.len()))
}
