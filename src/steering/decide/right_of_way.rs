//! Who gives way when avoiding is not enough: in doors, in corridors, and in any other deadlock.
//!
//! An agent that has halted makes a [`Claim`]. Those in its way back off unless theirs is greater, and pass the claim
//! on to those in their own way, as in Okumura et al., "Priority Inheritance with Backtracking". Those who go the same
//! way join it in a convoy, so that a corridor is cleared once for a whole side.

use std::cmp::Reverse;

use bevy::math::prelude::*;

use super::{Decider, Intent, Neighbour, Way, bearing::HEAD_ON, progress::HALTED_SECONDS};
use crate::steering::crowd::{Claim, Order, Pressure, RightOfWay};

/// An agent backs off from one that is within this [gap](Neighbour::gap), at full speed when they touch.
const YIELD_GAP: f32 = 0.6;
/// It makes a claim against one within this gap, and joins a convoy within this.
const NOTICE_GAP: f32 = 4.0;
const CONVOY_GAP: f32 = 1.5;
/// Two whose radii add up to more cannot pass in a lane one tile wide.
const PASSING: f32 = 0.5;
/// Those who go its way are no reason for a claim unless all are under this pace.
const LOCKED_PACE: f32 = 0.3;
/// How much it steps aside as it does so.
const ASIDE: f32 = 0.7;
/// A claim is passed on through at most so many agents.
const MOST_HOPS: u8 = 48;
/// Headings whose cosine is over this go the same way.
const SAME_WAY: f32 = 0.3;
/// Outside narrow places, it makes a claim only after a lull so long, or so long without progress of its own.
const PATIENCE_SECONDS: [f32; 2] = [1.2, 15.0];
/// A claim lapses after so long in the open; and it is given up after so long without progress, as in a dead end.
const UNNEEDED_SECONDS: f32 = 1.0;
const USELESS_SECONDS: f32 = 2.0;
/// After that the agent makes none for this long, times the number that it has given up.
const BARRED_SECONDS: f32 = 1.5;
/// A convoy can be joined for so long. Then the other side gets its turn.
const CONVOY_MILLIS: u32 = 20_000;
/// How often those who make or heed a claim decide.
const WATCH_SECONDS: f32 = 0.05;

