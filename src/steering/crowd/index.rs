//! The order of agents in memory, which is also the way to find those near a point.
//!
//! They are sorted by tier, then by row, then from left to right. So neighbours lie in a few short runs
//! of places, and the order follows from the game alone.

use std::ops::Range;

use bevy::math::prelude::*;

use super::{Point, Walker};

/// Agents whose radii are within a factor of two, in rows that suit them. So a giant does not make the rows coarse for
/// all. Solid agents have tiers of their own.
#[derive(Clone, Debug)]
pub struct Tier {
    number: u64,
    pub places: Range<usize>,
}

impl Tier {
    const SOLID: u64 = 16;
    /// The greatest radius in the first tier, and in the last.
    const RADII: [f32; 2] = [1.0 / 16.0, 256.0];
    pub const MAX_RADIUS: f32 = Self::RADII[1];
    /// A key has the tier, and then so many bits each for the row and the column.
    const BITS: u32 = 29;

    fn of(walker: &Walker) -> Self {
        let size = (walker.radius / Self::RADII[0]).max(1.0).next_down().to_bits() >> 23;
        Self { number: u64::from(size - 126) + u64::from(walker.solid) * Self::SOLID, places: 0..0 }
    }

    #[inline]
    pub fn is_solid(&self) -> bool {
        self.number >= Self::SOLID
    }

    /// None of its agents is larger.
    #[inline]
    pub fn radius(&self) -> f32 {
        Self::RADII[0] * (1 << (self.number % Self::SOLID)) as f32
    }

    /// A column is as wide as that radius, and a row four times as high.
    #[inline]
    fn cell(&self, at: Point) -> UVec2 {
        let (shift, half) = (Point::FRACTION_BITS - 4 + (self.number % Self::SOLID) as u32, 1 << (Self::BITS - 1));
        UVec2::from([at.0.x >> shift, at.0.y >> (shift + 2)].map(|part| (part.clamp(-half, half - 1) + half) as u32))
    }

    #[inline]
    fn key(&self, cell: UVec2) -> u64 {
        (self.number << (2 * Self::BITS)) | (u64::from(cell.y) << Self::BITS) | u64::from(cell.x)
    }
}

#[derive(Default)]
pub struct Index {
    /// By place, as of the last sort.
    pub keys: Vec<u64>,
    /// Those for the next sort.
    pub next_keys: Vec<u64>,
    pub tiers: Vec<Tier>,
    /// The places of those that have come or jumped since.
    pub strays: Vec<u32>,
    /// How far any of the others has moved since: of those that can be pushed, and of the solid ones.
    pub drift: [f32; 2],
    /// The same for what the game has done to them since the last step.
    pub nudged: [f32; 2],
    /// The places whose agents are gone.
    pub freed: Vec<u32>,
}

impl Index {
    /// The key of an agent that is nowhere, and that of a place that is free. They come last.
    pub const NOWHERE: u64 = u64::MAX - 1;
    const FREE: u64 = u64::MAX;

    #[inline]
    pub fn key(walker: &Walker) -> u64 {
        if walker.radius == 0.0 {
            return Self::NOWHERE;
        }
        let tier = Tier::of(walker);
        tier.key(tier.cell(walker.at))
    }

    /// Sorts the keys, and returns for each place the one that its agent comes from.
    pub fn sort(&mut self) -> Vec<u32> {
        self.freed.drain(..).for_each(|place| self.next_keys[place as usize] = Self::FREE);
        let mut order: Vec<_> = self.next_keys.iter().copied().zip(0..).collect();
        order.sort_by_key(|(key, _)| *key);
        self.keys.clear();
        self.keys.extend(order.iter().map(|(key, _)| *key).take_while(|key| *key != Self::FREE));
        self.next_keys.clone_from(&self.keys);
        self.tiers.clear();
        let mut start = 0;
        while let Some(key) = self.keys.get(start).filter(|key| **key != Self::NOWHERE) {
            let number = key >> (2 * Tier::BITS);
            let end = self.keys.partition_point(|key| key >> (2 * Tier::BITS) <= number);
            self.tiers.push(Tier { number, places: start..end });
            start = end;
        }
        self.strays.clear();
        (self.drift, self.nudged) = ([0.0; 2], [0.0; 2]);
        order.into_iter().map(|(_, place)| place).collect()
    }

    /// A number that differs between rows that are near each other.
    #[inline]
    pub fn row(key: u64) -> usize {
        (key >> Tier::BITS) as usize
    }

    /// How many of the places from `first` on lie in one row, within so many columns. At most `most`.
    #[inline]
    pub fn run(&self, first: usize, columns: u64, most: usize) -> usize {
        self.keys[first..].iter().take(most).take_while(|key| **key - self.keys[first] <= columns).count()
    }

    pub fn solid_tiers(&self) -> &[Tier] {
        &self.tiers[self.tiers.partition_point(|tier| !tier.is_solid())..]
    }

    /// The places of all whose bodies may reach into a rectangle, and of some others. A place may come twice.
    pub fn near(&self, center: Point, half: Vec2) -> impl Iterator<Item = usize> {
        self.near_in(&self.tiers, center, half).chain(self.strays.iter().map(|place| *place as usize))
    }

    /// The same for some tiers, as of the last sort.
    pub fn near_in(&self, tiers: &[Tier], center: Point, half: Vec2) -> impl Iterator<Item = usize> {
        tiers.iter().flat_map(move |tier| {
            let moved = self.drift[usize::from(tier.is_solid())] + self.nudged[usize::from(tier.is_solid())];
            let (half, mut hint) = ((half + tier.radius() + moved).min(Vec2::splat(1e10)), tier.places.start);
            self.rows(tier, center + -half, center + half).flat_map(move |keys| {
                let run = self.places(tier, keys, hint);
                hint = run.end;
                run
            })
        })
    }

    /// The keys under a rectangle, a row at a time; or all at once, if there are more rows than agents.
    #[inline]
    pub fn rows(&self, tier: &Tier, min: Point, max: Point) -> impl Iterator<Item = Range<u64>> {
        let (min, max) = (tier.cell(min), tier.cell(max));
        let rows = if max.y - min.y > tier.places.len() as u32 + 16 { max.y - min.y + 1 } else { 1 };
        (min.y..max.y + 1)
            .step_by(rows as usize)
            .map(move |y| tier.key(min.with_y(y))..tier.key(max.with_y(y + rows - 1)) + 1)
    }

    /// The places that have some keys. It is quick if they begin near `hint`.
    #[inline]
    pub fn places(&self, tier: &Tier, keys: Range<u64>, hint: usize) -> Range<usize> {
        let all = &self.keys[..tier.places.end];
        let start = gallop(all, keys.start, hint);
        start..gallop(all, keys.end, start)
    }
}

/// The first place whose key is at least `key`, by steps from `hint` that double.
#[inline]
fn gallop(keys: &[u64], key: u64, hint: usize) -> usize {
    let (mut low, mut step) = (hint.min(keys.len()), 8);
    while low > 0 && keys[low - 1] >= key {
        low = low.saturating_sub(step);
        step *= 2;
    }
    if let Some(next) = keys[low..].first_chunk::<16>().filter(|next| next[15] >= key) {
        return low + next.iter().filter(|other| **other < key).count();
    }
    while keys.get(low + step).is_some_and(|other| *other < key) {
        low += step;
        step *= 2;
    }
    low + keys[low..keys.len().min(low + step)].partition_point(|other| *other < key)
}
