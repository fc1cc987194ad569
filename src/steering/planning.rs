//! When an agent asks for a path, and what it does with the answer.

use std::time::Duration;

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    Agent, AgentStatus, Course, MoveTo,
    agent::DecisionState,
    course::{Need, arrival_group},
    edits::Edits,
    watch::Watchers,
};
use crate::{
    clock::Clock,
    grid::{NavGrid, Obstacle, TileMapping, WorldPositions},
    influence::InfluenceMaps,
    requests::{Path, PathFailure, PathRequest},
    search::{Goal, Place, Route, RouteQuery},
};

/// How often an agent looks for short cuts and heeds changed influence. Each time may cost a search.
pub(super) const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// A path that is merely better must cost less than this part of the old one, or the agent would dither.
pub(super) const CLEARLY_BETTER: f64 = 0.9;

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Planner {
    entity: Entity,
    agent: &'static Agent,
    order: &'static mut MoveTo,
    course: &'static mut Course,
    status: &'static mut AgentStatus,
    is_obstacle: Has<Obstacle>,
}

/// Follows the goals of agents, and sends the requests that they need.
pub(super) fn ask(
    mut commands: Commands,
    (grid, influence): (Res<NavGrid>, Res<InfluenceMaps>),
    (clock, edits): (Res<Clock>, Res<Edits>),
    mut agents: Query<Planner>,
    positions: WorldPositions,
) {
    let (mapping, remapped) = (grid.mapping, edits.remapped);
    for mut planner in &mut agents {
        planner.take_up_queued();
        let PlannerItem { entity, agent, ref order, ref course, is_obstacle, .. } = planner;
        let (mover, review) = (agent.mover(&mapping), clock.is_due(REVIEW_PERIOD, course.edition));
        let calm = !order.is_changed()
            && !course.order_unseen
            && course.need == Need::None
            && !order.to.has_entity()
            && mover == course.asked.mover
            && !remapped;
        if calm && !review {
            continue;
        }
        // Under a parent that is disabled, it asks for nothing.
        let Some(from) = positions.position(&mapping, entity) else { continue };
        let query = RouteQuery {
            start: mapping.tile_for(mover, from),
            mover,
            options: order.options_for(is_obstacle.then_some(entity)),
            danger: order.caution.and_then(|caution| influence.danger(caution)),
            ..default()
        };
        if !calm || !course.is_current() {
            let goal = order.to.goal(&grid, &positions, mover).unwrap_or_default();
            planner.aim(goal, &query, &mapping);
        }
        planner.reconsider(&query, review);
        if let Some(request) = planner.request(from, query) {
            commands.entity(entity).try_insert(request);
        }
    }
}

impl PlannerItem<'_, '_> {
    fn take_up_queued(&mut self) {
        let done = *self.status == AgentStatus::Arrived && self.course.pending == Need::None;
        if done && !self.order.is_changed() && !self.order.queue.is_empty() {
            self.order.to = self.order.queue.pop_front().unwrap_or_default();
            self.course.want(Need::Urgent);
        }
    }

    /// Takes in where its goal is now.
    fn aim(&mut self, goal: Goal, query: &RouteQuery, mapping: &TileMapping) {
        let Self { order, course, status, .. } = self;
        let spot = match order.to.places[..] {
            [Place::Point(point)] if order.to.radius <= 0.0 => Some(mapping.to_tiles(query.mover, point)),
            _ => None,
        };
        let spot = spot.filter(|spot| spot.is_finite());
        // A new order to one that is done must end in an event of its own.
        let done = matches!(**status, AgentStatus::Arrived | AgentStatus::Unreachable(_));
        let reordered = order.is_changed() && (course.goal != goal || course.spot != spot);
        let other_rules = query.mover != course.asked.mover || !query.options.is_same(&course.asked.options);
        let urgent = course.is_added() || other_rules || (done && reordered);
        let need = if urgent { Need::Urgent } else { need_for(&goal, query.start, course, **status) };
        course.want(need);
        course.goal = goal;
        course.spot = spot;
        course.order_unseen = false;
    }

    /// Notes the changes that are worth a new path only now and then.
    fn reconsider(&mut self, query: &RouteQuery, review: bool) {
        let Self { order, course, status, .. } = self;
        if (review || order.is_changed()) && status.is_active() && query.danger != course.asked.danger {
            course.want(Need::Better);
        }
        // One that has no route, and has been moved since it asked, may have one from where it is now.
        if review && course.failure.is_some() && query.start.chebyshev_distance(course.asked.start) > 1 {
            course.want(Need::Fresh);
        }
    }

    /// The request to send now, if any.
    fn request(&mut self, from: Vec2, query: RouteQuery) -> Option<PathRequest> {
        let Self { order, course, status, .. } = self;
        let busy = course.pending != Need::None || matches!(**status, AgentStatus::AtLink(_));
        if course.need == Need::None || (busy && course.need != Need::Urgent) {
            return None;
        }
        course.pending = std::mem::take(&mut course.need);
        if course.pending == Need::Urgent {
            course.set_route(Route::default());
            course.failure = None;
            status.set_if_neq(AgentStatus::Waiting);
        }
        let (mover, options) = (query.mover, query.options);
        course.asked = RouteQuery { goal: course.goal.clone(), ..query };
        let priority = order.priority.saturating_sub(i32::from(course.pending == Need::Better));
        Some(PathRequest {
            from,
            to: order.to.clone(),
            mover,
            options,
            caution: order.caution,
            what_if: None,
            priority,
        })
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

type Answered = (
    Entity,
    &'static mut Course,
    &'static mut DecisionState,
    &'static mut AgentStatus,
    AnyOf<(&'static Path, &'static PathFailure)>,
);

/// Hands agents the answers to their requests.
pub(super) fn adopt(
    grid: Res<NavGrid>,
    mut watchers: ResMut<Watchers>,
    mut agents: Query<Answered, Or<(Added<Path>, Added<PathFailure>)>>,
) {
    for (entity, mut course, mut state, mut status, (path, failure)) in &mut agents {
        let need = std::mem::take(&mut course.pending);
        let no_better =
            || !course.ahead().is_empty() && !path.is_some_and(|path| is_clearly_better(&grid, &course, &path.route));
        if need == Need::None || (need == Need::Better && no_better()) {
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
        state.arrival_group = arrival_group(&course.planned);
        if moved && *status == AgentStatus::Arrived && course.route.waypoints.len() > 1 {
            *status = AgentStatus::Waiting;
        }
        if !matches!(*status, AgentStatus::Stuck | AgentStatus::Arrived) {
            state.set_off();
        }

        let watcher = (entity, course.edition);
        course.route.chunks().into_iter().for_each(|chunk| watchers.watch(chunk, watcher));
        course.barrier.chunks.iter().for_each(|chunk| watchers.watch(*chunk, watcher));
        if !course.barrier.cut_off.is_empty() {
            watchers.cut_off.push(watcher);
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
