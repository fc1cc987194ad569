//! A cost added to that of the terrain, such as danger.

use bevy::math::IVec2;

use super::coords::{CHUNK_TILES, SIDE, cell};
use crate::{hash::hash64, rules::Profile};

/// A number on every tile.
pub(crate) trait CostLayer: Send + Sync {
    /// The numbers of a chunk, row by row. `None` where all are zero.
    fn values(&self, chunk: IVec2) -> Option<&[f32; CHUNK_TILES]>;

    /// A hash of the numbers of a chunk and of the four beside it. Zero where all of those are.
    fn fingerprint(&self, chunk: IVec2) -> u64;

    /// The units of work to charge for the first look at a chunk, if its numbers are unlikely to have been kept.
    fn work(&self) -> u64 {
        0
    }
}

/// Adds `factor` times the layer to the cost of each tile, where that is positive.
#[derive(Clone, Copy)]
pub(crate) struct ExtraCost<'a> {
    pub layer: &'a dyn CostLayer,
    pub factor: f32,
}

impl<'a> ExtraCost<'a> {
    pub fn in_chunk(self, chunk: IVec2) -> ChunkExtraCost<'a> {
        ChunkExtraCost { values: self.layer.values(chunk), factor: self.factor }
    }

    /// Equal for equal costs in and beside a chunk, whichever layer they come from. Zero for none.
    pub fn fingerprint(self, chunk: IVec2) -> u64 {
        match self.layer.fingerprint(chunk) {
            0 => 0,
            numbers => hash64((numbers, self.factor.to_bits())),
        }
    }
}

/// The extra costs of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct ChunkExtraCost<'a> {
    values: Option<&'a [f32; CHUNK_TILES]>,
    factor: f32,
}

impl ChunkExtraCost<'_> {
    pub const NONE: Self = Self { values: None, factor: 0.0 };

    pub fn is_none(&self) -> bool {
        self.values.is_none()
    }

    /// No tile's is higher.
    pub fn most(&self) -> f32 {
        if self.is_none() { 0.0 } else { Profile::MAX_COST }
    }

    #[inline]
    pub fn at(&self, tile: IVec2) -> f32 {
        self.values.map_or(0.0, |values| charge(self.factor, values[cell(tile)]))
    }

    #[inline(always)]
    pub fn add_to_row(&self, y: usize, costs: &mut [f32; SIDE]) {
        if let Some(values) = self.values {
            costs
                .iter_mut()
                .zip(&values[y * SIDE..][..SIDE])
                .for_each(|(cost, value)| *cost += charge(self.factor, *value));
        }
    }
}

#[inline(always)]
fn charge(factor: f32, value: f32) -> f32 {
    // Unlike `clamp`, this makes NaN zero, and is two vector instructions.
    let cost = if factor * value > 0.0 { factor * value } else { 0.0 };
    if cost < Profile::MAX_COST { cost } else { Profile::MAX_COST }
}
