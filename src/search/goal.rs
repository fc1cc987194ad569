//! The tiles on which a route may end.

use bevy::math::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::{
    grid::{
        Bits, Ground, Slot, TileSet,
        coords::{bounded, chunks_over, count, gap, grown, overlap, points, single},
        tiles_of,
    },
    lower_bound::Zone,
    rules::Mover,
};

/// Where a route may end, in tiles. Of several tiles, the cheapest to reach counts.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let in_range = Goal::tile(ivec2(40, 7)).within(6.0);
/// let any_exit = Goal::nearest([ivec2(0, 9), ivec2(63, 9)]);
/// let at_the_door = Goal::beside(IRect::new(10, 10, 13, 12));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Goal {
    places: SmallVec<[GoalArea; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct GoalArea {
    area: IRect,
    /// The square of the radius, rounded down; all distances between tiles have whole squares.
    radius_squared: i64,
    /// Whether the mover's edge counts, and not its own tile.
    beside: bool,
}

impl Goal {
    /// One tile.
    pub fn tile(tile: IVec2) -> Self {
        Self::area(single(tile))
    }

    /// Any tile of a rectangle.
    pub fn area(area: IRect) -> Self {
        let place = GoalArea { area: bounded(area), radius_squared: 0, beside: false };
        if count(area) == 0 { Self::default() } else { Self { places: smallvec![place] } }
    }

    /// Any tile on which the mover touches a rectangle, such as an obstacle's
    /// [footprint](crate::NavGrid::footprint).
    pub fn beside(area: IRect) -> Self {
        let mut goal = Self::area(area);
        goal.places.iter_mut().for_each(|place| place.beside = true);
        goal
    }

    /// Whichever of several goals is the cheapest to reach.
    pub fn nearest(goals: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self { places: goals.into_iter().flat_map(|goal| goal.into().places).collect() }
    }

    /// Also any tile within so many tiles of it in a straight line, whatever lies between.
    pub fn within(mut self, radius: f32) -> Self {
        let radius_squared = f64::from(radius.clamp(0.0, 1e7)).powi(2) * (1.0 + 1e-6);
        self.places.iter_mut().for_each(|place| place.radius_squared = radius_squared as i64);
        self
    }

    pub(crate) fn zones(&self, mover: Mover) -> impl Iterator<Item = Zone> {
        self.places
            .iter()
            .map(move |place| Zone { core: place.core(mover), radius: (place.radius_squared as f32).sqrt() })
    }

    pub(crate) fn contains(&self, mover: Mover, tile: IVec2) -> bool {
        let tile = bounded(single(tile));
        self.places
            .iter()
            .any(|place| gap(place.core(mover), tile).as_i64vec2().length_squared() <= place.radius_squared)
    }

    /// How far the goal has moved since it was `earlier`, in tiles. Infinite if it is another goal.
    pub(crate) fn drift(&self, earlier: &Self) -> f32 {
        let moved = |(now, then): (&GoalArea, &GoalArea)| {
            let shift = (now.area.min - then.area.min).abs().max((now.area.max - then.area.max).abs());
            if (now.radius_squared, now.beside) == (then.radius_squared, then.beside) {
                shift.as_vec2().length()
            } else {
                f32::INFINITY
            }
        };
        let same_count = self.places.len() == earlier.places.len();
        self.places.iter().zip(&earlier.places).map(moved).fold(if same_count { 0.0 } else { f32::INFINITY }, f32::max)
    }

    /// The chunks under the goal, or under its middle if it is vast.
    pub(crate) fn chunks(&self, mover: Mover) -> Vec<IVec2> {
        let under = |zone: Zone| {
            let whole = grown(zone.core, zone.radius as i32, zone.radius as i32);
            overlap(whole, grown(single(whole.center()), 1024, 1024)).map(chunks_over)
        };
        self.zones(mover).filter_map(under).flat_map(points).collect()
    }

    /// The straight-line distance from a tile to the goal, in tiles.
    pub(crate) fn distance(&self, mover: Mover, tile: IVec2) -> f32 {
        let distance = |zone: Zone| (gap(zone.core, bounded(single(tile))).as_vec2().length() - zone.radius).max(0.0);
        self.zones(mover).map(distance).fold(f32::INFINITY, f32::min)
    }

    /// Whether any chunk under it is loaded.
    pub(crate) fn is_loaded(&self, ground: Ground) -> bool {
        let mut loaded = false;
        self.for_each_chunk(ground, |_, slot, _| loaded |= ground.is_loaded(slot));
        loaded
    }

    /// Lists its open tiles.
    pub(crate) fn open_tiles(&self, ground: Ground, tiles: &mut TileSet) {
        tiles.clear();
        self.for_each_chunk(ground, |chunk, slot, inside| tiles.add(chunk, inside & ground.board(slot).open()));
    }

    /// Calls `visit` with its tiles in each chunk of each of its places.
    fn for_each_chunk(&self, ground: Ground, mut visit: impl FnMut(IVec2, Slot, Bits)) {
        for place in &self.places {
            let (core, radius) = (place.core(ground.mover()), place.radius_squared.isqrt() as i32);
            let within = |area: IRect| gap(core, area).as_i64vec2().length_squared() <= place.radius_squared;
            let bounds = grown(core, radius, radius);
            for (chunk, slot) in ground.chunks_under(bounds) {
                let Some(part) = overlap(bounds, tiles_of(chunk)).filter(|part| within(*part)) else { continue };
                let corners = [part.min, part.max, ivec2(part.min.x, part.max.y), ivec2(part.max.x, part.min.y)];
                let inside = if corners.into_iter().all(|corner| within(single(corner))) {
                    Bits::rect(part)
                } else {
                    points(part).filter(|tile| within(single(*tile))).collect()
                };
                visit(chunk, slot, inside);
            }
        }
    }
}

impl GoalArea {
    fn core(&self, mover: Mover) -> IRect {
        let (below, above) = mover.extent();
        if self.beside { grown(self.area, above + 1, below + 1) } else { self.area }
    }
}

impl From<IVec2> for Goal {
    fn from(tile: IVec2) -> Self {
        Self::tile(tile)
    }
}

impl From<IRect> for Goal {
    fn from(area: IRect) -> Self {
        Self::area(area)
    }
}
