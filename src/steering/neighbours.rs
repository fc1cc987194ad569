//! Finds each agent's nearest neighbours, for eight agents of one row at a time.

use bevy::math::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, i32x8, prelude::*, u32x8};

use super::{
    crowd::{Body, Crowd, Index, NEIGHBOURS, Neighbours, Point, Walker},
    lanes::{Bodies, LANES},
};
use crate::parallel::in_batches;

/// How many places are searched from together. It is fixed, so that threads do not change who is in a block.
const BATCH: usize = 512;
/// The agents of a block lie within so many of the index's columns. More would fill more lanes, with more strangers.
const BLOCK_COLUMNS: u64 = 16;
/// The most agents that are looked at in one row, which bounds the time in a heap.
const ROW_LIMIT: usize = 64;
/// A candidate is ranked by its distance, whose lowest bits give way to its number among those looked at.
const NUMBER_BITS: u32 = 9;
/// An agent looks no further than it walks in this time, and so many of its radii; nor than so many radii in all.
const SIGHT_SECONDS: f32 = 0.35;
const SIGHT_RADII: [f32; 2] = [4.0, 24.0];
/// It looks this many times as far as its last neighbour was, or twice as far as before if it found too few.
const RANGE_SLACK: f32 = 1.1;

impl Crowd {
    /// Finds the neighbours of all that are awake, by where they will be in `lead` seconds. It follows a sort.
    pub(super) fn find_neighbours(&mut self, lead: f32) {
        let Self { index, awake, walkers, bodies, neighbours, .. } = self;
        let scene = Scene { index, awake, walkers, bodies, lead };
        in_batches(&mut neighbours.chunks_mut(BATCH).collect::<Vec<_>>(), 2, |first, batches| {
            for (batch, number) in batches.iter_mut().zip(first..) {
                dispatch!(Level::new(), simd => scene.search(simd, number * BATCH, batch));
            }
        });
    }
}

struct Scene<'a> {
    index: &'a Index,
    awake: &'a [bool],
    walkers: &'a [Walker],
    bodies: &'a [Body],
    lead: f32,
}

/// What the search for one block leaves for the next.
struct Scratch {
    /// Where the last run of each row began, for the lowest bits of tier and row.
    hints: [[usize; 16]; 4],
    /// The places of the candidates.
    seen: [u32; 1 << NUMBER_BITS],
}

