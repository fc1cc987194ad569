//! Tests through the public API. They are one program, since each would link Bevy anew.

mod agents;
mod arrival;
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
mod mirror;
mod model;
mod motion;
mod properties;
mod reflection;
mod requests;
mod rooms;
mod routes;
#[cfg(feature = "test_scenes")]
mod scenes;
mod soak;
mod spaces;
#[cfg(feature = "demo_tiled")]
mod tiled;
#[cfg(feature = "tilemap")]
mod tilemap;
mod warnings;
