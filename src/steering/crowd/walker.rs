//! What every step needs of an agent, and what the others see of it. All is in tiles and seconds.

use bevy::{ecs::entity::Entity, math::prelude::*};

use super::{Point, Walls};
use crate::{
    grid::{Ground, OverriddenBoards, Overrides, Slot},
    rules::Mover,
};

/// What an agent has decided. It keeps to it until it is due to decide again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plan {
    /// From the agent to the point that it heads for. Zero if it means to stand.
    pub aim: Vec2,
    /// How far past the aim it must be able to stop. Negative to stop short of it.
    pub runout: f32,
    /// The speed that it wants where it need not brake.
    pub speed: f32,
    /// The part of any velocity to the rear that it sheds in a second.
    pub drag: f32,
}

/// The part of an agent that moves.
#[derive(Clone, Copy, Default)]
pub struct Walker {
    pub at: Point,
    /// Its way in this tick, without jumps through links.
    pub walked: Vec2,
    /// The velocity that it would have with nobody about.
    pub preferred: Vec2,
    pub plan: Plan,
    /// What remains of its way past the aim. Infinite while it has no way.
    pub beyond: f32,
    pub mover: Mover,
    pub moves_transform: bool,
    /// Whether it has gone through a link in this tick.
    pub jumped: bool,
    /// Whether it stood still for all of the last tick.
    pub was_still: bool,
    /// Whether it may fall asleep.
    pub drowsy: bool,
    pub velocity: Vec2,
    pub knock: Vec2,
    /// Its velocity, with what takes it out of its neighbours.
    pub stride: Vec2,
    /// The direction in which a wall or a solid agent stopped it in the last step, or zero.
    pub contact: Vec2,
    /// The time until it decides again.
    pub due_in: f32,
    pub max_speed: f32,
    /// The most that the ground under it allows.
    pub top_speed: f32,
    pub acceleration: f32,
    /// Slower than this, it does not give way.
    pub friction: f32,
    pub radius: f32,
    /// Of two that meet, the one of less weight does more of the dodging.
    pub weight: f32,
    pub layers: u32,
    pub avoids: u32,
    pub walls: Walls,
    pub slot: Slot,
    pub slowed_by_terrain: bool,
    /// Whether nothing can push it.
    pub solid: bool,
    /// The entity whose obstacle is not in its way.
    pub ignore: Option<Entity>,
}

impl Walker {
    /// It keeps to a plan for at most so many seconds. Longer is cheaper, and slower to notice anything.
    pub const LONGEST_PLAN: f32 = 0.4;

    /// Where it is for the grid, on which an even size stands half a tile off its centre.
    #[inline]
    pub fn stance(&self) -> Point {
        self.at.less_half(self.mover.size.is_multiple_of(2))
    }

    #[inline]
    pub fn tile(&self) -> IVec2 {
        self.walls.tile
    }

    /// The offset that would have it stand on a tile.
    #[inline]
    pub fn toward(&self, tile: IVec2) -> Vec2 {
        Point::center_of(tile) - self.stance()
    }

    #[inline]
    pub fn has_aim(&self) -> bool {
        self.plan.speed > 0.0
    }

    #[inline]
    pub fn remaining(&self) -> Option<f32> {
        self.beyond.is_finite().then(|| (self.beyond + self.plan.aim.length()).max(0.0))
    }

    /// How much its velocity can change in a step. Enough to turn round is as good as any more.
    #[inline]
    pub fn gain(&self, seconds: f32) -> f32 {
        (self.acceleration * seconds).min(2.0 * self.max_speed)
    }

    /// Moves it, and leaves its aim where it is.
    #[inline]
    pub fn shift(&mut self, offset: Vec2) {
        self.at = self.at + offset;
        self.plan.aim -= if self.has_aim() { offset } else { Vec2::ZERO };
    }

    /// How far it takes to stop from its top speed.
    #[inline]
    pub fn stopping_distance(&self) -> f32 {
        (self.max_speed * self.max_speed / (2.0 * self.acceleration).max(1e-9)).min(1e6)
    }

