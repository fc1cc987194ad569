//! Routes and fields in game worlds, against plain A* and Dijkstra's algorithm on flat arrays.

use std::{cmp::Reverse, collections::BinaryHeap, f32::consts::SQRT_2};

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    game_worlds::GameWorld,
    measure::{each, geometric_mean, header, in_child, mean, resident, timed},
    worlds::{STEPS, tiles},
};

const SIDE: i32 = 1024;
const SEED: u64 = 5;
/// A row has a closed tile at each end.
const ROW: i32 = SIDE + 2;

/// A world on flat arrays, with A* on a binary heap.
struct Flat {
    /// Infinite where it is closed.
    costs: Vec<f32>,
    /// The heuristic's cost of a tile. With links, the straight line is no lower bound.
    cheapest: f32,
    links: Vec<Vec<(usize, f32)>>,
    /// For each tile, its place in `links`.
    links_at: Vec<u16>,
    distances: Vec<f32>,
}

fn index(tile: IVec2) -> usize {
    ((tile.y + 1) * ROW + tile.x + 1) as usize
}

impl Flat {
    fn new(world: &GameWorld) -> Self {
        let fear = |tile| (-world.influence.get(default()).value(tile)).max(0.0);
        let cost = |tile| world.grid.cost(default(), tile).map_or(f32::INFINITY, |cost| cost + fear(tile));
        let costs: Vec<_> = tiles(IVec2::splat(ROW)).map(|tile| cost(tile - 1)).collect();
        let (mut links, mut links_at) = (vec![Vec::new()], vec![0; costs.len()]);
        for (_, link) in world.grid.links() {
            for [from, to] in [[link.from, link.to], [link.to, link.from]].map(|ends| ends.map(index)) {
                if links_at[from] == 0 {
                    links_at[from] = links.len() as u16;
                    links.push(Vec::new());
                }
                links[usize::from(links_at[from])].extend(costs[to].is_finite().then_some((to, link.cost)));
            }
        }
        let cheapest = if links.len() > 1 { 0.0 } else { costs.iter().copied().fold(f32::INFINITY, f32::min) };
        Self { distances: costs.clone(), costs, cheapest, links, links_at }
    }

    /// The cost to `goal`. With none, it fills in the distances to everywhere.
    fn search(&mut self, start: IVec2, goal: Option<IVec2>) -> f32 {
        let estimate = |at: usize| {
            let span = goal.map_or(IVec2::ZERO, |goal| goal + 1 - ivec2(at as i32 % ROW, at as i32 / ROW)).abs();
            (span.max_element() as f32 + (SQRT_2 - 1.0) * span.min_element() as f32) * self.cheapest
        };
        self.distances.fill(f32::INFINITY);
        self.distances[index(start)] = 0.0;
        let mut open = BinaryHeap::from([(Reverse(0), 0, index(start))]);
        while let Some((_, distance, here)) = open.pop() {
            let distance = f32::from_bits(distance);
            if Some(here) == goal.map(index) {
                return distance;
            } else if distance > self.distances[here] {
                continue;
            }
            let mut relax = |there: usize, further: f32| {
                if further < self.distances[there] {
                    self.distances[there] = further;
                    open.push((Reverse((further + estimate(there)).to_bits()), further.to_bits(), there));
                }
            };
            let beside = |step: IVec2| here.wrapping_add_signed((step.y * ROW + step.x) as isize);
            for step in STEPS {
                if step.x * step.y == 0 {
                    relax(beside(step), distance + self.costs[beside(step)]);
                } else if (self.costs[beside(step.with_x(0))] + self.costs[beside(step.with_y(0))]).is_finite() {
                    relax(beside(step), distance + SQRT_2 * self.costs[beside(step)]);
                }
            }
            self.links[usize::from(self.links_at[here])].iter().for_each(|(to, cost)| relax(*to, distance + cost));
        }
        f32::INFINITY
    }
}

