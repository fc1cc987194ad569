//! All the tiles within a cost.

use bevy::{log::warn, math::prelude::*};

use super::{RouteQuery, Search};
use crate::{
    budget::Budget,
    components::{Flood, Flooded},
    grid::{Ground, NavGrid, OverriddenBoards, TileSet, coords::CHUNK_TILES},
    sweep::{Direction, FAR, Scale, Wavefront},
};

/// A range is first taken to reach at most so many of the cheapest tiles, and so many times more
/// whenever that has proved too little. Further would make its costs coarser.
const FIRST_HORIZON: f32 = 16_384.0;
const WIDEN: f32 = 256.0;
/// Costs that are this little over the limit, in proportion, are within it but for rounding.
const ROUNDING: f32 = 1e-6;

impl Search {
    /// Every tile that can be reached from the query's start for at most `max_cost`, with that
    /// cost, cheapest first: a unit's movement range. The query's goal and method play no part.
    /// Past [`MAX_TILES`](Self::MAX_TILES) the dearest are left out, with a warning.
    pub fn range(&mut self, grid: &NavGrid, query: RouteQuery, max_cost: f32) -> Vec<(IVec2, f32)> {
        self.cancel();
        let mut overridden = OverriddenBoards::default();
        let ground = query.ground(grid, &mut overridden);
        let (footholds, wavefront) = (ground.footholds(query.start), &mut self.run.sweeps.wavefront);
        let (max_cost, mut horizon) = (max_cost.max(0.0) * (1.0 + ROUNDING), FIRST_HORIZON * ground.cheapest);
        loop {
            let limit = max_cost.min(horizon);
            let mut range = spread(wavefront, &ground, &footholds, limit);
            if range.len() > Self::MAX_TILES {
                warn!("the range from {} was cut short at `Search::MAX_TILES`", query.start);
                range.truncate(Self::MAX_TILES);
                return range;
            }
            if limit == max_cost || !reaches_more_than(ground, &footholds, range.len()) {
                return range;
            }
            horizon *= WIDEN;
        }
    }
}

/// The tiles within `limit`, cheapest first. It stops once they are more than [`Search::MAX_TILES`].
fn spread(wavefront: &mut Wavefront, ground: &Ground, footholds: &[(IVec2, f64)], limit: f32) -> Vec<(IVec2, f32)> {
    let scale = Scale::fine(2.0 * limit);
    wavefront.reset(scale, Direction::Forward, 0.0);
    footholds.iter().for_each(|&(tile, cost)| wavefront.seed(tile, scale.at_least(cost)));
    let (mut settled, mut most_pages) = (scale.at_least(limit.into()).min(FAR - 1), Search::MAX_TILES / CHUNK_TILES);
    while let Some((_, least)) = wavefront.next().filter(|(_, least)| *least <= settled) {
        if wavefront.allocated > most_pages {
            if within(wavefront, least).count() > Search::MAX_TILES {
                settled = least;
                break;
            }
            most_pages += most_pages / 4;
        }
        wavefront.visit(ground, |_, distance| Some(distance), &mut Budget::unlimited());
    }
    let mut range: Vec<_> = within(wavefront, settled).map(|(tile, distance)| (tile, scale.cost(distance))).collect();
    range.sort_by_key(|(_, cost)| cost.to_bits());
    range
}

fn within(wavefront: &Wavefront, most: u32) -> impl Iterator<Item = (IVec2, u32)> {
    wavefront.field.tiles().filter(move |(_, distance)| *distance <= most)
}

/// Whether more than so many tiles can be reached at any cost.
fn reaches_more_than(ground: Ground, footholds: &[(IVec2, f64)], count: usize) -> bool {
    let (mut starts, mut flood) = (TileSet::default(), Flood::default());
    footholds.iter().for_each(|(tile, _)| starts.insert(*tile));
    flood.start(&starts, Direction::Forward);
    // Each step but a few reaches a tile at least, so there is no need to flood a whole world.
    let mut steps = std::iter::repeat_with(|| flood.step(ground, &TileSet::default(), &mut Budget::unlimited()));
    steps.by_ref().take(8 * (count + 1)).all(|step| step != Flooded::Wholly)
        || flood.reached().map(|(_, tiles)| tiles.len() as usize).sum::<usize>() > count
}
