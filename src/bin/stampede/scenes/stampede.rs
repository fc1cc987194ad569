//! A hundred thousand agents pour round lakes and through passes.

use bevy::{
    diagnostic::{DiagnosticsStore, FrameTimeDiagnosticsPlugin},
    prelude::*,
};
use bevy_stampede::{diagnostics::StampedeDiagnosticsPlugin, panel::bevy_egui::egui, prelude::*};

use super::{Scene, Stage, brush, flow::Herd};
use crate::{
    brush::Tool,
    draw::{Figure, Tint},
    landscape::{ROCK, center},
    menu,
};

const WORLD: IRect = IRect { min: ivec2(-1024, -768), max: ivec2(1023, 767) };

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Stampede), setup);
    menu::add_controls(app, Scene::Stampede, controls);
}

fn setup(mut stage: Stage) {
    let (world, to, home) = if let Some(area) = stage.land.paste_map(&mut stage.grid, IVec2::ZERO) {
        (area, Destination::from(center(stage.land.mainland(&stage.grid, area)[0])).within(12.0), area)
    } else {
        let mut lakes = stage.land.lakes(Some(vec2(130.0, 200.0)));
        lakes.forests = false;
        lakes.generate(&mut stage.grid, WORLD);
        [-380, 420].into_iter().for_each(|x| raise_ridge(&mut stage.grid, x));
        let east = Rect { min: vec2(WORLD.max.x as f32 - 8.0, WORLD.min.y as f32), max: WORLD.max.as_vec2() };
        (WORLD, east.into(), IRect { max: ivec2(WORLD.min.x + 200, WORLD.max.y), ..WORLD })
    };
    let goal = stage.commands.spawn(FlowGoal { area: Some(world.as_rect()), ..FlowGoal::at(to) }).id();
    let agent = Agent { max_speed: 22.0, acceleration: 150.0, ..default() };
    let figure = Figure { least_pixels: 1.6, ..Figure::biter(Tint::Orange) };
    let pasture = IRect { max: home.max.max(world.center()), ..home };
    stage.commands.insert_resource(Herd {
        goal,
        count: stage.args.agents.unwrap_or(100_000),
        pasture,
        home,
        rescues: true,
        agent,
        figure,
    });
    stage.present(world, &[], brush(Tool::Point, 8), 200_000);
    // The whole field within a few frames.
    stage.commands.insert_resource(StampedeSettings { flow_budget: 1_000_000, ..default() });
}

/// A winding ridge from south to north, with passes.
fn raise_ridge(grid: &mut NavGrid, x: i32) {
    for y in WORLD.min.y..=WORLD.max.y {
        let along = (y + x) as f32;
        let (middle, half) = (
            x + (40.0 * (along / 130.0).sin() + 9.0 * (along / 31.0).sin()) as i32,
            (22.0 * (along / 62.0).sin().abs() - 5.0) as i32,
        );
        let tiles = (middle - half..middle + half).map(|x| ivec2(x, y));
        tiles
            .filter(|tile| grid.terrain(*tile) == Terrain::LAND)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|tile| grid.set(tile, ROCK));
    }
}

fn controls(InMut(ui): InMut<egui::Ui>, mut herd: ResMut<Herd>, diagnostics: Res<DiagnosticsStore>) {
    ui.add(
        egui::Slider::new(&mut herd.count, 1000..=1_000_000)
            .logarithmic(true)
            .clamping(egui::SliderClamping::Edits)
            .text("agents"),
    );
    let millis = |path| diagnostics.get(&path).and_then(|diagnostic| diagnostic.smoothed()).unwrap_or(0.0);
    let (steering, frame) = (
        millis(StampedeDiagnosticsPlugin::time(StampedeSystems::Steering)),
        millis(FrameTimeDiagnosticsPlugin::FRAME_TIME),
    );
    ui.label(format!("Steering takes {steering:.1} of {frame:.0} ms a frame."));
}
