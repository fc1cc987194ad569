//! Tests through the public API. They are one program, since each would link Bevy anew.

mod agents;
mod components;
mod crowds;
mod flow;
mod grid;
mod harness;
mod hostile;
mod influence;
mod lifecycle;
mod maps;
mod model;
mod properties;
mod reflection;
mod requests;
mod routes;
mod soak;
mod spaces;
#[cfg(feature = "tilemap")]
mod tilemap;
mod warnings;
