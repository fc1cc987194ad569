//! An agent's decisions: where to head from the tile that it is on.

use bevy::prelude::*;

use super::{
    AgentStatus, FollowFlow,
    contact::Contact,
    events::Report,
    follow::{self, Intent, Next},
    step::{Stage, WalkerItem},
    stride::{Plan, Slice},
    walls::Walls,
};
use crate::{
    flow::Heading,
    grid::{Exceptions, Ground, NavGrid, Patches, chunk_of, floor},
    rules::{Dirs, Mover},
    search::{NoRoute, footholds},
};

/// How many tiles an agent in the open goes on without thinking.
const LEEWAY: i32 = 2;

/// What comes of thinking. Points are in tiles.
pub(super) enum Outcome {
    /// There is a new [`Plan`] to carry out.
    Planned,
    /// It is in a closed tile, where no plan holds, and has got this far on its way out.
    WalkedOut(Vec2),
    Teleported(Vec2),
}

pub(super) struct Thought<'a, 'w, 's> {
    pub stage: &'a Stage<'a>,
    pub walker: &'a mut WalkerItem<'w, 's>,
    pub ground: Ground<'a>,
    pub mover: Mover,
    pub contact: Contact,
    pub at: Vec2,
    pub status: AgentStatus,
}

/// Renews the plan and the status of an agent at `at`.
#[inline(never)]
pub(super) fn think(
    stage: &Stage,
    walker: &mut WalkerItem,
    mover: Mover,
    at: Vec2,
    contact: Contact,
    slice: Slice,
) -> Outcome {
    let (mut ground, mut patches) = (stage.grid.solid_ground(mover), None);
    let ignore = walker
        .path
        .as_ref()
        .and_then(|(order, _)| order.options.ignore)
        .or(walker.is_obstacle.then_some(walker.entity));
    if ignore.is_some() {
        let patches: &mut Patches = patches.insert(Patches::default());
        patches.reset(ground, Exceptions { ignore, closed: None });
        ground = ground.patched(patches);
    }
    let mut thought = Thought { stage, status: *walker.status, walker, ground, mover, contact, at };
    let (outcome, status) = (thought.run(slice), thought.status);
    if walker.status.set_if_neq(status) || status == AgentStatus::Waiting {
        stage.note_unrest();
    }
    outcome
}

