//! Influence against the direct sum, and routes that heed it.

use bevy::prelude::*;
use bevy_stampede::{influence::InfluenceMap, prelude::*};
use rand::RngExt;

use crate::{
    agents::{BOTH, By},
    harness::*,
    model::tiles,
};

type Source = (Vec2, f32, f32);

fn key(number: usize) -> Entity {
    Entity::from_raw_u32(number as u32).unwrap()
}

fn map_of(falloff: Falloff, sources: &[Source]) -> InfluenceMap {
    let mut map = InfluenceMap::default();
    map.set_falloff(falloff);
    sources
        .iter()
        .enumerate()
        .for_each(|(number, &(at, strength, range))| map.set_source(key(number), at, strength, range).unwrap());
    map
}

fn random_sources(dice: &mut Dice, count: usize, spread: f32) -> Vec<Source> {
    let mut source = |_| {
        let at = vec2(dice.random_range(-spread..spread), dice.random_range(-spread..spread));
        // A few very strong ones leave the error no others to hide among.
        (at, dice.random_range(-1.0..1.0) * 10.0_f32.powi(dice.random_range(0..7)), dice.random_range(1.0..150.0))
    };
    (0..count).map(&mut source).collect()
}

/// The sum of the shares on a tile, and of their sizes.
fn direct_sum(falloff: Falloff, sources: &[Source], tile: IVec2) -> (f64, f64) {
    sources.iter().fold((0.0, 0.0), |(sum, sizes), &(at, strength, range)| {
        let squared = at.as_dvec2().distance_squared(tile.as_dvec2() + 0.5);
        let share = f64::from(strength)
            * match falloff {
                Falloff::InverseSquare { softening } => 1.0 / (squared + f64::from(softening)),
                Falloff::Inverse { softening } => 1.0 / (squared + f64::from(softening)).sqrt(),
                Falloff::Range => (1.0 - squared / f64::from(range).powi(2)).max(0.0),
                _ => unreachable!(),
            };
        // At the very edge of a range, the last digits of a position decide.
        let edge = if falloff == Falloff::Range && squared < f64::from(range + 0.01).powi(2) {
            1e-3 * f64::from(strength.abs())
        } else {
            0.0
        };
        (sum + share, sizes + share.abs().max(edge))
    })
}

#[test]
fn every_tile_is_within_one_per_cent_of_the_direct_sum_as_sources_come_move_and_go() {
    for seed in 0..rounds(45) {
        let mut dice = dice(seed);
        let softening = [0.01, 1.0, 25.0, 400.0][dice.random_range(0..4)];
        let falloff =
            [Falloff::InverseSquare { softening }, Falloff::Inverse { softening }, Falloff::Range][seed as usize % 3];
        let (count, spread) = ([5, 12, 200][seed as usize / 3 % 3], [40.0, 200.0, 9000.0][dice.random_range(0..3)]);
        let mut sources = random_sources(&mut dice, count, spread);
        let mut map = map_of(falloff, &sources);
        for _ in 0..100 {
            map.tick();
            let moved = dice.random_range(0..count / 2);
            sources[moved] = random_sources(&mut dice, 1, spread)[0];
            map.set_source(key(moved), sources[moved].0, sources[moved].1, sources[moved].2).unwrap();
        }
        sources.pop();
        map.remove_source(key(count - 1));
        for tile in tiles(IRect::new(-40, -40, 40, 40)) {
            let (sum, sizes) = direct_sum(falloff, &sources, tile);
            let allowed = sizes * if count <= 8 && falloff != Falloff::Range { 1e-4 } else { 0.01 };
            assert!(
                (f64::from(map.value(tile)) - sum).abs() <= allowed,
                "seed {seed}, {tile}: {} for {sum} ± {allowed}",
                map.value(tile)
            );
        }
        (0..count).for_each(|number| map.remove_source(key(number)));
        assert_eq!((map.value(IVec2::ZERO), map.holder(IVec2::ZERO)), (0.0, None));
    }
}

#[test]
fn the_front_crosses_exactly_where_the_sign_changes() {
    let (area, mut crossings) = (IRect::new(-45, -40, 50, 37), 0);
    for seed in 0..rounds(20) {
        let sources: Vec<_> = random_sources(&mut dice(seed), 30, 60.0)
            .into_iter()
            .map(|(at, strength, _)| (at, strength.signum(), 1.0))
            .collect();
        let map = map_of(default(), &sources);
        let front = map.front(area);
        let on_edge =
            |point: Vec2| point.cmpeq(area.min.as_vec2() + 0.5).any() || point.cmpeq(area.max.as_vec2() + 0.5).any();
        let mut points = 0;
        for line in &front {
            let closed = line.first() == line.last();
            assert!(
                closed || (on_edge(line[0]) && on_edge(line[line.len() - 1])),
                "seed {seed}: a line ends in the open"
            );
            assert!(
                line.windows(2).all(|leg| leg[0].distance(leg[1]) <= 1.42)
                    && line.iter().all(|point| map.value_at(&NavGrid::default(), *point).abs() < 1e-6)
            );
            points += line.len() - usize::from(closed);
        }
        let pairs = tiles(area)
            .flat_map(|tile| [(tile, tile + IVec2::X), (tile, tile + IVec2::Y)])
            .filter(|(_, next)| area.contains(*next));
        assert_eq!(points, pairs.filter(|(a, b)| map.holder(*a) != map.holder(*b)).count(), "seed {seed}");
        crossings += points;
    }
    assert!(crossings > 1000);
}

