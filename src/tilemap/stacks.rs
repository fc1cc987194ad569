//! The tile entities that lie on each tile of the grid, and which of them counts.

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use smallvec::SmallVec;

use crate::{
    grid::{
        NavGrid, chunk_of,
        coords::{cell, points, row_major, single},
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

#[derive(Resource, Default)]
pub(super) struct Stacks {
    covers: EntityHashMap<Cover>,
    /// Oldest first.
    stacks: Map<IVec2, SmallVec<[Entity; 2]>>,
    /// By chunk, the tiles whose stacks have changed.
    changed: Map<IVec2, Vec<IVec2>>,
}

impl Stacks {
    pub fn set(&mut self, entity: Entity, cover: Option<Cover>) {
        let old = match cover {
            Some(cover) => self.covers.insert(entity, cover),
            None => self.covers.remove(&entity),
        };
        if old == cover {
            return;
        }
        if let Some(Cover { tile, .. }) = old {
            let stack = self.stacks.entry(tile).or_default();
            stack.retain(|other| *other != entity);
            if stack.is_empty() {
                self.stacks.remove(&tile);
            }
            self.touch(tile);
        }
        if let Some(Cover { tile, .. }) = cover {
            self.stacks.entry(tile).or_default().push(entity);
            self.touch(tile);
        }
    }

    /// Has all tiles written to a new grid, and none taken off it.
    pub fn start_over(&mut self) {
        self.changed.clear();
        self.stacks.keys().for_each(|tile| self.changed.entry(chunk_of(*tile)).or_default().push(*tile));
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Writes the tiles that have changed, in one edit for each chunk. It leaves all others alone.
    pub fn write(&mut self, grid: &mut NavGrid) {
        let mut changed: Vec<_> = self.changed.drain().collect();
        changed.sort_unstable_by_key(|(chunk, _)| row_major(chunk));
        for (chunk, tiles) in changed {
            let area = tiles.iter().copied().map(single).fold(IRect::EMPTY, |area, tile| area.union(tile));
            let mut terrain = [Terrain::VOID; 1024];
            points(area).for_each(|tile| terrain[cell(tile)] = grid.terrain(tile));
            tiles.iter().for_each(|tile| terrain[cell(*tile)] = self.top(*tile));
            grid.fill_with(area, |tile| terrain[cell(tile)]);
            if points(tiles_of(chunk)).all(|tile| grid.terrain(tile) == Terrain::VOID && !grid.is_blocked(tile)) {
                grid.unload_chunk(chunk);
            }
        }
    }

    fn top(&self, tile: IVec2) -> Terrain {
        let covers = self.stacks.get(&tile).into_iter().flatten().map(|entity| self.covers[entity]);
        covers.max_by(|a, b| a.z.total_cmp(&b.z)).map_or(Terrain::VOID, |cover| cover.terrain)
    }

    fn touch(&mut self, tile: IVec2) {
        self.changed.entry(chunk_of(tile)).or_default().push(tile);
    }
}
