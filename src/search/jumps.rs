//! Jump point search on bit boards.
//!
//! A *ray* runs straight to the next stop. A *sweep* runs diagonally to the edge of its chunk and
//! casts two rays from each tile. The rays that leave a chunk together go on as one *beam*, a bit
//! for each lane, which crosses open ground in one step a chunk and waits in the open list when it
//! heads the wrong way.

use bevy::math::prelude::*;

use super::tiles::{Arrival, BEAM, Scene, TileSearch};
use crate::{
    components::NodeId,
    grid::{
        Board, Slot,
        coords::{chunk_of, local},
        edge_tile, ones, run, tiles_of,
    },
    rules::{Dir, Moves},
};

/// Where rays set out from.
#[derive(Clone, Copy)]
struct RayOrigin {
    number: u32,
    tile: IVec2,
    cost: f64,
    /// The cost of each tile that a jump from here can enter.
    price: f64,
}

impl RayOrigin {
    #[inline]
    fn cost_to(&self, moves: Moves, tile: IVec2) -> f64 {
        self.cost + moves.length(tile - self.tile) * self.price
    }
}

/// Parallel rays that are about to leave `chunk`.
#[derive(Clone, Copy)]
pub(super) struct Beam {
    origin: RayOrigin,
    chunk: IVec2,
    slot: Slot,
    dir: Dir,
    lanes: u32,
}

impl TileSearch {
    /// Expands a node whose neighbours all cost the same as it does.
    #[inline]
    pub(super) fn jump(&mut self, scene: &Scene, number: u32, board: &Board) {
        let (moves, tile, node) = (scene.ground.moves, self.nodes.key(number), self.nodes[number]);
        let origin = RayOrigin { number, tile, cost: node.cost, price: board.cost(tile).into() };
        let dirs = match node.arrival {
            Arrival::Going(dir) => moves.onward(dir, board.around(tile)),
            _ => moves.allowed(board.around(tile)),
        };
        // The lanes in which rays leave the chunk, for each straight direction.
        let mut leaving = [0; 4];
        for dir in dirs {
            if moves.fans_out(dir) {
                // A copy of the sweep for each diagonal, in which all directions are constants.
                match dir.index() {
                    1 => self.sweep(scene, &origin, node.component, board, Dir::EAST.turned(1), &mut leaving),
                    3 => self.sweep(scene, &origin, node.component, board, Dir::EAST.turned(3), &mut leaving),
                    5 => self.sweep(scene, &origin, node.component, board, Dir::EAST.turned(5), &mut leaving),
                    7 => self.sweep(scene, &origin, node.component, board, Dir::EAST.turned(7), &mut leaving),
                    _ => self.sweep(scene, &origin, node.component, board, dir, &mut leaving),
                }
            } else {
                leaving[dir.side()] |= self.ray(scene, &origin, node.component, board, tile, dir);
            }
        }
        let sides = leaving.iter().enumerate().fold(0, |sides, (side, lanes)| sides | (u32::from(*lanes != 0) << side));
        for side in ones(sides) {
            let (dir, lanes) = (Dir::EAST.turned(2 * side as i8), leaving[side as usize & 3]);
            self.advance_beam(
                scene,
                Beam { origin, chunk: chunk_of(tile), slot: node.component.slot(), dir, lanes },
                false,
            );
        }
    }

    /// Returns the ray's lane, as a bit, if it leaves the chunk.
    #[inline(always)]
    fn ray(
        &mut self,
        scene: &Scene,
        origin: &RayOrigin,
        component: NodeId,
        board: &Board,
        from: IVec2,
        dir: Dir,
    ) -> u32 {
        match board.scan(from, dir) {
            Ok(steps) => {
                let tile = from + dir.offset() * steps;
                if board.is_open(tile) {
                    self.land(scene, origin, component, tile, dir);
                }
                0
            }
            Err(lane) => 1 << lane,
        }
    }

