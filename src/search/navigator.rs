//! The direct call, as a system parameter.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{NoRoute, Route, RouteQuery, Search};
use crate::{components::ChunkComponents, grid::NavGrid, rules::Mover};

/// Answers questions at once, in tiles, outside any budget.
///
/// It only reads, and has memory of its own, so systems that use it run in parallel. A system that
/// also edits the grid takes a `Local<Search>` instead.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// fn plan(mut navigator: Navigator) {
///     let query = RouteQuery::new(ivec2(0, 0), ivec2(40, 7));
///     let tower = IRect::new(20, 3, 21, 4);
///     if navigator.find(query.what_if(tower)).is_err() {
///         info!("a tower there would block the way");
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct Navigator<'w, 's> {
    grid: Res<'w, NavGrid>,
    components: Res<'w, ChunkComponents>,
    search: Local<'s, Search>,
}

impl Navigator<'_, '_> {
    /// The grid, for its [mapping](NavGrid::mapping), [`line_of_sight`](NavGrid::line_of_sight)
    /// and [`nearest_open`](NavGrid::nearest_open).
    pub fn grid(&self) -> &NavGrid {
        &self.grid
    }

    /// Finds a route.
    ///
    /// # Errors
    /// If there is none, with the reason.
    pub fn find(&mut self, query: RouteQuery) -> Result<Route, NoRoute> {
        self.search.find(&self.grid, &self.components, query)
    }

    /// See [`Search::find_from_each`].
    pub fn find_from_each(
        &mut self,
        starts: impl IntoIterator<Item = IVec2>,
        query: RouteQuery,
    ) -> Vec<Result<Route, NoRoute>> {
        self.search.find_from_each(&self.grid, &self.components, starts, query)
    }

    /// See [`Search::range`].
    pub fn range(&mut self, query: RouteQuery, max_cost: f32) -> Vec<(IVec2, f32)> {
        self.search.range(&self.grid, query, max_cost)
    }

    /// See [`ChunkComponents::terrain_connects`]: constant time, but blind to obstacles.
    pub fn terrain_connects(&self, mover: Mover, from: IVec2, to: IVec2) -> bool {
        self.components.terrain_connects(&self.grid, mover, from, to)
    }

    /// Whether a route leads from one open tile to another, obstacles included. It takes constant
    /// time, unless it has to search since some obstacles keep moving.
    pub fn can_reach(&mut self, mover: Mover, from: IVec2, to: IVec2) -> bool {
        self.components.connects(&self.grid, mover, from, to)
            && (!self.grid.has_moving_obstacles()
                || (self.grid.is_open(mover, from) && self.find(RouteQuery::new(from, to).with_mover(mover)).is_ok()))
    }
}
