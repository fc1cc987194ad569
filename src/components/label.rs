//! Splits one chunk into its connected components.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    grid::{
        Bits,
        coords::{LAST, SIDE},
        ones,
    },
    rules::{Dir, Dirs, Moves},
};

/// The tiles along a chunk's four edges.
const RIM: Bits = {
    let mut rows = [1 | (1 << LAST); SIDE];
    (rows[0], rows[SIDE - 1]) = (u32::MAX, u32::MAX);
    Bits(rows)
};

/// Which component each tile on a chunk's edge belongs to. Inner tiles are not stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Perimeter {
    /// The open lanes of each side.
    open: [u32; 4],
    /// By side and lane. `None` where all are zero, as in most chunks.
    labels: Option<Box<[[u8; SIDE]; 4]>>,
}

impl Perimeter {
    #[inline]
    fn label(&self, side: Dir, lane: i32) -> u16 {
        self.labels.as_ref().map_or(0, |labels| labels[side.side()][lane as usize % SIDE].into())
    }

    /// The pairs of labels, here and in the chunk beyond `side`, whose tiles touch.
    pub fn touching(&self, side: Dir, beyond: &Self, moves: Moves) -> SmallVec<[(u16, u16); 8]> {
        if side.is_diagonal() {
            return self.corner(side).zip(beyond.corner(side.opposite())).into_iter().collect();
        }
        let (mine, theirs, mut pairs) = (self.open[side.side()], beyond.open[side.opposite().side()], SmallVec::new());
        let slants: &[i32] = if moves == Moves::Squeeze { &[0, 1, -1] } else { &[0] };
        for &slant in slants {
            let lanes = mine & if slant < 0 { theirs << 1 } else { theirs >> slant };
            // Along a run of open lanes neither label changes.
            for first in ones(lanes & !(lanes << 1)) {
                let pair = (self.label(side, first), beyond.label(side.opposite(), first + slant));
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                }
            }
        }
        pairs
    }

    /// The label on the corner that a diagonal direction points to, if that is open.
    fn corner(&self, dir: Dir) -> Option<u16> {
        let (side, lane) = (if dir.offset().x > 0 { Dir::EAST } else { Dir::WEST }, dir.offset().y.max(0) * LAST);
        ((self.open[side.side()] >> lane) & 1 == 1).then(|| self.label(side, lane))
    }

    pub fn same_side(&self, other: &Self, side: Dir) -> bool {
        let labels = |perimeter: &Self| perimeter.labels.as_ref().map_or([0; SIDE], |labels| labels[side.side()]);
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
