//! A maze of towers is sold and built anew for each wave, under the creeps' feet. All the while the player hovers
//! with a tower, and asks whether it would block the way.

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::harness::{Session, TICKS_A_SECOND, center};

const WAVE_SECONDS: u32 = 4;

pub fn play(game: &mut Session) {
    let map = game.square(128);
    let (gate, exit) = (IRect::new(0, 0, 5, map.max.y), ivec2(map.max.x, map.max.y / 2));
    game.grid().fill(map, Terrain::LAND);
    let (goal, cursor) = (game.spawn(exit, FlowGoal::default()), game.world().spawn_empty().id());
    let mut towers = Vec::new();
    game.load(&[Mover::default()]);
    game.play(5 * WAVE_SECONDS, |game, tick| {
        if tick % (WAVE_SECONDS * TICKS_A_SECOND) == 0 {
            towers.drain(..).for_each(|tower| _ = game.world().despawn(tower));
            for x in (game.dice.random_range(8..12)..map.max.x - 4).step_by(6) {
                let gap = game.tile(map).y & !1;
                for y in (0..map.max.y + 1).step_by(2).filter(|y| !(gap..gap + 4).contains(y)) {
                    towers.push(game.spawn(ivec2(x, y), Obstacle::tiles(IRect::new(x, y, x + 1, y + 1))));
                }
            }
        }
        // Bosses take paths of their own.
        for number in 0..game.scale {
            let tile = game.tile(gate);
            _ = match (tick + number) % 10 {
                0 => game.spawn(tile, MoveTo::point(center(exit))),
                _ => game.spawn(tile, FollowFlow(goal)),
            };
        }
        if game.world().get::<PathRequest>(cursor).is_none() {
            let what_if = Some(game.tile(map)).map(|tile| IRect { min: tile, max: tile + 1 });
            let request = PathRequest { what_if, priority: 1, ..PathRequest::new(center(gate.center()), center(exit)) };
            game.world().entity_mut(cursor).insert(request);
        }
    });
}
