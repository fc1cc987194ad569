//! An endless world of lakes, forests, swamps and roads, made from a seed.

use bevy::math::prelude::*;
use fastnoise_lite::{FastNoiseLite, FractalType};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{
    grid::{
        CHUNK_SIZE, NavGrid,
        coords::{chunks_over, local, points},
        tiles_of,
    },
    rules::Terrain,
};

/// Generates any chunk of an endless world of big lakes, the same for the same seed.
pub struct Lakes {
    /// Whether to plant forests, as [blocked](NavGrid::set_blocked) tiles.
    pub forests: bool,
    /// Whether some land is [`SWAMP`](Self::SWAMP) or [`ROAD`](Self::ROAD). A profile must open those.
    pub swamps_and_roads: bool,
    /// The radii of a lake round the origin that has land all round it, whatever the seed.
    pub home_lake: Option<Vec2>,
    seed: u64,
    /// Height, woodland, wetness and roads.
    layers: [FastNoiseLite; 4],
}

/// Noise is sampled every so many tiles, and blended between.
const SPACING: i32 = 4;
const SAMPLES: usize = (CHUNK_SIZE / SPACING + 1) as usize;

impl Lakes {
    /// The water far from any shore. Nearer water is [`Terrain::WATER`].
    pub const DEEP_WATER: Terrain = Terrain(3);
    /// Wet land.
    pub const SWAMP: Terrain = Terrain(4);
    /// Winding roads.
    pub const ROAD: Terrain = Terrain(5);

    /// Land and water only, with lakes some hundred tiles across.
    pub fn new(seed: u64) -> Self {
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        let layers = [(520.0, 5), (190.0, 3), (150.0, 3), (420.0, 2)].map(|(width, octaves): (f32, i32)| {
            let mut noise = FastNoiseLite::with_seed(seeds.random::<u16>().into());
            noise.set_frequency(Some(1.0 / width));
            noise.set_fractal_type(Some(FractalType::FBm));
            noise.set_fractal_octaves(Some(octaves));
            noise
        });
        Self { forests: false, swamps_and_roads: false, home_lake: None, seed, layers }
    }

    /// Loads every chunk under a rectangle of tiles. It has the limits of any edit of a [`NavGrid`].
    pub fn generate(&self, grid: &mut NavGrid, area: IRect) {
        if NavGrid::allows_edit(area) {
            points(chunks_over(area)).for_each(|chunk| self.generate_chunk(grid, chunk));
        }
    }

    /// Loads one chunk.
    pub fn generate_chunk(&self, grid: &mut NavGrid, chunk: IVec2) {
        let height = self.layer(0, chunk);
        let extras = self.swamps_and_roads.then(|| (self.layer(2, chunk), self.layer(3, chunk)));
        grid.load_chunk(chunk, |tile| match (height(tile), &extras) {
            (..-0.3, _) => Self::DEEP_WATER,
            (..-0.17, _) => Terrain::WATER,
            (_, Some((_, roads))) if roads(tile).abs() < 0.015 => Self::ROAD,
            (_, Some((wetness, _))) if wetness(tile) > 0.25 => Self::SWAMP,
            _ => Terrain::LAND,
        });
        if self.forests {
            let woodland = self.layer(1, chunk);
            let mut chance =
                Xoshiro256PlusPlus::seed_from_u64(self.seed ^ ((chunk.x as u64) << 32) ^ u64::from(chunk.y as u32));
            let density = |tile| if height(tile) > -0.14 { ((woodland(tile) - 0.2) * 0.9).min(0.26) } else { 0.0 };
            grid.fill_blocked_with(tiles_of(chunk), |tile| chance.random::<f32>() < density(tile));
        }
    }

    /// One layer of noise over a chunk, from about -1 to 1.
    fn layer(&self, layer: usize, chunk: IVec2) -> impl Fn(IVec2) -> f32 + use<> {
        let corner = tiles_of(chunk).min.as_vec2();
        let sample = |x: usize, y: usize| {
            let at = corner + vec2(x as f32, y as f32) * SPACING as f32;
            let noise = |at: Vec2| self.layers[layer].get_noise_2d(at.x, at.y);
            let Some(radii) = self.home_lake.filter(|_| layer == 0) else { return noise(at) };
            let out = (at / radii).length();
            let bowl = (0.4 * (out - 1.0) - 0.17 + 0.2 * noise(at * 180.0 / radii.min_element())).min(0.2);
            bowl.lerp(noise(at), ((out - 2.0) / 1.5).clamp(0.0, 1.0))
        };
        let samples: [[f32; SAMPLES]; SAMPLES] = std::array::from_fn(|y| std::array::from_fn(|x| sample(x, y)));
        move |tile| {
            let (cell, part) =
                ((local(tile) / SPACING).as_usizevec2(), (local(tile) % SPACING).as_vec2() / SPACING as f32);
            let row = |y: usize| samples[y][cell.x].lerp(samples[y][cell.x + 1], part.x);
            row(cell.y).lerp(row(cell.y + 1), part.y)
        }
    }
}
