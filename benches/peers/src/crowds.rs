//! Large crowds, against dodgy_2d.

use std::borrow::Cow;

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::{RngExt, seq::SliceRandom};

use crate::{
    measure::{game, header, in_child, ticks, timed},
    worlds::{World, dice, tiles},
};

const TICKS: usize = 60;
const COUNT: usize = 100_000;

/// One agent to a tile, a little out of line, in a square.
fn formation(count: usize) -> Vec<Vec2> {
    let mut dice = dice();
    let square = tiles(IVec2::splat(count.isqrt() as i32 + 1)).take(count);
    square.map(|tile| tile.as_vec2() + vec2(dice.random_range(0.4..0.6), dice.random_range(0.4..0.6))).collect()
}

fn goal(side: f32) -> Vec2 {
    vec2(1.5, 0.5) * side
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Field,
    Paths,
    None,
}

/// The mean time for each agent of a whole tick, in nanoseconds, on a plain with a pillar every 16 tiles.
fn tick(places: &[Vec2], side: f32, agent: Agent, order: Order) -> f64 {
    let mut grid = World::plain(side as i32 * 2).grid();
    grid.fill_blocked_with(IRect::new(0, 0, side as i32 * 2, side as i32 * 2), |tile| tile % 16 == IVec2::splat(7));
    let (mut app, to) = (game(grid), Destination::from(goal(side)).within(2.0));
    let field = app.world_mut().spawn(FlowGoal::at(to.clone())).id();
    for place in places {
        let mut agent = app.world_mut().spawn((agent, Transform::from_translation(place.extend(0.0))));
        match order {
            Order::Field => _ = agent.insert(FollowFlow(field)),
            Order::Paths => _ = agent.insert(MoveTo::new(to.clone())),
            Order::None => {}
        }
    }
    // All get their ways at once, so that only steering is timed.
    app.insert_resource(StampedeSettings { search_budget: u64::MAX / 2, flow_budget: u64::MAX / 2, ..default() });
    ticks(&mut app, 2, |_| {});
    app.insert_resource(StampedeSettings::default());
    ticks(&mut app, if order == Order::None { 5 * TICKS } else { TICKS }, |_| {});
    let time = ticks(&mut app, TICKS, |_| {}).iter().sum::<f64>() / TICKS as f64;
    let mut statuses = app.world_mut().query::<&AgentStatus>();
    let moving = statuses.iter(app.world()).filter(|status| **status == AgentStatus::Moving).count();
    assert!(order == Order::None || moving > places.len() * 9 / 10, "only {moving} agents are on their way");
    time * 1000.0 / places.len() as f64
}

pub fn packed(count: usize) -> Vec<f64> {
    vec![tick(&formation(count), count.isqrt() as f32, default(), Order::Field)]
}

/// The same for dodgy_2d, with no walls and no ECS. It heeds the ten nearest of those within a range, which come from a
/// grid of cells.
fn dodgy(range: f32, time_horizon: f32) -> f64 {
    const NEIGHBOURS: usize = 10;
    let agent = |place: Vec2| dodgy_2d::Agent {
        position: place.to_array().into(),
        velocity: default(),
        radius: 0.4,
        avoidance_responsibility: 1.0,
    };
    let mut agents: Vec<_> = formation(COUNT).into_iter().map(agent).collect();
    let options = dodgy_2d::AvoidanceOptions { obstacle_margin: 0.1, time_horizon, obstacle_time_horizon: 0.25 };
    let goal = dodgy_2d::Vec2::from(goal(COUNT.isqrt() as f32).to_array());
    let side = (COUNT.isqrt() as f32 / range) as usize + 40;
    let cell = |agent: &dodgy_2d::Agent| {
        [agent.position.x, agent.position.y].map(|part| ((part / range + 8.0) as usize).clamp(1, side - 2))
    };
    let mut cells = vec![Vec::new(); side * side];
    let mut tick = || {
        cells.iter_mut().for_each(Vec::clear);
        for (number, agent) in agents.iter().enumerate() {
            cells[cell(agent)[1] * side + cell(agent)[0]].push(number);
        }
        let (mut near, mut neighbours) = (Vec::new(), Vec::new());
        let velocity = |(number, agent): (usize, &dodgy_2d::Agent)| {
            let [x, y] = cell(agent);
            let around = (y - 1..=y + 1).flat_map(|y| &cells[y * side + x - 1..=y * side + x + 1]).flatten();
            let squared = |other: &usize| (agents[*other].position.distance_squared(agent.position), *other);
            near.clear();
            near.extend(around.map(squared).filter(|(squared, other)| *other != number && *squared < range * range));
            if near.len() > NEIGHBOURS {
                near.select_nth_unstable_by(NEIGHBOURS, |a, b| a.0.total_cmp(&b.0));
            }
            neighbours.clear();
            neighbours.extend(near.iter().take(NEIGHBOURS).map(|(_, other)| Cow::Borrowed(&agents[*other])));
            let wish = (goal - agent.position).normalize() * 8.0;
            agent.compute_avoiding_velocity(&neighbours, &[], wish, 8.0, 1.0 / 60.0, &options)
        };
        let velocities: Vec<_> = agents.iter().enumerate().map(velocity).collect();
        for (agent, velocity) in agents.iter_mut().zip(velocities) {
            (agent.velocity, agent.position) = (velocity, agent.position + velocity / 60.0);
        }
    };
    let time = (0..2 * TICKS).map(|_| timed(&mut tick).0).skip(TICKS).sum::<f64>() / TICKS as f64;
    time * 1000.0 / COUNT as f64
}

pub fn compare() {
    let (side, usual, mut dice) = (COUNT.isqrt() as f32, Agent::default(), dice());
    let (mut shuffled, fast) = (formation(COUNT), Agent { max_speed: 20.0, acceleration: 160.0, ..usual });
    shuffled.shuffle(&mut dice);
    let scattered: Vec<_> =
        (0..COUNT).map(|_| vec2(dice.random_range(0.0..1000.0), dice.random_range(0.0..1000.0))).collect();
    let runs: [(&str, &dyn Fn() -> f64); _] = [
        ("100,000, packed, on a field", &|| packed(COUNT)[0]),
        ("dodgy_2d, with neighbours within 1.27 tiles", &|| dodgy(1.27, 0.25)),
        ("dodgy_2d, with ten neighbours", &|| dodgy(2.0, 0.6)),
        ("Two threads", &|| in_child("crowd", 2)[0]),
        ("On paths", &|| tick(&formation(COUNT), side, usual, Order::Paths)),
        ("Spawned in random order", &|| tick(&shuffled, side, usual, Order::Field)),
        ("Fast, scattered over 1000² tiles", &|| tick(&scattered, 1000.0, fast, Order::Field)),
        ("All from one point", &|| tick(&vec![Vec2::splat(99.5); COUNT], side, usual, Order::Field)),
        ("At rest", &|| tick(&formation(COUNT), side, usual, Order::None)),
        ("1,000,000", &|| packed(10 * COUNT)[0]),
    ];
    // In turns, so that a slow spell of the machine hits all alike.
    let mut times = runs.map(|_| f64::INFINITY);
    for _ in 0..3 {
        times.iter_mut().zip(runs).for_each(|(time, (_, run))| *time = time.min(run()));
    }
    header("Crowd | ns an agent | Times the first");
    for ((name, _), time) in runs.into_iter().zip(times) {
        println!("| {name} | {time:.0} | {:.2} |", time / times[0]);
    }
}
