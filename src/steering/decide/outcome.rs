//! What comes of a decision: the plan, what neighbours are shown, and the status. Nothing else writes those.

use std::cmp::Reverse;

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{Decider, Intent, Way, progress::HALTED_SECONDS};
use crate::{
    search::{NoRoute, Place},
    steering::{
        AgentStatus, Arrival, Arrived, MoveFailed, Obstructed,
        crowd::{Order, Plan, Pressure, Rest, Signal, Told, Walker},
        events::Report,
    },
};

/// How often an agent decides: while all goes well, when it is hindered, and when that is by a wall or it stands.
const DECISION_SECONDS: [f32; 3] = [Walker::LONGEST_PLAN, 0.15, 0.1];
/// After so long without progress it is stuck.
const STUCK_SECONDS: f32 = 3.0;
/// One that has been away so long from a goal that has moved arrives anew.
const AWAY_SECONDS: f32 = 1.0;
/// After so long at rest it may sleep.
const DROWSY_SECONDS: f32 = 0.3;
/// After so long it forgets how often it has set off again.
const LONG_REST: f32 = 3.0;
/// One that stands does not give way at less than this part of its top speed, or so many radii a second.
const FRICTION: [f32; 2] = [0.1, 0.75];
/// One that has been shaken for so long is wedged, and takes a push of this part of its top speed to move again.
const WEDGED_SECONDS: f32 = 0.3;
const WEDGED_FRICTION: f32 = 0.8;
/// Its weight over its mass: when it stands or backs off, and when it has the right of way.
const LIGHT: f32 = 0.1;
const HEAVY: f32 = 4.0;
/// The same as it comes up to the crowd at its goal.
const JOINING: f32 = 0.3;
/// The weight of one that nothing can push: while it moves, and while it stands.
const SOLID: [f32; 2] = [1e9, 1e12];

