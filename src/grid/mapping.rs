//! Between world units and tiles.

use bevy::{math::prelude::*, reflect::Reflect};

use super::coords::{bounded, count, floor, single};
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

/// Why [`TileMapping::new`] or [`TileMapping::from_axes`] refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("tiles need a positive, finite size each way and a finite origin; got sides {} and {}, and origin {origin}", axes.x_axis, axes.y_axis)]
pub struct InvalidMappingError {
    axes: Mat2,
    origin: Vec3,
}

/// Where the tiles lie in the world.
///
/// By default a tile is one unit wide in the XY plane, and tile (x, y) spans x to x + 1 and y to
/// y + 1. A *position* is a `Vec2` in world units within the plane.
///
/// Isometric or oblong tiles are taken as square ground seen at a slant. Positions and velocities
/// are then as they are drawn, but a *length* (a radius, a speed, an obstacle's size) is measured on
/// that ground, where a tile is [`tile_size`](Self::tile_size) each way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileMapping {
    tile_size: f32,
    origin: Vec3,
    plane: GridPlane,
    /// From the ground to the plane, and back, unless they are the same.
    slant: Option<[Mat2; 2]>,
}

impl Default for TileMapping {
    fn default() -> Self {
        Self { tile_size: 1.0, origin: Vec3::ZERO, plane: GridPlane::XY, slant: None }
    }
}

impl TileMapping {
    /// Tiles that are `tile_size` world units wide, with the least corner of tile (0, 0) at `origin`.
    ///
    /// # Errors
    /// If the size is not positive, or either is not finite.
    pub fn new(tile_size: f32, origin: Vec3, plane: GridPlane) -> Result<Self, InvalidMappingError> {
        if tile_size > 0.0 && tile_size.is_normal() && origin.is_finite() {
            Ok(Self { tile_size, origin, plane, slant: None })
        } else {
            Err(InvalidMappingError { axes: Mat2::from_diagonal(Vec2::splat(tile_size)), origin })
        }
    }

    /// Tiles of any shape with parallel sides: `x` and `y` lead from one tile to the next, in world units.
    ///
    /// ```
    /// # use bevy::math::prelude::*;
    /// # use bevy_stampede::prelude::*;
    /// // Diamonds that are 64 wide and 32 high.
    /// let mapping = TileMapping::from_axes(vec2(32.0, -16.0), vec2(32.0, 16.0), Vec3::ZERO, GridPlane::XY)?;
    /// assert_eq!(mapping.tile_at(vec2(64.0, 16.0)), ivec2(0, 1));
    /// # Ok::<(), bevy_stampede::grid::InvalidMappingError>(())
    /// ```
    ///
    /// # Errors
    /// If the tiles are over a hundred times as long as they are wide, or a number is not finite.
    pub fn from_axes(x: Vec2, y: Vec2, origin: Vec3, plane: GridPlane) -> Result<Self, InvalidMappingError> {
        // The most that the axes stretch any direction.
        let tile_size = ((x - y.perp()).length() + (x + y.perp()).length()) / 2.0;
        let slant = Mat2::from_cols(x / tile_size, y / tile_size);
        match Self::new(tile_size, origin, plane) {
            Ok(upright) if slant.determinant().abs() >= 0.01 => {
                Ok(Self { slant: (slant != Mat2::IDENTITY).then(|| [slant, slant.inverse()]), ..upright })
            }
            _ => Err(InvalidMappingError { axes: Mat2::from_cols(x, y), origin }),
        }
    }

    /// A tile's width on the ground, in world units.
    pub fn tile_size(&self) -> f32 {
        self.tile_size
    }

    /// The plane that the tiles lie in.
    pub fn plane(&self) -> GridPlane {
        self.plane
    }

    /// The tile under a position. A position that is not finite lies outside every grid.
    pub fn tile_at(&self, position: Vec2) -> IVec2 {
        self.tile_for(Mover::default(), position)
    }

