//! The game of the first scene: a gun shells nests, and their biters come for it.

use bevy::prelude::*;
use bevy_stampede::{panel::bevy_egui::egui, prelude::*};

use super::{Scene, Stage};
use crate::{
    brush::Stroke,
    draw::{Figure, Shape, Tint},
    landscape::{at, center},
    menu,
};

/// What chewing through a tile of wall is worth, in tiles walked.
const WALL_COST: f32 = 14.0;
const CHEW_SECONDS: f32 = 1.5;
const REBUILD_SECONDS: f32 = 12.0;
const RELOAD_SECONDS: f32 = 6.0;
const SHELL_SPEED: f32 = 220.0;
/// So many biters find paths of their own. A bigger attack shares a field.
const RAID: u32 = 14;

#[derive(Resource)]
struct Siege {
    gun: Entity,
    /// The nests that the gun picks by itself.
    targets: Vec<Vec2>,
    shots: usize,
    reload: f32,
    automatic: bool,
    big_attack: u32,
    method: Method,
}

#[derive(Component)]
struct Nest;

#[derive(Component)]
struct Wall {
    /// For how long biters have chewed on it or, once it is down, it has been so.
    seconds: f32,
}

#[derive(Component)]
struct Shell {
    target: Vec2,
    attackers: u32,
}

#[derive(Component)]
struct Blast;

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (fire, fly, fade, chew, build).run_if(in_state(Scene::Lakes)));
    menu::add_controls(app, Scene::Lakes, controls);
}

pub fn nest(position: Vec2) -> impl Bundle {
    (Nest, Figure::new(Shape::Nest, Tint::Purple, 3.6, 11.0), Obstacle::square(5), at(position))
}

fn wall(tile: IVec2) -> impl Bundle {
    (
        Wall { seconds: 0.0 },
        Figure::new(Shape::Wall, Tint::White, 0.5, 0.0),
        Obstacle::square(1).breakable(WALL_COST),
        at(center(tile)),
    )
}

/// Builds the base, with its gate on the far side, and the nests.
pub fn begin(stage: &mut Stage, base: IVec2, nests: &[IVec2]) {
    stage.grid.set_profile(ProfileId::DEFAULT, Profile::default().breaking());
    let ring =
        (-11..=11).flat_map(|y| (-11..=11).map(move |x| ivec2(x, y))).filter(|offset| offset.abs().max_element() == 11);
    for offset in ring
        .filter(|offset| (offset.x > -11 || offset.y.abs() > 1) && stage.grid.is_open(Mover::default(), base + *offset))
    {
        stage.commands.spawn(wall(base + offset));
    }
    let gun =
        (Figure::new(Shape::Gun, Tint::Sky, 4.2, 13.0), Obstacle::square(5), FlowGoal::default(), at(center(base)));
    let (gun, targets): (_, Vec<_>) = (stage.commands.spawn(gun).id(), nests.iter().copied().map(center).collect());
    targets.iter().for_each(|position| _ = stage.commands.spawn(nest(*position)));
    let big_attack = stage.args.agents.unwrap_or(400);
    stage.commands.insert_resource(Siege {
        gun,
        targets,
        shots: 0,
        reload: 0.0,
        automatic: true,
        big_attack,
        method: Method::GUIDED,
    });
}

fn controls(InMut(ui): InMut<egui::Ui>, mut siege: ResMut<Siege>, biters: Query<(), With<Agent>>) {
    ui.checkbox(&mut siege.automatic, "The gun fires by itself");
    ui.horizontal(|ui| {
        ui.radio_value(&mut siege.method, Method::GUIDED, "Jumps");
        ui.radio_value(&mut siege.method, Method::GUIDED_STEPS, "Single steps");
    });
    ui.add(egui::Slider::new(&mut siege.big_attack, 0..=20_000).logarithmic(true).text("big attack"))
        .on_hover_text("Every third attack is big, and shares one flow field.");
    ui.label(format!("{} biters", biters.count()));
}

fn fire(
    mut commands: Commands,
    (time, crowd, mut siege): (Res<Time>, Res<Crowd>, ResMut<Siege>),
    mut strokes: MessageReader<Stroke>,
    nests: Query<&Transform, With<Nest>>,
    mut guns: Query<(&Transform, &mut Figure)>,
) {
    siege.reload -= time.delta_secs();
    // A click on a biter selects it.
    let click =
        strokes.read().filter_map(|stroke| if let Stroke::Click(point) = stroke { Some(*point) } else { None }).last();
    let nearest = |point: Vec2| {
        nests.iter().map(|nest| nest.translation.xy()).min_by(|a, b| a.distance(point).total_cmp(&b.distance(point)))
    };
    let clicked = click.and_then(|point| {
        nearest(point).filter(|nest| nest.distance(point) < 6.0 || crowd.within(point, 4.0).is_empty())
    });
    let due = (siege.automatic && siege.reload <= 0.0).then(|| siege.targets[siege.shots % siege.targets.len()]);
    let (Some(target), Ok((gun, mut figure))) = (clicked.or(due), guns.get_mut(siege.gun)) else { return };
    figure.facing = (target - gun.translation.xy()).normalize_or(Vec2::X);
    let attackers = if siege.shots % 3 == 1 { siege.big_attack } else { RAID };
    commands.spawn((Shell { target, attackers }, Figure::new(Shape::Flash, Tint::Yellow, 0.8, 4.0), *gun));
    siege.shots += 1;
    siege.reload = RELOAD_SECONDS;
}

