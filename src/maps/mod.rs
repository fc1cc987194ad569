//! Map files and generated worlds.
//!
//! Reads the Moving AI `.map` and `.scen` formats, and the dynamic scenarios of the Grid-based
//! Path Planning Competition. Line ends, a byte-order mark, spaces or tabs and blank lines change
//! nothing.

mod lakes;
mod letters;
mod lines;
mod scenario;

pub use self::{
    lakes::Lakes,
    letters::LetterMap,
    lines::MapError,
    scenario::{Scenario, ScenarioStep},
};
