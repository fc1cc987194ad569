//! The obstacle layer: what stands on the terrain.

use bevy::{ecs::entity::Entity, math::prelude::*, reflect::Reflect};

use super::{
    Bits, Change, NavGrid,
    chunk::Placed,
    coords::{chunk_of, overlap, points, single},
};
use crate::rules::{Profile, ProfileId};

/// Who may pass an obstacle. By default, nobody.
#[derive(Clone, Debug, Default, PartialEq, Reflect)]
pub struct Passage {
    /// Profiles that pass freely, as through a gate.
    pub open_to: Vec<ProfileId>,
    /// What each of its tiles costs a [breaking](Profile::breaking) profile, on top of the terrain.
    /// Anything but a number from 0 to [`Profile::MAX_COST`] leaves it unbreakable.
    pub break_cost: Option<f32>,
}

/// What an obstacle is to one profile.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hindrance {
    None,
    Breakable(f32),
    Solid,
}

impl Passage {
    pub(crate) fn hindrance(&self, id: ProfileId, breaks: bool) -> Hindrance {
        match self.break_cost {
            _ if self.open_to.contains(&id) => Hindrance::None,
            Some(cost) if breaks && (0.0..=Profile::MAX_COST).contains(&cost) => Hindrance::Breakable(cost),
            _ => Hindrance::Solid,
        }
    }
}

impl NavGrid {
    /// Puts an obstacle with no entity on a tile, or takes it away. This is the cheap way to plant
    /// a forest. It leaves the obstacles of entities alone.
    pub fn set_blocked(&mut self, tile: IVec2, blocked: bool) {
        self.fill_blocked(single(tile), blocked);
    }

    /// [`set_blocked`](Self::set_blocked) for every tile of a rectangle.
    pub fn fill_blocked(&mut self, area: IRect, blocked: bool) {
        self.replant(area, |area| if blocked { Bits::rect(area) } else { Bits::EMPTY });
    }

    /// [`set_blocked`](Self::set_blocked) for every tile of a rectangle, from a closure.
    pub fn fill_blocked_with(&mut self, area: IRect, mut blocked: impl FnMut(IVec2) -> bool) {
        self.replant(area, |area| points(area).filter(|tile| blocked(*tile)).collect());
    }

    fn replant(&mut self, area: IRect, mut blocked: impl FnMut(IRect) -> Bits) {
        self.edit(area, |chunk, area| {
            let old = chunk.blocked.as_deref().copied().unwrap_or_default();
            let new = (old & !Bits::rect(area)) | blocked(area);
            (new != old).then(|| {
                chunk.blocked = (!new.is_empty()).then(|| Box::new(new));
                Change { area, terrain: false, opened: !(old & !new).is_empty() }
            })
        });
    }

    /// Whether a tile was [set blocked](Self::set_blocked). The obstacles of entities do not count.
    pub fn is_blocked(&self, tile: IVec2) -> bool {
        self.chunks[self.chunks.slot(chunk_of(tile))].blocked.as_ref().is_some_and(|blocked| blocked.contains(tile))
    }

    /// Puts an entity's obstacle on `area`, in place of any that it had. In an `App`, the
    /// [`Obstacle`](crate::Obstacle) component does this.
    pub fn set_obstacle(&mut self, entity: Entity, area: IRect, passage: Passage) {
        let placed = Placed { entity, area, passage };
        if self.obstacles.get(&entity) == Some(&placed) || !Self::allows_edit(area) {
            return;
        }
        self.remove_obstacle(entity);
        self.edit(area, |chunk, area| {
            chunk.placed.push(placed.clone());
            Some(Change { area, terrain: false, opened: false })
        });
        self.obstacles.insert(entity, placed);
    }

    /// Takes an entity's obstacle away, if it has one.
    pub fn remove_obstacle(&mut self, entity: Entity) {
        if let Some(placed) = self.obstacles.remove(&entity) {
            self.edit(placed.area, |chunk, area| {
                chunk.placed.retain(|placed| placed.entity != entity);
                Some(Change { area, terrain: false, opened: true })
            });
        }
    }

    /// The tiles that an entity's obstacle covers.
    pub fn footprint(&self, entity: Entity) -> Option<IRect> {
        self.obstacles.get(&entity).map(|placed| placed.area)
    }

    /// The obstacles of entities that overlap `area`, once for each chunk that they share with it.
    pub(super) fn placed_in(&self, area: IRect) -> impl Iterator<Item = &Placed> {
        let chunks = self.chunks.under(area).into_iter();
        chunks
            .flat_map(|(_, slot)| &self.chunks[slot].placed)
            .filter(move |placed| overlap(placed.area, area).is_some())
    }
}
