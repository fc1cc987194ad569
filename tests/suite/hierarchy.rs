//! What the hierarchy sees, and how good the routes are that it guides.

use bevy::prelude::*;
use bevy_stampede::{grid::Passage, prelude::*};

use crate::{game_worlds::GameWorld, harness::*};

/// The excess over the optimum in per cent of some routes, both short and long.
fn excesses(world: &mut GameWorld, method: Method, count: usize) -> Vec<f32> {
    let (components, mut search) = (ChunkComponents::default(), Search::default());
    let excess = |reach| {
        let start = world.open_tile(world.area);
        let goal = world.open_tile(IRect::from_center_half_size(start, IVec2::splat(reach)).intersect(world.area));
        let [found, best] = [method, Method::EXACT]
            .map(|method| search.find(&world.grid, &components, world.query(start, goal).with_method(method)));
        assert_eq!(found.is_ok(), best.is_ok(), "{}: from {start} to {goal}", world.name);
        Some(100.0 * (found.ok()?.cost / best.ok()?.cost.max(0.1) - 1.0).max(0.0))
    };
    [40, 80, 200, 1000].into_iter().cycle().take(count).filter_map(excess).collect()
}

#[test]
fn guided_routes_are_nearly_optimal_in_game_worlds() {
    for mut world in (0..rounds(1)).flat_map(|seed| GameWorld::all(448, seed)) {
        for (method, count, most_mean, most) in
            [(Method::GUIDED, 200, 1.0, 12.0), (Method::GUIDED_STEPS, 24, 4.0, 15.0)]
        {
            let all = excesses(&mut world, method, count);
            let (mean, worst) = (all.iter().sum::<f32>() / all.len() as f32, all.iter().copied().fold(0.0, f32::max));
            let is_good = all.len() > count / 2 && mean <= most_mean && worst <= most;
            assert!(is_good, "{} {method:?}: mean {mean}, worst {worst} of {}", world.name, all.len());
        }
    }
}

#[test]
fn an_end_in_a_swamp_takes_the_step_out_of_its_chunk() {
    const BOG: Terrain = Terrain(9);
    let mut grid = plain(1600, 128);
    grid.set_profile(ProfileId::DEFAULT, Profile::default().with_cost(BOG, 1000.0).unwrap());
    // The rim of the bog lies just past the chunk's edge, and the end of the route just within it.
    grid.fill(IRect::new(1500, 20, 1536, 110), BOG);
    for (other, end) in [100, 1200].into_iter().flat_map(|x| [32, 50, 63].map(|y| (ivec2(x, 5), ivec2(1535, y)))) {
        for query in [RouteQuery::new(other, end), RouteQuery::new(end, other)] {
            let [found, best] =
                [Method::GUIDED, Method::EXACT].map(|method| find(&grid, query.clone().with_method(method)));
            assert!(found.unwrap().cost < best.unwrap().cost * 1.03, "{query:?}");
        }
    }
}

#[test]
fn a_sealed_base_fails_without_a_search_until_a_gate_opens() {
    let (mut grid, components, mut search) = (plain(512, 512), ChunkComponents::default(), Search::default());
    let (base, gate) = (IRect::new(100, 100, 400, 400), ivec2(400, 250));
    let guard = Mover::from(grid.add_profile(default()));
    grid.fill_blocked_with(base, |tile| !base.inflate(-1).contains(tile) && tile != gate);
    let passage = Passage { open_to: vec![guard.profile], ..default() };
    grid.set_obstacle(Entity::PLACEHOLDER, IRect::from_corners(gate, gate), passage);

    let (outside, inside) = (ivec2(5, 5), ivec2(250, 250));
    assert_eq!(search.find(&grid, &components, RouteQuery::new(outside, inside)), Err(NoRoute::Unreachable));
    assert!(search.stats().expanded == 0 && search.abstract_nodes().count() == 0);
    assert_eq!([ONE, guard].map(|mover| components.connects(&grid, mover, outside, inside)), [false, true]);
    assert!(components.terrain_connects(&grid, ONE, outside, inside));
    grid.remove_obstacle(Entity::PLACEHOLDER);
    assert!(components.connects(&grid, ONE, outside, inside));
}

#[test]
fn an_obstacle_is_left_out_while_it_moves_and_routes_still_go_round_it() {
    let mut game = Game::new(plain(200, 8));
    let (from, to) = (ivec2(2, 4), ivec2(197, 4));
    let train = game.spawn((Obstacle::square(11), on_tile(50, 4)));
    let seen = |game: &Game| !game.world().resource::<ChunkComponents>().connects(game.grid(), ONE, from, to);
    game.update();
    assert!(seen(&game));
    for x in 51..70 {
        game.entity(train).insert(on_tile(x, 4));
        game.update();
        let components = game.world().resource::<ChunkComponents>();
        assert!(!seen(&game) && (x == 51 || components.just_repaired().count() == 0));
        assert_eq!(
            Search::default().find(game.grid(), components, RouteQuery::new(from, to)),
            Err(NoRoute::Unreachable)
        );
    }
    game.run(130);
    assert!(seen(&game));
}

