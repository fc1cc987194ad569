//! The way out for a mover that has been built over, or thrown into a wall.

use bevy::{ecs::entity::Entity, math::prelude::*};
use smallvec::SmallVec;

use super::{
    Ground, Hindrance, TileSet,
    coords::{grown, single},
    walk,
};
use crate::rules::{Dirs, Terrain};

/// How far a mover may walk to get out, in tiles. Further would free one from a larger building,
/// and cost more for one that is far out at sea.
const ESCAPE_RADIUS: i32 = 16;

/// One thing that closes a tile.
#[derive(Clone, Copy, PartialEq)]
enum Closure {
    Terrain(Terrain),
    Blocked,
    Obstacle(Entity),
}

impl Ground<'_> {
    /// The open tiles on which a route from `start` can begin, each with the cost of getting there.
    pub fn footholds(&self, start: IVec2) -> SmallVec<[(IVec2, f64); 1]> {
        let board = self.board(self.slot_of(start));
        if board.is_open(start) {
            return SmallVec::from_buf([(start, 0.0)]);
        }
        let mut exits: Vec<_> = self.moves.allowed(board.around(start)).map(|dir| start + dir.offset()).collect();
        if exits.is_empty() {
            exits = self.nearest_exits(start);
        }
        let cost = |tile: IVec2| Some((tile, (tile - start).as_dvec2().length() * f64::from(self.cost(tile)?)));
        exits.into_iter().filter_map(cost).collect()
    }

    /// The nearest open tiles to which a straight line leads through nothing but what covers `start`.
    fn nearest_exits(&self, start: IVec2) -> Vec<IVec2> {
        let radius = ESCAPE_RADIUS.unsigned_abs();
        if self.nearest(single(start), radius, |_, slot| self.board(slot).open()).is_none() {
            return Vec::new();
        }
        let passable = self.flood_through_cover(start);
        let is_clear = |exit: IVec2| {
            walk(start, exit).all(|(tile, dir)| {
                let from = tile - dir.offset();
                [tile, tile.with_x(from.x), tile.with_y(from.y)].into_iter().all(|tile| passable.contains(tile))
            })
        };
        let exits = self.nearest(single(start), radius, |chunk, slot| {
            let corner = super::tiles_of(chunk).min;
            let open = *passable.in_chunk(chunk) & self.board(slot).open();
            open.tiles().filter(|offset| is_clear(corner + *offset)).collect()
        });
        exits.map(|(_, tiles)| tiles).unwrap_or_default()
    }

    /// The tiles round `start` that nothing closes but what closes it too, up to the first open ones.
    fn flood_through_cover(&self, start: IVec2) -> TileSet {
        let (cover, bounds) = (self.closures(start), grown(single(start), ESCAPE_RADIUS, ESCAPE_RADIUS));
        let (mut passable, mut pending) = (TileSet::default(), vec![start]);
        passable.insert(start);
        while let Some(from) = pending.pop() {
            for tile in Dirs::ALL.map(|dir| from + dir.offset()).filter(|tile| bounds.contains(*tile)) {
                if !passable.contains(tile) && self.closures(tile).iter().all(|closure| cover.contains(closure)) {
                    passable.insert(tile);
                    pending.extend((!self.is_open(tile)).then_some(tile));
                }
            }
        }
        passable
    }

    fn closures(&self, tile: IVec2) -> SmallVec<[Closure; 2]> {
        let terrain = self.grid.terrain(tile);
        let solid = self.grid.placed_in(single(tile)).filter(|placed| self.hindrance(placed) == Hindrance::Solid);
        solid
            .map(|placed| Closure::Obstacle(placed.entity))
            .chain(self.profile().cost(terrain).is_none().then_some(Closure::Terrain(terrain)))
            .chain(self.grid.is_blocked(tile).then_some(Closure::Blocked))
            .collect()
    }
}
