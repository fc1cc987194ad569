//! A set of tiles anywhere in the world, a bit each.

use bevy::math::prelude::*;

use super::{Bits, chunk_of};
use crate::table::Table;

#[derive(Default)]
pub(crate) struct TileSet(Table<IVec2, Bits>);

impl TileSet {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.chunks().next().is_none()
    }

    pub fn memory(&self) -> usize {
        self.0.memory()
    }

    pub fn clear_chunk(&mut self, chunk: IVec2) {
        self.0.find(chunk).into_iter().for_each(|entry| self.0[entry] = Bits::EMPTY);
    }

    pub fn add(&mut self, chunk: IVec2, tiles: Bits) {
        if !tiles.is_empty() {
            let entry = self.0.entry(chunk, Bits::default);
            self.0[entry] |= tiles;
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.chunks().for_each(|(chunk, tiles)| self.add(chunk, *tiles));
    }

    pub fn insert(&mut self, tile: IVec2) {
        let entry = self.0.entry(chunk_of(tile), Bits::default);
        self.0[entry].insert(tile);
    }

    pub fn in_chunk(&self, chunk: IVec2) -> &Bits {
        self.0.get(chunk).unwrap_or(&Bits::EMPTY)
    }

    pub fn contains(&self, tile: IVec2) -> bool {
        self.in_chunk(chunk_of(tile)).contains(tile)
    }

    pub fn chunks(&self) -> impl Iterator<Item = (IVec2, &Bits)> {
        self.0.iter().filter(|(_, tiles)| !tiles.is_empty())
    }
}
