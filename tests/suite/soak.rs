//! A headless game under random edits, unloads, requests, cancellations and spawns.

use std::collections::{BTreeSet, VecDeque};

use bevy::prelude::*;
use bevy_stampede::{influence::InfluenceMap, prelude::*, search::Place};
use rand::RngExt;

use crate::{
    harness::*,
    model::{Model, tiles},
};

/// The operations of a round. One to a few are made each tick.
const ROUND: u64 = 500;

struct Soak {
    model: Model,
    game: Game,
    goal: Entity,
    /// Requests that wait for an answer.
    open: BTreeSet<Entity>,
    agents: VecDeque<Entity>,
    sources: VecDeque<Entity>,
    paths_checked: u64,
}

impl Soak {
    fn new(seed: u64) -> Self {
        println!("seed {seed}");
        let (model, grid) = Model::new(seed);
        let (mut game, area) = (Game::new(grid).on_this_thread(), Some(model.bounds.inflate(1).as_rect()));
        let goal = game.spawn(FlowGoal { mover: model.mover(), area, ..default() });
        Self { model, game, goal, open: default(), agents: default(), sources: default(), paths_checked: 0 }
    }

    fn round(&mut self) {
        (self.game.settings().search_budget, self.game.settings().flow_budget) = (1500, 6000);
        for _ in 0..ROUND {
            self.operate();
            if self.model.dice.random_bool(0.3) {
                self.tick();
            }
        }
        *self.game.settings() = default();
        (0..60).for_each(|_| self.tick());
        assert!(self.open.is_empty(), "{:?} got no answer", self.open);
        self.compare_with_rebuild();
        self.check_that_nobody_is_forgotten();
    }

    /// None waits, and none has failed who has a way by now, once retries and moving obstacles have had their time.
    fn check_that_nobody_is_forgotten(&mut self) {
        let is_forgotten = |Self { game, model, goal, .. }: &Self, agent: Entity| {
            let tile = |place| game.grid().mapping.tile_for(model.mover(), place);
            let to = match game.world().get::<MoveTo>(agent).map(|order| order.to.places[0]) {
                Some(Place::Point(point)) => point,
                _ => game.at(*goal),
            };
            let has_way = || {
                game.world().resource::<ChunkComponents>().connects(
                    game.grid(),
                    model.mover(),
                    tile(game.at(agent)),
                    tile(to),
                )
            };
            match game.status(agent) {
                AgentStatus::Waiting => true,
                AgentStatus::Unreachable(reason) => reason != NoRoute::StartClosed && has_way(),
                _ => false,
            }
        };
        let mut suspects = Vec::from(self.agents.clone());
        for _ in 0..250 {
            suspects.retain(|agent| is_forgotten(self, *agent));
            if suspects.is_empty() {
                return;
            }
            self.tick();
        }
        let (agent, game) = (suspects[0], &self.game);
        panic!("{agent} {:?} at {} with {:?}", game.status(agent), game.at(agent), game.world().get::<MoveTo>(agent));
    }

    fn place(&mut self) -> Vec2 {
        TileMapping::default().position_for(self.model.mover(), self.model.tile())
    }

    fn operate(&mut self) {
        let (here, there, mover) = (self.place(), self.place(), self.model.mover());
        let (request, at) =
            (PathRequest { mover, ..PathRequest::new(here, there) }, Transform::from_translation(here.extend(0.0)));
        let Self { model, game, open, agents, sources, .. } = self;
        let agent = (Agent { size: Some(mover.size), max_speed: 20.0, ..default() }, at);
        match (model.dice.random_range(0..12), open.first().copied()) {
            (0..2, _) => model.edit(&mut game.grid_mut()),
            (2, Some(asker)) => _ = game.entity(asker).insert(request),
            (3, Some(asker)) => {
                open.remove(&asker);
                game.entity(asker).despawn();
            }
            (2..7, _) => _ = open.insert(game.spawn(request)),
            (7, _) => _ = game.entity(self.goal).insert(at),
            (8, _) => agents.push_back(game.spawn((agent, FollowFlow(self.goal)))),
            (9, _) => {
                // Half share a goal that moves.
                let order = if model.dice.random() { MoveTo::point(there) } else { MoveTo::entity(self.goal) };
                agents.push_back(game.spawn((agent, if model.dice.random() { order.partial() } else { order })));
            }
            (10, _) if !sources.is_empty() => _ = game.entity(sources[0]).insert(at),
            _ => sources.push_back(game.spawn((InfluenceSource::new(model.dice.random_range(-50.0..50.0)), at))),
        }
        // Up to eight sources are summed exactly.
        for (entities, most) in [(agents, 20), (sources, 8)] {
            entities.drain(..entities.len().saturating_sub(most)).for_each(|old| game.entity(old).despawn());
        }
    }

