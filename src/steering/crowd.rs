//! Where all the agents are, sorted so that neighbours lie side by side in memory.

use bevy::prelude::*;

use super::{cells::Cells, contact::Contact};
use crate::grid::{TileMapping, coords::count};

/// Agents notice each other within this many times the sum of their radii.
pub(super) const SENSE: f32 = 1.25;
/// How many values a neighbour test reads at once, and so how far past the end.
pub(super) const LANES: usize = 8;

/// An agent as it ended its last step, in tiles. One that has not taken a step has no radius.
#[derive(Clone, Copy, Default)]
pub(super) struct Body {
    pub at: Vec2,
    pub radius: f32,
    pub mass: f32,
    pub layers: u32,
    pub avoids: u32,
    pub facing: Vec2,
    /// The even number that it shares with those that have its goal, plus one if it has arrived.
    pub party: u32,
}

/// An agent's part in the crowd.
#[derive(Component, Clone, Copy)]
pub(super) struct Presence {
    pub body: Body,
    /// Its number in the [`Crowd`], if it was counted.
    pub number: u32,
}

impl Default for Presence {
    fn default() -> Self {
        Self { body: default(), number: u32::MAX }
    }
}

/// Agents whose radii are within a factor of four, in cells that suit the largest. So one giant
/// does not make the cells coarse for all.
#[derive(Default)]
pub(super) struct Tier {
    pub cells: Cells,
    pub radius: f32,
    count: usize,
}

impl Tier {
    /// How many cells away an agent of some radius notices those of this tier.
    #[inline(always)]
    pub fn reach(&self, radius: f32) -> i32 {
        if radius <= self.radius { 1 } else { (((radius + self.radius) / (2.0 * self.radius) + 0.999) as i32).min(64) }
    }
}

/// The bodies in the order of their cells, a field at a time. The columns run on past the last.
#[derive(Default)]
pub(super) struct Columns<Floats = Vec<f32>, Words = Vec<u32>> {
    pub x: Floats,
    pub y: Floats,
    pub radius: Floats,
    pub mass: Floats,
    pub layers: Words,
    pub party: Words,
}

pub(super) type Slices<'a> = Columns<&'a [f32], &'a [u32]>;

impl Columns {
    /// Slices that the compiler knows to be of one length, so that one check covers them all.
    #[inline(always)]
    pub fn slices(&self) -> Slices<'_> {
        let all = ..self.x.len();
        Columns {
            x: &self.x[all],
            y: &self.y[all],
            radius: &self.radius[all],
            mass: &self.mass[all],
            layers: &self.layers[all],
            party: &self.party[all],
        }
    }
}

/// Finds the agents near a position.
///
/// It knows where they stood when the last tick ended.
#[derive(Resource, Default)]
pub struct Crowd {
    mapping: TileMapping,
    /// In the order in which they were added.
    entities: Vec<Entity>,
    pub(super) bodies: Vec<Body>,
    /// For each agent, its place in the columns; and the reverse.
    pub(super) places: Vec<u32>,
    pub(super) order: Vec<u32>,
    pub(super) columns: Columns,
    pub(super) tiers: Vec<Tier>,
    pub(super) contacts: Vec<Contact>,
}

impl Crowd {
    /// How many agents there are.
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// The agents whose centres lie within `radius` of a position, each with its own. In world units.
    pub fn within(&self, position: Vec2, radius: f32) -> Vec<(Entity, Vec2)> {
        let (center, radius) = (self.mapping.to_tiles(default(), position), radius / self.mapping.tile_size());
        if !center.is_finite() || radius.is_nan() || radius < 0.0 {
            return Vec::new();
        }
        let (mut places, mut first) = (Vec::new(), 0);
        let at = |place: u32| vec2(self.columns.x[place as usize], self.columns.y[place as usize]);
        for tier in &self.tiers {
            let (min, max) = (tier.cells.cell_of(center - radius), tier.cells.cell_of(center + radius));
            let near = |place: &u32| at(*place).distance_squared(center) <= radius * radius;
            if count(IRect { min, max }) > tier.count as u64 {
                places.extend((first..first + tier.count as u32).filter(near));
            } else {
                let rows = (min.y..=max.y).flat_map(|y| tier.cells.row(ivec2(min.x, y), max.x.abs_diff(min.x) + 1));
                places.extend(rows.flatten().filter(near));
            }
            first += tier.count as u32;
        }
        places.sort_unstable();
        places.dedup();
        let found = |place: u32| {
            (self.entities[self.order[place as usize] as usize], self.mapping.to_world(default(), at(place)))
        };
        places.into_iter().map(found).collect()
    }

