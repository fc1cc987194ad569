//! The whole grid as one mover sees it. Search, smoothing, flow and steering all read it from here.

use std::sync::{Arc, OnceLock};

use bevy::math::prelude::*;

use super::{
    Bits, Board, Exceptions, Hop, NavGrid, Slot,
    chunk::Chunks,
    coords::{chunk_of, chunks_over, grown, points},
    survey::Survey,
};
use crate::{
    hash::{Hasher, Map},
    rules::{Mover, Moves, Terrain, Toll, Tolls},
    shelf::Shelf,
};

/// One mover's boards. An edit drops those that it touches, and the next reader builds them, so
/// none is ever stale and those that nobody reads cost nothing.
pub(super) struct Layer {
    mover: Mover,
    /// Whether breakable obstacles are open at a cost, and not closed.
    breaks: bool,
    boards: Vec<OnceLock<Arc<Board>>>,
    /// One board serves all the featureless chunks of a kind.
    shared: Shelf<Terrain, Arc<Board>>,
}

impl Layer {
    /// Drops the boards affected by an edit within `slot`, and makes room if the slot is new.
    pub fn forget(&mut self, chunks: &Chunks, slot: Slot, edited: Option<IRect>) {
        self.boards.resize_with(chunks.capacity(), OnceLock::new);
        let Some(area) = edited else { return };
        for coord in points(chunks_over(grown(area, self.mover.reach(), self.mover.reach()))) {
            self.boards[chunks.slot_near(slot, coord).index()].take();
        }
    }

    fn survey<'a>(&self, grid: &'a NavGrid, slot: Slot) -> Survey<'a> {
        Survey::new(grid, slot, self.mover, self.breaks)
    }

    #[cold]
    fn build(&self, grid: &NavGrid, slot: Slot) -> Arc<Board> {
        let build = |slot| Arc::new(self.survey(grid, slot).board(Exceptions::default()));
        match self.survey(grid, slot).featureless() {
            Some(Terrain::VOID) => self.shared.get_or_make(Terrain::VOID, || build(Slot::VOID)).clone(),
            Some(kind) => self.shared.get_or_make(kind, || build(slot)).clone(),
            None => build(slot),
        }
    }
}

/// Boards that one search sees in place of the grid's.
#[derive(Default)]
pub(crate) struct Patches {
    /// A bit is set for each patched slot, so most lookups need no hashing.
    filter: u64,
    numbers: Map<u32, usize>,
    boards: Vec<Board>,
}

impl Patches {
    /// Starts afresh, with the boards that differ under `exceptions`.
    pub fn reset(&mut self, ground: Ground, exceptions: Exceptions) {
        self.filter = 0;
        self.numbers.clear();
        self.boards.clear();
        let (grid, mover) = (ground.grid, ground.mover());
        let ignored = exceptions.ignore.and_then(|entity| grid.footprint(entity));
        for area in ignored.into_iter().chain(exceptions.closed) {
            for (_, slot) in grid.chunks.under(grown(area, mover.reach(), mover.reach())) {
                self.entry(slot, || ground.layer.survey(grid, slot).board(exceptions));
            }
        }
    }

    /// A chunk's board, to change.
    pub fn board_mut(&mut self, ground: Ground, slot: Slot) -> &mut Board {
        self.entry(slot, || ground.board(slot).clone())
    }

    fn entry(&mut self, slot: Slot, make: impl FnOnce() -> Board) -> &mut Board {
        self.filter |= 1 << Self::bit(slot);
        let number = *self.numbers.entry(slot.0).or_insert_with(|| {
            self.boards.push(make());
            self.boards.len() - 1
        });
        &mut self.boards[number]
    }

    #[inline(always)]
    fn may_hold(&self, slot: Slot) -> bool {
        (self.filter >> Self::bit(slot)) & 1 == 1
    }

    /// Slots are often 32 or 64 apart along a column, so they are scattered first.
    #[inline(always)]
    fn bit(slot: Slot) -> u32 {
        slot.0.wrapping_mul(0x9e37_79b9) >> 26
    }
}

static NO_PATCHES: Patches = Patches { filter: 0, numbers: Map::with_hasher(Hasher::new()), boards: Vec::new() };