#[test]
fn what_is_kept_between_searches_changes_neither_routes_nor_work() {
    for mut world in GameWorld::all(448, 7) {
        let (mut components, mut search) = (ChunkComponents::default(), Search::default());
        for round in 0..12 {
            let [start, goal, tile] = [(); 3].map(|()| world.open_tile(world.area));
            world.grid.fill_blocked(IRect::from_corners(tile, tile + ivec2(40, 0)), true);
            if world.name == "turrets" {
                let (map, turret) = (world.influence.get_mut(default()), Entity::from_raw_u32(1 + round * 9).unwrap());
                map.set_source(turret, start.as_vec2().lerp(goal.as_vec2(), 0.5), -20.0, 25.0).unwrap();
                map.tick();
            }
            components.repair(&world.grid);
            let mut fresh = Search::default();
            let expected = fresh.find(&world.grid, &default(), world.query(start, goal));
            assert_eq!(search.find(&world.grid, &components, world.query(start, goal)), expected, "{}", world.name);
            assert_eq!(search.stats(), fresh.stats());
        }
    }
}

#[test]
fn work_grows_in_line_with_the_distance() {
    let mut grid = plain(12_200, 1024);
    for (x, y) in (0..60).map(|wall| (150 + wall * 200, 100 + wall * 370 % 500)) {
        grid.fill_blocked(IRect::new(x, y, x, y + 300), true);
        grid.fill(IRect::new(x + 60, 400, x + 90, 600), SWAMP);
    }
    let (components, mut search) = (ChunkComponents::default(), Search::default());
    let [near, far] = [1000, 12_000].map(|x| {
        search.find(&grid, &components, RouteQuery::new(ivec2(5, 500), ivec2(x, 500))).unwrap();
        search.stats().work
    });
    assert!(far < near * 15, "{near} and {far}");
}

#[test]
fn far_links_do_not_lead_a_search_astray() {
    let mut grid = plain(4096, 256);
    grid.fill(IRect::new(100, 20, 130, 255), SWAMP);
    let run = |grid: &NavGrid| {
        let mut search = Search::default();
        (search.find(grid, &default(), RouteQuery::new(ivec2(10, 200), ivec2(300, 200))), search.stats().work)
    };
    let before = run(&grid);
    for n in 0..2000 {
        grid.add_link(Link::two_way(ivec2(2000 + n, n % 256), ivec2(4095 - n, 255 - n % 256), 1.0)).unwrap();
    }
    let after = run(&grid);
    assert!(after.0 == before.0 && after.1 < before.1 * 11 / 10, "{before:?} {after:?}");
}

#[test]
fn a_timid_route_is_smoothed_to_a_curve() {
    let (grid, mut influence) = (plain(400, 400), InfluenceMaps::default());
    influence.get_mut(default()).set_source(Entity::PLACEHOLDER, center(200, 200), -3000.0, 1.0).unwrap();
    let query = RouteQuery { danger: influence.danger(default()), ..RouteQuery::new(ivec2(40, 200), ivec2(360, 200)) };
    let [stepped, smooth] = [query.clone(), query.any_angle()].map(|query| find(&grid, query).unwrap());
    let legs: Vec<_> = smooth.waypoints.windows(2).map(|leg| (leg[1] - leg[0]).as_vec2()).collect();
    let sharpest = legs.windows(2).map(|pair| pair[0].angle_to(pair[1]).abs().to_degrees()).fold(0.0, f32::max);
    assert!(sharpest < 30.0 && smooth.cost < stepped.cost * 0.98, "{sharpest}°, {smooth:?} for {}", stepped.cost);
}

#[test]
fn a_link_within_a_group_of_chunks_is_taken() {
    let mut grid = plain(1700, 256);
    grid.fill_blocked_with(IRect::new(0, 0, 1699, 255), |tile| tile % 5 == IVec2::ONE);
    // The link lies well off the line between the group's only two doors.
    for x in [639, 768] {
        grid.fill_blocked_with(IRect::new(x, 0, x, 255), |tile| tile.y != 110);
    }
    let link = grid.add_link(Link::two_way(ivec2(645, 75), ivec2(762, 75), 1.0)).unwrap();
    let query = RouteQuery::new(ivec2(5, 110), ivec2(1690, 110));
    assert!(find(&grid, query).unwrap().links.iter().any(|(_, taken)| *taken == link));
}
