//! Finds all the tiles connected to some, a chunk at a time.

use std::collections::VecDeque;

use bevy::math::prelude::*;

use crate::{
    budget::Budget,
    grid::{Bits, Ground, Slot, TileSet, across, coords::chunk_of},
    rules::{Dir, Dirs, Moves},
    table::Table,
};

#[derive(Default)]
struct Patch {
    /// Tiles that the flood has come up against, open or not.
    seeds: Bits,
    reached: Bits,
    queued: bool,
}

/// How a flood treats links and obstacles.
#[derive(Clone, Copy, Default)]
pub(crate) struct FloodMode {
    /// Finds what can reach the seeds, and not what they can reach.
    pub backward: bool,
    pub through_obstacles: bool,
}

/// What a step of a flood found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flooded {
    Partly,
    ToTarget,
    Wholly,
}

/// A flood that can pause, and stays sound while the grid is edited: it keeps tiles that have
/// closed and, told of openings, spreads into them. So what it has not reached when it ends cannot
/// be reached at that moment.
#[derive(Default)]
pub(crate) struct Flood {
    mode: FloodMode,
    patches: Table<IVec2, Patch>,
    queue: VecDeque<u32>,
}

impl Flood {
    /// Units of work for a chunk.
    pub const WORK: u64 = 60;

    pub fn start(&mut self, from: &TileSet, mode: FloodMode) {
        self.mode = mode;
        self.patches.clear();
        self.queue.clear();
        self.add_seeds(from);
    }

    pub fn add_seeds(&mut self, seeds: &TileSet) {
        seeds.chunks().for_each(|(chunk, tiles)| self.seed(chunk, *tiles));
    }

    /// Looks again at a chunk in which a way may have opened.
    pub fn revisit(&mut self, chunk: IVec2) {
        if let Some(number) = self.patches.find(chunk) {
            self.enqueue(number);
        }
    }

    /// The tiles reached, by chunk, and with no tiles the chunks that it has only come up against.
    pub fn reached(&self) -> impl Iterator<Item = (IVec2, &Bits)> {
        self.patches.iter().map(|(chunk, patch)| (chunk, &patch.reached))
    }

    pub fn step(&mut self, ground: Ground, target: &TileSet, budget: &mut Budget) -> Flooded {
        let Some(number) = self.queue.pop_front() else { return Flooded::Wholly };
        let chunk = self.patches.key(number);
        let slot = ground.grid.chunks.slot(chunk);
        let patch = &mut self.patches[number];
        patch.queued = false;
        budget.spend(Self::WORK);
        if slot == Slot::VOID {
            return Flooded::Partly;
        }
        let open = if self.mode.through_obstacles { ground.terrain(slot) } else { ground.board(slot).open() };
        let fresh = open.flood(&patch.seeds, ground.moves) & !patch.reached;
        patch.reached |= fresh;
        let reached = patch.reached;

        for side in Dirs::STRAIGHT {
            let lanes = across(fresh.edge(side), ground.moves);
            if lanes != 0 {
                self.seed(chunk + side.offset(), Bits::along_edge(side.opposite(), lanes));
            }
        }
        if ground.moves == Moves::Squeeze {
            for corner in Dirs::STRAIGHT.map(|side: Dir| side.turned(1).offset()) {
                let tile = corner.max(IVec2::ZERO) * 31;
                if fresh.contains(tile) {
                    self.seed(chunk + corner, Bits::single(tile + corner));
                }
            }
        }
        for hop in ground.grid.hops_at(slot) {
            let hop = if self.mode.backward { hop.reversed() } else { hop };
            if chunk_of(hop.from) == chunk && reached.contains(hop.from) {
                self.seed(chunk_of(hop.to), Bits::single(hop.to));
            }
        }
        if (reached & *target.in_chunk(chunk)).is_empty() { Flooded::Partly } else { Flooded::ToTarget }
    }

    fn seed(&mut self, chunk: IVec2, tiles: Bits) {
        let number = self.patches.entry(chunk, Patch::default);
        let patch = &mut self.patches[number];
        let fresh = tiles & !patch.seeds & !patch.reached;
        patch.seeds |= tiles;
        if !fresh.is_empty() {
            self.enqueue(number);
        }
    }

    fn enqueue(&mut self, number: u32) {
        if !std::mem::replace(&mut self.patches[number].queued, true) {
            self.queue.push_back(number);
        }
    }
}

/// Whether a route leads from one tile to another. Floods from both ends in turn, so a "no" costs
/// in proportion to the smaller side.
pub(crate) fn connected(ground: Ground, from: IVec2, to: IVec2, through_obstacles: bool) -> bool {
    let ends = [from, to].map(|tile| {
        let mut set = TileSet::default();
        set.insert(tile);
        set
    });
    let mut floods = [Flood::default(), Flood::default()];
    for (side, flood) in floods.iter_mut().enumerate() {
        flood.start(&ends[side], FloodMode { backward: side == 1, through_obstacles });
    }
    let mut steps =
        [0, 1].into_iter().cycle().map(|side| floods[side].step(ground, &ends[1 - side], &mut Budget::unlimited()));
    steps.find(|step| *step != Flooded::Partly) == Some(Flooded::ToTarget)
}
