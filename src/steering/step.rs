//! The simulation: a tick is cut into steps, and in each every agent that is awake decides, avoids and moves.
//! It needs no `App`.

use std::time::Duration;

use bevy::{math::prelude::*, utils::default};
use fearless_simd::{Level, Simd, dispatch};
use prefetch_index::prefetch_index;

use super::{
    avoid::{GROUP, avoid},
    crowd::{Body, Crowd, Index, Neighbours, Outline, State, Walker},
    decide::{Outbox, Surroundings, decide},
    movement::{Obstacles, advance},
};
use crate::{flow::FlowFields, grid::NavGrid, parallel::in_batches};

/// A tick is cut into steps no longer than this. Longer ones are cheaper, and let agents overlap more. Where ticks
/// are much shorter, agents steer only this often, since a crowd flows differently the more often they do.
const STEP: Duration = Duration::from_millis(18);
/// But into no more than take so many agents through a step each, so that a slow frame does not make the next slower
/// without bound. Past that, steps get longer, up to a limit; and past that, agents fall behind the clock.
const MOST_AGENT_STEPS: usize = 300_000;
const MOST_STEPS: [usize; 2] = [2, 128];
const LONGEST_STEP: Duration = Duration::from_millis(100);
/// How often agents are sorted, and look for their neighbours.
const SORT_PERIOD: Duration = Duration::from_millis(64);
/// They are sorted sooner when over one in so many have come or jumped.
const STRAYS: usize = 64;
/// An agent that is on the move wakes those whom it may touch within this time, or is within its radius of.
const WAKE_SECONDS: f32 = 0.3;
/// How many agents go through each stage together, while they are in the cache.
const BATCH: usize = 256;

/// One step of a tick.
#[derive(Clone, Copy)]
struct Step {
    length: Duration,
    /// For how long agents decide and avoid in it. Zero if they keep to what they did in the last.
    period: Duration,
    is_first: bool,
    is_last: bool,
}

impl Crowd {
    pub(super) fn tick(&mut self, grid: &NavGrid, fields: &FlowFields, delta: Duration) {
        let most = (MOST_AGENT_STEPS / self.awake_count.max(1)).clamp(MOST_STEPS[0], MOST_STEPS[1]);
        let count = delta.as_nanos().div_ceil(STEP.as_nanos()).min(most as u128) as u32;
        for number in 0..count {
            let length = (delta / count).min(LONGEST_STEP);
            let is_turn = self.steer_in < length / 2 || self.steer_in.is_zero();
            let period = if is_turn {
                length * (STEP.as_nanos() / length.as_nanos().max(1)).max(1) as u32
            } else {
                Duration::ZERO
            };
            let step = Step { length, period, is_first: number == 0, is_last: number + 1 == count };
            let is_due = self.sort_in.is_zero() || self.index.strays.len() * STRAYS > self.len();
            if is_due && (self.awake_count > 0 || !self.index.freed.is_empty()) {
                self.doze_off();
                self.sort();
                self.wake_disturbed();
                self.find_neighbours(SORT_PERIOD.as_secs_f32() / 2.0);
                self.wake_neighbours();
                self.sort_in = SORT_PERIOD;
            } else {
                self.wake_disturbed();
            }
            if self.awake_count == 0 {
                (self.sort_in, self.steer_in) = (Duration::ZERO, Duration::ZERO);
                return;
            }
            self.step(grid, fields, step);
            self.now += length;
            self.steer_in = if is_turn { period } else { self.steer_in }.saturating_sub(length);
            self.sort_in = self.sort_in.saturating_sub(length);
        }
    }

    fn doze_off(&mut self) {
        for place in std::mem::take(&mut self.drowsy) {
            if self.awake[place] && self.walkers[place].is_at_rest() {
                self.awake[place] = false;
                self.awake_count -= 1;
            }
        }
    }

    fn wake_disturbed(&mut self) {
        let mut disturbed = std::mem::take(&mut self.disturbed);
        disturbed.sort_unstable_by_key(|(center, half)| (center.0.to_array(), half.to_array().map(f32::to_bits)));
        disturbed.dedup();
        for (center, half) in disturbed {
            let is_within = |walker: &Walker| (walker.at - center).abs().cmple(half + walker.radius).all();
            let near: Vec<_> = self.index.near(center, half).filter(|place| is_within(&self.walkers[*place])).collect();
            near.into_iter().for_each(|place| self.rouse(place));
        }
    }

