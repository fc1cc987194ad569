//! Solves one chunk by fast sweeping: each row is relaxed from the one before it, up the chunk and
//! down again, then the same on its transpose, until nothing improves. A row is a few vectors.

use std::cell::RefCell;

use bevy::math::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, mask32x8, prelude::*, u32x4, u32x8};

use super::{BLANK, FAR, Page, Scale};
use crate::{
    grid::{
        Bits, Board, ChunkExtraCost, Ground, Slot,
        coords::{CHUNK_TILES, SIDE, cell, local},
    },
    rules::Moves,
};

/// The step onto a closed tile, and the mask that forbids a diagonal. With it any distance is past [`FAR`].
const CLOSED: u32 = FAR + 1;
pub(super) const LANES: usize = 8;
const VECTORS: usize = SIDE / LANES;

/// Which way distances run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Direction {
    /// From the seeds to each tile.
    Forward,
    /// From each tile to the seeds.
    #[default]
    Backward,
}

/// One chunk, as the kernel needs it.
#[derive(Clone, Copy)]
pub(crate) struct ChunkCosts<'a> {
    pub board: &'a Board,
    pub extra: ChunkExtraCost<'a>,
    pub moves: Moves,
}

impl<'a> ChunkCosts<'a> {
    #[inline]
    pub fn of(ground: &Ground<'a>, slot: Slot, chunk: IVec2) -> Self {
        Self { board: ground.board(slot), extra: ground.extra_costs(chunk), moves: ground.moves }
    }

    #[inline]
    pub fn at(&self, tile: IVec2) -> f32 {
        self.board.cost(tile) + self.extra.at(tile)
    }

    /// No open tile costs more.
    pub fn dearest(&self) -> f32 {
        self.board.dearest() + self.extra.most()
    }

    /// The cost of every tile, if all are open and alike.
    pub fn plain(&self) -> Option<f32> {
        self.uniform_cost().filter(|_| self.board.clear)
    }

    /// The cost of every open tile, if they are alike.
    #[inline]
    pub fn uniform_cost(&self) -> Option<f32> {
        self.board.uniform_cost().filter(|_| self.extra.is_none())
    }
}

/// A number for each tile. Aligned, so that no vector straddles two cache lines.
#[repr(align(64))]
struct Plane(Page);

/// A chunk one way up.
struct Sheet {
    distances: Plane,
    /// The straight and the diagonal step onto each tile.
    steps: [Plane; 2],
    /// [`CLOSED`] where the diagonals of the 2×2 block that a tile begins are forbidden.
    corners: Plane,
    /// What `corners` was laid out for. Chunks with nothing closed come in runs.
    allowed: Option<Bits>,
    /// Whether the steps and corners are those of the chunk at hand.
    is_laid_out: bool,
}

/// Room for the kernel to work in.
pub(super) struct Kernel {
    /// Upright, and transposed.
    sheets: [Sheet; 2],
    /// What the steps and corners were last laid out for, if that was a plain chunk. Those come in runs.
    plain: Option<([u32; 2], Moves)>,
}

thread_local! {
    static KERNEL: RefCell<Box<Kernel>> = {
        let sheet = |_| Sheet { distances: Plane(BLANK), steps: [Plane(BLANK), Plane(BLANK)], corners: Plane(BLANK), allowed: None, is_laid_out: false };
        RefCell::new(Box::new(Kernel { sheets: std::array::from_fn(sheet), plain: None }))
    };
}

/// How a chunk is solved.
#[derive(Clone, Copy, Default)]
pub(super) struct Solving {
    pub scale: Scale,
    pub direction: Direction,
    /// It stops when no tile gains more than this. At 0, distances are exact.
    pub tolerance: u32,
    /// It also stops once this tile has no more than this distance.
    pub enough: Option<(IVec2, u32)>,
}

