//! One agent's tick: decide, accelerate, give way, slide along walls.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    Agent, AgentMotion, AgentStatus, Arrived, Course, FollowFlow, KeepDistance, LinkReached, MoveFailed, MoveTo,
    Obstructed,
    contact::Contact,
    course::Need,
    events::Report,
    follow::{self, Intent, Next},
    walls::{MAX_MOVE, Walls},
};
use crate::{
    flow::FlowFields,
    grid::{Exceptions, Ground, NavGrid, Obstacle, Patches, floor},
    rules::Mover,
    search::{NoRoute, breakables, footholds},
};

/// An agent reads its field on each new tile, and otherwise every so many ticks.
pub(super) const READ_TICKS: u32 = 16;
/// Progress is timed in the tiles that an agent could have walked. After so many without any, one
/// that touches an agent that has arrived joins it, and any other is stuck.
const SETTLE_AFTER: f32 = 6.0;
const STUCK_AFTER: f32 = 24.0;
/// A resting agent ignores pushes that would move it by less than this part of its radius a tick.
/// It starts out less firm, so that a crowd can spread, and gets there after about 20 s of jostling.
const FRICTION: f32 = 0.04;
/// The most parts that a tick is cut into for a fast agent.
const MAX_PARTS: f32 = 512.0;

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Walker {
    pub entity: Entity,
    pub agent: &'static Agent,
    pub transform: &'static mut Transform,
    pub motion: &'static mut AgentMotion,
    pub status: &'static mut AgentStatus,
    pub path: Option<(&'static MoveTo, &'static mut Course)>,
    pub follow: Option<&'static FollowFlow>,
    pub keep: Option<&'static KeepDistance>,
    pub is_obstacle: Has<Obstacle>,
}

/// What all agents read.
pub(super) struct Stage<'a> {
    pub grid: &'a NavGrid,
    pub fields: &'a FlowFields,
    pub seconds: f32,
    pub tick: u32,
}

/// One agent during its step. Lengths are in tiles.
struct Step<'a, 'w, 's, R> {
    stage: &'a Stage<'a>,
    walker: &'a mut WalkerItem<'w, 's>,
    ground: Ground<'a>,
    mover: Mover,
    contact: Contact,
    at: Vec2,
    status: AgentStatus,
    report: R,
}

/// Moves an agent. Returns whether anything about it is still changing.
#[inline]
pub(super) fn step(
    stage: &Stage,
    walker: &mut WalkerItem,
    contact: Option<Contact>,
    report: impl FnMut(Report),
) -> bool {
    let Some(contact) = contact else {
        if walker.status.set_if_neq(AgentStatus::Invalid) {
            warn!(
                "agent {} stands still: its position is not finite, or a number is out of range in {:?}",
                walker.entity, walker.agent
            );
        }
        walker.motion.velocity = Vec2::ZERO;
        return false;
    };
    let (mapping, agent) = (&stage.grid.mapping, walker.agent);
    let mover = agent.mover(mapping);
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

    let start = mapping.to_tiles(mover, mapping.position(walker.transform.translation));
    let mut step = Step { stage, status: *walker.status, walker, ground, mover, contact, at: start, report };
    let fastest =
        agent.max_speed + if step.walker.motion.knock == Vec2::ZERO { 0.0 } else { step.walker.motion.knock.length() };
    let parts = (fastest / mapping.tile_size() * stage.seconds / MAX_MOVE + 1.0).min(MAX_PARTS) as u32;
    let mut jumped = Vec2::ZERO;
    for _ in 0..parts {
        jumped += step.advance(stage.seconds / parts as f32);
        step.contact.push = Vec2::ZERO;
    }

    let Step { at, status, .. } = step;
    let position = mapping.to_world(mover, at);
    // Rounding on the way back to world units must not put it over the border of its tile.
    let moved = at != start
        && (floor(mapping.to_tiles(mover, position)) == floor(at) || ground.is_open(mapping.tile_for(mover, position)));
    walker.motion.velocity =
        if moved { (at - jumped - start) * mapping.tile_size() / stage.seconds } else { Vec2::ZERO };
    if moved && agent.moves_transform {
        walker.transform.translation = mapping.moved_to(walker.transform.translation, position);
    }
    walker.status.set_if_neq(status) || moved || status.is_active() || status == AgentStatus::Waiting
}

