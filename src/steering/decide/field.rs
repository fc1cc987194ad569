//! Following a flow field.

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{
    Decider, Intent,
    way::{SWING, Way, room_along},
};
use crate::{
    flow::{Aim, FlowField, Heading},
    grid::coords::{grown, points},
    search::NoRoute,
    steering::{AgentStatus, events::Report},
};

/// The most arrows that an agent follows with its eyes, to brake for what comes.
const MOST_ARROWS: usize = 64;

impl Decider<'_> {
    pub(super) fn follow_field(&mut self, goal: Entity, keep: Option<[f32; 2]>) -> Intent {
        let (fields, mover, tile) = (self.around.fields, self.walker.mover, self.walker.tile());
        let entry = fields.entry(goal, mover);
        if entry.map_or_else(|| !fields.is_goal(goal), |entry| entry.aim == Aim::Lost) {
            return Intent::Fail(NoRoute::GoalGone);
        }
        let Some(field) = entry.map(|entry| &entry.field) else { return self.wait_for_arrow(goal, None, tile) };
        if self.state.detour.as_ref().is_some_and(|detour| field.distance(tile).is_some_and(|at| at < detour.clear_at))
        {
            self.state.detour = None;
            self.state.progress.start_afresh();
        }
        if let Some(intent) = self.follow_detour() {
            return intent;
        }
        let (heading, distance) = match self.read_field(field) {
            Ok(reading) => reading,
            Err(missing) => return self.wait_for_arrow(goal, Some(field), missing),
        };
        match (keep, heading) {
            (Some([least, _]), _) if distance < least => self.back_away(goal, field),
            (Some([_, most]), _) if distance <= most => self.rest_in_band(false),
            (Some(_), Heading::Stay { partial }) => self.rest_in_band(partial),
            (_, Heading::Stay { .. }) => Intent::Go(Way::end(self.walker.toward(tile))),
            (_, Heading::Link(edge)) => Intent::Link(edge.link, edge.to),
            (_, Heading::Toward(aim)) => {
                let mut way = self.along_arrows(field, aim, distance);
                if let Some([least, most]) = keep {
                    way.room = way.room.min(distance - (least + most) / 2.0 + 1.0);
                    self.decide_within((distance - most) / 2.0 / self.walker.max_speed);
                }
                Intent::Go(way)
            }
        }
    }

    /// The arrow under it with its distance, or else the tile that the field should grow to.
    fn read_field(&self, field: &FlowField) -> Result<(Heading, f32), IVec2> {
        let (grid, tile) = (self.around.grid, self.walker.tile());
        let Some(footprint) = self.walker.ignore.and_then(|own| grid.footprint(own)) else {
            return field.heading(grid, tile).ok_or(tile);
        };
        // An agent that is an obstacle itself has no arrow under it, and reads those around it.
        let ring = || points(grown(footprint, field.mover().reach(), field.mover().reach()));
        let by_way_of = |other: IVec2| Some((field.distance(other)? + (other - tile).as_vec2().length(), other));
        match ring().filter_map(by_way_of).min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance, best)) => Ok(match field.heading(grid, best) {
                Some((stay @ Heading::Stay { .. }, _)) => (stay, 0.0),
                _ => (Heading::Toward(best), distance),
            }),
            None => Err(ring().find(|other| grid.is_open(field.mover(), *other)).unwrap_or(tile)),
        }
    }

    fn wait_for_arrow(&mut self, goal: Entity, field: Option<&FlowField>, tile: IVec2) -> Intent {
        if let Some(reason) = field.and_then(|field| field.failure(tile)) {
            return Intent::Fail(reason);
        }
        self.report(Report::Wants(goal, self.walker.mover, tile));
        // A failure stands while the field tries again.
        match self.state.status {
            AgentStatus::Unreachable(reason) if !self.state.is_owed => Intent::Fail(reason),
            _ => Intent::Wait,
        }
    }

    fn along_arrows(&mut self, field: &FlowField, aim: IVec2, distance: f32) -> Way {
        let (grid, walker, tile) = (self.around.grid, &*self.walker, self.walker.tile());
        let mut room = f32::INFINITY;
        if walker.stopping_distance() > SWING {
            let onward = |tile: &IVec2| match field.heading(grid, *tile)?.0 {
                Heading::Toward(next) => Some(next),
                _ => None,
            };
            let tiles = std::iter::successors(Some(aim), onward).take(MOST_ARROWS);
            room = room_along(tiles.map(|tile| walker.toward(tile)), walker.foresight());
        }
        // Where costs vary, each arrow is one tile long. Heading for each centre would make a zigzag.
        let is_free = aim.chebyshev_distance(tile) == 1 && walker.walls.is_open_all_round();
        let aim = if is_free { 2 * aim - tile } else { aim };
        let offset = walker.toward(aim);
        let remaining = (distance - (aim - tile).as_vec2().length() + offset.length()).max(0.0);
        Way { room, remaining, ..Way::toward(offset) }
    }

    fn back_away(&mut self, goal: Entity, field: &FlowField) -> Intent {
        let (grid, tile) = (self.around.grid, self.walker.tile());
        if let Some(missing) = field.unreached_beside(grid, tile).filter(|tile| field.failure(*tile).is_none()) {
            self.report(Report::Wants(goal, self.walker.mover, missing));
        }
        self.decide_within(0.5 / self.walker.max_speed);
        match field.away(grid, tile) {
            Some(aim) => Intent::Go(Way::toward(self.walker.toward(aim))),
            None => self.rest_in_band(true),
        }
    }
}
