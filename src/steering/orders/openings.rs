//! What openings mean for agents: whose barriers they may have lifted, and whose routes they may have bettered.

use std::time::Duration;

use bevy::prelude::*;

use super::Watchers;
use crate::{
    budget::Budget,
    components::{ChunkComponents, Graph},
    grid::{
        NavGrid, News, Sight,
        coords::{chunks_over, count, gap, points, single},
        thin_out,
    },
    hash::Map,
    rules::Mover,
    steering::{
        Course, Crowd,
        crowd::{Need, State, Target},
    },
};

/// How long short cuts are gathered before agents look at them. Each look may cost a search.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// They are merged into so many, so that the review's cost does not grow with their number.
const MOST_SHORTCUTS: usize = 64;
/// Units of work to review an agent.
const AGENT_WORK: u64 = 6;

/// The most closings that are remembered.
const MOST_CLOSINGS: usize = 4096;

#[derive(Clone, Copy)]
struct Shortcut {
    area: IRect,
    /// A route that was found before then has had the use of it, as of a gate that has shut and opened again.
    closed: Duration,
}

type Shortcuts = Vec<(Mover, Vec<Shortcut>)>;

#[derive(Resource, Default)]
pub struct Openings {
    /// For each mover that has been given a route, the short cuts since the last review; and when the first opened.
    gathered: Shortcuts,
    since: Option<Duration>,
    /// When some areas were last closed.
    closings: Map<IRect, Duration>,
    /// Those of the review under way, and the number of the next agent.
    review: Option<(Shortcuts, u32)>,
}

impl Openings {
    pub(super) fn watch_for(&mut self, mover: Mover) {
        if self.gathered.iter().all(|(other, _)| *other != mover) {
            self.gathered.push((mover, Vec::new()));
        }
    }

    fn gather(&mut self, news: &News, now: Duration) {
        for (mover, shortcuts) in self.gathered.iter_mut() {
            for &area in news.shortcuts(*mover) {
                let mut closed = now;
                news.any_in(area, |change| {
                    let since = self.closings.get(&change.area).copied().unwrap_or_default();
                    closed = if change.opened { closed.min(since) } else { closed };
                    closed.is_zero()
                });
                shortcuts.push(Shortcut { area, closed });
                self.since.get_or_insert(now);
            }
            let merge =
                |a: Shortcut, b: Shortcut| Shortcut { area: a.area.union(b.area), closed: a.closed.min(b.closed) };
            thin_out(shortcuts, MOST_SHORTCUTS, merge);
        }
        if self.closings.len() > MOST_CLOSINGS {
            self.closings.clear();
        }
        for change in news.changes.iter().filter(|change| change.lasting && !self.gathered.is_empty()) {
            _ = if change.opened { self.closings.remove(&change.area) } else { self.closings.insert(change.area, now) };
        }
    }

    pub(super) fn heed(
        &mut self,
        news: &News,
        (grid, components): (&NavGrid, &mut ChunkComponents),
        (crowd, watchers): (&mut Crowd, &mut Watchers),
        mut budget: Budget,
    ) {
        lift_barriers(news, (grid, components), (crowd, watchers));
        self.gather(news, crowd.agenda.now);
        if self.since.take_if(|since| self.review.is_none() && *since + REVIEW_PERIOD <= crowd.agenda.now).is_some() {
            self.review =
                Some((self.gathered.iter_mut().map(|(mover, areas)| (*mover, std::mem::take(areas))).collect(), 0));
        }
        let Some((shortcuts, next)) = &mut self.review else { return };
        if !shortcuts.iter().all(|(mover, areas)| areas.is_empty() || components.is_ready(grid, *mover)) {
            return;
        }
        while (*next as usize) < crowd.places.len() && !budget.is_exhausted() {
            let place = crowd.place(std::mem::replace(next, *next + 1));
            let of_mover = |place: usize| shortcuts.iter().find(|(mover, _)| *mover == crowd.walkers[place].mover);
            let Some((place, (_, areas))) = place.zip(place.and_then(of_mover)) else { continue };
            budget.spend(AGENT_WORK + areas.len() as u64 / 2);
            crowd.want(place, review(grid, components, crowd, place, areas));
        }
        self.review.take_if(|(_, next)| *next as usize >= crowd.places.len());
    }
}

