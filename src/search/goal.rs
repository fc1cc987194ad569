//! The tiles on which a route may end.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::goal_area::GoalArea;
use crate::{
    grid::{
        Bits, BoxTree, Ground,
        coords::{bounded, count, grown, single},
        tiles_of,
    },
    hash::hash64,
    lower_bound::Zone,
    rules::Mover,
};

/// More areas than this are looked up in a tree.
const FEW: usize = 8;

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
pub struct Goal(Areas);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Areas {
    #[default]
    None,
    One(GoalArea),
    Many(Arc<AreaSet>),
}

/// Clones of a goal share it, so it is indexed once for all who seek it.
#[derive(Debug)]
struct AreaSet {
    areas: Box<[GoalArea]>,
    hash: u64,
    tree: OnceLock<BoxTree>,
}

impl PartialEq for AreaSet {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.areas == other.areas
    }
}

impl Eq for AreaSet {}

impl Hash for AreaSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

impl Goal {
    /// One tile.
    pub fn tile(tile: IVec2) -> Self {
        Self::area(single(tile))
    }

    /// Any tile of a rectangle.
    pub fn area(area: IRect) -> Self {
        Self::of((count(area) > 0).then(|| GoalArea { area: bounded(area), radius_squared: 0, beside: false }))
    }

    /// Any tile on which the mover touches a rectangle, such as an obstacle's
    /// [footprint](crate::NavGrid::footprint).
    pub fn beside(area: IRect) -> Self {
        Self::of(Self::area(area).areas().iter().map(|area| GoalArea { beside: true, ..*area }))
    }

    /// Whichever of several goals is the cheapest to reach.
    pub fn nearest(goals: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let goals = goals.into_iter().map(Into::into);
        Self::of(goals.flat_map(|goal: Self| (0..goal.areas().len()).map(move |number| goal.areas()[number])))
    }

    /// Also any tile within so many tiles of it in a straight line, whatever lies between.
    pub fn within(self, radius: f32) -> Self {
        let radius_squared = (f64::from(radius.clamp(0.0, 1e7)).powi(2) * (1.0 + 1e-6)) as i64;
        if self.areas().iter().all(|area| area.radius_squared == radius_squared) {
            return self;
        }
        Self::of(self.areas().iter().map(|area| GoalArea { radius_squared, ..*area }))
    }

    fn of(areas: impl IntoIterator<Item = GoalArea>) -> Self {
        let areas: SmallVec<[_; 1]> = areas.into_iter().collect();
        Self(match areas[..] {
            [] => Areas::None,
            [one] => Areas::One(one),
            _ => {
                Areas::Many(Arc::new(AreaSet { hash: hash64(&areas), areas: areas[..].into(), tree: OnceLock::new() }))
            }
        })
    }

    pub(crate) fn areas(&self) -> &[GoalArea] {
        match &self.0 {
            Areas::None => &[],
            Areas::One(area) => std::slice::from_ref(area),
            Areas::Many(set) => &set.areas,
        }
    }

    /// Over the areas with their radii. What a mover's width adds to them is at most [`slack`].
    fn tree(&self) -> Option<&BoxTree> {
        let Areas::Many(set) = &self.0 else { return None };
        let boxes = || set.areas.iter().map(|it| grown(it.area, it.radius() + 1, it.radius() + 1)).collect();
        (set.areas.len() > FEW).then(|| set.tree.get_or_init(boxes))
    }

    /// The area nearest to a place, and the straight-line distance to it in tiles.
    pub(crate) fn closest(&self, mover: Mover, place: IRect) -> Option<(f64, &GoalArea)> {
        let (areas, place) = (self.areas(), bounded(place));
        let distance = |number: usize| areas[number].distance(mover, place);
        let (distance, number) = match self.tree() {
            Some(tree) => tree.least(place, 1.5 * f64::from(slack(mover)), distance),
            None => (0..areas.len()).map(|number| (distance(number), number)).min_by(|a, b| a.0.total_cmp(&b.0)),
        }?;
        Some((distance, &areas[number]))
    }

