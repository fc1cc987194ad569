//! Finds out that a goal is cut off where regions cannot tell, and then what to settle for.

use super::{
    Goal, NoRoute,
    ends::Barrier,
    run::{Answer, Phase, Run, Setting},
    strategy::Attempt,
};
use crate::{
    budget::Budget,
    components::{Flood, Flooded},
    grid::TileSet,
    sweep::Direction,
};

/// The probe, a flood from the goal, finds out early that what regions do not see rings it. It starts
/// after this much work, which most searches never do, and then gets one part in `PROBE_SHARE`.
pub(super) const PROBE_AFTER: u64 = 4000;
const PROBE_SHARE: u64 = 32;

/// See [`PROBE_AFTER`]. It takes its next step when the search has done so much work.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Probe {
    /// Regions have shown that there is a route, or the probe has.
    #[default]
    Needless,
    Waiting(u64),
    Flooding(u64),
}

impl Run {
    pub fn starts(&self) -> TileSet {
        let mut starts = TileSet::default();
        self.footholds.iter().for_each(|(tile, _)| starts.insert(*tile));
        starts
    }

    pub fn run_probe(&mut self, setting: Setting, due: u64, budget: &mut Budget) -> Option<Answer> {
        if let Probe::Waiting(_) = self.probe {
            self.flood.start(&self.goals, Direction::Backward);
        }
        self.probe = match self.flood.step(setting.ground, &self.starts(), budget) {
            Flooded::Partly => Probe::Flooding(due + Flood::WORK * PROBE_SHARE),
            Flooded::ToTarget => Probe::Needless,
            Flooded::Wholly => {
                self.fallback.exclude(&self.flood);
                return self.cut_off(setting, budget);
            }
        };
        None
    }

    pub fn confirm(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        match self.flood.step(setting.ground, &self.goals, budget) {
            Flooded::Partly => None,
            Flooded::ToTarget => {
                if !self.edited || self.attempt == Attempt::Guided {
                    self.attempt = self.attempt.next(setting.query);
                }
                self.phase = Phase::Ready;
                self.portals_seen = None;
                None
            }
            Flooded::Wholly => {
                self.fallback.allow_only(&self.flood);
                self.cut_off(setting, budget)
            }
        }
    }

    /// The flood has shown that obstacles part the start from the goal.
    fn cut_off(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        let barrier = Barrier::around(self.flood.reached().map(|(chunk, _)| chunk));
        self.fall_back(setting, barrier, NoRoute::Unreachable, budget)
    }

    /// Fails, or begins again toward the nearest tiles that may be reachable.
    pub fn fall_back(
        &mut self,
        Setting { query, ground, graph }: Setting,
        mut barrier: Barrier,
        reason: NoRoute,
        budget: &mut Budget,
    ) -> Option<Answer> {
        // The barrier that counts is the one before the true goal.
        if self.substitute.is_none() {
            barrier.chunks.extend(query.goal.chunks(query.mover));
            self.barrier = barrier;
        }
        let reach = graph.reach(ground, self.footholds.iter().map(|(tile, _)| *tile));
        let nearest = query.options.partial.then(|| self.fallback.nearest(ground, &reach, &query.goal, budget));
        self.substitute = nearest.filter(|goal| *goal != Goal::default());
        self.phase = Phase::Ready;
        self.attempt = Attempt::Direct;
        self.portals_seen = None;
        self.substitute.is_none().then_some(Err(reason))
    }
}
