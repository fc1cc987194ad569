//! A packed crowd, against dodgy_2d.

use std::borrow::Cow;

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::{RngExt, seq::SliceRandom};

use crate::{
    measure::{game, header, in_child, ticks, timed},
    worlds::{World, dice, tiles},
};

const TICKS: usize = 60;

/// One agent to a tile, a little out of line, in a square.
fn formation(count: usize) -> Vec<Vec2> {
    let mut dice = dice();
    let square = tiles(IVec2::splat(count.isqrt() as i32 + 1)).take(count);
    square.map(|tile| tile.as_vec2() + vec2(dice.random_range(0.4..0.6), dice.random_range(0.4..0.6))).collect()
}

fn goal(count: usize) -> Vec2 {
    vec2(1.5, 0.5) * count.isqrt() as f32
}

/// The mean time for each agent of a whole tick, in nanoseconds, on a plain with a pillar every 16 tiles.
fn tick(places: &[Vec2], count: usize) -> f64 {
    let mut grid = World::plain(count.isqrt() as i32 * 2).grid();
    grid.fill_blocked_with(IRect::new(0, 0, count.isqrt() as i32 * 2, count.isqrt() as i32 * 2), |tile| {
        tile % 16 == IVec2::splat(7)
    });
    let mut app = game(grid);
    let goal = app.world_mut().spawn(FlowGoal::at(Destination::from(goal(count)).within(2.0))).id();
    app.world_mut()
        .spawn_batch(places.iter().map(|place| (FollowFlow(goal), Transform::from_translation(place.extend(0.0)))));
    ticks(&mut app, TICKS, |_| {});
    let time = ticks(&mut app, TICKS, |_| {}).iter().sum::<f64>() / TICKS as f64;
    let moving = app
        .world_mut()
        .query::<&AgentStatus>()
        .iter(app.world())
        .filter(|status| **status == AgentStatus::Moving)
        .count();
    assert!(moving > count * 9 / 10, "only {moving} agents are on their way");
    time * 1000.0 / count as f64
}

pub fn packed(count: usize) -> Vec<f64> {
    vec![tick(&formation(count), count)]
}

/// The same for dodgy_2d, with no walls and no ECS. Its neighbours come from a grid of cells, and
/// are those within the same distance that ours notice each other at, plus one tick's travel.
fn dodgy(count: usize) -> f64 {
    const RANGE: f32 = 1.27;
    let agent = |place: Vec2| dodgy_2d::Agent {
        position: place.to_array().into(),
        velocity: default(),
        radius: 0.4,
        avoidance_responsibility: 1.0,
    };
    let mut agents: Vec<_> = formation(count).into_iter().map(agent).collect();
    let options = dodgy_2d::AvoidanceOptions { obstacle_margin: 0.1, time_horizon: 0.25, obstacle_time_horizon: 0.25 };
    let (side, goal) = (count.isqrt() + 40, dodgy_2d::Vec2::from(goal(count).to_array()));
    let cell = |agent: &dodgy_2d::Agent| {
        [agent.position.x, agent.position.y].map(|part| ((part / RANGE + 8.0) as usize).clamp(1, side - 2))
    };
    let mut cells = vec![Vec::new(); side * side];
    let mut tick = || {
        cells.iter_mut().for_each(Vec::clear);
        agents
            .iter()
            .enumerate()
            .for_each(|(number, agent)| cells[cell(agent)[1] * side + cell(agent)[0]].push(number));
        let mut neighbours = Vec::new();
        let velocity = |(number, agent): (usize, &dodgy_2d::Agent)| {
            let [x, y] = cell(agent);
            let around = (y - 1..=y + 1).flat_map(|y| &cells[y * side + x - 1..=y * side + x + 1]).flatten();
            let near = around.filter(|&&other| {
                other != number && agents[other].position.distance_squared(agent.position) < RANGE * RANGE
            });
            neighbours.clear();
            neighbours.extend(near.map(|&other| Cow::Borrowed(&agents[other])));
            agent.compute_avoiding_velocity(
                &neighbours,
                &[],
                (goal - agent.position).normalize() * 8.0,
                8.0,
                1.0 / 60.0,
                &options,
            )
        };
        let velocities: Vec<_> = agents.iter().enumerate().map(velocity).collect();
        for (agent, velocity) in agents.iter_mut().zip(velocities) {
            (agent.velocity, agent.position) = (velocity, agent.position + velocity / 60.0);
        }
    };
    let time = (0..2 * TICKS).map(|_| timed(&mut tick).0).skip(TICKS).sum::<f64>() / TICKS as f64;
    time * 1000.0 / count as f64
}

pub fn compare() {
    // In turns, so that a slow spell of the machine hits all alike.
    let round = |_| [packed(100_000)[0], dodgy(100_000), in_child("crowd", 2)[0], packed(1_000_000)[0]];
    let least = |a: [f64; 4], b: [f64; 4]| std::array::from_fn(|part| a[part].min(b[part]));
    let [ours, theirs, two, million] = (0..5).map(round).fold([f64::INFINITY; 4], least);
    let mut shuffled = formation(100_000);
    shuffled.shuffle(&mut dice());
    header("Crowd | ns an agent | Against");
    println!("| 100,000, dodgy_2d | {theirs:.0} | |");
    println!("| 100,000 | {ours:.0} | {:.1}× as fast as dodgy_2d |", theirs / ours);
    println!("| 100,000, two threads | {two:.0} | {:.2}× as fast as one |", ours / two);
    println!("| 1,000,000 | {million:.0} | {:.2}× the time for 100,000 |", million / ours);
    println!("| 100,000, spawned in random order | {:.0} | |", tick(&shuffled, 100_000));
    println!("| 100,000, all from one point | {:.0} | |", tick(&vec![Vec2::splat(99.5); 100_000], 100_000));
}
