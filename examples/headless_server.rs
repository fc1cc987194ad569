//! A server with no window. It runs in fixed ticks, so every run gives the same result.
//!
//! `cargo run --example headless_server`

use std::time::Duration;

use bevy::{app::ScheduleRunnerPlugin, prelude::*};
use bevy_stampede::prelude::*;

#[derive(Resource, Default)]
struct Tick(u32);

fn main() -> AppExit {
    App::new()
        .add_plugins(MinimalPlugins.set(ScheduleRunnerPlugin::run_loop(Duration::from_millis(10))))
        .add_plugins(StampedePlugins::new(FixedPostUpdate))
        .insert_resource(Time::<Fixed>::from_hz(30.0))
        .init_resource::<Tick>()
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, (count_ticks, stop_when_done))
        .add_observer(report_arrival)
        .add_observer(report_failure)
        .run()
}

fn setup(mut commands: Commands, mut grid: ResMut<NavGrid>) {
    grid.fill(IRect::new(0, 0, 63, 63), Terrain::LAND);
    grid.fill(IRect::new(10, 0, 12, 9), Terrain::WATER);

    // Orders as they might come from players. The last one is into the water.
    for (name, y, to) in
        [("scout", 2.5, vec2(20.5, 2.5)), ("miner", 20.5, vec2(14.5, 25.5)), ("diver", 30.5, vec2(11.5, 4.5))]
    {
        commands.spawn((Name::new(name), Agent::default(), Transform::from_xyz(2.5, y, 0.0), MoveTo::point(to)));
    }

    // A client that moves its own unit only wants the waypoints.
    commands.spawn(PathRequest::new(vec2(2.5, 2.5), vec2(40.5, 2.5))).observe(
        |found: On<PathFound>, paths: Query<&Path>| {
            if let Ok(path) = paths.get(found.entity) {
                println!("a path of cost {:.1}: {:?}", path.route.cost, path.waypoints);
            }
        },
    );
}

fn count_ticks(mut tick: ResMut<Tick>) {
    tick.0 += 1;
}

fn report_arrival(arrived: On<Arrived>, names: Query<&Name>, tick: Res<Tick>) -> Result {
    println!("tick {}: the {} has arrived", tick.0, names.get(arrived.entity)?);
    Ok(())
}

fn report_failure(failed: On<MoveFailed>, names: Query<&Name>, tick: Res<Tick>) -> Result {
    println!("tick {}: the {} stays, since {}", tick.0, names.get(failed.entity)?, failed.reason);
    Ok(())
}

fn stop_when_done(agents: Query<&AgentStatus>, mut exit: MessageWriter<AppExit>) {
    if agents.iter().all(|status| matches!(status, AgentStatus::Arrived | AgentStatus::Unreachable(_))) {
        exit.write(AppExit::Success);
    }
}
