//! Separation: what its neighbours do to each agent, worked out for a vector of agents at a time.
//!
//! Agents that are side by side in the columns have neighbours that are side by side too. So one
//! load at a shifted place gives each lane a neighbour of its own, and nothing has to be gathered.

use bevy::math::prelude::*;
use fearless_simd::{Level, dispatch, prelude::*};

use super::{
    body::{Columns, MARGIN},
    crowd::Crowd,
    sorting::{SENSE, Tier},
};
use crate::parallel::in_batches;

/// The most agents that are looked at in a row of three cells. It bounds the time in a heap.
const ROW_LIMIT: u32 = 24;

/// The sum of what an agent's neighbours do to it. In tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Contact {
    /// The move that would take it out of their way.
    pub push: Vec2,
    /// How much they are in its way: 0 for not at all, and about 0.125 for one equal that it just touches.
    pub ahead: f32,
    /// The part of that which lies to its left, less that to its right.
    pub left: f32,
    /// Whether one of them has arrived at its own goal.
    pub meets_group: bool,
}

impl Contact {
    pub const NONE: Self = Self { push: Vec2::ZERO, ahead: 0.0, left: 0.0, meets_group: false };
}

impl Crowd {
    pub(super) fn find_contacts(&mut self) {
        let mut contacts = std::mem::take(&mut self.contacts);
        contacts.resize(MARGIN + self.len(), Contact::NONE);
        in_batches(
            &mut contacts[MARGIN..],
            1024,
            |first, contacts| dispatch!(Level::new(), simd => self.separate_each(simd, MARGIN + first, contacts)),
        );
        self.contacts = contacts;
    }

    #[inline(always)]
    fn separate_each<S: Simd>(&self, simd: S, first: usize, contacts: &mut [Contact]) {
        for (first, contacts) in (first..).step_by(S::f32s::LEN).zip(contacts.chunks_mut(S::f32s::LEN)) {
            let mut separation = Separation::new(simd, self, first);
            for tier in &self.tiers {
                separation.add_tier(tier, self.starts(tier));
            }
            separation.sum_up(contacts);
        }
    }
}

/// A table's value for each lane; its last for a lane that lies past it.
#[inline(always)]
fn look_up<S: Simd>(table: &[u32], mut lanes: S::u32s) -> S::u32s {
    let last = table.len() - 1;
    lanes.as_mut_slice().iter_mut().for_each(|lane| *lane = table[last.min(*lane as usize)]);
    lanes
}

/// At most `limit` of a run. Each agent gets a different part, or a heap would move as one.
fn sample([start, end]: [u32; 2], place: u32, limit: u32) -> [u32; 2] {
    if end - start <= limit {
        return [start, end];
    }
    let skip = if (start..end).contains(&place) { (place - start).saturating_sub(limit / 2) } else { place };
    let first = start + skip % (end - start - limit / 2);
    [first, end.min(first + limit)]
}

/// Agents at consecutive places, a lane each, and their sums so far. Each adds up its neighbours
/// in the order of their places, with exact operations, so every vector width gives the same result.
struct Separation<'a, S: Simd> {
    simd: S,
    columns: Columns<&'a [f32], &'a [u32]>,
    first: usize,
    at: [S::f32s; 2],
    facing: [S::f32s; 2],
    radius: S::f32s,
    mass: S::f32s,
    avoids: S::u32s,
    /// The arrival group of those that have arrived at its goal.
    arrived: S::u32s,
    push: [S::f32s; 2],
    shares: S::f32s,
    ahead: S::f32s,
    left: S::f32s,
    meets_group: S::mask32s,
    coincident: S::mask32s,
}

impl<'a, S: Simd> Separation<'a, S> {
    #[inline(always)]
    fn new(simd: S, crowd: &'a Crowd, first: usize) -> Self {
        let (columns, lanes) = (crowd.columns.slices(), first..first + S::f32s::LEN);
        let (zero, none) = (S::f32s::splat(simd, 0.0), S::mask32s::splat(simd, false));
        Self {
            simd,
            first,
            at: [
                S::f32s::from_slice(simd, &columns.at[0][lanes.clone()]),
                S::f32s::from_slice(simd, &columns.at[1][lanes.clone()]),
            ],
            facing: [
                S::f32s::from_slice(simd, &columns.facing[0][lanes.clone()]),
                S::f32s::from_slice(simd, &columns.facing[1][lanes.clone()]),
            ],
            radius: S::f32s::from_slice(simd, &columns.radius[lanes.clone()]),
            mass: S::f32s::from_slice(simd, &columns.mass[lanes.clone()]),
            avoids: S::u32s::from_slice(simd, &columns.avoids[lanes.clone()]),
            arrived: S::u32s::from_slice(simd, &columns.arrival_group[lanes]) | 1,
            columns,
            push: [zero; 2],
            shares: zero,
            ahead: zero,
            left: zero,
            meets_group: none,
            coincident: none,
        }
    }

