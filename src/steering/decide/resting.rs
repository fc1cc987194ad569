//! When an agent that has arrived sets off again.

use bevy::math::prelude::*;

use super::{Decider, Way, approach::Approach};
use crate::steering::{Arrival, crowd::Rest};

/// One that rests may be pushed so far off; so far while it is still being pushed; and so far before it has
/// looked round.
const LEEWAY: [f32; 3] = [0.3, 2.5, 10.0];
/// It sets off again so many times, and twice as often if it stands alone. More would keep a crowd milling.
const MOST_RETURNS: u8 = 3;
/// It waits until it has not been pushed for so long.
const CALM_SECONDS: f32 = 0.2;
/// It looks for a gap only so soon after it or another of its crowd has moved.
const STIR_SECONDS: f32 = 1.0;
/// None steps up who is within so many times the radius of its crowd: as a rule, and once some of that have left.
const SPREAD: [f32; 2] = [1.3, 1.0];
/// One that is within so many of its radii of being in reach stands in the second rank.
const SECOND_RANK: f32 = 3.0;
/// A gap is wide enough at this part of the two radii, since others will shift a little.
const SQUEEZE: f32 = 0.9;

impl Decider<'_> {
    /// How it stands to its goal now. `None` if it has not arrived, or sets off again.
    pub(super) fn keep_resting(&mut self, approach: &Approach, way: &Way, is_short: bool) -> Option<Rest> {
        let (rest, target) = (self.state.rest?, approach.target);
        if !approach.is_where(&rest) {
            self.state.progress.circled = 0.0;
            return None;
        }
        if !self.neighbours.known && way.remaining < rest.remaining + LEEWAY[2] + target.crowd_radius() {
            return Some(rest);
        }
        let departures = target.departures;
        let returns = self.state.told.filter(|told| told.departures == departures).map_or(0, |told| told.returns);
        let has_way_opened = rest.partial && !is_short && !way.ends;
        if has_way_opened || self.sets_off(&rest, approach, way, returns) {
            if let Some(told) = &mut self.state.told {
                (told.returns, told.departures) = (returns.saturating_add(1), departures);
            }
            if rest.departures != departures {
                self.state.progress.circled = 0.0;
            }
            return None;
        }
        let is_displaced = rest.arrival == Arrival::There && (!approach.is_point() || way.remaining > LEEWAY[0]);
        Some(Rest { arrival: if is_displaced { Arrival::BehindCrowd } else { rest.arrival }, departures, ..rest })
    }

    fn sets_off(&self, rest: &Rest, approach: &Approach, way: &Way, returns: u8) -> bool {
        let (target, carried, resting) = (approach.target, way.remaining - rest.remaining, self.state.progress.resting);
        let (is_alone, is_full) = (self.mates(approach).next().is_none(), approach.is_full(self.walker.radius));
        let spread = SPREAD[usize::from(target.departures > 0)] * target.crowd_radius();
        if is_full && !is_alone && way.remaining < spread {
            return false;
        }
        let is_next = !rest.partial && way.remaining < SECOND_RANK * self.walker.radius;
        let was_pushed_out = rest.arrival == Arrival::There && returns < MOST_RETURNS;
        let has_vacancy = !is_full && (was_pushed_out || (is_next && rest.departures != target.departures));
        // Of several that are carried off together, the first sets off, and the others follow.
        let is_first = || !self.mates(approach).any(|(mate, _)| mate.offset.dot(way.aim) > 0.0);
        if has_vacancy || (carried > LEEWAY[1] && (returns == 0 || is_first())) {
            return true;
        }
        let stirred = resting.min((self.around.now - target.stirred).as_secs_f32());
        if resting < CALM_SECONDS || stirred > STIR_SECONDS || way.remaining < LEEWAY[0] {
            false
        } else if is_alone {
            returns < 2 * MOST_RETURNS && (carried > LEEWAY[0] || self.has_room(way))
        } else {
            returns < MOST_RETURNS && !is_next && !way.ends && self.has_room(way)
        }
    }

    /// Whether it could stand a whole body further on, straight ahead or 30° to either side.
    pub(super) fn has_room(&self, way: &Way) -> bool {
        const TURN: Vec2 = vec2(0.866, 0.5);
        let step = way.heading() * (2.0 * self.walker.radius).min(way.remaining + self.walker.radius);
        [step, step.rotate(TURN), step.rotate(TURN.with_y(-TURN.y))].into_iter().any(|step| {
            self.ground.is_open((self.walker.stance() + step).tile())
                && self.neighbours().all(|other| other.offset.distance(step) > SQUEEZE * other.touching)
        })
    }
}
