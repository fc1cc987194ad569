//! The obstacle layer: what stands on the terrain.

use std::{sync::Arc, time::Duration};

use bevy::{ecs::entity::Entity, math::prelude::*, reflect::Reflect};

use super::{
    Bits, Change, NavGrid,
    chunk::Placed,
    coords::{chunk_of, overlap, points, single},
};
use crate::rules::{Profile, ProfileId};

/// An obstacle that has moved counts as moving until it has stood still for so long. Shorter would
/// have the hierarchy repaired after each step of a slow one; longer would leave it blind to a parked one.
const SETTLE_AFTER: Duration = Duration::from_secs(2);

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
                Change { area, terrain: false, lasting: true, opened: !(old & !new).is_empty() }
            })
        });
    }

    /// Whether a tile was [set blocked](Self::set_blocked). The obstacles of entities do not count.
    pub fn is_blocked(&self, tile: IVec2) -> bool {
        self.chunks[self.chunks.slot(chunk_of(tile))].blocked.as_ref().is_some_and(|blocked| blocked.contains(tile))
    }

    /// Puts an entity's obstacle on `area`, in place of any that it had. In an `App`, the
    /// [`Obstacle`](crate::Obstacle) component does this, and keeps one that moves out of the hierarchy.
    pub fn set_obstacle(&mut self, entity: Entity, area: IRect, passage: Passage) {
        self.place(entity, area, &passage, false);
    }

    /// The same, but one that was elsewhere counts as moving from now on.
    pub(super) fn move_obstacle(&mut self, entity: Entity, area: IRect, passage: &Passage) {
        let has_moved = self.footprint(entity).is_some_and(|old| old != area);
        self.place(entity, area, passage, has_moved || self.moving.contains_key(&entity));
    }

    /// Has one count as moving from now on, since it is about to.
    pub(crate) fn start_obstacle(&mut self, entity: Entity) {
        if let Some(Placed { area, passage, .. }) = self.placed(entity).filter(|placed| !placed.moving).cloned() {
            self.place(entity, area, &passage.as_deref().cloned().unwrap_or_default(), true);
        }
    }

    /// Lets time pass for the obstacles that have moved.
    pub(super) fn settle_obstacles(&mut self, delta: Duration) {
        self.moving.values_mut().for_each(|still| *still += delta);
        let settled = self.moving.iter().filter(|(_, still)| **still >= SETTLE_AFTER);
        for placed in settled.filter_map(|(entity, _)| self.placed(*entity).cloned()).collect::<Vec<_>>() {
            self.moving.remove(&placed.entity);
            self.edit(placed.area, |chunk, area| {
                chunk
                    .placed
                    .iter_mut()
                    .filter(|other| other.entity == placed.entity)
                    .for_each(|own| own.moving = false);
                Some(Change { area, terrain: false, lasting: true, opened: false })
            });
        }
    }

    pub(crate) fn has_moving_obstacles(&self) -> bool {
        !self.moving.is_empty()
    }

    fn place(&mut self, entity: Entity, area: IRect, passage: &Passage, moving: bool) {
        if *passage != Passage::default() && self.last_passage.as_deref() != Some(passage) {
            self.last_passage = Some(Arc::new(passage.clone()));
        }
        let passage = self.last_passage.clone().filter(|_| *passage != Passage::default());
        let placed = Placed { entity, area, passage, moving };
        if self.placed(entity) == Some(&placed) || !Self::allows_edit(area) {
            return;
        }
        self.remove_obstacle(entity);
        self.edit(area, |chunk, area| {
            chunk.placed.push(placed.clone());
            Some(Change { area, terrain: false, lasting: !moving, opened: false })
        });
        self.footprints.insert(entity, area);
        self.moving.extend(moving.then_some((entity, Duration::ZERO)));
    }

    /// Takes an entity's obstacle away, if it has one.
    pub fn remove_obstacle(&mut self, entity: Entity) {
        if let Some(area) = self.footprints.remove(&entity) {
            let lasting = self.moving.remove(&entity).is_none();
            self.edit(area, |chunk, area| {
                chunk.placed.retain(|placed| placed.entity != entity);
                Some(Change { area, terrain: false, lasting, opened: true })
            });
        }
    }

    /// The tiles that an entity's obstacle covers.
    pub fn footprint(&self, entity: Entity) -> Option<IRect> {
        self.footprints.get(&entity).copied()
    }

    pub(super) fn placed(&self, entity: Entity) -> Option<&Placed> {
        let chunk = &self.chunks[self.chunks.slot(chunk_of(self.footprint(entity)?.min))];
        chunk.placed.iter().find(|placed| placed.entity == entity)
    }

    /// The obstacles of entities that overlap `area`, once for each chunk that they share with it.
    pub(super) fn placed_in(&self, area: IRect) -> impl Iterator<Item = &Placed> {
        let chunks = self.chunks.under(area).into_iter();
        chunks
            .flat_map(|(_, slot)| &self.chunks[slot].placed)
            .filter(move |placed| overlap(placed.area, area).is_some())
    }
}
