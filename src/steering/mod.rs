//! Agents: following a path or a field, keeping apart, and arriving.
//!
//! A tick has five stages, each in the module of its name: orders, decide, avoid, movement and report. The three in the
//! middle work on the [`Crowd`] alone, in short steps.

mod agent;
mod avoid;
mod crowd;
mod decide;
mod events;
mod lanes;
mod movement;
mod neighbours;
mod orders;
mod plugin;
mod report;
mod step;

pub use self::{
    agent::{Agent, AgentMotion, AgentStatus, Arrival},
    crowd::{Course, Crowd},
    events::{Arrived, LinkReached, MoveFailed, Obstructed, Stuck},
    orders::{FlowFollowers, FollowFlow, FollowRoute, KeepDistance, MoveTo, Steer},
    plugin::SteeringPlugin,
};
