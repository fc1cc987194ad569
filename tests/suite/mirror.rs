//! Obstacles, sources and goals follow their entities, whatever a game does to those.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};
use bevy_stampede::prelude::*;

use crate::harness::*;

const PLACES: [i32; 3] = [10, 30, 50];

#[derive(Component)]
struct Pooled;

fn game() -> Game {
    Game::new(plain(64, 32))
}

/// An obstacle, a source and a goal in one.
fn thing() -> impl Bundle {
    let goal = FlowGoal { area: Some(Rect::new(0.0, 0.0, 63.0, 31.0)), ..default() };
    (Obstacle::square(1), InfluenceSource::new(25.0), goal)
}

/// After one tick, the thing is on this one of [`PLACES`] in all three ways, and on no other.
#[track_caller]
fn assert_on(game: &mut Game, thing: Entity, expected: Option<i32>) {
    game.update();
    let (map, field) =
        (game.world().resource::<InfluenceMaps>().get(default()), game.world().resource::<FlowFields>().get(thing));
    for x in PLACES {
        let closed = !game.grid().is_open(ONE, ivec2(x, 10));
        let (felt, sought) =
            (map.value(ivec2(x, 10)) > 0.9, field.and_then(|field| field.distance(ivec2(x, 11))) == Some(0.0));
        assert_eq!([closed, felt, sought], [expected == Some(x); 3], "at {x}");
    }
}

#[test]
fn they_move_with_any_ancestor_in_the_same_tick() {
    for propagates in [false, true] {
        let mut app = App::new();
        if propagates {
            app.add_plugins(TransformPlugin);
        }
        let mut game = Game::in_app(app, plain(64, 32), default(), default());
        let train = game.spawn(on_tile(10, 10));
        let wagon = game.spawn((Transform::IDENTITY, ChildOf(train)));
        let load = game.spawn((thing(), ChildOf(wagon)));
        assert_on(&mut game, load, Some(10));
        game.entity(train).insert(on_tile(30, 10));
        assert_on(&mut game, load, Some(30));
        game.entity(wagon).insert(Transform::from_xyz(20.0, 0.0, 0.0));
        assert_on(&mut game, load, Some(50));
        game.entity(load).insert(on_tile(10, 10));
        game.update();
        game.entity(wagon).remove::<ChildOf>();
        assert_on(&mut game, load, Some(30));
        game.entity(load).remove::<ChildOf>();
        assert_on(&mut game, load, Some(10));
    }
}

#[test]
fn any_disabling_component_takes_them_away_on_them_or_above_them() {
    for (own_component, on_parent) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut app = App::new();
        app.register_disabling_component::<Pooled>();
        let mut game = Game::in_app(app, plain(64, 32), default(), default());
        let parent = game.spawn(Transform::IDENTITY);
        let child = game.spawn((thing(), on_tile(10, 10), ChildOf(parent)));
        let disabled = if on_parent { parent } else { child };
        assert_on(&mut game, child, Some(10));
        if own_component {
            game.entity(disabled).insert(Pooled);
        } else {
            game.entity(disabled).insert(Disabled);
        }
        assert_on(&mut game, child, None);
        game.entity(child).insert(on_tile(30, 10));
        assert_on(&mut game, child, None);
        game.entity(disabled).remove::<(Pooled, Disabled)>();
        assert_on(&mut game, child, Some(30));
    }
}

#[test]
fn they_go_when_they_are_despawned_while_a_resource_is_away() {
    fn without<R: Resource>(ticks: u32) {
        let mut game = game();
        let thing = game.spawn((thing(), on_tile(10, 10)));
        assert_on(&mut game, thing, Some(10));
        let resource = game.world_mut().remove_resource::<R>().unwrap();
        game.entity(thing).despawn();
        game.run(ticks);
        game.insert_resource(resource);
        assert_on(&mut game, thing, None);
    }
    for ticks in [0, 3] {
        without::<NavGrid>(ticks);
        without::<InfluenceMaps>(ticks);
        without::<FlowFields>(ticks);
    }
}

#[test]
fn a_grid_that_comes_back_catches_up_and_keeps_what_the_game_placed_itself() {
    let mut game = game();
    let [moved, gone] = [10, 30].map(|x| game.spawn((thing(), on_tile(x, 10))));
    game.grid_mut().set_obstacle(Entity::PLACEHOLDER, IRect::new(1, 1, 1, 1), default());
    game.update();
    let first_level = std::mem::replace(&mut *game.grid_mut(), plain(64, 32));
    game.entity(gone).despawn();
    game.entity(moved).insert(on_tile(50, 10));
    assert_on(&mut game, moved, Some(50));
    game.insert_resource(first_level).insert_resource(InfluenceMaps::default());
    assert_on(&mut game, moved, Some(50));
    assert!(!game.grid().is_open(ONE, IVec2::ONE));
}

#[test]
fn they_follow_a_new_mapping_but_an_obstacle_given_in_tiles_stays() {
    let mut game = game();
    let (thing, wall) = (game.spawn((thing(), on_tile(10, 10))), IRect::new(1, 2, 3, 4));
    let built = game.spawn((Obstacle::tiles(wall), on_tile(40, 20)));
    assert_on(&mut game, thing, Some(10));
    game.grid_mut().mapping = TileMapping::new(1.0, vec3(-20.0, 0.0, 0.0), GridPlane::XY).unwrap();
    assert_on(&mut game, thing, Some(30));
    assert_eq!(game.grid().footprint(built), Some(wall));
}