impl Decider<'_> {
    pub(super) fn conclude(mut self, intent: Intent, retreat: Option<Way>) {
        let (way, rest) = match intent {
            Intent::Go(way) => (Some(way), None),
            Intent::Rest(rest, pursuit) => (pursuit, Some(rest)),
            _ => (None, None),
        };
        let status = self.status(&intent);
        self.tell(status, rest);
        self.set_plan(retreat.or(way), way.map(|way| way.remaining).or(rest.map(|rest| rest.remaining)));
        self.state.progress.heading = way.map_or(Vec2::ZERO, |way| way.heading());
        self.state.right_of_way.yielding = retreat.is_some();
        if way.is_none() || rest.is_some() {
            self.state.progress.start_afresh();
        }
        self.walker.weight = self.weight();
        self.signal();
    }

    fn status(&self, intent: &Intent) -> AgentStatus {
        let (progress, old) = (&self.state.progress, self.state.status);
        match *intent {
            Intent::Idle => AgentStatus::Idle,
            Intent::Wait => AgentStatus::Waiting,
            Intent::Fail(NoRoute::InvalidAgent) => AgentStatus::Invalid,
            Intent::Fail(reason) => AgentStatus::Unreachable(reason),
            Intent::Rest(..) => AgentStatus::Arrived,
            Intent::Link(link, to) => {
                self.planning.breakables(to).next().map_or(AgentStatus::AtLink(link), AgentStatus::Obstructed)
            }
            Intent::Go(_) if self.state.order == Order::None => AgentStatus::Idle,
            Intent::Go(way) => match self.breakable_ahead(&way) {
                Some(obstacle) => AgentStatus::Obstructed(obstacle),
                None if progress.stalled > STUCK_SECONDS && (progress.is_hindered() || old == AgentStatus::Stuck) => {
                    AgentStatus::Stuck
                }
                None => AgentStatus::Moving,
            },
        }
    }

    /// The breakable obstacle that it has come up against.
    fn breakable_ahead(&self, way: &Way) -> Option<Entity> {
        let (walker, stalled) = (&*self.walker, self.state.progress.stalled);
        if let AgentStatus::Obstructed(obstacle) = self.state.status
            && stalled > 0.0
            && self.around.grid.footprint(obstacle).is_some()
        {
            return Some(obstacle);
        }
        if walker.walls.is_open_all_round() || stalled < HALTED_SECONDS / 2.0 || !self.ground.profile().breaks() {
            return None;
        }
        let heading = way.heading();
        let sides = Vec2::select(heading.abs().cmpgt(Vec2::splat(0.1)), heading.signum(), Vec2::ZERO);
        let reach = sides * (walker.margin() + 0.2);
        let tiles = [reach.with_y(0.0), reach.with_x(0.0), reach].map(|offset| (walker.stance() + offset).tile());
        tiles
            .into_iter()
            .filter(|tile| !self.ground.is_open(*tile))
            .flat_map(|tile| self.planning.breakables(tile))
            .next()
    }

    /// Sets the status, and sends the event that goes with it.
    fn tell(&mut self, status: AgentStatus, rest: Option<Rest>) {
        let (entity, old, arrival) = (self.state.entity, self.state.status, rest.map(|rest| rest.arrival));
        if status != old || arrival != self.state.rest.map(|rest| rest.arrival) {
            self.report(Report::Status);
        }
        (self.state.status, self.state.rest) = (status, rest);
        self.state.told.iter_mut().for_each(|told| told.away += self.elapsed);
        let failure = match status {
            AgentStatus::Unreachable(reason) => Some(reason),
            AgentStatus::Invalid if self.state.order != Order::None => Some(NoRoute::InvalidAgent),
            _ => None,
        };
        if let Some(rest) = rest {
            self.tell_arrival(rest);
        } else if let Some(reason) = failure {
            if std::mem::take(&mut self.state.is_owed)
                || std::mem::discriminant(&old) != std::mem::discriminant(&status)
            {
                self.state.told = None;
                self.report(Report::Failed(MoveFailed { entity, reason }));
            }
        } else if let (AgentStatus::Obstructed(obstacle), true) = (status, status != old) {
            self.report(Report::Obstructed(Obstructed { entity, obstacle }));
        } else if status == AgentStatus::Stuck && old != status {
            let (heading, walker) = (self.state.progress.heading, &*self.walker);
            let ahead = self.neighbours().filter(|other| other.is_ahead(heading, 1.0) && walker.radius > 0.0);
            let blocker = ahead.min_by_key(|other| !other.signal.holds()).map(|other| other.place);
            self.report(Report::Stuck(blocker.map(|place| self.around.numbers[place])));
        }
    }

    fn tell_arrival(&mut self, Rest { arrival, partial, place, .. }: Rest) {
        let Some(target) = self.target else { return };
        let (version, jumps, old) = (target.version, target.jumps, self.state.told);
        let is_another = |told: Told| {
            (told.partial && !partial) || told.jumps != jumps || (told.version != version && told.away > AWAY_SECONDS)
        };
        let is_fresh = |told: &Told| {
            (told.version, told.departures) == (version, target.departures) && self.state.progress.resting < LONG_REST
        };
        let returns = old.filter(is_fresh).map_or(0, |told| told.returns);
        let partial_before = old.is_none_or(|told| told.partial || is_another(told));
        self.state.told = Some(Told {
            partial: partial && partial_before,
            version,
            jumps,
            away: 0.0,
            returns,
            departures: target.departures,
        });
        if std::mem::take(&mut self.state.is_owed) || old.is_none_or(is_another) {
            let (entity, queued) = (self.state.entity, self.state.path_order().map_or(0, |order| order.queued));
            let place = target.destination.places.get(place as usize).copied().unwrap_or(Place::Nowhere);
            self.report(Report::Arrived(Arrived { entity, place, arrival, partial, queued }));
        }
        // The influence that its route was found under may be large.
        if self.state.course.query().danger.is_some() {
            self.state.course.set_danger(None);
            self.report(Report::Course);
        }
    }

    fn set_plan(&mut self, way: Option<Way>, remaining: Option<f32>) {
        let (walker, progress) = (&mut *self.walker, &self.state.progress);
        walker.plan = way.map_or(Plan::default(), |way| way.plan(walker, self.around.seconds));
        walker.beyond = remaining.unwrap_or(f32::INFINITY) - walker.plan.aim.length();
        walker.friction = match progress.shaken {
            _ if walker.has_aim() => 0.0,
            ..WEDGED_SECONDS => (FRICTION[0] * walker.max_speed).min(FRICTION[1] * walker.radius),
            _ => WEDGED_FRICTION * walker.max_speed,
        };
        let is_settled = progress.resting >= DROWSY_SECONDS && self.neighbours.known;
        walker.drowsy = !walker.has_aim() && (is_settled || !self.state.sound) && self.patience == f32::INFINITY;
        let is_cramped = !walker.has_aim() || (progress.is_hindered() && !walker.walls.is_open_all_round());
        let period = DECISION_SECONDS[if is_cramped { 2 } else { usize::from(progress.is_hindered()) }];
        // Its place in its tile makes agents that set off together decide in different steps.
        let period = period * (1.0 - 0.4 * walker.at.dither());
        let to_aim = if walker.has_aim() { 0.8 * walker.plan.aim.length() / walker.top_speed } else { f32::INFINITY };
        walker.due_in = period.min(self.patience).min(to_aim) - self.around.seconds * 1.5;
    }

    fn weight(&self) -> f32 {
        let (state, walker) = (&*self.state, &*self.walker);
        if walker.solid {
            return SOLID[usize::from(!walker.has_aim())];
        }
        let is_in_line = state.rest.is_some_and(|rest| rest.arrival == Arrival::There)
            && self.target.is_some_and(|target| target.forms_line(walker.radius));
        let factor = if state.right_of_way.yielding {
            LIGHT
        } else if is_in_line {
            1.0
        } else if !walker.has_aim() || state.keeps_distance() {
            LIGHT
        } else if self.is_joining {
            if state.told.is_some() { LIGHT } else { JOINING }
        } else if state.right_of_way.claim.is_some() || state.right_of_way.pressure.is_some() {
            HEAVY
        } else {
            1.0
        };
        state.mass.clamp(1e-6, 1e6) * factor
    }

    fn signal(&mut self) {
        let (state, walker, own) = (&*self.state, &*self.walker, &self.state.right_of_way);
        let signal = Signal {
            wish: state.progress.heading,
            heading: walker.plan.aim.normalize_or_zero(),
            pace: if walker.has_aim() { state.progress.pace } else { 0.0 },
            halted: state.progress.halted >= HALTED_SECONDS,
            lull: state.progress.lull,
            target: state.target,
            solid: walker.solid,
            rest: state.rest.filter(|_| !state.keeps_distance()),
            radius: walker.radius,
            pressure: own.pressure.or(own.claim.map(|claim| Pressure { claim, hops: Reverse(0) })),
            convoy: own.convoy && own.pressure.is_none(),
        };
        if signal != self.around.signals[self.place] {
            self.outbox.signals.push((self.place, signal));
        }
    }
}
