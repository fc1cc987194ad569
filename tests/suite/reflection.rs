//! What inspectors and saved scenes need.

use bevy::{
    ecs::{entity::EntityHashMap, reflect::ReflectComponent, relationship::RelationshipHookMode},
    prelude::*,
};
use bevy_stampede::prelude::*;

use crate::harness::*;

#[test]
fn every_public_component_and_setting_is_registered() {
    let game = Game::new(default());
    let registry = game.world().resource::<AppTypeRegistry>().read();
    let names = "Agent AgentMotion AgentStatus Course FlowGoal FollowFlow FollowRoute InfluenceSource KeepDistance MoveTo Obstacle \
                 Path PathFailure PathRequest StampedeSettings Steer";
    for name in names.split_whitespace() {
        assert!(
            registry.get_with_short_type_path(name).is_some_and(|kind| kind.contains::<ReflectComponent>()),
            "{name}"
        );
    }
}

#[test]
fn a_game_that_is_copied_by_reflection_goes_on() {
    let mut old = Game::new(plain(60, 20));
    let flag = old.spawn(on_tile(50, 10));
    let goal = old.spawn(FlowGoal::at(flag));
    let agents = [
        old.spawn((on_tile(2, 2), MoveTo::point(center(30, 2)).then(flag))),
        old.spawn((on_tile(2, 18), FollowFlow(goal))),
    ];
    old.run(60);

    let mut new = Game::new(plain(60, 20));
    let decoys = [(); 4].map(|()| new.spawn(on_tile(0, 0)));
    let mut copies: EntityHashMap<_> =
        [flag, goal].into_iter().chain(agents).map(|entity| (entity, new.spawn(()))).collect();
    assert!(decoys.contains(&flag));
    new.register_type::<Transform>();
    let registry = new.world().resource::<AppTypeRegistry>().clone();
    let registry = registry.read();
    for (entity, copy) in copies.clone() {
        for (_, component) in registry.iter_with_data::<ReflectComponent>() {
            if let Some(value) = component.reflect(old.world().entity(entity)).map(|value| value.to_dynamic()) {
                component.apply_or_insert_mapped(
                    &mut new.entity(copy),
                    &*value,
                    &registry,
                    &mut copies,
                    RelationshipHookMode::Skip,
                );
            }
        }
    }
    let agents = agents.map(|agent| copies[&agent]);
    new.run(600);
    assert!(
        agents
            .iter()
            .all(|agent| new.status(*agent) == AgentStatus::Arrived && new.at(*agent).distance(center(50, 10)) < 2.0)
    );
}
