//! Splits one chunk into its connected components.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    grid::{
        Bits,
        coords::{LAST, SIDE},
        edge_tile, ones,
    },
    rules::{Dir, Dirs, Moves},
};

/// The tiles along a chunk's four edges.
const RIM: Bits = {
    let mut rows = [1 | (1 << LAST); SIDE];
    (rows[0], rows[SIDE - 1]) = (u32::MAX, u32::MAX);
    Bits(rows)
};

/// Which component each tile of a chunk belongs to.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ChunkLabels {
    pub count: u16,
    /// The open lanes of each side.
    open: [u32; 4],
    /// Each holds one bit of each tile's label plus one, which is zero where it is closed. A chunk that is all open has
    /// none.
    planes: Box<[Bits]>,
}

impl ChunkLabels {
    /// Components that touch the edge come first, so that one within does not change their labels.
    pub fn new(open: Bits, moves: Moves) -> Self {
        let (mut rest, mut count, mut planes) = (open, 0_u16, SmallVec::<[Bits; 4]>::new());
        while let Some(seed) = (rest & RIM).tiles().next().or_else(|| rest.tiles().next()) {
            let tiles = rest.flood(&Bits::single(seed), moves);
            rest = rest & !tiles;
            count += 1;
            planes.resize(count.ilog2() as usize + 1, Bits::EMPTY);
            ones(count.into()).for_each(|bit| planes[bit as usize] |= tiles);
        }
        let planes = if open == Bits::FULL { Box::default() } else { planes[..].into() };
        Self { count, open: Dirs::SIDES.map(|side| open.edge(side)), planes }
    }

    /// Its bytes on the heap.
    pub fn memory(&self) -> usize {
        size_of_val(&*self.planes)
    }

    /// The label of a tile, if it is open.
    #[inline]
    pub fn at(&self, tile: IVec2) -> Option<u16> {
        let planes = self.planes.iter().rev().map(|plane| u16::from(plane.contains(tile)));
        planes.reduce(|number, bit| number << 1 | bit).unwrap_or(self.count).checked_sub(1)
    }

    pub fn tiles(&self, label: u16) -> Bits {
        let narrow =
            |tiles, (bit, plane): (usize, &Bits)| tiles & if (label + 1) >> bit & 1 == 1 { *plane } else { !*plane };
        self.planes.iter().enumerate().fold(Bits::FULL, narrow)
    }

    /// The pairs of labels, here and in the chunk beyond `side`, whose tiles touch.
    pub fn touching(&self, side: Dir, beyond: &Self, moves: Moves) -> SmallVec<[(u16, u16); 8]> {
        if side.is_diagonal() {
            let corner = side.offset().max(IVec2::ZERO) * LAST;
            return self.at(corner).zip(beyond.at(corner + side.offset())).into_iter().collect();
        }
        let (mine, theirs, mut pairs) = (self.open[side.side()], beyond.open[side.opposite().side()], SmallVec::new());
        let slants: &[i32] = if moves == Moves::Squeeze { &[0, 1, -1] } else { &[0] };
        for &slant in slants {
            let lanes = mine & if slant < 0 { theirs << 1 } else { theirs >> slant };
            // Along a run of open lanes neither label changes.
            for first in ones(lanes & !(lanes << 1)) {
                let pair = self.at(edge_tile(side, first)).zip(beyond.at(edge_tile(side.opposite(), first + slant)));
                pairs.extend(pair.filter(|pair| !pairs.contains(pair)));
            }
        }
        pairs
    }

    pub fn same_side(&self, other: &Self, side: Dir) -> bool {
        let open = self.open[side.side()];
        let mut runs = ones(open & !(open << 1)).map(|lane| edge_tile(side, lane));
        open == other.open[side.side()] && runs.all(|tile| self.at(tile) == other.at(tile))
    }
}
