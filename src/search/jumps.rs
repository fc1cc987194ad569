//! Jump point search on bit boards.
//!
//! A *ray* runs straight to the next stop. A *diagonal scan* runs diagonally to the edge of its chunk and
//! casts two rays from each tile. The rays that leave a chunk together go on as one *beam*, a bit
//! for each lane, which crosses open ground in one step a chunk and waits in the open list when it
//! heads the wrong way.

use bevy::math::prelude::*;

use super::tiles::{Arrival, BEAM, TileNode, TileSearch, TileWorld};
use crate::{
    grid::{
        Board, Slot,
        coords::{chunk_of, local},
        edge_tile, ones, run, tiles_of,
    },
    rules::{Dir, Moves},
};

/// A beam's priority is worked out after so many chunks, and before more than so many landings.
/// Sooner would stop more beams that head the wrong way, and slow the others.
const ASK_EVERY: u32 = 4;
const FEW_LANDINGS: u32 = 6;
/// After so many chunks a beam waits in any case, so that the search can pause.
const LONGEST_RUN: u32 = 64;

/// Where rays set out from.
#[derive(Clone, Copy)]
struct RayOrigin {
    number: u32,
    stage: u32,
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
    pub(super) fn jump(&mut self, world: &TileWorld, number: u32, board: &Board) {
        let (moves, tile, node) = (world.ground.moves, self.nodes.key(number), self.nodes[number]);
        let origin = RayOrigin { number, stage: node.stage, tile, cost: node.cost, price: board.cost(tile).into() };
        let dirs = match node.arrival {
            Arrival::Going(dir) => moves.onward(dir, board.around(tile)),
            _ => moves.allowed(board.around(tile)),
        };
        // The lanes in which rays leave the chunk, for each straight direction.
        let mut leaving = [0; 4];
        for dir in dirs {
            if moves.fans_out(dir) {
                // A copy of the scan for each diagonal, in which all directions are constants.
                match dir.index() {
                    1 => self.diagonal_scan(world, &origin, node.slot, board, Dir::EAST.turned(1), &mut leaving),
                    3 => self.diagonal_scan(world, &origin, node.slot, board, Dir::EAST.turned(3), &mut leaving),
                    5 => self.diagonal_scan(world, &origin, node.slot, board, Dir::EAST.turned(5), &mut leaving),
                    7 => self.diagonal_scan(world, &origin, node.slot, board, Dir::EAST.turned(7), &mut leaving),
                    _ => self.diagonal_scan(world, &origin, node.slot, board, dir, &mut leaving),
                }
            } else {
                leaving[dir.side()] |= self.ray(world, &origin, node.slot, board, tile, dir);
            }
        }
        let sides = leaving.iter().enumerate().fold(0, |sides, (side, lanes)| sides | (u32::from(*lanes != 0) << side));
        for side in ones(sides) {
            let (dir, lanes) = (Dir::EAST.turned(2 * side as i8), leaving[side as usize & 3]);
            self.advance_beam(world, Beam { origin, chunk: chunk_of(tile), slot: node.slot, dir, lanes }, false);
        }
    }

    /// Returns the ray's lane, as a bit, if it leaves the chunk.
    #[inline(always)]
    fn ray(&mut self, world: &TileWorld, origin: &RayOrigin, slot: Slot, board: &Board, from: IVec2, dir: Dir) -> u32 {
        match board.scan(from, dir) {
            Ok(steps) => {
                let tile = from + dir.offset() * steps;
                if board.is_open(tile) {
                    self.land(world, origin, slot, tile, dir);
                }
                0
            }
            Err(lane) => 1 << lane,
        }
    }

    #[inline(always)]
    fn diagonal_scan(
        &mut self,
        world: &TileWorld,
        origin: &RayOrigin,
        slot: Slot,
        board: &Board,
        dir: Dir,
        leaving: &mut [u32; 4],
    ) {
        let ground = &world.ground;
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
                let slot = ground.toward(slot, crossed);
                self.land(world, origin, slot, tile, dir);
                break;
            }
            if board.is_rough(tile) {
                self.land(world, origin, slot, tile, dir);
                break;
            }
            lanes[0] |= self.ray(world, origin, slot, board, tile, rays[0]);
            lanes[1] |= self.ray(world, origin, slot, board, tile, rays[1]);
            if !board.spans_open(tile, dir.offset()) {
                break;
            }
        }
        leaving[rays[0].side()] |= lanes[0];
        leaving[rays[1].side()] |= lanes[1];
    }

    #[inline]
    fn land(&mut self, world: &TileWorld, origin: &RayOrigin, slot: Slot, tile: IVec2, dir: Dir) {
        let (cost, arrival) = (origin.cost_to(world.ground.moves, tile), Arrival::Going(dir));
        self.relax(tile, TileNode { cost, parent: origin.number, slot, stage: origin.stage, arrival, closed: false });
    }

    /// Carries a beam on from chunk to chunk. One that is `due` has come from the open list.
    #[inline(never)]
    pub(super) fn advance_beam(&mut self, world: &TileWorld, mut beam: Beam, due: bool) {
        let (ground, dir) = (&world.ground, beam.dir);
        if due && world.edited {
            beam.slot = ground.slot(beam.chunk);
        }
        for crossed in 0.. {
            self.work += 1;
            let (chunk, slot) = (beam.chunk + dir.offset(), ground.neighbour(beam.slot, dir));
            let board = ground.board(slot);
            let entry = |lane| tiles_of(chunk).min + edge_tile(dir.opposite(), lane);
            let landing = beam.lanes & board.live[dir.side()];

            let many_landings = landing != 0 && (crossed > 0 || !due) && crossed + landing.count_ones() > FEW_LANDINGS;
            if crossed % ASK_EVERY == ASK_EVERY - 1 || many_landings {
                let ends = [entry(beam.lanes.trailing_zeros() as i32), entry(beam.lanes.ilog2() as i32)];
                let cost = beam.origin.cost_to(ground.moves, beam.origin.tile.clamp(ends[0], ends[1]));
                let priority = self.beam_priority(IRect { min: ends[0], max: ends[1] }, beam.origin.stage, cost);
                if priority > self.level || crossed > LONGEST_RUN {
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
                    self.land(world, &beam.origin, slot, tile, dir);
                }
            }
            beam = Beam { chunk, slot, lanes: beam.lanes & !board.busy[dir.side()], ..beam };
            if beam.lanes == 0 {
                return;
            }
        }
    }
}
