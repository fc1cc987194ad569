//! The systems that move agents.

use bevy::{
    ecs::{system::SystemChangeTick, world::DeferredWorld},
    prelude::*,
    utils::Parallel,
};

use super::{
    Agent, AgentMotion, AgentStatus, Arrived, Course, Crowd, FlowFollowers, FollowFlow, KeepDistance, LinkReached,
    MoveFailed, MoveTo, Obstructed,
    batch::{Walkers, with_batches},
    edits::{Edits, heed_edits},
    events::Report,
    orders::warn_of_ignored,
    planning,
    ranks::{Thinned, note_loss},
    sleep::{Sleep, is_awake, note_order, notice_changes, redecide, start_afresh},
    step::{EditedChunks, StepContext, decision_period, step},
    stride::Slice,
    watch::Watchers,
};
use crate::{
    clock::Clock,
    flow::{FlowFields, track_goals},
    grid::{NavGrid, Obstacle, WorldPositions},
    notify::notify,
    parallel::in_batches,
    schedule::{StampedeSystems, tick_schedule},
};

/// The components that bear on an agent's plan.
type Bearing = (Agent, MoveTo, FollowFlow, KeepDistance, Obstacle, ChildOf);

/// Moves [`Agent`]s.
#[derive(Default)]
pub struct SteeringPlugin;

impl Plugin for SteeringPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        app.init_resource::<Watchers>()
            .init_resource::<Edits>()
            .init_resource::<Sleep>()
            .init_resource::<Thinned>()
            .add_message::<Arrived>()
            .add_message::<MoveFailed>()
            .add_message::<LinkReached>()
            .add_message::<Obstructed>()
            .register_type::<(Agent, AgentStatus, AgentMotion, Course, MoveTo, FollowFlow, FlowFollowers, KeepDistance)>()
            .add_observer(redecide::<Insert, Bearing>)
            .add_observer(redecide::<Remove, Bearing>)
            .add_observer(note_order)
            .add_observer(warn_of_ignored)
            .add_observer(start_afresh)
            .add_observer(|gone: On<Discard, (Agent, MoveTo, FollowFlow)>, mut world: DeferredWorld| {
                note_loss(&mut world, gone.entity);
            })
            .add_systems(
                tick,
                (heed_edits, planning::ask, use_fields).chain_ignore_deferred().after(track_goals).in_set(StampedeSystems::Planning),
            )
            .add_systems(
                tick,
                (planning::adopt, notice_changes, walk.run_if(is_awake)).chain().in_set(StampedeSystems::Steering),
            );
    }
}

/// Keeps the fields of goals that have followers in use. One that lays its corridor anew is told where they stand.
fn use_fields(
    (grid, mut fields): (Res<NavGrid>, ResMut<FlowFields>),
    goals: Query<(Entity, &FlowFollowers)>,
    agents: Query<(Entity, &Agent)>,
    positions: WorldPositions,
) {
    for (goal, followers) in &goals {
        fields.follow_all(goal, |field| {
            if !field.is_about_to_replan(&grid) {
                return;
            }
            let mover = field.mover();
            for (entity, _) in
                agents.iter_many(followers.iter()).filter(|(_, agent)| agent.mover(&grid.mapping) == mover)
            {
                if let Some(position) = positions.position(&grid.mapping, entity) {
                    field.want(grid.mapping.tile_for(mover, position));
                }
            }
        });
    }
}

fn walk(
    mut commands: Commands,
    (clock, grid, mut thinned): (Res<Clock>, Res<NavGrid>, ResMut<Thinned>),
    (mut crowd, mut fields, mut sleep): (ResMut<Crowd>, ResMut<FlowFields>, ResMut<Sleep>),
    (mut walkers, change_ticks): (Query<Walkers>, SystemChangeTick),
) {
    let (seconds, mut reports) = (clock.delta.as_secs_f32(), Parallel::default());
    thinned.forget_old(&clock);
    with_batches(&mut walkers, |batches| {
        let context = StepContext {
            grid: &grid,
            fields: &fields,
            crowd: &crowd,
            thinned: &thinned,
            edited: EditedChunks::since(&grid, sleep.grid_seen),
            remapped: grid.remapped_since(sleep.grid_seen),
            slice: Slice::new(seconds, &grid.mapping),
            tick: clock.tick as u32,
            period: decision_period(seconds),
            change_ticks,
            reports: &reports,
            restless: default(),
        };
        in_batches(batches, 1, |_, batches| batches.iter_mut().for_each(|batch| step(&context, batch)));
        sleep.end_tick(context.restless.into_inner(), &grid, &fields);
        crowd.sort(grid.mapping, batches);
    });
    crowd.find_contacts();

    // Threads finish in any order, and the game must not see that.
    let mut all = Vec::new();
    reports.drain_into(&mut all);
    all.sort_by_key(|(agent, _)| *agent);
    for (_, report) in all {
        match report {
            Report::Arrived(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Failed(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Link(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Obstructed(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Wants(goal, mover, tile) => {
                fields.follow(goal, mover).into_iter().for_each(|field| field.want(tile))
            }
        }
    }
}
