//! Reads a field. Arrows are not stored: they follow from the distances around a tile.

use bevy::math::prelude::*;

use super::FlowField;
use crate::{
    grid::{LinkEdge, NavGrid, chunk_of, coords::single},
    rules::{Dir, Moves},
    sweep::{ChunkDistances, FAR, Onward},
};

/// How far ahead an arrow looks for the next corner, in tiles.
const LOOK_AHEAD: i32 = 32;

/// What to do on a tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Heading {
    /// Nothing: it is a tile of the goal, or stands in for one.
    Stay {
        partial: bool,
    },
    /// Head for the centre of this tile.
    Toward(IVec2),
    Link(LinkEdge),
}

impl FlowField {
    /// The cost of the way from a tile to the goal. `None` if there is no way, or the field does
    /// not cover the tile.
    pub fn distance(&self, tile: IVec2) -> Option<f32> {
        let distance = self.published.distances.get(tile);
        (distance != FAR).then(|| self.published.distances.scale.cost(distance))
    }

    /// The next tile of the way to the goal: a neighbour, or the far end of a link. `None` on the
    /// goal, and where there is no arrow.
    pub fn next(&self, grid: &NavGrid, tile: IVec2) -> Option<IVec2> {
        self.read(grid, tile, |view, distance| match view.best(tile, distance)?.1 {
            Onward::Step(dir) => Some(tile + dir.offset()),
            Onward::Link(edge) => Some(edge.to),
        })
    }

    /// The arrow on a tile, as a unit vector at any angle. It is zero on the goal and where the
    /// way goes on by a link, and `None` where there is no arrow.
    pub fn direction(&self, grid: &NavGrid, tile: IVec2) -> Option<Vec2> {
        self.heading(grid, tile).map(|(heading, _)| match heading {
            Heading::Toward(aim) => (aim - tile).as_vec2().normalize_or_zero(),
            _ => Vec2::ZERO,
        })
    }

    /// [`distance`](Self::distance) at a position in world units.
    pub fn distance_at(&self, grid: &NavGrid, position: Vec2) -> Option<f32> {
        self.distance(grid.mapping.tile_for(self.mover(), position))
    }

    /// [`direction`](Self::direction) at a position in world units.
    pub fn direction_at(&self, grid: &NavGrid, position: Vec2) -> Option<Vec2> {
        let arrow = self.direction(grid, grid.mapping.tile_for(self.mover(), position))?;
        Some(grid.mapping.vector_to_world(arrow).normalize_or_zero())
    }

    /// What to do on a tile, and its distance.
    pub(crate) fn heading(&self, grid: &NavGrid, tile: IVec2) -> Option<(Heading, f32)> {
        self.read(grid, tile, |view, distance| {
            let heading = match view.best(tile, distance) {
                None if distance == 0 => Heading::Stay { partial: self.published.substitutes.contains(&tile) },
                None => return None,
                Some((_, Onward::Link(edge))) => Heading::Link(edge),
                Some((total, Onward::Step(dir))) => Heading::Toward(tile + self.aim(view, tile, total, dir)),
            };
            Some((heading, view.distances.scale.cost(distance)))
        })
    }

    /// Whether the arrows from a tile lead to one that only stands in for the goal.
    pub(crate) fn ends_short(&self, grid: &NavGrid, tile: IVec2) -> bool {
        let (substitutes, way) =
            (&self.published.substitutes, std::iter::successors(Some(tile), |tile| self.next(grid, *tile)));
        !substitutes.is_empty() && way.last().is_some_and(|end| substitutes.contains(&end))
    }

    /// The neighbour that is furthest from the goal, if any is further than this tile.
    pub(crate) fn away(&self, grid: &NavGrid, tile: IVec2) -> Option<IVec2> {
        self.read(grid, tile, |view, distance| {
            // It does not break walls to get away.
            let steps = view.ground.moves.allowed(grid.solid_ground(self.mover()).board(view.slot).around(tile));
            let further = steps.filter(|dir| (distance + 1..FAR).contains(&view.get(tile + dir.offset())));
            // Of equal gains for the length, the one that leads most directly away.
            let outward =
                self.nearest_goal(tile).map_or(Vec2::ZERO, |goal| (tile - goal).as_vec2().normalize_or_zero());
            let merit = |dir: &Dir| {
                let gain = view.distances.scale.cost(view.get(tile + dir.offset()) - distance);
                (gain + 0.1 * outward.dot(dir.offset().as_vec2())) / dir.length() as f32
            };
            further.max_by(|a, b| merit(a).total_cmp(&merit(b))).map(|dir| tile + dir.offset() * 2)
        })
    }

    /// An open neighbour of a tile that the field has not reached.
    pub(crate) fn unreached_beside(&self, grid: &NavGrid, tile: IVec2) -> Option<IVec2> {
        let ground = grid.ground(self.mover());
        let open = ground.moves.allowed(ground.board(ground.slot_of(tile)).around(tile));
        open.map(|dir| tile + dir.offset()).find(|next| self.distance(*next).is_none())
    }

    fn read<T>(&self, grid: &NavGrid, tile: IVec2, read: impl FnOnce(&ChunkDistances, u32) -> Option<T>) -> Option<T> {
        let ground = self.published.query.bare_ground(grid);
        let view = self.published.distances.view(&ground, chunk_of(tile));
        Some(view.get(tile)).filter(|&distance| distance != FAR).and_then(|distance| read(&view, distance))
    }

    /// An offset to head along. Where a straight and a diagonal step are equally good, so is any
    /// mixture of them, and the right one leads straight to the goal or to the next corner.
    fn aim(&self, view: &ChunkDistances, tile: IVec2, total: u32, best: Dir) -> IVec2 {
        let allowed = view.ground.moves.allowed(view.board.around(tile));
        let ties = |dir: &Dir| {
            allowed.contains(*dir) && view.get(tile + dir.offset()).checked_add(view.step(tile, *dir)) == Some(total)
        };
        // How long a step stays as good, found by halving.
        let run = |dir: Dir| {
            let step = u64::from(view.step(tile, dir));
            let holds = |length: i32| {
                u64::from(view.get(tile + dir.offset() * length)) + length as u64 * step == u64::from(total)
            };
            let longer = |length: i32, more: i32| if holds(length + more) { length + more } else { length };
            let first = (0..=LOOK_AHEAD.ilog2())
                .map(|power| 1 << power)
                .take_while(|length| holds(*length))
                .last()
                .unwrap_or(1);
            dir.offset()
                * if first < LOOK_AHEAD { [first / 2, first / 4].into_iter().fold(first, longer) } else { first }
        };
        let other = [best.turned(1), best.turned(-1)].into_iter().find(ties);
        let Some(other) = other.filter(|_| view.ground.moves != Moves::Four && !best.is_diagonal()) else {
            return run(best);
        };

        let steps = [u64::from(view.step(tile, best)), u64::from(view.step(tile, other))];
        if let Some(offset) = self.nearest_goal(tile).map(|goal| goal - tile) {
            let diagonals = offset.abs().min_element();
            let straights = offset.abs().max_element() - diagonals;
            let in_view = u64::from(total) <= straights as u64 * steps[0] + diagonals as u64 * steps[1];
            if in_view && offset == best.offset() * straights + other.offset() * diagonals {
                return offset;
            }
        }
        run(best) + run(other)
    }

    /// The nearest tile of the goal's nearest place, its radius left out.
    fn nearest_goal(&self, tile: IVec2) -> Option<IVec2> {
        let core = self.published.query.goal.closest(self.mover(), single(tile))?.1.core(self.mover());
        Some(tile.clamp(core.min, core.max))
    }
}
