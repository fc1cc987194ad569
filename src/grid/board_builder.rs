//! Works out which tiles of a chunk a mover can stand on, and at what cost.

use std::sync::Arc;

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{
    Bits, Board, Hindrance, NavGrid, Slot,
    bits::run,
    board::{Costs, HALOED},
    chunk::{Chunk, Tiles},
    coords::{CHUNK_SIZE, LAST, chunk_of, grown, overlap, points, relative, tiles_of},
};
use crate::rules::{Mover, Profile, Terrain};

/// How one search sees the obstacles differently from the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Overrides {
    pub ignore: Option<Entity>,
    pub closed: Option<IRect>,
}

/// How far the window reaches past the chunk: more than any mover with the halo.
const MARGIN: i32 = 16;
const HALO: IRect = IRect { min: IVec2::NEG_ONE, max: IVec2::splat(CHUNK_SIZE) };

/// A bit for each tile of a chunk and its surroundings.
struct Window([u64; 64]);

impl Window {
    fn close(&mut self, area: IRect) {
        let whole = IRect { min: IVec2::ZERO, max: IVec2::splat(63) };
        if let Some(area) = overlap(relative(area, IVec2::splat(-MARGIN)), whole) {
            self.0[area.min.y as usize..=area.max.y as usize]
                .iter_mut()
                .for_each(|row| *row &= !run(area.min.x, area.max.x));
        }
    }

    /// The tiles of the chunk and its halo on which all of a mover fits.
    fn fits(&self, mover: Mover) -> [u64; HALOED] {
        let (below, above) = mover.extent();
        std::array::from_fn(|y| {
            let y = y as i32 + MARGIN - 1;
            let tall = (y - below..=y + above).fold(u64::MAX, |all, y| all & self.0[y as usize]);
            (-below..=above).fold(run(0, HALOED as i32 - 1), |all, dx| all & (tall >> (MARGIN - 1 + dx)))
        })
    }
}

/// One chunk and its eight neighbours, as one mover sees them.
pub(super) struct BoardBuilder<'a> {
    grid: &'a NavGrid,
    slot: Slot,
    mover: Mover,
    breaks: bool,
    profile: &'a Profile,
}

impl<'a> BoardBuilder<'a> {
    pub fn new(grid: &'a NavGrid, slot: Slot, mover: Mover, breaks: bool) -> Self {
        let profile = if grid.serves(mover) { grid.profile(mover.profile) } else { &Profile::CLOSED };
        Self { grid, slot, mover, breaks, profile }
    }

    /// The terrain of a chunk whose board is like that of any other such chunk: it is closed, or
    /// lies with its neighbours on bare ground of one kind.
    pub fn featureless(&self) -> Option<Terrain> {
        let own = &self.grid.chunks[self.slot];
        let &Tiles::Uniform(kind) = own.terrain() else { return None };
        let bare =
            |chunk: &Chunk| chunk.terrain() == own.terrain() && chunk.blocked.is_none() && chunk.placed.is_empty();
        let closed_all_round =
            || self.chunks().all(|(_, chunk)| chunk.terrain().open_kinds(self.profile).next().is_none());
        if self.profile.cost(kind).is_none() {
            return closed_all_round().then_some(Terrain::VOID);
        }
        (own.links.is_empty() && self.chunks().all(|(_, chunk)| bare(chunk))).then_some(kind)
    }

    /// The tiles on which the mover fits, judged by terrain alone.
    pub fn terrain(&self) -> Bits {
        let own = self.grid.chunks[self.slot].terrain().open(self.profile);
        if self.mover.size == 1 || own.is_empty() {
            return own;
        }
        let rows = self.window(|chunk| chunk.terrain().open(self.profile)).fits(self.mover);
        Bits(std::array::from_fn(|y| (rows[y + 1] >> 1) as u32))
    }