impl Kernel {
    /// Units of [work](crate::Budget) to lay a chunk out, and to sweep it there and back.
    const LAYOUT_WORK: u64 = 60;
    const SWEEP_WORK: u64 = 35;

    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        KERNEL.with_borrow_mut(|kernel| work(kernel))
    }

    /// The seeds before [`solve`](Self::solve), and the result after it.
    pub fn distances(&mut self) -> &mut Page {
        &mut self.sheets[0].distances.0
    }

    /// Lowers the distances as far as ways within the chunk can, and returns the work done. It
    /// saves a sweep to begin `sideways` if the seeds lie along a column.
    pub fn solve(&mut self, chunk: ChunkCosts, solving: Solving, sideways: bool) -> u64 {
        self.solve_at(Level::new(), chunk, solving, sideways)
    }

    fn solve_at(&mut self, level: Level, chunk: ChunkCosts, solving: Solving, sideways: bool) -> u64 {
        dispatch!(level, simd => self.lay_out_steps(simd, chunk, solving.scale));
        let mut side = usize::from(sideways);
        for sweeps in 1.. {
            let [upright, transposed] = &mut self.sheets;
            let (sheet, other) = if side == 0 { (upright, transposed) } else { (transposed, upright) };
            if !sheet.is_laid_out {
                dispatch!(level, simd => sheet.lay_out_side(simd, chunk, (side == 1).then_some(&*other)));
            }
            let gain = dispatch!(level, simd => {
                if sweeps > 1 || sideways {
                    transpose(simd, &other.distances.0, &mut sheet.distances.0);
                }
                match solving.direction {
                    Direction::Forward => sheet.sweep::<_, true>(simd),
                    Direction::Backward => sheet.sweep::<_, false>(simd),
                }
            });
            // With nothing in the way, every route runs within one of the four sweeps.
            let settled = sweeps > 1 && (gain <= solving.tolerance || self.plain.is_some());
            let suffices =
                |(tile, most): (IVec2, u32)| sheet.distances.0[cell(if side == 0 { tile } else { tile.yx() })] <= most;
            if settled || solving.enough.is_some_and(suffices) {
                if side == 1 && gain > 0 {
                    dispatch!(level, simd => transpose(simd, &sheet.distances.0, &mut other.distances.0));
                }
                return sweeps * Self::SWEEP_WORK + if self.plain.is_some() { 0 } else { Self::LAYOUT_WORK };
            }
            side ^= 1;
        }
        0
    }

    /// Only the upright ones. One sweep may be enough, so the rest waits until its side is swept.
    #[inline(always)]
    fn lay_out_steps<S: Simd>(&mut self, simd: S, chunk: ChunkCosts, scale: Scale) {
        let plain = chunk.plain().map(|cost| (scale.steps(cost), chunk.moves));
        if plain.is_some() && plain == self.plain {
            return;
        }
        self.plain = plain;
        self.sheets.iter_mut().for_each(|sheet| sheet.is_laid_out = false);
        let (upright, open) = (&mut self.sheets[0], chunk.board.open());
        let closed = u32x8::splat(simd, CLOSED);
        let uniform = chunk.uniform_cost().map(|cost| scale.steps_of(f32x8::splat(simd, cost)));
        for y in 0..SIDE {
            let mut steps = [uniform.unwrap_or([closed; 2]); VECTORS];
            if uniform.is_none() {
                let mut costs = chunk.board.row_costs(y);
                chunk.extra.add_to_row(y, &mut costs);
                for at in 0..VECTORS {
                    steps[at] = scale.steps_of(f32x8::from_slice(simd, &costs[at * LANES..][..LANES]));
                }
            }
            for (x, [straight, diagonal]) in (0..SIDE).step_by(LANES).zip(steps) {
                let is_open = mask32x8::from_bitmask(simd, (open.0[y] >> x).into());
                is_open.select(straight, closed).store_slice(&mut upright.steps[0].0[y * SIDE + x..][..LANES]);
                is_open.select(diagonal, closed).store_slice(&mut upright.steps[1].0[y * SIDE + x..][..LANES]);
            }
        }
    }
}

