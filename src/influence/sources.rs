//! Lists of sources, laid out to be sorted sixteen at a time.

use bevy::math::prelude::*;
use fearless_simd::{f32x16, mask32x16, prelude::*};

pub(super) const LANES: usize = 16;

/// A source, in tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Source {
    pub at: Vec2,
    pub strength: f32,
    pub range: f32,
}

/// The x, y, strength and range of sixteen sources.
pub(super) type SourceBatch<S> = [f32x16<S>; 4];

/// Sources, a field at a time. The columns run on for at least [`LANES`] past the last.
#[derive(Clone, Default)]
pub(super) struct Sources {
    columns: [Vec<f32>; 4],
    len: usize,
}

impl Sources {
    pub fn new(sources: &[Source]) -> Self {
        let column = |field: fn(&Source) -> f32| sources.iter().map(field).chain([1.0; LANES]).collect();
        let columns = [
            column(|source| source.at.x),
            column(|source| source.at.y),
            column(|source| source.strength),
            column(|source| source.range),
        ];
        Self { columns, len: sources.len() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Source> {
        let [x, y, strength, range] = &self.columns;
        x[..self.len].iter().zip(y).zip(strength).zip(range).map(|(((&x, &y), &strength), &range)| Source {
            at: vec2(x, y),
            strength,
            range,
        })
    }

    /// The sources two by two. That leaves out the [odd one](Self::odd_one).
    #[inline(always)]
    pub fn pairs(&self) -> impl Iterator<Item = ([f32; 2], [f32; 2], [f32; 2])> {
        let [x, y, strength, _] = &self.columns;
        let pairs = x[..self.len].as_chunks().0.iter().zip(y.as_chunks().0).zip(strength.as_chunks().0);
        pairs.map(|((x, y), strength)| (*x, *y, *strength))
    }

    #[inline(always)]
    pub fn odd_one(&self) -> Option<Source> {
        let ([x, y, strength, range], last) = (&self.columns, self.len & !1);
        (last < self.len).then(|| Source { at: vec2(x[last], y[last]), strength: strength[last], range: range[last] })
    }

    /// Sorts them into two lists, by the two masks that `test` gives.
    #[inline(always)]
    pub fn split<S: Simd>(&self, simd: S, lists: [&mut Self; 2], test: impl Fn(&SourceBatch<S>) -> [mask32x16<S>; 2]) {
        let [first, second] = lists;
        first.clear(self.len);
        second.clear(self.len);
        let [x, y, strength, range] = &self.columns;
        for start in (0..self.len).step_by(LANES) {
            let batch =
                [load(simd, x, start), load(simd, y, start), load(simd, strength, start), load(simd, range, start)];
            let (masks, present) =
                (test(&batch), mask32x16::from_bitmask(simd, (1 << (self.len - start).min(LANES)) - 1));
            first.extend(&batch, masks[0] & present);
            second.extend(&batch, masks[1] & present);
        }
    }

    /// A copy with no memory to spare.
    pub fn trimmed(&self) -> Self {
        Self { columns: self.columns.each_ref().map(|column| column[..self.len + LANES].to_vec()), len: self.len }
    }

    #[inline(always)]
    fn clear(&mut self, room: usize) {
        self.len = 0;
        if self.columns[0].len() < room + LANES {
            self.columns.iter_mut().for_each(|column| column.resize(room + LANES, 0.0));
        }
    }

    #[inline(always)]
    fn extend<S: Simd>(&mut self, batch: &SourceBatch<S>, chosen: mask32x16<S>) {
        for (column, values) in self.columns.iter_mut().zip(batch) {
            values.compress(chosen).store_slice(&mut column[self.len..self.len + LANES]);
        }
        self.len += chosen.to_bitmask().count_ones() as usize;
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, column: &[f32], start: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &column[start..start + LANES])
}
