//! Lists the open tiles of a goal, and makes jumps stop on them. That can pause, and serves one start after another.

use std::sync::Arc;

use bevy::math::prelude::*;

use super::Goal;
use crate::{
    budget::Budget,
    components::{Graph, Reach},
    grid::{
        Bits, Ground, OverriddenBoards, TileSet, chunk_of,
        coords::{grown, points, single},
        tiles_of,
    },
    hash::Set,
};

/// Units of work to mark a chunk, and to pass one by.
const MARK_WORK: u64 = 60;
const LOOK_WORK: u64 = 4;

#[derive(Default)]
pub(super) struct Marks {
    pub goal: Option<Goal>,
    pub tiles: TileSet,
    /// The chunks deep within a wide goal. They are left out of `tiles`, since any way to them ends before it gets
    /// there.
    inner: Set<IVec2>,
    /// How many of the goal's areas have been taken up, and the chunks of the last that remain.
    areas: usize,
    pending: Vec<IVec2>,
    /// One of its tiles in each region, until the next edit.
    representatives: Option<Arc<[IVec2]>>,
}

impl Marks {
    pub fn clear(&mut self) {
        self.tiles.clear();
        self.inner = Set::default();
        self.pending.clear();
        (self.goal, self.areas, self.representatives) = (None, 0, None);
    }

    pub fn begin(&mut self, goal: &Goal) {
        self.clear();
        self.goal = Some(goal.clone());
    }

    pub fn memory(&self) -> usize {
        self.tiles.memory() + 2 * self.inner.len() * size_of::<IVec2>()
    }

    /// Returns whether all is marked.
    pub fn advance(&mut self, bare: Ground, boards: &mut OverriddenBoards, budget: &mut Budget) -> bool {
        let (goal, mover) = (self.goal.clone().unwrap_or_default(), bare.mover());
        while self.areas < goal.areas().len() || !self.pending.is_empty() {
            if budget.is_exhausted() {
                return false;
            }
            let Some(chunk) = self.pending.pop() else {
                self.pending.extend(goal.areas()[self.areas].chunks(&bare).rev());
                self.areas += 1;
                budget.spend_on_upkeep(LOOK_WORK * self.pending.len() as u64);
                continue;
            };
            let area = &goal.areas()[self.areas - 1];
            if area.covers(mover, grown(tiles_of(chunk), 1, 1)) && !has_link(&bare, chunk) {
                self.inner.insert(chunk);
                budget.spend_on_upkeep(LOOK_WORK);
            } else {
                // The first to be marked in a chunk has its board copied.
                budget.spend_on_upkeep(if self.tiles.in_chunk(chunk).is_empty() { MARK_WORK } else { MARK_WORK / 3 });
                self.mark(bare, boards, chunk, area.tiles_in(mover, chunk));
            }
        }
        true
    }

    /// Turns to what remains of the goal that it has marked, if another goal is that. Returns whether it is.
    pub fn shrink_to(&mut self, goal: &Goal, bare: Ground, boards: &mut OverriddenBoards, budget: &mut Budget) -> bool {
        let is_whole =
            |old: &mut Goal| self.areas == old.areas().len() && self.pending.is_empty() && self.inner.is_empty();
        let Some(old) = self.goal.take_if(is_whole).filter(|old| goal.remains_of(old)) else { return false };
        let chunks: Vec<_> =
            goal.fates(&old).filter(|(_, kept)| !kept).flat_map(|(area, _)| area.chunks(&bare)).collect();
        (self.goal, self.areas) = (Some(goal.clone()), goal.areas().len());
        chunks.iter().for_each(|chunk| self.tiles.clear_chunk(*chunk));
        self.refresh(bare, boards, &chunks);
        budget.spend_on_upkeep(4 * MARK_WORK * chunks.len() as u64 + self.areas as u64);
        true
    }

    /// Takes in edits of some chunks. Returns whether its tiles have changed.
    pub fn refresh(&mut self, bare: Ground, boards: &mut OverriddenBoards, edited: &[IVec2]) -> bool {
        boards.refresh(bare, edited);
        self.representatives = None;
        let (goal, mut has_changed) = (self.goal.clone().unwrap_or_default(), false);
        for &chunk in edited.iter().filter(|chunk| goal.any_in(bare.mover(), tiles_of(**chunk), |_| true)) {
            if !self.inner.contains(&chunk) || has_link(&bare, chunk) {
                let before = *self.tiles.in_chunk(chunk);
                self.inner.remove(&chunk);
                self.tiles.clear_chunk(chunk);
                self.mark(bare, boards, chunk, goal.tiles_in(bare.mover(), chunk));
                has_changed |= before != *self.tiles.in_chunk(chunk);
            }
        }
        has_changed
    }

    /// For a start that lies deep within the goal. Returns whether it does.
    pub fn admit(&mut self, bare: Ground, boards: &mut OverriddenBoards, start: IVec2) -> bool {
        let count = self.inner.len();
        // A closed start may have its footholds in the next chunk.
        for chunk in points(grown(single(chunk_of(start)), 1, 1)).take_while(|_| count > 0) {
            if self.inner.remove(&chunk) {
                self.mark(bare, boards, chunk, Bits::FULL);
                self.representatives = None;
            }
        }
        self.inner.len() < count
    }

    fn mark(&mut self, bare: Ground, boards: &mut OverriddenBoards, chunk: IVec2, tiles: Bits) {
        let slot = bare.slot(chunk);
        let open = tiles & bare.with_overrides(boards).board(slot).open();
        if !open.is_empty() {
            self.tiles.add(chunk, open);
            boards.board_mut(bare, slot).roughen(open);
        }
    }

    pub fn is_closed(&self, graph: &Graph) -> bool {
        self.tiles.is_empty() && self.inner.iter().all(|chunk| graph.regions_in(*chunk).next().is_none())
    }

    /// If regions show that none of it can be reached, a tile of it in each.
    pub fn cut_off(&mut self, graph: &Graph, reach: &Reach, budget: &mut Budget) -> Option<Arc<[IVec2]>> {
        if self.tiles.chunks().next().is_some_and(|(chunk, tiles)| !reach.among(chunk, *tiles).is_empty()) {
            return None;
        }
        let representatives = self.representatives.get_or_insert_with(|| {
            let (mut regions, mut chosen) = (Set::default(), Vec::new());
            let inner = self.inner.iter().map(|chunk| (*chunk, &Bits::FULL, Bits::EMPTY));
            for (chunk, tiles, mut unknown) in self.tiles.chunks().map(|(chunk, it)| (chunk, it, *it)).chain(inner) {
                budget.spend_on_upkeep(2 * LOOK_WORK);
                let first = |tiles: Bits| tiles.tiles().next().map(|at| tiles_of(chunk).min + at);
                for (region, share) in graph.spread(chunk, *tiles) {
                    unknown = unknown & !share;
                    chosen.extend(first(share).filter(|_| regions.insert(region)));
                }
                // Only an override opens these.
                chosen.extend(first(unknown));
            }
            chosen.into()
        });
        let is_cut_off = |tile: &IVec2| graph.region_of(*tile).is_some_and(|region| !reach.contains(region));
        representatives.iter().all(is_cut_off).then(|| representatives.clone())
    }
}

fn has_link(ground: &Ground, chunk: IVec2) -> bool {
    ground.link_edges_at(ground.slot(chunk)).next().is_some()
}
