//! A* over portals, backward: each portal's label is the cost from its tile to the goal.
//!
//! A cluster's labels lie side by side, so one vector relaxes eight edges. The open list holds
//! clusters, each by its best label, and so takes two entries for an expansion however many portals gain.

use std::{ops::Range, sync::Arc};

use bevy::math::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, mask32x8, prelude::*, u16x8, u32x8};

use super::cluster::{Cluster, ClusterId, LANES, Lanes, NEVER, Portal};
use crate::{grid::Ground, open_list::OpenList, table::Table};

/// The clusters that a search runs over, and where it is heading.
pub(super) trait Scope {
    fn ground(&self) -> &Ground<'_>;

    /// The cluster that stands for a tile.
    fn id_at(&self, tile: IVec2) -> ClusterId;

    fn cluster(&self, id: ClusterId) -> Option<Arc<Cluster>>;

    /// The heuristic: about what the way from the start to a tile costs.
    fn estimate(&self, tile: IVec2) -> f32;
}

/// The labels of up to eight portals of one cluster.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct LabelBlock {
    g: Lanes,
    /// [`NEVER`] once the portal is closed.
    h: Lanes,
    /// The label by which the way to the goal goes on.
    next: [u32; LANES],
    /// Each portal's tile, as a [`key`].
    keys: [u16; LANES],
    /// The number of its cluster.
    owner: u32,
}

impl LabelBlock {
    /// It writes the whole vector, since a load that follows the store of one lane has to wait for it.
    #[inline(always)]
    fn close<S: Simd>(&mut self, simd: S, lane: usize) {
        let closed = mask32x8::from_bitmask(simd, 1 << lane).select(f32x8::splat(simd, NEVER), f32x8::splat(simd, 0.0));
        self.h = f32x8::load_array_ref(simd, &self.h).max(closed).to_array();
    }
}

/// A cluster that the search has touched.
struct LabelledCluster {
    cluster: Option<Arc<Cluster>>,
    blocks: Range<u32>,
    /// Its open label of the least f, and that f.
    best: u32,
    priority: f32,
}

#[derive(Default)]
pub(super) struct Labels {
    clusters: Table<ClusterId, LabelledCluster>,
    blocks: Vec<LabelBlock>,
    open: OpenList,
}

impl Labels {
    /// The [`next`](Self::next) of a label in the goal's own cluster.
    pub const NONE: u32 = u32::MAX;

    pub fn clear(&mut self) {
        self.clusters.clear();
        self.blocks.clear();
        self.open.clear();
    }

    pub fn memory(&self) -> usize {
        self.clusters.memory() + size_of_val(&*self.blocks) + self.open.memory()
    }

    /// How many clusters it has touched.
    pub fn len(&self) -> usize {
        self.clusters.len()
    }

    pub fn has_touched(&self, id: ClusterId) -> bool {
        self.clusters.find(id).is_some()
    }

    /// The cluster of a number, if anything is loaded there.
    pub fn cluster(&self, number: u32) -> Option<(ClusterId, &Cluster)> {
        Some((self.clusters.key(number), self.clusters[number].cluster.as_deref()?))
    }

    /// No open label has a lower f.
    #[inline]
    pub fn least(&self) -> f32 {
        self.open.least()
    }

    pub fn cost(&self, label: u32) -> f32 {
        self.blocks[label as usize / LANES].g[label as usize % LANES]
    }

    pub fn next(&self, label: u32) -> u32 {
        self.blocks[label as usize / LANES].next[label as usize % LANES]
    }

    /// The cluster of a label, and its portal's tile.
    pub fn place(&self, label: u32) -> Option<(ClusterId, &Cluster, IVec2)> {
        let owner = self.blocks.get(label as usize / LANES)?.owner;
        let (id, touched) = (self.clusters.key(owner), &self.clusters[owner]);
        let cluster = touched.cluster.as_deref()?;
        let portal = cluster.portals.get(label as usize - touched.blocks.start as usize * LANES)?;
        Some((id, cluster, id.origin() + portal.at.as_ivec2()))
    }

    /// Each label that has a way to the goal, and whether it is closed.
    pub fn reached(&self) -> impl Iterator<Item = (u32, bool)> {
        let labels = (0..(self.blocks.len() * LANES) as u32).filter(|label| self.cost(*label) < NEVER);
        labels.map(|label| (label, self.blocks[label as usize / LANES].h[label as usize % LANES] >= NEVER))
    }