/// Has those try again whose way may be open.
fn lift_barriers(
    news: &News,
    (grid, components): (&NavGrid, &mut ChunkComponents),
    (crowd, watchers): (&mut Crowd, &mut Watchers),
) {
    let has_openings = news.openings().next().is_some();
    for (mover, barred) in watchers.barred.iter_mut().filter(|(_, barred)| !barred.agents.is_empty()) {
        let graph = components.is_ready(grid, *mover).then(|| components.graph(grid, *mover, Sight::Lasting)).flatten();
        let graph = graph.filter(|graph| std::mem::replace(&mut barred.joins, graph.joins) != graph.joins);
        if !has_openings && graph.is_none() {
            continue;
        }
        barred.agents.retain_mut(|(watcher, barrier)| {
            let need = match graph.as_ref().map_or(Some(false), |graph| barrier.is_lifted(graph)) {
                Some(true) => Need::Fresh,
                Some(false) if !barrier.may_have_opened(news) => return true,
                _ => Need::Retry,
            };
            watcher.place(crowd).into_iter().for_each(|place| crowd.want(place, need));
            // While it waits to retry, regions may yet show that it need not.
            barrier.areas.clear();
            need == Need::Retry && !barrier.is_none()
        });
    }
}

/// What some short cuts call for.
fn review(grid: &NavGrid, components: &ChunkComponents, crowd: &Crowd, place: usize, shortcuts: &[Shortcut]) -> Need {
    let (walker, State { course, routing, target, .. }) = (&crowd.walkers[place], &*crowd.states[place]);
    let has_many = || crowd.targets.get(*target).is_some_and(Target::has_many);
    let mut areas = shortcuts.iter().filter(|it| it.closed <= routing.answered).map(|it| it.area).peekable();
    if areas.peek().is_none() || course.ahead().is_empty() {
        Need::None
    } else if course.route().partial {
        let graph = components.graph(grid, walker.mover, Sight::Lasting);
        if graph.is_some_and(|graph| may_reach(&graph, walker.tile(), areas)) { Need::Retry } else { Need::None }
    } else if crowd.awake[place] && walker.has_aim() && may_gain(grid, course, has_many(), areas) {
        Need::Better
    } else {
        Need::None
    }
}

fn may_reach(graph: &Graph, from: IVec2, areas: impl Iterator<Item = IRect>) -> bool {
    const MOST_CHUNKS: u64 = 16;
    let (reach, mut chunks) = (graph.reach([from]), areas.map(chunks_over));
    graph.region_of(from).is_none() || chunks.any(|it| count(it) > MOST_CHUNKS || points(it).any(|it| reach.enters(it)))
}

/// Whether a way through one of the areas could be clearly cheaper than an agent's route.
fn may_gain(grid: &NavGrid, course: &Course, has_many: bool, mut areas: impl Iterator<Item = IRect>) -> bool {
    let Some(&[here, _, ..]) = course.route().waypoints.get(course.leg()..) else { return false };
    let (mover, goal) = (course.query().mover, &course.query().goal);
    let enough = f64::from(course.rough_cost_ahead() * Course::CLEARLY_BETTER / grid.profile(mover.profile).cheapest());
    let onward = |area: IRect| goal.closest(mover, area).map_or(0.0, |(distance, _)| distance);
    // With links, or other places that its course has not kept, the way on may be of any length.
    let is_open_ended = grid.links().next().is_some() || has_many;
    let via =
        |area: &IRect| gap(single(here), *area).as_dvec2().length() + if is_open_ended { 0.0 } else { onward(*area) };
    areas.any(|area| via(&area) < enough)
}
