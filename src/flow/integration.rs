//! Distances to a goal, a page for each chunk, and the rule that ties a tile to its neighbours.

use std::sync::Arc;

use bevy::math::prelude::*;

use crate::{
    grid::{
        Board, Ground, LinkEdge, LinkId, Slot, chunk_of,
        coords::{CHUNK_TILES, cell, local},
    },
    hash::Set,
    rules::Dir,
    table::Table,
};

/// The distance of a tile that has no way to the goal, or none yet.
pub(super) const FAR: u32 = u32::MAX;
pub(super) type Page = [u32; CHUNK_TILES];
pub(super) static BLANK: Page = [FAR; CHUNK_TILES];

/// Distances are whole numbers, so that ties are exact and no step is lost in rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Scale(f32);

impl Scale {
    /// 577/408 is √2 to six digits. Cheap tiles get finer units, so that they round by under 0.5%.
    pub fn new(cheapest: f32) -> Self {
        Self(408.0 * ((0.25 / cheapest).ceil() as u32).next_power_of_two() as f32)
    }

    /// A straight and a diagonal step onto a tile of this cost.
    #[inline]
    pub fn steps(self, cost: f32) -> [u32; 2] {
        let step = |length: f32| (cost * self.0 * length + 0.5) as i32 as u32;
        [step(1.0), step(577.0 / 408.0)]
    }

    pub fn link(self, edge: LinkEdge) -> u32 {
        ((edge.cost * self.0 + 0.5) as u32).max(1)
    }

    pub fn cost(self, distance: u32) -> f32 {
        distance as f32 / self.0
    }
}

/// Pages are shared between the distances being worked on and the one on show, until they differ.
#[derive(Default)]
pub(super) struct IntegrationField {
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

    pub fn get(&self, tile: IVec2) -> u32 {
        self.page(chunk_of(tile))[cell(tile)]
    }

    #[inline]
    pub fn view<'a>(&'a self, ground: &'a Ground<'a>, chunk: IVec2) -> ChunkDistances<'a> {
        let slot = ground.slot(chunk);
        ChunkDistances { distances: self, ground, slot, board: ground.board(slot), chunk, page: self.page(chunk) }
    }
}

/// How a tile goes on toward the goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Onward {
    Step(Dir),
    Link(LinkEdge),
}

/// One chunk of a distances, with the ground under it.
pub(super) struct ChunkDistances<'a> {
    pub distances: &'a IntegrationField,
    pub ground: &'a Ground<'a>,
    pub slot: Slot,
    pub board: &'a Board,
    pub chunk: IVec2,
    pub page: &'a Page,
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
        let next = tile + dir.offset();
        let cost = self.board.cost_beside(local(tile), dir.offset()) + self.ground.extra_costs(chunk_of(next)).at(next);
        self.distances.scale.steps(cost)[usize::from(dir.is_diagonal())]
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
                let total = u64::from(self.get(edge.to)) + u64::from(self.distances.scale.link(edge));
                if total < best.0 {
                    best = (total, Onward::Link(edge));
                }
            }
        }
        (best.0 < u64::from(FAR)).then_some((best.0 as u32, best.1))
    }
}
