//! What agents tell the game. Each is triggered on the agent's entity, and written as a message.

use bevy::prelude::*;

use super::Arrival;
use crate::{
    grid::LinkId,
    rules::Mover,
    search::{NoRoute, Place},
};

/// An agent has reached its goal, or the crowd at its goal.
///
/// Each order that is inserted ends in this once, or in [`MoveFailed`], unless it is replaced first. It comes again
/// when the game has moved the agent by over a tile at once, and for what is in effect another goal: one that has
/// been put somewhere else, that has got away for over a second, or that could not be reached before. To know
/// whether an agent is in reach now, read [`AgentMotion::arrival`](crate::AgentMotion::arrival).
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arrived {
    /// The agent.
    pub entity: Entity,
    /// Which of its destination's places it has come to.
    pub place: Place,
    /// Whether it is there, behind its crowd, or as near as it can get.
    pub arrival: Arrival,
    /// Whether it, or the crowd that it stands behind, has only come as near as it can.
    pub partial: bool,
    /// How many [queued](crate::MoveTo::then) goals it still has.
    pub queued: usize,
}

/// An agent has no way to its goal. It sets off by itself when one opens.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoveFailed {
    /// The agent.
    pub entity: Entity,
    /// Why there is no way.
    pub reason: NoRoute,
}

/// An agent has a way, but has got no further for three seconds. It keeps trying.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stuck {
    /// The agent.
    pub entity: Entity,
    /// The agent that is in its way, if any is. One that holds its place comes before others.
    pub blocker: Option<Entity>,
}

/// An agent has come to the start of a link that it takes.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkReached {
    /// The agent.
    pub entity: Entity,
    /// The link.
    pub link: LinkId,
    /// Where it comes out, in world units.
    pub to: Vec2,
}

/// An agent has come up against a breakable obstacle that its way leads through. It goes on when
/// the game removes that.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Obstructed {
    /// The agent.
    pub entity: Entity,
    /// What is in its way.
    pub obstacle: Entity,
}

/// What the game has yet to hear of an agent.
#[derive(Clone, Copy)]
pub(super) enum Report {
    /// Its status or its arrival has changed.
    Status,
    Course,
    Arrived(Arrived),
    Failed(MoveFailed),
    /// With the blocker's number.
    Stuck(Option<u32>),
    Link(LinkReached),
    Obstructed(Obstructed),
    /// A goal's field should reach a tile.
    Wants(Entity, Mover, IVec2),
}
