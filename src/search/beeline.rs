//! A lower bound on the cost of reaching a goal, which holds with links too.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::goal::Zone;
use crate::{
    grid::{
        Ground, Hop,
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
pub(super) struct Beeline {
    moves: Moves,
    cheapest: f64,
    targets: SmallVec<[Target; 2]>,
    /// The only target, if that is one tile, as it mostly is.
    point: Option<IVec2>,
}

impl Beeline {
    /// More targets than this are merged, so that a bound stays cheap to work out.
    const MOST: usize = 16;

    /// `near` is where the bound matters most; `hops` are the links in the direction of travel.
    pub fn new(
        ground: Ground,
        zones: impl Iterator<Item = Zone>,
        hops: impl Iterator<Item = Hop>,
        near: IVec2,
    ) -> Self {
        let (moves, cheapest) = (ground.moves, f64::from(ground.cheapest));
        // No tile of a circle is further from its centre, by steps, than this times the radius.
        let stretch = if moves == Moves::Four { 1.415 } else { 1.083 };
        let targets = zones.map(|zone| Target { area: zone.core, rest: -f64::from(zone.radius) * stretch * cheapest });
        let mut beeline = Self { moves, cheapest, targets: targets.collect(), point: None };
        beeline.merge_far(near);

        let hops: SmallVec<[_; 4]> = hops.map(|hop| (hop, beeline.from(hop.to))).collect();
        // Any route through a link ends with some link and the walk after it.
        let floor = hops.iter().map(|(hop, walk)| f64::from(hop.cost) + walk).fold(f64::INFINITY, f64::min);
        let through =
            |(hop, walk): &(Hop, f64)| Target { area: single(hop.from), rest: f64::from(hop.cost) + walk.min(floor) };
        let useful: SmallVec<[_; 4]> =
            hops.iter().map(through).filter(|target| target.rest < beeline.from(target.area.min)).collect();
        beeline.targets.extend(useful);
        beeline.merge_far(near);
        if let [Target { area, rest: 0.0 }] = beeline.targets[..] {
            beeline.point = (area.min == area.max).then_some(area.min);
        }
        beeline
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
