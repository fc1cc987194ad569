//! Single agents, each both on a path and on a field where that makes sense.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::{prelude::*, steering::Course};

use crate::{harness::*, model::ALL_MOVES, requests::two_gaps};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    Path,
    Field,
}

pub const BOTH: [By; 2] = [By::Path, By::Field];

pub fn send(game: &mut Game, by: By, agents: &[Entity], to: impl Into<Destination>) {
    let to = to.into();
    let goal = game.spawn(FlowGoal::at(to.clone()));
    for &agent in agents {
        match by {
            By::Path => game.entity(agent).insert(MoveTo::new(to.clone())),
            By::Field => game.entity(agent).insert(FollowFlow(goal)),
        };
    }
}

pub fn walker(grid: NavGrid, by: By, agent: Agent, from: IVec2, to: IVec2) -> (Game, Entity) {
    let mut game = Game::new(grid);
    let entity = game.spawn((agent, on_tile(from.x, from.y)));
    send(&mut game, by, &[entity], center(to.x, to.y));
    (game, entity)
}

#[test]
fn an_agent_goes_straight_at_any_angle_and_arrives_once() {
    for (by, to) in BOTH.into_iter().flat_map(|by| [ivec2(190, 37), ivec2(150, 90), ivec2(30, 95)].map(|to| (by, to))) {
        let (mut game, agent) = walker(plain(200, 100), by, default(), ivec2(2, 2), to);
        let line = (to - 2).as_vec2();
        let ticks = game.run_until(2000, |game| {
            assert!(
                (game.at(agent) - center(2, 2)).perp_dot(line.normalize()).abs() < 1.0,
                "{by:?} strays to {}",
                game.at(agent)
            );
            game.status(agent) == AgentStatus::Arrived
        });
        assert!((ticks as f32) < line.length() * 7.5 + 20.0);
        game.run(100);
        assert_eq!(game.told(|event: &Arrived| (event.entity, event.partial, event.queued)), [(agent, false, 0)]);
        assert_eq!(game.tile(agent), to);
    }
}

#[test]
fn an_agent_takes_the_other_gap_then_fails_once_then_tries_again() {
    for by in BOTH {
        let (mut game, agent) = walker(two_gaps(), by, default(), ivec2(60, 25), ivec2(140, 25));
        game.run_until(600, |game| game.at(agent).x > 98.0);
        game.spawn((Obstacle::square(1), on_tile(100, 20)));
        game.arrive(&[agent], 1500);

        let tower = game.spawn((Obstacle::square(1), on_tile(100, 90)));
        send(&mut game, by, &[agent], center(60, 25));
        game.run(300);
        assert_eq!(
            game.told(|event: &MoveFailed| (event.entity, event.reason)),
            [(agent, NoRoute::Unreachable)],
            "{by:?}"
        );
        assert_eq!(game.status(agent), AgentStatus::Unreachable(NoRoute::Unreachable));
        assert_eq!(game.world().resource::<PathRequests>().work() + game.world().resource::<FlowFields>().work(), 0);
        game.entity(tower).despawn();
        game.arrive(&[agent], 1800);
    }
}

#[test]
fn an_edit_elsewhere_costs_an_agent_no_search() {
    let (mut game, _) = walker(two_gaps(), By::Path, default(), ivec2(60, 25), ivec2(140, 25));
    game.run(5);
    for x in 70..130 {
        game.grid_mut().set(ivec2(x, 5), Terrain::WATER);
        game.update();
        assert!(!game.has_searched());
    }
}

#[test]
fn a_land_bridge_is_taken_by_those_cut_off_and_those_on_a_detour() {
    for (by, lake_ends) in BOTH.into_iter().flat_map(|by| [(by, 399), (by, 380)]) {
        let mut grid = plain(200, 400);
        grid.fill(IRect::new(90, 0, 110, lake_ends), Terrain::WATER);
        let (mut game, agent) = walker(grid, by, default(), ivec2(20, 130), ivec2(180, 20));
        game.run(60);
        game.grid_mut().fill(IRect::new(90, 20, 110, 21), Terrain::LAND);
        game.arrive(&[agent], 1800);
    }
}

