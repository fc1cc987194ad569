//! Spreads repairs over ticks. Requests and fields wait for their mover's graph meanwhile.
//!
//! A direct question has a graph repaired at once. That work is then *owed*, and is paid off as if it had yet to be
//! done. So an overlay on one machine of a lockstep game brings no answer there any sooner.

use super::{ChunkComponents, Kept, relabel::CHUNK_WORK};
use crate::{
    budget::Budget,
    grid::{NavGrid, Revision, Sight},
    rules::Mover,
};

/// While edits come faster than they are repaired, each tick gets one part in so many more. Otherwise all would starve.
const HASTE: u64 = 4;
/// The units of work that a tick spends on dropping an old graph.
const GARBAGE_WORK: u64 = 40_000;

pub(super) struct Pacing {
    /// Those that requests or fields have needed, in that order, each with its backlog if the last tick left it behind.
    movers: Vec<(Mover, Option<u64>)>,
    allowance: Budget,
    /// How many more ticks have lost ground than have had none to make up.
    behind: u64,
    seen: Revision,
}

/// Where no system begins ticks, nothing waits.
impl Default for Pacing {
    fn default() -> Self {
        Self { movers: Vec::new(), allowance: Budget::unlimited(), behind: 0, seen: Revision::default() }
    }
}

impl Kept {
    /// Pays what is owed, and repairs with the rest. Returns whether nothing remains.
    fn catch_up(&mut self, grid: &NavGrid, allowance: &mut Budget) -> bool {
        self.repair(grid, &mut Budget::new(allowance.left().saturating_sub(self.owed)));
        let paid = self.owed.min(allowance.left());
        self.owed -= paid;
        allowance.spend(paid);
        self.owed == 0 && self.graph.is_current(grid)
    }
}

impl ChunkComponents {
    /// The units of [work](Budget) that repairs took in the last tick.
    pub fn work(&self) -> u64 {
        self.pacing.allowance.spent()
    }

    /// Repairs for so many units of work. What is left of them serves [`is_ready`](Self::is_ready).
    pub(super) fn begin_tick(&mut self, grid: &NavGrid, units: u64) {
        let Self { graphs, pacing } = self;
        pacing.allowance = Budget::new(units.saturating_add((units / HASTE).saturating_mul(pacing.behind)));
        let is_edited = grid.has_lasting_change_since(std::mem::replace(&mut pacing.seen, grid.revision()));
        graphs.values_mut().filter_map(|kept| Kept::of(kept).graph_mut()).for_each(|graph| graph.relabelled.clear());
        let (mut is_late, mut loses_ground) = (false, false);
        // Equal shares first, so that a new mover does not hold up the small repairs of the others.
        for sharers in [pacing.movers.len().max(1) as u64, 1] {
            let share = pacing.allowance.left() / sharers;
            for (mover, backlog) in pacing.movers.iter_mut().filter(|(mover, _)| grid.serves(*mover)) {
                let Some(kept) = graphs.get_mut((*mover, Sight::Lasting)).map(Kept::of) else { continue };
                let mut share = Budget::new(share.min(pacing.allowance.left()));
                let is_ready = kept.catch_up(grid, &mut share);
                pacing.allowance.absorb(share);
                if sharers == 1 {
                    let now = (!is_ready).then(|| kept.owed + kept.graph.backlog() as u64 * CHUNK_WORK);
                    is_late |= !is_ready;
                    loses_ground |= std::mem::replace(backlog, now).is_some_and(|then| is_edited && now >= Some(then));
                }
            }
        }
        pacing.behind = (pacing.behind + u64::from(loses_ground)).saturating_sub((!is_late).into());

        // Nothing waits for the graphs that only direct questions use.
        let (mut spare, mut for_garbage) = (Budget::new(pacing.allowance.left()), Budget::new(GARBAGE_WORK));
        for graph in graphs.values_mut().filter_map(|kept| Kept::of(kept).graph_mut()) {
            graph.garbage.collect(&mut for_garbage);
            if graph.sight != Sight::Lasting || pacing.movers.iter().all(|(mover, _)| *mover != graph.mover) {
                graph.repair(grid, &mut spare);
            }
        }
    }

    /// Whether searches for a mover can run without having its graph repaired.
    pub(crate) fn is_ready(&mut self, grid: &NavGrid, mover: Mover) -> bool {
        if !grid.serves(mover) {
            return true;
        }
        let is_new = self.enlist(mover);
        let Some(kept) = self.graphs.get_mut((mover, Sight::Lasting)).map(Kept::of) else { return true };
        if is_new {
            // What direct questions have built must make no difference.
            kept.owed = 0;
            kept.graph_mut().into_iter().for_each(|graph| graph.start_over(grid));
        }
        kept.catch_up(grid, &mut self.pacing.allowance)
    }

    /// Has ticks keep a mover's graph. Returns whether they did not before.
    pub(super) fn enlist(&mut self, mover: Mover) -> bool {
        let is_new = self.pacing.movers.iter().all(|(other, _)| *other != mover);
        if is_new {
            self.kept(mover, Sight::Lasting);
            self.pacing.movers.push((mover, None));
        }
        is_new
    }

    /// Has what searches have paid for clusters count for those that come after.
    pub(crate) fn settle_bills(&mut self) {
        let graphs = self.graphs.values_mut().filter_map(|kept| Kept::of(kept).graph_mut());
        graphs.for_each(|graph| graph.clusters.settle_bills());
    }
}
