//! Requests and their answers, as components and events.

use bevy::{
    ecs::{entity_disabling::Disabled, lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};

use super::{Asker, Delivery, PathRequests, Purpose, Question, Urgency};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{NavGrid, Revision, TileMapping, WorldPositions},
    influence::{Caution, InfluenceMaps},
    notify::notify,
    rules::Mover,
    schedule::{StampedeSystems, tick_schedule},
    search::{Barrier, Destination, NoRoute, Route, RouteQuery, SearchOptions},
    settings::StampedeSettings,
};

/// Asks for a path, for a game that moves things itself.
///
/// Some ticks later it is replaced by a [`Path`] or a [`PathFailure`], and [`PathFound`] or
/// [`PathFailed`] is triggered on the entity. Inserting one removes the last answer. Replacing or
/// removing it, or despawning the entity, cancels it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// fn ask(mut commands: Commands) {
///     commands.spawn(PathRequest::new(vec2(0.5, 0.5), vec2(90.5, 40.5))).observe(
///         |found: On<PathFound>, paths: Query<&Path>| {
///             if let Ok(path) = paths.get(found.entity) {
///                 info!("{:?}", path.waypoints);
///             }
///         },
///     );
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[component(immutable, on_insert = open, on_discard = cancel)]
#[reflect(Component)]
pub struct PathRequest {
    /// Where the path begins, in world units.
    pub from: Vec2,
    /// Where it ends.
    #[entities]
    pub to: Destination,
    /// Who takes it.
    pub mover: Mover,
    /// How to search.
    #[entities]
    pub options: SearchOptions,
    /// Influence to keep away from, as it is when the request is taken up.
    pub caution: Option<Caution>,
    /// "What if": a rectangle of tiles that counts as closed for this request alone.
    pub what_if: Option<IRect>,
    /// Higher goes first.
    pub priority: i32,
}

impl PathRequest {
    /// A request with default options, for a mover of one tile with the default profile.
    pub fn new(from: Vec2, to: impl Into<Destination>) -> Self {
        Self { from, to: to.into(), ..default() }
    }

    /// What it asks at this moment, in tiles. `None` if its goal is gone.
    pub(crate) fn query(
        &self,
        grid: &NavGrid,
        influence: &InfluenceMaps,
        positions: &WorldPositions,
    ) -> Option<RouteQuery> {
        let Self { from, mover, options, what_if, .. } = *self;
        let goal = self.to.goal(grid, positions, mover)?;
        let danger = self.caution.and_then(|caution| influence.danger(caution));
        Some(RouteQuery { start: grid.mapping.tile_for(mover, from), goal, mover, options, danger, what_if })
    }
}

/// The answer to a [`PathRequest`]. It was open when it was delivered.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct Path {
    /// Where the mover stands on each of the route's waypoints, in world units.
    pub waypoints: Vec<Vec2>,
    /// The same in tiles, with its cost, its links and what is in its way.
    #[entities]
    pub route: Route,
}

impl Path {
    /// A route that the game has found itself, in world units. The overlays draw it like any other.
    pub fn new(route: Route, mapping: &TileMapping, mover: Mover) -> Self {
        let waypoints = route.waypoints.iter().map(|tile| mapping.position_for(mover, *tile)).collect();
        Self { waypoints, route }
    }
}

/// The answer to a [`PathRequest`] that has no path.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
pub struct PathFailure {
    /// Why not.
    pub reason: NoRoute,
}

impl Default for PathFailure {
    fn default() -> Self {
        Self { reason: NoRoute::Unreachable }
    }
}

/// Triggered on an entity that has just been given a [`Path`], and written as a message.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathFound {
    /// The entity that asked.
    pub entity: Entity,
}

/// Triggered on an entity that has just been given a [`PathFailure`], and written as a message.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathFailed {
    /// The entity that asked.
    pub entity: Entity,
    /// Why there is no path.
    pub reason: NoRoute,
}

/// Answers [`PathRequest`]s, and the requests of agents with [`MoveTo`](crate::MoveTo).
#[derive(Default)]
pub struct RequestsPlugin;

impl Plugin for RequestsPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        app.add_message::<PathFound>()
            .add_message::<PathFailed>()
            .register_type::<(PathRequest, Path, PathFailure)>()
            .add_systems(tick, serve.in_set(StampedeSystems::Requests));
    }
}

fn open(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut requests) = world.get_resource_mut::<PathRequests>() {
        requests.open(entity);
    }
    if world.entity(entity).contains::<Path>() || world.entity(entity).contains::<PathFailure>() {
        world.commands().entity(entity).try_remove::<(Path, PathFailure)>();
    }
}

fn cancel(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut requests) = world.get_resource_mut::<PathRequests>() {
        requests.cancel(Asker::game(entity));
    }
}

/// Exclusive, so that no system edits the grid or the requests between an answer and its delivery.
fn serve(world: &mut World) -> Result {
    let (answers, revision) = world.run_system_cached(search)?;
    for answer in answers {
        deliver(world, answer, revision);
        world.flush();
    }
    Ok(())
}

fn search(
    mut queue: ResMut<PathRequests>,
    (grid, mut components): (Res<NavGrid>, ResMut<ChunkComponents>),
    (settings, influence): (Res<StampedeSettings>, Res<InfluenceMaps>),
    requests: Query<&PathRequest, Allow<Disabled>>,
    positions: WorldPositions,
) -> (Vec<Delivery>, Revision) {
    let (mut answers, mut budget) = (Vec::new(), Budget::new(settings.upkeep_budget()));
    while let Some(ticket) = queue.fresh.pop_front_if(|_| !budget.is_exhausted()) {
        let Some(request) = requests.get(ticket.asker.entity).ok().filter(|_| queue.tickets.counts(ticket)) else {
            continue;
        };
        budget.spend(Question::work(request.to.places.len()));
        match request.query(&grid, &influence, &positions) {
            Some(query) => {
                let priority = (request.priority, Urgency::New);
                let question = Question { query, priority, purpose: Purpose::Request, topic: None };
                queue.asked.push((ticket, question));
            }
            None => answers.push(Delivery {
                ticket,
                query: default(),
                result: Err(NoRoute::GoalGone),
                barrier: Barrier::default(),
                work_ratio: 0,
            }),
        }
    }
    answers.append(&mut queue.run(&grid, &mut components, &settings));
    queue.for_agents.extend(answers.extract_if(.., |answer| answer.ticket.asker.is_agent));
    (answers, grid.revision())
}

fn deliver(world: &mut World, Delivery { ticket, query, result, .. }: Delivery, revision: Revision) {
    // The observers of an earlier answer may have cancelled this request, or edited the grid.
    if !world.get_resource::<PathRequests>().is_some_and(|queue| queue.tickets.counts(ticket)) {
        return;
    }
    let holds =
        |grid: &&NavGrid| grid.revision() == revision || result.as_ref().is_ok_and(|route| route.is_open(grid, &query));
    let (entity, Some(&NavGrid { mapping, .. })) = (ticket.asker.entity, world.get_resource().filter(holds)) else {
        return world.resource_mut::<PathRequests>().open(ticket.asker.entity);
    };
    let Ok(mut asker) = world.get_entity_mut(entity) else { return };
    if asker.remove::<PathRequest>().is_despawned() {
        return;
    }
    match result {
        Ok(route) => {
            asker.insert(Path::new(route, &mapping, query.mover));
            notify(world, PathFound { entity });
        }
        Err(reason) => {
            asker.insert(PathFailure { reason });
            notify(world, PathFailed { entity, reason });
        }
    }
}
