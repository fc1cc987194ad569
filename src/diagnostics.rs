//! Measures each tick, as Bevy diagnostics.

use bevy::{
    diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic},
    platform::time::Instant,
    prelude::*,
};

use crate::{
    flow::FlowFields,
    requests::PathRequests,
    schedule::{StampedeSystems, TickSchedule},
    steering::Crowd,
};

/// Records the queue's length, the work done and the time of each part of a tick, for a game to
/// read from Bevy's `DiagnosticsStore`. Add it after [`StampedePlugins`](crate::StampedePlugins).
///
/// A part's time runs from its start to its end, and includes other systems that ran meanwhile.
#[derive(Default)]
pub struct StampedeDiagnosticsPlugin;

impl StampedeDiagnosticsPlugin {
    /// Requests without an answer.
    pub const QUEUE: DiagnosticPath = DiagnosticPath::const_new("stampede/queue");
    /// Agents.
    pub const AGENTS: DiagnosticPath = DiagnosticPath::const_new("stampede/agents");
    /// Units of work spent on searches.
    pub const SEARCH_WORK: DiagnosticPath = DiagnosticPath::const_new("stampede/search_work");
    /// Units of work spent on flow fields.
    pub const FLOW_WORK: DiagnosticPath = DiagnosticPath::const_new("stampede/flow_work");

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
        for path in [Self::QUEUE, Self::AGENTS, Self::SEARCH_WORK, Self::FLOW_WORK] {
            app.register_diagnostic(Diagnostic::new(path));
        }
        let begin = |mut began: ResMut<Began>| began.0 = Instant::now();
        app.insert_resource(Began(Instant::now()))
            .add_systems(tick, (begin.before(StampedeSystems::Obstacles), count.after(StampedeSystems::Steering)));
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
    requests: If<Res<PathRequests>>,
    fields: If<Res<FlowFields>>,
    crowd: If<Res<Crowd>>,
) {
    diagnostics.add_measurement(&StampedeDiagnosticsPlugin::QUEUE, || requests.len() as f64);
    diagnostics.add_measurement(&StampedeDiagnosticsPlugin::AGENTS, || crowd.len() as f64);
    diagnostics.add_measurement(&StampedeDiagnosticsPlugin::SEARCH_WORK, || requests.work() as f64);
    diagnostics.add_measurement(&StampedeDiagnosticsPlugin::FLOW_WORK, || fields.work() as f64);
}
