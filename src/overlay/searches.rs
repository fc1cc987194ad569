//! The layers that show searches at work.

use bevy::prelude::*;

use super::{Layer, Overlays, pen::Pen};
use crate::{
    components::ChunkComponents,
    grid::NavGrid,
    requests::PathRequests,
    search::{RouteQuery, Search},
    settings::StampedeSettings,
    steering::Course,
};

/// How many searches of requests are drawn, and kept for that after they have finished.
const SHOWN: usize = 6;

/// A search that the game runs itself, and that the overlays draw.
#[derive(Component, Default, Deref, DerefMut, Reflect)]
#[reflect(Component, Default)]
pub struct ShownSearch(#[reflect(ignore)] pub Search);

/// Has finished searches kept only while they are drawn.
pub(super) fn keep_searches(overlays: Res<Overlays>, mut settings: ResMut<StampedeSettings>, mut keeping: Local<bool>) {
    let wanted = [Layer::AbstractNodes, Layer::Open, Layer::Closed].into_iter().any(|layer| overlays.is_shown(layer));
    if std::mem::replace(&mut *keeping, wanted) != wanted || (wanted && settings.kept_searches == 0) {
        settings.kept_searches = if wanted { SHOWN / 2 } else { 0 };
    }
}

pub(super) fn draw_searches(
    mut pen: Pen,
    (overlays, requests): (Res<Overlays>, Res<PathRequests>),
    (grid, components): (Res<NavGrid>, Res<ChunkComponents>),
    (own, courses): (Query<&ShownSearch>, Query<&Course>),
    mut replay: Local<Search>,
) {
    let mut searches: Vec<&Search> = own.iter().map(|shown| &shown.0).collect();
    match overlays.selected.and_then(|agent| Some((agent, courses.get(agent).ok()?))) {
        Some((agent, course)) => {
            let live = requests.searches().find(|(asker, _)| *asker == agent).map(|(_, search)| search);
            // Its own search is long gone, but the same query gives the same search.
            if live.is_none() && !same_ends(replay.query(), course.query()) {
                _ = replay.find(&grid, &components, course.query().clone());
            }
            searches.push(live.unwrap_or(&replay));
        }
        None => searches.extend(requests.searches().take(SHOWN).map(|(_, search)| search)),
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
    let layers = nodes.map(|node| (node.at, if node.closed { Layer::Closed } else { Layer::Open }));
    pen.dots(layers.filter(|(_, layer)| overlays.is_shown(*layer)).map(|(at, layer)| (at, layer.color())));
}

fn same_ends(a: &RouteQuery, b: &RouteQuery) -> bool {
    (a.start, &a.goal, a.mover) == (b.start, &b.goal, b.mover)
}
