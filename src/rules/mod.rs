//! What is open to whom, which steps are allowed, and what they cost.

mod moves;
mod profile;
mod toll;

pub use moves::Moves;
pub(crate) use moves::{Dir, Dirs};
pub use profile::{InvalidCostError, Mover, Profile, ProfileId, Terrain};
pub(crate) use toll::{Toll, TollField, Tolls};
