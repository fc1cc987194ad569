//! Direct calls, on worlds where the right answer is known.

use bevy::prelude::*;
use bevy_stampede::{grid::Passage, prelude::*};

use crate::{harness::*, model::ALL_MOVES};

const BOTH: [Method; 2] = [Method::GUIDED, Method::EXACT];

fn cost(grid: &NavGrid, query: RouteQuery) -> Result<f32, NoRoute> {
    find(grid, query).map(|route| route.cost)
}

#[test]
fn a_start_in_a_wall_leads_out_on_either_side() {
    let mut grid = plain(96, 8);
    grid.fill(IRect::new(10, 0, 10, 7), Terrain::WATER);
    for method in BOTH {
        assert_eq!(cost(&grid, RouteQuery::new(ivec2(10, 4), ivec2(90, 4)).with_method(method)), Ok(80.0));
        assert_eq!(cost(&grid, RouteQuery::new(ivec2(10, 4), ivec2(2, 4)).with_method(method)), Ok(8.0));
    }
}

#[test]
fn a_start_under_a_building_leads_out_but_one_far_at_sea_does_not() {
    let mut grid = plain(200, 100);
    grid.fill_blocked(IRect::new(10, 10, 16, 16), true);
    assert_eq!(
        find(&grid, RouteQuery::new(ivec2(14, 13), ivec2(40, 13))).unwrap().waypoints,
        [ivec2(14, 13), ivec2(17, 13), ivec2(40, 13)]
    );
    grid.fill(IRect::new(100, 0, 199, 99), Terrain::WATER);
    assert_eq!(cost(&grid, RouteQuery::new(ivec2(150, 50), ivec2(40, 13))), Err(NoRoute::StartClosed));
}

#[test]
fn each_failure_has_its_reason() {
    let grid = drawn(&["..#.", "..#."]);
    let to = |x| RouteQuery::new(IVec2::ZERO, ivec2(x, 0));
    assert_eq!(cost(&grid, to(2)), Err(NoRoute::GoalClosed));
    assert_eq!(cost(&grid, to(3)), Err(NoRoute::Unreachable));
    assert_eq!(cost(&grid, to(99)), Err(NoRoute::NotLoaded));
    assert_eq!(cost(&grid, RouteQuery::new(ivec2(-5, 0), IVec2::ZERO)), Err(NoRoute::NotLoaded));
    assert_eq!(cost(&grid, to(1).with_mover(ONE.with_size(0))), Err(NoRoute::InvalidMover));
    assert_eq!(cost(&grid, to(1).with_mover(ONE.with_size(17))), Err(NoRoute::InvalidMover));
}

#[test]
fn a_one_way_link_leads_one_way() {
    let mut grid = plain(32, 32);
    grid.fill(IRect::new(64, 0, 95, 31), Terrain::LAND);
    let link = grid.add_link(Link::one_way(ivec2(10, 10), ivec2(70, 10), 2.0)).unwrap();
    for method in BOTH {
        let route = find(&grid, RouteQuery::new(ivec2(5, 10), ivec2(75, 10)).with_method(method)).unwrap();
        assert_eq!((route.cost, &route.links[..]), (12.0, &[(1, link)][..]));
        assert_eq!(route.tiles().count(), 12);
        assert_eq!(
            cost(&grid, RouteQuery::new(ivec2(75, 10), ivec2(5, 10)).with_method(method)),
            Err(NoRoute::Unreachable)
        );
    }
}

#[test]
fn chunks_that_touch_at_a_corner_join_only_for_those_who_squeeze() {
    for moves in ALL_MOVES {
        let mut grid = plain(32, 32);
        grid.fill(IRect::new(32, 32, 63, 63), Terrain::LAND);
        grid.set_profile(ProfileId::DEFAULT, Profile::default().with_moves(moves));
        for method in [Method::GUIDED, Method::EXACT, Method::DIJKSTRA] {
            match cost(&grid, RouteQuery::new(IVec2::ZERO, ivec2(63, 63)).with_method(method)) {
                Ok(cost) if moves == Moves::Squeeze => assert_near(cost, 89.095),
                answer => assert_eq!((answer, moves == Moves::Squeeze), (Err(NoRoute::Unreachable), false)),
            }
        }
    }
}

