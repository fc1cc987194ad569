//! Rush hour: within five seconds all commuters leave home for one of a few hundred workplaces, by streets and
//! quicker avenues, while road works close a street and open another.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::harness::{Session, TICKS_A_SECOND, around, center};

const BLOCK: i32 = 24;
const STREET: i32 = 5;
const AVENUE: Terrain = Terrain(9);
const RUSH_TICKS: u32 = 5 * TICKS_A_SECOND;

pub fn play(game: &mut Session) {
    let map = game.square(1024);
    let is_street = |at: i32| at % BLOCK < STREET;
    let is_avenue = |at: i32| is_street(at) && at / BLOCK % 6 == 0;
    game.grid().set_profile(ProfileId::DEFAULT, Profile::default().with_cost(AVENUE, 0.7).expect("a cost in range"));
    game.grid().fill_with(map, |tile| if is_avenue(tile.x) || is_avenue(tile.y) { AVENUE } else { Terrain::LAND });
    game.grid().fill_blocked_with(map, |tile| !is_street(tile.x) && !is_street(tile.y));
    let door = |game: &mut Session, area: IRect| {
        let tile = game.tile(area.intersect(map));
        tile.with_y(tile.y - tile.y % BLOCK + tile.x % STREET).min(map.max)
    };
    let workplaces: Vec<_> = (0..300 * game.scale).map(|_| door(game, map)).collect();
    let mut commuters = Vec::new();
    for _ in 0..20_000 * game.scale {
        let work = game.pick(&workplaces);
        let home = door(game, around(work, 250));
        commuters.push((game.spawn(home, Agent { max_speed: 3.0, ..default() }), work));
    }
    game.load(&[Mover::default()]);
    let (leaving, mut works) = (commuters.len().div_ceil(RUSH_TICKS as usize), IRect::default());
    game.play(20, |game, tick| {
        for (commuter, work) in commuters.drain(commuters.len().saturating_sub(leaving)..) {
            game.world().entity_mut(commuter).insert(MoveTo::point(center(work)).within(2.0));
        }
        if tick % 30 == 1 {
            let corner = game.tile(map) / BLOCK * BLOCK + ivec2(BLOCK / 2, 0);
            let old = std::mem::replace(&mut works, IRect { min: corner, max: corner + ivec2(1, STREET - 1) });
            game.grid().fill_blocked(old, false);
            game.grid().fill_blocked(works, true);
        }
    });
}
