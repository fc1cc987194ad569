//! What each agent feels of its neighbours, tested eight at a time.

use std::ops::Range;

use bevy::math::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, mask32x8, prelude::*, u32x8};

use super::crowd::{Body, Crowd, LANES, SENSE, Slices};
use crate::parallel::in_batches;

/// The most agents that are looked at in a row of three cells. It bounds the time in a heap.
const ROW_LIMIT: u32 = 24;

/// The sum of what an agent's neighbours do to it. In tiles.
#[derive(Clone, Copy, Default)]
pub(super) struct Contact {
    /// The move that would take it out of their way.
    pub push: Vec2,
    /// How much they are in its way: 0 for not at all, and about 0.125 for one equal that it just touches.
    pub ahead: f32,
    /// The part of that which lies to its left, less that to its right.
    pub left: f32,
    /// Whether one of them has arrived at its own goal.
    pub meets_party: bool,
}

impl Crowd {
    pub(super) fn feel(&mut self) {
        let mut contacts = std::mem::take(&mut self.contacts);
        contacts.resize(self.len(), Contact::default());
        in_batches(
            &mut contacts,
            1024,
            |first, contacts| dispatch!(Level::new(), simd => self.feel_each(simd, first, contacts)),
        );
        self.contacts = contacts;
    }

    #[inline(always)]
    fn feel_each<S: Simd>(&self, simd: S, first: usize, contacts: &mut [Contact]) {
        let columns = self.columns.slices();
        for (offset, contact) in contacts.iter_mut().enumerate() {
            let place = first + offset;
            let mut feeler = Feeler::new(simd, self.bodies[self.order[place] as usize], place as u32);
            for tier in &self.tiers {
                let (cell, reach) = (tier.cells.cell_of(feeler.body.at), tier.reach(feeler.body.radius));
                // Nearly always there are three short runs, which the processor can then overlap.
                if let Some([below, level, above]) = tier.cells.block(cell, ROW_LIMIT).filter(|_| reach == 1) {
                    feeler.feel(&columns, below);
                    feeler.feel(&columns, level);
                    feeler.feel(&columns, above);
                    continue;
                }
                for y in -reach..reach + 1 {
                    let [run, wrapped] = tier.cells.row(cell.wrapping_add(ivec2(-reach, y)), 2 * reach as u32 + 1);
                    feeler.feel(&columns, sample(run, place as u32, ROW_LIMIT * reach as u32));
                    if !wrapped.is_empty() {
                        feeler.feel(&columns, sample(wrapped, place as u32, ROW_LIMIT * reach as u32));
                    }
                }
            }
            *contact = feeler.contact();
        }
    }
}

/// At most `limit` of a run. Each agent gets a different part, or a heap would move as one.
#[inline(always)]
fn sample(run: Range<u32>, place: u32, limit: u32) -> Range<u32> {
    if run.end - run.start <= limit {
        return run;
    }
    let skip = if run.contains(&place) { (place - run.start).saturating_sub(limit / 2) } else { place };
    let start = run.start + skip % (run.end - run.start - limit / 2);
    start..run.end.min(start + limit)
}

/// One agent, and its sums so far, a lane each. Only exact operations are used, in a fixed order,
/// so every instruction set gives the same result.
struct Feeler<S: Simd> {
    simd: S,
    place: u32,
    body: Body,
    push: [f32x8<S>; 2],
    shares: f32x8<S>,
    ahead: f32x8<S>,
    left: f32x8<S>,
    party: mask32x8<S>,
    coincident: mask32x8<S>,
}

impl<S: Simd> Feeler<S> {
    #[inline(always)]
    fn new(simd: S, body: Body, place: u32) -> Self {
        let (zero, none) = (f32x8::splat(simd, 0.0), mask32x8::splat(simd, false));
        Self {
            simd,
            place,
            body,
            push: [zero; 2],
            shares: zero,
            ahead: zero,
            left: zero,
            party: none,
            coincident: none,
        }
    }

    #[inline(always)]
    fn feel(&mut self, columns: &Slices, run: Range<u32>) {
        let (simd, facing, zero) = (self.simd, self.body.facing, f32x8::splat(self.simd, 0.0));
        let mut first = run.start;
        loop {
            let lanes = first as usize..first as usize + LANES;
            let places = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first;
            let avoided = (u32x8::from_slice(simd, &columns.layers[lanes.clone()]) & self.body.avoids).simd_ne(0);
            let x = f32x8::from_slice(simd, &columns.x[lanes.clone()]) - self.body.at.x;
            let y = f32x8::from_slice(simd, &columns.y[lanes.clone()]) - self.body.at.y;
            let touching = f32x8::from_slice(simd, &columns.radius[lanes.clone()]) + self.body.radius;
            let (squared, sensing) = (x * x + y * y, touching + 2.0 * (SENSE - 1.0) * self.body.radius);
            let (overlap, closeness) = (touching * touching - squared, sensing * sensing - squared);
            let near = places.simd_lt(run.end) & places.simd_ne(self.place) & avoided & closeness.simd_gt(0.0);

            // Differences of squares stand in for those of distances, which spares the square roots:
            // near the point of touching, (t² - d²) / 2d² is about (t - d) / d.
            let mass = f32x8::from_slice(simd, &columns.mass[lanes.clone()]);
            let (both, floored) = (mass + self.body.mass, squared + 0.2 * self.body.radius * self.body.radius);
            let inverse = near.select(f32x8::splat(simd, 0.5) / (both * floored), zero);
            let weight = overlap.simd_gt(0.0).select(mass * inverse, zero);
            self.push = [self.push[0] - x * (weight * overlap), self.push[1] - y * (weight * overlap)];
            self.shares += weight * (floored + overlap * 0.5);

            // Even the lightest is in the way somewhat, or the heavy would walk through it. Those
            // that have arrived are light, but their own party must not plough into them.
            let party = near & u32x8::from_slice(simd, &columns.party[lanes]).simd_eq(self.body.party | 1);
            let bulk = party.select(both * 0.9, mass.max(both * 0.3));
            let in_way = (x * facing.x + y * facing.y).max(0.0) * bulk * inverse * closeness;
            self.ahead += in_way;
            self.left += in_way * (y * facing.x - x * facing.y);
            self.party |= party;
            self.coincident |= near & squared.simd_eq(0.0);

            first += LANES as u32;
            if first >= run.end {
                return;
            }
        }
    }

    #[inline(always)]
    fn contact(&self) -> Contact {
        let per_width = 0.5 / self.body.radius;
        // Many contacts at full strength would overshoot, and the crowd would shake.
        let mut push =
            vec2(self.push[0].reduce_sum(), self.push[1].reduce_sum()) / (2.0 * self.shares.reduce_sum()).max(1.0);
        if self.coincident.any_true() {
            push += scatter(self.place) * self.body.radius * 0.2;
        }
        let (ahead, left) = (self.ahead.reduce_sum() * per_width, self.left.reduce_sum() * per_width * per_width);
        Contact { push, ahead, left, meets_party: self.party.any_true() }
    }
}

/// A nudge that depends on nothing but a number, for agents that stand on the very same point.
fn scatter(number: u32) -> Vec2 {
    let part = |factor: u32| number.wrapping_add(1).wrapping_mul(factor) as i32 as f32;
    vec2(part(0xc13f_a9a9), part(0x91e1_0da5)) / i32::MAX as f32
}