type Row<S> = [u32x8<S>; VECTORS];

#[inline(always)]
fn load<S: Simd>(simd: S, plane: &Plane, y: usize) -> Row<S> {
    let row = &plane.0[y % SIDE * SIDE..][..SIDE];
    let mut vectors = [u32x8::splat(simd, 0); VECTORS];
    for (at, vector) in vectors.iter_mut().enumerate() {
        *vector = u32x8::from_slice(simd, &row[at * LANES..][..LANES]);
    }
    vectors
}

impl Sheet {
    /// Lays out the corners and, for the transposed sheet, the steps of the `upright` one.
    #[inline(always)]
    fn lay_out_side<S: Simd>(&mut self, simd: S, chunk: ChunkCosts, upright: Option<&Self>) {
        self.is_laid_out = true;
        if let Some(upright) = upright {
            transpose(simd, &upright.steps[0].0, &mut self.steps[0].0);
            transpose(simd, &upright.steps[1].0, &mut self.steps[1].0);
        }
        let open = chunk.board.open();
        let allowed = Bits(std::array::from_fn(|y| chunk.moves.diagonals(open.0[y], open.0[(y + 1) % SIDE])));
        if self.allowed == Some(allowed) {
            return;
        }
        self.allowed = Some(allowed);
        let allowed = if upright.is_some() { allowed.transposed() } else { allowed };
        let (free, closed) = (u32x8::splat(simd, 0), u32x8::splat(simd, CLOSED));
        for y in 0..SIDE {
            for x in (0..SIDE).step_by(LANES) {
                let is_allowed = mask32x8::from_bitmask(simd, (allowed.0[y] >> x).into());
                is_allowed.select(free, closed).store_slice(&mut self.corners.0[y * SIDE + x..][..LANES]);
            }
        }
    }

    /// Sweeps up and down, and returns the most that any tile has gained.
    #[inline(always)]
    fn sweep<S: Simd, const FORWARD: bool>(&mut self, simd: S) -> u32 {
        let (mut row, mut gain) = (load(simd, &self.distances, 0), u32x8::splat(simd, 0));
        for y in 1..SIDE {
            row = self.relax::<S, FORWARD>(simd, (row, y - 1), y, &mut gain);
        }
        for y in (0..SIDE - 1).rev() {
            row = self.relax::<S, FORWARD>(simd, (row, y + 1), y, &mut gain);
        }
        gain.reduce_max()
    }

    /// Lowers row `y` by the three steps to each of its tiles from the row beside it.
    #[inline(always)]
    fn relax<S: Simd, const FORWARD: bool>(
        &mut self,
        simd: S,
        (beside, beside_y): (Row<S>, usize),
        y: usize,
        gain: &mut u32x8<S>,
    ) -> Row<S> {
        // A step costs what the tile entered does. Backward, that is the tile that the distance comes from.
        let entered = if FORWARD { y } else { beside_y };
        let (straight, diagonal) = (load(simd, &self.steps[0], entered), load(simd, &self.steps[1], entered));
        let (corners, own_steps) = (load(simd, &self.corners, y.min(beside_y)), load(simd, &self.steps[0], y));
        let (mut row, outside) = (load(simd, &self.distances, y), u32x8::splat(simd, CLOSED));

        let mut slanted = beside;
        for at in 0..VECTORS {
            slanted[at] = if FORWARD { beside[at] } else { beside[at] + diagonal[at] };
        }
        for at in 0..VECTORS {
            let before = if at == 0 { outside } else { slanted[at - 1] | corners[at - 1] };
            let after = if at == VECTORS - 1 { outside } else { slanted[at + 1] };
            let from_left = before.slide::<{ LANES - 1 }>(slanted[at] | corners[at]);
            let aslant = from_left.min(slanted[at].slide::<1>(after) | corners[at]);
            let offer = if FORWARD {
                (beside[at] + straight[at]).min(aslant.min(FAR) + diagonal[at])
            } else {
                (beside[at] + straight[at]).min(aslant) | (own_steps[at] & CLOSED)
            };
            let lowered = row[at].min(offer);
            *gain = gain.max(row[at] - lowered);
            row[at] = lowered;
            lowered.store_slice(&mut self.distances.0[y % SIDE * SIDE + at * LANES..][..LANES]);
        }
        row
    }
}