    /// The label on a tile, in a search over chunks.
    pub fn find(&self, tile: IVec2) -> Option<u32> {
        let id = ClusterId::chunk_at(tile);
        let mut labels =
            self.clusters.get(id)?.blocks.clone().flat_map(|block| block * LANES as u32..(block + 1) * LANES as u32);
        labels
            .find(|label| self.blocks[*label as usize / LANES].keys[*label as usize % LANES] == key(tile - id.origin()))
    }

    /// The number of a cluster, and the cluster.
    pub fn touch(&mut self, scope: &impl Scope, id: ClusterId) -> (u32, Option<&Arc<Cluster>>) {
        let number = self.number(scope, id);
        (number, self.clusters[number].cluster.as_ref())
    }

    #[inline(always)]
    fn number(&mut self, scope: &impl Scope, id: ClusterId) -> u32 {
        let (owner, blocks) = (self.clusters.len() as u32, &mut self.blocks);
        self.clusters.entry(id, || {
            let (cluster, first_block) = (scope.cluster(id), blocks.len() as u32);
            for portals in cluster.iter().flat_map(|cluster| cluster.portals.chunks(LANES)) {
                let mut block = LabelBlock {
                    g: [NEVER; LANES],
                    h: [NEVER; LANES],
                    next: [Self::NONE; LANES],
                    keys: [u16::MAX; LANES],
                    owner,
                };
                for (lane, portal) in portals.iter().enumerate() {
                    block.keys[lane] = key(portal.at.as_ivec2());
                    if portal.cost < NEVER {
                        block.h[lane] = scope.estimate(id.origin() + portal.at.as_ivec2());
                    }
                }
                blocks.push(block);
            }
            LabelledCluster { cluster, blocks: first_block..blocks.len() as u32, best: 0, priority: NEVER }
        })
    }

