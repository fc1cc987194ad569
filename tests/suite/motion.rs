//! How an agent moves: braking, tick rates, and orders other than to go somewhere.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::{prelude::*, steering::Course};

use crate::{
    agents::{BOTH, By, send, walker},
    harness::*,
};

const PACES: [(f32, f32); 4] = [(8.0, 64.0), (16.0, 64.0), (30.0, 64.0), (8.0, 4.0)];

#[test]
fn an_agent_brakes_for_its_goal() {
    for (by, (max_speed, acceleration)) in BOTH.into_iter().flat_map(|by| PACES.map(|pace| (by, pace))) {
        let agent = Agent { max_speed, acceleration, ..default() };
        let (mut game, agent) = walker(plain(90, 40), by, agent, ivec2(10, 20), ivec2(50, 20));
        for _ in 0..900 {
            game.update();
            assert!(game.at(agent).x < 50.75, "{by:?} {max_speed} {acceleration}: {}", game.at(agent));
        }
        assert_eq!((game.heard::<Arrived>().len(), game.tile(agent)), (1, ivec2(50, 20)));
    }
}

#[test]
fn an_agent_brakes_for_a_side_turning() {
    for (by, (max_speed, acceleration)) in BOTH.into_iter().flat_map(|by| PACES.map(|pace| (by, pace))) {
        let mut grid = plain(61, 1);
        grid.fill(IRect::new(30, 0, 30, 20), Terrain::LAND);
        let (mut game, agent) =
            walker(grid, by, Agent { max_speed, acceleration, ..default() }, IVec2::ZERO, ivec2(30, 20));
        game.run_until(900, |game| {
            assert!(game.at(agent).x < 31.5, "{by:?} {max_speed} {acceleration}: {}", game.at(agent));
            game.status(agent) == AgentStatus::Arrived
        });
    }
}

#[test]
fn an_agent_goes_round_ground_that_turns_dear() {
    for by in BOTH {
        let mut grid = plain(80, 40);
        grid.set_profile(ProfileId::DEFAULT, Profile::default().with_cost(SWAMP, 20.0).unwrap());
        let (mut game, agent) = walker(grid, by, default(), ivec2(5, 20), ivec2(70, 20));
        game.run(30);
        game.grid_mut().fill(IRect::new(40, 17, 45, 23), SWAMP);
        game.arrive(&[agent], 510);
    }
}

#[test]
fn the_same_time_gives_nearly_the_same_motion_at_any_tick_rate() {
    for by in BOTH {
        // At six ticks a second, a game of sixty runs ten times as fast.
        let outcomes = [60, 6, 10, 24, 240].map(|rate| {
            let mut game = Game::new(with_doors(80, 40, &[IRect::new(40, 19, 41, 21)]));
            game.set_tick(Duration::from_secs(1) / rate);
            let scout = game.spawn((Agent::default(), on_tile(2, 2)));
            let crowd = game.army(default(), centers(IRect::new(20, 15, 29, 24)));
            send(&mut game, by, &[scout], center(38, 2));
            send(&mut game, by, &crowd, center(65, 20));
            game.run(4 * rate);
            let (place, gap) = (game.at(scout), least_gap(&game.places(&crowd)));
            (place, gap, game.places(&crowd).iter().map(|place| place.x - 25.0).sum::<f32>() / 100.0)
        });
        for (place, gap, walked) in outcomes {
            // A field takes a tick to make.
            let is_alike = place.distance(outcomes[0].0) < 1.5 && (walked / outcomes[0].2 - 1.0).abs() < 0.1;
            assert!(is_alike && gap > 0.6, "{by:?} {outcomes:?}");
        }
    }
}

#[test]
fn a_steered_agent_avoids_others_and_slides_along_walls() {
    let mut game = Game::new(plain(40, 20));
    let (rock, agent) = (center(10, 5), game.spawn((Steer(vec2(20.0, 0.0)), on_tile(2, 5))));
    game.spawn((Agent { mass: f32::INFINITY, ..default() }, at(rock)));
    game.run_until(150, |game| {
        assert!(game.at(agent).distance(rock) > 0.79);
        game.at(agent).x > 15.0
    });
    assert!(game.get::<AgentMotion>(agent).preferred_velocity().distance(vec2(8.0, 0.0)) < 0.1);
    game.entity(agent).get_mut::<Steer>().unwrap().0 = vec2(3.0, -3.0);
    game.run(240);
    let motion = game.get::<AgentMotion>(agent);
    assert!(motion.velocity().distance(vec2(3.0, 0.0)) < 0.1 && motion.preferred_velocity().y < -2.9, "{motion:?}");
    game.entity(agent).insert(MoveTo::point(center(2, 2)));
    game.arrive(&[agent], 400);
    assert!(!game.has::<Steer>(agent) && game.heard::<Stuck>().is_empty());
}

