//! The change log, from which everything derived learns of edits.

use std::hash::{BuildHasher, RandomState};

use bevy::math::prelude::*;

use super::coords::chunk_of;
use crate::hash::Map;

/// A moment in one grid's history. The default belongs to no grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// Differs between grids, and after a change that touches every tile.
    epoch: u64,
    edits: u64,
}

/// Edits within one chunk. See [`NavGrid::changes_since`](crate::NavGrid::changes_since).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The edited tiles lie within this rectangle.
    pub area: IRect,
    /// Whether terrain or links changed, and not only obstacles.
    pub terrain: bool,
    /// Whether anything changed that stands still, and not only obstacles that keep moving.
    pub lasting: bool,
    /// Whether a way may have opened or become cheaper.
    pub opened: bool,
}

impl Change {
    /// One that stands for both, and may lie in two chunks.
    pub(crate) fn merged(self, other: Self) -> Self {
        let (area, terrain) = (self.area.union(other.area), self.terrain || other.terrain);
        Self { area, terrain, lasting: self.lasting || other.lasting, opened: self.opened || other.opened }
    }
}

/// An area, and the numbers of the last edits to it: of any kind, and of each kind that a [`Change`] tells.
#[derive(Clone, Copy)]
struct LogEntry {
    area: IRect,
    edit: u64,
    terrain: u64,
    lasting: u64,
    opened: u64,
}

impl LogEntry {
    fn absorb(&mut self, older: Self) {
        self.area = self.area.union(older.area);
        self.terrain = self.terrain.max(older.terrain);
        self.lasting = self.lasting.max(older.lasting);
        self.opened = self.opened.max(older.opened);
    }
}

pub(crate) struct ChangeLog {
    now: Revision,
    last_lasting_edit: u64,
    last_remap: u64,
    /// Oldest first.
    entries: Vec<LogEntry>,
    /// Edits up to this one are no longer listed.
    forgotten: u64,
}

impl Default for ChangeLog {
    fn default() -> Self {
        // The epoch is only ever compared, so no result depends on it. Being random, it tells
        // this log from one that another process has made, too.
        let now = Revision { epoch: RandomState::new().hash_one(()), edits: 0 };
        Self { now, last_lasting_edit: 0, last_remap: 0, entries: Vec::new(), forgotten: 0 }
    }
}

impl ChangeLog {
    pub fn now(&self) -> Revision {
        self.now
    }

    pub fn memory(&self) -> usize {
        self.entries.capacity() * size_of::<LogEntry>()
    }

    /// Whether `then` is a moment in this log's history.
    pub fn knows(&self, then: Revision) -> bool {
        then.epoch == self.now.epoch
    }

    pub fn has_lasting_change_since(&self, then: Revision) -> bool {
        !self.knows(then) || then.edits < self.last_lasting_edit
    }

    pub fn remapped_since(&self, then: Revision) -> bool {
        !self.knows(then) || then.edits < self.last_remap
    }

    /// Records a change of mapping. It moves every tile in the world, and changes none.
    pub fn record_remap(&mut self) {
        self.now.edits += 1;
        self.last_remap = self.now.edits;
    }

    pub fn since(&self, then: Revision) -> Option<impl Iterator<Item = Change>> {
        let first = self.entries.partition_point(|entry| entry.edit <= then.edits);
        (self.knows(then) && then.edits >= self.forgotten).then(|| {
            self.entries[first..].iter().map(move |entry| Change {
                area: entry.area,
                terrain: entry.terrain > then.edits,
                lasting: entry.lasting > then.edits,
                opened: entry.opened > then.edits,
            })
        })
    }

    /// Records a change in a world of `chunks` chunks. The log's size follows that number.
    pub fn record(&mut self, change: Change, chunks: usize) {
        self.now.edits += 1;
        let edit = self.now.edits;
        let number = |happened: bool| if happened { edit } else { 0 };
        self.last_lasting_edit = self.last_lasting_edit.max(number(change.lasting));
        self.entries.push(LogEntry {
            area: change.area,
            edit,
            terrain: number(change.terrain),
            lasting: number(change.lasting),
            opened: number(change.opened),
        });
        let keep = chunks + 1024;
        if self.entries.len() > 4 * keep {
            self.compact(keep);
        }
    }

    /// Merges the older entries to one a chunk. Only a streamed world has more of those than
    /// `keep`, and forgets the oldest.
    fn compact(&mut self, keep: usize) {
        let recent = self.entries.split_off(self.entries.len() - keep);
        let mut merged: Map<IVec2, LogEntry> = Map::default();
        for entry in self.entries.drain(..).rev() {
            merged.entry(chunk_of(entry.area.min)).or_insert(entry).absorb(entry);
        }
        self.entries.extend(merged.into_values());
        self.entries.sort_unstable_by_key(|entry| entry.edit);
        if let Some(last) = self.entries.drain(..self.entries.len().saturating_sub(keep)).next_back() {
            self.forgotten = last.edit;
        }
        self.entries.extend(recent);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::coords::single;

    fn edit(x: i32, terrain: bool) -> Change {
        Change { area: single(ivec2(x, 0)), terrain, lasting: true, opened: false }
    }

    #[test]
    fn a_slow_reader_misses_nothing_while_the_log_stays_small() {
        let mut log = ChangeLog::default();
        let start = log.now();
        log.record(edit(70, true), 3);
        let after_terrain = log.now();
        (0..100_000).for_each(|x| log.record(edit(x % 96, false), 3));
        assert!(log.entries.len() < 5000);
        assert!(log.since(start).unwrap().any(|change| change.terrain && change.area.contains(ivec2(70, 0))));
        assert!(log.since(after_terrain).unwrap().all(|change| !change.terrain));
    }

    #[test]
    fn a_reader_is_told_when_the_log_cannot_serve_it() {
        let mut log = ChangeLog::default();
        let start = log.now();
        assert!(log.since(ChangeLog::default().now()).is_none());
        (0..10_000).for_each(|chunk| log.record(edit(chunk * 32, true), 1));
        assert!(log.since(start).is_none());
    }
}
