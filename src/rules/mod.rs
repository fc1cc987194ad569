//! What is open to whom, which steps are allowed, and what they cost.

mod moves;
mod profile;

pub use moves::Moves;
pub(crate) use moves::{Dir, Dirs};
pub use profile::{InvalidCostError, Mover, Profile, ProfileId, Terrain};
