//! How the grid's plane lies on the screen, for any camera.

use bevy::prelude::*;

use crate::grid::{NavGrid, TileMapping, coords::overlap, floor};

/// Marks the camera that overlays are drawn for. Without one, it is the first camera to render.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct OverlayCamera;

/// Overlays end at most this many tiles from the middle of the screen.
const HORIZON: f32 = 8192.0;

/// Pixels are logical, from the viewport's top left corner. Points are in tiles.
#[derive(Resource, Default)]
pub(crate) struct ScreenView {
    pub mapping: TileMapping,
    /// The viewport, within its window.
    pub viewport: Rect,
    pub scale_factor: f32,
    /// Both maps work relative to this tile, so that they stay precise far from the origin.
    anchor: Vec2,
    to_pixels: Mat3,
    to_tiles: Mat3,
    /// How wide a tile looks in the middle of the screen.
    pub tile_pixels: f32,
    /// Holds every tile in view.
    pub area: IRect,
}

impl ScreenView {
    pub fn is_valid(&self) -> bool {
        self.tile_pixels > 0.0
    }

    /// The point under a pixel, unless that shows the sky.
    #[inline]
    pub fn point(&self, pixel: Vec2) -> Option<Vec2> {
        let point = self.to_tiles * pixel.extend(1.0);
        Some(point.xy() / point.z)
            .filter(|offset| point.z > 0.0 && offset.abs().max_element() < 1e6)
            .map(|offset| self.anchor + offset)
    }

    /// Where a point is drawn, unless it lies behind the camera.
    #[inline]
    pub fn pixel(&self, point: Vec2) -> Option<Vec2> {
        let pixel = self.to_pixels * (point - self.anchor).extend(1.0);
        (pixel.z > 0.0).then(|| pixel.xy() / pixel.z)
    }

    /// The same, if that is on the screen.
    #[inline]
    pub fn visible(&self, point: Vec2) -> Option<Vec2> {
        self.pixel(point).filter(|pixel| pixel.cmpge(Vec2::ZERO).all() && pixel.cmplt(self.viewport.size()).all())
    }

    #[inline]
    pub fn translation(&self, point: Vec2) -> Vec3 {
        self.mapping.translation(self.mapping.to_world(default(), point))
    }

    #[inline]
    pub fn locate(&self, translation: Vec3) -> Vec2 {
        self.mapping.to_tiles(default(), self.mapping.position(translation))
    }

    fn new(mapping: TileMapping, camera: &Camera, transform: &GlobalTransform) -> Option<Self> {
        let (viewport, scale_factor) = (camera.logical_viewport_rect()?, camera.target_scaling_factor()?);
        let mut view = Self { mapping, viewport, scale_factor, ..default() };
        view.anchor = view.locate(transform.translation()).floor();
        let (clip_from_world, size) = (camera.clip_from_view() * transform.to_matrix().inverse(), viewport.size());
        let column = |world: Vec4| {
            let clip = clip_from_world * world;
            vec3((clip.x + clip.w) * size.x / 2.0, (clip.w - clip.y) * size.y / 2.0, clip.w)
        };
        let axis = |along: Vec2| column(mapping.moved_to(Vec3::ZERO, mapping.vector_to_world(along)).extend(0.0));
        view.to_pixels =
            Mat3::from_cols(axis(Vec2::X), axis(Vec2::Y), column(view.translation(view.anchor).extend(1.0)));
        view.to_tiles = view.to_pixels.as_dmat3().inverse().as_mat3();

        let middle = view.point(size / 2.0).or_else(|| view.point(size * vec2(0.5, 0.9)))?;
        view.tile_pixels = [Vec2::X, Vec2::Y]
            .iter()
            .filter_map(|step| Some(view.pixel(middle + *step)?.distance(view.pixel(middle)?)))
            .fold(0.0, f32::max);
        // Toward the horizon a few pixels hold ever more tiles, which are not worth their time.
        let whole = Rect::from_center_half_size(
            middle,
            Vec2::splat((1.5 * size.max_element() / view.tile_pixels).min(HORIZON)),
        );
        let corners = [Vec2::ZERO, size, size.with_x(0.0), size.with_y(0.0)].map(|corner| view.point(corner));
        let seen = corners.into_iter().try_fold(Rect::EMPTY, |seen, corner| Some(seen.union_point(corner?)));
        let seen = seen.map_or(whole, |seen| seen.intersect(whole));
        view.area = overlap(IRect { min: floor(seen.min), max: floor(seen.max) }, NavGrid::BOUNDS)?;
        Some(view)
    }
}

pub(super) fn look(
    grid: Res<NavGrid>,
    mut view: ResMut<ScreenView>,
    cameras: Query<(&Camera, &GlobalTransform, Has<OverlayCamera>)>,
) {
    let active = cameras.iter().filter(|(camera, ..)| camera.is_active);
    let chosen = active.min_by_key(|(camera, _, marked)| (!marked, camera.order));
    *view =
        chosen.and_then(|(camera, transform, _)| ScreenView::new(grid.mapping, camera, transform)).unwrap_or_default();
}
