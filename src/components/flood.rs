//! Finds all the tiles connected to some, a chunk at a time.

use std::collections::VecDeque;

use bevy::math::prelude::*;

use crate::{
    budget::Budget,
    grid::{
        Bits, Ground, Slot, TileSet, across,
        coords::{LAST, chunk_of},
    },
    rules::{Dir, Dirs, Moves},
    sweep::Direction,
    table::Table,
};

#[derive(Default)]
struct FloodedChunk {
    /// Tiles that the flood has come up against, open or not.
    seeds: Bits,
    reached: Bits,
    queued: bool,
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
    /// Backward, it finds what can reach the seeds, and not what they can reach.
    pub direction: Direction,
    chunks: Table<IVec2, FloodedChunk>,
    queue: VecDeque<u32>,
}

impl Flood {
    /// Units of work for a chunk.
    pub const WORK: u64 = 60;

    pub fn clear(&mut self) {
        self.chunks.clear();
        self.queue.clear();
    }

    pub fn start(&mut self, from: &TileSet, direction: Direction) {
        self.clear();
        self.direction = direction;
        self.add_seeds(from);
    }

    pub fn add_seeds(&mut self, seeds: &TileSet) {
        seeds.chunks().for_each(|(chunk, tiles)| self.seed(chunk, *tiles));
    }

    /// Looks again at a chunk in which a way may have opened.
    pub fn revisit(&mut self, chunk: IVec2) {
        if let Some(number) = self.chunks.find(chunk) {
            self.enqueue(number);
        }
    }

    /// The tiles reached, by chunk, and with no tiles the chunks that it has only come up against.
    pub fn reached(&self) -> impl Iterator<Item = (IVec2, &Bits)> {
        self.chunks.iter().map(|(chunk, flooded)| (chunk, &flooded.reached))
    }

    pub fn has_reached(&self, tile: IVec2) -> bool {
        self.chunks.get(chunk_of(tile)).is_some_and(|flooded| flooded.reached.contains(tile))
    }

    pub fn memory(&self) -> usize {
        self.chunks.memory()
    }

    pub fn step(&mut self, ground: Ground, target: &TileSet, budget: &mut Budget) -> Flooded {
        let Some(number) = self.queue.pop_front() else { return Flooded::Wholly };
        let chunk = self.chunks.key(number);
        let slot = ground.slot(chunk);
        let flooded = &mut self.chunks[number];
        flooded.queued = false;
        budget.spend(Self::WORK);
        if slot == Slot::VOID {
            return Flooded::Partly;
        }
        let open = ground.board(slot).open();
        let fresh = open.flood(&flooded.seeds, ground.moves) & !flooded.reached;
        flooded.reached |= fresh;
        let reached = flooded.reached;

        for side in Dirs::STRAIGHT {
            let lanes = across(fresh.edge(side), ground.moves);
            if lanes != 0 {
                self.seed(chunk + side.offset(), Bits::along_edge(side.opposite(), lanes));
            }
        }
        if ground.moves == Moves::Squeeze {
            for corner in Dirs::STRAIGHT.map(|side: Dir| side.turned(1).offset()) {
                let tile = corner.max(IVec2::ZERO) * LAST;
                if fresh.contains(tile) {
                    self.seed(chunk + corner, Bits::single(tile + corner));
                }
            }
        }
        for edge in ground.link_edges_at(slot) {
            let edge = if self.direction == Direction::Backward { edge.reversed() } else { edge };
            if chunk_of(edge.from) == chunk && reached.contains(edge.from) {
                self.seed(chunk_of(edge.to), Bits::single(edge.to));
            }
        }
        if (reached & *target.in_chunk(chunk)).is_empty() { Flooded::Partly } else { Flooded::ToTarget }
    }

    fn seed(&mut self, chunk: IVec2, tiles: Bits) {
        let number = self.chunks.entry(chunk, FloodedChunk::default);
        let flooded = &mut self.chunks[number];
        let fresh = tiles & !flooded.seeds & !flooded.reached;
        flooded.seeds |= tiles;
        if !fresh.is_empty() {
            self.enqueue(number);
        }
    }

    fn enqueue(&mut self, number: u32) {
        if !self.chunks[number].queued {
            self.chunks[number].queued = true;
            self.queue.push_back(number);
        }
    }
}
