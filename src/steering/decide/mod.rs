//! Decide: where an agent heads until it next decides, and how fast. All is in tiles and seconds.

mod approach;
mod arrival;
mod bearing;
mod field;
mod joining;
mod links;
mod outcome;
mod path;
mod progress;
mod resting;
mod right_of_way;
mod way;

use std::time::Duration;

use bevy::math::prelude::*;

use self::way::Way;
use super::{
    crowd::{Body, Index, Need, Neighbours, Order, Rest, Signal, State, Target, Targets, Walker},
    events::Report,
};
use crate::{
    flow::FlowFields,
    grid::{Ground, LinkId, NavGrid, chunk_of, walk},
    search::NoRoute,
};

/// What all agents see in a step.
pub struct Surroundings<'a> {
    pub grid: &'a NavGrid,
    pub fields: &'a FlowFields,
    pub targets: &'a Targets,
    pub index: &'a Index,
    pub bodies: &'a [Body],
    pub signals: &'a [Signal],
    pub numbers: &'a [u32],
    /// Whether anyone claims the right of way.
    pub has_claims: bool,
    pub now: Duration,
    /// The length of the step.
    pub seconds: f32,
}

/// What agents change outside themselves, each with its place. It counts from the end of the step.
#[derive(Default)]
pub struct Outbox {
    pub signals: Vec<(usize, Signal)>,
    pub needs: Vec<(usize, Need)>,
    /// Those who want a way round others.
    pub held_up: Vec<usize>,
    pub jumps: Vec<usize>,
    pub reports: Vec<(usize, Report)>,
}

/// What an agent means to do.
#[derive(Clone, Copy, Debug)]
enum Intent {
    Idle,
    Wait,
    Fail(NoRoute),
    Go(Way),
    /// Cross a link to this tile.
    Link(LinkId, IVec2),
    /// It has arrived, and may still have to keep up with its goal.
    Rest(Rest, Option<Way>),
}

struct Decider<'a> {
    around: &'a Surroundings<'a>,
    place: usize,
    walker: &'a mut Walker,
    state: &'a mut State,
    neighbours: &'a Neighbours,
    outbox: &'a mut Outbox,
    /// The ground that it moves on, and the one that it plans on, where what it can break is open.
    ground: &'a Ground<'a>,
    planning: &'a Ground<'a>,
    target: Option<&'a Target>,
    /// The time since it last decided.
    elapsed: f32,
    /// It must decide again within this time.
    patience: f32,
    /// Whether it is coming up to the crowd at a goal that is full.
    is_joining: bool,
}

/// A neighbour, as an agent sees it.
#[derive(Clone, Copy)]
struct Neighbour<'a> {
    place: usize,
    offset: Vec2,
    /// The sum of the two radii.
    touching: f32,
    signal: &'a Signal,
}

impl Neighbour<'_> {
    /// The room between the two, as a part of their radii.
    fn gap(&self) -> f32 {
        self.offset.length() / self.touching - 1.0
    }

    /// Whether the agent would run into it by going straight on, with at most this [gap](Self::gap) to close.
    fn is_ahead(&self, heading: Vec2, gap: f32) -> bool {
        self.offset.dot(heading) > 0.0 && self.offset.perp_dot(heading).abs() < self.touching && self.gap() < gap
    }
}

pub fn decide(
    around: &Surroundings,
    place: usize,
    (walker, state, neighbours): (&mut Walker, &mut State, &Neighbours),
    outbox: &mut Outbox,
) {
    let (grid, mover, ignore) = (around.grid, walker.mover, walker.ignore);
    Walker::on_ground(grid.solid_ground(mover), ignore, |ground| {
        let mut run = |planning: &Ground| {
            let elapsed = (around.now - state.progress.decided).as_secs_f32();
            let (target, patience) = (around.targets.get(state.target), f32::INFINITY);
            Decider {
                around,
                place,
                walker,
                state,
                neighbours,
                outbox,
                ground,
                planning,
                target,
                elapsed,
                patience,
                is_joining: false,
            }
            .run();
        };
        if ground.profile().breaks() { Walker::on_ground(grid.ground(mover), ignore, run) } else { run(ground) }
    });
}

impl<'a> Decider<'a> {
    fn run(mut self) {
        self.measure_progress();
        self.walker.look_round(self.ground);
        let intent = if !self.state.sound {
            Intent::Fail(NoRoute::InvalidAgent)
        } else if let Some(intent) = self.keep_to_link() {
            intent
        } else if self.walker.walls.inside {
            self.leave_closed_tile()
        } else {
            let intent = self.follow_order();
            self.arrive(intent)
        };
        let intent = self.cross_link(intent);
        self.watch_way(&intent);
        let intent = self.bear_off(intent);
        let retreat = self.give_way(&intent);
        self.conclude(intent, retreat);
    }

    fn follow_order(&mut self) -> Intent {
        match self.state.order {
            Order::None => Intent::Idle,
            Order::Lost => Intent::Fail(NoRoute::GoalGone),
            Order::Steer(velocity) => Way::steered(velocity).map_or(Intent::Idle, Intent::Go),
            Order::Path(_) => self.follow_path(),
            Order::Field { goal, keep } => self.follow_field(goal, keep),
        }
    }

    /// For one that has been built over, or thrown into a wall.
    #[cold]
    fn leave_closed_tile(&mut self) -> Intent {
        let (grid, tile, has_order) = (self.around.grid, self.walker.tile(), self.state.order != Order::None);
        let (loaded, planned) = (grid.is_loaded(chunk_of(tile)), self.state.course.ahead().first().copied());
        let exits = (loaded && (has_order || !self.walker.solid)).then(|| self.ground.footholds(tile));
        let distance = |exit: IVec2| if Some(exit) == planned { 0.0 } else { self.walker.toward(exit).length() };
        match exits.into_iter().flatten().map(|(exit, _)| exit).min_by_key(|exit| distance(*exit).to_bits()) {
            Some(exit) => {
                self.patience = 0.0;
                // A tile at a time, since a line from off the centre might clip another wall.
                let next = walk(tile, exit).next().map_or(exit, |(next, _)| next);
                Intent::Go(Way::toward(self.walker.toward(next)))
            }
            None if !has_order => Intent::Idle,
            None if !grid.serves(self.walker.mover) => Intent::Fail(NoRoute::InvalidMover),
            None => Intent::Fail(if loaded { NoRoute::StartClosed } else { NoRoute::NotLoaded }),
        }
    }

    /// Nearest first.
    fn neighbours(&self) -> impl Iterator<Item = Neighbour<'a>> + use<'a> {
        let (around, Walker { at, radius, .. }) = (self.around, *self.walker);
        let see = move |place: &u32| {
            let (place, body) = (*place as usize, &around.bodies[*place as usize]);
            let (offset, touching) = (body.offset_from(at), body.radius() + radius);
            (body.radius() > 0.0).then(|| Neighbour { place, offset, touching, signal: &around.signals[place] })
        };
        self.neighbours.places[..usize::from(self.neighbours.count)].iter().filter_map(see)
    }

    fn want(&mut self, need: Need) {
        self.outbox.needs.push((self.place, need));
    }

    fn report(&mut self, report: Report) {
        self.outbox.reports.push((self.place, report));
    }

    fn decide_within(&mut self, seconds: f32) {
        self.patience = self.patience.min(seconds);
    }
}
