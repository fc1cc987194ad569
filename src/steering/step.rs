//! One agent's tick. It thinks only when something has changed for it, and otherwise keeps to its plan.

use std::sync::atomic::{AtomicBool, Ordering};

use bevy::{ecs::query::QueryData, prelude::*, utils::Parallel};

use super::{
    Agent, AgentMotion, AgentStatus, Course, FollowFlow, KeepDistance, MoveTo,
    agent::Mind,
    contact::Contact,
    crowd::{Body, Presence},
    events::Report,
    stride::{Slice, stride, within},
    think::{Outcome, think},
    walls::MAX_MOVE,
};
use crate::{
    flow::FlowFields,
    grid::{NavGrid, Obstacle, Revision, chunk_of, corner_shift, floor},
    rules::Mover,
};

/// An agent thinks on each new tile, and otherwise every so many ticks.
pub(super) const THINK_TICKS: u32 = 16;
/// An agent that is not going anywhere weighs this part of its mass, and so gives way.
const IDLE_MASS: f32 = 0.25;
/// The most parts that a tick is cut into for a fast agent.
const MAX_PARTS: f32 = 512.0;

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Walker {
    pub entity: Entity,
    pub agent: &'static Agent,
    pub transform: &'static mut Transform,
    pub motion: &'static mut AgentMotion,
    pub mind: &'static mut Mind,
    pub presence: &'static mut Presence,
    pub status: &'static mut AgentStatus,
    pub path: Option<(&'static MoveTo, &'static mut Course)>,
    pub follow: Option<&'static FollowFlow>,
    pub keep: Option<&'static KeepDistance>,
    pub is_obstacle: Has<Obstacle>,
}

impl WalkerItem<'_, '_> {
    /// A copy for the rare calls that are not inlined, so that the item itself can stay in registers.
    #[inline(always)]
    fn lend(&mut self) -> WalkerItem<'_, '_> {
        WalkerItem {
            transform: self.transform.reborrow(),
            motion: self.motion.reborrow(),
            mind: self.mind.reborrow(),
            presence: self.presence.reborrow(),
            status: self.status.reborrow(),
            path: self.path.as_mut().map(|(order, course)| (*order, course.reborrow())),
            ..*self
        }
    }
}

/// The chunks that were edited since the last tick, and some that were not.
pub(super) struct Edited([u64; 64]);

impl Edited {
    pub fn since(grid: &NavGrid, then: Revision) -> Self {
        let Some(chunks) = grid.chunks_changed(then, Mover::MAX_REACH, |_| true) else { return Self([u64::MAX; 64]) };
        let mut rows = [0; 64];
        chunks.into_iter().for_each(|chunk| rows[chunk.y as usize % 64] |= 1 << (chunk.x & 63));
        Self(rows)
    }

    #[inline]
    fn may_hold(&self, chunk: IVec2) -> bool {
        (self.0[chunk.y as usize % 64] >> (chunk.x & 63)) & 1 == 1
    }
}

/// What all agents share.
pub(super) struct Stage<'a> {
    pub grid: &'a NavGrid,
    pub fields: &'a FlowFields,
    pub edited: Edited,
    /// The whole tick.
    pub slice: Slice,
    pub tick: u32,
    /// Each with its agent's number, which gives the same order on every machine.
    pub reports: &'a Parallel<Vec<((u32, Entity), Report)>>,
    /// Whether anything about any agent is still changing.
    pub restless: AtomicBool,
}

impl Stage<'_> {
    pub fn report(&self, agent: (u32, Entity), report: Report) {
        self.reports.borrow_local_mut().push((agent, report));
    }

    #[inline]
    pub fn note_unrest(&self) {
        // Writing only once keeps the threads from fighting over it.
        if !self.restless.load(Ordering::Relaxed) {
            self.restless.store(true, Ordering::Relaxed);
        }
    }
}

/// Moves an agent.
#[inline(always)]
pub(super) fn step(stage: &Stage, walker: &mut WalkerItem, mut contact: Contact) {
    let (mapping, agent, mut slice) = (&stage.grid.mapping, walker.agent, stage.slice);
    let (mover, active) = (agent.mover(mapping), walker.status.is_active());
    let start = mapping.to_tiles(mover, mapping.position(walker.transform.translation));

    if !(start.x.abs() < 1e9 && start.y.abs() < 1e9 && agent.is_sound()) {
        return refuse(&mut walker.lend());
    }

    let (motion, mut parts) = (&*walker.motion, 1);
    let travel = (agent.max_speed + motion.knock.abs().element_sum()) * slice.per_unit * slice.seconds;
    if travel > MAX_MOVE {
        parts = (travel / MAX_MOVE + 1.0).min(MAX_PARTS) as u32;
        (slice.seconds, contact.push) = (slice.seconds / parts as f32, contact.push / parts as f32);
    }
    let (plan, turn) = (&motion.plan, (stage.tick ^ (walker.presence.number >> 6)).is_multiple_of(THINK_TICKS));
    let mut due = turn
        | (plan.mover != mover)
        | (active & contact.meets_party)
        | stage.edited.may_hold(chunk_of(plan.walls.tile));

    let (mut at, mut jumped) = (start, Vec2::ZERO);
    for _ in 0..parts {
        let plan = &walker.motion.plan;
        let outcome = if due | !plan.steady | !plan.walls.holds(at) {
            think(stage, &mut walker.lend(), mover, at, contact, slice)
        } else {
            Outcome::Planned
        };
        match outcome {
            Outcome::Planned => at = stride(agent, &mut walker.motion, at, &contact, slice),
            Outcome::WalkedOut(to) => at = to,
            Outcome::Teleported(to) => (at, jumped) = (to, jumped + to - at),
        }
        due = false;
    }

    let (position, walls) = (mapping.to_world(mover, at), &walker.motion.plan.walls);
    // Rounding on the way back to world units must not put it over the border of its tile.
    let moved = at != start && (walls.is_open_all_round() || floor(mapping.to_tiles(mover, position)) == floor(at));
    walker.motion.velocity =
        if moved { (at - jumped - start) * (mapping.tile_size() / stage.slice.seconds) } else { Vec2::ZERO };
    // Until it next reads its field, what remains follows from its own progress.
    if walker.motion.plan.walls.leeway > 0.0 && walker.path.is_none() {
        let progress = walker.motion.velocity.dot(walker.motion.plan.facing) * stage.slice.seconds;
        walker.motion.remaining = walker.motion.remaining.map(|remaining| remaining - progress);
    }
    if moved && agent.moves_transform {
        walker.transform.translation = mapping.moved_to(walker.transform.translation, position);
    }
    walker.presence.bypass_change_detection().body = Body {
        at: if moved { at } else { start } + corner_shift(mover),
        radius: within(agent.radius * slice.per_unit, 1e-3, 1e3),
        mass: within(agent.mass * if active { 1.0 } else { IDLE_MASS }, 1e-9, 1e9),
        layers: agent.layers,
        avoids: agent.avoids,
        facing: walker.motion.plan.facing,
        party: walker.motion.plan.party,
    };
    if moved || active {
        stage.note_unrest();
    }
}

#[cold]
fn refuse(walker: &mut WalkerItem) {
    if walker.status.set_if_neq(AgentStatus::Invalid) {
        warn!(
            "agent {} stands still: its position is not finite, or a number is out of range in {:?}",
            walker.entity, walker.agent
        );
    }
    (walker.motion.velocity, walker.motion.plan.steady) = (Vec2::ZERO, false);
    walker.presence.body = Body::default();
}
