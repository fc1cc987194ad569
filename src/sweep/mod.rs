//! Distances on ground of any cost, by fast sweeping. Routes, portal costs, ranges and flow fields all use it.
//!
//! The [kernel] solves one chunk. A [`Wavefront`] carries distances from chunk to chunk, into an
//! [`IntegrationField`].

mod border;
mod integration;
mod kernel;
mod scale;
mod wavefront;

pub(crate) use self::{
    integration::{BLANK, ChunkDistances, IntegrationField, Onward, Page},
    kernel::{ChunkCosts, Direction, solve_alone},
    scale::{FAR, Scale},
    wavefront::Wavefront,
};
