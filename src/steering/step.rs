//! The agents' tick. Each decides only when something has changed for it, and otherwise keeps to its plan.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy::{ecs::system::SystemChangeTick, prelude::*, utils::Parallel};

use super::{
    Crowd,
    batch::Batch,
    body::Body,
    decision::{Outcome, decide},
    events::Report,
    ranks::Thinned,
    stride::{Plan, Slice, stride},
    walls::MAX_MOVE,
};
use crate::{
    flow::FlowFields,
    grid::{NavGrid, Revision, chunk_of, corner_shift, floor, ones},
    rules::Mover,
};

/// An agent that stays on its tile decides every so many ticks, on its turn, and more often if ticks
/// are long. It skips a turn that comes too soon after a decision.
pub(super) const DECISION_TICKS: u32 = 16;
/// The most parts that a tick is cut into for a fast agent.
const MAX_PARTS: f32 = 512.0;
/// How many agents go through each loop together: a bit each in a `u32`.
const BLOCK: usize = 32;

/// The ticks between an agent's turns to decide: about a quarter of a second, and a power of two.
pub(super) fn decision_period(tick_seconds: f32) -> u32 {
    1 << ((0.35 / tick_seconds) as u32).clamp(1, DECISION_TICKS).ilog2()
}

/// The chunks that were edited since the last tick, and some that were not.
pub(super) struct EditedChunks(Option<[u64; 64]>);

impl EditedChunks {
    pub fn since(grid: &NavGrid, then: Revision) -> Self {
        let Some(chunks) = grid.chunks_changed(then, Mover::MAX_REACH, |_| true) else {
            return Self(Some([u64::MAX; 64]));
        };
        let mut rows = [0; 64];
        chunks.iter().for_each(|chunk| rows[chunk.y as usize % 64] |= 1 << (chunk.x & 63));
        Self((!chunks.is_empty()).then_some(rows))
    }

    #[inline]
    fn may_concern(&self, plan: &Plan) -> bool {
        self.0.as_ref().is_some_and(|rows| {
            let chunk = chunk_of(plan.walls.tile());
            (rows[chunk.y as usize % 64] >> (chunk.x & 63)) & 1 == 1
        })
    }
}

/// What all agents share.
pub(super) struct StepContext<'a> {
    pub grid: &'a NavGrid,
    pub fields: &'a FlowFields,
    pub crowd: &'a Crowd,
    pub thinned: &'a Thinned,
    pub edited: EditedChunks,
    /// Whether the grid's mapping has changed since the last tick.
    pub remapped: bool,
    /// The whole tick.
    pub slice: Slice<'a>,
    pub tick: u32,
    /// See [`decision_period`].
    pub period: u32,
    pub change_ticks: SystemChangeTick,
    /// Each with its agent's number, which gives the same order on every machine.
    pub reports: &'a Parallel<Vec<((u32, Entity), Report)>>,
    /// Whether anything about any agent is still changing.
    pub restless: AtomicBool,
}

impl StepContext<'_> {
    pub fn report(&self, body: &Body, entity: Entity, report: Report) {
        self.reports.borrow_local_mut().push(((body.number, entity), report));
    }

    #[inline]
    pub fn stay_awake(&self) {
        // Writing only once keeps the threads from fighting over it.
        if !self.restless.load(Ordering::Relaxed) {
            self.restless.store(true, Ordering::Relaxed);
        }
    }
}

/// One agent's way in this tick, in tiles.
#[derive(Clone, Copy, Default)]
struct Way {
    start: Vec2,
    end: Vec2,
    /// The part of it that the agent went by links.
    jumped: Vec2,
}

/// Moves a batch.
pub(super) fn step(context: &StepContext, batch: &mut Batch) {
    let count = batch.entities.len();
    (0..count).step_by(BLOCK).for_each(|first| step_block(context, batch, first..count.min(first + BLOCK)));
    batch.measure();
}

/// One short loop after another: the processor overlaps many turns of a short loop, which it cannot
/// do with a long one. A big crowd does not fit in its caches, so each starts to load for a later one.
fn step_block(context: &StepContext, batch: &mut Batch, block: Range<usize>) {
    let (ways, crowd) = (&mut [Way::default(); BLOCK][..block.len()], context.crowd);
    let members = |set: u32| ones(set).map(|member| (member as usize, block.start + member as usize));
    batch.bodies[block.clone()].iter().for_each(|body| crowd.prefetch_contact(body));
    let mut due = begin(context, batch, block.clone(), ways);
    members(due).for_each(|(_, number)| batch.prefetch_state(number));

    for (member, number) in members(!due & (u32::MAX >> (BLOCK - block.len()))) {
        batch.prefetch_motion(number + BLOCK);
        let (plan, contact, way) = (&batch.plans[number], crowd.contact(&batch.bodies[number]), &mut ways[member]);
        if plan.active & contact.meets_group {
            due |= 1 << member;
        } else {
            way.end = stride(plan, &mut batch.motions[number], way.start, contact, context.slice);
        }
    }
    for (member, number) in members(due) {
        batch.prefetch_motion(number + BLOCK);
        decide_and_stride(context, batch, number, &mut ways[member]);
    }
    finish(context, batch, block, ways);
}

