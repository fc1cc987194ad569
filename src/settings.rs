//! What a game can tune.

use bevy::prelude::*;

/// How much each tick may do, and how much memory may be kept. Change it at any time.
#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct StampedeSettings {
    /// The units of [work](crate::Budget) that all searches share each tick. The default takes
    /// 2 to 4 ms of one core when it is used up. At 0, searches pause. Agents' detours round each other may take a
    /// quarter as much again.
    pub search_budget: u64,
    /// The same for all flow fields.
    pub flow_budget: u64,
    /// The bytes that all flow fields may hold. Past it, fields that nobody follows are dropped,
    /// and then the others stop growing.
    pub flow_memory: usize,
    /// How many finished searches to keep for [`PathRequests::searches`](crate::PathRequests::searches).
    pub kept_searches: usize,
}

impl Default for StampedeSettings {
    fn default() -> Self {
        Self { search_budget: 200_000, flow_budget: 200_000, flow_memory: 256 << 20, kept_searches: 0 }
    }
}
