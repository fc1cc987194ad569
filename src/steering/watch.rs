//! Which agents an edit of each chunk concerns, so that all the others cost nothing.

use bevy::prelude::*;

use crate::hash::Map;

/// An agent, and the edition of its course that the entry was made for.
pub(super) type Watcher = (Entity, u64);

#[derive(Resource, Default)]
pub(super) struct Watchers {
    by_chunk: Map<IVec2, Vec<Watcher>>,
    /// Those whose goal lies in another region.
    pub cut_off: Vec<Watcher>,
    editions: u64,
    /// How many entries there are, and how many there were after the last sweep.
    count: usize,
    swept: usize,
}

impl Watchers {
    pub fn next_edition(&mut self) -> u64 {
        self.editions += 1;
        self.count += 1;
        self.editions
    }

    pub fn watch(&mut self, chunk: IVec2, watcher: Watcher) {
        let watchers = self.by_chunk.entry(chunk).or_default();
        if watchers.last() != Some(&watcher) {
            watchers.push(watcher);
            self.count += 1;
        }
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
