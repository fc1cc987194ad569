//! Entities that are pooled, orders that come and go, and grids that do.

use std::time::Duration;

use bevy::{
    ecs::{
        entity_disabling::Disabled,
        schedule::{LogLevel, ScheduleBuildSettings},
    },
    prelude::*,
    time::TimeUpdateStrategy,
};
use bevy_stampede::prelude::*;

use crate::{
    agents::{BOTH, By, send},
    harness::*,
};

#[test]
fn an_agent_goes_on_when_it_is_enabled_whenever_it_was_disabled() {
    for (by, after, alone) in
        BOTH.into_iter().flat_map(|by| [(by, 0, false), (by, 1, true), (by, 30, true), (by, 30, false)])
    {
        let mut game = Game::new(plain(200, 20));
        game.settings().search_budget = 30;
        let agent = game.spawn((Agent::default(), on_tile(2, 4)));
        if !alone {
            game.spawn((on_tile(2, 18), MoveTo::point(center(190, 18))));
        }
        send(&mut game, by, &[agent], center(30, 4));
        game.run(after);
        game.entity(agent).insert(Disabled);
        let stopped = game.tile(agent);
        game.grid_mut().fill(IRect::new(stopped.x + 1, 0, stopped.x + 1, 9), Terrain::WATER);
        game.run(100);
        assert!(game.tile(agent) == stopped && game.world().resource::<Crowd>().len() == usize::from(!alone));
        game.entity(agent).remove::<Disabled>();
        game.arrive(&[agent], 600);
    }
}

#[test]
fn obstacles_sources_and_goals_count_only_while_enabled() {
    let mut game = Game::new(plain(40, 20));
    let thing =
        game.spawn((Obstacle::square(1), InfluenceSource::new(5.0), FlowGoal::default(), on_tile(30, 4), Disabled));
    let agent = game.spawn((on_tile(2, 4), FollowFlow(thing)));
    for enabled in [false, true, false, true] {
        let mut entity = game.entity(thing);
        if enabled {
            entity.remove::<Disabled>()
        } else {
            entity.insert(Disabled)
        };
        game.run(40);
        let felt = game.world().resource::<InfluenceMaps>().get(default()).value(ivec2(30, 4)) > 0.0;
        assert_eq!([!game.grid().is_open(ONE, ivec2(30, 4)), felt], [enabled; 2]);
        let expected = if enabled { AgentStatus::Moving } else { AgentStatus::Unreachable(NoRoute::GoalGone) };
        assert_eq!(game.status(agent), expected);
    }
}

#[test]
fn an_order_counts_from_the_next_tick() {
    for (by, wait) in BOTH.into_iter().flat_map(|by| (40..56).map(move |wait| (by, wait))) {
        let mut game = Game::new(plain(90, 20));
        let agent = game.spawn((Agent::default(), on_tile(2, 4)));
        game.run(wait);
        send(&mut game, by, &[agent], center(80, 4));
        game.run(3);
        assert_eq!(game.status(agent), AgentStatus::Moving, "{by:?}");
        game.run(wait);
        game.entity(agent).remove::<(MoveTo, FollowFlow)>();
        game.update();
        assert_eq!(game.status(agent), AgentStatus::Idle, "{by:?}");
    }
}

#[test]
fn of_two_orders_in_one_bundle_one_stays() {
    let mut game = Game::new(plain(40, 20));
    let goal = game.spawn(FlowGoal::at(center(9, 9)));
    let agent = game.spawn((MoveTo::point(center(9, 9)), FollowFlow(goal)));
    game.arrive(&[agent], 200);
    assert_ne!(game.has::<MoveTo>(agent), game.has::<FollowFlow>(agent));
}

