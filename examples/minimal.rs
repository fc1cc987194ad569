//! One agent on a path, and five hundred on a flow field, go round a lake.
//!
//! `cargo run --release --features demo --example minimal`

use bevy::{color::palettes::css::*, prelude::*};
use bevy_stampede::prelude::*;

fn main() {
    App::new().add_plugins((DefaultPlugins, StampedePlugins::default())).add_systems(Startup, setup).run();
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) {
    // Tiles are one unit wide. There is no size to declare, and nothing to bake.
    grid.fill(IRect::new(-64, -36, 63, 35), Terrain::LAND);
    grid.fill(IRect::new(-10, -20, 9, 19), Terrain::WATER);
    commands.spawn(Sprite::from_color(STEEL_BLUE, vec2(20.0, 40.0)));
    commands.spawn((Camera2d, Transform::from_scale(vec3(0.1, 0.1, 1.0))));
    let dot = |color, x, y| (Sprite::from_color(color, Vec2::splat(0.7)), Transform::from_xyz(x, y, 1.0));

    // One agent, one path.
    let scout = (Agent::default(), MoveTo::point(vec2(30.0, 15.0)), dot(GOLD, -20.0, 10.0));
    commands.spawn(scout).observe(|_: On<Arrived>| info!("there"));

    // Many agents, one field.
    let base = commands.spawn(FlowGoal::at(vec2(40.0, -5.0))).id();
    for n in 0..500 {
        commands.spawn((Agent::default(), FollowFlow(base), dot(TOMATO, (n % 20 - 60) as f32, (n / 20 - 15) as f32)));
    }
}
