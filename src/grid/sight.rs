//! Straight lines at any angle: whether a mover can follow one, and what it costs.

use bevy::math::prelude::*;

use super::{
    ChunkExtraCost, Ground, NavGrid, Slot,
    bits::run,
    coords::{CHUNK_SIZE, LAST, chunk_of, overlap},
};
use crate::{
    budget::Budget,
    rules::{Dir, Mover},
};

/// The steps through the tiles under the line between two tile centres: each tile entered, and the
/// direction of entry. It steps diagonally only where the line passes exactly through a corner.
pub(crate) fn walk(from: IVec2, to: IVec2) -> impl Iterator<Item = (IVec2, Dir)> {
    let (size, sign) = ((to - from).abs(), (to - from).signum());
    // Negative while the line meets the next column before the next row.
    let (mut tile, mut lead) = (from, size.y - size.x);
    std::iter::from_fn(move || {
        let step = ivec2(i32::from(lead <= 0), i32::from(lead >= 0));
        let dir = Dir::of(step * sign).filter(|_| tile != to)?;
        lead += 2 * (step.x * size.y - step.y * size.x);
        tile += dir.offset();
        Some((tile, dir))
    })
}

/// The chunks that the line between two tiles passes, or comes within a tile of where it crosses a border.
pub(crate) fn chunks_along(from: IVec2, to: IVec2) -> impl Iterator<Item = IVec2> {
    let (low, high) = if from.y <= to.y { (from, to) } else { (to, from) };
    let slope = f64::from(high.x - low.x) / f64::from((high.y - low.y).max(1));
    (chunk_of(low).y..=chunk_of(high).y).flat_map(move |row| {
        let x_at = |y: i32| low.x + (slope * f64::from(y - low.y)) as i32;
        let (first, last) = (row * CHUNK_SIZE - 1, row * CHUNK_SIZE + CHUNK_SIZE);
        let ends = [if first <= low.y { low.x } else { x_at(first) }, if last >= high.y { high.x } else { x_at(last) }];
        let left = (ends[0].min(ends[1]) - 1).max(low.x.min(high.x));
        let right = (ends[0].max(ends[1]) + 1).min(low.x.max(high.x));
        (left.div_euclid(CHUNK_SIZE)..=right.div_euclid(CHUNK_SIZE)).map(move |column| ivec2(column, row))
    })
}

/// Whether the line between two tiles passes through an area.
pub(crate) fn passes_through(from: IVec2, to: IVec2, area: IRect) -> bool {
    let leg = (to - from).as_dvec2();
    let (middle, half) = ((area.min + area.max - 2 * from).as_dvec2() / 2.0, area.size().as_dvec2() / 2.0);
    overlap(IRect::from_corners(from, to), area).is_some() && leg.perp_dot(middle).abs() <= leg.yx().abs().dot(half)
}

/// What a mover's body meets along a line.
enum Sweep {
    Blocked,
    Uniform(f32),
    Varied,
}

impl NavGrid {
    /// Whether a mover can go straight from one tile to another without any part of it touching a
    /// closed tile.
    pub fn line_of_sight(&self, mover: Mover, from: IVec2, to: IVec2) -> bool {
        let ground = self.ground(mover);
        ground.is_open(from) && ground.is_open(to) && !matches!(ground.sweep(from, to), Sweep::Blocked)
    }
}

