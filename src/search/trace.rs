//! A look inside a search, for overlays and teaching. Its own memory is the record, so looking
//! costs the search nothing.

use bevy::math::prelude::*;

use super::{RouteQuery, Search};

/// How much a [`Search`] has done for its present query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchStats {
    /// Tiles expanded, or given a distance by sweeps.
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
        let swept = self.run.sweeps.field().tiles().count() as u32;
        SearchStats { expanded: self.run.tiles.expanded + swept, work: self.run.work }
    }

    /// All that its query has cost the budget.
    pub(crate) fn spent(&self) -> u64 {
        self.run.spent
    }

    /// The tiles that it has touched. Those that it has swept are closed, and their own parents.
    pub fn tile_nodes(&self) -> impl Iterator<Item = TracedNode> {
        let nodes = &self.run.tiles.nodes;
        let parent = |tile, parent: u32| if (parent as usize) < nodes.len() { nodes.key(parent) } else { tile };
        let stepped = nodes.iter().map(move |(tile, node)| (tile, parent(tile, node.parent), node.closed));
        let swept = self.run.sweeps.field().tiles().map(|(tile, _)| (tile, tile, true));
        stepped.chain(swept).map(TracedNode::new)
    }

    /// The portals that its abstract search has reached, each with the next on its way to the goal.
    /// There are none if the route was short or plain enough to need no abstract search.
    pub fn abstract_nodes(&self) -> impl Iterator<Item = TracedNode> {
        self.run.portals.nodes().map(TracedNode::new)
    }
}

impl TracedNode {
    fn new((tile, parent, closed): (IVec2, IVec2, bool)) -> Self {
        Self { at: tile.as_vec2() + 0.5, parent: parent.as_vec2() + 0.5, closed }
    }
}
