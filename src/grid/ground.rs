//! The whole grid as one mover sees it. Search, smoothing, flow and steering all read it from here.

use std::sync::{Arc, OnceLock};

use bevy::{ecs::entity::Entity, math::prelude::*};
use smallvec::SmallVec;

use super::{
    Bits, Board, ChunkExtraCost, ExtraCost, Hindrance, Link, LinkEdge, LinkId, NavGrid, Overrides, Sight, Slot,
    board_builder::BoardBuilder,
    chunk::{Chunks, Placed},
    coords::{chunk_of, chunks_over, grown, overlap, points, single, tiles_of},
};
use crate::{
    memory::estimate,
    once_map::OnceMap,
    rules::{Dir, Mover, Moves, Profile, ProfileId, Terrain},
    table::Table,
};

/// One mover's boards. An edit drops those that it touches, and the next reader builds them, so
/// none is ever stale and those that nobody reads cost nothing.
pub(super) struct BoardCache {
    mover: Mover,
    /// Whether breakable obstacles are open at a cost, and not closed.
    breaks: bool,
    boards: Vec<OnceLock<Arc<Board>>>,
    /// One board serves all the featureless chunks of a kind.
    shared: OnceMap<Terrain, Arc<Board>>,
}

impl BoardCache {
    /// Drops the boards affected by an edit within `slot`, and makes room if the slot is new.
    pub fn forget(&mut self, chunks: &Chunks, slot: Slot, edited: Option<IRect>) {
        self.boards.resize_with(chunks.capacity(), OnceLock::new);
        let Some(area) = edited else { return };
        for coord in points(chunks_over(grown(area, self.mover.reach(), self.mover.reach()))) {
            self.boards[chunks.slot_near(slot, coord).index()].take();
        }
    }

    pub fn forget_profile(&mut self, profile: ProfileId) {
        if self.mover.profile == profile {
            self.boards.fill_with(OnceLock::new);
            self.shared = OnceMap::default();
        }
    }

    pub fn memory(&self) -> usize {
        let is_own = |board: &&Arc<Board>| !self.shared.values().any(|shared| Arc::ptr_eq(shared, board));
        let board = |slot: usize| self.boards[slot].get().filter(is_own).map_or(0, |board| board.memory());
        size_of_val(&*self.boards) + estimate(self.boards.len(), board)
    }

    fn builder<'a>(&self, grid: &'a NavGrid, slot: Slot) -> BoardBuilder<'a> {
        BoardBuilder::new(grid, slot, self.mover, self.breaks)
    }

    #[cold]
    fn build(&self, grid: &NavGrid, slot: Slot) -> Arc<Board> {
        let build = |slot| Arc::new(self.builder(grid, slot).board(Overrides::default(), true));
        match self.builder(grid, slot).featureless() {
            Some(Terrain::VOID) => self.shared.get_or_make(Terrain::VOID, || build(Slot::VOID)).clone(),
            Some(kind) => self.shared.get_or_make(kind, || build(slot)).clone(),
            None => build(slot),
        }
    }
}

/// Boards that one search sees in place of the grid's.
#[derive(Default)]
pub(crate) struct OverriddenBoards {
    /// A bit is set for each slot that is overridden, so most lookups need no hashing.
    filter: u64,
    /// By slot. An edit leaves none.
    boards: Table<u32, Option<Board>>,
    overrides: Overrides,
}

impl OverriddenBoards {
    /// Starts afresh, with the boards that differ under `overrides`.
    pub fn reset(&mut self, ground: Ground, overrides: Overrides) {
        self.overrides = overrides;
        self.filter = 0;
        self.boards.clear();
        self.refresh(ground, &[]);
    }

