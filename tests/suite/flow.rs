//! What flow fields cover, and what they cost.

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::harness::*;

fn fields(game: &Game) -> &FlowFields {
    game.world().resource()
}

#[test]
fn a_field_covers_the_way_and_not_the_world_and_an_edit_repairs_a_part() {
    let (mut grid, mut components) = (plain(4096, 4096), ChunkComponents::default());
    let (mut field, mut growth, mut repair) =
        (FlowField::new(ivec2(2000, 2000), ONE), Budget::unlimited(), Budget::unlimited());
    field.want(ivec2(1000, 1700));
    field.advance(&grid, &components, &mut growth);
    assert!(field.distance(ivec2(1000, 1700)).is_some() && field.chunks().count() < 160);

    grid.fill(IRect::new(1200, 1890, 1202, 1892), Terrain::WATER);
    components.repair(&grid);
    field.advance(&grid, &components, &mut repair);
    assert!(
        field.distance(ivec2(1201, 1891)).is_none() && repair.spent() < growth.spent() / 10,
        "{repair:?} {growth:?}"
    );
}

#[test]
fn agents_across_a_river_are_told_so_cheaply_and_cross_when_they_can() {
    let mut grid = plain(1024, 1024);
    grid.fill(IRect::new(500, 0, 500, 1023), Terrain::WATER);
    let mut game = Game::new(grid);
    let goal = game.spawn((FlowGoal::default(), on_tile(900, 500)));
    let agents: Vec<_> = (0..100).map(|n| game.spawn((on_tile(n * 4, n * 10), FollowFlow(goal)))).collect();
    game.run(5);
    assert!(agents.iter().all(|agent| game.status(*agent) == AgentStatus::Unreachable(NoRoute::Unreachable)));
    assert_eq!(fields(&game).memory(), 0);
    game.grid_mut().set(ivec2(500, 700), Terrain::LAND);
    game.run_until(60, |game| agents.iter().all(|agent| game.status(*agent) == AgentStatus::Moving));
}

#[test]
fn a_field_is_read_without_steering_and_idles_when_nobody_asks() {
    let mut game = Game::new(plain(300, 300));
    let goal = game.spawn((FlowGoal::default(), on_tile(10, 10)));
    game.run(5);
    assert!(fields(&game).get(goal).is_none());
    game.world_mut().resource_mut::<FlowFields>().want(goal, center(250, 10));
    game.update();
    let field = fields(&game).get(goal).unwrap();
    assert_eq!(
        (field.distance_at(game.grid(), center(250, 10)), field.direction_at(game.grid(), center(250, 10))),
        (Some(240.0), Some(-Vec2::X))
    );

    game.run(100);
    game.entity(goal).insert(on_tile(20, 20));
    game.update();
    assert_eq!(fields(&game).work(), 0);
    game.entity(goal).get_mut::<FlowGoal>().unwrap().area = Some(Rect::new(0.0, 0.0, 299.0, 299.0));
    game.run(3);
    assert_eq!(fields(&game).get(goal).unwrap().chunks().count(), 100);
    game.entity(goal).despawn();
    assert_eq!(fields(&game).iter().count(), 0);
}

#[test]
fn memory_stays_under_its_cap() {
    let mut game = Game::new(plain(1024, 1024));
    game.settings().flow_memory = 1 << 20;
    for n in 0..6 {
        let goal = game.spawn((FlowGoal::default(), on_tile(1000, n * 170)));
        let agent = game.spawn((on_tile(5, 500), FollowFlow(goal)));
        game.run_until(150, |game| game.status(agent) == AgentStatus::Moving);
        game.entity(agent).despawn();
        assert!(fields(&game).memory() <= 1 << 20);
    }
    game.spawn((FlowGoal { area: Some(Rect::new(0.0, 0.0, 1023.0, 1023.0)), ..default() }, on_tile(5, 5)));
    game.run(100);
    assert!((1 << 19..=1 << 20).contains(&fields(&game).memory()));
}

#[test]
fn neither_constant_building_nor_a_restless_goal_stops_the_agents() {
    let (mut game, mut dice) = (Game::new(plain(256, 256)), dice(4));
    game.settings().flow_budget = 10_000;
    let goal = game.spawn((FlowGoal::at(Destination::default().within(3.0)), on_tile(250, 200)));
    let agent = game.spawn((on_tile(3, 3), FollowFlow(goal)));
    let (mut built, mut waited) = (Vec::new(), 0);
    game.run_until(3500, |game| {
        game.entity(goal).insert(on_tile(250, dice.random_range(199..202)));
        built.extend((0..50).map(|_| ivec2(dice.random_range(8..240), dice.random_range(0..256))));
        built.iter().rev().take(50).for_each(|tile| game.grid_mut().set_blocked(*tile, true));
        built.drain(..built.len().saturating_sub(2000)).for_each(|tile| game.grid_mut().set_blocked(tile, false));
        waited += u32::from(game.status(agent) == AgentStatus::Waiting);
        game.status(agent) == AgentStatus::Arrived
    });
    assert!(waited < 300, "waited for {waited} ticks");
}