#[test]
fn no_speed_or_frame_time_takes_an_agent_through_a_wall() {
    for (by, (speed, millis)) in
        BOTH.into_iter().flat_map(|by| [(500.0, 16), (8.0, 5000), (1e9, 250), (30.0, 1)].map(|pace| (by, pace)))
    {
        let agent = Agent { max_speed: speed, acceleration: speed * speed, ..default() };
        let (mut game, agent) = walker(two_gaps(), by, agent, ivec2(95, 50), ivec2(105, 50));
        game.set_tick(Duration::from_millis(millis));
        game.arrive(&[agent], 4000);
        assert_eq!(game.tile(agent), ivec2(105, 50));

        // A whole walk may fit in a tick, so only a wall with no gap shows that none is jumped.
        game.grid_mut().fill_blocked(IRect::new(100, 0, 100, 99), true);
        send(&mut game, by, &[agent], center(101, 50));
        for _ in 0..400 {
            game.entity(agent).get_mut::<AgentMotion>().unwrap().knock_back(vec2(-speed, 0.0));
            game.update();
            assert!(game.tile(agent).x > 100, "{by:?} {speed}");
        }
    }
}

#[test]
fn an_agent_that_is_built_over_leaves_by_no_other_wall() {
    // The room's half width, the agent's tile, the obstacle's tiles, and whether that leaves any of the room open.
    let cases = [
        (2, 2, IRect::new(0, 0, 2, 2), true),
        (2, 0, IRect::new(-2, -2, 2, 2), false),
        (5, 4, IRect::new(-4, -5, 5, 5), true),
    ];
    for (by, (half, start, built, has_exit)) in BOTH.into_iter().flat_map(|by| cases.map(|case| (by, case))) {
        let (mut grid, room) = (NavGrid::default(), IRect::new(-half, -half, half, half));
        grid.fill(room.inflate(40), Terrain::LAND);
        grid.fill_blocked_with(room.inflate(1), |tile| !room.contains(tile));
        let (mut game, agent) = walker(grid, by, default(), IVec2::splat(start), ivec2(30, 0));
        game.spawn(Obstacle::tiles(built));
        for _ in 0..200 {
            game.update();
            assert!(room.contains(game.tile(agent)), "{by:?} {built:?}: out at {}", game.tile(agent));
        }
        assert_eq!(game.grid().is_open(ONE, game.tile(agent)), has_exit, "{by:?} {built:?}");
    }
}

#[test]
fn an_agent_walks_by_each_rule_of_moves() {
    for (by, moves) in BOTH.into_iter().flat_map(|by| ALL_MOVES.map(|moves| (by, moves))) {
        let mut grid =
            drawn(&["...#...", "..#....", ".#.....", if moves == Moves::Squeeze { "#......" } else { "......." }]);
        grid.set_profile(ProfileId::DEFAULT, Profile::default().with_moves(moves));
        let (mut game, agent) = walker(grid, by, default(), ivec2(1, 0), ivec2(6, 0));
        game.arrive(&[agent], 200);
    }
}

#[test]
fn an_agent_that_is_built_over_or_teleported_goes_on() {
    for by in BOTH {
        let (mut game, agent) = walker(plain(400, 400), by, default(), ivec2(10, 10), ivec2(60, 10));
        game.run(60);
        let here = *game.get::<Transform>(agent);
        game.spawn((Obstacle::square(5), here));
        game.run_until(60, |game| game.grid().is_open(ONE, game.tile(agent)));
        game.arrive(&[agent], 600);
        game.entity(agent).insert(on_tile(300, 300));
        game.run(20);
        game.arrive(&[agent], 3500);
        assert_eq!((game.tile(agent), game.heard::<Arrived>().len()), (ivec2(60, 10), 2));
    }
}