impl Ground<'_> {
    /// The cost of the line between two tiles, if the whole mover stays clear of closed tiles.
    pub fn line_cost(&self, from: IVec2, to: IVec2) -> Option<f64> {
        self.line_cost_within(from, to, &mut Budget::unlimited())
    }

    /// The same, charged to a budget.
    pub fn line_cost_within(&self, from: IVec2, to: IVec2, budget: &mut Budget) -> Option<f64> {
        let tiles = u64::from(from.chebyshev_distance(to));
        budget.spend(6 + tiles / 8);
        match self.sweep(from, to) {
            Sweep::Blocked => None,
            Sweep::Uniform(cost) => Some(f64::from(cost) * (to - from).as_dvec2().length()),
            Sweep::Varied => {
                budget.spend(tiles);
                self.walk_cost(from, to)
            }
        }
    }

    /// The cost of a leg of a route, if its steps are allowed: its length times the mean cost of
    /// the tiles entered. For a straight or diagonal leg that is the sum of its steps.
    pub fn walk_cost(&self, from: IVec2, to: IVec2) -> Option<f64> {
        let (cost, length) = self.steps_cost(walk(from, to))?;
        Some(if from == to { 0.0 } else { cost / length * (to - from).as_dvec2().length() })
    }

    /// The cost and the length of some steps of a [`walk`], if all are allowed.
    #[inline]
    pub fn steps_cost(&self, steps: impl Iterator<Item = (IVec2, Dir)>) -> Option<(f64, f64)> {
        let (mut chunk, mut slot, mut extra) = (None, Slot::VOID, ChunkExtraCost::NONE);
        let (mut cost, mut length) = (0.0, 0.0);
        for (tile, dir) in steps {
            if chunk.replace(chunk_of(tile)) != Some(chunk_of(tile)) {
                (slot, extra) = (self.slot_near(slot, tile), self.extra_costs(chunk_of(tile)));
            }
            let board = self.board(slot);
            let allowed = !dir.is_diagonal() || self.moves.allowed(board.around(tile)).contains(dir.opposite());
            if !allowed || !board.is_open(tile) {
                return None;
            }
            cost += dir.length() * f64::from(board.cost(tile) + extra.at(tile));
            length += dir.length();
        }
        Some((cost, length))
    }

    /// Tests the tiles under a square that slides along the line, a row at a time, and a whole
    /// chunk at a time where chunks are clear.
    fn sweep(&self, from: IVec2, to: IVec2) -> Sweep {
        let (low, high) = if from.y <= to.y { (from, to) } else { (to, from) };
        let (width, height) = (u64::from(high.x.abs_diff(low.x)), u64::from(high.y.abs_diff(low.y)));
        // Columns for each row with 32 bits of fraction, rounded down and up, which keeps whole numbers exact.
        let slopes = (height > 0).then(|| ((width << 32) / height, (width << 32).div_ceil(height)));
        // The columns touched while the square overlaps any of the rows `first` to `last`.
        let columns = |first: i32, last: i32| {
            let rise = |y: i32| (y.clamp(low.y, high.y) - low.y) as u64;
            let (near, far) = slopes.map_or((0, width), |(under, over)| {
                ((rise(first - 1) * over) >> 32, (rise(last + 1) * under).div_ceil(1 << 32))
            });
            if high.x < low.x {
                (low.x - far as i32, low.x - near as i32)
            } else {
                (low.x + near as i32, low.x + far as i32)
            }
        };

        let (mut slot, mut cost, mut uniform) = (Slot::VOID, None, true);
        for band in (low.y & !LAST..=high.y).step_by(CHUNK_SIZE as usize) {
            let (first, last) = (band.max(low.y), (band + LAST).min(high.y));
            let (left, right) = columns(first, last);
            for edge in (left & !LAST..=right).step_by(CHUNK_SIZE as usize) {
                slot = self.slot_near(slot, ivec2(edge, band));
                let board = self.board(slot);
                uniform = uniform
                    && board.uniform_cost().is_some_and(|here| here == *cost.get_or_insert(here))
                    && self.extra_costs(chunk_of(ivec2(edge, band))).is_none();
                let blocked = |y: i32| {
                    let (left, right) = columns(y, y);
                    let (left, right) = ((left - edge).max(0), (right - edge).min(LAST));
                    left <= right && run(left, right) as u32 & !board.row(y) != 0
                };
                let band = run((left - edge).max(0), (right - edge).min(LAST)) as u32;
                if !board.clear && (first..last + 1).any(|y| band & !board.row(y) != 0 && blocked(y)) {
                    return Sweep::Blocked;
                }
            }
        }
        cost.filter(|_| uniform).map_or(Sweep::Varied, Sweep::Uniform)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;

    #[test]
    fn the_chunks_along_a_line_hold_all_its_tiles_and_few_others() {
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(1);
        for reach in [3, 40, 300].repeat(1000) {
            let mut tile = || ivec2(dice.random_range(-reach..reach), dice.random_range(-40..40));
            let (from, to) = if reach == 40 { (tile().yx(), tile().yx()) } else { (tile(), tile()) };
            let chunks: Vec<_> = chunks_along(from, to).collect();
            assert!(walk(from, to).map(|(tile, _)| tile).chain([from]).all(|tile| chunks.contains(&chunk_of(tile))));
            assert!(chunks.len() as u32 <= 2 * chunk_of(from).manhattan_distance(chunk_of(to)) + 1, "{from} {to}");
        }
    }
}
