//! Small worlds, and a headless `App` with manual time.

use std::{num::NonZeroU32, time::Duration};

use bevy::{ecs::schedule::SingleThreadedExecutor, prelude::*, time::TimeUpdateStrategy};
use bevy_stampede::{prelude::*, requests::Purpose};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

pub type Dice = Xoshiro256PlusPlus;

pub const SWAMP: Terrain = Terrain(3);
pub const ROAD: Terrain = Terrain(4);
pub const ONE: Mover = Mover { profile: ProfileId::DEFAULT, size: 1 };

pub fn dice(seed: u64) -> Dice {
    Dice::seed_from_u64(seed)
}

/// How many times a seeded test runs: `usual`, times the environment's `STAMPEDE_SOAK`.
pub fn rounds(usual: u64) -> u64 {
    let soak = std::env::var("STAMPEDE_SOAK").map_or(1, |times| times.parse::<NonZeroU32>().unwrap().get());
    usual * u64::from(soak)
}

/// Land from (0, 0), on which swamp costs 10.
pub fn plain(width: i32, height: i32) -> NavGrid {
    let mut grid = NavGrid::default();
    grid.set_profile(ProfileId::DEFAULT, Profile::default().with_cost(SWAMP, 10.0).unwrap());
    grid.fill(IRect::new(0, 0, width - 1, height - 1), Terrain::LAND);
    grid
}

/// A world drawn from its row 0 on: `#` is water and `~` swamp.
pub fn drawn(rows: &[&str]) -> NavGrid {
    let mut grid = plain(rows[0].len() as i32, rows.len() as i32);
    for (y, row) in rows.iter().enumerate() {
        for (x, letter) in row.chars().enumerate().filter(|(_, letter)| "#~".contains(*letter)) {
            grid.set(ivec2(x as i32, y as i32), if letter == '#' { Terrain::WATER } else { SWAMP });
        }
    }
    grid
}

pub fn find(grid: &NavGrid, query: RouteQuery) -> Result<Route, NoRoute> {
    Search::default().find(grid, &ChunkComponents::default(), query)
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32) {
    assert!((found - expected).abs() <= 1e-3 + expected.abs() * 1e-5, "found {found}, expected {expected}");
}

pub fn center(x: i32, y: i32) -> Vec2 {
    ivec2(x, y).as_vec2() + 0.5
}

pub fn on_tile(x: i32, y: i32) -> Transform {
    at(center(x, y))
}

pub fn at(position: Vec2) -> Transform {
    Transform::from_translation(position.extend(0.0))
}

/// The centres of a rectangle's tiles.
pub fn centers(area: IRect) -> impl Iterator<Item = Vec2> {
    crate::model::tiles(area).map(|tile| center(tile.x, tile.y))
}

/// Land that a wall parts from top to bottom, but for some doors of one thickness.
pub fn with_doors(width: i32, height: i32, doors: &[IRect]) -> NavGrid {
    let mut grid = plain(width, height);
    grid.fill(IRect::new(doors[0].min.x, 0, doors[0].max.x, height - 1), Terrain::WATER);
    doors.iter().for_each(|door| grid.fill(*door, Terrain::LAND));
    grid
}

pub fn least_gap(places: &[Vec2]) -> f32 {
    let gaps = places.iter().enumerate().flat_map(|(n, a)| places[..n].iter().map(|b| a.distance(*b)));
    gaps.fold(f32::INFINITY, f32::min)
}

/// The events of one type that have been triggered.
#[derive(Resource)]
struct Heard<E>(Vec<E>);

/// A game that runs at 60 ticks a second.
#[derive(Deref, DerefMut)]
pub struct Game(App);

impl Game {
    pub fn new(grid: NavGrid) -> Self {
        Self::with(grid, StampedePlugins::default(), TaskPoolPlugin::default())
    }

    pub fn with(grid: NavGrid, plugins: StampedePlugins, pool: TaskPoolPlugin) -> Self {
        Self::in_app(App::new(), grid, plugins, pool)
    }

    pub fn in_app(mut app: App, grid: NavGrid, plugins: StampedePlugins, pool: TaskPoolPlugin) -> Self {
        app.add_plugins((MinimalPlugins.set(pool), plugins)).insert_resource(grid);
        let mut game = Self(app);
        game.set_tick(Duration::from_secs(1) / 60);
        game.listen::<Arrived>().listen::<MoveFailed>().listen::<LinkReached>().listen::<Obstructed>();
        game.listen::<PathFound>().listen::<PathFailed>().listen::<Stuck>();
        // The first tick has no length.
        game.update();
        game
    }

