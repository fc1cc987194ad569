//! One search on a small grid of random walls, a few expansions a frame.

use bevy::prelude::*;
use bevy_stampede::{
    grid::Revision,
    overlay::{Layer, ShownSearch, palette},
    panel::bevy_egui::egui,
    prelude::*,
    search::{Heuristic, Stride},
};
use rand::RngExt;

use super::{Scene, Stage, brush};
use crate::{
    brush::{Draggable, Tool},
    draw::{Figure, SquareTiles, Tint},
    landscape::{Landscape, ROCK, at, center},
    menu::{self, Caption},
};

const BOARD: IRect = IRect { min: IVec2::ZERO, max: ivec2(47, 37) };
const ENDS: [IVec2; 2] = [ivec2(4, 8), ivec2(43, 29)];
const REST_SECONDS: f32 = 8.0;

#[derive(Resource)]
struct Lesson {
    density: f64,
    method: Method,
    moves: Moves,
    ends: [Entity; 2],
    /// What the search on show was started for.
    shown: Option<(RouteQuery, Revision)>,
    rested: Option<f32>,
}

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Search), setup).add_systems(Update, run.run_if(in_state(Scene::Search)));
    menu::add_controls(app, Scene::Search, controls);
}

fn setup(mut stage: Stage) {
    let ends = [(ENDS[0], Tint::Green), (ENDS[1], Tint::Vermilion)];
    let ends = ends.map(|(tile, tint)| stage.commands.spawn((Draggable, Figure::marker(tint), at(center(tile)))).id());
    let lesson = Lesson { density: 0.26, method: Method::A_STAR, moves: Moves::Eight, ends, shown: None, rested: None };
    scatter(&mut stage.grid, &mut stage.land, lesson.density, ENDS);
    let caption = Caption { at: vec2(24.0, 38.0), text: default(), color: Color::WHITE };
    stage.commands.spawn((ShownSearch::default(), SquareTiles, caption));
    stage.commands.insert_resource(lesson);
    stage.present(
        IRect { max: BOARD.max + ivec2(0, 3), ..BOARD },
        &[Layer::Open, Layer::Closed, Layer::Paths],
        brush(Tool::Wall, 0),
        24,
    );
}

fn scatter(grid: &mut NavGrid, land: &mut Landscape, density: f64, ends: [IVec2; 2]) {
    let clear = |tile: IVec2| ends.iter().any(|end| (tile - *end).abs().max_element() <= 1);
    grid.fill_with(BOARD, |tile| if land.dice.random_bool(density) && !clear(tile) { ROCK } else { Terrain::LAND });
}

fn tiles_of_ends(lesson: &Lesson, markers: &Query<&Transform>) -> [IVec2; 2] {
    lesson.ends.map(|end| markers.get(end).map_or(IVec2::ZERO, |marker| marker.translation.xy().floor().as_ivec2()))
}

fn controls(
    InMut(ui): InMut<egui::Ui>,
    mut lesson: ResMut<Lesson>,
    mut grid: ResMut<NavGrid>,
    mut land: ResMut<Landscape>,
    markers: Query<&Transform>,
) {
    ui.horizontal_wrapped(|ui| {
        let weighted = [("A*", 1.0), ("Weight 2", 2.0), ("Weight 3", 3.0)]
            .map(|(name, weight)| (name, Heuristic::StraightLine(weight)));
        for (name, heuristic) in [("Dijkstra", Heuristic::None)].into_iter().chain(weighted) {
            ui.selectable_value(&mut lesson.method.heuristic, heuristic, name);
        }
    });
    ui.horizontal(|ui| {
        ui.radio_value(&mut lesson.method.stride, Stride::Steps, "Single steps");
        ui.radio_value(&mut lesson.method.stride, Stride::Jumps, "Jumps");
    });
    ui.horizontal(|ui| {
        ui.radio_value(&mut lesson.moves, Moves::Eight, "8-way");
        ui.radio_value(&mut lesson.moves, Moves::Four, "4-way");
    });
    grid.set_profile(ProfileId::DEFAULT, Profile::default().with_moves(lesson.moves));
    if ui.add(egui::Slider::new(&mut lesson.density, 0.0..=0.5).text("walls")).changed()
        | ui.button("New walls").clicked()
    {
        scatter(&mut grid, &mut land, lesson.density, tiles_of_ends(&lesson, &markers));
    }
}

fn run(
    mut commands: Commands,
    (time, settings, grid): (Res<Time>, Res<StampedeSettings>, Res<NavGrid>),
    (mut lesson, mut components): (ResMut<Lesson>, ResMut<ChunkComponents>),
    markers: Query<&Transform>,
    shown: Single<(Entity, &mut ShownSearch, &mut Caption)>,
) {
    let ((entity, mut search, mut caption), [start, goal]) = (shown.into_inner(), tiles_of_ends(&lesson, &markers));
    components.repair(&grid);
    // Without a cap on cost, a search among so many walls would leave its jumps for sweeps.
    let options = SearchOptions { method: lesson.method, max_cost: Some(f32::MAX), ..default() };
    let query = RouteQuery { options, ..RouteQuery::new(start, goal) };
    let wanted = Some((query.clone(), grid.revision()));
    lesson.rested = lesson.rested.map(|rested| rested + time.delta_secs());
    if lesson.shown != wanted || lesson.rested > Some(REST_SECONDS) {
        lesson.shown = wanted;
        lesson.rested = None;
        search.start(query.clone());
        commands.entity(entity).remove::<Path>();
    }
    if lesson.rested.is_some() {
        return;
    }
    let outcome = search.advance(&grid, &components, &mut Budget::new(settings.search_budget));
    let closed = search.stats().expanded;
    lesson.rested = outcome.is_some().then_some(0.0);
    (caption.text, caption.color) = match outcome {
        None => (format!("{closed} tiles closed"), Color::WHITE),
        Some(Err(reason)) => (format!("No path: {reason}. {closed} tiles closed"), palette::ORANGE),
        Some(Ok(route)) => {
            let optimum = Search::default()
                .find(&grid, &components, query.with_method(Method::EXACT))
                .map_or(route.cost, |best| best.cost);
            let excess = 100.0 * (route.cost / optimum.max(1e-6) - 1.0).max(0.0);
            let text = format!(
                "Length {:.1} against the optimum of {optimum:.1} (+{excess:.1}%). {closed} tiles closed",
                route.cost
            );
            commands.entity(entity).insert(Path::new(route, &grid.mapping, Mover::default()));
            (text, palette::YELLOW)
        }
    };
}
