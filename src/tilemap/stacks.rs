//! The tile entities that lie on each tile of the grid, and which of them counts.

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use smallvec::SmallVec;

use crate::{
    grid::{
        NavGrid, TileSet, chunk_of,
        coords::{CHUNK_TILES, cell, points, row_major},
        tiles_of,
    },
    hash::Map,
    rules::Terrain,
};

/// What a tile entity does to the grid.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cover {
    pub tile: IVec2,
    pub z: f32,
    pub terrain: Terrain,
}

/// For each tile of a chunk, the entities on it, oldest first.
type ChunkStacks = [SmallVec<[Entity; 1]>; CHUNK_TILES];

#[derive(Resource, Default)]
pub(super) struct Stacks {
    covers: EntityHashMap<Cover>,
    pages: Map<IVec2, Box<ChunkStacks>>,
    /// The tiles whose stacks have changed.
    changed: TileSet,
}

impl Stacks {
    pub fn set(&mut self, entity: Entity, cover: Option<Cover>) {
        let old = match cover {
            Some(cover) => self.covers.insert(entity, cover),
            None => self.covers.remove(&entity),
        };
        if old != cover {
            old.inspect(|old| self.stack_mut(old.tile).retain(|other| *other != entity));
            cover.inspect(|cover| self.stack_mut(cover.tile).push(entity));
        }
    }

    /// Has all tiles written to a new grid, and none taken off it.
    pub fn start_over(&mut self) {
        self.pages.retain(|_, page| !page.iter().all(SmallVec::is_empty));
        self.changed.clear();
        self.covers.values().for_each(|cover| self.changed.insert(cover.tile));
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Writes the tiles that have changed, in one edit for each chunk. It leaves all others alone.
    pub fn write(&mut self, grid: &mut NavGrid) {
        let all = std::mem::take(&mut self.changed);
        let mut changed: Vec<_> = all.chunks().collect();
        changed.sort_unstable_by_key(|(chunk, _)| row_major(chunk));
        for (chunk, tiles) in changed {
            let (page, corner) = (&self.pages[&chunk], tiles_of(chunk).min);
            let area = tiles.tiles().fold(IRect::EMPTY, |area, offset| area.union_point(corner + offset));
            let mut terrain = [Terrain::VOID; CHUNK_TILES];
            for tile in points(area) {
                terrain[cell(tile)] =
                    if tiles.contains(tile) { self.top(&page[cell(tile)]) } else { grid.terrain(tile) };
            }
            grid.fill_with(area, |tile| terrain[cell(tile)]);
            if page.iter().all(SmallVec::is_empty) {
                self.pages.remove(&chunk);
                if points(tiles_of(chunk)).all(|tile| grid.terrain(tile) == Terrain::VOID && !grid.is_blocked(tile)) {
                    grid.unload_chunk(chunk);
                }
            }
        }
    }

    fn top(&self, stack: &[Entity]) -> Terrain {
        let covers = stack.iter().map(|entity| self.covers[entity]);
        covers.max_by(|a, b| a.z.total_cmp(&b.z)).map_or(Terrain::VOID, |cover| cover.terrain)
    }

    fn stack_mut(&mut self, tile: IVec2) -> &mut SmallVec<[Entity; 1]> {
        self.changed.insert(tile);
        &mut self.pages.entry(chunk_of(tile)).or_insert_with(|| Box::new(std::array::from_fn(|_| default())))
            [cell(tile)]
    }
}