#[test]
fn no_way_of_editing_is_missed() {
    type Edit = fn(&mut NavGrid, IVec2, bool);
    fn kind(closed: bool) -> Terrain {
        if closed { Terrain::WATER } else { Terrain::LAND }
    }
    fn chunk_with(grid: &NavGrid, tile: IVec2, closed: bool) -> Vec<Terrain> {
        let tiles = crate::model::tiles(bevy_stampede::grid::tiles_of(bevy_stampede::grid::chunk_of(tile)));
        tiles.map(|other| if other == tile { kind(closed) } else { grid.terrain(other) }).collect()
    }
    let edits: [Edit; 6] = [
        |grid, tile, closed| grid.set(tile, kind(closed)),
        |grid, tile, closed| grid.fill(IRect { min: tile, max: tile }, kind(closed)),
        |grid, tile, closed| grid.load_chunk_from_slice(tile >> 5, &chunk_with(grid, tile, closed)).unwrap(),
        |grid, tile, closed| {
            let mut tiles = chunk_with(grid, tile, closed).into_iter();
            grid.unload_chunk(tile >> 5);
            grid.load_chunk(tile >> 5, |_| tiles.next().unwrap());
        },
        |grid, tile, closed| {
            grid.set(tile, Terrain::LAND);
            grid.set_blocked(tile, closed);
        },
        |grid, tile, closed| {
            grid.set(tile, Terrain::LAND);
            if closed {
                grid.set_obstacle(Entity::PLACEHOLDER, IRect { min: tile, max: tile }, Passage::default());
            } else {
                grid.remove_obstacle(Entity::PLACEHOLDER);
            }
        },
    ];
    for (edit, wall, origin) in
        edits.iter().flat_map(|edit| [(edit, 32, 0), (edit, 31, 0), (edit, 32, -128), (edit, 31, -64)])
    {
        for repairs in [true, false] {
            let (mut grid, mut components) = (NavGrid::default(), ChunkComponents::default());
            let at = |x, y| ivec2(x, y) + origin;
            grid.fill(IRect { min: at(0, 0), max: at(95, 31) }, Terrain::LAND);
            grid.fill(IRect { min: at(wall, 0), max: at(wall, 31) }, Terrain::WATER);
            for (closed, expected) in
                [(true, Err(NoRoute::Unreachable)), (false, Ok(88.0)), (true, Err(NoRoute::Unreachable))]
            {
                edit(&mut grid, at(wall, 16), closed);
                if repairs {
                    components.repair(&grid);
                }
                let answer = Search::default().find(&grid, &components, RouteQuery::new(at(2, 16), at(90, 16)));
                assert_eq!(answer.map(|route| route.cost), expected);
            }
        }
    }
}

#[test]
fn the_nearest_of_several_goals_counts() {
    for (origin, method) in [0, 28, 29].into_iter().flat_map(|origin| BOTH.map(|method| (ivec2(origin, 0), method))) {
        let mut grid = NavGrid::default();
        grid.fill(IRect { min: origin, max: origin + 6 }, Terrain::LAND);
        let (start, beside) =
            (origin + 3, [ivec2(4, 3), ivec2(6, 3), ivec2(5, 2), ivec2(5, 4)].map(|tile| tile + origin));
        let route = find(&grid, RouteQuery::new(start, Goal::nearest(beside)).with_method(method)).unwrap();
        assert_eq!((route.waypoints, route.cost), (vec![start, beside[0]], 1.0));
        let route = find(&grid, RouteQuery::new(start, Goal::nearest([beside[1], start])).with_method(method)).unwrap();
        assert_eq!((route.waypoints, route.cost), (vec![start], 0.0));
    }
}

