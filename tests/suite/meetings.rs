//! Agents in each other's way: doors, corridors, jams, and those who will not move.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    agents::{BOTH, send, walker},
    harness::*,
};

fn holder() -> Agent {
    Agent { mass: f32::INFINITY, ..default() }
}

/// Places for holders who touch.
fn rank(from: Vec2, along: Vec2, count: u16) -> impl Iterator<Item = Vec2> {
    (0..count).map(move |n| from + along * 0.8 * f32::from(n))
}

#[test]
fn two_sides_pass_in_a_door_and_in_a_corridor_one_wide() {
    for (by, (last, count)) in BOTH.into_iter().flat_map(|by| [(20, 1), (29, 1), (29, 5), (29, 20)].map(|it| (by, it)))
    {
        let mut game = Game::new(with_doors(last + 21, 30, &[IRect::new(20, 14, last, 14)]));
        let [west, east] = [(10, last + 10), (last + 10, 10)].map(|(from, to)| {
            let places = (0..count).map(|n| center(from + n / 5, 14 + (n + 2) % 5 - 2));
            let side = game.army(default(), places);
            send(&mut game, by, &side, center(to, 14));
            side
        });
        println!("{by:?}, {count} a side");
        game.run_until(60 * (15 + if last > 20 { count as u32 } else { 0 }), |game| {
            west.iter().all(|it| game.tile(*it).x > last) && east.iter().all(|it| game.tile(*it).x < 20)
        });
        game.arrive(&[west, east].concat(), 600);
    }
}

#[test]
fn agents_of_any_radius_that_come_to_a_door_abreast_get_through() {
    for (by, radius) in BOTH.into_iter().flat_map(|by| [0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.4_f32].map(|it| (by, it))) {
        let width = (2.0 * radius).ceil();
        let mut game = Game::new(with_doors(60, 40, &[IRect::new(20, 20, 21, 19 + width as i32)]));
        let middle = 20.0 + width / 2.0;
        let places = [-3.0, -1.0, 1.0, 3.0].map(|side| vec2(14.0, middle + side * radius * 1.2));
        let agents = game.army(Agent { radius, ..default() }, places);
        send(&mut game, by, &agents, vec2(45.0, middle));
        println!("{by:?}, radius {radius}");
        game.arrive(&agents, 900);
        assert!(game.places(&agents).iter().all(|place| place.x > 35.0));
    }
}

#[test]
fn an_agent_goes_round_those_who_hold_their_place() {
    let sides = [11.5, 19.5].into_iter().flat_map(|y| rank(vec2(21.7, y), Vec2::NEG_X, 8));
    let formations: [Vec<_>; _] = [
        rank(vec2(20.5, 15.1), Vec2::Y, 2).collect(),
        rank(vec2(20.5, 12.3), Vec2::Y, 9).collect(),
        rank(vec2(22.5, 11.5), Vec2::Y, 11).chain(sides).collect(),
        // Gaps that a tile would fit in, and an agent does not.
        (0..9).map(|n| vec2(20.5, 9.5 + 1.5 * n as f32)).collect(),
    ];
    for (by, places) in BOTH.into_iter().flat_map(|by| formations.iter().map(move |it| (by, it))) {
        let (mut game, agent) = walker(plain(40, 30), by, default(), ivec2(5, 15), ivec2(35, 15));
        let holders = game.army(holder(), places.clone());
        game.run_until(360, |game| {
            assert!(places.iter().all(|place| place.distance(game.at(agent)) > 0.79));
            game.status(agent) == AgentStatus::Arrived
        });
        assert_eq!((&game.places(&holders), game.tile(agent)), (places, ivec2(35, 15)));
    }
}

#[test]
fn an_agent_takes_a_second_door_when_a_holder_stands_in_the_first() {
    for by in BOTH {
        let grid = with_doors(40, 30, &[IRect::new(20, 15, 20, 15), IRect::new(20, 27, 20, 27)]);
        let (mut game, agent) = walker(grid, by, default(), ivec2(5, 15), ivec2(35, 15));
        game.spawn((holder(), on_tile(20, 15)));
        game.arrive(&[agent], 720);
        assert_eq!(game.tile(agent), ivec2(35, 15));
    }
}

