//! Agents among others.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    agents::{BOTH, By, send},
    harness::*,
};

fn block(game: &mut Game, area: IRect) -> Vec<Entity> {
    game.army(default(), centers(area))
}

#[test]
fn two_agents_pass_head_on() {
    for by in BOTH {
        let mut game = Game::new(plain(30, 9));
        let agents = [(2, 22), (22, 2)].map(|(from, to)| {
            let agent = game.spawn((Agent::default(), on_tile(from, 4)));
            send(&mut game, by, &[agent], center(to, 4));
            agent
        });
        game.run_until(300, |game| {
            assert!(least_gap(&game.places(&agents)) > 0.5);
            agents.iter().all(|agent| game.status(*agent) == AgentStatus::Arrived)
        });
    }
}

#[test]
fn fifty_on_one_point_separate_the_same_way_on_every_run() {
    let run = || {
        let mut game = Game::new(plain(40, 40));
        let agents: Vec<_> = (0..50).map(|_| game.spawn((Agent::default(), on_tile(20, 20)))).collect();
        game.run(400);
        game.places(&agents)
    };
    let places = run();
    assert!(places.iter().all(|place| place.is_finite()) && least_gap(&places) > 0.7, "{}", least_gap(&places));
    assert_eq!(places, run());
}

#[test]
fn two_hundred_pass_a_door_and_come_to_rest() {
    for by in BOTH {
        let mut grid = plain(100, 60);
        grid.fill_with(IRect::new(50, 0, 50, 59), |tile| {
            if (30..32).contains(&tile.y) { Terrain::LAND } else { Terrain::WATER }
        });
        let mut game = Game::new(grid);
        let agents = block(&mut game, IRect::new(30, 20, 39, 39));
        send(&mut game, by, &agents, center(70, 30));
        let (mut before, mut still) = (game.places(&agents), 0);
        game.run_until(4000, |game| {
            let now = game.places(&agents);
            for (now, before) in now.iter().zip(&before) {
                assert!(game.grid().is_open(ONE, now.floor().as_ivec2()) && now.distance(*before) <= 8.0 / 60.0 + 1e-4);
            }
            still = if now == before { still + 1 } else { 0 };
            before = now;
            still == 100
        });
        assert!(agents.iter().all(|agent| game.status(*agent) == AgentStatus::Arrived), "{by:?}");
        assert_eq!(game.heard::<Arrived>().len(), 200, "{by:?}");
        // The 600 nearest tiles lie within 14 of the goal.
        assert!(
            before.iter().all(|place| place.distance(center(70, 30)) < 14.0) && least_gap(&before) > 0.6,
            "{by:?} {}",
            least_gap(&before)
        );
    }
}

#[test]
fn a_crowd_takes_a_corner_in_many_lanes_whichever_way_it_turns() {
    let [left, right] = [40, 80].map(|y| {
        let mut grid = plain(130, 120);
        grid.fill(IRect::new(50, 20, 70, 100), Terrain::WATER);
        let mut game = Game::new(grid);
        let agents = block(&mut game, IRect::new(10, y - 10, 34, y + 9));
        send(&mut game, By::Field, &agents, center(110, y));
        game.arrive(&agents, 4000)
    });
    // One alone takes about 900 ticks, and 500 in a single file would take 3,000 more.
    assert!(left.max(right) < 2000 && left.abs_diff(right) < 300, "{left} {right}");
}

#[test]
fn a_crowd_that_has_arrived_follows_its_goal() {
    let mut game = Game::new(plain(100, 60));
    let (agents, flag) = (block(&mut game, IRect::new(10, 20, 19, 29)), game.spawn(on_tile(30, 25)));
    send(&mut game, By::Field, &agents, flag);
    game.arrive(&agents, 1000);
    game.entity(flag).insert(on_tile(70, 40));
    game.run(30);
    game.arrive(&agents, 1200);
    assert!(game.places(&agents).iter().all(|place| place.distance(center(70, 40)) < 10.0));
}