impl Decider<'_> {
    /// Returns the way by which it backs off, if it must.
    pub(super) fn give_way(&mut self, intent: &Intent) -> Option<Way> {
        let wish = if let Intent::Go(way) = intent { way.heading() } else { Vec2::ZERO };
        self.state.right_of_way.pressure = None;
        if !self.is_held_up(wish) && !self.around.has_claims && self.state.right_of_way.claim.is_none() {
            return None;
        }
        self.keep_claim(wish);
        let is_free = (wish != Vec2::ZERO || !self.walker.solid) && !matches!(self.state.order, Order::Steer(_));
        let pressing = self.neighbours().filter(|other| is_free && self.must_heed(other, wish));
        let strongest = pressing.filter_map(|other| Some((other.signal.pressure?, other))).max_by_key(|(it, _)| *it);
        if self.state.right_of_way.claim.is_some() || strongest.is_some() {
            self.decide_within(WATCH_SECONDS);
        }
        let (Pressure { claim, hops }, other) = strongest?;
        self.state.right_of_way.pressure = Some(Pressure { claim, hops: Reverse(hops.0 + 1) });
        let away = -other.offset.normalize_or_zero();
        if wish.dot(away) > SAME_WAY {
            return None;
        }
        let aside = f32::from(!self.walker.walls.is_narrow())
            * other.signal.heading.perp()
            * other.signal.heading.perp_dot(away).signum();
        let speed = self.walker.max_speed * (1.0 - other.gap() / YIELD_GAP).clamp(0.05, 1.0);
        Some(Way { speed, ..Way::toward((away + aside * ASIDE) * self.walker.foresight()) })
    }

    /// Where there is room, crowds mostly sort themselves out, and a claim would only stir them up.
    fn is_held_up(&self, wish: Vec2) -> bool {
        let progress = &self.state.progress;
        let is_oncoming = |other: Neighbour| {
            other.touching > PASSING && other.signal.wish.dot(wish) < HEAD_ON && other.is_ahead(wish, NOTICE_GAP)
        };
        (self.walker.walls.is_narrow() && (progress.halted >= HALTED_SECONDS || self.neighbours().any(is_oncoming)))
            || progress.lull >= PATIENCE_SECONDS[0]
            || progress.stalled >= PATIENCE_SECONDS[1]
    }

    fn must_heed(&self, other: &Neighbour, wish: Vec2) -> bool {
        let (signal, own) = (other.signal, self.state.right_of_way.claim);
        let in_its_way = Neighbour { offset: -other.offset, ..*other }.is_ahead(signal.heading, YIELD_GAP);
        let is_stronger = |it: Pressure| Some(it.claim) > own && it.hops.0 < MOST_HOPS;
        signal.pressure.is_some_and(is_stronger) && in_its_way && (signal.halted || wish.dot(signal.heading) < SAME_WAY)
    }

    /// Makes, joins and drops its own claim.
    fn keep_claim(&mut self, wish: Vec2) {
        if wish == Vec2::ZERO {
            self.state.right_of_way = RightOfWay::default();
            return;
        }
        // Fellows who come against it are only going another way round, and are no side to be cleared away.
        let is_against = |other: Neighbour| other.signal.wish.dot(wish) < -SAME_WAY && other.gap() < NOTICE_GAP;
        let is_opposed = self
            .neighbours()
            .any(|other| is_against(other) && (!self.is_fellow(&other) || self.walker.walls.is_narrow()));
        let mut own = self.age_claim(is_opposed);
        if own.barred <= 0.0 {
            if own.claim.is_none() && self.is_held_up(wish) {
                (own.claim, own.useless) = (self.new_claim(wish, is_opposed), 0.0);
            }
            let convoy = self.convoy(wish);
            if convoy > own.claim && own.unneeded <= UNNEEDED_SECONDS {
                (own.claim, own.convoy) = (convoy, true);
            }
        }
        own.convoy |= own.claim.is_some() && is_opposed;
        self.state.right_of_way = own;
    }

    /// Its right of way after the time that has passed.
    fn age_claim(&self, is_opposed: bool) -> RightOfWay {
        let (own, progress) = (self.state.right_of_way, &self.state.progress);
        let is_easy = !is_opposed && !progress.is_hindered() && (!own.convoy || self.walker.walls.is_open_all_round());
        let is_futile = progress.stalled > 0.0 && progress.is_hindered() && !own.yielding;
        let unneeded = if is_easy { own.unneeded + self.elapsed } else { 0.0 };
        let useless = if is_futile { own.useless + self.elapsed } else { 0.0 };
        if own.claim.is_some() && useless > USELESS_SECONDS {
            let failures = own.failures.saturating_add(1);
            RightOfWay { barred: BARRED_SECONDS * f32::from(failures), failures, ..RightOfWay::default() }
        } else if unneeded > UNNEEDED_SECONDS {
            RightOfWay { unneeded, ..RightOfWay::default() }
        } else {
            RightOfWay { unneeded, useless, barred: own.barred - self.elapsed, ..own }
        }
    }

    fn new_claim(&self, wish: Vec2, is_opposed: bool) -> Option<Claim> {
        let is_blocked = self.neighbours().any(|other| other.is_ahead(wish, NOTICE_GAP) && !other.signal.holds());
        let is_locked = || self.neighbours().all(|other| other.gap() > YIELD_GAP || other.signal.pace < LOCKED_PACE);
        let (state, serial, since) = (&*self.state, Reverse(self.state.serial), Reverse(self.millis()));
        let claim = Claim { is_new: state.told.is_none(), mass: state.mass.to_bits(), since, founder: serial, serial };
        (is_blocked && (is_opposed || is_locked())).then_some(claim)
    }

    /// Its share in the best convoy beside it.
    fn convoy(&self, wish: Vec2) -> Option<Claim> {
        let leads = |other: &Neighbour| other.signal.wish.dot(wish) > SAME_WAY && other.gap() < CONVOY_GAP;
        let convoys = self.neighbours().filter(|other| other.signal.convoy).filter(leads);
        let claims = convoys.filter_map(|other| Some(other.signal.pressure?.claim));
        let best = claims.filter(|claim| self.millis().wrapping_sub(claim.since.0) < CONVOY_MILLIS).max()?;
        Some(Claim { serial: Reverse(self.state.serial), ..best })
    }

    fn millis(&self) -> u32 {
        self.around.now.as_millis() as u32
    }
}
