//! What is asked of a search.

use bevy::{
    ecs::entity::{Entity, MapEntities},
    math::prelude::*,
    reflect::Reflect,
};

use super::Goal;
use crate::{
    grid::{Ground, NavGrid, OverriddenBoards, Overrides, coords::bounded},
    influence::Danger,
    rules::{Mover, Moves},
};

/// How far a search moves from one node to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[non_exhaustive]
pub enum Stride {
    /// One tile at a time.
    Steps,
    /// From corner to corner across ground of one cost, and by sweeps of whole chunks across the rest.
    #[default]
    Jumps,
}

/// How a search guesses the cost that remains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[non_exhaustive]
pub enum Heuristic {
    /// It does not: Dijkstra's algorithm. Optimal.
    None,
    /// The way over open ground, times a weight. Optimal up to weight 1; greedier above.
    StraightLine(f32),
    /// The way through the hierarchy, which knows lakes, walls, costs and danger. Routes that cost up to 32 are
    /// optimal, and longer ones nearly so.
    #[default]
    Abstract,
}

/// The two choices that make a search algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub struct Method {
    /// Single steps or jumps.
    pub stride: Stride,
    /// What guides it.
    pub heuristic: Heuristic,
}

impl Method {
    /// The default, and the fastest.
    pub const GUIDED: Self = Self { stride: Stride::Jumps, heuristic: Heuristic::Abstract };
    /// The fastest that is always optimal.
    pub const EXACT: Self = Self { stride: Stride::Jumps, heuristic: Heuristic::StraightLine(1.0) };
    /// Plain A*.
    pub const A_STAR: Self = Self { stride: Stride::Steps, heuristic: Heuristic::StraightLine(1.0) };
    /// Single steps guided by the abstract search, as in Factorio.
    pub const GUIDED_STEPS: Self = Self { stride: Stride::Steps, heuristic: Heuristic::Abstract };
    /// Dijkstra's algorithm.
    pub const DIJKSTRA: Self = Self { stride: Stride::Steps, heuristic: Heuristic::None };

    pub(crate) fn is_optimal(self) -> bool {
        match self.heuristic {
            Heuristic::None => true,
            Heuristic::StraightLine(weight) => weight <= 1.0,
            Heuristic::Abstract => false,
        }
    }
}

/// How to search. The same at every level: direct call, request and agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect, MapEntities)]
pub struct SearchOptions {
    /// The algorithm.
    pub method: Method,
    /// Straightens the route into legs at any angle. This never raises its cost, keeps the whole
    /// mover clear of walls, and leaves the routes of [`Moves::Four`](crate::Moves::Four) alone.
    pub any_angle: bool,
    /// If the goal is closed or cut off, goes as near to it as possible, and marks the route partial.
    pub partial: bool,
    /// Gives up on routes that cost more, in tiles times their cost.
    pub max_cost: Option<f32>,
    /// Gives up after so many units of [work](crate::Budget).
    pub max_work: Option<u64>,
    /// An entity whose obstacle is not in the way, such as the mover's own.
    #[entities]
    pub ignore: Option<Entity>,
}

impl SearchOptions {
    /// Equality under which NaN equals itself.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let exact = |options: &Self| {
            let Self { method, any_angle, partial, max_cost, max_work, ignore } = *options;
            let weight = if let Heuristic::StraightLine(weight) = method.heuristic { weight.to_bits() } else { 0 };
            let method = (method.stride, std::mem::discriminant(&method.heuristic), weight);
            (method, any_angle, partial, max_cost.map(f32::to_bits), max_work, ignore)
        };
        exact(self) == exact(other)
    }
}

/// A question for a [`Search`](crate::Search), in tiles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RouteQuery {
    /// Where the route begins. From a closed tile it first leads out, by up to 16 tiles.
    pub start: IVec2,
    /// Where it may end.
    pub goal: Goal,
    /// Who takes it.
    pub mover: Mover,
    /// How to search.
    pub options: SearchOptions,
    /// Influence to keep away from.
    pub danger: Option<Danger>,
    /// "What if": a rectangle that counts as closed for this query alone.
    pub what_if: Option<IRect>,
}

impl RouteQuery {
    /// A query with default options, for a mover of one tile with the default profile.
    pub fn new(start: IVec2, goal: impl Into<Goal>) -> Self {
        Self { start, goal: goal.into(), ..Self::default() }
    }

    /// For another profile or size.
    pub fn with_mover(self, mover: impl Into<Mover>) -> Self {
        Self { mover: mover.into(), ..self }
    }

    /// With another algorithm.
    pub fn with_method(mut self, method: Method) -> Self {
        self.options.method = method;
        self
    }

    /// See [`SearchOptions::any_angle`].
    pub fn any_angle(mut self) -> Self {
        self.options.any_angle = true;
        self
    }

    /// See [`SearchOptions::partial`].
    pub fn partial(mut self) -> Self {
        self.options.partial = true;
        self
    }

    /// See [`what_if`](field@Self::what_if).
    pub fn what_if(self, closed: IRect) -> Self {
        Self { what_if: Some(closed), ..self }
    }

    /// The ground as this query sees it.
    pub(super) fn ground<'a>(&'a self, grid: &'a NavGrid, overridden: &'a mut OverriddenBoards) -> Ground<'a> {
        let bare = self.bare_ground(grid);
        overridden.reset(bare, self.overrides());
        bare.with_overrides(overridden)
    }

    /// The same without its overrides.
    pub(crate) fn bare_ground<'a>(&'a self, grid: &'a NavGrid) -> Ground<'a> {
        grid.ground(self.mover).with_extra_cost(self.danger.as_ref().map(Danger::extra_cost))
    }

    pub(super) fn is_smoothed(&self, ground: &Ground) -> bool {
        self.options.any_angle && ground.moves != Moves::Four
    }

    pub(super) fn overrides(&self) -> Overrides {
        Overrides { ignore: self.options.ignore, closed: self.what_if.map(bounded) }
    }

    /// Whether both see the same ground, and search it alike.
    pub(crate) fn differs_only_in_ends(&self, other: &Self) -> bool {
        (self.mover, &self.danger, self.what_if) == (other.mover, &other.danger, other.what_if)
            && self.options.is_same(&other.options)
    }
}
