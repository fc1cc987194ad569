//! Three units cross one river. The scout takes the footbridge, the tank needs the wide one and
//! keeps to the road, and the hovercraft goes straight over.
//!
//! `cargo run --release --features demo --example sizes_and_terrain`

use bevy::{color::palettes::css::*, prelude::*};
use bevy_stampede::{prelude::*, steering::Course};

const SWAMP: Terrain = Terrain(3);
const ROAD: Terrain = Terrain(4);

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, StampedePlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, draw_routes)
        .add_observer(turn_back)
        .run();
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) -> Result {
    commands.spawn((Camera2d, Transform::from_scale(vec3(0.05, 0.05, 1.0))));
    let ground = [
        (IRect::new(-32, -18, 31, 17), Terrain::LAND, DARK_OLIVEGREEN),
        (IRect::new(-19, -4, -9, 11), SWAMP, DARK_SLATE_GRAY),
        (IRect::new(-3, -18, 2, 17), Terrain::WATER, STEEL_BLUE),
        (IRect::new(-3, 9, 2, 9), Terrain::LAND, PERU),
        (IRect::new(-32, -14, 31, -11), ROAD, TAN),
    ];
    for (z, (tiles, terrain, color)) in (-9..).zip(ground) {
        grid.fill(tiles, terrain);
        let area = Rect::from_corners(tiles.min.as_vec2(), (tiles.max + 1).as_vec2());
        commands.spawn((
            Sprite::from_color(color, area.size()),
            Transform::from_translation(area.center().extend(z as f32)),
        ));
    }

    let on_foot = grid.add_profile(Profile::default().with_cost(SWAMP, 3.0)?.with_cost(ROAD, 0.9)?);
    let on_tracks = grid.add_profile(Profile::default().with_cost(ROAD, 0.3)?);
    let hovering =
        [SWAMP, ROAD, Terrain::WATER].into_iter().try_fold(Profile::default(), |all, kind| all.with_cost(kind, 1.0));
    let hovering = grid.add_profile(hovering?);

    // An agent's size in tiles follows from its radius: the tank's is 3.
    for (profile, radius, y, color) in
        [(on_foot, 0.4, 8.5, WHITE), (on_tracks, 1.4, -1.5, ORANGE), (hovering, 0.9, 3.0, AQUA)]
    {
        commands.spawn((
            Agent { profile, radius, ..default() },
            MoveTo::point(vec2(26.5, y)),
            Sprite::from_color(color, Vec2::splat(2.0 * radius)),
            Transform::from_xyz(-26.5, y, 0.0),
        ));
    }
    Ok(())
}

fn turn_back(arrived: On<Arrived>, mut commands: Commands, places: Query<&Transform>) -> Result {
    let at = places.get(arrived.entity)?.translation;
    commands.entity(arrived.entity).insert(MoveTo::point(vec2(-at.x, at.y)));
    Ok(())
}

fn draw_routes(mut gizmos: Gizmos, grid: Res<NavGrid>, units: Query<(&Agent, &Course, &Sprite)>) {
    for (agent, course, sprite) in &units {
        let mover = agent.mover(&grid.mapping);
        gizmos.linestrip_2d(
            course.route().waypoints.iter().map(|tile| grid.mapping.position_for(mover, *tile)),
            sprite.color,
        );
    }
}
