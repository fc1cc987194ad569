//! The layers that show the grid and its hierarchy.

use bevy::prelude::*;

use super::{Layer, Overlays, palette, pen::Pen};
use crate::{
    components::{ChunkComponent, ChunkComponents},
    grid::{CHUNK_SIZE, NavGrid, Revision, Sight, Slot, chunk_of, coords::overlap, tiles_of},
    hash::Map,
    rules::Mover,
};

/// For how many seconds a repaired chunk glows.
const GLOW: f32 = 1.2;
/// How many chunks are split anew in a frame; the rest follow in the next ones.
const SPLITS_A_FRAME: usize = 1500;
/// The edges between portals are drawn where a tile is this many pixels wide. Further out they would be a smear.
const EDGES_FROM: f32 = 2.0;

pub(super) fn draw_chunks(mut pen: Pen, grid: Res<NavGrid>) {
    let color = Layer::Chunks.color().with_alpha((pen.view.tile_pixels * 0.3).clamp(0.12, 0.6));
    for (chunk, _) in
        grid.ground(default()).chunks_under(pen.view.area).into_iter().filter(|(chunk, _)| grid.is_loaded(*chunk))
    {
        let corner = tiles_of(chunk).min.as_vec2();
        for axis in [IVec2::X, IVec2::Y] {
            let (along, across) = (axis.as_vec2() * CHUNK_SIZE as f32, axis.yx().as_vec2() * CHUNK_SIZE as f32);
            pen.line(corner, corner + along, color);
            if !grid.is_loaded(chunk + axis.yx()) {
                pen.line(corner + across, corner + across + along, color);
            }
        }
    }
}

/// The components of the chunks that were in view, which the graph itself does not keep tile by tile.
#[derive(Default)]
pub(super) struct Splits {
    /// A graph of its own, or the simulation would go on repairing one that only this layer has wanted.
    components: ChunkComponents,
    seen: Revision,
    mover: Mover,
    chunks: Map<IVec2, Vec<ChunkComponent>>,
}

impl Splits {
    fn update(&mut self, grid: &NavGrid, mover: Mover, area: IRect) {
        if self.mover != mover {
            *self = Self { mover, ..default() };
        }
        self.components.repair(grid);
        // A chunk's neighbours list its components too.
        match grid.chunks_changed(self.seen, CHUNK_SIZE + mover.reach(), |change| change.lasting) {
            Some(changed) => changed.iter().for_each(|chunk| _ = self.chunks.remove(chunk)),
            None => self.chunks.clear(),
        }
        self.seen = grid.revision();
        let mut wanted = grid.ground(default()).chunks_under(area.inflate(CHUNK_SIZE));
        if self.chunks.len() > 2 * wanted.len() + 4096 {
            self.chunks.clear();
        }
        wanted.retain(|(chunk, _)| !self.chunks.contains_key(chunk));
        self.chunks.extend(
            wanted
                .into_iter()
                .take(SPLITS_A_FRAME)
                .map(|(chunk, _)| (chunk, self.components.in_chunk(grid, mover, chunk))),
        );
    }
}

pub(super) fn draw_components(mut pen: Pen, mut splits: Local<Splits>, overlays: Res<Overlays>, grid: Res<NavGrid>) {
    splits.update(&grid, overlays.mover, pen.view.area);
    if overlays.is_shown(Layer::Components) {
        let colors = Layer::Components.legend().2;
        pen.wash(|tile| {
            let chunk = chunk_of(tile);
            let label = splits.chunks.get(&chunk)?.iter().position(|component| component.contains(tile))?;
            Some(
                colors[(chunk.x + 2 * chunk.y + label as i32).rem_euclid(colors.len() as i32) as usize].with_alpha(0.3),
            )
        });
    }
    if overlays.is_shown(Layer::Graph)
        && let Some(graph) = splits.components.graph(&grid, overlays.mover, Sight::Lasting)
    {
        let (ground, color) = (grid.ground(overlays.mover), Layer::Graph.color().lighter(0.08));
        let (center, area) = (|tile: IVec2| tile.as_vec2() + 0.5, pen.view.area);
        let chunks = || splits.chunks.keys().filter(|chunk| overlap(tiles_of(**chunk), area).is_some());
        if pen.view.tile_pixels >= EDGES_FROM {
            for [from, to] in chunks().flat_map(|chunk| graph.clusters.edges(&ground, *chunk)) {
                pen.line(center(from), center(to), color.with_alpha(0.45));
            }
        }
        pen.dots(chunks().flat_map(|chunk| graph.clusters.portals(&ground, *chunk)).map(|tile| (center(tile), color)));
    }
}

pub(super) fn draw_repairs(
    mut pen: Pen,
    mut glowing: Local<Map<IVec2, f32>>,
    time: Res<Time<Real>>,
    components: Res<ChunkComponents>,
) {
    let now = time.elapsed_secs();
    glowing.retain(|_, since| now - *since < GLOW);
    glowing.extend(components.just_repaired().map(|chunk| (chunk, now)));
    if !glowing.is_empty() {
        pen.wash(|tile| {
            glowing
                .get(&chunk_of(tile))
                .map(|since| Layer::Repairs.color().with_alpha(0.4 * (1.0 - (now - since) / GLOW)))
        });
    }
}

pub(super) fn draw_obstacles(mut pen: Pen, overlays: Res<Overlays>, grid: Res<NavGrid>) {
    let (ground, mut slot) = (grid.ground(overlays.mover.with_size(1)), Slot::VOID);
    pen.wash(|tile| {
        slot = ground.slot_near(slot, tile);
        ground.has_obstacle(slot, tile).then(|| {
            if ground.board(slot).is_open(tile) { palette::ORANGE } else { palette::VERMILION }.with_alpha(0.7)
        })
    });
    for (_, link) in grid.links() {
        let [from, to] = [link.from, link.to].map(|tile| tile.as_vec2() + 0.5);
        pen.line(from, to, palette::PURPLE);
        pen.ring(from, 6.0, palette::PURPLE);
        if link.two_way {
            pen.ring(to, 6.0, palette::PURPLE);
        }
    }
}
