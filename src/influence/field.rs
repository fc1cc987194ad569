//! The sum of many sources on every tile, worked out where it is asked for.
//!
//! The world is a quadtree of square blocks. Seen from a block, a far source's share is smooth, so
//! it is sampled at 4×4 points and passed down by interpolation. Only the near sources are handed
//! to the smaller blocks, and only those near an 8×8 block are summed tile by tile.

use std::{
    cell::RefCell,
    ops::{Add, Mul},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy::math::prelude::*;
use fearless_simd::{Level, Simd, dispatch};

use super::{
    falloff::{Falloff, FalloffKernel},
    sources::{LANES, Source, Sources},
};
use crate::{
    grid::{
        CHUNK_SIZE, CostLayer, chunk_of,
        coords::{CHUNK_TILES, SIDE, cell, local},
        tiles_of,
    },
    hash::hash64,
    once_map::OnceMap,
};

/// The width of the largest blocks. Each sorts all the sources, and wider ones make a deeper tree.
const ROOT_SIZE: i32 = 4096;
const HALF: i32 = CHUNK_SIZE / 2;
const QUARTERS: [IVec2; 4] = [ivec2(0, 0), ivec2(1, 0), ivec2(0, 1), ivec2(1, 1)];
/// Up to so many sources are summed exactly.
const HANDFUL: usize = 8;
/// Units of work to sum a chunk; up to twice as many among many sources.
const CHUNK_WORK: u64 = 300;

thread_local! {
    /// Room to sort sources in, since making it anew for each block takes as long as the sorting.
    static SCRATCH: RefCell<[Sources; 3]> = RefCell::default();
}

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

/// A weighted sum. `Vec4::dot` and matrix products add in an order that differs between targets.
#[inline(always)]
fn blend<T: Copy + Add<Output = T> + Mul<f32, Output = T>>(values: [T; 4], weights: Vec4) -> T {
    values[0] * weights.x + values[1] * weights.y + values[2] * weights.z + values[3] * weights.w
}

/// A smooth function over a block, as four rows of four samples.
#[derive(Clone, Copy, Default)]
struct Samples([Vec4; 4]);

impl Samples {
    /// The function on 4×4 points of a quarter, given their weights in the lower and the upper half of an axis.
    #[inline(always)]
    fn quarter(&self, quarter: IVec2, weights: &[[Vec4; 4]; 2]) -> Self {
        let (xs, ys) = (&weights[quarter.x as usize], &weights[quarter.y as usize]);
        let columns = Mat4::from_cols(xs[0], xs[1], xs[2], xs[3]).transpose();
        let across = [columns.x_axis, columns.y_axis, columns.z_axis, columns.w_axis];
        Self(ys.map(|y| blend(across, blend(self.0, y))))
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
#[derive(Default)]
struct Block {
    far: Samples,
    near: Sources,
    quarters: [OnceLock<Box<Block>>; 4],
    // The rest is for a block that is a chunk.
    values: OnceLock<Box<[f32; CHUNK_TILES]>>,
    hash: OnceLock<u64>,
    fingerprint: OnceLock<u64>,
}

impl Block {
    /// Whether no source reaches it.
    fn is_blank(&self) -> bool {
        self.near.len() == 0 && self.far.0 == [Vec4::ZERO; 4]
    }
}

/// The influence of a fixed set of sources. It never changes, so a search can keep one for as long
/// as it runs.
pub(crate) struct Field {
    falloff: Falloff,
    sources: Sources,
    /// Added to this one: the sources that stand still, whose sums are kept from tick to tick.
    base: Option<Arc<Field>>,
    exact: bool,
    roots: OnceMap<IVec2, Block>,
    /// What it has worked out so far takes so many bytes.
    bytes: AtomicUsize,
}

impl Field {
    pub fn new(falloff: Falloff, sources: &[Source], base: Option<Arc<Self>>) -> Self {
        Self {
            falloff,
            exact: sources.len() <= HANDFUL,
            sources: Sources::new(sources),
            base,
            roots: OnceMap::default(),
            bytes: AtomicUsize::new(size_of_val(sources)),
        }
    }

    /// Without its base.
    pub fn memory(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn sources(&self) -> impl Iterator<Item = Source> {
        self.sources.iter().chain(self.base.iter().flat_map(|base| base.sources.iter()))
    }

    pub fn tile(&self, tile: IVec2) -> f32 {
        self.chunk(chunk_of(tile))[cell(tile)]
    }

    /// The block of the given size that holds a tile, or a larger one that is blank.
    fn block(&self, tile: IVec2, size: i32) -> &Block {
        let make = |far, near: &Sources, size: i32| {
            let mut block = Block { far, ..Block::default() };
            SCRATCH.with_borrow_mut(|[list, spare, _]| {
                dispatch!(Level::new(), simd => self.sort_out(simd, near, (tile & -size, size), &mut block.far, list, spare));
                block.near = list.trimmed();
            });
            self.bytes.fetch_add(size_of::<Block>() + (block.near.len() + LANES) * size_of::<Source>(), Relaxed);
            block
        };
        let mut block =
            self.roots.get_or_make(tile & -ROOT_SIZE, || make(Samples::default(), &self.sources, ROOT_SIZE));
        let mut half = ROOT_SIZE / 2;
        while half >= size && !block.is_blank() {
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
        sources: &Sources,
        (min, size): (IVec2, i32),
        far: &mut Samples,
        near: &mut Sources,
        spare: &mut Sources,
    ) {
        let (center, half) = (min.as_vec2() + size as f32 / 2.0, size as f32 / 2.0);
        sources.split(
            simd,
            [near, spare],
            #[inline(always)]
            |batch| {
                let [near, far] = self.falloff.near_and_far(batch, center, half);
                if self.exact { [near | far, near & far] } else { [near, far] }
            },
        );
        let offsets = (Vec4::from_array(NODES) - 0.5) * size as f32;
        self.falloff.add(simd, spare, FalloffKernel { center, xs: offsets, ys: offsets }, &mut far.0);
    }

    /// Adds a chunk's own block to its tiles, by way of its quarters and their quarters.
    #[inline(always)]
    fn fill<S: Simd>(
        &self,
        simd: S,
        corner: IVec2,
        block: &Block,
        [near, nearer, spare]: &mut [Sources; 3],
        values: &mut [f32; CHUNK_TILES],
    ) {
        for quarter in QUARTERS {
            let (min, mut far) = (corner + quarter * HALF, block.far.quarter(quarter, &HALVES));
            self.sort_out(simd, &block.near, (min, HALF), &mut far, near, spare);
            for quarter in QUARTERS {
                let (min, mut far) = (min + quarter * (HALF / 2), far.quarter(quarter, &HALVES));
                self.sort_out(simd, near, (min, HALF / 2), &mut far, nearer, spare);
                for quarter in QUARTERS {
                    let (min, mut tiles, centers) =
                        (min + quarter * 4, far.quarter(quarter, &TILES), vec4(0.5, 1.5, 2.5, 3.5));
                    self.falloff.add(
                        simd,
                        nearer,
                        FalloffKernel { center: min.as_vec2(), xs: centers, ys: centers },
                        &mut tiles.0,
                    );
                    for (row, sums) in tiles.0.iter().enumerate() {
                        let cells = &mut values[cell(min) + row * SIDE..][..4];
                        (Vec4::from_slice(cells) + *sums).write_to_slice(cells);
                    }
                }
            }
        }
    }
}

impl CostLayer for Field {
    /// Only sources that move have sums of their own.
    fn work(&self) -> u64 {
        if self.sources.len() > 0 { CHUNK_WORK + (self.sources.len() as u64 / 8).min(CHUNK_WORK) } else { 0 }
    }

    fn values(&self, chunk: IVec2) -> Option<&[f32; CHUNK_TILES]> {
        let base = || self.base.as_ref()?.values(chunk);
        let Some(block) = self.own_block(chunk) else { return base() };
        Some(block.values.get_or_init(|| {
            let mut values = Box::new(base().copied().unwrap_or([0.0; CHUNK_TILES]));
            SCRATCH.with_borrow_mut(
                |lists| dispatch!(Level::new(), simd => self.fill(simd, tiles_of(chunk).min, block, lists, &mut values)),
            );
            self.bytes.fetch_add(size_of_val(&*values), Relaxed);
            values
        }))
    }

    fn fingerprint(&self, chunk: IVec2) -> u64 {
        let combine = || {
            let hashes =
                [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|offset| self.hash(chunk + offset));
            if hashes == [0; 5] { 0 } else { hash64(hashes) }
        };
        match (self.own_block(chunk), &self.base) {
            (Some(block), _) => *block.fingerprint.get_or_init(combine),
            (None, Some(base)) if self.sources.len() == 0 => base.fingerprint(chunk),
            (None, _) => combine(),
        }
    }
}

impl Field {
    /// The values of a chunk, row by row.
    pub fn chunk(&self, chunk: IVec2) -> &[f32; CHUNK_TILES] {
        self.values(chunk).unwrap_or(&[0.0; CHUNK_TILES])
    }

    /// A chunk's block, if any of this field's own sources reaches it.
    fn own_block(&self, chunk: IVec2) -> Option<&Block> {
        (self.sources.len() > 0).then(|| self.block(tiles_of(chunk).min, CHUNK_SIZE)).filter(|block| !block.is_blank())
    }

    /// A hash of a chunk's values, or zero if no source reaches it.
    fn hash(&self, chunk: IVec2) -> u64 {
        match self.own_block(chunk) {
            Some(block) => *block.hash.get_or_init(|| hash64(self.chunk(chunk).map(f32::to_bits))),
            None => self.base.as_ref().map_or(0, |base| base.hash(chunk)),
        }
    }

    /// The value on one tile, without working out its whole chunk.
    pub fn sample(&self, tile: IVec2) -> f32 {
        let base = self.base.as_ref().map_or(0.0, |base| base.sample(tile));
        let Some(block) = self.own_block(chunk_of(tile)) else { return base };
        let at = (local(tile).as_vec2() + 0.5) / CHUNK_SIZE as f32;
        let far = blend(blend(block.far.0, weights(at.y)).to_array(), weights(at.x));
        base + far + block.near.iter().map(|source| self.falloff.share(&source, tile.as_vec2() + 0.5)).sum::<f32>()
    }
}
