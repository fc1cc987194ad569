//! Straightens a route into legs at any angle.

use bevy::math::prelude::*;

use super::route::{Leg, Stop};
use crate::{budget::Budget, grid::Ground, rules::Moves};

/// A bend is left alone unless going straight would save this many tiles.
const WORTH_CUTTING: f32 = 0.5;
/// Corners are cut again, up to so many times, while that saves this part of the cost. More rounds
/// off the way past a danger further, and leaves more waypoints.
const MOST_PASSES: usize = 4;
const WORTH_ANOTHER_PASS: f64 = 0.003;

/// Pulls the route taut, where that costs no more.
pub(super) fn smooth(ground: Ground, stops: &mut Vec<Stop>, budget: &mut Budget) {
    if ground.moves == Moves::Four {
        return;
    }
    let mut line = |from: IVec2, to: IVec2| {
        budget.spend(4 + u64::from((to - from).abs().max_element().unsigned_abs()) / 16);
        ground.line_cost(from, to)
    };
    skip_stops(stops, &mut line);
    let total = |stops: &[Stop]| stops.iter().map(|stop| stop.cost).sum::<f64>();
    for _ in 0..MOST_PASSES {
        let before = total(stops);
        *stops = cut_corners(stops, &mut line);
        if total(stops) >= before * (1.0 - WORTH_ANOTHER_PASS) {
            break;
        }
    }
}

fn cut_corners(stops: &[Stop], line: &mut impl FnMut(IVec2, IVec2) -> Option<f64>) -> Vec<Stop> {
    let mut taut = Vec::with_capacity(stops.len() * 2);
    for &stop in stops {
        match taut[..] {
            [.., before, bend] if let Some(cut) = cut_corner(before, bend, stop, line) => {
                taut.pop();
                taut.extend(cut);
            }
            _ => taut.push(stop),
        }
    }
    if taut.len() > stops.len() {
        skip_stops(&mut taut, line);
    }
    taut
}

/// Drops every stop that a straight leg can skip.
fn skip_stops(stops: &mut Vec<Stop>, line: &mut impl FnMut(IVec2, IVec2) -> Option<f64>) {
    // The stops before `kept` are the smoothed route so far.
    let mut kept = 1;
    for next in 1..stops.len() {
        let mut stop = stops[next];
        while let [.., before, last] = stops[..kept]
            && last.leg == Leg::Walk
            && stop.leg == Leg::Walk
            && let Some(cost) =
                line(before.tile, stop.tile).filter(|&cost| cost <= (last.cost + stop.cost) * (1.0 + 1e-9))
        {
            stop.cost = cost;
            kept -= 1;
        }
        stops[kept] = stop;
        kept += 1;
    }
    stops.truncate(kept);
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
