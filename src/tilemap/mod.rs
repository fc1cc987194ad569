//! Mirrors the tiles of `bevy_ecs_tilemap`, and so maps from Tiled, into the grid. Needs the `tilemap` feature.
//!
//! Put a [`NavTilemap`] on a tilemap, or on an entity above several, such as a `TiledMap`:
//!
//! ```
//! # use bevy::prelude::*;
//! # use bevy_stampede::prelude::*;
//! # fn setup(mut commands: Commands, tilemap: Entity) {
//! // Textures 4 to 7 are water, and all the others land.
//! commands.entity(tilemap).insert(NavTilemap::all(Terrain::LAND).with(Terrain::WATER, 4..8));
//! # }
//! ```
//!
//! The [`NavGrid`](crate::NavGrid) then follows the tiles as they are spawned, changed, moved and
//! despawned. Hidden tiles count, so a collision layer need not be drawn.
//!
//! - **The mapping is set for you.** If no tilemap lines up with the grid, the grid's
//!   [`TileMapping`](crate::TileMapping) is laid over the lowest that gives a terrain. Size agents to match, with
//!   [`Agent::for_tile_size`](crate::Agent::for_tile_size).
//! - **Shapes.** Square, oblong and isometric maps (diamond or staggered) work, under any transform
//!   that keeps them in the grid's plane. A hexagonal one is left out with a warning, as is one whose
//!   tiles have another size or shape than the grid's.
//! - **Layers.** Where tiles lie on one another, the highest in z that has a terrain counts. Where
//!   the last one goes, the grid is closed. A tile counts for its cell, however tall its image is and
//!   wherever a tileset's offset draws it.
//! - **Tiled.** `bevy_ecs_tiled` makes a tilemap for each layer and tileset, and a tile's
//!   number is the one that the editor shows within its tileset, for a collection of images too.
//!   For several tilesets, give each tilemap its own [`NavTilemap`] in an
//!   observer of its `TilemapCreated` event. Infinite maps work. Version 0.13 cannot load staggered
//!   maps, nor layers saved as XML or with Zstandard.

mod placement;
mod plugin;
mod stacks;
mod tiled;

use std::collections::BTreeMap;

use bevy::prelude::*;

pub use self::plugin::NavTilemapPlugin;
use crate::rules::Terrain;

/// Says which terrain the tiles of a tilemap are, by their `TileTextureIndex`.
///
/// It holds for the tilemap on its entity, and for those below that have none nearer to them. The
/// default gives no tile a terrain, which suits a layer of decoration.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct NavTilemap {
    /// The terrain of each texture. One with `None` leaves the layer below as it is.
    pub textures: BTreeMap<u32, Option<Terrain>>,
    /// The same for all other textures.
    pub others: Option<Terrain>,
}

impl NavTilemap {
    /// Every tile is of one terrain.
    pub fn all(terrain: Terrain) -> Self {
        Self { others: Some(terrain), ..default() }
    }

    /// Tiles with these textures are of this terrain. Of an open range such as `8..`, the first 65,536 count.
    pub fn with(self, terrain: Terrain, textures: impl IntoIterator<Item = u32>) -> Self {
        self.assign(Some(terrain), textures)
    }

    /// Tiles with these textures leave the layer below as it is.
    pub fn ignoring(self, textures: impl IntoIterator<Item = u32>) -> Self {
        self.assign(None, textures)
    }

    fn assign(mut self, terrain: Option<Terrain>, textures: impl IntoIterator<Item = u32>) -> Self {
        self.textures.extend(textures.into_iter().take(1 << 16).map(|texture| (texture, terrain)));
        self
    }

    fn gives_terrain(&self) -> bool {
        self.others.is_some() || self.textures.values().any(Option::is_some)
    }

    fn terrain(&self, texture: u32) -> Option<Terrain> {
        self.textures.get(&texture).copied().unwrap_or(self.others)
    }
}

/// The terrain of one tile of a [`NavTilemap`], whatever its texture.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct NavTile(pub Terrain);
