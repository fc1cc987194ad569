//! Warnings about entities, given once and not on every tick.

use std::fmt::Display;

use bevy::{ecs::entity::EntityHashSet, prelude::*};

/// The entities that have been warned about, and are still at fault.
#[derive(Default)]
pub(crate) struct WarnOnce(EntityHashSet);

impl WarnOnce {
    /// Warns of an entity's fault, unless it has been at fault since the last warning.
    pub fn note(&mut self, entity: Entity, outcome: Result<(), impl Display>) {
        match outcome {
            Err(fault) if self.0.insert(entity) => warn!("{entity} {fault}"),
            Ok(()) if !self.0.is_empty() => self.forget(entity),
            _ => {}
        }
    }

    pub fn forget(&mut self, entity: Entity) {
        self.0.remove(&entity);
    }

    /// Forgets the entities that are gone.
    #[cfg(feature = "tilemap")]
    pub fn retain(&mut self, exists: impl Fn(Entity) -> bool) {
        self.0.retain(|entity| exists(*entity));
    }
}
