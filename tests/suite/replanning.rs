//! An edit wakes only those whom it can help or harm.

use bevy::prelude::*;
use bevy_stampede::{prelude::*, requests::Purpose, steering::Course};

use crate::harness::*;

/// Fifty who have a long way round a wall before them, on paths or on a field.
fn round_the_wall(on_field: bool) -> (Game, Vec<Entity>) {
    let mut grid = plain(512, 512);
    grid.fill_blocked(IRect::new(256, 0, 256, 480), true);
    let mut game = Game::new(grid);
    let goal = game.spawn(FlowGoal::at(center(500, 20)));
    let agents = game.army(Agent { max_speed: 1.0, ..default() }, (0..50).map(|n| center(10, 10 + 3 * n)));
    for &agent in &agents {
        let mut agent = game.entity(agent);
        _ = if on_field { agent.insert(FollowFlow(goal)) } else { agent.insert(MoveTo::point(center(500, 20))) };
    }
    game.plan(&agents, 60);
    game.run(10);
    (game, agents)
}

/// In how many of some ticks anything was planned.
fn busy_ticks(game: &mut Game, ticks: i32, mut edit: impl FnMut(&mut Game, i32)) -> usize {
    let is_busy = |tick: &i32| {
        edit(game, *tick);
        game.update();
        game.requests().work_on(Purpose::Replanning) + game.world().resource::<FlowFields>().work() > 0
    };
    (0..ticks).filter(is_busy).count()
}

#[test]
fn a_pole_that_comes_and_goes_wakes_nobody_and_a_breach_wakes_all() {
    for on_field in [false, true] {
        let (mut game, agents) = round_the_wall(on_field);
        let pole =
            |game: &mut Game, tick: i32| game.grid_mut().set_blocked(ivec2(290, 10 + tick / 2 % 9), tick % 2 == 0);
        assert_eq!(busy_ticks(&mut game, 120, pole), 0);
        game.grid_mut().set_blocked(ivec2(256, 60), false);
        game.run(45);
        assert!(agents.iter().all(|agent| game.get::<AgentMotion>(*agent).remaining().unwrap() < 550.0));
    }
}

#[test]
fn a_breach_that_is_made_piece_by_piece_in_one_tick_is_a_short_cut_too() {
    let (mut game, agents) = round_the_wall(false);
    (60..63).for_each(|y| game.grid_mut().set_blocked(ivec2(256, y), false));
    game.run(45);
    assert!(game.get::<Course>(agents[0]).route().cost < 550.0);
}

#[test]
fn a_gate_that_shuts_and_opens_wakes_none_who_have_planned_while_it_was_open() {
    let (mut game, _) = round_the_wall(false);
    game.grid_mut().fill_blocked(IRect::new(300, 5, 320, 25), true);
    game.grid_mut().fill_blocked(IRect::new(301, 6, 319, 24), false);
    game.grid_mut().set_blocked(ivec2(300, 15), false);
    game.run(120);
    let swing = |game: &mut Game, tick| game.grid_mut().set_blocked(ivec2(300, 15), tick % 40 < 20);
    assert_eq!(busy_ticks(&mut game, 240, swing), 0);
}

#[test]
fn reviews_that_find_nothing_get_rarer() {
    let (mut game, _) = round_the_wall(false);
    // Ground that is loaded anew might have anything on it.
    let repaint = |game: &mut Game, tick| {
        game.grid_mut().fill(IRect::new(288, 0, 319, 31), if tick % 2 == 0 { Terrain::WATER } else { Terrain::LAND });
    };
    let [first, later] = [240, 480].map(|ticks| busy_ticks(&mut game, ticks, repaint));
    assert!((1..first).contains(&later), "{first} in four seconds, and {later} in the next eight");
}

