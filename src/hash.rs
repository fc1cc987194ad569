//! The crate's hash tables. Their hasher has no random seed, so every run iterates them alike.

pub(crate) type Hasher = fxhash::FxBuildHasher;
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, Hasher>;
pub(crate) type Set<K> = std::collections::HashSet<K, Hasher>;

/// The same on every target, unlike [`Hasher`], which has only 32 bits on the web.
pub(crate) fn hash64(value: impl std::hash::Hash) -> u64 {
    fxhash::hash64(&value)
}
