//! Entities that are disabled, by Bevy's `Disabled` or by a component of the game's own.

use bevy::{ecs::entity_disabling::DefaultQueryFilters, prelude::*};

/// An entity has gained or lost a disabling component. Queries see nothing that happens to it while
/// it has one, so it must be looked at anew.
#[derive(EntityEvent)]
pub(crate) struct Toggled {
    pub entity: Entity,
}

/// How many of the disabling components have observers.
#[derive(Resource, Default)]
pub(crate) struct Observed(usize);

/// A system, since a game may register its components after it has added the plugins.
pub(crate) fn observe_disabling(mut commands: Commands, filters: Res<DefaultQueryFilters>, mut done: ResMut<Observed>) {
    for component in filters.disabling_ids().skip(done.0) {
        commands.spawn(Observer::new(announce::<Add>).with_component(component));
        commands.spawn(Observer::new(announce::<Remove>).with_component(component));
        done.0 += 1;
    }
}

fn announce<E: EntityEvent>(event: On<E>, mut commands: Commands) {
    commands.trigger(Toggled { entity: event.event_target() });
}
