//! Draws the world in bulk: terrain as textures, and all that stands on it as instances.

mod figures;
mod terrain;

use bevy::prelude::*;

pub use self::{
    figures::{Figure, Shape, Tint},
    terrain::SquareTiles,
};

pub fn plugin(app: &mut App) {
    app.add_plugins((terrain::plugin, figures::plugin));
}
