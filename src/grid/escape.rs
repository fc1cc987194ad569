//! The way out for a mover that has been built over, or thrown into a wall.

use bevy::math::prelude::*;
use smallvec::SmallVec;

use super::{
    Bits, Ground, Hindrance, Slot, TileSet,
    chunk::Placed,
    coords::{grown, overlap, single},
    tiles_of, walk,
};

/// How far a mover may walk to get out, in tiles. Further would free one from a larger building,
/// and cost more for one that is far out at sea.
const ESCAPE_RADIUS: i32 = 16;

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
        let (window, mut exits) = (grown(single(start), ESCAPE_RADIUS, ESCAPE_RADIUS), Vec::new());
        let chunks = self.chunks_under(window);
        for &(chunk, slot) in &chunks {
            let outline = self.board(slot).open().outline();
            let tiles = outline.tiles().map(|at| tiles_of(chunk).min + at);
            exits.extend(tiles.filter(|tile| tile.distance_squared(start) <= ESCAPE_RADIUS.pow(2)));
        }
        let mut passable = TileSet::default();
        for &(chunk, slot) in chunks.iter().take_while(|_| !exits.is_empty()) {
            passable.add(chunk, self.under_same_cover(start, chunk, slot));
        }
        let is_clear = |exit: &IVec2| {
            walk(start, *exit).all(|(tile, dir)| {
                let from = tile - dir.offset();
                [tile, tile.with_x(from.x), tile.with_y(from.y)].into_iter().all(|tile| passable.contains(tile))
            })
        };
        exits.sort_by_key(|exit| exit.distance_squared(start));
        let alike = exits.chunk_by(|a, b| a.distance_squared(start) == b.distance_squared(start));
        alike
            .map(|exits| exits.iter().copied().filter(is_clear).collect::<Vec<_>>())
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// The tiles of a chunk that nothing closes but what closes `start` too.
    fn under_same_cover(&self, start: IVec2, chunk: IVec2, slot: Slot) -> Bits {
        let (own, cover) = (&self.grid.chunks[slot], self.grid.terrain(start));
        let mut tiles = own.terrain().matching(|kind| kind == cover || self.profile().cost(kind).is_some());
        if let Some(blocked) = own.blocked.as_deref().filter(|_| !self.grid.is_blocked(start)) {
            tiles = tiles & !*blocked;
        }
        let is_another = |placed: &&Placed| !placed.area.contains(start) && self.hindrance(placed) == Hindrance::Solid;
        let others = own.placed.iter().filter(is_another).filter_map(|placed| overlap(placed.area, tiles_of(chunk)));
        others.for_each(|area| tiles.remove_rect(area));
        tiles
    }
}
