//! Agents with parents, whose `Transform` is not their place in the world.

use bevy::{math::Affine3A, prelude::*};

use super::agent::DecisionState;
use crate::grid::WorldPositions;

/// Between the space of an agent's parent and the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Frame {
    pub to_world: Affine3A,
    pub to_parent: Affine3A,
}

/// Keeps the frames of agents up to date, and returns whether any has changed.
pub(super) fn follow_parents(agents: &mut Query<(&ChildOf, &mut DecisionState)>, positions: &WorldPositions) -> bool {
    let mut changed = false;
    for (child, mut state) in agents {
        // Under a parent that is disabled, it keeps the frame that it had.
        let Some(to_world) = positions.transform(child.parent()).map(|parent| parent.affine()) else { continue };
        if state.frame.as_ref().map_or(Affine3A::IDENTITY, |frame| frame.to_world) != to_world {
            let to_parent = to_world.inverse();
            // Under a parent of no size it cannot be moved, and counts as being nowhere.
            let to_world = if to_parent.is_finite() { to_world } else { Affine3A::NAN };
            state.frame = Some(Box::new(Frame { to_world, to_parent }));
            changed = true;
        }
    }
    changed
}