#[test]
fn none_stay_behind_when_the_goal_moves_at_any_speed_or_frame_rate() {
    for (rate, max_speed) in [(5, 8.0), (15, 8.0), (60, 8.0), (60, 40.0)] {
        let mut game = Game::new(plain(100, 60));
        game.set_tick(Duration::from_secs(1) / rate);
        let (agents, flag) = (block(&mut game, IRect::new(10, 20, 21, 31)), game.spawn(on_tile(30, 25)));
        agents.iter().for_each(|agent| {
            _ = game.entity(*agent).insert(Agent { max_speed, acceleration: 8.0 * max_speed, ..default() })
        });
        send(&mut game, By::Field, &agents, flag);
        game.arrive(&agents, 30 * rate);
        game.entity(flag).insert(on_tile(80, 30));
        game.run(rate);
        assert!(agents.iter().all(|agent| game.status(*agent) != AgentStatus::Arrived), "{rate}");
        game.arrive(&agents, 30 * rate);
        assert!(game.places(&agents).iter().all(|place| place.distance(center(80, 30)) < 12.0), "{rate} {max_speed}");
    }
}

#[test]
fn the_back_ranks_step_up_when_the_front_is_gone() {
    for by in BOTH {
        let mut game = Game::new(plain(60, 40));
        let (mut agents, goal) = (block(&mut game, IRect::new(5, 15, 16, 24)), center(40, 20));
        send(&mut game, by, &agents, goal);
        game.arrive(&agents, 1000);
        game.run(300);
        agents.sort_by(|a, b| game.at(*a).distance(goal).total_cmp(&game.at(*b).distance(goal)));
        agents.drain(..105).for_each(|fallen| game.entity(fallen).despawn());
        assert!(game.places(&agents).iter().all(|place| place.distance(goal) > 3.5));
        game.run(1000);
        assert!(
            game.places(&agents).iter().all(|place| place.distance(goal) < 3.0),
            "{by:?} {:?}",
            game.places(&agents)
        );
        assert!(agents.iter().all(|agent| game.status(*agent) == AgentStatus::Arrived));
    }
}

#[test]
fn an_archer_at_its_range_is_not_the_crowd_at_the_goal() {
    let mut game = Game::new(plain(40, 1));
    let goal = game.spawn(FlowGoal::at(center(5, 0)));
    let archer = game.spawn((on_tile(15, 0), FollowFlow(goal), KeepDistance { min: 5.0, max: 7.0 }));
    game.arrive(&[archer], 200);
    let swordsman = game.spawn((on_tile(25, 0), FollowFlow(goal)));
    game.arrive(&[swordsman], 900);
    assert_eq!(game.tile(swordsman), ivec2(5, 0));
}

/// A plain that a breakable wall cuts in two.
fn besieged() -> Game {
    let mut game = Game::new(plain(40, 60));
    game.grid_mut().set_profile(ProfileId::DEFAULT, Profile::default().breaking());
    (0..60).for_each(|y| _ = game.spawn((Obstacle::square(1).breakable(10.0), on_tile(18, y))));
    game
}

#[test]
fn an_archer_breaks_no_wall_to_back_away() {
    let mut game = besieged();
    let goal = game.spawn(FlowGoal::at(center(14, 30)));
    let archer = game.spawn((on_tile(16, 30), FollowFlow(goal), KeepDistance { min: 5.0, max: 7.0 }));
    game.arrive(&[archer], 200);
    assert!(game.heard::<Obstructed>().is_empty() && game.at(archer).distance(center(14, 30)) > 4.0);
}

#[test]
fn a_crowd_before_a_wall_stays_before_it() {
    for by in BOTH {
        let mut game = besieged();
        let agents = block(&mut game, IRect::new(25, 28, 28, 32));
        send(&mut game, by, &agents, center(5, 30));
        game.run(2000);
        let middle = game.places(&agents).iter().sum::<Vec2>() / 20.0;
        assert!((middle.y - 30.5).abs() < 2.0, "{by:?} {middle}");
        assert!(
            game.places(&agents).iter().all(|place| (place.y - 30.5).abs() < 9.0),
            "{by:?} {:?}",
            game.places(&agents)
        );
    }
}

