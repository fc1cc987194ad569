//! Small live plots of the diagnostics.

use bevy::diagnostic::{Diagnostic, DiagnosticPath, DiagnosticsStore};
use bevy_egui::egui;

use super::color;
use crate::{
    diagnostics::StampedeDiagnosticsPlugin as Measures, overlay::palette, requests::Purpose, schedule::StampedeSystems,
};

/// What the budget went to, and who waits for it.
pub(super) fn work(ui: &mut egui::Ui, store: &DiagnosticsStore) {
    let queue = [("Queue", Measures::QUEUE), ("Longest wait, ticks", Measures::LONGEST_WAIT)];
    let searches = Purpose::ALL.map(|purpose| (format!("{purpose:?}"), Measures::search_work(purpose)));
    let others = [("Flow fields", Measures::FLOW_WORK), ("Repairs", Measures::REPAIR_WORK)];
    show(ui, store, queue);
    show(ui, store, searches);
    show(ui, store, others);
}

pub(super) fn time(ui: &mut egui::Ui, store: &DiagnosticsStore) {
    show(ui, store, StampedeSystems::ALL.map(|part| (format!("{part:?}"), Measures::time(part))));
}

pub(super) fn memory(ui: &mut egui::Ui, store: &DiagnosticsStore) {
    show(ui, store, Measures::MEMORY);
}

fn show(
    ui: &mut egui::Ui,
    store: &DiagnosticsStore,
    plots: impl IntoIterator<Item = (impl AsRef<str>, DiagnosticPath)>,
) {
    for (name, path) in plots {
        store.get(&path).into_iter().for_each(|diagnostic| plot(ui, name.as_ref(), diagnostic));
    }
}

fn plot(ui: &mut egui::Ui, name: &str, diagnostic: &Diagnostic) {
    let (rect, _) = ui.allocate_exact_size(egui::vec2(ui.available_width(), 22.0), egui::Sense::hover());
    let (painter, peak) = (ui.painter_at(rect), diagnostic.values().copied().fold(0.0, f64::max));
    painter.rect_filled(rect, 2.0, ui.visuals().extreme_bg_color);
    let width = rect.width() / diagnostic.get_max_history_length() as f32;
    for (number, value) in diagnostic.values().enumerate().filter(|(_, value)| **value > 0.0) {
        let (x, height) = (rect.left() + (number as f32 + 0.5) * width, (value / peak) as f32 * rect.height());
        painter.vline(x, rect.bottom() - height..=rect.bottom(), (width, color(palette::BLUE)));
    }
    let (digits, font) = (if diagnostic.suffix.is_empty() { 0 } else { 2 }, egui::FontId::proportional(11.0));
    let figures =
        format!("{:.digits$}, peak {peak:.digits$}{}", diagnostic.average().unwrap_or(0.0), diagnostic.suffix);
    painter.text(
        rect.left_center() + egui::vec2(4.0, 0.0),
        egui::Align2::LEFT_CENTER,
        name,
        font.clone(),
        egui::Color32::WHITE,
    );
    painter.text(
        rect.right_center() - egui::vec2(4.0, 0.0),
        egui::Align2::RIGHT_CENTER,
        figures,
        font,
        egui::Color32::WHITE,
    );
}
