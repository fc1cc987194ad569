//! Following a route, and noticing that it will no longer do.

use bevy::math::prelude::*;

use super::{
    Decider, Intent,
    progress::HALTED_SECONDS,
    way::{Way, room_along},
};
use crate::{
    influence::Danger,
    steering::{
        crowd::{Course, Need, Shape},
        events::Report,
    },
};

/// An agent has passed a waypoint that it is this near to, or that it is within so far of and has gone by.
const ON_WAYPOINT: f32 = 0.3;
const BY_WAYPOINT: f32 = 12.0;
/// It is on its line when it is this near to it.
const ON_LINE: f32 = 0.3;
/// It heads for the point so far along its line, if it sees that. Nearer would pull a crowd into single file.
const LOOK_AHEAD: f32 = 16.0;
/// It cuts across to there if that costs at most so much more than the line does.
const CUT_SLACK: f64 = 1.0;
/// Further off its line than this, another route may well be shorter.
const ASTRAY: f32 = 16.0;
/// How often it asks whether influence or other places of its goal have changed its best route. Each may cost a search.
const REVIEW_SECONDS: f32 = 0.5;
/// A goal that has moved by this part of its distance needs another route.
const DRIFT: f32 = 0.125;

/// The part of a route between two waypoints, from the agent.
#[derive(Clone, Copy)]
struct Leg {
    from: Vec2,
    along: Vec2,
    length: f32,
}

impl Leg {
    fn new(from: Vec2, to: Vec2) -> Self {
        let length = from.distance(to);
        Self { from, along: (to - from).normalize_or_zero(), length }
    }

    /// How far along it the agent is, and how far from it.
    fn done(&self) -> f32 {
        (-self.from.dot(self.along)).clamp(0.0, self.length)
    }

    fn aside(&self) -> f32 {
        self.ahead(0.0).length()
    }

    /// The point that lies so much further along than the agent.
    fn ahead(&self, further: f32) -> Vec2 {
        self.from + self.along * (self.done() + further).min(self.length)
    }
}

/// What comes of following a course.
enum Followed {
    Next(Intent),
    /// The agent cannot get back to its line, and heads for it all the same.
    Lost(Way),
}

