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

/// The distinct costs, and for each tile the place of its own among them: half the memory of a cost a tile.
#[derive(PartialEq)]
pub(super) struct Palette {
    pub costs: Vec<f32>,
    pub places: [[u16; HALOED]; HALOED],
    /// The tiles of the chunk on which the mover touches something breakable.
    pub breakable: Bits,
}

impl Default for Palette {
    fn default() -> Self {
        Self { costs: Vec::new(), places: [[0; HALOED]; HALOED], breakable: Bits::EMPTY }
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
        self.costs[usize::from(self.places[(at.y + 1) as usize][(at.x + 1) as usize])]
    }

    pub fn set(&mut self, at: IVec2, place: u16) {
        self.places[(at.y + 1) as usize][(at.x + 1) as usize] = place;
    }
}

impl Costs {
    #[inline(always)]
    pub fn row(&self, y: usize) -> [f32; SIDE] {
        match self {
            Self::Uniform(cost) => [*cost; SIDE],
            Self::Varied(palette) => {
                let (places, mut row) = (&palette.places[(y & LAST as usize) + 1][1..], [0.0; SIDE]);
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
        if let Self::Varied(palette) = self {
            for (y, row) in uneven.0.iter_mut().enumerate() {
                for at in Dirs::ALL.map(|dir| (dir.offset() + 1).as_usizevec2()) {
                    let pairs =
                        palette.places[y + 1][1..=SIDE].iter().zip(&palette.places[y + at.y][at.x..at.x + SIDE]);
                    let differ = pairs.enumerate().fold(0, |differ, (x, (a, b))| differ | (u32::from(a != b) << x));
                    *row |= differ & (rows[y + at.y] >> at.x) as u32;
                }
            }
        }
        uneven
    }
}
