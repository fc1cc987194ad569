//! The hierarchy of HPA*: portals between clusters of tiles, the true costs across each cluster, and
//! the abstract search over them.
//!
//! A cluster is a chunk or, on the second level, a group of chunks. It is worked out when a search
//! first needs it, and dropped by an edit.

mod bills;
mod cache;
mod cluster;
mod ends;
mod labels;
mod portals;
mod search;

pub(crate) use self::{
    cache::Clusters,
    search::{AbstractSearch, Waypoint},
};
