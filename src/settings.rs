//! What a game can tune.

use bevy::prelude::*;

/// How much each tick may do, and how much memory may be kept. Change it at any time.
#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct StampedeSettings {
    /// The units of [work](crate::Budget) that all searches share each tick. The default takes 2 to 3 ms of one core
    /// when it is used up. At 0, searches pause. Repairing the hierarchy, and finding out who needs a search, each have
    /// as much again. A smaller budget slows down only the searches themselves: not those two, nor the hierarchy's
    /// first look at a chunk.
    pub search_budget: u64,
    /// The same for all flow fields.
    pub flow_budget: u64,
    /// The bytes that all flow fields may hold. As it runs short, fields that nobody follows are dropped, and the
    /// others get narrower. A follower for whom there is still no room fails with
    /// [`NoRoute::OutOfMemory`](crate::NoRoute::OutOfMemory), until there is.
    pub flow_memory: usize,
    /// How many finished searches to keep for [`PathRequests::searches`](crate::PathRequests::searches).
    pub kept_searches: usize,
}

impl StampedeSettings {
    /// For the work that searches wait for. A small budget is meant to slow only them.
    pub(crate) fn upkeep_budget(&self) -> u64 {
        self.search_budget.max(Self::default().search_budget)
    }
}

impl Default for StampedeSettings {
    fn default() -> Self {
        Self { search_budget: 200_000, flow_budget: 200_000, flow_memory: 256 << 20, kept_searches: 0 }
    }
}