    /// The straight-line distance from a tile to the goal, in tiles.
    pub(crate) fn distance(&self, mover: Mover, tile: IVec2) -> f32 {
        self.closest(mover, single(tile)).map_or(f32::INFINITY, |(distance, _)| distance as f32)
    }

    /// Shows `test` each area that has a tile in a place, until it accepts one.
    pub(crate) fn any_in(&self, mover: Mover, place: IRect, mut test: impl FnMut(&GoalArea) -> bool) -> bool {
        let (areas, place) = (self.areas(), bounded(place));
        let mut test = |number: usize| areas[number].touches(mover, place) && test(&areas[number]);
        match self.tree() {
            Some(tree) => tree.any(grown(place, slack(mover), slack(mover)), test),
            None => (0..areas.len()).any(&mut test),
        }
    }

    pub(crate) fn contains(&self, mover: Mover, tile: IVec2) -> bool {
        self.any_in(mover, single(tile), |_| true)
    }

    /// Its tiles in one chunk, open or not.
    pub(crate) fn tiles_in(&self, mover: Mover, chunk: IVec2) -> Bits {
        let mut tiles = Bits::EMPTY;
        self.any_in(mover, tiles_of(chunk), |area| {
            tiles |= area.tiles_in(mover, chunk);
            false
        });
        tiles
    }

    /// A few zones that cover it, closely so near a tile.
    pub(crate) fn zones(&self, mover: Mover, near: IVec2) -> SmallVec<[Zone; 1]> {
        let Some(tree) = self.tree() else { return self.areas().iter().map(|area| area.zone(mover)).collect() };
        let mut nearest = tree.nearest(single(near));
        let close: SmallVec<[_; FEW]> =
            nearest.by_ref().take(FEW).map(|(_, it)| self.areas()[it].zone(mover)).collect();
        let rest = nearest.rest().map(|area| Zone { core: grown(area, slack(mover), slack(mover)), radius: 0.0 });
        close.into_iter().chain(rest).collect()
    }

    pub(crate) fn bounds(&self, mover: Mover) -> Option<IRect> {
        match self.tree() {
            Some(tree) => tree.bounds().map(|bounds| grown(bounds, slack(mover), slack(mover))),
            None => self.areas().iter().map(|area| area.bounds(mover)).reduce(|a, b| a.union(b)),
        }
    }

    /// Only its area that is nearest to a tile.
    pub(crate) fn narrowed(&self, mover: Mover, tile: IVec2) -> Self {
        Self::of(self.closest(mover, single(tile)).map(|(_, area)| *area))
    }

    /// Whether it is what is left of an earlier one that has lost some of its areas.
    pub(crate) fn remains_of(&self, earlier: &Self) -> bool {
        let mut earlier = earlier.areas().iter();
        !self.areas().is_empty() && self.areas().iter().all(|area| earlier.any(|other| other == area))
    }

    /// Each area of that one, and whether it has kept it.
    pub(crate) fn fates<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = (&'a GoalArea, bool)> {
        let mut kept = self.areas().iter().peekable();
        earlier.areas().iter().map(move |area| (area, kept.next_if_eq(&area).is_some()))
    }

    /// Makes its tree from that of an earlier goal, if it is what remains of that.
    pub(crate) fn inherit_tree(&self, earlier: &Self) {
        if let (Areas::Many(set), true) = (&self.0, self.remains_of(earlier))
            && let Some(tree) = earlier.tree().and_then(|tree| tree.thinned(self.fates(earlier).map(|(_, kept)| kept)))
        {
            _ = set.tree.set(tree);
        }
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
        let (now, then) = (self.areas(), earlier.areas());
        now.iter().zip(then).map(moved).fold(if now.len() == then.len() { 0.0 } else { f32::INFINITY }, f32::max)
    }

    /// Whether any chunk under it is loaded.
    pub(crate) fn is_loaded(&self, ground: Ground) -> bool {
        self.areas().iter().flat_map(|area| area.chunks(&ground)).any(|chunk| ground.is_loaded(ground.slot(chunk)))
    }
}

/// How much further than a tile from an area a mover can stand beside it.
fn slack(mover: Mover) -> i32 {
    mover.extent().1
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
