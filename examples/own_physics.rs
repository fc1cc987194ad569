//! The game moves its pucks itself, over ice and in a wind. The plugin only says where they want to go.
//!
//! `cargo run --release --features demo --example own_physics`

use bevy::{color::palettes::css::*, prelude::*};
use bevy_stampede::prelude::*;

/// How hard a puck can push off the ice, and how hard the wind blows.
const GRIP: f32 = 22.0;
const WIND: Vec2 = vec2(0.0, -3.0);
const ENDS: [Vec2; 2] = [vec2(-26.0, 8.0), vec2(26.0, -8.0)];

/// Stands in for a physics engine's velocity.
#[derive(Component, Default)]
struct Velocity(Vec2);

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, StampedePlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, (push, slide, draw).chain())
        .add_observer(turn_back)
        .run();
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) {
    grid.fill(IRect::new(-32, -18, 31, 17), Terrain::LAND);
    commands.spawn((Camera2d, Transform::from_scale(vec3(0.05, 0.05, 1.0))));
    for (x, y) in [(-10.0, 7.0), (10.0, -7.0)] {
        commands.spawn((
            Obstacle::rectangle(2, 22),
            Sprite::from_color(GRAY, vec2(2.0, 22.0)),
            Transform::from_xyz(x, y, 0.0),
        ));
    }
    for n in 0..12 {
        commands.spawn((
            Agent { moves_transform: false, radius: 0.5, ..default() },
            MoveTo::point(ENDS[1]).within(3.0),
            Velocity::default(),
            Transform::from_xyz(-28.0 + (n % 3) as f32 * 3.0, (n / 3) as f32 * 4.0, 0.0),
        ));
    }
}

/// Applies a force toward the velocity that the agent wants.
fn push(time: Res<Time>, mut pucks: Query<(&AgentMotion, &mut Velocity)>) {
    for (motion, mut velocity) in &mut pucks {
        velocity.0 = velocity.0.move_towards(motion.velocity(), GRIP * time.delta_secs()) + WIND * time.delta_secs();
    }
}

/// Walls are now the game's business too. Here pucks bounce off them.
fn slide(time: Res<Time>, grid: Res<NavGrid>, mut pucks: Query<(&mut Transform, &mut Velocity)>) {
    for (mut transform, mut velocity) in &mut pucks {
        for axis in Vec2::AXES {
            let to = transform.translation.xy() + velocity.0 * axis * time.delta_secs();
            if grid.is_open(default(), grid.mapping.tile_at(to)) {
                transform.translation = to.extend(0.0);
            } else {
                velocity.0 *= Vec2::ONE - 1.6 * axis;
            }
        }
    }
}

fn turn_back(arrived: On<Arrived>, mut commands: Commands, places: Query<&Transform>) -> Result {
    let far_end = ENDS[usize::from(places.get(arrived.entity)?.translation.x < 0.0)];
    commands.entity(arrived.entity).insert(MoveTo::point(far_end).within(3.0));
    Ok(())
}

fn draw(mut gizmos: Gizmos, pucks: Query<(&Transform, &AgentMotion, &Velocity)>) {
    gizmos.text_2d(vec2(10.0, 16.0), "Green: wanted. White: actual.", 0.8, Vec2::ZERO, WHITE);
    for (transform, motion, velocity) in &pucks {
        let at = transform.translation.xy();
        gizmos.circle_2d(at, 0.5, AQUA);
        gizmos.ray_2d(at, motion.velocity() / 4.0, LIME);
        gizmos.ray_2d(at, velocity.0 / 4.0, WHITE);
    }
}
