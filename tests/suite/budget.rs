//! No event takes much more than a tick's budget, and nothing waits for ever. All of it counts work, and none time.

use bevy::{diagnostic::DiagnosticsStore, prelude::*};
use bevy_stampede::{diagnostics::StampedeDiagnosticsPlugin as Measures, prelude::*, requests::Purpose};
use rand::RngExt;

use crate::{harness::*, model::Model};

/// The default for each kind of work, with a step to spare.
const MOST_WORK: u64 = 260_000;

/// Returns how many ticks the answer took. None may go over the budget.
#[track_caller]
fn answer(game: &mut Game, asker: Entity) -> u32 {
    game.run_until(400, |game| {
        let work = [game.requests().work(), game.world().resource::<ChunkComponents>().work()];
        assert!(work.iter().all(|work| *work < MOST_WORK), "{work:?}");
        !game.has::<PathRequest>(asker)
    })
}

fn end(game: &Game, asker: Entity) -> Option<IVec2> {
    game.world().get::<Path>(asker)?.route.waypoints.last().copied()
}

/// One passage that winds to and fro, so that every tile of it parts the rest in two.
fn serpent(side: i32) -> NavGrid {
    let mut grid = plain(side, side);
    let is_wall = |tile: IVec2| tile.y % 2 == 1 && tile.x != if tile.y % 4 == 1 { side - 1 } else { 0 };
    grid.fill_blocked_with(IRect::new(0, 0, side - 1, side - 1), is_wall);
    grid
}

#[test]
fn a_new_mover_and_a_changed_profile_take_some_ticks_and_hold_up_no_other() {
    let mut game = Game::new(plain(3072, 3072));
    game.prepare(ONE);
    game.grid_mut().fill(IRect::new(40, 0, 41, 3071), Terrain::WATER);
    let ask = |game: &mut Game, size, x| {
        game.spawn(PathRequest { mover: ONE.with_size(size), ..PathRequest::new(center(9, 9), center(x, 9)) })
    };
    let (wide, narrow) = (ask(&mut game, 3, 30), ask(&mut game, 1, 30));
    assert_eq!(answer(&mut game, narrow), 1);
    assert!(answer(&mut game, wide) > 3 && end(&game, wide) == Some(ivec2(30, 9)));

    game.grid_mut().set_profile(ProfileId::DEFAULT, Profile::default().with_cost(Terrain::WATER, 2.0).unwrap());
    let swimmer = ask(&mut game, 1, 60);
    assert!(answer(&mut game, swimmer) > 3 && end(&game, swimmer) == Some(ivec2(60, 9)));
}

#[test]
fn a_direct_question_brings_no_answer_sooner() {
    let ticks = [None, Some(0), Some(2)].map(|asked_at| {
        let (mut game, mut tick) = (Game::new(plain(3072, 3072)), 0);
        let asker = game.spawn(PathRequest::new(center(9, 9), center(30, 9)));
        while game.has::<PathRequest>(asker) {
            if asked_at == Some(tick) {
                assert!(game.world().resource::<ChunkComponents>().connects(game.grid(), ONE, IVec2::ZERO, IVec2::ONE));
            }
            game.update();
            tick += 1;
        }
        tick
    });
    assert!(ticks[0] > 3 && ticks == [ticks[0]; 3], "{ticks:?}");
}

#[test]
fn a_warm_cache_brings_no_answer_sooner_and_a_cold_one_is_paid_for_once() {
    let work = [false, true].map(|is_warm| {
        let mut grid = plain(512, 512);
        grid.fill_blocked_with(IRect::new(0, 0, 511, 511), |tile| {
            tile % 3 == IVec2::ONE || (tile.x == 256 && tile.y < 480)
        });
        let (mut game, request) = (Game::new(grid), PathRequest::new(center(9, 9), center(501, 9)));
        game.settings().search_budget = u64::MAX;
        game.spawn(PathRequest::new(center(0, 0), center(0, 0)));
        game.update();
        if is_warm {
            let query = RouteQuery::new(ivec2(9, 9), ivec2(501, 9));
            Search::default().find(game.grid(), game.world().resource(), query).unwrap();
        }
        [0, 1].map(|_| {
            game.spawn(request.clone());
            game.update();
            game.requests().work()
        })
    });
    assert!(work[0] == work[1] && work[0][0] > 5 * work[0][1], "{work:?}");
}

