//! When agents have arrived, and what they say of it.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::{prelude::*, search::Place};
use rand::RngExt;

use crate::{
    agents::{BOTH, By, send},
    harness::*,
};

fn count(game: &Game, agents: &[Entity], arrival: Arrival) -> usize {
    agents.iter().filter(|agent| game.get::<AgentMotion>(**agent).arrival() == Some(arrival)).count()
}

#[test]
fn each_order_to_and_fro_ends_in_one_event() {
    for (by, rate) in BOTH.into_iter().flat_map(|by| [(by, 20), (by, 30)]) {
        let mut game = Game::new(plain(30, 20));
        game.set_tick(Duration::from_secs(1) / rate);
        let agent = game.spawn((Agent::default(), on_tile(5, 10)));
        for (orders, x) in (1..9).zip([15, 5].into_iter().cycle()) {
            send(&mut game, by, &[agent], center(x, 10));
            game.run(3 * rate);
            assert_eq!((game.heard::<Arrived>().len(), game.tile(agent).x), (orders, x), "{by:?} at {rate}");
        }
    }
}

#[test]
fn a_radius_is_judged_on_true_positions() {
    for (by, seed) in BOTH.into_iter().flat_map(|by| (0..rounds(20)).map(move |seed| (by, seed))) {
        let (mut game, mut dice) = (Game::new(plain(40, 40)), dice(seed));
        let random = (vec2(dice.random_range(20.0..30.0), dice.random_range(5.0..35.0)), dice.random_range(0.1..7.0));
        let (point, radius) = if seed == 0 { (vec2(20.9, 20.1), 1.5) } else { random };
        let (agent, flag) = (game.spawn((Agent::default(), on_tile(10, 30))), game.spawn(at(point)));
        send(&mut game, by, &[agent], Destination::from(flag).within(radius));
        game.run_until(400, |game| !game.heard::<Arrived>().is_empty());
        for _ in 0..60 {
            assert!((radius - 0.5..=radius).contains(&game.at(agent).distance(point)), "{by:?} {point} {radius}");
            game.update();
        }
        assert_eq!(game.told(|event: &Arrived| (event.arrival, event.place)), [(Arrival::There, Place::Entity(flag))]);
    }
}

#[test]
fn the_event_names_the_place_that_was_nearest_on_foot() {
    for by in BOTH {
        let mut game = Game::new(with_doors(60, 40, &[IRect::new(20, 39, 20, 39)]));
        let (agent, area) = (game.spawn((Agent::default(), on_tile(18, 2))), Rect::new(2.0, 20.0, 6.0, 24.0));
        send(&mut game, by, &[agent], Destination::nearest([Place::Point(center(22, 2)), Place::Area(area)]));
        game.arrive(&[agent], 300);
        assert!(game.told(|event: &Arrived| event.place) == [Place::Area(area)] && area.contains(game.at(agent)));
    }
}

#[test]
fn a_chaser_catches_up_and_keeps_pace() {
    for (by, speed) in BOTH.into_iter().flat_map(|by| [2.0, 5.0, 7.5].map(|speed| (by, speed))) {
        let mut game = Game::new(plain(250, 20));
        let (agent, prey) = (game.spawn((Agent::default(), on_tile(3, 10))), game.spawn(on_tile(10, 10)));
        send(&mut game, by, &[agent], Destination::from(prey).within(1.5));
        for tick in 0..1200 {
            game.entity(prey).get_mut::<Transform>().unwrap().translation.x += speed / 60.0;
            game.update();
            let (pace, gap) = (game.get::<AgentMotion>(agent).velocity().x, game.at(prey).distance(game.at(agent)));
            assert!(tick < 10 || pace > speed / 2.0, "{by:?} {speed}: {pace} at tick {tick}");
            assert!(game.heard::<Arrived>().is_empty() || gap <= 1.5, "{by:?} {speed}: {gap} at tick {tick}");
        }
        assert_eq!(game.heard::<Arrived>().len(), 1, "{by:?} {speed}");
    }
}

#[test]
fn attackers_surround_a_building_and_step_into_gaps() {
    for by in BOTH {
        let (mut game, middle) = (Game::new(plain(80, 60)), vec2(50.0, 30.0));
        let (building, mut agents) =
            (game.spawn((Obstacle::square(4), at(middle))), game.army(default(), centers(IRect::new(25, 27, 30, 32))));
        send(&mut game, by, &agents, building);
        let reach = |game: &Game, agent: Entity| ((game.at(agent) - middle).abs() - 2.0).max(Vec2::ZERO).length() - 0.4;
        for _ in 0..2 {
            game.run(900);
            let (there, behind) = (count(&game, &agents, Arrival::There), count(&game, &agents, Arrival::BehindCrowd));
            assert!(there >= 18 && there + behind == agents.len(), "{by:?}: {there} and {behind}");
            agents.sort_by(|a, b| reach(&game, *a).total_cmp(&reach(&game, *b)));
            assert!(reach(&game, agents[there - 1]) < 0.2);
            agents.drain(..8).for_each(|fallen| game.entity(fallen).despawn());
        }
        assert_eq!(game.heard::<Arrived>().len(), 36);
    }
}