/// In blocks of 4×4, which every instruction set does in eight shuffles.
#[inline(always)]
fn transpose<S: Simd>(simd: S, from: &Page, to: &mut Page) {
    for y in (0..SIDE).step_by(4) {
        for x in (0..SIDE).step_by(4) {
            let mut rows = [u32x4::splat(simd, 0); 4];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = u32x4::from_slice(simd, &from[(y + at) * SIDE + x..][..4]);
            }
            let ((even_low, even_high), (odd_low, odd_high)) =
                (rows[0].interleave(rows[2]), rows[1].interleave(rows[3]));
            let ((first, second), (third, fourth)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
            for (at, column) in [first, second, third, fourth].into_iter().enumerate() {
                column.store_slice(&mut to[(x + at) * SIDE + y..][..4]);
            }
        }
    }
}

/// Solves a chunk as if it had no neighbours, and gives `read` the cost between the nearest seed
/// and any tile: infinite where there is no way.
pub(crate) fn solve_alone<T>(
    chunk: ChunkCosts,
    seeds: Bits,
    direction: Direction,
    read: impl FnOnce(&dyn Fn(IVec2) -> f32) -> T,
) -> T {
    if let Some((cost, seed)) = chunk.plain().zip(seeds.tiles().next()).filter(|_| seeds.len() == 1) {
        return read(&|tile| chunk.moves.span(local(tile) - seed) * cost);
    }
    // No way is longer than one through every tile.
    let scale = Scale::fine(chunk.dearest() * 1.5 * CHUNK_TILES as f32);
    Kernel::with(|kernel| {
        let distances = kernel.distances();
        *distances = BLANK;
        (seeds & chunk.board.open()).tiles().for_each(|tile| distances[cell(tile)] = 0);
        kernel.solve(chunk, Solving { scale, direction, ..Solving::default() }, false);
        let distances = &*kernel.distances();
        read(&|tile| if distances[cell(tile)] == FAR { f32::INFINITY } else { scale.cost(distances[cell(tile)]) })
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;
    use crate::{
        grid::{NavGrid, tiles_of},
        rules::{Profile, ProfileId, Terrain},
    };

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(1);
        for (moves, direction) in
            [Moves::Eight, Moves::Squeeze].into_iter().zip([Direction::Backward, Direction::Forward]).cycle().take(40)
        {
            let price =
                |profile: Profile, kind| profile.with_cost(Terrain(kind), dice.random_range(0.01..30.0)).unwrap();
            let mut grid = NavGrid::default();
            grid.set_profile(ProfileId::DEFAULT, (3..9).fold(Profile::default().with_moves(moves), price));
            grid.fill_with(tiles_of(IVec2::ZERO), |tile| {
                Terrain(if tile.y == 9 { 1 } else { dice.random_range(1..9) })
            });
            let ground = grid.ground(Default::default());
            let chunk =
                ChunkCosts { board: ground.board(ground.slot(IVec2::ZERO)), extra: ChunkExtraCost::NONE, moves };
            let [narrow, wide] = [Level::baseline(), Level::new()].map(|level| {
                Kernel::with(|kernel| {
                    *kernel.distances() = BLANK;
                    kernel.distances()[cell(ivec2(5, 9))] = 0;
                    kernel.solve_at(
                        level,
                        chunk,
                        Solving { scale: Scale::fine(1e4), direction, ..Solving::default() },
                        false,
                    );
                    *kernel.distances()
                })
            });
            assert!(narrow == wide && wide.iter().filter(|distance| **distance < FAR).count() > 700);
        }
    }
}
