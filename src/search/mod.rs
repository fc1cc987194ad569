//! Routes: what is asked, the search that can be paused and resumed, and what it answers.

mod barrier;
mod corridor;
mod destination;
mod driver;
mod edits;
mod engines;
mod fallback;
mod finish;
mod goal;
mod goal_area;
mod heuristic;
mod jumps;
mod marks;
mod navigator;
mod query;
mod range;
mod route;
mod run;
mod smooth;
mod strategy;
mod sweeps;
mod tiles;
mod trace;
mod trunk;
mod trunks;
mod unreachable;

pub(crate) use self::{barrier::Barrier, destination::goal_of, trunks::Trunks};
pub use self::{
    destination::{Destination, Place},
    driver::Search,
    goal::Goal,
    navigator::Navigator,
    query::{Heuristic, Method, RouteQuery, SearchOptions, Stride},
    route::{NoRoute, Route},
    trace::{SearchStats, TracedNode},
};
