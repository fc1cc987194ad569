//! The hash table of the inner loops.

use std::{
    hash::{BuildHasher, Hash},
    ops::{Index, IndexMut},
};

use crate::hash::Hasher;

/// Values by key, numbered in the order of arrival.
///
/// Unlike a general hash map it empties in constant time after a large search and is then small
/// again, so that the next short search stays in the cache.
pub(crate) struct Table<K, V> {
    /// Entry numbers plus one; zero is free. Never more than a quarter full.
    buckets: Vec<u32>,
    entries: Vec<(K, V)>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<K, V> Table<K, V> {
    pub const EMPTY: Self = Self { buckets: Vec::new(), entries: Vec::new() };
}

impl<K: Copy + Eq + Hash, V> Table<K, V> {
    /// The buckets that it begins with: when it is new, and once it has been larger.
    const FIRST_SIZES: [usize; 2] = [8, 512];

    pub fn clear(&mut self) {
        self.entries.clear();
        self.buckets.clear();
    }

    /// Empties it, and yields the values.
    pub fn drain(&mut self) -> impl Iterator<Item = V> {
        self.buckets.clear();
        self.entries.drain(..).map(|(_, value)| value)
    }

    /// About how many bytes its entries need. What it has kept of earlier ones does not count.
    pub fn memory(&self) -> usize {
        let room = if self.is_empty() { 0 } else { self.len().next_power_of_two().max(4) };
        room * (size_of::<(K, V)>() + size_of::<[u32; 8]>())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn key(&self, number: u32) -> K {
        self.entries[number as usize].0
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.entries.iter().map(|(key, value)| (*key, value))
    }

    #[inline]
    pub fn find(&self, key: K) -> Option<u32> {
        if self.is_empty() { None } else { self.probe(key).ok() }
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.find(key).map(|number| &self[number])
    }

    /// The number of a key's entry, made if there was none.
    #[inline(always)]
    pub fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> u32 {
        if self.entries.len() * 4 >= self.buckets.len() {
            self.grow();
        }
        self.probe(key).unwrap_or_else(|free| {
            self.entries.push((key, make()));
            self.buckets[free] = self.entries.len() as u32;
            self.entries.len() as u32 - 1
        })
    }

    /// The number of a key's entry, or else the free bucket where it belongs.
    #[inline(always)]
    fn probe(&self, key: K) -> Result<u32, usize> {
        let mask = self.buckets.len() - 1;
        // The hash's best bits are its highest.
        let mut bucket = (Hasher::default().hash_one(key) as usize) >> mask.leading_zeros();
        loop {
            match self.buckets[bucket].checked_sub(1) {
                None => return Err(bucket),
                Some(number) if self.key(number) == key => return Ok(number),
                Some(_) => bucket = (bucket + 1) & mask,
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        // Small tables grow in big steps, since rehashing is a good part of a short search.
        let first = Self::FIRST_SIZES[usize::from(self.buckets.capacity() >= Self::FIRST_SIZES[1])];
        let size = (self.buckets.len() * if self.buckets.len() < 1 << 15 { 8 } else { 4 }).max(first);
        self.buckets.clear();
        self.buckets.resize(size, 0);
        for number in 0..self.entries.len() as u32 {
            if let Err(free) = self.probe(self.key(number)) {
                self.buckets[free] = number + 1;
            }
        }
    }
}

impl<K, V> Index<u32> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, number: u32) -> &V {
        &self.entries[number as usize].1
    }
}

impl<K, V> IndexMut<u32> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut V {
        &mut self.entries[number as usize].1
    }
}
