//! Keeps a resource in step with the entities that have some component: obstacles, sources and goals.
//!
//! Change detection and observers only say where to look. What the resource holds follows from the
//! entities as they are, so it is right after anything that happened while it was out of the world.

use std::marker::PhantomData;

use bevy::{
    ecs::{
        component::Mutable,
        entity::{EntityHashMap, EntityHashSet},
        system::SystemParam,
    },
    prelude::*,
};

use super::{NavGrid, Revision, TileMapping, WorldPositions};
use crate::{disabling::Toggled, warn_once::WarnOnce};

/// A component that stands for something in a resource.
pub(crate) trait Mirrored: Component {
    type Target: Resource<Mutability = Mutable>;

    fn ledger(target: &mut Self::Target) -> &mut Ledger;

    /// Takes what an entity stood for out of the resource.
    fn withdraw(target: &mut Self::Target, entity: Entity);
}

/// The entities that are mirrored in a resource. It lies in that resource, and leaves the world with it.
#[derive(Default)]
pub(crate) struct Ledger {
    entities: EntityHashSet,
    /// Behind [`MirrorState::syncs`] in a resource that is new, or has been away.
    syncs: u64,
}

impl Ledger {
    pub fn has(&self, entity: Entity) -> bool {
        self.entities.contains(&entity)
    }
}

#[derive(Resource)]
struct MirrorState<C: Mirrored> {
    syncs: u64,
    seen: Revision,
    mapping: TileMapping,
    remapped: bool,
    /// Entities to look at, which no query would show as changed.
    touched: Vec<Entity>,
    /// Where the parents of mirrored entities were.
    parents: EntityHashMap<Option<GlobalTransform>>,
    warned: WarnOnce,
    component: PhantomData<C>,
}

/// Has a [`Mirror`] of a component work.
pub(crate) fn add_mirror<C: Mirrored>(app: &mut App) {
    let state = MirrorState::<C> {
        syncs: 1,
        seen: default(),
        mapping: default(),
        remapped: false,
        touched: Vec::new(),
        parents: default(),
        warned: default(),
        component: PhantomData,
    };
    app.insert_resource(state).add_observer(on_remove::<C>).add_observer(on_toggle::<C>).add_observer(on_detach::<C>);
}

fn on_remove<C: Mirrored>(
    removed: On<Remove, C>,
    target: Option<ResMut<C::Target>>,
    mut state: ResMut<MirrorState<C>>,
) {
    // At once if that can be, so that a game can build where it has just cleared.
    match target {
        Some(mut target) => state.withdraw(&mut target, removed.entity),
        None => state.touched.push(removed.entity),
    }
}

fn on_toggle<C: Mirrored>(
    toggled: On<Toggled>,
    (target, mut state): (Option<ResMut<C::Target>>, ResMut<MirrorState<C>>),
    enabled: Query<(), With<C>>,
) {
    match target.filter(|_| !enabled.contains(toggled.entity)) {
        Some(mut target) => state.withdraw(&mut target, toggled.entity),
        None => state.touched.push(toggled.entity),
    }
}

fn on_detach<C: Mirrored>(
    detached: On<Remove, (ChildOf, Transform)>,
    mirrored: Query<(), With<C>>,
    mut state: ResMut<MirrorState<C>>,
) {
    if mirrored.contains(detached.entity) {
        state.touched.push(detached.entity);
    }
}

impl<C: Mirrored> MirrorState<C> {
    fn withdraw(&mut self, target: &mut ResMut<C::Target>, entity: Entity) {
        if C::ledger(target.bypass_change_detection()).entities.remove(&entity) {
            C::withdraw(target, entity);
            self.warned.forget(entity);
        }
    }
}

#[derive(SystemParam)]
pub(crate) struct Mirror<'w, 's, C: Mirrored> {
    state: ResMut<'w, MirrorState<C>>,
    all: Query<'w, 's, (Entity, &'static C)>,
    changed: Query<'w, 's, Entity, (With<C>, Or<(Changed<C>, Changed<Transform>, Changed<ChildOf>)>)>,
    children: Query<'w, 's, (Entity, &'static ChildOf), With<C>>,
    positions: WorldPositions<'w, 's>,
}

impl<C: Mirrored> Mirror<'_, '_, C> {
    /// Takes in where the grid lies in the world. This is apart from [`sync`](Self::sync) since the
    /// grid may be the target.
    pub fn on_grid(&mut self, grid: &NavGrid) -> &mut Self {
        self.state.remapped = grid.remapped_since(self.state.seen);
        self.state.seen = grid.revision();
        self.state.mapping = grid.mapping;
        self
    }

    /// Withdraws the entities that are gone, and calls `put` with the position of each that may have
    /// changed. A fault that `put` returns is logged once.
    pub fn sync(
        &mut self,
        target: &mut ResMut<C::Target>,
        mut put: impl FnMut(&mut C::Target, Entity, &C, Vec2) -> Result<(), String>,
    ) {
        let mut stale = self.carried_by_parents();
        let state = &mut *self.state;
        stale.append(&mut state.touched);
        let ledger = C::ledger(target.bypass_change_detection());
        if ledger.syncs == state.syncs && !state.remapped {
            stale.extend(&self.changed);
        } else {
            let mut gone: Vec<_> = ledger.entities.iter().copied().filter(|old| !self.all.contains(*old)).collect();
            gone.sort_unstable();
            stale.extend(gone.into_iter().chain(self.all.iter().map(|(entity, _)| entity)));
        }
        state.syncs += 1;
        ledger.syncs = state.syncs;

        for entity in stale {
            match self.all.get(entity).ok().zip(self.positions.position(&state.mapping, entity)) {
                Some(((_, component), position)) => {
                    C::ledger(target).entities.insert(entity);
                    state.warned.note(entity, put(target, entity, component, position));
                }
                None => state.withdraw(target, entity),
            }
        }
    }

    /// The entities whose parents are not where they were, through any ancestor.
    fn carried_by_parents(&mut self) -> Vec<Entity> {
        let before = std::mem::take(&mut self.state.parents);
        let (mut carried, mut last_parent, mut has_moved) = (Vec::new(), None, false);
        for (entity, child) in &self.children {
            let parent = child.parent();
            // A level's entities often share one parent, and then need no hashing.
            if last_parent != Some(parent) {
                let now = self.state.parents.entry(parent).or_insert_with(|| self.positions.transform(parent));
                has_moved = before.get(&parent) != Some(now);
                last_parent = Some(parent);
            }
            carried.extend(has_moved.then_some(entity));
        }
        carried
    }
}
