//! Memory stays in bounds and comes back. Bytes are counted by the allocator where all runs on one thread.

use allocation_counter::measure;
use bevy::prelude::*;
use bevy_stampede::{influence::InfluenceMap, maps::Lakes, prelude::*, steering::Course};

use crate::harness::*;

#[test]
fn fields_stay_under_their_cap() {
    const CAP: usize = 4 << 20;
    let mut game = Game::new(plain(2048, 2048)).on_this_thread();
    game.settings().flow_memory = CAP;
    game.prepare(ONE);
    // With one field at work at a time, all of it is done on this thread, and counted.
    let heap = allocation_counter::measure(|| {
        for n in 0..12 {
            let goal = game.spawn((FlowGoal::default(), on_tile(2000, n * 170)));
            let agent = game.spawn((on_tile(5, 1000), FollowFlow(goal)));
            game.run_until(150, |game| game.status(agent) == AgentStatus::Moving);
            game.entity(agent).despawn();
            game.run(70);
        }
        game.spawn((FlowGoal { area: Some(Rect::new(0.0, 0.0, 2047.0, 2047.0)), ..default() }, on_tile(5, 5)));
        game.run(25);
    });
    // Without the cap these fields take 28 MB.
    assert!((CAP / 2..CAP * 3 / 2).contains(&(heap.bytes_max as usize)), "{heap:?}");
    assert!(game.world().resource::<FlowFields>().memory() <= CAP);
}

#[test]
fn a_follower_without_room_is_told_so_and_goes_on_when_there_is_some() {
    let mut game = Game::new(plain(1024, 1024));
    game.settings().flow_memory = 1 << 20;
    let mut follow = |y| {
        let goal = game.spawn(FlowGoal::at(center(1000, y)));
        game.spawn((on_tile(5, y), Agent { max_speed: 60.0, ..default() }, FollowFlow(goal)))
    };
    let agents: Vec<_> = (0..20).map(|n| follow(16 + 48 * n)).collect();
    game.plan(&agents, 30);
    let refused = game.told(|event: &MoveFailed| event.reason);
    assert!(refused.len() > 5 && refused.iter().all(|reason| *reason == NoRoute::OutOfMemory), "{refused:?}");
    game.run_until(9000, |game| {
        assert!(game.world().resource::<FlowFields>().memory() < 5 << 18);
        agents.iter().all(|agent| game.at(*agent).x > 999.0)
    });
}

#[test]
fn a_search_gives_back_what_a_huge_query_took_and_takes_little_for_one() {
    let (mut grid, mut components, mut search) = (plain(1536, 1536), ChunkComponents::default(), Search::default());
    grid.fill(IRect::new(1500, 0, 1500, 1534), Terrain::WATER);
    components.prepare(&grid, ONE);
    let heap = measure(|| {
        let huge = RouteQuery::new(IVec2::ZERO, ivec2(1535, 0));
        let [route, best] =
            [Method::DIJKSTRA, Method::EXACT].map(|it| search.find(&grid, &components, huge.clone().with_method(it)));
        assert!((route.unwrap().cost - best.unwrap().cost).abs() < 0.1);
    });
    // A node for each of its 2.3 million tiles would take over 100 MB.
    assert!((10 << 20..60 << 20).contains(&heap.bytes_max) && heap.bytes_current < 2 << 20, "{heap:?}");
}

#[test]
fn paused_searches_are_bounded_in_bytes_and_all_finish() {
    let mut grid = plain(600, 600);
    grid.fill(IRect::new(300, 0, 300, 598), Terrain::WATER);
    let (mut game, options) = (Game::new(grid), SearchOptions { method: Method::DIJKSTRA, ..default() });
    game.settings().search_budget = 2_000_000;
    (0..40).for_each(|y| _ = game.spawn(PathRequest { options, ..PathRequest::new(center(299, y), center(301, y)) }));
    let mut most = 0;
    game.run_until(300, |game| {
        most = most.max(game.requests().memory());
        game.requests().is_empty()
    });
    // Each takes 16 MB.
    assert!(game.heard::<PathFound>().len() == 40 && (60 << 20..250 << 20).contains(&most), "{most}");
}

