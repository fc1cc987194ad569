//! The layers that show agents and paths.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{Layer, Overlays, palette, pen::Pen};
use crate::{
    flow::FlowFields,
    grid::NavGrid,
    hash::Map,
    requests::Path,
    steering::{Agent, AgentStatus, Course, FollowFlow},
};

/// The most legs of paths that are looked at, and the most agents that get a trail.
const MOST_LEGS: usize = 50_000;
const MOST_TRAILS: usize = 1500;
/// A trail has so many points, this many seconds apart.
const TRAIL_POINTS: usize = 14;
const TRAIL_SECONDS: f32 = 0.12;

pub(crate) fn status_color(status: AgentStatus) -> Color {
    match status {
        AgentStatus::Moving => palette::GREEN,
        AgentStatus::Arrived => palette::SKY,
        AgentStatus::Waiting | AgentStatus::AtLink(_) => palette::YELLOW,
        AgentStatus::Unreachable(_) | AgentStatus::Invalid => palette::VERMILION,
        AgentStatus::Stuck | AgentStatus::Obstructed(_) => palette::PURPLE,
        AgentStatus::Idle => palette::GREY,
    }
}

/// The legs from a point through some tiles.
fn legs(from: Option<Vec2>, tiles: impl IntoIterator<Item = IVec2>) -> impl Iterator<Item = (Vec2, Vec2)> {
    let mut last = from;
    tiles.into_iter().filter_map(move |tile| Some((last.replace(tile.as_vec2() + 0.5)?, tile.as_vec2() + 0.5)))
}

pub(super) fn draw_paths(
    mut pen: Pen,
    agents: Query<(&GlobalTransform, &Course, &AgentStatus)>,
    paths: Query<&Path, Without<Course>>,
) {
    let color = Layer::Paths.color();
    let walking = agents.iter().filter(|(.., status)| **status != AgentStatus::Arrived);
    let ahead = walking.flat_map(|(transform, course, _)| {
        legs(Some(pen.view.locate(transform.translation())), course.ahead().iter().copied())
    });
    for (from, to) in ahead.take(MOST_LEGS).collect::<Vec<_>>() {
        pen.line(from, to, color.with_alpha(0.22));
    }
    for (from, to) in paths.iter().flat_map(|path| legs(None, path.route.waypoints.iter().copied())).take(MOST_LEGS) {
        pen.bold_line(from, to, color);
    }
}

pub(super) fn draw_status(mut pen: Pen, agents: Query<(&GlobalTransform, &AgentStatus)>) {
    let view = Res::clone(&pen.view);
    pen.dots(agents.iter().map(|(transform, status)| (view.locate(transform.translation()), status_color(*status))));
}

#[derive(Default)]
pub(super) struct Trails {
    points: Map<Entity, VecDeque<Vec2>>,
    last: f32,
}

pub(super) fn draw_trails(
    mut pen: Pen,
    mut trails: Local<Trails>,
    time: Res<Time>,
    agents: Query<(Entity, &GlobalTransform, &Agent)>,
) {
    let (Trails { points, last }, view) = (&mut *trails, &pen.view);
    let elapsed = time.elapsed_secs() - *last;
    if elapsed >= TRAIL_SECONDS {
        *last = time.elapsed_secs();
        points.retain(|entity, trail| {
            let Ok((_, transform, agent)) = agents.get(*entity) else { return false };
            let (at, stride) =
                (view.locate(transform.translation()), agent.max_speed * elapsed / view.mapping.tile_size());
            // A trail does not follow a teleport.
            trail.truncate(if elapsed < 1.0 && trail[0].distance(at) < 2.0 * stride + 1.0 {
                TRAIL_POINTS - 1
            } else {
                0
            });
            trail.push_front(at);
            view.visible(at).is_some()
        });
        let places = agents.iter().map(|(entity, transform, _)| (entity, view.locate(transform.translation())));
        for (entity, at) in places.filter(|(_, at)| view.visible(*at).is_some()) {
            if points.len() >= MOST_TRAILS {
                break;
            }
            points.entry(entity).or_insert_with(|| [at].into());
        }
    }
    for trail in points.values() {
        for (age, (from, to)) in trail.iter().zip(trail.iter().skip(1)).enumerate() {
            pen.line(*from, *to, Layer::Trails.color().with_alpha(1.0 - age as f32 / TRAIL_POINTS as f32));
        }
    }
}

pub(super) fn draw_selected(
    mut pen: Pen,
    (overlays, grid, fields): (Res<Overlays>, Res<NavGrid>, Res<FlowFields>),
    agents: Query<(&GlobalTransform, &Agent, &AgentStatus, Option<&Course>, Option<&FollowFlow>)>,
) {
    let Some((transform, agent, status, course, follow)) = overlays.selected.and_then(|agent| agents.get(agent).ok())
    else {
        return;
    };
    let (at, mover) = (pen.view.locate(transform.translation()), agent.mover(&grid.mapping));
    let radius = agent.radius / grid.mapping.tile_size() * pen.view.tile_pixels;
    [7.0, 9.0].into_iter().for_each(|more| pen.ring(at, radius + more, status_color(*status)));

    let field = follow.and_then(|follow| fields.get_for(follow.0, mover));
    let descent =
        std::iter::successors(Some(at.floor().as_ivec2()), |tile| field?.next(&grid, *tile)).skip(1).take(MOST_LEGS);
    let ahead = course.into_iter().flat_map(|course| course.ahead().iter().copied());
    legs(Some(at), ahead.chain(descent)).for_each(|(from, to)| pen.bold_line(from, to, Layer::Paths.color()));
}
