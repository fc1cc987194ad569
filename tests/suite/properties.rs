//! The crate against the independent Dijkstra, on random worlds under random edits.

use bevy::prelude::*;
use bevy_stampede::{
    grid::chunk_of,
    prelude::*,
    search::{Heuristic, Stride},
};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    harness::rounds,
    model::{Model, Oracle, tiles},
};

const METHODS: [Method; 7] = [
    Method::GUIDED,
    Method::EXACT,
    Method::A_STAR,
    Method::GUIDED_STEPS,
    Method::DIJKSTRA,
    Method { stride: Stride::Jumps, heuristic: Heuristic::None },
    Method { stride: Stride::Jumps, heuristic: Heuristic::StraightLine(3.0) },
];

/// The most that a guided route may cost, as a multiple of the optimum: by the default method, and by single steps.
const WORST_GUIDED: f64 = 1.15;
const WORST_GUIDED_STEPS: f64 = 1.25;

/// Runs a check on many worlds, several times each with edits between.
fn on_changing_worlds(worlds: u64, mut check: impl FnMut(&mut Model, &mut NavGrid, &mut ChunkComponents)) {
    for seed in 0..rounds(worlds) {
        println!("seed {seed}");
        let ((mut model, mut grid), mut components) = (Model::new(seed), ChunkComponents::default());
        for _ in 0..4 {
            check(&mut model, &mut grid, &mut components);
            (0..model.dice.random_range(1..8)).for_each(|_| model.edit(&mut grid));
            // Sometimes the next check meets a stale graph.
            if model.dice.random_ratio(4, 5) {
                components.repair(&grid);
            }
        }
    }
}

/// A goal of any kind, with its tiles worked out independently.
fn random_goal(model: &mut Model) -> (Goal, Vec<IVec2>) {
    let (tile, area, bounds, size) = (model.tile(), model.rect(), model.bounds, model.size);
    match model.dice.random_range(0..8) {
        0 => (Goal::area(area), tiles(area).collect()),
        1 => (Goal::tile(tile).within(6.5), tiles(bounds).filter(|other| other.distance_squared(tile) <= 42).collect()),
        2 => {
            let many: Vec<_> = (0..model.dice.random_range(2..40)).map(|_| model.tile()).collect();
            (Goal::nearest(many.clone()), many)
        }
        3 => (
            Goal::beside(area),
            tiles(IRect { min: area.min - size / 2 - 1, max: area.max + (size - 1) / 2 + 1 }).collect(),
        ),
        _ => (Goal::tile(tile), vec![tile]),
    }
}

fn open_tile(model: &mut Model, oracle: &Oracle) -> Option<IVec2> {
    (0..50).map(|_| model.tile()).find(|tile| oracle.cost(*tile).is_some())
}

/// A query from an open tile, with the world as it sees it and its goal's tiles.
fn random_query(model: &mut Model) -> Option<(RouteQuery, Oracle, Vec<IVec2>)> {
    let (goal, ends) = random_goal(model);
    let mut query = RouteQuery::new(IVec2::ZERO, goal).with_mover(model.mover());
    query.what_if = model.dice.random_ratio(1, 5).then(|| model.rect());
    if model.dice.random_ratio(1, 4) {
        query.options.ignore = model.obstacles.choose(&mut model.dice).map(|(entity, ..)| *entity);
    }
    let oracle = model.oracle_for(&query, true);
    query.start = open_tile(model, &oracle)?;
    Some((query, oracle, ends))
}

fn least(costs: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    costs.into_iter().flatten().reduce(f64::min)
}

#[track_caller]
fn assert_same_cost(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-3 + expected * 1e-5, "found {found}, expected {expected}");
}

#[test]
fn every_method_finds_legal_routes_where_there_are_any_and_the_optimal_ones_are_optimal() {
    let (mut search, mut found) = (Search::default(), 0);
    on_changing_worlds(200, |model, grid, components| {
        let Some((query, oracle, ends)) = random_query(model) else { return };
        let optimum = least(ends.iter().copied().map(oracle.dijkstra([query.start], false)));
        for method in METHODS {
            let answer = search.find(grid, components, query.clone().with_method(method));
            assert_eq!(answer.is_ok(), optimum.is_some(), "{method:?} {query:?}: {answer:?}");
            let Some((route, optimum)) = answer.ok().zip(optimum) else { continue };
            found += 1;
            assert!(
                route.waypoints[0] == query.start && ends.contains(route.waypoints.last().unwrap()) && !route.partial
            );
            assert_same_cost(route.cost.into(), oracle.walk(&route));
            match method.heuristic {
                Heuristic::Abstract if optimum > 32.0 => assert!(
                    f64::from(route.cost)
                        <= optimum * if method == Method::GUIDED { WORST_GUIDED } else { WORST_GUIDED_STEPS },
                    "{method:?} {query:?}: {} for {optimum}",
                    route.cost
                ),
                Heuristic::StraightLine(3.0) => assert!(f64::from(route.cost) <= 3.0 * optimum + 1e-3),
                _ => assert_same_cost(route.cost.into(), optimum),
            }
        }
    });
    assert!(found > 2000, "only {found} routes were checked");
}

