//! Where all the agents are, sorted so that neighbours lie side by side in memory.

use std::{ops::Range, slice::from_ref};

use bevy::prelude::*;
use prefetch_index::prefetch_index;

use super::{
    body::{Body, Columns, Extent, MARGIN},
    cells::Cells,
    contact::Contact,
    troop::Troop,
};
use crate::grid::TileMapping;

/// Agents notice each other within this many times the sum of their radii.
pub(super) const SENSE: f32 = 1.25;

/// Agents whose radii are within a factor of four, in cells that suit the largest. So one giant
/// does not make the cells coarse for all.
#[derive(Clone, Copy, Default)]
pub(super) struct Tier {
    pub cells: Cells,
    pub radius: f32,
    /// How many cells the tiers before it have.
    cells_before: u32,
    count: usize,
}

impl Tier {
    /// The tier of a radius, given the least of all. Two steps of a float's exponent are a factor of four.
    #[inline(always)]
    fn number(radius: f32, least: f32) -> usize {
        ((radius.to_bits() - least.to_bits()) >> 24) as usize
    }
}

/// Finds the agents near a position.
///
/// It knows where they stood when the last tick ended.
#[derive(Resource, Default)]
pub struct Crowd {
    pub(super) mapping: TileMapping,
    pub(super) tiers: Vec<Tier>,
    /// The place at which each cell's agents begin, tier after tier.
    starts: Vec<u32>,
    // These go by place.
    entities: Vec<Entity>,
    pub(super) columns: Columns,
    pub(super) contacts: Vec<Contact>,
}

impl Crowd {
    /// How many agents there are.
    pub fn len(&self) -> usize {
        self.entities.len().saturating_sub(MARGIN)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The agents whose centres lie within `radius` of a position, each with its own. In world units.
    pub fn within(&self, position: Vec2, radius: f32) -> Vec<(Entity, Vec2)> {
        let (center, radius) = (self.mapping.to_tiles(default(), position), radius / self.mapping.tile_size());
        if !center.is_finite() || radius.is_nan() || radius < 0.0 {
            return Vec::new();
        }
        let found = |place: usize| (self.entities[place], self.mapping.to_world(default(), self.at(place)));
        self.places_within(center, radius).into_iter().map(found).collect()
    }

    pub(super) fn at(&self, place: usize) -> Vec2 {
        vec2(self.columns.at[0][place], self.columns.at[1][place])
    }

    /// In tiles.
    pub(super) fn places_within(&self, center: Vec2, radius: f32) -> Vec<usize> {
        let mut places = Vec::new();
        for tier in &self.tiers {
            let starts = self.starts(tier);
            let mut search = |cells: Range<u32>| {
                let run = starts[cells.start as usize] as usize..starts[cells.end as usize] as usize;
                places.extend(run.filter(|place| self.at(*place).distance_squared(center) <= radius * radius));
            };
            match tier.cells.under(Rect { min: center - radius, max: center + radius }, tier.count) {
                Some(runs) => runs.for_each(search),
                None => search(0..tier.cells.count),
            }
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The place at which each of a tier's cells begins, and where the last ends.
    #[inline(always)]
    pub(super) fn starts(&self, tier: &Tier) -> &[u32] {
        &self.starts[tier.cells_before as usize..][..=tier.cells.count as usize]
    }

    /// What an agent feels of the others.
    #[inline(always)]
    pub(super) fn contact(&self, body: &Body) -> &Contact {
        self.contacts.get(body.place as usize).unwrap_or(&Contact::NONE)
    }

    #[inline(always)]
    pub(super) fn prefetch_contact(&self, body: &Body) {
        prefetch_index(&self.contacts, body.place as usize);
    }

    /// Gives each agent its place, by a counting sort.
    pub(super) fn sort(&mut self, mapping: TileMapping, troops: &mut [Troop]) {
        let least_radius = self.lay_out(troops);
        // Each count lies two on from its cell. Summing brings it to one, and placing to none.
        let (tiers, starts) = (&self.tiers[..], &mut self.starts[..]);
        for_each_counted(troops, |_, body| {
            let tier = &tiers[Tier::number(body.radius, least_radius)];
            body.place = tier.cells_before + tier.cells.number(body.at) + 1;
            starts[body.place as usize + 1] += 1;
        });
        let mut end = MARGIN as u32;
        for start in &mut *starts {
            end += *start;
            *start = end;
        }
        self.entities.resize(end as usize, Entity::PLACEHOLDER);
        let (entities, mut write) = (&mut self.entities[..end as usize], self.columns.writer(end as usize));
        for_each_counted(troops, |entity, body| {
            let next = &mut starts[body.place as usize];
            (body.place, *next) = (*next, *next + 1);
            entities[body.place as usize] = entity;
            write(body);
        });
        self.tiers.retain(|tier| tier.count > 0);
        self.mapping = mapping;
    }

    /// Makes the tiers and their cells, and returns the least radius.
    fn lay_out(&mut self, troops: &mut [Troop]) -> f32 {
        let Extent { count, least, most } = troops.iter().map(|troop| troop.extent).fold(default(), Extent::union);
        self.tiers.clear();
        self.tiers.resize(if count == 0 { 0 } else { Tier::number(most.z, least.z) + 1 }, default());
        if let [only] = &mut self.tiers[..] {
            (only.count, only.radius) = (count, most.z);
        } else {
            for_each_counted(troops, |_, body| {
                let tier = &mut self.tiers[Tier::number(body.radius, least.z)];
                (tier.count, tier.radius) = (tier.count + 1, tier.radius.max(body.radius));
            });
        }
        let mut cells = 0;
        for tier in self.tiers.iter_mut().filter(|tier| tier.count > 0) {
            tier.cells = Cells::new(2.0 * SENSE * tier.radius, Rect { min: least.xy(), max: most.xy() }, tier.count);
            (tier.cells_before, cells) = (cells, cells + tier.cells.count);
        }
        self.starts.clear();
        self.starts.resize(cells as usize + 2, 0);
        least.z
    }
}

#[inline(always)]
fn for_each_counted(troops: &mut [Troop], mut visit: impl FnMut(Entity, &mut Body)) {
    for troop in troops {
        for (entity, body) in troop.entities.iter().zip(&mut *troop.bodies) {
            prefetch_index(from_ref(body), 64);
            if body.is_counted() {
                visit(*entity, body);
            }
        }
    }
}
