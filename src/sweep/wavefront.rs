//! Spreads distances from chunk to chunk, nearest first, as Dijkstra's algorithm does from tile to tile.
//!
//! A chunk whose edge gains *wakes* the one beyond. When its turn comes, that takes what its
//! neighbours offer, and is swept if that is any gain. So a chunk may be swept more than once.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use bevy::math::prelude::*;
use fearless_simd::{Level, Simd, dispatch};
use smallvec::SmallVec;

use super::{
    BLANK, ChunkCosts, Direction, FAR, IntegrationField, Page, Scale,
    border::{EdgeTiles, corner_tile, edge, edge_cells, gains, offers},
    kernel::{Kernel, Solving},
};
use crate::{
    budget::Budget,
    grid::{
        Ground, LinkEdge, Slot, TileSet, chunk_of,
        coords::{cell, single},
        edge_tile, tiles_of,
    },
    rules::{Dir, Dirs},
};

/// Units of work to wake a chunk and look at what it is offered.
const VISIT_WORK: u64 = 20;
/// The most pages that are kept for the next search. More would spare long routes their allocations.
const SPARE_PAGES: usize = 256;

/// What a chunk waits for. Numbered like the field's pages.
#[derive(Clone, Copy)]
struct Waiting {
    /// Its place in the queue, or [`FAR`] if it is not awake.
    priority: u32,
    /// The neighbours that have something new to offer.
    from: Dirs,
    /// Whether it is swept whatever they offer, since its sources or its ground are new.
    anew: bool,
}

impl Waiting {
    const ASLEEP: Self = Self { priority: FAR, from: Dirs::NONE, anew: false };
}

#[derive(Default)]
pub(crate) struct Wavefront {
    pub field: IntegrationField,
    /// The tiles whose distance is zero.
    pub sources: TileSet,
    /// How many pages have memory.
    pub allocated: usize,
    direction: Direction,
    tolerance: u32,
    waiting: Vec<Waiting>,
    queue: BinaryHeap<Reverse<(u32, u32)>>,
    spare: Vec<Arc<Page>>,
}

/// What a chunk is offered.
#[derive(Default)]
struct Inflow {
    edges: SmallVec<[(Dir, EdgeTiles); 4]>,
    tiles: SmallVec<[(IVec2, u32); 4]>,
}

impl Wavefront {
    /// Forgets all distances and sources.
    pub fn clear(&mut self) {
        let room = SPARE_PAGES - self.spare.len();
        self.spare.extend(self.field.pages.drain().flatten().take(room));
        self.field.one_way_links = None;
        self.sources.clear();
        self.waiting.clear();
        self.queue.clear();
        self.allocated = 0;
    }

    /// Starts afresh. Gains of up to the cost `tolerance` are not followed up; at 0, distances are exact.
    pub fn reset(&mut self, scale: Scale, direction: Direction, tolerance: f32) {
        self.clear();
        self.field.scale = scale;
        self.direction = direction;
        self.tolerance = scale.at_least(tolerance.into());
    }

    /// About how many bytes it holds, without the spare pages.
    pub fn memory(&self) -> usize {
        let lists = 2 * (size_of_val(&*self.waiting) + self.queue.len() * size_of::<u64>());
        self.allocated * size_of::<Page>() + self.field.pages.memory() + self.sources.memory() + lists
    }

    /// Gives a tile a distance, as where a range begins.
    pub fn seed(&mut self, tile: IVec2, distance: u32) {
        let known = &mut self.page_mut(chunk_of(tile))[cell(tile)];
        *known = distance.min(*known);
        self.wake_anew(chunk_of(tile), distance);
    }

    /// Has a chunk swept, with its sources and all that its neighbours offer.
    pub fn wake_anew(&mut self, chunk: IVec2, priority: u32) {
        let number = self.wake(chunk, Dirs::ALL, priority);
        self.waiting[number].anew = true;
    }

    /// Has a chunk look at what some neighbours offer. Returns its number.
    pub fn wake(&mut self, chunk: IVec2, from: Dirs, priority: u32) -> usize {
        let (number, priority) = (self.number(chunk), priority.min(FAR - 1));
        let waiting = &mut self.waiting[number as usize];
        waiting.from |= from;
        if priority < waiting.priority {
            waiting.priority = priority;
            self.queue.push(Reverse((priority, number)));
        }
        number as usize
    }

