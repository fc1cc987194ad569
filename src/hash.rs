//! The crate's hash tables. Their hasher has no random seed, so every run iterates them alike.

pub(crate) type Hasher = fxhash::FxBuildHasher;
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, Hasher>;
pub(crate) type Set<K> = std::collections::HashSet<K, Hasher>;
