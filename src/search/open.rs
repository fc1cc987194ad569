//! The open list.

use std::{cmp::Reverse, collections::BinaryHeap};

/// Sorts after every entry, and reads as an infinite priority.
const EMPTY: u64 = ((f32::INFINITY.to_bits() as u64) << 32) | u32::MAX as u64;
/// A bucket spans 1/256 of a doubling of priority. Those from 2²⁴ up share the last one.
const BUCKETS: usize = 24 << 8;
const NO_NEXT: u32 = u32::MAX;

/// Numbers by priority, least first. Of equals the highest number comes first, which favours the
/// newest node and so goes deep across ties.
///
/// Only the entries that are nearly due are kept in order. The others wait unsorted in buckets,
/// where most of them stay until the search ends.
pub(super) struct OpenList {
    /// The least entry pushed since the last pop. A search that is getting on pops what it has
    /// just pushed, and so spares the heap both.
    front: u64,
    /// The entries of all buckets up to `due`. It is empty only if the buckets are.
    heap: BinaryHeap<Reverse<u64>>,
    due: usize,
    /// A bit for each later bucket that has entries, and the last of its chain.
    occupied: [u64; BUCKETS / 64],
    heads: Vec<u32>,
    chains: Vec<(u64, u32)>,
    waiting: usize,
}

impl Default for OpenList {
    fn default() -> Self {
        Self {
            front: EMPTY,
            heap: BinaryHeap::new(),
            due: 0,
            occupied: [0; _],
            heads: Vec::new(),
            chains: Vec::new(),
            waiting: 0,
        }
    }
}

impl OpenList {
    pub fn clear(&mut self) {
        if self.waiting > 0 {
            self.occupied.fill(0);
        }
        (self.front, self.waiting) = (EMPTY, 0);
        self.heap.clear();
        self.chains.clear();
    }

    /// `priority` must be finite and not negative: the bits of such floats sort as the floats do.
    #[inline]
    pub fn push(&mut self, priority: f32, number: u32) {
        let entry = (u64::from(priority.to_bits()) << 32) | u64::from(!number);
        let other = entry.max(self.front);
        self.front = entry.min(self.front);
        if other != EMPTY {
            self.store(other);
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(f32, u32)> {
        let mut entry = std::mem::replace(&mut self.front, EMPTY);
        if self.heap.peek().is_some_and(|top| top.0 < entry) {
            if entry != EMPTY {
                self.store(entry);
            }
            entry = self.heap.pop()?.0;
            if self.heap.is_empty() && self.waiting > 0 {
                self.take_next_bucket();
            }
        }
        (entry != EMPTY).then(|| (f32::from_bits((entry >> 32) as u32), !(entry as u32)))
    }

    /// The least priority, or infinity.
    #[inline]
    pub fn least(&self) -> f32 {
        f32::from_bits((self.heap.peek().map_or(EMPTY, |top| top.0).min(self.front) >> 32) as u32)
    }

    #[inline]
    fn store(&mut self, entry: u64) {
        let bucket = ((entry >> 47) as usize).saturating_sub(127 << 8).min(BUCKETS - 1);
        if self.heap.is_empty() {
            self.due = bucket;
        }
        if bucket <= self.due {
            return self.heap.push(Reverse(entry));
        }
        if self.heads.is_empty() {
            self.heads.resize(BUCKETS, NO_NEXT);
        }
        let (word, bit) = (&mut self.occupied[bucket / 64], 1 << (bucket % 64));
        let last = std::mem::replace(&mut self.heads[bucket], self.chains.len() as u32);
        self.chains.push((entry, if *word & bit == 0 { NO_NEXT } else { last }));
        *word |= bit;
        self.waiting += 1;
    }

    fn take_next_bucket(&mut self) {
        let Some(word) = (self.due / 64..BUCKETS / 64).find(|&word| self.occupied[word] != 0) else { return };
        self.due = word * 64 + self.occupied[word].trailing_zeros() as usize;
        self.occupied[word] &= self.occupied[word] - 1;
        let mut next = self.heads[self.due];
        while let Some(&(entry, after)) = self.chains.get(next as usize) {
            self.heap.push(Reverse(entry));
            (next, self.waiting) = (after, self.waiting - 1);
        }
    }
}
