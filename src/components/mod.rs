//! Chunk components, the graph that joins them, and what can reach what.

mod flood;
mod graph;
mod label;
mod nodes;
mod pacing;
mod plugin;
mod regions;
mod relabel;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::prelude::*;

pub use self::plugin::ComponentsPlugin;
pub(crate) use self::{
    flood::{Flood, Flooded},
    graph::Graph,
    regions::Reach,
};
use self::{nodes::Node, pacing::Pacing};
use crate::{
    budget::Budget,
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
/// [`Mover`] gets its own when it is first used. In an `App`, each tick spends a
/// [budget](crate::StampedeSettings::search_budget) on building and repairing them, and requests and fields wait for
/// theirs. A direct question does not wait: it has done at once whatever remains.
#[derive(Resource, Default)]
pub struct ChunkComponents {
    /// A reader holds the lock only to repair a graph and to take a handle on it.
    graphs: OnceMap<(Mover, Sight), Mutex<Kept>>,
    pacing: Pacing,
}

struct Kept {
    graph: Arc<Graph>,
    /// The work that has been done on it, and that no tick has paid for.
    owed: u64,
}

impl Kept {
    /// However often direct questions have had it repaired, it owes no more than so many units for each chunk.
    const MOST_OWED: u64 = 2000;

    fn of(kept: &mut Mutex<Self>) -> &mut Self {
        kept.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn graph_mut(&mut self) -> Option<&mut Graph> {
        Arc::get_mut(&mut self.graph)
    }

    #[inline]
    fn repair(&mut self, grid: &NavGrid, budget: &mut Budget) {
        if self.graph.is_current(grid) {
            return;
        }
        // If another thread reads it, that must have another grid.
        if self.graph_mut().is_none() {
            self.graph = Arc::new(Graph::new(self.graph.mover, self.graph.sight));
        }
        let mut work = Budget::new(budget.left());
        self.graph_mut().into_iter().for_each(|graph| graph.repair(grid, &mut work));
        self.owed = (self.owed + work.spent()).min(Self::MOST_OWED * (self.graph.nodes.cells.len() as u64 + 1));
        budget.spend_on_upkeep(work.spent());
    }
}

/// One connected part of a chunk. See [`ChunkComponents::in_chunk`].
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkComponent {
    /// Bit x of word y says whether it holds the chunk's tile (x, y).
    pub rows: [u32; SIDE],
    /// Its tile that lies nearest to the mean of them all.
    pub center: IVec2,
    /// What a tile costs on a way across it, along x and along y: the mean of the cheapest of each column, and of each
    /// row.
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
        for kept in self.graphs.values_mut().map(Kept::of) {
            kept.graph_mut().into_iter().for_each(|graph| graph.relabelled.clear());
            kept.repair(grid, &mut Budget::unlimited());
            kept.graph_mut().into_iter().for_each(|graph| graph.garbage.collect(&mut Budget::unlimited()));
            kept.owed = 0;
        }
    }

    /// Does at once, as on a loading screen, the work on the hierarchy that a mover's first searches would do.
    pub fn prepare(&mut self, grid: &NavGrid, mover: Mover) {
        if grid.serves(mover) {
            self.enlist(mover);
        }
        self.repair(grid);
        let kept = self.graphs.get_mut((mover, Sight::Lasting)).filter(|_| grid.serves(mover));
        if let Some(graph) = kept.map(Kept::of).and_then(Kept::graph_mut) {
            let (ground, mut chunks) = (grid.ground(mover), grid.loaded_chunks().collect::<Vec<_>>());
            // Neighbours then lie near each other in memory.
            chunks.sort_unstable_by_key(row_major);
            graph.clusters.prepare(&ground, &chunks);
        }
    }

    /// The chunks that the last [`repair`](Self::repair) or tick relabelled after an edit, once for each mover.
    pub fn just_repaired(&self) -> impl Iterator<Item = IVec2> {
        self.graphs.values().flat_map(|kept| lock(kept).graph.relabelled.clone())
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.graphs.values().map(|kept| lock(kept).graph.memory()).sum()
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
        self.graph(grid, mover, sight).is_some_and(|graph| graph.reach([from]).has_tile(to))
    }

    /// The components of a chunk, among all that stands still.
    pub fn in_chunk(&self, grid: &NavGrid, mover: Mover, chunk: IVec2) -> Vec<ChunkComponent> {
        let (ground, Some(graph)) = (grid.ground(mover), self.graph(grid, mover, Sight::Lasting)) else {
            return Vec::new();
        };
        let (board, Some(cell)) = (ground.lasting_board(ground.slot(chunk)), graph.nodes.cell(chunk)) else {
            return Vec::new();
        };
        let describe = |(node, label): (&Node, u16)| {
            let tiles = cell.labels.tiles(label);
            let mean = tiles.tiles().sum::<IVec2>() / tiles.len() as i32;
            let nearest = || tiles.tiles().min_by_key(|tile| tile.distance_squared(mean)).unwrap_or(mean);
            let touching = node.edges.iter().filter(|edge| edge.side.is_some());
            let mut neighbors: Vec<_> =
                touching.map(|edge| (graph.nodes.cells[edge.to.0 as usize].chunk, edge.to.1.into())).collect();
            neighbors.sort_unstable_by_key(|(chunk, label)| (chunk.y, chunk.x, *label));
            let center = tiles_of(chunk).min + if tiles.contains(mean) { mean } else { nearest() };
            ChunkComponent { rows: tiles.0, center, cost: crossing_cost(&board, &tiles), neighbors }
        };
        cell.nodes.iter().zip(0..).map(describe).collect()
    }

    /// A mover's graph, up to date. `None` if the grid cannot serve that mover.
    pub(crate) fn graph(&self, grid: &NavGrid, mover: Mover, sight: Sight) -> Option<Arc<Graph>> {
        grid.serves(mover).then(|| self.graph_within(grid, (mover, sight), &mut Budget::unlimited()))?
    }

    /// The same for a mover that it serves. `None` if the budget ran out first.
    pub(crate) fn graph_within(
        &self,
        grid: &NavGrid,
        (mover, sight): (Mover, Sight),
        budget: &mut Budget,
    ) -> Option<Arc<Graph>> {
        let mut kept = lock(self.kept(mover, sight));
        if !kept.graph.is_current(grid) {
            kept.repair(grid, budget);
            kept.graph_mut().into_iter().for_each(|graph| graph.garbage.collect(&mut Budget::new(budget.left())));
        }
        kept.graph.is_current(grid).then(|| kept.graph.clone())
    }

    fn kept(&self, mover: Mover, sight: Sight) -> &Mutex<Kept> {
        self.graphs.get_or_make((mover, sight), || Mutex::new(Kept { graph: Graph::new(mover, sight).into(), owed: 0 }))
    }
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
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
    let labels = label::ChunkLabels::new(ground.open(ground.slot_of(tile), Sight::Lasting), ground.moves);
    Some((labels.at(tile)?.into(), labels.count.into()))
}