#[test]
fn replanning_after_every_step_does_not_dither() {
    for lean in -3..=3 {
        let mut grid = plain(400, 400);
        grid.fill_with(IRect::new(50, 50, 350, 350), |tile| {
            if tile.distance_squared(ivec2(200, 200)) < 130 * 130 { Terrain::WATER } else { Terrain::LAND }
        });
        let (components, mut search, goal) = (ChunkComponents::default(), Search::default(), ivec2(390, 200));
        let (mut at, mut walked) = (ivec2(10, 200 + lean), 0.0);
        let optimum = cost(&grid, RouteQuery::new(at, goal).with_method(Method::EXACT)).unwrap();
        while at != goal {
            let next = search.find(&grid, &components, RouteQuery::new(at, goal)).unwrap().tiles().nth(1).unwrap();
            (walked, at) = (walked + (next - at).as_vec2().length(), next);
            assert!(walked <= 1.5 * optimum, "still at {at}");
        }
    }
}

#[test]
fn a_partial_route_ends_on_the_cheapest_of_the_nearest_tiles() {
    for (middle, method) in [".#.#.", ".###."].into_iter().flat_map(|middle| BOTH.map(|method| (middle, method))) {
        let grid = drawn(&[".....", ".###.", middle, ".###.", "....."]);
        let route = find(&grid, RouteQuery::new(ivec2(1, 4), ivec2(2, 2)).with_method(method).partial()).unwrap();
        assert_eq!((route.waypoints, route.cost, route.partial), (vec![ivec2(1, 4), ivec2(2, 4)], 1.0, true));
    }
}

#[test]
fn a_river_is_known_without_expanding_a_tile() {
    let (mut grid, mut components, mut search) = (plain(1024, 1024), ChunkComponents::default(), Search::default());
    grid.fill(IRect::new(500, 0, 500, 1023), Terrain::WATER);
    let queries = || (0..100).map(|n| RouteQuery::new(ivec2(n * 4, n * 10), ivec2(1000 - n * 3, 1000 - n * 9)));
    for query in queries() {
        assert_eq!(
            (search.find(&grid, &components, query.clone()), search.stats().expanded),
            (Err(NoRoute::Unreachable), 0)
        );
        let route = search.find(&grid, &components, query.partial()).unwrap();
        assert!(route.partial && route.waypoints.last().unwrap().x == 499);
        assert!(search.stats().work < 500 * 1024 / 10, "{:?}", search.stats());
    }
    grid.set(ivec2(500, 700), Terrain::LAND);
    components.repair(&grid);
    assert!(queries().all(|query| search.find(&grid, &components, query).is_ok()));
}

#[test]
fn a_ring_of_obstacles_costs_its_inside_and_not_the_plain() {
    let mut game = Game::new(plain(4096, 4096));
    for along in -10..=10 {
        for offset in [ivec2(along, -10), ivec2(along, 10), ivec2(-10, along), ivec2(10, along)] {
            game.spawn((Obstacle::square(1), on_tile(2048 + offset.x, 2048 + offset.y)));
        }
    }
    game.update();
    let (inside, outside, mut search) = (ivec2(2048, 2048), ivec2(1700, 1900), Search::default());
    for (method, (start, goal)) in [Method::GUIDED, Method::EXACT, Method::A_STAR]
        .into_iter()
        .flat_map(|method| [(method, (outside, inside)), (method, (inside, outside))])
    {
        let answer =
            search.find(game.grid(), game.world().resource(), RouteQuery::new(start, goal).with_method(method));
        assert_eq!(answer, Err(NoRoute::Unreachable));
        // The plain has 16 million tiles, and 16,384 chunks.
        assert!(search.stats().work < 16_000, "{method:?}: {:?}", search.stats());
    }
}

#[test]
fn smoothing_does_not_cut_through_a_swamp() {
    let grid = drawn(&["..~~~..", "..~~~..", "......."]);
    let query = RouteQuery::new(IVec2::ZERO, ivec2(6, 0));
    assert_near(cost(&grid, query.clone()).unwrap(), 7.657);
    assert!(cost(&grid, query.any_angle()).unwrap() <= 7.657);
}