#[test]
fn an_agent_keeps_to_a_route_of_the_games_own_and_mends_it() {
    for is_blocked in [false, true] {
        let mut game = Game::new(plain(40, 40));
        game.grid_mut().fill_blocked(IRect::new(25, 15, 35, 15), is_blocked);
        let corners = [ivec2(5, 5), ivec2(30, 5), ivec2(30, 30), ivec2(5, 30), ivec2(5, 5)];
        let (agent, mut passed) = (game.spawn((FollowRoute(Route::through(corners)), on_tile(5, 5))), 0);
        game.run_until(1000, |game| {
            passed += usize::from(corners.get(passed).is_some_and(|next| game.tile(agent) == *next));
            game.status(agent) == AgentStatus::Arrived
        });
        assert_eq!((passed, game.heard::<Arrived>().len()), (5, 1));
        assert_eq!(game.get::<Course>(agent).ahead(), [ivec2(5, 5)]);
    }
}

#[test]
fn a_request_of_the_games_own_does_not_disturb_an_agent() {
    let (mut game, agent) = walker(plain(60, 40), By::Path, default(), ivec2(10, 20), ivec2(50, 20));
    game.entity(agent).insert(PathRequest::new(center(10, 20), center(10, 35)));
    game.arrive(&[agent], 400);
    assert_eq!((game.tile(agent), game.get::<Path>(agent).route.cost), (ivec2(50, 20), 15.0));
}

#[test]
fn an_agent_that_waits_at_a_link_follows_its_goal_and_comes_back_when_put_away() {
    for (by, is_put_back) in BOTH.into_iter().flat_map(|by| [(by, false), (by, true)]) {
        let mut grid = plain(40, 20);
        grid.fill(IRect::new(18, 0, 21, 19), Terrain::WATER);
        let link = grid.add_link(Link::two_way(ivec2(17, 10), ivec2(22, 10), 1.0)).unwrap();
        let mut game = Game::new(grid);
        let (agent, flag) =
            (game.spawn((Agent { teleports: false, ..default() }, on_tile(5, 10))), game.spawn(on_tile(35, 10)));
        send(&mut game, by, &[agent], flag);
        game.run(200);
        assert_eq!(game.status(agent), AgentStatus::AtLink(link));
        game.entity(if is_put_back { agent } else { flag }).insert(on_tile(5, 3));
        game.run(240);
        let expected = if is_put_back {
            (AgentStatus::AtLink(link), 2, ivec2(17, 10))
        } else {
            (AgentStatus::Arrived, 1, ivec2(5, 3))
        };
        assert_eq!((game.status(agent), game.heard::<LinkReached>().len(), game.tile(agent)), expected, "{by:?}");
    }
}

#[test]
fn an_agent_keeps_its_speed_far_from_the_origin() {
    let mut grid = NavGrid::default();
    grid.fill(IRect::new(1_000_000, 0, 1_000_040, 8), Terrain::LAND);
    let slow = Agent { max_speed: 1.0, ..default() };
    let (mut game, agent) = walker(grid, By::Path, slow, ivec2(1_000_000, 4), ivec2(1_000_030, 4));
    game.run(600);
    assert_eq!(game.tile(agent), ivec2(1_000_010, 4));
}

#[test]
fn an_order_to_an_invalid_agent_fails_and_is_carried_out_once_it_is_valid() {
    for by in BOTH {
        let (mut game, agent) =
            walker(plain(20, 9), by, Agent { mass: f32::NAN, ..default() }, IVec2::ONE, ivec2(15, 4));
        game.run(60);
        assert_eq!(game.told(|failed: &MoveFailed| failed.reason), [NoRoute::InvalidAgent]);
        game.entity(agent).insert(Agent::default());
        game.arrive(&[agent], 200);
    }
}

#[test]
fn a_route_of_the_games_own_is_kept_to_through_a_swamp_and_can_be_walked_again() {
    let mut grid = plain(60, 40);
    grid.fill(IRect::new(40, 19, 41, 21), SWAMP);
    let (mut game, lap) = (Game::new(grid), FollowRoute(Route::through([ivec2(30, 20), ivec2(50, 20), ivec2(30, 20)])));
    let agent = game.spawn(on_tile(30, 20));
    for laps in 1..3 {
        game.entity(agent).insert(lap.clone());
        let ticks = game.run_until(900, |game| {
            assert_eq!(game.tile(agent).y, 20);
            game.heard::<Arrived>().len() == laps
        });
        assert!(ticks > 500, "{ticks}");
    }
}
