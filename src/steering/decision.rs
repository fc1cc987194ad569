//! An agent's decisions: where to head from the tile that it is on.

use std::cmp::Ordering;

use bevy::prelude::*;

use super::{
    AgentStatus,
    batch::Walker,
    body::Body,
    events::Report,
    follow::Next,
    separation::Contact,
    step::StepContext,
    stride::{Plan, Slice, within},
    walls::Walls,
};
use crate::{
    grid::{
        Ground, NavGrid, OverriddenBoards, Overrides, chunk_of,
        coords::{grown, single},
        floor, tiles_of, walk,
    },
    rules::{Dirs, Mover},
    search::NoRoute,
};

/// About how many tiles an agent in the open goes on without deciding.
const LEEWAY: f32 = 2.9;
/// With others so much [in its way](Contact::ahead), an agent looks for room to pass.
const HINDERED: f32 = 0.1;
/// How far an agent [leans](Plan::lean) as a rule, and toward room.
const KEEP_RIGHT: i8 = 15;
const SEEK_ROOM: i8 = 35;
/// An agent that is not going anywhere, or only keeps its distance, weighs this part of its mass, and so gives way.
const IDLE_MASS: f32 = 0.25;

/// What comes of deciding. Points are in tiles.
pub(super) enum Outcome {
    /// There is a new [`Plan`] to carry out.
    Planned,
    /// It is in a closed tile, where no plan holds, and has got this far on its way out.
    WalkedOut(Vec2),
    Teleported(Vec2),
    /// Its position or its numbers make no sense.
    Invalid,
}

pub(super) struct Decision<'a, 'w> {
    pub context: &'a StepContext<'a>,
    pub walker: &'a mut Walker<'w>,
    pub ground: Ground<'a>,
    pub mover: Mover,
    pub contact: Contact,
    pub at: Vec2,
    pub status: AgentStatus,
}

/// Renews the plan and the status of an agent at `at`.
#[inline(always)]
pub(super) fn decide(context: &StepContext, walker: &mut Walker, at: Vec2, contact: Contact, slice: Slice) -> Outcome {
    if !(at.x.abs() < 1e9 && at.y.abs() < 1e9 && walker.agent.is_sound()) {
        return refuse(walker);
    }
    let mover = Mover { profile: walker.agent.profile, size: walker.plan.size };
    let (mut ground, mut overridden) = (context.grid.solid_ground(mover), None);
    let own = walker.is_obstacle.then_some(walker.entity);
    let ignore = walker.path.as_ref().map_or(own, |(order, _)| order.options_for(own).ignore);
    if ignore.is_some() {
        let overridden: &mut OverriddenBoards = overridden.insert(OverriddenBoards::default());
        overridden.reset(ground, Overrides { ignore, closed: None });
        ground = ground.with_overrides(overridden);
    }
    let mut decision = Decision { context, status: *walker.status, walker, ground, mover, contact, at };
    let (outcome, status) = (decision.run(slice), decision.status);
    let order_known = decision.walker.path.as_ref().is_none_or(|(_, course)| !course.order_unseen);
    if order_known && std::mem::take(&mut decision.walker.state.reordered) && status == *decision.walker.status {
        decision.report_outcome();
    }
    if *walker.status != status || status == AgentStatus::Waiting {
        context.stay_awake();
    }
    *walker.status = status;
    let (agent, plan, state) = (walker.agent, &mut *walker.plan, &*walker.state);
    // Those that arrived where a goal used to be are not the crowd at it.
    let arrival_group =
        state.arrival_group.wrapping_add(if walker.follow.is_some() { state.goal_moves << 1 } else { 0 });
    // Rows take turns, so that a crowd that was spawned at once does not decide all at once.
    let turn = (plan.walls.tile().y as u32).wrapping_sub(context.tick) & (context.period - 1);
    plan.expires = context.tick.wrapping_add(context.period + turn);
    plan.active = status.is_active();
    *walker.body = Body {
        at,
        radius: within(plan.radius, 1e-3, 1e3),
        mass: within(agent.mass * if plan.active && walker.keep.is_none() { 1.0 } else { IDLE_MASS }, 1e-9, 1e9),
        layers: agent.layers,
        avoids: agent.avoids,
        facing: plan.facing,
        // One that keeps its distance is not at the goal, and must not be taken for the crowd there.
        arrival_group: arrival_group
            | u32::from(arrival_group != 0 && status == AgentStatus::Arrived && walker.keep.is_none()),
        number: walker.body.number,
    };
    outcome
}

/// The points that lie on some tiles.
fn span(tiles: IRect) -> Rect {
    Rect { min: tiles.min.as_vec2(), max: (tiles.max + 1).as_vec2() }
}

#[cold]
fn refuse(walker: &mut Walker) -> Outcome {
    if *walker.status != AgentStatus::Invalid {
        *walker.status = AgentStatus::Invalid;
        warn!(
            "agent {} stands still: its position is not finite, or a number is out of range in {:?}",
            walker.entity, walker.agent
        );
    }
    walker.plan.steady = false;
    walker.plan.active = false;
    *walker.body = Body::default();
    Outcome::Invalid
}

