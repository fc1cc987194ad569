//! Gives each agent its place in the crowd, by a counting sort.
//!
//! Only the counting is done on one thread, on four bytes an agent. Bodies are read in parallel,
//! before it and after.

use std::ops::Range;

use bevy::prelude::*;
use prefetch_index::prefetch_index;

use super::{
    Crowd,
    batch::Batch,
    body::{Extent, MARGIN},
    cells::Cells,
};
use crate::{grid::TileMapping, parallel::in_batches};

/// Agents notice each other within this many times the sum of their radii.
pub(super) const SENSE: f32 = 1.25;
/// How many places are filled together.
const FILL_SIZE: usize = 2048;

/// Agents whose radii are within a factor of four, in cells that suit the largest. So one giant
/// does not make the cells coarse for all.
#[derive(Clone, Copy, Default)]
pub(super) struct Tier {
    pub cells: Cells,
    pub radius: f32,
    /// How many cells the tiers before it have.
    pub cells_before: u32,
    pub count: usize,
}

impl Tier {
    /// The tier of a radius, given the least of all. Two steps of a float's exponent are a factor of four.
    #[inline(always)]
    fn number(radius: f32, least: f32) -> usize {
        ((radius.to_bits() - least.to_bits()) >> 24) as usize
    }
}

/// Who is at a place.
#[derive(Clone, Copy, Default)]
pub(super) struct Seat {
    batch: u32,
    pub number: u32,
}

impl Crowd {
    pub(super) fn sort(&mut self, mapping: TileMapping, batches: &mut [Batch]) {
        let least_radius = self.lay_out(batches);
        let numbers = self.find_cells(batches, least_radius);
        self.count_places(&numbers);
        self.fill_columns(batches, &numbers);
        self.tiers.retain(|tier| tier.count > 0);
        self.mapping = mapping;
    }

    /// Makes the tiers and their cells, and returns the least radius.
    fn lay_out(&mut self, batches: &[Batch]) -> f32 {
        let Extent { count, least, most } = batches.iter().map(|batch| batch.extent).fold(default(), Extent::union);
        self.tiers.clear();
        self.tiers.resize(if count == 0 { 0 } else { Tier::number(most.z, least.z) + 1 }, default());
        if let [only] = &mut self.tiers[..] {
            (only.count, only.radius) = (count, most.z);
        } else {
            for body in batches.iter().flat_map(|batch| &*batch.bodies).filter(|body| body.is_counted()) {
                let tier = &mut self.tiers[Tier::number(body.radius, least.z)];
                tier.count += 1;
                tier.radius = tier.radius.max(body.radius);
            }
        }
        let mut cells = 0;
        for tier in self.tiers.iter_mut().filter(|tier| tier.count > 0) {
            tier.cells = Cells::new(2.0 * SENSE * tier.radius, Rect { min: least.xy(), max: most.xy() }, tier.count);
            tier.cells_before = cells;
            cells += tier.cells.count;
        }
        self.starts.clear();
        self.starts.resize(cells as usize + 2, 0);
        least.z
    }

    /// Numbers the agents, and returns each batch's numbers. For now an agent's place is its cell
    /// plus one, or 0 if it is not counted.
    fn find_cells(&mut self, batches: &mut [Batch], least_radius: f32) -> Vec<Range<usize>> {
        let mut end = 1;
        let mut take = |count: usize| {
            end += count;
            end - count..end
        };
        let numbers: Vec<_> = batches.iter().map(|batch| take(batch.entities.len())).collect();
        self.places.resize(end, 0);
        self.entities.resize(end, Entity::PLACEHOLDER);
        let (mut places, mut entities, tiers) = (&mut self.places[1..], &mut self.entities[1..], &self.tiers[..]);
        let shares = batches.iter_mut().zip(&numbers).filter_map(|(batch, numbers)| {
            Some((
                batch,
                numbers.start as u32,
                places.split_off_mut(..numbers.len())?,
                entities.split_off_mut(..numbers.len())?,
            ))
        });
        in_batches(&mut shares.collect::<Vec<_>>(), 16, |_, shares| {
            for (batch, first, places, entities) in shares {
                entities.copy_from_slice(batch.entities);
                for ((body, place), number) in batch.bodies.iter_mut().zip(&mut **places).zip(*first..) {
                    prefetch_index(std::slice::from_ref(body), 64);
                    let tier = body.is_counted().then(|| &tiers[Tier::number(body.radius, least_radius)]);
                    (body.number, *place) =
                        (number, tier.map_or(0, |tier| tier.cells_before + tier.cells.number(body.at) + 1));
                }
            }
        });
        numbers
    }

    fn count_places(&mut self, numbers: &[Range<usize>]) {
        // Each count lies two on from its cell. Summing brings it to one, and placing to none.
        let starts = &mut self.starts[..];
        self.places.iter().filter(|place| **place != 0).for_each(|place| starts[*place as usize + 1] += 1);
        let mut end = MARGIN as u32;
        for start in &mut *starts {
            end += *start;
            *start = end;
        }
        self.seats.resize(end as usize, default());
        let seats = &mut self.seats[..];
        for (numbers, batch) in numbers.iter().zip(0..) {
            for (place, number) in
                self.places[numbers.clone()].iter_mut().zip(numbers.start as u32..).filter(|(place, _)| **place != 0)
            {
                let next = &mut starts[*place as usize];
                (*place, *next) = (*next, *next + 1);
                seats[*place as usize] = Seat { batch, number };
            }
        }
    }

    fn fill_columns(&mut self, batches: &[Batch], numbers: &[Range<usize>]) {
        let tables: Vec<_> =
            batches.iter().zip(numbers).map(|(batch, numbers)| (&*batch.bodies, numbers.start)).collect();
        let find = |seat: &Seat| {
            let (bodies, first) = tables[seat.batch as usize];
            (bodies, seat.number as usize - first)
        };
        let seats = &self.seats[MARGIN..];
        in_batches(&mut self.columns.batches(seats.len(), FILL_SIZE), 2, |first, batches| {
            for (batch, seats) in batches.iter_mut().zip((first..).map(|batch| &seats[batch * FILL_SIZE..])) {
                batch.fill(|place| {
                    seats.get(place + 24).map(find).inspect(|(bodies, number)| prefetch_index(bodies, *number));
                    let (bodies, number) = find(&seats[place]);
                    &bodies[number]
                });
            }
        });
    }
}