    /// The position of a tile's centre.
    pub fn center_of(&self, tile: IVec2) -> Vec2 {
        self.position_for(Mover::default(), tile)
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
        self.vector_to_tiles(position - self.position(self.origin)) - corner_shift(mover)
    }

    /// The inverse of [`to_tiles`](Self::to_tiles).
    #[inline]
    pub(crate) fn to_world(self, mover: Mover, tiles: Vec2) -> Vec2 {
        self.vector_to_world(tiles + corner_shift(mover)) + self.position(self.origin)
    }

    /// An offset or a velocity in tiles.
    #[inline]
    pub(crate) fn vector_to_tiles(&self, vector: Vec2) -> Vec2 {
        self.slant.map_or(vector, |[_, back]| back * vector) / self.tile_size
    }

    /// The inverse of [`vector_to_tiles`](Self::vector_to_tiles).
    #[inline]
    pub(crate) fn vector_to_world(&self, tiles: Vec2) -> Vec2 {
        self.slant.map_or(tiles, |[slant, _]| slant * tiles) * self.tile_size
    }

    /// Whether a rectangle in the world is one on the ground too.
    pub(crate) fn is_upright(&self) -> bool {
        self.vector_to_world(Vec2::X) * self.vector_to_world(Vec2::Y) == Vec2::ZERO
    }

    /// A rectangle of tiles that holds all of one in the world.
    pub(crate) fn tiles_around(&self, mover: Mover, Rect { min, max }: Rect) -> IRect {
        let [a, b, c, d] = [min, max, min.with_x(max.x), min.with_y(max.y)].map(|corner| self.tile_for(mover, corner));
        if min.cmple(max).all() { IRect::from_corners(a, b).union(IRect::from_corners(c, d)) } else { IRect::EMPTY }
    }

    /// The tiles on which a mover is in a rectangle of the world, as a few rectangles of their own.
    pub(crate) fn tiles_within(&self, mover: Mover, area: Rect) -> Vec<IRect> {
        // An edge that lies on a tile's border does not take in the next tile.
        let inset = (area.half_size() / 2.0).min(Vec2::splat(self.tile_size / 64.0));
        let around = bounded(self.tiles_around(mover, Rect { min: area.min + inset, max: area.max - inset }));
        let x = self.vector_to_world(Vec2::X);
        if self.is_upright() || count(around) == 0 {
            return vec![around];
        }
        // At a slant it is cut into bands of rows, each as wide as its narrowest.
        let columns = |row: i32| {
            let [a, b] = [area.min, area.max].map(|corner| (corner - self.position_for(mover, ivec2(0, row))) / x);
            (a.min(b).max_element().ceil() as i32, a.max(b).min_element().floor() as i32)
        };
        let rows = around.height() / 64 + 1;
        let bands = (around.min.y..=around.max.y).step_by(rows as usize).map(|first| {
            let ((a, b), (c, d)) = (columns(first), columns(first + rows - 1));
            IRect { min: ivec2(a.max(c), first), max: ivec2(b.min(d), first + rows - 1) }
        });
        bands.chain([single(self.tile_for(mover, area.center()))]).collect()
    }

    /// The tile that a mover at `position` stands on. Unlike [`tile_at`](Self::tile_at), it is
    /// right for even [sizes](Mover) too, which stand on a corner.
    pub fn tile_for(&self, mover: Mover, position: Vec2) -> IVec2 {
        if position.is_finite() { floor(self.to_tiles(mover, position)) } else { IVec2::MAX }
    }

    /// The position of a mover that stands on `tile`.
    pub fn position_for(&self, mover: Mover, tile: IVec2) -> Vec2 {
        self.to_world(mover, tile.as_vec2() + 0.5)
    }
}

/// An even size stands on a corner, half a tile from its tile's centre.
#[inline]
pub(crate) fn corner_shift(mover: Mover) -> f32 {
    if mover.size.is_multiple_of(2) { 0.5 } else { 0.0 }
}
