//! Two armies among lakes. Each unit spreads influence, fears the other side's, and hunts one of its units.

use bevy::prelude::*;
use bevy_stampede::{maps::Lakes, prelude::*};
use rand::RngExt;

use crate::harness::{Session, around};

pub fn play(game: &mut Session) {
    let (map, lakes) = (game.square(384), Lakes::new(game.dice.random()));
    lakes.generate(&mut game.grid(), map);
    let mut armies = [Vec::new(), Vec::new()];
    // They fight in squads, each against one that stands a hundred tiles or so away.
    while armies[0].len() < 400 * game.scale as usize {
        let camp = game.tile(map);
        let camps = [camp, game.tile(around(camp, 120))];
        if camps.iter().all(|camp| game.grid().is_open(Mover::default().with_size(9), *camp)) {
            for ((army, camp), strength) in armies.iter_mut().zip(camps).zip([5.0, -5.0]) {
                for _ in 0..20 {
                    let tile = game.tile(around(camp, 4));
                    army.push(
                        game.spawn(tile, (Agent { max_speed: 4.0, ..default() }, InfluenceSource::new(strength))),
                    );
                }
            }
        }
    }
    game.load(&[Mover::default()]);
    game.play(20, |game, tick| {
        for (own, side) in [Side::Positive, Side::Negative].into_iter().enumerate() {
            // Each picks another enemy every five seconds.
            for number in (tick as usize % 300..armies[own].len()).step_by(300) {
                let enemy = game.pick(&armies[1 - own][number / 20 * 20..][..20]);
                let order = MoveTo::entity(enemy).within(5.0).partial().cautious(Caution { side, ..default() });
                game.world().entity_mut(armies[own][number]).insert(order);
            }
        }
    });
}
