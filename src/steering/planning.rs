//! When an agent asks for a path, and what it does with the answer.

use bevy::prelude::*;

use super::{
    Agent, AgentStatus, Course, MoveTo,
    agent::Mind,
    course::{Need, party},
    watch::Watchers,
};
use crate::{
    grid::{
        Change, NavGrid, Obstacle, Revision, Whereabouts, chunk_of,
        coords::{chunks_over, gap, grown, points, single},
    },
    influence::InfluenceMaps,
    requests::{Path, PathFailure, PathRequest},
    rules::Mover,
    search::{Barrier, Goal, Place, Route, RouteQuery, SearchOptions},
};

/// How often an agent thinks about short cuts and changed influence.
const REVIEW_TICKS: u64 = 30;
/// A path that is merely better must cost less than this part of the old one, or the agent would dither.
const CLEARLY_BETTER: f64 = 0.9;

/// What [`heed_edits`] remembers.
#[derive(Default)]
pub(super) struct Edits {
    seen: Revision,
    /// Where ways have opened since the last review.
    openings: Vec<IRect>,
    tick: u64,
}

/// Finds the agents whose paths edits have closed, or for whom they may have opened a way.
pub(super) fn heed_edits(
    grid: Res<NavGrid>,
    mut edits: Local<Edits>,
    mut watchers: ResMut<Watchers>,
    mut courses: Query<(&mut Course, &AgentStatus)>,
) {
    edits.tick += 1;
    let seen = std::mem::replace(&mut edits.seen, grid.revision());
    let Some(changes) = grid.changes_since(seen) else {
        return courses.iter_mut().for_each(|(mut course, _)| course.want(Need::Fresh));
    };
    let mut terrain_opened = false;
    for change in changes {
        terrain_opened |= change.terrain && change.opened;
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
    for (entity, edition) in watchers.of_terrain.extract_if(.., |_| terrain_opened) {
        if let Some((mut course, _)) = courses.get_mut(entity).ok().filter(|(course, _)| course.edition == edition) {
            course.want(Need::Fresh);
        }
    }
    watchers.sweep(|&(entity, edition)| courses.get(entity).is_ok_and(|(course, _)| course.edition == edition));

    if edits.tick.is_multiple_of(REVIEW_TICKS) && !edits.openings.is_empty() {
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
    if change.opened && matches!(course.barrier, Barrier::Around(_)) {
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
    if concerned
        && std::mem::replace(&mut course.checked, grid.revision()) != grid.revision()
        && cost_ahead(grid, course).is_none()
    {
        course.set_route(Route::default());
        course.want(Need::Fresh);
    }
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
    let has_links = grid.hops().next().is_some();
    openings.iter().map(via).any(|[there, on]| there + on < enough || (has_links && there < enough))
}

type Planner = (
    Entity,
    &'static Agent,
    &'static Transform,
    &'static mut MoveTo,
    &'static mut Course,
    &'static mut AgentStatus,
    Has<Obstacle>,
);

/// Follows the goals of agents, and sends the requests that they need.
pub(super) fn ask(
    mut commands: Commands,
    (grid, influence): (Res<NavGrid>, Res<InfluenceMaps>),
    mut tick: Local<u64>,
    mut agents: Query<Planner>,
    whereabouts: Whereabouts,
) {
    *tick += 1;
    for (entity, agent, transform, mut order, mut course, mut status, is_obstacle) in &mut agents {
        if *status == AgentStatus::Arrived
            && course.pending == Need::None
            && !order.is_changed()
            && !order.queue.is_empty()
        {
            order.to = order.queue.pop_front().unwrap_or_default();
            course.want(Need::Urgent);
        }
        let (mover, from) = (agent.mover(&grid.mapping), grid.mapping.position(transform.translation));
        let review = (*tick + course.edition).is_multiple_of(REVIEW_TICKS);
        let calm = !order.is_changed() && !order.to.has_entity() && mover == course.asked.mover;
        if calm && course.need == Need::None && !review {
            continue;
        }
        let start = grid.mapping.tile_for(mover, from);
        let options = SearchOptions { ignore: order.options.ignore.or(is_obstacle.then_some(entity)), ..order.options };
        if !calm || !course.is_current() {
            let goal = order.to.goal(&grid, &whereabouts, mover).unwrap_or_default();
            let spot = match order.to.places[..] {
                [Place::Point(point)] if order.to.radius <= 0.0 => Some(grid.mapping.to_tiles(mover, point)),
                _ => None,
            };
            // A new order to one that is done must end in an event of its own.
            let done = matches!(*status, AgentStatus::Arrived | AgentStatus::Unreachable(_));
            let reordered =
                order.is_changed() && (course.goal != goal || course.spot != spot.filter(|spot| spot.is_finite()));
            let other_rules = mover != course.asked.mover || !same(options, course.asked.options);
            let need = if course.is_added() || other_rules || (done && reordered) {
                Need::Urgent
            } else {
                need_for(&goal, start, &course, *status)
            };
            course.want(need);
            (course.goal, course.spot) = (goal, spot.filter(|spot| spot.is_finite()));
        }
        let danger = order.caution.and_then(|caution| influence.danger(caution));
        if (review || order.is_changed()) && status.is_active() && danger != course.asked.danger {
            course.want(Need::Better);
        }
        // One that has no route, and has been moved since it asked, may have one from where it is now.
        if review && course.failure.is_some() && start.chebyshev_distance(course.asked.start) > 1 {
            course.want(Need::Fresh);
        }

        let busy = course.pending != Need::None || matches!(*status, AgentStatus::AtLink(_));
        if course.need == Need::None || (busy && course.need != Need::Urgent) {
            continue;
        }
        course.pending = std::mem::take(&mut course.need);
        if course.pending == Need::Urgent {
            course.set_route(Route::default());
            course.failure = None;
            status.set_if_neq(AgentStatus::Waiting);
        }
        course.asked = RouteQuery { start, goal: course.goal.clone(), mover, options, danger, what_if: None };
        let priority = order.priority.saturating_sub(i32::from(course.pending == Need::Better));
        let request =
            PathRequest { from, to: order.to.clone(), mover, options, caution: order.caution, what_if: None, priority };
        commands.entity(entity).try_insert(request);
    }
}

/// How much an agent at `start` needs a new path, now that its goal is `goal`.
fn need_for(goal: &Goal, start: IVec2, course: &Course, status: AgentStatus) -> Need {
    let known = if course.pending > Need::Better { &course.asked.goal } else { &course.planned };
    let (drift, distance) = (goal.drift(known), goal.distance(course.asked.mover, start));
    // A goal that has moved a little, for how far off it is, does not change the way much.
    let walking = status == AgentStatus::Moving && !course.ahead().is_empty();
    if drift.is_infinite() || drift > (distance / 2.0).max(16.0) {
        Need::Urgent
    } else if drift > if walking { distance / 8.0 } else { 0.0 } {
        Need::Fresh
    } else {
        Need::None
    }
}

/// Equality under which a cap of NaN equals itself.
fn same(a: SearchOptions, b: SearchOptions) -> bool {
    a == b || format!("{a:?}") == format!("{b:?}")
}

type Answered = (
    Entity,
    &'static mut Course,
    &'static mut Mind,
    &'static mut AgentStatus,
    AnyOf<(&'static Path, &'static PathFailure)>,
);

/// Hands agents the answers to their requests.
pub(super) fn adopt(
    grid: Res<NavGrid>,
    mut watchers: ResMut<Watchers>,
    mut agents: Query<Answered, Or<(Added<Path>, Added<PathFailure>)>>,
) {
    for (entity, mut course, mut mind, mut status, (path, failure)) in &mut agents {
        let need = std::mem::take(&mut course.pending);
        if need == Need::Better
            && !course.ahead().is_empty()
            && !path.is_some_and(|path| is_clearly_better(&grid, &course, &path.route))
        {
            continue;
        }
        // Of several tiles that are equally near to a goal that is cut off, any will do.
        let shortfall = |route: &Route| {
            route
                .waypoints
                .last()
                .filter(|_| route.partial)
                .map(|end| course.planned.distance(course.asked.mover, *end))
        };
        let moved = course.planned != course.asked.goal
            || shortfall(&course.route) != path.and_then(|path| shortfall(&path.route));
        course.planned = course.asked.goal.clone();
        course.set_route(path.map(|path| path.route.clone()).unwrap_or_default());
        course.failure = failure.map(|failure| failure.reason);
        course.barrier =
            path.map(|path| &path.barrier).or(failure.map(|failure| &failure.barrier)).cloned().unwrap_or_default();
        course.edition = watchers.next_edition();
        mind.party = party(&course.planned);
        if moved && *status == AgentStatus::Arrived && course.route.waypoints.len() > 1 {
            *status = AgentStatus::Waiting;
        }
        if !matches!(*status, AgentStatus::Stuck | AgentStatus::Arrived) {
            mind.set_off();
        }

        let (watcher, mut last) = ((entity, course.edition), None);
        for chunk in course.route.tiles().map(chunk_of).filter(|chunk| last.replace(*chunk) != Some(*chunk)) {
            watchers.watch(chunk, watcher);
        }
        match &course.barrier {
            Barrier::None => {}
            Barrier::Terrain => watchers.of_terrain.push(watcher),
            Barrier::Around(chunks) => chunks.iter().for_each(|chunk| watchers.watch(*chunk, watcher)),
        }
    }
}

/// Compares a new route with going on, from where the new one begins.
fn is_clearly_better(grid: &NavGrid, course: &Course, route: &Route) -> bool {
    let (Some(&start), Some(&next)) = (route.waypoints.first(), course.ahead().first()) else { return true };
    let ground = course.asked.bare_ground(grid);
    let rejoin = ground.walk_cost(start, next).unwrap_or_else(|| (next - start).as_dvec2().length());
    let old = course.route.cost_from(grid, &course.asked, course.next);
    old.is_none_or(|old| f64::from(route.cost) < (rejoin + old) * CLEARLY_BETTER)
        || (course.route.partial && !route.partial)
}
