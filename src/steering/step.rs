//! The agents' tick. Each thinks only when something has changed for it, and otherwise keeps to its plan.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy::{ecs::system::SystemChangeTick, prelude::*, utils::Parallel};

use super::{
    Crowd,
    body::Body,
    events::Report,
    ranks::Thinned,
    stride::{Plan, Slice, stride},
    think::{Outcome, think},
    troop::Troop,
    walls::MAX_MOVE,
};
use crate::{
    flow::FlowFields,
    grid::{NavGrid, Revision, chunk_of, corner_shift, floor, ones},
    rules::Mover,
};

/// An agent that stays on its tile thinks every so many ticks, on its turn, and more often if ticks
/// are long. It skips a turn that comes too soon after a thought.
pub(super) const THINK_TICKS: u32 = 16;
/// The most parts that a tick is cut into for a fast agent.
const MAX_PARTS: f32 = 512.0;
/// How many agents go through each loop together: a bit each in a `u32`.
const SQUAD: usize = 32;

/// The ticks between an agent's turns to think: about a quarter of a second, and a power of two.
pub(super) fn think_period(tick_seconds: f32) -> u32 {
    1 << ((0.35 / tick_seconds) as u32).clamp(1, THINK_TICKS).ilog2()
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
pub(super) struct Stage<'a> {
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
    /// See [`think_period`].
    pub period: u32,
    pub change_ticks: SystemChangeTick,
    /// Each with its agent's number, which gives the same order on every machine.
    pub reports: &'a Parallel<Vec<((u32, Entity), Report)>>,
    /// Whether anything about any agent is still changing.
    pub restless: AtomicBool,
}