    /// The chunk whose turn it is, with its priority.
    pub fn next(&mut self) -> Option<(IVec2, u32)> {
        while let Some(&Reverse((priority, number))) = self.queue.peek() {
            if self.waiting[number as usize].priority == priority {
                return Some((self.field.pages.key(number), priority));
            }
            self.queue.pop();
        }
        None
    }

    /// Passes over the [next](Self::next) chunk, which stays awake until it is [resumed](Self::resume).
    pub fn postpone(&mut self) {
        self.queue.pop();
    }

    pub fn resume(&mut self, chunk: IVec2) {
        if let Some(number) =
            self.field.pages.find(chunk).filter(|number| self.waiting[*number as usize].priority != FAR)
        {
            self.queue.push(Reverse((self.waiting[number as usize].priority, number)));
        }
    }

    /// Gives the [next](Self::next) chunk its turn, and returns whether it was swept.
    ///
    /// `priority` is asked for each chunk that is to be woken, with the tiles there that may gain and
    /// the least distance that they may get. `None` leaves that chunk out.
    pub fn visit(
        &mut self,
        ground: &Ground,
        priority: impl Fn(IRect, u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> bool {
        self.visit_until(ground, None, priority, budget)
    }

    /// The same, but sweeps may stop once a tile of the chunk has a distance that is `enough`.
    pub fn visit_until(
        &mut self,
        ground: &Ground,
        enough: Option<(IVec2, u32)>,
        priority: impl Fn(IRect, u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> bool {
        let Some(Reverse((_, number))) = self.queue.pop() else { return false };
        let (chunk, waiting) = (self.field.pages.key(number), self.waiting[number as usize]);
        self.waiting[number as usize] = Waiting::ASLEEP;
        budget.spend(VISIT_WORK);
        let slot = ground.slot(chunk);
        let (costs, mut inflow) = (ChunkCosts::of(ground, slot, chunk), Inflow::default());
        dispatch!(Level::new(), simd => self.gather(simd, ground, (slot, chunk, costs), waiting.from, &mut inflow));
        let sources = Some(self.sources.in_chunk(chunk)).filter(|sources| waiting.anew && !sources.is_empty());
        let has_page = self.field.pages[number].is_some();
        if inflow.edges.is_empty() && inflow.tiles.is_empty() && sources.is_none() && !(waiting.anew && has_page) {
            return false;
        }

        budget.spend_on_upkeep(if has_page { 0 } else { ground.extra_work() });
        let (old, sources) = (self.field.page(chunk), sources.copied());
        let before = Dirs::SIDES.map(|side| edge(old, side));
        Kernel::with(|kernel| {
            let distances = kernel.distances();
            *distances = *self.field.page(chunk);
            for (side, offers) in &inflow.edges {
                edge_cells(*side).zip(offers).for_each(|(at, offer)| distances[at] = distances[at].min(*offer));
            }
            inflow.tiles.iter().for_each(|&(tile, offer)| distances[cell(tile)] = distances[cell(tile)].min(offer));
            sources.iter().flat_map(|sources| sources.tiles()).for_each(|tile| distances[cell(tile)] = 0);
            let sideways = inflow.edges.first().is_some_and(|(side, _)| side.is_horizontal());
            budget.spend(kernel.solve(costs, Solving { enough, ..self.solving() }, sideways));
            self.store(number, kernel.distances());
        });
        // After a seed, or an edit that has opened the border, the old edge has never been offered.
        let before = if waiting.anew { [[FAR; _]; 4] } else { before };
        dispatch!(Level::new(), simd => self.pass_on(simd, ground, (slot, chunk, costs), &before, &priority));
        true
    }

    fn solving(&self) -> Solving {
        Solving { scale: self.field.scale, direction: self.direction, tolerance: self.tolerance, enough: None }
    }

    /// The link edges of a chunk that count, each turned to lead the way that distances spread.
    fn link_edges(&self, ground: &Ground, slot: Slot) -> SmallVec<[LinkEdge; 2]> {
        let edges = ground.open_link_edges_at(slot).filter(|edge| self.field.takes(edge));
        edges.map(|edge| if self.direction == Direction::Forward { edge } else { edge.reversed() }).collect()
    }

    /// Lists the offers that are a gain.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        ground: &Ground,
        (slot, chunk, costs): (Slot, IVec2, ChunkCosts),
        from: Dirs,
        inflow: &mut Inflow,
    ) {
        let (own, scale) = (self.field.page(chunk), self.field.scale);
        let mut offer_tile = |tile: IVec2, offer: u32| {
            if offer.saturating_add(self.tolerance) < own[cell(tile)] {
                inflow.tiles.push((tile, offer));
            }
        };
        for dir in from {
            let Some(Some(page)) = self.field.pages.get(chunk + dir.offset()) else { continue };
            let beyond = ChunkCosts::of(ground, ground.neighbour(slot, dir), chunk + dir.offset());
            if !dir.is_diagonal() {
                let offers = offers(simd, costs, dir, (beyond, page), self.solving());
                if gains(simd, &edge(own, dir), &offers, self.tolerance).0 != 0 {
                    inflow.edges.push((dir, offers));
                }
                continue;
            }
            let (tile, other) = (corner_tile(dir), corner_tile(dir.opposite()));
            if costs.board.is_open(tile) && costs.moves.allowed(costs.board.around(tile)).contains(dir) {
                let cost = if self.direction == Direction::Forward { costs.at(tile) } else { beyond.at(other) };
                offer_tile(tile, page[cell(other)] + scale.steps(cost)[1]);
            }
        }
        for edge in self.link_edges(ground, slot).into_iter().filter(|edge| chunk_of(edge.to) == chunk) {
            offer_tile(edge.to, self.field.get(edge.from) + scale.step(edge.cost));
        }
    }

    /// Wakes the chunks to which this one has something new to offer.
    #[inline(always)]
    fn pass_on<S: Simd>(
        &mut self,
        simd: S,
        ground: &Ground,
        (slot, chunk, costs): (Slot, IVec2, ChunkCosts),
        before: &[EdgeTiles; 4],
        priority: impl Fn(IRect, u32) -> Option<u32>,
    ) {
        let (page, origin) = (self.field.page(chunk), tiles_of(chunk).min);
        let mut woken: SmallVec<[(IRect, u32, Dirs); 8]> = SmallVec::new();
        for side in Dirs::STRAIGHT {
            let (lanes, least) = gains(simd, &before[side.side()], &edge(page, side), 0);
            if lanes == 0 {
                continue;
            }
            let beyond = |lane: u32| origin + edge_tile(side, lane as i32) + side.offset();
            // A diagonal step reaches one lane further.
            let reached = (lanes | lanes << 1 | lanes >> 1) & costs.board.border(side)[1];
            if reached != 0 {
                woken.push((
                    IRect { min: beyond(reached.trailing_zeros()), max: beyond(reached.ilog2()) },
                    least,
                    side.opposite().into(),
                ));
            }
            let (dir, corner) = (side.turned(1), corner_tile(side.turned(1)));
            let (lane, other) =
                (if side.is_horizontal() { corner.y } else { corner.x }, origin + corner + dir.offset());
            if (lanes >> lane) & 1 == 1
                && costs.board.around(corner).contains(dir)
                && page[cell(corner)] < self.field.get(other)
            {
                woken.push((single(other), page[cell(corner)], dir.opposite().into()));
            }
        }
        for edge in self.link_edges(ground, slot).into_iter().filter(|edge| chunk_of(edge.from) == chunk) {
            let offer = page[cell(edge.from)] + self.field.scale.step(edge.cost);
            if offer.saturating_add(self.tolerance) < self.field.get(edge.to) {
                woken.push((single(edge.to), offer, Dirs::NONE));
            }
        }
        for (tiles, least, from) in woken {
            if let Some(priority) = priority(tiles, least) {
                self.wake(chunk_of(tiles.min), from, priority);
            }
        }
    }

    fn store(&mut self, number: u32, distances: &Page) {
        let page = &mut self.field.pages[number];
        if page.is_none() {
            self.allocated += 1;
            *page = self.spare.pop();
        }
        match page.as_mut().and_then(Arc::get_mut) {
            Some(own) => *own = *distances,
            None => *page = Some(Arc::new(*distances)),
        }
    }

    pub fn page_mut(&mut self, chunk: IVec2) -> &mut Page {
        let number = self.number(chunk);
        if self.field.pages[number].is_none() {
            self.store(number, &BLANK);
        }
        Arc::make_mut(self.field.pages[number].get_or_insert_with(|| Arc::new(BLANK)))
    }

    fn number(&mut self, chunk: IVec2) -> u32 {
        self.field.pages.entry(chunk, || {
            self.waiting.push(Waiting::ASLEEP);
            None
        })
    }
}
