//! When some of a crowd that has arrived are gone, those behind them step up.

use std::time::Duration;

use bevy::{ecs::world::DeferredWorld, prelude::*};

use super::{Crowd, body::Body};
use crate::{clock::Clock, hash::Map};

/// For how long after a loss an arrival group looks for gaps. Looking all the time, a crowd that is
/// still settling would never rest.
const WATCH_FOR: Duration = Duration::from_secs(15);
/// An agent is before another within so many of its radii, and where the cosine of its bearing is
/// above the second. Larger, and a crowd would stay loose; smaller, and it would jostle.
const GAP_RADII: f32 = 3.2;
const GAP_COSINE: f32 = 0.6;

/// The [arrival groups](Body::arrival_group) that have lately lost one that had arrived, each with the time of that.
#[derive(Resource, Default)]
pub(super) struct Thinned(Map<u32, Duration>);

impl Thinned {
    pub fn contains(&self, arrival_group: u32) -> bool {
        self.0.contains_key(&(arrival_group | 1))
    }

    pub fn forget_old(&mut self, clock: &Clock) {
        self.0.retain(|_, when| clock.now - *when < WATCH_FOR);
    }
}

pub(super) fn note_loss(world: &mut DeferredWorld, agent: Entity) {
    if let Some(group) = world.get::<Body>(agent).map(|body| body.arrival_group).filter(|group| group & 1 == 1) {
        let now = world.resource::<Clock>().now;
        world.resource_mut::<Thinned>().0.insert(group, now);
    }
}

impl Crowd {
    /// Whether nobody of an agent's arrival group stands close before it.
    pub(super) fn has_gap_before(&self, body: &Body, facing: Vec2) -> bool {
        let in_front = |place: &usize| (self.at(*place) - body.at).normalize_or_zero().dot(facing) > GAP_COSINE;
        let near = self.places_within(body.at, GAP_RADII * body.radius).into_iter();
        !near.filter(in_front).any(|place| self.columns.arrival_group[place] == body.arrival_group | 1)
    }
}
