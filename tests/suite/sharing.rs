//! Those who have one goal share the work of getting there.

use bevy::prelude::*;
use bevy_stampede::{prelude::*, requests::Purpose, steering::Course};
use rand::RngExt;

use crate::{game_worlds::GameWorld, harness::*};

/// A wood with a clearing in the south-west, and a wall up the middle.
fn wood() -> Game {
    let (mut grid, mut dice) = (plain(1024, 1024), dice(1));
    grid.fill_blocked_with(IRect::new(0, 0, 1023, 1023), |tile| {
        (tile.x == 512 && tile.y < 900) || dice.random_bool(0.1)
    });
    [IRect::new(20, 20, 40, 40), IRect::new(995, 25, 1005, 35)].into_iter().for_each(|it| grid.fill_blocked(it, false));
    let mut game = Game::new(grid);
    game.prepare(ONE);
    game
}

#[test]
fn agents_that_set_out_from_one_place_in_different_ticks_share_a_route() {
    let mut game = wood();
    let work = centers(IRect::new(22, 22, 31, 31)).map(|place| {
        let agent = game.spawn((at(place), MoveTo::point(center(1000, 30))));
        game.plan(&[agent], 5)
    });
    let work: Vec<_> = work.collect();
    assert!(work[2..].iter().sum::<u64>() < 98 * work[0] / 10, "{work:?}");
}

#[test]
fn a_shared_route_is_not_given_once_an_edit_has_closed_or_bettered_it() {
    let mut game = wood();
    let mut places = centers(IRect::new(22, 22, 31, 31));
    let mut route = |game: &mut Game| {
        let agents = [0, 1, 2].map(|_| game.spawn((at(places.next().unwrap()), MoveTo::point(center(1000, 30)))));
        game.plan(&agents, 30);
        let course = game.get::<Course>(agents[2]);
        assert!(course.route().is_open(game.grid(), course.query()));
        course.route().clone()
    };
    let first = route(&mut game);
    game.grid_mut().set_blocked(first.tiles().nth(400).unwrap(), true);
    assert!(route(&mut game).cost > 1900.0);
    game.grid_mut().fill_blocked(IRect::new(510, 28, 514, 32), false);
    assert!(route(&mut game).cost < 1200.0);
}

#[test]
fn shared_routes_are_open_cost_what_they_say_and_are_nearly_as_good_as_their_own() {
    let (mut excesses, mut work) = (Vec::new(), [0, 0]);
    for (mut world, any_angle) in GameWorld::all(512, 3).zip([true, false].into_iter().cycle()) {
        let goal = world.open_tile(IRect::new(400, 400, 511, 511));
        let camp = world.open_tile(IRect::new(20, 20, 100, 100));
        let starts: Vec<_> =
            (0..60).map(|_| world.open_tile(IRect::from_center_half_size(camp, IVec2::splat(12)))).collect();
        let mut query = world.query(camp, goal);
        (query.options.any_angle, query.danger) = (any_angle, None);
        let mut game = Game::new(std::mem::take(&mut world.grid));
        game.settings().search_budget = u64::MAX;
        game.prepare(query.mover);
        let ask = |game: &mut Game, start: &IVec2| {
            let request = PathRequest::new(center(start.x, start.y), center(goal.x, goal.y));
            game.spawn(PathRequest { mover: query.mover, options: query.options, ..request })
        };
        let together: Vec<_> = starts.iter().map(|start| ask(&mut game, start)).collect();
        game.update();
        work[0] += game.requests().work();
        for (shared, start) in together.into_iter().zip(&starts) {
            let alone = ask(&mut game, start);
            game.update();
            work[1] += game.requests().work();
            assert_eq!(game.has::<Path>(shared), game.has::<Path>(alone));
            let Some(Path { route, .. }) = game.world().get(shared) else { continue };
            assert!(route.is_open(game.grid(), &query) && route.waypoints[0] == *start);
            assert!(route.waypoints.windows(2).all(|leg| leg[0] != leg[1]) && route.waypoints.last() == Some(&goal));
            if !any_angle && route.links.is_empty() {
                let tiles: Vec<_> = route.tiles().collect();
                let step = |step: &[IVec2]| {
                    (step[1] - step[0]).as_vec2().length() * game.grid().cost(query.mover, step[1]).unwrap()
                };
                assert!((tiles.windows(2).map(step).sum::<f32>() / route.cost - 1.0).abs() < 1e-3);
            }
            excesses.push(route.cost / game.get::<Path>(alone).route.cost - 1.0);
        }
    }
    let (mean, worst) =
        (excesses.iter().sum::<f32>() / excesses.len() as f32, excesses.iter().copied().fold(0.0, f32::max));
    println!("{} routes: mean {mean}, worst {worst}, work {work:?}", excesses.len());
    assert!(excesses.len() > 400 && mean < 0.01 && worst < 0.1 && work[0] < work[1] / 2);
}

