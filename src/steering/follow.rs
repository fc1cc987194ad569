//! What an agent means to do next, and how one on a flow field decides that.

use bevy::prelude::*;

use super::{
    AgentMotion, AgentStatus, FollowFlow, KeepDistance, agent::DecisionState, decision::Decision, events::Report,
};
use crate::{
    flow::{Aim, FlowField, Heading},
    grid::{
        LinkId, NavGrid,
        coords::{grown, points},
    },
    search::NoRoute,
};

/// In tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Next {
    Idle,
    Wait,
    Fail(NoRoute),
    /// Head for a point, and be able to stop within `brake`.
    Go {
        aim: Vec2,
        brake: Option<f32>,
    },
    Link(LinkId, IVec2),
    Rest {
        partial: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Intent {
    pub next: Next,
    /// In tiles.
    pub remaining: Option<f32>,
}

impl Intent {
    pub fn halt(next: Next) -> Self {
        Self { next, remaining: None }
    }
}

impl Decision<'_, '_> {
    /// What its order tells it to do on a tile.
    #[inline]
    pub fn intent(&mut self, tile: IVec2) -> Intent {
        let (context, walker) = (self.context, &mut *self.walker);
        if let Some((_, course)) = &mut walker.path {
            return course.intent(&self.ground, self.at, self.contact.ahead);
        }
        let Some(&FollowFlow(goal)) = walker.follow else {
            walker.state.arrival_group = 0;
            return Intent::halt(if walker.state.goal_despawned { Next::Fail(NoRoute::GoalGone) } else { Next::Idle });
        };
        let (motion, state) = (&mut *walker.motion, &mut *walker.state);
        let due = tile != state.tile
            || state.version != context.fields.version
            || walker.keep.is_some()
            || walker.is_obstacle;
        // One that the game carries along a link keeps to it until it is at the far end.
        let carried = match (self.status, state.arrow) {
            (AgentStatus::AtLink(link), Some(Heading::Link(edge))) => {
                edge.to != tile && context.grid.link(link).is_some()
            }
            _ => false,
        };
        if (due && !carried) || state.arrow.is_none() {
            state.version = context.fields.version;
            let entry = context.fields.entry(goal, self.mover);
            if entry.map_or_else(|| !context.fields.is_goal(goal), |entry| entry.aim == Aim::Lost) {
                state.arrow = None;
                return Intent::halt(Next::Fail(NoRoute::GoalGone));
            }
            let extras = (walker.keep, walker.is_obstacle.then(|| context.grid.footprint(walker.entity)).flatten());
            let missing =
                entry.map_or(Some(tile), |entry| read_field(context.grid, &entry.field, tile, extras, motion, state));
            let failure = missing.zip(entry).and_then(|(tile, entry)| entry.field.failure(tile));
            if let Some(tile) = missing.filter(|_| failure.is_none()) {
                context.report(walker.body, walker.entity, Report::Wants(goal, self.mover, tile));
            }
            if entry.is_none() || state.arrow.is_none() {
                // A failure stands while the field tries again.
                let earlier = if let AgentStatus::Unreachable(reason) = self.status { Some(reason) } else { None };
                return Intent::halt(failure.or(earlier).map_or(Next::Wait, Next::Fail));
            }
        }
        state.arrow.map_or(Intent::halt(Next::Wait), |arrow| {
            obey(arrow, motion.remaining.map(|remaining| remaining / context.grid.mapping.tile_size()))
        })
    }
}

/// Reads a field on one tile. Returns the tile that the field should grow to, if any.
fn read_field(
    grid: &NavGrid,
    field: &FlowField,
    tile: IVec2,
    (keep, own_footprint): (Option<&KeepDistance>, Option<IRect>),
    motion: &mut AgentMotion,
    state: &mut DecisionState,
) -> Option<IVec2> {
    let mut reading = field.heading(grid, tile);
    let mut missing = reading.is_none().then_some(tile);
    // An agent that is an obstacle itself has no arrow under it, and reads those around it.
    if let Some(footprint) = own_footprint {
        let reach = field.mover().reach();
        let ring = || points(grown(footprint, reach, reach));
        let best = ring()
            .filter_map(|tile| Some((field.distance(tile)? + (tile - footprint.center()).as_vec2().length(), tile)));
        reading = best.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(distance, tile)| match field.heading(grid, tile) {
            Some((stay @ Heading::Stay { .. }, _)) => (stay, 0.0),
            _ => (Heading::Toward(tile), distance),
        });
        missing = ring().find(|tile| reading.is_none() && grid.is_open(field.mover(), *tile));
    }
    if let Some((keep, (heading, distance))) = keep.zip(reading.as_mut()) {
        let world = *distance * grid.mapping.tile_size();
        if world < keep.min {
            missing = field.unreached_beside(grid, tile);
            *heading = field.away(grid, tile).map_or(Heading::Stay { partial: true }, Heading::Toward);
        } else if world <= keep.max {
            *heading = Heading::Stay { partial: false };
        }
    }
    state.tile = tile;
    state.goal_moves = field.goal_moves();
    state.arrow = reading.map(|(heading, _)| heading);
    motion.remaining = reading.map(|(_, distance)| distance * grid.mapping.tile_size());
    missing
}

/// What an arrow tells an agent with `remaining` tiles to go.
#[inline]
fn obey(arrow: Heading, remaining: Option<f32>) -> Intent {
    let next = match arrow {
        Heading::Stay { partial } => Next::Rest { partial },
        Heading::Toward(tile) => Next::Go { aim: tile.as_vec2() + 0.5, brake: None },
        Heading::Link(edge) => Next::Link(edge.link, edge.to),
    };
    Intent { next, remaining }
}
