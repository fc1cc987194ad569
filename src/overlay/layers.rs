//! The layers, their colours, and which are on.

use bevy::prelude::*;

use crate::{influence::InfluenceId, rules::Mover};

/// The overlays' colours: those of Okabe and Ito, which people with any common colour blindness can tell apart.
pub mod palette {
    use bevy::color::Color;

    /// Orange.
    pub const ORANGE: Color = Color::srgb_u8(230, 159, 0);
    /// Sky blue.
    pub const SKY: Color = Color::srgb_u8(86, 180, 233);
    /// Bluish green.
    pub const GREEN: Color = Color::srgb_u8(0, 158, 115);
    /// Yellow.
    pub const YELLOW: Color = Color::srgb_u8(240, 228, 66);
    /// Blue.
    pub const BLUE: Color = Color::srgb_u8(0, 114, 178);
    /// Vermilion.
    pub const VERMILION: Color = Color::srgb_u8(213, 94, 0);
    /// Reddish purple.
    pub const PURPLE: Color = Color::srgb_u8(204, 121, 167);
    /// Grey.
    pub const GREY: Color = Color::srgb_u8(170, 170, 170);
}

/// Something that can be drawn. [`legend`](Self::legend) says what each shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Reflect)]
#[expect(missing_docs, reason = "the legend describes each")]
#[non_exhaustive]
pub enum Layer {
    Chunks,
    Components,
    Repairs,
    Obstacles,
    Graph,
    AbstractNodes,
    Open,
    Closed,
    Paths,
    Arrows,
    Distance,
    Influence,
    Fronts,
    Trails,
    Status,
}

impl Layer {
    /// Every layer.
    pub const ALL: [Self; 15] = {
        use Layer::*;
        [
            Chunks,
            Components,
            Repairs,
            Obstacles,
            Graph,
            AbstractNodes,
            Open,
            Closed,
            Paths,
            Arrows,
            Distance,
            Influence,
            Fronts,
            Trails,
            Status,
        ]
    };

    /// Its name, what it shows, and its colours.
    pub const fn legend(self) -> (&'static str, &'static str, &'static [Color]) {
        use palette::*;
        match self {
            Self::Chunks => ("Chunks", "The borders of the 32×32 chunks that are loaded.", &[GREY]),
            Self::Components => (
                "Components",
                "Each piece of a chunk that walls and water leave connected, in a colour of its own.",
                &[ORANGE, SKY, GREEN, YELLOW, PURPLE],
            ),
            Self::Repairs => ("Just repaired", "Chunks flash when an edit has them relabelled.", &[YELLOW]),
            Self::Obstacles => (
                "Obstacles and links",
                "Tiles that obstacles close, those that can be passed or broken, and links.",
                &[VERMILION, ORANGE, PURPLE],
            ),
            Self::Graph => (
                "Abstract edges",
                "The portals between chunks and, from near, the edges between them: what the abstract search sees.",
                &[BLUE],
            ),
            Self::AbstractNodes => {
                ("Abstract nodes", "Portals that a search has reached, backward from its goal.", &[SKY])
            }
            Self::Open => ("Open tiles", "Tiles that a search has found and not yet expanded.", &[GREEN]),
            Self::Closed => ("Closed tiles", "Tiles that a search has expanded or swept.", &[Color::WHITE]),
            Self::Paths => ("Paths", "The way that lies ahead of each agent, and answered requests.", &[YELLOW]),
            Self::Arrows => (
                "Flow arrows",
                "Which way a flow field leads. There are none where the goal cannot be reached.",
                &[Color::WHITE],
            ),
            Self::Distance => {
                ("Flow distance", "From near the goal to far from it, in bands.", &[YELLOW, VERMILION, BLUE])
            }
            Self::Influence => (
                "Influence",
                "The positive side and the negative side, brighter where stronger. Rings are sources.",
                &[SKY, ORANGE],
            ),
            Self::Fronts => ("Fronts", "Where influence changes sign.", &[Color::WHITE]),
            Self::Trails => ("Trails", "Where agents have just been.", &[PURPLE]),
            Self::Status => (
                "Agent status",
                "Moving, arrived, waiting, unreachable, stuck or obstructed, and idle.",
                &[GREEN, SKY, YELLOW, VERMILION, PURPLE, GREY],
            ),
        }
    }

    pub(super) const fn color(self) -> Color {
        self.legend().2[0]
    }
}

/// What is drawn. At first, nothing.
#[derive(Resource, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct Overlays {
    /// The layers that are on.
    pub shown: Vec<Layer>,
    /// Whose components and obstacles are drawn.
    pub mover: Mover,
    /// The influence map that is drawn. If it has no sources, the first that has.
    pub influence: InfluenceId,
    /// An agent whose path is drawn boldly, and whose search and field are drawn in place of others.
    pub selected: Option<Entity>,
}

impl Overlays {
    /// With these layers on.
    pub fn showing(layers: impl IntoIterator<Item = Layer>) -> Self {
        Self { shown: layers.into_iter().collect(), ..default() }
    }

    /// Whether a layer is on.
    pub fn is_shown(&self, layer: Layer) -> bool {
        self.shown.contains(&layer)
    }

    /// Switches a layer on or off.
    pub fn set(&mut self, layer: Layer, shown: bool) {
        self.shown.retain(|other| *other != layer);
        self.shown.extend(shown.then_some(layer));
    }
}
