//! Turns the stops that a search has found into a route that is open now.

use super::{
    Goal, NoRoute, Route, RouteQuery, SearchOptions,
    ends::Barrier,
    route::Leg,
    run::{Answer, Phase, Run},
    smooth::smooth,
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Ground, NavGrid,
        coords::{chunk_of, grown, points, row_major, single},
    },
};

/// After so many routes were spoilt by edits, the next is mended and not searched anew.
const RESTARTS: u32 = 2;

impl Run {
    /// At a cap: fails, or settles for the node nearest to the goal.
    pub fn give_up(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Answer {
        let nodes = &self.tiles.nodes;
        let mut near: Vec<_> = nodes.iter().map(|(tile, _)| chunk_of(tile)).chain([chunk_of(query.start)]).collect();
        near.sort_unstable_by_key(row_major);
        near.dedup();
        self.barrier = Barrier::around(near.into_iter().flat_map(|chunk| points(grown(single(chunk), 1, 1))));

        let merit = |number: &u32| (query.goal.distance(query.mover, nodes.key(*number)), nodes[*number].cost);
        let candidates = (0..nodes.len() as u32).filter(|_| query.options.partial);
        let nearest = candidates.min_by(|a, b| merit(a).partial_cmp(&merit(b)).unwrap_or(std::cmp::Ordering::Equal));
        self.tiles.stops(ground, query.start, nearest.ok_or(NoRoute::GaveUp)?, &mut self.stops);
        self.edited = true;
        let whole = self.first_break(ground, budget).unwrap_or(self.stops.len());
        self.stops.truncate(whole);
        Ok(self.finish(query, ground, budget))
    }

    /// Hands the stops over if edits have left them whole.
    pub fn deliver(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        let Some(broken) = self.first_break(ground, budget) else {
            return Some(Ok(self.finish(query, ground, budget)));
        };
        let rejoin = (broken..self.stops.len()).find(|&stop| ground.is_open(self.stops[stop].tile));
        self.restarts += 1;
        self.phase = Phase::Ready;
        if let Some(rejoin) = rejoin.filter(|_| self.restarts > RESTARTS) {
            let options = SearchOptions { ignore: query.options.ignore, ..Default::default() };
            let (start, goal) = (self.stops[broken - 1].tile, Goal::tile(self.stops[rejoin].tile));
            self.mender.get_or_insert_default().start(RouteQuery { start, goal, options, ..query.clone() });
            self.phase = Phase::Mending(broken - 1, rejoin);
        }
        None
    }

    pub fn mend(
        &mut self,
        query: &RouteQuery,
        ground: Ground,
        (grid, components): (&NavGrid, &ChunkComponents),
        (from, to): (usize, usize),
        budget: &mut Budget,
    ) -> Option<Answer> {
        let mender = self.mender.get_or_insert_default();
        let answer = mender.advance(grid, components, budget)?;
        let detour = &mender.run.stops[1.min(mender.run.stops.len())..];
        if answer.is_err() || (from > 0 && detour.iter().any(|stop| stop.leg == Leg::Escape)) {
            self.phase = Phase::Ready;
            return None;
        }
        self.stops.splice(from + 1..=to, detour.iter().copied());
        self.deliver(query, ground, budget)
    }

    /// The first stop whose leg an edit has closed. Brings the costs before it up to date.
    fn first_break(&mut self, ground: Ground, budget: &mut Budget) -> Option<usize> {
        (1..self.stops.len()).filter(|_| self.edited).find(|&at| {
            let from = self.stops[at - 1].tile;
            let stop = &mut self.stops[at];
            budget.spend(1 + u64::from((stop.tile - from).abs().max_element().unsigned_abs()) / 2);
            stop.recheck(ground, from).map(|cost| stop.cost = cost).is_none()
        })
    }

    fn finish(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Route {
        budget.spend(self.stops.len() as u64);
        if query.options.any_angle {
            smooth(ground, &mut self.stops, budget);
        }
        let partial = self
            .stops
            .last()
            .is_none_or(|end| !query.goal.contains(query.mover, end.tile) || !ground.is_open(end.tile));
        if !partial {
            self.barrier = Barrier::default();
        }
        Route::new(ground, &self.stops, partial)
    }
}
