//! Agents of any size, speed and acceleration, through random rooms and corridors at any tick rate.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::{
    agents::{BOTH, send},
    harness::*,
};

/// Rooms on a lattice, most of them joined to the next by a corridor with a bend in it.
fn dungeon(dice: &mut Dice) -> (NavGrid, Vec<IRect>) {
    let mut grid = NavGrid::default();
    let room = |n: i32| {
        let min = ivec2(n % 3, n / 3) * 24 + ivec2(dice.random_range(0..6), dice.random_range(0..6));
        IRect { min, max: min + ivec2(dice.random_range(7..14), dice.random_range(7..14)) }
    };
    let rooms: Vec<_> = (0..9).map(room).collect();
    rooms.iter().for_each(|room| grid.fill(*room, Terrain::LAND));
    for (a, b) in (0..9).flat_map(|n| [(n, n + 1), (n, n + 3)]).filter(|(a, b)| *b < 9 && (b - a == 3 || b % 3 > 0)) {
        let (from, to, width) = (rooms[a].center(), rooms[b].center(), dice.random_range(0..5));
        for end in [from, to].into_iter().filter(|_| width > 0) {
            let leg = IRect::from_corners(end, from.with_x(to.x));
            grid.fill(IRect { max: leg.max + width.min(3) - 1, ..leg }, Terrain::LAND);
        }
    }
    (grid, rooms)
}

#[test]
fn every_agent_whose_goal_can_be_reached_gets_there() {
    for seed in 0..rounds(25) {
        let mut dice = dice(seed);
        let ((grid, rooms), rate) = (dungeon(&mut dice), dice.random_range(10..120));
        let (mut game, mut errands) = (Game::new(grid), Vec::new());
        game.set_tick(Duration::from_secs(1) / rate);
        for _ in 0..dice.random_range(1..30) {
            let [from, to] = [(); 2].map(|()| {
                let room = rooms[dice.random_range(0..9)].inflate(-1).as_rect();
                vec2(dice.random_range(room.min.x..room.max.x), dice.random_range(room.min.y..room.max.y)) + 0.5
            });
            let radius =
                if dice.random_bool(0.7) { dice.random_range(0.15..0.5) } else { dice.random_range(0.5..1.45) };
            let (max_speed, acceleration) = (dice.random_range(2.0..25.0), 2_f32.powf(dice.random_range(2.0..8.0)));
            let agent = Agent { radius, max_speed, acceleration, mass: dice.random_range(0.5..8.0), ..default() };
            let (mapping, mover) = (TileMapping::default(), agent.mover(&default()));
            let query = RouteQuery::new(mapping.tile_for(mover, from), mapping.tile_for(mover, to)).with_mover(mover);
            let (entity, is_reachable) = (game.spawn((agent, at(from))), find(game.grid(), query).is_ok());
            send(&mut game, BOTH[dice.random_range(0..2)], &[entity], to);
            errands.extend(is_reachable.then_some((entity, to, radius)));
        }
        let is_late = |game: &Game, &(agent, to, radius): &(Entity, Vec2, f32)| {
            // Another may have the same spot.
            game.status(agent) != AgentStatus::Arrived || game.at(agent).distance(to) > 3.0 + 2.0 * radius
        };
        let is_done = (0..300).any(|_| {
            game.run(rate);
            !errands.iter().any(|errand| is_late(&game, errand))
        });
        let late = errands.iter().filter(|errand| is_late(&game, errand));
        let late: Vec<_> =
            late.map(|(agent, to, _)| (game.status(*agent), game.at(*agent), to, game.get::<Agent>(*agent))).collect();
        assert!(is_done, "seed {seed} at {rate} ticks a second: {late:?}");
    }
}