impl Thought<'_, '_, '_> {
    #[inline]
    fn run(&mut self, slice: Slice) -> Outcome {
        let (agent, mind) = (self.walker.agent, &mut *self.walker.mind);
        let tile = floor(self.at).clamp(NavGrid::BOUNDS.min - 64, NavGrid::BOUNDS.max + 64);
        (mind.slot, self.walker.motion.plan.steady) = (self.ground.slot_near(mind.slot, tile), false);
        let board = self.ground.board(mind.slot);
        if !board.is_open(tile) {
            // The game may carry it over anything on its way along a link.
            if !matches!(self.status, AgentStatus::AtLink(_)) {
                self.walk_out(tile, slice.top_stride(agent, 1.0));
            }
            return Outcome::WalkedOut(self.at);
        }
        let margin = (agent.radius * slice.per_unit - f32::from(self.mover.size - 1) / 2.0).clamp(0.05, 0.45);
        let walls = Walls { tile, open: board.around(tile), moves: self.ground.moves, margin, leeway: 0.0 };
        let ease = if agent.slowed_by_terrain && board.cost(tile) > 1.0 { 1.0 / board.cost(tile) } else { 1.0 };
        let mut plan = Plan { walls, mover: self.mover, ease, brake: f32::INFINITY, ..default() };

        let intent = self.decide(tile);
        match self.judge(intent, slice.top_stride(agent, ease)) {
            Next::Go { aim, brake } => {
                plan.facing = (aim - self.at).normalize_or_zero();
                let in_time =
                    |gap: f32| (1.8 * agent.acceleration * slice.per_unit * gap).sqrt().min(gap / slice.seconds);
                plan.brake = brake.map_or(f32::INFINITY, in_time);
                // In the open, with its aim far off, the next few tiles would tell it nothing new.
                if aim.distance_squared(self.at) > 64.0
                    && self.walker.keep.is_none()
                    && board.is_plain_around(tile, LEEWAY + 1)
                {
                    plan.walls.leeway = LEEWAY as f32;
                }
                if walls.open != Dirs::ALL && self.stage.grid.profile(self.mover.profile).breaks() {
                    self.notice_breakable(plan.facing, margin);
                }
            }
            Next::Link(_, to) if agent.teleports && agent.moves_transform && self.ground.is_open(to) => {
                self.status = AgentStatus::Moving;
                return Outcome::Teleported(to.as_vec2() + 0.5);
            }
            _ => {}
        }
        let settled =
            matches!(self.status, AgentStatus::Moving | AgentStatus::Stuck | AgentStatus::Arrived | AgentStatus::Idle);
        plan.steady = settled && self.walker.path.is_none() && !self.walker.is_obstacle;
        plan.party =
            self.walker.mind.party | u32::from(self.walker.mind.party != 0 && self.status == AgentStatus::Arrived);
        self.walker.motion.plan = plan;
        Outcome::Planned
    }

    /// Heads out of the closed tile that it was built over on, or thrown into.
    #[cold]
    fn walk_out(&mut self, tile: IVec2, length: f32) {
        let (has_order, loaded) =
            (self.walker.path.is_some() || self.walker.follow.is_some(), self.stage.grid.is_loaded(chunk_of(tile)));
        if !has_order && !self.walker.agent.mass.is_finite() {
            return;
        }
        let planned = self.walker.path.as_ref().and_then(|(_, course)| course.ahead().first().copied());
        let exits = if loaded { footholds(self.ground, tile) } else { default() };
        let distance = |exit: IVec2| if Some(exit) == planned { 0.0 } else { (exit.as_vec2() + 0.5).distance(self.at) };
        match exits.into_iter().map(|(exit, _)| exit).min_by(|a, b| distance(*a).total_cmp(&distance(*b))) {
            Some(exit) => {
                self.at = self.at.move_towards(exit.as_vec2() + 0.5, length);
                if matches!(self.status, AgentStatus::Unreachable(NoRoute::StartClosed | NoRoute::NotLoaded)) {
                    self.status = AgentStatus::Waiting;
                }
            }
            None if has_order && !self.stage.grid.serves(self.mover) => self.fail(NoRoute::InvalidMover),
            None if has_order => self.fail(if loaded { NoRoute::StartClosed } else { NoRoute::NotLoaded }),
            None => self.status = AgentStatus::Idle,
        }
    }

    #[inline]
    fn decide(&mut self, tile: IVec2) -> Intent {
        let (stage, walker) = (self.stage, &mut *self.walker);
        if let Some((_, course)) = &mut walker.path {
            return course.intent(&self.ground, self.at, self.contact.ahead);
        }
        let Some(&FollowFlow(goal)) = walker.follow else {
            walker.mind.party = 0;
            return Intent::halt(Next::Idle);
        };
        let (motion, mind) = (&mut *walker.motion, &mut *walker.mind);
        let due =
            tile != mind.tile || mind.version != stage.fields.version || walker.keep.is_some() || walker.is_obstacle;
        // One that the game carries along a link keeps to it until it is at the far end.
        let carried = match (self.status, mind.arrow) {
            (AgentStatus::AtLink(link), Some(Heading::Link(hop))) => hop.to != tile && stage.grid.link(link).is_some(),
            _ => false,
        };
        if (due && !carried) || mind.arrow.is_none() {
            mind.version = stage.fields.version;
            let entry = stage.fields.entry(goal, self.mover);
            if entry.map_or_else(|| !stage.fields.is_goal(goal), |entry| entry.lost) {
                mind.arrow = None;
                return Intent::halt(Next::Fail(NoRoute::GoalGone));
            }
            let extras = (walker.keep, walker.is_obstacle.then(|| stage.grid.footprint(walker.entity)).flatten());
            let missing = entry
                .map_or(Some(tile), |entry| follow::read_field(stage.grid, &entry.field, tile, extras, motion, mind));
            let failure = missing.zip(entry).and_then(|(tile, entry)| entry.field.failure(tile));
            if let Some(tile) = missing.filter(|_| failure.is_none()) {
                stage.report((walker.presence.number, walker.entity), Report::Wants(goal, self.mover, tile));
            }
            if entry.is_none() || mind.arrow.is_none() {
                // A failure stands while the field tries again.
                let earlier = if let AgentStatus::Unreachable(reason) = self.status { Some(reason) } else { None };
                return Intent::halt(failure.or(earlier).map_or(Next::Wait, Next::Fail));
            }
        }
        mind.arrow.map_or(Intent::halt(Next::Wait), |arrow| {
            follow::obey(arrow, motion.remaining.map(|remaining| remaining * stage.slice.per_unit))
        })
    }

    pub fn report(&self, report: Report) {
        self.stage.report((self.walker.presence.number, self.walker.entity), report);
    }
}
