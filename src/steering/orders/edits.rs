//! What edits of the grid mean for agents' routes: whose they close or make dear.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{Watchers, openings::Openings};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Change, Ground, NavGrid, Revision,
        coords::{chunks_over, gap, grown, points, single},
        passes_through, walk,
    },
    hash::Map,
    rules::Mover,
    settings::StampedeSettings,
    steering::{
        Course, Crowd,
        crowd::{Need, Point, State, Walker},
    },
};

/// An obstacle that keeps moving counts only within so many tiles of an agent. By then one further off has gone, or
/// settled.
const MOVING_REACH: i32 = 16;
/// An opening that is no short cut may help only a route that bends within so many tiles of it, and by about so many.
const BEND_REACH: i32 = 2;
const SMALL_GAIN: f32 = 12.0;
/// Units of work to look at a route that runs through an edited chunk.
const WATCHER_WORK: u64 = 20;

/// What [`heed_edits`] remembers.
#[derive(Resource, Default)]
pub struct Edits {
    seen: Revision,
    /// The edits that the routes through each chunk have yet to be checked against, and the order of those chunks.
    unchecked: Map<IVec2, Vec<Change>>,
    order: VecDeque<IVec2>,
}

/// Finds the agents whose routes edits have closed or made dear, or for whom they may have opened a way.
pub fn heed_edits(
    (grid, settings, mut components): (Res<NavGrid>, Res<StampedeSettings>, ResMut<ChunkComponents>),
    (mut crowd, mut watchers): (ResMut<Crowd>, ResMut<Watchers>),
    (mut edits, mut openings): (ResMut<Edits>, ResMut<Openings>),
) {
    let (crowd, seen) = (&mut *crowd, std::mem::replace(&mut edits.seen, grid.revision()));
    if crowd.agenda.is_new() {
        // No agent has a route, and how the world was built must leave no trace.
        (*edits, *openings, *watchers) = (Edits { seen: grid.revision(), ..default() }, default(), default());
        crowd.disturbed.clear();
        return;
    }
    watchers.sweep(crowd);
    let Some(news) = grid.news_since(seen) else {
        for place in 0..crowd.walkers.len() {
            crowd.rouse(place);
            if crowd.states[place].path_order().is_some() && crowd.states[place].routing.edition > 0 {
                crowd.want(place, Need::Fresh);
            }
        }
        return;
    };
    for change in &news.changes {
        let half = change.area.size().as_vec2() / 2.0;
        crowd.disturbed.push((Point::center_of(change.area.min) + half, half + 2.4 + crowd.overhang));
        let chunks = points(chunks_over(grown(change.area, Mover::MAX_REACH, Mover::MAX_REACH)));
        chunks.filter(|chunk| watchers.has_any(*chunk)).for_each(|chunk| edits.note(chunk, *change));
    }
    let mut budget = Budget::new(settings.upkeep_budget() / 2);
    while let Some(chunk) = edits.order.pop_front_if(|_| !budget.is_exhausted()) {
        let changes = edits.unchecked.remove(&chunk).unwrap_or_default();
        for (place, leg) in watchers.of(chunk, crowd, &mut budget) {
            let need =
                check(&grid, (&crowd.walkers[place], &mut crowd.states[place]), (chunk, leg), &changes, &mut budget);
            crowd.want(place, need);
        }
    }
    openings.heed(&news, (&grid, &mut components), (crowd, &mut watchers), Budget::new(settings.upkeep_budget() / 2));
}

impl Edits {
    /// More edits than this of one chunk are merged.
    const MOST_APART: usize = 16;

    fn note(&mut self, chunk: IVec2, change: Change) {
        let changes = self.unchecked.entry(chunk).or_default();
        self.order.extend(changes.is_empty().then_some(chunk));
        match changes.get_mut(Self::MOST_APART) {
            Some(last) => *last = last.merged(change),
            None => changes.push(change),
        }
    }
}

