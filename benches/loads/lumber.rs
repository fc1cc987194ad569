//! Woodcutters fell the nearest of two thousand trees and haul it to the nearest of several stores, while the
//! player builds.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::harness::{Session, around};

pub fn play(game: &mut Session) {
    let map = game.square(256);
    game.grid().fill(map, Terrain::LAND);
    let plant = |game: &mut Session, area: IRect, side| {
        let tile = game.tile(area);
        game.spawn(tile, Obstacle::square(side))
    };
    let mut trees: Vec<_> = (0..2000).map(|_| plant(game, map, 1)).collect();
    let stores = Destination::nearest((0..8 * game.scale).map(|_| plant(game, map, 3)));
    let mut cutters = Vec::new();
    for _ in 0..200 * game.scale {
        let tile = game.tile(map);
        cutters.push((game.spawn(tile, MoveTo::new(stores.clone())), false));
    }
    game.load(&[Mover::default()]);
    let mut wood = Destination::nearest(trees.iter().copied());
    game.play(20, |game, tick| {
        // The list is made anew once a second, so that many have the same.
        if tick % 60 == 0 {
            trees.retain(|tree| game.world().get_entity(*tree).is_ok());
            trees.resize_with(2000, || plant(game, map, 1));
            wood = Destination::nearest(trees.iter().copied());
        }
        for (cutter, seeks_tree) in &mut cutters {
            if !matches!(game.status(*cutter), AgentStatus::Arrived | AgentStatus::Unreachable(_)) {
                continue;
            }
            let reach = around(game.place(*cutter).as_ivec2(), 1);
            let is_near = |tree: &&Entity| reach.contains(game.place(**tree).as_ivec2());
            if let Some(&tree) = trees.iter().take_while(|_| *seeks_tree).find(is_near) {
                _ = game.world().try_despawn(tree);
            }
            *seeks_tree = !*seeks_tree;
            game.world().entity_mut(*cutter).insert(MoveTo::new(if *seeks_tree { &wood } else { &stores }.clone()));
        }
        if tick % 20 == 0 {
            plant(game, map, 2);
        }
    });
}
