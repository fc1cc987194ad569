//! Flow fields: for one goal, a distance and an arrow on every tile that is needed.

mod arrows;
mod field;
mod fields;
mod plugin;
mod scout;
mod sheet;
mod solver;
mod wave;

pub(crate) use self::{
    arrows::Heading,
    plugin::{FlowPlugin, track_goals},
};
pub use self::{field::FlowField, fields::FlowFields, plugin::FlowGoal};
