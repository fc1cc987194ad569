//! What agents tell the game. Each is triggered on the agent's entity, and written as a message.

use bevy::prelude::*;

use crate::{grid::LinkId, rules::Mover, search::NoRoute};

/// An agent has reached its goal, or the crowd at its goal.
///
/// Each order that is inserted ends in this or in [`MoveFailed`], unless it is replaced first. This
/// comes again whenever the agent has set off by itself: after its goal has moved, to step up where
/// others are gone, or to [keep its distance](crate::KeepDistance).
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arrived {
    /// The agent.
    pub entity: Entity,
    /// Whether it has only come as near as it can.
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

/// One of the events, or a wish for arrows, kept until the parallel step is over.
#[derive(Clone, Copy)]
pub(super) enum Report {
    Arrived(Arrived),
    Failed(MoveFailed),
    Link(LinkReached),
    Obstructed(Obstructed),
    Wants(Entity, Mover, IVec2),
}
