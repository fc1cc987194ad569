//! Repairs the abstract graphs each tick.

use bevy::prelude::*;

use super::ChunkComponents;
use crate::{
    grid::NavGrid,
    schedule::{StampedeSystems, Tick},
};

pub(crate) struct ComponentsPlugin(pub Tick);

impl Plugin for ComponentsPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<ChunkComponents>().add_systems(self.0, repair.in_set(StampedeSystems::Repair));
    }
}

fn repair(grid: Res<NavGrid>, mut components: ResMut<ChunkComponents>) {
    components.repair(&grid);
}
