//! The grid follows the tiles of bevy_ecs_tilemap.

use bevy::prelude::*;
use bevy_ecs_tilemap::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::{harness::*, warnings::warnings};

const SIZE: TilemapSize = TilemapSize { x: 40, y: 35 };
const GRID: TilemapGridSize = TilemapGridSize { x: 32.0, y: 16.0 };
const TILE: TilemapTileSize = TilemapTileSize { x: 32.0, y: 24.0 };

fn rule() -> NavTilemap {
    NavTilemap::all(Terrain::LAND).with(Terrain::WATER, [1]).ignoring(2..)
}

fn tilemap(kind: TilemapType, transform: Transform) -> impl Bundle {
    (SIZE, GRID, TILE, kind, transform)
}

fn tile(tilemap: Entity, x: u32, y: u32, texture: u32) -> impl Bundle {
    (TilemapId(tilemap), TilePos { x, y }, TileTextureIndex(texture))
}

fn positions() -> impl Iterator<Item = TilePos> {
    (0..SIZE.y).flat_map(|y| (0..SIZE.x).map(move |x| TilePos { x, y }))
}

#[test]
fn every_point_has_the_terrain_of_the_tile_that_is_drawn_there() {
    let kinds = [
        TilemapType::Square,
        TilemapType::Isometric(IsoCoordSystem::Diamond),
        TilemapType::Isometric(IsoCoordSystem::Staggered),
    ];
    let turned = Transform::from_xyz(70.3, -21.0, 5.0)
        .with_rotation(Quat::from_rotation_z(0.4))
        .with_scale(vec3(2.0, -1.5, 1.0));
    let places = [(Transform::IDENTITY, TilemapAnchor::None), (turned, TilemapAnchor::Center)];
    for (kind, (transform, anchor)) in kinds.into_iter().flat_map(|kind| places.map(|place| (kind, place))) {
        let (mut game, mut dice) = (Game::new(default()), dice(1));
        let root = game.spawn((rule(), transform));
        let map = game.spawn((tilemap(kind, default()), anchor, ChildOf(root)));
        let texture = |TilePos { x, y }| u32::from((x * 7 + y * 3) % 5 < 2);
        positions().for_each(|at| _ = game.spawn(tile(map, at.x, at.y, texture(at))));
        game.update();
        let mut on_the_map = 0;
        for _ in 0..3000 {
            let point = vec2(dice.random_range(-1300.0..1300.0), dice.random_range(-600.0..600.0));
            let drawn = TilePos::from_world_pos(&point, &SIZE, &GRID, &TILE, &kind, &anchor);
            let expected = drawn.map_or(Terrain::VOID, |at| [Terrain::LAND, Terrain::WATER][texture(at) as usize]);
            let position = transform.transform_point(point.extend(0.0)).xy();
            assert_eq!(
                game.grid().terrain(game.grid().mapping.tile_at(position)),
                expected,
                "{kind:?} {anchor:?} {point}"
            );
            on_the_map += u32::from(drawn.is_some());
        }
        assert!(on_the_map > 200);
    }
}

#[test]
fn the_grid_follows_tiles_layers_and_rules() {
    let mut game = Game::new(default());
    let [low, high] =
        [0.0, 1.0].map(|z| game.spawn((rule(), tilemap(TilemapType::Square, Transform::from_xyz(0.0, 0.0, z)))));
    let (bridge, _river) = (game.spawn(tile(high, 0, 0, 0)), [0, 1].map(|x| game.spawn(tile(low, x, 0, 1))));
    let mut after = |change: &dyn Fn(&mut Game)| {
        change(&mut game);
        game.update();
        [0, 1, 2].map(|x| game.grid().terrain(ivec2(x, 0)))
    };
    let [void, land, water] = [Terrain::VOID, Terrain::LAND, Terrain::WATER];
    assert_eq!(after(&|game| game.grid_mut().set(ivec2(2, 0), ROAD)), [land, water, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(bridge).insert(TilePos::new(1, 0))), [water, land, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(bridge).insert(TileTextureIndex(9))), [water, water, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(bridge).insert(NavTile(SWAMP))), [water, SWAMP, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(high).insert(Transform::from_xyz(-32.0, 0.0, 1.0))), [SWAMP, water, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(bridge).remove::<NavTile>()), [water, water, ROAD]);
    assert_eq!(after(&|game| _ = game.entity(high).insert(NavTilemap::all(land))), [land, water, ROAD]);
    assert_eq!(after(&|game| *game.grid_mut() = default()), [land, water, void]);
    assert_eq!(after(&|game| game.entity(bridge).despawn()), [water, water, void]);
    assert_eq!(after(&|game| game.entity(low).despawn()), [void; 3]);
    assert_eq!(game.grid().loaded_chunks().count(), 0);
}

