//! Tiles, the chunks that hold them, and rectangles of both. A rectangle includes both corners.

use bevy::math::{I64Vec2, prelude::*};

/// The width of a chunk, in tiles.
pub const CHUNK_SIZE: i32 = 32;
/// The same, for the lengths of arrays.
pub(crate) const SIDE: usize = CHUNK_SIZE as usize;
/// How many tiles a chunk has. [`cell`] numbers them.
pub(crate) const CHUNK_TILES: usize = SIDE * SIDE;
/// The last row or column of a chunk.
pub(crate) const LAST: i32 = CHUNK_SIZE - 1;

/// The chunk that holds a tile.
#[inline]
pub fn chunk_of(tile: IVec2) -> IVec2 {
    tile >> CHUNK_SIZE.ilog2()
}

/// The tiles of a chunk.
#[inline]
pub fn tiles_of(chunk: IVec2) -> IRect {
    let min = chunk.saturating_mul(IVec2::splat(CHUNK_SIZE));
    IRect { min, max: min | LAST }
}

/// The tile under a point. It rounds down without the library call that `f32::floor` is on baseline x86-64.
#[inline]
pub(crate) fn floor(point: Vec2) -> IVec2 {
    let axis = |value: f32| (value as i32).saturating_sub(i32::from((value as i32) as f32 > value));
    ivec2(axis(point.x), axis(point.y))
}

/// A tile's place within its chunk.
#[inline]
pub(crate) fn local(tile: IVec2) -> IVec2 {
    tile & LAST
}

/// A tile's number within its chunk, row by row.
#[inline]
pub(crate) fn cell(tile: IVec2) -> usize {
    (local(tile).y * CHUNK_SIZE + local(tile).x) as usize
}

/// A rectangle of one tile.
#[inline]
pub(crate) fn single(tile: IVec2) -> IRect {
    IRect { min: tile, max: tile }
}

/// The chunks that a rectangle of tiles overlaps.
pub(crate) fn chunks_over(area: IRect) -> IRect {
    IRect { min: chunk_of(area.min), max: chunk_of(area.max) }
}

/// Every point of a rectangle, row by row.
pub(crate) fn points(area: IRect) -> impl Iterator<Item = IVec2> {
    (area.min.y..=area.max.y).flat_map(move |y| (area.min.x..=area.max.x).map(move |x| ivec2(x, y)))
}

/// How many points a rectangle has.
pub(crate) fn count(area: IRect) -> u64 {
    let size = (area.max.as_i64vec2() - area.min.as_i64vec2() + 1).max(I64Vec2::ZERO).as_u64vec2();
    size.x.saturating_mul(size.y)
}

/// The points that two rectangles share. `IRect::intersect` cannot tell one point from none.
#[inline]
pub(crate) fn overlap(a: IRect, b: IRect) -> Option<IRect> {
    let shared = IRect { min: a.min.max(b.min), max: a.max.min(b.max) };
    shared.min.cmple(shared.max).all().then_some(shared)
}

/// A rectangle with so many more points below it and above it, on each axis.
#[inline]
pub(crate) fn grown(area: IRect, below: i32, above: i32) -> IRect {
    IRect { min: area.min.saturating_sub(IVec2::splat(below)), max: area.max.saturating_add(IVec2::splat(above)) }
}

/// A rectangle as seen from `origin`.
#[inline]
pub(crate) fn relative(area: IRect, origin: IVec2) -> IRect {
    IRect { min: area.min - origin, max: area.max - origin }
}

/// How far apart two rectangles are on each axis.
#[inline]
pub(crate) fn gap(a: IRect, b: IRect) -> IVec2 {
    (a.min - b.max).max(b.min - a.max).max(IVec2::ZERO)
}

/// Orders points row by row, for results that must not depend on the order of a table.
pub(crate) fn row_major(point: &IVec2) -> (i32, i32) {
    (point.y, point.x)
}

/// A point pulled in to just outside the grid's bounds, where arithmetic on it cannot overflow.
pub(crate) fn bounded_point(point: IVec2) -> IVec2 {
    point.clamp(IVec2::splat(-(1 << 23)), IVec2::splat(1 << 23))
}

/// The same for a rectangle.
pub(crate) fn bounded(area: IRect) -> IRect {
    IRect { min: bounded_point(area.min), max: bounded_point(area.max) }
}
