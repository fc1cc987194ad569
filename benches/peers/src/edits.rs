//! Loading, editing and memory, against bevy_northstar.

use bevy::prelude::*;
use bevy_northstar::nav::Nav;
use bevy_stampede::prelude::*;

use crate::{
    measure::{header, in_child, least, mean, resident, timed},
    routes::northstar,
    worlds::{STEPS, World, dice},
};

fn load(world: &World) -> (NavGrid, ChunkComponents) {
    let (grid, mut components) = (world.grid(), ChunkComponents::default());
    components.prepare(&grid, Mover::default());
    (grid, components)
}

/// Random tiles, every other one on a shore.
fn spots(world: &World, count: usize) -> Vec<IVec2> {
    let mut dice = dice();
    let on_shore = |tile: &IVec2| {
        STEPS
            .iter()
            .any(|step| world.area().contains(tile + step) && world.is_open(tile + step) != world.is_open(*tile))
    };
    let spot =
        |number| std::iter::repeat_with(|| world.random_tile(&mut dice)).find(|tile| number % 2 == 0 || on_shore(tile));
    (0..count).filter_map(spot).collect()
}

/// The mean time of an edit with its repair, and with the rebuilding that it leaves to the next search.
fn edit(world: &World) -> f64 {
    let (mut grid, mut components) = load(world);
    mean(spots(world, 2000).into_iter().map(|tile| {
        let (time, _) = timed(|| {
            grid.set(tile, if world.is_open(tile) { Terrain::WATER } else { Terrain::LAND });
            components.repair(&grid);
            STEPS.map(|step| grid.is_open(Mover::default(), tile + step))
        });
        time
    }))
}

/// The time to close the only gap in a wall that cuts a strip off a plain.
fn split(strip: i32) -> f64 {
    let (mut grid, mut components) = load(&World::plain(4096));
    grid.fill(IRect::new(strip, 0, strip, 4095), Terrain::WATER);
    let mut set = |terrain| {
        timed(|| {
            grid.set(ivec2(strip, 2000), terrain);
            components.repair(&grid);
        })
    };
    (0..5).map(|_| (set(Terrain::LAND), set(Terrain::WATER).0).1).fold(f64::INFINITY, f64::min)
}

/// The growth of the process, in bytes a tile, for a 4096² world with all that searches need.
pub fn memory() -> Vec<f64> {
    let (before, mut grid, mut components) = (resident(), NavGrid::default(), ChunkComponents::default());
    bevy_stampede::maps::Lakes::new(2).generate(&mut grid, IRect::new(0, 0, 4095, 4095));
    components.prepare(&grid, Mover::default());
    vec![(resident() - before) / 4096.0 / 4096.0]
}

pub fn compare() {
    let world = World::lakes(1024);
    let peers = [16, 32].map(|chunk_size| {
        let (load, mut grid) = timed(|| northstar(&world, chunk_size));
        let edits = spots(&world, 40).into_iter().map(|tile| {
            timed(|| {
                grid.set_nav(
                    tile.as_uvec2().extend(0),
                    if world.is_open(tile) { Nav::Impassable } else { Nav::Passable(1) },
                );
                grid.build();
            })
        });
        [load, mean(edits.map(|(time, ())| time))]
    });
    header("What | Ours | bevy_northstar | Ratio");
    for (row, (name, ours)) in
        [("Loading lakes1024", least(5, || load(&world))), ("One edit in lakes1024", edit(&world))]
            .into_iter()
            .enumerate()
    {
        let peer = peers[0][row].min(peers[1][row]);
        println!("| {name} | {ours:.1} µs | {peer:.0} µs | {:.0}× |", peer / ours);
    }
    println!("| One edit in lakes4096 | {:.1} µs | | |", edit(&World::lakes(4096)));
    for strip in [64, 640] {
        println!("| Cutting {} chunks off 16,384 | {:.1} µs | | |", strip / 32 * 128, split(strip));
    }
    println!("| Memory of lakes4096 | {:.2} bytes a tile | | |", in_child("memory", 1)[0]);
}