#[test]
fn a_packed_crowd_keeps_up_with_a_goal_that_creeps_away() {
    for by in BOTH {
        let mut game = Game::new(plain(100, 60));
        let (agents, flag) = (block(&mut game, IRect::new(10, 20, 19, 29)), game.spawn(on_tile(30, 25)));
        send(&mut game, by, &agents, flag);
        game.arrive(&agents, 1000);
        for x in 31..60 {
            game.entity(flag).insert(on_tile(x, 25));
            game.run(40);
        }
        game.arrive(&agents, 1200);
        assert!(game.places(&agents).iter().all(|place| place.distance(center(59, 25)) < 11.0), "{by:?}");
    }
}

#[test]
fn a_crowd_on_the_shore_arrives_once_and_knows_that_it_fell_short() {
    let mut grid = plain(100, 60);
    grid.fill(IRect::new(40, 0, 45, 59), Terrain::WATER);
    for by in BOTH {
        let mut game = Game::new(NavGrid::default());
        game.grid_mut().fill_with(IRect::new(0, 0, 99, 59), |tile| grid.terrain(tile));
        let (agents, goal) = (
            block(&mut game, IRect::new(20, 20, 25, 25)),
            game.spawn((FlowGoal { partial: true, ..default() }, on_tile(70, 25))),
        );
        for &agent in &agents {
            let mut agent = game.entity(agent);
            if by == By::Path {
                agent.insert(MoveTo::entity(goal).partial())
            } else {
                agent.insert(FollowFlow(goal))
            };
        }
        game.arrive(&agents, 1000);
        game.grid_mut().set(ivec2(45, 3), Terrain::LAND);
        game.run(200);
        assert_eq!(
            game.heard::<Arrived>().iter().map(|arrived| arrived.partial).collect::<Vec<_>>(),
            [true; 36],
            "{by:?}"
        );
    }
}

/// Walks one agent down a corridor past another, and returns where each ends up.
fn meet(walker: Agent, stander: Agent, width: i32) -> (AgentStatus, Vec2) {
    let mut game = Game::new(plain(40, width));
    let stander = game.spawn((stander, on_tile(10, width / 2)));
    let walker = game.spawn((walker, on_tile(2, width / 2), MoveTo::point(center(30, width / 2))));
    game.run(600);
    (game.status(walker), game.at(stander) - center(10, width / 2))
}

#[test]
fn idle_agents_give_way_but_not_those_that_hold_their_place() {
    let (usual, rock) = (Agent::default(), Agent { mass: f32::INFINITY, ..default() });
    let (status, moved) = meet(usual, usual, 1);
    assert!(status == AgentStatus::Arrived && moved.length() > 0.5, "{status:?} {moved}");
    assert_eq!(meet(usual, rock, 1), (AgentStatus::Stuck, Vec2::ZERO));
    assert_eq!(meet(usual, rock, 5), (AgentStatus::Arrived, Vec2::ZERO));
    assert_eq!(meet(usual, Agent { radius: 3.0, ..rock }, 15), (AgentStatus::Arrived, Vec2::ZERO));
    let flyer = Agent { layers: 2, avoids: 2, ..usual };
    assert_eq!(meet(flyer, Agent { avoids: 1, ..usual }, 1), (AgentStatus::Arrived, Vec2::ZERO));
}

#[test]
fn the_heavy_push_the_light_back() {
    let mut game = Game::new(plain(40, 1));
    let heavy = game.spawn((Agent { mass: 50.0, ..default() }, on_tile(10, 0), MoveTo::point(center(30, 0))));
    let light = game.spawn((on_tile(14, 0), MoveTo::point(center(2, 0))));
    game.run(120);
    assert!(game.at(light).x > game.at(heavy).x && game.at(heavy).x > 15.0, "{} {}", game.at(heavy), game.at(light));
}