#[test]
fn a_long_corridor_at_the_highest_cost_is_found_at_that_cost() {
    let mut grid = plain(5001, 1);
    grid.set_profile(ProfileId::DEFAULT, Profile::closed().with_cost(Terrain::LAND, Profile::MAX_COST).unwrap());
    for method in [Method::GUIDED, Method::EXACT, Method::A_STAR] {
        assert_eq!(cost(&grid, RouteQuery::new(IVec2::ZERO, ivec2(5000, 0)).with_method(method)), Ok(5e6));
    }
    let mut field = FlowField::new(ivec2(5000, 0), ONE);
    field.want(IVec2::ZERO);
    field.advance(&grid, &default(), &mut Budget::unlimited());
    assert_near(field.distance(IVec2::ZERO).unwrap(), 5e6);
}

#[test]
fn routes_across_open_ground_are_optimal_and_smooth_to_one_leg() {
    let (grid, components, mut search) = (plain(700, 700), ChunkComponents::default(), Search::default());
    for n in 0..200 {
        let (start, goal) = (ivec2(n * 37 % 700, n * 101 % 700), ivec2(n * 211 % 700, 699 - n * 59 % 700));
        let offset = (goal - start).abs().as_vec2();
        let route = search.find(&grid, &components, RouteQuery::new(start, goal)).unwrap();
        assert_near(route.cost, offset.max_element() + offset.min_element() * (2.0_f32.sqrt() - 1.0));
        assert_eq!(
            search.find(&grid, &components, RouteQuery::new(start, goal).any_angle()).unwrap().waypoints,
            [start, goal]
        );
    }
}

#[test]
fn the_abstract_search_spares_the_shore_of_a_lake_and_the_inside_of_a_swamp() {
    for obstacle in [Terrain::WATER, SWAMP] {
        let (mut grid, components, mut search) = (plain(1024, 1024), ChunkComponents::default(), Search::default());
        grid.fill(IRect::new(400, 100, 650, 900), obstacle);
        let mut run = |method| {
            let route = search
                .find(&grid, &components, RouteQuery::new(ivec2(300, 500), ivec2(750, 520)).with_method(method))
                .unwrap();
            (route.cost, search.stats().expanded)
        };
        let ((optimum, flooded), (cost, expanded)) = (run(Method::A_STAR), run(Method::GUIDED_STEPS));
        assert!(cost < optimum * 1.03 && expanded < flooded / 20, "{cost} for {optimum}, {expanded} for {flooded}");
    }
}

#[test]
fn profiles_share_a_grid() {
    let mut grid = drawn(&[".###.", ".###.", "....."]);
    let boat = grid.add_profile(Profile::closed().with_cost(Terrain::WATER, 1.0).unwrap());
    let hovercraft = grid.add_profile(Profile::default().with_cost(Terrain::WATER, 1.5).unwrap());
    let across = RouteQuery::new(IVec2::ZERO, ivec2(4, 0));
    assert_eq!(cost(&grid, across.clone()), Ok(8.0));
    assert_eq!(cost(&grid, across.clone().with_mover(hovercraft)), Ok(5.5));
    assert_eq!(cost(&grid, across.with_mover(boat)), Err(NoRoute::GoalClosed));
    assert_eq!(cost(&grid, RouteQuery::new(ivec2(1, 0), ivec2(3, 0)).with_mover(boat)), Ok(2.0));
}

#[test]
fn a_wall_is_broken_where_the_way_round_is_dearer() {
    let (mut grid, wall) = (plain(40, 40), Entity::PLACEHOLDER);
    let biter = grid.add_profile(Profile::default().breaking());
    grid.set_obstacle(wall, IRect::new(20, 0, 20, 35), Passage { break_cost: Some(10.0), ..default() });
    let across = |y| RouteQuery::new(ivec2(15, y), ivec2(25, y));
    let through = find(&grid, across(5).with_mover(biter)).unwrap();
    assert_eq!((through.cost, through.breaks), (20.0, vec![wall]));
    assert_eq!(find(&grid, across(33).with_mover(biter)).unwrap().breaks, []);
    assert!(cost(&grid, across(5)).unwrap() > 60.0);
}

