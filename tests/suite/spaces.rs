//! Agents and goals where world units are not tiles: under parents, and on slanted grids.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    agents::{BOTH, By, send},
    harness::*,
    model::tiles,
};

fn walled() -> NavGrid {
    let mut grid = plain(40, 40);
    grid.fill(IRect::new(20, 0, 20, 30), Terrain::WATER);
    grid
}

fn diamonds() -> TileMapping {
    TileMapping::from_axes(vec2(32.0, -16.0), vec2(32.0, 16.0), vec3(100.0, -50.0, 0.0), GridPlane::XY).unwrap()
}

#[test]
fn an_agent_with_a_parent_walks_in_the_world_and_is_carried_along() {
    for by in BOTH {
        let mut game = Game::new(walled());
        let deck =
            Transform::from_xyz(7.0, -3.0, 1.0).with_rotation(Quat::from_rotation_z(1.0)).with_scale(Vec3::splat(2.0));
        let (root, local) = (game.spawn(()), GlobalTransform::from(on_tile(5, 5)).reparented_to(&deck.into()));
        let parent = game.spawn((deck, ChildOf(root)));
        let agent = game.spawn((Agent::default(), local, ChildOf(parent)));
        let place =
            |game: &Game| game.get::<Transform>(parent).transform_point(game.get::<Transform>(agent).translation);
        send(&mut game, by, &[agent], center(35, 5));
        for _ in 0..2 {
            game.run(30);
            game.run_until(900, |game| {
                assert!(game.grid().is_open(ONE, place(game).xy().floor().as_ivec2()) && place(game).z.abs() < 1e-3);
                game.status(agent) == AgentStatus::Arrived
            });
            assert_eq!(place(&game).xy().floor(), vec2(35.0, 5.0), "{by:?}");
            game.run(100);
            game.entity(parent).get_mut::<Transform>().unwrap().translation.x -= 30.0;
        }
        assert_eq!(game.heard::<Arrived>().len(), 2, "{by:?}");

        game.entity(parent).insert(deck.with_scale(Vec3::ZERO));
        game.run(2);
        assert!(game.status(agent) == AgentStatus::Invalid && game.get::<Transform>(agent).is_finite());
    }
}

#[test]
fn an_isometric_agent_covers_the_same_tiles_in_the_same_time() {
    for by in BOTH {
        let [upright, slanted] = [TileMapping::default(), diamonds()].map(|mapping| {
            let mut game = Game::new(walled());
            game.grid_mut().mapping = mapping;
            let from = Transform::from_translation(mapping.center_of(ivec2(5, 5)).extend(0.0));
            let agent = game.spawn((Agent::for_tile_size(mapping.tile_size()), from));
            send(&mut game, by, &[agent], mapping.center_of(ivec2(35, 5)));
            game.run(60);
            let before = game.at(agent);
            game.update();
            let velocity = game.get::<AgentMotion>(agent).velocity();
            assert!(velocity.abs_diff_eq((game.at(agent) - before) * 60.0, 0.05), "{velocity}");
            let ticks = game.arrive(&[agent], 900);
            assert_eq!(game.tile(agent), ivec2(35, 5));
            ticks
        });
        assert!(upright.abs_diff(slanted) <= 3, "{by:?}: {upright} and {slanted}");
    }
}

#[test]
fn isometric_arrows_and_knocks_point_as_they_are_drawn() {
    let (mut game, mapping) = (Game::new(plain(40, 40)), diamonds());
    game.grid_mut().mapping = mapping;
    let (from, to) = (mapping.center_of(ivec2(5, 20)), mapping.center_of(ivec2(30, 20)));
    let [walker, stander] = [from, mapping.center_of(ivec2(20, 30))]
        .map(|at| game.spawn((Agent::for_tile_size(mapping.tile_size()), Transform::from_translation(at.extend(0.0)))));
    send(&mut game, By::Field, &[walker], to);
    let before = game.at(stander);
    game.entity(stander).get_mut::<AgentMotion>().unwrap().knock_back(vec2(0.0, 300.0));
    game.run(30);
    let (_, field) = game.world().resource::<FlowFields>().iter().next().unwrap();
    assert!(field.direction_at(game.grid(), from).unwrap().abs_diff_eq((to - from).normalize(), 1e-4));
    let knocked = game.at(stander) - before;
    assert!(knocked.x.abs() < 0.1 && knocked.y > 20.0, "{knocked}");
}

#[test]
fn an_area_in_an_isometric_world_is_the_tiles_whose_centres_it_holds() {
    let (mut game, mapping) = (Game::new(plain(40, 40)), diamonds());
    game.grid_mut().mapping = mapping;
    let area = Rect::from_center_size(mapping.center_of(ivec2(20, 20)) + 3.0, vec2(500.0, 130.0));
    let goal = game.spawn(FlowGoal { area: Some(area.inflate(2000.0)), ..FlowGoal::at(area) });
    game.run(5);
    let field = game.world().resource::<FlowFields>().get(goal).unwrap();
    for tile in tiles(IRect::new(0, 0, 39, 39)) {
        assert_eq!(field.distance(tile).unwrap() == 0.0, area.contains(mapping.center_of(tile)), "{tile}");
    }
}

#[test]
fn axes_that_span_no_plane_are_refused() {
    for y in [Vec2::ZERO, Vec2::X, vec2(0.0, 1e-3), Vec2::NAN, Vec2::INFINITY, Vec2::MAX] {
        assert!(TileMapping::from_axes(Vec2::X, y, Vec3::ZERO, GridPlane::XY).is_err(), "{y}");
    }
    assert_eq!(
        TileMapping::from_axes(Vec2::X * 0.7, Vec2::Y * 0.7, Vec3::ONE, GridPlane::XZ),
        TileMapping::new(0.7, Vec3::ONE, GridPlane::XZ)
    );
}
