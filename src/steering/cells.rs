//! Square cells on a world with no edge.

use std::ops::Range;

use bevy::math::prelude::*;
use fearless_simd::prelude::*;

/// Added to a float that is not negative, this leaves the nearest whole number in the low bits:
/// far quicker than `as`. Past its own size cells only get wider, which loses no neighbour.
const ROUNDING: f32 = (1 << 23) as f32;

/// Cells are numbered row by row and wrap round, so their count follows the number of points and
/// a row of cells is one run of them. Far cells can share a number.
#[derive(Clone, Copy, Default)]
pub(super) struct Cells {
    per_tile: f32,
    origin: Vec2,
    /// How many cells lie between one row and the next.
    pub stride: u32,
    /// A power of two.
    pub count: u32,
}

impl Cells {
    /// Cells `size` wide for so many points within `bounds`.
    pub fn new(size: f32, bounds: Rect, points: usize) -> Self {
        let extent = (bounds.size() / size + 4.0).as_uvec2();
        let needed = u64::from(extent.x) * u64::from(extent.y);
        let count = needed.min(points as u64 * 5 / 4 + 64).next_power_of_two() as u32;
        let stride = if needed <= count.into() { extent.x } else { (count.isqrt() * 7 / 8) | 1 };
        Self { per_tile: 1.0 / size, origin: bounds.min - size, stride, count }
    }

    /// The cell of a point within the bounds.
    #[inline(always)]
    pub fn number(&self, point: Vec2) -> u32 {
        self.number_of(self.coords(point))
    }

    /// The cells that lie so many rows and columns from those of a vector of points.
    #[inline(always)]
    pub fn numbers<S: Simd>(&self, [x, y]: [S::f32s; 2], rows_on: i32, columns_back: S::u32s) -> S::u32s {
        let (x, y) = ((x - self.origin.x) * self.per_tile + ROUNDING, (y - self.origin.y) * self.per_tile + ROUNDING);
        ((y.bitcast::<S::u32s>() + rows_on as u32) * self.stride + x.bitcast::<S::u32s>() - columns_back)
            & (self.count - 1)
    }

    /// Runs of cells that cover a rectangle, unless that takes more than `most` cells.
    pub fn under(&self, area: Rect, most: usize) -> Option<impl Iterator<Item = Range<u32>>> {
        let [min, max] = [area.min, area.max].map(|corner| self.coords(corner.max(self.origin)));
        let size = max - min + 1;
        let runs = (min.y..=max.y).flat_map(move |y| {
            let first = self.number_of(min.with_y(y));
            let end = first + size.x.min(self.count);
            [first..end.min(self.count), 0..end.saturating_sub(self.count)]
        });
        (size.as_u64vec2().element_product() <= most as u64).then_some(runs)
    }

    #[inline(always)]
    fn coords(&self, point: Vec2) -> UVec2 {
        let rounded = (point - self.origin) * self.per_tile + ROUNDING;
        uvec2(rounded.x.to_bits(), rounded.y.to_bits())
    }

    #[inline(always)]
    fn number_of(&self, coords: UVec2) -> u32 {
        coords.y.wrapping_mul(self.stride).wrapping_add(coords.x) & (self.count - 1)
    }
}
