//! Requests for paths: the queue, its priorities, and delivery.

mod backlog;
mod job;
mod plugin;
mod queue;

pub(crate) use self::job::{Asker, Delivery, Question, Topic, Urgency};
pub use self::{
    job::Purpose,
    plugin::{Path, PathFailed, PathFailure, PathFound, PathRequest, RequestsPlugin},
    queue::PathRequests,
};
