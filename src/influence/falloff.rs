//! How one source's influence fades with distance.

use bevy::{math::prelude::*, reflect::Reflect};
use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::sources::{Source, SourceBatch, Sources};

/// How influence fades with distance. Distances are in tiles.
///
/// The default is the inverse square with a softening of 25.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum Falloff {
    /// `strength / (distance² + softening)`.
    InverseSquare {
        /// Flattens the peak at a source. At least [`MIN_SOFTENING`](Falloff::MIN_SOFTENING).
        softening: f32,
    },
    /// `strength / √(distance² + softening)`: about `strength / distance`, which carries further.
    Inverse {
        /// Flattens the peak at a source. At least [`MIN_SOFTENING`](Falloff::MIN_SOFTENING).
        softening: f32,
    },
    /// `strength × (1 − distance² / range²)` within each source's
    /// [`range`](crate::InfluenceSource::range), and nothing beyond it.
    Range,
}

impl Default for Falloff {
    fn default() -> Self {
        Self::InverseSquare { softening: 25.0 }
    }
}

/// 4×4 points, given as offsets from a centre along each axis.
#[derive(Clone, Copy)]
pub(super) struct FalloffKernel {
    pub center: Vec2,
    pub xs: Vec4,
    pub ys: Vec4,
}

impl FalloffKernel {
    /// Each point's squared distance from a source.
    #[inline(always)]
    fn squares<S: Simd>(&self, points: &[f32x16<S>; 2], source: Vec2) -> f32x16<S> {
        let from = self.center - source;
        let (x, y) = (points[0] + from.x, points[1] + from.y);
        x * x + y * y
    }
}

impl Falloff {
    /// The least softening. A smaller one is raised to this, so that values stay finite.
    pub const MIN_SOFTENING: f32 = 0.01;
    /// How many half-widths from a block's centre a source is far. At this distance interpolation
    /// is off by at most 0.8% of its share.
    const FAR: f32 = 3.5;

    pub(super) fn sanitized(self) -> Self {
        let sane =
            |softening: f32| if softening > Self::MIN_SOFTENING { softening.min(1e12) } else { Self::MIN_SOFTENING };
        match self {
            Self::InverseSquare { softening } => Self::InverseSquare { softening: sane(softening) },
            Self::Inverse { softening } => Self::Inverse { softening: sane(softening) },
            Self::Range => Self::Range,
        }
    }

    /// Which sources are near a square block, and which are far: smooth enough there to be interpolated.
    #[inline(always)]
    pub(super) fn near_and_far<S: Simd>(
        self,
        [x, y, _, range]: &SourceBatch<S>,
        center: Vec2,
        half: f32,
    ) -> [mask32x16<S>; 2] {
        let (x, y) = ((*x - center.x).abs(), (*y - center.y).abs());
        match self {
            Self::InverseSquare { softening } | Self::Inverse { softening } => {
                let far = (x * x + y * y).simd_ge((Self::FAR * half) * (Self::FAR * half) - softening);
                [!far, far]
            }
            // Within its range the share is a quadratic, which interpolation reproduces.
            Self::Range => {
                let far = ((x + half) * (x + half) + (y + half) * (y + half)).simd_lt(*range * *range * 0.98);
                let (x, y) = ((x - half).max(0.0), (y - half).max(0.0));
                [(x * x + y * y).simd_lt(*range * *range) & !far, far]
            }
        }
    }

    /// One source's share at one point.
    pub(super) fn share(self, source: &Source, at: Vec2) -> f32 {
        let square = at.distance_squared(source.at);
        match self {
            Self::InverseSquare { softening } => source.strength / (square + softening),
            Self::Inverse { softening } => source.strength / (square + softening).sqrt(),
            Self::Range => source.strength * (1.0 - square / (source.range * source.range)).max(0.0),
        }
    }

    /// Adds the shares of sources at 4×4 points to their sums.
    #[inline(always)]
    pub(super) fn add<S: Simd>(self, simd: S, sources: &Sources, kernel: FalloffKernel, sums: &mut [Vec4; 4]) {
        let square = |rows: [Vec4; 4]| Mat4::from_cols(rows[0], rows[1], rows[2], rows[3]).to_cols_array();
        let points = [
            f32x16::load_array(simd, square([kernel.xs; 4])),
            f32x16::load_array(simd, square(kernel.ys.to_array().map(Vec4::splat))),
        ];
        let (mut total, splat) = (f32x16::load_array(simd, square(*sums)), f32x16::splat);
        match self {
            Self::InverseSquare { softening } => {
                // Two fractions on one denominator halve the divisions, which are most of the time.
                for (x, y, strength) in sources.pairs() {
                    let to_a = kernel.squares(&points, vec2(x[0], y[0])) + softening;
                    let to_b = kernel.squares(&points, vec2(x[1], y[1])) + softening;
                    total += (to_b * strength[0] + to_a * strength[1]) / (to_a * to_b);
                }
                if let Some(source) = sources.odd_one() {
                    total += splat(simd, source.strength) / (kernel.squares(&points, source.at) + softening);
                }
            }
            Self::Inverse { softening } => {
                for source in sources.iter() {
                    total += splat(simd, source.strength) / (kernel.squares(&points, source.at) + softening).sqrt();
                }
            }
            Self::Range => {
                for source in sources.iter() {
                    total += (kernel.squares(&points, source.at) * (-1.0 / (source.range * source.range)) + 1.0)
                        .max(0.0)
                        * source.strength;
                }
            }
        }
        let total = Mat4::from_cols_array(&total.to_array());
        *sums = [total.x_axis, total.y_axis, total.z_axis, total.w_axis];
    }
}
