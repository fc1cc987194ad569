//! Lines, dots and washes of colour on the grid's plane, all made of gizmo lines.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::ScreenView;
use crate::grid::floor;

#[derive(Default, Reflect, GizmoConfigGroup)]
struct Washes;
#[derive(Default, Reflect, GizmoConfigGroup)]
struct LineGizmos;
#[derive(Default, Reflect, GizmoConfigGroup)]
struct Dots;
#[derive(Default, Reflect, GizmoConfigGroup)]
struct BoldLines;

/// A wash has a sample about every so many pixels.
const WASH_PIXELS: f32 = 4.0;

/// Groups are drawn in the order in which they are added.
pub(super) fn add_groups(app: &mut App) {
    app.init_gizmo_group::<Washes>()
        .init_gizmo_group::<LineGizmos>()
        .init_gizmo_group::<Dots>()
        .init_gizmo_group::<BoldLines>()
        .add_systems(PostUpdate, set_widths.after(super::view::look));
}

fn set_widths(view: Res<ScreenView>, mut store: ResMut<GizmoConfigStore>) {
    // In 3D the biases keep washes above the floor, and each later group above the one before.
    let set = |config: &mut GizmoConfig, width: f32, bias: f32| {
        (config.line.width, config.depth_bias) = (width * view.scale_factor, -bias)
    };
    set(store.config_mut::<Washes>().0, wash_pitch(&view), 0.003);
    set(store.config_mut::<LineGizmos>().0, 1.5, 0.008);
    set(store.config_mut::<Dots>().0, dot_pixels(&view), 0.012);
    set(store.config_mut::<BoldLines>().0, 3.0, 0.015);
}

/// A whole number of these make a tile, so that from above a wash has the tiles' own edges.
fn wash_pitch(view: &ScreenView) -> f32 {
    if view.tile_pixels < WASH_PIXELS {
        WASH_PIXELS
    } else {
        view.tile_pixels / (view.tile_pixels / WASH_PIXELS).round()
    }
}

fn dot_pixels(view: &ScreenView) -> f32 {
    (view.tile_pixels * 0.4).clamp(2.5, 12.0)
}

/// Draws at points that are in tiles.
#[derive(SystemParam)]
pub(super) struct Pen<'w, 's> {
    pub view: Res<'w, ScreenView>,
    washes: Gizmos<'w, 's, Washes>,
    lines: Gizmos<'w, 's, LineGizmos>,
    dots: Gizmos<'w, 's, Dots>,
    bold: Gizmos<'w, 's, BoldLines>,
}

impl Pen<'_, '_> {
    pub fn line(&mut self, from: Vec2, to: Vec2, color: Color) {
        if self.may_show(from, to) {
            self.lines.line(self.view.translation(from), self.view.translation(to), color);
        }
    }

    pub fn bold_line(&mut self, from: Vec2, to: Vec2, color: Color) {
        if self.may_show(from, to) {
            self.bold.line(self.view.translation(from), self.view.translation(to), color);
        }
    }

    pub fn ring(&mut self, center: Vec2, pixels: f32, color: Color) {
        let radius = pixels / self.view.tile_pixels;
        let corner = |number: u32| center + Vec2::from_angle(number as f32 * std::f32::consts::TAU / 12.0) * radius;
        if self.view.visible(center).is_some() {
            (0..12).for_each(|number| self.line(corner(number), corner(number + 1), color));
        }
    }

    /// Square dots. Those that would hide one another are left out.
    pub fn dots(&mut self, dots: impl Iterator<Item = (Vec2, Color)>) {
        let size = dot_pixels(&self.view);
        let cells = (self.view.viewport.size() / size).as_usizevec2() + 1;
        let mut taken = vec![false; cells.x * cells.y];
        for (at, color) in dots {
            let Some(pixel) = self.view.visible(at) else { continue };
            let cell = (pixel / size).as_usizevec2();
            // Where tiles are smaller than dots, dots keep to their cells, or an area of them would show stripes.
            let pixel = if self.view.tile_pixels < size { (cell.as_vec2() + 0.5) * size } else { pixel };
            let taken = &mut taken[cell.y * cells.x + cell.x];
            if !*taken
                && let [Some(left), Some(right)] =
                    [-0.5, 0.5].map(|side| self.view.point(pixel + Vec2::X * side * size))
            {
                *taken = true;
                self.dots.line(self.view.translation(left), self.view.translation(right), color);
            }
        }
    }

    /// How many tiles lie between the samples of a wash.
    pub fn wash_spacing(&self) -> f32 {
        wash_pitch(&self.view) / self.view.tile_pixels
    }

    /// Colours the tiles in view, as wide lines along the screen's rows. It asks about no more
    /// tiles than the screen has room for.
    pub fn wash(&mut self, mut color_of: impl FnMut(IVec2) -> Option<Color>) {
        let (view, pitch) = (&*self.view, wash_pitch(&self.view));
        let corner = view.pixel(view.area.center().as_vec2()).unwrap_or_default();
        let (first, count) =
            (corner.rem_euclid(Vec2::splat(pitch)) - pitch, (view.viewport.size() / pitch).as_uvec2() + 2);
        for row in 0..count.y {
            let point = |column: f32| view.point(first + vec2(column, row as f32 + 0.5) * pitch);
            let (mut start, mut tile, mut color) = (0, None, None);
            for column in 0..=count.x {
                let here =
                    point(column as f32 + 0.5).map(floor).filter(|tile| column < count.x && view.area.contains(*tile));
                if tile == here {
                    continue;
                }
                tile = here;
                let next = here.and_then(&mut color_of);
                if next != color {
                    if let (Some(color), Some(from), Some(to)) = (color, point(start as f32), point(column as f32)) {
                        self.washes.line(view.translation(from), view.translation(to), color);
                    }
                    (start, color) = (column, next);
                }
            }
        }
    }

    fn may_show(&self, from: Vec2, to: Vec2) -> bool {
        from.min(to).cmple(self.view.area.max.as_vec2() + 1.0).all()
            && from.max(to).cmpge(self.view.area.min.as_vec2()).all()
    }
}
