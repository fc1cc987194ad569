//! An agent's status: when it has arrived, is stuck, or stands before something to break.

use bevy::prelude::*;

use super::{
    AgentStatus, Arrived, LinkReached, MoveFailed, Obstructed,
    course::Need,
    decision::Decision,
    events::Report,
    follow::{Intent, Next},
};
use crate::{grid::floor, search::NoRoute};

/// Progress is timed in the tiles that an agent could have walked. After so many without any, one
/// that touches an agent that has arrived joins it, and any other is stuck.
const SETTLE_AFTER: f32 = 6.0;
const STUCK_AFTER: f32 = 24.0;

impl Decision<'_, '_> {
    /// Sets the status, and decides between going on and resting. `stride` is how far it can walk now.
    #[inline]
    pub fn judge(&mut self, Intent { next, remaining }: Intent, stride: f32) -> Next {
        let (entity, mapping) = (self.walker.entity, &self.context.grid.mapping);
        if self.walker.follow.is_none() || remaining.is_none() {
            self.walker.motion.remaining = remaining.map(|remaining| remaining * mapping.tile_size());
        }
        match next {
            Next::Go { aim, .. } => return self.judge_progress(next, aim, remaining.unwrap_or(0.0), stride),
            Next::Idle => self.status = AgentStatus::Idle,
            Next::Wait => self.status = AgentStatus::Waiting,
            Next::Fail(reason) => self.fail(reason),
            Next::Rest { partial } => self.arrive(partial, remaining.unwrap_or(0.0)),
            Next::Link(link, to) => {
                if self.status != AgentStatus::AtLink(link) {
                    self.status = AgentStatus::AtLink(link);
                    self.report(Report::Link(LinkReached { entity, link, to: mapping.position_for(self.mover, to) }));
                }
            }
        }
        next
    }

    #[inline]
    fn judge_progress(&mut self, go: Next, aim: Vec2, remaining: f32, stride: f32) -> Next {
        let steps_up = self.status == AgentStatus::Arrived && self.sees_gap(aim);
        let (motion, keeps_distance) = (&mut *self.walker.motion, self.walker.keep.is_some());
        let state = &mut *self.walker.state;
        if self.status == AgentStatus::Arrived {
            // Pushed by others it stays arrived; it sets off when its goal has moved, or the game has moved it.
            let pushed = self.contact.push != Vec2::ZERO;
            let left_behind = remaining > state.best + if pushed || self.contact.meets_group { 6.0 } else { 1.2 };
            if !left_behind && !steps_up && !keeps_distance && state.goal_moves == state.arrived_after {
                state.best = if pushed { remaining } else { state.best.min(remaining) };
                return Next::Idle;
            }
        }
        if !self.status.is_active() || remaining < state.best - 0.2 || remaining > state.best + 4.0 {
            state.best = remaining;
            motion.stall = 0.0;
        }
        if self.contact.meets_group && !keeps_distance {
            // Waiting in a queue does not count: the time runs from when it meets its arrival group.
            if self.status == AgentStatus::Stuck || motion.stall > SETTLE_AFTER + 2.0 * stride + 1.0 {
                motion.stall = SETTLE_AFTER / 2.0;
            }
            if motion.stall > SETTLE_AFTER && self.walker.path.as_mut().is_none_or(|(_, course)| course.may_end()) {
                self.arrive(self.ends_short(), remaining);
                return Next::Idle;
            }
        }
        let stuck = motion.stall > STUCK_AFTER
            && (self.status == AgentStatus::Stuck || motion.velocity.length() < 0.25 * self.walker.agent.max_speed);
        // Now and then, one that gets no further checks that it has not been pushed round a corner.
        if let Some((_, course)) = &mut self.walker.path
            && !matches!(self.status, AgentStatus::Obstructed(_))
            && (motion.stall - stride) % STUCK_AFTER < SETTLE_AFTER / 2.0
            && motion.stall % STUCK_AFTER >= SETTLE_AFTER / 2.0
            && course.ahead().first().is_none_or(|next| self.ground.line_cost(floor(self.at), *next).is_none())
        {
            course.want(Need::Fresh);
        }
        let stands = |obstacle| self.context.grid.footprint(obstacle).is_some();
        let obstructed = motion.stall > stride && matches!(self.status, AgentStatus::Obstructed(wall) if stands(wall));
        if !obstructed {
            self.status = if stuck { AgentStatus::Stuck } else { AgentStatus::Moving };
        }
        go
    }

    fn sees_gap(&self, aim: Vec2) -> bool {
        let (context, body) = (self.context, &*self.walker.body);
        let has_turn = self.walker.path.is_none() || context.tick.is_multiple_of(context.period);
        has_turn
            && context.thinned.contains(body.arrival_group)
            && context.crowd.has_gap_before(body, (aim - self.at).normalize_or_zero())
    }

    /// Whether its way leads only as near to its goal as can be.
    fn ends_short(&self) -> bool {
        let field = self.walker.follow.and_then(|follow| self.context.fields.entry(follow.0, self.mover));
        let on_field = field.is_some_and(|entry| entry.field.ends_short(self.context.grid, floor(self.at)));
        on_field || self.walker.path.as_ref().is_some_and(|(_, course)| course.route.partial)
    }

    fn arrive(&mut self, partial: bool, remaining: f32) {
        let state = &mut *self.walker.state;
        state.best = remaining;
        state.arrived_after = state.goal_moves;
        if self.status != AgentStatus::Arrived {
            self.status = AgentStatus::Arrived;
            state.fell_short = partial;
            self.report_outcome();
        }
    }

    pub fn fail(&mut self, reason: NoRoute) {
        let is_news = !matches!(self.status, AgentStatus::Unreachable(_));
        self.status = AgentStatus::Unreachable(reason);
        if is_news {
            self.report_outcome();
        }
    }

    /// Tells the game how its order has ended, if it has.
    pub fn report_outcome(&self) {
        let (entity, partial) = (self.walker.entity, self.walker.state.fell_short);
        let queued = self.walker.path.as_ref().map_or(0, |(order, _)| order.queue.len());
        match self.status {
            AgentStatus::Arrived => self.report(Report::Arrived(Arrived { entity, partial, queued })),
            AgentStatus::Unreachable(reason) => self.report(Report::Failed(MoveFailed { entity, reason })),
            _ => {}
        }
    }

    /// Reports the breakable obstacle that it is walking into, if any.
    #[cold]
    pub fn notice_breakable(&mut self, facing: Vec2, margin: f32) {
        if matches!(self.status, AgentStatus::Obstructed(_)) || self.walker.motion.stall < 1.5 {
            return;
        }
        let reach = facing.signum()
            * (margin + 0.2)
            * Vec2::select(facing.abs().cmpgt(Vec2::splat(0.1)), Vec2::ONE, Vec2::ZERO);
        let planning = self.context.grid.ground(self.mover);
        let tiles = [reach.with_y(0.0), reach.with_x(0.0), reach].map(|offset| floor(self.at + offset));
        let found = tiles
            .into_iter()
            .filter(|tile| !self.ground.is_open(*tile))
            .flat_map(|tile| planning.breakables(tile))
            .next();
        if let Some(obstacle) = found {
            self.status = AgentStatus::Obstructed(obstacle);
            self.report(Report::Obstructed(Obstructed { entity: self.walker.entity, obstacle }));
        }
    }
}
