//! The component graph of one mover: a node for each connected part of each chunk.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::OnceLock,
};

use bevy::{math::prelude::*, utils::default};
use smallvec::SmallVec;

use super::{
    nodes::{NodeId, Nodes},
    regions::{Reach, Region, Regions},
};
use crate::{
    budget::Budget,
    grid::{
        Bits, Change, Ground, LinkId, NavGrid, Revision, Sight, Slot, chunk_of,
        coords::{chunks_over, grown, overlap, points},
        tiles_of,
    },
    hash::Map,
    hierarchy::Clusters,
    memory::Garbage,
    rules::Mover,
};

pub(crate) struct Graph {
    pub(super) mover: Mover,
    pub(super) sight: Sight,
    /// The grid as it last took it in. What that left it to do is listed below.
    seen: Revision,
    /// The slots that it has never labelled.
    unlabelled: Range<u32>,
    /// The chunks that have been edited, each with where.
    edited: Map<IVec2, IRect>,
    edit_order: VecDeque<IVec2>,
    pub(super) nodes: Nodes,
    pub(super) regions: Regions,
    /// The components at the ends of the links whose ends are open.
    pub(super) two_way: Map<LinkId, [NodeId; 2]>,
    pub(super) one_way: BTreeMap<LinkId, [NodeId; 2]>,
    /// Where one-way links lead from each region. Only a question across regions has it worked out.
    onward: OnceLock<Map<Region, Vec<Region>>>,
    /// Changes whenever a way may have opened between two tiles that had none, and at other times.
    pub joins: u64,
    pub clusters: Clusters,
    pub(super) relabelled: Vec<IVec2>,
    pub(super) garbage: Garbage,
}

impl Graph {
    /// One that has yet to be [repaired](Self::repair).
    pub(super) fn new(mover: Mover, sight: Sight) -> Self {
        Self {
            mover,
            sight,
            seen: default(),
            unlabelled: 0..0,
            edited: default(),
            edit_order: default(),
            nodes: default(),
            regions: default(),
            two_way: default(),
            one_way: default(),
            onward: default(),
            joins: 0,
            clusters: default(),
            relabelled: Vec::new(),
            garbage: default(),
        }
    }

    #[inline]
    pub(super) fn is_current(&self, grid: &NavGrid) -> bool {
        self.seen == grid.revision() && self.backlog() == 0 && !self.regions.is_busy()
    }

    /// How many chunks wait to be labelled.
    pub(super) fn backlog(&self) -> usize {
        self.unlabelled.len() + self.edit_order.len()
    }

    /// Works until it is up to date, or the budget is spent. It answers wrongly until then.
    pub(super) fn repair(&mut self, grid: &NavGrid, budget: &mut Budget) {
        // A grid may get the profile only later, and adding one is no edit.
        if !grid.serves(self.mover) {
            return;
        }
        self.take_in(grid);
        let ground = grid.ground(self.mover);
        while !budget.is_exhausted() {
            if self.regions.is_busy() {
                self.regions.work(&mut self.nodes, budget);
            } else if let Some((chunk, area)) = self.edit_order.pop_front().and_then(|it| self.edited.remove_entry(&it))
            {
                self.relabel(&ground, chunk, budget);
                self.relabelled.push(chunk);
                if self.sight == Sight::Lasting {
                    self.clusters.suspect(&ground, area);
                }
            } else if let Some(slot) = self.unlabelled.next() {
                budget.spend(1);
                let Some(chunk) = ground.loaded_in(Slot(slot)) else { continue };
                self.relabel(&ground, chunk, budget);
                if self.sight == Sight::Lasting {
                    self.clusters.add(chunk, Slot(slot));
                }
            } else {
                // A world that was loaded in one go must not leave its list behind.
                self.edited.shrink_to(64);
                self.edit_order.shrink_to(64);
                break;
            }
            self.onward.take();
        }
    }

    /// Forgets all that it knows.
    pub(super) fn start_over(&mut self, grid: &NavGrid) {
        let Self { nodes, clusters, garbage, joins, .. } = std::mem::replace(self, Self::new(self.mover, self.sight));
        (self.garbage, self.joins) = (garbage, joins + 1);
        nodes.discard(&mut self.garbage);
        clusters.discard(&mut self.garbage);
        (self.seen, self.unlabelled) = (grid.revision(), 0..grid.ground(self.mover).slot_count() as u32);
    }

