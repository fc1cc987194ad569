//! Influence maps: signed sources, their sum on every tile, and the front where it changes sign.

mod falloff;
mod field;
mod front;
mod map;
mod plugin;
mod sources;

use std::{collections::BTreeMap, fmt, sync::Arc};

use bevy::prelude::*;

pub(crate) use self::field::Field;
pub use self::{
    falloff::Falloff,
    map::{InfluenceMap, InvalidSourceError},
    plugin::{InfluencePlugin, InfluenceSource},
};
use crate::grid::{CostLayer, ExtraCost, Ledger};

/// Names one of several influence maps: `const THREAT: InfluenceId = InfluenceId(1);`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
pub struct InfluenceId(pub u32);

/// One of the two sides of an influence map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub enum Side {
    /// The side of the sources whose strength is above zero.
    #[default]
    Positive,
    /// The side of the sources whose strength is below zero.
    Negative,
}

impl Side {
    /// +1 or −1.
    const fn sign(self) -> f32 {
        match self {
            Self::Positive => 1.0,
            Self::Negative => -1.0,
        }
    }
}

/// Makes routes avoid the other side's influence.
///
/// Each tile entered costs `weight × max(0, −side × value)` more, up to
/// [`Profile::MAX_COST`](crate::Profile::MAX_COST). Plain land costs 1, so it takes about that much
/// more to turn a route.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// // By the default falloff the value is -100 / 25 = -4 at the turret, and -0.8 ten tiles away.
/// let turret = (InfluenceSource::new(-100.0), Transform::from_xyz(40.0, 0.0, 0.0));
/// let scout = MoveTo::point(vec2(80.0, 0.0)).cautious(Caution::new(1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Caution {
    /// The map to heed.
    pub map: InfluenceId,
    /// The side that the mover is on.
    pub side: Side,
    /// At 0 the mover walks straight through; as it rises the mover goes further round.
    pub weight: f32,
}

/// With a weight of 1.
impl Default for Caution {
    fn default() -> Self {
        Self::new(1.0)
    }
}

impl Caution {
    /// For a mover on the positive side of the default map.
    pub fn new(weight: f32) -> Self {
        Self { map: default(), side: default(), weight }
    }
}

/// A [`Caution`] with its map as it was at one moment, for a [`RouteQuery`](crate::RouteQuery).
/// It does not change under a search. [`InfluenceMaps::danger`] makes one.
#[derive(Clone)]
pub struct Danger {
    field: Arc<dyn CostLayer>,
    identity: Arc<()>,
    factor: f32,
}

impl Danger {
    /// Any other cost on tiles.
    pub(crate) fn of(layer: Arc<dyn CostLayer>) -> Self {
        Self { field: layer, identity: Arc::default(), factor: 1.0 }
    }

    pub(crate) fn extra_cost(&self) -> ExtraCost<'_> {
        ExtraCost { layer: &*self.field, factor: self.factor }
    }
}

impl PartialEq for Danger {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.identity, &other.identity) && self.factor == other.factor
    }
}

impl fmt::Debug for Danger {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Danger").field("factor", &self.factor).finish_non_exhaustive()
    }
}

/// All the influence maps. A map comes into being with its first [`InfluenceSource`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// const THREAT: InfluenceId = InfluenceId(1);
///
/// fn setup(mut commands: Commands, mut maps: ResMut<InfluenceMaps>) {
///     maps.get_mut(THREAT).set_falloff(Falloff::Range);
///     let turret = InfluenceSource { map: THREAT, strength: -5.0, range: 20.0 };
///     commands.spawn((turret, Transform::from_xyz(40.0, 0.0, 0.0)));
/// }
///
/// fn retreat(maps: Res<InfluenceMaps>) {
///     let refuge = maps.get(THREAT).safest(ivec2(35, 2), 30, Side::Positive, |_| true);
/// }
/// ```
#[derive(Resource, Default)]
pub struct InfluenceMaps {
    maps: BTreeMap<InfluenceId, InfluenceMap>,
    empty: InfluenceMap,
    mirrored: Ledger,
}

impl InfluenceMaps {
    /// A map. One that has no sources is zero everywhere.
    pub fn get(&self, id: InfluenceId) -> &InfluenceMap {
        self.maps.get(&id).unwrap_or(&self.empty)
    }

    /// A map, to change.
    pub fn get_mut(&mut self, id: InfluenceId) -> &mut InfluenceMap {
        self.maps.entry(id).or_default()
    }

    /// The maps in use.
    pub fn iter(&self) -> impl Iterator<Item = (InfluenceId, &InfluenceMap)> {
        self.maps.iter().map(|(id, map)| (*id, map))
    }

    /// About how many bytes all maps hold.
    pub fn memory(&self) -> usize {
        self.maps.values().map(InfluenceMap::memory).sum()
    }

    /// What a cautious mover fears at this moment; `None` if that is nothing.
    pub fn danger(&self, caution: Caution) -> Option<Danger> {
        let map = self.get(caution.map);
        let factor = -caution.side.sign() * caution.weight.min(f32::MAX);
        (caution.weight > 0.0 && map.has_enemies_of(caution.side)).then(|| Danger {
            field: map.field().clone(),
            identity: map.identity(),
            factor,
        })
    }
}