#[test]
fn a_sealed_line_holds_and_is_named_by_those_whom_it_holds_up() {
    for (by, gap) in BOTH.into_iter().flat_map(|by| [(by, 1), (by, 4), (by, 7)]) {
        let mut game = Game::new(plain(60, 8));
        let line = game.army(holder(), rank(vec2(30.0, 0.4), Vec2::Y, 10));
        let agents = game.army(default(), centers(IRect::new(10, 0, 19, 7)));
        send(&mut game, by, &agents, vec2(50.0, 4.0));
        for tick in 0..900 {
            for agent in agents.iter().filter(|_| tick > 500 && tick % 50 == 0) {
                game.entity(*agent).get_mut::<AgentMotion>().unwrap().knock_back(vec2(tick as f32 / 5.0, 0.0));
            }
            game.update();
            assert!(game.places(&agents).iter().all(|place| place.x < 29.5), "{by:?}");
        }
        let blockers = game.told(|stuck: &Stuck| stuck.blocker);
        assert!(blockers.iter().flatten().filter(|blocker| line.contains(blocker)).count() >= 5, "{by:?}");
        assert!(game.heard::<Arrived>().is_empty());
        game.entity(line[gap]).despawn();
        game.entity(line[gap + 1]).despawn();
        game.arrive(&agents, 2400);
    }
}

#[test]
fn a_heavy_agent_gets_through_light_ones_at_rest() {
    for by in BOTH {
        let [free, crowded] = [IRect::new(0, 0, 0, 0), IRect::new(20, 8, 34, 22)].map(|crowd| {
            let giant = Agent { radius: 2.0, mass: 25.0, ..default() };
            let (mut game, giant) = walker(plain(60, 30), by, giant, ivec2(5, 15), ivec2(50, 15));
            game.army(default(), centers(crowd));
            game.arrive(&[giant], 2000)
        });
        assert!(crowded < 2 * free, "{by:?}: {crowded} ticks, and {free} alone");
    }
}

#[test]
fn a_crowd_spills_to_a_second_door_without_dithering() {
    for by in BOTH {
        let mut game = Game::new(with_doors(100, 70, &[IRect::new(50, 20, 51, 21), IRect::new(50, 40, 51, 49)]));
        let agents = game.army(default(), centers(IRect::new(20, 10, 39, 29)));
        send(&mut game, by, &agents, center(85, 20));
        let (mut has_left, mut by_second) = (vec![false; 400], vec![false; 400]);
        game.run_until(1500, |game| {
            for (n, place) in game.places(&agents).into_iter().enumerate().filter(|(_, place)| place.x < 52.0) {
                has_left[n] |= place.y > 36.0;
                by_second[n] = place.y > 36.0;
            }
            agents.iter().all(|agent| game.at(*agent).x > 52.0)
        });
        let [left, second] = [has_left, by_second].map(|all| all.into_iter().filter(|it| *it).count());
        assert!(second > 100 && left - second < 8, "{by:?}: {left} made for the second door, and {second} took it");
    }
}

#[test]
fn crowds_that_meet_head_on_hardly_overlap() {
    for by in BOTH {
        let mut game = Game::new(with_doors(100, 40, &[IRect::new(40, 17, 59, 22)]));
        let [west, east] = [(20, 90), (72, 9)].map(|(from, to)| {
            let side = game.army(default(), centers(IRect::new(from, 16, from + 7, 23)));
            send(&mut game, by, &side, center(to, 20));
            side
        });
        let (agents, mut gaps) = ([west, east].concat(), Vec::new());
        game.run_until(2400, |game| {
            gaps.push(least_gap(&game.places(&agents)));
            agents.iter().all(|agent| game.status(*agent) == AgentStatus::Arrived)
        });
        gaps.sort_by(f32::total_cmp);
        assert!(gaps[0] > 0.45 && gaps[gaps.len() / 2] > 0.72, "{by:?}: {} and {}", gaps[0], gaps[gaps.len() / 2]);
    }
}

#[test]
fn those_who_sleep_make_way_for_one_that_the_game_moves_or_that_avoids_nobody() {
    for is_driven in [false, true] {
        let mut game = Game::new(plain(40, 20));
        let sleeper = game.spawn((Agent::default(), at(vec2(20.5, 10.7))));
        let tank = game
            .spawn((if is_driven { holder() } else { Agent { avoids: 0, mass: 50.0, ..default() } }, on_tile(5, 10)));
        game.run(60);
        if !is_driven {
            game.entity(tank).insert(Steer(vec2(3.0, 0.0)));
        }
        for _ in 0..400 {
            game.entity(tank).get_mut::<Transform>().unwrap().translation.x += if is_driven { 0.05 } else { 0.0 };
            game.update();
            assert!(game.at(tank).distance(game.at(sleeper)) > 0.6, "{is_driven}");
        }
        assert!(game.at(tank).x > 24.0);
    }
}

#[test]
fn one_who_sleeps_makes_way_for_a_holder_that_is_put_on_it() {
    let mut game = Game::new(plain(20, 20));
    let sleeper = game.spawn((Agent::default(), on_tile(10, 10)));
    game.run(60);
    game.spawn((holder(), at(vec2(10.6, 10.5))));
    game.run(60);
    assert!(game.at(sleeper).distance(vec2(10.6, 10.5)) > 0.75);
}