fn blast(position: Vec2, radius: f32) -> impl Bundle {
    (Blast, Figure::new(Shape::Flash, Tint::Vermilion, radius, 0.0), at(position))
}

fn fly(
    mut commands: Commands,
    (time, siege, grid): (Res<Time>, Res<Siege>, Res<NavGrid>),
    mut shells: Query<(Entity, &Shell, &mut Transform)>,
) {
    for (entity, shell, mut transform) in &mut shells {
        transform.translation =
            transform.translation.move_towards(shell.target.extend(0.0), SHELL_SPEED * time.delta_secs());
        if transform.translation.xy() != shell.target {
            continue;
        }
        commands.entity(entity).despawn();
        commands.spawn(blast(shell.target, 9.0));
        let around = RouteQuery::new(shell.target.floor().as_ivec2(), Goal::default());
        let room = Search::default().range(&grid, around, 6.0 + (shell.attackers as f32).sqrt());
        for (tile, _) in room.into_iter().take(shell.attackers as usize) {
            let agent = Agent { max_speed: 20.0, acceleration: 200.0, ..default() };
            let mut biter = commands.spawn((agent, at(center(tile)), Figure::biter(Tint::Orange)));
            let mut order = MoveTo::entity(siege.gun);
            order.options.method = siege.method;
            if shell.attackers > RAID {
                biter.insert(FollowFlow(siege.gun))
            } else {
                biter.insert(order)
            };
        }
    }
}

/// Blasts shrink away, and the base sees off the biters that reach the gun.
fn fade(
    mut commands: Commands,
    time: Res<Time>,
    mut blasts: Query<(Entity, &mut Figure), With<Blast>>,
    biters: Query<(Entity, &Transform, &AgentStatus), Changed<AgentStatus>>,
) {
    for (entity, mut figure) in &mut blasts {
        figure.radius -= (2.0 + 3.0 * figure.radius) * time.delta_secs();
        if figure.radius <= 0.0 {
            commands.entity(entity).despawn();
        }
    }
    for (biter, transform, _) in biters.iter().filter(|(.., status)| **status == AgentStatus::Arrived) {
        commands.entity(biter).despawn();
        commands.spawn(blast(transform.translation.xy(), 1.4));
    }
}

fn chew(
    mut commands: Commands,
    time: Res<Time>,
    biters: Query<&AgentStatus>,
    mut walls: Query<(Entity, &mut Wall, &mut Figure, Has<Obstacle>)>,
) {
    for status in &biters {
        if let AgentStatus::Obstructed(wall) = *status
            && let Ok((_, mut wall, mut figure, true)) = walls.get_mut(wall)
        {
            wall.seconds += time.delta_secs();
            figure.tint = Tint::Vermilion;
        }
    }
    for (entity, mut wall, mut figure, standing) in &mut walls {
        if standing && wall.seconds >= CHEW_SECONDS {
            (wall.seconds, figure.radius) = (0.0, 0.15);
            commands.entity(entity).try_remove::<Obstacle>();
        } else if !standing {
            wall.seconds += time.delta_secs();
            if wall.seconds >= REBUILD_SECONDS {
                (wall.seconds, figure.radius, figure.tint) = (0.0, 0.5, Tint::White);
                commands.entity(entity).try_insert(Obstacle::square(1).breakable(WALL_COST));
            }
        }
    }
}

fn build(
    mut commands: Commands,
    mut strokes: MessageReader<Stroke>,
    grid: Res<NavGrid>,
    walls: Query<(Entity, &Transform), With<Wall>>,
) {
    let (mut built, mut cleared) = (Vec::new(), Vec::new());
    for stroke in strokes.read() {
        match *stroke {
            Stroke::Wall(tile) if grid.cost(Mover::default(), tile) == Some(1.0) && !built.contains(&tile) => {
                built.push(tile)
            }
            Stroke::Cleared(area) => cleared.push(area),
            _ => {}
        }
    }
    built.into_iter().for_each(|tile| _ = commands.spawn(wall(tile)));
    for (entity, transform) in &walls {
        if cleared.iter().any(|area| area.contains(transform.translation.xy().floor().as_ivec2())) {
            commands.entity(entity).despawn();
        }
    }
}
