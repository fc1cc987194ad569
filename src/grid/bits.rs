//! A set of tiles within one chunk, a bit each.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use bevy::math::prelude::*;

use super::coords::{LAST, SIDE, local};
use crate::rules::{Dir, Moves};

const _: () = assert!(SIDE == u32::BITS as usize, "a row of a chunk is one word");

/// Bit x of word y stands for tile (x, y). Methods take any tile and use its place in its chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits(pub [u32; SIDE]);

/// The numbers of the set bits, lowest first.
#[inline]
pub(crate) fn ones(mut word: u32) -> impl Iterator<Item = i32> {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            bit as i32
        })
    })
}

/// A word with bits `first` to `last` set.
#[inline]
pub(crate) fn run(first: i32, last: i32) -> u64 {
    (u64::MAX << first) & (u64::MAX >> (63 - last))
}

/// The tile at `lane` along the edge of a chunk that faces `side`.
#[inline]
pub(crate) fn edge_tile(side: Dir, lane: i32) -> IVec2 {
    let depth = if side.side() < 2 { LAST } else { 0 };
    if side.is_horizontal() { ivec2(depth, lane) } else { ivec2(lane, depth) }
}

impl Bits {
    pub const EMPTY: Self = Self([0; SIDE]);
    pub const FULL: Self = Self([u32::MAX; SIDE]);

    /// A rectangle that lies within one chunk.
    pub fn rect(area: IRect) -> Self {
        let (min, max) = (local(area.min), local(area.max));
        let mut bits = Self::EMPTY;
        bits.0[min.y as usize..=max.y as usize].fill(run(min.x, max.x) as u32);
        bits
    }

    pub fn single(tile: IVec2) -> Self {
        let mut bits = Self::EMPTY;
        bits.insert(tile);
        bits
    }

    #[inline]
    pub fn contains(&self, tile: IVec2) -> bool {
        let at = local(tile);
        (self.0[at.y as usize] >> at.x) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, tile: IVec2) {
        let at = local(tile);
        self.0[at.y as usize] |= 1 << at.x;
    }

    /// Takes out a rectangle that lies within one chunk.
    pub fn remove_rect(&mut self, area: IRect) {
        let (min, max) = (local(area.min), local(area.max));
        self.0[min.y as usize..=max.y as usize].iter_mut().for_each(|row| *row &= !run(min.x, max.x) as u32);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, row| any | row) == 0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|row| row.count_ones()).sum()
    }

    /// The tiles, row by row, relative to the chunk.
    pub fn tiles(&self) -> impl Iterator<Item = IVec2> {
        ones(self.rows_in_use()).flat_map(|y| ones(self.0[y as usize]).map(move |x| ivec2(x, y)))
    }

    /// Bit y says whether row y has any tile.
    pub fn rows_in_use(&self) -> u32 {
        self.0.iter().enumerate().fold(0, |used, (y, &row)| used | (u32::from(row != 0) << y))
    }

    /// The tiles along the edge that faces `side`, by lane.
    pub fn edge(&self, side: Dir) -> u32 {
        let first = edge_tile(side, 0);
        if side.is_horizontal() {
            self.0.iter().enumerate().fold(0, |edge, (y, row)| edge | (((row >> first.x) & 1) << y))
        } else {
            self.0[first.y as usize]
        }
    }

    /// Those with a side that no other tile of the set touches.
    pub fn outline(&self) -> Self {
        let inside = std::array::from_fn(|y| match y {
            1..31 => self.0[y - 1] & self.0[y + 1] & (self.0[y] << 1) & (self.0[y] >> 1),
            _ => 0,
        });
        *self & !Self(inside)
    }

    /// The inverse of [`edge`](Self::edge).
    pub fn along_edge(side: Dir, lanes: u32) -> Self {
        let first = edge_tile(side, 0);
        let row = |y: usize| {
            if side.is_horizontal() { ((lanes >> y) & 1) << first.x } else { lanes * u32::from(y == first.y as usize) }
        };
        Self(std::array::from_fn(row))
    }

    /// With x and y exchanged.
    pub fn transposed(mut self) -> Self {
        for (width, mask) in [(16, 0x0000_ffff), (8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
        {
            for block in self.0.chunks_exact_mut(2 * width) {
                let (low, high) = block.split_at_mut(width);
                for (low, high) in low.iter_mut().zip(high) {
                    let swapped = ((*low >> width) ^ *high) & mask;
                    *high ^= swapped;
                    *low ^= swapped << width;
                }
            }
        }
        self
    }

    /// The tiles of this set that can be walked to from those of `seeds` within it.
    pub fn flood(&self, seeds: &Self, moves: Moves) -> Self {
        let mut reached = *seeds & *self;
        let mut pending = reached.rows_in_use();
        if pending != 0 && *self == Self::FULL {
            return Self::FULL;
        }
        while pending != 0 {
            let y = pending.trailing_zeros() as usize;
            pending &= pending - 1;
            reached.0[y] = fill_runs(reached.0[y], self.0[y]);
            let touched = across(reached.0[y], moves);
            for next in [y.wrapping_sub(1), y + 1].into_iter().filter(|&next| next < SIDE) {
                let fresh = touched & self.0[next] & !reached.0[next];
                reached.0[next] |= fresh;
                pending |= u32::from(fresh != 0) << next;
            }
        }
        reached
    }

    fn zip(self, other: Self, join: impl Fn(u32, u32) -> u32) -> Self {
        Self(std::array::from_fn(|y| join(self.0[y], other.0[y])))
    }
}

/// The lanes of the next row that the tiles of `row` connect to. Only squeezing joins tiles that
/// straight steps do not.
#[inline]
pub(crate) fn across(row: u32, moves: Moves) -> u32 {
    if moves == Moves::Squeeze { row | (row << 1) | (row >> 1) } else { row }
}

/// The runs of set bits in `open` that hold a seed.
#[inline]
pub(crate) fn fill_runs(seeds: u32, open: u32) -> u32 {
    // A carry runs upward through a run for free; downward takes doubling.
    let mut filled = ((open.wrapping_add(seeds) ^ open) & open) | seeds;
    let mut through = open;
    for shift in [1, 2, 4, 8, 16] {
        filled |= through & (filled >> shift);
        through &= through >> shift;
    }
    filled
}

impl FromIterator<IVec2> for Bits {
    fn from_iter<T: IntoIterator<Item = IVec2>>(tiles: T) -> Self {
        let mut bits = Self::EMPTY;
        tiles.into_iter().for_each(|tile| bits.insert(tile));
        bits
    }
}

impl BitAnd for Bits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for Bits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for Bits {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Not for Bits {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|row| !row))
    }
}
