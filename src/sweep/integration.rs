//! The integration field: a page of distances for each chunk, and the way down them from any tile.

use std::sync::Arc;

use bevy::math::prelude::*;

use super::{FAR, Scale};
use crate::{
    grid::{
        Board, CHUNK_SIZE, ChunkExtraCost, Ground, LinkEdge, LinkId, Slot, chunk_of,
        coords::{CHUNK_TILES, cell, local},
        tiles_of,
    },
    hash::Set,
    rules::Dir,
    table::Table,
};

pub(crate) type Page = [u32; CHUNK_TILES];
pub(crate) static BLANK: Page = [FAR; CHUNK_TILES];

/// A flow field shares the pages that it works on with those that it has published, until they differ.
#[derive(Default)]
pub(crate) struct IntegrationField {
    pub scale: Scale,
    pub pages: Table<IVec2, Option<Arc<Page>>>,
    /// If set, the only one-way links that count.
    pub one_way_links: Option<Set<LinkId>>,
}

impl IntegrationField {
    pub fn takes(&self, edge: &LinkEdge) -> bool {
        edge.two_way || self.one_way_links.as_ref().is_none_or(|links| links.contains(&edge.link))
    }

    #[inline]
    pub fn page(&self, chunk: IVec2) -> &Page {
        self.pages.get(chunk).and_then(Option::as_deref).unwrap_or(&BLANK)
    }

    /// The tiles that have a distance, with it.
    pub fn tiles(&self) -> impl Iterator<Item = (IVec2, u32)> {
        let pages = self.pages.iter().filter_map(|(chunk, page)| Some((tiles_of(chunk).min, page.as_deref()?)));
        pages.flat_map(|(origin, page)| {
            let reached = page.iter().zip(0..).filter(|(distance, _)| **distance != FAR);
            reached.map(move |(distance, at)| (origin + ivec2(at % CHUNK_SIZE, at / CHUNK_SIZE), *distance))
        })
    }

    pub fn get(&self, tile: IVec2) -> u32 {
        self.page(chunk_of(tile))[cell(tile)]
    }

    #[inline]
    pub fn view<'a>(&'a self, ground: &'a Ground<'a>, chunk: IVec2) -> ChunkDistances<'a> {
        let slot = ground.slot(chunk);
        ChunkDistances {
            distances: self,
            ground,
            slot,
            board: ground.board(slot),
            chunk,
            page: self.page(chunk),
            extra: ground.extra_costs(chunk),
        }
    }
}

/// How a tile goes on toward the goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Onward {
    Step(Dir),
    Link(LinkEdge),
}

/// One chunk of a field of distances to a goal, with the ground under it.
pub(crate) struct ChunkDistances<'a> {
    pub distances: &'a IntegrationField,
    pub ground: &'a Ground<'a>,
    pub slot: Slot,
    pub board: &'a Board,
    pub chunk: IVec2,
    pub page: &'a Page,
    extra: ChunkExtraCost<'a>,
}

impl ChunkDistances<'_> {
    /// The distance of any tile; quickest for those of this chunk.
    #[inline(always)]
    pub fn get(&self, tile: IVec2) -> u32 {
        if chunk_of(tile) == self.chunk { self.page[cell(tile)] } else { self.distances.get(tile) }
    }

    /// The cost of a step from a tile of this chunk.
    #[inline(always)]
    pub fn step(&self, tile: IVec2, dir: Dir) -> u32 {
        self.distances.scale.steps(self.cost_beside(tile, dir))[usize::from(dir.is_diagonal())]
    }

    /// The cost of the tile that such a step enters.
    #[inline(always)]
    pub fn cost_beside(&self, tile: IVec2, dir: Dir) -> f32 {
        let next = tile + dir.offset();
        let extra = if chunk_of(next) == self.chunk { self.extra } else { self.ground.extra_costs(chunk_of(next)) };
        self.board.cost_beside(local(tile), dir.offset()) + extra.at(next)
    }

    /// Whether a step from a tile of this chunk is on a best way.
    #[inline(always)]
    pub fn is_downhill(&self, tile: IVec2, dir: Dir) -> bool {
        self.get(tile + dir.offset()) + self.step(tile, dir) <= self.page[cell(tile)]
            && (self.board.clear || self.ground.moves.allowed(self.board.around(tile)).contains(dir))
    }

    /// Takes a step, and more of the same while they are downhill and from this chunk. Returns how
    /// many, and the sum of the costs of the tiles entered.
    #[inline]
    pub fn run(&self, mut tile: IVec2, dir: Dir) -> (i32, f64) {
        let (mut steps, mut cost) = (0, 0.0);
        loop {
            steps += 1;
            cost += f64::from(self.cost_beside(tile, dir));
            tile += dir.offset();
            if chunk_of(tile) != self.chunk || !self.is_downhill(tile, dir) {
                return (steps, cost);
            }
        }
    }

    /// The least distance that a tile of this chunk can have by way of a neighbour or a link whose
    /// own distance is under `below`. Of equal steps it takes a straight one.
    #[inline]
    pub fn best(&self, tile: IVec2, below: u32) -> Option<(u32, Onward)> {
        if !self.board.is_open(tile) {
            return None;
        }
        let mut least = u64::MAX;
        let uniform = self
            .board
            .uniform_cost()
            .filter(|_| self.ground.extra_cost.is_none())
            .map(|cost| self.distances.scale.steps(cost));
        for dir in self.ground.moves.allowed(self.board.around(tile)) {
            let distance = self.get(tile + dir.offset());
            let step = match uniform {
                Some(steps) => steps[usize::from(dir.is_diagonal())],
                None if distance < below => self.step(tile, dir),
                None => continue,
            };
            let total = u64::from(distance) + u64::from(step);
            let key = (total << 4) | (u64::from(dir.is_diagonal()) << 3) | dir.index() as u64;
            least = least.min(if distance < below { key } else { u64::MAX });
        }
        let mut best = (least >> 4, Onward::Step(Dir::EAST.turned((least & 7) as i8)));
        if self.board.is_rough(tile) {
            for edge in self
                .ground
                .open_link_edges_at(self.slot)
                .filter(|edge| edge.from == tile && self.distances.takes(edge) && self.get(edge.to) < below)
            {
                let total = u64::from(self.get(edge.to)) + u64::from(self.distances.scale.step(edge.cost));
                if total < best.0 {
                    best = (total, Onward::Link(edge));
                }
            }
        }
        (best.0 < u64::from(FAR)).then_some((best.0 as u32, best.1))
    }
}