#[test]
fn what_if_tells_which_spawns_a_tower_would_cut_off() {
    let grid = drawn(&["...#...", ".......", "...#..."]);
    let (query, revision) =
        (RouteQuery::new(IVec2::ZERO, ivec2(6, 0)).what_if(IRect::new(3, 1, 3, 1)), grid.revision());
    let answers =
        Search::default().find_from_each(&grid, &default(), [ivec2(0, 0), ivec2(4, 0), ivec2(3, 1)], query.clone());
    let costs: Vec<_> = answers.into_iter().map(|answer| answer.map(|route| route.cost)).collect();
    assert_eq!(costs, [Err(NoRoute::Unreachable), Ok(2.0), Err(NoRoute::StartClosed)]);
    assert_eq!(grid.revision(), revision);
}

#[test]
fn a_cap_on_work_gives_up_or_settles_for_less() {
    let (grid, mut query) = (plain(2000, 20), RouteQuery::new(IVec2::ZERO, ivec2(1999, 0)).with_method(Method::A_STAR));
    query.options.max_work = Some(1000);
    assert_eq!(cost(&grid, query.clone()), Err(NoRoute::GaveUp));
    let route = find(&grid, query.partial()).unwrap();
    assert!(route.partial && (20..1000).contains(&route.waypoints.last().unwrap().x), "{route:?}");
}

#[test]
fn a_capped_partial_route_is_open_whenever_the_flood_came() {
    let (mut query, mut paused) =
        (RouteQuery::new(ivec2(2, 4), ivec2(397, 4)).with_method(Method::A_STAR).partial(), 0);
    query.options.max_work = Some(500);
    for pause in (1..500).step_by(7) {
        let (mut grid, components, mut search) = (plain(400, 8), ChunkComponents::default(), Search::default());
        search.start(query.clone());
        if search.advance(&grid, &components, &mut Budget::new(pause)).is_none() {
            paused += 1;
            grid.fill(IRect::new(6, 0, 399, 7), Terrain::WATER);
            let route = search.advance(&grid, &components, &mut Budget::unlimited()).unwrap().unwrap_or_default();
            assert!(route.tiles().all(|tile| grid.is_open(ONE, tile)), "{pause}: {route:?}");
        }
    }
    assert!(paused > 50);
}

#[test]
fn a_system_can_call_directly() {
    let mut game = Game::new(drawn(&[".#..", ".#.."]));
    let ask = |mut navigator: Navigator| {
        let route = navigator.find(RouteQuery::new(ivec2(2, 0), ivec2(3, 0)));
        (
            route.map(|route| route.cost),
            navigator.can_reach(ONE, IVec2::ZERO, ivec2(2, 0)),
            navigator.terrain_connects(ONE, IVec2::ZERO, IVec2::Y),
            navigator.range(default(), 9.0).len(),
        )
    };
    assert_eq!(game.world_mut().run_system_cached(ask).unwrap(), (Ok(1.0), false, true, 2));
}

#[test]
fn a_chunk_may_have_more_costs_than_a_byte_can_number() {
    let mut grid = plain(32, 32);
    grid.set_profile(ProfileId::DEFAULT, Profile::default().breaking());
    for (tile, number) in crate::model::tiles(IRect::new(0, 0, 31, 31)).zip(1..) {
        let passage = bevy_stampede::grid::Passage { break_cost: Some(number as f32 / 2.0), ..default() };
        grid.set_obstacle(Entity::from_raw_u32(number).unwrap(), IRect::from_corners(tile, tile), passage);
    }
    assert_eq!(grid.cost(ONE, ivec2(31, 31)), Some(513.0));
    let query = RouteQuery::new(ivec2(0, 31), ivec2(31, 31));
    let [swept, stepped] = [query.clone(), query.with_method(Method::DIJKSTRA)].map(|query| find(&grid, query));
    assert_near(swept.unwrap().cost, stepped.unwrap().cost);
}
