//! One flow field, and the passes that keep it up to date.

use bevy::math::prelude::*;

use super::{
    scout::Scout,
    sheet::{Page, Scale, Sheet},
    solver::Solver,
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        NavGrid, Revision, TileSet, chunk_of,
        coords::{grown, overlap},
        tiles_of,
    },
    influence::Danger,
    rules::Mover,
    search::{Goal, NoRoute, RouteQuery},
};

/// What readers see: the outcome of the last pass that finished.
#[derive(Default)]
pub(super) struct Shown {
    pub sheet: Sheet,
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
    pub(super) shown: Shown,
    /// What the next pass works toward, and the one under way.
    next: RouteQuery,
    query: RouteQuery,
    asked: TileSet,
    areas: Vec<IRect>,
    /// How many of the areas have been taken up.
    areas_known: usize,
    solver: Solver,
    scout: Scout,
    in_pass: bool,
    /// Whether the pass began from nothing, and so replaces all that is shown.
    anew: bool,
    seen: Revision,
    /// The goal for which the routes were scouted.
    scouted: Goal,
    /// An edit may have opened a better way outside the field.
    opened: bool,
    rescout: bool,
    passes: u64,
    goal_moves: u32,
    /// The most pages that it may hold.
    room: usize,
}

impl FlowField {
    /// A field that covers nothing yet.
    pub fn new(goal: impl Into<Goal>, mover: Mover) -> Self {
        Self { next: RouteQuery::new(IVec2::ZERO, goal).with_mover(mover), room: usize::MAX, ..Self::default() }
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

    /// Has the next pass reach a tile.
    pub fn want(&mut self, tile: IVec2) {
        self.asked.insert(tile);
    }

    pub(crate) fn want_all(&mut self, tiles: &TileSet) {
        tiles.chunks().for_each(|(chunk, tiles)| self.asked.add(chunk, *tiles));
    }

    /// Has it cover a rectangle from now on, and the way from its middle to the goal.
    pub fn want_area(&mut self, area: IRect) {
        if !self.areas.contains(&area) {
            self.areas.push(area);
        }
    }

    /// Why a wanted tile got no arrow, if it is known to have no way to the goal.
    pub fn failure(&self, tile: IVec2) -> Option<NoRoute> {
        let (tiles, reason) = self.scout.failed.get(&chunk_of(tile))?;
        tiles.contains(tile).then_some(*reason)
    }

    /// The chunks that have distances.
    pub fn chunks(&self) -> impl Iterator<Item = IVec2> {
        self.shown.sheet.pages.iter().filter(|(_, page)| page.is_some()).map(|(chunk, _)| chunk)
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        let replaced = if self.in_pass && self.anew { self.shown.sheet.pages.len() } else { 0 };
        (self.solver.allocated + replaced) * size_of::<Page>()
    }

    /// Works until it is up to date, and says so, or until the budget is spent.
    pub fn advance(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        while self.advance_pass(grid, components, budget) {
            if !self.is_due(grid) {
                return true;
            }
        }
        false
    }

    /// Works on one pass only, so that the next can begin with a census. Returns whether that is over.
    pub(super) fn advance_pass(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        if !self.in_pass && self.is_due(grid) {
            if budget.is_exhausted() {
                return false;
            }
            self.begin_pass(grid, budget);
        }
        while self.in_pass && !budget.is_exhausted() {
            self.work(grid, components, budget);
        }
        !self.in_pass
    }

    /// Lets it take so many more pages.
    pub(super) fn allow_growth(&mut self, pages: usize) {
        self.room = self.solver.allocated + pages;
    }

    /// How many passes have finished.
    pub(crate) fn passes(&self) -> u64 {
        self.passes
    }

    /// How often the goal that readers see has changed.
    pub(crate) fn goal_moves(&self) -> u32 {
        self.goal_moves
    }

    /// Whether the next pass is about to begin, and needs to know every tile that is still wanted.
    pub(crate) fn needs_census(&self, grid: &NavGrid) -> bool {
        !self.in_pass && (self.rescout || self.must_start_anew(grid))
    }

    /// Has the next pass look for better routes, if an edit may have opened any.
    pub(super) fn reconsider(&mut self) {
        self.rescout |= std::mem::take(&mut self.opened);
    }

    pub(super) fn forget_areas(&mut self) {
        self.areas.clear();
        self.areas_known = 0;
    }

    fn is_due(&self, grid: &NavGrid) -> bool {
        self.seen != grid.revision()
            || !self.asked.is_empty()
            || self.areas_known < self.areas.len()
            || self.needs_census(grid)
    }

    fn must_start_anew(&self, grid: &NavGrid) -> bool {
        // The field may hold chunks that its agents have long left, and substitutes for a goal that has opened.
        let cluttered = self.rescout && (self.solver.cramped || !self.scout.substitutes.is_empty());
        self.next != self.query || grid.changes_since(self.seen).is_none() || cluttered
    }

    fn begin_pass(&mut self, grid: &NavGrid, budget: &mut Budget) {
        self.anew = self.must_start_anew(grid);
        self.query = self.next.clone();
        if self.anew {
            let far = self.query.goal.drift(&self.scouted) > 16.0 || self.query.danger.is_some();
            if far || self.solver.cramped || !grid.log.knows(self.seen) {
                self.solver.want_nothing();
                (self.scouted, self.rescout) = (self.query.goal.clone(), true);
            }
            self.scout.substitutes.clear();
            self.scout.failed.clear();
            self.solver.restart(Scale::new(grid.profile(self.mover().profile).cheapest()));
        }
        let (reach, mut edited) = (self.mover().reach(), Vec::new());
        for change in grid.changes_since(self.seen).into_iter().flatten() {
            budget.spend(4);
            edited.push(grown(change.area, reach, reach));
            self.opened |= change.opened;
            if self.areas.iter().any(|area| overlap(*area, change.area).is_some()) {
                self.solver.want(chunk_of(change.area.min));
            }
            if change.opened {
                self.scout.failed.clear();
            }
        }
        self.solver.review(edited.into_iter(), grid.revision());
        if std::mem::take(&mut self.rescout) {
            self.scout.forget_routes();
            self.areas_known = 0;
        }
        if self.anew || self.seen != grid.revision() {
            self.mark_goal(grid, budget);
        }
        for &area in &self.areas[std::mem::replace(&mut self.areas_known, self.areas.len())..] {
            let chunks = grid.chunks.under(area);
            chunks.iter().for_each(|(chunk, _)| self.solver.want(*chunk));
            let middle = chunks.get(chunks.len() / 2).map(|(chunk, _)| tiles_of(*chunk).center());
            let goal_inside = self.query.goal.zones(self.mover()).all(|zone| area.contains(zone.core.min));
            if let Some(tile) =
                middle.filter(|_| !goal_inside).and_then(|middle| grid.nearest_open(self.mover(), middle, 64))
            {
                self.asked.insert(tile);
            }
        }
        self.scout.begin(std::mem::take(&mut self.asked), &self.query);
        (self.seen, self.solver.cleared, self.in_pass) = (grid.revision(), 0, true);
    }

    fn mark_goal(&mut self, grid: &NavGrid, budget: &mut Budget) {
        let mut goals = TileSet::default();
        let ground = grid.ground(self.mover());
        self.query.goal.open_tiles(ground, &mut goals);
        self.scout.substitutes.iter().filter(|tile| ground.is_open(**tile)).for_each(|tile| goals.insert(*tile));
        budget.spend(40 * goals.chunks().count() as u64);
        self.solver.set_goals(goals);
    }

    /// One step of a pass: first doubts, then routes, then hopes.
    fn work(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) {
        let ground = self.query.bare_ground(grid);
        if self.solver.has_doubts() {
            self.solver.clear_unsupported(&ground, budget);
            // Clearing a tile costs many times what filling it does.
            if self.solver.cleared > 2048 + self.solver.allocated * 32 {
                self.solver.restart(self.solver.sheet.scale);
                self.mark_goal(grid, budget);
                self.anew = true;
            }
        } else if self.scout.is_busy() {
            let substitutes = self.scout.substitutes.len();
            self.scout.step((grid, components), &self.query, &mut self.solver, budget);
            if self.scout.substitutes.len() > substitutes {
                self.mark_goal(grid, budget);
            }
        } else if self.solver.has_hopes() {
            self.solver.spread(&ground, self.room, budget);
        } else {
            self.scout.look_again(grid, &self.query, &self.solver, budget);
            if !self.scout.is_busy() {
                self.show();
            }
        }
    }

    fn show(&mut self) {
        let sheet = &mut self.shown.sheet;
        if self.anew {
            *sheet = Sheet { scale: self.solver.sheet.scale, ..Sheet::default() };
        }
        for (chunk, page) in self.solver.take_changed() {
            let number = sheet.pages.entry(chunk, || None);
            sheet.pages[number] = page;
        }
        let dropped = self.shown.substitutes.iter().any(|tile| !self.scout.substitutes.contains(tile));
        let moved = self.shown.query.goal != self.query.goal || dropped;
        self.goal_moves = self.goal_moves.wrapping_add(moved.into());
        (self.shown.query, self.shown.substitutes) = (self.query.clone(), self.scout.substitutes.clone());
        self.opened |= self.solver.cramped;
        (self.in_pass, self.passes) = (false, self.passes + 1);
    }
}
