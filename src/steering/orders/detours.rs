//! Ways round other agents. They are short and soon out of date, so they are found at once, and not by the queue.

use std::{sync::Arc, time::Duration};

use bevy::prelude::*;

use super::congestion::{BARRED, Congestion, Costs, survey};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    flow::{FlowField, FlowFields},
    grid::{
        Ground, NavGrid,
        coords::{SIDE, chunks_over, grown, points, single},
        walk,
    },
    hash::Map,
    influence::Danger,
    requests::PathRequests,
    rules::{Dirs, Mover},
    search::{Goal, Method, Route, RouteQuery, Search, SearchOptions},
    settings::StampedeSettings,
    steering::{
        Course, Crowd,
        crowd::{Detour, Order, State, Walker},
    },
};

/// Detours may take one part in so many of the search budget.
const SHARE: u64 = 4;
/// A detour comes back to the agent's way after so many tiles of that, and minds agents within so many of the two ends.
const HORIZON: usize = 72;
const WINDOW: i32 = 40;
/// It may cost so much more than the way would with nobody on it.
const MOST_EXCESS: f64 = 200.0;
/// Agents must add this much to a way before a detour is sought, which must then save this part of what they add.
const LEAST_DELAY: f64 = 6.0;
const LEAST_SAVING: f64 = 0.2;
/// A way round a jam keeps so many tiles from its head. Otherwise it only jumps the queue.
const ANOTHER_WAY: u32 = 3;
/// Agents on a field share a search with those in the same square of this side.
const SHARED_SIDE: u32 = 4;
/// How long the costs of a chunk serve.
const SURVEY_PERIOD: Duration = Duration::from_millis(200);

#[derive(Resource, Default)]
pub struct Detours {
    search: Box<Search>,
    /// By chunk, and by the mover, radius and avoided layers that they are for.
    surveys: Map<(IVec2, Mover, u32, u32), Option<Arc<Costs>>>,
    surveyed: Duration,
    /// What has come of jams since then, by field and by square of tiles. Those who stand together share one search.
    outcomes: Map<(Entity, Mover, IVec2), Option<Detour>>,
}

pub fn find_detours(
    (mut crowd, mut detours): (ResMut<Crowd>, ResMut<Detours>),
    (grid, mut components): (Res<NavGrid>, ResMut<ChunkComponents>),
    (fields, settings, mut requests): (Res<FlowFields>, Res<StampedeSettings>, ResMut<PathRequests>),
) {
    let (crowd, detours, mut budget) = (&mut *crowd, &mut *detours, Budget::new(settings.search_budget / SHARE));
    if crowd.now.checked_sub(detours.surveyed).is_none_or(|age| age >= SURVEY_PERIOD) || crowd.now.is_zero() {
        (detours.surveys, detours.outcomes, detours.surveyed) = (Map::default(), Map::default(), crowd.now);
    }
    while !budget.is_exhausted()
        && let Some(number) = crowd.held_up.pop_front()
    {
        let Some(place) = crowd.place(number) else { continue };
        let (walker, state) = (&crowd.walkers[place], &*crowd.states[place]);
        let field = if let Order::Field { goal, .. } = state.order { fields.get_for(goal, walker.mover) } else { None };
        let is_shared = crowd.index.solid_tiers().is_empty() && state.detour.is_none();
        let key = if let (Order::Field { goal, .. }, true) = (&state.order, is_shared) {
            Some((*goal, walker.mover, walker.tile() >> SHARED_SIDE.ilog2()))
        } else {
            None
        };
        let detour = match key.and_then(|key| detours.outcomes.get(&key)) {
            _ if !state.is_held_up || !walker.has_aim() || !components.is_ready(&grid, walker.mover) => None,
            Some(known) => known.clone(),
            None => {
                budget.spend(4 * HORIZON as u64);
                let found = Stretch::ahead(&grid, walker, state, field).and_then(|stretch| {
                    let congestion = detours.congestion(crowd, walker, &grid, stretch.bounds(), &mut budget);
                    let is_in_crowd = crowd.targets.get(state.target).is_some_and(|target| target.peak > 1);
                    stretch.bypass((walker, is_in_crowd), congestion, |query| {
                        detours.search.start(query);
                        let mut work = Budget::unlimited();
                        let found = detours.search.advance(&grid, &components, &mut work);
                        budget.spend(work.spent());
                        found?.ok().map(|route| Course::new(route, detours.search.query().clone()))
                    })
                });
                detours.outcomes.extend(key.map(|key| (key, found.clone())));
                found
            }
        };
        budget.spend(4);
        let state = &mut *crowd.states[place];
        state.is_held_up = false;
        if let Some(detour) = detour {
            state.detour = Some(Box::new(detour));
            state.progress.start_afresh();
            crowd.rouse(place);
        }
    }
    requests.pay_for_detours(&budget);
}

