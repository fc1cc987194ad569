//! Requests through a headless `App`.

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::harness::*;

/// A wall along x = 100, with gaps at y = 20 and y = 90.
pub fn two_gaps() -> NavGrid {
    let mut grid = plain(200, 100);
    grid.fill_blocked_with(IRect::new(100, 0, 100, 99), |tile| tile.y != 20 && tile.y != 90);
    grid
}

fn long_request(n: i32) -> PathRequest {
    let options = SearchOptions { method: Method::A_STAR, ..default() };
    PathRequest { options, ..PathRequest::new(center(5 + n % 20, 50), center(190 - n / 20, 40 + n % 20)) }
}

#[test]
fn a_request_is_answered_by_a_component_and_an_event() {
    let mut game = Game::new(drawn(&["...#."]));
    let (near, far) = (
        game.spawn(PathRequest::new(center(0, 0), center(2, 0))),
        game.spawn(PathRequest::new(center(0, 0), center(4, 0))),
    );
    game.update();
    assert_eq!(game.get::<Path>(near).waypoints, [center(0, 0), center(2, 0)]);
    assert_eq!(game.get::<PathFailure>(far).reason, NoRoute::Unreachable);
    assert_eq!(game.told(|event: &PathFound| event.entity), [near]);
    assert_eq!(game.told(|event: &PathFailed| (event.entity, event.reason)), [(far, NoRoute::Unreachable)]);
    assert!(!game.has::<PathRequest>(near) && game.world().resource::<PathRequests>().is_empty());

    game.entity(near).insert(PathRequest::new(center(0, 0), center(3, 0)));
    assert!(!game.has::<Path>(near));
    game.update();
    assert_eq!(game.get::<PathFailure>(near).reason, NoRoute::GoalClosed);
}

#[test]
fn destinations_are_areas_radii_entities_and_the_nearest_of_many() {
    let mut game = Game::new(plain(64, 9));
    let (house, flag, gone) =
        (game.spawn((Obstacle::square(3), on_tile(30, 4))), game.spawn(on_tile(20, 4)), game.spawn(()));
    game.entity(gone).despawn();
    let cases = [
        (Destination::from(house), Ok(28)),
        (flag.into(), Ok(20)),
        (Destination::from(flag).within(5.0), Ok(15)),
        (Rect::new(10.0, 0.0, 12.0, 9.0).into(), Ok(10)),
        (Destination::nearest([center(25, 4), center(7, 4)]), Ok(7)),
        (gone.into(), Err(NoRoute::GoalGone)),
    ];
    for (to, expected) in cases {
        let asker = game.spawn(PathRequest::new(center(0, 4), to));
        game.update();
        let end = game.world().get::<Path>(asker).map(|path| path.route.waypoints.last().unwrap().x);
        assert_eq!(end.ok_or_else(|| game.get::<PathFailure>(asker).reason), expected);
    }
}

#[test]
fn a_cancelled_request_is_never_answered() {
    let mut game = Game::new(two_gaps());
    game.settings().search_budget = 200;
    let [cancelled, replaced, despawned] = [0, 1, 2].map(|n| game.spawn(long_request(n)));
    game.update();
    game.entity(cancelled).remove::<PathRequest>();
    game.entity(replaced).insert(PathRequest::new(center(5, 5), center(150, 5)));
    game.entity(despawned).despawn();
    game.run(500);
    assert_eq!((game.told(|event: &PathFound| event.entity), game.heard::<PathFailed>()), (vec![replaced], &[][..]));
    assert_eq!(game.get::<Path>(replaced).waypoints.last(), Some(&center(150, 5)));
    assert!(!game.has::<Path>(cancelled));
}

#[test]
fn a_gap_that_closes_under_a_paused_search_is_not_used() {
    for paused_after in [1, 3, 10, 30, 60] {
        let mut game = Game::new(two_gaps());
        game.settings().search_budget = 800;
        let asker = game.spawn(long_request(0));
        game.run(paused_after);
        if game.has::<PathRequest>(asker) {
            game.grid_mut().set_blocked(ivec2(100, 20), true);
            game.run_until(2000, |game| game.has::<Path>(asker));
            assert!(game.get::<Path>(asker).route.tiles().any(|tile| tile == ivec2(100, 90)));
        } else {
            assert!(paused_after > 10);
        }
    }
}

