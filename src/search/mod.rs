//! Routes: what is asked, the search that can be paused and resumed, and what it answers.

mod corridor;
mod destination;
mod driver;
mod ends;
mod engines;
mod finish;
mod goal;
mod heuristic;
mod jumps;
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
mod unreachable;

pub(crate) use self::ends::Barrier;
pub use self::{
    destination::{Destination, Place},
    driver::Search,
    goal::Goal,
    navigator::Navigator,
    query::{Heuristic, Method, RouteQuery, SearchOptions, Stride},
    route::{NoRoute, Route},
    trace::{SearchStats, TracedNode},
};