    /// Goes through the rows of cells that lie within each agent's reach.
    #[inline(always)]
    fn add_tier(&mut self, Tier { cells, radius, .. }: &Tier, starts: &[u32]) {
        let none = S::u32s::splat(self.simd, 0);
        let cell = 2.0 * SENSE * radius;
        let cells_away = ((self.radius * (2.0 * SENSE - 1.0) + *radius) / cell + 0.999).min(64.0).to_int::<S::u32s>();
        let reach = self.radius.simd_le(*radius).select(none + 1, cells_away);
        // Rows that would overlap, and so count an agent twice, are taken as one run.
        let (width, furthest) = (reach * 2 + 1, reach.reduce_max() as i32);
        let span = reach * (2 * cells.stride) + width;
        let merged = width.simd_gt(cells.stride) | span.simd_gt(cells.count);
        let (length, limit) =
            (merged.select(span.min(cells.count), width), merged.select(width, none + 1) * reach * ROW_LIMIT);
        for rows_on in -furthest..furthest + 1 {
            let wanted = (merged & reach.simd_eq(-rows_on as u32)) | (!merged & reach.simd_ge(rows_on.unsigned_abs()));
            let mut first = cells.numbers::<S>(self.at, rows_on, reach);
            let mut end = first + wanted.select(length, none);
            loop {
                self.add_runs([look_up::<S>(starts, first), look_up::<S>(starts, end)], limit);
                if end.simd_le(cells.count).all_true() {
                    break;
                }
                // What is left of a row that wraps round.
                (first, end) = (none, end.saturating_sub(cells.count));
            }
        }
    }

    /// Goes through a run of places for each agent.
    #[inline(always)]
    fn add_runs(&mut self, [mut start, mut end]: [S::u32s; 2], limit: S::u32s) {
        if (end - start).simd_gt(limit).any_true() {
            for lane in 0..S::u32s::LEN {
                [start[lane], end[lane]] = sample([start[lane], end[lane]], (self.first + lane) as u32, limit[lane]);
            }
        }
        // From here on, a place is that from which to load for it to land in the lane.
        let (lanes, never) = (S::u32s::from_fn(self.simd, |lane| lane as u32), S::u32s::splat(self.simd, u32::MAX));
        let (start, end) =
            (start.simd_lt(end).select(start - lanes, never), start.simd_lt(end).select(end - lanes, !never));
        let (mut place, last) = (start.reduce_min(), end.reduce_max());
        while place < last {
            let within = start.simd_le(place) & end.simd_gt(place);
            if !within.any_true() {
                place = start.simd_gt(place).select(start, never).reduce_min();
                continue;
            }
            if place as usize != self.first {
                self.add_neighbour(place as usize, within);
            }
            place += 1;
        }
    }

    /// Adds one neighbour to each of the lanes in `within`.
    #[inline(always)]
    fn add_neighbour(&mut self, place: usize, within: S::mask32s) {
        let (simd, columns, lanes) = (self.simd, &self.columns, place..place + S::f32s::LEN);
        let x = S::f32s::from_slice(simd, &columns.at[0][lanes.clone()]) - self.at[0];
        let y = S::f32s::from_slice(simd, &columns.at[1][lanes.clone()]) - self.at[1];
        let touching = S::f32s::from_slice(simd, &columns.radius[lanes.clone()]) + self.radius;
        let avoided = (S::u32s::from_slice(simd, &columns.layers[lanes.clone()]) & self.avoids).simd_ne(0);
        let (squared, sensing) = (x * x + y * y, touching + self.radius * (2.0 * (SENSE - 1.0)));
        let (overlap, closeness) = (touching * touching - squared, sensing * sensing - squared);
        let (near, zero) = (within & avoided & closeness.simd_gt(0.0), S::f32s::splat(simd, 0.0));

        // Differences of squares stand in for those of distances, which spares the square roots:
        // near the point of touching, (t² - d²) / 2d² is about (t - d) / d.
        let mass = S::f32s::from_slice(simd, &columns.mass[lanes.clone()]);
        let (both, floored) = (mass + self.mass, squared + self.radius * self.radius * 0.2);
        let inverse = near.select(S::f32s::splat(simd, 0.5) / (both * floored), zero);
        let weight = overlap.simd_gt(0.0).select(mass * inverse, zero);
        self.push = [self.push[0] - x * (weight * overlap), self.push[1] - y * (weight * overlap)];
        self.shares += weight * (floored + overlap * 0.5);

        // Even the lightest is in the way somewhat, or the heavy would walk through it. Those
        // that have arrived are light, but their own arrival group must not plough into them.
        let arrival_group = near & S::u32s::from_slice(simd, &columns.arrival_group[lanes]).simd_eq(self.arrived);
        let bulk = arrival_group.select(both * 0.9, mass.max(both * 0.3));
        let in_way = (x * self.facing[0] + y * self.facing[1]).max(0.0) * bulk * inverse * closeness;
        self.ahead += in_way;
        self.left += in_way * (y * self.facing[0] - x * self.facing[1]);
        self.meets_group |= arrival_group;
        self.coincident |= near & squared.simd_eq(0.0);
    }

