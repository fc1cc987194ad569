//! The land of the first scene: a base across a lake from its nests, in a world that grows as it is seen.

use bevy::prelude::*;
use bevy_stampede::{
    grid::{chunk_of, tiles_of},
    maps::Lakes,
    overlay::Layer,
    prelude::*,
};
use rand::RngExt;

use super::{Scene, Stage, siege};
use crate::{
    brush::Brush,
    camera::Lens,
    draw::{Figure, Shape, Tint},
    landscape::{Landscape, at, center},
};

const LAKE: Vec2 = vec2(44.0, 68.0);
const BASE: IVec2 = ivec2(-80, -4);
const NESTS: [IVec2; 4] = [ivec2(72, 8), ivec2(78, -26), ivec2(68, 42), ivec2(98, -4)];
/// Land is generated up to here.
const WORLD: IRect = IRect { min: IVec2::splat(-4096), max: IVec2::splat(4095) };
const CHUNKS_A_FRAME: usize = 128;

#[derive(Resource)]
struct Generator(Lakes);

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Lakes), setup)
        .add_systems(OnExit(Scene::Lakes), |mut commands: Commands| commands.remove_resource::<Generator>())
        .add_systems(Update, explore.run_if(resource_exists::<Generator>));
}

fn setup(mut stage: Stage) {
    let (view, base, nests) = if let Some(area) = stage.land.paste_map(&mut stage.grid, IVec2::ZERO) {
        let mainland = stage.land.mainland(&stage.grid, area);
        let part = |part: usize| mainland[(mainland.len() - 1) * part / 20];
        (area, part(1), [12, 15, 17, 19].map(part))
    } else {
        let lakes = stage.land.lakes(Some(LAKE));
        for chunk in chunks(IRect::new(-1024, -1024, 1023, 1023)) {
            generate(&mut stage.commands, &mut stage.grid, &mut stage.land, &lakes, chunk);
        }
        stage.commands.insert_resource(Generator(lakes));
        for (middle, radius) in NESTS.map(|nest| (nest, 7)).into_iter().chain([(BASE, 14)]) {
            let clearing = IRect::from_center_half_size(middle, IVec2::splat(radius));
            stage.grid.fill(clearing, Terrain::LAND);
            stage.grid.fill_blocked(clearing, false);
        }
        (IRect::new(-110, -100, 115, 100), BASE, NESTS)
    };
    siege::begin(&mut stage, base, &nests);
    let brush = Brush { radius: 3, builds_walls: true, ..default() };
    // Slow enough to watch.
    stage.present(view, &[Layer::AbstractNodes, Layer::Closed, Layer::Paths, Layer::Repairs], brush, 1000);
}

fn chunks(area: IRect) -> impl Iterator<Item = IVec2> {
    let (min, max) = (chunk_of(area.min.max(WORLD.min)), chunk_of(area.max.min(WORLD.max)));
    (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| ivec2(x, y)))
}

/// Generates the land that the camera or the biters have come near.
fn explore(
    mut commands: Commands,
    (lakes, lens): (Res<Generator>, Res<Lens>),
    (mut grid, mut land): (ResMut<NavGrid>, ResMut<Landscape>),
    biters: Query<&Transform, With<Agent>>,
) {
    let around =
        biters.iter().step_by(64).map(|biter| Rect::from_center_half_size(biter.translation.xy(), Vec2::splat(64.0)));
    let mut missing: Vec<_> = around
        .chain([lens.seen.inflate(32.0)])
        .flat_map(|area| chunks(area.as_irect()))
        .filter(|chunk| !grid.is_loaded(*chunk))
        .collect();
    missing.sort_by_key(|chunk| chunk.distance_squared(chunk_of(lens.seen.center().as_ivec2())));
    for &chunk in missing.iter().take(CHUNKS_A_FRAME) {
        if !grid.is_loaded(chunk) {
            generate(&mut commands, &mut grid, &mut land, &lakes.0, chunk);
        }
    }
}

/// One chunk, and now and then a cliff or a wild nest on it.
fn generate(commands: &mut Commands, grid: &mut NavGrid, land: &mut Landscape, lakes: &Lakes, chunk: IVec2) {
    lakes.generate_chunk(grid, chunk);
    let middle = center(tiles_of(chunk).center());
    let dry = |point: Vec2| grid.terrain(point.floor().as_ivec2()) == Terrain::LAND;
    if NESTS.iter().chain([&BASE]).any(|site| center(*site).distance(middle) < 36.0) {
        return;
    }
    if land.dice.random_ratio(1, if middle.length() < 150.0 { 4 } else { 14 }) {
        let (heading, bend) = (land.dice.random_range(0.0..6.3), land.dice.random_range(-0.05..0.05));
        let rocks = (-6..=6).map(|n| middle + Vec2::from_angle(heading + bend * n as f32) * n as f32 * 1.9);
        for rock in rocks.filter(|rock| dry(*rock)) {
            let figure =
                Figure { facing: Vec2::from_angle(rock.x * 7.0), ..Figure::new(Shape::Cliff, Tint::Grey, 1.7, 0.0) };
            commands.spawn((figure, Obstacle::square(2.5), at(rock)));
        }
    } else if land.dice.random_ratio(1, 60) && dry(middle) {
        commands.spawn(siege::nest(middle));
    }
}
