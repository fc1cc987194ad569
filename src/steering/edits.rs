//! What edits of the grid mean for the agents that are on paths.

use bevy::prelude::*;

use super::{
    AgentStatus, Course,
    course::Need,
    planning::{CLEARLY_BETTER, REVIEW_PERIOD},
    watch::Watchers,
};
use crate::{
    clock::Clock,
    components::ChunkComponents,
    grid::{
        Change, NavGrid, Revision,
        coords::{chunks_over, gap, grown, points, single},
    },
    rules::Mover,
    search::{Route, RouteQuery},
};

/// What [`heed_edits`] remembers.
#[derive(Resource, Default)]
pub(super) struct Edits {
    seen: Revision,
    /// Where ways have opened since the last review.
    openings: Vec<IRect>,
    /// Whether the mapping has changed in this tick.
    pub remapped: bool,
}

/// Finds the agents whose paths edits have closed, or for whom they may have opened a way.
pub(super) fn heed_edits(
    (grid, components): (Res<NavGrid>, Res<ChunkComponents>),
    (clock, mut edits): (Res<Clock>, ResMut<Edits>),
    mut watchers: ResMut<Watchers>,
    mut courses: Query<(&mut Course, &AgentStatus)>,
) {
    let seen = edits.seen;
    edits.seen = grid.revision();
    edits.remapped = grid.remapped_since(seen);
    let Some(changes) = grid.changes_since(seen) else {
        return courses.iter_mut().for_each(|(mut course, _)| course.want(Need::Fresh));
    };
    let (mut terrain_opened, mut any_opened) = (false, false);
    for change in changes {
        terrain_opened |= change.terrain && change.opened;
        any_opened |= change.lasting && change.opened;
        edits.openings.extend(change.opened.then_some(change.area));
        let reach = Mover::MAX_REACH;
        for &(entity, edition) in
            points(chunks_over(grown(change.area, reach, reach))).flat_map(|chunk| watchers.of(chunk))
        {
            if let Some((mut course, _)) = courses.get_mut(entity).ok().filter(|(course, _)| course.edition == edition)
            {
                heed(&grid, &mut course, &change);
            }
        }
    }
    if any_opened {
        watchers.cut_off.retain(|&(entity, edition)| {
            let Some((mut course, _)) = courses.get_mut(entity).ok().filter(|(course, _)| course.edition == edition)
            else {
                return false;
            };
            let RouteQuery { start, mover, .. } = course.asked;
            let joined = |goal: &IVec2| components.connects(&grid, mover, start, *goal);
            // New ground may also bring a partial route nearer, and a closed start has no region to ask.
            if (terrain_opened && course.asked.options.partial)
                || !grid.is_open(mover, start)
                || course.barrier.cut_off.iter().any(joined)
            {
                course.want(Need::Fresh);
            }
            true
        });
    }
    watchers.sweep(|&(entity, edition)| courses.get(entity).is_ok_and(|(course, _)| course.edition == edition));

    if clock.is_due(REVIEW_PERIOD, 0) && !edits.openings.is_empty() {
        // Many openings are merged, so that the review's cost does not grow with their number.
        let group = edits.openings.len().div_ceil(64);
        let openings: Vec<_> =
            edits.openings.chunks(group).filter_map(|group| group.iter().copied().reduce(|a, b| a.union(b))).collect();
        edits.openings.clear();
        for (mut course, _) in
            courses.iter_mut().filter(|(course, status)| status.is_active() && may_gain(&grid, course, &openings))
        {
            course.want(Need::Better);
        }
    }
}

fn heed(grid: &NavGrid, course: &mut Course, change: &Change) {
    if change.opened && near_barrier(course, change) {
        course.want(Need::Fresh);
    }
    let reach = course.asked.mover.reach();
    let legs = course.route.waypoints.windows(2).skip(course.next.saturating_sub(1));
    let near = |ends: &[IVec2]| {
        let (leg, area) = ((ends[1] - ends[0]).as_dvec2(), grown(change.area, reach, reach));
        let (middle, half) = ((area.min + area.max - 2 * ends[0]).as_dvec2() / 2.0, area.size().as_dvec2() / 2.0);
        // The leg's box overlaps the area, and its line passes through it.
        gap(IRect::from_corners(ends[0], ends[1]), area) == IVec2::ZERO
            && leg.perp_dot(middle).abs() <= leg.yx().abs().dot(half)
    };
    let concerned = course.route.waypoints.len() == 1 || legs.into_iter().any(near);
    if !concerned || course.checked == grid.revision() {
        return;
    }
    course.checked = grid.revision();
    if cost_ahead(grid, course).is_none() {
        course.set_route(Route::default());
        course.want(Need::Fresh);
    }
}

fn near_barrier(course: &Course, change: &Change) -> bool {
    let near = chunks_over(grown(change.area, Mover::MAX_REACH, Mover::MAX_REACH));
    course.barrier.chunks.iter().any(|chunk| near.contains(*chunk))
}

/// What the rest of a course now costs, from the start of the leg that the agent is on.
fn cost_ahead(grid: &NavGrid, course: &Course) -> Option<f64> {
    course.route.cost_from(grid, &course.asked, course.next.saturating_sub(1))
}

/// Whether a way through one of the openings could be clearly cheaper than the course.
fn may_gain(grid: &NavGrid, course: &Course, openings: &[IRect]) -> bool {
    let (Some(&here), Some(&end)) =
        (course.route.waypoints.get(course.next.saturating_sub(1)), course.route.waypoints.last())
    else {
        return false;
    };
    let ground = grid.ground(course.asked.mover);
    let enough = f64::from(course.rough_cost_ahead()) * CLEARLY_BETTER / f64::from(ground.cheapest);
    let via = |area: &IRect| [here, end].map(|tile| gap(single(tile), *area).as_dvec2().length());
    let has_links = grid.links().next().is_some();
    openings.iter().map(via).any(|[there, on]| there + on < enough || (has_links && there < enough))
}
