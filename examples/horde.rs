//! Two thousand zombies chase the player on one flow field, whose goal moves every frame.
//!
//! `cargo run --release --features demo --example horde`

use bevy::{color::palettes::css::*, prelude::*};
use bevy_stampede::prelude::*;

#[derive(Component)]
struct Player;

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, StampedePlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, (run, blast))
        .run();
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) {
    grid.fill(IRect::new(-64, -36, 63, 31), Terrain::LAND);
    commands.spawn((Camera2d, Transform::from_scale(vec3(0.1, 0.1, 1.0))));
    for (x, y, width, height) in [(-25.0, 0.0, 2.0, 40.0), (5.0, 14.0, 30.0, 2.0), (10.0, -16.0, 10.0, 10.0)] {
        commands.spawn((
            Obstacle::rectangle(width, height),
            Sprite::from_color(GRAY, vec2(width, height)),
            Transform::from_xyz(x, y, 0.0),
        ));
    }

    // As an agent of infinite mass, the player pushes zombies aside and is never pushed.
    let body = Agent { mass: f32::INFINITY, moves_transform: false, ..default() };
    let player = commands.spawn((Player, body, FlowGoal::default(), Sprite::from_color(GOLD, Vec2::splat(1.2)))).id();

    for n in 0..2000 {
        let zombie = Agent { max_speed: 5.0 + (n % 7) as f32 * 0.5, ..default() };
        let at = Transform::from_xyz((n % 32 - 62) as f32, (n / 32 - 34) as f32, -1.0);
        commands.spawn((zombie, FollowFlow(player), Sprite::from_color(YELLOW_GREEN, Vec2::splat(0.6)), at));
    }
}

/// The game moves the player, and the field follows by itself.
fn run(
    (time, grid, mut gizmos): (Res<Time>, Res<NavGrid>, Gizmos),
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    mut player: Single<&mut Transform, With<Player>>,
) {
    gizmos.text_2d(vec2(0.0, 34.0), "Lead the player with the mouse, and click to blast", 1.6, Vec2::ZERO, WHITE);
    let Some(pointer) = window.cursor_position().and_then(|at| camera.0.viewport_to_world_2d(camera.1, at).ok()) else {
        return;
    };
    let from = player.translation.xy();
    let to = from.move_towards(pointer, 14.0 * time.delta_secs());
    if grid.line_of_sight(default(), grid.mapping.tile_at(from), grid.mapping.tile_at(to)) {
        player.translation = to.extend(0.0);
    }
}

fn blast(
    (mouse, crowd): (Res<ButtonInput<MouseButton>>, Res<Crowd>),
    player: Single<&Transform, With<Player>>,
    mut zombies: Query<&mut AgentMotion, Without<Player>>,
) {
    if mouse.just_pressed(MouseButton::Left) {
        let center = player.translation.xy();
        for (zombie, at) in crowd.within(center, 12.0) {
            if let Ok(mut motion) = zombies.get_mut(zombie) {
                motion.knock_back((at - center).normalize_or_zero() * 40.0);
            }
        }
    }
}