    #[inline(always)]
    fn sweep(
        &mut self,
        scene: &Scene,
        origin: &RayOrigin,
        component: NodeId,
        board: &Board,
        dir: Dir,
        leaving: &mut [u32; 4],
    ) {
        let ground = &scene.ground;
        let rays = dir.rays();
        let (mut tile, mut lanes) = (origin.tile, [0; 2]);
        if board.clear && dir.is_diagonal() {
            // Nothing can stop a ray here, so it goes to the chunk's edge at once.
            let steps = Board::steps_to_leave(tile, rays[0]).min(Board::steps_to_leave(tile, rays[1])) - 1;
            tile += dir.offset() * steps;
            let passed = IRect::from_corners(local(origin.tile), local(tile));
            let lanes_of = |ray: Dir| if ray.is_horizontal() { run(passed.min.y, passed.max.y) } else { run(passed.min.x, passed.max.x) } as u32;
            lanes = [lanes_of(rays[0]), lanes_of(rays[1])];
        }
        loop {
            tile += dir.offset();
            self.work += 1;
            let crossed = chunk_of(tile) - chunk_of(origin.tile);
            if crossed != IVec2::ZERO {
                let slot = ground.toward(component.slot(), crossed);
                self.land(scene, origin, scene.entered(slot, tile, dir), tile, dir);
                break;
            }
            if board.is_rough(tile) {
                self.land(scene, origin, component, tile, dir);
                break;
            }
            lanes[0] |= self.ray(scene, origin, component, board, tile, rays[0]);
            lanes[1] |= self.ray(scene, origin, component, board, tile, rays[1]);
            if !board.spans_open(tile, dir.offset()) {
                break;
            }
        }
        leaving[rays[0].side()] |= lanes[0];
        leaving[rays[1].side()] |= lanes[1];
    }

    #[inline]
    fn land(&mut self, scene: &Scene, origin: &RayOrigin, component: NodeId, tile: IVec2, dir: Dir) {
        self.reach(
            scene,
            tile,
            component,
            origin.cost_to(scene.ground.moves, tile),
            origin.number,
            Arrival::Going(dir),
        );
    }

    /// Carries a beam on from chunk to chunk. One that is `due` has come from the open list.
    #[inline(never)]
    pub(super) fn advance_beam(&mut self, scene: &Scene, mut beam: Beam, due: bool) {
        let (ground, dir) = (&scene.ground, beam.dir);
        if due && scene.edited {
            beam.slot = ground.slot(beam.chunk);
        }
        for crossed in 0.. {
            self.work += 1;
            let (chunk, slot) = (beam.chunk + dir.offset(), ground.neighbour(beam.slot, dir));
            let board = ground.board(slot);
            let entry = |lane| tiles_of(chunk).min + edge_tile(dir.opposite(), lane);
            let landing = beam.lanes & board.live[dir.side()];

            let worth_asking =
                crossed % 4 == 3 || (landing != 0 && (crossed > 0 || !due) && crossed + landing.count_ones() > 6);
            // One estimate can speak for all lanes only where the chunk is all of a piece.
            if worth_asking && scene.graph.is_none_or(|graph| graph.cell(slot).nodes.len() == 1) {
                let ends = [entry(beam.lanes.trailing_zeros() as i32), entry(beam.lanes.ilog2() as i32)];
                let cost = beam.origin.cost_to(ground.moves, beam.origin.tile.clamp(ends[0], ends[1]));
                let priority = self.beam_priority(IRect { min: ends[0], max: ends[1] }, NodeId::new(slot, 0), cost);
                if priority > self.level || crossed > 64 {
                    if priority.is_finite() {
                        self.open.push(priority, BEAM | self.beams.len() as u32);
                        self.beams.push(beam);
                    }
                    return;
                }
            }

            for lane in ones(landing) {
                let tile = entry(lane) + dir.offset() * board.first_stop(lane, dir);
                if board.is_open(tile) {
                    self.land(scene, &beam.origin, scene.entered(slot, entry(lane), dir), tile, dir);
                }
            }
            beam = Beam { chunk, slot, lanes: beam.lanes & !board.busy[dir.side()], ..beam };
            if beam.lanes == 0 {
                return;
            }
        }
    }
}