#[test]
fn the_budget_does_not_change_the_answer() {
    let mut search = Search::default();
    on_changing_worlds(60, |model, grid, components| {
        let Some((mut query, ..)) = random_query(model) else { return };
        query.options = SearchOptions {
            method: *METHODS.choose(&mut model.dice).unwrap(),
            partial: model.dice.random(),
            ..query.options
        };
        let expected = Search::default().find(grid, components, query.clone());
        search.start(query);
        let mut slices = std::iter::repeat_with(|| {
            search.advance(grid, components, &mut Budget::new(model.dice.random_range(0..40)))
        });
        assert_eq!(slices.find_map(|answer| answer), Some(expected));
    });
}

#[test]
fn an_answer_is_right_when_it_is_given_though_the_grid_changed_under_the_search() {
    let mut search = Search::default();
    on_changing_worlds(120, |model, grid, components| {
        let Some((query, _, ends)) = random_query(model) else { return };
        search.start(query.clone().with_method(*METHODS.choose(&mut model.dice).unwrap()));
        let answer = (0..20_000).find_map(|_| {
            model.edit(grid);
            if model.dice.random_ratio(19, 20) {
                components.repair(grid);
            }
            search.advance(grid, components, &mut Budget::new(400))
        });
        let oracle = model.oracle_for(&query, true);
        if oracle.cost(query.start).is_none() {
            return assert!(answer.is_some(), "starved");
        }
        match answer.expect("starved") {
            Ok(route) => {
                assert!(route.waypoints[0] == query.start && ends.contains(route.waypoints.last().unwrap()));
                oracle.walk(&route);
            }
            Err(reason) => {
                assert_eq!(least(ends.iter().copied().map(oracle.dijkstra([query.start], false))), None, "{reason:?}")
            }
        }
    });
}

#[test]
fn a_partial_route_ends_on_the_nearest_tile_that_can_be_reached() {
    let mut partial = 0;
    on_changing_worlds(120, |model, grid, components| {
        let Some((query, oracle, _)) = random_query(model) else { return };
        let (goal, costs) = (model.tile(), oracle.dijkstra([query.start], false));
        let nearest = tiles(model.bounds)
            .filter_map(|tile| Some((tile.distance_squared(goal), costs(tile)?)))
            .min_by(|a, b| a.partial_cmp(b).unwrap());
        let (distance, cost) = nearest.unwrap();
        for method in [Method::GUIDED, Method::EXACT] {
            let route = Search::default()
                .find(grid, components, RouteQuery { goal: goal.into(), ..query.clone() }.with_method(method).partial())
                .unwrap();
            assert_eq!(
                (route.waypoints.last().unwrap().distance_squared(goal), route.partial),
                (distance, distance > 0)
            );
            let walked = oracle.walk(&route);
            if method == Method::EXACT {
                assert_same_cost(walked, cost);
            }
            partial += usize::from(route.partial);
        }
    });
    assert!(partial > 100);
}

#[test]
fn a_cap_on_cost_loses_no_route_within_it_and_a_range_lists_every_tile() {
    on_changing_worlds(60, |model, grid, components| {
        let Some((mut query, oracle, ends)) = random_query(model) else { return };
        let (costs, cap) = (oracle.dijkstra([query.start], false), model.dice.random_range(0.0..90.0));
        let within = |cost: &f64| *cost <= f64::from(cap);
        query.options.max_cost = Some(cap);
        let answer = Search::default().find(grid, components, query.clone());
        assert_eq!(answer.is_ok(), least(ends.iter().map(|end| costs(*end).filter(within))).is_some());
        assert!(answer.iter().all(|route| route.cost <= cap + 1e-3));

        let range = Search::default().range(grid, query.clone(), cap);
        assert_eq!(range.len(), tiles(model.bounds).filter_map(&costs).filter(within).count());
        range.into_iter().for_each(|(tile, cost)| assert_same_cost(cost.into(), costs(tile).unwrap()));
    });
}