#[test]
fn archers_form_an_arc_and_all_get_in_range() {
    for by in BOTH {
        let (mut game, goal) = (Game::new(plain(80, 60)), center(50, 30));
        let agents = game.army(default(), centers(IRect::new(20, 28, 24, 32)));
        send(&mut game, by, &agents, Destination::from(goal).within(7.0));
        game.arrive(&agents, 900);
        game.run(120);
        assert_eq!(game.told(|event: &Arrived| event.arrival), [Arrival::There; 25], "{by:?}");
        let ranges: Vec<_> = game.places(&agents).iter().map(|place| place.distance(goal)).collect();
        let outermost = ranges.iter().filter(|range| **range > 6.0).count();
        assert!(ranges.iter().all(|range| (4.0..=7.0).contains(range)) && outermost > 15, "{by:?} {ranges:?}");
    }
}

#[test]
fn a_crowd_rests_soon_and_the_same_order_again_changes_nothing() {
    for (by, side) in BOTH.into_iter().flat_map(|by| [(by, 3), (by, 8), (by, 20)]) {
        let (mut game, goal) = (Game::new(plain(100, 60)), center(70, 30));
        let (agents, field) =
            (game.army(default(), centers(IRect::new(21, 21, 20 + side, 20 + side))), game.spawn(FlowGoal::at(goal)));
        let order = |game: &mut Game| {
            for &agent in &agents {
                _ = if by == By::Path {
                    game.entity(agent).insert(MoveTo::point(goal)).id()
                } else {
                    game.entity(agent).insert(FollowFlow(field)).id()
                };
            }
        };
        order(&mut game);
        game.run_until(1500, |game| game.heard::<Arrived>().len() == agents.len());
        game.run(120);
        let places = game.places(&agents);
        assert!(places.iter().all(|place| place.distance(goal) < 1.0 + 0.65 * side as f32), "{by:?} {side}");
        assert!(
            count(&game, &agents, Arrival::BehindCrowd) >= agents.len() - 1 && least_gap(&places) > 0.72,
            "{by:?} {side} {} {}",
            count(&game, &agents, Arrival::BehindCrowd),
            least_gap(&places)
        );
        order(&mut game);
        game.run(120);
        assert!(game.places(&agents) == places && game.heard::<Arrived>().len() == 2 * agents.len(), "{by:?} {side}");
    }
}

#[test]
fn one_that_is_carried_off_returns_with_no_second_event() {
    for (by, width) in BOTH.into_iter().flat_map(|by| [(by, 1), (by, 3)]) {
        let mut grid = plain(60, width);
        grid.fill(IRect::new(60, -10, 99, 10), Terrain::LAND);
        let (mut game, post) = (Game::new(grid), center(40, width / 2));
        let (guard, column) = (
            game.spawn((Agent::default(), on_tile(38, 0))),
            game.army(default(), centers(IRect::new(5, 0, 14, width - 1))),
        );
        send(&mut game, by, &[guard], post);
        send(&mut game, by, &column, center(90, 0));
        let mut furthest = 0.0_f32;
        for _ in 0..1500 {
            game.update();
            furthest = furthest.max(game.at(guard).distance(post));
            assert!(game.status(guard) != AgentStatus::Arrived || game.at(guard).distance(post) < 4.0);
        }
        assert!(game.at(guard).distance(post) < 0.4 && (width > 1 || furthest > 15.0), "{by:?} {width}");
        assert_eq!(game.heard::<Arrived>().len(), column.len() + 1);
    }
}

#[test]
fn queued_waypoints_do_not_string_a_crowd_out() {
    let [one, all] = [IRect::new(10, 10, 10, 10), IRect::new(6, 6, 13, 13)].map(|area| {
        let mut game = Game::new(plain(100, 60));
        let agents = game.army(default(), centers(area));
        let order = MoveTo::point(center(40, 10)).then(center(40, 40)).then(center(70, 40));
        agents.iter().for_each(|agent| _ = game.entity(*agent).insert(order.clone()));
        game.run_until(3000, |game| game.heard::<Arrived>().len() == 3 * agents.len())
    });
    assert!(all * 10 < one * 13, "{one} ticks for one, and {all} for all");
}

#[test]
fn a_crowd_comes_to_rest_in_a_dead_end() {
    for (by, length) in BOTH.into_iter().flat_map(|by| [(by, 150), (by, 153)]) {
        let mut game = Game::new(plain(length, 7));
        let agents = game.army(default(), centers(IRect::new(0, 0, 69, 6)));
        send(&mut game, by, &agents, center(length - 3, 3));
        game.arrive(&agents, 3000);
        // The column has squeezed it, and it takes a while to ease out.
        game.run(360);
        let places = game.places(&agents);
        game.run(60);
        assert!(game.places(&agents) == places, "{by:?}");
        assert!(places.iter().all(|place| place.x > 85.0), "{by:?}");
        assert_eq!(game.heard::<Arrived>().len(), agents.len());
    }
}
