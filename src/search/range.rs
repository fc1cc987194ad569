//! All the tiles within a cost.

use bevy::{log::warn, math::prelude::*};

use super::{
    Method, RouteQuery, Search,
    goal::Zone,
    lower_bound::LowerBound,
    tiles::{Progress, Scene, TileSearch},
};
use crate::{
    budget::Budget,
    components::NodeId,
    grid::{NavGrid, OverriddenBoards, TileSet},
};

impl Search {
    /// Every tile that can be reached from the query's start for at most `max_cost`, with that
    /// cost, cheapest first: a unit's movement range. The query's goal and method play no part.
    /// Past [`MAX_TILES`](Self::MAX_TILES) the dearest are left out, with a warning.
    pub fn range(&mut self, grid: &NavGrid, query: RouteQuery, max_cost: f32) -> Vec<(IVec2, f32)> {
        self.cancel();
        let mut overridden = OverriddenBoards::default();
        let ground = query.ground(grid, &mut overridden);
        let (scene, tiles) =
            (Scene { ground, graph: None, goals: &TileSet::default(), edited: false }, &mut self.run.tiles);

        let everywhere = [Zone { core: NavGrid::BOUNDS, radius: 0.0 }].into_iter();
        let lower_bound = LowerBound::new(ground, everywhere, std::iter::empty(), IVec2::ZERO);
        tiles.reset(Method::DIJKSTRA, lower_bound, Some(max_cost));
        for (tile, cost) in ground.footholds(query.start) {
            tiles.place(&scene, tile, NodeId::new(ground.slot_of(tile), 0), cost);
        }
        while !matches!(tiles.step(&scene, &mut Budget::unlimited()), Progress::Exhausted) {
            if tiles.is_full() {
                warn!("the range from {} was cut short at `Search::MAX_TILES`", query.start);
                break;
            }
        }

        let settled = tiles.nodes.iter().filter(|(_, node)| TileSearch::is_closed(node));
        let mut range: Vec<_> = settled.map(|(tile, node)| (tile, node.cost as f32)).collect();
        range.sort_by(|a, b| a.1.total_cmp(&b.1));
        range
    }
}
