//! Which agents an edit of each chunk concerns, so that all the others cost nothing.

use bevy::prelude::*;

use crate::{
    hash::Map,
    search::{Barrier, Route},
};

/// An agent's number, and the edition of its route that the entry was made for.
pub(super) type Watcher = (u32, u64);

#[derive(Resource, Default)]
pub struct Watchers {
    by_chunk: Map<IVec2, Vec<Watcher>>,
    /// Those whose goal lies in another region.
    pub cut_off: Vec<Watcher>,
    editions: u64,
    /// How many entries there are, and how many there were after the last sweep.
    count: usize,
    swept: usize,
}

impl Watchers {
    /// Lists an agent for the chunks of its route, and of what bars its way. Returns the edition.
    pub fn watch(&mut self, number: u32, route: &Route, barrier: &Barrier) -> u64 {
        self.editions += 1;
        let watcher = (number, self.editions);
        for chunk in route.chunks().iter().chain(&barrier.chunks) {
            let watchers = self.by_chunk.entry(*chunk).or_default();
            if watchers.last() != Some(&watcher) {
                watchers.push(watcher);
                self.count += 1;
            }
        }
        self.cut_off.extend((!barrier.cut_off.is_empty()).then_some(watcher));
        self.count += 1;
        self.editions
    }

    pub fn of(&self, chunk: IVec2) -> &[Watcher] {
        self.by_chunk.get(&chunk).map_or(&[], Vec::as_slice)
    }

    /// Drops the entries that no longer count, once they may be half of all.
    pub fn sweep(&mut self, counts: impl Fn(&Watcher) -> bool) {
        if self.count > 2 * self.swept + 4096 {
            self.by_chunk.retain(|_, watchers| {
                watchers.retain(&counts);
                !watchers.is_empty()
            });
            self.cut_off.retain(counts);
            self.count = self.by_chunk.values().map(Vec::len).sum::<usize>() + self.cut_off.len();
            self.swept = self.count;
        }
    }
}