impl Detours {
    fn congestion(
        &mut self,
        crowd: &Crowd,
        walker: &Walker,
        grid: &NavGrid,
        area: IRect,
        budget: &mut Budget,
    ) -> Congestion {
        let ground = grid.ground(walker.mover);
        let costs = |chunk| {
            let known = self.surveys.entry((chunk, walker.mover, walker.radius.to_bits(), walker.avoids));
            Some((chunk, known.or_insert_with(|| survey(crowd, walker, &ground, chunk, budget)).clone()?))
        };
        Congestion(points(chunks_over(area)).filter_map(costs).collect())
    }
}

/// The next tiles of an agent's way, up to any link.
struct Stretch<'a> {
    ground: Ground<'a>,
    query: &'a RouteQuery,
    field: Option<&'a FlowField>,
    /// Each with what the step to it is long, and the waypoint of the agent's own route that comes next.
    tiles: Vec<(IVec2, f32, usize)>,
    /// What remains of the way after them.
    beyond: f32,
}

impl<'a> Stretch<'a> {
    fn ahead(grid: &'a NavGrid, walker: &Walker, state: &'a State, field: Option<&'a FlowField>) -> Option<Self> {
        let (course, detour) = (&state.course, state.detour.as_deref());
        let next = detour.map_or(course.next, |detour| detour.rejoin);
        let mut tiles = vec![(walker.tile(), 0.0, next)];
        let go_to = |tiles: &mut Vec<(IVec2, f32, usize)>, to: IVec2, next: usize, most: usize| {
            let from = tiles[tiles.len() - 1].0;
            let scale = (to - from).as_vec2().length() / (to - from).abs().element_sum().max(1) as f32;
            let steps = walk(from, to).map(|(tile, dir)| (tile, dir.offset().abs().element_sum() as f32 * scale, next));
            tiles.extend(steps.take(most.saturating_sub(tiles.len())));
        };
        detour.into_iter().flat_map(|it| it.course.ahead()).for_each(|to| go_to(&mut tiles, *to, next, usize::MAX));
        let beyond = if let Some(field) = field {
            while let Some(&(last, ..)) = tiles.last().filter(|_| tiles.len() < HORIZON)
                && let Some(to) = field.next(grid, last).filter(|to| to.chebyshev_distance(last) == 1)
            {
                tiles.push((to, (to - last).as_vec2().length(), 0));
            }
            field.distance(tiles.last()?.0)?
        } else {
            let (route, mut rest) = (course.route(), course.clone());
            (course.next..next).for_each(|_| rest.advance());
            loop {
                go_to(&mut tiles, *rest.ahead().first().filter(|_| rest.link().is_none())?, rest.next, HORIZON * 3 / 2);
                if tiles.len() >= HORIZON || rest.ahead().len() == 1 || route.link_at(rest.next).is_some() {
                    break (rest.ahead()[0] - tiles.last()?.0).as_vec2().length() + rest.length_beyond;
                }
                rest.advance();
            }
        };
        let query = field.map_or(course.query(), FlowField::published_query);
        Some(Self { ground: grid.ground(walker.mover), query, field, tiles, beyond })
    }

    fn bounds(&self) -> IRect {
        grown(single(self.tiles[0].0).union_point(self.tiles[self.tiles.len() - 1].0), WINDOW, WINDOW)
    }