#[test]
fn a_region_is_split_and_joined_over_several_ticks_and_no_answer_is_wrong() {
    let mut game = Game::new(serpent(1536));
    game.prepare(ONE);
    for (is_blocked, expected) in [(true, None), (false, Some(ivec2(501, 768)))] {
        game.grid_mut().set_blocked(ivec2(500, 768), is_blocked);
        let asker = game.spawn(PathRequest::new(center(499, 768), center(501, 768)));
        assert!(answer(&mut game, asker) > 1);
        assert_eq!(end(&game, asker), expected);
    }
}

#[test]
fn edits_that_outrun_the_budget_starve_nobody() {
    let (mut game, mut is_blocked) = (Game::new(serpent(1536)), false);
    game.prepare(ONE);
    let asker = game.spawn(PathRequest::new(center(5, 0), center(9, 0)));
    game.grid_mut().set_blocked(ivec2(500, 770), true);
    game.run_until(60, |game| {
        is_blocked = !is_blocked;
        game.grid_mut().set_blocked(ivec2(500, 384), is_blocked);
        game.grid_mut().set_blocked(ivec2(500, 770), !is_blocked);
        game.has::<Path>(asker)
    });
}

#[test]
fn a_graph_that_is_repaired_in_pieces_under_edits_equals_a_new_one() {
    for seed in 0..rounds(40) {
        let ((mut model, mut grid), components, mut search) =
            (Model::new(seed), ChunkComponents::default(), Search::default());
        for _ in 0..10 {
            for _ in 0..8 {
                model.edit(&mut grid);
                search.start(RouteQuery::default().with_mover(model.mover()));
                search.advance(&grid, &components, &mut Budget::new(model.dice.random_range(1..200)));
            }
            let fresh = ChunkComponents::default();
            for [from, to] in (0..30).map(|_| [model.tile(), model.tile()]).collect::<Vec<_>>() {
                let connects = |graph: &ChunkComponents| graph.connects(&grid, model.mover(), from, to);
                assert_eq!(connects(&components), connects(&fresh), "seed {seed}: {from} to {to}");
            }
        }
    }
}

/// The answer on budgets of a thousand, the most work that any call took, and how many there were.
fn in_small_steps(grid: &NavGrid, query: RouteQuery) -> (Result<Route, NoRoute>, u64, u64) {
    let (components, mut search, mut most) = (ChunkComponents::default(), Search::default(), 0);
    search.start(query);
    for calls in 1.. {
        let mut budget = Budget::new(1000);
        let answer = search.advance(grid, &components, &mut budget);
        most = most.max(budget.spent());
        if let Some(answer) = answer {
            return (answer, most, calls);
        }
    }
    unreachable!()
}

#[test]
fn the_nearest_tile_in_reach_many_targets_and_smoothing_can_pause() {
    let mut coast = plain(2048, 2048);
    coast.fill(IRect::new(1500, 0, 1510, 2047), Terrain::WATER);
    let (route, most, _) = in_small_steps(&coast, RouteQuery::new(ivec2(9, 9), ivec2(2000, 1700)).partial());
    assert!(route.unwrap().waypoints.last() == Some(&ivec2(1499, 1700)) && most < 10_000, "{most}");

    let targets = Goal::nearest((0..20_000).map(|n| ivec2(600 + n % 100 * 7, n / 100 * 7)));
    let (route, most, _) = in_small_steps(&coast, RouteQuery::new(ivec2(9, 700), targets));
    assert!(route.unwrap().cost < 600.0 && most < 10_000, "{most}");

    let (winding, query) = (serpent(256), RouteQuery::new(IVec2::ZERO, ivec2(0, 254)).with_method(Method::EXACT));
    let [(_, _, plain), (route, _, smoothed)] =
        [query.clone(), query.clone().any_angle()].map(|it| in_small_steps(&winding, it));
    assert!(smoothed > plain + 10 && route == find(&winding, query.any_angle()), "{plain} {smoothed}");
}

#[test]
fn a_wide_goal_costs_about_as_much_as_its_rim() {
    let (grid, mut components) = (plain(4096, 4096), ChunkComponents::default());
    components.prepare(&grid, ONE);
    let (goal, mut search) = (Goal::tile(ivec2(2048, 2048)).within(1900.0), Search::default());
    for (start, cost) in [(ivec2(2048, 8), 140.0), (ivec2(2000, 2000), 0.0)] {
        let mut budget = Budget::unlimited();
        search.start(RouteQuery::new(start, goal.clone()));
        assert!((cost..=cost * 1.01).contains(&search.advance(&grid, &components, &mut budget).unwrap().unwrap().cost));
        // It covers 11,000 chunks.
        assert!(budget.spent() < 130_000, "{}", budget.spent());
    }
}

