//! What the game does to agents. While it does nothing and all rest, steering sleeps.

use bevy::{ecs::world::DeferredWorld, prelude::*};

use super::{
    Agent, AgentMotion, Course, FollowFlow, KeepDistance, MoveTo, agent::DecisionState, body::Body, course::Need,
    frame::follow_parents, ranks::note_loss, step::DECISION_TICKS, stride::Plan,
};
use crate::{
    clock::Clock,
    disabling::Toggled,
    flow::FlowFields,
    grid::{NavGrid, Revision, WorldPositions},
    requests::{Path, PathFailure},
};

#[derive(Resource, Default)]
pub(super) struct Sleep {
    /// For how many more ticks steering must run.
    ticks: u32,
    /// The grid and the fields, as of the last tick on which it ran.
    pub grid_seen: Revision,
    fields_seen: u64,
}

impl Sleep {
    /// Long enough for every agent to decide again.
    const AWAKE: u32 = 2 * DECISION_TICKS;

    pub fn end_tick(&mut self, restless: bool, grid: &NavGrid, fields: &FlowFields) {
        self.ticks = if restless { Self::AWAKE } else { self.ticks - 1 };
        self.grid_seen = grid.revision();
        self.fields_seen = fields.version;
    }
}

pub(super) fn is_awake(sleep: Res<Sleep>, clock: Res<Clock>) -> bool {
    sleep.ticks > 0 && !clock.delta.is_zero()
}

// These observers reach agents through the world, since a query would miss those that are disabled.

/// Has an agent decide at once when it gains or loses one of some components.
pub(super) fn redecide<E: EntityEvent, B: Bundle>(event: On<E, B>, mut world: DeferredWorld) {
    if let Some(mut plan) = world.get_mut::<Plan>(event.event_target()) {
        plan.steady = false;
        world.resource_mut::<Sleep>().ticks = Sleep::AWAKE;
    }
}

/// Each order ends in an event, even one that the agent has carried out already.
pub(super) fn note_order(inserted: On<Insert, (MoveTo, FollowFlow)>, mut world: DeferredWorld) {
    if let Some(mut state) = world.get_mut::<DecisionState>(inserted.entity) {
        state.reordered = true;
        state.goal_despawned = false;
    }
    if let Some(mut course) = world.get_mut::<Course>(inserted.entity) {
        course.order_unseen = true;
    }
}

/// An agent that is disabled leaves the crowd, and misses its neighbours, edits, and perhaps an answer.
pub(super) fn start_afresh(toggled: On<Toggled>, mut world: DeferredWorld) {
    note_loss(&mut world, toggled.entity);
    if let Some(mut body) = world.get_mut::<Body>(toggled.entity) {
        *body = Body::default();
    }
    if let Some(mut course) = world.get_mut::<Course>(toggled.entity) {
        let missed = std::mem::take(&mut course.pending);
        course.want(missed.max(Need::Fresh));
    }
    redecide(toggled, world);
}

/// What changes in place. Components that can only be inserted come through [`redecide`].
type Touched =
    Or<(Changed<Agent>, Changed<Transform>, Changed<MoveTo>, Added<Path>, Added<PathFailure>, Changed<KeepDistance>)>;

pub(super) fn notice_changes(
    mut sleep: ResMut<Sleep>,
    (grid, fields): (Res<NavGrid>, Res<FlowFields>),
    touched: Query<(), (With<Agent>, Touched)>,
    motions: Query<&AgentMotion, Changed<AgentMotion>>,
    (mut children, positions): (Query<(&ChildOf, &mut DecisionState)>, WorldPositions),
) {
    let carried = follow_parents(&mut children, &positions);
    let stirred = carried || sleep.grid_seen != grid.revision() || sleep.fields_seen != fields.version;
    // The scans are spared while it is wide awake anyway.
    let scan = || !touched.is_empty() || motions.iter().any(|motion| motion.knock != Vec2::ZERO);
    if stirred || (sleep.ticks < Sleep::AWAKE && scan()) {
        sleep.ticks = Sleep::AWAKE;
    }
}
