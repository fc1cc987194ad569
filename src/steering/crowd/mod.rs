//! All that the simulation knows of agents, in arrays of its own. It knows nothing of Bevy's tables, so no
//! marker component can change a result.
//!
//! An agent has a *number*, which lasts, and a *place* in the arrays, which changes with each [sort](index).

mod agenda;
mod course;
mod index;
mod point;
mod sort;
mod state;
mod target;
mod walker;
mod walls;

use std::{collections::VecDeque, time::Duration};

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use self::agenda::Agenda;
pub use self::course::Course;
pub(super) use self::{
    index::{Index, Tier},
    point::Point,
    state::{
        Claim, Crossing, Detour, Need, Order, PathOrder, Pressure, Progress, Rest, RightOfWay, Routing, Sighting,
        Signal, State, Told,
    },
    target::{Shape, Target, TargetId, TargetKey, Targets},
    walker::{Body, Outline, Plan, Walker},
    walls::Walls,
};
use super::{Arrival, events::Report};
use crate::{grid::TileMapping, memory::estimate};

/// How many neighbours an agent heeds: as many as can touch it. More costs time, and moves a crowd no better.
pub(super) const NEIGHBOURS: usize = 6;

/// An agent's nearest neighbours, as of the last sort.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbours {
    /// Nearest first. Past `count` they are its own place.
    pub places: [u32; NEIGHBOURS],
    pub count: u8,
    /// False until it has first looked, after it has woken or jumped.
    pub known: bool,
    /// Whether the nearest is within its radius of touching it.
    pub is_close: bool,
    /// Whether a solid agent may be within its reach.
    pub solids: bool,
    /// How far it looks the next time.
    pub range: f32,
}

/// Finds the agents near a position.
///
/// It knows where they stood when the last tick ended.
#[derive(Resource, Default)]
pub struct Crowd {
    pub(super) mapping: TileMapping,
    /// Behind the roster's in a resource that is new, or has been away.
    pub(super) syncs: u64,
    /// The time that has been simulated, and what remains until agents next steer and are next sorted.
    pub(super) now: Duration,
    pub(super) steer_in: Duration,
    pub(super) sort_in: Duration,
    pub(super) index: Index,
    pub(super) targets: Targets,
    /// Each entity's number.
    roll: EntityHashMap<u32>,
    /// By number.
    pub(super) places: Vec<u32>,
    free_numbers: Vec<u32>,
    // These go by place.
    pub(super) numbers: Vec<u32>,
    pub(super) awake: Vec<bool>,
    pub(super) walkers: Vec<Walker>,
    pub(super) bodies: Vec<Body>,
    pub(super) signals: Vec<Signal>,
    pub(super) neighbours: Vec<Neighbours>,
    #[expect(clippy::vec_box, reason = "a sort moves them")]
    pub(super) states: Vec<Box<State>>,
    /// What the last step has made of those that it moved.
    pub(super) next_bodies: Vec<Body>,
    pub(super) outlines: Vec<Outline>,
    pub(super) drowsy: Vec<usize>,
    /// Room to sort in.
    spare: (Vec<Walker>, Vec<Signal>, Vec<Neighbours>),
    pub(super) awake_count: usize,
    /// How many [signals](Signal) carry a claim.
    pub(super) claims: usize,
    /// Rectangles in which something has changed for those who sleep, by centre and half size.
    pub(super) disturbed: Vec<(Point, Vec2)>,
    /// The most by which the tiles that an agent needs have reached past its radius.
    pub(super) overhang: f32,
    pub(super) agenda: Agenda,
    /// Those who wait for a way round others, first come first.
    pub(super) held_up: VecDeque<u32>,
    /// What the game has yet to hear, with the agents' numbers.
    pub(super) reports: Vec<(u32, Report)>,
}

impl Crowd {
    /// The place of a number that is free.
    const NO_PLACE: u32 = u32::MAX;
    /// When an agent is gone, those within so many of its radii may step into its room.
    const ROOM_RADII: f32 = 4.0;
    /// One that is moved further than this at once has jumped, and has other neighbours.
    const JUMP: f32 = 1.0;

    pub(super) fn new(mapping: TileMapping, syncs: u64) -> Self {
        Self { mapping, syncs, ..default() }
    }

