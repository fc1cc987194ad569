//! Asks the queue for the routes that agents need, and hands them the answers.

use bevy::prelude::*;

use super::Watchers;
use crate::{
    grid::{NavGrid, WorldPositions},
    influence::InfluenceMaps,
    requests::{Asker, Delivery, PathRequests},
    search::{Goal, NoRoute, Route, RouteQuery},
    steering::{
        Course, Crowd,
        crowd::{Need, Point, Sighting, Target},
    },
};

/// A route that is merely better must cost less than this part of the old one, or the agent would dither.
pub(super) const CLEARLY_BETTER: f64 = 0.9;

pub fn ask_for_routes(
    (mut crowd, mut requests): (ResMut<Crowd>, ResMut<PathRequests>),
    (grid, influence): (Res<NavGrid>, Res<InfluenceMaps>),
    positions: WorldPositions,
) {
    let crowd = &mut *crowd;
    let mut needy: Vec<_> = std::mem::take(&mut crowd.needy).into_iter().filter_map(|it| crowd.place(it)).collect();
    needy.sort_by_cached_key(|place| crowd.states[*place].serial);
    for place in needy {
        let (state, mover) = (&mut *crowd.states[place], crowd.walkers[place].mover);
        let (Some(&order), Some(target)) = (state.path_order(), crowd.targets.get(state.target)) else { continue };
        let routing = &mut state.routing;
        if routing.pending != Need::None && routing.need != Need::Urgent {
            continue;
        }
        let danger = order.caution.and_then(|caution| influence.danger(caution));
        let need = match std::mem::take(&mut routing.need) {
            Need::Review if danger != state.course.query().danger && state.rest.is_none() => Need::Better,
            Need::None | Need::Review => continue,
            Need::Better if order.is_given => continue,
            need => need,
        };
        let start = grid.mapping.tile_for(mover, positions.position(&grid.mapping, state.entity).unwrap_or(Vec2::NAN));
        (routing.asked, routing.asked_from) = (sight(target, crowd.walkers[place].at), start);
        let goal = match state.course.ahead() {
            ahead @ [_, ..] if order.is_given => {
                let open = ahead.iter().position(|tile| grid.is_open(mover, *tile)).unwrap_or(ahead.len() - 1);
                routing.joint = state.course.next + open;
                Some(Goal::tile(ahead[open]))
            }
            _ => target.destination.goal(&grid, &positions, mover),
        };
        if let Some(goal) = goal {
            routing.pending = need;
            let query = RouteQuery { start, goal, mover, options: order.options, danger, what_if: None };
            requests.ask(state.entity, query, order.priority.saturating_sub((need == Need::Better).into()));
        } else {
            (routing.pending, routing.planned, routing.failure) = (Need::None, routing.asked, Some(NoRoute::GoalGone));
            requests.cancel(Asker::agent(state.entity));
        }
        if !order.is_given && (need == Need::Urgent || routing.pending == Need::None) {
            routing.failure = routing.failure.filter(|_| routing.pending == Need::None);
            crowd.set_course(place, Course::default());
        }
    }
}

fn sight(target: &Target, from: Point) -> Sighting {
    let (place, center) = target.nearest(from).map_or((0, from), |shape| (shape.place, shape.center));
    Sighting { place, center, version: Some(target.version) }
}

pub fn adopt_routes(
    (mut crowd, mut requests): (ResMut<Crowd>, ResMut<PathRequests>),
    (grid, mut watchers): (Res<NavGrid>, ResMut<Watchers>),
) {
    let crowd = &mut *crowd;
    for Delivery { ticket, query, result, barrier, .. } in requests.take_for_agents() {
        let Some(place) = crowd.place_of(ticket.asker.entity) else { continue };
        let (state, number) = (&mut *crowd.states[place], crowd.numbers[place]);
        let (need, is_given) = (std::mem::take(&mut state.routing.pending), state.is_given_route());
        if state.routing.need != Need::None {
            crowd.needy.push(number);
        }
        let is_outdated = if need == Need::Better && !state.course.ahead().is_empty() {
            state.course.set_danger(query.danger.clone());
            !result.as_ref().is_ok_and(|route| is_clearly_better(&grid, &state.course, route))
        } else if is_given {
            state.course.next > state.routing.joint
        } else {
            // That an earlier order has no route is no news.
            result.is_err() && state.routing.asked.version.is_none()
        };
        if is_outdated {
            crowd.rouse(place);
            continue;
        }
        let routing = &mut state.routing;
        (routing.planned, routing.failure) = (routing.asked, result.as_ref().err().copied());
        let target = crowd.targets.get(state.target).filter(|target| target.shapes.len() > 1);
        if let Some((target, end)) = target.zip(result.as_ref().ok().and_then(|route| route.waypoints.last())) {
            routing.planned = Sighting { version: routing.asked.version, ..sight(target, Point::center_of(*end)) };
        }
        let course = match result {
            Ok(route) if is_given => state.course.mended(route, routing.joint),
            Ok(route) => Course::new(route, query),
            Err(_) if is_given => state.course.clone(),
            Err(_) => Course::new(Route::default(), RouteQuery { danger: None, ..query }),
        };
        routing.edition = watchers.watch(number, course.route(), &barrier);
        routing.barrier = barrier;
        crowd.set_course(place, course);
    }
}

/// Compares a new route with going on, from where the new one begins.
fn is_clearly_better(grid: &NavGrid, course: &Course, route: &Route) -> bool {
    let (Some(&start), Some(&next)) = (route.waypoints.first(), course.ahead().first()) else { return true };
    let ground = course.query().bare_ground(grid);
    let rejoin = ground.walk_cost(start, next).unwrap_or_else(|| (next - start).as_dvec2().length());
    let old = course.route().cost_from(grid, course.query(), course.next);
    old.is_none_or(|old| f64::from(route.cost) < (rejoin + old) * CLEARLY_BETTER)
        || (course.route().partial && !route.partial)
}
