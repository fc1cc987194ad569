//! Links, as edges between components and between regions.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{Graph, NodeId, Region};
use crate::{
    grid::{Ground, LinkEdge},
    hash::{Map, Set},
};

#[derive(Default)]
pub(crate) struct LinkEdges {
    /// The component at each end of a link, if its terrain is open.
    ends: Map<IVec2, Option<NodeId>>,
    /// The link edges that end in each component, with the component where each starts.
    arrivals: Map<NodeId, Vec<(NodeId, LinkEdge)>>,
    onward: Map<Region, Vec<Region>>,
}

/// The regions that can be reached from somewhere.
pub(crate) struct Reach {
    own: SmallVec<[Region; 2]>,
    linked: Set<Region>,
}

impl Reach {
    pub fn contains(&self, region: Region) -> bool {
        self.own.contains(&region) || self.linked.contains(&region)
    }
}

impl LinkEdges {
    pub(super) fn rebuild(&mut self, graph: &Graph, ground: Ground, relabelled: impl Fn(IVec2) -> bool) {
        self.ends.retain(|tile, _| !relabelled(*tile));
        self.arrivals.clear();
        self.onward.clear();
        for edge in ground.link_edges() {
            let ends = [edge.from, edge.to].map(|tile| {
                *self.ends.entry(tile).or_insert_with(|| {
                    let slot = ground.slot_of(tile);
                    ground.terrain(slot).contains(tile).then(|| graph.locate(ground, slot, tile)).flatten()
                })
            });
            let [Some(from), Some(to)] = ends else { continue };
            self.arrivals.entry(to).or_default().push((from, edge));
            if let Some((from, to)) = graph.region(from).zip(graph.region(to)).filter(|(from, to)| from != to) {
                self.onward.entry(from).or_default().push(to);
            }
        }
    }

    #[inline]
    pub fn has_any(&self) -> bool {
        !self.arrivals.is_empty()
    }

    #[inline]
    pub fn arrivals(&self, node: NodeId) -> &[(NodeId, LinkEdge)] {
        if self.has_any() { self.arrivals.get(&node).map_or(&[], Vec::as_slice) } else { &[] }
    }

    /// The component at an end of a link.
    pub fn end(&self, tile: IVec2) -> Option<NodeId> {
        *self.ends.get(&tile)?
    }

    pub fn reach(&self, from: impl IntoIterator<Item = Region>) -> Reach {
        let mut reach = Reach { own: from.into_iter().collect(), linked: Set::default() };
        let mut pending = reach.own.clone();
        while let Some(region) = pending.pop() {
            pending.extend(
                self.onward.get(&region).into_iter().flatten().copied().filter(|next| reach.linked.insert(*next)),
            );
        }
        reach
    }
}
