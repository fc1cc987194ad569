//! A headless game, and what a player would notice of it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use bevy::{
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    ecs::{entity::EntityHashMap, schedule::SingleThreadedExecutor},
    prelude::*,
    time::TimeUpdateStrategy,
};
use bevy_stampede::{diagnostics::StampedeDiagnosticsPlugin as Measures, prelude::*};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub const TICKS_A_SECOND: u32 = 60;

pub struct Session {
    app: App,
    pub dice: Xoshiro256PlusPlus,
    pub scale: u32,
    /// In milliseconds.
    ticks: Vec<f64>,
    /// The sum and the peak of each of the crate's diagnostics.
    measures: BTreeMap<String, [f64; 2]>,
    /// For how many ticks each agent has been waiting for a route, and the most that any has.
    waiting: EntityHashMap<u32>,
    longest_stand: u32,
}

impl Session {
    pub fn new(seed: u64, scale: u32) -> Self {
        let mut app = App::new();
        let one_thread = TaskPoolPlugin { task_pool_options: TaskPoolOptions::with_num_threads(1) };
        app.add_plugins((MinimalPlugins.set(one_thread), StampedePlugins::default(), Measures))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / TICKS_A_SECOND));
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
        app.finish();
        Self {
            app,
            dice: Xoshiro256PlusPlus::seed_from_u64(seed),
            scale,
            ticks: Vec::new(),
            measures: default(),
            waiting: default(),
            longest_stand: 0,
        }
    }

    /// A square from the origin, whose area follows the scale.
    pub fn square(&self, usual_side: i32) -> IRect {
        let side = (usual_side as f32 * (self.scale as f32).sqrt()) as i32;
        IRect::new(0, 0, side - 1, side - 1)
    }

    pub fn tile(&mut self, area: IRect) -> IVec2 {
        ivec2(self.dice.random_range(area.min.x..=area.max.x), self.dice.random_range(area.min.y..=area.max.y))
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.dice.random_range(0..items.len())]
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn grid(&mut self) -> Mut<'_, NavGrid> {
        self.world().resource_mut()
    }

    pub fn spawn(&mut self, tile: IVec2, bundle: impl Bundle) -> Entity {
        self.world().spawn((Transform::from_translation(center(tile).extend(0.0)), bundle)).id()
    }

    pub fn place(&self, entity: Entity) -> Vec2 {
        self.app.world().get::<Transform>(entity).map_or(Vec2::NAN, |transform| transform.translation.xy())
    }

    pub fn status(&self, agent: Entity) -> AgentStatus {
        self.app.world().get(agent).copied().unwrap_or_default()
    }

    /// Ends the loading screen.
    pub fn load(&mut self, movers: &[Mover]) {
        self.app.update();
        self.world().resource_scope(|world, mut components: Mut<ChunkComponents>| {
            movers.iter().for_each(|mover| components.prepare(world.resource(), *mover));
        });
        self.app.update();
    }

    /// What the game does in each tick is not timed.
    pub fn play(&mut self, seconds: u32, mut act: impl FnMut(&mut Self, u32)) {
        for tick in 0..seconds * TICKS_A_SECOND {
            act(self, tick);
            let began = Instant::now();
            self.app.update();
            self.ticks.push(began.elapsed().as_secs_f64() * 1000.0);
            for diagnostic in self.app.world().resource::<DiagnosticsStore>().iter() {
                let ([sum, peak], value) = (
                    self.measures.entry(diagnostic.path().to_string()).or_default(),
                    diagnostic.value().unwrap_or(0.0),
                );
                (*sum, *peak) = (*sum + value, peak.max(value));
            }

            let world = self.app.world_mut();
            let mut statuses = world.query::<(Entity, &AgentStatus)>();
            let waiting = statuses.iter(world).filter(|(_, status)| **status == AgentStatus::Waiting);
            self.waiting = waiting.map(|(agent, _)| (agent, self.waiting.get(&agent).unwrap_or(&0) + 1)).collect();
            self.longest_stand = self.waiting.values().copied().fold(self.longest_stand, u32::max);
        }
    }

    /// The mean and the peak of each diagnostic.
    pub fn details(&self) -> impl Iterator<Item = String> {
        self.measures
            .iter()
            .map(|(path, [sum, peak])| format!("{path:40} {:12.2} {peak:12.2}", sum / self.ticks.len() as f64))
    }

    pub fn figures(&mut self) -> [String; 7] {
        self.ticks.sort_by(f64::total_cmp);
        let (count, millis) = (self.ticks.len(), |time: f64| format!("{time:.1} ms"));
        let read = |path: &DiagnosticPath| self.measures[path.as_str()];
        [
            read(&Measures::AGENTS)[1].to_string(),
            millis(self.ticks.iter().sum::<f64>() / count as f64),
            millis(read(&Measures::time(StampedeSystems::Steering))[0] / count as f64),
            millis(self.ticks[count * 99 / 100]),
            millis(self.ticks[count - 1]),
            format!("{:.2} s", self.longest_stand as f32 / TICKS_A_SECOND as f32),
            format!("{:.0} MiB", Measures::MEMORY.iter().map(|(_, path)| read(path)[1]).sum::<f64>()),
        ]
    }
}

pub fn center(tile: IVec2) -> Vec2 {
    tile.as_vec2() + 0.5
}

pub fn around(tile: IVec2, reach: i32) -> IRect {
    IRect::from_corners(tile - reach, tile + reach)
}
