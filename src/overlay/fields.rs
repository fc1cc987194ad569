//! The layers that show flow fields and influence.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{Layer, Overlays, pen::Pen};
use crate::{
    flow::{FlowField, FlowFields},
    grid::{NavGrid, coords::points, tiles_of},
    influence::InfluenceMaps,
    steering::{Agent, FollowFlow},
};

/// Arrows stand at least so many pixels apart.
const ARROW_PIXELS: f32 = 20.0;
/// Further out than so many tiles to a sample, influence is sampled and not worked out for every tile.
const COARSE: f32 = 2.0;
/// The most rings drawn for sources.
const MOST_SOURCES: usize = 3000;

#[derive(SystemParam)]
pub(super) struct ShownField<'w, 's> {
    overlays: Res<'w, Overlays>,
    grid: Res<'w, NavGrid>,
    fields: Res<'w, FlowFields>,
    agents: Query<'w, 's, (&'static Agent, &'static FollowFlow)>,
}

impl ShownField<'_, '_> {
    /// The selected agent's field, or else the oldest that covers anything.
    fn get(&self) -> Option<&FlowField> {
        let selected = self.overlays.selected.and_then(|agent| self.agents.get(agent).ok());
        let own = selected.and_then(|(agent, follow)| self.fields.get_for(follow.0, agent.mover(&self.grid.mapping)));
        own.or_else(|| self.fields.iter().map(|(_, field)| field).find(|field| field.chunks().next().is_some()))
    }
}

pub(super) fn draw_arrows(mut pen: Pen, shown: ShownField) {
    let Some(field) = shown.get() else { return };
    let stride = ((ARROW_PIXELS / pen.view.tile_pixels).ceil() as u32).clamp(1, 1024).next_power_of_two() as i32;
    let (area, color) = (pen.view.area, Layer::Arrows.color().with_alpha(0.35));
    for tile in
        points(IRect { min: area.min / stride - 1, max: area.max / stride }).map(|cell| cell * stride + stride / 2)
    {
        let center = tile.as_vec2() + 0.5;
        let Some(arrow) = pen.view.visible(center).and_then(|_| field.direction(&shown.grid, tile)) else { continue };
        let half = arrow * stride as f32 * 0.28;
        pen.line(center - half, center + half, color);
        [0.5, -0.5]
            .into_iter()
            .for_each(|side| pen.line(center + half, center + half * 0.2 + half.perp() * side, color));
    }
}

pub(super) fn draw_distance(mut pen: Pen, shown: ShownField) {
    let Some(field) = shown.get() else { return };
    let farthest = field.chunks().filter_map(|chunk| field.distance(tiles_of(chunk).center())).fold(32.0, f32::max);
    // A power of two, so that the bands hold still while the field changes.
    let band = ((farthest / 40.0) as u32).next_power_of_two() as f32;
    let ramp = Layer::Distance.legend().2;
    let colors: Vec<_> = (0..64)
        .map(|number| {
            let along = (number as f32 * band / farthest).min(0.999) * 2.0;
            ramp[along as usize].mix(&ramp[along as usize + 1], along.fract()).with_alpha(if number % 2 == 0 {
                0.2
            } else {
                0.12
            })
        })
        .collect();
    pen.wash(|tile| field.distance(tile).map(|distance| colors[((distance / band) as usize).min(63)]));
}

pub(super) fn draw_influence(mut pen: Pen, overlays: Res<Overlays>, maps: Res<InfluenceMaps>) {
    let mut choices = [maps.get(overlays.influence)].into_iter().chain(maps.iter().map(|(_, map)| map));
    let Some(map) = choices.find(|map| map.sources().next().is_some()) else { return };
    let coarse = pen.wash_spacing() > COARSE;
    let (tinted, fronts) = (overlays.is_shown(Layer::Influence), overlays.is_shown(Layer::Fronts));
    let value = |tile| if coarse { map.sample(tile) } else { map.value(tile) };
    let peak = map.sources().take(64).map(|(at, _)| map.sample(at.as_ivec2()).abs()).fold(0.0, f32::max);
    if peak == 0.0 {
        return;
    }
    let (sides, step) = (Layer::Influence.legend().2, pen.wash_spacing() as i32);
    if tinted || coarse {
        pen.wash(|tile| {
            let here = value(tile);
            if fronts && coarse && [IVec2::X, IVec2::Y].iter().any(|axis| here * value(tile + *axis * step) < 0.0) {
                return Some(Layer::Fronts.color());
            }
            // Twelve shades, over which the value falls to a five-hundredth.
            let shade = (12.0 + (here.abs() / peak).log2() * 1.33).ceil().min(12.0);
            (tinted && shade > 0.0).then(|| sides[usize::from(here < 0.0)].with_alpha(0.0022 * shade * shade + 0.01))
        });
    }
    if fronts && !coarse {
        for line in map.front(pen.view.area) {
            line.windows(2).for_each(|leg| pen.bold_line(leg[0], leg[1], Layer::Fronts.color()));
        }
    }
    if tinted {
        let area = pen.view.area.as_rect();
        for (at, strength) in map.sources().filter(|(at, _)| area.contains(*at)).take(MOST_SOURCES) {
            pen.ring(at, 6.0, sides[usize::from(strength < 0.0)].lighter(0.2));
        }
    }
}
