//! The sum of many sources on every tile, worked out where it is asked for.
//!
//! The world is a quadtree of square blocks. Seen from a block, a far source's share is smooth, so
//! it is sampled at 4×4 points and passed down by interpolation. Only the near sources are handed
//! to the smaller blocks, and only those near an 8×8 block are summed tile by tile.

use std::sync::{Arc, OnceLock};

use bevy::math::prelude::*;
use fearless_simd::{Level, Simd, dispatch};

use super::falloff::{Falloff, Kernel, Seen, Source};
use crate::{
    grid::{
        CHUNK_SIZE, chunk_of,
        coords::{cell, local},
        tiles_of,
    },
    rules::TollField,
    shelf::Shelf,
};

const ROOT_SIZE: i32 = 4096;
const QUARTERS: [IVec2; 4] = [ivec2(0, 0), ivec2(1, 0), ivec2(0, 1), ivec2(1, 1)];
/// Up to so many sources are summed exactly.
const HANDFUL: usize = 8;

/// Where a block is sampled along each axis, from 0 to 1: the Chebyshev nodes.
const NODES: [f32; 4] = [0.038_060_23, 0.308_658_3, 0.691_341_7, 0.961_939_8];

/// What each sample counts for at `at`, from 0 to 1.
const fn weights(at: f32) -> Vec4 {
    let mut weights = [1.0; 4];
    let mut pair = 0;
    while pair < 16 {
        let (own, other) = (pair / 4, pair % 4);
        if own != other {
            weights[own] *= (at - NODES[other]) / (NODES[own] - NODES[other]);
        }
        pair += 1;
    }
    Vec4::from_array(weights)
}

/// A smooth function over a block, as four rows of four samples.
#[derive(Clone, Copy, Default)]
struct Samples([Vec4; 4]);

impl Samples {
    /// The function on 4×4 points of a quarter, given their weights in the lower and the upper half of an axis.
    #[inline(always)]
    fn quarter(&self, quarter: IVec2, weights: &[[Vec4; 4]; 2]) -> Self {
        let (xs, ys) = (&weights[quarter.x as usize], &weights[quarter.y as usize]);
        let (rows, across) =
            (Mat4::from_cols(self.0[0], self.0[1], self.0[2], self.0[3]), Mat4::from_cols(xs[0], xs[1], xs[2], xs[3]));
        let across = across.transpose();
        Self(ys.map(|y| across * (rows * y)))
    }
}

/// The weights of the samples of the lower and the upper half of a block.
const HALVES: [[Vec4; 4]; 2] = [spread(NODES, 0.0, 0.5), spread(NODES, 0.5, 0.5)];
/// The weights of the first four and the last four tiles of an 8×8 block.
const TILES: [[Vec4; 4]; 2] = [spread([0.5, 1.5, 2.5, 3.5], 0.0, 0.125), spread([0.5, 1.5, 2.5, 3.5], 0.5, 0.125)];

const fn spread(points: [f32; 4], start: f32, scale: f32) -> [Vec4; 4] {
    let [a, b, c, d] = points;
    [weights(start + a * scale), weights(start + b * scale), weights(start + c * scale), weights(start + d * scale)]
}

/// A block that is a chunk or larger.
struct Block {
    far: Samples,
    near: Vec<Source>,
    quarters: [OnceLock<Box<Block>>; 4],
    values: OnceLock<Box<[f32; 1024]>>,
}

/// The influence of a fixed set of sources. It never changes, so a search can keep one for as long
/// as it runs.
pub(crate) struct Field {
    falloff: Falloff,
    sources: Vec<Source>,
    /// Added to this one: the sources that stand still, whose sums are kept from tick to tick.
    base: Option<Arc<Field>>,
    exact: bool,
    roots: Shelf<IVec2, Block>,
}

impl Field {
    pub fn new(falloff: Falloff, sources: Vec<Source>, base: Option<Arc<Self>>) -> Self {
        Self { falloff, exact: sources.len() <= HANDFUL, sources, base, roots: Shelf::default() }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().chain(self.base.iter().flat_map(|base| &base.sources))
    }

    pub fn tile(&self, tile: IVec2) -> f32 {
        self.chunk(chunk_of(tile))[cell(tile)]
    }

