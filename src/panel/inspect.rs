//! What is known of the tile under the pointer, and of the selected agent.

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_egui::egui;

use super::{color, pointer::Pointer};
use crate::{
    components::label_of,
    flow::FlowFields,
    grid::{NavGrid, chunk_of, floor},
    influence::InfluenceMaps,
    overlay::{Overlays, status_color},
    rules::Terrain,
    steering::{AgentMotion, AgentStatus, Course},
};

#[derive(SystemParam)]
pub(super) struct Inspector<'w, 's> {
    pointer: Res<'w, Pointer>,
    grid: Res<'w, NavGrid>,
    fields: Res<'w, FlowFields>,
    influence: Res<'w, InfluenceMaps>,
    agents: Query<'w, 's, (&'static AgentStatus, &'static AgentMotion, Option<&'static Course>)>,
}

impl Inspector<'_, '_> {
    pub fn show(&self, ui: &mut egui::Ui, overlays: &mut Overlays) {
        ui.spacing_mut().item_spacing.y = 1.0;
        match self.pointer.point.map(floor) {
            Some(tile) => self.tile(overlays, tile).into_iter().for_each(|line| _ = ui.label(line)),
            None => _ = ui.weak("Point at a tile."),
        }
        ui.separator();
        let Some((agent, (status, motion, course))) =
            overlays.selected.and_then(|agent| Some((agent, self.agents.get(agent).ok()?)))
        else {
            ui.weak("Click an agent.");
            return;
        };
        ui.horizontal(|ui| {
            ui.label(format!("Agent {agent}"));
            ui.colored_label(color(status_color(*status)), format!("{status:?}"));
        });
        let remaining = motion.remaining().map_or("no way yet".into(), |remaining| format!("{remaining:.0} to go"));
        ui.label(format!("Speed {:.1}, {remaining}", motion.velocity().length()));
        if let Some(route) = course.map(Course::route).filter(|route| !route.waypoints.is_empty()) {
            ui.label(format!("Path of {} waypoints, cost {:.1}", route.waypoints.len(), route.cost));
        }
    }

    fn tile(&self, overlays: &Overlays, tile: IVec2) -> Vec<String> {
        let (chunk, mover) = (chunk_of(tile), overlays.mover);
        let terrain = match self.grid.terrain(tile) {
            Terrain::VOID => "not set".into(),
            Terrain::LAND => "land".into(),
            Terrain::WATER => "water".into(),
            Terrain(kind) => format!("terrain {kind}"),
        };
        let cost = self.grid.cost(mover, tile).map_or("closed".into(), |cost| format!("cost {cost}"));
        let part = label_of(self.grid.ground(mover), tile);
        let part = part.map_or("no component".into(), |(label, count)| format!("component {} of {count}", label + 1));
        let mut lines = vec![format!("Tile {tile}: {terrain}, {cost}"), format!("Chunk {chunk}: {part}")];
        let distances = self
            .fields
            .iter()
            .filter_map(|(goal, field)| Some(format!("Flow to {goal}: {:.1}", field.distance(tile)?)));
        lines.extend(distances.take(2));
        lines.extend(
            self.influence
                .iter()
                .map(|(id, map)| (id.0, map.sample(tile)))
                .filter(|(_, value)| *value != 0.0)
                .take(2)
                .map(|(id, value)| format!("Influence {id}: {value:+.3}")),
        );
        lines
    }
}