#[test]
fn a_stun_holds_an_agent_and_a_wall_stops_its_knockback() {
    let (mut game, agent) =
        walker(two_gaps(), By::Path, Agent { max_speed: 0.0, ..default() }, ivec2(95, 50), ivec2(50, 50));
    game.run(30);
    assert_eq!(game.at(agent), center(95, 50));
    game.entity(agent).get_mut::<AgentMotion>().unwrap().knock_back(vec2(60.0, 0.0));
    game.run(90);
    assert_eq!(game.tile(agent), ivec2(99, 50));
    game.entity(agent).insert(Agent::default());
    game.arrive(&[agent], 500);
}

#[test]
fn a_large_agent_takes_the_gap_that_it_fits() {
    for (by, size) in BOTH.into_iter().flat_map(|by| [2, 3, 8].map(|size| (by, size))) {
        let mut grid = plain(100, 100);
        grid.fill_blocked_with(IRect::new(31, 0, 32, 99), |tile| {
            !(20..19 + size).contains(&tile.y) && !(62..62 + size).contains(&tile.y)
        });
        let agent = Agent { radius: size as f32 / 2.0 - 0.05, ..default() };
        assert_eq!(agent.mover(&default()).size, size as u8);
        let (mut game, agent) = walker(grid, by, agent, ivec2(10, 22), ivec2(60, 22));
        game.run_until(2000, |game| game.at(agent).x > 32.0);
        assert!((game.at(agent).y - (62.0 + size as f32 / 2.0)).abs() <= 0.5, "{by:?} {size}: {}", game.at(agent));
        game.arrive(&[agent], 1000);
    }
}

#[test]
fn a_swamp_slows_an_agent() {
    let (mut game, agent) = walker(drawn(&[".~~~~."]), By::Path, default(), IVec2::ZERO, ivec2(5, 0));
    assert!((290..330).contains(&game.arrive(&[agent], 400)));
}

#[test]
fn a_moving_goal_is_chased_without_a_search_each_tick_and_followed_after_arrival() {
    for by in BOTH {
        let mut game = Game::new(two_gaps());
        let (agent, prey) = (game.spawn((Agent::default(), on_tile(10, 50))), game.spawn(on_tile(150, 10)));
        send(&mut game, by, &[agent], prey);
        let mut searches = 0;
        for tick in 0..800 {
            game.entity(prey).insert(on_tile(150, 10 + tick / 10));
            game.update();
            searches += u32::from(game.has_searched());
        }
        game.arrive(&[agent], 1200);
        assert!(game.tile(agent) == ivec2(150, 89) && searches < 20, "{by:?}");
        game.entity(prey).insert(on_tile(153, 89));
        game.run(100);
        assert_eq!((game.tile(agent), game.status(agent)), (ivec2(153, 89), AgentStatus::Arrived));
        game.entity(prey).despawn();
        game.run(40);
        assert_eq!(game.status(agent), AgentStatus::Unreachable(NoRoute::GoalGone), "{by:?}");
    }
}

#[test]
fn an_order_that_is_given_again_every_tick_is_still_carried_out() {
    let mut game = Game::new(two_gaps());
    game.settings().search_budget = 100;
    let agent = game.spawn((Agent::default(), on_tile(90, 25)));
    game.run_until(600, |game| {
        assert!(game.status(agent) != AgentStatus::Moving || game.world().resource::<PathRequests>().is_empty());
        game.entity(agent).insert(MoveTo::point(vec2(110.2, 25.9)));
        game.status(agent) == AgentStatus::Arrived
    });
    assert!(game.at(agent).distance(vec2(110.2, 25.9)) < 0.1);
}