    /// Lists the chunks that edits bear on.
    fn take_in(&mut self, grid: &NavGrid) {
        let then = std::mem::replace(&mut self.seen, grid.revision());
        if !grid.has_lasting_change_since(then) {
            return;
        }
        let Some(changes) = grid.changes_since(then) else { return self.start_over(grid) };
        let (sight, reach) = (self.sight, self.mover.extent().1);
        let counts = |change: &Change| if sight == Sight::Terrain { change.terrain } else { change.lasting };
        self.relabelled.clear();
        for area in changes.filter(counts).map(|change| grown(change.area, reach, reach)) {
            for chunk in points(chunks_over(area)) {
                let part = overlap(area, tiles_of(chunk)).unwrap_or(area);
                let known = self.edited.entry(chunk).or_insert_with(|| {
                    self.edit_order.push_back(chunk);
                    part
                });
                *known = known.union(part);
            }
        }
    }

    /// Changes whenever a region comes apart.
    pub fn splits(&self) -> u64 {
        self.regions.splits
    }

    pub(super) fn memory(&self) -> usize {
        self.nodes.memory() + self.clusters.memory()
    }

    /// The regions of the components of a chunk that hold any of `tiles`, each with its share of them.
    pub fn spread(&self, chunk: IVec2, tiles: Bits) -> impl Iterator<Item = (Region, Bits)> {
        let shares = self.nodes.cell(chunk).into_iter().flat_map(move |cell| {
            cell.nodes.iter().zip(0..).map(move |(node, label)| (node.region, tiles & cell.labels.tiles(label)))
        });
        shares.filter(|(_, share)| !share.is_empty())
    }

    pub fn regions_in(&self, chunk: IVec2) -> impl Iterator<Item = Region> {
        self.nodes.cell(chunk).into_iter().flat_map(|cell| &cell.nodes).map(|node| node.region)
    }

    /// The component of a tile, if it is open.
    #[inline]
    pub(super) fn locate(&self, tile: IVec2) -> Option<NodeId> {
        let number = self.nodes.number(chunk_of(tile))?;
        Some(NodeId(number, self.nodes.cells[number as usize].labels.at(tile)?))
    }

    /// The region of a tile, if it is open.
    #[inline]
    pub fn region_of(&self, tile: IVec2) -> Option<Region> {
        self.locate(tile).map(|node| self.nodes[node].region)
    }

    /// What can be reached from some tiles.
    #[inline]
    pub fn reach(&self, from: impl IntoIterator<Item = IVec2>) -> Reach<'_> {
        Reach::new(self, from.into_iter().filter_map(|tile| self.region_of(tile)))
    }

    /// Those of some tiles that it knows; and where the ground's overrides open a way, a tile of all that may lie
    /// beside that.
    pub fn origins(&self, ground: &Ground, from: impl IntoIterator<Item = IVec2>) -> SmallVec<[IVec2; 1]> {
        let opened =
            ground.opened_area().into_iter().flat_map(|area| points(chunks_over(area)).map(move |it| (it, area)));
        let beside = opened.flat_map(|(chunk, area)| {
            let shares = self.spread(chunk, overlap(area, tiles_of(chunk)).map_or(Bits::EMPTY, Bits::rect));
            shares.filter_map(move |(_, share)| Some(tiles_of(chunk).min + share.tiles().next()?))
        });
        from.into_iter().filter(|tile| self.locate(*tile).is_some()).chain(beside).collect()
    }

    pub(super) fn onward(&self, region: Region) -> &[Region] {
        let onward = self.onward.get_or_init(|| {
            let mut onward: Map<Region, Vec<Region>> = default();
            for [from, to] in self.one_way.values().map(|ends| ends.map(|end| self.nodes[end].region)) {
                onward.entry(from).or_default().extend((from != to).then_some(to));
            }
            onward
        });
        onward.get(&region).map_or(&[], Vec::as_slice)
    }
}
