//! Brings a distances of distances into line with the grid, a chunk at a time.
//!
//! Both growth and repair come down to two sets of tiles for each chunk. A *to_raise* tile may have
//! lost its way to the goal; if so it is cleared, and casts raise on its neighbours. A *to_lower*
//! tile may be nearer than it says; if so a wave spreads from it. All raises are settled first.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use bevy::math::prelude::*;

use super::{
    integration::{BLANK, FAR, IntegrationField, Onward, Page, Scale},
    wave::{Scratch, Wave},
};
use crate::{
    budget::Budget,
    grid::{
        Bits, Ground, Revision, TileSet, chunk_of,
        coords::{cell, chunks_over, grown, overlap, points, row_major},
        tiles_of,
    },
    hash::Set,
    rules::{Dir, Dirs},
};

/// What is left to do in one chunk. Numbered like the distances's pages.
struct Pending {
    to_raise: Bits,
    to_lower: Bits,
    /// The least distance that a to_lower tile was offered; `FAR` if there are none.
    least: u32,
    changed: bool,
}

#[derive(Default)]
pub(super) struct Solver {
    pub distances: IntegrationField,
    pub goals: TileSet,
    /// The chunks that the field may grow into. Hopes elsewhere are kept until they are wanted.
    wanted: Set<IVec2>,
    pending: Vec<Pending>,
    raises: Vec<u32>,
    lowerings: BinaryHeap<Reverse<(u32, u32)>>,
    /// The pages that differ from those last handed out.
    changed: Vec<u32>,
    /// How many pages have memory.
    pub allocated: usize,
    /// Whether it has wanted a page and had no room.
    pub cramped: bool,
    /// The tiles cleared since this was last reset.
    pub cleared: usize,
    /// The grid that the pass set out to match, and the chunks that waves have run through on a later one.
    reviewed: Revision,
    unsure: Set<IVec2>,
    scratch: Scratch,
    seeds: Vec<(IVec2, u32, Option<Dir>)>,
}

impl Solver {
    /// Forgets all distances and goals. What is wanted stays so.
    pub fn restart(&mut self, scale: Scale) {
        let (wanted, scratch) = (std::mem::take(&mut self.wanted), std::mem::take(&mut self.scratch));
        *self = Self { wanted, scratch, reviewed: self.reviewed, ..Self::default() };
        self.distances.scale = scale;
    }

    pub fn want_nothing(&mut self) {
        self.wanted.clear();
    }

    pub fn want(&mut self, chunk: IVec2) {
        if self.wanted.insert(chunk)
            && let Some(number) =
                self.distances.pages.find(chunk).filter(|&number| self.pending[number as usize].least != FAR)
        {
            self.lowerings.push(Reverse((self.pending[number as usize].least, number)));
        }
    }

    /// Takes these as the goal's tiles.
    pub fn set_goals(&mut self, goals: TileSet) {
        let old = std::mem::replace(&mut self.goals, goals);
        let fresh = self.goals.chunks().map(|(chunk, tiles)| (chunk, *tiles & !*old.in_chunk(chunk)));
        for (chunk, tiles) in fresh.filter(|(_, tiles)| !tiles.is_empty()).collect::<Vec<_>>() {
            let number = self.number(chunk);
            self.pending[number as usize].to_lower |= tiles;
            self.lower(number, 0);
        }
    }

    /// Has the tiles looked at again that were edited up to `now`.
    pub fn review(&mut self, edited: impl Iterator<Item = IRect>, now: Revision) {
        let mut disturbed = false;
        for area in edited {
            disturbed |= points(chunks_over(area)).any(|chunk| self.unsure.contains(&chunk));
            self.look_at(area, true);
        }
        // A wave that met an edit in mid-pass has pruned steps for the sake of others that were
        // never taken, and the gap runs on from there.
        let mut unsure: Vec<_> = self.unsure.drain().filter(|_| disturbed).collect();
        unsure.sort_unstable_by_key(row_major);
        unsure.into_iter().for_each(|chunk| self.look_at(grown(tiles_of(chunk), 1, 1), false));
        self.reviewed = now;
    }

    fn look_at(&mut self, area: IRect, raising: bool) {
        for chunk in points(chunks_over(area)) {
            let Some(tiles) = overlap(area, tiles_of(chunk)).map(Bits::rect) else { continue };
            if self.wanted.contains(&chunk) || self.is_at_hand(chunk) {
                let number = self.number(chunk);
                if raising {
                    self.raise(number, tiles);
                }
                self.pending[number as usize].to_lower |= tiles;
                self.lower(number, 0);
            }
        }
    }

    /// Whether a chunk, or one beside it, has distances.
    fn is_at_hand(&self, chunk: IVec2) -> bool {
        let near = Dirs::ALL.map(|dir| chunk + dir.offset()).chain([chunk]);
        near.filter_map(|chunk| self.distances.pages.get(chunk)).any(Option::is_some)
    }

    pub fn has_raises(&self) -> bool {
        !self.raises.is_empty()
    }

    pub fn has_lowerings(&self) -> bool {
        !self.lowerings.is_empty()
    }

    /// The pages that changed since the last call.
    pub fn take_changed(&mut self) -> impl Iterator<Item = (IVec2, Option<Arc<Page>>)> {
        self.changed.drain(..).map(|number| {
            self.pending[number as usize].changed = false;
            (self.distances.pages.key(number), self.distances.pages[number].clone())
        })
    }

