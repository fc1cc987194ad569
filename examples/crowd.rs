//! Sends a crowd across a Moving AI map on one flow field, with no window.
//!
//! `cargo run --release --example crowd -- my.map --agents=2000 --from=93,250 --to=255,395 --ticks=9000`

use std::{
    error::Error,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_stampede::{maps::LetterMap, prelude::*};
use clap::Parser;

/// Walks default agents (radius 0.4, 8 tiles a second) to one goal, at 60 ticks a simulated second.
#[derive(Parser)]
struct Args {
    /// A `.map` file
    map: PathBuf,
    /// How many agents; they start one to a tile, on the open tiles nearest to --from
    #[arg(long, value_name = "N")]
    agents: usize,
    /// Where they start
    #[arg(long, value_name = "X,Y", value_parser = tile)]
    from: IVec2,
    /// Where they go
    #[arg(long, value_name = "X,Y", value_parser = tile)]
    to: IVec2,
    /// How many ticks to run
    #[arg(long, value_name = "T")]
    ticks: u32,
    /// Print JSON, with every agent's position
    #[arg(long)]
    json: bool,
}

fn tile(text: &str) -> Result<IVec2, &'static str> {
    let parse = |(x, y): (&str, &str)| Some(ivec2(x.trim().parse().ok()?, y.trim().parse().ok()?));
    text.split_once(',').and_then(parse).ok_or("expected two whole numbers, as in 93,250")
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let map = LetterMap::read(&args.map)?;
    if let Some(outside) = [args.from, args.to].into_iter().find(|tile| map.letter(*tile).is_none()) {
        return Err(format!("{outside} lies outside the map of {}×{} tiles", map.size().x, map.size().y).into());
    }
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StampedePlugins::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60));
    let mut grid = app.world_mut().resource_mut::<NavGrid>();
    map.paste(&mut grid, IVec2::ZERO, LetterMap::land_or_water);

    // Nearest on foot, so that nobody starts behind a wall.
    let (query, mut reach, mut tiles) = (RouteQuery::new(args.from, args.from), 16.0, Vec::new());
    while tiles.len() < args.agents {
        let before = tiles.len();
        tiles = Search::default().range(&grid, query.clone(), reach);
        if tiles.len() == before {
            return Err(format!("only {before} open tiles can be reached from {}", args.from).into());
        }
        reach *= 2.0;
    }
    let at = |tile: IVec2| Transform::from_translation((tile.as_vec2() + 0.5).extend(0.0));
    let goal = app.world_mut().spawn((FlowGoal::default(), at(args.to))).id();
    let agents = tiles[..args.agents].iter().map(|(tile, _)| (Agent::default(), at(*tile), FollowFlow(goal)));
    let agents: Vec<_> = app.world_mut().spawn_batch(agents).collect();

    let began = Instant::now();
    (0..args.ticks).for_each(|_| app.update());
    let millis = began.elapsed().as_secs_f64() * 1000.0 / f64::from(args.ticks.max(1));

    let world = app.world();
    let arrived = agents.iter().filter(|agent| world.get(**agent) == Some(&AgentStatus::Arrived)).count();
    if args.json {
        let positions: Vec<_> = agents
            .iter()
            .filter_map(|agent| world.get::<Transform>(*agent))
            .map(|at| at.translation.xy().to_array())
            .collect();
        writeln!(
            io::stdout(),
            "{}",
            serde_json::json!({ "millis_per_tick": millis, "arrived": arrived, "positions": positions })
        )?;
    } else {
        writeln!(
            io::stdout(),
            "{arrived} of {} agents arrived in {} ticks, at {millis:.3} ms a tick",
            args.agents,
            args.ticks
        )?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Args::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
