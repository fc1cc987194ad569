//! Asks the queue for the routes that agents need, and hands them the answers.

use std::time::Duration;

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{Openings, Watchers};
use crate::{
    budget::Budget,
    clock::Clock,
    grid::{NavGrid, WorldPositions, walk},
    influence::{Caution, Danger, InfluenceMaps},
    requests::{Asker, Delivery, PathRequests, Purpose, Question, Urgency},
    rules::Mover,
    search::{Goal, NoRoute, Route, RouteQuery},
    settings::StampedeSettings,
    steering::{
        Course, Crowd,
        crowd::{Need, Point, Sighting, Target},
        events::Report,
    },
};

/// Agents share one snapshot of influence for so long, and so its sums and their searches.
const SNAPSHOT_PERIOD: Duration = Duration::from_millis(250);
/// The most snapshots that are shared at once.
const MOST_SNAPSHOTS: usize = 16;
/// An agent looks at so many tiles of its way for new danger. If they have become so many times as dear, it does not
/// wait for its turn to look for another route.
const ALARM_TILES: usize = 48;
const ALARM_RISE: f64 = 1.25;

struct Snapshot {
    caution: Caution,
    danger: Option<Danger>,
    taken: Duration,
    upheavals: u64,
}

/// The latest for each caution.
#[derive(Resource, Default)]
pub struct Snapshots(Vec<Snapshot>);

#[derive(SystemParam)]
pub struct Planner<'w, 's> {
    grid: ResMut<'w, NavGrid>,
    influence: Res<'w, InfluenceMaps>,
    positions: WorldPositions<'w, 's>,
    snapshots: ResMut<'w, Snapshots>,
    requests: ResMut<'w, PathRequests>,
}

pub fn ask_for_routes(
    mut crowd: ResMut<Crowd>,
    mut planner: Planner,
    clock: Res<Clock>,
    settings: Res<StampedeSettings>,
) {
    // A new crowd numbers its targets anew.
    if crowd.agenda.is_new() {
        planner.snapshots.0.clear();
        planner.requests.forget_agents();
    }
    if crowd.is_empty() {
        return;
    }
    crowd.line_up_needy(clock.delta);
    planner.snapshots.0.retain(|snapshot| snapshot.taken + SNAPSHOT_PERIOD > crowd.agenda.now);
    let mut budget = Budget::new(settings.upkeep_budget());
    while let Some(place) = (!budget.is_exhausted()).then(|| crowd.next_needy()).flatten() {
        planner.ask(&mut crowd, place, &mut budget);
    }
}

impl Planner<'_, '_> {
    fn ask(&mut self, crowd: &mut Crowd, place: usize, budget: &mut Budget) {
        let (state, walker, now) = (&mut *crowd.states[place], &crowd.walkers[place], crowd.agenda.now);
        let (Some(&order), Some(target)) = (state.path_order(), crowd.targets.get_mut(state.target)) else { return };
        let (routing, mover) = (&mut state.routing, walker.mover);
        // One that is waiting for an answer asks again when that has come, unless it will not do.
        let replaces = routing.need == Need::Urgent || (routing.need == Need::Fresh && routing.pending < Need::Fresh);
        if routing.need == Need::None || (routing.pending != Need::None && !replaces) {
            return;
        }
        let mut need = std::mem::take(&mut routing.need);
        let danger = order.caution.and_then(|caution| self.danger(caution, need, now));
        if need == Need::Review && state.rest.is_none() {
            if danger != state.course.query().danger {
                if routing.not_before > now
                    && is_alarming(&self.grid, &state.course, walker.tile(), danger.as_ref(), budget)
                {
                    routing.end_backoff();
                }
                routing.has_other_danger = true;
                state.course.set_danger(danger.clone());
                crowd.reports.push((crowd.numbers[place], Report::Course));
            }
            need = if routing.has_other_danger && routing.not_before <= now { Need::Better } else { need };
        }
        if need == Need::Review || (need == Need::Better && order.is_given) {
            return;
        }

        let position = self.positions.position(&self.grid.mapping, state.entity).unwrap_or(Vec2::NAN);
        let start = self.grid.mapping.tile_for(mover, position);
        let purpose = if routing.planned.version.is_some() { Purpose::Replanning } else { Purpose::Order };
        (routing.asked, routing.asked_from) = (sight(target, walker.at), start);
        let goal = match state.course.ahead() {
            ahead @ [_, ..] if order.is_given => {
                let open = ahead.iter().position(|tile| self.grid.is_open(mover, *tile)).unwrap_or(ahead.len() - 1);
                routing.joint = state.course.next + open;
                Some(Goal::tile(ahead[open]))
            }
            _ => self.goal(target, mover, budget),
        };
        if let Some(goal) = goal {
            if purpose == Purpose::Order && order.options.ignore == Some(state.entity) {
                // Otherwise its search would need clusters of its own, without it.
                self.grid.start_obstacle(state.entity);
            }
            if need < Need::Fresh {
                routing.back_off(need, now);
            }
            (routing.pending, routing.rise, routing.has_other_danger) = (need, 0.0, false);
            let query = RouteQuery { start, goal, mover, options: order.options, danger, what_if: None };
            let urgency = if need < Need::Fresh { Urgency::Retry } else { Urgency::Replanning };
            let priority = (order.priority, if purpose == Purpose::Order { Urgency::New } else { urgency });
            let topic = target.topic().filter(|_| order.options.ignore.is_none() && !order.is_given);
            self.requests.ask(state.entity, Question { query, priority, purpose, topic });
        } else {
            (routing.pending, routing.planned, routing.failure) = (Need::None, routing.asked, Some(NoRoute::GoalGone));
            self.requests.cancel(Asker::agent(state.entity));
        }
        if !order.is_given && (need == Need::Urgent || routing.pending == Need::None) {
            routing.failure = routing.failure.filter(|_| routing.pending == Need::None);
            crowd.set_course(place, Course::default());
        }
    }

