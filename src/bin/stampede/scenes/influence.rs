//! Two sides and their front, and a bold and a timid group that pass a line of turrets.

use bevy::prelude::*;
use bevy_stampede::{
    overlay::{Layer, palette},
    panel::bevy_egui::egui,
    prelude::*,
};
use rand::RngExt;

use super::{Scene, Stage, brush};
use crate::{
    brush::{Draggable, Tool},
    draw::{Figure, Shape, Tint},
    landscape::{Landscape, at},
    menu::{self, Caption},
};

const FIELD: IRect = IRect { min: ivec2(-96, -84), max: ivec2(95, 83) };
const CAMP: Rect = Rect { min: vec2(-90.0, -8.0), max: vec2(-80.0, 8.0) };
const GOAL: Vec2 = vec2(84.5, 0.5);

#[derive(Resource)]
struct Mood {
    weight: f32,
    falloff: usize,
    softening: f32,
    group: u32,
    goal: Entity,
    /// Seconds until the next pair sets out.
    wait: f32,
}

#[derive(Component)]
struct Drift(Vec2);

/// A source's strength under the inverse square.
#[derive(Component)]
struct Might(f32);

#[derive(Component)]
struct Timid;

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Scene::Influence), setup)
        .add_systems(Update, (drift, apply_mood, march).run_if(in_state(Scene::Influence)));
    menu::add_controls(app, Scene::Influence, controls);
}

fn setup(mut stage: Stage) {
    stage.grid.fill(FIELD, Terrain::LAND);
    let source = |might: f32| (Might(might), InfluenceSource::new(might));
    for number in -3..=3 {
        let figure = Figure { facing: -Vec2::X, ..Figure::new(Shape::Gun, Tint::Orange, 2.4, 8.0) };
        stage.commands.spawn((source(-70.0), figure, Obstacle::square(3), at(vec2(10.5, number as f32 * 9.0 + 4.5))));
    }
    for number in 0..14 {
        let (sign, tint) = if number < 9 { (1.0, Tint::Sky) } else { (-1.0, Tint::Orange) };
        let place = stage.land.point_in(Rect::new(-90.0 * sign, -80.0, -10.0 * sign, 80.0));
        let velocity = Vec2::from_angle(stage.land.dice.random_range(0.0..6.3)) * 5.0;
        stage.commands.spawn((
            source(50.0 * sign),
            Drift(velocity),
            Figure::new(Shape::Flash, tint, 1.2, 4.0),
            at(place),
        ));
    }
    let goal = stage.commands.spawn((Draggable, Figure::marker(Tint::Vermilion), at(GOAL))).id();
    for (text, color, x) in [("bold", Color::WHITE, -14.0), ("timid", palette::GREEN.lighter(0.15), 14.0)] {
        stage.commands.spawn(Caption { at: vec2(x, FIELD.min.y as f32), text: text.into(), color });
    }
    let group = stage.args.agents.unwrap_or(40);
    stage.commands.insert_resource(Mood { weight: 6.0, falloff: 0, softening: 25.0, group, goal, wait: 0.0 });
    stage.present(FIELD, &[Layer::Influence, Layer::Fronts, Layer::Paths], brush(Tool::Point, 2), 200_000);
}

fn controls(InMut(ui): InMut<egui::Ui>, mut mood: ResMut<Mood>) {
    ui.add(
        egui::Slider::new(&mut mood.weight, 0.0..=30.0)
            .logarithmic(true)
            .smallest_positive(0.05)
            .max_decimals(2)
            .text("weight"),
    );
    ui.horizontal(|ui| {
        for (number, name) in ["1 / d²", "1 / d", "Range"].into_iter().enumerate() {
            ui.selectable_value(&mut mood.falloff, number, name);
        }
    });
    ui.add_enabled(
        mood.falloff < 2,
        egui::Slider::new(&mut mood.softening, 1.0..=1000.0).logarithmic(true).integer().text("softening"),
    );
}

fn drift(time: Res<Time>, mut sources: Query<(&mut Transform, &mut Drift)>) {
    for (mut transform, mut drift) in &mut sources {
        let (to, field) = (transform.translation.xy() + drift.0 * time.delta_secs(), FIELD.as_rect());
        drift.0 *= Vec2::select(to.cmplt(field.min) | to.cmpgt(field.max), Vec2::NEG_ONE, Vec2::ONE);
        *transform = at(to.clamp(field.min, field.max));
    }
}

fn caution(mood: &Mood) -> Caution {
    Caution { weight: mood.weight, side: Side::Positive, ..default() }
}

fn apply_mood(
    mood: Res<Mood>,
    mut maps: ResMut<InfluenceMaps>,
    mut sources: Query<(&mut InfluenceSource, &Might)>,
    mut timid: Query<&mut MoveTo, With<Timid>>,
) {
    let softening = mood.softening;
    // Each falloff needs another strength for a field of about the same height.
    let (falloff, scale) =
        [(Falloff::InverseSquare { softening }, 1.0), (Falloff::Inverse { softening }, 0.08), (Falloff::Range, 0.012)]
            [mood.falloff];
    maps.get_mut(default()).set_falloff(falloff);
    let range = if falloff == Falloff::Range { 30.0 } else { InfluenceSource::default().range };
    for (mut source, might) in &mut sources {
        let strength = might.0 * scale;
        source.set_if_neq(InfluenceSource { strength, range, ..*source });
    }
    for mut order in timid.iter_mut().filter(|order| order.caution != Some(caution(&mood))) {
        order.caution = Some(caution(&mood));
    }
}

/// Sends out a bold one and a timid one, at a pace that keeps about a group of each on the way.
fn march(
    mut commands: Commands,
    time: Res<Time>,
    mut mood: ResMut<Mood>,
    mut land: ResMut<Landscape>,
    agents: Query<(Entity, &AgentStatus)>,
) {
    for (agent, _) in agents.iter().filter(|(_, status)| **status == AgentStatus::Arrived) {
        commands.entity(agent).despawn();
    }
    mood.wait -= time.delta_secs();
    while mood.wait < 0.0 && mood.group > 0 {
        mood.wait += 12.0 / mood.group as f32;
        if agents.count() < 3 * mood.group as usize {
            let (agent, order) =
                (Agent { max_speed: 16.0, acceleration: 120.0, ..default() }, MoveTo::entity(mood.goal).within(2.0));
            commands.spawn((
                agent,
                order.clone(),
                Figure { least_pixels: 8.0, ..Figure::biter(Tint::White) },
                at(land.point_in(CAMP)),
            ));
            commands.spawn((
                agent,
                order.cautious(caution(&mood)),
                Timid,
                Figure { least_pixels: 8.0, ..Figure::biter(Tint::Green) },
                at(land.point_in(CAMP)),
            ));
        }
    }
}
