//! Which agents' entities must be looked at.
//!
//! Change detection and observers only say where to look. What the crowd holds follows from the components' values,
//! so to touch one changes nothing.

use std::collections::VecDeque;

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    math::Affine3A,
    prelude::*,
};

use super::{FollowFlow, FollowRoute, KeepDistance, MoveTo, Steer};
use crate::{
    disabling::Toggled,
    grid::{Obstacle, WorldPositions},
    settings::StampedeSettings,
    steering::{Agent, Crowd},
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
    pub is_renewed: bool,
    /// Whether one has been inserted or removed; and whether it waits for its turn to have that taken in.
    pub(super) has_other_order: bool,
    pub is_in_line: bool,
    /// Whether its [`FollowFlow`] went with the goal that it named.
    pub has_lost_goal: bool,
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
    /// Those whose orders wait to be taken in; how many more may be in this tick; and how many have been given in it.
    pub(super) line: VecDeque<Entity>,
    pub(super) turns: usize,
    pub(super) orders: usize,
    /// Whether those of the tick before were too many too.
    was_busy: bool,
}

impl Roster {
    /// Units of work to take in an order, and to act on it.
    const ORDER_WORK: u64 = 100;
    /// A burst of orders is spread over at most so many ticks.
    const MOST_TICKS: usize = 8;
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
        .add_observer(|removed: On<Remove, Bearing>, world: DeferredWorld| touch(world, removed.entity, |_| {}))
        .add_observer(|toggled: On<Toggled>, world: DeferredWorld| touch(world, toggled.entity, |_| {}))
        .add_observer(|inserted: On<Insert, Orders>, world: DeferredWorld| {
            touch(world, inserted.entity, |member| {
                (member.has_other_order, member.is_renewed, member.has_lost_goal) = (true, true, false);
            });
        })
        .add_observer(|removed: On<Remove, (MoveTo, FollowRoute, Steer)>, world: DeferredWorld| {
            touch(world, removed.entity, |member| member.has_other_order = true);
        })
        .add_observer(|removed: On<Remove, FollowFlow>, world: DeferredWorld| {
            let is_lost = world.get::<FollowFlow>(removed.entity).is_some_and(|goal| world.get_entity(goal.0).is_err());
            touch(world, removed.entity, |member| (member.has_other_order, member.has_lost_goal) = (true, is_lost));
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
    (mut roster, crowd, settings): (ResMut<Roster>, Res<Crowd>, Res<StampedeSettings>),
    written: Query<Entity, (With<Member>, Written)>,
    children: Query<(Entity, &ChildOf, &Member), With<Agent>>,
    positions: WorldPositions,
) {
    // A game that gives as many orders in every tick has them all taken in.
    let turns = usize::try_from(settings.upkeep_budget() / Roster::ORDER_WORK).unwrap_or(usize::MAX);
    let steady = if roster.was_busy { roster.orders } else { 0 };
    roster.was_busy = std::mem::take(&mut roster.orders) > turns;
    roster.turns = turns.max(crowd.len() / Roster::MOST_TICKS).saturating_add(steady);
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
