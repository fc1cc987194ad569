//! Keeps the influence maps in step with [`InfluenceSource`] entities.

use bevy::prelude::*;

use super::{Falloff, InfluenceId, InfluenceMaps};
use crate::{
    clock::Clock,
    grid::{Ledger, Mirror, Mirrored, NavGrid, add_mirror},
    schedule::{StampedeSystems, tick_schedule},
};

const DEFAULT_RANGE: f32 = 32.0;

/// Spreads influence from wherever its entity is.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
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
        Self { map: InfluenceId::default(), strength, range: DEFAULT_RANGE }
    }
}

/// With a strength of 1.
impl Default for InfluenceSource {
    fn default() -> Self {
        Self::new(1.0)
    }
}

impl Mirrored for InfluenceSource {
    type Target = InfluenceMaps;

    fn ledger(maps: &mut InfluenceMaps) -> &mut Ledger {
        &mut maps.mirrored
    }

    fn withdraw(maps: &mut InfluenceMaps, entity: Entity) {
        maps.maps.values_mut().for_each(|map| map.remove_source(entity));
    }
}

/// Keeps the [`InfluenceMaps`] in step with [`InfluenceSource`] entities.
#[derive(Default)]
pub struct InfluencePlugin;

impl Plugin for InfluencePlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        add_mirror::<InfluenceSource>(app);
        app.register_type::<InfluenceSource>().add_systems(tick, follow_sources.in_set(StampedeSystems::Influence));
    }
}

fn follow_sources(
    (grid, clock): (Res<NavGrid>, Res<Clock>),
    mut maps: ResMut<InfluenceMaps>,
    mut mirror: Mirror<InfluenceSource>,
    // Once a map, and not once for each of an army's sources.
    mut warned_of_range: Local<Vec<InfluenceId>>,
) {
    maps.maps.values_mut().for_each(|map| map.advance(clock.delta));
    mirror.on_grid(&grid).sync(&mut maps, |maps, entity, source, position| {
        let others = maps.maps.iter_mut().filter(|(id, _)| **id != source.map);
        others.for_each(|(_, map)| map.remove_source(entity));
        let map = maps.get_mut(source.map);
        if source.range != DEFAULT_RANGE && map.falloff() != Falloff::Range && !warned_of_range.contains(&source.map) {
            warned_of_range.push(source.map);
            warn!("{entity} has a range, which counts only if {:?} is given `Falloff::Range`", source.map);
        }
        let (at, range) = (grid.mapping.to_tiles(default(), position), source.range / grid.mapping.tile_size());
        map.set_source(entity, at, source.strength, range).map_err(|error| format!("has no influence: {error}"))
    });
}
