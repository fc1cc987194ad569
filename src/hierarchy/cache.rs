//! Keeps clusters from one search to the next.
//!
//! A cluster follows from the world alone, so no result depends on what is kept.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bevy::math::prelude::*;

use super::{
    bills::{Bill, Paid},
    cluster::{Cluster, ClusterId},
    portals::STRIP,
};
use crate::{
    grid::{
        CHUNK_SIZE, Ground, Slot, chunk_of,
        coords::{chunks_over, grown, points, row_major},
    },
    hash::{Map, hash64},
    memory::{Garbage, estimate},
    once_map::OnceMap,
};

/// Under how many dangers a cluster is kept. More would serve more sides and degrees of caution at once, in more
/// memory.
pub(super) const DANGERS: usize = 4;

/// A cluster under one danger.
struct Version {
    /// Of the danger that bears on it, or zero. A source that changes leaves it alone where that does not reach.
    fingerprint: u64,
    cluster: Arc<Cluster>,
    /// Whether there has been an edit near it. Mostly that has left its board and its portals as they
    /// were, as a gate does that opens and shuts, and then its costs still hold.
    suspect: bool,
}

/// The versions of one cluster.
#[derive(Default)]
struct Versions {
    /// The one without danger, unless that is suspect. It is read without a lock.
    safe: OnceLock<Arc<Cluster>>,
    /// The last used first.
    others: Mutex<Vec<Version>>,
    paid: Paid,
}

impl Versions {
    #[inline]
    fn get(&self, fingerprint: u64, make: impl FnOnce() -> Arc<Cluster>) -> Arc<Cluster> {
        let others = || self.others.lock().unwrap_or_else(PoisonError::into_inner);
        if fingerprint == 0 {
            return self.safe.get_or_init(|| take_or_make(&mut others(), fingerprint, make)).clone();
        }
        let mut others = others();
        let cluster = take_or_make(&mut others, fingerprint, make);
        others.truncate(DANGERS - 1);
        others.insert(0, Version { fingerprint, cluster: cluster.clone(), suspect: false });
        cluster
    }

    fn memory(&self) -> usize {
        let others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        let all = others.iter().map(|version| &version.cluster).chain(self.safe.get());
        size_of::<Self>() + all.filter(|cluster| !cluster.is_plain).map(|cluster| cluster.memory()).sum::<usize>()
    }

    fn suspect(&mut self) {
        self.paid = Paid::default();
        let others = self.others.get_mut().unwrap_or_else(PoisonError::into_inner);
        others.extend(self.safe.take().map(|cluster| Version { fingerprint: 0, cluster, suspect: true }));
        others.iter_mut().for_each(|version| version.suspect = true);
    }
}

fn take_or_make(versions: &mut Vec<Version>, fingerprint: u64, make: impl FnOnce() -> Arc<Cluster>) -> Arc<Cluster> {
    match versions.iter().position(|version| version.fingerprint == fingerprint).map(|at| versions.remove(at)) {
        Some(Version { cluster, suspect: false, .. }) => cluster,
        Some(Version { cluster, .. }) => Some(make()).filter(|new| !new.has_same_costs(&cluster)).unwrap_or(cluster),
        None => make(),
    }
}

/// One mover's clusters.
#[derive(Default)]
pub(crate) struct Clusters {
    /// By slot.
    chunks: Vec<Versions>,
    groups: Map<ClusterId, Versions>,
    /// One cluster serves all the plain chunks of a cost, and another all such groups.
    plain: [OnceMap<u32, Arc<Cluster>>; 2],
    /// What has been paid for since the bills were last settled.
    bills: Mutex<Vec<Bill>>,
}

impl Clusters {
    /// Has the clusters that a lasting edit of `area` bears on checked before their next use.
    pub fn suspect(&mut self, ground: &Ground, area: IRect) {
        self.chunks.resize_with(ground.slot_count(), Versions::default);
        let reach = ground.mover().reach() + STRIP;
        for chunk in points(chunks_over(grown(area, reach, reach))) {
            let (slot, group) = (ground.slot(chunk), ClusterId::group_at(chunk * CHUNK_SIZE));
            self.chunks[slot.index()].suspect();
            if ground.is_loaded(slot) || group.chunks().any(|chunk| ground.is_loaded(ground.slot(chunk))) {
                self.groups.entry(group).or_default().suspect();
            } else {
                self.groups.remove(&group);
            }
        }
    }

    /// Makes room for a chunk that has not been edited.
    pub fn add(&mut self, chunk: IVec2, slot: Slot) {
        self.chunks.resize_with(self.chunks.len().max(slot.index() + 1), Versions::default);
        self.groups.entry(ClusterId::group_at(chunk * CHUNK_SIZE)).or_default();
    }

    pub fn discard(self, garbage: &mut Garbage) {
        garbage.add(self.chunks, 20);
        garbage.add(self.groups, 100);
    }

    pub fn memory(&self) -> usize {
        const SAMPLE: usize = 64;
        let groups = self.groups.values().take(SAMPLE).map(Versions::memory).sum::<usize>();
        estimate(self.chunks.len(), |slot| self.chunks[slot].memory()) + groups / SAMPLE * self.groups.len().max(SAMPLE)
    }

