//! The systems that move agents.

use bevy::{
    ecs::{entity_disabling::Disabled, system::SystemChangeTick},
    prelude::*,
    utils::Parallel,
};

use super::{
    Agent, AgentMotion, AgentStatus, Course, Crowd, FollowFlow, KeepDistance, MoveTo,
    edits::heed_edits,
    events::Report,
    planning,
    ranks::{Thinned, note_loss},
    step::{EditedChunks, Stage, step, think_period},
    stride::Slice,
    troop::{Walkers, with_troops},
    unrest::{Unrest, catch_up, is_awake, note_order, notice_changes, rethink},
    watch::Watchers,
};
use crate::{
    disabling::touch_when_enabled,
    flow::{FlowFields, track_goals},
    grid::{NavGrid, Obstacle, Revision, TileSet, Whereabouts},
    parallel::in_batches,
    rules::Mover,
    schedule::{StampedeSystems, Tick},
    table::Table,
};

/// The components that bear on an agent's plan.
type Bearing = (Agent, MoveTo, FollowFlow, KeepDistance, Obstacle, ChildOf, Disabled);

pub(crate) struct SteeringPlugin(pub Tick);

impl Plugin for SteeringPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Crowd>()
            .init_resource::<Watchers>()
            .init_resource::<Unrest>()
            .init_resource::<Thinned>()
            .register_type::<(Agent, AgentStatus, AgentMotion, Course, MoveTo, FollowFlow, KeepDistance)>()
            .add_observer(rethink::<Insert, Bearing>)
            .add_observer(rethink::<Remove, Bearing>)
            .add_observer(note_order)
            .add_observer(note_loss::<Discard, (Agent, MoveTo, FollowFlow)>)
            .add_observer(note_loss::<Add, Disabled>)
            .add_observer(catch_up)
            .add_observer(touch_when_enabled::<MoveTo>)
            .add_systems(
                self.0,
                (heed_edits, planning::ask, count_followers)
                    .chain_ignore_deferred()
                    .after(track_goals)
                    .in_set(StampedeSystems::Planning),
            )
            .add_systems(
                self.0,
                (planning::adopt, notice_changes, walk.run_if(is_awake)).chain().in_set(StampedeSystems::Steering),
            );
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
    (time, grid, mut thinned): (Res<Time>, Res<NavGrid>, ResMut<Thinned>),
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
            thinned: &thinned,
            edited: EditedChunks::since(&grid, std::mem::replace(&mut *seen, grid.revision())),
            remapped: crowd.mapping != grid.mapping,
            slice: Slice { seconds, mapping: &grid.mapping, yielding: (seconds * 60.0).min(1.0) },
            tick: *tick,
            period: think_period(seconds),
            change_ticks,
            reports: &reports,
            restless: default(),
        };
        in_batches(troops, 1, |_, troops| troops.iter_mut().for_each(|troop| step(&stage, troop)));
        unrest.end_tick(stage.restless.into_inner());
        crowd.sort(grid.mapping, troops);
    });
    crowd.feel();
    thinned.tick();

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
