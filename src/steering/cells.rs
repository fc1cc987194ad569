//! Sorts points into square cells, on a world with no edge.

use std::ops::Range;

use bevy::math::prelude::*;

/// Cells are numbered row by row and wrap round, so the table's size follows the number of points
/// and a row of cells is one run of them. Far cells can share a number.
#[derive(Default)]
pub(super) struct Cells {
    per_tile: f32,
    origin: Vec2,
    stride: u32,
    /// Where each cell's points begin, and where the last ends.
    starts: Vec<u32>,
}

impl Cells {
    /// Lays out cells `size` wide for `count` points within `bounds`.
    pub fn lay_out(&mut self, size: f32, bounds: Rect, count: usize) {
        self.per_tile = 1.0 / size;
        self.origin = bounds.min - size;
        let extent = (bounds.size() * self.per_tile + 4.0).as_uvec2();
        let needed = u64::from(extent.x) * u64::from(extent.y);
        let cells = needed.min(3 * count as u64 + 64).next_power_of_two() as u32;
        self.stride = if needed <= cells.into() { extent.x } else { (cells.isqrt() * 7 / 8) | 1 };
        self.starts.clear();
        self.starts.resize(cells as usize + 2, 0);
    }

    /// Counted from the least corner of the bounds, so that cutting off the fraction rounds down.
    #[inline(always)]
    pub fn cell_of(&self, point: Vec2) -> IVec2 {
        ((point - self.origin) * self.per_tile).as_ivec2()
    }

    #[inline(always)]
    pub fn number(&self, cell: IVec2) -> u32 {
        let cell = cell.as_uvec2();
        cell.y.wrapping_mul(self.stride).wrapping_add(cell.x) & (self.len() - 1)
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.starts.len() as u32 - 2
    }

    /// A counting sort: [`count`](Self::count) every point, [`sum`](Self::sum), then [`place`](Self::place) every point.
    #[inline(always)]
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

    #[inline(always)]
    pub fn place(&mut self, number: u32) -> u32 {
        let next = &mut self.starts[number as usize + 1];
        *next += 1;
        *next - 1
    }

    /// The three rows of the 3×3 cells round one, unless they wrap round or one has over `limit` points.
    #[inline(always)]
    pub fn block(&self, middle: IVec2, limit: u32) -> Option<[Range<u32>; 3]> {
        let (first, stride) = (self.number(middle.wrapping_sub(IVec2::ONE)) as usize, self.stride as usize);
        let starts = self.starts[..self.starts.len() - 1].get(first..first + 2 * stride + 4)?;
        let rows =
            [starts[0]..starts[3], starts[stride]..starts[stride + 3], starts[2 * stride]..starts[2 * stride + 3]];
        rows.iter().all(|row| row.end - row.start <= limit).then_some(rows)
    }

    /// The places of the points in `width` cells along a row. The second part is for a row that wraps round.
    #[inline(always)]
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
