//! Flow fields: for one goal, a distance and an arrow on every tile that is needed.

mod arrows;
mod corridor;
mod field;
mod fields;
mod growth;
mod passes;
mod plugin;
mod solver;

pub(crate) use self::{arrows::Heading, fields::Aim, plugin::track_goals};
pub use self::{
    field::FlowField,
    fields::FlowFields,
    plugin::{FlowGoal, FlowPlugin},
};
