//! Where a tilemap lies on the grid.

use bevy::{ecs::query::QueryData, prelude::*};
use bevy_ecs_tilemap::prelude::{
    IsoCoordSystem, TilePos, TilemapAnchor, TilemapGridSize, TilemapSize, TilemapTileSize, TilemapType,
};

use crate::grid::{GridPlane, InvalidMappingError, NavGrid, TileMapping, floor};

/// Why a tilemap cannot be mirrored.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is hexagonal, and only square and isometric tilemaps are supported")]
    Hexagonal,
    #[error("it does not lie in the grid's plane, or has no size: {0}")]
    Flat(#[from] InvalidMappingError),
    #[error("its tiles have another size or shape than those of the tilemap that the grid follows")]
    Unlike,
    #[error("it lies outside `NavGrid::BOUNDS`")]
    OutOfBounds,
}

#[derive(QueryData)]
pub(super) struct Shape {
    size: &'static TilemapSize,
    grid_size: &'static TilemapGridSize,
    tile_size: &'static TilemapTileSize,
    kind: &'static TilemapType,
    anchor: Option<&'static TilemapAnchor>,
}

/// A tilemap in the world.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    /// The mapping under which its first tile is (0, 0).
    pub mapping: TileMapping,
    /// How far from its cell a tile is drawn, in the plane. Anchors and tilesets shift a tall image.
    pub shift: Vec2,
    pub z: f32,
    staggered: bool,
}

/// A tilemap on the grid.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Placement {
    first: IVec2,
    pub z: f32,
    staggered: bool,
}

impl Lattice {
    /// It takes its plane, and its height off that, from `grid`. `offset` is the part of `transform` that is its tileset's.
    pub fn new(
        shape: &ShapeItem,
        transform: GlobalTransform,
        offset: Vec3,
        grid: &TileMapping,
    ) -> Result<Self, Refusal> {
        let ShapeItem { size, grid_size, tile_size, kind, anchor } = *shape;
        let (x, y) = match kind {
            TilemapType::Square => (vec2(grid_size.x, 0.0), vec2(0.0, grid_size.y)),
            TilemapType::Isometric(_) => (vec2(grid_size.x, -grid_size.y) / 2.0, Vec2::from(grid_size) / 2.0),
            TilemapType::Hexagon(_) => return Err(Refusal::Hexagonal),
        };
        // An anchor cannot be worked out for a map of no tiles, or of billions.
        let size = TilemapSize::from(UVec2::from(*size).clamp(UVec2::ONE, UVec2::splat(1 << 24)));
        let anchor = anchor.copied().unwrap_or_default();
        let [center, cell_center] = [*tile_size, TilemapTileSize::new(grid_size.x, grid_size.y)]
            .map(|tile_size| TilePos::new(0, 0).center_in_world(&size, grid_size, &tile_size, kind, &anchor));
        let shift = grid.position(transform.affine().transform_vector3((center - cell_center).extend(0.0) + offset));
        let corner = transform.transform_point((center - (x + y) / 2.0).extend(0.0));
        let [x, y] = [x, y].map(|axis| grid.position(transform.affine().transform_vector3(axis.extend(0.0))));
        Ok(Self {
            mapping: TileMapping::from_axes(x, y, grid.translation(grid.position(corner)), grid.plane())?,
            shift,
            z: if grid.plane() == GridPlane::XY { corner.z } else { corner.y },
            staggered: *kind == TilemapType::Isometric(IsoCoordSystem::Staggered),
        })
    }

    /// Whether its tiles are the grid's, and not just of their shape.
    pub fn lines_up_with(&self, grid: &TileMapping) -> bool {
        let center = self.first_center(grid, self.shift);
        self.is_like(grid) && center.abs_diff_eq(floor(center).as_vec2() + 0.5, 0.01)
    }

    /// Each of its tiles counts for the grid's tile that it would lie on, if it were drawn with the ground's [`shift`](Self::shift).
    pub fn place(&self, grid: &TileMapping, ground_shift: Vec2) -> Result<Placement, Refusal> {
        let first = floor(self.first_center(grid, ground_shift));
        if !self.is_like(grid) {
            Err(Refusal::Unlike)
        } else if !NavGrid::BOUNDS.contains(first) {
            Err(Refusal::OutOfBounds)
        } else {
            Ok(Placement { first, z: self.z, staggered: self.staggered })
        }
    }

    fn is_like(&self, grid: &TileMapping) -> bool {
        Vec2::AXES.iter().all(|axis| grid.vector_to_tiles(self.mapping.vector_to_world(*axis)).abs_diff_eq(*axis, 1e-5))
    }

    fn first_center(&self, grid: &TileMapping, shift: Vec2) -> Vec2 {
        grid.to_tiles(default(), self.mapping.center_of(IVec2::ZERO) + (shift - self.shift))
    }
}

impl Placement {
    /// The grid's tile under one of the tilemap's, unless that is out of bounds.
    pub fn tile(&self, TilePos { x, y }: TilePos) -> Option<IVec2> {
        let offset = uvec2(x, if self.staggered { y.saturating_add(x) } else { y });
        Some(self.first.saturating_add_unsigned(offset)).filter(|tile| NavGrid::BOUNDS.contains(*tile))
    }
}
