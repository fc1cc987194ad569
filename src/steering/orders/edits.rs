//! What edits of the grid mean for agents.

use std::time::Duration;

use bevy::prelude::*;

use super::{
    planning::CLEARLY_BETTER,
    watch::{Watcher, Watchers},
};
use crate::{
    clock::Clock,
    components::ChunkComponents,
    grid::{
        Change, NavGrid, Revision,
        coords::{chunks_over, gap, grown, points, single},
    },
    rules::Mover,
    steering::{
        Course, Crowd,
        crowd::{Need, Point, State},
    },
};

/// How long openings are gathered before agents look for short cuts through them. Each look may cost a search.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// They are merged into so many, so that the review's cost does not grow with their number.
const MOST_OPENINGS: usize = 64;

/// What [`heed_edits`] remembers.
#[derive(Resource, Default)]
pub struct Edits {
    seen: Revision,
    /// Where ways have opened since the last review, and how long ago the first did.
    openings: Vec<IRect>,
    waited: Duration,
}

/// Finds the agents whose routes edits have closed or made dear, or for whom they may have opened a way.
pub fn heed_edits(
    (grid, components, clock): (Res<NavGrid>, Res<ChunkComponents>, Res<Clock>),
    (mut crowd, mut edits, mut watchers): (ResMut<Crowd>, ResMut<Edits>, ResMut<Watchers>),
) {
    let (crowd, seen) = (&mut *crowd, std::mem::replace(&mut edits.seen, grid.revision()));
    let Some(changes) = grid.changes_since(seen) else {
        for place in 0..crowd.walkers.len() {
            crowd.rouse(place);
            if crowd.states[place].path_order().is_some() && crowd.states[place].routing.edition > 0 {
                crowd.want(place, Need::Fresh);
            }
        }
        return;
    };
    let (mut terrain_opened, mut any_opened) = (false, false);
    for change in changes {
        terrain_opened |= change.terrain && change.opened;
        any_opened |= change.lasting && change.opened;
        edits.openings.extend(change.opened.then_some(change.area));
        let half = change.area.size().as_vec2() / 2.0;
        crowd.disturbed.push((Point::center_of(change.area.min) + half, half + 2.5));
        let chunks = chunks_over(grown(change.area, Mover::MAX_REACH, Mover::MAX_REACH));
        for watcher in points(chunks).flat_map(|chunk| watchers.of(chunk)) {
            place_of(crowd, watcher).into_iter().for_each(|place| heed(&grid, crowd, place, &change));
        }
    }
    for watcher in watchers.cut_off.iter().filter(|_| any_opened) {
        let Some(place) = place_of(crowd, watcher) else { continue };
        let (state, mover) = (&crowd.states[place], crowd.walkers[place].mover);
        let start = state.routing.asked_from;
        // New ground may also bring a partial route nearer, and a closed start has no region to ask.
        if (terrain_opened && state.course.query().options.partial)
            || !grid.is_open(mover, start)
            || state.routing.barrier.cut_off.iter().any(|goal| components.connects(&grid, mover, start, *goal))
        {
            crowd.want(place, Need::Fresh);
        }
    }
    watchers.sweep(|watcher| place_of(crowd, watcher).is_some());
    if crowd.now.is_zero() {
        // How the world was built before the first step must leave no trace.
        edits.openings.clear();
        crowd.disturbed.clear();
    }
    edits.waited = if edits.openings.is_empty() { Duration::ZERO } else { edits.waited + clock.delta };
    if edits.waited >= REVIEW_PERIOD {
        review(&grid, crowd, &std::mem::take(&mut edits.openings));
    }
}

fn place_of(crowd: &Crowd, &(number, edition): &Watcher) -> Option<usize> {
    crowd.place(number).filter(|place| crowd.states[*place].routing.edition == edition)
}

fn heed(grid: &NavGrid, crowd: &mut Crowd, place: usize, change: &Change) {
    let near = chunks_over(grown(change.area, Mover::MAX_REACH, Mover::MAX_REACH));
    if change.opened && crowd.states[place].routing.barrier.chunks.iter().any(|chunk| near.contains(*chunk)) {
        crowd.want(place, Need::Fresh);
    }
    let state = &mut *crowd.states[place];
    if state.is_given_route() || !runs_through(&state.course, change.area) || state.routing.checked == grid.revision() {
        return;
    }
    state.routing.checked = grid.revision();
    let (course, route) = (&state.course, state.course.route());
    let Some(ahead) = route.cost_from(grid, course.query(), course.leg()) else {
        // It walks on as far as it can, while it waits for another route.
        return crowd.want(place, Need::Fresh);
    };
    let rise = route.cost_from(grid, course.query(), 0).map_or(ahead, |whole| whole - f64::from(route.cost));
    if state.rest.is_none() && rise > ahead * (1.0 - CLEARLY_BETTER) / 2.0 {
        crowd.want(place, Need::Better);
    }
}

fn runs_through(course: &Course, area: IRect) -> bool {
    let (waypoints, reach) = (&course.route().waypoints, course.query().mover.reach());
    let area = grown(area, reach, reach);
    let is_near = |ends: &[IVec2]| {
        let leg = (ends[1] - ends[0]).as_dvec2();
        let (middle, half) = ((area.min + area.max - 2 * ends[0]).as_dvec2() / 2.0, area.size().as_dvec2() / 2.0);
        // The leg's box overlaps the area, and its line passes through it.
        gap(IRect::from_corners(ends[0], ends[1]), area) == IVec2::ZERO
            && leg.perp_dot(middle).abs() <= leg.yx().abs().dot(half)
    };
    waypoints.len() == 1 || waypoints.windows(2).skip(course.leg()).any(is_near)
}

fn review(grid: &NavGrid, crowd: &mut Crowd, openings: &[IRect]) {
    let merge = |group: &[IRect]| group.iter().copied().reduce(|a, b| a.union(b));
    let openings: Vec<_> = openings.chunks(openings.len().div_ceil(MOST_OPENINGS)).filter_map(merge).collect();
    for place in 0..crowd.walkers.len() {
        if crowd.awake[place] && crowd.walkers[place].has_aim() && may_gain(grid, &crowd.states[place], &openings) {
            crowd.want(place, Need::Better);
        }
    }
}

/// Whether a way through one of the openings could be clearly cheaper than an agent's route.
fn may_gain(grid: &NavGrid, State { course, .. }: &State, openings: &[IRect]) -> bool {
    let Some(&[here, .., end]) = course.route().waypoints.get(course.leg()..) else { return false };
    let cheapest = grid.ground(course.query().mover).cheapest;
    let enough = f64::from(course.rough_cost_ahead()) * CLEARLY_BETTER / f64::from(cheapest);
    let via = |area: &IRect| [here, end].map(|tile| gap(single(tile), *area).as_dvec2().length());
    let has_links = grid.links().next().is_some();
    openings.iter().map(via).any(|[there, on]| there + on < enough || (has_links && there < enough))
}
