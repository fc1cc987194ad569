//! One flow field, and the passes that keep it up to date.

use bevy::{math::prelude::*, utils::default};

use super::{corridor::Corridor, solver::Solver};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        CHUNK_SIZE, LinkId, NavGrid, Revision, TileSet, chunk_of,
        coords::{grown, overlap},
        tiles_of,
    },
    hash::Set,
    influence::Danger,
    rules::Mover,
    search::{Goal, NoRoute, RouteQuery},
    sweep::{IntegrationField, Page, Scale},
};

/// A goal that has moved no further than this, in tiles, keeps its corridor. Further would save
/// searches, and leave the corridor off the best way.
const KEEP_CORRIDOR: f32 = CHUNK_SIZE as f32 / 2.0;
/// Raising a tile costs many times what filling it does. So past this many, and this many more for
/// each page, a repair gives up and fills the field anew.
const MOST_RAISED: usize = 2048;
const MOST_RAISED_A_PAGE: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
enum Pass {
    #[default]
    None,
    /// It brings the distances into line with edits, and with newly wanted tiles.
    Repairing,
    /// It began from nothing, and will replace all that is published.
    Replacing,
}

/// Whether the corridor may miss a better way.
#[derive(Clone, Copy, Default, PartialEq)]
enum Review {
    #[default]
    Needless,
    /// An edit may have opened one.
    Wanted,
    /// The next pass searches anew from every wanted tile.
    Due,
}

/// What readers see: the outcome of the last pass that finished.
#[derive(Default)]
pub(super) struct Published {
    pub distances: IntegrationField,
    pub query: RouteQuery,
    pub substitutes: Vec<IVec2>,
}

/// For one goal and one mover, the distance to the goal and an arrow on each tile that is needed.
///
/// It grows along the routes from the tiles that are [wanted](Self::want), a chunk wide on either
/// side. Within what it covers its distances are optimal, and its arrows always lead to the goal.
/// Work happens in *passes*; readers see the last finished one, so a field that is being repaired
/// or moved keeps its old arrows. It needs no `App`, and all is in tiles.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let (mut grid, components) = (NavGrid::default(), ChunkComponents::default());
/// grid.fill(IRect::new(0, 0, 999, 999), Terrain::LAND);
///
/// let mut field = FlowField::new(ivec2(900, 10), Mover::default());
/// field.want(ivec2(10, 10));
/// field.advance(&grid, &components, &mut Budget::unlimited());
/// assert_eq!(field.distance(ivec2(10, 10)), Some(890.0));
/// assert_eq!(field.direction(&grid, ivec2(10, 10)), Some(Vec2::X));
/// ```
#[derive(Default)]
pub struct FlowField {
    pub(super) published: Published,
    /// What the next pass works toward, and the one under way.
    next: RouteQuery,
    query: RouteQuery,
    /// The tiles wanted since the last pass began.
    asked: TileSet,
    /// Those wanted before that, since the goal last moved.
    wanted: TileSet,
    areas: Vec<IRect>,
    /// How many of the areas have been taken up.
    areas_known: usize,
    solver: Solver,
    corridor: Corridor,
    pass: Pass,
    review: Review,
    seen: Revision,
    /// The goal for which the corridor was laid.
    corridor_goal: Goal,
    passes: u64,
    /// The most bytes that its solver may hold.
    room: Option<usize>,
}

impl FlowField {
    /// A field that covers nothing yet.
    pub fn new(goal: impl Into<Goal>, mover: Mover) -> Self {
        Self { next: RouteQuery::new(IVec2::ZERO, goal).with_mover(mover), ..Self::default() }
    }

    /// Who it is for.
    pub fn mover(&self) -> Mover {
        self.next.mover
    }

    /// Moves the goal. The next pass covers the tiles that are wanted from now on.
    pub fn set_goal(&mut self, goal: impl Into<Goal>) {
        self.next.goal = goal.into();
    }

    /// Sets the influence that the arrows lead round.
    pub fn set_danger(&mut self, danger: Option<Danger>) {
        self.next.danger = danger;
    }

    /// Whether wanted tiles from which the goal is closed or cut off get arrows to the tile nearest to it.
    pub fn set_partial(&mut self, partial: bool) {
        self.next.options.partial = partial;
    }

    /// Has it reach a tile, from the next pass until the goal moves.
    pub fn want(&mut self, tile: IVec2) {
        self.asked.insert(tile);
    }