    fn goal(&self, target: &mut Target, mover: Mover, budget: &mut Budget) -> Option<Goal> {
        let known = target.goals.iter().position(|(other, ..)| *other == mover).map(|at| target.goals.swap_remove(at));
        let goal = match known {
            Some((_, goal, false)) => goal,
            _ => {
                budget.spend(Question::work(target.destination.places.len()) - Question::work(0));
                let goal = target.destination.goal(&self.grid, &self.positions, mover)?;
                known.inspect(|(_, earlier, _)| goal.inherit_tree(earlier));
                goal
            }
        };
        budget.spend(Question::work(0));
        target.goals.extend(target.has_many().then(|| (mover, goal.clone(), false)));
        Some(goal)
    }

    /// A recent snapshot will do while sources have only walked, and for what is in no hurry.
    fn danger(&mut self, caution: Caution, need: Need, now: Duration) -> Option<Danger> {
        let (snapshots, upheavals) = (&mut self.snapshots.0, self.influence.get(caution.map).upheavals);
        let will_do = |it: &&Snapshot| it.caution == caution && (need < Need::Fresh || it.upheavals == upheavals);
        if let Some(snapshot) = snapshots.iter().find(will_do) {
            return snapshot.danger.clone();
        }
        let danger = self.influence.danger(caution);
        snapshots.retain(|snapshot| snapshot.caution != caution);
        let snapshot = Snapshot { caution, danger: danger.clone(), taken: now, upheavals };
        snapshots.extend((snapshots.len() < MOST_SNAPSHOTS).then_some(snapshot));
        danger
    }
}

/// Whether a new danger makes the next stretch of a course much dearer.
fn is_alarming(grid: &NavGrid, course: &Course, here: IVec2, danger: Option<&Danger>, budget: &mut Budget) -> bool {
    let on_foot =
        (course.next..).zip(course.ahead()).take_while(|(at, _)| *at == 0 || course.route().link_at(at - 1).is_none());
    let legs = on_foot.scan(here, |from, (_, to)| Some(walk(std::mem::replace(from, *to), *to)));
    let tiles: Vec<_> = legs.flatten().take(ALARM_TILES).step_by(2).map(|(tile, _)| tile).collect();
    let [before, now] = [course.query().danger.as_ref(), danger].map(|danger| {
        let ground = grid.ground(course.query().mover).with_extra_cost(danger.map(Danger::extra_cost));
        budget.spend(2 * ALARM_TILES as u64 + ground.extra_work() / 2);
        tiles.iter().filter_map(|tile| ground.cost(*tile)).map(f64::from).sum::<f64>()
    });
    now > before * ALARM_RISE
}

