//! The tile search for ground of many costs: sweeps from the goal, and then a descent from the start.
//!
//! Within a [`Corridor`] it refines an abstract route. With none it is A* over chunks, and optimal.

use bevy::math::prelude::*;

use super::{
    corridor::Corridor,
    route::{Leg, Stop, push_steps},
    tiles::Progress,
};
use crate::{
    budget::Budget,
    grid::{Ground, TileSet, chunk_of, tiles_of},
    lower_bound::{LowerBound, Zone},
    rules::{Dir, Dirs},
    sweep::{ChunkDistances, Direction, FAR, IntegrationField, Onward, Scale, Wavefront},
};

/// Within a corridor, gains of less than this many of the cheapest tiles are not followed up.
/// More saves sweeps, and lengthens routes.
const TOLERANCE: f32 = 0.5;

#[derive(Default)]
pub(super) struct SweepSearch {
    pub wavefront: Wavefront,
    /// Where it may go; anywhere, if this is empty.
    pub corridor: Corridor,
    to_start: LowerBound,
    /// The priority of the chunk whose turn it is, as a cost.
    pub level: f32,
}

impl SweepSearch {
    /// Routes that cost more than `horizon` may be missed.
    pub fn begin(&mut self, ground: &Ground, footholds: &[(IVec2, f64)], goals: &TileSet, horizon: f32) {
        let tolerance = if self.corridor.is_empty() { 0.0 } else { TOLERANCE * ground.cheapest };
        self.wavefront.reset(Scale::fine(horizon), Direction::Backward, tolerance);
        self.level = 0.0;
        let near_goal = goals.chunks().next().map_or(IVec2::ZERO, |(chunk, _)| tiles_of(chunk).center());
        let starts = footholds.iter().map(|(tile, _)| Zone::tile(*tile));
        self.to_start = LowerBound::new(*ground, starts, Direction::Backward, near_goal);
        for (chunk, tiles) in goals.chunks() {
            if let Some(priority) = priority(&self.corridor, &self.to_start, self.field().scale, tiles_of(chunk), 0) {
                self.wavefront.sources.add(chunk, *tiles);
                self.wavefront.wake_anew(chunk, priority);
            }
        }
    }

    pub fn field(&self) -> &IntegrationField {
        &self.wavefront.field
    }

    /// Gives one chunk its turn. What it finds is the number of a foothold.
    pub fn step(&mut self, ground: &Ground, footholds: &[(IVec2, f64)], budget: &mut Budget) -> Progress {
        let scale = self.field().scale;
        let priority =
            |corridor: &Corridor, tiles, distance| priority(corridor, &self.to_start, scale, tiles, distance);
        if self.wavefront.next().is_none()
            && let Some(stage) = self.corridor.stages.pop()
        {
            let enough = self.wavefront.field.get(stage.next) + scale.at_least(stage.cost.into());
            let enough = Some((stage.entry, enough.min(FAR - 1)));
            // Where the route comes by again, the last visit may have stopped short of what this one needs.
            self.wavefront.wake_anew(chunk_of(stage.entry), 0);
            self.wavefront.visit_until(ground, enough, |tiles, least| priority(&self.corridor, tiles, least), budget);
            return Progress::Going;
        }
        let totals = footholds.iter().map(|(tile, cost)| self.field().get(*tile) + scale.at_least(*cost));
        let best = totals.zip(0..).min().filter(|(total, _)| *total < FAR && self.corridor.stages.is_empty());
        match (self.wavefront.next(), best) {
            (Some((_, least)), _) if best.is_none_or(|(total, _)| least < total) => self.level = scale.cost(least),
            (_, Some((_, foothold))) => return Progress::Found(foothold),
            (_, None) => return Progress::Exhausted,
        }
        self.wavefront.visit(ground, |tiles, least| priority(&self.corridor, tiles, least), budget);
        Progress::Going
    }

    /// Adds the stops from a foothold down to the goal. Returns whether they get there, as they do unless a link has gone.
    pub fn descend(&self, ground: &Ground, mut tile: IVec2, stops: &mut Vec<Stop>, budget: &mut Budget) -> bool {
        let (mut view, mut heading) = (self.field().view(ground, chunk_of(tile)), None);
        while let distance @ 1.. = view.get(tile) {
            match onward(&view, tile, distance, heading) {
                Some(Onward::Step(dir)) => {
                    let (steps, cost) = view.run(tile, dir);
                    budget.spend(steps as u64);
                    push_steps(stops, tile, dir.offset(), steps, dir.length() * cost);
                    tile += dir.offset() * steps;
                    heading = (chunk_of(tile) != view.chunk).then_some(dir);
                }
                Some(Onward::Link(edge)) => {
                    stops.push(Stop { tile: edge.to, leg: Leg::Link(edge.link), cost: edge.cost.into() });
                    tile = edge.to;
                }
                None => return false,
            }
            if chunk_of(tile) != view.chunk {
                view = self.field().view(ground, chunk_of(tile));
            }
        }
        true
    }
}

fn priority(corridor: &Corridor, to_start: &LowerBound, scale: Scale, tiles: IRect, distance: u32) -> Option<u32> {
    (corridor.is_empty() || corridor.free.contains(&chunk_of(tiles.min)))
        .then(|| distance + scale.at_least(to_start.least_from(tiles)))
}

#[inline]
fn onward(view: &ChunkDistances, tile: IVec2, distance: u32, heading: Option<Dir>) -> Option<Onward> {
    // Going straight on where that is as good makes fewer legs.
    let goes_on = |dir: &Dir| view.is_downhill(tile, *dir);
    // An edit may have closed the way since it was swept. The route then takes it all the same, and is mended later.
    let closed_since = || Dirs::ALL.into_iter().find(|dir| view.get(tile + dir.offset()) < distance).map(Onward::Step);
    heading.filter(goes_on).map(Onward::Step).or_else(|| Some(view.best(tile, distance)?.1)).or_else(closed_since)
}
