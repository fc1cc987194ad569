//! What stands between a search and its goal, for those who want to know when to try again.

use std::sync::Arc;

use bevy::math::prelude::*;
use smallvec::SmallVec;

use crate::{
    components::Graph,
    grid::{CHUNK_SIZE, News, coords::grown},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Barrier {
    /// An opening in one of these areas may help.
    pub areas: SmallVec<[IRect; 2]>,
    /// If regions part the two: a tile in each of the start's, and in each of the goal's.
    pub from: SmallVec<[IVec2; 1]>,
    pub cut_off: Option<Arc<[IVec2]>>,
    /// If each of the latter stands for others: the [splits](Graph::splits) until which it does.
    pub splits: Option<u64>,
    /// Whether it may have been lifted before the answer came.
    pub is_in_doubt: bool,
}

impl Barrier {
    /// For what lies within a chunk's width of some areas.
    pub(super) fn around(areas: impl IntoIterator<Item = IRect>) -> Self {
        let bounds = areas.into_iter().reduce(|a, b| a.union(b));
        Self { areas: bounds.map(|it| grown(it, CHUNK_SIZE, CHUNK_SIZE)).into_iter().collect(), ..Self::default() }
    }

    pub fn is_none(&self) -> bool {
        self.areas.is_empty() && self.cut_off.is_none()
    }

    pub fn may_have_opened(&self, news: &News) -> bool {
        self.areas.iter().any(|area| news.any_in(*area, |change| change.opened))
    }

    /// Whether the regions have been joined. `None` if its tiles can no longer tell.
    pub fn is_lifted(&self, graph: &Graph) -> Option<bool> {
        let Some(cut_off) = &self.cut_off else { return Some(false) };
        let (reach, mut is_known) =
            (graph.reach(self.from.iter().copied()), self.splits.is_none_or(|then| then == graph.splits()));
        for region in cut_off.iter().map(|tile| graph.region_of(*tile)) {
            is_known &= region.is_some();
            if region.is_some_and(|region| reach.contains(region)) {
                return Some(true);
            }
        }
        (is_known && self.from.iter().all(|tile| graph.region_of(*tile).is_some())).then_some(false)
    }
}