fn joined_pairs(world: &mut GameWorld, components: &ChunkComponents, count: usize) -> Vec<[IVec2; 2]> {
    let pair = || {
        let [start, goal] = [(); 2].map(|()| world.open_tile(world.area));
        components.connects(&world.grid, default(), start, goal).then_some([start, goal])
    };
    std::iter::repeat_with(pair).flatten().take(count).collect()
}

/// The time to place or remove an obstacle, with its repair.
fn edit(world: &mut GameWorld, components: &mut ChunkComponents) -> f64 {
    let spots: Vec<_> = (0..2000).map(|_| world.open_tile(world.area)).collect();
    let (time, ()) = timed(|| {
        for (tile, blocked) in spots.iter().flat_map(|tile| [(*tile, true), (*tile, false)]) {
            world.grid.set_blocked(tile, blocked);
            components.repair(&world.grid);
        }
    });
    time / 4000.0
}

/// The growth of the process, in bytes a tile, for one world with every cache warm.
pub fn memory(number: usize) -> Vec<f64> {
    let warm = || {
        let (mut world, mut components) = (GameWorld::new(number, SIDE, SEED), ChunkComponents::default());
        components.prepare(&world.grid, default());
        for [start, goal] in joined_pairs(&mut world, &components, 500) {
            _ = Search::default().find(&world.grid, &components, world.query(start, goal));
        }
        (world, components)
    };
    // A world of the same size is kept, so that neither the program's code nor a search's own memory counts.
    let _first = warm();
    let before = resident();
    let _second = warm();
    vec![(resident() - before) / f64::from(SIDE * SIDE)]
}

pub fn compare() {
    header(
        "World | Default, µs | Against A* | Through cold chunks | Exact | Whole-map field | Edit, µs | Bytes a tile",
    );
    let mut ratios = [const { Vec::new() }; 4];
    for (number, mut world) in GameWorld::all(SIDE, SEED).enumerate() {
        let (mut components, mut search, mut flat) = (ChunkComponents::default(), Search::default(), Flat::new(&world));
        components.prepare(&world.grid, default());
        let pairs = joined_pairs(&mut world, &components, 60);
        let (plain, optimum) = each(&pairs, 2, |&[start, goal]| flat.search(start, Some(goal)));
        let mut find = |components: &ChunkComponents, method, [start, goal]: [IVec2; 2]| {
            search.find(&world.grid, components, world.query(start, goal).with_method(method)).unwrap().cost
        };
        let (guided, costs) = each(&pairs, 3, |pair| find(&components, Method::GUIDED, *pair));
        let (exact, _) = each(&pairs, 2, |pair| find(&components, Method::EXACT, *pair));
        let cold = mean(pairs.iter().map(|&[start, goal]| {
            let cold = ChunkComponents::default();
            cold.connects(&world.grid, default(), start, goal);
            timed(|| find(&cold, Method::GUIDED, [start, goal])).0
        }));
        let (dijkstra, _) = each(&pairs[..4], 2, |&[_, goal]| flat.search(goal, None));
        let (field, _) = each(&pairs[..4], 2, |&[start, goal]| {
            let mut field = FlowField::new(goal, default());
            field.set_danger(world.query(start, goal).danger);
            field.want_area(world.area);
            field.advance(&world.grid, &components, &mut Budget::unlimited())
        });
        let excess = mean(costs.iter().zip(&optimum).map(|(cost, best)| f64::from(100.0 * (cost / best - 1.0))));
        let row = [plain / guided, plain / cold, plain / exact, dijkstra / field];
        ratios.iter_mut().zip(row).for_each(|(all, ratio)| all.push(ratio));
        let (edit, memory) = (edit(&mut world, &mut components), in_child(&format!("game{number}"), 1)[0]);
        let row = row.map(|ratio| format!("{ratio:.1}×")).join(" | ");
        println!("| {} | {guided:.0} ({excess:+.1}%) | {row} | {edit:.1} | {memory:.1} |", world.name);
    }
    println!("| Geometric mean | | {} | | |", ratios.map(|all| format!("{:.1}×", geometric_mean(&all))).join(" | "));
}
