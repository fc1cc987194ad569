//! The grid's own edits, its mapping, and obstacle entities.

use bevy::prelude::*;
use bevy_stampede::{grid::InvalidChunkError, prelude::*};

use crate::harness::*;

#[test]
fn a_rectangle_includes_both_corners_and_the_rest_is_closed() {
    let mut grid = NavGrid::default();
    grid.fill(IRect::new(-33, -1, 32, 0), Terrain::LAND);
    let open =
        [ivec2(-33, -1), ivec2(32, 0), ivec2(-34, 0), ivec2(33, 0), ivec2(0, 1)].map(|tile| grid.is_open(ONE, tile));
    assert_eq!(open, [true, true, false, false, false]);
    assert_eq!(grid.loaded_chunks().count(), 8);
    grid.unload_chunk(ivec2(1, 0));
    assert_eq!((grid.terrain(ivec2(32, 0)), grid.is_loaded(ivec2(1, 0))), (Terrain::VOID, false));
}

#[test]
fn edits_past_the_limits_change_nothing() {
    let mut grid = plain(4, 4);
    let before = grid.revision();
    grid.fill(NavGrid::BOUNDS, Terrain::WATER);
    grid.fill(IRect { min: IVec2::MIN, max: IVec2::MAX }, Terrain::WATER);
    grid.fill(IRect { min: IVec2::ONE, max: IVec2::ZERO }, Terrain::WATER);
    grid.set(IVec2::MAX, Terrain::LAND);
    grid.load_chunk(IVec2::MIN, |_| Terrain::LAND);
    grid.fill(IRect::new(0, 0, 3, 3), Terrain::LAND);
    assert_eq!(grid.load_chunk_from_slice(IVec2::ZERO, &[Terrain::WATER; 3]), Err(InvalidChunkError(3)));
    assert_eq!(grid.revision(), before);
}

#[test]
fn an_obstacle_stays_when_its_move_is_refused() {
    let (mut grid, old) = (plain(16, 16), IRect::new(4, 4, 5, 5));
    grid.set_obstacle(Entity::PLACEHOLDER, old, default());
    grid.set_obstacle(Entity::PLACEHOLDER, IRect { min: old.max, max: old.min }, default());
    assert_eq!((grid.footprint(Entity::PLACEHOLDER), grid.is_open(ONE, old.min)), (Some(old), false));
}

#[test]
fn the_largest_edit_may_lie_anywhere() {
    for (side, made) in [(32_768, true), (32_769, false)] {
        let mut grid = plain(16, 16);
        grid.set_blocked(IVec2::ONE, true);
        grid.fill_blocked(IRect::new(1, 1, side, side), false);
        assert_eq!(grid.is_open(ONE, IVec2::ONE), made);
    }
}

#[test]
fn links_and_profiles_are_listed() {
    let (mut grid, link) = (NavGrid::default(), Link::one_way(IVec2::ZERO, IVec2::ONE, 2.0));
    let [gone, kept] = [(); 2].map(|()| grid.add_link(link).unwrap());
    grid.remove_link(gone);
    let boat = grid.add_profile(Profile::closed());
    assert_eq!(grid.links().collect::<Vec<_>>(), [(kept, link)]);
    assert_eq!(
        grid.profiles().collect::<Vec<_>>(),
        [(ProfileId::DEFAULT, &Profile::default()), (boat, &Profile::closed())]
    );
}

#[test]
fn obstacles_overlap_follow_their_entities_and_free_their_tiles() {
    let mut game = Game::new(plain(64, 64));
    let closed = |game: &Game| {
        crate::model::tiles(IRect::new(0, 0, 63, 63)).filter(|tile| !game.grid().is_open(ONE, *tile)).count()
    };
    let (a, b) =
        (game.spawn((Obstacle::square(3), on_tile(31, 31))), game.spawn((Obstacle::rectangle(5, 1), on_tile(32, 31))));
    game.update();
    assert_eq!((game.grid().footprint(a), closed(&game)), (Some(IRect::new(30, 30, 32, 32)), 11));
    game.entity(a).insert(on_tile(10, 10));
    game.update();
    assert_eq!(closed(&game), 14);
    game.entity(b).despawn();
    assert_eq!(closed(&game), 9);
    game.entity(a).remove::<Obstacle>();
    assert_eq!(closed(&game), 0);
}

#[test]
fn an_obstacle_covers_as_many_tiles_as_it_is_wide_wherever_it_stands() {
    for (side, x) in (1..5).flat_map(|side| [0.0, 0.25, 0.5, -3.75].map(|x| (side, x))) {
        let area = Obstacle::square(side).footprint(&default(), vec2(x, 0.5)).unwrap();
        assert_eq!(area.size() + 1, IVec2::splat(side), "side {side} at {x}");
    }
    assert_eq!(Obstacle::square(0.1).footprint(&default(), vec2(3.9, 4.1)), Some(IRect::new(3, 4, 3, 4)));
}

#[test]
fn an_obstacle_counts_with_its_parent_on_an_unloaded_chunk_and_on_a_new_grid() {
    let mut game = Game::new(NavGrid::default());
    let parent = game.spawn(Transform::from_xyz(100.0, 0.0, 0.0));
    game.spawn((Obstacle::square(1), on_tile(5, 5), ChildOf(parent)));
    game.update();
    game.grid_mut().fill(IRect::new(100, 0, 110, 10), Terrain::LAND);
    assert!(!game.grid().is_open(ONE, ivec2(105, 5)) && game.grid().is_open(ONE, ivec2(104, 5)));
    game.insert_resource(plain(128, 8));
    game.update();
    assert!(!game.grid().is_open(ONE, ivec2(105, 5)));
}

#[test]
fn a_mapping_goes_both_ways() {
    let mapping = TileMapping::new(16.0, vec3(8.0, 3.0, -8.0), GridPlane::XZ).unwrap();
    assert_eq!(mapping.tile_at(mapping.position(vec3(7.9, 99.0, 24.0))), ivec2(-1, 2));
    assert_eq!(mapping.translation(mapping.center_of(ivec2(-1, 2))), vec3(0.0, 3.0, 32.0));
    assert!(
        [0.0, -1.0, f32::NAN, f32::INFINITY]
            .iter()
            .all(|size| TileMapping::new(*size, Vec3::ZERO, GridPlane::XY).is_err())
    );
}
