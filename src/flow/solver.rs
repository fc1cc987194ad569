//! Brings a field's distances into line with the grid, within its corridor.
//!
//! As in D* Lite, an edit first *raises* the tiles that have lost their way to the goal, and those
//! that relied on them, to no distance at all. Sweeps then *lower* every tile that can be nearer.

use std::sync::Arc;

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    budget::Budget,
    grid::{
        Bits, Ground, LinkId, chunk_of,
        coords::{cell, points},
        tiles_of,
    },
    hash::{Map, Set},
    rules::Dirs,
    sweep::{Direction, FAR, IntegrationField, Page, Scale, Wavefront},
};

/// Units of work to store a chunk's distances: in a page that it had, and in a new one.
const PAGE_WORK: [u64; 2] = [50, 120];

#[derive(Default)]
pub(super) struct Solver {
    wavefront: Wavefront,
    /// The chunks that the field may grow into. Others that are woken wait until they are wanted.
    wanted: Set<IVec2>,
    /// The bounds of their tiles.
    pub bounds: Option<IRect>,
    /// The wanted chunks in which the goal's tiles have yet to be looked up.
    pub to_mark: Vec<IVec2>,
    /// The tiles that may have lost their way, and the order of their chunks.
    to_raise: Map<IVec2, Bits>,
    raise_order: Vec<IVec2>,
    /// The chunks whose pages differ from those last handed out.
    changed: Vec<IVec2>,
    /// How many tiles have been raised since this was last reset, and in which chunks.
    pub raised: (usize, Vec<IVec2>),
}

/// What has come of a turn at lowering.
#[derive(PartialEq)]
pub(super) enum Lowered {
    Chunk,
    All,
    /// The next chunk needs a page, and there is no room.
    NoRoom(IVec2),
}

impl Solver {
    pub fn distances(&self) -> &IntegrationField {
        &self.wavefront.field
    }

    /// How many pages have memory.
    pub fn pages(&self) -> usize {
        self.wavefront.allocated
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.wavefront.memory()
            + (self.wanted.capacity() + self.changed.capacity() + self.to_mark.capacity()) * size_of::<IVec2>()
    }

    /// Forgets all distances and goals. What is wanted stays so.
    pub fn restart(&mut self, scale: Scale, one_way_links: Option<Set<LinkId>>) {
        *self = Self { wanted: std::mem::take(&mut self.wanted), bounds: self.bounds, ..Self::default() };
        self.mark_all();
        self.wavefront.reset(scale, Direction::Backward, 0.0);
        self.wavefront.field.one_way_links = one_way_links;
    }

    pub fn want_nothing(&mut self) {
        (self.wanted, self.bounds) = (Set::default(), None);
    }

    pub fn want(&mut self, chunk: IVec2) {
        if self.wanted.insert(chunk) {
            self.bounds = Some(self.bounds.map_or(tiles_of(chunk), |bounds| bounds.union(tiles_of(chunk))));
            self.to_mark.push(chunk);
            self.wavefront.resume(chunk);
        }
    }

    /// Has a chunk look at what its links offer.
    pub fn wake(&mut self, chunk: IVec2) {
        self.wavefront.wake(chunk, Dirs::NONE, 0);
    }

    pub fn give_up(&mut self, chunk: IVec2) {
        self.wanted.remove(&chunk);
    }

    pub fn mark_all(&mut self) {
        self.to_mark = self.wanted.iter().copied().collect();
    }

    /// Takes these as the goal's tiles in a chunk.
    pub fn set_goals(&mut self, chunk: IVec2, tiles: Bits) {
        let old = *self.wavefront.sources.in_chunk(chunk);
        if old != tiles {
            self.wavefront.sources.clear_chunk(chunk);
            self.wavefront.sources.add(chunk, tiles);
            self.wavefront.wake_anew(chunk, 0);
        }
        if !(old & !tiles).is_empty() {
            self.raise_later(chunk, old & !tiles);
        }
    }

