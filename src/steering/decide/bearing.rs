//! In a crowd, an agent bears off its line: to the right of those who come against it, and toward room.

use bevy::math::prelude::*;

use super::{Decider, Intent, Way};

// Bearings are tangents. More sorts a crowd sooner, by a longer way.
/// To the right, in the open and between walls; and away from a wall.
const KEEP_RIGHT: [f32; 2] = [0.1, 1.8];
const SEEK_ROOM: f32 = 0.7;
/// It keeps right for so long after it has met others head on, at under this pace.
const KEEP_RIGHT_SECONDS: f32 = 0.7;
const MET_PACE: f32 = 0.85;
/// Headings whose cosine is under this are head on.
pub const HEAD_ON: f32 = -0.8;
/// How far ahead it looks for walls and for an oncoming crowd, and at what tangent for walls.
const SIGHT: f32 = 26.0;
const SIGHT_ASIDE: f32 = 0.6;
/// It is in a crowd when three are within this [gap](super::Neighbour::gap).
const CROWD_GAP: f32 = 0.7;
/// Under this pace, among others whose headings have over this cosine with its own, it is in a queue. It then resists
/// being pushed back, or the middle of a jam would well up and flow round to the front.
const QUEUE_PACE: f32 = 0.2;
const QUEUE_HEADING: f32 = 0.7;
const QUEUE_DRAG: f32 = 40.0;

impl Decider<'_> {
    pub(super) fn bear_off(&mut self, intent: Intent) -> Intent {
        let Intent::Go(way) = intent else { return intent };
        // Beside holders, to bear off could wedge it between two.
        let is_by_holder = self.neighbours.solids && self.neighbours().any(|other| other.signal.holds());
        if way.ends || !way.remaining.is_finite() || self.walker.walls.is_narrow() || is_by_holder {
            return intent;
        }
        let (heading, pace) = (way.heading(), self.state.progress.pace);
        let [left, right] = if self.is_in_crowd() { self.room_beside(&way) } else { [true; 2] };
        let is_walled = !left && !right;
        let is_met = (pace < MET_PACE && self.meets_oncoming(heading)) || (is_walled && self.sees_oncoming(heading));
        let keeps_right = &mut self.state.progress.keeps_right;
        *keeps_right = if is_met { KEEP_RIGHT_SECONDS } else { *keeps_right - self.elapsed };
        let bearing = if *keeps_right > 0.0 {
            -KEEP_RIGHT[usize::from(is_walled)]
        } else {
            (f32::from(left) - f32::from(right)) * SEEK_ROOM
        };
        let is_queueing = pace < QUEUE_PACE
            && self.neighbours.is_close
            && self.neighbours().all(|other| other.signal.wish.dot(heading) > QUEUE_HEADING);
        let drag = if is_queueing { QUEUE_DRAG } else { 0.0 };
        Intent::Go(Way { aim: way.aim + way.aim.perp() * bearing, drag, ..way })
    }

    fn is_in_crowd(&self) -> bool {
        self.neighbours.is_close && self.neighbours().nth(2).is_some_and(|other| other.gap() < CROWD_GAP)
    }

    fn meets_oncoming(&self, heading: Vec2) -> bool {
        self.neighbours().any(|other| other.offset.dot(heading) > 0.0 && other.signal.wish.dot(heading) < HEAD_ON)
    }

    /// Between walls, crowds must sort themselves into lanes before they meet.
    fn sees_oncoming(&self, heading: Vec2) -> bool {
        let (index, signals) = (self.around.index, self.around.signals);
        [0.4, 1.0].into_iter().any(|far| {
            let near = index.near_in(&index.tiers, self.walker.at + heading * far * SIGHT, Vec2::ONE);
            near.take(8).any(|place| signals[place].wish.dot(heading) < HEAD_ON)
        })
    }

    /// Whether there is no wall ahead to its left, and to its right. A crowd that heeds this takes a corner in
    /// many lanes.
    fn room_beside(&self, way: &Way) -> [bool; 2] {
        let (walker, heading, reach) = (&*self.walker, way.heading(), SIGHT.min(way.remaining));
        let is_open = |offset: Vec2| {
            let tile = (walker.stance() + offset).tile();
            self.planning.board(self.planning.slot_near(walker.slot, tile)).is_open(tile)
        };
        let is_free =
            |side: Vec2| [0.25, 0.5, 1.0].into_iter().all(|far| is_open((heading + side * SIGHT_ASIDE) * far * reach));
        [heading.perp(), -heading.perp()].map(is_free)
    }
}
