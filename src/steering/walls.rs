//! Keeps a moving agent out of closed tiles.
//!
//! Points are in tiles, on ground that is already shrunk by the agent's size.

use bevy::math::prelude::*;

use crate::{
    grid::floor,
    rules::{Dir, Dirs, Moves},
};

/// The longest move that [`Walls::slide`] takes. It cannot skip a tile.
pub(super) const MAX_MOVE: f32 = 0.45;

/// What lies round the tile that an agent stands on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Walls {
    pub open: Dirs,
    pub moves: Moves,
    /// How far its centre should keep from closed tiles; under a half.
    pub margin: f32,
    /// Where these walls are good for: the tile, and any that are just as open.
    pub area: Rect,
}

impl Walls {
    /// Whether these are still the walls round a point.
    #[inline(always)]
    pub fn holds(&self, point: Vec2) -> bool {
        let Rect { min, max } = self.area;
        (point.x >= min.x) & (point.y >= min.y) & (point.x < max.x) & (point.y < max.y)
    }

    /// The least of its tiles. Where there is a wall, it has no other.
    #[inline(always)]
    pub fn tile(&self) -> IVec2 {
        self.area.min.as_ivec2()
    }

    #[inline(always)]
    pub fn is_open_all_round(&self) -> bool {
        self.open == Dirs::ALL
    }

    /// Where a move from `from` ends: along walls and round corners, at most `limit` away, and
    /// never in a closed tile. `facing` is where the agent wants to go.
    #[inline(always)]
    pub fn slide(&self, from: Vec2, offset: Vec2, limit: f32, facing: Vec2) -> Vec2 {
        if self.is_open_all_round() { from + offset } else { self.slide_by_walls(from, offset, limit, facing) }
    }

    #[inline(never)]
    fn slide_by_walls(&self, from: Vec2, offset: Vec2, limit: f32, facing: Vec2) -> Vec2 {
        let center = self.area.min + 0.5;
        if let Some(side) = self.squeeze(facing) {
            let corner = center + side * 0.5;
            return if from.distance(corner) < limit + 0.03 {
                corner + side * 0.02
            } else {
                from.move_towards(corner, limit.min(offset.length()))
            };
        }
        let wanted = from + (center + self.keep_clear(from + offset - center) - from).clamp_length_max(limit);
        // The margin is a wish; this is the rule.
        let steps = Moves::Eight.allowed(self.open);
        let allowed = |to: &Vec2| Dir::of((floor(*to) - self.tile()).signum()).is_none_or(|dir| steps.contains(dir));
        [wanted, vec2(wanted.x, from.y), vec2(from.x, wanted.y)].into_iter().find(allowed).unwrap_or(from)
    }

    /// Moves a point, relative to the tile's centre, out of the margin of the walls that it is nearest to.
    fn keep_clear(&self, mut point: Vec2) -> Vec2 {
        let side = ivec2(if point.x < 0.0 { -1 } else { 1 }, if point.y < 0.0 { -1 } else { 1 });
        let closed = |offset: IVec2| Dir::of(offset).is_some_and(|dir| !self.open.contains(dir));
        let (across, along, room) = (closed(side.with_y(0)), closed(side.with_x(0)), 0.5 - self.margin);
        if across {
            point.x = point.x.clamp(-room, room);
        }
        if along {
            point.y = point.y.clamp(-room, room);
        }
        if closed(side) && !across && !along {
            let (corner, side) = (side.as_vec2() * 0.5, side.as_vec2());
            // From the nearest point of the closed tile, or else from its corner.
            let nearest = (point * side).max(Vec2::splat(0.5)) * side;
            let away = (point - nearest).try_normalize().unwrap_or(-corner.normalize());
            if point.distance_squared(nearest) < self.margin * self.margin {
                point = nearest + away * self.margin;
            }
        }
        point
    }

    /// The diagonal that the agent wants to take, if that leads between two closed tiles.
    #[inline]
    fn squeeze(&self, facing: Vec2) -> Option<Vec2> {
        if self.moves != Moves::Squeeze || facing.abs().min_element() < 0.25 {
            return None;
        }
        let dir = Dir::of(facing.signum().as_ivec2())?;
        let tight =
            self.open.contains(dir) && !self.open.contains(dir.turned(1)) && !self.open.contains(dir.turned(-1));
        tight.then(|| facing.signum())
    }
}
