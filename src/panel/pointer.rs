//! Shares the mouse between egui and the world.

use bevy::{
    input::mouse::{AccumulatedMouseScroll, MouseButtonInput, MouseWheel},
    prelude::*,
    window::PrimaryWindow,
};
use bevy_egui::{EguiContexts, egui};

use crate::{
    overlay::{Overlays, ScreenView},
    steering::Crowd,
};

/// A click selects an agent within so many pixels.
const REACH: f32 = 12.0;

#[derive(Resource, Default)]
pub(super) struct Pointer {
    /// The last point of the world that it was over, in tiles.
    pub point: Option<Vec2>,
}

/// Keeps what the mouse does on egui's windows from the game. egui's own flags lag a frame behind,
/// which would let a quick click through.
pub(super) fn shield_world(
    mut contexts: EguiContexts,
    (window, view, mut pointer): (Single<&Window, With<PrimaryWindow>>, Res<ScreenView>, ResMut<Pointer>),
    (mut buttons, mut scroll): (ResMut<ButtonInput<MouseButton>>, ResMut<AccumulatedMouseScroll>),
    (mut clicks, mut wheel): (ResMut<Messages<MouseButtonInput>>, ResMut<Messages<MouseWheel>>),
) {
    let (Ok(context), Some(cursor)) = (contexts.ctx_mut(), window.cursor_position()) else { return };
    let points = cursor * window.scale_factor() / context.pixels_per_point();
    if context.layer_id_at(egui::pos2(points.x, points.y)).is_none_or(|layer| layer.order == egui::Order::Background) {
        pointer.point = view.point(cursor - view.viewport.min).filter(|_| view.is_valid());
        return;
    }
    // A drag that began in the world goes on, and its release gets through.
    let pressed: Vec<_> = buttons.get_just_pressed().copied().collect();
    if !pressed.is_empty() {
        pressed.into_iter().for_each(|button| buttons.reset(button));
        clicks.clear();
    }
    scroll.delta = Vec2::ZERO;
    wheel.clear();
}

pub(super) fn select(
    buttons: Res<ButtonInput<MouseButton>>,
    pointer: Res<Pointer>,
    view: Res<ScreenView>,
    crowd: Res<Crowd>,
    mut overlays: ResMut<Overlays>,
) {
    let Some(point) = pointer.point.filter(|_| buttons.just_pressed(MouseButton::Left)) else { return };
    let position = view.mapping.to_world(default(), point);
    let near = crowd.within(position, (REACH / view.tile_pixels).max(0.7) * view.mapping.tile_size());
    overlays.selected = near
        .into_iter()
        .min_by(|a, b| a.1.distance(position).total_cmp(&b.1.distance(position)))
        .map(|(agent, _)| agent);
}
