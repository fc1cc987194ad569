//! What the grid stores for each chunk, and the table that finds chunks.

use std::{
    ops::{Index, IndexMut},
    sync::Arc,
};

use bevy::{ecs::entity::Entity, math::prelude::*};
use smallvec::SmallVec;

use super::{
    Bits, Hindrance, Link, LinkId, Passage,
    coords::{chunks_over, count, points, row_major},
    tiles::Tiles,
};
use crate::{
    hash::Map,
    rules::{Dir, Dirs, ProfileId, Terrain},
};

/// An entity's obstacle, as each chunk under it records it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Placed {
    pub entity: Entity,
    pub area: IRect,
    /// `None` for the default, which most have. Obstacles that are alike share one.
    pub passage: Option<Arc<Passage>>,
    /// Whether it keeps moving, and so stays out of the hierarchy.
    pub moving: bool,
}

impl Placed {
    pub fn hindrance(&self, profile: ProfileId, breaks: bool) -> Hindrance {
        self.passage.as_ref().map_or(Hindrance::Solid, |passage| passage.hindrance(profile, breaks))
    }
}

pub(super) struct Chunk {
    pub coord: IVec2,
    /// `None` while the chunk is not loaded, and is kept only for what stands on it.
    pub tiles: Option<Tiles>,
    /// Obstacles that have no entity.
    pub blocked: Option<Box<Bits>>,
    pub placed: Vec<Placed>,
    /// The links that start or end here.
    pub links: Vec<(LinkId, Link)>,
}

impl Chunk {
    fn new(coord: IVec2) -> Self {
        Self { coord, tiles: None, blocked: None, placed: Vec::new(), links: Vec::new() }
    }

    pub fn terrain(&self) -> &Tiles {
        self.tiles.as_ref().unwrap_or(&Tiles::Uniform(Terrain::VOID))
    }

    /// With its share of the table.
    pub fn memory(&self) -> usize {
        let table = size_of::<Self>() + size_of::<[Slot; 8]>() + 2 * size_of::<(IVec2, Slot)>();
        let blocked = self.blocked.as_ref().map_or(0, |_| size_of::<Bits>());
        table + self.terrain().memory() + blocked + size_of_val(&*self.placed) + size_of_val(&*self.links)
    }

    fn is_vacant(&self) -> bool {
        self.tiles.is_none() && self.blocked.is_none() && self.placed.is_empty() && self.links.is_empty()
    }
}

/// A chunk's place in the table, and in every array of derived data. Freed slots are used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot(pub u32);

impl Slot {
    /// Stands for every chunk that the table lacks. It is closed, and is its own neighbour.
    pub const VOID: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The chunks, by coordinate and by slot.
pub(super) struct Chunks {
    slots: Map<IVec2, Slot>,
    chunks: Vec<Chunk>,
    /// Lets a scan cross into the next chunk without hashing.
    neighbours: Vec<[Slot; 8]>,
    free: Vec<Slot>,
}

impl Default for Chunks {
    fn default() -> Self {
        let (chunks, neighbours) = (vec![Chunk::new(IVec2::MAX)], vec![[Slot::VOID; 8]]);
        Self { slots: Map::default(), chunks, neighbours, free: Vec::new() }
    }
}

impl Chunks {
    #[inline]
    pub fn slot(&self, coord: IVec2) -> Slot {
        self.slots.get(&coord).copied().unwrap_or(Slot::VOID)
    }

    /// The slot of `coord`, found without hashing if it is at or beside `hint`.
    #[inline]
    pub fn slot_near(&self, hint: Slot, coord: IVec2) -> Slot {
        match self.chunks.get(hint.index()).map(|chunk| coord.wrapping_sub(chunk.coord)) {
            Some(IVec2::ZERO) => hint,
            Some(offset) if offset.cmpge(IVec2::NEG_ONE).all() && offset.cmple(IVec2::ONE).all() => {
                self.toward(hint, offset)
            }
            _ => self.slot(coord),
        }
    }

    #[inline]
    pub fn neighbour(&self, slot: Slot, dir: Dir) -> Slot {
        self.neighbours[slot.index()][dir.index()]
    }

    /// The chunk at an offset of at most one on each axis.
    #[inline]
    pub fn toward(&self, slot: Slot, offset: IVec2) -> Slot {
        Dir::of(offset).map_or(slot, |dir| self.neighbour(slot, dir))
    }

    /// One more than the highest slot.
    pub fn capacity(&self) -> usize {
        self.chunks.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (IVec2, Slot)> {
        self.slots.iter().map(|(coord, slot)| (*coord, *slot))
    }

    /// The chunks under a rectangle of tiles, row by row. A huge rectangle costs no more than the table.
    pub fn under(&self, area: IRect) -> SmallVec<[(IVec2, Slot); 4]> {
        let range = chunks_over(area);
        if count(range) <= self.slots.len() as u64 {
            return points(range).filter_map(|coord| Some((coord, *self.slots.get(&coord)?))).collect();
        }
        let mut found: SmallVec<[_; 4]> = self.iter().filter(|(coord, _)| range.contains(*coord)).collect();
        found.sort_unstable_by_key(|(coord, _)| row_major(coord));
        found
    }

    pub fn claim(&mut self, coord: IVec2) -> Slot {
        if let Some(&slot) = self.slots.get(&coord) {
            return slot;
        }
        let slot = self.free.pop().unwrap_or_else(|| {
            self.chunks.push(Chunk::new(coord));
            self.neighbours.push([Slot::VOID; 8]);
            Slot(self.chunks.len() as u32 - 1)
        });
        self[slot].coord = coord;
        self.slots.insert(coord, slot);
        self.neighbours[slot.index()] =
            std::array::from_fn(|turn| self.slot(coord + Dir::EAST.turned(turn as i8).offset()));
        self.introduce(slot, slot);
        slot
    }

    /// Frees a slot if its chunk holds nothing.
    pub fn release(&mut self, slot: Slot) {
        if slot != Slot::VOID && self[slot].is_vacant() {
            let coord = std::mem::replace(&mut self[slot].coord, IVec2::MAX);
            self.slots.remove(&coord);
            self.introduce(slot, Slot::VOID);
            self.neighbours[slot.index()] = [Slot::VOID; 8];
            self.free.push(slot);
        }
    }

    /// Whether it is large, and mostly free slots.
    pub fn is_sparse(&self) -> bool {
        self.free.len() > 3 * self.slots.len() + 1024
    }

    /// Gives every chunk another slot, with none free.
    pub fn compact(&mut self) {
        for chunk in std::mem::take(self).chunks.into_iter().filter(|chunk| !chunk.is_vacant()) {
            let slot = self.claim(chunk.coord);
            self[slot] = chunk;
        }
    }

    /// Tells the neighbours of `slot` what now lies there.
    fn introduce(&mut self, slot: Slot, now: Slot) {
        for dir in Dirs::ALL {
            let neighbour = self.neighbour(slot, dir);
            if neighbour != Slot::VOID {
                self.neighbours[neighbour.index()][dir.opposite().index()] = now;
            }
        }
    }
}

impl Index<Slot> for Chunks {
    type Output = Chunk;

    #[inline]
    fn index(&self, slot: Slot) -> &Chunk {
        &self.chunks[slot.index()]
    }
}

impl IndexMut<Slot> for Chunks {
    fn index_mut(&mut self, slot: Slot) -> &mut Chunk {
        &mut self.chunks[slot.index()]
    }
}