impl Stage<'_> {
    pub fn report(&self, body: &Body, entity: Entity, report: Report) {
        self.reports.borrow_local_mut().push(((body.number, entity), report));
    }

    #[inline]
    pub fn note_unrest(&self) {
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

/// Moves a troop.
pub(super) fn step(stage: &Stage, troop: &mut Troop) {
    let count = troop.entities.len();
    (0..count).step_by(SQUAD).for_each(|first| step_squad(stage, troop, first..count.min(first + SQUAD)));
    troop.measure();
}

/// One short loop after another: the processor overlaps many turns of a short loop, which it cannot
/// do with a long one. A big crowd does not fit in its caches, so each starts to load for a later one.
fn step_squad(stage: &Stage, troop: &mut Troop, squad: Range<usize>) {
    let (ways, crowd) = (&mut [Way::default(); SQUAD][..squad.len()], stage.crowd);
    let members = |set: u32| ones(set).map(|member| (member as usize, squad.start + member as usize));
    troop.bodies[squad.clone()].iter().for_each(|body| crowd.prefetch_contact(body));
    let mut due = begin(stage, troop, squad.clone(), ways);
    members(due).for_each(|(_, number)| troop.prefetch_mind(number));

    for (member, number) in members(!due & (u32::MAX >> (SQUAD - squad.len()))) {
        troop.prefetch_motion(number + SQUAD);
        let (plan, contact, way) = (&troop.plans[number], crowd.contact(&troop.bodies[number]), &mut ways[member]);
        if plan.active & contact.meets_party {
            due |= 1 << member;
        } else {
            way.end = stride(plan, &mut troop.motions[number], way.start, contact, stage.slice);
        }
    }
    for (member, number) in members(due) {
        troop.prefetch_motion(number + SQUAD);
        think_and_stride(stage, troop, number, &mut ways[member]);
    }
    finish(stage, troop, squad, ways);
}

/// Finds where the agents stand, and returns those that need more than one stride on their plan.
#[inline(always)]
fn begin(stage: &Stage, troop: &mut Troop, squad: Range<usize>, ways: &mut [Way]) -> u32 {
    let (mapping, slice, mut due) = (stage.grid.mapping, stage.slice, 0);
    let (last_run, this_run) = (stage.change_ticks.last_run(), stage.change_ticks.this_run());
    let (transforms, motions, plans) =
        (&troop.transforms[squad.clone()], &troop.motions[squad.clone()], &mut troop.plans[squad.clone()]);
    let minds = if troop.have_parents { &troop.minds[squad.clone()] } else { &[] };
    for (number, changed) in troop.agents_changed[squad.clone()].iter().enumerate() {
        let plan = &mut plans[number];
        if changed.is_newer_than(last_run, this_run) || !plan.steady || stage.remapped {
            plan.adopt(&troop.agents[squad.start + number], &mapping);
        }
        let mut translation = transforms[number].translation;
        if let Some(frame) = minds.get(number).and_then(|mind| mind.frame.as_ref()) {
            translation = frame.to_world.transform_point3(translation);
        }
        let start = mapping.to_tiles(plan.stance(), mapping.position(translation));
        ways[number].start = start;
        let is_fast = (plan.max_speed * slice.seconds > MAX_MOVE) | (motions[number].knock != Vec2::ZERO);
        due |= u32::from(is_outdated(stage, plan, start) | is_fast) << number;
    }
    due
}

#[inline(always)]
fn is_outdated(stage: &Stage, plan: &Plan, at: Vec2) -> bool {
    !plan.holds(at) | (stage.tick.wrapping_sub(plan.expires) as i32 >= 0) | stage.edited.may_concern(plan)
}

/// Takes one agent through the tick, in as many parts as its speed calls for.
#[inline(never)]
fn think_and_stride(stage: &Stage, troop: &mut Troop, number: usize, way: &mut Way) {
    let (mut walker, mut slice, mut parts) = (troop.walker(number), stage.slice, 1);
    let (mut contact, status) = (*stage.crowd.contact(walker.body), *walker.status);
    let mut due = is_outdated(stage, walker.plan, way.start) | (walker.plan.active & contact.meets_party);
    let knock = slice.mapping.vector_to_tiles(walker.motion.knock).abs().element_sum();
    let travel = (walker.plan.max_speed + knock) * slice.seconds;
    if travel > MAX_MOVE {
        parts = (travel / MAX_MOVE + 1.0).min(MAX_PARTS) as u32;
        (slice.seconds, contact.push) = (slice.seconds / parts as f32, contact.push / parts as f32);
    }
    way.end = way.start;
    for _ in 0..parts {
        due |= !walker.plan.holds(way.end);
        match if due { think(stage, &mut walker, way.end, contact, slice) } else { Outcome::Planned } {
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
        troop.statuses_changed[number] = stage.change_ticks.this_run();
    }
}

/// Tells the game and the crowd how the agents have moved.
#[inline(always)]
fn finish(stage: &Stage, troop: &mut Troop, squad: Range<usize>, ways: &[Way]) {
    let (mapping, now, mut restless) = (stage.grid.mapping, stage.change_ticks.this_run(), false);
    let (transforms, changed) = (&mut troop.transforms[squad.clone()], &mut troop.transforms_changed[squad.clone()]);
    let (plans, motions, bodies) =
        (&troop.plans[squad.clone()], &mut troop.motions[squad.clone()], &mut troop.bodies[squad.clone()]);
    let minds = if troop.have_parents { &troop.minds[squad.clone()] } else { &[] };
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
        motion.velocity = mapping.vector_to_world(walked) / stage.slice.seconds;
        // Until it next reads its field, what remains follows from its own progress.
        if let Some(remaining) = &mut motion.remaining {
            *remaining -= walked.dot(plan.facing) * mapping.tile_size() * f32::from(plan.reckoning);
        }
        if plan.moves_transform {
            let translation = &mut transforms[number].translation;
            *translation = match minds.get(number).and_then(|mind| mind.frame.as_ref()) {
                None => mapping.moved_to(*translation, position),
                Some(frame) => frame
                    .to_parent
                    .transform_point3(mapping.moved_to(frame.to_world.transform_point3(*translation), position)),
            };
            changed[number] = now;
        }
    }
    if restless {
        stage.note_unrest();
    }
}
