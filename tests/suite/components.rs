//! What an edit relabels.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::harness::*;

#[test]
fn many_edits_cost_one_repair_a_chunk() {
    let (mut grid, mut components) = (plain(128, 128), ChunkComponents::default());
    components.prepare(&grid, ONE);
    (0..32).for_each(|y| grid.set(ivec2(40, y), Terrain::WATER));
    components.repair(&grid);
    assert_eq!(components.just_repaired().collect::<Vec<_>>(), [ivec2(1, 0)]);
    assert_eq!(components.in_chunk(&grid, ONE, ivec2(1, 0)).len(), 2);

    (0..50_000).for_each(|n| grid.set_blocked(ivec2(n * 7 % 128, n * 13 % 127), n % 3 != 0));
    components.repair(&grid);
    assert_eq!(components.just_repaired().count(), 16);
}

#[test]
fn only_profiles_in_use_are_repaired() {
    let (mut grid, mut components) = (plain(64, 64), ChunkComponents::default());
    let boat = grid.add_profile(Profile::closed().with_cost(Terrain::WATER, 1.0).unwrap());
    for (in_use, mover) in [(1, ONE), (2, boat.into())] {
        components.prepare(&grid, mover);
        grid.set(ivec2(5, in_use), Terrain::WATER);
        components.repair(&grid);
        assert_eq!(components.just_repaired().count(), in_use as usize);
    }
}

#[test]
fn another_grid_is_not_mistaken_for_the_old_one() {
    let mut components = ChunkComponents::default();
    let (whole, parted) = (drawn(&["...", "..."]), drawn(&[".#.", ".#."]));
    assert!(components.terrain_connects(&whole, ONE, IVec2::ZERO, ivec2(2, 0)));
    assert!(!components.terrain_connects(&parted, ONE, IVec2::ZERO, ivec2(2, 0)));
    components.repair(&parted);
    assert_eq!(components.in_chunk(&parted, ONE, IVec2::ZERO).len(), 2);
}

#[test]
fn a_new_grid_may_get_its_profiles_late() {
    let mut components = ChunkComponents::default();
    for _ in 0..2 {
        let mut grid = plain(64, 32);
        components.repair(&grid);
        let mover = grid.add_profile(default()).into();
        assert!(components.terrain_connects(&grid, mover, IVec2::ZERO, ivec2(63, 0)));
    }
}
