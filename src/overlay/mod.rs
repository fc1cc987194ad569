//! Draws what the crate knows over any game, 2D or 3D. Needs the `overlay` feature.
//!
//! ```no_run
//! # use bevy::prelude::*;
//! use bevy_stampede::{overlay::*, prelude::*};
//!
//! App::new()
//!     .add_plugins((DefaultPlugins, StampedePlugins::default(), OverlayPlugin))
//!     .insert_resource(Overlays::showing([Layer::Paths, Layer::Components]))
//!     .run();
//! ```
//!
//! Everything is drawn with gizmos, and costs in proportion to the screen and not to the world. A
//! layer that is off costs nothing.

mod agents;
mod fields;
mod layers;
mod pen;
mod searches;
mod view;
mod world;

use bevy::{camera::CameraUpdateSystems, gizmos::GizmoMeshSystems, prelude::*};

#[cfg(feature = "panel")]
pub(crate) use self::agents::status_color;
pub(crate) use self::view::ScreenView;
pub use self::{
    layers::{Layer, Overlays, palette},
    searches::ShownSearch,
    view::OverlayCamera,
};
use crate::plugin::has_resources;

/// Draws the layers that [`Overlays`] has switched on.
#[derive(Default)]
pub struct OverlayPlugin;

impl Plugin for OverlayPlugin {
    fn build(&self, app: &mut App) {
        let any_of = |layers: &'static [Layer]| {
            move |overlays: Res<Overlays>| layers.iter().any(|layer| overlays.is_shown(*layer))
        };
        let draw = (
            world::draw_chunks.run_if(any_of(&[Layer::Chunks])),
            world::draw_components.run_if(any_of(&[Layer::Components, Layer::Graph])),
            world::draw_repairs.run_if(any_of(&[Layer::Repairs])),
            world::draw_obstacles.run_if(any_of(&[Layer::Obstacles])),
            fields::draw_distance.run_if(any_of(&[Layer::Distance])),
            fields::draw_influence.run_if(any_of(&[Layer::Influence, Layer::Fronts])),
            fields::draw_arrows.run_if(any_of(&[Layer::Arrows])),
            agents::draw_trails.run_if(any_of(&[Layer::Trails])),
            searches::draw_searches.run_if(any_of(&searches::LAYERS)),
            agents::draw_paths.run_if(any_of(&[Layer::Paths])),
            agents::draw_status.run_if(any_of(&[Layer::Status])),
            agents::draw_selected.run_if(|overlays: Res<Overlays>| overlays.selected.is_some()),
        );
        pen::add_groups(app);
        app.init_resource::<Overlays>()
            .init_resource::<ScreenView>()
            .init_resource::<searches::Replays>()
            .add_observer(searches::note_request)
            .register_type::<(Overlays, OverlayCamera, ShownSearch)>()
            .add_systems(
                PostUpdate,
                (searches::replay, view::look, draw.chain().run_if(|view: Res<ScreenView>| view.is_valid()))
                    .chain()
                    .run_if(has_resources)
                    .after(TransformSystems::Propagate)
                    .after(CameraUpdateSystems)
                    .before(GizmoMeshSystems),
            );
    }
}
