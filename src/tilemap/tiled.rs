//! What `bevy_ecs_tiled` knows of its tilemaps and `bevy_ecs_tilemap` does not.
//!
//! Its components are read by reflection, so that a game with plain tilemaps need not build it.

use bevy::{
    ecs::{entity::EntityHashMap, world::DeferredWorld},
    prelude::*,
    reflect::{Reflect, ReflectRef},
};
use bevy_ecs_tilemap::prelude::{TileTextureIndex, TilemapGridSize, TilemapId};

use crate::hash::Map;

#[derive(Resource, Default)]
pub(super) struct TiledTilesets(EntityHashMap<Tileset>);

/// The tileset of one tilemap.
#[derive(Default)]
struct Tileset {
    /// By how much its images are drawn off their cells.
    offset: Vec3,
    /// The tile of each texture, where the two differ. A collection of images gets its textures in no fixed order.
    tiles: Map<u32, u32>,
}

impl TiledTilesets {
    pub fn offset(&self, tilemap: Entity) -> Vec3 {
        self.0.get(&tilemap).map_or(Vec3::ZERO, |tileset| tileset.offset)
    }

    /// The number that the Tiled editor shows for a texture.
    pub fn tile(&self, tilemap: Entity, texture: u32) -> u32 {
        self.0.get(&tilemap).and_then(|tileset| tileset.tiles.get(&texture)).copied().unwrap_or(texture)
    }
}

pub(super) fn observe_tiled(app: &mut App) {
    app.init_resource::<TiledTilesets>().add_observer(note_offset).add_observer(note_tile).add_observer(
        |removed: On<Remove, TilemapGridSize>, mut tilesets: ResMut<TiledTilesets>| {
            _ = tilesets.0.remove(&removed.entity)
        },
    );
}

fn reflect<'w>(world: &'w World, entity: Entity, name: &str) -> Option<&'w dyn Reflect> {
    let registry = world.get_resource::<AppTypeRegistry>()?.read();
    registry.get_with_short_type_path(name)?.data::<ReflectComponent>()?.reflect(world.get_entity(entity).ok()?)
}

/// A tileset's `tileoffset` comes as the first `Transform` of its tilemap.
fn note_offset(added: On<Add, TilemapGridSize>, mut world: DeferredWorld) {
    if reflect(&world, added.entity, "TiledTilemap").is_some()
        && let Some(&Transform { translation, .. }) = world.get(added.entity)
    {
        world.resource_mut::<TiledTilesets>().0.entry(added.entity).or_default().offset = translation;
    }
}

fn note_tile(added: On<Add, TileTextureIndex>, mut world: DeferredWorld) {
    let Some(ReflectRef::TupleStruct(id)) = reflect(&world, added.entity, "TiledTileId").map(|id| id.reflect_ref())
    else {
        return;
    };
    if let Some(&tile) = id.field(0).and_then(|tile| tile.try_downcast_ref::<u32>())
        && let Some((&TilemapId(tilemap), &TileTextureIndex(texture))) =
            world.get(added.entity).zip(world.get(added.entity))
        && tile != texture
    {
        world.resource_mut::<TiledTilesets>().0.entry(tilemap).or_default().tiles.insert(texture, tile);
    }
}