impl Scene<'_> {
    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, first: usize, found: &mut [Neighbours]) {
        let (awake, mut done) = (&self.awake[first..][..found.len()], 0);
        let mut scratch = Scratch { hints: [[first; 16]; 4], seen: [0; _] };
        while let Some(asleep) = awake[done..].iter().position(|awake| *awake) {
            let start = done + asleep;
            done = start + self.index.run(first + start, BLOCK_COLUMNS, LANES.min(found.len() - start));
            self.search_block(simd, first + start, &mut found[start..done], &mut scratch);
        }
    }

    #[inline(always)]
    fn search_block<S: Simd>(&self, simd: S, first: usize, found: &mut [Neighbours], scratch: &mut Scratch) {
        let (walkers, origin) = (&self.walkers[first..][..found.len()], self.walkers[first].at);
        let (mut min, mut max, mut range, mut sight) = (Vec2::ZERO, Vec2::ZERO, 0.0_f32, 0.0_f32);
        for (walker, found) in walkers.iter().zip(&*found) {
            let (offset, furthest) = (walker.at - origin, self::sight(walker));
            (min, max, sight) = (min.min(offset), max.max(offset), sight.max(furthest));
            range = range.max(found.range.max(SIGHT_RADII[0] * walker.radius / 2.0).min(furthest));
        }
        let mut places = [first as u32; LANES];
        places.iter_mut().zip(0..found.len() as u32).for_each(|(place, lane)| *place += lane);
        let mut ranking = Ranking::new(simd, self.bodies, places, self.lead);
        let (mut count, mut solids) = (0, false);
        for (number, tier) in self.index.tiers.iter().enumerate().filter(|_| walkers[0].radius > 0.0) {
            // A solid one must not be missed, however many others are nearer.
            let reach = if tier.is_solid() { sight } else { range } + tier.radius() * 0.8;
            ranking.set_tier(tier.radius());
            for keys in self.index.rows(tier, origin + (min - reach), origin + (max + reach)) {
                let hint = &mut scratch.hints[number % 4][Index::row(keys.start) % 16];
                let run = self.index.places(tier, keys, *hint);
                *hint = run.start;
                solids |= tier.is_solid() && !run.is_empty();
                // Of a heap, those that lie nearest in memory, or a part that differs from block to block.
                let spare = run.len().saturating_sub(ROW_LIMIT);
                let skip = if spare == 0 {
                    0
                } else if run.contains(&first) {
                    (first - run.start).saturating_sub(ROW_LIMIT / 2).min(spare)
                } else {
                    first % (spare + 1)
                };
                let (start, length) = (run.start + skip, (run.len() - spare).min(scratch.seen.len() - count));
                for (body, place) in self.bodies[start..][..length].iter().zip(start as u32..) {
                    scratch.seen[count % (1 << NUMBER_BITS)] = place;
                    ranking.add(body, place, count as u32);
                    count += 1;
                }
            }
        }
        let ranks = ranking.best.map(|ranks| *ranks.as_array());
        for (lane, (found, walker)) in found.iter_mut().zip(walkers).enumerate() {
            found.count = 0;
            for (place, ranks) in found.places.iter_mut().zip(&ranks) {
                let is_someone = ranks[lane] != u32::MAX;
                *place =
                    if is_someone { scratch.seen[ranks[lane] as usize % (1 << NUMBER_BITS)] } else { places[lane] };
                found.count += u8::from(is_someone);
            }
            let last = &self.bodies[found.places[NEIGHBOURS - 1] as usize];
            let enough = (last.offset_from(walker.at).length() - last.radius()) * RANGE_SLACK;
            found.range = if usize::from(found.count) == NEIGHBOURS { enough } else { 2.0 * range };
            let nearest = &self.bodies[found.places[0] as usize];
            let close = nearest.radius() + 2.0 * walker.radius;
            found.is_close = found.count > 0 && nearest.offset_from(walker.at).length_squared() < close * close;
            (found.known, found.solids) = (true, solids);
        }
    }
}

/// How far from its centre an agent looks for the rims of others.
#[inline(always)]
fn sight(walker: &Walker) -> f32 {
    (walker.top_speed * SIGHT_SECONDS + SIGHT_RADII[0] * walker.radius).min(SIGHT_RADII[1] * walker.radius)
}

/// The best candidates so far for each lane, in order.
struct Ranking<S: Simd> {
    simd: S,
    own: Bodies<S>,
    avoids: u32x8<S>,
    places: u32x8<S>,
    lead: f32,
    /// Makes the ranks of large and small candidates comparable.
    scale: f32x8<S>,
    best: [u32x8<S>; NEIGHBOURS],
}

impl<S: Simd> Ranking<S> {
    #[inline(always)]
    fn new(simd: S, bodies: &[Body], places: [u32; LANES], lead: f32) -> Self {
        Self {
            simd,
            own: Bodies::gather(simd, bodies, places),
            avoids: u32x8::from_fn(simd, |lane| bodies[places[lane] as usize].avoids()),
            places: u32x8::from_slice(simd, &places),
            lead,
            scale: f32x8::splat(simd, 1.0),
            best: [u32x8::splat(simd, u32::MAX); NEIGHBOURS],
        }
    }

    #[inline(always)]
    fn set_tier(&mut self, radius: f32) {
        self.scale = f32x8::splat(self.simd, 1.0) / (self.own.radius + radius);
    }

