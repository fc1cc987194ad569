//! Keeps the influence maps in step with [`InfluenceSource`] entities.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{InfluenceId, InfluenceMaps};
use crate::{
    complaints::Complaints,
    disabling::touch_when_enabled,
    grid::{NavGrid, TileMapping, Whereabouts},
    schedule::{StampedeSystems, Tick},
};

/// Spreads influence from wherever its entity is.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform)]
pub struct InfluenceSource {
    /// The map that it adds to.
    pub map: InfluenceId,
    /// Its sign says which [`Side`](crate::Side) it is on.
    pub strength: f32,
    /// How far it reaches, in world units, on a map whose falloff is [`Range`](crate::Falloff::Range).
    pub range: f32,
}

impl InfluenceSource {
    /// A source on the default map, with a range of 32 world units. See [`Caution`](crate::Caution) for how strong to make it.
    pub fn new(strength: f32) -> Self {
        Self { map: InfluenceId::default(), strength, range: 32.0 }
    }
}

pub(crate) struct InfluencePlugin(pub Tick);

impl Plugin for InfluencePlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<InfluenceMaps>()
            .register_type::<InfluenceSource>()
            .add_observer(remove_source::<Remove, InfluenceSource>)
            .add_observer(remove_source::<Add, Disabled>)
            .add_observer(touch_when_enabled::<InfluenceSource>)
            .add_systems(self.0, follow_sources.in_set(StampedeSystems::Influence));
    }
}

type Moved = Or<(Changed<InfluenceSource>, Changed<Transform>, Changed<GlobalTransform>)>;

fn follow_sources(
    grid: Res<NavGrid>,
    mut maps: ResMut<InfluenceMaps>,
    (mut mapping, mut complaints): (Local<TileMapping>, Local<Complaints>),
    all: Query<(Entity, Ref<InfluenceSource>)>,
    moved: Query<(Entity, Ref<InfluenceSource>), Moved>,
    whereabouts: Whereabouts,
) {
    let remapped = std::mem::replace(&mut *mapping, grid.mapping) != grid.mapping;
    complaints.retain(|entity| all.contains(entity));
    maps.maps.values_mut().for_each(|map| map.tick());
    let follow = |(entity, source): (Entity, Ref<InfluenceSource>)| {
        if source.is_changed() {
            let others = maps.maps.iter_mut().filter(|(id, _)| **id != source.map);
            others.for_each(|(_, map)| map.remove_source(entity));
        }
        let at = mapping.to_tiles(default(), whereabouts.position(&mapping, entity).unwrap_or(Vec2::NAN));
        let set = maps.get_mut(source.map).set_source(entity, at, source.strength, source.range / mapping.tile_size());
        complaints.note(entity, set.map_err(|error| format!("has no influence: {error}")));
    };
    if remapped { all.iter().for_each(follow) } else { moved.iter().for_each(follow) }
}

fn remove_source<E: EntityEvent, B: Bundle>(event: On<E, B>, maps: Option<ResMut<InfluenceMaps>>) {
    if let Some(mut maps) = maps {
        maps.maps.values_mut().for_each(|map| map.remove_source(event.event_target()));
    }
}
