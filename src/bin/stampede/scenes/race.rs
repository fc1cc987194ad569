//! One query on three copies of a lake, changing one thing at a time.

use bevy::{platform::time::Instant, prelude::*};
use bevy_stampede::{
    grid::Revision,
    overlay::{Layer, ShownSearch, palette},
    panel::bevy_egui::egui,
    prelude::*,
};

use super::{Scene, Stage, brush};
use crate::{
    brush::{Draggable, Tool},
    draw::{Figure, Tint},
    landscape::{at, center},
    menu::{self, Caption},
};

const RUNNERS: [(&str, Method); 3] =
    [("Plain A*", Method::A_STAR), ("+ abstract search", Method::GUIDED_STEPS), ("+ jumps", Method::GUIDED)];
const LANE: IRect = IRect { min: ivec2(-96, -160), max: ivec2(95, 159) };
const REST_SECONDS: f32 = 6.0;

#[derive(Resource)]
struct Race {
    /// The first copy, and how far apart the copies lie.
    lane: IRect,
    spacing: i32,
    ends: [IVec2; 2],
    seen: Revision,
    /// For how long all have been finished.
    rested: f32,
}

#[derive(Component)]
struct Runner {
    lane: usize,
    /// The time of the same search, run without a pause.
    micros: f64,
    outcome: Option<Result<Route, NoRoute>>,
}

/// The start or the goal of a lane.
#[derive(Component)]
struct End {
    lane: usize,
    which: usize,
}

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Race), setup)
        .add_systems(Update, (mirror, run).chain().run_if(in_state(Scene::Race)));
    menu::add_controls(app, Scene::Race, controls);
}

fn setup(mut stage: Stage) {
    let (lane, ends) = if let Some(area) = stage.land.paste_map(&mut stage.grid, IVec2::ZERO) {
        let mainland = stage.land.mainland(&stage.grid, area);
        (area, [mainland[0], mainland[mainland.len() - 1]])
    } else {
        stage.land.lakes(Some(vec2(46.0, 105.0))).generate(&mut stage.grid, LANE);
        (
            LANE,
            [ivec2(-72, -6), ivec2(74, 4)]
                .map(|tile| stage.grid.nearest_open(Mover::default(), tile, 99).unwrap_or(tile)),
        )
    };
    let spacing = (lane.width() / 32 + 2) * 32;
    for number in 0..RUNNERS.len() {
        let shift = IVec2::X * spacing * number as i32;
        copy(&mut stage.grid, lane, shift);
        let caption = Caption {
            at: vec2(lane.center().x as f32, lane.max.y as f32) + shift.as_vec2(),
            text: default(),
            color: Color::WHITE,
        };
        stage.commands.spawn((Runner { lane: number, micros: 0.0, outcome: None }, ShownSearch::default(), caption));
        for (which, tint) in [Tint::Green, Tint::Vermilion].into_iter().enumerate() {
            stage.commands.spawn((
                End { lane: number, which },
                Draggable,
                Figure::marker(tint),
                at(center(ends[which] + shift)),
            ));
        }
    }
    let seen = stage.grid.revision();
    stage.commands.insert_resource(Race { lane, spacing, ends, seen, rested: f32::INFINITY });
    let view = IRect { min: lane.min, max: lane.max + ivec2(2 * spacing, lane.height() / 6) };
    stage.present(
        view,
        &[Layer::AbstractNodes, Layer::Open, Layer::Closed, Layer::Paths],
        brush(Tool::Landfill, 4),
        600,
    );
}

fn copy(grid: &mut NavGrid, area: IRect, shift: IVec2) {
    let tiles = (area.min.y..=area.max.y).flat_map(|y| (area.min.x..=area.max.x).map(move |x| ivec2(x, y)));
    let tiles: Vec<_> = tiles.map(|tile| (grid.terrain(tile), grid.is_blocked(tile))).collect();
    let target = IRect { min: area.min + shift, max: area.max + shift };
    let source = |tile: IVec2| tiles[((tile.y - target.min.y) * (area.width() + 1) + tile.x - target.min.x) as usize];
    grid.fill_with(target, |tile| source(tile).0);
    grid.fill_blocked_with(target, |tile| source(tile).1);
}

