//! Finds out that a goal is cut off where regions cannot tell, and then what to settle for.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Barrier, Goal, NoRoute,
    run::{Answer, Phase, Reuse, Run, Setting},
    strategy::Attempt,
};
use crate::{
    budget::Budget,
    components::{Flood, Flooded, Graph},
    grid::{
        Ground, TileSet,
        coords::{count, grown, single},
        tiles_of,
    },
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
            self.flood.start(&self.marks.tiles, Direction::Backward);
        }
        self.is_sealed = false;
        self.probe = match self.flood.step(setting.ground, &self.starts(), budget) {
            Flooded::Partly => Probe::Flooding(due + Flood::WORK * PROBE_SHARE),
            Flooded::ToTarget => Probe::Needless,
            Flooded::Wholly => return self.cut_off(setting, budget),
        };
        None
    }

    pub fn confirm(&mut self, setting: Setting, budget: &mut Budget) -> Option<Answer> {
        self.is_sealed = false;
        match self.flood.step(setting.ground, &self.marks.tiles, budget) {
            Flooded::Partly => None,
            Flooded::ToTarget => {
                if !self.edited || self.attempt == Attempt::Guided {
                    self.attempt = self.attempt.next(setting.query);
                }
                self.phase = Phase::Ready;
                self.reuse = Reuse::None;
                None
            }
            Flooded::Wholly => self.cut_off(setting, budget),
        }
    }

    /// Has the flood that showed the last start to be cut off speak for this one, if it can. Returns whether it has
    /// taken over.
    pub fn recall_failure(&mut self) -> bool {
        let mut reached = self.footholds.iter().map(|(tile, _)| self.flood.has_reached(*tile));
        match self.flood.direction {
            _ if !self.is_sealed || self.substitute.is_some() => {}
            Direction::Forward if reached.all(|it| it) => self.phase = Phase::Confirming,
            Direction::Backward if !reached.any(|it| it) => self.probe = Probe::Flooding(self.work),
            _ => {}
        }
        self.phase == Phase::Confirming
    }

    /// The flood has shown that obstacles part the start from the goal.
    fn cut_off(&mut self, setting @ Setting { query, ground, .. }: Setting, budget: &mut Budget) -> Option<Answer> {
        self.is_sealed = self.substitute.is_none();
        let tiles = |footholds: &[(IVec2, f64)]| footholds.iter().map(|(tile, _)| *tile).collect::<Vec<_>>();
        if self.edited && tiles(&ground.footholds(query.start)) != tiles(&self.footholds) {
            self.phase = Phase::Ready;
            return None;
        }
        match self.flood.direction {
            _ if !query.options.partial => {}
            Direction::Forward => self.fallback.allow_only(&self.flood),
            Direction::Backward => self.fallback.exclude(&self.flood),
        }
        budget.spend_on_upkeep(self.flood.reached().count() as u64);
        let barrier = Barrier::around(self.flood.reached().map(|(chunk, _)| tiles_of(chunk)));
        self.fall_back(setting, barrier, NoRoute::Unreachable, budget)
    }

    /// Fails, or looks for the nearest tiles that may be reachable.
    pub fn fall_back(
        &mut self,
        Setting { query, ground, graph }: Setting,
        mut barrier: Barrier,
        reason: NoRoute,
        budget: &mut Budget,
    ) -> Option<Answer> {
        // The barrier that counts is the one before the true goal.
        if self.substitute.is_none() {
            let may_open = |bounds: &IRect| reason != NoRoute::Unreachable || count(*bounds) > 1;
            let reach = query.mover.reach();
            barrier.areas.extend(query.goal.bounds(query.mover).filter(may_open).map(|it| grown(it, reach, reach)));
            if !ground.is_open(query.start) {
                // It may get other ways out.
                barrier.areas.extend(Barrier::around([single(query.start)]).areas);
            }
            self.barrier = barrier;
        }
        if !query.options.partial {
            return Some(Err(reason));
        }
        let reach = graph.reach(self.origins(&ground, graph));
        self.fallback.begin((&ground, &reach), &self.starts(), &query.goal, budget);
        self.phase = Phase::FallingBack(reason);
        None
    }

    /// Begins again toward those tiles, once it has them.
    pub fn find_substitute(
        &mut self,
        Setting { query, ground, graph }: Setting,
        reason: NoRoute,
        budget: &mut Budget,
    ) -> Option<Answer> {
        let reach = graph.reach(self.origins(&ground, graph));
        let nearest = self.fallback.advance((&ground, &reach), &query.goal, budget)?;
        self.substitute = Some(nearest).filter(|goal| *goal != Goal::default());
        (self.phase, self.attempt, self.reuse) = (Phase::Ready, Attempt::Direct, Reuse::None);
        self.substitute.is_none().then_some(Err(reason))
    }

    pub fn origins(&self, ground: &Ground, graph: &Graph) -> SmallVec<[IVec2; 1]> {
        graph.origins(ground, self.footholds.iter().map(|(tile, _)| *tile))
    }
}
