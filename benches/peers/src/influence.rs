//! Influence, against the direct sum.

use bevy::prelude::*;
use bevy_stampede::influence::InfluenceMap;
use rand::RngExt;

use crate::{
    measure::{header, least, timed},
    worlds::{dice, tiles},
};

fn sources(count: usize, side: i32) -> Vec<(Vec2, f32)> {
    let mut dice = dice();
    (0..count).map(|_| (vec2(dice.random(), dice.random()) * side as f32, dice.random_range(-50.0..50.0))).collect()
}

/// The time to move some of the sources and read every tile, and the map after that.
fn update(sources: &[(Vec2, f32)], moving: usize, side: i32) -> (f64, InfluenceMap) {
    let mut map = InfluenceMap::default();
    let place = |map: &mut InfluenceMap, count: usize, shift: f32| {
        for (number, (at, strength)) in sources[..count].iter().enumerate() {
            map.set_source(Entity::from_raw_u32(number as u32).unwrap(), at + shift, *strength, 1.0).unwrap();
        }
    };
    place(&mut map, sources.len(), 0.0);
    (0..64).for_each(|_| map.tick());
    let mut shifts = (0..6).rev();
    let time = least(6, || {
        place(&mut map, moving, shifts.next().unwrap_or(0) as f32 * 0.1);
        tiles(IVec2::splat(side / 32)).map(|chunk| map.chunk(chunk)[0]).sum::<f32>()
    });
    (time, map)
}

/// Every source on every tile, in the order that lets the compiler vectorise it.
fn direct_sum(sources: &[(Vec2, f32)], side: i32) -> Vec<f32> {
    let (mut sums, xs): (_, Vec<f32>) =
        (vec![0.0; (side * side) as usize], (0..side).map(|x| x as f32 + 0.5).collect());
    for (y, row) in sums.chunks_mut(side as usize).enumerate() {
        for (at, strength) in sources {
            let rest = (y as f32 + 0.5 - at.y).powi(2) + 25.0;
            row.iter_mut().zip(&xs).for_each(|(sum, x)| *sum += strength / ((x - at.x) * (x - at.x) + rest));
        }
    }
    sums
}

pub fn compare() {
    let usual = sources(10_000, 512);
    let ((ours, map), (direct, sums)) = (update(&usual, 10_000, 512), timed(|| direct_sum(&usual, 512)));
    let sizes = direct_sum(&usual.iter().map(|(at, strength)| (*at, strength.abs())).collect::<Vec<_>>(), 512);
    let error = tiles(IVec2::splat(512))
        .zip(sums)
        .zip(sizes)
        .map(|((tile, sum), size)| (map.value(tile) - sum).abs() / size)
        .fold(0.0, f32::max);
    header("Sources | Tiles | ms | Against");
    println!("| 10,000, direct sum | 512² | {:.0} | |", direct / 1000.0);
    println!(
        "| 10,000 moving | 512² | {:.2} | {:.0}× as fast, worst error {:.3}% |",
        ours / 1000.0,
        direct / ours,
        error * 100.0
    );
    for (name, count, moving, side) in [
        ("100,000 moving", 100_000, 100_000, 512),
        ("10,000 moving", 10_000, 10_000, 1632),
        ("100,000 still and 100 moving", 100_100, 100, 512),
    ] {
        let time = update(&sources(count, side), moving, side).0;
        println!("| {name} | {side}² | {:.2} | {:.1}× the time |", time / 1000.0, time / ours);
    }
}
