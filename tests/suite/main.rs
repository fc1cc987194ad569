//! Tests through the public API. They are one program, since each would link Bevy anew.

mod agents;
mod arrival;
mod budget;
mod components;
mod crowds;
mod flow;
mod game_worlds;
mod grid;
mod harness;
mod hierarchy;
mod hostile;
mod influence;
mod lifecycle;
mod lockstep;
mod maps;
mod meetings;
mod memory;
mod mirror;
mod model;
mod motion;
mod properties;
mod reflection;
mod replanning;
mod requests;
mod rooms;
mod routes;
#[cfg(feature = "test_scenes")]
mod scenes;
mod sharing;
mod soak;
mod spaces;
#[cfg(feature = "demo_tiled")]
mod tiled;
#[cfg(feature = "tilemap")]
mod tilemap;
mod warnings;
