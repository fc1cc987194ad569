//! The terrain of one chunk, in whichever form is the smallest.

use bevy::math::prelude::*;

use super::{
    Bits,
    coords::{CHUNK_TILES, LAST, SIDE, cell, points},
};
use crate::rules::{Profile, Terrain};

/// With more kinds than this, a byte for each tile is smaller than a mask for each kind.
const MOST_MASKS: usize = 8;

/// Each terrain has one form only, so equal terrain compares equal.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tiles {
    Uniform(Terrain),
    /// The tiles of each kind present, sorted by kind.
    Masks(Vec<(Terrain, Bits)>),
    Bytes(Box<[Terrain; CHUNK_TILES]>),
}

impl Tiles {
    /// Its bytes on the heap.
    pub fn memory(&self) -> usize {
        match self {
            Self::Uniform(_) => 0,
            Self::Masks(masks) => masks.capacity() * size_of::<(Terrain, Bits)>(),
            Self::Bytes(_) => CHUNK_TILES,
        }
    }

    pub fn get(&self, tile: IVec2) -> Terrain {
        match self {
            Self::Bytes(bytes) => bytes[cell(tile)],
            _ => self.masks().find(|(_, tiles)| tiles.contains(tile)).map_or(Terrain::VOID, |(kind, _)| kind),
        }
    }

    pub fn open(&self, profile: &Profile) -> Bits {
        self.matching(|kind| profile.cost(kind).is_some())
    }

    pub fn matching(&self, test: impl Fn(Terrain) -> bool + Copy) -> Bits {
        match self {
            Self::Bytes(bytes) => Bits(std::array::from_fn(|y| lanes(&bytes[y * SIDE..][..SIDE], test))),
            _ => self.masks().filter(|(kind, _)| test(*kind)).fold(Bits::EMPTY, |all, (_, tiles)| all | *tiles),
        }
    }

    /// The cost of all its open terrain, if that has but one. Zero if none is open.
    pub fn only_cost(&self, profile: &Profile) -> Option<f32> {
        let mut costs = self.masks().filter_map(|(kind, _)| profile.cost(kind));
        let first = costs.next().unwrap_or(0.0);
        (!matches!(self, Self::Bytes(_)) && costs.all(|cost| cost == first)).then_some(first)
    }

    /// Calls `visit` with each tile of `area`, relative to the chunk, and its kind.
    #[inline]
    pub fn for_each(&self, area: IRect, mut visit: impl FnMut(IVec2, Terrain)) {
        if let Self::Bytes(bytes) = self {
            points(area).for_each(|tile| visit(tile & LAST, bytes[cell(tile)]));
        }
        let within = Bits::rect(area);
        for (kind, tiles) in self.masks() {
            (*tiles & within).tiles().for_each(|tile| visit(tile, kind));
        }
    }

    /// The same, with `area` set to `terrain`.
    pub fn painted(&self, area: IRect, terrain: Terrain) -> Self {
        let mut masks = self.masks_without(Bits::rect(area));
        *entry(&mut masks, terrain) |= Bits::rect(area);
        Self::from_masks(masks)
    }

    /// The same, with each tile of `area` set by a closure.
    pub fn painted_with(&self, area: IRect, mut terrain: impl FnMut(IVec2) -> Terrain) -> Self {
        let within = Bits::rect(area);
        let mut masks = self.masks_without(within);
        for y in area.min.y..=area.max.y {
            let (mut row, lane) = ([Terrain::VOID; SIDE], (y & LAST) as usize);
            (area.min.x..area.max.x + 1).for_each(|x| row[(x & LAST) as usize] = terrain(ivec2(x, y)));
            add_row(&mut masks, lane, &row, within.0[lane]);
        }
        Self::from_masks(masks)
    }

    /// None for [`Bytes`](Self::Bytes).
    fn masks(&self) -> impl Iterator<Item = (Terrain, &Bits)> {
        let (uniform, masks) = match self {
            Self::Uniform(kind) => (Some((*kind, &Bits::FULL)), &[][..]),
            Self::Masks(masks) => (None, &masks[..]),
            Self::Bytes(_) => (None, &[][..]),
        };
        uniform.into_iter().chain(masks.iter().map(|(kind, tiles)| (*kind, tiles)))
    }

    fn masks_without(&self, area: Bits) -> Vec<(Terrain, Bits)> {
        let mut masks: Vec<_> = self.masks().map(|(kind, tiles)| (kind, *tiles & !area)).collect();
        if let Self::Bytes(bytes) = self {
            bytes.chunks(SIDE).enumerate().for_each(|(y, row)| add_row(&mut masks, y, row, !area.0[y]));
        }
        masks
    }

    fn from_masks(mut masks: Vec<(Terrain, Bits)>) -> Self {
        masks.retain(|(_, tiles)| !tiles.is_empty());
        if let [(kind, _)] = masks[..] {
            return Self::Uniform(kind);
        }
        if masks.len() <= MOST_MASKS {
            masks.shrink_to_fit();
            return Self::Masks(masks);
        }
        let mut bytes = Box::new([Terrain::VOID; CHUNK_TILES]);
        masks.iter().for_each(|(kind, tiles)| tiles.tiles().for_each(|tile| bytes[cell(tile)] = *kind));
        Self::Bytes(bytes)
    }
}

/// A bit for each tile of a row that passes a test.
#[inline]
fn lanes(row: &[Terrain], test: impl Fn(Terrain) -> bool) -> u32 {
    row.iter().enumerate().fold(0, |lanes, (x, &kind)| lanes | (u32::from(test(kind)) << x))
}

/// Sorts the tiles of row `y` that are set in `unsorted` into their masks.
#[inline]
fn add_row(masks: &mut Vec<(Terrain, Bits)>, y: usize, row: &[Terrain], mut unsorted: u32) {
    while unsorted != 0 {
        let kind = row[unsorted.trailing_zeros() as usize];
        let same = lanes(row, |other| other == kind);
        entry(masks, kind).0[y] |= same & unsorted;
        unsorted &= !same;
    }
}

fn entry(masks: &mut Vec<(Terrain, Bits)>, kind: Terrain) -> &mut Bits {
    let at = masks.binary_search_by_key(&kind.0, |(kind, _)| kind.0).unwrap_or_else(|at| {
        masks.insert(at, (kind, Bits::EMPTY));
        at
    });
    &mut masks[at].1
}
