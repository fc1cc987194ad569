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
    assert_eq!(fields(&game).get(goal).unwrap().chunks().count(), 0);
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
fn a_field_that_has_idled_leads_nobody_to_where_its_goal_was() {
    let mut game = Game::new(plain(100, 40));
    let goal = game.spawn((FlowGoal::default(), on_tile(20, 20)));
    let agent = game.spawn((FollowFlow(goal), on_tile(10, 20)));
    game.arrive(&[agent], 300);
    game.entity(agent).remove::<FollowFlow>();
    game.run(100);
    game.entity(goal).insert(on_tile(80, 20));
    game.entity(agent).insert(FollowFlow(goal));
    game.settings().flow_budget = 100;
    game.arrive(&[agent], 900);
    assert_eq!(game.tile(agent), ivec2(80, 20));
}

#[test]
fn a_field_with_no_app_finds_the_way_that_an_edit_opens() {
    for partial in [false, true] {
        let (mut grid, components, start) = (plain(600, 600), ChunkComponents::default(), ivec2(5, 10));
        grid.fill(IRect::new(28, 0, 31, 599), Terrain::WATER);
        let mut field = FlowField::default();
        field.set_goal(ivec2(55, 10));
        field.set_partial(partial);
        field.want(start);
        let mut distance_after = |bridge: Option<i32>| {
            bridge.inspect(|y| grid.fill(IRect::new(28, *y, 31, *y), Terrain::LAND));
            assert!(field.advance(&grid, &components, &mut Budget::unlimited()));
            field.distance(start)
        };
        assert_eq!(distance_after(None), partial.then_some(22.0));
        assert!(distance_after(Some(590)).unwrap() > 1160.0);
        assert_eq!(distance_after(Some(10)), Some(50.0));
    }
}

#[test]
fn the_nearest_of_no_targets_is_nowhere() {
    let mut game = Game::new(plain(40, 40));
    let goal = game.spawn(FlowGoal::at(Destination::nearest(Vec::<Entity>::new())));
    let agent = game.spawn((FollowFlow(goal), on_tile(20, 20)));
    game.run(60);
    assert_eq!((game.status(agent), game.tile(agent)), (AgentStatus::Unreachable(NoRoute::GoalGone), ivec2(20, 20)));
}

#[test]
fn one_who_is_trapped_in_a_pit_lures_nobody_into_it() {
    let mut grid = plain(60, 10);
    grid.fill(IRect::new(20, 20, 24, 24), Terrain::LAND);
    grid.add_link(Link::one_way(ivec2(10, 5), ivec2(22, 22), 1.0)).unwrap();
    let mut game = Game::new(grid);
    let goal = game.spawn(FlowGoal { partial: true, ..FlowGoal::at(center(58, 5)) });
    let agents = [on_tile(5, 5), on_tile(21, 23)].map(|place| game.spawn((place, FollowFlow(goal))));
    game.arrive(&agents, 900);
    assert_eq!(agents.map(|agent| game.tile(agent)), [ivec2(58, 5), ivec2(24, 20)]);
}

