//! The plugin group.

use bevy::{
    app::PluginGroupBuilder,
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
};

use crate::{
    clock::{Clock, advance_clock},
    components::{ChunkComponents, ComponentsPlugin},
    disabling::{Observed, observe_disabling},
    flow::{FlowFields, FlowPlugin},
    grid::{GridPlugin, NavGrid, log_mapping},
    influence::{InfluenceMaps, InfluencePlugin},
    requests::{PathRequests, RequestsPlugin},
    schedule::{BeginTick, StampedeSystems, TickSchedule},
    settings::StampedeSettings,
    steering::{Crowd, SteeringPlugin},
};

/// Everything but the overlays. It needs no more than `MinimalPlugins`.
///
/// It adds the [`NavGrid`]. A game may replace that between levels. While it or another of the
/// crate's resources is out of the world, all waits.
///
/// Any plugin of the group but [`SchedulePlugin`] can be left out:
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::{prelude::*, steering::SteeringPlugin};
/// App::new().add_plugins((MinimalPlugins, StampedePlugins::default().build().disable::<SteeringPlugin>())).update();
/// ```
///
/// By default it runs in `PostUpdate`, before transforms propagate: what a game does in `Update`
/// counts in the same frame, and agents move smoothly at any frame rate.
pub struct StampedePlugins(InternedScheduleLabel);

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
            .add(GridPlugin)
            .add(ComponentsPlugin)
            .add(InfluencePlugin)
            .add(RequestsPlugin)
            .add(FlowPlugin)
            .add(SteeringPlugin);
        #[cfg(feature = "tilemap")]
        let group = group.add(crate::tilemap::NavTilemapPlugin);
        group
    }
}

/// Adds the resources, keeps the time, and puts the parts of a tick in order. The others need it.
pub struct SchedulePlugin(InternedScheduleLabel);

impl Plugin for SchedulePlugin {
    fn build(&self, app: &mut App) {
        use StampedeSystems::{Flow, Influence, Obstacles, Planning, Repair, Requests, Steering};
        let parts = (BeginTick, Obstacles, Repair, Influence, Planning, Requests, Flow, Steering);
        app.insert_resource(TickSchedule(self.0))
            .init_resource::<StampedeSettings>()
            .init_resource::<Clock>()
            .init_resource::<Observed>()
            .init_resource::<NavGrid>()
            .init_resource::<ChunkComponents>()
            .init_resource::<InfluenceMaps>()
            .init_resource::<PathRequests>()
            .init_resource::<FlowFields>()
            .init_resource::<Crowd>()
            .register_type::<(StampedeSettings, Transform, GlobalTransform, TransformTreeChanged)>()
            .configure_sets(
                self.0,
                parts.chain().distributive_run_if(has_resources).before(TransformSystems::Propagate),
            )
            .add_systems(self.0, (advance_clock, observe_disabling, log_mapping).in_set(BeginTick));
    }
}

pub(crate) fn has_resources(
    world: (Option<Res<NavGrid>>, Option<Res<ChunkComponents>>, Option<Res<InfluenceMaps>>),
    work: (Option<Res<PathRequests>>, Option<Res<FlowFields>>, Option<Res<Crowd>>, Option<Res<StampedeSettings>>),
) -> bool {
    matches!((world, work), ((Some(_), Some(_), Some(_)), (Some(_), Some(_), Some(_), Some(_))))
}
