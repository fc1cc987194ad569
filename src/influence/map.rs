//! One influence map: its sources, and the questions that it answers.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{Falloff, Field, Side, front, sources::Source};
use crate::{
    grid::{
        NavGrid, chunk_of,
        coords::{CHUNK_TILES, bounded, bounded_point, cell, chunks_over, grown, overlap, points, single},
        floor, tiles_of,
    },
    hash::Map,
    rules::Mover,
};

/// A source that [`InfluenceMap::set_source`] refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error(
    "a source needs a position within `NavGrid::BOUNDS`, a strength of at most {max} either way and a \
     positive range; got {at}, {strength} and {range}",
    max = InfluenceMap::MAX_STRENGTH
)]
pub struct InvalidSourceError {
    at: Vec2,
    strength: f32,
    range: f32,
}

/// Sources, in an order that depends only on the calls made.
#[derive(Default)]
struct Group {
    places: Map<Entity, usize>,
    keys: Vec<Entity>,
    sources: Vec<Source>,
    /// For how long each source has not changed.
    still: Vec<Duration>,
    field: OnceLock<Arc<Field>>,
    /// Tells the sums of these sources from any others, whichever field holds them.
    identity: Arc<()>,
}

impl Group {
    fn outdate(&mut self) {
        self.field.take();
        if Arc::get_mut(&mut self.identity).is_none() {
            self.identity = Arc::default();
        }
    }

    fn put(&mut self, key: Entity, source: Source) {
        self.outdate();
        let place = *self.places.entry(key).or_insert(self.keys.len());
        if place < self.keys.len() {
            (self.sources[place], self.still[place]) = (source, Duration::ZERO);
            return;
        }
        self.keys.push(key);
        self.sources.push(source);
        self.still.push(Duration::ZERO);
    }

    fn get(&self, key: Entity) -> Option<&Source> {
        self.places.get(&key).map(|&place| &self.sources[place])
    }

    fn take(&mut self, key: Entity) -> Option<Source> {
        let place = self.places.remove(&key)?;
        self.outdate();
        self.keys.swap_remove(place);
        self.still.swap_remove(place);
        if let Some(&moved) = self.keys.get(place) {
            self.places.insert(moved, place);
        }
        Some(self.sources.swap_remove(place))
    }
}

/// The sum of signed sources on every tile of an edgeless world.
///
/// All but the `_at` methods work in tiles, where a point lies in the tile that it rounds down to. Values
/// are worked out a chunk at a time when they are read, and kept until a source changes. Each is
/// within 1% of the sum of the sizes of the shares on that tile, and exact for up to eight sources.
/// Influence ignores terrain.
#[derive(Default)]
pub struct InfluenceMap {
    falloff: Falloff,
    resting: Group,
    moving: Group,
    /// How many sources are positive, and how many negative.
    sides: [usize; 2],
    /// Counts the changes that are more than a step of a source, or the end of one that was on the move.
    pub(crate) upheavals: u64,
}

impl InfluenceMap {
    /// The greatest strength that a source may have, of either sign.
    pub const MAX_STRENGTH: f32 = 1e12;
    /// The greatest radius that is searched for a tile, and half the widest area for a front.
    pub const MAX_RADIUS: u32 = 2048;
    /// The bytes of values that it keeps from one [tick](Self::tick) to the next: those of about 2,500² tiles. Past
    /// that it forgets them all, and works out again those that are read.
    pub const MAX_MEMORY: usize = 32 << 20;
    /// A source that has not changed for so long counts as standing still. Sooner, one that moves
    /// in fits would often have all the still ones summed anew.
    const REST_AFTER: Duration = Duration::from_millis(400);
    /// One that moves further than this at once has jumped.
    const STEP: f32 = 2.0;

    /// How influence fades with distance.
    pub fn falloff(&self) -> Falloff {
        self.falloff
    }

    /// Chooses how influence fades with distance.
    pub fn set_falloff(&mut self, falloff: Falloff) {
        if self.falloff != falloff.sanitized() {
            (self.falloff, self.upheavals) = (falloff.sanitized(), self.upheavals + 1);
            self.resting.outdate();
            self.moving.outdate();
        }
    }

