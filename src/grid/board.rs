//! A chunk as one mover sees it, laid out for fast scans.

use bevy::math::prelude::*;

use super::{
    bits::{Bits, edge_tile},
    coords::{LAST, SIDE, local},
    costs::{Costs, Palette},
};
use crate::rules::{Dir, Dirs, Moves};

/// The width of a chunk with its halo: the ring of tiles around it.
pub(super) const HALOED: usize = SIDE + 2;

/// Which tiles of a chunk are open, what they cost, and where a jump across them must stop.
///
/// Methods take any tile and use its place in its chunk.
#[derive(Clone)]
pub(crate) struct Board {
    /// For each straight direction, the lanes (rows or columns) that hold a stop.
    pub busy: [u32; 4],
    /// Those of them in which a scan from the chunk's edge may stop on an open tile.
    pub live: [u32; 4],
    /// Whether the chunk and its halo are all open, at one cost, and not rough.
    pub clear: bool,
    /// On how many open tiles a scan along the rows stops: what jumps across the chunk cost.
    pub clutter: u16,
    /// Whether an obstacle that keeps moving bears on it.
    pub has_moving: bool,
    costs: Costs,
    /// Bit x + 1 of word y + 1 says whether (x, y) is open.
    rows: [u64; HALOED],
    /// Tiles on which the pruning of [`Moves::onward`] does not hold, or where a route may end or
    /// take a link. Searches stop on them and look in every direction.
    rough: Bits,
    /// For each straight direction and lane, a bit for each tile in the order of travel: set if it
    /// is closed, rough, or just past a corner.
    stops: [Bits; 4],
}

impl Board {
    pub(super) fn new(rows: [u64; HALOED], costs: Costs, moves: Moves) -> Self {
        let shifted =
            |dx: i32, dy: i32| Bits(std::array::from_fn(|y| (rows[(y as i32 + 1 + dy) as usize] >> (1 + dx)) as u32));
        let toward = |dir: Dir| shifted(dir.offset().x, dir.offset().y);
        let open = shifted(0, 0);

        let mut rough = costs.uneven(&rows);
        if matches!(moves, Moves::CutCorners | Moves::Squeeze) {
            Dirs::ALL.for_each(|dir| rough |= !toward(dir));
        }
        rough = rough & open;

        let (mut stops, mut live) = ([Bits::EMPTY; 4], [0; 4]);
        let columns = open.transposed();
        for dir in Dirs::STRAIGHT {
            let past_corner = |side: i8| toward(dir.turned(2 * side)) & !toward(dir.turned(3 * side));
            let all = !open | rough | past_corner(1) | past_corner(-1);
            let (mut lanes, mut open) = if dir.is_horizontal() { (all, open) } else { (all.transposed(), columns) };
            if dir.side() >= 2 {
                (lanes, open) = (Bits(lanes.0.map(u32::reverse_bits)), Bits(open.0.map(u32::reverse_bits)));
            }
            let first_stops = Bits(lanes.0.map(|lane| lane & lane.wrapping_neg()));
            (stops[dir.side()], live[dir.side()]) = (lanes, (first_stops & open).rows_in_use());
        }
        let busy = stops.map(|lanes| lanes.rows_in_use());
        let clear = matches!(costs, Costs::Uniform(_)) && rows == [(1 << HALOED) - 1; HALOED];
        let clutter = (stops[0] & open & shifted(-1, 0)).len() as u16;
        Self { busy, live, clear, clutter, has_moving: false, costs, rows, rough, stops }
    }

    /// Makes every jump stop on these tiles.
    pub fn roughen(&mut self, tiles: Bits) {
        self.clear = false;
        self.rough |= tiles;
        // A jump meets the rim of an area before its inside.
        for tile in tiles.outline().tiles() {
            for dir in Dirs::STRAIGHT {
                let (lane, along) = lane_and_place(tile, dir);
                self.stops[dir.side()].insert(ivec2(along, lane));
                self.busy[dir.side()] |= 1 << lane;
                self.live[dir.side()] |= 1 << lane;
            }
        }
    }

    /// Whether the same tiles are open at the same costs, in the halo too.
    pub fn has_same_tiles(&self, other: &Self) -> bool {
        self.rows == other.rows && self.costs == other.costs
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + if self.uniform_cost().is_some() { 0 } else { size_of::<Palette>() }
    }

    pub fn open(&self) -> Bits {
        Bits(std::array::from_fn(|y| self.row(y as i32)))
    }

    /// The open tiles of a row.
    #[inline]
    pub fn row(&self, y: i32) -> u32 {
        (self.rows[(y & LAST) as usize + 1] >> 1) as u32
    }

