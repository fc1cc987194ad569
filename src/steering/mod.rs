//! Agents: following a path or a field, keeping apart, and arriving.

mod agent;
mod body;
mod cells;
mod contact;
mod course;
mod crowd;
mod edits;
mod events;
mod follow;
mod frame;
mod orders;
mod planning;
mod plugin;
mod progress;
mod ranks;
mod sorting;
mod step;
mod stride;
mod think;
mod troop;
mod unrest;
mod walls;
mod watch;

pub(crate) use self::plugin::SteeringPlugin;
pub use self::{
    agent::{Agent, AgentMotion, AgentStatus},
    course::Course,
    crowd::Crowd,
    events::{Arrived, LinkReached, MoveFailed, Obstructed},
    orders::{FollowFlow, KeepDistance, MoveTo},
};
