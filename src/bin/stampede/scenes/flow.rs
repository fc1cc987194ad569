//! One field with its arrows, and agents that begin again when they arrive.

use bevy::prelude::*;
use bevy_stampede::{overlay::Layer, panel::bevy_egui::egui, prelude::*};
use rand::RngExt;

use super::{Scene, Stage, brush};
use crate::{
    brush::{Draggable, Tool},
    draw::{Figure, SquareTiles, Tint},
    landscape::{Landscape, ROCK, at, center},
    menu,
};

const BOARD: IRect = IRect { min: IVec2::ZERO, max: ivec2(71, 61) };

/// Keeps a number of agents on their way to a goal. The stampede uses it too.
#[derive(Resource)]
pub struct Herd {
    pub goal: Entity,
    pub count: u32,
    /// Where the first of them appear, and where those that have arrived do.
    pub pasture: IRect,
    pub home: IRect,
    /// Whether those that are cut off begin again too.
    pub rescues: bool,
    pub agent: Agent,
    pub figure: Figure,
}

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Flow), setup)
        .add_systems(Update, tend.run_if(in_state(Scene::Flow).or_else(in_state(Scene::Stampede))));
    menu::add_controls(app, Scene::Flow, controls);
}

fn setup(mut stage: Stage) {
    let (board, goal) = match stage.land.paste_map(&mut stage.grid, IVec2::ZERO) {
        Some(area) => (area, stage.land.mainland(&stage.grid, area)[0]),
        None => (BOARD, build_board(&mut stage.grid, &mut stage.land)),
    };
    let field = FlowGoal { area: Some(board.as_rect()), ..FlowGoal::default().within(1.0) };
    let goal =
        stage.commands.spawn((field, Draggable, SquareTiles, Figure::marker(Tint::Vermilion), at(center(goal)))).id();
    let (count, agent) = (stage.args.agents.unwrap_or(150), Agent::default());
    stage.commands.insert_resource(Herd {
        goal,
        count,
        pasture: board,
        home: board,
        rescues: false,
        agent,
        figure: Figure { radius: 0.7, ..Figure::biter(Tint::Orange) },
    });
    stage.present(board, &[Layer::Arrows, Layer::Distance, Layer::Trails], brush(Tool::Point, 0), 200_000);
}

/// Walls, ponds and two sealed yards. Returns a place for the goal.
fn build_board(grid: &mut NavGrid, land: &mut Landscape) -> IVec2 {
    grid.fill(BOARD, Terrain::LAND);
    for number in 0..26 {
        let min = land.point_in(BOARD.as_rect()).as_ivec2();
        let (length, terrain) = (land.dice.random_range(6..20), if number < 4 { Terrain::WATER } else { ROCK });
        let size = if number < 4 { ivec2(length / 2, 5) } else { [ivec2(length, 0), ivec2(0, length)][number % 2] };
        grid.fill(IRect { min, max: (min + size).min(BOARD.max) }, terrain);
    }
    for yard in [IRect::new(6, 44, 17, 54), IRect::new(54, 6, 64, 15)] {
        grid.fill(yard, ROCK);
        grid.fill(yard.inflate(-1), Terrain::LAND);
    }
    grid.fill(IRect::new(46, 34, 54, 42), Terrain::LAND);
    ivec2(50, 38)
}

fn controls(InMut(ui): InMut<egui::Ui>, mut herd: ResMut<Herd>) {
    ui.add(
        egui::Slider::new(&mut herd.count, 0..=3000)
            .logarithmic(true)
            .clamping(egui::SliderClamping::Edits)
            .text("agents"),
    );
}

fn tend(
    mut commands: Commands,
    (herd, grid, fields, mut land): (Res<Herd>, Res<NavGrid>, Res<FlowFields>, ResMut<Landscape>),
    all: Query<Entity, With<Agent>>,
    mut changed: Query<(&mut Transform, &AgentStatus), Changed<AgentStatus>>,
) {
    // Once the field is there, nobody appears where it has no arrow.
    let field = fields.get(herd.goal).filter(|field| field.chunks().next().is_some());
    let mut place = |area| {
        let tile = (0..20)
            .filter_map(|_| land.open_tile(&grid, area))
            .find(|tile| field.is_none_or(|field| field.distance(*tile).is_some()))?;
        Some(at(tile.as_vec2() + land.point_in(Rect::new(0.3, 0.3, 0.7, 0.7))))
    };
    for (mut transform, status) in &mut changed {
        if *status == AgentStatus::Arrived || (herd.rescues && matches!(status, AgentStatus::Unreachable(_))) {
            *transform = place(herd.home).unwrap_or(*transform);
        }
    }
    let (wanted, count) = (herd.count as usize, all.count());
    if count > wanted {
        all.iter().skip(wanted).for_each(|agent| commands.entity(agent).despawn());
    }
    // In the order of their rows, so that neighbours in the world start out as neighbours in memory.
    let mut places: Vec<_> = (count..wanted).filter_map(|_| place(herd.pasture)).collect();
    places.sort_by_key(|place| (place.translation.y as i32 / 8, place.translation.x as i32));
    let parts = (herd.agent, herd.figure, FollowFlow(herd.goal));
    commands.spawn_batch(places.into_iter().map(move |place| (parts, place)));
}
