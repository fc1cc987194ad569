//! Two peers get the same orders, and differ in something that is not an order.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::harness::*;

#[derive(Component)]
struct Selected;

fn lay_out(game: &mut Game) -> Vec<Entity> {
    game.insert_resource(with_doors(100, 60, &[IRect::new(48, 28, 51, 31), IRect::new(48, 50, 51, 50)]));
    let (mut agents, caution) = (Vec::new(), Some(Caution::new(1.0)));
    for (from, to) in [(30, 70), (62, 30)] {
        let (army, goal) = (game.army(default(), centers(IRect::new(from, 20, from + 7, 27))), center(to, 40));
        let field = game.spawn(FlowGoal { caution, ..FlowGoal::at(goal) });
        army[..32].iter().for_each(|agent| _ = game.entity(*agent).insert(FollowFlow(field)));
        army[32..].iter().for_each(|agent| _ = game.entity(*agent).insert(MoveTo { caution, ..MoveTo::point(goal) }));
        agents.extend(army);
    }
    agents.push(game.spawn((Agent { mass: f32::INFINITY, ..default() }, on_tile(47, 29))));
    agents
}

/// Where the agents stood after each tick, and which of them arrived in what order.
fn play(before: impl Fn(&mut Game), meddle: impl Fn(EntityWorldMut, u32)) -> (Vec<Vec<Vec2>>, Vec<Option<usize>>) {
    let mut game = Game::new(default());
    (0..20).for_each(|n| _ = game.spawn((InfluenceSource::new(-10.0), on_tile(n * 5, n * 37 % 60))));
    before(&mut game);
    game.forget_heard();
    let agents = lay_out(&mut game);
    let tick = |tick| {
        agents.iter().step_by(3).for_each(|agent| meddle(game.entity(*agent), tick));
        game.update();
        game.places(&agents)
    };
    let film = (0..700).map(tick).collect();
    (film, game.told(|event: &Arrived| agents.iter().position(|agent| *agent == event.entity)))
}

#[test]
fn no_marker_child_or_change_flag_changes_a_result() {
    let plain = play(|_| {}, |_, _| {});
    assert!(plain.1.len() > 10);
    let meddlings: [fn(EntityWorldMut, u32); _] = [
        |mut agent, tick| _ = if tick % 50 < 25 { agent.insert(Selected) } else { agent.remove::<Selected>() },
        |mut agent, tick| _ = (tick == 30).then(|| agent.with_child(Transform::default()).id()),
        |mut agent, _| agent.get_mut::<Transform>().unwrap().rotate_z(0.1),
        |mut agent, _| agent.get_mut::<Agent>().unwrap().set_changed(),
        |mut agent, _| agent.get_mut::<MoveTo>().into_iter().for_each(|mut order| order.set_changed()),
    ];
    for (number, meddle) in meddlings.into_iter().enumerate() {
        assert!(play(|_| {}, meddle) == plain, "meddling {number}");
    }
}

#[test]
fn neither_the_age_of_the_app_nor_an_earlier_match_changes_a_result() {
    let plain = play(|_| {}, |_, _| {});
    assert!(play(|game| game.run(77), |_, _| {}) == plain);
    let earlier_match = |game: &mut Game| {
        lay_out(game);
        game.run(250);
        let mut pieces = game.world_mut().query_filtered::<Entity, Or<(With<Agent>, With<FlowGoal>)>>();
        pieces.iter(game.world()).collect::<Vec<_>>().into_iter().for_each(|piece| game.entity(piece).despawn());
    };
    assert!(play(earlier_match, |_, _| {}) == plain);
}

#[test]
fn those_at_rest_are_not_marked_as_changed() {
    let mut game = Game::new(plain(60, 20));
    game.army(default(), centers(IRect::new(5, 10, 9, 14)));
    let walker = game.spawn((on_tile(2, 2), MoveTo::point(center(55, 2))));
    game.run(5);
    let check = move |changed: Query<Entity, Changed<AgentMotion>>, mut runs: Local<u32>| {
        *runs += 1;
        assert!(*runs == 1 || changed.iter().eq([walker]));
    };
    game.add_systems(Last, check);
    game.run(100);
}
