//! Other agents as a cost on tiles: those who hold their place, and jams, as in Treuille et al., "Continuum Crowds".

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    budget::Budget,
    grid::{
        CHUNK_SIZE, CostLayer, Ground, chunk_of,
        coords::{CHUNK_TILES, cell, grown, points, single},
        tiles_of, walk,
    },
    hash::{Map, hash64},
    rules::Profile,
    steering::{
        Crowd,
        crowd::{Point, Walker},
    },
};

/// What a tile costs that holders close; and one on which they would only be brushed, or that is within so far of that.
pub const BARRED: f32 = Profile::MAX_COST;
const BRUSHED: f32 = 2.0;
const BERTH: f32 = 0.2;
/// Those who go at more than this part of their speed are no jam; and none counts as slower than this.
const JAM_PACES: [f32; 2] = [0.6, 0.15];
/// A jam counts this many times the time that it takes, since it is growing.
const JAM_WEIGHT: f32 = 1.75;
/// The part of the ground that a jam covers.
const PACKING: f32 = 0.65;

pub type Costs = [f32; CHUNK_TILES];

/// The costs in some chunks, for one kind of agent at one moment.
#[derive(Default)]
pub struct Congestion(pub Map<IVec2, Arc<Costs>>);

impl Congestion {
    pub fn at(&self, tile: IVec2) -> f32 {
        self.0.get(&chunk_of(tile)).map_or(0.0, |costs| costs[cell(tile)])
    }
}

impl CostLayer for Congestion {
    fn values(&self, chunk: IVec2) -> Option<&Costs> {
        self.0.get(&chunk).map(|costs| &**costs)
    }

    fn fingerprint(&self, chunk: IVec2) -> u64 {
        let around =
            [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|side| self.values(chunk + side));
        let hashes = around.map(|costs| costs.map(|costs| hash64(costs.map(f32::to_bits))));
        if hashes == [None; 5] { 0 } else { hash64(hashes) }
    }
}

/// What other agents cost one like `mover` in a chunk. `None` for nothing.
pub fn survey(crowd: &Crowd, mover: &Walker, ground: &Ground, chunk: IVec2, budget: &mut Budget) -> Option<Arc<Costs>> {
    let mut painter = Painter { crowd, mover, ground, tiles: tiles_of(chunk), costs: None };
    let center = Point::center_of(painter.tiles.min) + Vec2::splat((CHUNK_SIZE - 1) as f32 / 2.0);
    let half = Vec2::splat(CHUNK_SIZE as f32 / 2.0 + 2.0 * mover.radius + 2.0);
    for place in crowd.index.near_in(&crowd.index.tiers, center, half) {
        let signal = &crowd.signals[place];
        budget.spend(2);
        if painter.is_holder(place) {
            painter.paint_holder(place);
            budget.spend(40);
        } else if signal.wish != Vec2::ZERO && signal.pace < JAM_PACES[0] && painter.is_heeded(place) {
            painter.paint_jam(place, signal.pace);
        }
    }
    painter.costs.map(Arc::from)
}

struct Painter<'a> {
    crowd: &'a Crowd,
    mover: &'a Walker,
    ground: &'a Ground<'a>,
    tiles: IRect,
    costs: Option<Box<Costs>>,
}

impl Painter<'_> {
    fn is_heeded(&self, place: usize) -> bool {
        self.crowd.bodies[place].layers() & self.mover.avoids != 0
    }

    fn is_holder(&self, place: usize) -> bool {
        self.crowd.signals[place].holds() && self.is_heeded(place)
    }

    /// Where the mover would be for the grid, if it stood on an agent.
    fn stance_on(&self, place: usize) -> Point {
        Walker { at: self.crowd.walkers[place].at, ..*self.mover }.stance()
    }

    fn paint(&mut self, tile: IVec2, change: impl Fn(f32) -> f32) {
        if self.tiles.contains(tile) {
            let cost = &mut self.costs.get_or_insert_with(|| Box::new([0.0; CHUNK_TILES]))[cell(tile)];
            *cost = change(*cost);
        }
    }

    /// A tile costs the time that it takes to cross at the pace of those on it.
    fn paint_jam(&mut self, place: usize, pace: f32) {
        let radius = self.crowd.bodies[place].radius();
        let (spread, area) = (radius as i32 + 1, std::f32::consts::PI * radius * radius / PACKING);
        let cost = (1.0 / pace.max(JAM_PACES[1]) - 1.0) * area / (2 * spread + 1).pow(2) as f32;
        let tiles = grown(single(self.stance_on(place).tile()), spread, spread);
        points(tiles.intersect(self.tiles)).for_each(|tile| self.paint(tile, |old| old + cost * JAM_WEIGHT));
    }

    /// Bars a holder's body, and each gap beside it that is too narrow for the mover. So tiles do not decide what fits.
    fn paint_holder(&mut self, place: usize) {
        let (crowd, at, radius) = (self.crowd, self.stance_on(place), self.crowd.bodies[place].radius());
        let (touching, margin) = (radius + self.mover.radius, self.mover.margin());
        let reach = (touching + margin) as i32 + 1;
        for tile in points(grown(single(at.tile()), reach, reach).intersect(grown(self.tiles, 16, 16))) {
            let offset = Point::center_of(tile) - at;
            let to_edge = offset - offset.clamp(Vec2::splat(-0.5), Vec2::splat(0.5));
            if offset.length() < touching - 0.5 || tile == at.tile() {
                self.paint(tile, |_| BARRED);
            } else if offset.length() < touching + BERTH {
                self.paint(tile, |old| old.max(BRUSHED));
            }
            if to_edge.length() < touching + margin && !self.ground.is_open(tile) {
                self.bar(at.tile(), tile);
            }
        }
        let (index, center) = (&crowd.index, crowd.walkers[place].at);
        for other in index.near_in(index.solid_tiers(), center, Vec2::splat(touching + self.mover.radius)) {
            let body = &crowd.bodies[other];
            if self.is_holder(other) && body.offset_from(center).length() < touching + body.radius() + self.mover.radius
            {
                self.bar(at.tile(), self.stance_on(other).tile());
            }
        }
    }

    /// With no diagonal steps, which a route could slip through.
    fn bar(&mut self, from: IVec2, to: IVec2) {
        for (tile, dir) in walk(from, to) {
            self.paint(tile, |_| BARRED);
            self.paint(tile - dir.offset().with_x(0), |_| BARRED);
        }
    }
}
