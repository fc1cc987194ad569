//! A horde of three sizes chases a player through a wood that streams in ahead and out behind. Its members die as
//! fast as they spawn.

use bevy::prelude::*;
use bevy_stampede::{
    grid::{chunk_of, tiles_of},
    prelude::*,
};
use rand::RngExt;

use crate::harness::{Session, around, center};

pub fn play(game: &mut Session) {
    let (view, count) = (game.square(100).max.x, 3000 * game.scale as usize);
    let agents = [0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.8, 1.3].map(|radius| Agent { radius, max_speed: 5.0, ..default() });
    let player = game.spawn(IVec2::ZERO, FlowGoal { partial: true, ..FlowGoal::default().within(1.0) });
    stream(game, IVec2::ZERO, view);
    let mut horde = Vec::new();
    let spawn = |game: &mut Session, here: IVec2| {
        let (tile, agent) = (game.tile(around(here, view)), game.pick(&agents));
        game.spawn(tile, (agent, FollowFlow(player)))
    };
    horde.resize_with(count, || spawn(game, IVec2::ZERO));
    game.load(&[1, 2, 3].map(|size| Mover::default().with_size(size)));
    game.play(15, |game, tick| {
        let here = ivec2(tick as i32 / 10, 0);
        game.world().entity_mut(player).insert(Transform::from_translation(center(here).extend(0.0)));
        stream(game, here, view);
        for _ in 0..count / 300 {
            let number = game.dice.random_range(0..count);
            let dead = std::mem::replace(&mut horde[number], spawn(game, here));
            game.world().despawn(dead);
        }
    });
}

fn stream(game: &mut Session, player: IVec2, view: i32) {
    let kept = IRect { min: chunk_of(player - view) - 2, max: chunk_of(player + view) + 1 };
    let behind: Vec<_> = game.grid().loaded_chunks().filter(|chunk| !kept.contains(*chunk)).collect();
    behind.into_iter().for_each(|chunk| game.grid().unload_chunk(chunk));
    for chunk in (kept.min.y..=kept.max.y).flat_map(|y| (kept.min.x..=kept.max.x).map(move |x| ivec2(x, y))) {
        if !game.grid().is_loaded(chunk) {
            game.grid().load_chunk(chunk, |_| Terrain::LAND);
            for _ in 0..12 {
                let tree = game.tile(tiles_of(chunk));
                game.grid().set_blocked(tree, tree.y.abs() > 2);
            }
        }
    }
}
