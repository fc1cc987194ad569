//! Which agents' entities must be looked at.
//!
//! Change detection and observers only say where to look. What the crowd holds follows from the components' values,
//! so to touch one changes nothing.

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    math::Affine3A,
    prelude::*,
};

use super::{FollowFlow, FollowRoute, KeepDistance, MoveTo, Steer};
use crate::{
    disabling::Toggled,
    grid::{Obstacle, WorldPositions},
    steering::Agent,
};

/// Joins an entity to its agent in the crowd.
#[derive(Component, Default)]
// Scenes and clones leave it out, and get a fresh one with their `Agent`.
#[component(clone_behavior = Ignore, on_add = count_in)]
pub struct Member {
    /// Counts up as agents are spawned. Wherever they must take turns, this is the order.
    pub(super) serial: u32,
    /// Its number in the crowd, while it is there.
    pub number: Option<u32>,
    /// Whether an order has been inserted since it was last looked at.
    pub(super) is_renewed: bool,
    /// Whether its [`FollowFlow`] went with the goal that it named.
    pub(super) has_lost_goal: bool,
    pub frame: Option<Box<Frame>>,
}

/// Between the space of an agent's parent and the world.
pub struct Frame {
    pub to_world: Affine3A,
    pub to_parent: Affine3A,
    /// The translation that the agent was last known to have.
    pub translation: Vec3,
}

impl Frame {
    pub(super) fn new(to_world: Affine3A) -> Self {
        Self { to_world, to_parent: to_world.inverse(), translation: Vec3::NAN }
    }
}

#[derive(Resource, Default)]
pub struct Roster {
    serials: u32,
    pub(super) syncs: u64,
    pub touched: Vec<Entity>,
}

fn count_in(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(mut roster) = world.get_resource_mut::<Roster>() else { return };
    roster.serials = roster.serials.wrapping_add(1);
    let serial = roster.serials;
    world.get_mut::<Member>(entity).into_iter().for_each(|mut member| member.serial = serial);
}

type Orders = (MoveTo, FollowFlow, FollowRoute, Steer);
/// The other components that bear on an agent.
type Bearing = (Agent, KeepDistance, Obstacle, ChildOf);

pub fn observe_agents(app: &mut App) {
    app.add_observer(|inserted: On<Insert, Bearing>, world: DeferredWorld| touch(world, inserted.entity, |_| {}))
        .add_observer(|removed: On<Remove, (Bearing, Orders)>, world: DeferredWorld| {
            touch(world, removed.entity, |_| {})
        })
        .add_observer(|toggled: On<Toggled>, world: DeferredWorld| touch(world, toggled.entity, |_| {}))
        .add_observer(|inserted: On<Insert, Orders>, world: DeferredWorld| {
            touch(world, inserted.entity, |member| (member.is_renewed, member.has_lost_goal) = (true, false));
        })
        .add_observer(|removed: On<Remove, FollowFlow>, world: DeferredWorld| {
            let is_lost = world.get::<FollowFlow>(removed.entity).is_some_and(|goal| world.get_entity(goal.0).is_err());
            touch(world, removed.entity, |member| member.has_lost_goal = is_lost);
        });
}

fn touch(mut world: DeferredWorld, entity: Entity, note: impl FnOnce(&mut Member)) {
    if let Some(mut member) = world.get_mut::<Member>(entity) {
        note(&mut member);
        world.resource_mut::<Roster>().touched.push(entity);
    }
}

type Written = Or<(Changed<Agent>, Changed<MoveTo>, Changed<KeepDistance>, Changed<Steer>)>;

pub fn notice_changes(
    mut roster: ResMut<Roster>,
    written: Query<Entity, (With<Member>, Written)>,
    children: Query<(Entity, &ChildOf, &Member), With<Agent>>,
    positions: WorldPositions,
) {
    roster.touched.extend(&written);
    // A level's agents often share one parent.
    let mut last = None;
    for (entity, child, member) in &children {
        let known = last.filter(|(parent, _)| *parent == child.parent());
        let (_, now) = *last.insert(known.unwrap_or_else(|| (child.parent(), positions.transform(child.parent()))));
        if now.map(|parent| parent.affine()) != member.frame.as_ref().map(|frame| frame.to_world) {
            roster.touched.push(entity);
        }
    }
}
