//! A cost added to that of the terrain, such as danger.

use bevy::math::IVec2;

use super::coords::{CHUNK_TILES, cell};
use crate::rules::Profile;

/// A number on every tile.
pub(crate) trait CostLayer: Sync {
    /// The numbers of a chunk, row by row.
    fn chunk(&self, chunk: IVec2) -> &[f32; CHUNK_TILES];

    /// The number on one tile, without working out its whole chunk.
    fn sample(&self, tile: IVec2) -> f32;
}

/// Adds `factor` times the field to the cost of each tile, where that is positive.
#[derive(Clone, Copy)]
pub(crate) struct ExtraCost<'a> {
    pub field: &'a dyn CostLayer,
    pub factor: f32,
}

impl<'a> ExtraCost<'a> {
    pub fn in_chunk(self, chunk: IVec2) -> ChunkExtraCost<'a> {
        ChunkExtraCost { values: Some(self.field.chunk(chunk)), factor: self.factor }
    }

    pub fn sample(self, tile: IVec2) -> f32 {
        charge(self.factor, self.field.sample(tile))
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

    #[inline]
    pub fn at(&self, tile: IVec2) -> f32 {
        self.values.map_or(0.0, |values| charge(self.factor, values[cell(tile)]))
    }
}

#[inline]
fn charge(factor: f32, value: f32) -> f32 {
    let extra_cost = factor * value;
    if extra_cost > 0.0 { extra_cost.min(Profile::MAX_COST) } else { 0.0 }
}
