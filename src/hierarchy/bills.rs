//! Charges a tick's budget for working out clusters.
//!
//! Whether one is in the cache depends on direct calls and on the order of threads, and the tick on which an answer
//! comes must not. So a search pays for each cluster that none has paid for since it last changed, cached or not.

use smallvec::SmallVec;

use super::{
    Clusters,
    cache::DANGERS,
    cluster::{Cluster, ClusterId},
};
use crate::{
    grid::{Ground, Slot},
    hash::Set,
};

/// Units of work to make a chunk's cluster, and for each portal the costs to it.
const CHUNK_WORK: [u64; 2] = [500, 200];
/// The same for a group, whose chunks are paid for apart.
const GROUP_WORK: [u64; 2] = [200, 400];

pub(super) struct Bill {
    pub id: ClusterId,
    pub slot: Slot,
    pub fingerprint: u64,
}

/// The fingerprints of the dangers under which a cluster has been paid for, the latest last.
#[derive(Default)]
pub(super) struct Paid(SmallVec<[u64; 2]>);

impl Paid {
    #[inline]
    pub fn covers(&self, fingerprint: u64) -> bool {
        self.0.contains(&fingerprint)
    }

    pub fn add(&mut self, fingerprint: u64) {
        if !self.covers(fingerprint) {
            // The one without danger is kept beside the others.
            let oldest = self.0.iter().position(|other| *other != 0).filter(|_| self.0.len() > DANGERS);
            oldest.into_iter().for_each(|oldest| _ = self.0.remove(oldest));
            self.0.push(fingerprint);
        }
    }
}

/// What one search has paid for. Others learn of that only when bills are settled.
#[derive(Default)]
pub(super) struct Account(Set<ClusterId>);

impl Account {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The units of work that it owes for using a cluster.
    pub fn charge(&mut self, ground: &Ground, clusters: &Clusters, id: ClusterId, cluster: &Cluster) -> u64 {
        if cluster.is_plain || self.0.contains(&id) || !clusters.bill(ground, id) {
            return 0;
        }
        self.0.insert(id);
        price(id, cluster)
            + ground.extra_work()
            + cluster.parts(id).map(|(id, part)| self.charge(ground, clusters, id, part)).sum::<u64>()
    }
}

pub(super) fn price(id: ClusterId, cluster: &Cluster) -> u64 {
    let [whole, each] = if id.is_group() { GROUP_WORK } else { CHUNK_WORK };
    whole + each * cluster.portals.len() as u64
}
