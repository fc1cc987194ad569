//! What has no caller to return an error to is logged, once.

use std::{cell::RefCell, io, sync::Once};

use bevy::{
    log::{Level, tracing_subscriber},
    prelude::*,
};
use bevy_stampede::{maps::Lakes, prelude::*};

use crate::harness::*;

thread_local! {
    static LOG: RefCell<Vec<u8>> = RefCell::default();
}

/// Keeps each thread's log apart, and so each test's.
struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The warnings that a game gives while it is played.
pub fn warnings(game: Game, play: impl FnOnce(&mut Game)) -> Vec<String> {
    // A subscriber for one thread would miss warnings that another thread has found nobody to hear.
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| tracing_subscriber::fmt().with_max_level(Level::WARN).with_writer(|| ThreadLog).init());
    let mut game = game.on_this_thread();
    LOG.take();
    play(&mut game);
    String::from_utf8_lossy(&LOG.take()).lines().map(String::from).collect()
}

#[test]
fn each_bad_entity_is_named_once_with_its_fault() {
    let mut expected = Vec::new();
    let warnings = warnings(Game::new(plain(9, 9)), |game| {
        let nowhere = Transform::from_xyz(f32::NAN, 0.0, 0.0);
        expected = vec![
            (game.spawn((Obstacle::square(1), nowhere)), "closes nothing"),
            (game.spawn(Obstacle::square(5000)), "sides of 0 to 4096"),
            (game.spawn((InfluenceSource::new(1.0), nowhere)), "has no influence"),
            (game.spawn(InfluenceSource::new(f32::INFINITY)), "a strength of at most"),
            (game.spawn((Agent::default(), nowhere)), "not finite"),
            (game.spawn(Agent { radius: -1.0, ..default() }), "radius: -1.0"),
        ];
        for _ in 0..40 {
            expected.iter().for_each(|(entity, _)| game.entity(*entity).get_mut::<Transform>().unwrap().set_changed());
            game.update();
        }
    });
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (entity, fault) in expected {
        assert!(
            warnings.iter().any(|line| line.contains(&format!(" {entity} ")) && line.contains(fault)),
            "{warnings:#?}"
        );
    }
}

#[test]
fn a_setting_that_would_be_ignored_is_named_once() {
    let warnings = warnings(Game::new(plain(9, 9)), |game| {
        for _ in 0..3 {
            game.spawn((MoveTo::point(center(5, 5)), KeepDistance::FLEE));
            game.spawn(InfluenceSource { range: 5.0, ..InfluenceSource::new(1.0) });
            game.spawn((Agent { radius: 0.9, ..default() }, PathRequest::new(center(1, 1), center(5, 5))));
            game.run(5);
        }
    });
    assert_eq!(warnings.len(), 3, "{warnings:#?}");
    for hint in ["MoveTo::within", "Falloff::Range", "PathRequest::mover"] {
        assert!(warnings.iter().any(|line| line.contains(hint)), "{warnings:#?}");
    }
    assert_eq!(Caution::default(), Caution::new(1.0));
}

#[test]
fn an_edit_past_a_limit_says_which() {
    let faults = [
        (IRect { min: IVec2::ONE, max: IVec2::ZERO }, "wrong way round"),
        (IRect::new(0, 0, i32::MAX, 0), "NavGrid::BOUNDS"),
        (NavGrid::BOUNDS, "MAX_EDIT_CHUNKS"),
    ];
    for (area, fault) in faults {
        let warnings = warnings(Game::new(default()), |game| {
            game.grid_mut().fill(area, Terrain::LAND);
            Lakes::new(1).generate(&mut game.grid_mut(), area);
            assert_eq!(game.grid().loaded_chunks().count(), 0);
        });
        assert!(warnings.len() == 2 && warnings.iter().all(|line| line.contains(fault)), "{warnings:#?}");
    }
}

#[test]
#[ignore = "takes a gigabyte"]
fn a_search_stops_at_its_limit() {
    let (mut grid, query) = (plain(20_000, 20_000), RouteQuery::new(ivec2(9_999, 0), ivec2(10_001, 0)));
    grid.fill(IRect::new(10_000, 0, 10_000, 19_998), Terrain::WATER);
    let (mut components, mut search, mut budget) = (ChunkComponents::default(), Search::default(), Budget::unlimited());
    components.prepare(&grid, ONE);
    search.start(query.clone().with_method(Method::DIJKSTRA));
    let heap = allocation_counter::measure(|| {
        assert_eq!(search.advance(&grid, &components, &mut budget), Some(Err(NoRoute::GaveUp)));
    });
    println!("refused after {} units of work, in {} MB", budget.spent(), heap.bytes_max >> 20);
    assert!(budget.spent() < 40_000_000 && heap.bytes_max < 320 << 20);
    let warnings = warnings(Game::new(default()), |_| {
        let range = Search::default().range(&grid, query, f32::INFINITY);
        assert!((Search::MAX_TILES * 99 / 100..=Search::MAX_TILES).contains(&range.len()));
    });
    assert_eq!(warnings.len(), 1);
}