    fn listen<E: Event + Clone>(&mut self) -> &mut Self {
        self.insert_resource(Heard::<E>(Vec::new()));
        self.add_observer(|event: On<E>, mut heard: ResMut<Heard<E>>| heard.0.push(event.event().clone()));
        self
    }

    pub fn heard<E: Event>(&self) -> &[E] {
        &self.world().resource::<Heard<E>>().0
    }

    /// What `pick` takes from each event of a type.
    pub fn told<E: Event, T>(&self, pick: impl Fn(&E) -> T) -> Vec<T> {
        self.heard().iter().map(pick).collect()
    }

    /// Runs every system on the test's own thread, whose log and allocations are kept apart.
    pub fn on_this_thread(mut self) -> Self {
        self.edit_schedule(PostUpdate, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
        self
    }

    pub fn take_heard<E: Event>(&mut self) -> Vec<E> {
        std::mem::take(&mut self.world_mut().resource_mut::<Heard<E>>().0)
    }

    /// Drops the events of agents, which pile up in a long game.
    pub fn forget_heard(&mut self) {
        _ = (self.take_heard::<Arrived>(), self.take_heard::<MoveFailed>());
        _ = (self.take_heard::<LinkReached>(), self.take_heard::<Obstructed>(), self.take_heard::<Stuck>());
    }

    pub fn set_tick(&mut self, length: Duration) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(length));
    }

    pub fn grid(&self) -> &NavGrid {
        self.world().resource()
    }

    pub fn grid_mut(&mut self) -> Mut<'_, NavGrid> {
        self.world_mut().resource_mut()
    }

    pub fn settings(&mut self) -> Mut<'_, StampedeSettings> {
        self.world_mut().resource_mut()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    pub fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    #[track_caller]
    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.world().get(entity).unwrap()
    }

    pub fn has<C: Component>(&self, entity: Entity) -> bool {
        self.world().entity(entity).contains::<C>()
    }

    pub fn at(&self, entity: Entity) -> Vec2 {
        self.grid().mapping.position(self.get::<Transform>(entity).translation)
    }

    pub fn tile(&self, entity: Entity) -> IVec2 {
        self.grid().mapping.tile_at(self.at(entity))
    }

    pub fn status(&self, entity: Entity) -> AgentStatus {
        *self.get(entity)
    }

    /// Whether any search ran in the last tick.
    pub fn has_searched(&self) -> bool {
        self.world().resource::<PathRequests>().work() > 0
    }

    pub fn places(&self, agents: &[Entity]) -> Vec<Vec2> {
        agents.iter().map(|agent| self.at(*agent)).collect()
    }

    pub fn requests(&self) -> &PathRequests {
        self.world().resource()
    }

    pub fn prepare(&mut self, mover: Mover) {
        self.world_mut()
            .resource_scope(|world, mut graph: Mut<ChunkComponents>| graph.prepare(world.resource(), mover));
    }

    /// Runs until all are on their way or have failed, and returns the work of the searches.
    #[track_caller]
    pub fn plan(&mut self, agents: &[Entity], most: u32) -> u64 {
        let mut work = 0;
        self.run_until(most, |game| {
            work += game.requests().work() - game.requests().work_on(Purpose::Detour);
            agents.iter().all(|agent| !matches!(game.status(*agent), AgentStatus::Waiting | AgentStatus::Idle))
        });
        work
    }

    pub fn army(&mut self, agent: Agent, places: impl IntoIterator<Item = Vec2>) -> Vec<Entity> {
        places.into_iter().map(|place| self.spawn((agent, at(place)))).collect()
    }

    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.update());
    }

    /// Runs until `done`, and returns how many ticks that took.
    #[track_caller]
    pub fn run_until(&mut self, most: u32, mut done: impl FnMut(&mut Self) -> bool) -> u32 {
        let ticks = (1..=most).find(|_| {
            self.update();
            done(self)
        });
        assert!(ticks.is_some(), "not done after {most} ticks");
        ticks.unwrap_or(most)
    }

    /// Runs until all have arrived. No centre may ever be in a closed tile.
    #[track_caller]
    pub fn arrive(&mut self, agents: &[Entity], most: u32) -> u32 {
        self.run_until(most, |game| {
            for &agent in agents {
                assert!(
                    game.grid().is_open(game.get::<Agent>(agent).profile.into(), game.tile(agent)),
                    "in a wall at {}",
                    game.at(agent)
                );
            }
            agents.iter().all(|agent| game.status(*agent) == AgentStatus::Arrived)
        })
    }
}
