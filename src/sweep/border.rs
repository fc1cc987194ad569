//! Carries distances over the border between two chunks.

use bevy::math::prelude::*;
use fearless_simd::{f32x8, mask32x8, prelude::*, u32x8};

use super::{
    ChunkCosts, Direction, FAR, Page,
    kernel::{LANES, Solving},
};
use crate::{
    grid::{
        coords::{SIDE, cell},
        edge_tile,
    },
    rules::Dir,
};

/// A number for each tile along one edge of a chunk.
pub(super) type EdgeTiles = [u32; SIDE];

/// Where in a page the tiles lie of the edge that faces `side`.
#[inline(always)]
pub(super) fn edge_cells(side: Dir) -> impl Iterator<Item = usize> {
    let (first, stride) = (cell(edge_tile(side, 0)), if side.is_horizontal() { SIDE } else { 1 });
    (0..SIDE).map(move |lane| (first + lane * stride) % (SIDE * SIDE))
}

#[inline(always)]
pub(super) fn edge(page: &Page, side: Dir) -> EdgeTiles {
    let mut edge = [0; SIDE];
    if side.is_horizontal() {
        edge.iter_mut().zip(edge_cells(side)).for_each(|(distance, at)| *distance = page[at]);
    } else {
        edge.copy_from_slice(&page[cell(edge_tile(side, 0))..][..SIDE]);
    }
    edge
}

/// The distances that the chunk beyond `side` offers to the tiles along that edge of `own`.
#[inline(always)]
pub(super) fn offers<S: Simd>(
    simd: S,
    own: ChunkCosts,
    side: Dir,
    (beyond, page): (ChunkCosts, &Page),
    solving: Solving,
) -> EdgeTiles {
    let forward = solving.direction == Direction::Forward;
    let (entered, entered_side) = if forward { (own, side) } else { (beyond, side.opposite()) };
    let mut costs = [entered.board.uniform_cost().unwrap_or_default(); SIDE];
    if entered.board.uniform_cost().is_none() || !entered.extra.is_none() {
        costs.iter_mut().zip(0..).for_each(|(cost, lane)| *cost = entered.at(edge_tile(entered_side, lane)));
    }
    let (distances, far) = (edge(page, side.opposite()), u32x8::splat(simd, FAR));
    let [open, open_beyond] = own.board.border(side);
    let diagonals = u64::from(own.moves.diagonals(open, open_beyond));

    // With a lane to spare at each end, so that it can be read shifted.
    let (mut slanted, mut steps) = ([FAR; SIDE + 2], [[far; 2]; SIDE / LANES]);
    for at in (0..SIDE).step_by(LANES) {
        steps[at / LANES] = solving.scale.steps_of(f32x8::from_slice(simd, &costs[at..at + LANES]));
        let distances = u32x8::from_slice(simd, &distances[at..at + LANES]);
        if forward { distances } else { distances + steps[at / LANES][1] }.store_slice(&mut slanted[at + 1..][..LANES]);
    }
    let mut offers = [FAR; SIDE];
    for at in (0..SIDE).step_by(LANES) {
        let [straight, diagonal] = steps[at / LANES];
        let before = mask32x8::from_bitmask(simd, diagonals << 1 >> at)
            .select(u32x8::from_slice(simd, &slanted[at..][..LANES]), far);
        let after = mask32x8::from_bitmask(simd, diagonals >> at)
            .select(u32x8::from_slice(simd, &slanted[at + 2..][..LANES]), far);
        let aslant = if forward { before.min(after) + diagonal } else { before.min(after) };
        let offer = (u32x8::from_slice(simd, &distances[at..at + LANES]) + straight).min(aslant).min(far);
        mask32x8::from_bitmask(simd, (open >> at).into()).select(offer, far).store_slice(&mut offers[at..at + LANES]);
    }
    offers
}

/// The lanes in which `new` is lower than `old` by more than `margin`, and the least of `new` among them.
#[inline(always)]
pub(super) fn gains<S: Simd>(simd: S, old: &EdgeTiles, new: &EdgeTiles, margin: u32) -> (u32, u32) {
    let (mut lanes, mut least) = (0, u32x8::splat(simd, FAR));
    for at in (0..SIDE).step_by(LANES) {
        let new = u32x8::from_slice(simd, &new[at..at + LANES]);
        let lower = (new + margin).simd_lt(u32x8::from_slice(simd, &old[at..at + LANES]));
        lanes |= (lower.to_bitmask() as u32) << at;
        least = lower.select(new.min(least), least);
    }
    (lanes, least.reduce_min())
}

/// The tile of a chunk at the corner that a diagonal direction points to.
pub(super) fn corner_tile(dir: Dir) -> IVec2 {
    dir.offset().max(IVec2::ZERO) * (SIDE as i32 - 1)
}