    /// Settles the raises of one chunk.
    pub fn clear_unsupported(&mut self, ground: &Ground, budget: &mut Budget) {
        let Some(number) = self.raises.pop() else { return };
        let chunk = self.distances.pages.key(number);
        let (corner, goals) = (tiles_of(chunk).min, *self.goals.in_chunk(chunk));
        let mut to_raise: Vec<_> =
            std::mem::take(&mut self.pending[number as usize].to_raise).tiles().map(|at| corner + at).collect();
        while let Some(tile) = to_raise.pop() {
            let view = self.distances.view(ground, chunk);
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
            let behind: smallvec::SmallVec<[_; 8]> =
                behind.filter(|other| (distance + 1..FAR).contains(&view.get(*other))).collect();
            for other in behind {
                if chunk_of(other) == chunk {
                    to_raise.push(other);
                } else {
                    let number = self.number(chunk_of(other));
                    self.raise(number, Bits::single(other));
                }
            }
            self.page_mut(number)[cell(tile)] = FAR;
            self.pending[number as usize].to_lower.insert(tile);
            self.lower(number, distance);
            self.cleared += 1;
        }
    }

    /// Follows up the lowerings of the nearest chunk that has any. It may take a new page only while it has fewer than `room`.
    pub fn spread(&mut self, ground: &Ground, room: Option<usize>, budget: &mut Budget) {
        let Some(Reverse((least, number))) = self.lowerings.pop() else { return };
        let chunk = self.distances.pages.key(number);
        if least != self.pending[number as usize].least || !self.wanted.contains(&chunk) {
            return;
        }
        if self.distances.pages[number].is_none() && room.is_some_and(|room| self.allocated >= room) {
            self.cramped = true;
            self.wanted.remove(&chunk);
            return;
        }
        let pending = &mut self.pending[number as usize];
        let (to_lower, corner) = (std::mem::take(&mut pending.to_lower), tiles_of(chunk).min);
        pending.least = FAR;

        let (view, goals) = (self.distances.view(ground, chunk), self.goals.in_chunk(chunk));
        let mut seeds = std::mem::take(&mut self.seeds);
        for at in to_lower.tiles() {
            budget.spend(2);
            match if goals.contains(at) {
                Some((0, None))
            } else {
                view.best(corner + at, view.page[cell(at)]).map(|(distance, way)| (distance, Some(way)))
            } {
                Some((distance, Some(Onward::Step(dir)))) => seeds.push((at, distance, Some(dir.opposite()))),
                Some((distance, _)) => seeds.push((at, distance, None)),
                None => {}
            }
        }
        seeds.retain(|(at, distance, _)| *distance < view.page[cell(*at)]);
        budget.spend(10);
        self.unsure.extend((ground.revision() != self.reviewed).then_some(chunk));
        if !seeds.is_empty() {
            let (slot, board, scale) = (view.slot, ground.board(view.slot), self.distances.scale);
            let mut scratch = std::mem::take(&mut self.scratch);
            let extra_costs = ground.extra_cost.map(|extra_cost| extra_cost.in_chunk(chunk));
            let mut wave = Wave {
                page: self.page_mut(number),
                board,
                moves: ground.moves,
                scale,
                extra_costs,
                scratch: &mut scratch,
                work: 20,
            };
            wave.spread(seeds.drain(..));
            budget.spend(wave.work);
            self.pass_on(scratch.spill.drain(..).map(|(at, distance)| (corner + at, distance)));
            self.scratch = scratch;
            for edge in ground.open_link_edges_at(slot).filter(|edge| chunk_of(edge.to) == chunk) {
                if self.distances.takes(&edge) {
                    self.pass_on([(edge.from, self.distances.get(edge.to).saturating_add(scale.link(edge)))]);
                }
            }
        }
        self.seeds = seeds;
    }

    /// Makes tiles to_lower if these distances would bring them nearer.
    fn pass_on(&mut self, offers: impl IntoIterator<Item = (IVec2, u32)>) {
        for (tile, distance) in offers.into_iter().filter(|(_, distance)| *distance != FAR) {
            let number = self.number(chunk_of(tile));
            if distance < self.distances.pages[number].as_deref().unwrap_or(&BLANK)[cell(tile)] {
                self.pending[number as usize].to_lower.insert(tile);
                self.lower(number, distance);
            }
        }
    }

    #[inline]
    fn number(&mut self, chunk: IVec2) -> u32 {
        self.distances.pages.entry(chunk, || {
            self.pending.push(Pending { to_raise: Bits::EMPTY, to_lower: Bits::EMPTY, least: FAR, changed: false });
            None
        })
    }

    #[inline]
    fn lower(&mut self, number: u32, distance: u32) {
        let pending = &mut self.pending[number as usize];
        if distance < pending.least {
            pending.least = distance;
            self.lowerings.push(Reverse((distance, number)));
        }
    }

    fn raise(&mut self, number: u32, tiles: Bits) {
        let pending = &mut self.pending[number as usize];
        if pending.to_raise.is_empty() {
            self.raises.push(number);
        }
        pending.to_raise |= tiles;
    }

    fn page_mut(&mut self, number: u32) -> &mut Page {
        if !std::mem::replace(&mut self.pending[number as usize].changed, true) {
            self.changed.push(number);
        }
        Arc::make_mut(self.distances.pages[number].get_or_insert_with(|| {
            self.allocated += 1;
            Arc::new(BLANK)
        }))
    }
}
