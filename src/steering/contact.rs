//! What each agent feels of its neighbours, tested eight at a time.

use bevy::math::prelude::*;
use wide::{bytemuck::cast, f32x8, u32x8};

use super::crowd::{Columns, Crowd, LANES, Outlook, SENSE};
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

#[derive(Default)]
struct Sums {
    push: [f32x8; 2],
    shares: f32x8,
    ahead: f32x8,
    left: f32x8,
    party: f32x8,
    coincident: f32x8,
}

impl Crowd {
    pub(super) fn feel(&mut self) {
        let mut contacts = std::mem::take(&mut self.contacts);
        contacts.resize(self.len(), Contact::default());
        in_batches(&mut contacts, 1024, |first, contacts| {
            contacts.iter_mut().enumerate().for_each(|(offset, contact)| *contact = self.contact(first + offset));
        });
        self.contacts = contacts;
    }

    #[inline]
    fn contact(&self, place: usize) -> Contact {
        let (columns, outlook) = (&self.columns, &self.outlooks[place]);
        let (at, radius) = (vec2(columns.x[place], columns.y[place]), columns.radius[place]);
        let mut sums = Sums::default();
        for tier in &self.tiers {
            let (cell, reach) =
                (tier.cells.cell_of(at), (((radius + tier.radius) / (2.0 * tier.radius) + 0.999) as i32).min(64));
            for y in -reach..reach + 1 {
                let [mut run, wrapped] = tier.cells.row(cell.wrapping_add(ivec2(-reach, y)), 2 * reach as u32 + 1);
                let limit = ROW_LIMIT * reach as u32;
                if run.end - run.start > limit {
                    // Each looks at a different part, or a heap would move as one.
                    let skip = if run.contains(&(place as u32)) {
                        (place as u32 - run.start).saturating_sub(limit / 2)
                    } else {
                        place as u32
                    };
                    run.start += skip % (run.end - run.start - limit / 2);
                    run.end = run.end.min(run.start + limit);
                }
                sums.add(columns, run.start, run.end, place, outlook);
                if !wrapped.is_empty() {
                    sums.add(columns, wrapped.start, wrapped.end.min(wrapped.start + limit), place, outlook);
                }
            }
        }
        // Many contacts at full strength would overshoot, and the crowd would shake.
        let mut push = vec2(sums.push[0].reduce_add(), sums.push[1].reduce_add()) / sums.shares.reduce_add().max(1.0);
        if sums.coincident.any() {
            push += scatter(self.order[place]) * radius * 0.2;
        }
        Contact { push, ahead: sums.ahead.reduce_add(), left: sums.left.reduce_add(), meets_party: sums.party.any() }
    }
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, columns: &Columns, first: u32, end: u32, place: usize, outlook: &Outlook) {
        let own = |column: &[f32]| f32x8::splat(column[place]);
        let (zero, facing) = (f32x8::ZERO, outlook.facing);
        let mut first = first as usize;
        loop {
            let floats = |column: &[f32]| f32x8::from_array(column[first..].first_chunk().copied().unwrap_or_default());
            let words = |column: &[u32]| u32x8::from_array(column[first..].first_chunk().copied().unwrap_or_default());
            let lanes = f32x8::from_array([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
            let offset = |place: usize| f32x8::splat((place as i32 - first as i32) as f32);
            let ignored: f32x8 = cast((words(&columns.layers) & u32x8::splat(outlook.avoids)).simd_eq(u32x8::ZERO));
            let counted = lanes.simd_lt(offset(end as usize)) & lanes.simd_ne(offset(place)) & !ignored;

            let (x, y) = (floats(&columns.x) - own(&columns.x), floats(&columns.y) - own(&columns.y));
            let (squared, touching) = (x * x + y * y, floats(&columns.radius) + own(&columns.radius));
            let distance = (squared + 1e-12).sqrt();
            let near = counted & distance.simd_lt(touching * SENSE);
            // One division gives the neighbour's share of the push, the direction to it, and the scale.
            let mass = floats(&columns.mass);
            let both = mass + own(&columns.mass);
            let inverse = near & (f32x8::ONE / (both * distance * touching));
            let weight = mass * inverse;
            let overlap = (touching - distance).fast_max(zero) * weight * touching;
            self.push = [self.push[0] - x * overlap, self.push[1] - y * overlap];
            self.shares += distance.simd_lt(touching) & (weight * distance * touching);

            // Even the lightest is in the way somewhat, or the heavy would walk through it.
            let in_way = (x * facing.x + y * facing.y).fast_max(zero)
                * mass.fast_max(both * 0.3)
                * inverse
                * (touching * SENSE - distance);
            let party = near & cast::<_, f32x8>(words(&columns.settled).simd_eq(u32x8::splat(outlook.party)));
            // Those that have arrived are light, but their own party must not plough into them.
            let in_way = in_way + (party & (in_way * 2.0));
            self.ahead += in_way;
            self.left += in_way * (y * facing.x - x * facing.y) / touching;
            self.party |= party;
            self.coincident |= counted & squared.simd_eq(zero);

            first += LANES;
            if first >= end as usize {
                return;
            }
        }
    }
}

/// A nudge that depends on nothing but a number, for agents that stand on the very same point.
fn scatter(number: u32) -> Vec2 {
    let part = |factor: u32| number.wrapping_add(1).wrapping_mul(factor) as i32 as f32;
    vec2(part(0xc13f_a9a9), part(0x91e1_0da5)) / i32::MAX as f32
}
