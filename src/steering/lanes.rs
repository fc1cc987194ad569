//! Eight agents side by side, a lane each. The width is the same on every target, and so are the results.

use std::ops::{Add, Mul, Sub};

use bevy::math::Vec2;
use fearless_simd::{f32x8, i32x8, prelude::*, u32x4, u32x8};

use super::crowd::Body;

pub const LANES: usize = 8;

/// A `Vec2` for each lane.
#[derive(Clone, Copy)]
pub struct Vectors<S: Simd> {
    pub x: f32x8<S>,
    pub y: f32x8<S>,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn from_fn(simd: S, vector: impl Fn(usize) -> Vec2) -> Self {
        Self { x: f32x8::from_fn(simd, |lane| vector(lane).x), y: f32x8::from_fn(simd, |lane| vector(lane).y) }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec2 {
        Vec2::new(self.x[lane], self.y[lane])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32x8<S> {
        self.x * other.x + self.y * other.y
    }

    /// Positive where `other` points to the left.
    #[inline(always)]
    pub fn perp_dot(self, other: Self) -> f32x8<S> {
        self.x * other.y - self.y * other.x
    }

    #[inline(always)]
    pub fn perp(self) -> Self {
        Self { x: -self.y, y: self.x }
    }

    /// Never quite zero, so that it can be divided by.
    #[inline(always)]
    pub fn length(self) -> f32x8<S> {
        (self.dot(self) + 1e-20).sqrt()
    }

    #[inline(always)]
    pub fn clamp_length_max(self, most: f32x8<S>) -> Self {
        self * (most / self.length()).min(1.0)
    }
}

impl<S: Simd> Add for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl<S: Simd> Sub for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl<S: Simd> Mul<f32x8<S>> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32x8<S>) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

/// A [`Body`] for each lane.
pub struct Bodies<S: Simd> {
    pub at: [i32x8<S>; 2],
    pub velocity: Vectors<S>,
    pub radius: f32x8<S>,
    pub weight: f32x8<S>,
}

impl<S: Simd> Bodies<S> {
    #[inline(always)]
    pub fn gather(simd: S, bodies: &[Body], places: [u32; LANES]) -> Self {
        let mut rows = [&bodies[places[0] as usize].0; LANES];
        rows.iter_mut().zip(places).for_each(|(row, place)| *row = &bodies[place as usize].0);
        let [x, y, velocity_x, velocity_y] = columns(simd, &rows, 0);
        let [radius, weight, ..] = columns(simd, &rows, 4);
        Self {
            at: [x.bitcast(), y.bitcast()],
            velocity: Vectors { x: velocity_x.bitcast(), y: velocity_y.bitcast() },
            radius: radius.bitcast(),
            weight: weight.bitcast(),
        }
    }
}

/// Four columns of eight rows.
#[inline(always)]
fn columns<S: Simd>(simd: S, rows: &[&[u32; 8]; LANES], first: usize) -> [u32x8<S>; 4] {
    let mut halves = [[u32x4::splat(simd, 0); 4]; 2];
    for (half, rows) in halves.iter_mut().zip(rows.chunks(4)) {
        half.iter_mut().zip(rows).for_each(|(vector, row)| *vector = u32x4::from_slice(simd, &row[first..first + 4]));
        let ((even_low, even_high), (odd_low, odd_high)) = (half[0].interleave(half[2]), half[1].interleave(half[3]));
        ((half[0], half[1]), (half[2], half[3])) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
    }
    let [low, high] = halves;
    [low[0].combine(high[0]), low[1].combine(high[1]), low[2].combine(high[2]), low[3].combine(high[3])]
}
