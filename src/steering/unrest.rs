//! What the game does to agents. While it does nothing and all rest, steering sleeps.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{
    Agent, AgentMotion, Course, FollowFlow, KeepDistance, MoveTo, agent::Mind, body::Body, course::Need,
    frame::follow_parents, step::THINK_TICKS, stride::Plan,
};
use crate::{
    flow::FlowFields,
    grid::{NavGrid, Revision, TileMapping, Whereabouts},
    requests::{Path, PathFailure},
};

#[derive(Resource, Default)]
pub(super) struct Unrest {
    /// For how many more ticks it must run.
    ticks: u32,
    seen: (Revision, TileMapping, u64),
}

impl Unrest {
    /// Long enough for every agent to think again.
    const AWAKE: u32 = 2 * THINK_TICKS;

    pub fn end_tick(&mut self, restless: bool) {
        self.ticks = if restless { Self::AWAKE } else { self.ticks - 1 };
    }
}

pub(super) fn is_awake(unrest: Res<Unrest>, time: Res<Time>) -> bool {
    unrest.ticks > 0 && !time.delta().is_zero()
}

/// Has an agent think at once when it gains or loses one of some components.
pub(super) fn rethink<E: EntityEvent, B: Bundle>(
    event: On<E, B>,
    mut plans: Query<&mut Plan, Allow<Disabled>>,
    mut unrest: ResMut<Unrest>,
) {
    if let Ok(mut plan) = plans.get_mut(event.event_target()) {
        (plan.steady, unrest.ticks) = (false, Unrest::AWAKE);
    }
}

/// Each order ends in an event, even one that the agent has carried out already.
pub(super) fn note_order(
    inserted: On<Insert, (MoveTo, FollowFlow)>,
    mut agents: Query<(&mut Mind, Option<&mut Course>), Allow<Disabled>>,
) {
    if let Ok((mut mind, course)) = agents.get_mut(inserted.entity) {
        mind.reordered = true;
        course.into_iter().for_each(|mut course| course.order_unseen = true);
    }
}

/// An agent that is enabled again has missed its neighbours, edits, and perhaps an answer.
pub(super) fn catch_up(
    enabled: On<Remove, Disabled>,
    mut agents: Query<(&mut Body, Option<&mut Course>), Allow<Disabled>>,
) {
    if let Ok((mut body, course)) = agents.get_mut(enabled.entity) {
        *body = Body::default();
        if let Some(mut course) = course {
            let missed = std::mem::take(&mut course.pending);
            course.want(missed.max(Need::Fresh));
        }
    }
}

/// What changes in place. Components that can only be inserted come through [`rethink`].
type Touched =
    Or<(Changed<Agent>, Changed<Transform>, Changed<MoveTo>, Added<Path>, Added<PathFailure>, Changed<KeepDistance>)>;

pub(super) fn notice_changes(
    mut unrest: ResMut<Unrest>,
    (grid, fields): (Res<NavGrid>, Res<FlowFields>),
    touched: Query<(), (With<Agent>, Touched)>,
    motions: Query<&AgentMotion, Changed<AgentMotion>>,
    (mut children, whereabouts): (Query<(&ChildOf, &mut Mind)>, Whereabouts),
) {
    let now = (grid.revision(), grid.mapping, fields.version);
    let stirred = follow_parents(&mut children, &whereabouts) | (std::mem::replace(&mut unrest.seen, now) != now);
    // The scans are spared while it is wide awake anyway.
    let scan = || !touched.is_empty() || motions.iter().any(|motion| motion.knock != Vec2::ZERO);
    if stirred || (unrest.ticks < Unrest::AWAKE && scan()) {
        unrest.ticks = Unrest::AWAKE;
    }
}