    #[inline(always)]
    fn add(&mut self, body: &Body, place: u32, number: u32) {
        let (own, velocity) = (&self.own, body.velocity());
        let x = (own.at[0] - body.0[0] as i32).to_float::<f32x8<S>>() * Point::UNIT;
        let y = (own.at[1] - body.0[1] as i32).to_float::<f32x8<S>>() * Point::UNIT;
        let (x, y) = (x + (own.velocity.x - velocity.x) * self.lead, y + (own.velocity.y - velocity.y) * self.lead);
        // About twice the gap between them, without a square root, and raised so that overlaps are positive too.
        let touching = own.radius + body.radius();
        let gap = ((x * x + y * y - touching * touching) * self.scale + own.radius * 4.0).max(0.0);
        let ignored = (self.avoids & body.layers()).simd_eq(0) | self.places.simd_eq(place);
        let rank = (gap.bitcast::<u32x8<S>>() & !((1 << NUMBER_BITS) - 1)) | number;
        let mut rank = ignored.select(i32x8::splat(self.simd, -1).bitcast(), rank);
        for best in &mut self.best {
            (*best, rank) = (best.min(rank), best.max(rank));
        }
    }
}

#[cfg(test)]
mod tests {
    use bevy::{ecs::entity::Entity, utils::default};
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;
    use crate::steering::{
        avoid::{GROUP, avoid},
        crowd::{Plan, State},
    };

    /// Agents of two tiers that mill about, with their neighbours found.
    fn crowd() -> Crowd {
        let (mut crowd, mut dice) = (Crowd::default(), Xoshiro256PlusPlus::seed_from_u64(1));
        let mut vector = |most: f32| vec2(dice.random_range(-most..most), dice.random_range(-most..most));
        for serial in 0..1000 {
            let place = crowd.add(State::new(Entity::PLACEHOLDER, serial));
            crowd.walkers[place] = Walker {
                at: Point::new(vector(14.0)),
                velocity: vector(4.0),
                plan: Plan { aim: vector(9.0), speed: 8.0, ..default() },
                radius: if serial % 20 == 0 { 0.9 } else { 0.4 },
                max_speed: 8.0,
                top_speed: 8.0,
                acceleration: 64.0,
                weight: 1.0,
                layers: 1,
                avoids: 1,
                ..default()
            };
            crowd.show(place);
            crowd.wake(place);
        }
        crowd.sort();
        crowd.find_neighbours(0.0);
        crowd
    }

    #[test]
    fn none_that_touches_an_agent_is_missed_while_there_is_room_in_its_list() {
        let (crowd, mut contacts) = (crowd(), 0);
        for (place, (walker, found)) in crowd.walkers.iter().zip(&crowd.neighbours).enumerate() {
            let touches = |other: &Walker| (other.at - walker.at).length() < other.radius + walker.radius - 0.01;
            let touching: Vec<_> =
                (0..1000).filter(|other| *other != place && touches(&crowd.walkers[*other])).collect();
            let listed = touching.iter().filter(|other| found.places.contains(&(**other as u32))).count();
            assert!(listed == touching.len() || (touching.len() >= NEIGHBOURS && listed >= NEIGHBOURS - 1), "{place}");
            contacts += listed;
        }
        assert!(contacts > 2000);
    }

    #[test]
    fn the_baseline_and_the_best_vector_instructions_give_the_same_bits() {
        let [baseline, best] = [Level::baseline(), Level::new()].map(|level| {
            let Crowd { index, awake, mut walkers, bodies, mut neighbours, .. } = crowd();
            let scene = Scene { index: &index, awake: &awake, walkers: &walkers, bodies: &bodies, lead: 0.03 };
            dispatch!(level, simd => scene.search(simd, 0, &mut neighbours));
            for (number, (walkers, neighbours)) in walkers.chunks_mut(GROUP).zip(neighbours.chunks(GROUP)).enumerate() {
                dispatch!(level, simd => avoid(simd, (number * GROUP, walkers, neighbours), &bodies, 1.0 / 60.0));
            }
            walkers.iter().map(|walker| walker.stride.to_array().map(f32::to_bits)).collect::<Vec<_>>()
        });
        assert!(baseline == best && best.iter().any(|stride| *stride != [0; 2]));
    }
}
