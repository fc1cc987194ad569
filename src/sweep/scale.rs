//! Distances are whole numbers, so that ties are exact, no step is lost in rounding, and every
//! instruction set gives the same bits.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

/// The distance of a tile that has no way, or none yet. The sum of any two distances fits a `u32`.
pub(crate) const FAR: u32 = i32::MAX as u32;

/// How many units of distance a cost of 1 is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scale(f32);

impl Scale {
    /// With these as a straight and a diagonal step, √2 is right to six digits.
    const STRAIGHT: f32 = 408.0;
    const DIAGONAL: f32 = 577.0;
    /// The greatest float below [`FAR`].
    const LONGEST_STEP: f32 = (FAR as f32).next_down();

    /// The coarsest at which a tile of the cost `cheapest` rounds by under 0.5%.
    pub fn coarse(cheapest: f32) -> Self {
        Self(Self::STRAIGHT * ((0.25 / cheapest).ceil() as u32).next_power_of_two() as f32)
    }

    /// The finest that holds costs of up to `horizon`.
    pub fn fine(horizon: f32) -> Self {
        let room = Self::LONGEST_STEP / Self::STRAIGHT / horizon.clamp(1.0, 1e30);
        // Its exponent alone: a power of two keeps round costs exact.
        Self(Self::STRAIGHT * f32::from_bits(room.to_bits() & f32::INFINITY.to_bits()))
    }

    /// A straight and a diagonal step onto a tile of this cost.
    #[inline(always)]
    pub fn steps(self, cost: f32) -> [u32; 2] {
        [self.step(cost), self.step(cost * (Self::DIAGONAL / Self::STRAIGHT))]
    }

    /// A cost as a distance. It is never zero, so that every step of a descent gets nearer.
    #[inline(always)]
    pub fn step(self, cost: f32) -> u32 {
        (cost * self.0 + 0.5).clamp(1.0, Self::LONGEST_STEP) as i32 as u32
    }

    /// [`steps`](Self::steps) for a vector of costs, with the same bits.
    #[inline(always)]
    pub fn steps_of<S: Simd>(self, costs: f32x8<S>) -> [u32x8<S>; 2] {
        [self.step_of(costs), self.step_of(costs * (Self::DIAGONAL / Self::STRAIGHT))]
    }

    #[inline(always)]
    fn step_of<S: Simd>(self, costs: f32x8<S>) -> u32x8<S> {
        (costs * self.0 + 0.5).max(1.0).min(Self::LONGEST_STEP).to_int::<i32x8<S>>().bitcast()
    }

    /// A cost as a distance, rounded down.
    #[inline]
    pub fn at_least(self, cost: f64) -> u32 {
        ((cost * f64::from(self.0)) as u32).min(FAR)
    }

    pub fn cost(self, distance: u32) -> f32 {
        distance as f32 / self.0
    }
}