    /// Has it cover a rectangle from now on, and the way from its middle to the goal.
    pub fn want_area(&mut self, area: IRect) {
        if !self.areas.contains(&area) {
            self.areas.push(area);
        }
    }

    /// Why a wanted tile got no arrow, if it is known to have no way to the goal.
    pub fn failure(&self, tile: IVec2) -> Option<NoRoute> {
        let (tiles, reason) = self.corridor.failed.get(&chunk_of(tile))?;
        tiles.contains(tile).then_some(*reason)
    }

    /// The chunks that have distances.
    pub fn chunks(&self) -> impl Iterator<Item = IVec2> {
        self.published.distances.pages.iter().filter(|(_, page)| page.is_some()).map(|(chunk, _)| chunk)
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        let replaced = if self.pass == Pass::Replacing { self.chunks().count() } else { 0 };
        let published = self.published.distances.pages.memory() + replaced * size_of::<Page>();
        self.solver.memory() + self.corridor.memory() + published
    }

    /// Works until it is up to date, and says so, or until the budget is spent.
    pub fn advance(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        loop {
            self.allow_review();
            if self.pass == Pass::None && !self.is_due(grid) {
                return true;
            }
            if !self.advance_pass(grid, components, budget) {
                return false;
            }
        }
    }

    /// Works on one pass only. Returns whether that is over.
    pub(super) fn advance_pass(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        if self.pass == Pass::None && self.is_due(grid) {
            if budget.is_exhausted() {
                return false;
            }
            self.begin_pass(grid, budget);
        }
        while self.pass != Pass::None && !budget.is_exhausted() {
            self.work(grid, components, budget);
        }
        self.pass == Pass::None
    }

    /// Lets it take so many more bytes.
    pub(super) fn allow_growth(&mut self, bytes: usize) {
        self.room = Some(self.solver.memory().saturating_add(bytes));
    }

    /// How many passes have finished.
    pub(crate) fn passes(&self) -> u64 {
        self.passes
    }

    /// Whether the next pass lays the corridor anew, and so should be told of every tile that is still wanted.
    pub(crate) fn is_about_to_replan(&self, grid: &NavGrid) -> bool {
        self.pass == Pass::None && (self.review == Review::Due || self.must_replace(grid))
    }

    /// Has the next pass look for better routes, if an edit may have opened any.
    pub(super) fn allow_review(&mut self) {
        if self.review == Review::Wanted {
            self.review = Review::Due;
        }
    }

    /// For tiles that have been left.
    pub(super) fn forget_wanted(&mut self) {
        self.wanted.clear();
    }

    /// Has it cover this rectangle, and no other.
    pub(super) fn set_area(&mut self, area: Option<IRect>) {
        if self.areas != area.as_slice() {
            self.areas = area.into_iter().collect();
            self.areas_known = 0;
        }
    }

    /// What its arrows are for.
    pub(crate) fn published_query(&self) -> &RouteQuery {
        &self.published.query
    }

    fn is_due(&self, grid: &NavGrid) -> bool {
        self.seen != grid.revision()
            || !self.asked.is_empty()
            || self.areas_known < self.areas.len()
            || self.is_about_to_replan(grid)
    }

    fn must_replace(&self, grid: &NavGrid) -> bool {
        // The field may hold chunks that its agents have long left, and substitutes for a goal that has opened.
        let cluttered = self.review == Review::Due && (self.solver.cramped || !self.corridor.substitutes.is_empty());
        self.next != self.query || grid.changes_since(self.seen).is_none() || cluttered
    }

    fn want_review(&mut self) {
        if self.review == Review::Needless {
            self.review = Review::Wanted;
        }
    }

    fn begin_pass(&mut self, grid: &NavGrid, budget: &mut Budget) {
        self.pass = if self.must_replace(grid) { Pass::Replacing } else { Pass::Repairing };
        if self.query.goal != self.next.goal {
            self.wanted.clear();
        }
        self.query = self.next.clone();
        if self.pass == Pass::Replacing {
            self.start_over(grid);
        } else {
            self.take_in_edits(grid, budget);
        }
        self.wanted.add_all(&self.asked);
        if self.review == Review::Due || self.pass == Pass::Replacing {
            self.asked.add_all(&self.wanted);
        }
        if self.review == Review::Due {
            self.review = Review::Needless;
            self.corridor.forget_routes();
            self.areas_known = 0;
        }
        if self.pass == Pass::Replacing || self.seen != grid.revision() {
            self.mark_goal(grid, budget);
        }
        self.take_up_areas(grid);
        self.corridor.begin(std::mem::take(&mut self.asked), &self.query);
        self.seen = grid.revision();
        self.solver.raised = 0;
    }