#[test]
fn requests_that_are_replaced_while_searches_pause_do_not_pile_up() {
    let mut game = Game::new(plain(64, 64));
    game.settings().search_budget = 0;
    let askers: Vec<_> = (0..100).map(|_| game.spawn(())).collect();
    let mut ask = |ticks| {
        for _ in 0..ticks {
            (0..)
                .zip(&askers)
                .for_each(|(n, it)| _ = game.entity(*it).insert(PathRequest::new(Vec2::ONE, center(n % 64, n / 64))));
            game.update();
        }
        game.requests().memory()
    };
    let [early, late] = [40, 600].map(&mut ask);
    assert!(late < 2 * early, "{early} then {late}");
}

#[test]
fn influence_that_is_read_all_over_the_world_is_forgotten_and_reads_the_same_again() {
    let mut maps = InfluenceMaps::default();
    maps.get_mut(default()).set_source(Entity::PLACEHOLDER, Vec2::ZERO, -9.0, 1.0).unwrap();
    let read = |maps: &InfluenceMaps| (maps.get(default()).value(ivec2(40, 3)), maps.danger(default()));
    let heap = measure(|| {
        for x in 0..20_000 {
            assert!(maps.get(default()).value(ivec2(32 * x, 0)) < 0.0);
            maps.get_mut(default()).tick();
        }
    });
    assert!(heap.bytes_max < InfluenceMap::MAX_MEMORY as u64 * 9 / 8, "{heap:?}");
    let before = read(&maps);
    (0..10_000).for_each(|x| _ = maps.get(default()).value(ivec2(32 * x, 0)));
    maps.get_mut(default()).tick();
    assert!(maps.memory() < 1 << 20 && read(&maps) == before);
}

#[test]
fn an_agent_at_rest_holds_neither_influence_nor_all_of_its_targets() {
    let mut game = Game::new(plain(64, 64));
    let enemy = game.spawn((on_tile(50, 50), InfluenceSource::new(-9.0)));
    let order = MoveTo::new(Destination::nearest((0..60).map(|y| center(12, y)))).cautious(default());
    let agent = game.spawn((on_tile(5, 5), order));
    game.run_until(120, |game| {
        game.entity(enemy).get_mut::<Transform>().unwrap().translation.x -= 0.1;
        game.status(agent) == AgentStatus::Arrived
    });
    game.run(60);
    let query = game.get::<Course>(agent).query();
    assert_eq!((&query.danger, &query.goal), (&None, &Goal::tile(ivec2(12, 5))));
}

#[test]
fn unloading_frees_and_the_figures_reported_are_near_the_truth() {
    let mut game = Game::new(NavGrid::default()).on_this_thread();
    let loaded = measure(|| {
        Lakes::new(1).generate(&mut game.grid_mut(), IRect::new(0, 0, 2047, 2047));
        [1, 2].into_iter().for_each(|size| game.prepare(ONE.with_size(size)));
    });
    let reported = game.grid().memory() + game.world().resource::<ChunkComponents>().memory();
    assert!((0.6..1.4).contains(&(reported as f64 / loaded.bytes_current as f64)), "{reported} for {loaded:?}");
    let freed = measure(|| {
        let chunks: Vec<_> = game.grid().loaded_chunks().filter(|chunk| *chunk % 8 != IVec2::ZERO).collect();
        chunks.into_iter().for_each(|chunk| game.grid_mut().unload_chunk(chunk));
        game.run(30);
    });
    assert!(loaded.bytes_current + freed.bytes_current < loaded.bytes_current / 10, "{loaded:?} then {freed:?}");
}
