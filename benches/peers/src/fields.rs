//! Flow fields, against a heap Dijkstra and bevy_flowfield_tiles_plugin.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::prelude::*;
use bevy_flowfield_tiles_plugin::prelude as peer;
use bevy_stampede::prelude::*;

use crate::{
    measure::{each, geometric_mean, header, least},
    worlds::{STEPS, World, tiles},
};

/// Dijkstra's algorithm on flat arrays with a closed border, and the allowed steps worked out beforehand.
struct Flat {
    stride: i32,
    steps: Vec<u8>,
}

impl Flat {
    fn new(world: &World) -> Self {
        let allowed = |tile: IVec2, step: IVec2| {
            [IVec2::ZERO, step, step.with_x(0), step.with_y(0)].iter().all(|offset| world.is_open(tile + offset))
        };
        let steps =
            tiles(world.size).map(|tile| (0..8).map(|number| u8::from(allowed(tile, STEPS[number])) << number).sum());
        Self { stride: world.size.x, steps: steps.collect() }
    }

    fn distances(&self, goal: IVec2) -> Vec<u32> {
        let (offsets, goal) =
            (STEPS.map(|step| (step.y * self.stride + step.x) as isize), (goal.y * self.stride + goal.x) as usize);
        let (mut distances, mut heap) = (vec![u32::MAX; self.steps.len()], BinaryHeap::from([Reverse(goal as u64)]));
        distances[goal] = 0;
        while let Some(Reverse(entry)) = heap.pop() {
            let (distance, tile) = ((entry >> 32) as u32, entry as u32 as usize);
            let mut steps = if distance == distances[tile] { self.steps[tile] } else { 0 };
            while steps != 0 {
                let number = steps.trailing_zeros() as usize;
                steps &= steps - 1;
                let (next, further) =
                    (tile.wrapping_add_signed(offsets[number]), distance + if number < 4 { 408 } else { 577 });
                if further < distances[next] {
                    distances[next] = further;
                    heap.push(Reverse((u64::from(further) << 32) | next as u64));
                }
            }
        }
        distances
    }
}

pub fn compare(worlds: &[World]) {
    header("Whole map | Ours, ms | Heap Dijkstra, ms | Ratio");
    let mut ratios = Vec::new();
    for world in worlds {
        let (grid, mut components, flat) = (world.grid(), ChunkComponents::default(), Flat::new(world));
        components.prepare(&grid, Mover::default());
        let queries = world.queries(&grid, 4);
        let (ours, found) = each(&queries, 3, |&[probe, goal]| {
            let mut field = FlowField::new(goal, Mover::default());
            field.want_area(world.area());
            field.advance(&grid, &components, &mut Budget::unlimited());
            field.distance(probe)
        });
        let (theirs, expected) = each(&queries, 3, |&[probe, goal]| {
            Some(flat.distances(goal)[(probe.y * flat.stride + probe.x) as usize] as f32 / 408.0)
        });
        assert_eq!(found, expected);
        ratios.push(theirs / ours);
        println!("| {} | {:.2} | {:.2} | {:.1}× |", world.name, ours / 1000.0, theirs / 1000.0, theirs / ours);
    }
    let (ours, theirs) = (our_first_arrows(), peers_first_arrows());
    println!("\nGeometric mean: {:.1}×", geometric_mean(&ratios));
    println!(
        "\nFirst arrows across an open 1000² map: {ours:.0} µs; bevy_flowfield_tiles_plugin {theirs:.0} µs; {:.0}×",
        theirs / ours
    );
}

fn our_first_arrows() -> f64 {
    let (grid, mut components) = (World::plain(1000).grid(), ChunkComponents::default());
    components.prepare(&grid, Mover::default());
    least(10, || {
        let mut field = FlowField::new(IVec2::ZERO, Mover::default());
        field.want(IVec2::splat(999));
        field.advance(&grid, &components, &mut Budget::unlimited());
        field.direction(&grid, IVec2::splat(999)).unwrap()
    })
}

/// Its route through the portals, and then a field for each sector on it, from the goal outward.
fn peers_first_arrows() -> f64 {
    let map = peer::FlowFieldTiles::new((0.0, 0.0), (1000.0, 1000.0), 1.0, 0.5);
    let [from, to] =
        [499.5, -499.5].map(|corner| map.dimensions.get_sector_and_field_cell_from_xy(Vec2::splat(corner)).unwrap());
    let (costs, portals) = (map.sector_cost_fields.read().unwrap(), map.portals.read().unwrap());
    least(5, || {
        let route = portals.find_path(&from.0, &from.1, &to.0, &to.1, &costs).unwrap();
        let mut previous = None;
        let fields = route.iter().rev().map(|step| {
            let sector = &costs.get_scaled_costs()[step.get_sector()];
            let mut distances = peer::IntegrationField::init(sector, step);
            distances.build(sector);
            let mut arrows = peer::FlowField::new(step, &distances, previous.as_ref());
            arrows.build(&distances);
            previous = Some(distances);
            arrows
        });
        fields.collect::<Vec<_>>()
    })
}
