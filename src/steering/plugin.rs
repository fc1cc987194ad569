//! The systems that move agents.

use bevy::{ecs::system::SystemChangeTick, prelude::*, utils::Parallel};

use super::{
    Agent, AgentMotion, AgentStatus, Course, Crowd, FollowFlow, KeepDistance, MoveTo,
    agent::Mind,
    edits::heed_edits,
    events::Report,
    frame::follow_parents,
    planning,
    step::{Edited, Stage, THINK_TICKS, step},
    stride::Slice,
    troop::{Walkers, with_troops},
    watch::Watchers,
};
use crate::{
    flow::FlowFields,
    grid::{NavGrid, Revision, TileMapping, TileSet, Whereabouts},
    parallel::in_batches,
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
            .register_type::<(Agent, AgentStatus, AgentMotion, Course, MoveTo, FollowFlow, KeepDistance)>()
            .add_observer(stir)
            .add_systems(self.0, (heed_edits, planning::ask, count_followers).chain().in_set(StampedeSystems::Planning))
            .add_systems(
                self.0,
                (planning::adopt, notice_changes, walk.run_if(is_awake)).chain().in_set(StampedeSystems::Steering),
            );
    }
}

/// Lets steering sleep while all agents rest and nothing happens to them.
#[derive(Resource, Default)]
struct Unrest {
    /// For how many more ticks it must run.
    ticks: u32,
    seen: (Revision, TileMapping, u64),
}

impl Unrest {
    /// Long enough for every agent to think again.
    fn stir(&mut self) {
        self.ticks = 2 * THINK_TICKS;
    }
}

fn is_awake(unrest: Res<Unrest>, time: Res<Time>) -> bool {
    unrest.ticks > 0 && !time.delta().is_zero()
}

fn stir(
    removed: On<Remove, (Agent, MoveTo, FollowFlow, KeepDistance, ChildOf)>,
    agents: Query<(), With<Agent>>,
    mut unrest: ResMut<Unrest>,
) {
    if agents.contains(removed.entity) {
        unrest.stir();
    }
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
    (mut children, whereabouts): (Query<(&ChildOf, &mut Mind)>, Whereabouts),
) {
    let now = (grid.revision(), grid.mapping, fields.version);
    let knocked = || motions.iter().any(|motion| motion.knock != Vec2::ZERO);
    let carried = follow_parents(&mut children, &whereabouts);
    if std::mem::replace(&mut unrest.seen, now) != now
        || carried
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
    agents: Query<(Entity, &Agent, &FollowFlow)>,
    whereabouts: Whereabouts,
) {
    let census = fields.needs_census(&grid);
    if !census && !fields.is_roll_call() {
        return;
    }
    let mut followers: Table<(Entity, Mover), TileSet> = default();
    for (entity, agent, follow) in &agents {
        let mover = agent.mover(&grid.mapping);
        let number = followers.entry((follow.0, mover), default);
        if census && let Some(position) = whereabouts.position(&grid.mapping, entity) {
            followers[number].insert(grid.mapping.tile_for(mover, position));
        }
    }
    for ((goal, mover), tiles) in followers.iter() {
        if let Some(entry) = fields.follow(goal, mover).filter(|entry| entry.field.needs_census(&grid)) {
            entry.field.want_all(tiles);
        }
    }
}

fn walk(
    mut commands: Commands,
    (time, grid): (Res<Time>, Res<NavGrid>),
    (mut crowd, mut fields, mut unrest): (ResMut<Crowd>, ResMut<FlowFields>, ResMut<Unrest>),
    (mut reports, mut tick, mut seen): (Local<Parallel<Vec<((u32, Entity), Report)>>>, Local<u32>, Local<Revision>),
    (mut walkers, change_ticks): (Query<Walkers>, SystemChangeTick),
) {
    *tick = tick.wrapping_add(1);
    let seconds = time.delta_secs();
    with_troops(&mut walkers, |troops| {
        let stage = Stage {
            grid: &grid,
            fields: &fields,
            crowd: &crowd,
            edited: Edited::since(&grid, std::mem::replace(&mut *seen, grid.revision())),
            remapped: crowd.mapping != grid.mapping,
            slice: Slice { seconds, mapping: &grid.mapping, yielding: (seconds * 60.0).min(1.0) },
            tick: *tick,
            change_ticks,
            reports: &reports,
            restless: default(),
        };
        in_batches(troops, 1, |_, troops| troops.iter_mut().for_each(|troop| step(&stage, troop)));
        if stage.restless.into_inner() {
            unrest.stir()
        } else {
            unrest.ticks -= 1
        }
        crowd.sort(grid.mapping, troops);
    });
    crowd.feel();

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
