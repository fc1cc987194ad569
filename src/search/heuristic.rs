//! The abstract heuristic: the cost from a tile to the goal, read off the abstract route.

use bevy::math::prelude::*;

use crate::{
    grid::{Ground, chunk_of},
    hierarchy::Waypoint,
    rules::Moves,
    table::Table,
};

/// Tiles head for where the route leaves the chunk so many further on, and up to the furthest while it
/// runs straight. Nearer would bend routes toward the portals, and further would lead them into corners.
const NEAREST_AIM: usize = 2;
const FURTHEST_AIM: usize = 40;
/// By way of portals, a straight route costs up to this many times its length.
const STRAIGHT: f32 = 1.05;
/// Above 1, the search presses on instead of trying ties, and takes some small detours.
const WEIGHT: f32 = 1.06;
const NONE: u32 = u32::MAX;

/// The route's way through one chunk. From a tile there, the cost is `pace` for each tile to `aim`, and `beyond`.
#[derive(Clone, Copy)]
struct Stage {
    aim: IVec2,
    pace: f32,
    beyond: f32,
    /// An earlier stage in the same chunk.
    earlier: u32,
}

#[derive(Default)]
pub(super) struct AbstractHeuristic {
    moves: Moves,
    stages: Vec<Stage>,
    /// The last stage in each chunk.
    by_chunk: Table<IVec2, u32>,
    /// The chunk last asked about, which is mostly the next one too.
    last: Option<(IVec2, u32)>,
}

impl AbstractHeuristic {
    /// `route` runs from the start to a tile of the goal.
    pub fn follow(&mut self, ground: &Ground, route: &[Waypoint]) {
        self.moves = ground.moves;
        self.stages.clear();
        self.by_chunk.clear();
        self.last = None;
        let linked = |a: &Waypoint, b: &Waypoint| a.tile.chebyshev_distance(b.tile) > 1;
        let stages: Vec<_> = route
            .chunk_by(|a, b| chunk_of(a.tile) == chunk_of(b.tile))
            .map(|stage| [stage[0], stage[stage.len() - 1]])
            .collect();
        for (number, &[entry, exit]) in stages.iter().enumerate() {
            let on_foot = stages[number..].windows(2).take_while(|pair| !linked(&pair[0][1], &pair[1][0]));
            let is_straight = |far: Waypoint| {
                entry.rest - far.rest <= self.moves.span(far.tile - entry.tile) * ground.cheapest * STRAIGHT
            };
            let ahead = on_foot.map(|pair| pair[1][1]).enumerate().take(FURTHEST_AIM);
            let aim = ahead
                .take_while(|(count, far)| *count < NEAREST_AIM || is_straight(*far))
                .last()
                .map_or(exit, |(_, far)| far);
            let chunk = chunk_of(exit.tile);
            let uniform =
                ground.board(ground.slot(chunk)).uniform_cost().filter(|_| ground.extra_costs(chunk).is_none());
            let mean_pace =
                || ((entry.rest - exit.rest) / self.moves.span(exit.tile - entry.tile).max(1.0)).max(ground.cheapest);
            let pace = uniform.unwrap_or_else(mean_pace);
            let slot = self.by_chunk.entry(chunk, || NONE);
            // The aim gives the direction only: walls may make the way to it far longer than it looks.
            let beyond = exit.rest - self.moves.span(aim.tile - exit.tile) * pace;
            self.stages.push(Stage {
                aim: aim.tile,
                pace: pace * WEIGHT,
                beyond: beyond * WEIGHT,
                earlier: self.by_chunk[slot],
            });
            self.by_chunk[slot] = number as u32;
        }
    }

    /// The cost from a tile, and the stage that it counts to. Off the route, that is the stage from which it was reached.
    #[inline(always)]
    pub fn estimate(&mut self, tile: IVec2, reached_from: u32) -> (f32, u32) {
        let chunk = chunk_of(tile);
        let own = match self.last {
            Some((last, stage)) if last == chunk => stage,
            _ => self.last.insert((chunk, self.by_chunk.get(chunk).copied().unwrap_or(NONE))).1,
        };
        let cost = |number: u32| {
            let stage = &self.stages[number as usize];
            (self.moves.span(stage.aim - tile) * stage.pace + stage.beyond).max(0.0)
        };
        if own == NONE {
            return (cost(reached_from), reached_from);
        }
        // Where the route comes by more than once, a wall may part its stages. The one that the search has got to counts.
        let mut stage = own;
        while let earlier = self.stages[stage as usize].earlier
            && earlier != NONE
            && earlier.abs_diff(reached_from) < stage.abs_diff(reached_from)
        {
            stage = earlier;
        }
        (cost(stage), stage)
    }
}
