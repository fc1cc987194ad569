//! The systems that move agents.

use bevy::{ecs::batching::BatchingStrategy, prelude::*, utils::Parallel};

use super::{
    Agent, AgentMotion, AgentStatus, Crowd, FollowFlow, KeepDistance, MoveTo,
    crowd::Presence,
    events::Report,
    planning,
    step::{Edited, Stage, THINK_TICKS, Walker, step},
    stride::Slice,
    watch::Watchers,
};
use crate::{
    components::TileSet,
    flow::FlowFields,
    grid::{NavGrid, Revision},
    requests::{Path, PathFailure},
    rules::Mover,
    schedule::{StampedeSystems, Tick},
    table::Table,
};

pub(crate) struct SteeringPlugin(pub Tick);

impl Plugin for SteeringPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Crowd>()
            .init_resource::<Watchers>()
            .init_resource::<Unrest>()
            .register_type::<(Agent, AgentStatus, AgentMotion, MoveTo, FollowFlow, KeepDistance)>()
            .add_observer(stir)
            .add_systems(
                self.0,
                (planning::heed_edits, planning::ask, count_followers).chain().in_set(StampedeSystems::Planning),
            )
            .add_systems(
                self.0,
                (
                    planning::adopt,
                    notice_changes,
                    (walk, gather).chain().run_if(|unrest: Res<Unrest>| unrest.ticks > 0),
                )
                    .chain()
                    .in_set(StampedeSystems::Steering),
            );
    }
}

/// Lets steering sleep while all agents rest and nothing happens to them.
#[derive(Resource, Default)]
struct Unrest {
    /// For how many more ticks it must run.
    ticks: u32,
    seen: (Revision, u64),
}

impl Unrest {
    /// Long enough for every agent to think again.
    fn stir(&mut self) {
        self.ticks = 2 * THINK_TICKS;
    }
}

fn stir(_: On<Remove, (Agent, MoveTo, FollowFlow, KeepDistance)>, mut unrest: ResMut<Unrest>) {
    unrest.stir();
}

type Touched = Or<(
    Changed<Agent>,
    Changed<Transform>,
    Changed<MoveTo>,
    Added<Path>,
    Added<PathFailure>,
    Changed<FollowFlow>,
    Changed<KeepDistance>,
)>;

fn notice_changes(
    mut unrest: ResMut<Unrest>,
    (grid, fields): (Res<NavGrid>, Res<FlowFields>),
    touched: Query<(), (With<Agent>, Touched)>,
    motions: Query<&AgentMotion, Changed<AgentMotion>>,
) {
    let now = (grid.revision(), fields.version);
    let knocked = || motions.iter().any(|motion| motion.knock != Vec2::ZERO);
    if std::mem::replace(&mut unrest.seen, now) != now
        || unrest.ticks == 2 * THINK_TICKS
        || !touched.is_empty()
        || knocked()
    {
        unrest.stir();
    }
}

/// Tells fields that they are followed, and those that begin afresh where their followers stand.
fn count_followers(
    grid: Res<NavGrid>,
    mut fields: ResMut<FlowFields>,
    agents: Query<(&Agent, &Transform, &FollowFlow)>,
) {
    let census = fields.needs_census(&grid);
    if !census && !fields.is_roll_call() {
        return;
    }
    let mut followers: Table<(Entity, Mover), TileSet> = default();
    for (agent, transform, follow) in &agents {
        let mover = agent.mover(&grid.mapping);
        let number = followers.entry((follow.0, mover), default);
        if census {
            followers[number].insert(grid.mapping.tile_for(mover, grid.mapping.position(transform.translation)));
        }
    }
    for ((goal, mover), tiles) in followers.iter() {
        if let Some(entry) = fields.follow(goal, mover).filter(|entry| entry.field.needs_census(&grid)) {
            entry.field.want_all(tiles);
        }
    }
}

/// Finds out what each agent will feel of the others in the next tick.
fn gather(grid: Res<NavGrid>, mut crowd: ResMut<Crowd>, mut agents: Query<(Entity, &mut Presence), With<Agent>>) {
    crowd.clear(grid.mapping);
    agents.iter_mut().for_each(|(entity, mut presence)| {
        let presence = presence.bypass_change_detection();
        presence.number = if presence.body.radius > 0.0 { crowd.add(entity, presence.body) } else { u32::MAX };
    });
    crowd.sort();
    crowd.feel();
}

fn walk(
    mut commands: Commands,
    (time, grid, crowd): (Res<Time>, Res<NavGrid>, Res<Crowd>),
    (mut fields, mut unrest): (ResMut<FlowFields>, ResMut<Unrest>),
    (mut reports, mut tick, mut seen): (Local<Parallel<Vec<((u32, Entity), Report)>>>, Local<u32>, Local<Revision>),
    mut walkers: Query<Walker>,
) {
    if time.delta().is_zero() {
        return;
    }
    *tick = tick.wrapping_add(1);
    let seconds = time.delta_secs();
    let stage = Stage {
        grid: &grid,
        fields: &fields,
        edited: Edited::since(&grid, std::mem::replace(&mut *seen, grid.revision())),
        slice: Slice { seconds, per_unit: 1.0 / grid.mapping.tile_size(), yielding: (seconds * 60.0).min(1.0) },
        tick: *tick,
        reports: &reports,
        restless: default(),
    };
    walkers
        .par_iter_mut()
        .batching_strategy(BatchingStrategy::new().min_batch_size(512).batches_per_thread(8))
        .for_each(|mut walker| {
            let contact = crowd
                .places
                .get(walker.presence.number as usize)
                .map_or_else(default, |&place| crowd.contacts[place as usize]);
            step(&stage, &mut walker, contact);
        });
    if stage.restless.into_inner() {
        unrest.stir()
    } else {
        unrest.ticks -= 1
    }

    // Threads finish in any order, and the game must not see that.
    let mut all = Vec::new();
    reports.drain_into(&mut all);
    all.sort_by_key(|(agent, _)| *agent);
    for (_, report) in all {
        match report {
            Report::Arrived(event) => commands.trigger(event),
            Report::Failed(event) => commands.trigger(event),
            Report::Link(event) => commands.trigger(event),
            Report::Obstructed(event) => commands.trigger(event),
            Report::Wants(goal, mover, tile) => {
                fields.follow(goal, mover).into_iter().for_each(|entry| entry.field.want(tile))
            }
        }
    }
}
