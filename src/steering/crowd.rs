//! Where all the agents are, sorted so that neighbours lie side by side in memory.

use std::ops::Range;

use bevy::prelude::*;
use prefetch_index::prefetch_index;

use super::{
    body::{Body, Columns, MARGIN},
    separation::Contact,
    sorting::{Seat, Tier},
};
use crate::grid::TileMapping;

/// Finds the agents near a position.
///
/// It knows where they stood when the last tick ended.
#[derive(Resource, Default)]
pub struct Crowd {
    pub(super) mapping: TileMapping,
    pub(super) tiers: Vec<Tier>,
    /// The place at which each cell's agents begin, tier after tier.
    pub(super) starts: Vec<u32>,
    // These go by an agent's number.
    pub(super) entities: Vec<Entity>,
    pub(super) places: Vec<u32>,
    // These go by its place.
    pub(super) seats: Vec<Seat>,
    pub(super) columns: Columns,
    pub(super) contacts: Vec<Contact>,
}

impl Crowd {
    /// How many agents there are.
    pub fn len(&self) -> usize {
        self.seats.len().saturating_sub(MARGIN)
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
        let found = |place: usize| {
            (self.entities[self.seats[place].number as usize], self.mapping.to_world(default(), self.at(place)))
        };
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
        self.contacts.get(self.place(body)).unwrap_or(&Contact::NONE)
    }

    #[inline(always)]
    pub(super) fn prefetch_contact(&self, body: &Body) {
        prefetch_index(&self.contacts, self.place(body));
    }

    /// One that was not counted gets an empty place.
    #[inline(always)]
    fn place(&self, body: &Body) -> usize {
        self.places.get(body.number as usize).map_or(0, |place| *place as usize)
    }
}