    /// To an agent, what can be broken is a wall until it has been.
    fn is_free(&self, agent: Entity) -> bool {
        let (mover, size) = (self.model.mover(), self.model.size);
        let tile = self.game.grid().mapping.tile_for(mover, self.game.at(agent));
        let body = |area: &IRect| IRect { min: area.min - size / 2, max: area.max + (size - 1) / 2 };
        let mut walls = self.model.obstacles.iter().filter(|(.., passage)| passage.open_to.is_empty());
        self.game.grid().is_open(mover, tile) && !walls.any(|(_, area, _)| body(area).contains(tile))
    }

    fn tick(&mut self) {
        let outside: Vec<_> = self.agents.iter().copied().filter(|agent| self.is_free(*agent)).collect();
        self.game.update();
        outside.iter().for_each(|agent| assert!(self.is_free(*agent), "{agent} is at {}", self.game.at(*agent)));

        let (found, failed) = (self.game.take_heard::<PathFound>(), self.game.take_heard::<PathFailed>());
        let answered = found.iter().map(|found| found.entity).chain(failed.iter().map(|failed| failed.entity));
        for asker in answered.filter(|asker| !self.agents.contains(asker)) {
            assert!(self.open.remove(&asker), "{asker} was answered twice, or after it was cancelled");
            let starts_open = |path: &&Path| self.game.grid().is_open(self.model.mover(), path.route.waypoints[0]);
            if let Some(path) = self.game.world().get::<Path>(asker).filter(starts_open) {
                self.model.oracle().walk(&path.route);
                self.paths_checked += 1;
            }
            self.game.entity(asker).despawn();
        }
        self.game.forget_heard();
    }

    fn compare_with_rebuild(&self) {
        let (world, grid, mover, bounds) = (self.game.world(), self.game.grid(), self.model.mover(), self.model.bounds);
        let (fresh_grid, fresh_components) = (self.model.rebuilt(grid), ChunkComponents::default());
        for chunk in grid.loaded_chunks() {
            let repaired = world.resource::<ChunkComponents>().in_chunk(grid, mover, chunk);
            assert_eq!(repaired, fresh_components.in_chunk(&fresh_grid, mover, chunk));
        }

        let mut fresh_field = FlowField::new(grid.mapping.tile_for(mover, self.game.at(self.goal)), mover);
        fresh_field.want_area(bounds);
        fresh_field.advance(&fresh_grid, &fresh_components, &mut Budget::unlimited());
        let mut fresh_map = InfluenceMap::default();
        for &source in &self.sources {
            let InfluenceSource { strength, range, .. } = *self.game.get(source);
            fresh_map.set_source(source, self.game.at(source), strength, range).unwrap();
        }
        let (field, map) =
            (world.resource::<FlowFields>().get(self.goal).unwrap(), world.resource::<InfluenceMaps>().get(default()));
        for tile in tiles(bounds) {
            assert_eq!(grid.cost(mover, tile), fresh_grid.cost(mover, tile), "{tile}");
            assert_eq!(field.distance(tile), fresh_field.distance(tile), "{tile}");
            assert_near(map.value(tile), fresh_map.value(tile));
        }
    }
}

#[test]
fn every_request_gets_one_right_answer_no_agent_enters_a_wall_and_all_equals_a_rebuild() {
    let checked = (0..rounds(16)).map(Soak::new).map(|mut soak| {
        soak.round();
        soak.paths_checked
    });
    let checked: u64 = checked.sum();
    assert!(checked > 300, "only {checked} paths were checked");
}

#[test]
#[ignore = "takes minutes; run it alone, since it measures the whole process"]
fn a_million_operations_in_one_game_leave_memory_flat() {
    let mut soak = Soak::new(rounds(4));
    let megabytes = (0..10).map(|_| {
        (0..rounds(100_000) / ROUND).for_each(|_| soak.round());
        memory_stats::memory_stats().unwrap().physical_mem as f64 / 1e6
    });
    let megabytes: Vec<_> = megabytes.collect();
    println!("{} paths checked; MB after each tenth: {megabytes:.1?}", soak.paths_checked);
    assert!(megabytes[9] < megabytes[1] * 1.1);
}
