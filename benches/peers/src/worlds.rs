//! The maps to measure on, as flat arrays that every contender is built from.

use std::path::Path;

use bevy::prelude::*;
use bevy_stampede::{
    maps::{Lakes, LetterMap, MapError},
    prelude::*,
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

pub const STEPS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, 1), ivec2(-1, 1), ivec2(-1, -1), ivec2(1, -1)];

pub fn dice() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(2)
}

pub fn tiles(size: IVec2) -> impl Iterator<Item = IVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| ivec2(x, y)))
}

pub struct World {
    pub name: String,
    pub size: IVec2,
    terrain: Vec<Terrain>,
}

impl World {
    fn new(name: impl Into<String>, size: IVec2, terrain: impl FnMut(IVec2) -> Terrain) -> Self {
        Self { name: name.into(), size, terrain: tiles(size).map(terrain).collect() }
    }

    fn of_walls(name: &str, size: i32, mut wall: impl FnMut(IVec2) -> bool) -> Self {
        Self::new(
            format!("{name}{size}"),
            IVec2::splat(size),
            |tile| if wall(tile) { Terrain::WATER } else { Terrain::LAND },
        )
    }

    pub fn read(path: &Path) -> Result<Self, MapError> {
        let (map, name) = (LetterMap::read(path)?, path.file_stem().unwrap_or_default().to_string_lossy());
        Ok(Self::new(name, map.size(), |tile| LetterMap::land_or_water(map.letter(tile).unwrap_or(0))))
    }

    /// Lakes, with trees as terrain if the generator plants any.
    pub fn generated(name: &str, size: i32, lakes: &Lakes) -> Self {
        let mut grid = NavGrid::default();
        lakes.generate(&mut grid, IRect::new(0, 0, size - 1, size - 1));
        let closed = |tile| grid.is_blocked(tile) || grid.terrain(tile) == Lakes::DEEP_WATER;
        Self::new(format!("{name}{size}"), IVec2::splat(size), |tile| {
            if closed(tile) { Terrain::WATER } else { grid.terrain(tile) }
        })
    }

    pub fn lakes(size: i32) -> Self {
        Self::generated("lakes", size, &Lakes::new(2))
    }

    pub fn plain(size: i32) -> Self {
        Self::of_walls("plain", size, |_| false)
    }

    /// One of each family: lakes, forest, rooms, maze and noise.
    pub fn families() -> Vec<Self> {
        let (mut dice, mut forest) = (dice(), Lakes::new(3));
        forest.forests = true;
        let doors: Vec<_> = (0..2 * 32 * 32).map(|_| dice.random_range(1..19)).collect();
        let door = |tile: IVec2, wall: i32| doors[((tile.y / 16 * 32 + tile.x / 16) * 2 + wall) as usize];
        let rooms = Self::of_walls("rooms", 512, |tile| {
            (tile.x % 16 == 0 && tile.y % 16 != door(tile, 0)) || (tile.y % 16 == 0 && tile.x % 16 != door(tile, 1))
        });
        let noise = Self::of_walls("noise", 512, |_| dice.random_bool(0.25));
        vec![Self::lakes(1024), Self::lakes(4096), Self::generated("forest", 1024, &forest), rooms, Self::maze(), noise]
    }

    /// Corridors four tiles wide, dug depth first.
    fn maze() -> Self {
        let (mut maze, mut dice, mut trail) = (Self::of_walls("maze", 511, |_| true), dice(), vec![IVec2::ONE]);
        while let Some(&cell) = trail.last() {
            let undug = |next: &IVec2| next.min_element() > 0 && next.max_element() < 510 && !maze.is_open(*next);
            let Some(&next) =
                STEPS[..4].iter().map(|step| cell + step * 5).filter(undug).collect::<Vec<_>>().choose(&mut dice)
            else {
                trail.pop();
                continue;
            };
            for tile in tiles((next - cell).abs() + 4).map(|offset| cell.min(next) + offset) {
                maze.terrain[(tile.y * 511 + tile.x) as usize] = Terrain::LAND;
            }
            trail.push(next);
        }
        maze
    }

    #[inline]
    pub fn terrain(&self, tile: IVec2) -> Terrain {
        if tile.as_uvec2().cmplt(self.size.as_uvec2()).all() {
            self.terrain[(tile.y * self.size.x + tile.x) as usize]
        } else {
            Terrain::WATER
        }
    }

    #[inline]
    pub fn is_open(&self, tile: IVec2) -> bool {
        self.terrain(tile) != Terrain::WATER
    }

    pub fn random_tile(&self, dice: &mut Xoshiro256PlusPlus) -> IVec2 {
        ivec2(dice.random_range(0..self.size.x), dice.random_range(0..self.size.y))
    }

    pub fn area(&self) -> IRect {
        IRect { min: IVec2::ZERO, max: self.size - 1 }
    }

    pub fn grid(&self) -> NavGrid {
        let mut grid = NavGrid::default();
        grid.fill_with(self.area(), |tile| self.terrain[(tile.y * self.size.x + tile.x) as usize]);
        grid
    }

    /// Random pairs of open tiles that have a route.
    pub fn queries(&self, grid: &NavGrid, count: usize) -> Vec<[IVec2; 2]> {
        let (mut dice, components) = (dice(), ChunkComponents::default());
        let pairs = (0..count * 10_000).map(|_| [(); 2].map(|()| self.random_tile(&mut dice)));
        pairs
            .filter(|[start, goal]| start != goal && components.terrain_connects(grid, Mover::default(), *start, *goal))
            .take(count)
            .collect()
    }
}
