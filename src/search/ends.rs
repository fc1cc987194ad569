//! The stand-in for a goal that cannot be reached, and what stands in the way of that goal.

use bevy::math::prelude::*;

use super::Goal;
use crate::{
    budget::Budget,
    components::{Flood, Reach},
    grid::{Ground, TileSet},
};

/// What stands between a search and its goal, for an agent that wants to try again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Barrier {
    /// An opening in one of these chunks may help.
    pub chunks: Vec<IVec2>,
    /// A tile of the goal in each region that is cut off. Any opening that joins one to the start helps.
    pub cut_off: Vec<IVec2>,
}

impl Barrier {
    pub(super) fn around(chunks: impl IntoIterator<Item = IVec2>) -> Self {
        Self { chunks: chunks.into_iter().collect(), cut_off: Vec::new() }
    }
}

/// What failed attempts have taught about the tiles on which a partial route could end.
#[derive(Default)]
pub(super) struct Fallback {
    /// Obstacles cut these off from the start.
    excluded: TileSet,
    /// If not empty, all that the start can reach.
    allowed: TileSet,
}

impl Fallback {
    pub fn clear(&mut self) {
        self.excluded.clear();
        self.allowed.clear();
    }

    pub fn exclude(&mut self, flood: &Flood) {
        flood.reached().for_each(|(chunk, tiles)| self.excluded.add(chunk, *tiles));
    }

    pub fn allow_only(&mut self, flood: &Flood) {
        self.clear();
        flood.reached().for_each(|(chunk, tiles)| self.allowed.add(chunk, *tiles));
    }

    /// The tiles nearest to the goal in a straight line, of those not known to be out of reach.
    pub fn nearest(&self, ground: Ground, reach: &Reach, goal: &Goal, budget: &mut Budget) -> Goal {
        let mut candidates = |chunk, slot| {
            budget.spend(20);
            let mut tiles = ground.board(slot).open() & !*self.excluded.in_chunk(chunk);
            if !self.allowed.is_empty() {
                tiles = tiles & *self.allowed.in_chunk(chunk);
            }
            reach.among(ground, slot, tiles)
        };
        let (mut best, mut tiles) = (f64::INFINITY, Vec::new());
        for zone in goal.zones(ground.mover()) {
            let radius = (best + f64::from(zone.radius)).ceil() as u32;
            let Some((squared, found)) = ground.nearest(zone.core, radius, &mut candidates) else { continue };
            let distance = (squared as f64).sqrt() - f64::from(zone.radius);
            if distance < best {
                (best, tiles) = (distance, found);
            } else if distance == best {
                tiles.extend(found);
            }
        }
        Goal::nearest(tiles)
    }
}