#[test]
fn a_cart_by_a_sealed_base_wakes_no_besieger_and_a_breach_wakes_all_at_once() {
    for on_field in [false, true] {
        let mut grid = plain(256, 256);
        grid.fill_blocked(IRect::new(100, 100, 160, 160), true);
        grid.fill_blocked(IRect::new(101, 101, 159, 159), false);
        let mut game = Game::new(grid);
        let (goal, cart) =
            (game.spawn(FlowGoal::at(center(130, 130))), game.spawn((on_tile(100, 98), Obstacle::square(1))));
        let agents = game.army(Agent::default(), (0..50).map(|n| center(10, 5 * n)));
        for &agent in &agents {
            let mut agent = game.entity(agent);
            _ = if on_field { agent.insert(FollowFlow(goal)) } else { agent.insert(MoveTo::point(center(130, 130))) };
        }
        game.plan(&agents, 10);
        let drive = |game: &mut Game, tick| _ = game.entity(cart).insert(on_tile(100 + tick / 3, 98));
        assert_eq!(busy_ticks(&mut game, 120, drive), 0);
        game.grid_mut().set_blocked(ivec2(160, 130), false);
        game.run_until(5, |game| agents.iter().all(|agent| game.status(*agent) == AgentStatus::Moving));
    }
}

#[test]
fn new_orders_go_before_replanning() {
    let (mut game, _) = round_the_wall(false);
    game.settings().search_budget = 2000;
    game.grid_mut().fill_blocked(IRect::new(256, 481, 256, 500), true);
    game.run(2);
    let newcomer = game.spawn((on_tile(300, 400), MoveTo::point(center(500, 500))));
    game.plan(&[newcomer], 10);
    assert!(game.requests().len() > 25);
}

#[test]
fn a_goal_that_opens_under_a_paused_search_for_a_partial_route_is_reached() {
    for paused_for in 1..12 {
        let mut grid = plain(200, 100);
        grid.fill_blocked_with(IRect::new(0, 0, 199, 99), |tile| tile % 4 == IVec2::ONE || tile == ivec2(190, 50));
        let mut game = Game::new(grid);
        game.settings().search_budget = 600;
        let agent = game.spawn((
            on_tile(4, 50),
            Agent { max_speed: 40.0, ..default() },
            MoveTo::point(center(190, 50)).partial(),
        ));
        game.run(paused_for);
        game.grid_mut().set_blocked(ivec2(190, 50), false);
        game.run_until(900, |game| game.tile(agent) == ivec2(190, 50));
    }
}

#[test]
fn a_way_is_noticed_though_the_region_that_was_cut_off_has_been_divided() {
    let mut grid = plain(200, 100);
    grid.fill_blocked(IRect::new(100, 0, 100, 99), true);
    let mut game = Game::new(grid);
    let walker = game.spawn((on_tile(5, 50), MoveTo::new(Destination::nearest([center(150, 20), center(150, 80)]))));
    let goal = game.spawn(FlowGoal::at(center(5, 90)));
    let followers = [40, 60].map(|y| game.spawn((on_tile(170, y), FollowFlow(goal))));
    game.run(10);
    game.grid_mut().fill_blocked(IRect::new(101, 50, 199, 50), true);
    game.run(200);
    game.grid_mut().set_blocked(ivec2(100, 95), false);
    game.run_until(150, |game| [walker, followers[1]].iter().all(|it| game.status(*it) == AgentStatus::Moving));
}

#[test]
fn a_way_is_noticed_though_its_goal_was_unloaded_meanwhile() {
    let mut grid = plain(32, 32);
    grid.load_chunk(ivec2(2, 0), |_| Terrain::LAND);
    let mut game = Game::new(grid);
    let agent = game.spawn((on_tile(5, 5), MoveTo::point(center(80, 5))));
    game.run(5);
    game.grid_mut().unload_chunk(ivec2(2, 0));
    for x in [1, 2] {
        game.run(5);
        game.grid_mut().load_chunk(ivec2(x, 0), |_| Terrain::LAND);
    }
    game.arrive(&[agent], 900);
}

#[test]
fn a_way_is_noticed_when_the_closed_tile_that_a_failure_came_from_opens() {
    let mut grid = plain(64, 32);
    grid.fill_blocked(IRect::new(20, 0, 30, 31), true);
    let mut game = Game::new(grid);
    let agent = game.spawn((on_tile(28, 9), Agent { max_speed: 0.0, ..default() }, MoveTo::point(center(5, 9))));
    game.run(10);
    game.grid_mut().fill_blocked(IRect::new(20, 9, 28, 9), false);
    game.run_until(30, |game| !game.get::<Course>(agent).ahead().is_empty());
}