    /// Makes the boards of some chunks anew, without what was [changed](Self::board_mut) on them.
    pub fn refresh(&mut self, ground: Ground, edited: &[IVec2]) {
        for chunk in edited {
            self.boards.find(ground.slot(*chunk).0).into_iter().for_each(|number| self.boards[number] = None);
        }
        let (grid, mover, overrides) = (ground.grid, ground.mover(), self.overrides);
        let ignored = overrides.ignore.and_then(|entity| grid.footprint(entity));
        for area in ignored.into_iter().chain(overrides.closed) {
            for (_, slot) in grid.chunks.under(grown(area, mover.reach(), mover.reach())) {
                self.entry(slot, || ground.cache.builder(grid, slot).board(overrides, true));
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.boards.memory()
    }

    /// The units of work that it took to make its boards.
    pub fn work(&self) -> u64 {
        300 * self.boards.len() as u64
    }

    /// A chunk's board, to change.
    pub fn board_mut(&mut self, ground: Ground, slot: Slot) -> &mut Board {
        self.entry(slot, || ground.board(slot).clone())
    }

    fn entry(&mut self, slot: Slot, make: impl FnOnce() -> Board) -> &mut Board {
        self.filter |= 1 << Self::bit(slot);
        let number = self.boards.entry(slot.0, || None);
        self.boards[number].get_or_insert_with(make)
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

static NO_OVERRIDES: OverriddenBoards =
    OverriddenBoards { filter: 0, boards: Table::EMPTY, overrides: Overrides { ignore: None, closed: None } };

/// What is open to one mover, and at what cost.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub(super) grid: &'a NavGrid,
    pub moves: Moves,
    /// No tile costs less.
    pub cheapest: f32,
    pub extra_cost: Option<ExtraCost<'a>>,
    cache: &'a BoardCache,
    overridden: &'a OverriddenBoards,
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
        // All the movers that cannot be served share one closed cache.
        let mover = if self.serves(mover) { mover } else { Mover::default().with_size(0) };
        let cache = self.caches.get_or_make((mover, breaks), || BoardCache {
            mover,
            breaks,
            boards: vec![OnceLock::new(); self.chunks.capacity()],
            shared: OnceMap::default(),
        });
        let profile = self.profile(mover.profile);
        Ground {
            grid: self,
            moves: profile.moves(),
            cheapest: profile.cheapest(),
            extra_cost: None,
            cache,
            overridden: &NO_OVERRIDES,
        }
    }
}

impl<'a> Ground<'a> {
    pub fn with_overrides(self, overridden: &'a OverriddenBoards) -> Self {
        Self { overridden, ..self }
    }

    pub fn with_extra_cost(self, extra_cost: Option<ExtraCost<'a>>) -> Self {
        Self { extra_cost, ..self }
    }

    /// What the tiles of a chunk cost on top of what its board says.
    #[inline]
    pub fn extra_costs(&self, chunk: IVec2) -> ChunkExtraCost<'a> {
        self.extra_cost.map_or(ChunkExtraCost::NONE, |extra_cost| extra_cost.in_chunk(chunk))
    }

    /// See [`CostLayer::work`](super::CostLayer::work).
    pub fn extra_work(&self) -> u64 {
        self.extra_cost.map_or(0, |extra_cost| extra_cost.layer.work())
    }

    pub fn mover(&self) -> Mover {
        self.cache.mover
    }

    #[inline(always)]
    pub fn board(&self, slot: Slot) -> &'a Board {
        match self.cache.boards[slot.index()].get() {
            Some(board) if !self.overridden.may_hold(slot) => board,
            _ => self.overridden_or_new_board(slot),
        }
    }