    /// The least sum of a cluster's labels and a cost for each, and the label that has it.
    pub fn cheapest(&self, number: u32, costs: &[Lanes]) -> Option<(f32, u32)> {
        let labels = self.clusters[number].blocks.start * LANES as u32..;
        let sums = costs.as_flattened().iter().zip(labels).map(|(cost, label)| (cost + self.cost(label), label));
        sums.filter(|(sum, _)| *sum < NEVER).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Takes the scope's new heuristic for all the labels that are not closed.
    pub fn reprioritise(&mut self, scope: &impl Scope) {
        self.open.clear();
        for label in 0..(self.blocks.len() * LANES) as u32 {
            if self.blocks[label as usize / LANES].h[label as usize % LANES] < NEVER
                && let Some((.., tile)) = self.place(label)
            {
                self.blocks[label as usize / LANES].h[label as usize % LANES] = scope.estimate(tile);
            }
        }
        for number in 0..self.clusters.len() as u32 {
            self.clusters[number].priority = NEVER;
            self.offer(number, &[]);
        }
    }

    /// Offers the portals of a cluster a way to the goal within it.
    pub fn offer(&mut self, number: u32, costs: &[Lanes]) {
        let (touched, blocks) = (&mut self.clusters[number], &mut self.blocks);
        dispatch!(Level::new(), simd => {
            relax(simd, &mut blocks[touched.blocks.start as usize..], costs, 0.0, Self::NONE);
            requeue(simd, touched, number, blocks, &mut self.open);
        });
    }

    /// Closes the best label, and crosses its portal. Returns the number of the cluster beyond, and
    /// whether that is a group; `None` if no label is open.
    #[inline]
    pub fn expand(&mut self, scope: &impl Scope) -> Option<(u32, bool)> {
        dispatch!(Level::new(), simd => self.expand_with(simd, scope))
    }

    #[inline(always)]
    fn expand_with<S: Simd>(&mut self, simd: S, scope: &impl Scope) -> Option<(u32, bool)> {
        let number = loop {
            let (priority, number) = self.open.pop()?;
            if self.clusters[number].priority == priority {
                break number;
            }
        };
        let (id, touched) = (self.clusters.key(number), &mut self.clusters[number]);
        let (label, portal) = (touched.best, touched.best - touched.blocks.start * LANES as u32);
        let Portal { at, beyond, cost, .. } = touched.cluster.as_ref()?.portals[portal as usize];
        self.blocks[label as usize / LANES].close(simd, label as usize % LANES);
        touched.priority = NEVER;
        requeue(simd, touched, number, &self.blocks, &mut self.open);
        let from = id.origin() + at.as_ivec2();
        Some(self.arrive(simd, scope, from + beyond, self.cost(label) + cost, Some((label, from))))
    }

    /// Makes a portal's tile the goal.
    pub fn end_on(&mut self, scope: &impl Scope, tile: IVec2) {
        dispatch!(Level::new(), simd => self.arrive(simd, scope, tile, 0.0, None));
    }

    /// Offers a portal's tile a way to the goal, by a label beyond it on some tile.
    #[inline(always)]
    fn arrive<S: Simd>(
        &mut self,
        simd: S,
        scope: &impl Scope,
        tile: IVec2,
        cost: f32,
        by: Option<(u32, IVec2)>,
    ) -> (u32, bool) {
        let (next, from) = (by.map_or(Self::NONE, |(label, _)| label), by.map(|(_, from)| from));
        let id = scope.id_at(tile);
        let number = self.number(scope, id);
        let touched = &mut self.clusters[number];
        // There is no portal where a link's end is closed, or an edit has come between the two clusters.
        let blocks = &mut self.blocks[touched.blocks.start as usize..touched.blocks.end as usize];
        if let Some(portal) = portal_at(simd, blocks, tile - id.origin())
            && cost < blocks[portal / LANES].g[portal % LANES]
            && let Some(cluster) = &touched.cluster
        {
            let label = touched.blocks.start * LANES as u32 + portal as u32;
            relax(simd, blocks, cluster.costs_to(portal, id, scope.ground()), cost, label);
            let own = &mut blocks[portal / LANES];
            own.next[portal % LANES] = next;
            // Crossing straight back could gain nothing.
            if from == Some(tile + cluster.portals[portal].beyond) {
                own.close(simd, portal % LANES);
            }
            requeue(simd, touched, number, &self.blocks, &mut self.open);
        }
        (number, id.is_group())
    }
}

/// A tile of a cluster in one word.
#[inline(always)]
fn key(at: IVec2) -> u16 {
    (at.y << 8 | at.x) as u16
}

/// The first portal on a tile of a cluster.
#[inline(always)]
fn portal_at<S: Simd>(simd: S, blocks: &[LabelBlock], at: IVec2) -> Option<usize> {
    for (number, block) in blocks.iter().enumerate() {
        if let lanes @ 1.. = u16x8::load_array_ref(simd, &block.keys).simd_eq(key(at)).to_bitmask() {
            return Some(number * LANES + lanes.trailing_zeros() as usize);
        }
    }
    None
}

#[inline(always)]
fn relax<S: Simd>(simd: S, blocks: &mut [LabelBlock], costs: &[Lanes], rest: f32, next: u32) {
    for (block, costs) in blocks.iter_mut().zip(costs) {
        let (known, offered) = (f32x8::load_array_ref(simd, &block.g), f32x8::load_array_ref(simd, costs) + rest);
        block.g = offered.min(known).to_array();
        // As a select, this would be compiled to a masked store, which is slow on some processors.
        let gains = (offered - known).bitcast::<u32x8<S>>() >> 31;
        let old = u32x8::load_array_ref(simd, &block.next);
        block.next = (old + (u32x8::splat(simd, next) - old) * gains).to_array();
    }
}

/// Finds a cluster's best label, and queues the cluster by it.
#[inline(always)]
fn requeue<S: Simd>(simd: S, touched: &mut LabelledCluster, number: u32, blocks: &[LabelBlock], open: &mut OpenList) {
    let (lanes, mut best) = (u32x8::from_fn(simd, |lane| lane as u32), u64::MAX);
    for at in touched.blocks.clone() {
        let block = &blocks[at as usize];
        // Floats that are not negative sort as their bits do, and the last three can carry the lane.
        let f = (f32x8::load_array_ref(simd, &block.g) + f32x8::load_array_ref(simd, &block.h)).bitcast::<u32x8<S>>();
        let least = ((f & !(LANES as u32 - 1)) | lanes).reduce_min();
        best = best.min(u64::from(least) << 32 | u64::from(at));
    }
    let (least, lane_bits) = ((best >> 32) as u32, LANES as u32 - 1);
    let priority = f32::from_bits(least & !lane_bits);
    touched.best = (best as u32).wrapping_mul(LANES as u32) | (least & lane_bits);
    if priority != touched.priority && priority < NEVER / 2.0 {
        open.push(priority, number);
    }
    touched.priority = priority;
}