#[test]
fn a_goal_lists_its_followers_and_fails_them_when_it_is_despawned() {
    let mut game = Game::new(plain(60, 10));
    let goal = game.spawn(FlowGoal::at(center(58, 5)));
    let [stays, leaves] = [2, 7].map(|y| game.spawn((on_tile(5, y), FollowFlow(goal))));
    game.run(10);
    game.entity(leaves).remove::<FollowFlow>();
    assert_eq!(game.get::<FlowFollowers>(goal).iter().collect::<Vec<_>>(), [stays]);
    game.entity(goal).despawn();
    game.run(40);
    assert_eq!(game.told(|event: &MoveFailed| (event.entity, event.reason)), [(stays, NoRoute::GoalGone)]);
    assert_eq!(game.status(leaves), AgentStatus::Idle);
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

#[test]
fn a_near_follower_does_not_wait_for_far_ones() {
    let mut game = Game::new(plain(2048, 2048));
    game.prepare(ONE);
    game.settings().flow_budget = 10_000;
    let goal = game.spawn(FlowGoal::at(center(1000, 1000)));
    let far: Vec<_> = (0..20).map(|n| game.spawn((on_tile(n * 100, n % 2 * 2000), FollowFlow(goal)))).collect();
    let near = game.spawn((on_tile(1010, 1000), FollowFlow(goal)));
    game.plan(&[near], 3);
    assert!(far.iter().all(|agent| game.status(*agent) == AgentStatus::Waiting));
    game.plan(&far, 200);
}

#[test]
fn ten_thousand_small_fields_whose_goals_move_are_all_served_and_so_is_a_long_one() {
    let mut game = Game::new(plain(2048, 2048));
    let places = centers(IRect::new(0, 0, 99, 99)).map(|place| place * 20.0);
    let goals: Vec<_> = places.map(|place| game.spawn((at(place), FlowGoal::default()))).collect();
    let follow = |goal: &Entity| {
        let place = game.at(*goal) - 6.0;
        game.spawn((at(place), Agent { max_speed: 0.5, ..default() }, FollowFlow(*goal)))
    };
    let mut agents: Vec<_> = goals.iter().map(follow).collect();
    let far = game.spawn(FlowGoal::at(center(2040, 2040)));
    agents.push(game.spawn((on_tile(1, 1), FollowFlow(far))));
    game.run_until(150, |game| {
        goals.iter().for_each(|goal| game.entity(*goal).get_mut::<Transform>().unwrap().translation.x += 0.04);
        agents.retain(|agent| game.status(*agent) != AgentStatus::Moving);
        agents.is_empty()
    });
    assert!(game.heard::<MoveFailed>().is_empty() && fields(&game).memory() < 200 << 20);
}

#[test]
fn every_tile_of_a_wood_with_pockets_gets_an_arrow_or_a_reason() {
    let (mut grid, mut dice) = (plain(900, 256), dice(2));
    grid.fill_blocked_with(IRect::new(0, 0, 880, 255), |_| dice.random_bool(0.3));
    let (mut field, wood) = (FlowField::new(ivec2(890, 9), ONE), || crate::model::tiles(IRect::new(0, 0, 255, 255)));
    wood().for_each(|tile| field.want(tile));
    assert!(field.advance(&grid, &default(), &mut Budget::new(100_000_000)));
    assert!(
        wood().all(|tile| grid.is_open(ONE, tile) == (field.distance(tile).is_some() || field.failure(tile).is_some()))
    );
}

#[test]
fn a_way_that_is_too_dear_for_a_field_ends_in_a_failure() {
    let mut grid = plain(6000, 8);
    grid.set_profile(ProfileId::DEFAULT, Profile::default().with_cost(Terrain::LAND, 1000.0).unwrap());
    let mut game = Game::new(grid);
    let goal = game.spawn(FlowGoal::at(center(5990, 4)));
    let agent = game.spawn((on_tile(4, 4), FollowFlow(goal)));
    game.run_until(30, |game| game.status(agent) == AgentStatus::Unreachable(NoRoute::GaveUp));
}

#[test]
fn a_field_takes_a_link_whose_far_entrance_has_opened_since_it_was_made() {
    let (mut grid, components) = (plain(32, 32), ChunkComponents::default());
    grid.add_link(Link::one_way(ivec2(330, 5), ivec2(9, 5), 1.0)).unwrap();
    let mut field = FlowField::new(ivec2(5, 5), ONE);
    for (tile, distance) in [(ivec2(9, 5), 4.0), (ivec2(333, 5), 8.0)] {
        grid.load_chunk(tile / 32, |_| Terrain::LAND);
        field.want(tile);
        field.advance(&grid, &components, &mut Budget::unlimited());
        assert_eq!(field.distance(tile), Some(distance));
    }
}
