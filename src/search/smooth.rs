//! Straightens a route into legs at any angle.

use bevy::math::prelude::*;

use super::route::{Leg, Stop};
use crate::{budget::Budget, grid::Ground};

/// A bend is left alone unless going straight would save this many tiles.
const WORTH_CUTTING: f32 = 0.5;
/// Corners are cut again, up to so many times, while that saves this part of the cost. More rounds
/// off the way past a danger further, and leaves more waypoints.
const MOST_PASSES: usize = 4;
const WORTH_ANOTHER_PASS: f64 = 0.003;

/// Pulls a route taut, where that costs no more. It goes over the stops in passes, and can pause after each stop.
#[derive(Default)]
pub(super) struct Smoother {
    /// Whether this pass cuts corners. Otherwise it drops each stop that a straight leg can skip.
    is_cutting: bool,
    cuts: usize,
    /// What the route cost before corners were last cut.
    before: f64,
    /// What this pass has made of the stops before `next`.
    taut: Vec<Stop>,
    next: usize,
}

impl Smoother {
    pub fn begin(&mut self) {
        (self.is_cutting, self.cuts, self.before, self.next) = (false, 0, f64::INFINITY, 0);
        self.taut.clear();
    }

    /// Returns whether it is done.
    pub fn advance(&mut self, ground: &Ground, stops: &mut Vec<Stop>, budget: &mut Budget) -> bool {
        while !budget.is_exhausted() {
            let line = &mut |from, to| ground.line_cost_within(from, to, budget);
            match stops.get(self.next).copied() {
                Some(stop) if self.is_cutting => self.cut(stop, line),
                Some(stop) => self.skip(stop, line),
                None if self.end_pass(stops) => return true,
                None => continue,
            }
            self.next += 1;
        }
        false
    }

    /// Returns whether that was the last.
    fn end_pass(&mut self, stops: &mut Vec<Stop>) -> bool {
        let has_grown = self.taut.len() > stops.len();
        std::mem::swap(stops, &mut self.taut);
        self.taut.clear();
        (self.is_cutting, self.next) = (!has_grown, 0);
        if has_grown {
            return false;
        }
        let total = stops.iter().map(|stop| stop.cost).sum();
        self.cuts += 1;
        total >= std::mem::replace(&mut self.before, total) * (1.0 - WORTH_ANOTHER_PASS) || self.cuts > MOST_PASSES
    }

    fn cut(&mut self, stop: Stop, line: &mut impl FnMut(IVec2, IVec2) -> Option<f64>) {
        match self.taut[..] {
            [.., before, bend] if let Some(cut) = cut_corner(before, bend, stop, line) => {
                self.taut.pop();
                self.taut.extend(cut);
            }
            _ => self.taut.push(stop),
        }
    }

    fn skip(&mut self, mut stop: Stop, line: &mut impl FnMut(IVec2, IVec2) -> Option<f64>) {
        while let [.., before, last] = self.taut[..]
            && last.leg == Leg::Walk
            && stop.leg == Leg::Walk
            && let Some(cost) =
                line(before.tile, stop.tile).filter(|&cost| cost <= (last.cost + stop.cost) * (1.0 + 1e-9))
        {
            stop.cost = cost;
            self.taut.pop();
        }
        self.taut.push(stop);
    }
}

/// Where a route bends because the straight line is blocked or dear, replaces the bend by the
/// chord that saves the most.
fn cut_corner(
    before: Stop,
    bend: Stop,
    after: Stop,
    line: &mut impl FnMut(IVec2, IVec2) -> Option<f64>,
) -> Option<[Stop; 3]> {
    let [a, b, c] = [before, bend, after].map(|stop| stop.tile);
    let length = |from: IVec2, to: IVec2| (to - from).as_vec2().length();
    if bend.leg != Leg::Walk || after.leg != Leg::Walk || length(a, b) + length(b, c) - length(a, c) < WORTH_CUTTING {
        return None;
    }
    let toward = |end: IVec2, part: f32| b + ((end - b).as_vec2() * part).as_ivec2();
    let mut cut_at = |part: f32| {
        let (enter, leave) = (toward(a, part), toward(c, part));
        let chord = line(enter, leave).filter(|_| enter != leave)?;
        let legs = [(enter, line(a, enter)?), (leave, chord), (c, line(leave, c)?)];
        Some(legs.map(|(tile, cost)| Stop { tile, leg: Leg::Walk, cost }))
    };
    let (mut part, mut least, mut best) = (0.5, bend.cost + after.cost, None);
    for change in [0.25, 0.125, 0.0] {
        match cut_at(part).map(|cut| (cut.iter().map(|stop| stop.cost).sum::<f64>(), cut)) {
            Some((cost, cut)) if cost < least => {
                least = cost;
                best = Some(cut);
                part += change;
            }
            _ => part -= change,
        }
    }
    best
}
