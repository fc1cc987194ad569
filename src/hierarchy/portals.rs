//! Chooses the few crossings of a chunk's borders that stand for all the others.
//!
//! Each half of a border gets its cheapest lane, and one more for every lane that cannot get to a
//! chosen one nearby, on both sides, without crossing much dearer ground. So each door has a portal,
//! and so has each side of a breakable wall. Both chunks choose alike, and need not agree on it.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    grid::{
        Bits,
        coords::{LAST, SIDE, grown, overlap, points},
        edge_tile, fill_runs, ones, run, tiles_of,
    },
    rules::{Dir, Moves},
    sweep::ChunkCosts,
};

/// How deep into a chunk a lane may go to get to a portal. Deeper gives fewer portals in clutter,
/// and has an edit bear on more clusters.
pub(super) const STRIP: i32 = 8;
/// Ground this many times as dear as a lane parts it from the others, as a wall would. Lower gives
/// more portals, and truer costs.
pub(super) const COST_JUMP: f32 = 3.0;
/// The lanes that one portal can stand for.
const SPAN: i32 = SIDE as i32 / 2;

/// The lanes in which portals cross the border that faces `side`: each on this side, and beyond.
pub(super) fn crossings(own: ChunkCosts, side: Dir, beyond: ChunkCosts) -> SmallVec<[[i32; 2]; 4]> {
    let [open, open_beyond] = own.board.border(side);
    let mut costs = [[f32::INFINITY; 2]; SIDE];
    for lane in ones(open & open_beyond) {
        let [a, b] = [own.at(edge_tile(side, lane)), beyond.at(edge_tile(side.opposite(), lane))];
        costs[lane as usize] = [a.max(b), a.min(b)];
    }
    let border = Border { chunks: [(own, side), (beyond, side.opposite())], costs };
    let halves = (0..=LAST).step_by(SPAN as usize).map(|first| border.choose(first, open & open_beyond));
    let mut found: SmallVec<_> = ones(halves.fold(0, |all, half| all | half)).map(|lane| [lane; 2]).collect();
    if own.moves == Moves::Squeeze {
        // Only between two closed tiles does a diagonal step cross where no straight one does.
        let (here, there) = (open & !open_beyond, open_beyond & !open);
        found.extend(ones(here & (there >> 1)).map(|lane| [lane, lane + 1]));
        found.extend(ones(here & (there << 1)).map(|lane| [lane, lane - 1]));
    }
    found
}

struct Border<'a> {
    /// Each with its side that faces the other.
    chunks: [(ChunkCosts<'a>, Dir); 2],
    /// For each lane, its two tiles, the dearer first. The other tells where a thin road crosses aslant.
    costs: [[f32; 2]; SIDE],
}

impl Border<'_> {
    /// The portals among the [`SPAN`] lanes from `first`.
    fn choose(&self, first: i32, open: u32) -> u32 {
        let half = open & run(first, first + SPAN - 1) as u32;
        let (mut chosen, mut unserved) = (0_u32, half);
        let merit = |lane: &i32| (self.costs[*lane as usize].map(f32::to_bits), (2 * (lane - first) - SPAN + 1).abs());
        while let Some(lane) = ones(unserved).min_by_key(merit) {
            let limit = self.costs[lane as usize][0] * COST_JUMP;
            let cheap = ones(half)
                .filter(|lane| self.costs[*lane as usize][0] <= limit)
                .fold(0, |cheap, lane| cheap | 1 << lane);
            let mut joined = fill_runs(1 << lane, cheap);
            if chosen != 0 && joined & chosen == 0 {
                joined = self
                    .chunks
                    .iter()
                    .fold(half, |joined, (chunk, side)| joined & joined_within(*chunk, *side, lane, limit));
            }
            chosen |= u32::from(joined & chosen == 0) << lane;
            unserved &= !joined;
        }
        chosen
    }
}

/// The lanes of an edge that one of them is joined to, within the strip along it, by tiles that cost up to `limit`.
fn joined_within(chunk: ChunkCosts, side: Dir, lane: i32, limit: f32) -> u32 {
    let edge = IRect { min: edge_tile(side, 0), max: edge_tile(side, LAST) };
    let strip = overlap(grown(edge, STRIP - 1, STRIP - 1), tiles_of(IVec2::ZERO)).unwrap_or(edge);
    let cheap = if chunk.dearest() <= limit {
        Bits::rect(strip)
    } else {
        points(strip).filter(|tile| chunk.at(*tile) <= limit).collect()
    };
    (cheap & chunk.board.open()).flood(&Bits::single(edge_tile(side, lane)), chunk.moves).edge(side)
}
