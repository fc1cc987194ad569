//! One flow field: what it is for, what is wanted of it, and what edits mean to it.

use bevy::math::prelude::*;

use super::{corridor::Corridor, solver::Solver};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{
        NavGrid, News, Revision, Sight, TileSet,
        coords::{chunks_over, grown, overlap, points},
        tiles_of,
    },
    hash::Map,
    influence::Danger,
    rules::Mover,
    search::{Goal, NoRoute, RouteQuery},
    sweep::{IntegrationField, Page},
};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Pass {
    #[default]
    None,
    /// It brings the distances into line with edits, and with newly wanted tiles.
    Repairing,
    /// It began from nothing, and will replace all that is published.
    Replacing,
}

/// Whether the corridor may miss a better way.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Review {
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
/// side, and the nearest first. Within what it covers its distances are optimal, and its arrows always lead to the
/// goal. Work happens in *passes*; readers see the last finished one, so a field that is being repaired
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
    pub(super) next: RouteQuery,
    pub(super) query: RouteQuery,
    /// The tiles that are wanted and that no pass has taken up.
    pub(super) asked: TileSet,
    /// Those that one has, since the goal last moved.
    pub(super) wanted: TileSet,
    /// Whether a tile that is wanted may have no arrow yet.
    pub(super) is_awaited: bool,
    pub(super) areas: Vec<IRect>,
    /// How many of the areas have been taken up.
    pub(super) areas_known: usize,
    pub(super) solver: Solver,
    pub(super) corridor: Corridor,
    pub(super) pass: Pass,
    pub(super) review: Review,
    /// The grid as it last took it in, and what of that bears on it and no pass has taken up, by chunk.
    seen: Revision,
    pub(super) edits: Map<IVec2, IRect>,
    /// Whether it can build on what it has. Otherwise it is new, or anything may have changed.
    pub(super) is_sound: bool,
    /// Whether the grid has been edited in this pass.
    pub(super) is_disturbed: bool,
    /// The [joins](crate::components::Graph::joins) as of which its failures stand.
    joins: u64,
    /// The goal for which the corridor was laid.
    pub(super) corridor_goal: Goal,
    /// Whether anything that its readers see has changed since this was last reset.
    pub(super) has_changed: bool,
    pub(super) room: Room,
}