    /// How many agents there are.
    pub fn len(&self) -> usize {
        self.roll.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how many bytes it holds, with the agents' routes.
    pub fn memory(&self) -> usize {
        // Most of its arrays have a spare to be sorted into.
        let arrays = 2 * size_of::<(Walker, Body, Signal, Neighbours, Outline)>() * self.walkers.capacity();
        let state = |place: usize| size_of::<State>() + size_of_val(&*self.states[place].course.route().waypoints);
        arrays + estimate(self.states.len(), state) + self.targets.memory()
    }

    /// The agents whose centres lie within `radius` of a position, each with its own. In world units.
    pub fn within(&self, position: Vec2, radius: f32) -> Vec<(Entity, Vec2)> {
        let (center, radius) = (self.mapping.to_tiles(default(), position), radius / self.mapping.tile_size());
        if !center.is_finite() || radius.is_nan() || radius < 0.0 {
            return Vec::new();
        }
        let is_within = |walker: &Walker| walker.radius > 0.0 && walker.at.tiles().distance(center) <= radius;
        let near = self.index.near(Point::new(center), Vec2::splat(radius));
        let mut places: Vec<_> = near.filter(|place| is_within(&self.walkers[*place])).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| (self.states[place].entity, self.position(&self.walkers[place]))).collect()
    }

    /// In world units.
    #[inline]
    pub(super) fn position(&self, walker: &Walker) -> Vec2 {
        self.mapping.to_world(default(), walker.at.tiles())
    }

    #[inline]
    pub(super) fn place(&self, number: u32) -> Option<usize> {
        self.places.get(number as usize).filter(|place| **place != Self::NO_PLACE).map(|place| *place as usize)
    }

    /// Whether a place has an agent.
    #[inline]
    pub(super) fn is_taken(&self, place: usize) -> bool {
        self.place(self.numbers[place]) == Some(place)
    }

    pub(super) fn place_of(&self, entity: Entity) -> Option<usize> {
        self.place(*self.roll.get(&entity)?)
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.roll.keys().copied()
    }

    /// The places of those who have one of some targets, and pass a test.
    pub(super) fn members(&self, targets: &[TargetId], test: impl Fn(&Self, usize) -> bool) -> Vec<usize> {
        let Some(last) = targets.iter().max() else { return Vec::new() };
        let mut chosen = vec![false; *last as usize + 1];
        targets.iter().for_each(|id| chosen[*id as usize] = true);
        let is_member =
            |place: usize| self.signals[place].target.is_some_and(|id| chosen.get(id as usize) == Some(&true));
        (0..self.signals.len()).filter(|place| test(self, *place) && is_member(*place)).collect()
    }

    /// Adds an agent that has no body yet, and returns its place.
    pub(super) fn add(&mut self, mut state: State) -> usize {
        let (number, place) = (self.free_numbers.pop().unwrap_or(self.places.len() as u32), self.walkers.len());
        self.roll.insert(state.entity, number);
        self.places.resize(self.places.len().max(number as usize + 1), Self::NO_PLACE);
        self.places[number as usize] = place as u32;
        state.progress.decided = self.now;
        self.numbers.push(number);
        self.index.keys.push(Index::NOWHERE);
        self.index.next_keys.push(Index::NOWHERE);
        self.awake.push(false);
        self.walkers.push(Walker { beyond: f32::INFINITY, ..default() });
        self.bodies.push(default());
        self.signals.push(default());
        self.neighbours.push(default());
        self.states.push(Box::new(state));
        place
    }

    /// Its place stays empty until the next sort.
    pub(super) fn remove(&mut self, place: usize) {
        self.set_target(place, None);
        self.leave_room(place);
        self.awake_count -= usize::from(std::mem::take(&mut self.awake[place]));
        self.walkers[place].radius = 0.0;
        self.bodies[place] = Body::default();
        self.set_signal(place, Signal::default());
        self.roll.remove(&self.states[place].entity);
        *self.states[place] = State::new(Entity::PLACEHOLDER, 0);
        self.places[self.numbers[place] as usize] = Self::NO_PLACE;
        self.free_numbers.push(self.numbers[place]);
        self.index.freed.push(place as u32);
        if self.is_empty() {
            // So that the next match does not depend on this one.
            *self = Self::new(self.mapping, self.syncs);
        }
    }

    /// Tells the sleepers round an agent that it will not be there.
    pub(super) fn leave_room(&mut self, place: usize) {
        let Walker { at, radius, .. } = self.walkers[place];
        if radius > 0.0 {
            self.disturbed.push((at, Vec2::splat(Self::ROOM_RADII * radius)));
        }
    }

