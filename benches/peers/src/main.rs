//! Measures bevy_stampede beside its peers, in one run. `docs/performance.md` says how to read it.

mod crowds;
mod edits;
mod features;
mod fields;
#[path = "../../../tests/suite/game_worlds.rs"]
mod game_worlds;
mod games;
mod influence;
mod measure;
mod requests;
mod routes;
mod worlds;

use std::{path::PathBuf, process::ExitCode};

use bevy_stampede::maps::MapError;
use clap::{Parser, ValueEnum};

use self::worlds::World;

#[derive(Parser)]
struct Args {
    /// `.map` files to use, in `routes` and `fields`, in place of generated worlds
    maps: Vec<PathBuf>,
    /// The parts to run; all by default
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Runs one measurement that needs a process of its own, and prints its figures
    #[arg(long, hide = true, num_args = 2, value_names = ["WHAT", "THREADS"])]
    child: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Games,
    Routes,
    Scaling,
    Edits,
    Fields,
    Crowds,
    Influence,
    Requests,
    Features,
}

fn run(args: &Args) -> Result<(), MapError> {
    if let [what, threads] = &args.child[..] {
        measure::set_threads(threads.parse().unwrap_or(1));
        let figures = match what.as_str() {
            "memory" => edits::memory(),
            "crowd" => crowds::packed(100_000),
            game if let Some(Ok(number)) = game.strip_prefix("game").map(str::parse) => games::memory(number),
            _ => requests::thousand(),
        };
        println!("{}", figures.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
        return Ok(());
    }
    measure::set_threads(1);
    let given = args.maps.iter().map(|path| World::read(path)).collect::<Result<Vec<_>, _>>()?;
    let worlds = if given.is_empty() { World::families() } else { given };
    for part in Part::value_variants().iter().filter(|part| args.only.is_empty() || args.only.contains(part)) {
        println!("\n## {part:?}\n");
        match part {
            Part::Routes => routes::compare(&worlds),
            Part::Games => games::compare(),
            Part::Scaling => routes::scaling(),
            Part::Edits => edits::compare(),
            Part::Fields => fields::compare(&worlds),
            Part::Crowds => crowds::compare(),
            Part::Influence => influence::compare(),
            Part::Requests => requests::measure(&worlds),
            Part::Features => features::measure(),
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Args::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