    pub(super) fn clear(&mut self, mapping: TileMapping) {
        self.mapping = mapping;
        self.entities.clear();
        self.bodies.clear();
    }

    /// Returns the agent's number.
    #[inline]
    pub(super) fn add(&mut self, entity: Entity, body: Body) -> u32 {
        self.entities.push(entity);
        self.bodies.push(body);
        self.entities.len() as u32 - 1
    }

    pub(super) fn sort(&mut self) {
        let vector = |body: &Body| body.at.extend(body.radius).extend(0.0);
        let (least, most) = self
            .bodies
            .iter()
            .map(vector)
            .fold((Vec4::MAX, Vec4::MIN), |(least, most), body| (least.min(body), most.max(body)));
        // Two steps of a float's exponent are a factor of four.
        let tier_for = |radius: f32| (radius.to_bits().saturating_sub(least.z.to_bits()) >> 24) as usize;
        let tier_of = |body: &Body| tier_for(body.radius);
        self.tiers.resize_with(if self.is_empty() { 0 } else { tier_for(most.z) + 1 }, default);
        if let [only] = &mut self.tiers[..] {
            (only.count, only.radius) = (self.bodies.len(), most.z);
        } else {
            self.tiers.iter_mut().for_each(|tier| (tier.count, tier.radius) = (0, 0.0));
            for body in &self.bodies {
                let tier = &mut self.tiers[tier_of(body)];
                (tier.count, tier.radius) = (tier.count + 1, tier.radius.max(body.radius));
            }
        }
        for tier in self.tiers.iter_mut().filter(|tier| tier.count > 0) {
            tier.cells.lay_out(2.0 * SENSE * tier.radius, Rect { min: least.xy(), max: most.xy() }, tier.count);
        }

        self.places.clear();
        self.places.extend(self.bodies.iter().map(|body| {
            let cells = &mut self.tiers[tier_of(body)].cells;
            let number = cells.number(cells.cell_of(body.at));
            cells.count(number);
            number
        }));
        let mut first = 0;
        for tier in self.tiers.iter_mut().filter(|tier| tier.count > 0) {
            tier.cells.sum(first);
            first += tier.count as u32;
        }
        self.order.resize(self.bodies.len(), 0);
        for (number, (place, body)) in self.places.iter_mut().zip(&self.bodies).enumerate() {
            *place = self.tiers[tier_of(body)].cells.place(*place);
            self.order[*place as usize] = number as u32;
        }
        self.tiers.retain(|tier| tier.count > 0);
        self.fill_columns();
    }

    fn fill_columns(&mut self) {
        let (count, Columns { x, y, radius, mass, layers, party }) = (self.order.len(), &mut self.columns);
        [&mut *x, y, radius, mass].into_iter().for_each(|column| column.resize(count + LANES, 1.0));
        [&mut *layers, party].into_iter().for_each(|column| column.resize(count + LANES, 0));
        let ([x, y, radius, mass], [layers, party]) = (
            [x, y, radius, mass].map(|column| &mut column[..count]),
            [layers, party].map(|column| &mut column[..count]),
        );
        for (place, &number) in self.order.iter().enumerate() {
            let body = &self.bodies[number as usize];
            (x[place], y[place], radius[place], mass[place]) = (body.at.x, body.at.y, body.radius, body.mass);
            (layers[place], party[place]) = (body.layers, body.party);
        }
    }
}
