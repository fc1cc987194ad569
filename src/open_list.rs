//! The open list.

use std::{cmp::Reverse, collections::BinaryHeap};

/// Numbers by priority, least first. Of equals the highest number comes first, which favours the
/// newest node and so goes deep across ties.
pub(crate) struct OpenList {
    /// The least entry pushed since the last pop. A search that is getting on pops what it has
    /// just pushed, and so spares the heap both.
    front: u64,
    heap: BinaryHeap<Reverse<u64>>,
}

/// Sorts after every entry, and reads as an infinite priority.
const EMPTY: u64 = ((f32::INFINITY.to_bits() as u64) << 32) | u32::MAX as u64;

impl Default for OpenList {
    fn default() -> Self {
        Self { front: EMPTY, heap: BinaryHeap::new() }
    }
}

impl OpenList {
    pub fn clear(&mut self) {
        self.front = EMPTY;
        self.heap.clear();
    }

    pub fn memory(&self) -> usize {
        self.heap.len() * size_of::<u64>()
    }

    /// `priority` must be finite and not negative: the bits of such floats sort as the floats do.
    #[inline(always)]
    pub fn push(&mut self, priority: f32, number: u32) {
        let entry = (u64::from(priority.to_bits()) << 32) | u64::from(!number);
        let other = entry.max(self.front);
        self.front = entry.min(self.front);
        if other != EMPTY {
            self.heap.push(Reverse(other));
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(f32, u32)> {
        let mut entry = std::mem::replace(&mut self.front, EMPTY);
        if entry == EMPTY {
            entry = self.heap.pop()?.0;
        } else if let Some(mut top) = self.heap.peek_mut().filter(|top| top.0 < entry) {
            entry = std::mem::replace(&mut top.0, entry);
        }
        Some((f32::from_bits((entry >> 32) as u32), !(entry as u32)))
    }

    /// The least priority, or infinity.
    #[inline]
    pub fn least(&self) -> f32 {
        f32::from_bits((self.heap.peek().map_or(EMPTY, |top| top.0).min(self.front) >> 32) as u32)
    }
}
