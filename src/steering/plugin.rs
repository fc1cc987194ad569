//! The systems that move agents.

use std::sync::atomic::{AtomicBool, Ordering};

use bevy::{ecs::batching::BatchingStrategy, prelude::*, utils::Parallel};

use super::{
    Agent, AgentMotion, AgentStatus, Course, Crowd, FollowFlow, KeepDistance, MoveTo,
    crowd::{Body, Outlook},
    events::Report,
    planning,
    step::{READ_TICKS, Stage, Walker, step},
    watch::Watchers,
};
use crate::{
    components::TileSet,
    flow::FlowFields,
    grid::{NavGrid, Revision},
    rules::Mover,
    schedule::{StampedeSystems, Tick},
    table::Table,
};

/// An agent that is not going anywhere weighs this part of its mass, and so gives way.
const IDLE_MASS: f32 = 0.25;
const NO_BODY: u32 = u32::MAX;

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
                    (gather, walk).chain().run_if(|unrest: Res<Unrest>| unrest.ticks > 0),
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
    /// Long enough for every agent to read its field again.
    fn stir(&mut self) {
        self.ticks = 2 * READ_TICKS;
    }
}

fn stir(_: On<Remove, (Agent, MoveTo, FollowFlow, KeepDistance)>, mut unrest: ResMut<Unrest>) {
    unrest.stir();
}

type Touched = Or<(Changed<Agent>, Changed<Transform>, Changed<Course>, Changed<FollowFlow>, Changed<KeepDistance>)>;

fn notice_changes(
    mut unrest: ResMut<Unrest>,
    (grid, fields): (Res<NavGrid>, Res<FlowFields>),
    touched: Query<(), (With<Agent>, Touched)>,
    motions: Query<&AgentMotion, Changed<AgentMotion>>,
) {
    let now = (grid.revision(), fields.version);
    let knocked = || motions.iter().any(|motion| motion.knock != Vec2::ZERO);
    if std::mem::replace(&mut unrest.seen, now) != now
        || unrest.ticks == 2 * READ_TICKS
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

fn gather(
    grid: Res<NavGrid>,
    mut crowd: ResMut<Crowd>,
    mut agents: Query<(Entity, &Agent, &Transform, &AgentStatus, &mut AgentMotion)>,
) {
    let mapping = grid.mapping;
    crowd.clear(mapping);
    agents.iter_mut().for_each(|(entity, agent, transform, status, mut motion)| {
        let inner = &mut motion.bypass_change_detection().inner;
        let at = mapping.to_tiles(default(), mapping.position(transform.translation));
        if !(at.x.abs() < 1e9 && at.y.abs() < 1e9 && agent.is_sound()) {
            inner.body = NO_BODY;
            return;
        }
        let body = Body {
            at,
            radius: (agent.radius / mapping.tile_size()).clamp(1e-3, 1e3),
            mass: (agent.mass * if status.is_active() { 1.0 } else { IDLE_MASS }).clamp(1e-9, 1e9),
            layers: agent.layers,
            settled: if *status == AgentStatus::Arrived { inner.party } else { 0 },
        };
        // No party is numbered 2, so one that has none matches nobody.
        let party = if inner.party == 0 { 2 } else { inner.party };
        inner.body = crowd.add(entity, body, Outlook { facing: inner.facing, avoids: agent.avoids, party });
    });
    crowd.sort();
    crowd.feel();
}

fn walk(
    mut commands: Commands,
    (time, grid, crowd): (Res<Time>, Res<NavGrid>, Res<Crowd>),
    (mut fields, mut unrest): (ResMut<FlowFields>, ResMut<Unrest>),
    (mut reports, mut tick): (Local<Parallel<Vec<(u32, Report)>>>, Local<u32>),
    mut walkers: Query<Walker>,
) {
    if time.delta().is_zero() {
        return;
    }
    *tick = tick.wrapping_add(1);
    let (stage, restless) =
        (Stage { grid: &grid, fields: &fields, seconds: time.delta_secs(), tick: *tick }, AtomicBool::new(false));
    walkers
        .par_iter_mut()
        .batching_strategy(BatchingStrategy::new().min_batch_size(512).batches_per_thread(8))
        .for_each(|mut walker| {
            let body = walker.motion.inner.body;
            let contact = crowd.places.get(body as usize).map(|&place| crowd.contacts[place as usize]);
            let changing = step(&stage, &mut walker, contact, |report| reports.borrow_local_mut().push((body, report)));
            if changing && !restless.load(Ordering::Relaxed) {
                restless.store(true, Ordering::Relaxed);
            }
        });
    if restless.into_inner() {
        unrest.stir()
    } else {
        unrest.ticks -= 1
    }

    // Threads finish in any order, and the game must not see that.
    let mut all = Vec::new();
    reports.drain_into(&mut all);
    all.sort_by_key(|(body, _)| *body);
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
