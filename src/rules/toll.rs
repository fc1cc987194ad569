//! A cost added to that of the terrain, such as danger.

use bevy::math::IVec2;

use super::Profile;

/// A number on every tile.
pub(crate) trait TollField: Sync {
    /// The numbers of a chunk, row by row.
    fn chunk(&self, chunk: IVec2) -> &[f32; 1024];

    /// The number on one tile, without working out its whole chunk.
    fn sample(&self, tile: IVec2) -> f32;
}

/// Adds `factor` times the field to the cost of each tile, where that is positive.
#[derive(Clone, Copy)]
pub(crate) struct Toll<'a> {
    pub field: &'a dyn TollField,
    pub factor: f32,
}

impl<'a> Toll<'a> {
    pub fn in_chunk(self, chunk: IVec2) -> Tolls<'a> {
        Tolls { values: Some(self.field.chunk(chunk)), factor: self.factor }
    }

    pub fn sample(self, tile: IVec2) -> f32 {
        charge(self.factor, self.field.sample(tile))
    }
}

/// The tolls of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct Tolls<'a> {
    values: Option<&'a [f32; 1024]>,
    factor: f32,
}

impl Tolls<'_> {
    pub const NONE: Self = Self { values: None, factor: 0.0 };

    #[inline]
    pub fn at(&self, tile: IVec2) -> f32 {
        self.values.map_or(0.0, |values| charge(self.factor, values[((tile.y & 31) * 32 + (tile.x & 31)) as usize]))
    }
}

#[inline]
fn charge(factor: f32, value: f32) -> f32 {
    let toll = factor * value;
    if toll > 0.0 { toll.min(Profile::MAX_COST) } else { 0.0 }
}
