//! A look inside a search, for overlays and teaching. Its own memory is the record, so looking
//! costs the search nothing.

use bevy::math::prelude::*;

use super::{Heuristic, RouteQuery, Search, tiles::TileSearch};

/// How much a [`Search`] has done for its present query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchStats {
    /// Tiles expanded.
    pub expanded: u32,
    /// Units of [work](crate::Budget).
    pub work: u64,
}

/// A node that a search has touched. Points are in tiles, where a tile's centre lies at a half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TracedNode {
    /// Where it is.
    pub at: Vec2,
    /// The node that it was reached from, or its own place if there is none.
    pub parent: Vec2,
    /// Whether it has been expanded, and is not waiting in the open list.
    pub closed: bool,
}

impl Search {
    /// The query that it is working on, or last answered.
    pub fn query(&self) -> &RouteQuery {
        &self.query
    }

    /// How much it has done.
    pub fn stats(&self) -> SearchStats {
        SearchStats { expanded: self.run.tiles.expanded, work: self.run.work }
    }

    /// Whether it holds so much memory that it is better dropped than kept for the next query.
    pub(crate) fn is_bloated(&self) -> bool {
        self.run.tiles.nodes.capacity() > 1 << 18
    }

    /// The tiles that it has touched.
    pub fn tile_nodes(&self) -> impl Iterator<Item = TracedNode> {
        let nodes = &self.run.tiles.nodes;
        nodes.iter().map(|(tile, node)| {
            let parent = if (node.parent as usize) < nodes.len() { nodes.key(node.parent) } else { tile };
            TracedNode { at: tile.as_vec2() + 0.5, parent: parent.as_vec2() + 0.5, closed: TileSearch::is_closed(node) }
        })
    }

    /// The components that its abstract search has touched, each at the point where the way to the
    /// goal leaves it.
    pub fn abstract_nodes(&self) -> impl Iterator<Item = TracedNode> {
        let tiles = &self.run.tiles;
        let guided = tiles.method.heuristic == Heuristic::Abstract && !tiles.nodes.is_empty();
        tiles.guide.nodes().take_while(move |_| guided).map(|(at, parent, closed)| TracedNode { at, parent, closed })
    }
}