    /// Notes that a search pays for a cluster, unless that has been done. Returns whether it does.
    pub(super) fn bill(&self, ground: &Ground, id: ClusterId) -> bool {
        let bill = Bill { id, slot: ground.slot_of(id.origin()), fingerprint: fingerprint(ground, id) };
        let versions = if id.is_group() { self.groups.get(&id) } else { self.chunks.get(bill.slot.index()) };
        let is_due = versions.is_some_and(|versions| !versions.paid.covers(bill.fingerprint));
        if is_due {
            self.bills.lock().unwrap_or_else(PoisonError::into_inner).push(bill);
        }
        is_due
    }

    pub fn settle_bills(&mut self) {
        let mut bills = std::mem::take(self.bills.get_mut().unwrap_or_else(PoisonError::into_inner));
        // Threads have listed them in any order.
        bills.sort_unstable_by_key(|bill| bill.fingerprint);
        for Bill { id, slot, fingerprint } in bills {
            let versions = if id.is_group() { self.groups.get_mut(&id) } else { self.chunks.get_mut(slot.index()) };
            versions.into_iter().for_each(|versions| versions.paid.add(fingerprint));
        }
    }

    pub fn forget_slot(&mut self, slot: Slot) {
        if let Some(versions) = self.chunks.get_mut(slot.index()) {
            *versions = Versions::default();
        }
    }

    /// Works out all of the clusters of some chunks now, and then those of all groups.
    pub fn prepare(&mut self, ground: &Ground, chunks: &[IVec2]) {
        let mut groups: Vec<_> = self.groups.keys().copied().collect();
        groups.sort_unstable_by_key(|group| row_major(&group.origin()));
        for id in chunks.iter().map(|chunk| ClusterId::chunk_at(chunk * CHUNK_SIZE)).chain(groups) {
            let Some(cluster) = self.get(ground, id) else { continue };
            (0..cluster.portals.len()).for_each(|portal| _ = cluster.costs_to(portal, id, ground));
            self.bill(ground, id);
        }
        self.settle_bills();
    }

    /// The tiles of a chunk's portals.
    #[cfg(feature = "overlay")]
    pub fn portals(&self, ground: &Ground, chunk: IVec2) -> Vec<IVec2> {
        let id = ClusterId::chunk_at(chunk * CHUNK_SIZE);
        let cluster = self.get(ground, id);
        cluster.iter().flat_map(|cluster| &cluster.portals).map(|portal| id.origin() + portal.at.as_ivec2()).collect()
    }

    /// The pairs of a chunk's portals that are joined within it.
    #[cfg(feature = "overlay")]
    pub fn edges(&self, ground: &Ground, chunk: IVec2) -> Vec<[IVec2; 2]> {
        let (id, tiles) = (ClusterId::chunk_at(chunk * CHUNK_SIZE), self.portals(ground, chunk));
        let Some(cluster) = self.get(ground, id) else { return Vec::new() };
        let pairs = (0..tiles.len()).flat_map(|to| (0..to).map(move |from| [from, to]));
        let joined =
            |&[from, to]: &[usize; 2]| cluster.costs_to(to, id, ground).as_flattened()[from] < super::cluster::NEVER;
        pairs.filter(joined).map(|pair| pair.map(|portal| tiles[portal])).collect()
    }

    /// The areas whose clusters the ground's overrides bear on.
    pub(super) fn overridden(ground: &Ground) -> impl Iterator<Item = IRect> + use<> {
        ground.overridden_areas().map(|area| grown(area, STRIP, STRIP))
    }

    /// A cluster that the ground's overrides do not bear on. `None` where nothing is loaded.
    pub(super) fn get(&self, ground: &Ground, id: ClusterId) -> Option<Arc<Cluster>> {
        let fingerprint = fingerprint(ground, id);
        if id.is_group() {
            return Some(self.groups.get(&id)?.get(fingerprint, || self.make(ground, id, fingerprint)));
        }
        let slot = ground.slot_of(id.origin());
        ground
            .is_loaded(slot)
            .then(|| self.chunks[slot.index()].get(fingerprint, || self.make(ground, id, fingerprint)))
    }

    fn make(&self, ground: &Ground, id: ClusterId, fingerprint: u64) -> Arc<Cluster> {
        let first = chunk_of(id.origin());
        let make = |is_plain| {
            let part = |chunk| self.get(ground, ClusterId::chunk_at(chunk * CHUNK_SIZE));
            let mut cluster = if id.is_group() {
                Cluster::of_group(id, id.chunks().map(part).collect())
            } else {
                Cluster::of_chunk(ground, first, ground.slot(first))
            };
            cluster.is_plain = is_plain;
            Arc::new(cluster)
        };
        let plain_cost = |chunk| {
            let board = ground.lasting_board(ground.slot(chunk));
            board.uniform_cost().filter(|_| board.clear && fingerprint == 0)
        };
        match plain_cost(first)
            .filter(|cost| !id.is_group() || id.chunks().all(|chunk| plain_cost(chunk) == Some(*cost)))
        {
            Some(cost) => self.plain[usize::from(id.is_group())].get_or_make(cost.to_bits(), || make(true)).clone(),
            None => make(false),
        }
    }
}

/// Of the danger that bears on a cluster, or zero.
#[inline]
fn fingerprint(ground: &Ground, id: ClusterId) -> u64 {
    match ground.extra_cost {
        None => 0,
        Some(extra) if id.is_group() => {
            let parts = id.chunks().map(|chunk| extra.fingerprint(chunk)).enumerate();
            parts.filter(|(_, part)| *part != 0).fold(0, |all, part| hash64((all, part)))
        }
        Some(extra) => extra.fingerprint(chunk_of(id.origin())),
    }
}