    /// Adds or changes a source. In an `App`, the [`InfluenceSource`](crate::InfluenceSource)
    /// component does this. `range` counts only for [`Falloff::Range`].
    ///
    /// # Errors
    /// If a number is out of range. The source is then removed.
    pub fn set_source(&mut self, key: Entity, at: Vec2, strength: f32, range: f32) -> Result<(), InvalidSourceError> {
        if !(at.is_finite()
            && NavGrid::BOUNDS.contains(floor(at))
            && strength.abs() <= Self::MAX_STRENGTH
            && range > 0.0)
        {
            self.remove_source(key);
            return Err(InvalidSourceError { at, strength, range });
        }
        let source = Source { at, strength, range: range.clamp(1e-3, 1e9) };
        match self.moving.get(key).or_else(|| self.resting.get(key)).copied() {
            Some(old) if old == source => return Ok(()),
            Some(old) => {
                self.upheavals += u64::from(Source { at, ..old } != source || old.at.distance(at) > Self::STEP);
                self.sides[side_index(&old)] -= 1;
                self.resting.take(key);
                self.moving.put(key, source);
            }
            // It stands still until it moves, so that the sum does not depend on its age.
            None => {
                self.upheavals += 1;
                self.resting.put(key, source);
                self.moving.outdate();
            }
        }
        self.sides[side_index(&source)] += 1;
        Ok(())
    }

    /// Removes a source, if it is there.
    pub fn remove_source(&mut self, key: Entity) {
        self.upheavals += u64::from(self.resting.get(key).is_some());
        if let Some(old) = self.moving.take(key).or_else(|| self.resting.take(key)) {
            self.moving.outdate();
            self.sides[side_index(&old)] -= 1;
        }
    }

    /// Marks the passing of a sixtieth of a second, so that sources that stand still come to cost
    /// nothing. In an `App` a system does this, by the game's time.
    pub fn tick(&mut self) {
        self.advance(Duration::from_secs(1) / 60);
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        [&self.resting, &self.moving].iter().filter_map(|group| group.field.get()).map(|field| field.memory()).sum()
    }

    pub(super) fn advance(&mut self, delta: Duration) {
        if self.memory() > Self::MAX_MEMORY {
            (self.resting.field, self.moving.field) = Default::default();
        }
        self.moving.still.iter_mut().for_each(|still| *still += delta);
        // They come to rest in batches, since each batch has all the still ones summed anew.
        if self.moving.still.iter().all(|still| *still < 2 * Self::REST_AFTER) {
            return;
        }
        for place in (0..self.moving.keys.len()).rev() {
            let key = self.moving.keys[place];
            if self.moving.still[place] >= Self::REST_AFTER
                && let Some(source) = self.moving.take(key)
            {
                self.resting.put(key, source);
            }
        }
    }

    /// Each source's place and strength.
    pub fn sources(&self) -> impl Iterator<Item = (Vec2, f32)> {
        self.field().sources().map(|source| (source.at, source.strength))
    }

    /// The value at a tile's centre.
    pub fn value(&self, tile: IVec2) -> f32 {
        self.field().tile(bounded_point(tile))
    }

    /// About the same, without working out the tile's whole chunk: for a few tiles that lie far apart.
    pub fn sample(&self, tile: IVec2) -> f32 {
        self.field().sample(bounded_point(tile))
    }

    /// The values of a chunk's tiles, row by row.
    pub fn chunk(&self, chunk: IVec2) -> &[f32; CHUNK_TILES] {
        self.field().chunk(chunk_of(bounded(tiles_of(chunk)).min))
    }

    /// The value at a position in world units, blended from the four nearest tiles.
    pub fn value_at(&self, grid: &NavGrid, position: Vec2) -> f32 {
        self.blend(grid.mapping.to_tiles(Mover::default(), position))
    }