    #[inline]
    pub fn is_open(&self, tile: IVec2) -> bool {
        (self.row(tile.y) >> (tile.x & LAST)) & 1 == 1
    }

    #[inline]
    pub fn is_rough(&self, tile: IVec2) -> bool {
        self.rough.contains(tile)
    }

    /// The open neighbours of a tile.
    #[inline]
    pub fn around(&self, tile: IVec2) -> Dirs {
        let at = local(tile);
        let three = |dy: usize| ((self.rows[at.y as usize + dy] >> at.x) & 7) << (3 * dy);
        Dirs::in_block((three(0) | three(1) | three(2)) as usize)
    }

    /// Whether a step is allowed from a tile that is not rough. Such a tile has no corner that could
    /// be cut, so under every rule it takes just this: that all the tiles which the step spans are open.
    #[inline(always)]
    pub fn spans_open(&self, tile: IVec2, step: IVec2) -> bool {
        let (at, wanted) = (local(tile) + 1, 1 + 2 * (step.x & 1) as u64);
        let rows = self.rows[at.y as usize] & self.rows[(at.y + step.y).clamp(0, HALOED as i32 - 1) as usize];
        (rows >> (at.x + step.x.min(0))) & wanted == wanted
    }

    /// The cost of every open tile, halo included, if they have but one.
    #[inline]
    pub fn uniform_cost(&self) -> Option<f32> {
        match self.costs {
            Costs::Uniform(cost) => Some(cost),
            Costs::Varied(_) => None,
        }
    }

    /// The cost of an open tile.
    #[inline]
    pub fn cost(&self, tile: IVec2) -> f32 {
        self.cost_beside(tile, IVec2::ZERO)
    }

    /// The cost of a tile's open neighbour, which may lie in the next chunk.
    #[inline]
    pub fn cost_beside(&self, tile: IVec2, offset: IVec2) -> f32 {
        match &self.costs {
            Costs::Uniform(cost) => *cost,
            Costs::Varied(palette) => palette.get(local(tile) + offset),
        }
    }

    /// The costs of a row. Those of closed tiles mean nothing.
    #[inline(always)]
    pub fn row_costs(&self, y: usize) -> [f32; SIDE] {
        self.costs.row(y)
    }

    pub fn has_breakable(&self) -> bool {
        matches!(&self.costs, Costs::Varied(palette) if !palette.breakable.is_empty())
    }

    #[inline]
    pub(super) fn touches_breakable(&self, tile: IVec2) -> bool {
        matches!(&self.costs, Costs::Varied(palette) if palette.breakable.contains(tile))
    }

    /// No tile costs more.
    pub fn dearest(&self) -> f32 {
        self.costs.dearest()
    }

    /// The open lanes of the edge that faces `side`, and those of the tiles just beyond it.
    #[inline(always)]
    pub fn border(&self, side: Dir) -> [u32; 2] {
        let own = edge_tile(side, 0) + 1;
        let line = |at: IVec2| match side.is_horizontal() {
            true => (0..SIDE).fold(0, |lanes, y| lanes | ((self.rows[y + 1] >> at.x) as u32 & 1) << y),
            false => (self.rows[at.y as usize] >> 1) as u32,
        };
        if self.clear { [u32::MAX; 2] } else { [line(own), line(own + side.offset())] }
    }

    /// The steps from `tile` to the next stop in a straight direction, or else the lane by which
    /// the scan leaves the chunk.
    #[inline(always)]
    pub fn scan(&self, tile: IVec2, dir: Dir) -> Result<i32, i32> {
        let (lane, along) = lane_and_place(tile, dir);
        match self.stops[dir.side()].0[lane as usize] >> along >> 1 {
            0 => Err(lane),
            ahead => Ok(ahead.trailing_zeros() as i32 + 1),
        }
    }

    /// The steps from `tile` into the next chunk in a straight direction.
    #[inline]
    pub fn steps_to_leave(tile: IVec2, dir: Dir) -> i32 {
        LAST + 1 - lane_and_place(tile, dir).1
    }

    /// How far from the chunk's edge the first stop in a busy lane lies.
    #[inline]
    pub fn first_stop(&self, lane: i32, dir: Dir) -> i32 {
        self.stops[dir.side()].0[(lane & LAST) as usize].trailing_zeros() as i32
    }
}

/// The row or column that a straight move through `tile` runs in, and how far along it the tile is.
#[inline]
fn lane_and_place(tile: IVec2, dir: Dir) -> (i32, i32) {
    let (lane, along) = if dir.is_horizontal() { (tile.y, tile.x) } else { (tile.x, tile.y) };
    (lane & LAST, (along ^ -i32::from(dir.side() >= 2)) & LAST)
}
