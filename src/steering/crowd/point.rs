//! A position that is as fine at the edge of the world as at its origin.

use std::ops::{Add, Sub};

use bevy::math::{I64Vec2, prelude::*};

/// A tile and a fraction of it, as one whole number on each axis. Offsets between points are `Vec2`s, in tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point(pub I64Vec2);

impl Point {
    pub const FRACTION_BITS: u32 = 20;
    /// The least step, in tiles.
    pub const UNIT: f32 = 1.0 / Self::ONE;
    /// No point lies further out, in tiles.
    pub const LIMIT: f32 = 1e9;
    const ONE: f32 = (1 << Self::FRACTION_BITS) as f32;

    /// What is not finite lies outside every grid.
    pub fn new(tiles: Vec2) -> Self {
        let limit = Vec2::splat(Self::LIMIT);
        Self::default() + if tiles.is_finite() { tiles.clamp(-limit, limit) } else { limit }
    }

    pub fn is_somewhere(self) -> bool {
        self.tiles().abs().max_element() < Self::LIMIT
    }

    #[inline]
    pub fn center_of(tile: IVec2) -> Self {
        Self((tile.as_i64vec2() * 2 + 1) << (Self::FRACTION_BITS - 1))
    }

    /// Half a tile lower on each axis, or else the same.
    #[inline]
    pub fn less_half(self, is_shifted: bool) -> Self {
        Self(self.0 - (i64::from(is_shifted) << (Self::FRACTION_BITS - 1)))
    }

    #[inline]
    pub fn tile(self) -> IVec2 {
        (self.0 >> Self::FRACTION_BITS).as_ivec2()
    }

    /// A number from 0 to 1 that differs from point to point.
    #[inline]
    pub fn dither(self) -> f32 {
        ((self.0.x ^ (self.0.y << 7)).wrapping_mul(0x2545_f491_4f6c_dd1d) as u64 >> 56) as f32 / 256.0
    }

    #[inline]
    pub fn tiles(self) -> Vec2 {
        self - Self::default()
    }
}

impl Add<Vec2> for Point {
    type Output = Self;

    #[inline]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "a change of units")]
    fn add(self, offset: Vec2) -> Self {
        Self(self.0.wrapping_add((offset * Self::ONE).as_i64vec2()))
    }
}

impl Sub for Point {
    type Output = Vec2;

    #[inline]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "a change of units")]
    fn sub(self, other: Self) -> Vec2 {
        self.0.wrapping_sub(other.0).as_vec2() * Self::UNIT
    }
}