/// What some edits call for, on the legs of an agent's route in a chunk, from the one on which it enters that.
fn check(
    grid: &NavGrid,
    (walker, state): (&Walker, &mut State),
    (chunk, first): (IVec2, usize),
    changes: &[Change],
    budget: &mut Budget,
) -> Need {
    budget.spend(WATCHER_WORK);
    if state.is_given_route() || state.routing.need >= Need::Fresh || state.course.ahead().is_empty() {
        return Need::None;
    }
    let (course, ground, reach) = (&state.course, grid.ground(walker.mover), walker.mover.reach());
    let (waypoints, mut need) = (&course.route().waypoints, Need::None);
    let ends = |leg: usize| [waypoints[leg], waypoints[(leg + 1).min(waypoints.len() - 1)]];
    let is_in_chunk = |leg: &usize| chunks_over(IRect::from_corners(ends(*leg)[0], ends(*leg)[1])).contains(chunk);
    let counts =
        |change: &&Change| change.lasting || gap(change.area, single(walker.tile())).max_element() <= MOVING_REACH;
    let tolerance = || course.rough_cost_ahead() * (1.0 - Course::CLEARLY_BETTER) / 2.0;
    for leg in (first.max(course.leg())..(waypoints.len() - 1).max(1)).take_while(is_in_chunk) {
        budget.spend(changes.len() as u64);
        for change in changes.iter().filter(counts) {
            let (area, [from, to]) = (grown(change.area, reach, reach), ends(leg));
            if change.opened && change.lasting && grown(area, BEND_REACH, BEND_REACH).contains(to) {
                let gain = SMALL_GAIN.max(area.size().max_element() as f32) * course.pace();
                need = need.max(if gain > tolerance() { Need::Better } else { Need::None });
            }
            if !passes_through(from, to, area) {
                continue;
            }
            budget.spend(WATCHER_WORK + u64::from(from.manhattan_distance(to)) / 3);
            match rise(grid, &ground, (walker, course), leg, area) {
                // It walks on as far as it can, while it waits for another route.
                None if change.lasting => return Need::Fresh,
                None => need = Need::Retry,
                Some(rise) => state.routing.rise += rise,
            }
        }
    }
    if state.routing.rise > 0.0 && state.routing.rise > tolerance() {
        need = need.max(Need::Better);
    }
    if need == Need::Better && state.rest.is_some() { Need::None } else { need }
}

/// How much more than its mean the part of a leg that lies ahead in an area costs. `None` if it is closed.
fn rise(grid: &NavGrid, ground: &Ground, (walker, course): (&Walker, &Course), leg: usize, area: IRect) -> Option<f32> {
    let (route, here, reach) = (course.route(), walker.tile(), walker.mover.reach());
    let (from, to) = (route.waypoints[leg], *route.waypoints.get(leg + 1).unwrap_or(&route.waypoints[leg]));
    let own = walker.ignore.and_then(|own| grid.footprint(own)).map(|own| grown(own, reach, reach));
    let is_own = |tile: IVec2| own.is_some_and(|own| own.contains(tile));
    let (is_open, link) = (ground.is_open(to) || is_own(to), route.link_at(leg));
    if link.is_some() || (leg == 0 && route.escapes()) || !is_open {
        return (is_open && link.is_none_or(|link| grid.link(link).is_some())).then_some(0.0);
    }
    let is_ahead = |tile: IVec2| leg > course.leg() || (tile - here).as_i64vec2().dot((to - from).into()) >= 0;
    let steps =
        walk(from, to).skip_while(|(tile, _)| !area.contains(*tile)).take_while(|(tile, _)| area.contains(*tile));
    let (cost, length) = ground.steps_cost(steps.filter(|(tile, _)| is_ahead(*tile) && !is_own(*tile)))?;
    Some((cost - length * f64::from(course.pace())).max(0.0) as f32)
}