    fn wake_neighbours(&mut self) {
        if self.awake_count == self.len() {
            return;
        }
        let mut woken = Vec::new();
        for (place, _) in self.awake.iter().enumerate().filter(|(_, awake)| **awake) {
            let (walker, Neighbours { places, count, .. }) = (&self.walkers[place], &self.neighbours[place]);
            let speed = (walker.velocity + walker.knock).length();
            let reach = if walker.has_aim() || speed > 0.0 { walker.radius + speed * WAKE_SECONDS } else { 0.0 };
            let is_near = |other: &usize| {
                let body = &self.bodies[*other];
                body.offset_from(walker.at).length() < body.radius() + walker.radius + reach
            };
            let is_woken = |other: &usize| !self.awake[*other] && is_near(other);
            if !walker.has_aim() && walker.was_still {
                continue;
            } else if walker.avoids == u32::MAX {
                woken.extend(places[..usize::from(*count)].iter().map(|other| *other as usize).filter(is_woken));
            } else {
                // Those whom it does not avoid are not its neighbours, and may yet avoid it.
                let near = self.index.near(walker.at, Vec2::splat(walker.radius + reach)).filter(is_woken);
                woken.extend(near.filter(|other| self.bodies[*other].avoids() & walker.layers != 0));
            }
        }
        woken.into_iter().for_each(|place| self.wake(place));
    }

    fn step(&mut self, grid: &NavGrid, fields: &FlowFields, step: Step) {
        let mut keys = std::mem::take(&mut self.index.next_keys);
        self.next_bodies.resize(keys.len(), default());
        self.outlines.resize(keys.len(), default());
        let Self { index, targets, bodies, signals, numbers, .. } = self;
        let (has_claims, now, seconds) = (self.claims > 0, self.now, step.period.as_secs_f32());
        let surroundings =
            Surroundings { grid, fields, targets, index, bodies, signals, numbers, has_claims, now, seconds };
        let agents =
            self.walkers.chunks_mut(BATCH).zip(self.states.chunks_mut(BATCH)).zip(self.neighbours.chunks_mut(BATCH));
        let shown = self.next_bodies.chunks_mut(BATCH).zip(keys.chunks_mut(BATCH)).zip(self.outlines.chunks_mut(BATCH));
        let batches = self.awake.chunks(BATCH).zip((0..).step_by(BATCH)).zip(agents.zip(shown));
        let batches = batches.filter(|((awake, _), _)| awake.contains(&true));
        let batches = batches.map(|((awake, first), (((walkers, states), neighbours), ((bodies, keys), outlines)))| {
            Batch { first, awake, walkers, states, neighbours, bodies, keys, outlines, outcome: default() }
        });
        let mut batches: Vec<_> = batches.collect();
        in_batches(&mut batches, 2, |_, batches| {
            for batch in batches {
                batch.decide(&surroundings, step);
                dispatch!(Level::new(), simd => batch.avoid_and_move(simd, &surroundings, step));
                batch.show(step);
            }
        });
        let outcomes: Vec<_> = batches.into_iter().map(|batch| (batch.first, batch.outcome)).collect();
        self.index.next_keys = keys;
        self.publish(outcomes);
    }

    /// Only now do agents see what the others have done in this step, so the order among them plays no part.
    fn publish(&mut self, outcomes: Vec<(usize, Outcome)>) {
        if outcomes.len() == self.bodies.len().div_ceil(BATCH) {
            std::mem::swap(&mut self.bodies, &mut self.next_bodies);
        } else {
            for places in outcomes.iter().map(|(first, _)| *first..self.next_bodies.len().min(first + BATCH)) {
                self.bodies[places.clone()].copy_from_slice(&self.next_bodies[places]);
            }
        }
        self.drowsy.clear();
        for solid in 0..2 {
            let furthest = outcomes.iter().map(|(_, outcome)| outcome.drift[solid]).fold(0.0, f32::max);
            self.index.drift[solid] += furthest.sqrt() + std::mem::take(&mut self.index.nudged[solid]);
        }
        for (_, Outcome { outbox, drowsy, .. }) in outcomes {
            self.drowsy.extend(drowsy);
            outbox.signals.into_iter().for_each(|(place, signal)| self.set_signal(place, signal));
            outbox.needs.into_iter().for_each(|(place, need)| self.want(place, need));
            outbox.held_up.into_iter().for_each(|place| self.hold_up(place));
            outbox.jumps.into_iter().for_each(|place| self.stray(place));
            self.reports.extend(outbox.reports.into_iter().map(|(place, report)| (self.numbers[place], report)));
        }
    }
}

