//! Puts the crowd's arrays in the order of its index.

use super::Crowd;
use crate::parallel::in_batches;

impl Crowd {
    pub(in crate::steering) fn sort(&mut self) {
        let sources = self.index.sort();
        let sources = &sources[..self.index.keys.len()];
        // Only the stretch in which any has changed places is touched, so those who rest outside it cost nothing.
        let has_moved = |(place, source): (usize, &u32)| *source as usize != place;
        let first = sources.iter().enumerate().position(has_moved).unwrap_or(sources.len());
        let end = sources.iter().enumerate().rposition(has_moved).map_or(first, |last| last + 1);
        let shuffle = Shuffle { sources: &sources[first..end], first, count: sources.len() };
        shuffle.apply(&mut self.numbers, &mut Vec::new());
        shuffle.apply(&mut self.awake, &mut Vec::new());
        shuffle.apply(&mut self.walkers, &mut self.spare.0);
        shuffle.apply(&mut self.signals, &mut self.spare.1);
        shuffle.apply(&mut self.neighbours, &mut self.spare.2);
        shuffle.apply(&mut self.bodies, &mut self.next_bodies);
        let mut old: Vec<_> = self.states.drain(first..).map(Some).collect();
        self.states.extend(sources[first..].iter().filter_map(|source| old[*source as usize - first].take()));
        for place in first..end {
            self.places[self.numbers[place] as usize] = place as u32;
        }
    }
}

/// The new order of a stretch of places, and how many places are left.
struct Shuffle<'a> {
    sources: &'a [u32],
    first: usize,
    count: usize,
}

impl Shuffle<'_> {
    fn apply<T: Copy + Default + Send + Sync>(&self, items: &mut Vec<T>, spare: &mut Vec<T>) {
        let Self { sources, first, count } = *self;
        spare.resize(count, T::default());
        in_batches(&mut spare[first..first + sources.len()], 4096, |start, batch| {
            batch.iter_mut().zip(&sources[start..]).for_each(|(item, source)| *item = items[*source as usize]);
        });
        let end = first + sources.len();
        if 2 * sources.len() < count {
            items[first..end].copy_from_slice(&spare[first..end]);
            items.truncate(count);
        } else {
            spare[..first].copy_from_slice(&items[..first]);
            spare[end..].copy_from_slice(&items[end..count]);
            std::mem::swap(items, spare);
        }
    }
}
