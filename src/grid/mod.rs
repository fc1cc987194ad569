//! The world: sparse chunks of terrain, what stands on them, and how each mover sees them.

mod bits;
mod board;
mod board_builder;
mod box_tree;
mod changes;
mod chunk;
pub(crate) mod coords;
mod costs;
mod escape;
mod extra_cost;
mod ground;
mod links;
mod mapping;
mod mirror;
mod nearest;
mod news;
mod obstacles;
pub(crate) mod plugin;
mod positions;
mod sight;
mod tile_set;
mod tiles;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bevy::{log::warn, prelude::*};

pub(crate) use self::{
    bits::{Bits, across, edge_tile, fill_runs, ones, run},
    board::Board,
    board_builder::{Overrides, Sight},
    box_tree::BoxTree,
    chunk::Slot,
    coords::floor,
    extra_cost::{ChunkExtraCost, CostLayer, ExtraCost},
    ground::{Ground, OverriddenBoards},
    links::LinkEdge,
    mapping::corner_shift,
    mirror::{Ledger, Mirror, Mirrored, add_mirror},
    news::{News, thin_out},
    obstacles::Hindrance,
    plugin::log_mapping,
    positions::WorldPositions,
    sight::{chunks_along, passes_through, walk},
    tile_set::TileSet,
};
use self::{
    changes::ChangeLog,
    chunk::{Chunk, Chunks},
    coords::{CHUNK_TILES, cell, chunks_over, count, grown, overlap, points, relative, single},
    ground::BoardCache,
    links::LinkPlace,
    tiles::Tiles,
};
pub use self::{
    changes::{Change, Revision},
    coords::{CHUNK_SIZE, chunk_of, tiles_of},
    links::{InvalidLinkError, Link, LinkId},
    mapping::{GridPlane, InvalidMappingError, TileMapping},
    obstacles::Passage,
    plugin::{GridPlugin, Obstacle},
};
use crate::{
    hash::Map,
    memory::estimate,
    once_map::OnceMap,
    rules::{Mover, Profile, ProfileId, Terrain},
};

/// The tile world: terrain, obstacles and links, in sparse chunks of 32×32 tiles.
///
/// It has no size to declare. A tile that was never set is closed. Everything here is in tiles,
/// and a rectangle includes both its corners. An edit counts at once, for every reader.
///
/// An edit that is inverted, leaves [`BOUNDS`](Self::BOUNDS), or covers more than
/// [`MAX_EDIT_CHUNKS`](Self::MAX_EDIT_CHUNKS) changes nothing and logs a warning.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let mut grid = NavGrid::default();
/// grid.fill(IRect::new(-100, -100, 100, 100), Terrain::LAND);
/// grid.set(ivec2(3, 4), Terrain::WATER);
/// grid.set_blocked(ivec2(5, 5), true);
/// assert!(grid.is_open(Mover::default(), ivec2(100, 100)));
/// assert!(!grid.is_open(Mover::default(), ivec2(5, 5)));
/// ```
#[derive(Resource)]
pub struct NavGrid {
    /// Where the tiles lie in the world. Set it before anything is spawned on them.
    pub mapping: TileMapping,
    /// The mapping that the log has last been told of.
    logged_mapping: TileMapping,
    chunks: Chunks,
    log: ChangeLog,
    /// Tells it from a grid that takes its place.
    #[cfg(feature = "tilemap")]
    birth: Revision,
    /// The [`Obstacle`] entities that are on it.
    mirrored: Ledger,
    profiles: Vec<Profile>,
    footprints: Map<Entity, IRect>,
    /// The passage of the obstacle placed last, for the next to share.
    last_passage: Option<Arc<Passage>>,
    /// The obstacles that keep moving, each with the time since it last did.
    moving: BTreeMap<Entity, Duration>,
    links: BTreeMap<LinkId, Link>,
    /// Each end of each link.
    links_by_place: BTreeMap<LinkPlace, Link>,
    links_added: u64,
    caches: OnceMap<(Mover, bool), BoardCache>,
}

impl Default for NavGrid {
    fn default() -> Self {
        let log = ChangeLog::default();
        Self {
            mapping: TileMapping::default(),
            logged_mapping: TileMapping::default(),
            mirrored: Ledger::default(),
            chunks: Chunks::default(),
            #[cfg(feature = "tilemap")]
            birth: log.now(),
            log,
            profiles: vec![Profile::default()],
            footprints: Map::default(),
            last_passage: None,
            moving: BTreeMap::new(),
            links_by_place: BTreeMap::new(),
            links: BTreeMap::new(),
            links_added: 0,
            caches: OnceMap::default(),
        }
    }
}

/// A slice of the wrong length for [`NavGrid::load_chunk_from_slice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a chunk has 1024 tiles, but the slice has {0}")]
pub struct InvalidChunkError(pub usize);

