//! A headless game under random edits, requests, cancellations and spawns.

use std::collections::HashSet;

use bevy::prelude::*;
use bevy_stampede::prelude::*;
use rand::RngExt;

use crate::{harness::*, model::Model};

#[test]
fn every_request_gets_one_right_answer_and_no_agent_walks_into_a_wall() {
    let mut answers = 0;
    for seed in 0..rounds(16) {
        println!("seed {seed}");
        let (mut model, grid) = Model::new(seed);
        let (mut game, mover) = (Game::new(grid), model.mover());
        (game.settings().search_budget, game.settings().flow_budget) = (1500, 6000);
        let goal = game.spawn(FlowGoal::default());
        let (mut open, mut agents) = (HashSet::new(), Vec::new());
        // Where a mover stands on a tile, and the reverse.
        let shift = if mover.size % 2 == 0 { 0.5 } else { 0.0 };
        let (stand, under) = (|tile: IVec2| tile.as_vec2() + 0.5 + shift, |at: Vec2| (at - shift).floor().as_ivec2());

        for tick in 0..560 {
            let (here, there) = (stand(model.tile()), stand(model.tile()));
            if tick == 500 {
                // From here on the backlog drains.
                *game.settings() = default();
            }
            let some_asker = open.iter().min().copied();
            match if tick < 500 { model.dice.random_range(0..10) } else { 99 } {
                0..2 => model.edit(&mut game.grid_mut()),
                2..5 => _ = open.insert(game.spawn(PathRequest { mover, ..PathRequest::new(here, there) })),
                5 => some_asker.into_iter().for_each(|asker| {
                    game.entity(asker).insert(PathRequest { mover, ..PathRequest::new(here, there) });
                }),
                6 => some_asker
                    .into_iter()
                    .filter(|asker| open.remove(asker))
                    .for_each(|asker| game.entity(asker).despawn()),
                7 => game.world_mut().get_mut::<Transform>(goal).unwrap().translation = there.extend(0.0),
                8 => {
                    let agent = game.spawn((
                        Agent { size: Some(mover.size), max_speed: 20.0, ..default() },
                        Transform::from_translation(here.extend(0.0)),
                    ));
                    let mut orders = game.entity(agent);
                    if tick % 2 == 0 {
                        orders.insert(FollowFlow(goal))
                    } else {
                        orders.insert(MoveTo::point(there))
                    };
                    agents.push(agent);
                }
                9 if agents.len() > 20 => game.entity(agents.remove(0)).despawn(),
                _ => {}
            }
            // To an agent, what can be broken is a wall until it has been.
            let is_free = |game: &Game, agent: &Entity| {
                let tile = under(game.at(*agent));
                let body =
                    |area: &IRect| IRect { min: area.min - model.size / 2, max: area.max + (model.size - 1) / 2 };
                let mut walls = model.obstacles.iter().filter(|(.., passage)| passage.open_to.is_empty());
                game.grid().is_open(mover, tile) && !walls.any(|(_, area, _)| body(area).contains(tile))
            };
            let outside: Vec<_> = agents.iter().copied().filter(|agent| is_free(&game, agent)).collect();
            game.update();
            outside.iter().for_each(|agent| assert!(is_free(&game, agent), "{agent} is at {}", game.at(*agent)));

            let (found, failed) = (game.take_heard::<PathFound>(), game.take_heard::<PathFailed>());
            for asker in found
                .iter()
                .map(|found| found.entity)
                .chain(failed.iter().map(|failed| failed.entity))
                .filter(|asker| !agents.contains(asker))
            {
                assert!(open.remove(&asker), "{asker} was answered twice, or after it was cancelled");
                if let Some(path) =
                    game.world().get::<Path>(asker).filter(|path| game.grid().is_open(mover, path.route.waypoints[0]))
                {
                    model.oracle().walk(&path.route);
                    answers += 1;
                }
                game.entity(asker).despawn();
            }
        }
        assert!(open.is_empty(), "{open:?} got no answer");
        let (fresh, repaired) = (ChunkComponents::default(), game.world().resource::<ChunkComponents>());
        game.grid().loaded_chunks().for_each(|chunk| {
            assert_eq!(repaired.in_chunk(game.grid(), mover, chunk), fresh.in_chunk(game.grid(), mover, chunk))
        });
    }
    assert!(answers > 300, "only {answers} paths were checked");
}
