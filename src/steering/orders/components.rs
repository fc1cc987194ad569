//! Where an agent is told to go.

use std::collections::VecDeque;

use bevy::{
    ecs::{entity::EntityHashSet, lifecycle::HookContext, relationship::RelationshipHookMode, world::DeferredWorld},
    prelude::*,
};

use crate::{
    grid::NavGrid,
    influence::Caution,
    requests::PathRequest,
    search::{Destination, Route, SearchOptions},
    steering::{Agent, Course},
};

/// Sends an [`Agent`] somewhere along a path of its own. Like each order, it takes the place of any other.
///
/// The agent gets a new path when an edit closes its way, makes it dear or opens a short cut, when its goal moves, and
/// when it is pushed far off. Its [`Course`] shows the one that it is on.
/// This stays on the agent after it has arrived; remove it to stop the agent.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// # let player = Entity::PLACEHOLDER;
/// let patrol = MoveTo::point(vec2(10.0, 0.0)).then(vec2(10.0, 10.0)).then(vec2(0.0, 0.0));
/// let chase = MoveTo::entity(player).within(1.5).partial();
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[component(on_add = replace::<Self, (FollowFlow, FollowRoute, Steer)>, on_remove = drop_course)]
#[reflect(Component, Default)]
#[require(Agent, Course)]
pub struct MoveTo {
    /// Where it is going.
    #[entities]
    pub to: Destination,
    /// Where it goes after that. Each moves into `to` when the one before has been reached, so
    /// one that cannot be holds up the rest, unless the order is [`partial`](Self::partial).
    #[entities]
    pub queue: VecDeque<Destination>,
    /// How to search. By default routes are any-angle, and the agent's own obstacle is ignored.
    #[entities]
    pub options: SearchOptions,
    /// Influence to keep away from.
    pub caution: Option<Caution>,
    /// The priority of its requests; higher goes first.
    pub priority: i32,
}

/// To no place, which fails until [`to`](Self::to) is set.
impl Default for MoveTo {
    fn default() -> Self {
        Self::new(Destination::default())
    }
}

impl MoveTo {
    /// To any destination.
    pub fn new(to: impl Into<Destination>) -> Self {
        let options = SearchOptions { any_angle: true, ..default() };
        Self { to: to.into(), queue: VecDeque::new(), options, caution: None, priority: 0 }
    }

    /// To a position in world units.
    pub fn point(position: Vec2) -> Self {
        Self::new(position)
    }

    /// After an entity, which may move; next to it, if it is an [`Obstacle`](crate::Obstacle).
    pub fn entity(entity: Entity) -> Self {
        Self::new(entity)
    }

    /// Makes it enough to come within a radius of the destination given last.
    pub fn within(mut self, radius: f32) -> Self {
        self.queue.back_mut().unwrap_or(&mut self.to).radius = radius;
        self
    }

    /// Queues one more destination.
    pub fn then(mut self, next: impl Into<Destination>) -> Self {
        self.queue.push_back(next.into());
        self
    }

    /// See [`SearchOptions::partial`].
    pub fn partial(mut self) -> Self {
        self.options.partial = true;
        self
    }

    /// Keeps away from the other side's influence.
    pub fn cautious(self, caution: Caution) -> Self {
        Self { caution: Some(caution), ..self }
    }
}

