//! The land that scenes play on: generated from the seed, or the user's map.

use bevy::prelude::*;
use bevy_stampede::{
    maps::{Lakes, LetterMap},
    prelude::*,
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// Ridges and plain walls. Closed.
pub const ROCK: Terrain = Terrain(6);

#[derive(Resource)]
pub struct Landscape {
    pub seed: u64,
    pub dice: Xoshiro256PlusPlus,
    map: Option<LetterMap>,
}

impl Landscape {
    pub fn new(seed: u64, map: Option<LetterMap>) -> Result<Self, String> {
        if map
            .as_ref()
            .is_some_and(|map| map.tiles().all(|(_, letter)| LetterMap::land_or_water(letter) != Terrain::LAND))
        {
            return Err("the map has no open tile".into());
        }
        Ok(Self { seed, dice: Xoshiro256PlusPlus::seed_from_u64(seed), map })
    }

    /// Puts the user's map on the grid, right way up and with its lower left corner on `at`.
    pub fn paste_map(&self, grid: &mut NavGrid, at: IVec2) -> Option<IRect> {
        let map = self.map.as_ref()?;
        let area = IRect { min: at, max: at + map.size() - 1 };
        let letter = |tile: IVec2| map.letter(ivec2(tile.x - at.x, area.max.y - tile.y)).unwrap_or(b'@');
        grid.fill_with(area, |tile| match letter(tile) {
            b'@' | b'O' => ROCK,
            b'W' => Terrain::WATER,
            _ => Terrain::LAND,
        });
        grid.fill_blocked_with(area, |tile| letter(tile) == b'T');
        Some(area)
    }

    /// Endless land with forests, and a lake of these radii round the origin.
    pub fn lakes(&self, home_lake: Option<Vec2>) -> Lakes {
        let mut lakes = Lakes::new(self.seed);
        lakes.forests = true;
        lakes.home_lake = home_lake;
        lakes
    }

    pub fn point_in(&mut self, area: Rect) -> Vec2 {
        area.min + area.size() * vec2(self.dice.random(), self.dice.random())
    }

    /// An open tile of `area`, if a few tries find one.
    pub fn open_tile(&mut self, grid: &NavGrid, area: IRect) -> Option<IVec2> {
        let area = Rect { min: area.min.as_vec2(), max: area.max.as_vec2() + 1.0 };
        (0..40).map(|_| self.point_in(area).floor().as_ivec2()).find(|tile| grid.is_open(Mover::default(), *tile))
    }

    /// Tiles that are all joined, in the order of their distance on foot from the first, which lies
    /// at one end of the largest open part that a few tries find.
    pub fn mainland(&mut self, grid: &NavGrid, area: IRect) -> Vec<IVec2> {
        let range = |start| Search::default().range(grid, RouteQuery::new(start, start), 700.0);
        let starts = (0..3).filter_map(|_| self.open_tile(grid, area)).chain(grid.nearest_open(
            Mover::default(),
            area.center(),
            u32::MAX,
        ));
        let largest = starts.map(range).max_by_key(Vec::len).unwrap_or_default();
        largest.last().map(|(end, _)| range(*end)).unwrap_or_default().into_iter().map(|(tile, _)| tile).collect()
    }
}

pub fn center(tile: IVec2) -> Vec2 {
    tile.as_vec2() + 0.5
}

pub fn at(position: Vec2) -> Transform {
    Transform::from_translation(position.extend(0.0))
}
