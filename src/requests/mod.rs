//! Requests for paths: the queue, its priorities, and delivery.

mod job;
mod plugin;
mod queue;

pub use self::plugin::RequestsPlugin;
pub use self::{
    plugin::{Path, PathFailed, PathFailure, PathFound, PathRequest},
    queue::PathRequests,
};