    fn start_over(&mut self, grid: &NavGrid) {
        let far = self.query.goal.drift(&self.corridor_goal) > KEEP_CORRIDOR || self.query.danger.is_some();
        if far || self.solver.cramped || grid.changes_since(self.seen).is_none() {
            self.solver.want_nothing();
            self.corridor_goal = self.query.goal.clone();
            self.review = Review::Due;
        } else if self.seen != grid.revision() {
            self.want_review();
        }
        self.corridor.substitutes.clear();
        self.corridor.links.clear();
        self.corridor.failed.clear();
        self.solver.restart(Scale::coarse(grid.ground(self.mover()).cheapest), None);
        self.areas_known = 0;
    }

    fn take_in_edits(&mut self, grid: &NavGrid, budget: &mut Budget) {
        let reach = self.mover().reach();
        for change in grid.changes_since(self.seen).into_iter().flatten() {
            budget.spend(4);
            if self.areas.iter().any(|area| overlap(*area, change.area).is_some()) {
                self.solver.want(chunk_of(change.area.min));
            }
            self.solver.review(grown(change.area, reach, reach));
            if change.opened {
                self.want_review();
                self.corridor.failed.clear();
            }
        }
    }

    /// Wants the chunks of new areas, and the way from their middles to the goal.
    fn take_up_areas(&mut self, grid: &NavGrid) {
        let mover = self.mover();
        for &area in &self.areas[self.areas_known..] {
            let chunks = grid.ground(mover).chunks_under(area);
            chunks.iter().for_each(|(chunk, _)| self.solver.want(*chunk));
            let goal_inside = self.query.goal.zones(mover).all(|zone| area.contains(zone.core.min));
            if let Some((middle, _)) = chunks.get(chunks.len() / 2).filter(|_| !goal_inside)
                && let Some(tile) = grid.nearest_open(mover, tiles_of(*middle).center(), 2 * CHUNK_SIZE as u32)
            {
                self.asked.insert(tile);
            }
        }
        self.areas_known = self.areas.len();
    }

    fn mark_goal(&mut self, grid: &NavGrid, budget: &mut Budget) {
        let mut goals = TileSet::default();
        let ground = grid.ground(self.mover());
        self.query.goal.open_tiles(ground, &mut goals);
        self.corridor.substitutes.iter().filter(|tile| ground.is_open(**tile)).for_each(|tile| goals.insert(*tile));
        budget.spend(40 * goals.chunks().count() as u64);
        self.solver.set_goals(goals);
    }

    /// One step of a pass. As in D* Lite, distances that edits have made too low are raised before
    /// any is lowered. In between, the corridor is laid.
    fn work(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) {
        let ground = self.query.bare_ground(grid);
        if self.solver.has_raises() {
            self.solver.raise(&ground, budget);
            if self.solver.raised > MOST_RAISED + self.solver.pages() * MOST_RAISED_A_PAGE {
                self.refill(grid, budget);
            }
        } else if self.corridor.is_busy() {
            let substitutes = self.corridor.substitutes.len();
            self.corridor.step((grid, components), &self.query, &mut self.solver, budget);
            if self.solver.distances().one_way_links.as_ref() != self.one_way_links() {
                self.refill(grid, budget);
            } else if self.corridor.substitutes.len() > substitutes {
                self.mark_goal(grid, budget);
            }
        } else if !self.solver.lower(&ground, self.room, budget) {
            self.corridor.look_again(grid, &self.query, &self.solver, budget);
            if !self.corridor.is_busy() {
                self.publish();
            }
        }
    }

    /// A one-way link could lead to a substitute from where the true goal can be reached. So a field
    /// that has substitutes takes only those that its routes do.
    fn one_way_links(&self) -> Option<&Set<LinkId>> {
        (!self.corridor.substitutes.is_empty()).then_some(&self.corridor.links)
    }

    /// Fills the same corridor anew.
    fn refill(&mut self, grid: &NavGrid, budget: &mut Budget) {
        self.solver.restart(self.solver.distances().scale, self.one_way_links().cloned());
        self.mark_goal(grid, budget);
        self.pass = Pass::Replacing;
    }

    fn publish(&mut self) {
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
        if self.solver.cramped {
            self.want_review();
        }
        self.pass = Pass::None;
        self.passes += 1;
    }
}
