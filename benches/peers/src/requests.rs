//! What the plugin adds to a direct call, and how even its ticks are.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    measure::{center, game, header, in_child, least, on, percentile, ticks, timed},
    worlds::{World, dice, tiles},
};

/// The time from spawning requests until all are answered, and the sum of their routes' costs.
fn serve(app: &mut App, queries: &[[IVec2; 2]]) -> (f64, f64) {
    let (time, askers) = timed(|| {
        let askers: Vec<_> = app
            .world_mut()
            .spawn_batch(queries.iter().map(|[start, goal]| PathRequest::new(center(*start), center(*goal))))
            .collect();
        while !app.world().resource::<PathRequests>().is_empty() {
            app.update();
        }
        askers
    });
    let costs = askers.into_iter().map(|asker| {
        let cost = app.world().get::<Path>(asker).map_or(0.0, |path| f64::from(path.route.cost));
        app.world_mut().despawn(asker);
        cost
    });
    (time, costs.sum())
}

fn best_of_five(mut run: impl FnMut() -> (f64, f64)) -> (f64, f64) {
    (0..5).map(|_| run()).fold((f64::INFINITY, 0.0), |best, (time, cost)| (best.0.min(time), cost))
}

/// For 1,000 routes on lakes2048: the time through the plugin in one tick, the sum of their costs,
/// the time of direct calls, and that through the plugin on the default budget.
pub fn thousand() -> Vec<f64> {
    let world = World::lakes(2048);
    let (queries, mut app, mut search) = (world.queries(&world.grid(), 1000), game(world.grid()), Search::default());
    let (budgeted, _) = best_of_five(|| serve(&mut app, &queries));
    app.world_mut().resource_mut::<StampedeSettings>().search_budget = u64::MAX;
    let (plugin, cost) = best_of_five(|| serve(&mut app, &queries));
    let find = |&[start, goal]: &[IVec2; 2], search: &mut Search| {
        search.find(app.world().resource(), app.world().resource(), RouteQuery::new(start, goal))
    };
    vec![plugin, cost, least(5, || queries.iter().map(|ends| find(ends, &mut search)).collect::<Vec<_>>()), budgeted]
}

/// 500 requests from one region to one goal, in one tick and one by one, over several such regions.
fn sharing(world: &World) -> (f64, f64) {
    let (mut app, mut search, mut times) = (game(world.grid()), Search::default(), (0.0, 0.0));
    for [start, goal] in world.queries(app.world().resource(), 8) {
        let region = search.range(app.world().resource(), RouteQuery::new(start, goal), 100.0);
        let queries: Vec<_> =
            region.iter().step_by((region.len() / 500).max(1)).take(500).map(|(tile, _)| [*tile, goal]).collect();
        times.0 += best_of_five(|| serve(&mut app, &queries)).0;
        times.1 += least(3, || {
            queries
                .iter()
                .filter(|[start, goal]| {
                    search.find(app.world().resource(), app.world().resource(), RouteQuery::new(*start, *goal)).is_ok()
                })
                .count()
        });
    }
    times
}

/// The median and the 99th percentile of ticks with 10,000 requests waiting and 100 edits each.
fn under_load() -> [f64; 2] {
    let (world, mut dice) = (World::lakes(2048), dice());
    let (queries, mut app) = (world.queries(&world.grid(), 20_000), game(world.grid()));
    let mut requests = queries.iter().cycle().map(|[start, goal]| PathRequest::new(center(*start), center(*goal)));
    let mut times = ticks(&mut app, 620, |ecs| {
        let missing = 10_000 - ecs.resource::<PathRequests>().len();
        ecs.spawn_batch(requests.by_ref().take(missing).collect::<Vec<_>>());
        let mut grid = ecs.resource_mut::<NavGrid>();
        for tile in (0..100).map(|_| world.random_tile(&mut dice)) {
            grid.set(tile, if world.is_open(tile) { Terrain::WATER } else { Terrain::LAND });
        }
    });
    [50, 99].map(|percent| percentile(&mut times[20..], percent))
}

/// The median tick with 100,000 obstacle entities and 10,000 agents that have arrived, and that of an empty game.
fn idle() -> [f64; 2] {
    let mut app = game(World::plain(2048).grid());
    let empty = percentile(&mut ticks(&mut app, 200, |_| {}), 50);
    app.world_mut().spawn_batch(tiles(ivec2(400, 250)).map(|tile| (Obstacle::square(1), on(tile * 4 + ivec2(0, 500)))));
    app.world_mut().spawn_batch(tiles(ivec2(100, 100)).map(|tile| (MoveTo::point(center(tile * 3 + 1)), on(tile * 3))));
    ticks(&mut app, 200, |_| {});
    assert!(app.world_mut().query::<&AgentStatus>().iter(app.world()).all(|status| *status == AgentStatus::Arrived));
    [percentile(&mut ticks(&mut app, 200, |_| {}), 50), empty]
}

pub fn measure(worlds: &[World]) {
    let (one, two) = (in_child("requests", 1), in_child("requests", 2));
    assert_eq!(one[1], two[1], "the routes differ between thread counts");
    header("What | Time | Against");
    for (budget, time) in [("in one tick", 0), ("on the default budget", 3)] {
        let (over, gain) = (100.0 * (one[time] / one[2] - 1.0), one[time] / two[time]);
        println!(
            "| 1,000 requests on lakes2048, {budget} | {:.1} ms | {over:+.0}% over direct calls; {gain:.2}× as fast on two threads |",
            one[time] / 1000.0
        );
    }
    if let Some(world) = worlds.iter().max_by_key(|world| world.size.element_product()) {
        let (together, apart) = sharing(world);
        println!(
            "| 500 requests from one region to one goal on {} | {:.1} ms | {:.2} of direct calls one by one |",
            world.name,
            together / 8000.0,
            together / apart
        );
    }
    let ([median, worst], [resting, empty]) = (under_load(), idle());
    println!(
        "| A tick with 10,000 queued and 100 edits | {:.2} ms | 99th percentile {:.2}× the median |",
        median / 1000.0,
        worst / median
    );
    println!(
        "| A tick with 100,000 obstacles and 10,000 resting agents | {resting:.0} µs | {empty:.0} µs with no entities |"
    );
}