    /// Whether an edit of a chunk can change its distances, now or when it grows.
    pub fn minds(&self, chunk: IVec2) -> bool {
        let has_distances = |chunk| self.distances().pages.get(chunk).is_some_and(Option::is_some);
        self.wanted.contains(&chunk)
            || has_distances(chunk)
            || Dirs::ALL.map(|dir| chunk + dir.offset()).any(has_distances)
    }

    /// Has the tiles of an edited area, which lies in one chunk, looked at again.
    pub fn review(&mut self, area: IRect) {
        let chunk = chunk_of(area.min);
        self.to_mark.extend(self.wanted.get(&chunk));
        self.raise_later(chunk, Bits::rect(area));
        let page = self.distances().page(chunk);
        let least = points(area).map(|tile| page[cell(tile)]).min().filter(|least| *least != FAR);
        self.wavefront.wake_anew(chunk, least.unwrap_or(0));
    }

    pub fn has_raises(&self) -> bool {
        !self.raise_order.is_empty()
    }

    /// The pages that changed since the last call.
    pub fn take_changed(&mut self) -> impl Iterator<Item = (IVec2, Option<Arc<Page>>)> {
        let pages = &self.wavefront.field.pages;
        std::mem::take(&mut self.changed).into_iter().map(|chunk| (chunk, pages.get(chunk).cloned().flatten()))
    }

    /// Raises the tiles of one chunk that no neighbour supports any more.
    pub fn raise(&mut self, ground: &Ground, budget: &mut Budget) {
        let Some((chunk, tiles)) = self.raise_order.pop().and_then(|chunk| self.to_raise.remove_entry(&chunk)) else {
            return;
        };
        let (corner, goals) = (tiles_of(chunk).min, *self.wavefront.sources.in_chunk(chunk));
        let (mut pending, mut least): (Vec<_>, _) = (tiles.tiles().map(|at| corner + at).collect(), FAR);
        while let Some(tile) = pending.pop() {
            let view = self.distances().view(ground, chunk);
            let distance = view.get(tile);
            budget.spend(if distance == FAR { 1 } else { 4 });
            if distance == FAR
                || goals.contains(tile)
                || view.best(tile, distance).is_some_and(|(best, _)| best <= distance)
            {
                continue;
            }
            let linked = ground.link_edges_at(view.slot).filter(|edge| edge.to == tile).map(|edge| edge.from);
            let behind = Dirs::ALL.map(|dir| tile + dir.offset()).chain(linked);
            let behind: SmallVec<[_; 8]> =
                behind.filter(|other| (distance + 1..FAR).contains(&view.get(*other))).collect();
            for other in behind {
                if chunk_of(other) == chunk {
                    pending.push(other);
                } else {
                    self.raise_later(chunk_of(other), Bits::single(other));
                }
            }
            self.wavefront.page_mut(chunk)[cell(tile)] = FAR;
            least = least.min(distance);
            self.raised.0 += 1;
        }
        if least != FAR {
            self.changed.push(chunk);
            self.raised.1.push(chunk);
            self.wavefront.wake_anew(chunk, least);
        }
    }

    /// Lowers the nearest chunk that may gain. It takes a new page only `with_room`.
    pub fn lower(&mut self, ground: &Ground, with_room: bool, budget: &mut Budget) -> Lowered {
        let Some((chunk, _)) = self.wavefront.next() else { return Lowered::All };
        let pages = self.pages();
        if !self.wanted.contains(&chunk) {
            self.wavefront.postpone();
        } else if !with_room && self.distances().pages.get(chunk).is_none_or(Option::is_none) {
            return Lowered::NoRoom(chunk);
        } else if self.wavefront.visit(ground, |_, distance| Some(distance), budget) {
            self.changed.push(chunk);
            budget.spend(PAGE_WORK[usize::from(self.pages() > pages)]);
        }
        Lowered::Chunk
    }

    fn raise_later(&mut self, chunk: IVec2, tiles: Bits) {
        *self.to_raise.entry(chunk).or_insert_with(|| {
            self.raise_order.push(chunk);
            Bits::EMPTY
        }) |= tiles;
    }
}
