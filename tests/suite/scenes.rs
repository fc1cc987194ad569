//! Components in Bevy's scenes: `bsn!`, and worlds that were saved.

use bevy::{ecs::entity::EntityHashMap, prelude::*, scene::ScenePlugin};
use bevy_stampede::{prelude::*, steering::Course};

use crate::harness::*;

#[test]
fn a_level_is_written_with_bsn() {
    let mut app = App::new();
    app.add_plugins((AssetPlugin::default(), ScenePlugin));
    let mut game = Game::in_app(app, plain(40, 20), default(), default());
    let level = bsn! {
        Children [
            (#Base FlowGoal { partial: true } Transform::from_xyz(30.5, 10.5, 0.0)),
            (Agent { max_speed: 12.0 } FollowFlow(#Base) KeepDistance { max: 2.0 } Transform::from_xyz(2.5, 2.5, 0.0)),
            (MoveTo { to: {center(30, 15)} } AgentMotion AgentStatus Course Transform::from_xyz(2.5, 15.5, 0.0)),
            (Obstacle { size: {vec2(3.0, 3.0)} } InfluenceSource { strength: 5.0 } Transform::from_xyz(15.5, 10.5, 0.0)),
            (PathRequest { from: {center(1, 1)}, to: {center(5, 5)} }),
            (Path PathFailure),
        ]
    };
    let root = game.world_mut().spawn_scene(level).unwrap().id();
    let children = game.get::<Children>(root).to_vec();
    game.arrive(&children[1..3], 600);
    assert!(game.tile(children[1]).x >= 28 && game.tile(children[2]) == ivec2(30, 15) && game.has::<Path>(children[4]));
    assert_eq!(game.grid().footprint(children[3]), Some(IRect::new(14, 9, 16, 11)));
}

#[test]
fn a_world_asset_brings_its_agents_with_their_entities_mapped() {
    let mut world = World::new();
    let (goal, wall) =
        (world.spawn(FlowGoal::at(center(30, 5))).id(), world.spawn(Obstacle::tiles(IRect::new(9, 9, 9, 9))).id());
    let follower = world.spawn((FollowFlow(goal), on_tile(2, 5))).id();
    let chaser = world.spawn((MoveTo::entity(wall), on_tile(2, 15))).id();
    let mut path = Path::default();
    path.route.breaks.push(wall);
    let breaker = world.spawn((Agent::default(), AgentStatus::Obstructed(wall), path, on_tile(2, 18))).id();

    let (mut game, mut copies) = (Game::new(plain(40, 20)), EntityHashMap::default());
    let registry = game.world().resource::<AppTypeRegistry>().clone();
    WorldAsset::new(world).write_to_world_with(game.world_mut(), &mut copies, &registry).unwrap();
    assert_ne!(copies[&wall], wall);
    assert_eq!(game.status(copies[&breaker]), AgentStatus::Obstructed(copies[&wall]));
    assert_eq!(game.get::<Path>(copies[&breaker]).route.breaks, [copies[&wall]]);
    game.arrive(&[copies[&follower], copies[&chaser]], 600);
    assert_eq!(game.get::<FlowFollowers>(copies[&goal]).iter().collect::<Vec<_>>(), [copies[&follower]]);
    assert_eq!(game.tile(copies[&chaser]).chebyshev_distance(ivec2(9, 9)), 1);
}
