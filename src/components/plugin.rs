//! Repairs the hierarchy each tick.

use bevy::prelude::*;

use super::ChunkComponents;
use crate::{
    grid::NavGrid,
    schedule::{StampedeSystems, tick_schedule},
    settings::StampedeSettings,
};

/// Repairs the [`ChunkComponents`] each tick.
#[derive(Default)]
pub struct ComponentsPlugin;

impl Plugin for ComponentsPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        app.add_systems(tick, repair.in_set(StampedeSystems::Repair));
    }
}

fn repair(grid: Res<NavGrid>, settings: Res<StampedeSettings>, mut components: ResMut<ChunkComponents>) {
    components.begin_tick(&grid, settings.upkeep_budget());
}
