//! Pause, single step and speed for searches. All three set the budget.

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_egui::egui;

use crate::{requests::PathRequests, settings::StampedeSettings};

/// The budget of a single step: a few nodes.
const STEP: u64 = 16;

#[derive(Resource, Default)]
pub(super) struct Pause {
    /// The budget to go back to, while paused.
    resume_at: Option<u64>,
    /// For how many more ends of a frame a single step lasts.
    stepping: u8,
}

#[derive(SystemParam)]
pub(super) struct Speed<'w> {
    settings: ResMut<'w, StampedeSettings>,
    pause: ResMut<'w, Pause>,
    requests: Res<'w, PathRequests>,
}

impl Speed<'_> {
    pub fn show(&mut self, ui: &mut egui::Ui) {
        let (budget, pause) = (&mut self.settings.search_budget, &mut *self.pause);
        // The game has set a budget of its own.
        pause.resume_at.take_if(|_| *budget != 0 && pause.stepping == 0);
        ui.horizontal(|ui| {
            if ui.button(if pause.resume_at.is_some() { "Resume" } else { "Pause" }).clicked() {
                *budget = pause.resume_at.take().unwrap_or_else(|| {
                    pause.resume_at = Some(*budget);
                    0
                });
            }
            if ui.button("Step").clicked() {
                pause.resume_at.get_or_insert(*budget);
                pause.stepping = 2;
            }
            ui.label(format!("{} queued", self.requests.len()));
        });
        ui.spacing_mut().slider_width = 120.0;
        let slider = egui::Slider::new(pause.resume_at.as_mut().unwrap_or(budget), 4..=2_000_000).logarithmic(true);
        ui.add(slider.clamping(egui::SliderClamping::Edits).text("speed"))
            .on_hover_text("Units of work that all searches share each tick.");
    }
}

/// Grants a step's budget for the whole of the frame after the click.
pub(super) fn end_step(mut pause: ResMut<Pause>, mut settings: ResMut<StampedeSettings>) {
    if pause.stepping > 0 {
        pause.stepping -= 1;
        settings.search_budget =
            if pause.stepping > 0 { STEP } else { pause.resume_at.map_or(settings.search_budget, |_| 0) };
    }
}