    /// Anything further ahead can wait until it next decides.
    #[inline]
    pub fn foresight(&self) -> f32 {
        self.stopping_distance() + self.max_speed * Self::LONGEST_PLAN
    }

    /// Shows `read` a ground without an entity's obstacle.
    #[inline]
    pub fn on_ground<T>(ground: Ground, ignore: Option<Entity>, read: impl FnOnce(&Ground) -> T) -> T {
        let (mut ground, mut overridden) = (ground, None);
        if ignore.is_some() {
            let overridden: &mut OverriddenBoards = overridden.insert(OverriddenBoards::default());
            overridden.reset(ground, Overrides { ignore, closed: None });
            ground = ground.with_overrides(overridden);
        }
        read(&ground)
    }

    /// Takes in the tile that it is on. Returns whether all is open and alike there.
    #[inline]
    pub fn look_round(&mut self, ground: &Ground) -> bool {
        let tile = self.stance().tile();
        self.slot = ground.slot_near(self.slot, tile);
        let board = ground.board(self.slot);
        self.walls = Walls { tile, inside: !board.is_open(tile), open: board.around(tile), moves: ground.moves };
        let slowed = self.slowed_by_terrain && !self.walls.inside;
        self.top_speed = if slowed { self.max_speed / board.cost(tile).max(1.0) } else { self.max_speed };
        self.walls.is_open_all_round() && !board.is_rough(tile)
    }

    /// How far its centre keeps from closed tiles.
    #[inline]
    pub fn margin(&self) -> f32 {
        Walls::margin(self.radius, self.mover)
    }

    #[inline]
    pub fn outline(&self) -> Outline {
        let has_moved = self.moves_transform && (self.walked != Vec2::ZERO || self.jumped);
        let at = if has_moved { self.at.tiles() } else { Vec2::NAN };
        Outline { at, walked: self.walked, preferred: self.preferred, remaining: self.remaining() }
    }

    /// Whether it may fall asleep now.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        self.drowsy && self.was_still && self.walked == Vec2::ZERO && !self.jumped
    }

    /// `place` gives it a nudge too small to see, so that agents on one point have a way to part.
    #[inline]
    pub fn body(&self, place: usize) -> Body {
        let nudge = [0xc13f_a9a9, 0x91e1_0da5].map(|factor| (place as u32).wrapping_mul(factor) >> 27);
        let velocity = self.velocity + self.knock;
        Body([
            (self.at.0.x as u32).wrapping_add(nudge[0]),
            (self.at.0.y as u32).wrapping_add(nudge[1]),
            velocity.x.to_bits(),
            velocity.y.to_bits(),
            self.radius.to_bits(),
            self.weight.to_bits(),
            self.layers,
            self.avoids,
        ])
    }
}

/// What the game is shown of an agent after a tick. It is small, since it is read in the order of Bevy's tables.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    /// NaN if its `Transform` is to stay as it is.
    pub at: Vec2,
    pub walked: Vec2,
    pub preferred: Vec2,
    pub remaining: Option<f32>,
}

/// An agent as it ended the last step, laid out for vector loads: position, velocity, radius, weight, layers, and
/// the layers that it avoids. The position wraps round every 4,096 tiles, which offsets between neighbours do not mind.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Body(pub [u32; 8]);

impl Body {
    /// From a point nearby to the body.
    #[inline]
    pub fn offset_from(&self, point: Point) -> Vec2 {
        ivec2(self.0[0] as i32, self.0[1] as i32).wrapping_sub(point.0.as_ivec2()).as_vec2() * Point::UNIT
    }

    #[inline]
    pub fn velocity(&self) -> Vec2 {
        vec2(f32::from_bits(self.0[2]), f32::from_bits(self.0[3]))
    }

    #[inline]
    pub fn radius(&self) -> f32 {
        f32::from_bits(self.0[4])
    }

    #[inline]
    pub fn layers(&self) -> u32 {
        self.0[6]
    }

    #[inline]
    pub fn avoids(&self) -> u32 {
        self.0[7]
    }
}
