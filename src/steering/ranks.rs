//! When some of a crowd that has arrived are gone, those behind them step up.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{Crowd, body::Body};
use crate::hash::Map;

/// For how many ticks after a loss a party looks for gaps. Looking all the time, a crowd that is
/// still settling would never rest.
const WATCH_TICKS: u32 = 900;

/// The [parties](Body::party) that have lately lost one that had arrived, each with the ticks that remain.
#[derive(Resource, Default)]
pub(super) struct Thinned(Map<u32, u32>);

impl Thinned {
    pub fn contains(&self, party: u32) -> bool {
        self.0.contains_key(&(party | 1))
    }

    pub fn tick(&mut self) {
        self.0.retain(|_, ticks| {
            *ticks -= 1;
            *ticks > 0
        });
    }
}

pub(super) fn note_loss<E: EntityEvent, B: Bundle>(
    event: On<E, B>,
    bodies: Query<&Body, Allow<Disabled>>,
    mut thinned: ResMut<Thinned>,
) {
    if let Some(body) = bodies.get(event.event_target()).ok().filter(|body| body.party & 1 == 1) {
        thinned.0.insert(body.party, WATCH_TICKS);
    }
}

impl Crowd {
    /// Whether nobody of an agent's party stands close before it.
    pub(super) fn has_gap_before(&self, body: &Body, facing: Vec2) -> bool {
        let in_front = |place: &usize| (self.at(*place) - body.at).normalize_or_zero().dot(facing) > 0.6;
        let near = self.places_within(body.at, 3.2 * body.radius).into_iter();
        !near.filter(in_front).any(|place| self.columns.party[place] == body.party | 1)
    }
}
