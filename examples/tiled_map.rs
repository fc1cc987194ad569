//! Villagers walk a map made for the Tiled editor. Click a tile of water to bridge it.
//!
//! `cargo run --release --features demo_tiled --example tiled_map`

use bevy::{color::palettes::css::*, prelude::*};
use bevy_ecs_tiled::prelude::*;
use bevy_stampede::{
    overlay::{Layer, OverlayPlugin, Overlays},
    prelude::*,
};

const TILE: f32 = 16.0;
// The tiles of `assets/island.png`.
const WATER: u32 = 1;
const BRIDGE: u32 = 3;
const TREE: u32 = 4;
const FLOWERS: u32 = 5;

fn main() {
    App::new()
        .add_plugins((DefaultPlugins.set(ImagePlugin::default_nearest()), TiledPlugin::default()))
        .add_plugins((StampedePlugins::default(), OverlayPlugin))
        .insert_resource(Overlays::showing([Layer::Paths]))
        .add_systems(Startup, setup)
        .add_systems(Update, build_bridge)
        .add_observer(turn_back)
        .run();
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn((Camera2d, Transform::from_scale(vec3(0.5, 0.5, 1.0))));
    // One rule serves every layer, and a bridge counts since its layer lies above the water. The
    // default profile has no cost for `Terrain(3)`, which closes it.
    let rule =
        NavTilemap::all(Terrain::LAND).with(Terrain::WATER, [WATER]).with(Terrain(3), [TREE]).ignoring([FLOWERS]);
    commands.spawn((TiledMap(assets.load("island.tmx")), TilemapAnchor::Center, rule));

    // They wait until the map has loaded.
    for y in [-3.5, -1.5, 0.5, 2.5] {
        let (from, to) = (vec2(-14.5, y) * TILE, vec2(14.5, y) * TILE);
        let look = (Sprite::from_color(TOMATO, Vec2::splat(0.6 * TILE)), Transform::from_translation(from.extend(1.0)));
        commands.spawn((Agent { max_speed: 4.0 * TILE, ..Agent::for_tile_size(TILE) }, MoveTo::point(to), look));
    }
}

/// The game only changes the tilemap. The grid follows, and villagers take the short cut.
fn build_bridge(
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    (mouse, grid): (Res<ButtonInput<MouseButton>>, Res<NavGrid>),
    mut tiles: Query<(&TilePos, &mut TileTextureIndex)>,
) {
    if mouse.just_pressed(MouseButton::Left)
        && let Some(pointer) = window.cursor_position().and_then(|at| camera.0.viewport_to_world_2d(camera.1, at).ok())
    {
        for (position, mut texture) in &mut tiles {
            if texture.0 == WATER && UVec2::from(position).as_ivec2() == grid.mapping.tile_at(pointer) {
                texture.0 = BRIDGE;
            }
        }
    }
}

fn turn_back(arrived: On<Arrived>, mut commands: Commands, places: Query<&Transform>) -> Result {
    let at = places.get(arrived.entity)?.translation;
    commands.entity(arrived.entity).insert(MoveTo::point(vec2(-at.x, at.y)));
    Ok(())
}