/// What memory a field may take.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    /// The most bytes that it may hold.
    pub most: Option<usize>,
    /// Whether that is all there is. Otherwise a pass pauses there, and waits for more.
    pub is_final: bool,
    /// Whether it has done without a page.
    pub is_cramped: bool,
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
        self.is_awaited = self.is_awaited || self.distance(tile).is_none();
    }

    /// Has it cover a rectangle from now on, and the way from its middle to the goal.
    pub fn want_area(&mut self, area: IRect) {
        if !self.areas.contains(&area) {
            self.areas.push(area);
        }
    }

    /// Why a wanted tile got no arrow, if it is known to have no way to the goal.
    pub fn failure(&self, tile: IVec2) -> Option<NoRoute> {
        self.corridor.failure(tile)
    }

    /// The chunks that have distances.
    pub fn chunks(&self) -> impl Iterator<Item = IVec2> {
        self.published.distances.pages.iter().filter(|(_, page)| page.is_some()).map(|(chunk, _)| chunk)
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        let pages = &self.published.distances.pages;
        let replaced = if self.pass == Pass::Replacing { self.chunks().count() } else { 0 };
        let tiles = self.asked.memory() + self.wanted.memory() + pages.memory() + replaced * size_of::<Page>();
        size_of::<Self>() + self.solver.memory() + self.corridor.memory() + tiles
    }

    /// Works until it is up to date, and says so, or until the budget is spent.
    pub fn advance(&mut self, grid: &NavGrid, components: &ChunkComponents, budget: &mut Budget) -> bool {
        let mover = self.mover();
        if grid.serves(mover) && components.graph_within(grid, (mover, Sight::Lasting), budget).is_none() {
            return false;
        }
        self.heed((grid, components), None);
        loop {
            self.allow_review();
            if !self.is_due() {
                return true;
            }
            if !self.advance_passes(grid, components, budget) {
                return false;
            }
        }
    }

    /// Takes in the edits since it last did, which `news` may list. Its mover's graph should be up to date.
    pub(super) fn heed(&mut self, (grid, components): (&NavGrid, &ChunkComponents), news: Option<&News>) {
        let then = std::mem::replace(&mut self.seen, grid.revision());
        if then == self.seen || !self.is_sound {
            return;
        }
        let news = news.filter(|news| news.since == then);
        let own = news.is_none().then(|| grid.news_since(then)).flatten();
        let Some(news) = news.or(own.as_ref()) else { return self.is_sound = false };
        self.is_disturbed = true;
        self.note_edits(news);
        if self.review == Review::Needless && self.may_gain(grid, news) {
            self.review = Review::Wanted;
        }
        let graph = self.corridor.has_failures().then(|| components.graph(grid, self.mover(), Sight::Lasting));
        if let Some(graph) = graph.flatten() {
            let has_joined = std::mem::replace(&mut self.joins, graph.joins) != graph.joins;
            self.corridor.lift_failures(news, has_joined.then_some(&graph), |chunk, tiles| {
                self.asked.add(chunk, tiles & *self.wanted.in_chunk(chunk));
                (self.is_awaited, self.has_changed) = (true, true);
            });
        }
    }

    fn note_edits(&mut self, news: &News) {
        let reach = self.mover().reach();
        let bounds = self.solver.bounds.iter().chain(&self.areas).copied().reduce(|a, b| a.union(b));
        let Some(bounds) = bounds.map(|bounds| grown(bounds, reach + 1, reach + 1)) else { return };
        news.any_in(bounds, |change| {
            let area = grown(change.area, reach, reach);
            for (chunk, part) in points(chunks_over(area)).filter_map(|it| Some((it, overlap(area, tiles_of(it))?))) {
                if self.solver.minds(chunk) || self.areas.iter().any(|area| overlap(*area, part).is_some()) {
                    self.edits.entry(chunk).and_modify(|known| *known = known.union(part)).or_insert(part);
                }
            }
            false
        });
    }

    /// Whether an opening may give a tile a way that the corridor lacks.
    fn may_gain(&self, grid: &NavGrid, news: &News) -> bool {
        let (mover, corridor) = (self.mover(), &self.corridor);
        let reach = f64::from(corridor.dearest / grid.profile(mover.profile).cheapest());
        let is_in_reach = |area: &IRect| self.query.goal.closest(mover, *area).is_some_and(|(off, _)| off < reach);
        let is_anywhere = !corridor.substitutes.is_empty() || grid.links().next().is_some();
        let within = self.query.goal.bounds(mover).map(|bounds| grown(bounds, reach as i32, reach as i32));
        let is_opened = |area: IRect| news.any_in(area, |change| change.opened);
        corridor.barred.is_some_and(is_opened)
            || ((is_anywhere || within.is_some_and(is_opened))
                && news.shortcuts(mover).iter().any(|area| is_anywhere || is_in_reach(area)))
    }

    /// Lets it take so many more bytes.
    pub(super) fn allow_growth(&mut self, bytes: usize, is_final: bool) {
        (self.room.most, self.room.is_final) = (Some(self.solver.memory().saturating_add(bytes)), is_final);
    }

    /// Gives up all that it covers, and returns that. Its followers ask again for what they need.
    pub(super) fn shed(&mut self) -> Self {
        let (next, areas) = (self.next.clone(), self.areas.clone());
        std::mem::replace(self, Self { next, areas, has_changed: true, ..Self::default() })
    }

    /// Whether the next pass lays the corridor anew, and so should be told of every tile that is still wanted.
    pub(crate) fn is_about_to_replan(&self) -> bool {
        self.pass == Pass::None && (self.review == Review::Due || self.must_replace())
    }

    /// Has the next pass look for better routes, if an edit may have opened any.
    pub(super) fn allow_review(&mut self) {
        if self.review == Review::Wanted {
            self.review = Review::Due;
        }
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

    pub(super) fn is_due(&self) -> bool {
        self.pass != Pass::None
            || !(self.edits.is_empty() && self.asked.is_empty())
            || self.areas_known < self.areas.len()
            || self.next.goal != self.query.goal
            || self.is_about_to_replan()
    }

    pub(super) fn must_replace(&self) -> bool {
        let (next, now) = (&self.next, &self.query);
        // The goal that its substitutes stand in for may have opened.
        let has_substitutes = !self.corridor.substitutes.is_empty();
        let has_moved = next.goal != now.goal && (has_substitutes || !next.goal.remains_of(&now.goal));
        let is_another = (&next.danger, next.options.partial) != (&now.danger, now.options.partial);
        !self.is_sound || has_moved || is_another || (self.review == Review::Due && has_substitutes)
    }
}