impl Decision<'_, '_> {
    #[inline]
    fn run(&mut self, slice: Slice) -> Outcome {
        let (agent, state, old) = (self.walker.agent, &mut *self.walker.state, *self.walker.plan);
        let tile = floor(self.at).clamp(NavGrid::BOUNDS.min - 64, NavGrid::BOUNDS.max + 64);
        state.slot = self.ground.slot_near(state.slot, tile);
        self.walker.plan.steady = false;
        let board = self.ground.board(state.slot);
        if !board.is_open(tile) {
            // The game may carry it over anything on its way along a link.
            if !matches!(self.status, AgentStatus::AtLink(_)) {
                self.walk_out(tile, slice.top_stride(old.max_speed));
            }
            return Outcome::WalkedOut(self.at);
        }
        let margin = (old.radius - f32::from(self.mover.size - 1) / 2.0).clamp(0.05, 0.45);
        let walls = Walls { open: board.around(tile), moves: self.ground.moves, margin, area: span(single(tile)) };
        let top_speed = old.max_speed / if agent.slowed_by_terrain { board.cost(tile).max(1.0) } else { 1.0 };
        let mut plan = Plan {
            walls,
            facing: Vec2::ZERO,
            speed: top_speed.min(1e9),
            top_speed,
            lean: KEEP_RIGHT,
            reckoning: false,
            ..old
        };

        let intent = self.intent(tile);
        match self.judge(intent, slice.top_stride(top_speed)) {
            Next::Go { aim, brake } => {
                plan.facing = (aim - self.at).normalize_or_zero();
                if let Some(gap) = brake {
                    plan.speed = plan.speed.min((1.8 * plan.acceleration * gap).sqrt()).min(gap / slice.seconds);
                }
                if self.contact.ahead > HINDERED {
                    plan.lean = self.lean(plan.facing);
                }
                // In the open, with its aim far off, the next few tiles would tell it nothing new.
                if aim.distance_squared(self.at) > 64.0 && self.walker.keep.is_none() {
                    let ahead = tile + (plan.facing * LEEWAY).as_ivec2();
                    let lane = grown(IRect::from_corners(tile, ahead), 1, 1).intersect(tiles_of(chunk_of(tile)));
                    if board.is_plain(lane) {
                        plan.walls.area = span(lane);
                        plan.reckoning = self.walker.path.is_none();
                    }
                }
                if walls.open != Dirs::ALL && self.context.grid.profile(self.mover.profile).breaks() {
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
        *self.walker.plan = plan;
        Outcome::Planned
    }

    /// Toward the side with fewer walls, so that a crowd takes a corner in many lanes.
    fn lean(&self, facing: Vec2) -> i8 {
        let is_open = |offset: Vec2| {
            let tile = floor(self.at + offset);
            i8::from(self.ground.board(self.ground.slot_near(self.walker.state.slot, tile)).is_open(tile))
        };
        let room = |side: Vec2| [3.0, 8.0].map(|far| is_open((facing + side * 0.6) * far)).iter().sum::<i8>();
        let (right, left) = (room(-facing.perp()), room(facing.perp()));
        match right.cmp(&left) {
            // Before a wall that it means to break, a crowd would drift along it.
            Ordering::Equal
                if self.walker.motion.stall > 1.0 && self.context.grid.profile(self.mover.profile).breaks() =>
            {
                0
            }
            Ordering::Equal => KEEP_RIGHT,
            order => SEEK_ROOM * order as i8,
        }
    }

    /// Heads out of the closed tile that it was built over on, or thrown into.
    #[cold]
    fn walk_out(&mut self, tile: IVec2, length: f32) {
        let (has_order, loaded) =
            (self.walker.path.is_some() || self.walker.follow.is_some(), self.context.grid.is_loaded(chunk_of(tile)));
        if !has_order && !self.walker.agent.mass.is_finite() {
            return;
        }
        let planned = self.walker.path.as_ref().and_then(|(_, course)| course.ahead().first().copied());
        let exits = if loaded { self.ground.footholds(tile) } else { default() };
        let distance = |exit: IVec2| if Some(exit) == planned { 0.0 } else { (exit.as_vec2() + 0.5).distance(self.at) };
        match exits.into_iter().map(|(exit, _)| exit).min_by(|a, b| distance(*a).total_cmp(&distance(*b))) {
            Some(exit) => {
                // A tile at a time, since a line from off the centre might clip another wall.
                let next = walk(tile, exit).next().map_or(exit, |(next, _)| next);
                self.at = self.at.move_towards(next.as_vec2() + 0.5, length);
                if matches!(self.status, AgentStatus::Unreachable(NoRoute::StartClosed | NoRoute::NotLoaded)) {
                    self.status = AgentStatus::Waiting;
                }
            }
            None if has_order && !self.context.grid.serves(self.mover) => self.fail(NoRoute::InvalidMover),
            None if has_order => self.fail(if loaded { NoRoute::StartClosed } else { NoRoute::NotLoaded }),
            None => self.status = AgentStatus::Idle,
        }
    }

    pub fn report(&self, report: Report) {
        self.context.report(self.walker.body, self.walker.entity, report);
    }
}
