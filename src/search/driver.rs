//! The search as its callers see it.

use bevy::math::prelude::*;

use super::{
    Barrier, NoRoute, Route, RouteQuery,
    run::{Phase, Run},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{NavGrid, OverriddenBoards},
};

/// A search for a route, with the memory that it needs. Keep one and use it again.
///
/// It needs no `App`. [`find`](Self::find) answers at once; [`start`](Self::start) and
/// [`advance`](Self::advance) spread the same work over time, with the same result.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let mut grid = NavGrid::default();
/// grid.fill(IRect::new(0, 0, 199, 199), Terrain::LAND);
/// grid.fill(IRect::new(90, 0, 110, 180), Terrain::WATER);
///
/// let (components, mut search) = (ChunkComponents::default(), Search::default());
/// let route = search.find(&grid, &components, RouteQuery::new(ivec2(10, 10), ivec2(190, 10)))?;
/// assert!(route.tiles().any(|tile| tile.y > 180));
/// # Ok::<(), NoRoute>(())
/// ```
#[derive(Default)]
pub struct Search {
    pub(super) query: RouteQuery,
    overridden: OverriddenBoards,
    pub(super) run: Run,
    /// The most [memory](Self::memory) that any query has needed, which is about what it holds.
    peak: usize,
}

impl Search {
    /// The most tiles in a [range](Self::range). A search for a route may sweep four times as many, in 256 MiB, and
    /// then [gives up](NoRoute::GaveUp). The default method needs far fewer.
    pub const MAX_TILES: usize = 1 << 24;
    /// It gives its memory back when it takes up a query after one that needed more than this.
    const MOST_KEPT: usize = 8 << 20;

    /// One for ticks, whose budget also pays for the hierarchy's caches.
    pub(crate) fn paying() -> Box<Self> {
        let mut search = Box::<Self>::default();
        search.run.portals.pays = true;
        search
    }

    /// Answers a query at once.
    ///
    /// # Errors
    /// If there is no route, with the reason.
    pub fn find(&mut self, grid: &NavGrid, components: &ChunkComponents, query: RouteQuery) -> Result<Route, NoRoute> {
        self.start(query);
        self.advance(grid, components, &mut Budget::unlimited()).unwrap_or(Err(NoRoute::GaveUp))
    }

    /// Answers a query from each of several starts, which is cheaper than asking one by one. With
    /// [`RouteQuery::what_if`] it tells which spawns a tower would cut off, and how the others would go.
    pub fn find_from_each(
        &mut self,
        grid: &NavGrid,
        components: &ChunkComponents,
        starts: impl IntoIterator<Item = IVec2>,
        query: RouteQuery,
    ) -> Vec<Result<Route, NoRoute>> {
        self.cancel();
        let find = |start| {
            self.start_next(RouteQuery { start, ..query.clone() });
            self.advance(grid, components, &mut Budget::unlimited()).unwrap_or(Err(NoRoute::GaveUp))
        };
        starts.into_iter().map(find).collect()
    }

    /// Drops what it was doing, and lets go of its query.
    pub(crate) fn cancel(&mut self) {
        self.peak = self.held();
        if self.peak > Self::MOST_KEPT {
            let pays = self.run.portals.pays;
            *self = Self::default();
            self.run.portals.pays = pays;
        }
        self.run.cancel();
        (self.query, self.run.mender) = (RouteQuery::default(), None);
    }

    /// About how many bytes its query needs. That does not depend on earlier ones, so results may depend on it.
    pub(crate) fn memory(&self) -> usize {
        size_of::<Self>() + self.run.memory() + self.run.marks.goal.as_ref().map_or(0, |_| self.overridden.memory())
    }

    /// About how many bytes it holds.
    pub(crate) fn held(&self) -> usize {
        self.peak.max(self.memory())
    }

    /// Drops what it was doing, and takes up a query.
    pub fn start(&mut self, query: RouteQuery) {
        self.cancel();
        self.run.reset(false);
        self.query = query;
    }

    /// Like [`start`](Self::start), but keeps what the last query has learnt of the same goal.
    pub(crate) fn start_next(&mut self, query: RouteQuery) {
        self.peak = self.held();
        self.run.reset(query.differs_only_in_ends(&self.query));
        self.query = query;
    }

    /// Works until the answer is there or the budget is spent. The answer is given once.
    ///
    /// The grid may be edited between calls. A route is open when it is returned, and a goal that
    /// is called unreachable is so at that moment; but only an undisturbed search is as short as
    /// its method promises.
    ///
    /// The budget also pays for building and repairing the components, but not for the hierarchy's first look at a
    /// chunk: see [`ChunkComponents::prepare`].
    pub fn advance(
        &mut self,
        grid: &NavGrid,
        components: &ChunkComponents,
        budget: &mut Budget,
    ) -> Option<Result<Route, NoRoute>> {
        if self.run.phase == Phase::Done {
            return None;
        }
        let answer = self.run.advance(&self.query, &mut self.overridden, (grid, components), budget);
        if answer.is_some() {
            self.run.phase = Phase::Done;
        }
        answer
    }

    /// What the last query's failure, or its partial route, was due to.
    pub(crate) fn take_barrier(&mut self) -> Barrier {
        std::mem::take(&mut self.run.barrier)
    }
}
