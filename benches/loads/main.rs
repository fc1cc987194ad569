//! Five games under load, each at its usual size and at ten times that, with default settings on one thread.
//!
//! `cargo bench --bench loads -- [--seed N] [--scale N] [--details] [GAME...]`

mod city;
mod harness;
mod lumber;
mod skirmish;
mod survivors;
mod tower_defence;

use clap::{Parser, ValueEnum};

use self::harness::Session;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Game {
    TowerDefence,
    Survivors,
    City,
    Lumber,
    Skirmish,
}

#[derive(Parser)]
struct Args {
    /// All of them, if none is named.
    games: Vec<Game>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many times its usual size each game is.
    #[arg(long, default_values_t = [1, 10])]
    scale: Vec<u32>,
    /// Also prints the mean and the peak of each diagnostic.
    #[arg(long)]
    details: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Args { games, seed, scale, details, .. } = Args::parse();
    println!("| Game | Agents | Mean tick | Of that, steering | 99th percentile | Worst | Longest stand | Memory |");
    println!("|---|---|---|---|---|---|---|---|");
    for game in if games.is_empty() { Game::value_variants() } else { &games } {
        for &scale in &scale {
            let mut session = Session::new(seed, scale);
            match game {
                Game::TowerDefence => tower_defence::play(&mut session),
                Game::Survivors => survivors::play(&mut session),
                Game::City => city::play(&mut session),
                Game::Lumber => lumber::play(&mut session),
                Game::Skirmish => skirmish::play(&mut session),
            }
            println!("| {game:?} ×{scale} | {} |", session.figures().join(" | "));
            session.details().take_while(|_| details).for_each(|line| println!("    {line}"));
        }
    }
}