#[test]
fn all_waits_while_there_is_no_grid() {
    let mut game = Game::new(plain(40, 20));
    game.add_observer(|_: On<PathFound>, mut commands: Commands, mut done: Local<bool>| {
        if !std::mem::replace(&mut done, true) {
            commands.remove_resource::<NavGrid>();
        }
    });
    let askers = [5, 6].map(|y| game.spawn(PathRequest::new(center(1, 1), center(30, y))));
    game.run(5);
    assert_eq!(game.heard::<PathFound>().len(), 1);
    game.insert_resource(plain(40, 20));
    game.run(2);
    assert!(askers.iter().all(|asker| game.has::<Path>(*asker)));
}

#[test]
fn an_order_that_is_repeated_ends_in_one_more_event() {
    for (by, to) in BOTH.into_iter().flat_map(|by| [(by, center(9, 4)), (by, center(9, 25))]) {
        let mut game = Game::new(plain(40, 20));
        let (agent, goal) = (game.spawn(on_tile(2, 4)), game.spawn(FlowGoal::at(to)));
        for orders in 1..4 {
            let mut entity = game.entity(agent);
            if by == By::Path {
                entity.insert(MoveTo::point(to))
            } else {
                entity.insert(FollowFlow(goal))
            };
            game.run(150);
            let expected = if to.y < 20.0 { [orders, 0] } else { [0, orders] };
            assert_eq!([game.heard::<Arrived>().len(), game.heard::<MoveFailed>().len()], expected, "{by:?}");
        }
    }
}

#[test]
fn a_cleared_grid_keeps_its_rules_and_its_obstacles() {
    let mut game = Game::new(plain(40, 20));
    let link = game.grid_mut().add_link(Link::two_way(IVec2::ZERO, IVec2::ONE, 1.0)).unwrap();
    game.spawn((Obstacle::square(1), on_tile(3, 3)));
    game.update();
    game.grid_mut().clear();
    assert_eq!((game.grid().loaded_chunks().count(), game.grid().link(link)), (0, None));
    game.grid_mut().fill(IRect::new(0, 0, 9, 9), SWAMP);
    game.update();
    assert_eq!([2, 3].map(|n| game.grid().cost(ONE, IVec2::splat(n))), [Some(10.0), None]);
}

#[test]
fn an_order_given_in_the_middle_of_a_tick_is_not_taken_as_done() {
    let mut game = Game::new(plain(40, 20));
    let agent = game.spawn((on_tile(2, 4), MoveTo::point(center(4, 4))));
    game.arrive(&[agent], 100);
    let asker = game.spawn(PathRequest::new(center(1, 1), center(9, 9)));
    game.entity(asker).observe(move |_: On<PathFound>, mut commands: Commands| {
        commands.entity(agent).insert(MoveTo::point(center(35, 4)));
    });
    game.run(30);
    assert_eq!((game.status(agent), game.heard::<Arrived>().len()), (AgentStatus::Moving, 1));
}

#[test]
fn no_two_systems_race() {
    let mut game = Game::new(plain(9, 9));
    let strict = ScheduleBuildSettings { ambiguity_detection: LogLevel::Error, ..default() };
    game.world_mut().schedule_scope(PostUpdate, |world, schedule| {
        // A change has the schedule built again.
        schedule.set_build_settings(strict).add_systems((|| ()).after(StampedeSystems::Steering));
        assert!(schedule.initialize(world).is_ok());
        schedule.add_systems(|_: ResMut<NavGrid>| ());
        assert!(schedule.initialize(world).is_err());
    });
}

#[test]
fn events_come_as_messages_too_and_none_for_an_entity_that_is_gone() {
    for (despawns, expected) in [(false, 2), (true, 1)] {
        let mut game = Game::new(plain(20, 30));
        let agents = [2, 20].map(|y| game.spawn((on_tile(2, y), MoveTo::point(center(10, y)))));
        game.add_observer(move |_: On<Arrived>, mut commands: Commands| {
            agents.iter().filter(|_| despawns).for_each(|agent| commands.entity(*agent).try_despawn());
        });
        game.entity(agents[0]).insert(PathRequest::new(center(1, 1), center(9, 9)));
        game.update();
        assert_eq!(game.world().resource::<Messages<PathFound>>().len(), 1);
        game.run_until(300, |game| !game.heard::<Arrived>().is_empty());
        let messages: Vec<_> = game.world_mut().resource_mut::<Messages<Arrived>>().drain().collect();
        assert_eq!((messages.len(), &messages[..]), (expected, game.heard()));
    }
}