#[test]
fn smoothing_keeps_the_whole_mover_clear_and_never_costs_more() {
    on_changing_worlds(120, |model, grid, components| {
        let Some((query, oracle, _)) = random_query(model) else { return };
        let Ok(rough) = Search::default().find(grid, components, query.clone()) else { return };
        let smooth = Search::default().find(grid, components, query.any_angle()).unwrap();
        assert!(smooth.cost <= rough.cost + 1e-3 && smooth.links.len() == rough.links.len());
        assert_eq!(
            (smooth.waypoints.first(), smooth.waypoints.last()),
            (rough.waypoints.first(), rough.waypoints.last())
        );
        for (at, leg) in smooth.waypoints.windows(2).enumerate().filter(|(at, _)| smooth.link_at(*at).is_none()) {
            assert!(
                oracle.is_clear(leg[0], leg[1]) || rough.waypoints.windows(2).any(|old| old == leg),
                "leg {at} of {smooth:?}"
            );
        }
    });
}

#[test]
fn the_small_questions_agree() {
    on_changing_worlds(80, |model, grid, components| {
        let (oracle, terrain, mover) = (model.oracle(), model.oracle_for(&default(), false), model.mover());
        let from = model.tile();
        let reached = terrain.dijkstra([from], false);
        for _ in 0..30 {
            let (a, b) = (model.tile(), model.tile());
            assert_eq!(grid.cost(mover, a).map(f64::from), oracle.cost(a));
            assert_eq!(components.terrain_connects(grid, mover, from, a), reached(a).is_some(), "{from} to {a}");
            let b = a + (b - a) / model.dice.random_range(1..8);
            assert_eq!(grid.line_of_sight(mover, a, b), oracle.is_clear(a, b), "{a} to {b}");
        }
        let nearest = tiles(model.bounds)
            .filter(|tile| oracle.cost(*tile).is_some())
            .map(|tile| tile.distance_squared(from))
            .min();
        assert_eq!(
            grid.nearest_open(mover, from, 40).map(|tile| tile.distance_squared(from)),
            nearest.filter(|squared| *squared <= 1600)
        );
    });
}

#[test]
fn a_world_that_was_edited_equals_one_that_was_built_from_its_tiles() {
    for seed in 0..rounds(24) {
        let ((mut model, mut grid), mut repaired) = (Model::new(seed), ChunkComponents::default());
        repaired.prepare(&grid, model.mover());
        for edit in 0..1000 {
            model.edit(&mut grid);
            if edit % 3 == 0 {
                repaired.repair(&grid);
            }
        }
        let (fresh_grid, fresh) = (model.rebuilt(&grid), ChunkComponents::default());
        for chunk in tiles(IRect { min: chunk_of(model.bounds.min), max: chunk_of(model.bounds.max) }) {
            assert_eq!(
                repaired.in_chunk(&grid, model.mover(), chunk),
                fresh.in_chunk(&fresh_grid, model.mover(), chunk),
                "seed {seed}"
            );
        }
        for (query, ..) in (0..10).filter_map(|_| random_query(&mut model)) {
            let waypoints = |grid, components| {
                Search::default().find(grid, components, query.clone().any_angle()).map(|route| route.waypoints)
            };
            assert_eq!(waypoints(&grid, &repaired), waypoints(&fresh_grid, &fresh), "seed {seed}");
        }
    }
}

/// Checks that the arrows lead from a tile to the goal, at the cost that the field says.
#[track_caller]
fn assert_arrows_lead_home(grid: &NavGrid, field: &FlowField, oracle: &Oracle, from: IVec2, ends: &[IVec2]) {
    let way: Vec<_> = std::iter::successors(Some(from), |tile| field.next(grid, *tile)).take(100_000).collect();
    assert!(ends.contains(way.last().unwrap()), "the arrows from {from} end on {:?}", way.last());
    let cost: f64 = way.windows(2).map(|step| oracle.edge(step[0], step[1]).unwrap()).sum();
    assert!(cost <= f64::from(field.distance(from).unwrap()) * 1.003 + 0.05);
}

#[test]
fn a_repaired_flow_field_holds_dijkstras_distances() {
    for seed in 0..rounds(400) {
        let ((mut model, mut grid), mut components) = (Model::new(seed), ChunkComponents::default());
        let (goal, ends) = random_goal(&mut model);
        let mut field = FlowField::new(goal, model.mover());
        field.want_area(model.bounds);
        for round in 0..5 {
            // Edits also land in the middle of passes.
            for _ in 0..model.dice.random_range(0..6) {
                field.advance(&grid, &components, &mut Budget::new(300));
                model.edit(&mut grid);
                components.repair(&grid);
            }
            assert!(field.advance(&grid, &components, &mut Budget::unlimited()));
            let oracle = model.oracle();
            let costs = oracle.dijkstra(ends.iter().copied(), true);
            for tile in tiles(model.bounds) {
                let (found, expected) = (field.distance(tile).map(f64::from), costs(tile));
                let close = found
                    .zip(expected)
                    .is_some_and(|(found, expected)| (found - expected).abs() <= 0.05 + expected * 0.003);
                assert!(close || found == expected, "seed {seed}, round {round}, {tile}: {found:?} for {expected:?}");
            }
            if let Some(from) = open_tile(&mut model, &oracle).filter(|tile| costs(*tile).is_some()) {
                assert_arrows_lead_home(&grid, &field, &oracle, from, &ends);
            }
        }
    }
}

