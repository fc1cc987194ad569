//! An agent's decisions: where to head, when it has arrived, and when it is stuck.

use bevy::prelude::*;

use super::{
    AgentStatus, Arrived, FollowFlow, LinkReached, MoveFailed, Obstructed,
    contact::Contact,
    course::Need,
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
    search::{NoRoute, breakables, footholds},
};

/// Progress is timed in the tiles that an agent could have walked. After so many without any, one
/// that touches an agent that has arrived joins it, and any other is stuck.
const SETTLE_AFTER: f32 = 6.0;
const STUCK_AFTER: f32 = 24.0;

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

struct Thought<'a, 'w, 's> {
    stage: &'a Stage<'a>,
    walker: &'a mut WalkerItem<'w, 's>,
    ground: Ground<'a>,
    mover: Mover,
    contact: Contact,
    at: Vec2,
    status: AgentStatus,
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
        let carried = matches!((self.status, mind.arrow), (AgentStatus::AtLink(_), Some(Heading::Link(hop))) if hop.to != tile && stage.grid.link(hop.link).is_some());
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

    /// Sets the status, and decides between going on and resting. `stride` is how far it can walk now.
    #[inline]
    fn judge(&mut self, Intent { next, remaining }: Intent, stride: f32) -> Next {
        let (entity, mapping) = (self.walker.entity, &self.stage.grid.mapping);
        if self.walker.follow.is_none() || remaining.is_none() {
            self.walker.motion.remaining = remaining.map(|remaining| remaining * mapping.tile_size());
        }
        match next {
            Next::Go { .. } => return self.judge_progress(next, remaining.unwrap_or(0.0), stride),
            Next::Idle => self.status = AgentStatus::Idle,
            Next::Wait => self.status = AgentStatus::Waiting,
            Next::Fail(reason) => self.fail(reason),
            Next::Rest { partial } => self.arrive(partial, remaining.unwrap_or(0.0)),
            Next::Link(link, to) => {
                if std::mem::replace(&mut self.status, AgentStatus::AtLink(link)) != AgentStatus::AtLink(link) {
                    self.stage.report(
                        (self.walker.presence.number, self.walker.entity),
                        Report::Link(LinkReached { entity, link, to: mapping.stand_on(self.mover, to) }),
                    );
                }
            }
        }
        next
    }

    #[inline]
    fn judge_progress(&mut self, go: Next, remaining: f32, stride: f32) -> Next {
        let (motion, keeps_distance) = (&mut *self.walker.motion, self.walker.keep.is_some());
        let mind = &mut *self.walker.mind;
        if self.status == AgentStatus::Arrived {
            // Pushed by others it stays arrived; it sets off when its goal has moved away, or it has been moved.
            let pushed = self.contact.push != Vec2::ZERO;
            let left_behind = remaining > mind.best + if pushed || self.contact.meets_party { 6.0 } else { 1.2 };
            if !left_behind && !keeps_distance {
                mind.best = if pushed { remaining } else { mind.best.min(remaining) };
                return Next::Idle;
            }
        }
        if !self.status.is_active() || remaining < mind.best - 0.2 || remaining > mind.best + 4.0 {
            (mind.best, motion.stall) = (remaining, 0.0);
        }
        if self.contact.meets_party && !keeps_distance {
            // Waiting in a queue does not count: the time runs from when it meets its party.
            if self.status == AgentStatus::Stuck || motion.stall > SETTLE_AFTER + 2.0 * stride + 1.0 {
                motion.stall = SETTLE_AFTER / 2.0;
            }
            if motion.stall > SETTLE_AFTER && self.walker.path.as_ref().is_none_or(|(_, course)| course.is_current()) {
                self.arrive(self.walker.path.as_ref().is_some_and(|(_, course)| course.route.partial), remaining);
                return Next::Idle;
            }
        }
        let stuck = motion.stall > STUCK_AFTER
            && (self.status == AgentStatus::Stuck || motion.velocity.length() < 0.25 * self.walker.agent.max_speed);
        if let Some((_, course)) = &mut self.walker.path
            && !matches!(self.status, AgentStatus::Obstructed(_))
            && (motion.stall - stride) % STUCK_AFTER < SETTLE_AFTER / 2.0
            && motion.stall % STUCK_AFTER >= SETTLE_AFTER / 2.0
            && course.ahead().first().is_none_or(|next| self.ground.line_cost(floor(self.at), *next).is_none())
        {
            course.want(Need::Fresh);
        }
        let obstructed = matches!(self.status, AgentStatus::Obstructed(obstacle) if motion.stall > stride && self.stage.grid.footprint(obstacle).is_some());
        if !obstructed {
            self.status = if stuck { AgentStatus::Stuck } else { AgentStatus::Moving };
        }
        go
    }

    fn arrive(&mut self, partial: bool, remaining: f32) {
        self.walker.mind.best = remaining;
        if std::mem::replace(&mut self.status, AgentStatus::Arrived) != AgentStatus::Arrived {
            let queued = self.walker.path.as_ref().map_or(0, |(order, _)| order.queue.len());
            self.stage.report(
                (self.walker.presence.number, self.walker.entity),
                Report::Arrived(Arrived { entity: self.walker.entity, partial, queued }),
            );
        }
    }

    fn fail(&mut self, reason: NoRoute) {
        if !matches!(std::mem::replace(&mut self.status, AgentStatus::Unreachable(reason)), AgentStatus::Unreachable(_))
        {
            self.stage.report(
                (self.walker.presence.number, self.walker.entity),
                Report::Failed(MoveFailed { entity: self.walker.entity, reason }),
            );
        }
    }

    /// Reports the breakable obstacle that it is walking into, if any.
    #[cold]
    fn notice_breakable(&mut self, facing: Vec2, margin: f32) {
        if matches!(self.status, AgentStatus::Obstructed(_)) || self.walker.motion.stall < 1.5 {
            return;
        }
        let reach = facing.signum()
            * (margin + 0.2)
            * Vec2::select(facing.abs().cmpgt(Vec2::splat(0.1)), Vec2::ONE, Vec2::ZERO);
        let planning = self.stage.grid.ground(self.mover);
        let tiles = [reach.with_y(0.0), reach.with_x(0.0), reach].map(|offset| floor(self.at + offset));
        let found = tiles
            .into_iter()
            .filter(|tile| !self.ground.is_open(*tile))
            .flat_map(|tile| breakables(planning, tile))
            .next();
        if let Some(obstacle) = found {
            self.status = AgentStatus::Obstructed(obstacle);
            self.stage.report(
                (self.walker.presence.number, self.walker.entity),
                Report::Obstructed(Obstructed { entity: self.walker.entity, obstacle }),
            );
        }
    }
}
