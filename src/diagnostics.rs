//! Measures each tick, as Bevy diagnostics.

use bevy::{
    diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic},
    platform::time::Instant,
    prelude::*,
};

use crate::{
    components::ChunkComponents,
    flow::FlowFields,
    grid::NavGrid,
    influence::InfluenceMaps,
    plugin::has_resources,
    requests::{PathRequests, Purpose},
    schedule::{StampedeSystems, TickSchedule},
    steering::Crowd,
};

/// Records the queue, what the work went to, the time of each part of a tick and the memory held, for a game to
/// read from Bevy's `DiagnosticsStore`. Add it after [`StampedePlugins`](crate::StampedePlugins).
///
/// A part's time runs from its start to its end, and includes other systems that ran meanwhile.
#[derive(Default)]
pub struct StampedeDiagnosticsPlugin;

impl StampedeDiagnosticsPlugin {
    /// Requests without an answer.
    pub const QUEUE: DiagnosticPath = DiagnosticPath::const_new("stampede/queue");
    /// The ticks for which the oldest of them has waited.
    pub const LONGEST_WAIT: DiagnosticPath = DiagnosticPath::const_new("stampede/longest_wait");
    /// Agents.
    pub const AGENTS: DiagnosticPath = DiagnosticPath::const_new("stampede/agents");
    /// Units of work spent on searches.
    pub const SEARCH_WORK: DiagnosticPath = DiagnosticPath::const_new("stampede/search_work");
    /// Units of work spent on flow fields.
    pub const FLOW_WORK: DiagnosticPath = DiagnosticPath::const_new("stampede/flow_work");
    /// Units of work spent on building and repairing the hierarchy.
    pub const REPAIR_WORK: DiagnosticPath = DiagnosticPath::const_new("stampede/repair_work");
    /// What holds memory, and about how many MiB.
    pub const MEMORY: [(&str, DiagnosticPath); 6] = [
        ("Grid", DiagnosticPath::const_new("stampede/memory/grid")),
        ("Hierarchy", DiagnosticPath::const_new("stampede/memory/hierarchy")),
        ("Influence", DiagnosticPath::const_new("stampede/memory/influence")),
        ("Searches", DiagnosticPath::const_new("stampede/memory/searches")),
        ("Flow fields", DiagnosticPath::const_new("stampede/memory/flow")),
        ("Agents", DiagnosticPath::const_new("stampede/memory/agents")),
    ];

    /// The part of [`SEARCH_WORK`](Self::SEARCH_WORK) that went to one purpose.
    pub const fn search_work(purpose: Purpose) -> DiagnosticPath {
        DiagnosticPath::const_new(match purpose {
            Purpose::Request => "stampede/search_work/requests",
            Purpose::Order => "stampede/search_work/orders",
            Purpose::Replanning => "stampede/search_work/replanning",
            Purpose::Detour => "stampede/search_work/detours",
        })
    }

    /// Milliseconds spent in one part of the tick.
    pub const fn time(part: StampedeSystems) -> DiagnosticPath {
        DiagnosticPath::const_new(match part {
            StampedeSystems::Obstacles => "stampede/time/obstacles",
            StampedeSystems::Repair => "stampede/time/repair",
            StampedeSystems::Influence => "stampede/time/influence",
            StampedeSystems::Planning => "stampede/time/planning",
            StampedeSystems::Requests => "stampede/time/requests",
            StampedeSystems::Flow => "stampede/time/flow",
            StampedeSystems::Steering => "stampede/time/steering",
        })
    }
}

/// When the part that is running began.
#[derive(Resource)]
struct Began(Instant);

impl Plugin for StampedeDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        let Some(&TickSchedule(tick)) = app.world().get_resource() else {
            return warn!("nothing is measured: add `StampedePlugins` before the diagnostics or the panel");
        };
        let counts = [Self::QUEUE, Self::AGENTS, Self::SEARCH_WORK, Self::FLOW_WORK, Self::REPAIR_WORK];
        for path in counts.into_iter().chain(Purpose::ALL.map(Self::search_work)).chain([Self::LONGEST_WAIT]) {
            app.register_diagnostic(Diagnostic::new(path));
        }
        for (_, path) in Self::MEMORY {
            app.register_diagnostic(Diagnostic::new(path).with_suffix(" MiB"));
        }
        let begin = |mut began: ResMut<Began>| began.0 = Instant::now();
        app.insert_resource(Began(Instant::now())).add_systems(
            tick,
            (begin.before(StampedeSystems::Obstacles), count.after(StampedeSystems::Steering).run_if(has_resources)),
        );
        for (number, part) in StampedeSystems::ALL.into_iter().enumerate() {
            let lap = move |mut began: ResMut<Began>, mut diagnostics: Diagnostics| {
                let took = began.0.elapsed();
                began.0 = Instant::now();
                diagnostics.add_measurement(&Self::time(part), || took.as_secs_f64() * 1000.0);
            };
            let next = StampedeSystems::ALL.get(number + 1);
            app.register_diagnostic(Diagnostic::new(Self::time(part)).with_suffix(" ms"))
                .add_systems(tick, next.into_iter().fold(lap.after(part), |lap, next| lap.before(*next)));
        }
    }
}

fn count(
    mut diagnostics: Diagnostics,
    (grid, components, influence): (Res<NavGrid>, Res<ChunkComponents>, Res<InfluenceMaps>),
    (requests, fields, crowd): (Res<PathRequests>, Res<FlowFields>, Res<Crowd>),
) {
    type Paths = StampedeDiagnosticsPlugin;
    let counts = [
        (Paths::QUEUE, requests.len() as u64),
        (Paths::LONGEST_WAIT, requests.longest_wait()),
        (Paths::AGENTS, crowd.len() as u64),
        (Paths::SEARCH_WORK, requests.work()),
        (Paths::FLOW_WORK, fields.work()),
        (Paths::REPAIR_WORK, components.work()),
    ];
    for (path, count) in counts.into_iter().chain(Purpose::ALL.map(|it| (Paths::search_work(it), requests.work_on(it))))
    {
        diagnostics.add_measurement(&path, || count as f64);
    }
    let bytes =
        [grid.memory(), components.memory(), influence.memory(), requests.memory(), fields.memory(), crowd.memory()];
    for ((_, path), bytes) in Paths::MEMORY.iter().zip(bytes) {
        diagnostics.add_measurement(path, || bytes as f64 / f64::from(1 << 20));
    }
}
