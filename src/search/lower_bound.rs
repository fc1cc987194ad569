//! A lower bound on the cost of reaching a goal, which holds with links too.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::goal::Zone;
use crate::{
    grid::{
        Ground, LinkEdge,
        coords::{gap, single},
    },
    rules::Moves,
};

/// A place to head for, and the least that remains from there.
#[derive(Clone, Copy)]
struct Target {
    area: IRect,
    rest: f64,
}

#[derive(Default)]
pub(super) struct LowerBound {
    moves: Moves,
    cheapest: f64,
    targets: SmallVec<[Target; 2]>,
    /// The only target, if that is one tile, as it mostly is.
    point: Option<IVec2>,
}

impl LowerBound {
    /// More targets than this are merged, so that a bound stays cheap to work out.
    const MOST: usize = 16;

    /// `near` is where the bound matters most; `link_edges` are the links in the direction of travel.
    pub fn new(
        ground: Ground,
        zones: impl Iterator<Item = Zone>,
        link_edges: impl Iterator<Item = LinkEdge>,
        near: IVec2,
    ) -> Self {
        let (moves, cheapest) = (ground.moves, f64::from(ground.cheapest));
        // No tile of a circle is further from its centre, by steps, than this times the radius.
        let stretch = if moves == Moves::Four { 1.415 } else { 1.083 };
        let targets = zones.map(|zone| Target { area: zone.core, rest: -f64::from(zone.radius) * stretch * cheapest });
        let mut lower_bound = Self { moves, cheapest, targets: targets.collect(), point: None };
        lower_bound.merge_far(near);

        let link_edges: SmallVec<[_; 4]> = link_edges.map(|edge| (edge, lower_bound.from(edge.to))).collect();
        // Any route through a link ends with some link and the walk after it.
        let floor = link_edges.iter().map(|(edge, walk)| f64::from(edge.cost) + walk).fold(f64::INFINITY, f64::min);
        let through = |(edge, walk): &(LinkEdge, f64)| Target {
            area: single(edge.from),
            rest: f64::from(edge.cost) + walk.min(floor),
        };
        let useful: SmallVec<[_; 4]> =
            link_edges.iter().map(through).filter(|target| target.rest < lower_bound.from(target.area.min)).collect();
        lower_bound.targets.extend(useful);
        lower_bound.merge_far(near);
        if let [Target { area, rest: 0.0 }] = lower_bound.targets[..] {
            lower_bound.point = (area.min == area.max).then_some(area.min);
        }
        lower_bound
    }

    #[inline(always)]
    pub fn from(&self, tile: IVec2) -> f64 {
        match self.point {
            Some(point) => self.moves.length(point - tile) * self.cheapest,
            None => self.least_from(single(tile)),
        }
    }

    pub fn least_from(&self, area: IRect) -> f64 {
        let mut least = f64::INFINITY;
        for target in &self.targets {
            let bound = self.via(target, area);
            least = if bound < least { bound } else { least };
        }
        if least > 0.0 { least } else { 0.0 }
    }

    #[inline]
    fn via(&self, target: &Target, from: IRect) -> f64 {
        self.moves.length(gap(target.area, from)) * self.cheapest + target.rest
    }

    /// Keeps the most promising targets, and one that covers all the others on each side of `near`.
    fn merge_far(&mut self, near: IVec2) {
        if self.targets.len() <= Self::MOST {
            return;
        }
        let mut targets = std::mem::take(&mut self.targets);
        targets.sort_by(|a, b| self.via(a, single(near)).total_cmp(&self.via(b, single(near))));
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
        self.targets = targets;
    }
}
