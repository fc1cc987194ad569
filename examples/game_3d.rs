//! A 3D game on the XZ plane, with tiles half a metre wide. Click the floor to move the flag.
//!
//! `cargo run --release --features demo_3d --example game_3d`

use bevy::{color::palettes::css::*, core_pipeline::tonemapping::Tonemapping, prelude::*};
use bevy_stampede::{
    overlay::{Layer, OverlayPlugin, Overlays},
    prelude::*,
};

const TILE: f32 = 0.5;

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, StampedePlugins::default(), OverlayPlugin))
        .insert_resource(Overlays::showing([Layer::Arrows]))
        .add_systems(Startup, setup)
        .add_systems(Update, (move_flag, face_forward))
        .run();
}

fn setup(
    (mut commands, mut grid): (Commands, ResMut<NavGrid>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) -> Result {
    // A position is now a translation's x and z. Agents keep their height.
    grid.mapping = TileMapping::new(TILE, Vec3::ZERO, GridPlane::XZ)?;
    grid.fill(IRect::new(-32, -20, 31, 19), Terrain::LAND);

    let mut model =
        |mesh: Mesh, color: Srgba| (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(Color::from(color))));
    commands.spawn(model(Plane3d::default().mesh().size(32.0, 20.0).into(), DARK_OLIVEGREEN));
    for (x, z, width, depth) in [(-4.0, -3.0, 1.0, 14.0), (4.0, 4.0, 1.0, 12.0), (9.0, -4.0, 3.0, 3.0)] {
        commands.spawn((
            Obstacle::rectangle(width, depth),
            model(Cuboid::new(width, 1.0, depth).into(), GRAY),
            Transform::from_xyz(x, 0.5, z),
        ));
    }
    let flag = commands
        .spawn((FlowGoal::default(), model(Cone::new(0.4, 2.0).into(), GOLD), Transform::from_xyz(11.0, 1.0, 5.0)))
        .id();
    let soldier = model(Cuboid::new(0.3, 0.6, 0.2).into(), TOMATO);
    for n in 0..150 {
        let at = Transform::from_xyz((n % 10) as f32 * TILE - 14.0, 0.3, (n / 10) as f32 * TILE - 6.0);
        commands.spawn((Agent::for_tile_size(TILE), FollowFlow(flag), soldier.clone(), at));
    }

    commands.spawn((
        DirectionalLight { illuminance: 3000.0, ..default() },
        Transform::from_xyz(-2.0, 5.0, 3.0).looking_at(Vec3::ZERO, Dir3::Y),
    ));
    commands.spawn((
        Camera3d::default(),
        Tonemapping::None,
        Transform::from_xyz(0.0, 22.0, 21.0).looking_at(Vec3::ZERO, Dir3::Y),
    ));
    Ok(())
}

fn move_flag(
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    mouse: Res<ButtonInput<MouseButton>>,
    mut flag: Single<&mut Transform, With<FlowGoal>>,
) {
    if mouse.just_pressed(MouseButton::Left)
        && let Some(ray) = window.cursor_position().and_then(|at| camera.0.viewport_to_world(camera.1, at).ok())
        && let Some(point) = ray.plane_intersection_point(Vec3::ZERO, InfinitePlane3d::new(Dir3::Y))
    {
        flag.translation = point.with_y(1.0);
    }
}

fn face_forward(mut agents: Query<(&mut Transform, &AgentMotion)>) {
    for (mut transform, motion) in &mut agents {
        let velocity = motion.velocity();
        if velocity.length() > 0.5 {
            transform.look_to(vec3(velocity.x, 0.0, velocity.y), Dir3::Y);
        }
    }
}
