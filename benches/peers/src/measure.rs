//! Clocks, threads and the headless `App`. Times are in microseconds.

use std::{
    hint::black_box,
    process::Command,
    time::{Duration, Instant},
};

use bevy::{
    prelude::*,
    tasks::{ComputeTaskPool, TaskPoolBuilder},
    time::TimeUpdateStrategy,
};
use bevy_stampede::prelude::*;

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let outcome = black_box(work());
    (began.elapsed().as_secs_f64() * 1e6, outcome)
}

/// The least time of several runs.
pub fn least<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    (0..runs).map(|_| timed(&mut work).0).fold(f64::INFINITY, f64::min)
}

/// The mean over items of each one's least time, and each one's outcome. Whole passes are repeated,
/// so that an item does not find its own data in the cache.
pub fn each<I, T>(items: &[I], passes: usize, mut work: impl FnMut(&I) -> T) -> (f64, Vec<T>) {
    let (mut times, outcomes): (Vec<f64>, Vec<T>) = items.iter().map(|item| timed(|| work(item))).unzip();
    for _ in 1..passes {
        times.iter_mut().zip(items).for_each(|(time, item)| *time = time.min(timed(|| work(item)).0));
    }
    (mean(times), outcomes)
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    mean(values.iter().map(|value| value.ln())).exp()
}

pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}

/// The bytes that the process holds.
pub fn resident() -> f64 {
    memory_stats::memory_stats().map_or(f64::NAN, |stats| stats.physical_mem as f64)
}

pub fn set_threads(threads: usize) {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(threads).build());
}

/// The figures of a measurement made in a fresh process, which has its own heap and compute pool.
pub fn in_child(what: &str, threads: usize) -> Vec<f64> {
    let output =
        Command::new(std::env::current_exe().unwrap()).args(["--child", what, &threads.to_string()]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).split_whitespace().map(|figure| figure.parse().unwrap()).collect()
}

/// A game at 60 ticks a second, with the default mover's graph built.
pub fn game(grid: NavGrid) -> App {
    let (mut app, mut components) = (App::new(), ChunkComponents::default());
    components.prepare(&grid, Mover::default());
    app.add_plugins((MinimalPlugins, StampedePlugins::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        .insert_resource(grid)
        .insert_resource(components)
        .update();
    app
}

/// The times of some ticks, each after `before` has had its turn.
pub fn ticks(app: &mut App, count: usize, mut before: impl FnMut(&mut World)) -> Vec<f64> {
    let tick = |_| {
        timed(|| {
            before(app.world_mut());
            app.update();
        })
    };
    (0..count).map(tick).map(|(time, ())| time).collect()
}

pub fn center(tile: IVec2) -> Vec2 {
    tile.as_vec2() + 0.5
}

pub fn on(tile: IVec2) -> Transform {
    Transform::from_translation(center(tile).extend(0.0))
}

/// Begins a Markdown table.
pub fn header(columns: &str) {
    println!("| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}
