//! Bevy's `Disabled`. A disabled entity counts as gone, and one that is enabled again as changed.

use bevy::{
    ecs::{component::Mutable, entity_disabling::Disabled},
    prelude::*,
};

/// Systems do not see what happens to a disabled entity, so they must look at it anew.
pub(crate) fn touch_when_enabled<C: Component<Mutability = Mutable>>(
    enabled: On<Remove, Disabled>,
    mut components: Query<&mut C, Allow<Disabled>>,
) {
    if let Ok(mut component) = components.get_mut(enabled.entity) {
        component.set_changed();
    }
}
