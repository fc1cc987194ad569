//! Follows tilemaps and their tiles.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        entity_disabling::Disabled,
        query::ROQueryItem,
    },
    prelude::*,
};
use bevy_ecs_tilemap::prelude::{TilePos, TileTextureIndex, TilemapId};

use super::{
    NavTile, NavTilemap,
    placement::{Lattice, Placement, Shape},
    stacks::{Cover, Stacks},
};
use crate::{
    complaints::Complaints,
    grid::{NavGrid, Revision, Whereabouts, plugin::place_obstacles},
    schedule::{StampedeSystems, Tick},
};

pub(crate) struct MirrorPlugin(pub Tick);

impl Plugin for MirrorPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Layers>()
            .init_resource::<Stacks>()
            .register_type::<(NavTilemap, NavTile)>()
            .add_observer(note::<Remove, (TilePos, TilemapId, TileTextureIndex, NavTile, Disabled)>)
            .add_observer(note::<Add, Disabled>)
            .add_systems(
                self.0,
                (follow_tilemaps, follow_tiles).chain().before(place_obstacles).in_set(StampedeSystems::Obstacles),
            );
    }
}

/// The tilemaps that are mirrored, and what has happened since their tiles were last looked at.
#[derive(Resource, Default)]
struct Layers {
    current: EntityHashMap<(Placement, NavTilemap)>,
    /// Tilemaps that have come, gone or changed.
    changed: EntityHashSet,
    /// Tiles that have lost a component, or been disabled or enabled.
    stripped: Vec<Entity>,
}

fn note<E: EntityEvent, B: Bundle>(event: On<E, B>, mut layers: ResMut<Layers>) {
    if !layers.current.is_empty() {
        layers.stripped.push(event.event_target());
    }
}

fn follow_tilemaps(
    (mut grid, mut layers, mut complaints): (ResMut<NavGrid>, ResMut<Layers>, Local<Complaints>),
    (tilemaps, rules): (Query<(Entity, Shape)>, Query<&NavTilemap>),
    whereabouts: Whereabouts,
) {
    let found = tilemaps.iter().filter_map(|(entity, shape)| {
        let rule = whereabouts.lineage(entity).find_map(|ancestor| rules.get(ancestor).ok())?;
        Some((entity, rule, Lattice::new(&shape, whereabouts.transform(entity).unwrap_or_default(), &grid.mapping)))
    });
    let found: Vec<_> = found.collect();
    // Decoration has a say only where there is nothing else.
    let has_ground = found.iter().any(|(_, rule, _)| rule.gives_terrain());
    let lattices = || {
        found.iter().filter(|(_, rule, _)| rule.gives_terrain() || !has_ground).filter_map(|(.., lattice)| lattice.ok())
    };
    if !lattices().any(|lattice| lattice.lines_up_with(&grid.mapping))
        && let Some(lowest) = lattices().min_by(|a, b| a.z.total_cmp(&b.z))
    {
        grid.mapping = lowest.mapping;
    }

    let Layers { current, changed, .. } = &mut *layers;
    let mut old = std::mem::take(current);
    for (entity, rule, lattice) in found {
        let placement = lattice.and_then(|lattice| lattice.place(&grid.mapping));
        complaints.note(entity, placement.map(drop).map_err(|why| format!("is not mirrored into the grid: {why}")));
        let Ok(placement) = placement else { continue };
        let same = old.remove(&entity).filter(|layer| (layer.0, &layer.1) == (placement, rule));
        changed.extend(same.is_none().then_some(entity));
        current.insert(entity, same.unwrap_or_else(|| (placement, rule.clone())));
    }
    changed.extend(old.keys());
    complaints.retain(|entity| tilemaps.contains(entity));
}

type Tile = (Entity, &'static TilemapId, &'static TilePos, Option<&'static TileTextureIndex>, Option<&'static NavTile>);
type Touched = Or<(Changed<TilemapId>, Changed<TilePos>, Changed<TileTextureIndex>, Changed<NavTile>)>;

fn follow_tiles(
    (mut grid, mut layers, mut stacks): (ResMut<NavGrid>, ResMut<Layers>, ResMut<Stacks>),
    (tiles, touched): (Query<Tile>, Query<Tile, Touched>),
    mut seen: Local<Revision>,
) {
    let Layers { current, changed, stripped } = &mut *layers;
    if current.is_empty() && changed.is_empty() {
        return;
    }
    let cover = |(_, tilemap, position, texture, own): ROQueryItem<Tile>| {
        let (placement, rule) = current.get(&tilemap.0)?;
        let terrain = own.map(|own| own.0).or_else(|| rule.terrain(texture?.0))?;
        Some(Cover { tile: placement.tile(*position)?, z: placement.z, terrain })
    };
    stripped.drain(..).for_each(|entity| stacks.set(entity, tiles.get(entity).ok().and_then(cover)));
    if !changed.is_empty() {
        tiles.iter().filter(|tile| changed.contains(&tile.1.0)).for_each(|tile| stacks.set(tile.0, cover(tile)));
        changed.clear();
    }
    touched.iter().for_each(|tile| stacks.set(tile.0, cover(tile)));
    if std::mem::replace(&mut *seen, grid.birth) != grid.birth {
        stacks.start_over();
    }
    if stacks.has_changes() {
        stacks.write(&mut grid);
    }
}
