//! Panning, and smooth zoom toward the cursor.

use bevy::{
    core_pipeline::tonemapping::Tonemapping,
    input::mouse::{AccumulatedMouseScroll, MouseScrollUnit},
    prelude::*,
};

/// The widths of the two panels, which a scene keeps clear of.
const MARGINS: [f32; 2] = [250.0, 262.0];

/// Where the camera looks. Scales are in tiles a pixel.
#[derive(Resource)]
pub struct Lens {
    center: Vec2,
    pub scale: f32,
    wanted_scale: f32,
    /// An area to bring into view.
    framing: Option<Rect>,
    /// The part of the world that is on the screen.
    pub seen: Rect,
    /// The point of the world under the cursor.
    pub cursor: Option<Vec2>,
}

impl Lens {
    pub fn frame(&mut self, area: Rect) {
        self.framing = Some(area);
    }

    /// Where a point of the world is on the screen.
    pub fn pixel(&self, point: Vec2) -> Vec2 {
        vec2(point.x - self.seen.min.x, self.seen.max.y - point.y) / self.scale
    }
}

pub fn plugin(app: &mut App) {
    let lens = Lens { center: Vec2::ZERO, scale: 1.0, wanted_scale: 1.0, framing: None, seen: default(), cursor: None };
    app.insert_resource(lens)
        .insert_resource(ClearColor(Color::srgb(0.06, 0.065, 0.075)))
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn((Camera2d, Msaa::Off, Tonemapping::None)))
        .add_systems(Update, steer);
}

pub fn steer(
    (time, window): (Res<Time<Real>>, Single<&Window>),
    (buttons, keys, scroll): (Res<ButtonInput<MouseButton>>, Res<ButtonInput<KeyCode>>, Res<AccumulatedMouseScroll>),
    mut lens: ResMut<Lens>,
    mut camera: Single<(&mut Transform, &mut Projection), With<Camera2d>>,
) {
    let lens = &mut *lens;
    if let Some(area) = lens.framing.take() {
        let room = (window.size() - vec2(MARGINS[0] + MARGINS[1], 16.0)).max(window.size() / 3.0);
        lens.scale = (area.size() / room).max_element();
        (lens.center, lens.wanted_scale) =
            (area.center() + Vec2::X * (MARGINS[1] - MARGINS[0]) / 2.0 * lens.scale, lens.scale);
    }
    let offset = window.cursor_position().map(|cursor| (cursor - window.size() / 2.0) * vec2(1.0, -1.0));
    let dragging = [MouseButton::Right, MouseButton::Middle]
        .into_iter()
        .any(|button| buttons.pressed(button) && !buttons.just_pressed(button));
    if let Some((offset, held)) = offset.zip(lens.cursor).filter(|_| dragging) {
        lens.center = held - offset * lens.scale;
    }
    let axis = |less, more| f32::from(keys.any_pressed(more)) - f32::from(keys.any_pressed(less));
    let keyed = vec2(
        axis([KeyCode::KeyA, KeyCode::ArrowLeft], [KeyCode::KeyD, KeyCode::ArrowRight]),
        axis([KeyCode::KeyS, KeyCode::ArrowDown], [KeyCode::KeyW, KeyCode::ArrowUp]),
    );
    lens.center += keyed * 700.0 * lens.scale * time.delta_secs();

    let lines = scroll.delta.y
        / if scroll.unit == MouseScrollUnit::Line { 1.0 } else { MouseScrollUnit::SCROLL_UNIT_CONVERSION_FACTOR };
    if lines != 0.0 {
        lens.wanted_scale = (lens.wanted_scale * 0.85_f32.powf(lines)).clamp(1.0 / 96.0, 6.0);
    }
    let before = lens.scale;
    lens.scale.smooth_nudge(&lens.wanted_scale, 14.0, time.delta_secs());
    lens.center += offset.unwrap_or_default() * (before - lens.scale);

    lens.seen = Rect::from_center_size(lens.center, window.size() * lens.scale);
    lens.cursor = offset.map(|offset| lens.center + offset * lens.scale);
    camera.0.translation = lens.center.extend(0.0);
    if let Projection::Orthographic(projection) = &mut *camera.1 {
        projection.scale = lens.scale;
    }
}