    /// The block of the given size that holds a tile.
    fn block(&self, tile: IVec2, size: i32) -> &Block {
        let make = |far, near: &[Source], size: i32| {
            let mut block = Block { far, near: Vec::new(), quarters: Default::default(), values: OnceLock::new() };
            dispatch!(Level::new(), simd => self.sort_out(simd, near, (tile & -size, size), &mut block.far, &mut block.near, &mut Vec::new()));
            block.near.shrink_to_fit();
            block
        };
        let mut block =
            self.roots.get_or_make(tile & -ROOT_SIZE, || make(Samples::default(), &self.sources, ROOT_SIZE));
        let mut half = ROOT_SIZE / 2;
        while half >= size {
            let quarter = (tile & half).signum();
            let make = || Box::new(make(block.far.quarter(quarter, &HALVES), &block.near, half));
            block = block.quarters[(quarter.y * 2 + quarter.x) as usize].get_or_init(make);
            half /= 2;
        }
        block
    }

    /// Adds the sources that are far from a block to its samples, and lists the others.
    #[inline(always)]
    fn sort_out<S: Simd>(
        &self,
        simd: S,
        sources: &[Source],
        (min, size): (IVec2, i32),
        far: &mut Samples,
        near: &mut Vec<Source>,
        spare: &mut Vec<Source>,
    ) {
        if self.exact {
            return sources.clone_into(near);
        }
        let (center, half) = (min.as_vec2() + size as f32 / 2.0, size as f32 / 2.0);
        near.resize(sources.len(), Source::default());
        spare.resize(sources.len().max(spare.len()), Source::default());
        // Both lists are written for every source, which is quicker than a branch that cannot be predicted.
        let (lists, mut counts) = ([&mut near[..], &mut spare[..]], [0; 2]);
        for source in sources {
            let seen = self.falloff.seen(source, center, half);
            (lists[0][counts[0]], lists[1][counts[1]]) = (*source, *source);
            counts = [counts[0] + usize::from(seen == Seen::Near), counts[1] + usize::from(seen == Seen::Far)];
        }
        near.truncate(counts[0]);
        let offsets = (Vec4::from_array(NODES) - 0.5) * size as f32;
        self.falloff.add(simd, &spare[..counts[1]], Kernel { center, xs: offsets, ys: offsets }, &mut far.0);
    }

    /// Adds a chunk's own block to its tiles, by way of its quarters and their quarters.
    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, corner: IVec2, block: &Block, values: &mut [f32; 1024]) {
        let [mut near, mut nearer, mut spare] = [(); 3].map(|()| Vec::with_capacity(block.near.len()));
        for quarter in QUARTERS {
            let (min, mut far) = (corner + quarter * 16, block.far.quarter(quarter, &HALVES));
            self.sort_out(simd, &block.near, (min, 16), &mut far, &mut near, &mut spare);
            for quarter in QUARTERS {
                let (min, mut far) = (min + quarter * 8, far.quarter(quarter, &HALVES));
                self.sort_out(simd, &near, (min, 8), &mut far, &mut nearer, &mut spare);
                for quarter in QUARTERS {
                    let (min, mut tiles, centers) =
                        (min + quarter * 4, far.quarter(quarter, &TILES), vec4(0.5, 1.5, 2.5, 3.5));
                    self.falloff.add(
                        simd,
                        &nearer,
                        Kernel { center: min.as_vec2(), xs: centers, ys: centers },
                        &mut tiles.0,
                    );
                    for (row, sums) in tiles.0.iter().enumerate() {
                        let cells = &mut values[cell(min) + row * 32..][..4];
                        (Vec4::from_slice(cells) + *sums).write_to_slice(cells);
                    }
                }
            }
        }
    }
}

impl TollField for Field {
    fn chunk(&self, chunk: IVec2) -> &[f32; 1024] {
        if self.sources.is_empty() {
            return self.base.as_ref().map_or(&[0.0; 1024], |base| base.chunk(chunk));
        }
        let min = tiles_of(chunk).min;
        let block = self.block(min, CHUNK_SIZE);
        block.values.get_or_init(|| {
            let mut values = Box::new(self.base.as_ref().map_or([0.0; 1024], |base| *base.chunk(chunk)));
            dispatch!(Level::new(), simd => self.fill(simd, min, block, &mut values));
            values
        })
    }

    fn sample(&self, tile: IVec2) -> f32 {
        let base = self.base.as_ref().map_or(0.0, |base| base.sample(tile));
        if self.sources.is_empty() {
            return base;
        }
        let block = self.block(tile, CHUNK_SIZE);
        let at = (local(tile).as_vec2() + 0.5) / CHUNK_SIZE as f32;
        let far = Vec4::from_array(block.far.0.map(|row| row.dot(weights(at.x)))).dot(weights(at.y));
        base + far + block.near.iter().map(|source| self.falloff.share(source, tile.as_vec2() + 0.5)).sum::<f32>()
    }
}