    #[inline(always)]
    fn sum_up(&self, contacts: &mut [Contact]) {
        let per_width = S::f32s::splat(self.simd, 0.5) / self.radius;
        // Many contacts at full strength would overshoot, and the crowd would shake.
        let damping = (self.shares * 2.0).max(1.0);
        let (x, y) = (self.push[0] / damping, self.push[1] / damping);
        let (ahead, left) = (self.ahead * per_width, self.left * per_width * per_width);
        let (meets_group, coincident) = (self.meets_group.to_bitmask(), self.coincident.to_bitmask());
        for (lane, contact) in contacts.iter_mut().enumerate() {
            let (push, meets_group) = (vec2(x[lane], y[lane]), (meets_group >> lane) & 1 == 1);
            *contact = Contact { push, ahead: ahead[lane], left: left[lane], meets_group };
            if (coincident >> lane) & 1 == 1 {
                contact.push += scatter((self.first + lane) as u32) * self.radius[lane] * 0.2;
            }
        }
    }
}

/// A nudge that depends on nothing but a number, for agents that stand on the very same point.
#[cold]
fn scatter(number: u32) -> Vec2 {
    let part = |factor: u32| number.wrapping_add(1).wrapping_mul(factor) as i32 as f32;
    vec2(part(0xc13f_a9a9), part(0x91e1_0da5)) / i32::MAX as f32
}

#[cfg(test)]
mod tests {
    use bevy::{ecs::system::RunSystemOnce, prelude::*};
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;
    use crate::steering::{
        Agent,
        batch::{Walkers, with_batches},
        body::Body,
    };

    /// Clumps of agents of many sizes, far enough apart for the cells to wrap round.
    fn crowd(seed: u64) -> Crowd {
        let (mut dice, mut world) = (Xoshiro256PlusPlus::seed_from_u64(seed), World::new());
        for clump in 0..dice.random_range(1..6) {
            let middle = vec2(clump as f32 * 700.0, dice.random_range(-900.0..900.0));
            for _ in 0..dice.random_range(2..[8, 120][seed as usize % 2]) {
                let at = middle + vec2(dice.random_range(0.0..14.0), dice.random_range(0.0..14.0));
                let radius = if dice.random_bool([0.3, 0.05][seed as usize % 2]) {
                    dice.random_range(1.0..4.0)
                } else {
                    dice.random_range(0.25..0.5)
                };
                let (mass, facing) = (dice.random_range(0.2..5.0), Vec2::from_angle(dice.random_range(0.0..6.3)));
                let [layers, avoids, arrival_group] = [(); 3].map(|()| dice.random_range(1..4));
                world.spawn((
                    Agent::default(),
                    Body { at, radius, mass, facing, layers, avoids, arrival_group, number: 0 },
                ));
            }
        }
        let sort = |mut walkers: Query<Walkers>| {
            let mut crowd = Crowd::default();
            with_batches(&mut walkers, |batches| {
                batches.iter_mut().for_each(|batch| batch.measure());
                crowd.sort(default(), batches);
            });
            crowd
        };
        world.run_system_once(sort).unwrap()
    }

    #[test]
    fn cells_lose_no_neighbour_and_vector_width_changes_no_bit() {
        let mut pushed = 0;
        for crowd in (0..60).map(crowd) {
            let [mut narrow, mut wide, mut of_all] = [(); 3].map(|()| vec![Contact::NONE; crowd.len()]);
            dispatch!(Level::baseline(), simd => crowd.separate_each(simd, MARGIN, &mut narrow));
            dispatch!(Level::new(), simd => crowd.separate_each(simd, MARGIN, &mut wide));
            dispatch!(Level::new(), simd => separate_all(simd, &crowd, &mut of_all));
            assert_eq!(narrow, wide);
            pushed += wide.iter().filter(|contact| contact.push != Vec2::ZERO).count();
            for (found, expected) in wide.iter().zip(of_all) {
                let [a, b] = [found, &expected].map(|contact| contact.push.extend(contact.ahead).extend(contact.left));
                assert!(a.abs_diff_eq(b, 1e-4) && found.meets_group == expected.meets_group, "{found:?} {expected:?}");
            }
        }
        assert!(pushed > 2000, "{pushed}");
    }

    /// Tests each agent against every other.
    fn separate_all<S: Simd>(simd: S, crowd: &Crowd, contacts: &mut [Contact]) {
        let [first, end, limit] = [MARGIN, MARGIN + crowd.len(), crowd.len()].map(|n| S::u32s::splat(simd, n as u32));
        for (number, contact) in contacts.chunks_mut(1).enumerate() {
            let mut separation = Separation::new(simd, crowd, MARGIN + number);
            separation.add_runs([first, end], limit);
            separation.sum_up(contact);
        }
    }
}
