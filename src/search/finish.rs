//! Turns the stops that a search has found into a route that is open now.

use super::{
    Barrier, Goal, NoRoute, Route, RouteQuery, SearchOptions,
    route::Leg,
    run::{Answer, Phase, RESTARTS, Run},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Ground, NavGrid,
        coords::{grown, single},
    },
};

impl Run {
    /// At a cap: fails, or settles for the node nearest to the goal.
    pub fn give_up(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        let nodes = &self.tiles.nodes;
        self.barrier = Barrier::around(nodes.iter().map(|(tile, _)| tile).chain([query.start]).map(single));
        let merit =
            |number| (query.goal.distance(query.mover, nodes.key(number)).to_bits(), nodes[number].cost.to_bits());
        let Some(nearest) = (0..nodes.len() as u32).take_while(|_| query.options.partial).min_by_key(|it| merit(*it))
        else {
            return Some(Err(NoRoute::GaveUp));
        };
        budget.spend(nodes.len() as u64);
        self.tiles.stops(ground, query.start, nearest, &mut self.stops);
        self.edited = true;
        let whole = self.first_break(ground, budget).unwrap_or(self.stops.len());
        self.stops.truncate(whole);
        self.finish(query, ground, budget)
    }

    /// Hands the stops over if edits have left them whole.
    pub fn deliver(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        let Some(broken) = self.first_break(ground, budget) else {
            return self.finish(query, ground, budget);
        };
        self.start_mending(query, ground, broken);
        None
    }

    fn start_mending(&mut self, query: &RouteQuery, ground: Ground, broken: usize) {
        let rejoin = (broken..self.stops.len()).find(|&stop| ground.is_open(self.stops[stop].tile));
        self.restarts += 1;
        self.phase = Phase::Ready;
        if let Some(rejoin) = rejoin.filter(|_| self.restarts > RESTARTS) {
            let options = SearchOptions { ignore: query.options.ignore, ..Default::default() };
            let (start, goal) = (self.stops[broken - 1].tile, Goal::tile(self.stops[rejoin].tile));
            self.mender.get_or_insert_default().start(RouteQuery { start, goal, options, ..query.clone() });
            self.phase = Phase::Mending(broken - 1, rejoin);
        }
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
        if let [start, exit, ..] = &mut self.stops[..]
            && self.edited
            && exit.leg == Leg::Escape
            && ground.footholds(start.tile).iter().all(|(tile, _)| *tile != exit.tile)
        {
            // The start has opened, or has other ways out.
            if exit.tile.chebyshev_distance(start.tile) > 1 || !ground.is_open(start.tile) {
                return Some(1);
            }
            exit.leg = Leg::Walk;
        }
        (1..self.stops.len()).filter(|_| self.edited).find(|&at| {
            let from = self.stops[at - 1].tile;
            let stop = &mut self.stops[at];
            budget.spend(1 + u64::from((stop.tile - from).abs().max_element().unsigned_abs()) / 2);
            stop.recheck(ground, from).map(|cost| stop.cost = cost).is_none()
        })
    }

    fn finish(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        if !query.is_smoothed(&ground) {
            return Some(Ok(self.route(query, ground, budget)));
        }
        self.smoother.begin();
        (self.phase, self.edited) = (Phase::Smoothing, false);
        None
    }

    pub fn smooth(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Option<Answer> {
        if !self.smoother.advance(&ground, &mut self.stops, budget) {
            return None;
        }
        let Some(broken) = self.first_break(ground, budget) else { return Some(Ok(self.route(query, ground, budget))) };
        self.start_mending(query, ground, broken);
        None
    }

    fn route(&mut self, query: &RouteQuery, ground: Ground, budget: &mut Budget) -> Route {
        budget.spend(self.stops.len() as u64);
        let end = self.stops.last().map_or(query.start, |end| end.tile);
        let partial = !query.goal.contains(query.mover, end) || !ground.is_open(end);
        if partial {
            // New ground that is nearer to the goal than its end may help too.
            let short = (query.goal.distance(query.mover, end) as i32).saturating_add(1);
            self.barrier.areas.extend(query.goal.bounds(query.mover).map(|bounds| grown(bounds, short, short)));
        } else {
            self.barrier = Barrier::default();
        }
        Route::new(ground, &self.stops, partial, budget)
    }
}