/// Agents at consecutive places.
struct Batch<'a> {
    first: usize,
    awake: &'a [bool],
    walkers: &'a mut [Walker],
    states: &'a mut [Box<State>],
    neighbours: &'a mut [Neighbours],
    bodies: &'a mut [Body],
    keys: &'a mut [u64],
    outlines: &'a mut [Outline],
    outcome: Outcome,
}

#[derive(Default)]
struct Outcome {
    outbox: Outbox,
    /// The square of the longest move, as in [`Index::drift`].
    drift: [f32; 2],
    drowsy: Vec<usize>,
}

impl Batch<'_> {
    fn decide(&mut self, surroundings: &Surroundings, step: Step) {
        let (mut due, mut count) = ([0_u8; BATCH], 0);
        for (member, (walker, awake)) in self.walkers.iter_mut().zip(self.awake).enumerate() {
            if step.is_first {
                walker.was_still = walker.walked == Vec2::ZERO;
                (walker.walked, walker.jumped) = (Vec2::ZERO, false);
            }
            due[count % BATCH] = member as u8;
            count += usize::from(*awake & (walker.due_in <= 0.0) & !step.period.is_zero());
            walker.due_in -= surroundings.seconds;
        }
        let members = due[..count].iter().map(|member| usize::from(*member));
        self.outcome.outbox.signals.reserve(count);
        for member in members.clone() {
            self.states[member].prefetch();
            prefetch_index(surroundings.signals, self.first + member);
            self.neighbours[member]
                .places
                .iter()
                .for_each(|other| prefetch_index(surroundings.signals, *other as usize));
        }
        for member in members {
            let agent = (&mut self.walkers[member], &mut *self.states[member], &self.neighbours[member]);
            decide(surroundings, self.first + member, agent, &mut self.outcome.outbox);
        }
    }

    fn show(&mut self, step: Step) {
        for (member, walker) in self.walkers.iter().enumerate() {
            (self.bodies[member], self.keys[member]) = (walker.body(self.first + member), Index::key(walker));
            if step.is_last {
                self.outlines[member] = walker.outline();
            }
            if walker.drowsy && self.awake[member] {
                self.outcome.drowsy.push(self.first + member);
            }
        }
    }

    #[inline(always)]
    fn avoid_and_move<S: Simd>(&mut self, simd: S, surroundings: &Surroundings, step: Step) {
        let &Surroundings { grid, index, bodies, seconds, .. } = surroundings;
        let (obstacles, length) = (Obstacles { grid, index, bodies }, step.length.as_secs_f32());
        for (neighbours, _) in self.neighbours.iter_mut().zip(self.awake).filter(|(_, awake)| !**awake) {
            *neighbours = Neighbours { range: neighbours.range, ..default() };
        }
        let groups = self.walkers.chunks_mut(GROUP).zip(self.neighbours.chunks(GROUP)).zip(self.awake.chunks(GROUP));
        for (((walkers, neighbours), awake), first) in groups.zip((self.first..).step_by(GROUP)) {
            if !step.period.is_zero() && awake.contains(&true) {
                avoid(simd, (first, walkers, neighbours), bodies, seconds);
            }
            for (lane, walker) in walkers.iter_mut().enumerate().filter(|(lane, _)| awake[*lane]) {
                let moved = advance((first + lane, walker, &neighbours[lane]), &obstacles, length);
                walker.walked += moved;
                let drift = &mut self.outcome.drift[usize::from(walker.solid)];
                *drift = drift.max(moved.length_squared());
                if step.is_last && !walker.moves_transform {
                    // The game will say where it has got to.
                    walker.shift(-walker.walked);
                    Walker::on_ground(grid.solid_ground(walker.mover), walker.ignore, |ground| {
                        walker.look_round(ground)
                    });
                }
            }
        }
    }
}
