//! Between world units and tiles.

use bevy::{math::prelude::*, reflect::Reflect};

use crate::rules::Mover;

/// The plane of the world that the tiles lie in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
pub enum GridPlane {
    /// For 2D games: a position is a translation's x and y.
    #[default]
    XY,
    /// For 3D games: a position is a translation's x and z.
    XZ,
}

/// A tile size or origin that [`TileMapping::new`] refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("a tile size must be positive and finite, and an origin finite; got size {tile_size} and origin {origin}")]
pub struct InvalidMapping {
    tile_size: f32,
    origin: Vec3,
}

/// Where the tiles lie in the world.
///
/// By default a tile is one unit wide in the XY plane, and tile (x, y) spans x to x + 1 and y to
/// y + 1. A *position* is a `Vec2` in world units within the plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileMapping {
    tile_size: f32,
    origin: Vec3,
    plane: GridPlane,
}

impl Default for TileMapping {
    fn default() -> Self {
        Self { tile_size: 1.0, origin: Vec3::ZERO, plane: GridPlane::XY }
    }
}

impl TileMapping {
    /// Tiles that are `tile_size` world units wide, with the least corner of tile (0, 0) at `origin`.
    ///
    /// # Errors
    /// If the size is not positive, or either is not finite.
    pub fn new(tile_size: f32, origin: Vec3, plane: GridPlane) -> Result<Self, InvalidMapping> {
        if tile_size > 0.0 && tile_size.is_normal() && origin.is_finite() {
            Ok(Self { tile_size, origin, plane })
        } else {
            Err(InvalidMapping { tile_size, origin })
        }
    }

    /// A tile's width in world units.
    pub fn tile_size(&self) -> f32 {
        self.tile_size
    }

    /// The tile under a position. A position that is not finite lies outside every grid.
    pub fn tile_at(&self, position: Vec2) -> IVec2 {
        self.tile_for(Mover::default(), position)
    }

    /// The position of a tile's centre.
    pub fn center_of(&self, tile: IVec2) -> Vec2 {
        self.stand_on(Mover::default(), tile)
    }

    /// The position of a translation.
    #[inline]
    pub fn position(&self, translation: Vec3) -> Vec2 {
        match self.plane {
            GridPlane::XY => translation.xy(),
            GridPlane::XZ => translation.xz(),
        }
    }

    /// The translation of a position, in the plane through the origin.
    pub fn translation(&self, position: Vec2) -> Vec3 {
        self.moved_to(self.origin, position)
    }

    /// A translation moved to a position, keeping its height.
    #[inline]
    pub(crate) fn moved_to(&self, translation: Vec3, position: Vec2) -> Vec3 {
        match self.plane {
            GridPlane::XY => position.extend(translation.z),
            GridPlane::XZ => vec3(position.x, translation.y, position.y),
        }
    }

    /// A position in tiles, such that `mover` counts as being on the tile that it rounds down to.
    #[inline]
    pub(crate) fn to_tiles(self, mover: Mover, position: Vec2) -> Vec2 {
        (position - self.position(self.origin)) / self.tile_size - corner_shift(mover)
    }

    /// The inverse of [`to_tiles`](Self::to_tiles).
    #[inline]
    pub(crate) fn to_world(self, mover: Mover, tiles: Vec2) -> Vec2 {
        (tiles + corner_shift(mover)) * self.tile_size + self.position(self.origin)
    }

    /// The tile that a mover at `position` stands on.
    pub(crate) fn tile_for(&self, mover: Mover, position: Vec2) -> IVec2 {
        if position.is_finite() { floor(self.to_tiles(mover, position)) } else { IVec2::MAX }
    }

    /// The position of a mover that stands on `tile`.
    pub(crate) fn stand_on(&self, mover: Mover, tile: IVec2) -> Vec2 {
        self.to_world(mover, tile.as_vec2() + 0.5)
    }
}

/// An even size stands on a corner, half a tile from its tile's centre.
#[inline]
pub(crate) fn corner_shift(mover: Mover) -> f32 {
    if mover.size.is_multiple_of(2) { 0.5 } else { 0.0 }
}

/// Rounds down without the library call that `f32::floor` is on baseline x86-64.
#[inline]
pub(crate) fn floor(point: Vec2) -> IVec2 {
    let axis = |value: f32| (value as i32).saturating_sub(i32::from((value as i32) as f32 > value));
    ivec2(axis(point.x), axis(point.y))
}