#[test]
fn queued_goals_are_visited_in_turn_and_removing_the_order_stops_the_agent() {
    let mut game = Game::new(plain(20, 20));
    let agent = game.spawn((on_tile(0, 0), MoveTo::point(center(9, 0)).then(center(9, 9)).then(center(0, 9))));
    for (queued, tile) in [(2, ivec2(9, 0)), (1, ivec2(9, 9)), (0, ivec2(0, 9))] {
        game.run_until(100, |game| !game.heard::<Arrived>().is_empty());
        assert_eq!((game.take_heard::<Arrived>()[0].queued, game.tile(agent)), (queued, tile));
    }
    game.entity(agent).insert(MoveTo::point(center(19, 9)));
    game.run(30);
    assert!((game.get::<AgentMotion>(agent).remaining().unwrap() - (19.5 - game.at(agent).x)).abs() < 0.2);
    game.entity(agent).remove::<MoveTo>();
    game.run(200);
    assert!(game.status(agent) == AgentStatus::Idle && game.tile(agent).x < 6 && !game.has::<Course>(agent));
}

#[test]
fn a_partial_order_ends_on_the_shore() {
    let mut grid = plain(60, 9);
    grid.fill(IRect::new(30, 0, 35, 8), Terrain::WATER);
    let mut game = Game::new(grid);
    let goal = game.spawn((FlowGoal { partial: true, ..default() }, on_tile(50, 1)));
    let agents = [
        game.spawn((on_tile(2, 7), MoveTo::point(center(50, 7)).partial())),
        game.spawn((on_tile(2, 1), FollowFlow(goal))),
    ];
    game.arrive(&agents, 400);
    assert!(game.heard::<Arrived>().iter().all(|arrived| arrived.partial));
    assert_eq!(agents.map(|agent| game.tile(agent)), [ivec2(29, 7), ivec2(29, 1)]);
    game.grid_mut().fill(IRect::new(30, 4, 35, 4), Terrain::LAND);
    game.run(400);
    assert_eq!(agents.map(|agent| game.tile(agent)), [ivec2(50, 7), ivec2(50, 1)]);
}

#[test]
fn a_link_is_reported_and_taken_by_the_plugin_or_by_the_game() {
    for (by, teleports) in BOTH.into_iter().flat_map(|by| [(by, true), (by, false)]) {
        let mut grid = plain(20, 20);
        grid.fill(IRect::new(500, 0, 520, 20), Terrain::LAND);
        let link = grid.add_link(Link::two_way(ivec2(15, 9), ivec2(505, 5), 1.0)).unwrap();
        let (mut game, agent) = walker(grid, by, Agent { teleports, ..default() }, ivec2(1, 1), ivec2(515, 15));
        game.run_until(300, |game| !game.heard::<LinkReached>().is_empty());
        if !teleports {
            game.run(50);
            assert_eq!(game.status(agent), AgentStatus::AtLink(link));
            game.entity(agent).insert(on_tile(200, 7));
            game.run(5);
            game.entity(agent).insert(on_tile(505, 5));
        }
        game.arrive(&[agent], 300);
        assert_eq!(
            (game.told(|event: &LinkReached| (event.entity, event.link, event.to)), game.heard::<MoveFailed>()),
            (vec![(agent, link, center(505, 5))], &[][..]),
            "{by:?}"
        );
    }
}

#[test]
fn a_breaker_stops_at_a_wall_until_the_game_removes_it_and_a_gate_lets_its_own_through() {
    for by in BOTH {
        let mut grid = plain(40, 9);
        let (biter, guard) = (grid.add_profile(Profile::default().breaking()), grid.add_profile(default()));
        let (mut game, agent) = walker(grid, by, Agent { profile: biter, ..default() }, ivec2(2, 2), ivec2(38, 2));
        let wall = game.spawn((Obstacle::rectangle(1, 9).breakable(20.0).open_to(guard), on_tile(20, 4)));
        let friend = game.spawn((Agent { profile: guard, ..default() }, on_tile(2, 7), MoveTo::point(center(38, 7))));
        game.arrive(&[friend], 400);
        assert_eq!((game.status(agent), game.tile(agent).x), (AgentStatus::Obstructed(wall), 19), "{by:?}");
        assert_eq!(game.told(|event: &Obstructed| (event.entity, event.obstacle)), [(agent, wall)]);
        game.entity(wall).despawn();
        game.arrive(&[agent], 300);
    }
}