#[test]
fn any_plugin_can_be_left_out() {
    use bevy_stampede::{components::*, flow::*, grid::*, influence::*, requests::*, steering::*};
    /// Which of an agent on a path and one on a field get anywhere.
    fn without<P: Plugin>() -> [bool; 2] {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, StampedePlugins::default().build().disable::<P>()));
        app.insert_resource(plain(20, 9))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(50)));
        let goal = app.world_mut().spawn((FlowGoal::default(), InfluenceSource::new(1.0), on_tile(15, 4))).id();
        let on_path = app.world_mut().spawn((MoveTo::entity(goal), on_tile(1, 1))).id();
        let on_field = app.world_mut().spawn((FollowFlow(goal), on_tile(1, 7))).id();
        (0..40).for_each(|_| app.update());
        [on_path, on_field].map(|agent| app.world().get::<Transform>(agent).unwrap().translation.x > 10.0)
    }
    assert_eq!([without::<GridPlugin>(), without::<ComponentsPlugin>(), without::<InfluencePlugin>()], [[true; 2]; 3]);
    assert_eq!(without::<RequestsPlugin>(), [false, true]);
    assert_eq!(without::<FlowPlugin>(), [true, false]);
    assert_eq!(without::<SteeringPlugin>(), [false, false]);
}

#[test]
fn a_field_idles_after_the_same_time_at_any_tick_rate() {
    for rate in [10, 240] {
        let mut game = Game::new(plain(64, 64));
        game.set_tick(Duration::from_secs(1) / rate);
        let goal = game.spawn((FlowGoal::default(), on_tile(1, 1)));
        game.update();
        game.world_mut().resource_mut::<FlowFields>().want(goal, center(60, 60));
        let mut x = 1;
        let ticks = game.run_until(2 * rate, |game| {
            x ^= 2;
            game.entity(goal).insert(on_tile(x, 1));
            game.world().resource::<FlowFields>().work() == 0
        });
        assert!((rate..rate + 5).contains(&ticks), "{ticks} at {rate}");
    }
}

#[test]
fn an_edit_counts_though_the_game_has_been_paused_from_the_start() {
    let mut game = Game::new(plain(40, 9));
    game.grid_mut().fill(IRect::new(20, 0, 20, 8), Terrain::WATER);
    game.world_mut().resource_mut::<Time<Virtual>>().pause();
    let agent = game.spawn((on_tile(2, 4), MoveTo::point(center(35, 4))));
    game.run(5);
    game.grid_mut().set(ivec2(20, 4), Terrain::LAND);
    game.run(5);
    game.world_mut().resource_mut::<Time<Virtual>>().unpause();
    game.arrive(&[agent], 300);
    assert!(game.heard::<MoveFailed>().is_empty());
}

#[test]
fn an_order_does_not_fail_for_the_fault_of_the_one_before() {
    for (by, wait) in BOTH.into_iter().flat_map(|by| [(by, 1), (by, 60)]) {
        let mut game = Game::new(plain(60, 9));
        game.grid_mut().set(ivec2(50, 4), Terrain::WATER);
        let (agent, settings) = (game.spawn((Agent::default(), on_tile(2, 4))), game.settings().clone());
        game.settings().search_budget = if wait == 1 { 0 } else { settings.search_budget };
        send(&mut game, by, &[agent], center(50, 4));
        game.run(wait);
        game.forget_heard();
        *game.settings() = settings;
        send(&mut game, by, &[agent], center(48, 4));
        game.arrive(&[agent], 400);
        assert_eq!(game.heard::<MoveFailed>(), [], "{by:?} {wait}");
    }
}