#[test]
fn a_map_answers_a_games_questions() {
    let map = map_of(default(), &[(center(0, 0), 100.0, 1.0), (center(40, 0), -100.0, 1.0)]);
    assert_near(map.value_at(&NavGrid::default(), center(0, 0)), 4.0 - 100.0 / 1625.0);
    assert_near(map.gradient_at(&NavGrid::default(), center(20, 0)).x, -8000.0 / 425.0 / 425.0);
    assert_eq!([19, 21].map(|x| map.holder(ivec2(x, 9))), [Some(Side::Positive), Some(Side::Negative)]);
    assert_eq!(map.strongest(ivec2(25, 3), 30, Side::Negative, |_| true), Some(ivec2(40, 0)));
    assert_eq!(map.safest(ivec2(30, 0), 15, Side::Positive, |_| true), Some(ivec2(20, 0)));
    assert_eq!(map.safest(ivec2(30, 0), 5, Side::Positive, |tile| tile.y == 0), Some(ivec2(25, 0)));
}

#[test]
fn a_source_follows_its_entity_and_a_still_one_keeps_its_sums() {
    let mut game = Game::new(NavGrid::default());
    let source = game.spawn((InfluenceSource::new(50.0), on_tile(3, 3)));
    let value = |game: &Game, id, x| game.world().resource::<InfluenceMaps>().get(InfluenceId(id)).value(ivec2(x, 3));
    let danger = |game: &Game| {
        game.world().resource::<InfluenceMaps>().danger(Caution { side: Side::Negative, weight: 1.0, ..default() })
    };
    game.run(70);
    let before = danger(&game);
    game.run(70);
    assert!(value(&game, 0, 3) == 2.0 && before.is_some() && before == danger(&game));
    game.entity(source).insert((InfluenceSource { map: InfluenceId(1), ..InfluenceSource::new(50.0) }, on_tile(9, 3)));
    game.update();
    assert_eq!((value(&game, 0, 3), value(&game, 1, 9)), (0.0, 2.0));
    game.entity(source).despawn();
    assert_eq!(value(&game, 1, 9), 0.0);
}

#[test]
fn the_timid_go_further_round_a_restless_enemy_without_dithering() {
    for by in BOTH {
        let clearances = [0.0, 1.0, 10.0].map(|weight| {
            let (mut game, caution) = (Game::new(plain(200, 200)), Caution { weight, ..default() });
            let (enemy, agent) =
                (game.spawn(InfluenceSource::new(-200.0)), game.spawn((Agent::default(), on_tile(10, 100))));
            let goal = game.spawn((FlowGoal { caution: Some(caution), ..default() }, on_tile(190, 100)));
            match by {
                By::Path => game.entity(agent).insert(MoveTo::entity(goal).cautious(caution)),
                By::Field => game.entity(agent).insert(FollowFlow(goal)),
            };
            let (mut least, mut tick) = (f32::INFINITY, 0);
            game.run_until(2300, |game| {
                tick += 1;
                game.entity(enemy).insert(on_tile(100, 98 + tick % 7));
                least = least.min(game.at(agent).distance(center(100, 100)));
                game.status(agent) == AgentStatus::Arrived
            });
            least
        });
        assert!(
            clearances[0] < 1.0 && clearances[1] > 15.0 && clearances[2] > clearances[1] + 15.0,
            "{by:?}: {clearances:?}"
        );
    }
}

#[test]
fn a_timid_route_round_an_army_does_not_flood_the_map() {
    let (grid, mut maps) = (plain(1024, 1024), InfluenceMaps::default());
    for (number, tile) in tiles(IRect::new(0, 0, 19, 49)).enumerate() {
        maps.get_mut(default()).set_source(key(number), (tile * 6).as_vec2() + vec2(450.0, 360.0), -20.0, 1.0).unwrap();
    }
    let query = RouteQuery {
        danger: maps.danger(Caution { weight: 1.0, ..default() }),
        ..RouteQuery::new(ivec2(100, 500), ivec2(900, 520))
    };
    let [(optimum, flooded), (cost, expanded)] = [Method::EXACT, Method::GUIDED].map(|method| {
        let mut search = Search::default();
        (search.find(&grid, &default(), query.clone().with_method(method)).unwrap().cost, search.stats().expanded)
    });
    assert!(cost < optimum * 1.05 && expanded < flooded / 10, "{cost} for {optimum}, {expanded} for {flooded}");
}