#[test]
fn an_agent_is_not_hindered_by_its_own_obstacle() {
    for by in BOTH {
        let (mut game, agent) = walker(two_gaps(), by, default(), ivec2(80, 10), ivec2(90, 30));
        game.entity(agent).insert(Obstacle::square(1));
        game.run_until(400, |game| game.status(agent) == AgentStatus::Arrived);
        assert!(game.at(agent).distance(center(90, 30)) < 2.0, "{by:?}");
    }
}

#[test]
fn chunks_may_unload_and_load_ahead_of_an_agent() {
    for by in BOTH {
        let (mut game, agent) = walker(plain(200, 32), by, default(), ivec2(2, 9), ivec2(190, 9));
        game.run(30);
        game.grid_mut().unload_chunk(ivec2(3, 0));
        game.run(60);
        assert_eq!(game.status(agent), AgentStatus::Unreachable(NoRoute::Unreachable), "{by:?}");
        game.grid_mut().load_chunk(ivec2(3, 0), |_| Terrain::LAND);
        game.arrive(&[agent], 1700);
    }
}

#[test]
fn a_game_with_its_own_physics_reads_the_velocity() {
    for by in BOTH {
        let (mut game, agent) =
            walker(two_gaps(), by, Agent { moves_transform: false, ..default() }, ivec2(95, 30), ivec2(105, 30));
        game.run(20);
        assert_eq!(game.at(agent), center(95, 30));
        game.run_until(400, |game| {
            let velocity = game.get::<AgentMotion>(agent).velocity();
            game.entity(agent).get_mut::<Transform>().unwrap().translation += velocity.extend(0.0) / 60.0;
            game.status(agent) == AgentStatus::Arrived
        });
    }
}

#[test]
fn an_agent_walks_on_big_tiles_in_the_xz_plane_in_a_fixed_schedule() {
    let mut grid = two_gaps();
    grid.mapping = TileMapping::new(16.0, vec3(-800.0, 0.0, 40.0), GridPlane::XZ).unwrap();
    let [from, to] = [ivec2(95, 30), ivec2(105, 30)].map(|tile| grid.mapping.center_of(tile));
    let mut game = Game::with(grid, StampedePlugins::new(FixedUpdate), default());
    let agent = game.spawn((Agent::for_tile_size(16.0), Transform::from_xyz(from.x, 7.0, from.y), MoveTo::point(to)));
    game.arrive(&[agent], 300);
    assert!(game.get::<Transform>(agent).translation.distance(vec3(to.x, 7.0, to.y)) < 2.0);
}

#[test]
fn an_agent_flees_or_keeps_its_distance() {
    let mut game = Game::new(plain(400, 400));
    let goal = game.spawn((FlowGoal::default(), on_tile(200, 200)));
    let band = KeepDistance { min: 10.0, max: 12.0 };
    let [coward, near, far] =
        [(on_tile(202, 200), KeepDistance::FLEE), (on_tile(197, 200), band), (on_tile(200, 240), band)]
            .map(|parts| game.spawn((parts, FollowFlow(goal))));
    game.run(900);
    let distance = |agent| game.at(agent).distance(center(200, 200));
    assert!(
        distance(coward) > 100.0 && [near, far].into_iter().all(|agent| (9.0..13.0).contains(&distance(agent))),
        "{:?}",
        [coward, near, far].map(distance)
    );
}