#[test]
fn a_map_that_goes_takes_only_its_own_terrain() {
    for replaced in [false, true] {
        let mut game = Game::new(default());
        let map = game.spawn((rule(), tilemap(TilemapType::Square, default())));
        game.spawn((tile(map, 0, 0, 1), ChildOf(map)));
        game.grid_mut().set_blocked(IVec2::X, true);
        game.update();
        game.entity(map).despawn();
        if replaced {
            game.insert_resource(plain(9, 9));
        }
        game.update();
        let expected = if replaced { (Terrain::LAND, false) } else { (Terrain::VOID, true) };
        assert_eq!((game.grid().terrain(IVec2::ZERO), game.grid().is_blocked(IVec2::X)), expected);
    }
}

#[test]
fn a_backdrop_does_not_set_the_mapping_and_flat_or_flipped_layers_keep_their_order() {
    for turn in [
        Transform::from_scale(vec3(1.0, 1.0, 0.0)),
        Transform::from_rotation(Quat::from_rotation_x(std::f32::consts::PI)),
    ] {
        let mut game = Game::new(default());
        game.spawn((
            NavTilemap::default(),
            tilemap(TilemapType::Square, Transform::from_xyz(0.0, 0.0, -9.0).with_scale(Vec3::splat(4.0))),
        ));
        for (z, texture) in [(2.0, 1), (1.0, 0)] {
            let map = game.spawn((rule(), tilemap(TilemapType::Square, turn.with_translation(Vec3::Z * z))));
            game.spawn(tile(map, 0, 0, texture));
        }
        game.update();
        assert_eq!(game.grid().terrain(IVec2::ZERO), Terrain::WATER);
    }
}

#[test]
fn an_agent_waits_for_its_map_and_crosses_from_one_tilemap_to_the_next() {
    let mut game = Game::new(default());
    let agent = game.spawn((Agent::for_tile_size(32.0), MoveTo::point(vec2(60.0 * 32.0, 0.0))));
    game.run(5);
    assert_eq!(game.status(agent), AgentStatus::Unreachable(NoRoute::InvalidMover));
    for x in [0.0, 40.0 * 32.0] {
        let map = game.spawn((rule(), tilemap(TilemapType::Square, Transform::from_xyz(x, 0.0, 0.0))));
        positions().for_each(|at| _ = game.spawn(tile(map, at.x, at.y, u32::from(at.x == 10 && at.y < 20))));
        game.run(5);
    }
    game.arrive(&[agent], 1200);
    assert_eq!(game.tile(agent), ivec2(60, 0));
}

#[test]
fn a_tilemap_that_cannot_be_mirrored_is_named_once_and_left_out() {
    let mut expected = Vec::new();
    let warnings = warnings(Game::new(default()), |game| {
        let square = |transform| tilemap(TilemapType::Square, transform);
        let good = game.spawn((rule(), square(Transform::from_xyz(0.0, 0.0, -1.0))));
        game.spawn((tile(good, 0, 0, 0), children![tile(good, u32::MAX, u32::MAX, 0)]));
        expected = vec![
            (game.spawn((rule(), tilemap(TilemapType::Hexagon(HexCoordSystem::Row), default()))), "hexagonal"),
            (game.spawn((rule(), square(Transform::from_scale(Vec3::splat(2.0))))), "another size"),
            (game.spawn((rule(), square(Transform::from_scale(Vec3::ZERO)))), "has no size"),
            (game.spawn((rule(), square(Transform::from_xyz(1e12, 0.0, 0.0)))), "BOUNDS"),
        ];
        expected.iter().for_each(|(map, _)| _ = game.spawn(tile(*map, 0, 0, 1)));
        game.run(5);
        assert_eq!((game.grid().terrain(IVec2::ZERO), game.grid().loaded_chunks().count()), (Terrain::LAND, 1));
    });
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (map, fault) in expected {
        assert!(
            warnings.iter().any(|line| line.contains(&format!(" {map} ")) && line.contains(fault)),
            "{warnings:#?}"
        );
    }
}
