//! Works out which tiles of a chunk a mover can stand on, and at what cost.

use std::sync::Arc;

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{
    Bits, Board, Hindrance, NavGrid, Slot,
    bits::run,
    board::HALOED,
    chunk::{Chunk, Placed},
    coords::{CHUNK_SIZE, LAST, chunk_of, grown, overlap, points, relative, tiles_of},
    costs::{Costs, Palette},
    tiles::Tiles,
};
use crate::rules::{Mover, Profile, Terrain};

/// How one search sees the obstacles differently from the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Overrides {
    pub ignore: Option<Entity>,
    pub closed: Option<IRect>,
}

/// What closes tiles, for a reader that does not see all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Terrain,
    /// Terrain, and the obstacles that stand still.
    Lasting,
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
        let closed_all_round = || self.chunks().all(|(_, chunk)| chunk.terrain().only_cost(self.profile) == Some(0.0));
        if self.profile.cost(kind).is_none() {
            return closed_all_round().then_some(Terrain::VOID);
        }
        (own.links.is_empty() && self.chunks().all(|(_, chunk)| bare(chunk))).then_some(kind)
    }

    /// The tiles on which the mover fits, among terrain alone or among all that stands still.
    pub fn open(&self, sight: Sight) -> Bits {
        let chunk = &self.grid.chunks[self.slot];
        let open = |chunk: &Chunk| match sight {
            Sight::Terrain => chunk.terrain().open(self.profile),
            Sight::Lasting => {
                let solid =
                    chunk.placed.iter().filter(|placed| !placed.moving && self.hindrance(placed) == Hindrance::Solid);
                let mut open = self.unblocked(chunk);
                solid
                    .filter_map(|placed| overlap(placed.area, tiles_of(chunk.coord)))
                    .for_each(|area| open.remove_rect(area));
                open
            }
        };
        let own = open(chunk);
        if self.mover.size == 1 || own.is_empty() {
            return own;
        }
        let rows = self.window(open).fits(self.mover);
        Bits(std::array::from_fn(|y| (rows[y + 1] >> 1) as u32))
    }

    pub fn board(&self, overrides: Overrides, with_moving: bool) -> Board {
        let coord = self.grid.chunks[self.slot].coord;
        let origin = if self.slot == Slot::VOID { IVec2::ZERO } else { tiles_of(coord).min };
        let mut window = self.window(|chunk| self.unblocked(chunk));
        overrides.closed.into_iter().for_each(|area| window.close(relative(area, origin)));

        let (below, above) = self.mover.extent();
        let (mut breakable, mut has_moving) = (Vec::new(), false);
        let counts = |placed: &&Placed| Some(placed.entity) != overrides.ignore && (with_moving || !placed.moving);
        for (offset, chunk) in self.chunks() {
            for placed in chunk.placed.iter().filter(counts) {
                let area = relative(placed.area, origin);
                let Some(touching) = overlap(grown(area, above, below), HALO) else { continue };
                has_moving |= placed.moving;
                match self.hindrance(placed) {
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
        board.has_moving = has_moving;
        for end in self.grid.link_edges_at(self.slot).flat_map(|edge| [edge.from, edge.to]) {
            if chunk_of(end) == coord {
                board.roughen(Bits::single(end));
            }
        }
        board
    }

    fn hindrance(&self, placed: &Placed) -> Hindrance {
        placed.hindrance(self.mover.profile, self.breaks)
    }

    fn unblocked(&self, chunk: &Chunk) -> Bits {
        let open = chunk.terrain().open(self.profile);
        chunk.blocked.as_ref().map_or(open, |blocked| open & !**blocked)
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
        let mut costs =
            self.chunks().map(|(_, chunk)| chunk.terrain().only_cost(self.profile)).filter(|cost| *cost != Some(0.0));
        if let Some(first) = costs.next().unwrap_or(Some(1.0))
            && breakable.is_empty()
            && costs.all(|cost| cost == Some(first))
        {
            return Costs::Uniform(first);
        }

        let (mut palette, mut places) = (Palette::default(), [None; 256]);
        for (offset, chunk) in self.chunks() {
            let part = overlap(tiles_of(offset), HALO).unwrap_or(HALO);
            chunk.terrain().for_each(part, |tile, kind| {
                if let Some(cost) = self.profile.cost(kind) {
                    let place = *places[usize::from(kind.0)].get_or_insert_with(|| palette.place_of(cost));
                    palette.set((part.min & !LAST) + tile, place);
                }
            });
        }
        if palette.costs.is_empty() || (palette.costs.len() == 1 && breakable.is_empty()) {
            return Costs::Uniform(palette.costs.first().copied().unwrap_or(1.0));
        }
        // Sums of floats depend on their order, which must not be that of placing.
        breakable.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut sums: Vec<_> = points(HALO).take_while(|_| !breakable.is_empty()).map(|at| palette.get(at)).collect();
        for &(area, cost) in &*breakable {
            points(area).for_each(|at| sums[(at.y + 1) as usize * HALOED + (at.x + 1) as usize] += cost);
            palette.breakable |= overlap(area, tiles_of(IVec2::ZERO)).map_or(Bits::EMPTY, Bits::rect);
        }
        for (at, sum) in points(HALO).zip(sums) {
            if sum != palette.get(at) {
                let place = palette.place_of(sum);
                palette.set(at, place);
            }
        }
        palette.costs.shrink_to_fit();
        Costs::Varied(Arc::new(palette))
    }
}