#[test]
fn a_small_change_of_order_is_carried_out_and_every_order_ends_in_an_event() {
    let mut grid = plain(120, 20);
    grid.fill(IRect::new(100, 15, 110, 19), Terrain::WATER);
    let (mut game, agent) = walker(grid, By::Path, default(), ivec2(2, 2), ivec2(100, 2));
    game.run(10);
    game.entity(agent).insert(MoveTo::point(center(100, 7)));
    game.arrive(&[agent], 800);
    assert_eq!(game.tile(agent), ivec2(100, 7));

    for order in
        [MoveTo::point(center(102, 7)).within(5.0), MoveTo::point(center(101, 16)), MoveTo::point(center(103, 16))]
    {
        game.entity(agent).insert(order);
        game.run(5);
    }
    assert_eq!((game.heard::<Arrived>().len(), game.heard::<MoveFailed>().len()), (2, 2));
}

#[test]
fn a_chaser_stops_as_soon_as_its_prey_is_gone() {
    for by in BOTH {
        let mut game = Game::new(plain(200, 9));
        let (agent, prey) = (game.spawn((Agent::default(), on_tile(2, 2))), game.spawn(on_tile(190, 2)));
        send(&mut game, by, &[agent], prey);
        game.run(30);
        game.entity(prey).despawn();
        game.run_until(20, |game| game.status(agent) == AgentStatus::Unreachable(NoRoute::GoalGone));
    }
}

#[test]
fn an_agent_that_no_longer_keeps_its_distance_closes_in() {
    let (mut game, agent) = walker(plain(40, 9), By::Field, default(), ivec2(2, 2), ivec2(30, 2));
    game.entity(agent).insert(KeepDistance { min: 8.0, max: 10.0 });
    game.run(400);
    assert_eq!(game.tile(agent).x, 20);
    game.entity(agent).remove::<KeepDistance>();
    game.arrive(&[agent], 200);
    assert_eq!(game.tile(agent).x, 30);
}

#[test]
fn an_agent_that_gave_up_tries_again_when_a_short_way_opens() {
    let (mut game, mut order) = (Game::new(two_gaps()), MoveTo::point(center(105, 55)));
    order.options.max_cost = Some(30.0);
    let agent = game.spawn((on_tile(95, 55), order));
    game.run(50);
    assert_eq!(game.status(agent), AgentStatus::Unreachable(NoRoute::GaveUp));
    game.grid_mut().set_blocked(ivec2(100, 55), false);
    game.arrive(&[agent], 120);
}

#[test]
fn paused_time_holds_agents_and_loses_no_change() {
    for by in BOTH {
        let mut game = Game::new(plain(200, 9));
        let agent = game.spawn((Agent::default(), on_tile(2, 4)));
        send(&mut game, by, &[agent], center(190, 4));
        game.run(30);
        game.world_mut().resource_mut::<Time<Virtual>>().pause();
        let before = game.at(agent);
        game.entity(agent).get_mut::<Agent>().unwrap().max_speed = 2.0;
        game.run(100);
        assert_eq!((game.at(agent), game.status(agent)), (before, AgentStatus::Moving));
        game.world_mut().resource_mut::<Time<Virtual>>().unpause();
        game.run(60);
        assert!((game.at(agent).x - before.x - 2.0).abs() < 0.01, "{by:?} {}", game.at(agent) - before);
    }
}

#[test]
fn an_agent_that_needs_more_tiles_than_its_body_notices_a_wall_that_is_built_at_its_edge() {
    for ticks in 10..25 {
        let mut game = Game::new(plain(64, 32));
        let agent = game.spawn((Agent { size: Some(13), ..default() }, on_tile(10, 16), Steer(Vec2::X * 8.0)));
        game.run(ticks);
        let wall = game.tile(agent).x + 7;
        game.grid_mut().fill_blocked(IRect::new(wall, 0, wall, 31), true);
        game.run(30);
        assert_eq!(game.tile(agent).x, wall - 7);
    }
}