    pub fn board(&self, overrides: Overrides) -> Board {
        let coord = self.grid.chunks[self.slot].coord;
        let origin = if self.slot == Slot::VOID { IVec2::ZERO } else { tiles_of(coord).min };
        let mut window = self.window(|chunk| {
            let open = chunk.terrain().open(self.profile);
            chunk.blocked.as_ref().map_or(open, |blocked| open & !**blocked)
        });
        overrides.closed.into_iter().for_each(|area| window.close(relative(area, origin)));

        let (below, above) = self.mover.extent();
        let mut breakable = Vec::new();
        for (offset, chunk) in self.chunks() {
            for placed in chunk.placed.iter().filter(|placed| Some(placed.entity) != overrides.ignore) {
                let area = relative(placed.area, origin);
                let Some(touching) = overlap(grown(area, above, below), HALO) else { continue };
                match placed.passage.hindrance(self.mover.profile, self.breaks) {
                    Hindrance::Solid => window.close(area),
                    // Several chunks may list it; it counts in the one that holds its first tile in reach.
                    Hindrance::Breakable(cost) if chunk_of(area.min.max(HALO.min - below)) == offset => {
                        breakable.push((touching, cost));
                    }
                    _ => {}
                }
            }
        }

        let mut board = Board::new(window.fits(self.mover), self.costs(&mut breakable), self.profile.moves());
        for end in self.grid.link_edges_at(self.slot).flat_map(|edge| [edge.from, edge.to]) {
            if chunk_of(end) == coord {
                board.roughen(Bits::single(end));
            }
        }
        board
    }

    /// The nine chunks, each with its offset.
    fn chunks(&self) -> impl Iterator<Item = (IVec2, &'a Chunk)> {
        let chunks = &self.grid.chunks;
        (0..9).map(|at| ivec2(at % 3 - 1, at / 3 - 1)).map(|offset| (offset, &chunks[chunks.toward(self.slot, offset)]))
    }

    fn window(&self, open: impl Fn(&Chunk) -> Bits) -> Window {
        let mut window = Window([0; 64]);
        for (offset, chunk) in self.chunks() {
            let open = open(chunk);
            let (rows, words) = match offset.y {
                -1 => (&mut window.0[..16], &open.0[16..]),
                0 => (&mut window.0[16..48], &open.0[..]),
                _ => (&mut window.0[48..], &open.0[..16]),
            };
            let left = offset.x * CHUNK_SIZE + MARGIN;
            for (row, &word) in rows.iter_mut().zip(words) {
                *row |= u64::from(word) << left.max(0) >> (-left).max(0);
            }
        }
        window
    }

    /// Terrain costs, plus those of the breakable obstacles that a mover on each tile touches.
    fn costs(&self, breakable: &mut [(IRect, f32)]) -> Costs {
        let kinds = || {
            self.chunks().flat_map(|(offset, chunk)| {
                let part = overlap(tiles_of(offset), HALO).unwrap_or(HALO);
                chunk.terrain().open_kinds(self.profile).map(move |(cost, tiles)| (part, cost, tiles))
            })
        };
        let first = kinds().next().map_or(1.0, |(_, cost, _)| cost);
        if breakable.is_empty() && kinds().all(|(_, cost, _)| cost == first) {
            return Costs::Uniform(first);
        }

        let mut costs = [[0.0; HALOED]; HALOED];
        let (mut least, mut most) = (f32::INFINITY, 0.0_f32);
        for (part, cost, tiles) in kinds() {
            for offset in (*tiles & Bits::rect(part)).tiles() {
                let at = (part.min & !LAST) + offset + 1;
                costs[at.y as usize][at.x as usize] = cost;
                (least, most) = (least.min(cost), most.max(cost));
            }
        }
        if breakable.is_empty() && least >= most {
            return Costs::Uniform(most.max(Profile::MIN_COST));
        }
        // Sums of floats depend on their order, which must not be that of placing.
        breakable.sort_by(|a, b| a.1.total_cmp(&b.1));
        for &(area, cost) in &*breakable {
            points(area).for_each(|at| costs[(at.y + 1) as usize][(at.x + 1) as usize] += cost);
        }
        Costs::Varied(Arc::new(costs))
    }
}