/// What is open to one mover, and at what cost.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub grid: &'a NavGrid,
    pub moves: Moves,
    /// No tile costs less.
    pub cheapest: f32,
    pub toll: Option<Toll<'a>>,
    one_cost: bool,
    layer: &'a Layer,
    patches: &'a Patches,
}

impl NavGrid {
    /// The ground on which routes are planned.
    pub(crate) fn ground(&self, mover: Mover) -> Ground<'_> {
        self.ground_for(mover, self.profile(mover.profile).breaks())
    }

    /// The ground on which agents move: what can be broken is closed until it has been.
    pub(crate) fn solid_ground(&self, mover: Mover) -> Ground<'_> {
        self.ground_for(mover, false)
    }

    fn ground_for(&self, mover: Mover, breaks: bool) -> Ground<'_> {
        // All the movers that cannot be served share one closed layer.
        let mover = if self.serves(mover) { mover } else { Mover::default().with_size(0) };
        let layer = self.layers.get_or_make((mover, breaks), || Layer {
            mover,
            breaks,
            boards: vec![OnceLock::new(); self.chunks.capacity()],
            shared: Shelf::default(),
        });
        let profile = self.profile(mover.profile);
        Ground {
            grid: self,
            moves: profile.moves(),
            cheapest: profile.cheapest(),
            toll: None,
            one_cost: profile.has_one_cost(),
            layer,
            patches: &NO_PATCHES,
        }
    }
}

impl<'a> Ground<'a> {
    pub fn patched(self, patches: &'a Patches) -> Self {
        Self { patches, ..self }
    }

    pub fn tolled(self, toll: Option<Toll<'a>>) -> Self {
        Self { toll, ..self }
    }

    /// What the tiles of a chunk cost on top of what its board says.
    #[inline]
    pub fn tolls(&self, chunk: IVec2) -> Tolls<'a> {
        self.toll.map_or(Tolls::NONE, |toll| toll.in_chunk(chunk))
    }

    /// Whether all open terrain costs the same, with no toll.
    #[inline]
    pub fn has_one_cost(&self) -> bool {
        self.one_cost && self.toll.is_none()
    }

    pub fn mover(&self) -> Mover {
        self.layer.mover
    }

    #[inline(always)]
    pub fn board(&self, slot: Slot) -> &'a Board {
        match self.layer.boards[slot.index()].get() {
            Some(board) if !self.patches.may_hold(slot) => board,
            _ => self.patched_or_new_board(slot),
        }
    }

    #[inline(never)]
    fn patched_or_new_board(&self, slot: Slot) -> &'a Board {
        let patched = self.patches.numbers.get(&slot.0).map(|&number| &self.patches.boards[number]);
        patched.unwrap_or_else(|| self.layer.boards[slot.index()].get_or_init(|| self.layer.build(self.grid, slot)))
    }

    /// The slot of the chunk that holds a tile.
    #[inline]
    pub fn slot_of(&self, tile: IVec2) -> Slot {
        self.grid.chunks.slot(chunk_of(tile))
    }

    /// The same, quicker if the tile lies in or beside `hint`.
    #[inline]
    pub fn slot_near(&self, hint: Slot, tile: IVec2) -> Slot {
        self.grid.chunks.slot_near(hint, chunk_of(tile))
    }

    pub fn is_open(&self, tile: IVec2) -> bool {
        self.board(self.slot_of(tile)).is_open(tile)
    }

    pub fn cost(&self, tile: IVec2) -> Option<f32> {
        let board = self.board(self.slot_of(tile));
        board.is_open(tile).then(|| board.cost(tile) + self.tolls(chunk_of(tile)).at(tile))
    }

    /// The tiles of a chunk that are open if obstacles are left out.
    pub fn terrain(&self, slot: Slot) -> Bits {
        self.layer.survey(self.grid, slot).terrain()
    }

    /// The hops that start or end in a chunk, and that the mover can take.
    pub fn hops_at(&self, slot: Slot) -> impl Iterator<Item = Hop> {
        self.grid.hops_at(slot).filter(|hop| self.is_open(hop.from) && self.is_open(hop.to))
    }
}
