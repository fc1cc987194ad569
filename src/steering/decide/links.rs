//! Crossing links.

use bevy::math::prelude::*;

use super::{Decider, Intent};
use crate::{
    grid::corner_shift,
    steering::{
        LinkReached,
        crowd::{Crossing, Need, Point},
        events::Report,
    },
};

/// One that waits at a link may be jostled so many tiles off it.
const BY_LINK: u32 = 3;
/// One that the game has left on open ground for so long is not being carried across.
const LEFT_SECONDS: f32 = 0.5;

impl Decider<'_> {
    /// For one that waits for the game to take it across, by any way and over anything.
    pub(super) fn keep_to_link(&mut self) -> Option<Intent> {
        let Crossing { link, from, to, version } = self.state.crossing?;
        let (tile, is_carried) = (self.walker.tile(), self.state.progress.resting < LEFT_SECONDS);
        let waits = tile.chebyshev_distance(from) <= BY_LINK && version == self.target_version();
        if tile == from {
            return None;
        }
        if tile != to && self.around.grid.link(link).is_some() && (waits || is_carried || self.walker.walls.inside) {
            if is_carried {
                self.decide_within(LEFT_SECONDS / 2.0);
            }
            return Some(Intent::Link(link, to));
        }
        self.state.crossing = None;
        if tile != to && self.state.path_order().is_some() {
            self.want(Need::Urgent);
            return Some(Intent::Wait);
        }
        None
    }

    /// Tells the game of a link that it has come to, and goes through if it may.
    pub(super) fn cross_link(&mut self, intent: Intent) -> Intent {
        let Intent::Link(link, to) = intent else {
            self.state.crossing = None;
            return intent;
        };
        let (mover, from, version) = (self.walker.mover, self.walker.tile(), self.target_version());
        if self.state.crossing.is_none_or(|crossing| crossing.link != link) {
            self.state.crossing = Some(Crossing { link, from, to, version });
            let (entity, to) = (self.state.entity, self.around.grid.mapping.position_for(mover, to));
            self.report(Report::Link(LinkReached { entity, link, to }));
        }
        if !self.ground.is_open(to) {
            // What closes the far end may be anywhere, so no edit nearby would wake it.
            self.decide_within(LEFT_SECONDS / 2.0);
        } else if self.state.teleports && self.walker.moves_transform {
            self.walker.at = Point::center_of(to) + Vec2::splat(corner_shift(mover));
            self.walker.jumped = true;
            self.walker.look_round(self.ground);
            self.outbox.jumps.push(self.place);
            self.state.crossing = None;
            if self.state.course.link() == Some(link) {
                self.state.course.advance();
                self.report(Report::Course);
            }
            self.state.progress.start_afresh();
            self.decide_within(0.0);
            return Intent::Go(super::Way::end(Vec2::ZERO));
        }
        intent
    }

    fn target_version(&self) -> u32 {
        self.target.map_or(0, |target| target.version)
    }
}