/// Finds where the agents stand, and returns those that need more than one stride on their plan.
#[inline(always)]
fn begin(context: &StepContext, batch: &mut Batch, block: Range<usize>, ways: &mut [Way]) -> u32 {
    let (mapping, slice, mut due) = (context.grid.mapping, context.slice, 0);
    let (last_run, this_run) = (context.change_ticks.last_run(), context.change_ticks.this_run());
    let (transforms, motions, plans) =
        (&batch.transforms[block.clone()], &batch.motions[block.clone()], &mut batch.plans[block.clone()]);
    let states = if batch.have_parents { &batch.states[block.clone()] } else { &[] };
    for (number, changed) in batch.agents_changed[block.clone()].iter().enumerate() {
        let plan = &mut plans[number];
        if changed.is_newer_than(last_run, this_run) || !plan.steady || context.remapped {
            plan.adopt(&batch.agents[block.start + number], &mapping);
        }
        let mut translation = transforms[number].translation;
        if let Some(frame) = states.get(number).and_then(|state| state.frame.as_ref()) {
            translation = frame.to_world.transform_point3(translation);
        }
        let start = mapping.to_tiles(plan.stance(), mapping.position(translation));
        ways[number].start = start;
        let is_fast = (plan.max_speed * slice.seconds > MAX_MOVE) | (motions[number].knock != Vec2::ZERO);
        due |= u32::from(is_outdated(context, plan, start) | is_fast) << number;
    }
    due
}

#[inline(always)]
fn is_outdated(context: &StepContext, plan: &Plan, at: Vec2) -> bool {
    !plan.holds(at) | (context.tick.wrapping_sub(plan.expires) as i32 >= 0) | context.edited.may_concern(plan)
}

/// Takes one agent through the tick, in as many parts as its speed calls for.
#[inline(never)]
fn decide_and_stride(context: &StepContext, batch: &mut Batch, number: usize, way: &mut Way) {
    let (mut walker, mut slice, mut parts) = (batch.walker(number), context.slice, 1);
    let (mut contact, status) = (*context.crowd.contact(walker.body), *walker.status);
    let mut due = is_outdated(context, walker.plan, way.start) | (walker.plan.active & contact.meets_group);
    let knock = slice.mapping.vector_to_tiles(walker.motion.knock).abs().element_sum();
    let travel = (walker.plan.max_speed + knock) * slice.seconds;
    if travel > MAX_MOVE {
        parts = (travel / MAX_MOVE + 1.0).min(MAX_PARTS) as u32;
        slice.seconds /= parts as f32;
        contact.push /= parts as f32;
    }
    way.end = way.start;
    for _ in 0..parts {
        due |= !walker.plan.holds(way.end);
        match if due { decide(context, &mut walker, way.end, contact, slice) } else { Outcome::Planned } {
            Outcome::Planned => way.end = stride(walker.plan, walker.motion, way.end, &contact, slice),
            Outcome::WalkedOut(to) => way.end = to,
            Outcome::Teleported(to) => (way.end, way.jumped) = (to, way.jumped + to - way.end),
            Outcome::Invalid => {
                *way = Way::default();
                break;
            }
        }
        due = false;
    }
    if *walker.status != status {
        batch.statuses_changed[number] = context.change_ticks.this_run();
    }
}

/// Tells the game and the crowd how the agents have moved.
#[inline(always)]
fn finish(context: &StepContext, batch: &mut Batch, block: Range<usize>, ways: &[Way]) {
    let (mapping, now, mut restless) = (context.grid.mapping, context.change_ticks.this_run(), false);
    let (transforms, changed) = (&mut batch.transforms[block.clone()], &mut batch.transforms_changed[block.clone()]);
    let (plans, motions, bodies) =
        (&batch.plans[block.clone()], &mut batch.motions[block.clone()], &mut batch.bodies[block.clone()]);
    let states = if batch.have_parents { &batch.states[block.clone()] } else { &[] };
    for (number, &Way { start, end, jumped }) in ways.iter().enumerate() {
        let (plan, motion) = (&plans[number], &mut motions[number]);
        let position = mapping.to_world(plan.stance(), end);
        // Rounding on the way back to world units must not put it over the border of its tile.
        let moved = end != start
            && (plan.walls.is_open_all_round() || floor(mapping.to_tiles(plan.stance(), position)) == floor(end));
        restless |= moved | plan.active;
        bodies[number].at = if moved { end } else { start } + corner_shift(plan.stance());
        if !moved {
            motion.velocity = Vec2::ZERO;
            continue;
        }
        let walked = end - jumped - start;
        motion.velocity = mapping.vector_to_world(walked) / context.slice.seconds;
        // Until it next reads its field, what remains follows from its own progress.
        if let Some(remaining) = &mut motion.remaining {
            *remaining -= walked.dot(plan.facing) * mapping.tile_size() * f32::from(plan.reckoning);
        }
        if plan.moves_transform {
            let translation = &mut transforms[number].translation;
            *translation = match states.get(number).and_then(|state| state.frame.as_ref()) {
                None => mapping.moved_to(*translation, position),
                Some(frame) => frame
                    .to_parent
                    .transform_point3(mapping.moved_to(frame.to_world.transform_point3(*translation), position)),
            };
            changed[number] = now;
        }
    }
    if restless {
        context.stay_awake();
    }
}
