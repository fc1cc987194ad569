//! Splits one chunk into its connected components.

use bevy::math::prelude::*;

use crate::{
    grid::{Bits, ones},
    rules::{Dir, Dirs, Moves},
};

/// The tiles along a chunk's four edges.
const RIM: Bits = {
    let mut rows = [1 | (1 << 31); 32];
    (rows[0], rows[31]) = (u32::MAX, u32::MAX);
    Bits(rows)
};

/// Which component each tile on a chunk's edge belongs to. Inner tiles are not stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Perimeter {
    /// The open lanes of each side.
    pub open: [u32; 4],
    /// By side and lane. `None` where all are zero, as in most chunks.
    labels: Option<Box<[[u8; 32]; 4]>>,
}

impl Perimeter {
    #[inline]
    pub fn label(&self, side: Dir, lane: i32) -> u16 {
        self.labels.as_ref().map_or(0, |labels| labels[side.side()][lane as usize & 31].into())
    }

    /// The label of a tile on the edge that a step toward `dir` enters by.
    #[inline]
    pub fn entered(&self, tile: IVec2, dir: Dir) -> u16 {
        let by_column = dir.offset().x != 0 && tile.x & 31 == if dir.offset().x > 0 { 0 } else { 31 };
        match (by_column, dir.offset()) {
            (true, step) => self.label(if step.x > 0 { Dir::WEST } else { Dir::EAST }, tile.y),
            (false, step) => self.label(if step.y > 0 { Dir::SOUTH } else { Dir::NORTH }, tile.x),
        }
    }

    pub fn same_side(&self, other: &Self, side: Dir) -> bool {
        let labels = |perimeter: &Self| perimeter.labels.as_ref().map_or([0; 32], |labels| labels[side.side()]);
        self.open[side.side()] == other.open[side.side()] && labels(self) == labels(other)
    }
}

/// The components of the open tiles, each with one of its tiles. Those that touch the edge come
/// first, so their labels fit a byte.
pub(super) fn split(open: Bits, moves: Moves) -> impl Iterator<Item = (IVec2, Bits)> {
    let mut rest = open;
    std::iter::from_fn(move || {
        let seed = (rest & RIM).tiles().next().or_else(|| rest.tiles().next())?;
        let tiles = rest.flood(&Bits::single(seed), moves);
        rest = rest & !tiles;
        Some((seed, tiles))
    })
}

/// The perimeter of a chunk with these components.
pub(super) fn perimeter(open: Bits, components: &[(IVec2, Bits)]) -> Perimeter {
    let mut perimeter = Perimeter::default();
    for side in Dirs::STRAIGHT {
        perimeter.open[side.side()] = open.edge(side);
    }
    for (label, (_, tiles)) in components.iter().enumerate().skip(1).take_while(|(_, (seed, _))| RIM.contains(*seed)) {
        let labels = perimeter.labels.get_or_insert_default();
        for side in Dirs::STRAIGHT {
            for lane in ones(tiles.edge(side)) {
                labels[side.side()][lane as usize] = label as u8;
            }
        }
    }
    perimeter
}
