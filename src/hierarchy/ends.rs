//! Joins the ends of a route to the portals round them.
//!
//! An end in a swamp, a step from its chunk's edge, should not have to wade to a portal. So where
//! the nearest way out of a chunk is much cheaper than the portals on that side, the end is joined
//! to the chunk beyond as well.

use std::cmp::Reverse;

use bevy::math::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::{
    cluster::{Lanes, NEVER},
    labels::{Labels, Scope},
};
use crate::{
    grid::{Bits, TileSet, chunk_of, edge_tile, ones, tiles_of},
    rules::Dirs,
    sweep::{ChunkCosts, Direction, solve_alone},
};

/// An end is joined to at most this many chunks: enough for a way out on every side, and two corners.
const MOST_CHUNKS: usize = 7;

/// A chunk that an end is joined to.
pub(super) struct Joined {
    pub chunk: IVec2,
    /// Its cluster's number in the labels.
    pub number: u32,
    /// The cost between the end and each portal.
    pub costs: SmallVec<[Lanes; 2]>,
    /// The cost between the end and the nearest of the `targets` in this chunk.
    pub direct: f32,
}

/// One end of a route, as far as it lies in one chunk.
pub(super) struct End<'a> {
    pub chunk: IVec2,
    pub tiles: Bits,
    /// Forward from a start, and backward from a goal.
    pub direction: Direction,
    pub targets: &'a TileSet,
    /// The least saving for which it is joined to a further chunk.
    pub worth: f32,
}

impl End<'_> {
    pub fn join(&self, labels: &mut Labels, scope: &impl Scope) -> SmallVec<[Joined; 1]> {
        let (ground, mut joined) = (scope.ground(), SmallVec::<[Joined; 1]>::new());
        // Each is a chunk, the tiles by which it is entered, and the cost so far.
        let mut entrances: SmallVec<[(IVec2, Bits, f32); 4]> = smallvec![(self.chunk, self.tiles, 0.0)];
        while joined.len() < MOST_CHUNKS
            && let Some((chunk, tiles, so_far)) = entrances.pop()
        {
            let id = scope.id_at(tiles_of(chunk).min);
            if id.is_group() || joined.iter().any(|joined| joined.chunk == chunk) {
                continue;
            }
            let (number, Some(cluster)) = labels.touch(scope, id) else { continue };
            let Some(own) = cluster.chunk(id, ground) else { continue };
            solve_alone(own, tiles, self.direction, |cost| {
                let cost = |tile| so_far + cost(tile);
                let direct = self.targets.in_chunk(chunk).tiles().map(cost).fold(NEVER, f32::min);
                joined.push(Joined { chunk, number, costs: cluster.lanes(cost).collect(), direct });
                for side in Dirs::STRAIGHT {
                    let [open, open_beyond] = own.board.border(side);
                    let lanes = ones(open & open_beyond).map(|lane| edge_tile(side, lane));
                    let Some((nearest, tile)) = lanes.map(|tile| (cost(tile), tile)).min_by(|a, b| a.0.total_cmp(&b.0))
                    else {
                        continue;
                    };
                    let portals = cluster.portals.iter().filter(|portal| portal.beyond == side.offset());
                    if portals.map(|portal| cost(portal.at.as_ivec2())).all(|portal| portal > nearest + self.worth) {
                        let beyond = id.origin() + tile + side.offset();
                        let step = match self.direction {
                            Direction::Forward => {
                                ChunkCosts::of(ground, ground.slot_of(beyond), chunk_of(beyond)).at(beyond)
                            }
                            Direction::Backward => own.at(tile),
                        };
                        entrances.push((chunk_of(beyond), Bits::single(beyond), nearest + step));
                    }
                }
            });
            entrances.retain(|(.., cost)| *cost < NEVER);
            // The next is the last. A cheap way out must not use up the chunks before each side has had its turn.
            entrances.sort_by_key(|(chunk, _, cost)| Reverse((chunk.manhattan_distance(self.chunk), cost.to_bits())));
        }
        joined
    }
}
