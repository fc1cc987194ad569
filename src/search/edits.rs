//! What edits mean to a search that is paused, or that has kept what it learnt of its goal.

use super::{
    run::{Phase, RESTARTS, Reuse, Run},
    unreachable::{PROBE_AFTER, Probe},
};
use crate::{
    components::Graph,
    grid::{Change, Ground, NavGrid, OverriddenBoards},
    sweep::Direction,
};

impl Run {
    /// Takes in the edits made since it last ran. Returns how many chunks they were in.
    pub fn catch_up(
        &mut self,
        (grid, graph): (&NavGrid, &Graph),
        bare: Ground,
        overridden: &mut OverriddenBoards,
    ) -> usize {
        let (then, reach) = (std::mem::replace(&mut self.seen, grid.revision()), bare.mover().reach());
        if then == self.seen || self.marks.goal.is_none() {
            return 0;
        }
        self.edited = true;
        let Some(edited) = grid.chunks_changed(then, reach, |_| true) else {
            self.forget_goal();
            self.restart();
            return 0;
        };
        let has_other_tiles = self.marks.refresh(bare, overridden, &edited);
        let spoils = |change: Change| change.lasting && self.portals.is_spoilt_by(&bare, change.area);
        if self.reuse == Reuse::Whole && (has_other_tiles || grid.changes_since(then).into_iter().flatten().any(spoils))
        {
            self.reuse = Reuse::Spoilt;
        }
        let is_probing = matches!((self.phase, self.probe), (Phase::Searching(_), Probe::Flooding(_)));
        if is_probing || self.is_sealed || self.phase == Phase::Confirming {
            let opened = grid.chunks_changed(then, reach, |change| change.opened).unwrap_or_default();
            opened.into_iter().for_each(|chunk| self.flood.revisit(chunk));
            if has_other_tiles && self.flood.direction == Direction::Backward {
                self.flood.add_seeds(&self.marks.tiles);
            }
        }
        if self.probe == Probe::Needless {
            self.probe = Probe::Waiting(self.work + PROBE_AFTER);
        }
        let is_settling = self.substitute.is_some() || matches!(self.phase, Phase::FallingBack(_));
        let has_opened = || grid.news_since(then).is_some_and(|news| self.barrier.may_have_opened(&news));
        if has_other_tiles && self.marks.tiles.is_empty() {
            self.restart();
        } else if is_settling && (self.barrier.is_lifted(graph) != Some(false) || has_opened()) {
            self.restarts += 1;
            if self.restarts > RESTARTS { self.barrier.is_in_doubt = true } else { self.restart() }
        }
        edited.len()
    }

    /// Turns to the true goal again.
    fn restart(&mut self) {
        self.fallback.clear();
        (self.substitute, self.phase) = (None, Phase::Ready);
    }
}
