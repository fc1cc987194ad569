//! Straight lines at any angle: whether a mover can follow one, and what it costs.

use bevy::math::prelude::*;

use super::{
    Ground, NavGrid, Slot,
    bits::run,
    coords::{CHUNK_SIZE, LAST, chunk_of},
};
use crate::rules::{Dir, Mover};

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
        match self.sweep(from, to) {
            Sweep::Blocked => None,
            Sweep::Uniform(cost) => Some(f64::from(cost) * (to - from).as_dvec2().length()),
            Sweep::Varied => self.walk_cost(from, to),
        }
    }

    /// The cost of a leg of a route, if its steps are allowed: its length times the mean cost of
    /// the tiles entered. For a straight or diagonal leg that is the sum of its steps.
    pub fn walk_cost(&self, from: IVec2, to: IVec2) -> Option<f64> {
        let (mut slot, mut cost, mut length) = (self.slot_of(from), 0.0, 0.0);
        for (tile, dir) in walk(from, to) {
            slot = self.slot_near(slot, tile);
            let board = self.board(slot);
            let allowed = !dir.is_diagonal() || self.moves.allowed(board.around(tile)).contains(dir.opposite());
            if !allowed || !board.is_open(tile) {
                return None;
            }
            cost += dir.length() * f64::from(board.cost(tile) + self.extra_costs(chunk_of(tile)).at(tile));
            length += dir.length();
        }
        Some(if from == to { 0.0 } else { cost / length * (to - from).as_dvec2().length() })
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

        let (mut slot, mut cost, mut uniform) = (Slot::VOID, None, self.extra_cost.is_none());
        for band in (low.y & !LAST..=high.y).step_by(CHUNK_SIZE as usize) {
            let (first, last) = (band.max(low.y), (band + LAST).min(high.y));
            let (left, right) = columns(first, last);
            for edge in (left & !LAST..=right).step_by(CHUNK_SIZE as usize) {
                slot = self.slot_near(slot, ivec2(edge, band));
                let board = self.board(slot);
                uniform &= board.uniform_cost().is_some_and(|here| here == *cost.get_or_insert(here));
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
