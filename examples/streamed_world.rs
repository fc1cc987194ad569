//! A traveller roams an endless world, of which only the chunks nearby are loaded.
//!
//! `cargo run --release --features demo --example streamed_world`

use bevy::{
    asset::RenderAssetUsages,
    color::palettes::css::*,
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_stampede::{
    grid::{CHUNK_SIZE, chunk_of, tiles_of},
    maps::Lakes,
    overlay::{Layer, OverlayPlugin, Overlays},
    prelude::*,
};

/// How many chunks are loaded on each side of the traveller.
const VIEW: i32 = 7;
const FAR: f32 = 50_000.0;

#[derive(Resource)]
struct Land {
    generator: Lakes,
    pictures: HashMap<IVec2, Entity>,
}

fn main() {
    App::new()
        .add_plugins((DefaultPlugins.set(ImagePlugin::default_nearest()), StampedePlugins::default(), OverlayPlugin))
        .insert_resource(Overlays::showing([Layer::Chunks, Layer::Paths]))
        .insert_resource(Land { generator: Lakes::new(1), pictures: default() })
        .add_systems(Startup, setup)
        .add_systems(Update, stream)
        .add_observer(turn_left)
        .run();
}

fn setup(mut commands: Commands) {
    commands.spawn((
        Agent { max_speed: 50.0, acceleration: 400.0, ..default() },
        // The goal is not loaded, so a partial route leads as near as it can. It is renewed as land appears.
        MoveTo::point(Vec2::X * FAR).partial(),
        Sprite::from_color(GOLD, Vec2::splat(6.0)),
        children![(Camera2d, Transform::from_scale(vec3(0.7, 0.7, 1.0)))],
    ));
}

/// It has come to a shore that it sees no way round.
fn turn_left(_: On<Arrived>, mut heading: Local<u8>, traveller: Single<(&Transform, &mut MoveTo)>) {
    let (transform, mut order) = traveller.into_inner();
    *heading = (*heading + 1) % 4;
    order.to =
        (transform.translation.xy() + [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y][usize::from(*heading)] * FAR).into();
}

fn stream(
    (mut commands, mut images): (Commands, ResMut<Assets<Image>>),
    (mut grid, mut land): (ResMut<NavGrid>, ResMut<Land>),
    traveller: Single<&Transform, With<Agent>>,
) {
    let Land { generator, pictures } = &mut *land;
    let near =
        IRect::from_center_half_size(chunk_of(grid.mapping.tile_at(traveller.translation.xy())), IVec2::splat(VIEW));
    for (chunk, picture) in pictures.extract_if(|chunk, _| !near.inflate(1).contains(*chunk)) {
        grid.unload_chunk(chunk);
        commands.entity(picture).despawn();
    }
    for chunk in points(near) {
        pictures.entry(chunk).or_insert_with(|| {
            // A game with a generator of its own calls `grid.load_chunk`.
            generator.generate_chunk(&mut grid, chunk);
            let middle = (chunk.as_vec2() + 0.5) * CHUNK_SIZE as f32;
            let sprite = Sprite { flip_y: true, ..Sprite::from_image(images.add(paint(&grid, chunk))) };
            commands.spawn((sprite, Transform::from_translation(middle.extend(-1.0)))).id()
        });
    }
}

fn points(area: IRect) -> impl Iterator<Item = IVec2> {
    (area.min.y..=area.max.y).flat_map(move |y| (area.min.x..=area.max.x).map(move |x| ivec2(x, y)))
}

/// A pixel for each tile.
fn paint(grid: &NavGrid, chunk: IVec2) -> Image {
    let color = |tile| if grid.terrain(tile) == Terrain::LAND { DARK_OLIVEGREEN } else { STEEL_BLUE };
    let pixels = points(tiles_of(chunk)).flat_map(|tile| color(tile).to_u8_array()).collect();
    let size = Extent3d { width: CHUNK_SIZE as u32, height: CHUNK_SIZE as u32, depth_or_array_layers: 1 };
    Image::new(size, TextureDimension::D2, pixels, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::default())
}
