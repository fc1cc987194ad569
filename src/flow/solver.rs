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
        Bits, Ground, LinkId, TileSet, chunk_of,
        coords::{cell, chunks_over, overlap, points},
        tiles_of,
    },
    hash::{Map, Set},
    rules::Dirs,
    sweep::{Direction, FAR, IntegrationField, Page, Scale, Wavefront},
};

#[derive(Default)]
pub(super) struct Solver {
    wavefront: Wavefront,
    /// The chunks that the field may grow into. Others that are woken wait until they are wanted.
    wanted: Set<IVec2>,
    /// The tiles that may have lost their way, and the order of their chunks.
    to_raise: Map<IVec2, Bits>,
    raise_order: Vec<IVec2>,
    /// The chunks whose pages differ from those last handed out.
    changed: Vec<IVec2>,
    /// Whether it has wanted a page and had no room.
    pub cramped: bool,
    /// The tiles raised since this was last reset.
    pub raised: usize,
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
        self.wavefront.memory() + (self.wanted.capacity() + self.changed.capacity()) * size_of::<IVec2>()
    }

    /// Forgets all distances and goals. What is wanted stays so.
    pub fn restart(&mut self, scale: Scale, one_way_links: Option<Set<LinkId>>) {
        *self = Self { wanted: std::mem::take(&mut self.wanted), ..Self::default() };
        self.wavefront.reset(scale, Direction::Backward, 0.0);
        self.wavefront.field.one_way_links = one_way_links;
    }

    pub fn want_nothing(&mut self) {
        self.wanted.clear();
    }

    pub fn want(&mut self, chunk: IVec2) {
        if self.wanted.insert(chunk) {
            self.wavefront.resume(chunk);
        }
    }

    /// Takes these as the goal's tiles.
    pub fn set_goals(&mut self, goals: TileSet) {
        for (chunk, tiles) in goals.chunks() {
            if !(*tiles & !*self.wavefront.sources.in_chunk(chunk)).is_empty() {
                self.wavefront.wake_anew(chunk, 0);
            }
        }
        self.wavefront.sources = goals;
    }

    /// Has the tiles of an edited area looked at again.
    pub fn review(&mut self, area: IRect) {
        for chunk in points(chunks_over(area)) {
            let has_distances = |chunk| self.distances().pages.get(chunk).is_some_and(Option::is_some);
            let at_hand = has_distances(chunk) || Dirs::ALL.map(|dir| chunk + dir.offset()).any(has_distances);
            if let Some(part) = overlap(area, tiles_of(chunk)).filter(|_| at_hand || self.wanted.contains(&chunk)) {
                self.raise_later(chunk, Bits::rect(part));
                let least = points(part).map(|tile| self.distances().get(tile)).min().filter(|least| *least != FAR);
                self.wavefront.wake_anew(chunk, least.unwrap_or(0));
            }
        }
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
            self.raised += 1;
        }
        if least != FAR {
            self.changed.push(chunk);
            self.wavefront.wake_anew(chunk, least);
        }
    }

    /// Lowers the nearest chunk that may gain, and returns whether there was any. It may take a new
    /// page only while it holds fewer bytes than `room`.
    pub fn lower(&mut self, ground: &Ground, room: Option<usize>, budget: &mut Budget) -> bool {
        let Some((chunk, _)) = self.wavefront.next() else { return false };
        let is_full = || room.is_some_and(|room| self.memory() + size_of::<Page>() > room);
        if self.wanted.contains(&chunk) && self.distances().pages.get(chunk).is_none_or(Option::is_none) && is_full() {
            self.cramped = true;
            self.wanted.remove(&chunk);
        }
        if !self.wanted.contains(&chunk) {
            self.wavefront.postpone();
        } else if self.wavefront.visit(ground, |_, distance| Some(distance), budget) {
            self.changed.push(chunk);
        }
        true
    }

    fn raise_later(&mut self, chunk: IVec2, tiles: Bits) {
        *self.to_raise.entry(chunk).or_insert_with(|| {
            self.raise_order.push(chunk);
            Bits::EMPTY
        }) |= tiles;
    }
}
