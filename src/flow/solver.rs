//! Brings a sheet of distances into line with the grid, a chunk at a time.
//!
//! Both growth and repair come down to two sets of tiles for each chunk. A *doubted* tile may have
//! lost its way to the goal; if so it is cleared, and casts doubt on its neighbours. A *hopeful*
//! tile may be nearer than it says; if so a wave spreads from it. All doubts are settled first.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use bevy::math::prelude::*;

use super::{
    sheet::{BLANK, FAR, Onward, Page, Scale, Sheet},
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

/// What is left to do in one chunk. Numbered like the sheet's pages.
struct Chores {
    doubted: Bits,
    hopeful: Bits,
    /// The least distance that a hopeful tile was offered; `FAR` if there are none.
    least: u32,
    changed: bool,
}

#[derive(Default)]
pub(super) struct Solver {
    pub sheet: Sheet,
    pub goals: TileSet,
    /// The chunks that the field may grow into. Hopes elsewhere are kept until they are wanted.
    wanted: Set<IVec2>,
    chores: Vec<Chores>,
    doubts: Vec<u32>,
    hopes: BinaryHeap<Reverse<(u32, u32)>>,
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
        self.sheet.scale = scale;
    }

    pub fn want_nothing(&mut self) {
        self.wanted.clear();
    }

    pub fn want(&mut self, chunk: IVec2) {
        if self.wanted.insert(chunk)
            && let Some(number) =
                self.sheet.pages.find(chunk).filter(|&number| self.chores[number as usize].least != FAR)
        {
            self.hopes.push(Reverse((self.chores[number as usize].least, number)));
        }
    }

    /// Takes these as the goal's tiles.
    pub fn set_goals(&mut self, goals: TileSet) {
        let old = std::mem::replace(&mut self.goals, goals);
        let fresh = self.goals.chunks().map(|(chunk, tiles)| (chunk, *tiles & !*old.in_chunk(chunk)));
        for (chunk, tiles) in fresh.filter(|(_, tiles)| !tiles.is_empty()).collect::<Vec<_>>() {
            let number = self.number(chunk);
            self.chores[number as usize].hopeful |= tiles;
            self.hope(number, 0);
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

    fn look_at(&mut self, area: IRect, doubting: bool) {
        for chunk in points(chunks_over(area)) {
            let Some(tiles) = overlap(area, tiles_of(chunk)).map(Bits::rect) else { continue };
            if self.wanted.contains(&chunk) || self.is_at_hand(chunk) {
                let number = self.number(chunk);
                if doubting {
                    self.doubt(number, tiles);
                }
                self.chores[number as usize].hopeful |= tiles;
                self.hope(number, 0);
            }
        }
    }

    /// Whether a chunk, or one beside it, has distances.
    fn is_at_hand(&self, chunk: IVec2) -> bool {
        let near = Dirs::ALL.map(|dir| chunk + dir.offset()).chain([chunk]);
        near.filter_map(|chunk| self.sheet.pages.get(chunk)).any(Option::is_some)
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    pub fn has_hopes(&self) -> bool {
        !self.hopes.is_empty()
    }

    /// The pages that changed since the last call.
    pub fn take_changed(&mut self) -> impl Iterator<Item = (IVec2, Option<Arc<Page>>)> {
        self.changed.drain(..).map(|number| {
            self.chores[number as usize].changed = false;
            (self.sheet.pages.key(number), self.sheet.pages[number].clone())
        })
    }

    /// Settles the doubts of one chunk.
    pub fn clear_unsupported(&mut self, ground: &Ground, budget: &mut Budget) {
        let Some(number) = self.doubts.pop() else { return };
        let chunk = self.sheet.pages.key(number);
        let (corner, goals) = (tiles_of(chunk).min, *self.goals.in_chunk(chunk));
        let mut doubted: Vec<_> =
            std::mem::take(&mut self.chores[number as usize].doubted).tiles().map(|at| corner + at).collect();
        while let Some(tile) = doubted.pop() {
            let view = self.sheet.view(ground, chunk);
            let distance = view.get(tile);
            budget.spend(if distance == FAR { 1 } else { 4 });
            if distance == FAR
                || goals.contains(tile)
                || view.best(tile, distance).is_some_and(|(best, _)| best <= distance)
            {
                continue;
            }
            let linked = ground.grid.hops_at(view.slot).filter(|hop| hop.to == tile).map(|hop| hop.from);
            let behind = Dirs::ALL.map(|dir| tile + dir.offset()).chain(linked);
            let behind: smallvec::SmallVec<[_; 8]> =
                behind.filter(|other| (distance + 1..FAR).contains(&view.get(*other))).collect();
            for other in behind {
                if chunk_of(other) == chunk {
                    doubted.push(other);
                } else {
                    let number = self.number(chunk_of(other));
                    self.doubt(number, Bits::single(other));
                }
            }
            self.page_mut(number)[cell(tile)] = FAR;
            self.chores[number as usize].hopeful.insert(tile);
            self.hope(number, distance);
            self.cleared += 1;
        }
    }

    /// Follows up the hopes of the nearest chunk that has any. It may take a new page only while it has fewer than `room`.
    pub fn spread(&mut self, ground: &Ground, room: usize, budget: &mut Budget) {
        let Some(Reverse((least, number))) = self.hopes.pop() else { return };
        let chunk = self.sheet.pages.key(number);
        if least != self.chores[number as usize].least || !self.wanted.contains(&chunk) {
            return;
        }
        if self.sheet.pages[number].is_none() && self.allocated >= room {
            self.cramped = true;
            self.wanted.remove(&chunk);
            return;
        }
        let chores = &mut self.chores[number as usize];
        let (hopeful, corner) = (std::mem::take(&mut chores.hopeful), tiles_of(chunk).min);
        chores.least = FAR;

        let (view, goals) = (self.sheet.view(ground, chunk), self.goals.in_chunk(chunk));
        let mut seeds = std::mem::take(&mut self.seeds);
        for at in hopeful.tiles() {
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
        self.unsure.extend((ground.grid.revision() != self.reviewed).then_some(chunk));
        if !seeds.is_empty() {
            let (slot, board, scale) = (view.slot, ground.board(view.slot), self.sheet.scale);
            let mut scratch = std::mem::take(&mut self.scratch);
            let tolls = ground.toll.map(|toll| toll.in_chunk(chunk));
            let mut wave = Wave {
                page: self.page_mut(number),
                board,
                moves: ground.moves,
                scale,
                tolls,
                scratch: &mut scratch,
                work: 20,
            };
            wave.spread(seeds.drain(..));
            budget.spend(wave.work);
            self.pass_on(scratch.spill.drain(..).map(|(at, distance)| (corner + at, distance)));
            self.scratch = scratch;
            for hop in ground.hops_at(slot).filter(|hop| chunk_of(hop.to) == chunk) {
                self.pass_on([(hop.from, self.sheet.get(hop.to).saturating_add(scale.link(hop)))]);
            }
        }
        self.seeds = seeds;
    }

    /// Makes tiles hopeful if these distances would bring them nearer.
    fn pass_on(&mut self, offers: impl IntoIterator<Item = (IVec2, u32)>) {
        for (tile, distance) in offers.into_iter().filter(|(_, distance)| *distance != FAR) {
            let number = self.number(chunk_of(tile));
            if distance < self.sheet.pages[number].as_deref().unwrap_or(&BLANK)[cell(tile)] {
                self.chores[number as usize].hopeful.insert(tile);
                self.hope(number, distance);
            }
        }
    }

    #[inline]
    fn number(&mut self, chunk: IVec2) -> u32 {
        self.sheet.pages.entry(chunk, || {
            self.chores.push(Chores { doubted: Bits::EMPTY, hopeful: Bits::EMPTY, least: FAR, changed: false });
            None
        })
    }

    #[inline]
    fn hope(&mut self, number: u32, distance: u32) {
        let chores = &mut self.chores[number as usize];
        if distance < chores.least {
            chores.least = distance;
            self.hopes.push(Reverse((distance, number)));
        }
    }

    fn doubt(&mut self, number: u32, tiles: Bits) {
        let chores = &mut self.chores[number as usize];
        if chores.doubted.is_empty() {
            self.doubts.push(number);
        }
        chores.doubted |= tiles;
    }

    fn page_mut(&mut self, number: u32) -> &mut Page {
        if !std::mem::replace(&mut self.chores[number as usize].changed, true) {
            self.changed.push(number);
        }
        Arc::make_mut(self.sheet.pages[number].get_or_insert_with(|| {
            self.allocated += 1;
            Arc::new(BLANK)
        }))
    }
}
