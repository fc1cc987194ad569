//! Spreads work over Bevy's compute pool.

use bevy::tasks::{ComputeTaskPool, ParallelSliceMut};

/// Calls `work` on batches of `items`, each with the place of its first item. Batches have at
/// least `least` items. The split depends on the number of threads, so results must not.
pub(crate) fn in_batches<T: Send>(mut items: &mut [T], least: usize, work: impl Fn(usize, &mut [T]) + Send + Sync) {
    match ComputeTaskPool::try_get().filter(|pool| pool.thread_num() > 1 && items.len() > least) {
        Some(pool) => {
            // Several for each thread, since they do not take equally long.
            let size = items.len().div_ceil(8 * (pool.thread_num() + 1)).max(least);
            items.par_chunk_map_mut(pool, size, |batch, items| work(batch * size, items));
        }
        None => work(0, items),
    }
}

/// How many tasks get a grant of work at once. Each may overrun its grant by a long step, as over a cold cache, so
/// rounds begin narrow, and widen only while that does not happen.
#[derive(Clone, Copy)]
pub(crate) struct Width(usize);

impl Default for Width {
    fn default() -> Self {
        Self(4)
    }
}

impl Width {
    const MOST: usize = 64;

    pub fn get(self) -> usize {
        self.0
    }

    pub fn adapt(&mut self, granted: u64, spent: u64) {
        *self = if spent / 2 > granted { Self::default() } else { Self((2 * self.0).min(Self::MOST)) };
    }
}