fn controls(InMut(ui): InMut<egui::Ui>, mut race: ResMut<Race>) {
    if ui.button("Race again").clicked() {
        race.rested = f32::INFINITY;
    }
}

/// Keeps the copies alike, and has the race begin again when any is changed.
fn mirror(mut race: ResMut<Race>, mut grid: ResMut<NavGrid>, mut ends: Query<(&End, &mut Transform)>) {
    let (first, spacing) = (race.lane.min.x, race.spacing);
    let shift = |lanes: i32| IVec2::X * spacing * lanes;
    for area in grid.changes_since(race.seen).into_iter().flatten().map(|change| change.area).collect::<Vec<_>>() {
        let own = (area.min.x - first).div_euclid(spacing);
        (0..RUNNERS.len() as i32).for_each(|lane| copy(&mut grid, area, shift(lane - own)));
        race.rested = f32::INFINITY;
    }
    race.seen = grid.revision();

    let place =
        |end: &End, transform: &Transform| transform.translation.xy().floor().as_ivec2() - shift(end.lane as i32);
    let moved = ends
        .iter()
        .map(|(end, transform)| (end.which, place(end, transform)))
        .find(|(which, tile)| race.ends[*which] != *tile);
    if let Some((which, tile)) = moved {
        (race.ends[which], race.rested) = (tile.clamp(race.lane.min, race.lane.max), f32::INFINITY);
        ends.iter_mut()
            .for_each(|(end, mut transform)| *transform = at(center(race.ends[end.which] + shift(end.lane as i32))));
    }
}

fn run(
    mut commands: Commands,
    (time, settings, grid): (Res<Time>, Res<StampedeSettings>, Res<NavGrid>),
    (mut race, mut components): (ResMut<Race>, ResMut<ChunkComponents>),
    mut runners: Query<(Entity, &mut Runner, &mut ShownSearch, &mut Caption)>,
) {
    components.repair(&grid);
    let restart = race.rested > REST_SECONDS;
    race.rested = if restart || runners.iter().any(|(_, runner, ..)| runner.outcome.is_none()) {
        0.0
    } else {
        race.rested + time.delta_secs()
    };
    for (entity, mut runner, mut search, mut caption) in &mut runners {
        let (name, method) = RUNNERS[runner.lane];
        if restart {
            let [start, goal] = race.ends.map(|tile| tile + IVec2::X * race.spacing * runner.lane as i32);
            let query = RouteQuery::new(start, goal).with_method(method);
            let timed = |_| {
                let began = Instant::now();
                _ = search.find(&grid, &components, query.clone());
                began.elapsed().as_secs_f64() * 1e6
            };
            runner.micros = (0..2).map(timed).fold(f64::INFINITY, f64::min);
            runner.outcome = None;
            search.start(query);
            commands.entity(entity).remove::<Path>();
        }
        if let Some(outcome) = search.advance(&grid, &components, &mut Budget::new(settings.search_budget)) {
            if let Ok(route) = &outcome {
                commands.entity(entity).insert(Path::new(route.clone(), &grid.mapping, Mover::default()));
            }
            runner.outcome = Some(outcome);
        }
        let result = match &runner.outcome {
            None => "searching".into(),
            Some(Ok(route)) => format!("length {:.0}", route.cost),
            Some(Err(_)) => "no path".into(),
        };
        let (tiles, chunks) = (search.stats().expanded, search.abstract_nodes().count());
        caption.text =
            format!("{name}\n{tiles} tiles, {chunks} abstract nodes\n{:.0} µs at full speed, {result}", runner.micros);
        caption.color = if runner.outcome.is_some() { palette::YELLOW } else { Color::WHITE };
    }
}