    fn blend(&self, point: Vec2) -> f32 {
        if !point.is_finite() {
            return 0.0;
        }
        let corner = bounded_point(floor(point - 0.5));
        let part = (point - 0.5 - corner.as_vec2()).clamp(Vec2::ZERO, Vec2::ONE);
        let row = |y| self.value(corner + ivec2(0, y)) * (1.0 - part.x) + self.value(corner + ivec2(1, y)) * part.x;
        row(0) * (1.0 - part.y) + row(1) * part.y
    }

    /// The direction in which the value rises fastest at a position, and by how much for each world unit.
    pub fn gradient_at(&self, grid: &NavGrid, position: Vec2) -> Vec2 {
        let (mapping, point) = (&grid.mapping, grid.mapping.to_tiles(Mover::default(), position));
        let slope = |axis: Vec2| self.blend(point + axis / 2.0) - self.blend(point - axis / 2.0);
        mapping.vector_to_world(vec2(slope(Vec2::X), slope(Vec2::Y)) / mapping.tile_size()) / mapping.tile_size()
    }

    /// The side whose influence is greater on a tile; `None` where the value is zero.
    pub fn holder(&self, tile: IVec2) -> Option<Side> {
        let value = self.value(tile);
        (value != 0.0).then_some(if value > 0.0 { Side::Positive } else { Side::Negative })
    }

    /// The tile within `radius` on which `side` is strongest, of those that `allowed` accepts. Of
    /// equals, the nearest.
    pub fn strongest(&self, center: IVec2, radius: u32, side: Side, allowed: impl Fn(IVec2) -> bool) -> Option<IVec2> {
        self.best(center, radius, |value| side.sign() * value, allowed)
    }

    /// The tile within `radius` with the least danger to `side`, of those that `allowed` accepts.
    /// Of equals, such as all the tiles that `side` holds, the nearest.
    pub fn safest(&self, center: IVec2, radius: u32, side: Side, allowed: impl Fn(IVec2) -> bool) -> Option<IVec2> {
        self.best(center, radius, |value| (side.sign() * value).min(0.0), allowed)
    }

    /// The lines within a rectangle of tiles along which the value changes sign, with the positive
    /// side on their left (toward +y from +x). A closed line ends on its first point. Of a wider
    /// rectangle, only the middle 4096×4096 tiles are traced.
    pub fn front(&self, area: IRect) -> Vec<Vec<Vec2>> {
        let (area, most) = (bounded(area), Self::MAX_RADIUS as i32);
        let area = overlap(area, grown(single((area.min + area.max) / 2), most, most));
        area.filter(|_| !self.sides.contains(&0)).map_or_else(Vec::new, |area| front::trace(self.field(), area))
    }

    pub(super) fn has_enemies_of(&self, side: Side) -> bool {
        self.sides[usize::from(side == Side::Positive)] > 0
    }

    pub(super) fn identity(&self) -> Arc<()> {
        self.moving.identity.clone()
    }

    pub(super) fn field(&self) -> &Arc<Field> {
        self.moving.field.get_or_init(|| {
            let base =
                self.resting.field.get_or_init(|| Arc::new(Field::new(self.falloff, &self.resting.sources, None)));
            Arc::new(Field::new(self.falloff, &self.moving.sources, Some(base.clone())))
        })
    }

    fn best(
        &self,
        center: IVec2,
        radius: u32,
        score: impl Fn(f32) -> f32,
        allowed: impl Fn(IVec2) -> bool,
    ) -> Option<IVec2> {
        let (center, radius) = (bounded_point(center), radius.min(Self::MAX_RADIUS) as i32);
        let square = grown(single(center), radius, radius);
        let mut best = None;
        for chunk in points(chunks_over(square)) {
            let values = self.chunk(chunk);
            for tile in overlap(square, tiles_of(chunk)).into_iter().flat_map(points) {
                let distance = tile.distance_squared(center);
                let merit = (score(values[cell(tile)]), -distance);
                if distance <= radius * radius && best.is_none_or(|(most, _)| merit > most) && allowed(tile) {
                    best = Some((merit, tile));
                }
            }
        }
        best.map(|(_, tile)| tile)
    }
}

fn side_index(source: &Source) -> usize {
    usize::from(source.strength < 0.0)
}
