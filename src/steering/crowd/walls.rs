//! The closed tiles round an agent. Points are relative to the centre of its tile, on ground that is
//! already shrunk by its size.

use bevy::math::prelude::*;

use crate::{
    grid::floor,
    rules::{Dir, Dirs, Mover, Moves},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Walls {
    pub tile: IVec2,
    /// Whether that tile is closed itself.
    pub inside: bool,
    pub open: Dirs,
    pub moves: Moves,
}

impl Walls {
    /// The longest move that [`slide`](Self::slide) takes. It cannot skip a tile.
    pub const MAX_MOVE: f32 = 0.45;
    /// The least and the most margin. The most leaves some play in a gap that the agent just fits.
    const MARGINS: [f32; 2] = [0.05, 0.45];
    /// A move between two closed tiles ends so far past their corner.
    const PAST_CORNER: f32 = 0.02;
    /// It is taken by an agent that heads at least this much along each axis.
    const DIAGONAL: f32 = 0.25;

    #[inline]
    pub fn margin(radius: f32, mover: Mover) -> f32 {
        (radius - (f32::from(mover.size) - 1.0) / 2.0).clamp(Self::MARGINS[0], Self::MARGINS[1])
    }

    #[inline(always)]
    pub fn is_open_all_round(&self) -> bool {
        self.open == Dirs::ALL && !self.inside
    }

    /// Whether it stands between two walls, or in the mouth of a door.
    pub fn is_narrow(&self) -> bool {
        self.open.filter(|dir| !self.open.contains(dir.turned(1))).count() > 1
    }

    /// Where a move ends: along walls and round corners, at most `limit` away, and never in a closed tile.
    pub fn slide(&self, from: Vec2, offset: Vec2, limit: f32, margin: f32, aim: Vec2) -> Vec2 {
        if let Some(side) = self.squeeze(aim) {
            let corner = side * 0.5;
            return if from.distance(corner) < limit + Self::PAST_CORNER {
                corner + side * Self::PAST_CORNER
            } else {
                from.move_towards(corner, limit.min(offset.length()))
            };
        }
        let wanted = from + (self.keep_clear(from + offset, margin) - from).clamp_length_max(limit);
        [wanted, vec2(wanted.x, from.y), vec2(from.x, wanted.y)].into_iter().find(|to| self.allows(*to)).unwrap_or(from)
    }

    /// The margin is a wish; this is the rule.
    pub fn allows(&self, to: Vec2) -> bool {
        // A point on the very border may round to either side.
        let steps = [0.4999, 0.5001].map(|half| Dir::of(floor(to + half).signum()));
        steps.into_iter().flatten().all(|dir| Moves::Eight.allowed(self.open).contains(dir))
    }

    /// Moves a point out of the margin of the walls that it is nearest to.
    pub fn keep_clear(&self, mut point: Vec2, margin: f32) -> Vec2 {
        let side = ivec2(if point.x < 0.0 { -1 } else { 1 }, if point.y < 0.0 { -1 } else { 1 });
        let closed = |offset: IVec2| Dir::of(offset).is_some_and(|dir| !self.open.contains(dir));
        let (across, along, room) = (closed(side.with_y(0)), closed(side.with_x(0)), 0.5 - margin);
        if across {
            point.x = point.x.clamp(-room, room);
        }
        if along {
            point.y = point.y.clamp(-room, room);
        }
        if closed(side) && !across && !along {
            let side = side.as_vec2();
            // From the nearest point of the closed tile, or else from its corner.
            let nearest = (point * side).max(Vec2::splat(0.5)) * side;
            if point.distance_squared(nearest) < margin * margin {
                point = nearest + (point - nearest).try_normalize().unwrap_or(-side.normalize()) * margin;
            }
        }
        point
    }

    /// The diagonal that the agent wants to take, if that leads between two closed tiles.
    #[inline]
    fn squeeze(&self, aim: Vec2) -> Option<Vec2> {
        if self.moves != Moves::Squeeze || aim.normalize_or_zero().abs().min_element() < Self::DIAGONAL {
            return None;
        }
        let dir = Dir::of(aim.signum().as_ivec2())?;
        let tight =
            self.open.contains(dir) && !self.open.contains(dir.turned(1)) && !self.open.contains(dir.turned(-1));
        tight.then(|| aim.signum())
    }
}