    /// Where a jam decides which side of a wall to take, it need decide no more: it will have moved by then.
    fn straightened(&self, course: &Course, congestion: &Congestion) -> Course {
        let query = RouteQuery { danger: self.query.danger.clone(), ..course.query().clone() };
        let ground = self.ground.with_extra_cost(query.danger.as_ref().map(Danger::extra_cost));
        let mut waypoints: Vec<IVec2> = Vec::new();
        for &to in &course.route().waypoints {
            while let [.., from, via] = waypoints[..]
                && let Some((straight, by_way_of)) =
                    ground.line_cost(from, to).zip(ground.walk_cost(from, via).zip(ground.walk_cost(via, to)))
                && straight <= by_way_of.0 + by_way_of.1 + 0.01
                && walk(from, to).all(|(tile, _)| congestion.at(tile) < BARRED)
            {
                waypoints.pop();
            }
            waypoints.push(to);
        }
        Course::new(Route::through(waypoints), query)
    }

    /// A detour that is worth taking, if `find` finds one.
    fn bypass(
        &self,
        (walker, is_in_crowd): (&Walker, bool),
        mut congestion: Congestion,
        find: impl FnOnce(RouteQuery) -> Option<Course>,
    ) -> Option<Detour> {
        let danger = self.query.danger.as_ref().map(Danger::extra_cost);
        let ground = self.ground.with_extra_cost(danger);
        let sum = |cost: &dyn Fn(IVec2) -> f32| {
            self.tiles.iter().map(|(tile, step, _)| f64::from(step * cost(*tile))).sum::<f64>()
        };
        let delay = sum(&|tile| congestion.at(tile));
        let head = self.tiles.iter().rev().find(|(tile, ..)| congestion.at(*tile) >= 1.0)?.0;
        if delay < LEAST_DELAY {
            return None;
        }
        let (free, is_barred) = (sum(&|tile| ground.cost(tile).unwrap_or(1.0)), delay >= f64::from(BARRED) / 2.0);
        // From a tile that a line of holders runs through, a route could begin on their far side.
        let is_free = |tile: &IVec2| congestion.at(*tile) < BARRED && ground.is_open(*tile);
        let around = [walker.tile()].into_iter().chain(Dirs::ALL.map(|dir| walker.tile() + dir.offset()));
        let start = around.filter(is_free).min_by_key(|tile| walker.toward(*tile).length().to_bits())?;
        let &(end, _, rejoin) = self.tiles.last()?;
        let goal = if self.query.goal.contains(walker.mover, end) { self.query.goal.clone() } else { Goal::tile(end) };

        for chunk in points(chunks_over(self.bounds())).filter(|_| danger.is_some()) {
            let costs = Arc::make_mut(congestion.0.entry(chunk).or_insert_with(|| Arc::new([0.0; _])));
            let rows = costs.as_chunks_mut::<SIDE>().0.iter_mut().enumerate();
            rows.for_each(|(y, row)| ground.extra_costs(chunk).add_to_row(y, row));
        }
        let max_cost = Some((free + (delay * (1.0 - LEAST_SAVING)).min(MOST_EXCESS)) as f32);
        let options =
            SearchOptions { method: Method::EXACT, any_angle: true, max_cost, ignore: walker.ignore, ..default() };
        let congestion = Arc::new(congestion);
        let (mover, danger) = (walker.mover, Some(Danger::of(congestion.clone())));
        let mut course = find(RouteQuery { start, goal, mover, options, danger, what_if: None })
            .filter(|it| it.route().links.is_empty())?;
        let jumps_queue =
            |course: &Course| course.route().tiles().any(|tile| tile.chebyshev_distance(head) <= ANOTHER_WAY);
        if !is_barred {
            if jumps_queue(&course) {
                return None;
            }
            let straight = Some(self.straightened(&course, &congestion)).filter(|it| !jumps_queue(it));
            // In the open it goes round a jam of strangers, and waits its turn in one of its own crowd.
            course = straight.or((!is_in_crowd).then_some(course))?;
        }
        let clear_at = self.field.and_then(|field| field.distance(head)).map_or(0.0, |distance| distance - 1.0);
        Some(Detour {
            course,
            ends_within: if self.beyond > 0.0 { 2.0 } else { 0.5 },
            beyond: self.beyond,
            rejoin,
            clear_at,
        })
    }
}
