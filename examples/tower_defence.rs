//! Creeps follow a flow field through the towers that you build, and no tower may block their way.
//!
//! `cargo run --release --features demo --example tower_defence`

use std::time::Duration;

use bevy::{color::palettes::css::*, prelude::*, time::common_conditions::on_timer};
use bevy_stampede::prelude::*;

const TILE: f32 = 24.0;
const GATES: [IVec2; 2] = [ivec2(-23, 3), ivec2(-23, -4)];
const BASE: IVec2 = ivec2(22, 0);

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, StampedePlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, (build, send_creeps.run_if(on_timer(Duration::from_millis(400))), shoot))
        .add_observer(|arrived: On<Arrived>, mut commands: Commands| commands.entity(arrived.entity).despawn())
        .run();
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) -> Result {
    grid.mapping = TileMapping::new(TILE, Vec3::ZERO, GridPlane::XY)?;
    grid.fill(IRect::new(-24, -6, 23, 5), Terrain::LAND);
    commands.spawn(Camera2d);
    commands.spawn((Sprite::from_color(DARK_OLIVEGREEN, vec2(48.0, 12.0) * TILE), Transform::from_xyz(0.0, 0.0, -1.0)));
    commands.spawn((FlowGoal::default(), Sprite::from_color(GOLD, Vec2::splat(TILE)), on(&grid, BASE)));
    for (x, y) in [(-8.0, 5.0), (-8.0, 3.0), (-8.0, 1.0), (-8.0, -1.0), (-8.0, -3.0), (2.0, -5.0), (2.0, -3.0)] {
        commands.spawn(tower(vec2(x, y) * TILE));
    }
    Ok(())
}

fn on(grid: &NavGrid, tile: IVec2) -> Transform {
    Transform::from_translation(grid.mapping.center_of(tile).extend(0.0))
}

fn tower(at: Vec2) -> impl Bundle {
    (
        Obstacle::square(2.0 * TILE),
        Sprite::from_color(SILVER, Vec2::splat(1.9 * TILE)),
        Transform::from_xyz(at.x, at.y, 0.0),
    )
}

fn send_creeps(mut commands: Commands, grid: Res<NavGrid>, base: Single<Entity, With<FlowGoal>>) {
    for gate in GATES {
        let creep = Agent { max_speed: 5.0 * TILE, ..Agent::for_tile_size(TILE) };
        commands.spawn((
            creep,
            FollowFlow(*base),
            Sprite::from_color(TOMATO, Vec2::splat(0.6 * TILE)),
            on(&grid, gate),
        ));
    }
}

/// Shows how the creeps would go if a tower stood under the pointer, and builds it on a click.
fn build(
    (mut commands, mut gizmos, mut navigator): (Commands, Gizmos, Navigator),
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    mouse: Res<ButtonInput<MouseButton>>,
) {
    gizmos.text_2d(vec2(0.0, 8.0 * TILE), "Click to build a tower", 18.0, Vec2::ZERO, WHITE);
    let Some(pointer) = window.cursor_position().and_then(|at| camera.0.viewport_to_world_2d(camera.1, at).ok()) else {
        return;
    };
    let (at, mapping) = ((pointer / TILE).round() * TILE, navigator.grid().mapping);
    let Some(tiles) = Obstacle::square(2.0 * TILE).footprint(&mapping, at) else { return };

    let routes = navigator.find_from_each(GATES, RouteQuery::new(GATES[0], BASE).any_angle().what_if(tiles));
    let corners = [tiles.min, tiles.max, tiles.min.with_x(tiles.max.x), tiles.min.with_y(tiles.max.y)];
    let allowed =
        routes.iter().all(Result::is_ok) && corners.iter().all(|tile| navigator.grid().is_open(default(), *tile));

    for route in routes.iter().flatten() {
        gizmos.linestrip_2d(route.waypoints.iter().map(|tile| mapping.center_of(*tile)), WHITE);
    }
    gizmos.rect_2d(at, Vec2::splat(2.0 * TILE), if allowed { LIME } else { RED });
    if allowed && mouse.just_pressed(MouseButton::Left) {
        commands.spawn(tower(at));
    }
}

/// Each tower aims at the creep in its range that has the least way to go.
fn shoot(
    mut gizmos: Gizmos,
    crowd: Res<Crowd>,
    towers: Query<&Transform, With<Obstacle>>,
    creeps: Query<&AgentMotion>,
) {
    for tower in towers.iter().map(|tower| tower.translation.xy()) {
        let in_range = crowd.within(tower, 3.0 * TILE).into_iter();
        let targets = in_range.filter_map(|(creep, at)| Some((creeps.get(creep).ok()?.remaining()?, at)));
        if let Some((_, target)) = targets.min_by(|a, b| a.0.total_cmp(&b.0)) {
            gizmos.line_2d(tower, target, AQUA);
        }
    }
}
