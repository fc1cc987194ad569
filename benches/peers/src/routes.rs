//! Single routes, against bevy_northstar and the `pathfinding` crate.

use bevy::prelude::*;
use bevy_northstar::{
    filter::NoCornerCutting,
    grid::{Grid, GridSettingsBuilder},
    nav::Nav,
    pathfind::PathfindArgs,
    prelude::OrdinalNeighborhood,
};
use bevy_stampede::{maps::Lakes, prelude::*};

use crate::{
    measure::{each, geometric_mean, header, mean, timed},
    worlds::{STEPS, World, tiles},
};

/// bevy_northstar needs minutes and gigabytes for larger maps.
const NORTHSTAR_TILES: i32 = 2048 * 2048;

pub fn northstar(world: &World, chunk_size: u32) -> Grid<OrdinalNeighborhood> {
    // Its size must be a whole number of chunks.
    let size = world.size.as_uvec2().map(|side| side.next_multiple_of(chunk_size));
    let settings = GridSettingsBuilder::new_2d(size.x, size.y)
        .chunk_size(chunk_size)
        .default_impassable()
        .add_neighbor_filter(NoCornerCutting);
    let mut grid = Grid::new(&settings.build());
    tiles(world.size)
        .filter(|tile| world.is_open(*tile))
        .for_each(|tile| grid.set_nav(tile.as_uvec2().extend(0), Nav::Passable(1)));
    grid.build();
    grid
}

/// Plain A*, as a user of the `pathfinding` crate would write it.
fn a_star(world: &World, [start, goal]: [IVec2; 2]) -> Option<f64> {
    let successors = |&tile: &IVec2| {
        let allowed = move |step: &IVec2| {
            [*step, step.with_x(0), step.with_y(0)].iter().all(|offset| world.is_open(tile + offset))
        };
        STEPS.into_iter().filter(allowed).map(move |step| (tile + step, if step.x * step.y == 0 { 408 } else { 577 }))
    };
    let octile =
        |tile: &IVec2| (408 * (goal - tile).abs().max_element() + 169 * (goal - tile).abs().min_element()) as u32;
    pathfinding::prelude::astar(&start, successors, octile, |tile| *tile == goal)
        .map(|(_, cost)| f64::from(cost) / 408.0)
}

/// The mean time of a query, and each route's cost.
pub fn ours(
    grid: &NavGrid,
    queries: &[[IVec2; 2]],
    adjust: impl Fn(RouteQuery) -> RouteQuery,
) -> (f64, Vec<Option<f64>>) {
    let (mut components, mut search) = (ChunkComponents::default(), Search::default());
    components.prepare(grid, adjust(default()).mover);
    each(queries, 5, |&[start, goal]| {
        search.find(grid, &components, adjust(RouteQuery::new(start, goal))).ok().map(|route| route.cost.into())
    })
}

/// A time with its routes' mean excess over the optimum, and how many routes are missing.
fn cell((time, costs): &(f64, Vec<Option<f64>>), optimum: &[Option<f64>]) -> String {
    let excess = mean(costs.iter().zip(optimum).filter_map(|(cost, best)| Some(100.0 * ((*cost)? / (*best)? - 1.0))));
    let missing = costs.iter().filter(|cost| cost.is_none()).count();
    format!("{time:.0} ({excess:+.1}%{})", if missing > 0 { format!(", {missing} not found") } else { String::new() })
}

pub fn compare(worlds: &[World]) {
    header("Map | Default | Exact | Any-angle | `pathfinding` | bevy_northstar | Default against bevy_northstar");
    let mut ratios = Vec::new();
    for world in worlds {
        let grid = world.grid();
        let queries = world.queries(&grid, 100);
        let (guided, exact, smooth) = (
            ours(&grid, &queries, |query| query),
            ours(&grid, &queries, |query| query.with_method(Method::EXACT)),
            ours(&grid, &queries, RouteQuery::any_angle),
        );
        let plain = each(&queries, 1, |ends| a_star(world, *ends));
        let peer = [16, 32].into_iter().filter(|_| world.size.element_product() <= NORTHSTAR_TILES).map(|chunk_size| {
            let grid = northstar(world, chunk_size);
            let length = |start: IVec2, path: &[UVec3]| {
                path.iter()
                    .fold((start.as_dvec2(), 0.0), |(last, sum), tile| {
                        (tile.xy().as_dvec2(), sum + last.distance(tile.xy().as_dvec2()))
                    })
                    .1
            };
            let find = |&[start, goal]: &[IVec2; 2]| {
                grid.pathfind(&mut PathfindArgs::new(start.as_uvec2().extend(0), goal.as_uvec2().extend(0)))
            };
            let (time, paths) = each(&queries, 2, find);
            (
                time,
                paths
                    .iter()
                    .zip(&queries)
                    .map(|(path, [start, _])| path.as_ref().map(|path| length(*start, path.path())))
                    .collect(),
            )
        });
        let peer = peer.min_by(|a: &(f64, Vec<_>), b| a.0.total_cmp(&b.0));
        ratios.extend(peer.as_ref().map(|peer| peer.0 / guided.0));
        let against =
            peer.map_or("not run |".into(), |peer| format!("{} | {:.0}×", cell(&peer, &exact.1), peer.0 / guided.0));
        println!(
            "| {} | {} | {against} |",
            world.name,
            [&guided, &exact, &smooth, &plain].map(|run| cell(run, &exact.1)).join(" | ")
        );
    }
    println!("\nAgainst bevy_northstar, geometric mean: {:.0}×", geometric_mean(&ratios));
}

/// Queries of the same lengths in worlds of different sizes.
pub fn scaling() {
    const DISTANCES: [i32; 5] = [30, 250, 1000, 4000, 12_000];
    header(&format!(
        "World | Generated in | {}",
        DISTANCES.map(|distance| format!("{distance} tiles apart")).join(" | ")
    ));
    for size in [2048, 16_384] {
        let (mut grid, components) = (NavGrid::default(), ChunkComponents::default());
        let (load, ()) = timed(|| Lakes::new(2).generate(&mut grid, IRect::new(0, 0, size - 1, size - 1)));
        let times = DISTANCES.map(|distance| {
            let pairs = (0..2000)
                .map(|n| (ivec2(n * 137 % 1000, n * 211 % 1000), Vec2::from_angle(n as f32 % 1.57) * distance as f32));
            let pairs = pairs.map(|(start, offset)| [start, start + offset.as_ivec2()]);
            let queries: Vec<_> = pairs
                .filter(|[start, goal]| components.terrain_connects(&grid, Mover::default(), *start, *goal))
                .take(100)
                .collect();
            if distance < size { format!("{:.1}", ours(&grid, &queries, |query| query).0) } else { String::new() }
        });
        println!("| {size}² | {:.1} s | {} |", load / 1e6, times.join(" | "));
    }
}
