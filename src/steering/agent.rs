//! What an agent is, and what it reports.

use bevy::prelude::*;

use super::orders::Member;
use crate::{
    grid::{LinkId, TileMapping},
    rules::{Mover, ProfileId},
    search::NoRoute,
};

/// Something that walks. Give it an order: [`MoveTo`](crate::MoveTo), [`FollowFlow`](crate::FollowFlow),
/// [`FollowRoute`](crate::FollowRoute) or [`Steer`](crate::Steer).
///
/// Lengths are in world units and times in seconds; the defaults suit tiles one unit wide
/// (a radius of 0.4, a speed of 8 and an acceleration of 64). For others, see
/// [`for_tile_size`](Self::for_tile_size). The game may move its `Transform`, or a parent's, at any time. To
/// stun it, set `max_speed` to 0.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform, AgentStatus, AgentMotion, Member)]
pub struct Agent {
    /// How far it keeps from other agents and from walls.
    pub radius: f32,
    /// Its top speed. Only [knockback](AgentMotion::knock_back) moves it faster.
    pub max_speed: f32,
    /// How quickly it gains speed, turns and stops.
    pub acceleration: f32,
    /// The heavier of two agents pushes the lighter. At infinity it is solid: none can push it or get
    /// through it, and others plan their way round it.
    pub mass: f32,
    /// What terrain costs it.
    pub profile: ProfileId,
    /// Its [size](Mover) in tiles. With `None`, the least that holds its radius.
    pub size: Option<u8>,
    /// The layers that it is on, a bit each.
    pub layers: u32,
    /// The layers whose agents it keeps away from.
    pub avoids: u32,
    /// Whether (as by default) its speed is divided by the cost of the tile under it, where that is above 1.
    pub slowed_by_terrain: bool,
    /// Whether (as by default) the plugin moves its `Transform`. If not, the game reads [`AgentMotion::velocity`].
    pub moves_transform: bool,
    /// Whether (as by default) it appears at the far end of a link at once. If not, it waits after
    /// [`LinkReached`](crate::LinkReached) until the game has moved it there.
    pub teleports: bool,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            radius: 0.4,
            max_speed: 8.0,
            acceleration: 64.0,
            mass: 1.0,
            profile: ProfileId::DEFAULT,
            size: None,
            layers: 1,
            avoids: u32::MAX,
            slowed_by_terrain: true,
            moves_transform: true,
            teleports: true,
        }
    }
}

impl Agent {
    /// The default agent, with its radius, speed and acceleration scaled to tiles of this width.
    pub fn for_tile_size(tile_size: f32) -> Self {
        let unit = Self::default();
        Self {
            radius: unit.radius * tile_size,
            max_speed: unit.max_speed * tile_size,
            acceleration: unit.acceleration * tile_size,
            ..unit
        }
    }

    /// Its profile and size.
    #[inline]
    pub fn mover(&self, mapping: &TileMapping) -> Mover {
        let fitting = || ((2.0 * self.radius / mapping.tile_size() + 0.999) as u8).max(1);
        Mover {
            profile: self.profile,
            size: self.size.unwrap_or_else(|| if 2.0 * self.radius <= mapping.tile_size() { 1 } else { fitting() }),
        }
    }

    /// Whether its numbers make sense.
    #[inline]
    pub(super) fn is_sound(&self) -> bool {
        (0.0..1e9).contains(&self.radius) && self.max_speed >= 0.0 && self.acceleration >= 0.0 && self.mass > 0.0
    }
}

/// Why an agent is or is not moving. It is written only when it changes.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub enum AgentStatus {
    /// It has nowhere to go.
    #[default]
    Idle,
    /// Its path or its field is not ready yet.
    Waiting,
    /// It is on its way.
    Moving,
    /// It is at its goal, or at the edge of the crowd that is.
    Arrived,
    /// It has no way to its goal, and sets off when one opens.
    Unreachable(NoRoute),
    /// It has a way but has got no further for a while, and keeps trying.
    Stuck,
    /// It stands before a breakable obstacle that its way leads through.
    Obstructed(#[entities] Entity),
    /// It waits for the game to move it to the far end of a link.
    AtLink(LinkId),
    /// Its position is not finite, or one of its numbers is negative or NaN.
    Invalid,
}

impl AgentStatus {
    /// What `bsn!` asks of an enum.
    #[doc(hidden)]
    pub const fn default_idle() -> Self {
        Self::Idle
    }
}

/// How an agent has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum Arrival {
    /// It is on its goal, or within the radius of it, or touches it.
    There,
    /// Others have taken all the room, and it stands behind them.
    BehindCrowd,
    /// It is as near as walls let it get.
    Nearest,
}

/// How an agent is moving. It is marked as changed only when it does.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct AgentMotion {
    pub(super) velocity: Vec2,
    pub(super) preferred: Vec2,
    /// What the game has added since the last tick.
    pub(super) knock: Vec2,
    pub(super) remaining: Option<f32>,
    pub(super) arrival: Option<Arrival>,
}

impl AgentMotion {
    /// Its velocity in the last tick, with crowds and walls taken into account. For an agent that
    /// the game moves, the velocity that it should have.
    pub fn velocity(&self) -> Vec2 {
        self.velocity
    }

    /// The velocity that it wants: what it would have with nobody about.
    pub fn preferred_velocity(&self) -> Vec2 {
        self.preferred
    }

    /// How it stands to its goal now, while its status is [`Arrived`](AgentStatus::Arrived).
    pub fn arrival(&self) -> Option<Arrival> {
        self.arrival
    }

    /// How far it still has to go, in world units; on a flow field, times the cost of the ground.
    /// `None` while it has no way.
    pub fn remaining(&self) -> Option<f32> {
        self.remaining
    }

    /// Adds to its velocity. Walls stop it, and it recovers by its acceleration.
    pub fn knock_back(&mut self, velocity: Vec2) {
        if (self.knock + velocity).length_squared().is_finite() {
            self.knock += velocity;
        }
    }
}
