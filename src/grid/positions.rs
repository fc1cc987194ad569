//! Where entities are.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::TileMapping;

/// Where entities are at this moment, without waiting for transforms to propagate.
///
/// One that is disabled, or lies below one that is, is nowhere.
#[derive(SystemParam)]
pub(crate) struct WorldPositions<'w, 's> {
    nodes: Query<'w, 's, (Option<&'static Transform>, Option<&'static ChildOf>)>,
}

impl WorldPositions<'_, '_> {
    /// Nothing stops parents from forming a ring.
    const MAX_DEPTH: usize = 256;

    /// An entity, then its parent, and so on.
    pub fn lineage(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let parent = |child: &Entity| Some(self.nodes.get(*child).ok()?.1?.parent());
        std::iter::successors(Some(entity), parent).take(Self::MAX_DEPTH)
    }

    /// An entity with no `Transform`, such as one that only groups others, stands for the world's origin.
    pub fn transform(&self, entity: Entity) -> Option<GlobalTransform> {
        let mut product = None;
        for entity in self.lineage(entity) {
            let Some(transform) = self.nodes.get(entity).ok()?.0 else { break };
            let above = GlobalTransform::from(*transform);
            product = Some(product.map_or(above, |below| above * below));
        }
        Some(product.unwrap_or_default())
    }

    pub fn position(&self, mapping: &TileMapping, entity: Entity) -> Option<Vec2> {
        let translation = match self.nodes.get(entity).ok()? {
            (None, _) => return None,
            (Some(transform), None) => transform.translation,
            (Some(_), Some(_)) => self.transform(entity)?.translation(),
        };
        Some(mapping.position(translation))
    }
}