#[test]
fn a_start_that_keeps_closing_does_not_start_its_search_anew() {
    let ticks = [false, true].map(|swings| {
        let (mut game, mut is_shut) = (Game::new(serpent(128)), false);
        game.settings().search_budget = 1000;
        let options = SearchOptions { method: Method::A_STAR, ..default() };
        let asker = game.spawn(PathRequest { options, ..PathRequest::new(center(9, 0), center(9, 126)) });
        game.run_until(1000, |game| {
            is_shut = swings && !is_shut;
            game.grid_mut().set_blocked(ivec2(9, 0), is_shut);
            game.has::<Path>(asker)
        })
    });
    assert!(ticks[0] > 20 && ticks[1] < 2 * ticks[0], "{ticks:?}");
}

#[test]
fn a_burst_of_orders_is_taken_in_over_some_ticks_and_no_old_status_shows_meanwhile() {
    let mut game = Game::new(plain(400, 400));
    let agents = game.army(Agent::default(), centers(IRect::new(0, 0, 79, 79)).map(|place| place * 4.0));
    let order = |game: &mut Game, step: f32| {
        for &agent in &agents {
            let there = game.at(agent) + Vec2::X * step;
            game.entity(agent).insert(MoveTo::point(there));
        }
    };
    order(&mut game, 0.0);
    game.arrive(&agents, 30);
    game.run(20);
    game.forget_heard();
    order(&mut game, 3.0);
    game.update();
    let count = |game: &Game, status| agents.iter().filter(|agent| game.status(**agent) == status).count();
    assert_eq!(count(&game, AgentStatus::Arrived), 0);
    assert!(count(&game, AgentStatus::Moving).max(game.requests().len()) <= 2000);
    game.arrive(&agents, 90);
    assert_eq!(game.heard::<Arrived>().len(), agents.len());

    // As many in every tick are no burst.
    (0..12).for_each(|_| (order(&mut game, 0.0), game.update()).1);
    agents.iter().for_each(|agent| _ = game.entity(*agent).insert(Steer(Vec2::X)));
    game.update();
    assert_eq!(count(&game, AgentStatus::Moving), agents.len());
}

#[test]
fn thousands_of_goals_that_go_at_once_fail_each_follower_once_and_free_their_fields() {
    let mut game = Game::new(plain(400, 400));
    let places: Vec<_> = centers(IRect::new(0, 0, 59, 59)).map(|place| place * 6.0).collect();
    let goals: Vec<_> = places.iter().map(|place| game.spawn(FlowGoal::at(*place + 2.0))).collect();
    let agents: Vec<_> =
        places.iter().zip(&goals).map(|(place, goal)| game.spawn((at(*place), FollowFlow(*goal)))).collect();
    game.arrive(&agents, 120);
    goals.iter().for_each(|goal| game.entity(*goal).despawn());
    game.update();
    assert!(game.world().resource::<FlowFields>().iter().count() > 0);
    game.run(20);
    assert_eq!((game.heard::<MoveFailed>().len(), game.world().resource::<FlowFields>().memory()), (agents.len(), 0));
}

#[test]
fn the_diagnostics_show_what_the_work_is_for_who_waits_and_what_holds_memory() {
    let mut game = Game::new(serpent(256));
    game.add_plugins(Measures);
    game.settings().search_budget = 500;
    let goal = game.spawn(FlowGoal::at(center(50, 0)));
    game.spawn((on_tile(0, 0), FollowFlow(goal), InfluenceSource::new(-9.0)));
    game.spawn((on_tile(0, 2), MoveTo::point(center(0, 254)).cautious(Caution::default())));
    game.run(10);
    let read = |path| game.world().resource::<DiagnosticsStore>().get(&path).unwrap().values().sum::<f64>();
    assert_eq!(read(Measures::LONGEST_WAIT), 55.0);
    assert!(read(Measures::REPAIR_WORK) > 0.0 && read(Measures::search_work(Purpose::Request)) == 0.0);
    assert!(
        read(Measures::SEARCH_WORK) > 0.0 && read(Measures::search_work(Purpose::Order)) == read(Measures::SEARCH_WORK)
    );
    Measures::MEMORY.into_iter().for_each(|(part, path)| assert!(read(path) > 0.0, "{part}"));
}