impl Decider<'_> {
    pub(super) fn follow_path(&mut self) -> Intent {
        self.review_route();
        if let Some(reason) = self.state.routing.failure {
            return Intent::Fail(reason);
        }
        if let Some(intent) = self.follow_detour() {
            return intent;
        }
        let mut course = std::mem::take(&mut self.state.course);
        let (next, followed) = (course.next, self.follow_course(&mut course));
        if course.next != next {
            self.report(Report::Course);
        }
        self.state.course = course;
        match followed {
            Followed::Next(intent) => intent,
            Followed::Lost(way) => {
                if self.state.rest.is_none() {
                    self.ask_for_route(Need::Fresh);
                }
                Intent::Go(way)
            }
        }
    }

    /// `None` once it is back on its own way.
    pub(super) fn follow_detour(&mut self) -> Option<Intent> {
        let mut detour = self.state.detour.take()?;
        match self.follow_course(&mut detour.course) {
            Followed::Next(Intent::Go(way)) if way.remaining > detour.ends_within => {
                let room = if detour.beyond > 0.0 { way.room.max(self.walker.stopping_distance()) } else { way.room };
                let way = Way { remaining: way.remaining + detour.beyond, room, ends: false, ..way };
                self.state.detour = Some(detour);
                return Some(Intent::Go(way));
            }
            Followed::Next(_) => {
                (self.state.course.next..detour.rejoin).for_each(|_| self.state.course.advance());
                self.report(Report::Course);
            }
            Followed::Lost(_) => {}
        }
        self.state.progress.start_afresh();
        None
    }

    /// Unless it is waiting for one that will do.
    pub(super) fn ask_for_route(&mut self, need: Need) {
        if self.state.path_order().is_some() && self.state.routing.pending < need.min(Need::Fresh) {
            self.want(need);
        }
    }

    /// Whether its route, or its failure, is for the goal as that is now.
    pub(super) fn is_route_current(&self) -> bool {
        self.state.routing.planned.version == self.target.map(|target| target.version)
    }

    fn review_route(&mut self) {
        let (Some(target), Some(&order)) = (self.target, self.state.path_order()) else { return };
        let (routing, at) = (&self.state.routing, self.walker.at);
        let (planned, is_current) = (routing.planned, self.is_route_current());
        if routing.failure.is_some() {
            // From somewhere else, or to somewhere else, there may be a way.
            let moved = self.walker.tile().chebyshev_distance(routing.asked_from);
            if !(is_current || order.is_given) || moved > 1 {
                self.ask_for_route(Need::Fresh);
            } else if moved > 0 && self.planning.walk_cost(self.walker.tile(), routing.asked_from).is_none() {
                self.ask_for_route(Need::Retry);
            }
            return;
        }
        if !is_current && !order.is_given {
            match target.nearest_of(planned.place, at) {
                None => self.ask_for_route(Need::Urgent),
                Some(shape) => {
                    let (drift, distance) = ((shape.center - planned.center).length(), shape.offset_from(at).length());
                    let is_short = self.state.course.route().partial;
                    if drift > (distance * DRIFT).max(1.0) || (is_short && self.state.rest.is_some()) {
                        self.ask_for_route(Need::Fresh);
                    }
                }
            }
        }
        let progress = &mut self.state.progress;
        progress.review_in -= self.elapsed;
        if progress.review_in <= 0.0 && self.state.rest.is_none() {
            progress.review_in = REVIEW_SECONDS;
            let may_be_nearer = |shape: &Shape| {
                let least = (shape.offset_from(at).length() - target.radius) * self.planning.cheapest;
                least < self.state.course.rough_cost_ahead() * Course::CLEARLY_BETTER
            };
            if !is_current && target.shapes.len() > 1 && target.nearest(at).is_some_and(may_be_nearer) {
                self.ask_for_route(Need::Better);
            } else if order.caution.is_some() {
                self.ask_for_route(Need::Review);
            }
        }
    }

    fn follow_course(&mut self, course: &mut Course) -> Followed {
        loop {
            let (route, tile) = (course.route(), self.walker.tile());
            let Some(&waypoint) = course.ahead().first() else { return Followed::Next(Intent::Wait) };
            let (is_last, to) = (course.ahead().len() == 1, self.walker.toward(waypoint));
            if is_last && tile == waypoint {
                return Followed::Next(Intent::Go(Way::end(to)));
            }
            let has_passed = match course.link() {
                Some(link) if tile == route.waypoints[course.leg()] => {
                    return Followed::Next(Intent::Link(link, waypoint));
                }
                Some(_) if tile != waypoint && !is_last => return Followed::Lost(Way::end(Vec2::ZERO)),
                Some(_) => !is_last,
                None if route.link_at(course.next).is_some() => tile == waypoint,
                None => !is_last && self.has_passed(course),
            };
            if !has_passed {
                return self.keep_to_leg(course);
            }
            course.advance();
        }
    }

    fn leg(&self, course: &Course, to: usize) -> Leg {
        let waypoints = &course.route().waypoints;
        Leg::new(self.walker.toward(waypoints[to.saturating_sub(1)]), self.walker.toward(waypoints[to]))
    }

    fn has_passed(&self, course: &Course) -> bool {
        let to = self.walker.toward(course.ahead()[0]);
        if to.length() > BY_WAYPOINT {
            return false;
        }
        let (this, next) = (self.leg(course, course.next), self.leg(course, course.next + 1));
        // A crowd goes round the outside of a bend, and only a few get near the waypoint.
        let is_by = to.dot(this.along + next.along) < 0.0 || to.dot(this.along) < 0.0;
        let is_outside = to.perp_dot(next.along) * this.along.perp_dot(next.along) < 0.0;
        let is_kept_off = self.state.progress.is_hindered() || this.aside() > ON_LINE;
        to.length() < ON_WAYPOINT.max(self.walker.velocity.length() * self.around.seconds).min(0.5)
            || (is_by && self.walker.tile() == course.ahead()[0])
            || ((is_by || is_outside || is_kept_off) && self.cuts_across(course, &next, to.length()))
    }

    fn keep_to_leg(&mut self, course: &Course) -> Followed {
        let (leg, walker) = (self.leg(course, course.next), &*self.walker);
        let (aside, tile) = (leg.aside(), walker.tile());
        let is_on_line = aside < ON_LINE && self.state.progress.halted < HALTED_SECONDS;
        let is_clear = (is_on_line && walker.walls.is_open_all_round()) || self.cuts_across(course, &leg, aside);
        let aim = leg.ahead(if is_clear { LOOK_AHEAD } else { 1.0 + aside });
        // Past the start of a link the route goes on somewhere else.
        let stops = (course.next..course.route().waypoints.len())
            .take_while(|next| *next == course.next || course.route().link_at(next - 1).is_none());
        let room = room_along(stops.map(|next| walker.toward(course.route().waypoints[next])), walker.foresight());
        let remaining = leg.ahead(leg.length).length() + course.length_beyond;
        // To turn back to its line is a bend too.
        let room = if is_clear || aside < ON_LINE { room } else { room.min(aim.length()) };
        let way = Way { room, remaining, ..Way::toward(aim) };
        let is_lost = || self.planning.walk_cost(tile, (walker.stance() + aim).tile()).is_none();
        let is_held = self.state.progress.halted >= HALTED_SECONDS || aside > 1.5;
        if (!is_clear && is_held && is_lost()) || (aside > ASTRAY && !self.state.is_given_route()) {
            return Followed::Lost(way);
        }
        if !is_clear {
            self.decide_within(aim.length() / 2.0 / self.walker.top_speed);
        }
        Followed::Next(Intent::Go(way))
    }

    /// Whether it can go straight to a point well along a leg, for no more than by way of a point so far off on it.
    fn cuts_across(&self, course: &Course, leg: &Leg, off: f32) -> bool {
        let ground = self.planning.with_extra_cost(course.query().danger.as_ref().map(Danger::extra_cost));
        let (tile, aim) = (self.walker.tile(), leg.ahead(LOOK_AHEAD));
        let [start, end] = [leg.ahead(0.0), aim].map(|offset| (self.walker.stance() + offset).tile());
        ground.line_cost(tile, end).is_some_and(|cost| {
            let here = f64::from(self.planning.cost(tile).unwrap_or(1.0));
            let by_line = || ground.walk_cost(start, end).unwrap_or(0.0) + f64::from(off) * here;
            cost <= f64::from(ground.cheapest * aim.length()) + CUT_SLACK || cost <= by_line() + CUT_SLACK * here
        })
    }
}