/// Sends an [`Agent`] along a route of the game's own, from its first waypoint to its last.
///
/// The agent takes no short cuts. Where it cannot follow a leg, it finds its own way to the next open waypoint.
/// To have it walk the route again, insert this again after it has arrived.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// let lap = FollowRoute(Route::through([ivec2(0, 0), ivec2(9, 0), ivec2(9, 9), ivec2(0, 0)]));
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[component(immutable, on_add = replace::<Self, (MoveTo, FollowFlow, Steer)>, on_remove = drop_course)]
#[reflect(Component, Default)]
#[require(Agent, Course)]
pub struct FollowRoute(#[entities] pub Route);

/// Has an [`Agent`] go at a velocity, in world units a second, such as that of a player's stick.
///
/// It still keeps to its top speed, avoids others and slides along walls. It ends in no event.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[component(on_add = replace::<Self, (MoveTo, FollowFlow, FollowRoute)>)]
#[reflect(Component, Default)]
#[require(Agent)]
pub struct Steer(pub Vec2);

/// Sends an [`Agent`] along the field of the [`FlowGoal`](crate::FlowGoal) on this entity.
///
/// It is a relationship. When the goal is despawned Bevy removes it, and the agent fails with
/// [`NoRoute::GoalGone`](crate::NoRoute::GoalGone).
#[derive(Component, FromTemplate, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[relationship(relationship_target = FlowFollowers, allow_self_referential)]
// Sparse, so that a goal's despawning does not move each follower to another table.
#[component(storage = "SparseSet", on_add = replace::<Self, (MoveTo, FollowRoute, Steer)>, on_insert = list_follower)]
#[reflect(Component)]
#[require(Agent)]
pub struct FollowFlow(pub Entity);

/// The agents whose [`FollowFlow`] names this entity. Its fields stay up to date while it has any.
#[derive(Component, Debug, Default, Reflect)]
#[relationship_target(relationship = FollowFlow)]
#[reflect(Component, Default)]
// A set, since a horde's members die in any order.
pub struct FlowFollowers(EntityHashSet);

/// Has an agent with [`FollowFlow`] stay between two distances from the goal, in world units.
///
/// They are measured along its field, so dear ground and walls to break count as far. Beside
/// a [`MoveTo`] it does nothing, and a warning says so. To stop at a range in a straight line, such as a bow's, use
/// [`MoveTo::within`] or [`FlowGoal::within`](crate::FlowGoal::within).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// # let player = Entity::PLACEHOLDER;
/// let skirmisher = (FollowFlow(player), KeepDistance { min: 5.0, max: 8.0 });
/// let sheep = (FollowFlow(player), KeepDistance::FLEE);
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct KeepDistance {
    /// Nearer than this, it backs away.
    pub min: f32,
    /// Further than this, it closes in.
    pub max: f32,
}

impl KeepDistance {
    /// Runs from the goal for as long as it can get further.
    pub const FLEE: Self = Self { min: f32::INFINITY, max: f32::INFINITY };
}

fn replace<Own: Component, Others: Bundle>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let agent = world.entity(entity);
    let orders = [
        agent.contains::<MoveTo>(),
        agent.contains::<FollowRoute>(),
        agent.contains::<FollowFlow>(),
        agent.contains::<Steer>(),
    ];
    if orders.into_iter().filter(|has| *has).count() > 1 {
        // Of two that come in one bundle, one stays.
        world.commands().entity(entity).queue_silenced(|mut agent: EntityWorldMut| {
            if agent.contains::<Own>() {
                agent.remove::<Others>();
            }
        });
    }
}

fn drop_course(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().entity(entity).queue_silenced(|mut agent: EntityWorldMut| {
        // The game may have given a new order since.
        if !agent.contains::<MoveTo>() && !agent.contains::<FollowRoute>() {
            agent.remove::<Course>();
        }
    });
}

fn list_follower(mut world: DeferredWorld, context @ HookContext { entity, .. }: HookContext) {
    let Some(&FollowFlow(goal)) = world.get(entity) else { return };
    // A scene skips the relationship's own hooks, and may not list the goal's followers.
    if matches!(context.relationship_hook_mode, RelationshipHookMode::Skip) {
        world.commands().entity(goal).queue_silenced(move |mut goal: EntityWorldMut| {
            goal.entry::<FlowFollowers>().or_default().get_mut().0.insert(entity);
        });
    }
}

/// Warns of settings that an agent would ignore. Once is enough, though a whole army may have them.
pub fn warn_of_ignored(
    inserted: On<Insert, (MoveTo, KeepDistance, PathRequest)>,
    agents: Query<(&Agent, Has<MoveTo>, Has<KeepDistance>, Option<&PathRequest>)>,
    grid: If<Res<NavGrid>>,
    (mut warned_of_distance, mut warned_of_mover): (Local<bool>, Local<bool>),
) {
    let entity = inserted.entity;
    let Ok((agent, on_path, keeps_distance, request)) = agents.get(entity) else { return };
    if on_path && keeps_distance && !*warned_of_distance {
        *warned_of_distance = true;
        warn!("{entity} has `KeepDistance`, which needs `FollowFlow`; for a `MoveTo`, use `MoveTo::within`");
    }
    let mover = agent.mover(&grid.mapping);
    if request.is_some_and(|request| request.mover == default() && request.mover != mover) && !*warned_of_mover {
        *warned_of_mover = true;
        warn!(
            "{entity} asks for a path of the default mover, though its `Agent` is a {mover:?}; set `PathRequest::mover`"
        );
    }
}