    /// Moves an agent from outside the simulation.
    pub(super) fn put(&mut self, place: usize, at: Point) {
        let (offset, solid) = (at - self.walkers[place].at, self.walkers[place].solid);
        if offset.length() > Self::JUMP {
            self.leave_room(place);
            self.stray(place);
            // To get back is another arrival.
            self.states[place].told = None;
        } else {
            self.index.nudged[usize::from(solid)] = self.index.nudged[usize::from(solid)].max(offset.length());
            self.walkers[place].shift(offset);
        }
        self.walkers[place].at = at;
        self.show(place);
        self.wake(place);
        self.states[place].progress.resting = 0.0;
    }

    /// Lets the others see what has been done to an agent from outside the simulation.
    pub(super) fn show(&mut self, place: usize) {
        self.bodies[place] = self.walkers[place].body(place);
        self.index.next_keys[place] = Index::key(&self.walkers[place]);
        if let Walker { solid: true, at, radius, .. } = self.walkers[place] {
            // It will not be pushed, which is how sleepers notice others.
            self.disturbed.push((at, Vec2::splat(2.0 * radius)));
        }
    }

    pub(super) fn knock(&mut self, place: usize, velocity: Vec2) {
        if velocity.is_finite() && self.states[place].sound {
            self.walkers[place].knock =
                (self.walkers[place].knock + velocity.clamp_length_max(1e6)).clamp_length_max(1e6);
            self.wake(place);
        }
    }

    /// Notes that an agent is not where the index has it.
    pub(super) fn stray(&mut self, place: usize) {
        self.index.strays.push(place as u32);
        self.neighbours[place] = Neighbours::default();
        self.rouse(place);
        if self.walkers[place].solid {
            self.sort_in = Duration::ZERO;
        }
    }

    #[inline]
    pub(super) fn wake(&mut self, place: usize) {
        if !self.awake[place] && self.is_taken(place) {
            self.awake[place] = true;
            self.awake_count += 1;
            self.neighbours[place] = Neighbours { range: self.neighbours[place].range, ..default() };
            let progress = &mut self.states[place].progress;
            progress.resting += (self.now - std::mem::replace(&mut progress.decided, self.now)).as_secs_f32();
            self.walkers[place].due_in = 0.0;
        }
        self.walkers[place].drowsy = false;
    }

    /// Wakes an agent, and has it decide at once.
    pub(super) fn rouse(&mut self, place: usize) {
        self.wake(place);
        self.walkers[place].due_in = 0.0;
    }

    /// Has it wait for a way round others.
    pub(super) fn hold_up(&mut self, place: usize) {
        if !std::mem::replace(&mut self.states[place].is_held_up, true) {
            self.held_up.push_back(self.numbers[place]);
        }
    }

    pub(super) fn set_course(&mut self, place: usize, course: Course) {
        let state = &mut *self.states[place];
        (state.course, state.detour) = (course, None);
        self.reports.push((self.numbers[place], Report::Course));
        self.rouse(place);
    }

    /// Takes a target that it has [joined](Targets::join), and leaves the one that it had.
    pub(super) fn set_target(&mut self, place: usize, target: Option<TargetId>) {
        let Signal { target: old, rest, radius, .. } = self.signals[place];
        if let Some((rest, old)) = rest.zip(self.targets.get_mut(old)) {
            old.departures = old.departures.wrapping_add(1);
            // Whoever stands in the second rank may want its place.
            let shape = old.nearest_of(rest.place, rest.center).filter(|_| rest.arrival == Arrival::There);
            let reach = old.radius + Self::ROOM_RADII * radius;
            self.disturbed.extend(shape.map(|shape| (shape.center, shape.half + shape.rim.unwrap_or(0.0) + reach)));
        }
        self.set_signal(place, Signal { target, rest: None, ..self.signals[place] });
        let state = &mut *self.states[place];
        (state.rest, state.told, state.detour, state.crossing) = (None, None, None, None);
        self.reports.push((self.numbers[place], Report::Status));
        state.progress.start_afresh();
        state.progress.circled = 0.0;
        std::mem::replace(&mut state.target, target).into_iter().for_each(|old| self.targets.leave(old));
    }

    pub(super) fn set_signal(&mut self, place: usize, signal: Signal) {
        let old = std::mem::replace(&mut self.signals[place], signal);
        self.claims = self.claims + usize::from(signal.pressure.is_some()) - usize::from(old.pressure.is_some());
        let is_stir = old.rest.is_some() != signal.rest.is_some();
        for (signal, sign) in [(old, -1), (signal, 1)] {
            if let Some((rest, target)) = signal.rest.zip(self.targets.get_mut(signal.target)) {
                target.count_arrived(signal.radius, rest.arrival, sign);
                if is_stir {
                    target.stir(self.now, if sign > 0 { rest.remaining } else { 0.0 });
                }
            }
        }
    }
}
