//! What the tiles of a board cost.

use std::sync::Arc;

use bevy::math::prelude::*;

use super::{
    Bits,
    board::HALOED,
    coords::{LAST, SIDE},
};
use crate::rules::Dirs;

/// For each tile of a chunk and its halo.
#[derive(Clone, PartialEq)]
pub(super) enum Costs {
    Uniform(f32),
    Varied(Arc<Palette>),
}

type Plane = [[u8; HALOED]; HALOED];

/// The distinct costs, and for each tile the place of its own among them: a quarter of the memory of a cost a tile.
#[derive(PartialEq)]
pub(super) struct Palette {
    pub costs: Vec<f32>,
    /// The low byte of each place, and the high one for the rare chunk that needs it.
    low: Plane,
    high: Option<Box<Plane>>,
    /// The tiles of the chunk on which the mover touches something breakable.
    pub breakable: Bits,
}

impl Default for Palette {
    fn default() -> Self {
        Self { costs: Vec::new(), low: [[0; HALOED]; HALOED], high: None, breakable: Bits::EMPTY }
    }
}

impl Palette {
    /// The place of a cost, made if need be.
    pub fn place_of(&mut self, cost: f32) -> u16 {
        self.costs.iter().position(|other| *other == cost).unwrap_or_else(|| {
            self.costs.push(cost);
            self.costs.len() - 1
        }) as u16
    }

    /// `at` is relative to the chunk, and may lie in its halo.
    #[inline]
    pub fn get(&self, at: IVec2) -> f32 {
        self.costs[self.place(at)]
    }

    #[inline(always)]
    fn place(&self, at: IVec2) -> usize {
        let (x, y) = ((at.x + 1) as usize, (at.y + 1) as usize);
        usize::from(u16::from_le_bytes([self.low[y][x], self.high.as_ref().map_or(0, |high| high[y][x])]))
    }

    pub fn set(&mut self, at: IVec2, place: u16) {
        let (x, y, [low, high]) = ((at.x + 1) as usize, (at.y + 1) as usize, place.to_le_bytes());
        self.low[y][x] = low;
        if high != 0 || self.high.is_some() {
            self.high.get_or_insert_with(|| Box::new([[0; HALOED]; HALOED]))[y][x] = high;
        }
    }
}

impl Costs {
    #[inline(always)]
    pub fn row(&self, y: usize) -> [f32; SIDE] {
        match self {
            Self::Uniform(cost) => [*cost; SIDE],
            Self::Varied(palette) if palette.high.is_some() => {
                std::array::from_fn(|x| palette.get(ivec2(x as i32, y as i32)))
            }
            Self::Varied(palette) => {
                let (places, mut row) = (&palette.low[(y & LAST as usize) + 1][1..], [0.0; SIDE]);
                row.iter_mut().zip(places).for_each(|(cost, place)| *cost = palette.costs[usize::from(*place)]);
                row
            }
        }
    }

    pub fn dearest(&self) -> f32 {
        match self {
            Self::Uniform(cost) => *cost,
            Self::Varied(palette) => palette.costs.iter().copied().fold(0.0, f32::max),
        }
    }

    /// The tiles that have an open neighbour of another cost.
    pub fn uneven(&self, rows: &[u64; HALOED]) -> Bits {
        let mut uneven = Bits::EMPTY;
        let Self::Varied(palette) = self else { return uneven };
        for plane in std::iter::once(&palette.low).chain(palette.high.as_deref()) {
            for (y, row) in uneven.0.iter_mut().enumerate() {
                for at in Dirs::ALL.map(|dir| (dir.offset() + 1).as_usizevec2()) {
                    let pairs = plane[y + 1][1..=SIDE].iter().zip(&plane[y + at.y][at.x..at.x + SIDE]);
                    let differ = pairs.enumerate().fold(0, |differ, (x, (a, b))| differ | (u32::from(a != b) << x));
                    *row |= differ & (rows[y + at.y] >> at.x) as u32;
                }
            }
        }
        uneven
    }
}
