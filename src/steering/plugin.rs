//! The systems of a tick, in their order.

use bevy::prelude::*;

use super::{
    Agent, AgentMotion, AgentStatus, Arrived, Course, Crowd, FlowFollowers, FollowFlow, FollowRoute, KeepDistance,
    LinkReached, MoveFailed, MoveTo, Obstructed, Steer, Stuck,
    orders::{
        Detours, Edits, Member, Openings, Roster, Snapshots, Watchers, adopt_routes, ask_for_routes, find_detours,
        heed_edits, locate, notice_changes, observe_agents, take_orders, track_targets, use_fields, wake_followers,
        warn_of_ignored,
    },
    report::{ShownAgents, show_motion, tell_game},
};
use crate::{
    clock::Clock,
    flow::{FlowFields, track_goals},
    grid::NavGrid,
    schedule::{StampedeSystems, tick_schedule},
};

/// Moves [`Agent`]s.
#[derive(Default)]
pub struct SteeringPlugin;

impl Plugin for SteeringPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        let planning = (notice_changes, track_targets, take_orders, heed_edits, ask_for_routes, use_fields);
        // Observers of the answers in between may have given orders.
        let steering = (take_orders, adopt_routes, wake_followers, find_detours, walk, tell_game);
        observe_agents(app);
        app.init_resource::<Roster>()
            .init_resource::<Watchers>()
            .init_resource::<Edits>()
            .init_resource::<Openings>()
            .init_resource::<Snapshots>()
            .init_resource::<Detours>()
            .add_message::<Arrived>()
            .add_message::<MoveFailed>()
            .add_message::<Stuck>()
            .add_message::<LinkReached>()
            .add_message::<Obstructed>()
            .register_type::<(Agent, AgentStatus, AgentMotion, Course)>()
            .register_type::<(MoveTo, FollowRoute, FollowFlow, FlowFollowers, KeepDistance, Steer)>()
            .add_observer(warn_of_ignored)
            .add_systems(tick, planning.chain().after(track_goals).in_set(StampedeSystems::Planning))
            .add_systems(tick, steering.chain().in_set(StampedeSystems::Steering));
    }
}

type Moved<'w, 's> = Query<
    'w,
    's,
    (&'static mut Member, &'static Agent, &'static Transform, &'static mut AgentMotion),
    Or<(Changed<Transform>, Changed<AgentMotion>)>,
>;

/// One system reads and writes transforms, so that it does not see its own moves as the game's.
fn walk(
    (clock, grid, fields): (Res<Clock>, Res<NavGrid>, Res<FlowFields>),
    mut crowd: ResMut<Crowd>,
    mut agents: ParamSet<(Moved, ShownAgents)>,
) {
    for (mut member, agent, transform, mut motion) in &mut agents.p0() {
        let Some(place) = member.number.and_then(|number| crowd.place(number)) else { continue };
        locate(&mut crowd, place, (&mut member, agent), transform.translation);
        if motion.knock != Vec2::ZERO {
            let knock = grid.mapping.vector_to_tiles(std::mem::take(&mut motion.bypass_change_detection().knock));
            crowd.knock(place, knock);
        }
    }
    if !clock.delta.is_zero() {
        crowd.tick(&grid, &fields, clock.delta);
        show_motion(&crowd, &mut agents.p1(), clock.delta.as_secs_f32());
    }
}
