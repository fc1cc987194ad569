//! A lower bound on the cost of reaching a goal, which holds with links too.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    grid::{
        CHUNK_SIZE, Ground, LinkEdge, NavGrid,
        coords::{gap, grown, single},
    },
    rules::Moves,
    sweep::Direction,
};

/// All the tiles within a radius of a rectangle.
#[derive(Clone, Copy)]
pub(crate) struct Zone {
    pub core: IRect,
    pub radius: f32,
}

impl Zone {
    pub fn tile(tile: IVec2) -> Self {
        Self { core: single(tile), radius: 0.0 }
    }
}

/// A place to head for, and the least that remains from there.
#[derive(Clone, Copy)]
struct Target {
    area: IRect,
    rest: f64,
}

type Targets = SmallVec<[Target; 2]>;

/// The octile distance at the cheapest cost, or less by way of links.
#[derive(Default)]
pub(crate) struct LowerBound {
    moves: Moves,
    cheapest: f64,
    targets: Targets,
    /// The only target, if that is one tile, as it mostly is.
    point: Option<IVec2>,
    /// Links that lie wholly outside this area have not been looked at. A route that ends with one
    /// costs at least `ceiling`, and one that begins with one at least `Target::rest` from there.
    surveyed: Option<Target>,
    ceiling: f64,
    /// The units of work that it took to make.
    pub work: u64,
}

impl LowerBound {
    /// More targets than this are merged, so that a bound stays cheap to work out.
    const MOST: usize = 12;
    /// Units of work for each zone or link that it weighs.
    const TARGET_WORK: u64 = 6;

    /// On the cost from a tile to `zones` or, [`Backward`](Direction::Backward), from them to it. It matters most
    /// `near` a tile.
    pub fn new(ground: Ground, zones: impl IntoIterator<Item = Zone>, direction: Direction, near: IVec2) -> Self {
        let (moves, cheapest) = (ground.moves, f64::from(ground.cheapest));
        // No tile of a circle is further from its centre, by steps, than this times the radius.
        let stretch = if moves == Moves::Four { 1.415 } else { 1.083 };
        let targets = zones
            .into_iter()
            .map(|zone| Target { area: zone.core, rest: -f64::from(zone.radius) * stretch * cheapest });
        let mut bound = Self { moves, cheapest, targets: targets.collect(), ceiling: f64::INFINITY, ..Self::default() };
        bound.work = Self::TARGET_WORK * bound.targets.len().saturating_sub(1) as u64;
        bound.targets = bound.merge_far(bound.targets.clone(), near);
        if ground.link_count() > 0 {
            bound.add_links(ground, direction, near);
        }
        if let [Target { area, rest: 0.0 }] = bound.targets[..] {
            bound.point = (area.min == area.max && bound.surveyed.is_none()).then_some(area.min);
        }
        bound
    }

    fn add_links(&mut self, ground: Ground, direction: Direction, near: IVec2) {
        let (area, radius) = self.targets.iter().fold((single(near), 0.0_f64), |(area, radius), target| {
            (area.union(target.area), radius.max(-target.rest / self.cheapest))
        });
        // Wide enough that the ceiling is above the bound anywhere between the ends.
        let reach = (self.moves.length(area.size()) as i32 + CHUNK_SIZE).min(NavGrid::BOUNDS.width());
        let surveyed = grown(area, reach + radius as i32 + 1, reach + radius as i32 + 1);
        // Any other link is no better than open ground, which the bound assumes anyway.
        let is_shortcut =
            |edge: &LinkEdge| f64::from(edge.cost) < self.moves.length(edge.to - edge.from) * self.cheapest;
        let ceiling = f64::from(reach) * self.cheapest;
        let edges = ground.link_edges_in(surveyed, (ceiling as f32).next_up()).filter(is_shortcut);
        let edges = edges.map(|edge| if direction == Direction::Forward { edge } else { edge.reversed() });
        let edges: SmallVec<[_; 4]> = edges.map(|edge| (edge, self.from(edge.to))).collect();

        // Any route through a link ends with some link and the walk after it.
        let floor = edges.iter().map(|(edge, walk)| f64::from(edge.cost) + walk).fold(f64::INFINITY, f64::min);
        let through = |(edge, walk): &(LinkEdge, f64)| Target {
            area: single(edge.from),
            rest: f64::from(edge.cost) + walk.min(floor),
        };
        let useful = edges.iter().map(through).filter(|target| target.rest < self.from(target.area.min)).collect();
        // Merged with the zones, they would make the bound inconsistent, and a search that reopens nothing would miss
        // links.
        self.targets.extend(self.merge_far(useful, near));
        self.ceiling = ceiling;
        self.work += Self::TARGET_WORK * edges.len() as u64;
        self.surveyed = (floor < self.ceiling).then_some(Target { area: surveyed, rest: floor });
    }

    #[inline(always)]
    pub fn from(&self, tile: IVec2) -> f64 {
        match self.point {
            Some(point) => lesser(self.moves.length(point - tile) * self.cheapest, self.ceiling),
            None => self.least_from(single(tile)),
        }
    }

    pub fn least_from(&self, area: IRect) -> f64 {
        let mut least = self.targets.iter().fold(self.ceiling, |least, target| lesser(least, self.via(target, area)));
        if let Some(Target { area: surveyed, rest }) = self.surveyed {
            let to_edge = (area.min - surveyed.min).min(surveyed.max - area.max).min_element().max(0);
            least = lesser(least, f64::from(to_edge) * self.cheapest + rest);
        }
        if least > 0.0 { least } else { 0.0 }
    }

    #[inline]
    fn via(&self, target: &Target, from: IRect) -> f64 {
        self.moves.length(gap(target.area, from)) * self.cheapest + target.rest
    }

    /// Keeps the most promising targets, and one that covers all the others on each side of `near`.
    fn merge_far(&self, mut targets: Targets, near: IVec2) -> Targets {
        if targets.len() <= Self::MOST {
            return targets;
        }
        targets.sort_by_cached_key(|target| (self.via(target, single(near)).max(0.0) as f32).to_bits());
        let mut sides: [Option<Target>; 4] = [None; 4];
        for target in targets.drain(Self::MOST - 4..) {
            let offset = target.area.center() - near;
            let side = &mut sides[usize::from(offset.x > offset.y) * 2 + usize::from(offset.x > -offset.y)];
            *side =
                Some(side.map_or(target, |all| Target {
                    area: all.area.union(target.area),
                    rest: all.rest.min(target.rest),
                }));
        }
        targets.extend(sides.into_iter().flatten());
        targets
    }
}

/// The standard `min` looks for NaN, which takes three instructions more.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