impl<R: FnMut(Report)> Step<'_, '_, '_, R> {
    /// Moves by at most [`MAX_MOVE`]. Returns how far a link took it.
    #[inline]
    fn advance(&mut self, seconds: f32) -> Vec2 {
        let (agent, per_unit) = (self.walker.agent, 1.0 / self.stage.grid.mapping.tile_size());
        let tile = floor(self.at).clamp(NavGrid::BOUNDS.min - 64, NavGrid::BOUNDS.max + 64);
        let slot = self.ground.slot_near(self.walker.motion.inner.slot, tile);
        self.walker.motion.inner.slot = slot;
        let board = self.ground.board(slot);
        let mut speed = (agent.max_speed * per_unit).min(MAX_MOVE / seconds);
        if !board.is_open(tile) {
            // The game may carry it over anything on its way along a link.
            if !matches!(self.status, AgentStatus::AtLink(_)) {
                self.walk_out(tile, speed * seconds);
            }
            return Vec2::ZERO;
        }
        if agent.slowed_by_terrain && board.cost(tile) > 1.0 {
            speed /= board.cost(tile);
        }

        let intent = self.decide(tile);
        let next = self.judge(intent, speed * seconds);
        let (mut wanted, mut facing, acceleration) = (Vec2::ZERO, Vec2::ZERO, agent.acceleration * per_unit);
        match next {
            Next::Go { aim, brake } => {
                facing = (aim - self.at).normalize_or_zero();
                let braked = brake.map_or(speed, |gap| speed.min((1.8 * acceleration * gap).sqrt()).min(gap / seconds));
                wanted = facing * braked;
            }
            Next::Link(_, to) if agent.teleports && agent.moves_transform && self.ground.is_open(to) => {
                let jump = to.as_vec2() + 0.5 - self.at;
                (self.at, self.status) = (to.as_vec2() + 0.5, AgentStatus::Moving);
                return jump;
            }
            _ => {}
        }
        let motion = &mut *self.walker.motion;
        motion.inner.facing = facing;
        motion.inner.drive =
            clamp_length(motion.inner.drive + clamp_length(wanted - motion.inner.drive, acceleration * seconds), speed);

        // It slows behind those in its way, so that pressure does not build up through a crowd, and
        // steps round them: to its right if they are dead ahead.
        let Contact { push, ahead, left, .. } = self.contact;
        let dodge = -facing.perp() * ((left + 0.15 * ahead) * 3.0).clamp(-0.45, 0.45) * speed;
        let mut offset = (motion.inner.drive * (1.3 - 3.0 * ahead).clamp(0.0, 1.0) + dodge) * seconds;
        let pace = (self.stage.seconds * 60.0).min(1.0);
        if agent.mass.is_finite() {
            offset += clamp_length(push * pace, 1.5 * speed * seconds);
        }
        let mut limit = speed * seconds;
        if motion.knock != Vec2::ZERO {
            offset += motion.knock * per_unit * seconds;
            limit = (limit + motion.knock.length() * per_unit * seconds).min(MAX_MOVE);
            motion.knock = motion.knock.move_towards(Vec2::ZERO, agent.acceleration * seconds);
        }
        if offset == Vec2::ZERO {
            return Vec2::ZERO;
        }

        let radius = agent.radius * per_unit;
        let margin = (radius - f32::from(self.mover.size - 1) / 2.0).clamp(0.05, 0.45);
        let walls = Walls { tile, open: board.around(tile), moves: self.ground.moves, margin };
        let to = walls.slide(self.at, clamp_length(offset, limit), limit, facing);
        let resting = facing == Vec2::ZERO && motion.inner.drive == Vec2::ZERO && motion.knock == Vec2::ZERO;
        let friction = FRICTION * (0.15 + motion.inner.jostled / 20.0).min(1.0);
        if !resting || to.distance(self.at) > (friction * radius * pace).min(limit / 2.0) {
            motion.inner.jostled = if resting { motion.inner.jostled + seconds } else { 0.0 };
            self.at = to;
        }
        if walls.open != crate::rules::Dirs::ALL
            && facing != Vec2::ZERO
            && self.stage.grid.profile(self.mover.profile).breaks()
        {
            self.notice_breakable(facing, margin);
        }
        Vec2::ZERO
    }

    /// Heads out of the closed tile that it was built over on, or thrown into.
    #[cold]
    fn walk_out(&mut self, tile: IVec2, length: f32) {
        let (has_order, loaded) =
            (self.walker.path.is_some() || self.walker.follow.is_some(), self.stage.grid.is_loaded(tile >> 5));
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
            None if has_order => self.fail(match () {
                () if !self.stage.grid.serves(self.mover) => NoRoute::InvalidMover,
                () if loaded => NoRoute::StartClosed,
                () => NoRoute::NotLoaded,
            }),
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
            walker.motion.inner.party = 0;
            return Intent::halt(Next::Idle);
        };
        let (motion, per_unit) = (&mut *walker.motion, 1.0 / stage.grid.mapping.tile_size());
        let due = tile != motion.inner.tile || (stage.tick ^ (motion.inner.body >> 3)).is_multiple_of(READ_TICKS);
        // One that the game carries along a link keeps to it until it is at the far end.
        let carried = matches!((self.status, motion.inner.arrow), (AgentStatus::AtLink(_), Some(crate::flow::Heading::Link(hop))) if hop.to != tile && stage.grid.link(hop.link).is_some());
        if (due && !carried) || motion.inner.arrow.is_none() {
            let entry = stage.fields.entry(goal, self.mover);
            if !stage.fields.is_goal(goal) || entry.is_some_and(|entry| entry.lost) {
                motion.inner.arrow = None;
                return Intent::halt(Next::Fail(NoRoute::GoalGone));
            }
            let extras = (walker.keep, walker.is_obstacle.then(|| stage.grid.footprint(walker.entity)).flatten());
            let missing =
                entry.map_or(Some(tile), |entry| follow::read_field(stage.grid, &entry.field, tile, extras, motion));
            let failure = missing.zip(entry).and_then(|(tile, entry)| entry.field.failure(tile));
            if let Some(tile) = missing.filter(|_| failure.is_none()) {
                (self.report)(Report::Wants(goal, self.mover, tile));
            }
            if entry.is_none() || motion.inner.arrow.is_none() {
                // A failure stands while the field tries again.
                let earlier = if let AgentStatus::Unreachable(reason) = self.status { Some(reason) } else { None };
                return Intent::halt(failure.or(earlier).map_or(Next::Wait, Next::Fail));
            }
        }
        motion.inner.arrow.map_or(Intent::halt(Next::Wait), |arrow| {
            follow::obey(arrow, motion.remaining.map(|remaining| remaining * per_unit))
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
                    (self.report)(Report::Link(LinkReached { entity, link, to: mapping.stand_on(self.mover, to) }));
                }
            }
        }
        next
    }

    #[inline]
    fn judge_progress(&mut self, go: Next, remaining: f32, stride: f32) -> Next {
        let (motion, keeps_distance) = (&mut *self.walker.motion, self.walker.keep.is_some());
        let inner = &mut motion.inner;
        if self.status == AgentStatus::Arrived {
            // Pushed by others it stays arrived; it sets off when its goal has moved away, or it has been moved.
            let pushed = self.contact.push != Vec2::ZERO;
            let left_behind = remaining > inner.best + if pushed || self.contact.meets_party { 6.0 } else { 1.2 };
            if !left_behind && !keeps_distance {
                inner.best = if pushed { remaining } else { inner.best.min(remaining) };
                return Next::Idle;
            }
        }
        if !self.status.is_active() || remaining < inner.best - 0.2 || remaining > inner.best + 4.0 {
            (inner.best, inner.stall) = (remaining, 0.0);
        }
        inner.stall += stride;
        if self.contact.meets_party && !keeps_distance {
            // Waiting in a queue does not count: the time runs from when it meets its party.
            if self.status == AgentStatus::Stuck || inner.stall > SETTLE_AFTER + 2.0 * stride + 1.0 {
                inner.stall = SETTLE_AFTER / 2.0;
            }
            if inner.stall > SETTLE_AFTER && self.walker.path.as_ref().is_none_or(|(_, course)| course.is_current()) {
                self.arrive(self.walker.path.as_ref().is_some_and(|(_, course)| course.route.partial), remaining);
                return Next::Idle;
            }
        }
        let stuck = inner.stall > STUCK_AFTER
            && (self.status == AgentStatus::Stuck || motion.velocity.length() < 0.25 * self.walker.agent.max_speed);
        if let Some((_, course)) = &mut self.walker.path
            && !matches!(self.status, AgentStatus::Obstructed(_))
            && (inner.stall - stride) % STUCK_AFTER < SETTLE_AFTER / 2.0
            && inner.stall % STUCK_AFTER >= SETTLE_AFTER / 2.0
            && course.ahead().first().is_none_or(|next| self.ground.line_cost(floor(self.at), *next).is_none())
        {
            course.want(Need::Fresh);
        }
        let obstructed = matches!(self.status, AgentStatus::Obstructed(obstacle) if inner.stall > stride && self.stage.grid.footprint(obstacle).is_some());
        if !obstructed {
            self.status = if stuck { AgentStatus::Stuck } else { AgentStatus::Moving };
        }
        go
    }

    fn arrive(&mut self, partial: bool, remaining: f32) {
        self.walker.motion.inner.best = remaining;
        if std::mem::replace(&mut self.status, AgentStatus::Arrived) != AgentStatus::Arrived {
            let queued = self.walker.path.as_ref().map_or(0, |(order, _)| order.queue.len());
            (self.report)(Report::Arrived(Arrived { entity: self.walker.entity, partial, queued }));
        }
    }

    fn fail(&mut self, reason: NoRoute) {
        if !matches!(std::mem::replace(&mut self.status, AgentStatus::Unreachable(reason)), AgentStatus::Unreachable(_))
        {
            (self.report)(Report::Failed(MoveFailed { entity: self.walker.entity, reason }));
        }
    }

    /// Reports the breakable obstacle that it is walking into, if any.
    #[cold]
    fn notice_breakable(&mut self, facing: Vec2, margin: f32) {
        if matches!(self.status, AgentStatus::Obstructed(_)) || self.walker.motion.inner.stall < 1.5 {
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
            (self.report)(Report::Obstructed(Obstructed { entity: self.walker.entity, obstacle }));
        }
    }
}

#[inline(always)]
fn clamp_length(vector: Vec2, most: f32) -> Vec2 {
    let squared = vector.length_squared();
    if squared > most * most { vector * (most / squared.sqrt()) } else { vector }
}