    #[inline(never)]
    fn overridden_or_new_board(&self, slot: Slot) -> &'a Board {
        let own = self.overridden.boards.get(slot.0).and_then(Option::as_ref);
        own.unwrap_or_else(|| self.cached_board(slot))
    }

    fn cached_board(&self, slot: Slot) -> &'a Arc<Board> {
        self.cache.boards[slot.index()].get_or_init(|| self.cache.build(self.grid, slot))
    }

    /// A chunk's board without the obstacles that keep moving.
    pub fn lasting_board(&self, slot: Slot) -> Arc<Board> {
        let (cached, haloed) = (self.cached_board(slot), grown(tiles_of(self.grid.chunks[slot].coord), 1, 1));
        if cached.has_moving
            || (slot != Slot::VOID && self.overridden_areas().any(|area| overlap(area, haloed).is_some()))
        {
            return Arc::new(self.cache.builder(self.grid, slot).board(self.overridden.overrides, false));
        }
        cached.clone()
    }

    /// Where the overrides make what stands still look other than it is.
    pub fn overridden_areas(&self) -> impl Iterator<Item = IRect> + use<> {
        let reach = self.mover().reach();
        self.overridden.overrides.closed.map(|area| grown(area, reach, reach)).into_iter().chain(self.opened_area())
    }

    /// Where they may open a way that the grid does not have.
    pub fn opened_area(&self) -> Option<IRect> {
        let ignored = self.grid.placed(self.overridden.overrides.ignore?).filter(|placed| !placed.moving)?;
        Some(grown(ignored.area, self.mover().reach(), self.mover().reach()))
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
        board.is_open(tile).then(|| board.cost(tile) + self.extra_costs(chunk_of(tile)).at(tile))
    }

    /// The open tiles of a chunk, if only some of what closes tiles is seen. Overrides play no part.
    pub fn open(&self, slot: Slot, sight: Sight) -> Bits {
        match self.cache.boards[slot.index()].get() {
            Some(board) if sight == Sight::Lasting && !board.has_moving => board.open(),
            _ => self.cache.builder(self.grid, slot).open(sight),
        }
    }

    #[inline]
    pub fn slot(&self, chunk: IVec2) -> Slot {
        self.grid.chunks.slot(chunk)
    }

    #[inline]
    pub fn neighbour(&self, slot: Slot, dir: Dir) -> Slot {
        self.grid.chunks.neighbour(slot, dir)
    }

    /// The chunk at an offset of at most one on each axis.
    #[inline]
    pub fn toward(&self, slot: Slot, offset: IVec2) -> Slot {
        self.grid.chunks.toward(slot, offset)
    }

    /// The chunks under a rectangle of tiles, row by row.
    pub fn chunks_under(&self, area: IRect) -> SmallVec<[(IVec2, Slot); 4]> {
        self.grid.chunks.under(area)
    }

    /// One more than the highest slot.
    pub fn slot_count(&self) -> usize {
        self.grid.chunks.capacity()
    }

    /// The chunk in a slot, if one is loaded there.
    pub fn loaded_in(&self, slot: Slot) -> Option<IVec2> {
        (slot.index() < self.slot_count() && self.is_loaded(slot)).then(|| self.grid.chunks[slot].coord)
    }

    pub fn is_loaded(&self, slot: Slot) -> bool {
        self.grid.chunks[slot].tiles.is_some()
    }

    pub fn profile(&self) -> &'a Profile {
        self.grid.profile(self.mover().profile)
    }

    /// See [`NavGrid::nearest`].
    pub fn nearest(
        &self,
        place: IRect,
        radius: u32,
        candidates: impl FnMut(IVec2, Slot) -> Bits,
    ) -> Option<(i64, Vec<IVec2>)> {
        self.grid.nearest(place, radius, candidates)
    }

    pub fn link(&self, id: LinkId) -> Option<Link> {
        self.grid.link(id)
    }

    /// See [`NavGrid::link_edges_in`].
    pub fn link_edges_in(&self, area: IRect, dearest: f32) -> impl Iterator<Item = LinkEdge> + use<'a> {
        self.grid.link_edges_in(area, dearest)
    }

    pub fn link_count(&self) -> usize {
        self.grid.links.len()
    }

    /// The link edges that start or end in a chunk, whether or not their ends are open.
    pub fn link_edges_at(&self, slot: Slot) -> impl Iterator<Item = LinkEdge> + use<'a> {
        self.grid.link_edges_at(slot)
    }

    /// Those of them that the mover can take.
    pub fn open_link_edges_at(&self, slot: Slot) -> impl Iterator<Item = LinkEdge> {
        self.link_edges_at(slot).filter(|edge| self.is_open(edge.from) && self.is_open(edge.to))
    }

    /// The breakable obstacles that the mover touches on a tile.
    pub fn breakables(self, tile: IVec2) -> impl Iterator<Item = Entity> {
        let mover = self.mover();
        let body = grown(single(tile), mover.extent().0, mover.extent().1);
        let possible = self.board(self.slot_of(tile)).touches_breakable(tile);
        let placed = possible.then(|| self.grid.placed_in(body)).into_iter().flatten();
        placed
            .filter(move |placed| matches!(self.hindrance(placed), Hindrance::Breakable(_)))
            .map(|placed| placed.entity)
    }

    pub(super) fn hindrance(&self, placed: &Placed) -> Hindrance {
        if self.overridden.overrides.ignore == Some(placed.entity) {
            return Hindrance::None;
        }
        placed.hindrance(self.mover().profile, self.cache.breaks)
    }

    /// Whether any obstacle stands on a tile, whoever may pass it.
    #[cfg(feature = "overlay")]
    pub fn has_obstacle(&self, slot: Slot, tile: IVec2) -> bool {
        let chunk = &self.grid.chunks[slot];
        chunk.blocked.as_ref().is_some_and(|blocked| blocked.contains(tile))
            || chunk.placed.iter().any(|placed| placed.area.contains(tile))
    }
}