#[test]
fn the_agents_within_a_radius_are_found() {
    let mut game = Game::new(plain(64, 64));
    let mut agents = block(&mut game, IRect::new(0, 0, 39, 39));
    agents.extend(
        [(2.0, 50), (9.0, 5000)].map(|(radius, x)| game.spawn((Agent { radius, ..default() }, on_tile(x, 20)))),
    );
    game.update();
    for radius in [0.0, 3.3, 31.0, 1e4, f32::INFINITY, -1.0, f32::NAN] {
        let mut found: Vec<_> = game
            .world()
            .resource::<Crowd>()
            .within(center(20, 20), radius)
            .into_iter()
            .map(|(agent, _)| agent)
            .collect();
        let mut expected: Vec<_> =
            agents.iter().copied().filter(|agent| game.at(*agent).distance(center(20, 20)) <= radius).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "radius {radius}");
    }
}

#[test]
fn only_what_changes_is_marked_so_even_where_a_sparse_component_disables_entities() {
    #[derive(Component)]
    #[component(storage = "SparseSet")]
    struct Frozen;
    #[derive(Resource, Default)]
    struct Changes(Vec<[usize; 2]>);

    let run = |sparse: bool| {
        let mut app = App::new();
        if sparse {
            app.register_disabling_component::<Frozen>();
        }
        let mut game = Game::in_app(app, plain(60, 60), StampedePlugins::default(), default());
        let note = |moved: Query<(), Changed<Transform>>,
                    told: Query<(), Changed<AgentStatus>>,
                    mut changes: ResMut<Changes>| {
            changes.0.push([moved.count(), told.count()]);
        };
        game.init_resource::<Changes>().add_systems(Last, note);
        let (agents, _idle) = (block(&mut game, IRect::new(5, 5, 10, 10)), block(&mut game, IRect::new(5, 50, 9, 50)));
        send(&mut game, By::Field, &agents[..30], center(50, 8));
        send(&mut game, By::Path, &agents[30..], center(50, 30));
        game.arrive(&agents, 900);
        (game.places(&agents), game.world_mut().remove_resource::<Changes>().unwrap().0)
    };
    let (places, changes) = run(false);
    assert_eq!(changes[100], [36, 0]);
    assert!(changes[100..].iter().map(|[_, told]| told).sum::<usize>() >= 36);
    assert_eq!((places, changes), run(true));
}

/// The compute pool is made once for a process, so each thread count runs in a process of its own.
#[test]
fn any_number_of_threads_gives_the_same_positions() {
    if let Ok(threads) = std::env::var("STAMPEDE_THREADS") {
        let mut pool = TaskPoolPlugin::default();
        (pool.task_pool_options.compute.min_threads, pool.task_pool_options.compute.max_threads) =
            (threads.parse().unwrap(), threads.parse().unwrap());
        let mut game = Game::with(crate::requests::two_gaps(), StampedePlugins::new(FixedUpdate), pool);
        // Rounds of under 30,000 units stay on one thread, so these searches are made long.
        let options = SearchOptions { method: Method::A_STAR, ..default() };
        (0..40)
            .for_each(|y| _ = game.spawn(PathRequest { options, ..PathRequest::new(center(5, 50), center(190, y)) }));
        let agents = block(&mut game, IRect::new(40, 0, 99, 49));
        send(&mut game, By::Field, &agents[..2500], center(150, 30));
        agents[2500..].chunks(5).zip(0..).for_each(|(group, y)| send(&mut game, By::Path, group, center(120, y)));
        for tick in 0..150 {
            game.grid_mut().set_blocked(ivec2(100, 40), tick % 40 < 20);
            game.update();
            assert!(tick != 2 || game.world().resource::<PathRequests>().work() > 100_000);
        }
        return println!("outcome: {:?} {:?}", game.places(&agents), game.heard::<PathFound>());
    }
    let outcomes = ["1", "2", "7"].map(|threads| {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            test.args(["any_number_of_threads", "--nocapture"]).env("STAMPEDE_THREADS", threads).output().unwrap();
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .find_map(|line| Some(line.split_once("outcome: ")?.1.to_owned()))
            .unwrap()
    });
    assert!(outcomes[0] == outcomes[1] && outcomes[0] == outcomes[2]);
}