impl NavGrid {
    /// The tiles that can be set: about four million each way from the origin.
    pub const BOUNDS: IRect = IRect { min: IVec2::splat(-(1 << 22)), max: IVec2::splat((1 << 22) - 1) };
    /// The most chunks that one edit may be the size of: a square 32,768 tiles wide, wherever it lies.
    pub const MAX_EDIT_CHUNKS: u64 = 1 << 20;

    /// The terrain of a tile; [`Terrain::VOID`] if it was never set.
    pub fn terrain(&self, tile: IVec2) -> Terrain {
        self.chunks[self.chunks.slot(chunk_of(tile))].terrain().get(tile)
    }

    /// Sets the terrain of a tile, loading its chunk if need be.
    pub fn set(&mut self, tile: IVec2, terrain: Terrain) {
        self.fill(single(tile), terrain);
    }

    /// Sets the terrain of a rectangle, loading its chunks if need be.
    pub fn fill(&mut self, area: IRect, terrain: Terrain) {
        self.repaint(area, |old, area| old.painted(area, terrain));
    }

    /// Sets the terrain of each tile of a rectangle from a closure.
    pub fn fill_with(&mut self, area: IRect, mut terrain: impl FnMut(IVec2) -> Terrain) {
        self.repaint(area, |old, area| old.painted_with(area, &mut terrain));
    }

    /// Loads or replaces a chunk's terrain. The closure gets each tile's own coordinates.
    pub fn load_chunk(&mut self, chunk: IVec2, terrain: impl FnMut(IVec2) -> Terrain) {
        self.fill_with(tiles_of(chunk), terrain);
    }

    /// Loads or replaces a chunk's terrain from 32 rows of 32 tiles, least y first.
    ///
    /// # Errors
    /// If the slice has another length.
    pub fn load_chunk_from_slice(&mut self, chunk: IVec2, tiles: &[Terrain]) -> Result<(), InvalidChunkError> {
        let tiles: &[Terrain; CHUNK_TILES] = tiles.try_into().map_err(|_| InvalidChunkError(tiles.len()))?;
        self.load_chunk(chunk, |tile| tiles[cell(tile)]);
        Ok(())
    }

    /// Forgets a chunk's terrain and its [blocked](Self::set_blocked) tiles, which closes it.
    /// Links and the obstacles of entities stay, and count again when it is loaded.
    ///
    /// When a large world has shrunk to a quarter, its tables are made anew to free their memory, and agents plan
    /// again.
    pub fn unload_chunk(&mut self, chunk: IVec2) {
        self.edit(tiles_of(chunk), |chunk, area| {
            let had_any = chunk.tiles.take().is_some() | chunk.blocked.take().is_some();
            had_any.then_some(Change { area, terrain: true, lasting: true, opened: false })
        });
        // Slots are renumbered, so all that is derived starts afresh, and smaller.
        if self.chunks.is_sparse() {
            self.chunks.compact();
            self.caches = OnceMap::default();
            self.log = ChangeLog::default();
        }
    }

    /// Forgets all terrain, blocked tiles and links, as for a new level. The mapping and the
    /// profiles stay, and [`Obstacle`] entities are placed again.
    pub fn clear(&mut self) {
        let Self { mapping, profiles, links_added, .. } = std::mem::take(self);
        *self = Self { mapping, profiles, links_added, ..Self::default() };
    }

    /// Whether a chunk has terrain.
    pub fn is_loaded(&self, chunk: IVec2) -> bool {
        self.chunks[self.chunks.slot(chunk)].tiles.is_some()
    }

    /// The chunks that have terrain, in no particular order.
    pub fn loaded_chunks(&self) -> impl Iterator<Item = IVec2> {
        self.chunks.iter().filter(|(_, slot)| self.chunks[*slot].tiles.is_some()).map(|(coord, _)| coord)
    }

    /// Adds a profile. It costs nothing until something moves by it.
    pub fn add_profile(&mut self, profile: Profile) -> ProfileId {
        self.profiles.push(profile);
        ProfileId(self.profiles.len() as u32 - 1)
    }

    /// Replaces a profile, such as [`ProfileId::DEFAULT`]. The hierarchy is then built anew and all
    /// agents plan again, so do this rarely.
    pub fn set_profile(&mut self, id: ProfileId, profile: Profile) {
        match self.profiles.get_mut(id.0 as usize) {
            Some(old) if *old == profile => {}
            Some(old) => {
                *old = profile;
                self.caches.values_mut().for_each(|cache| cache.forget_profile(id));
                self.log = ChangeLog::default();
            }
            None => warn!("{id:?} belongs to another grid, and was not set"),
        }
    }

    /// Every profile, in the order in which they were added.
    pub fn profiles(&self) -> impl Iterator<Item = (ProfileId, &Profile)> {
        (0..).map(ProfileId).zip(&self.profiles)
    }

