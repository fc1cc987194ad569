//! The demo. It uses the crate's public API alone.

mod brush;
mod camera;
mod draw;
mod landscape;
mod menu;
mod scenes;
mod timing;

use std::{path::PathBuf, process::ExitCode};

use bevy::{diagnostic::FrameTimeDiagnosticsPlugin, prelude::*, winit::WinitPlugin};
use bevy_stampede::{
    maps::LetterMap,
    panel::{PanelPlugin, bevy_egui::EguiPlugin},
    prelude::*,
};
use clap::Parser;

use self::{landscape::Landscape, scenes::Scene};

/// Watch bevy_stampede find routes, move swarms and draw fronts.
#[derive(Parser, Resource)]
#[command(name = "stampede", version)]
struct Args {
    /// The scene to open
    #[arg(long, value_enum, default_value_t)]
    scene: Scene,
    /// The seed of the world
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many agents: in a big attack (lakes), on the field (flow), in each group (influence), or in all (stampede)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    agents: Option<u32>,
    /// A Moving AI map to use in place of generated land, in lakes, race, flow and stampede
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Draw so many frames with no window, and print how long they took
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    time_frames: Option<u32>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let map = args.map.as_ref().map(LetterMap::read).transpose().map_err(|error| error.to_string());
    let landscape = match map.and_then(|map| Landscape::new(args.seed, map)) {
        Ok(landscape) => landscape,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    };
    let window = Window { title: "bevy_stampede".into(), resolution: (1280, 720).into(), ..default() };
    let mut app = App::new();
    let plugins = DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() });
    match args.time_frames {
        Some(frames) => app.add_plugins((plugins.disable::<WinitPlugin>(), timing::plugin(frames as usize))),
        None => app.add_plugins(plugins),
    };
    app.add_plugins((
        EguiPlugin::default(),
        StampedePlugins::default(),
        PanelPlugin,
        FrameTimeDiagnosticsPlugin::default(),
    ))
    .insert_resource(landscape)
    .insert_state(args.scene)
    .add_plugins((camera::plugin, brush::plugin, draw::plugin, menu::plugin, scenes::plugin));
    if app.insert_resource(args).run().is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
