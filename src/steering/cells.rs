//! Sorts points into square cells, on a world with no edge.

use std::ops::Range;

use bevy::math::prelude::*;

use crate::grid::floor;

/// Cells are numbered row by row and wrap round, so the table's size follows the number of points
/// and a row of cells is one run of them. Far cells can share a number.
#[derive(Default)]
pub(super) struct Cells {
    per_tile: f32,
    origin: IVec2,
    stride: u32,
    /// Where each cell's points begin, and where the last ends.
    starts: Vec<u32>,
}

impl Cells {
    /// Lays out cells `size` wide for `count` points within `bounds`.
    pub fn lay_out(&mut self, size: f32, bounds: Rect, count: usize) {
        self.per_tile = 1.0 / size;
        self.origin = floor(bounds.min * self.per_tile).saturating_sub(IVec2::ONE);
        let extent = (bounds.size() * self.per_tile + 4.0).as_uvec2();
        let needed = u64::from(extent.x) * u64::from(extent.y);
        let cells = needed.min(3 * count as u64 + 64).next_power_of_two() as u32;
        self.stride = if needed <= cells.into() { extent.x } else { (cells.isqrt() * 7 / 8) | 1 };
        self.starts.clear();
        self.starts.resize(cells as usize + 2, 0);
    }

    #[inline]
    pub fn cell_of(&self, point: Vec2) -> IVec2 {
        floor(point * self.per_tile)
    }

    #[inline]
    pub fn number(&self, cell: IVec2) -> u32 {
        let cell = cell.wrapping_sub(self.origin).as_uvec2();
        cell.y.wrapping_mul(self.stride).wrapping_add(cell.x) & (self.len() - 1)
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.starts.len() as u32 - 2
    }

    /// A counting sort: [`count`](Self::count) every point, [`sum`](Self::sum), then [`place`](Self::place) every point.
    #[inline]
    pub fn count(&mut self, number: u32) {
        self.starts[number as usize + 2] += 1;
    }

    /// `first` is the place of the first point.
    pub fn sum(&mut self, first: u32) {
        let mut total = first;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
    }

    #[inline]
    pub fn place(&mut self, number: u32) -> u32 {
        let next = &mut self.starts[number as usize + 1];
        *next += 1;
        *next - 1
    }

    /// The places of the points in `width` cells along a row. The second part is for a row that wraps round.
    #[inline]
    pub fn row(&self, first: IVec2, width: u32) -> [Range<u32>; 2] {
        let (first, start) = (self.number(first), |cell: u32| self.starts[cell as usize]);
        let end = first + width.min(self.len());
        if end <= self.len() {
            [start(first)..start(end), 0..0]
        } else {
            [start(first)..start(self.len()), start(0)..start(end - self.len())]
        }
    }
}