#[test]
fn a_flow_field_grows_to_every_wanted_tile_that_has_a_way() {
    for seed in 0..rounds(120) {
        println!("seed {seed}");
        let ((mut model, mut grid), mut components) = (Model::new(seed), ChunkComponents::default());
        let mut field = FlowField::new(Goal::default(), model.mover());
        let mut ends = Vec::new();
        for round in 0..4 {
            if round % 2 == 0 {
                let goal;
                (goal, ends) = random_goal(&mut model);
                field.set_goal(goal);
            }
            let oracle = model.oracle();
            let wanted: Vec<_> = (0..4).filter_map(|_| open_tile(&mut model, &oracle)).collect();
            wanted.iter().for_each(|tile| field.want(*tile));
            field.advance(&grid, &components, &mut Budget::unlimited());
            let costs = oracle.dijkstra(ends.iter().copied(), true);
            for tile in wanted {
                assert_eq!(
                    (field.distance(tile).is_some(), field.failure(tile).is_none()),
                    (costs(tile).is_some(), costs(tile).is_some()),
                    "{tile}"
                );
            }
            for from in (0..20).map(|_| model.tile()).filter(|tile| field.distance(*tile).is_some()) {
                assert_arrows_lead_home(&grid, &field, &oracle, from, &ends);
            }
            (0..5).for_each(|_| model.edit(&mut grid));
            components.repair(&grid);
        }
    }
}

#[test]
fn a_narrow_field_in_a_wide_world_has_no_holes() {
    let mut dice = crate::harness::dice(5);
    let mut grid = crate::harness::plain(640, 640);
    for _ in 0..250 {
        let min = ivec2(dice.random_range(0..600), dice.random_range(0..600));
        grid.fill(IRect { min, max: min + ivec2(dice.random_range(0..40), dice.random_range(0..40)) }, Terrain::WATER);
    }
    let components = ChunkComponents::default();
    for _ in 0..rounds(150) {
        let [start, goal] = [(); 2].map(|()| ivec2(dice.random_range(0..640), dice.random_range(0..640)));
        let mut field = FlowField::new(goal, Mover::default());
        field.want(start);
        field.advance(&grid, &components, &mut Budget::unlimited());
        let covered: std::collections::HashSet<_> = field.chunks().collect();
        // Every open tile beside one with a distance has one too, as far as the field goes.
        for tile in covered
            .iter()
            .flat_map(|chunk| tiles(bevy_stampede::grid::tiles_of(*chunk)))
            .filter(|tile| field.distance(*tile).is_none())
        {
            let reached =
                [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].iter().any(|step| field.distance(tile + *step).is_some());
            assert!(!reached || !grid.is_open(Mover::default(), tile), "{start} to {goal}: a hole at {tile}");
        }
    }
}

#[test]
fn exact_routes_and_fields_are_optimal_under_danger() {
    on_changing_worlds(30, |model, grid, components| {
        let Some((mut query, mut oracle, ends)) =
            random_query(model).filter(|(query, ..)| query.what_if.is_none() && query.options.ignore.is_none())
        else {
            return;
        };
        let (mut maps, at) = (InfluenceMaps::default(), model.tile());
        maps.get_mut(default()).set_source(Entity::PLACEHOLDER, at.as_vec2() + 0.5, -300.0, 1.0).unwrap();
        query.danger = maps.danger(Caution { weight: 2.0, ..default() });
        oracle.add_cost(|tile| 600.0 / (f64::from(tile.distance_squared(at)) + 25.0));
        let Some(optimum) = oracle.dijkstra(ends, true)(query.start) else { return };
        assert_same_cost(
            oracle.walk(&Search::default().find(grid, components, query.clone().with_method(Method::EXACT)).unwrap()),
            optimum,
        );
        let guided = Search::default().find(grid, components, query.clone()).unwrap();
        assert_same_cost(guided.cost.into(), oracle.walk(&guided));

        let mut field = FlowField::new(query.goal, query.mover);
        field.set_danger(query.danger);
        field.want_area(model.bounds);
        field.advance(grid, components, &mut Budget::unlimited());
        assert!((f64::from(field.distance(query.start).unwrap()) - optimum).abs() <= 0.05 + optimum * 0.003);
    });
}
