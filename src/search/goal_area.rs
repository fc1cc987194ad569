//! One place of a goal: the tiles within a radius of a rectangle.

use bevy::math::prelude::*;

use crate::{
    grid::{
        Bits, Ground,
        coords::{LAST, gap, grown, overlap, single},
        run, tiles_of,
    },
    lower_bound::Zone,
    rules::Mover,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GoalArea {
    pub(super) area: IRect,
    /// The square of the radius, rounded down; all distances between tiles have whole squares.
    pub(super) radius_squared: i64,
    /// Whether the mover's edge counts, and not its own tile.
    pub(super) beside: bool,
}

impl GoalArea {
    pub fn core(&self, mover: Mover) -> IRect {
        let (below, above) = mover.extent();
        if self.beside { grown(self.area, above + 1, below + 1) } else { self.area }
    }

    pub(super) fn radius(&self) -> i32 {
        self.radius_squared.isqrt() as i32
    }

    pub fn zone(&self, mover: Mover) -> Zone {
        Zone { core: self.core(mover), radius: (self.radius_squared as f32).sqrt() }
    }

    pub fn bounds(&self, mover: Mover) -> IRect {
        grown(self.core(mover), self.radius(), self.radius())
    }

    fn squared_gap(&self, mover: Mover, place: IRect) -> i64 {
        gap(self.core(mover), place).as_i64vec2().length_squared()
    }

    pub(super) fn distance(&self, mover: Mover, place: IRect) -> f64 {
        ((self.squared_gap(mover, place) as f64).sqrt() - (self.radius_squared as f64).sqrt()).max(0.0)
    }

    pub(super) fn touches(&self, mover: Mover, place: IRect) -> bool {
        self.squared_gap(mover, place) <= self.radius_squared
    }

    pub fn covers(&self, mover: Mover, IRect { min, max }: IRect) -> bool {
        [min, max, ivec2(min.x, max.y), ivec2(max.x, min.y)]
            .into_iter()
            .all(|corner| self.touches(mover, single(corner)))
    }

    /// The chunks of the grid that hold any of it, row by row.
    pub fn chunks(&self, ground: &Ground) -> impl DoubleEndedIterator<Item = IVec2> + use<'_> {
        let (mover, under) = (ground.mover(), ground.chunks_under(self.bounds(ground.mover())));
        under.into_iter().map(|(chunk, _)| chunk).filter(move |chunk| self.touches(mover, tiles_of(*chunk)))
    }

    pub fn tiles_in(&self, mover: Mover, chunk: IVec2) -> Bits {
        let (core, origin, mut tiles) = (self.core(mover), tiles_of(chunk).min, Bits::EMPTY);
        let Some(part) = overlap(self.bounds(mover), tiles_of(chunk)) else { return tiles };
        for y in part.min.y..=part.max.y {
            let rise = i64::from((core.min.y - y).max(y - core.max.y).max(0));
            let reach = (self.radius_squared - rise * rise).isqrt() as i32;
            let (first, last) = ((core.min.x - reach - origin.x).max(0), (core.max.x + reach - origin.x).min(LAST));
            tiles.0[(y - origin.y) as usize] = if first <= last { run(first, last) as u32 } else { 0 };
        }
        tiles
    }
}
