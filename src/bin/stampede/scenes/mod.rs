//! The scenes. Each sets up the grid and its own entities, and adds its controls to the menu.

mod flow;
mod influence;
mod lakes;
mod race;
mod search;
mod siege;
mod stampede;

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_stampede::{
    overlay::{Layer, Overlays, ShownSearch},
    prelude::*,
};
use clap::ValueEnum;

use crate::{
    Args,
    brush::{Brush, Tool},
    camera::Lens,
    draw::{Figure, SquareTiles},
    landscape::Landscape,
    menu::Caption,
};

#[derive(States, ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Scene {
    /// Biters run round a lake to the gun that shells them
    #[default]
    Lakes,
    /// Plain A*, the abstract search, and jumps, side by side
    Race,
    /// One search on a small grid, a few tiles at a time
    Search,
    /// One flow field, with a goal to drag
    Flow,
    /// Two sides, their front, and bold and timid routes
    Influence,
    /// A hundred thousand agents
    Stampede,
}

impl Scene {
    /// What is going on, and what to try.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Lakes => (
                "Shelled biters run for the gun. A coarse search over chunks (blue circles) finds the way round the lake, and a fine one (white) follows it.",
                "Click a nest, or paint a land bridge.",
            ),
            Self::Race => (
                "One query, three ways, at the same pace. A* floods the shore. A coarse search from the goal (blue) shows it the way round. Jumps then skip the open ground.",
                "Drag a start, or paint on any copy.",
            ),
            Self::Search => (
                "A search takes the most promising open tile (green), closes it (white) and opens its neighbours, until it meets the goal.",
                "Drag start and goal, and draw walls.",
            ),
            Self::Flow => (
                "One field serves every agent: each tile knows its distance to the goal, and which way to go. Pockets that are cut off get no arrows.",
                "Drag the goal, or wall off a corner.",
            ),
            Self::Influence => (
                "Each side's sources add up to a field, and the front is where they balance. The bold ignore the orange side; the timid pay for every step in its field.",
                "Slide the weight from bold to timid.",
            ),
            Self::Stampede => (
                "Every agent follows one field to the east, keeps apart from its neighbours and stays out of the water.",
                "Zoom in on a pass, or wall it up.",
            ),
        }
    }
}

pub fn plugin(app: &mut App) {
    app.add_plugins((
        lakes::plugin,
        siege::plugin,
        race::plugin,
        search::plugin,
        flow::plugin,
        influence::plugin,
        stampede::plugin,
    ));
    for scene in Scene::value_variants() {
        app.add_systems(OnExit(*scene), clear);
    }
}

/// What a scene sets up.
#[derive(SystemParam)]
pub struct Stage<'w, 's> {
    commands: Commands<'w, 's>,
    args: Res<'w, Args>,
    grid: ResMut<'w, NavGrid>,
    land: ResMut<'w, Landscape>,
    lens: ResMut<'w, Lens>,
}

impl Stage<'_, '_> {
    /// Frames an area, switches overlays on, and picks the tool and the searches' budget.
    fn present(&mut self, area: IRect, layers: &[Layer], brush: Brush, search_budget: u64) {
        self.lens.frame(Rect { min: area.min.as_vec2(), max: area.max.as_vec2() + 1.0 });
        self.commands.insert_resource(Overlays::showing(layers.iter().copied()));
        self.commands.insert_resource(brush);
        self.commands.insert_resource(StampedeSettings { search_budget, ..default() });
    }
}

fn brush(tool: Tool, radius: i32) -> Brush {
    Brush { tool, radius, builds_walls: false }
}

type Prop =
    Or<(With<Figure>, With<Caption>, With<ShownSearch>, With<SquareTiles>, With<InfluenceSource>, With<FlowGoal>)>;

fn clear(mut commands: Commands, props: Query<Entity, Prop>, mut land: ResMut<Landscape>) {
    props.iter().for_each(|prop| commands.entity(prop).despawn());
    commands.insert_resource(NavGrid::default());
    commands.insert_resource(InfluenceMaps::default());
    land.dice = rand::SeedableRng::seed_from_u64(land.seed);
}
