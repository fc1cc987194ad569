//! The passes that keep a field up to date.

use bevy::{math::IVec2, utils::default};

use super::{
    FlowField,
    field::{Pass, Review},
    solver::Lowered,
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        Bits, CHUNK_SIZE, LinkId, NavGrid, chunk_of,
        coords::{cell, overlap},
        tiles_of,
    },
    hash::Set,
    search::NoRoute,
    sweep::{FAR, IntegrationField, Page, Scale},
};

/// A goal that has moved no further than this, in tiles, keeps its corridor. Further would save
/// searches, and leave the corridor off the best way.
const KEEP_CORRIDOR: f32 = CHUNK_SIZE as f32 / 2.0;
/// Raising a tile costs many times what filling it does. So past this many, and this many more for
/// each page, a repair gives up and fills the field anew.
const MOST_RAISED: usize = 2048;
const MOST_RAISED_A_PAGE: usize = 32;
/// Units of work to begin and end a pass, to take up an edit or a chunk of an area, and to look for the goal in a
/// chunk.
const PASS_WORK: u64 = 150;
const EDIT_WORK: u64 = 20;
const MARK_WORK: u64 = 8;

impl FlowField {
    /// Works until no pass is due, and says so, or until its budget or its room is spent.
    pub(super) fn advance_passes(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        let mut is_first = true;
        // One that lays the corridor anew waits until it has been told which tiles are still wanted.
        while self.pass != Pass::None || (self.is_due() && (is_first || !self.is_about_to_replan())) {
            if budget.is_exhausted() {
                return false;
            } else if self.pass == Pass::None {
                self.begin_pass(grid, budget);
            } else if !self.work(grid, components, budget) {
                return false;
            }
            is_first = false;
        }
        self.is_awaited &= self.is_due();
        true
    }

    fn begin_pass(&mut self, grid: &NavGrid, budget: &mut Budget) {
        budget.spend(PASS_WORK);
        self.pass = if self.must_replace() { Pass::Replacing } else { Pass::Repairing };
        let is_another = self.query.goal != self.next.goal;
        self.query = self.next.clone();
        if self.pass == Pass::Replacing {
            self.start_over(grid, is_another);
        } else {
            self.take_up_edits(is_another, budget);
        }
        self.wanted.add_all(&self.asked);
        if self.review == Review::Due || self.pass == Pass::Replacing {
            self.asked.add_all(&self.wanted);
        }
        if self.review == Review::Due {
            (self.review, self.room.is_cramped, self.areas_known) = (Review::Needless, false, 0);
            self.corridor.forget_routes();
        }
        self.take_up_areas(grid, budget);
        // What replaces arrows must have one for all who had one.
        let in_batches = self.pass == Pass::Repairing || self.chunks().next().is_none();
        self.corridor.begin(&mut self.asked, in_batches, &self.query, budget);
        self.is_disturbed = false;
    }

    fn start_over(&mut self, grid: &NavGrid, has_moved: bool) {
        let far = self.query.goal.drift(&self.corridor_goal) > KEEP_CORRIDOR || self.query.danger.is_some();
        if far || self.room.is_cramped || !self.is_sound {
            self.solver.want_nothing();
            (self.corridor_goal, self.corridor.dearest, self.review) = (self.query.goal.clone(), 0.0, Review::Due);
        }
        if has_moved {
            self.wanted = default();
        }
        (self.edits, self.is_sound, self.areas_known) = (default(), true, 0);
        self.corridor.substitutes.clear();
        self.corridor.links.clear();
        self.corridor.forget_failures();
        self.solver.restart(Scale::coarse(grid.ground(self.mover()).cheapest), None);
    }

    fn take_up_edits(&mut self, has_lost_areas: bool, budget: &mut Budget) {
        self.solver.raised = default();
        if has_lost_areas {
            self.solver.mark_all();
        }
        for (chunk, part) in std::mem::take(&mut self.edits) {
            budget.spend(EDIT_WORK);
            if self.areas.iter().any(|area| overlap(*area, part).is_some()) {
                self.solver.want(chunk);
            }
            self.solver.review(part);
        }
    }

    /// Wants the chunks of new areas, and the way from their middles to the goal.
    fn take_up_areas(&mut self, grid: &NavGrid, budget: &mut Budget) {
        let mover = self.mover();
        for &area in &self.areas[self.areas_known..] {
            let chunks = grid.ground(mover).chunks_under(area);
            chunks.iter().for_each(|(chunk, _)| self.solver.want(*chunk));
            budget.spend(MARK_WORK * chunks.len() as u64);
            // An opening anywhere may give some tile of it a better way.
            self.corridor.dearest = f32::MAX;
            let goal_inside = self.query.goal.areas().iter().all(|part| area.contains(part.core(mover).min));
            if let Some((middle, _)) = chunks.get(chunks.len() / 2).filter(|_| !goal_inside)
                && let Some(tile) = grid.nearest_open(mover, tiles_of(*middle).center(), 2 * CHUNK_SIZE as u32)
            {
                self.asked.insert(tile);
                self.wanted.insert(tile);
            }
        }
        self.areas_known = self.areas.len();
    }

