//! Follows tilemaps and their tiles.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        query::ROQueryItem,
    },
    prelude::*,
};
use bevy_ecs_tilemap::prelude::{TilePos, TileTextureIndex, TilemapId};

use super::{
    NavTile, NavTilemap,
    placement::{Lattice, Placement, Shape},
    stacks::{Cover, Stacks},
    tiled::{TiledTilesets, observe_tiled},
};
use crate::{
    disabling::Toggled,
    grid::{NavGrid, Revision, WorldPositions, log_mapping, plugin::place_obstacles},
    schedule::{StampedeSystems, tick_schedule},
    warn_once::WarnOnce,
};

/// Keeps the grid in step with the tiles under each [`NavTilemap`].
#[derive(Default)]
pub struct NavTilemapPlugin;

impl Plugin for NavTilemapPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        observe_tiled(app);
        app.init_resource::<Tilemaps>()
            .init_resource::<Stacks>()
            .register_type::<(NavTilemap, NavTile)>()
            .add_observer(note::<Remove, (TilePos, TilemapId, TileTextureIndex, NavTile)>)
            .add_observer(note::<Toggled, ()>)
            .add_systems(
                tick,
                (follow_tilemaps, log_mapping, follow_tiles)
                    .chain()
                    .before(place_obstacles)
                    .in_set(StampedeSystems::Obstacles),
            );
    }
}

/// The tilemaps that are mirrored, and what has happened since their tiles were last looked at.
#[derive(Resource, Default)]
struct Tilemaps {
    current: EntityHashMap<(Placement, NavTilemap)>,
    /// Tilemaps that have come, gone or changed.
    changed: EntityHashSet,
    /// Tiles that have lost a component, or been disabled or enabled.
    stripped: Vec<Entity>,
    /// The grid that has been written to.
    grid: Revision,
}

fn note<E: EntityEvent, B: Bundle>(event: On<E, B>, mut layers: ResMut<Tilemaps>) {
    if !layers.current.is_empty() {
        layers.stripped.push(event.event_target());
    }
}

fn follow_tilemaps(
    (mut grid, mut layers, mut warned): (ResMut<NavGrid>, ResMut<Tilemaps>, Local<WarnOnce>),
    (tilemaps, rules): (Query<(Entity, Shape)>, Query<&NavTilemap>),
    tilesets: Res<TiledTilesets>,
    positions: WorldPositions,
) {
    let found = tilemaps.iter().filter_map(|(entity, shape)| {
        let rule = positions.lineage(entity).find_map(|ancestor| rules.get(ancestor).ok())?;
        Some((entity, rule, Lattice::new(&shape, positions.transform(entity)?, tilesets.offset(entity), &grid.mapping)))
    });
    let found: Vec<_> = found.collect();
    // Decoration has a say only where there is nothing else.
    let has_ground = found.iter().any(|(_, rule, _)| rule.gives_terrain());
    let lattices = || {
        found.iter().filter(|(_, rule, _)| rule.gives_terrain() || !has_ground).filter_map(|(.., lattice)| lattice.ok())
    };
    // Of two tilesets in one layer, the flatter is the ground.
    let lower = |a: &Lattice, b: &Lattice| a.z.total_cmp(&b.z).then(a.shift.length().total_cmp(&b.shift.length()));
    let lined_up = lattices().filter(|lattice| lattice.lines_up_with(&grid.mapping)).min_by(lower);
    let ground = lined_up.or_else(|| lattices().min_by(lower));
    if let Some(lowest) = ground.filter(|_| lined_up.is_none()) {
        grid.mapping = lowest.mapping;
    }
    let ground_shift = ground.map_or(Vec2::ZERO, |ground| ground.shift);

    let Tilemaps { current, changed, .. } = &mut *layers;
    let mut old = std::mem::take(current);
    for (entity, rule, lattice) in found {
        let placement = lattice.and_then(|lattice| lattice.place(&grid.mapping, ground_shift));
        warned.note(entity, placement.map(drop).map_err(|why| format!("is not mirrored into the grid: {why}")));
        let Ok(placement) = placement else { continue };
        let same = old.remove(&entity).filter(|layer| (layer.0, &layer.1) == (placement, rule));
        changed.extend(same.is_none().then_some(entity));
        current.insert(entity, same.unwrap_or_else(|| (placement, rule.clone())));
    }
    changed.extend(old.keys());
    warned.retain(|entity| tilemaps.contains(entity));
}

type Tile = (Entity, &'static TilemapId, &'static TilePos, Option<&'static TileTextureIndex>, Option<&'static NavTile>);
type ChangedTile = Or<(Changed<TilemapId>, Changed<TilePos>, Changed<TileTextureIndex>, Changed<NavTile>)>;

fn follow_tiles(
    (mut grid, mut layers, mut stacks): (ResMut<NavGrid>, ResMut<Tilemaps>, ResMut<Stacks>),
    (tiles, touched): (Query<Tile>, Query<Tile, ChangedTile>),
    tilesets: Res<TiledTilesets>,
) {
    let Tilemaps { current, changed, stripped, grid: written } = &mut *layers;
    if current.is_empty() && changed.is_empty() {
        return;
    }
    let cover = |(_, tilemap, position, texture, own): ROQueryItem<Tile>| {
        let (placement, rule) = current.get(&tilemap.0)?;
        let terrain = own.map(|own| own.0).or_else(|| rule.terrain(tilesets.tile(tilemap.0, texture?.0)))?;
        Some(Cover { tile: placement.tile(*position)?, z: placement.z, terrain })
    };
    stripped.drain(..).for_each(|entity| stacks.set(entity, tiles.get(entity).ok().and_then(cover)));
    if !changed.is_empty() {
        tiles.iter().filter(|tile| changed.contains(&tile.1.0)).for_each(|tile| stacks.set(tile.0, cover(tile)));
        changed.clear();
    }
    touched.iter().for_each(|tile| stacks.set(tile.0, cover(tile)));
    if *written != grid.birth() {
        *written = grid.birth();
        stacks.start_over();
    }
    if stacks.has_changes() {
        stacks.write(&mut grid);
    }
}
