//! Where a search begins and ends: the way out of a closed start, and the stand-in for a goal that
//! cannot be reached.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::Goal;
use crate::{
    budget::Budget,
    components::{Flood, Graph, NodeId, Reach},
    grid::{
        Bits, Ground, TileSet,
        coords::{gap, single},
        tiles_of,
    },
};

/// For each component that holds some of `tiles`, the one of those nearest to `near`.
pub(super) fn anchors(ground: Ground, graph: &Graph, tiles: &TileSet, near: IVec2) -> SmallVec<[(NodeId, IVec2); 1]> {
    let mut anchors = SmallVec::new();
    for (chunk, tiles) in tiles.chunks() {
        let area = tiles_of(chunk);
        for (node, share) in graph.spread(ground, ground.slot(chunk), *tiles) {
            let clamped = near.clamp(area.min, area.max);
            let nearest = || {
                share
                    .tiles()
                    .map(|offset| area.min + offset)
                    .min_by_key(|tile| gap(single(*tile), single(clamped)).length_squared())
            };
            anchors.extend(share.contains(clamped).then_some(clamped).or_else(nearest).map(|tile| (node, tile)));
        }
    }
    anchors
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
    pub fn nearest(&self, ground: Ground, reach: Option<(&Graph, &Reach)>, goal: &Goal, budget: &mut Budget) -> Goal {
        let mut candidates = |chunk, slot| {
            budget.spend(20);
            let mut tiles = ground.board(slot).open() & !*self.excluded.in_chunk(chunk);
            if !self.allowed.is_empty() {
                tiles = tiles & *self.allowed.in_chunk(chunk);
            }
            let Some((graph, reach)) = reach else { return tiles };
            let reachable =
                |(node, _): &(NodeId, Bits)| graph.region(*node).is_some_and(|region| reach.contains(region));
            graph.spread(ground, slot, tiles).filter(reachable).fold(Bits::EMPTY, |all, (_, share)| all | share)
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
