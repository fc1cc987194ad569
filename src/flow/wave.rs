//! Spreads distances through one chunk.
//!
//! This is Dijkstra's algorithm with the pruning of jump point search: only corners wait in the
//! queue, and the tiles between them are filled in by straight and diagonal runs.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::math::prelude::*;

use super::integration::{Page, Scale};
use crate::{
    grid::{Board, ChunkExtraCost, coords::cell},
    rules::{Dir, Moves},
};

/// Room that is used again from chunk to chunk.
#[derive(Default)]
pub(super) struct Scratch {
    /// Distance, tile and direction of arrival.
    queue: BinaryHeap<Reverse<u64>>,
    /// Offers to tiles just outside the chunk, relative to it.
    pub spill: Vec<(IVec2, u32)>,
}

/// Tiles are relative to the chunk.
pub(super) struct Wave<'a> {
    pub page: &'a mut Page,
    pub board: &'a Board,
    pub moves: Moves,
    pub scale: Scale,
    pub extra_costs: Option<ChunkExtraCost<'a>>,
    pub scratch: &'a mut Scratch,
    pub work: u64,
}

const ANY_WAY: u64 = 8;

#[inline(always)]
fn is_inside(tile: IVec2) -> bool {
    (tile.x | tile.y) & !31 == 0
}

impl Wave<'_> {
    /// Offers a distance to a tile of the chunk. `arrival` leads away from the goal.
    #[inline(always)]
    fn offer(&mut self, tile: IVec2, distance: u32, arrival: Option<Dir>) {
        if self.improve(tile, distance) {
            self.enqueue(tile, distance, arrival);
        }
    }

    /// Spreads from the seeds: each a tile, a distance, and the direction of arrival.
    pub fn spread(&mut self, seeds: impl Iterator<Item = (IVec2, u32, Option<Dir>)>) {
        // On a chunk's corner the pruning counts on a way through a chunk that may be left out of
        // the field, so corners spread in every direction.
        let mut corners =
            [ivec2(0, 0), ivec2(31, 0), ivec2(0, 31), ivec2(31, 31)].map(|tile| (tile, self.page[cell(tile)]));
        seeds.for_each(|(tile, distance, arrival)| self.offer(tile, distance, arrival));
        while !self.scratch.queue.is_empty() {
            self.drain();
            for (tile, known) in &mut corners {
                if std::mem::replace(known, self.page[cell(*tile)]) != *known {
                    self.enqueue(*tile, *known, None);
                }
            }
        }
    }

    fn drain(&mut self) {
        while let Some(Reverse(entry)) = self.scratch.queue.pop() {
            let (distance, tile) = ((entry >> 32) as u32, ivec2((entry >> 4) as i32 & 31, (entry >> 9) as i32 & 31));
            if distance != self.page[cell(tile)] {
                continue;
            }
            self.work += 3;
            let around = self.board.around(tile);
            // The field runs backward, so a step is priced by the tile that it spreads from.
            let steps = self
                .scale
                .steps(self.board.cost(tile) + self.extra_costs.map_or(0.0, |extra_costs| extra_costs.at(tile)));
            if self.extra_costs.is_some() || self.board.is_rough(tile) {
                for dir in self.moves.allowed(around) {
                    self.offer(
                        tile + dir.offset(),
                        distance.saturating_add(steps[usize::from(dir.is_diagonal())]),
                        Some(dir),
                    );
                }
                continue;
            }
            let arrival = Dir::EAST.turned((entry & 7) as i8);
            for dir in
                if entry & ANY_WAY == 0 { self.moves.onward(arrival, around) } else { self.moves.allowed(around) }
            {
                if self.moves.fans_out(dir) {
                    self.sweep(tile, distance, dir, steps);
                } else {
                    self.ray(tile, distance, dir, steps[0]);
                }
            }
        }
    }

    /// Whether the tile lies in the chunk and is now nearer.
    #[inline(always)]
    fn improve(&mut self, tile: IVec2, distance: u32) -> bool {
        if !is_inside(tile) {
            self.scratch.spill.push((tile, distance));
            return false;
        }
        let old = &mut self.page[cell(tile)];
        let nearer = distance < *old;
        *old = distance.min(*old);
        nearer
    }

    #[inline(always)]
    fn enqueue(&mut self, tile: IVec2, distance: u32, arrival: Option<Dir>) {
        let way = arrival.map_or(ANY_WAY, |dir| dir.index() as u64);
        self.scratch.queue.push(Reverse((u64::from(distance) << 32) | ((cell(tile) as u64) << 4) | way));
    }

    #[inline(always)]
    fn ray(&mut self, from: IVec2, mut distance: u32, dir: Dir, step: u32) {
        let (length, stops) = match self.board.scan(from, dir) {
            Ok(length) => (length, true),
            Err(_) => (Board::steps_to_leave(from, dir), false),
        };
        let (mut at, stride) = (cell(from), (dir.offset().y * 32 + dir.offset().x) as isize);
        for _ in 1..length {
            (at, distance) = (at.wrapping_add_signed(stride) & 1023, distance.saturating_add(step));
            if distance >= self.page[at] {
                return;
            }
            self.page[at] = distance;
        }
        self.work += 1 + length as u64 / 8;
        let end = from + dir.offset() * length;
        if !stops || self.board.is_open(end) {
            self.offer(end, distance.saturating_add(step), Some(dir));
        }
    }

    fn sweep(&mut self, mut tile: IVec2, mut distance: u32, dir: Dir, steps: [u32; 2]) {
        let rays = dir.rays();
        loop {
            (tile, distance) = (tile + dir.offset(), distance.saturating_add(steps[usize::from(dir.is_diagonal())]));
            if !self.improve(tile, distance) {
                return;
            }
            if self.board.is_rough(tile) {
                return self.enqueue(tile, distance, Some(dir));
            }
            self.ray(tile, distance, rays[0], steps[0]);
            self.ray(tile, distance, rays[1], steps[0]);
            if !self.board.spans_open(tile, dir.offset()) {
                return;
            }
        }
    }
}