#[test]
fn a_shared_route_lists_what_it_breaks() {
    let mut game = wood();
    let profile = game.grid_mut().add_profile(Profile::default().breaking());
    let wall = game.spawn(Obstacle::tiles(IRect::new(800, 0, 800, 1023)).breakable(5.0));
    let agents = game.army(Agent { profile, ..default() }, centers(IRect::new(22, 22, 31, 31)));
    agents.iter().for_each(|agent| _ = game.entity(*agent).insert(MoveTo::point(center(1000, 30))));
    game.plan(&agents, 60);
    agents.iter().for_each(|agent| assert_eq!(game.get::<Course>(*agent).route().breaks, [wall]));
}

#[test]
fn a_failure_that_took_a_flood_to_find_serves_the_next_start() {
    let (grid, components) = (plain(512, 512), ChunkComponents::default());
    let fence = IRect::new(256, 0, 256, 511);
    let mut game = Game::new(grid);
    game.settings().search_budget = u64::MAX;
    let work = [1, 50].map(|count| {
        for y in 0..count {
            game.spawn(PathRequest { what_if: Some(fence), ..PathRequest::new(center(9, 9 * y), center(500, 9)) });
        }
        game.update();
        game.requests().work()
    });
    assert!(game.heard::<PathFailed>().len() == 51 && work[1] < 3 * work[0], "{work:?}");

    // It does not serve one who is on the other side, or deep within the goal.
    let mut grid = plain(512, 512);
    grid.fill_blocked(IRect::new(390, 246, 410, 266), true);
    grid.fill_blocked(IRect::new(395, 251, 405, 261), false);
    let query = RouteQuery::new(IVec2::ZERO, Goal::tile(ivec2(400, 256)).within(100.0)).what_if(fence);
    let routes =
        Search::default().find_from_each(&grid, &components, [ivec2(9, 9), ivec2(400, 256), ivec2(300, 9)], query);
    assert_eq!(routes.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn losing_one_of_many_targets_troubles_only_those_who_had_chosen_it() {
    let mut game = Game::new(plain(400, 400));
    let trees: Vec<_> =
        (0..2000).map(|n| game.spawn((on_tile(300 + n / 100 * 4, n % 100 * 4), Obstacle::square(1)))).collect();
    let order = MoveTo::new(Destination::nearest(trees.iter().copied()));
    let cutters: Vec<_> = (0..100).map(|n| game.spawn((on_tile(5, n * 4), order.clone()))).collect();
    // To mark the trees for each of them would be 4 million.
    assert!(game.plan(&cutters, 10) < 500_000);
    let ends =
        |game: &Game| cutters.iter().map(|it| game.get::<Course>(*it).ahead().last().copied()).collect::<Vec<_>>();
    let (before, mut work) = (ends(&game), 0);
    game.entity(trees[50]).despawn();
    for _ in 0..90 {
        game.update();
        work += game.requests().work_on(Purpose::Replanning);
    }
    let changed: Vec<_> = (0..100).filter(|n| ends(&game)[*n] != before[*n]).collect();
    let had_chosen: Vec<_> =
        (0..100).filter(|n| before[*n].unwrap().chebyshev_distance(ivec2(300, 200)) <= 1).collect();
    assert!(!changed.is_empty() && changed == had_chosen && work < 100_000, "{changed:?} {had_chosen:?} {work}");
}

#[test]
fn one_who_stands_at_a_target_that_goes_arrives_at_the_next() {
    for on_field in [false, true] {
        let mut game = Game::new(plain(40, 20));
        let trees = [10, 12, 30].map(|x| game.spawn((on_tile(x, 10), Obstacle::square(1))));
        let (to, cutter) = (Destination::nearest(trees), game.spawn(on_tile(5, 10)));
        let goal = game.spawn(FlowGoal::at(to.clone()));
        _ = if on_field {
            game.entity(cutter).insert(FollowFlow(goal)).id()
        } else {
            game.entity(cutter).insert(MoveTo::new(to)).id()
        };
        for (count, tree) in (1..).zip(trees) {
            game.run_until(300, |game| game.heard::<Arrived>().len() == count);
            assert_eq!(game.heard::<Arrived>()[count - 1].place, tree.into());
            game.entity(tree).despawn();
        }
        game.run_until(30, |game| game.status(cutter) == AgentStatus::Unreachable(NoRoute::GoalGone));
    }
}
