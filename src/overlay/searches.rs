//! The layers that show searches at work.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{Layer, Overlays, pen::Pen};
use crate::{
    components::ChunkComponents,
    grid::{NavGrid, WorldPositions},
    influence::InfluenceMaps,
    requests::{PathRequest, PathRequests},
    search::{RouteQuery, Search},
    steering::Course,
};

/// How many searches under way are drawn.
const SHOWN: usize = 3;
/// How many finished ones are drawn.
const REPLAYED: usize = 3;
pub(super) const LAYERS: [Layer; 3] = [Layer::AbstractNodes, Layer::Open, Layer::Closed];

/// A search that the game runs itself, and that the overlays draw.
#[derive(Component, Default, Deref, DerefMut, Reflect)]
#[reflect(Component, Default)]
pub struct ShownSearch(#[reflect(ignore)] pub Search);

/// A clone takes up the same query from its beginning.
impl Clone for ShownSearch {
    fn clone(&self) -> Self {
        let mut search = Search::default();
        search.start(self.query().clone());
        Self(search)
    }
}

/// The queue keeps no finished search for the overlays. They run it again, since the same query
/// gives the same search.
#[derive(Resource, Default)]
pub(super) struct Replays {
    /// The request that has ended last, until it is run again.
    ended: Option<PathRequest>,
    recent: VecDeque<Search>,
    selected: Search,
}

pub(super) fn note_request(
    ended: On<Discard, PathRequest>,
    requests: Query<&PathRequest>,
    overlays: Res<Overlays>,
    mut replays: ResMut<Replays>,
) {
    if LAYERS.iter().any(|layer| overlays.is_shown(*layer)) {
        replays.ended = requests.get(ended.entity).ok().cloned();
    }
}

/// Runs at most one search a frame.
pub(super) fn replay(
    (overlays, mut replays): (Res<Overlays>, ResMut<Replays>),
    (grid, components, influence): (Res<NavGrid>, Res<ChunkComponents>, Res<InfluenceMaps>),
    (courses, positions): (Query<Ref<Course>>, WorldPositions),
) {
    if !LAYERS.iter().any(|layer| overlays.is_shown(*layer)) {
        *replays = default();
    } else if let Some(course) = overlays.selected.and_then(|agent| courses.get(agent).ok()) {
        if !same_ends(replays.selected.query(), course.query()) {
            _ = replays.selected.find(&grid, &components, course.query().clone());
        }
    } else {
        let asked = replays.ended.take().and_then(|request| request.query(&grid, &influence, &positions));
        let is_new = |course: &Ref<Course>| course.is_changed() && course.next == 1;
        let Some(query) = asked.or_else(|| Some(courses.iter().find(is_new)?.query().clone())) else { return };
        let mut search =
            if replays.recent.len() < REPLAYED { default() } else { replays.recent.pop_front().unwrap_or_default() };
        _ = search.find(&grid, &components, query);
        replays.recent.push_back(search);
    }
}

pub(super) fn draw_searches(
    mut pen: Pen,
    (overlays, requests, replays): (Res<Overlays>, Res<PathRequests>, Res<Replays>),
    (own, courses): (Query<&ShownSearch>, Query<(), With<Course>>),
) {
    let mut searches: Vec<&Search> = own.iter().map(|shown| &shown.0).collect();
    match overlays.selected.filter(|agent| courses.contains(*agent)) {
        Some(agent) => {
            let live = requests.searches().find(|(asker, _)| *asker == agent).map(|(_, search)| search);
            searches.push(live.unwrap_or(&replays.selected));
        }
        None => searches.extend(requests.searches().take(SHOWN).map(|(_, search)| search).chain(&replays.recent)),
    }

    if overlays.is_shown(Layer::AbstractNodes) {
        let radius = (pen.view.tile_pixels * 2.0).clamp(2.5, 10.0);
        for node in searches.iter().flat_map(|search| search.abstract_nodes()) {
            let color = Layer::AbstractNodes.color().with_alpha(if node.closed { 1.0 } else { 0.45 });
            pen.ring(node.at, radius, color);
            pen.line(node.at, node.parent, color.with_alpha(0.35));
        }
    }
    let nodes = searches.iter().flat_map(|search| search.tile_nodes());
    pen.dots(nodes.filter_map(|node| {
        let layer = if node.closed { Layer::Closed } else { Layer::Open };
        // Swept tiles have no parent. They fill whole chunks, and would hide the game.
        let alpha = if node.parent == node.at { 0.13 } else { 1.0 };
        overlays.is_shown(layer).then(|| (node.at, layer.color().with_alpha(alpha)))
    }));
}

fn same_ends(a: &RouteQuery, b: &RouteQuery) -> bool {
    (a.start, &a.goal, a.mover) == (b.start, &b.goal, b.mover)
}
