//! Where all the agents are, sorted so that neighbours lie side by side in memory.

use bevy::prelude::*;

use super::{cells::Cells, contact::Contact};
use crate::grid::TileMapping;

/// Agents notice each other within this many times the sum of their radii.
pub(super) const SENSE: f32 = 1.25;
/// How many values a neighbour test reads at once, and so how far past the end.
pub(super) const LANES: usize = 8;

/// An agent, as its neighbours see it. In tiles.
#[derive(Clone, Copy, Default)]
pub(super) struct Body {
    pub at: Vec2,
    pub radius: f32,
    pub mass: f32,
    pub layers: u32,
    /// Its party if it has arrived, and otherwise zero.
    pub settled: u32,
}

/// What an agent brings to its own neighbour test.
#[derive(Clone, Copy, Default)]
pub(super) struct Outlook {
    pub facing: Vec2,
    pub avoids: u32,
    pub party: u32,
}

/// Agents whose radii are within a factor of four, in cells that suit the largest. So one giant
/// does not make the cells coarse for all.
#[derive(Default)]
pub(super) struct Tier {
    pub cells: Cells,
    pub radius: f32,
    bounds: Rect,
    count: usize,
}

/// The bodies in the order of their cells, a field at a time.
#[derive(Default)]
pub(super) struct Columns {
    pub x: Vec<f32>,
    pub y: Vec<f32>,
    pub radius: Vec<f32>,
    pub mass: Vec<f32>,
    pub layers: Vec<u32>,
    pub settled: Vec<u32>,
}

/// Finds the agents near a position.
///
/// It knows where they stood when the last tick's steering began.
#[derive(Resource, Default)]
pub struct Crowd {
    mapping: TileMapping,
    /// In the order in which they were added.
    entities: Vec<Entity>,
    pub(super) bodies: Vec<(Body, Outlook)>,
    /// For each agent, its place in the columns; and the reverse.
    pub(super) places: Vec<u32>,
    pub(super) order: Vec<u32>,
    pub(super) columns: Columns,
    pub(super) outlooks: Vec<Outlook>,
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
        let (mut places, mut first) = (Vec::new(), 0);
        let at = |place: u32| vec2(self.columns.x[place as usize], self.columns.y[place as usize]);
        for tier in &self.tiers {
            let (min, max) = (tier.cells.cell_of(center - radius), tier.cells.cell_of(center + radius));
            let near = |place: &u32| radius >= 0.0 && at(*place).distance_squared(center) <= radius * radius;
            if crate::grid::coords::count(IRect { min, max }) > tier.count as u64 {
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
    pub(super) fn add(&mut self, entity: Entity, body: Body, outlook: Outlook) -> u32 {
        self.entities.push(entity);
        self.bodies.push((body, outlook));
        self.entities.len() as u32 - 1
    }

    pub(super) fn sort(&mut self) {
        let smallest = self.bodies.iter().map(|(body, _)| body.radius.to_bits()).min().unwrap_or(0);
        // Two steps of a float's exponent are a factor of four.
        let tier_of = |body: &Body| ((body.radius.to_bits() - smallest) >> 24) as usize;
        self.tiers.iter_mut().for_each(|tier| (tier.count, tier.radius, tier.bounds) = (0, 0.0, Rect::EMPTY));
        for (body, _) in &self.bodies {
            while self.tiers.len() <= tier_of(body) {
                self.tiers.push(Tier { bounds: Rect::EMPTY, ..default() });
            }
            let tier = &mut self.tiers[tier_of(body)];
            tier.count += 1;
            tier.radius = if body.radius > tier.radius { body.radius } else { tier.radius };
            tier.bounds = Rect { min: tier.bounds.min.min(body.at), max: tier.bounds.max.max(body.at) };
        }
        for tier in self.tiers.iter_mut().filter(|tier| tier.count > 0) {
            tier.cells.lay_out(2.0 * SENSE * tier.radius, tier.bounds, tier.count);
        }

        self.places.clear();
        self.places.extend(self.bodies.iter().map(|(body, _)| {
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
        for (number, (place, (body, _))) in self.places.iter_mut().zip(&self.bodies).enumerate() {
            *place = self.tiers[tier_of(body)].cells.place(*place);
            self.order[*place as usize] = number as u32;
        }
        self.tiers.retain(|tier| tier.count > 0);
        self.fill_columns();
    }

    fn fill_columns(&mut self) {
        let (count, Columns { x, y, radius, mass, layers, settled }) = (self.order.len(), &mut self.columns);
        [&mut *x, y, radius, mass].into_iter().for_each(|column| column.resize(count + LANES, 1.0));
        [&mut *layers, settled].into_iter().for_each(|column| column.resize(count + LANES, 0));
        self.outlooks.resize(count, Outlook::default());
        for (place, &number) in self.order.iter().enumerate() {
            let (body, outlook) = self.bodies[number as usize];
            (x[place], y[place], radius[place], mass[place]) = (body.at.x, body.at.y, body.radius, body.mass);
            (layers[place], settled[place], self.outlooks[place]) = (body.layers, body.settled, outlook);
        }
    }
}
