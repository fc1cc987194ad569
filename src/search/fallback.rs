//! Looks for the tiles on which a partial route should end: those in reach that are nearest to the goal.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::math::prelude::*;

use super::Goal;
use crate::{
    budget::Budget,
    components::{Flood, Reach},
    grid::{
        Bits, Ground, TileSet, chunk_of,
        coords::{overlap, single},
        tiles_of,
    },
    hash::Set,
    rules::{Dirs, Moves},
};

/// So far round a goal of about that size it looks in one go. That mostly spares it a look at all that is in reach.
const NEAR: i32 = 256;
/// Units of work to look at a chunk, and at its tiles.
const CHUNK_WORK: u64 = 20;
const TILES_WORK: u64 = 200;

#[derive(Default)]
pub(super) struct Fallback {
    /// Failed attempts have shown that obstacles cut these off from the start.
    excluded: TileSet,
    /// If not empty, all that the start can reach.
    allowed: TileSet,
    /// The chunks in reach that it has found; and those yet to be looked at, by the bits of their distance from the
    /// goal.
    found: Set<IVec2>,
    open: BinaryHeap<Reverse<(u64, [i32; 2])>>,
    least: f64,
    nearest: Vec<IVec2>,
}

impl Fallback {
    pub fn clear(&mut self) {
        if !(self.excluded.is_empty() && self.allowed.is_empty() && self.found.is_empty()) {
            *self = Self::default();
        }
    }

    pub fn memory(&self) -> usize {
        self.excluded.memory() + self.allowed.memory() + 4 * self.found.len() * size_of::<IVec2>()
    }

    pub fn exclude(&mut self, flood: &Flood) {
        flood.reached().for_each(|(chunk, tiles)| self.excluded.add(chunk, *tiles));
    }

    pub fn allow_only(&mut self, flood: &Flood) {
        self.clear();
        flood.reached().for_each(|(chunk, tiles)| self.allowed.add(chunk, *tiles));
    }

    pub fn begin(&mut self, (ground, reach): (&Ground, &Reach), starts: &TileSet, goal: &Goal, budget: &mut Budget) {
        self.found.clear();
        self.open.clear();
        (self.least, self.nearest) = (f64::INFINITY, Vec::new());
        if let [area] = goal.areas()
            && area.bounds(ground.mover()).size().max_element() < NEAR
            && let Some((_, tiles)) = ground.nearest(area.core(ground.mover()), NEAR as u32, |chunk, _| {
                budget.spend(CHUNK_WORK);
                self.candidates((ground, reach), chunk, budget)
            })
        {
            self.nearest = tiles;
        } else {
            starts.chunks().for_each(|(chunk, _)| self.discover(ground, goal, chunk));
        }
    }

    /// The tiles as a goal, which is empty if there are none. `None` if the budget ran out first.
    pub fn advance(&mut self, (ground, reach): (&Ground, &Reach), goal: &Goal, budget: &mut Budget) -> Option<Goal> {
        let sides = if ground.moves == Moves::Squeeze { Dirs::ALL } else { Dirs::STRAIGHT };
        while !budget.is_exhausted() {
            let Some(Reverse((distance, chunk))) = self.open.pop() else {
                return Some(Goal::nearest(self.nearest.drain(..)));
            };
            let chunk = IVec2::from(chunk);
            budget.spend(CHUNK_WORK);
            if f64::from_bits(distance) <= self.least {
                for at in self.candidates((ground, reach), chunk, budget).outline().tiles() {
                    self.consider(ground, goal, tiles_of(chunk).min + at);
                }
            }
            let linked = ground.link_edges_at(ground.slot(chunk)).map(|edge| chunk_of(edge.to));
            for next in sides.map(|side| chunk + side.offset()).chain(linked) {
                if !self.found.contains(&next) && enters(ground, reach, next) {
                    self.discover(ground, goal, next);
                }
            }
        }
        None
    }

    fn discover(&mut self, ground: &Ground, goal: &Goal, chunk: IVec2) {
        self.found.insert(chunk);
        let closest = goal.closest(ground.mover(), tiles_of(chunk));
        self.open.extend(closest.map(|(distance, _)| Reverse((distance.to_bits(), chunk.to_array()))));
    }

    fn consider(&mut self, ground: &Ground, goal: &Goal, tile: IVec2) {
        let Some((distance, _)) = goal.closest(ground.mover(), single(tile)) else { return };
        if distance < self.least {
            self.least = distance;
            self.nearest.clear();
        }
        self.nearest.extend((distance == self.least).then_some(tile));
    }

    /// The tiles of a chunk that are not known to be out of reach.
    fn candidates(&self, (ground, reach): (&Ground, &Reach), chunk: IVec2, budget: &mut Budget) -> Bits {
        if !enters(ground, reach, chunk) {
            return Bits::EMPTY;
        }
        budget.spend(TILES_WORK);
        let tiles = ground.board(ground.slot(chunk)).open() & !*self.excluded.in_chunk(chunk);
        reach.among(chunk, if self.allowed.is_empty() { tiles } else { tiles & *self.allowed.in_chunk(chunk) })
    }
}

fn enters(ground: &Ground, reach: &Reach, chunk: IVec2) -> bool {
    reach.enters(chunk) || ground.opened_area().is_some_and(|area| overlap(area, tiles_of(chunk)).is_some())
}
