//! Hands events to the game.

use bevy::prelude::*;

/// Gives an event to observers and to readers of messages, unless its entity is gone, as it may be
/// after the observers of an earlier event.
pub(crate) fn notify<E>(world: &mut World, event: E)
where
    E: for<'a> EntityEvent<Trigger<'a>: Default> + Message + Copy,
{
    if world.get_entity(event.event_target()).is_ok() {
        world.write_message(event);
        world.trigger(event);
        world.flush();
    }
}
