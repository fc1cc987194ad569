//! An egui window that switches overlays, slows searches down, inspects tiles and agents, and plots
//! the crate's work, time and memory. Needs the `panel` feature.
//!
//! ```no_run
//! # use bevy::prelude::*;
//! use bevy_stampede::{
//!     panel::{PanelPlugin, bevy_egui::EguiPlugin},
//!     prelude::*,
//! };
//!
//! App::new().add_plugins((DefaultPlugins, EguiPlugin::default(), StampedePlugins::default(), PanelPlugin)).run();
//! ```

mod inspect;
mod plots;
mod pointer;
mod speed;

use bevy::prelude::*;
pub use bevy_egui;
use bevy_egui::{EguiContexts, EguiPlugin, EguiPreUpdateSet, EguiPrimaryContextPass, egui};

use crate::{
    diagnostics::StampedeDiagnosticsPlugin,
    influence::InfluenceMaps,
    overlay::{Layer, OverlayPlugin, Overlays},
    plugin::has_resources,
};

/// Adds the panel, with the [`OverlayPlugin`] and the [`StampedeDiagnosticsPlugin`] that it needs.
///
/// Add it after [`StampedePlugins`](crate::StampedePlugins). The game adds the `EguiPlugin`. Clicks
/// and scrolling on any egui window are taken out of Bevy's mouse input, and a click on an agent
/// [selects](Overlays::selected) it.
#[derive(Default)]
pub struct PanelPlugin;

impl Plugin for PanelPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<OverlayPlugin>() {
            app.add_plugins(OverlayPlugin);
        }
        if !app.is_plugin_added::<StampedeDiagnosticsPlugin>() {
            app.add_plugins(StampedeDiagnosticsPlugin);
        }
        app.init_resource::<pointer::Pointer>().init_resource::<speed::Pause>();
    }

    fn finish(&self, app: &mut App) {
        if !app.is_plugin_added::<EguiPlugin>() {
            return warn!("the panel is not shown: add `bevy_stampede::panel::bevy_egui::EguiPlugin`");
        }
        app.add_systems(
            PreUpdate,
            (pointer::shield_world, pointer::select.run_if(has_resources))
                .chain()
                .after(EguiPreUpdateSet::ProcessInput),
        )
        .add_systems(EguiPrimaryContextPass, show.run_if(has_resources))
        .add_systems(Last, speed::end_step.run_if(has_resources));
    }
}

fn show(
    mut contexts: EguiContexts,
    (mut overlays, maps): (ResMut<Overlays>, Res<InfluenceMaps>),
    mut speed: speed::Speed,
    inspector: inspect::Inspector,
    diagnostics: Res<bevy::diagnostic::DiagnosticsStore>,
) {
    let Ok(context) = contexts.ctx_mut() else { return };
    let screen = context.content_rect();
    let window = egui::Window::new("Pathfinding")
        .pivot(egui::Align2::RIGHT_TOP)
        .default_pos(screen.right_top() + egui::vec2(-8.0, 8.0));
    window.default_width(232.0).resizable(false).show(context, |ui| {
        ui.set_width(232.0);
        let scroll =
            egui::ScrollArea::vertical().min_scrolled_height(screen.height() - 70.0).max_height(screen.height() - 70.0);
        scroll.show(ui, |ui| {
            egui::CollapsingHeader::new("Overlays").default_open(true).show_unindented(ui, |ui| {
                layers(ui, &mut overlays);
                choose_map(ui, &mut overlays, &maps);
            });
            egui::CollapsingHeader::new("Searches").default_open(true).show_unindented(ui, |ui| speed.show(ui));
            egui::CollapsingHeader::new("Inspect")
                .default_open(true)
                .show_unindented(ui, |ui| inspector.show(ui, &mut overlays));
            egui::CollapsingHeader::new("Work").show_unindented(ui, |ui| plots::work(ui, &diagnostics));
            egui::CollapsingHeader::new("Time").show_unindented(ui, |ui| plots::time(ui, &diagnostics));
            egui::CollapsingHeader::new("Memory").show_unindented(ui, |ui| plots::memory(ui, &diagnostics));
        });
    });
}

fn layers(ui: &mut egui::Ui, overlays: &mut Overlays) {
    ui.spacing_mut().item_spacing.y = 1.0;
    for layer in Layer::ALL {
        let ((name, meaning, colors), mut shown) = (layer.legend(), overlays.is_shown(layer));
        ui.horizontal(|ui| {
            ui.checkbox(&mut shown, name).on_hover_text(meaning);
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                for swatch in colors.iter().rev() {
                    let (rect, response) = ui.allocate_exact_size(egui::Vec2::splat(10.0), egui::Sense::hover());
                    ui.painter().rect_filled(rect, 2.0, color(*swatch));
                    response.on_hover_text(meaning);
                }
            });
        });
        overlays.set(layer, shown);
    }
}

fn choose_map(ui: &mut egui::Ui, overlays: &mut Overlays, maps: &InfluenceMaps) {
    if maps.iter().count() > 1 {
        ui.horizontal_wrapped(|ui| {
            ui.label("Influence map");
            maps.iter()
                .take(16)
                .for_each(|(id, _)| _ = ui.selectable_value(&mut overlays.influence, id, id.0.to_string()));
        });
    }
}

/// A Bevy colour as egui's.
pub fn color(color: Color) -> egui::Color32 {
    let [red, green, blue, alpha] = color.to_srgba().to_u8_array();
    egui::Color32::from_rgba_unmultiplied(red, green, blue, alpha)
}