fn sight(target: &Target, from: Point) -> Sighting {
    let (place, center) = target.nearest(from).map_or((0, from), |shape| (shape.place, shape.center));
    Sighting { place, center, version: Some(target.version) }
}

pub fn adopt_routes(
    (mut crowd, mut requests, grid): (ResMut<Crowd>, ResMut<PathRequests>, Res<NavGrid>),
    (mut watchers, mut openings): (ResMut<Watchers>, ResMut<Openings>),
) {
    let crowd = &mut *crowd;
    for Delivery { ticket, mut query, result, barrier, .. } in requests.take_for_agents() {
        let Some(place) = crowd.place_of(ticket.asker.entity) else { continue };
        if crowd.states[place].routing.need != Need::None {
            crowd.list_as_needy(place);
        }
        let (state, mover) = (&mut *crowd.states[place], query.mover);
        let (need, is_given) = (std::mem::take(&mut state.routing.pending), state.is_given_route());
        state.routing.answered = crowd.agenda.now;
        let is_outdated = if need == Need::Better && !state.course.ahead().is_empty() {
            !result.as_ref().is_ok_and(|route| is_clearly_better(&grid, &state.course, &query, route))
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
        let (routing, end) =
            (&mut state.routing, result.as_ref().ok().and_then(|route| route.waypoints.last().copied()));
        let is_whole = result.as_ref().is_ok_and(|route| !route.partial);
        let is_nearer =
            |old: &IVec2| end.is_some_and(|end| query.goal.distance(mover, end) < query.goal.distance(mover, *old));
        if need == Need::Better
            || (routing.failure.is_some() && end.is_some())
            || state.course.route().waypoints.last().is_some_and(is_nearer)
        {
            routing.end_backoff();
        }
        (routing.planned, routing.failure) = (routing.asked, result.as_ref().err().copied());
        let mut has_lost_place = false;
        let target = crowd.targets.get(state.target).filter(|it| it.shapes.len().max(it.destination.places.len()) > 1);
        if let Some((target, end)) = target.zip(end).filter(|_| !is_given) {
            let at = Point::center_of(end);
            routing.planned = Sighting { version: routing.asked.version, ..sight(target, at) };
            let reach = target.radius + f32::from(mover.size) + 1.5;
            let is_bare = target.nearest(at).is_none_or(|shape| shape.offset_from(at).length() > reach);
            has_lost_place = is_whole && is_bare && target.shapes.len() < target.destination.places.len();
        }
        if target.is_some_and(Target::has_many) {
            query.goal = query.goal.narrowed(mover, end.unwrap_or(query.start));
        }
        let course = match result {
            Ok(route) if is_given => state.course.mended(route, routing.joint),
            Ok(route) => Course::new(route, query),
            Err(_) if is_given => state.course.clone(),
            Err(_) => Course::new(Route::default(), RouteQuery { danger: None, ..query }),
        };
        let doubt = if barrier.is_in_doubt { Need::Retry } else { Need::None };
        routing.edition = watchers.watch(crowd.numbers[place], mover, course.route(), barrier);
        openings.watch_for(mover);
        crowd.set_course(place, course);
        crowd.want(place, if has_lost_place { Need::Fresh } else { doubt });
    }
}

/// Compares a new route with going on, from where the new one begins.
fn is_clearly_better(grid: &NavGrid, course: &Course, query: &RouteQuery, route: &Route) -> bool {
    let (Some(&start), Some(&next)) = (route.waypoints.first(), course.ahead().first()) else { return true };
    if course.route().partial != route.partial {
        return course.route().partial;
    }
    // Where the two end alike, only the parts before need be walked.
    let (old, new) = (course.route(), &route.waypoints);
    let shared = course.ahead().iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let own = |route: &Route, first: usize| route.cost_of(grid, query, first..route.waypoints.len() - shared.max(1));
    let rejoin = query.bare_ground(grid).walk_cost(start, next).unwrap_or_else(|| (next - start).as_dvec2().length());
    let new_part = if shared > 0 { own(route, 0) } else { Some(route.cost.into()) };
    let Some((old_part, new_part)) = own(old, course.next).zip(new_part) else { return true };
    let cost = f64::from(route.cost);
    cost < (cost - new_part + rejoin + old_part) * f64::from(Course::CLEARLY_BETTER)
}