    /// A profile. If this grid has none of that number, one that is closed everywhere.
    pub fn profile(&self, id: ProfileId) -> &Profile {
        self.profiles.get(id.0 as usize).unwrap_or(&Profile::CLOSED)
    }

    /// Whether a mover can stand on a tile.
    pub fn is_open(&self, mover: Mover, tile: IVec2) -> bool {
        self.cost(mover, tile).is_some()
    }

    /// What a straight step onto a tile costs a mover, or `None` if it cannot stand there.
    pub fn cost(&self, mover: Mover, tile: IVec2) -> Option<f32> {
        self.ground(mover).cost(tile)
    }

    /// About how many bytes it holds, with each mover's view of it.
    pub fn memory(&self) -> usize {
        let chunks = estimate(self.chunks.capacity(), |slot| self.chunks[Slot(slot as u32)].memory());
        let footprints = self.footprints.capacity() * size_of::<(Entity, Entity, IRect)>();
        chunks + footprints + self.log.memory() + self.caches.values().map(BoardCache::memory).sum::<usize>()
    }

    /// The present moment, to hand to [`changes_since`](Self::changes_since) later.
    pub fn revision(&self) -> Revision {
        self.log.now()
    }

    /// What was edited after a moment, for a game that keeps something in step with the grid. A
    /// place may be listed more than once. `None` means that anything may have changed.
    pub fn changes_since(&self, then: Revision) -> Option<impl Iterator<Item = Change>> {
        self.log.since(then)
    }

    /// Whether there has been a [lasting](Change::lasting) edit since a moment.
    pub(crate) fn has_lasting_change_since(&self, then: Revision) -> bool {
        self.log.has_lasting_change_since(then)
    }

    pub(crate) fn remapped_since(&self, then: Revision) -> bool {
        self.log.remapped_since(then)
    }

    /// Differs between grids, and after [`clear`](Self::clear).
    #[cfg(feature = "tilemap")]
    pub(crate) fn birth(&self) -> Revision {
        self.birth
    }

    /// The chunks within `reach` tiles of an edit that was made after a moment and `counts`, row by row.
    pub(crate) fn chunks_changed(
        &self,
        then: Revision,
        reach: i32,
        counts: impl Fn(&Change) -> bool,
    ) -> Option<Vec<IVec2>> {
        let areas = self.changes_since(then)?.filter(counts).map(|change| grown(change.area, reach, reach));
        let mut chunks: Vec<_> = areas.flat_map(|area| points(chunks_over(area))).collect();
        chunks.sort_unstable_by_key(coords::row_major);
        chunks.dedup();
        Some(chunks)
    }

    /// Whether a mover is of a size and profile that this grid can serve.
    pub(crate) fn serves(&self, mover: Mover) -> bool {
        (1..=Mover::MAX_SIZE).contains(&mover.size) && (mover.profile.0 as usize) < self.profiles.len()
    }

    /// Whether an edit is within the limits. If not, it warns of that.
    pub(crate) fn allows_edit(area: IRect) -> bool {
        let fault = if count(area) == 0 {
            "has its corners the wrong way round"
        } else if !Self::BOUNDS.contains(area.min) || !Self::BOUNDS.contains(area.max) {
            "leaves `NavGrid::BOUNDS`"
        } else if count(chunks_over(relative(area, area.min))) > Self::MAX_EDIT_CHUNKS {
            "covers more than `NavGrid::MAX_EDIT_CHUNKS`"
        } else {
            return true;
        };
        warn!("the edit from {} to {} {fault}, and was not made", area.min, area.max);
        false
    }

    fn repaint(&mut self, area: IRect, mut paint: impl FnMut(&Tiles, IRect) -> Tiles) {
        self.edit(area, |chunk, area| {
            let tiles = Some(paint(chunk.terrain(), area));
            (tiles != chunk.tiles).then(|| {
                chunk.tiles = tiles;
                Change { area, terrain: true, lasting: true, opened: true }
            })
        });
    }

    /// Every edit passes through here. `apply` gets each chunk with its part of `area`, and says
    /// what it changed.
    fn edit(&mut self, area: IRect, mut apply: impl FnMut(&mut Chunk, IRect) -> Option<Change>) {
        if !Self::allows_edit(area) {
            return;
        }
        for coord in points(chunks_over(area)) {
            let slot = self.chunks.claim(coord);
            let change = overlap(area, tiles_of(coord)).and_then(|part| apply(&mut self.chunks[slot], part));
            if let Some(change) = change {
                self.log.record(change, self.chunks.capacity());
            }
            for cache in self.caches.values_mut() {
                cache.forget(&self.chunks, slot, change.map(|change| change.area));
            }
            self.chunks.release(slot);
        }
    }
}
