//! Requests for paths: the queue, its priorities, and delivery.

mod job;
mod plugin;
mod queue;

pub(crate) use self::job::{Asker, Delivery};
pub use self::plugin::RequestsPlugin;
pub use self::{
    plugin::{Path, PathFailed, PathFailure, PathFound, PathRequest},
    queue::PathRequests,
};
