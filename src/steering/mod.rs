//! Agents: following a path or a field, keeping apart, and arriving.

mod agent;
mod batch;
mod body;
mod cells;
mod course;
mod crowd;
mod decision;
mod edits;
mod events;
mod follow;
mod frame;
mod orders;
mod planning;
mod plugin;
mod progress;
mod ranks;
mod separation;
mod sleep;
mod sorting;
mod step;
mod stride;
mod walls;
mod watch;

pub use self::plugin::SteeringPlugin;
pub use self::{
    agent::{Agent, AgentMotion, AgentStatus},
    course::Course,
    crowd::Crowd,
    events::{Arrived, LinkReached, MoveFailed, Obstructed},
    orders::{FlowFollowers, FollowFlow, KeepDistance, MoveTo},
};
