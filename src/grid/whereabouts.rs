//! Where entities are.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::TileMapping;

/// Where entities are at this moment, without waiting for transforms to propagate.
#[derive(SystemParam)]
pub(crate) struct Whereabouts<'w, 's> {
    nodes: Query<'w, 's, (Option<&'static Transform>, Option<&'static ChildOf>)>,
}

impl Whereabouts<'_, '_> {
    /// Nothing stops parents from forming a ring.
    const MAX_DEPTH: usize = 256;

    /// An entity, then its parent, and so on.
    pub fn lineage(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let parent = |child: &Entity| Some(self.nodes.get(*child).ok()?.1?.parent());
        std::iter::successors(Some(entity), parent).take(Self::MAX_DEPTH)
    }

    /// An ancestor with no `Transform`, such as one that only groups entities, ends the chain.
    pub fn transform(&self, entity: Entity) -> Option<GlobalTransform> {
        let chain = self.lineage(entity).map_while(|entity| self.nodes.get(entity).ok()?.0);
        chain.map(|transform| GlobalTransform::from(*transform)).reduce(|below, above| above * below)
    }

    pub fn position(&self, mapping: &TileMapping, entity: Entity) -> Option<Vec2> {
        let translation = match self.nodes.get(entity).ok()? {
            (transform, None) => transform?.translation,
            _ => self.transform(entity)?.translation(),
        };
        Some(mapping.position(translation))
    }
}
