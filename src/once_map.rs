//! A small map that grows through a shared reference, for caches that readers fill.

use std::sync::OnceLock;

/// Items by key, each made when it is first asked for. Reading one takes no lock.
pub(crate) struct OnceMap<K, V>(OnceLock<Box<(K, V, Self)>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

/// Dropped by recursion, a long list would overflow the stack.
impl<K, V> Drop for OnceMap<K, V> {
    fn drop(&mut self) {
        while let Some(mut first) = self.0.take() {
            self.0 = std::mem::take(&mut first.2.0);
        }
    }
}

impl<K: Copy + PartialEq, V> OnceMap<K, V> {
    pub fn get_or_make(&self, key: K, make: impl Fn() -> V) -> &V {
        let mut link = self;
        loop {
            let (found, value, rest) = &**link.0.get_or_init(|| Box::new((key, make(), Self::default())));
            if *found == key {
                return value;
            }
            link = rest;
        }
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let (found, value, rest) = &mut **self.0.get_mut()?;
        if *found == key { Some(value) } else { rest.get_mut(key) }
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        std::iter::successors(self.0.get(), |item| item.2.0.get()).map(|item| &item.1)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        let mut next = self.0.get_mut();
        std::iter::from_fn(move || {
            let (_, value, rest) = &mut **next.take()?;
            next = rest.0.get_mut();
            Some(value)
        })
    }
}