#[test]
fn a_path_is_open_though_an_observer_of_an_earlier_one_edits_the_grid() {
    let mut game = Game::new(two_gaps());
    game.add_observer(|_: On<PathFound>, mut grid: ResMut<NavGrid>| grid.set_blocked(ivec2(100, 20), true));
    let [first, second] = [5, 190].map(|x| game.spawn(PathRequest::new(center(2, 20), center(x, 20))));
    game.run(3);
    assert!(game.has::<Path>(first) && game.get::<Path>(second).route.tiles().any(|tile| tile == ivec2(100, 90)));
}

#[test]
fn short_and_urgent_requests_pass_a_long_queue_within_the_budget() {
    let mut game = Game::new(two_gaps());
    let budget = game.settings().search_budget;
    let long: Vec<_> = (0..500).map(|n| game.spawn(long_request(n))).collect();
    game.update();
    let short = game.spawn(PathRequest::new(center(5, 5), center(10, 5)));
    let urgent = game.spawn(PathRequest { priority: 1, ..long_request(7) });
    assert!(game.run_until(3, |game| game.has::<Path>(short) && game.has::<Path>(urgent)) <= 3);
    assert!(game.world().resource::<PathRequests>().len() > 400);
    game.run_until(1000, |game| {
        assert!(game.world().resource::<PathRequests>().work() <= budget);
        long.iter().all(|asker| game.has::<Path>(*asker))
    });
}

#[test]
fn a_stream_of_urgent_requests_starves_nobody() {
    let mut game = Game::new(two_gaps());
    game.settings().search_budget = 20_000;
    let humble = game.spawn(PathRequest { priority: -1, ..long_request(0) });
    game.run_until(60, |game| {
        (0..5).for_each(|n| _ = game.spawn(PathRequest { priority: 9, ..long_request(n) }));
        game.has::<Path>(humble)
    });
}

#[test]
fn requests_finish_under_constant_building() {
    let (mut game, mut dice) = (Game::new(plain(256, 256)), dice(3));
    game.settings().search_budget = 3000;
    let options = SearchOptions { method: Method::A_STAR, ..default() };
    let askers: Vec<_> = (0..4)
        .map(|n| game.spawn(PathRequest { options, ..PathRequest::new(center(2, 2 + n), center(253, 250 - 9 * n)) }))
        .collect();
    let mut built = Vec::new();
    game.run_until(3000, |game| {
        built.extend((0..50).map(|_| ivec2(dice.random_range(8..248), dice.random_range(0..256))));
        built.iter().rev().take(50).for_each(|tile| game.grid_mut().set(*tile, Terrain::WATER));
        built.drain(..built.len().saturating_sub(2000)).for_each(|tile| game.grid_mut().set(tile, Terrain::LAND));
        askers.iter().all(|asker| game.has::<Path>(*asker))
    });
}

#[test]
fn requests_to_one_goal_share_their_abstract_search() {
    let (mut grid, from, to) = (plain(2048, 2048), ivec2(700, 1000), ivec2(1400, 900));
    grid.fill(IRect::new(900, 200, 1200, 1900), Terrain::WATER);
    // Among trees a direct search is of no use, and each request needs the hierarchy.
    grid.fill_blocked_with(IRect::new(0, 0, 2047, 2047), |tile| tile % 5 == IVec2::ONE);
    let starts = Search::default().range(&grid, RouteQuery::new(from, to), 40.0);
    let mut game = Game::new(grid);
    game.settings().search_budget = u64::MAX;
    let mut work = |batch: usize| -> u64 {
        let ticks = starts[..200].chunks(batch).map(|starts| {
            starts
                .iter()
                .for_each(|(tile, _)| _ = game.spawn(PathRequest::new(center(tile.x, tile.y), center(to.x, to.y))));
            game.update();
            game.world().resource::<PathRequests>().work()
        });
        ticks.sum()
    };
    let (together, one_by_one) = (work(200), work(1));
    assert!(together < one_by_one / 2, "{together} against {one_by_one}");
    assert_eq!(game.heard::<PathFound>().len(), 400);
}
