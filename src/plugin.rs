//! The plugin group.

use bevy::{app::PluginGroupBuilder, ecs::schedule::ScheduleLabel, prelude::*};

use crate::{
    components::ComponentsPlugin,
    flow::FlowPlugin,
    grid::{GridPlugin, NavGrid},
    influence::InfluencePlugin,
    requests::RequestsPlugin,
    schedule::{StampedeSystems, Tick, TickSchedule},
    settings::StampedeSettings,
    steering::SteeringPlugin,
};

/// Everything but the overlays. It needs no more than `MinimalPlugins`.
///
/// It adds the [`NavGrid`]. A game may replace that between levels; while it is removed, all waits.
///
/// By default it runs in `PostUpdate`, before transforms propagate: what a game does in `Update`
/// counts in the same frame, and agents move smoothly at any frame rate.
pub struct StampedePlugins(Tick);

impl StampedePlugins {
    /// Runs in another schedule, such as `FixedPostUpdate` for a lockstep game.
    pub fn new(schedule: impl ScheduleLabel) -> Self {
        Self(schedule.intern())
    }
}

impl Default for StampedePlugins {
    fn default() -> Self {
        Self::new(PostUpdate)
    }
}

impl PluginGroup for StampedePlugins {
    fn build(self) -> PluginGroupBuilder {
        let group = PluginGroupBuilder::start::<Self>()
            .add(SchedulePlugin(self.0))
            .add(GridPlugin(self.0))
            .add(ComponentsPlugin(self.0))
            .add(InfluencePlugin(self.0))
            .add(RequestsPlugin(self.0))
            .add(FlowPlugin(self.0))
            .add(SteeringPlugin(self.0));
        #[cfg(feature = "tilemap")]
        let group = group.add(crate::tilemap::MirrorPlugin(self.0));
        group
    }
}

/// Puts the parts of a tick in order.
pub(crate) struct SchedulePlugin(pub Tick);

impl Plugin for SchedulePlugin {
    fn build(&self, app: &mut App) {
        use StampedeSystems::{Flow, Influence, Obstacles, Planning, Repair, Requests, Steering};
        let parts = (Obstacles, Repair, Influence, Planning, Requests, Flow, Steering);
        app.init_resource::<StampedeSettings>()
            .insert_resource(TickSchedule(self.0))
            .register_type::<StampedeSettings>()
            .configure_sets(
                self.0,
                parts.chain().distributive_run_if(resource_exists::<NavGrid>).before(TransformSystems::Propagate),
            );
    }
}