    /// One step of a pass. As in D* Lite, distances that edits have made too low are raised before
    /// any is lowered. In between, the corridor is laid. Returns false if it must wait for room.
    fn work(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        let ground = self.query.bare_ground(grid);
        if let Some(chunk) = self.solver.to_mark.pop() {
            let substitutes = self.corridor.substitutes.iter().copied().filter(|tile| chunk_of(*tile) == chunk);
            let tiles = self.query.goal.tiles_in(self.mover(), chunk) | substitutes.collect::<Bits>();
            let open = if tiles.is_empty() { tiles } else { tiles & ground.board(ground.slot(chunk)).open() };
            self.solver.set_goals(chunk, open);
            // A link's far end may have been swept while this one was closed.
            if ground.link_edges_at(ground.slot(chunk)).next().is_some() {
                self.solver.wake(chunk);
            }
            budget.spend(MARK_WORK);
        } else if self.solver.has_raises() {
            self.solver.raise(&ground, budget);
            if self.solver.raised.0 > MOST_RAISED + self.solver.pages() * MOST_RAISED_A_PAGE {
                self.refill();
                self.review = self.review.max(Review::Wanted);
            }
        } else if let Some(chunk) = self.solver.raised.1.pop() {
            // Their best way may now lie outside the corridor.
            self.asked.add(chunk, *self.wanted.in_chunk(chunk));
            self.corridor.forget_route_through(chunk);
        } else if self.corridor.is_busy() {
            self.corridor.step((grid, components), &self.query, (&mut self.solver, &mut self.asked), budget);
            if self.solver.distances().one_way_links.as_ref() != self.one_way_links() {
                self.refill();
            }
        } else {
            let has_room = self.room.most.is_none_or(|most| self.solver.memory() + size_of::<Page>() <= most);
            match self.solver.lower(&ground, has_room, budget) {
                Lowered::Chunk => {}
                Lowered::NoRoom(_) if !self.room.is_final => return false,
                Lowered::NoRoom(chunk) => {
                    self.room.is_cramped = true;
                    self.solver.give_up(chunk);
                }
                Lowered::All => self.end_pass(grid, budget),
            }
        }
        true
    }

    /// A one-way link could lead to a substitute from where the true goal can be reached. So a field
    /// that has substitutes takes only those that its routes do.
    fn one_way_links(&self) -> Option<&Set<LinkId>> {
        (!self.corridor.substitutes.is_empty()).then_some(&self.corridor.links)
    }

    /// Fills the same corridor anew.
    fn refill(&mut self) {
        self.solver.restart(self.solver.distances().scale, self.one_way_links().cloned());
        self.pass = Pass::Replacing;
    }

    /// Publishes what it has found, unless a tile needs another search.
    fn end_pass(&mut self, grid: &NavGrid, budget: &mut Budget) {
        self.corridor.look_again(grid, &self.query, &self.solver, budget);
        if self.corridor.is_busy() {
            return;
        }
        // An edit may be why a tile has a route and no distance. Otherwise the route is too dear to count.
        let reason = if self.room.is_cramped {
            Some(NoRoute::OutOfMemory)
        } else {
            (!self.is_disturbed).then_some(NoRoute::GaveUp)
        };
        self.corridor.end(grid, &self.query, &self.solver, reason, !self.asked.is_empty());
        let has_arrow = |(chunk, tiles): (IVec2, &Bits)| {
            tiles.tiles().any(|at| self.solver.distances().page(chunk)[cell(at)] != FAR)
        };
        if self.room.is_cramped && self.areas.is_empty() && !self.wanted.chunks().any(has_arrow) {
            // It is of no use to anyone, and may be just what another field lacks.
            self.solver.want_nothing();
            self.refill();
        }
        let distances = &mut self.published.distances;
        if self.pass == Pass::Replacing {
            let IntegrationField { scale, ref one_way_links, .. } = *self.solver.distances();
            *distances = IntegrationField { scale, one_way_links: one_way_links.clone(), ..default() };
        }
        for (chunk, page) in self.solver.take_changed() {
            let number = distances.pages.entry(chunk, || None);
            distances.pages[number] = page;
        }
        self.published.query = self.query.clone();
        self.published.substitutes = self.corridor.substitutes.clone();
        (self.pass, self.has_changed) = (Pass::None, true);
        if self.corridor.is_in_doubt {
            self.review = self.review.max(Review::Wanted);
        }
    }
}
