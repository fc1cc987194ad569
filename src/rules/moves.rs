//! The eight directions, and which of them a mover may take.

use std::f64::consts::SQRT_2;

use bevy::{math::prelude::*, reflect::Reflect};

/// The steps that a mover may take from one tile to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub enum Moves {
    /// Along the axes only.
    Four,
    /// Also diagonally, where both tiles beside the step are open.
    #[default]
    Eight,
    /// Also diagonally, where at least one tile beside the step is open.
    CutCorners,
    /// Also diagonally, even between two closed tiles.
    Squeeze,
}

impl Moves {
    /// The steps allowed from a tile whose open neighbours are `open`.
    #[inline]
    pub(crate) fn allowed(self, open: Dirs) -> Dirs {
        let straight = open.0 & Dirs::STRAIGHT.0;
        let (left, right) = (straight.rotate_left(1), straight.rotate_right(1));
        let diagonal = match self {
            Self::Four => 0,
            Self::Eight => left & right,
            Self::CutCorners => left | right,
            Self::Squeeze => u8::MAX,
        };
        Dirs(straight | open.0 & diagonal)
    }

    /// For two neighbouring lines of tiles, given as their open lanes: bit i says whether diagonal
    /// steps between lanes i and i + 1 are allowed, where both ends of the step are open.
    #[inline(always)]
    pub(crate) fn diagonals(self, a: u32, b: u32) -> u32 {
        let (both, either) = (a & b, a | b);
        match self {
            Self::Four => 0,
            Self::Eight => both & (both >> 1),
            Self::CutCorners => (both & (either >> 1)) | (either & (both >> 1)),
            Self::Squeeze => u32::MAX,
        }
    }

    /// The allowed steps that a cheapest route may need after arriving by `arrival`, where all
    /// neighbours cost the same. Every other neighbour is as cheap to reach by a route that takes
    /// its diagonal steps first (its vertical steps, for [`Four`](Self::Four)).
    ///
    /// This is the pruning of jump point search. Under the two looser corner rules it holds only
    /// where all eight neighbours are open.
    #[inline]
    pub(crate) fn onward(self, arrival: Dir, open: Dirs) -> Dirs {
        // Rotated so that bit 0 is straight on, 2 and 6 are the sides, and 3 and 5 lie behind them.
        let around = open.0.rotate_right(arrival.0.into());
        let wanted = if self.fans_out(arrival) {
            if self == Self::Four { 0b0100_0101 } else { 0b1000_0011 }
        } else {
            let left = (around >> 2) & !(around >> 3) & 1;
            let right = (around >> 6) & !(around >> 5) & 1;
            1 | (left * 0b0000_0110) | (right * 0b1100_0000)
        };
        Dirs(wanted.rotate_left(arrival.0.into()) & self.allowed(open).0)
    }

    /// Whether a route going this way may turn on any tile, and not only at a corner.
    #[inline]
    pub(crate) fn fans_out(self, dir: Dir) -> bool {
        if self == Self::Four { !dir.is_horizontal() } else { dir.is_diagonal() }
    }

    /// Where the route over open ground from `from` to `to` makes its one turn.
    pub(crate) fn turning_point(self, from: IVec2, to: IVec2) -> IVec2 {
        let offset = to - from;
        if self == Self::Four { ivec2(from.x, to.y) } else { from + offset.signum() * offset.abs().min_element() }
    }

    /// The length of the shortest route over open ground.
    #[inline]
    pub(crate) fn length(self, offset: IVec2) -> f64 {
        let offset = offset.abs();
        f64::from(offset.max_element()) + f64::from(offset.min_element()) * self.diagonal_extra()
    }

    /// The same, less precisely.
    #[inline]
    pub(crate) fn span(self, offset: IVec2) -> f32 {
        let offset = offset.abs();
        offset.max_element() as f32 + offset.min_element() as f32 * self.diagonal_extra() as f32
    }

    #[inline]
    fn diagonal_extra(self) -> f64 {
        if self == Self::Four { 1.0 } else { SQRT_2 - 1.0 }
    }
}

/// One of the eight directions, numbered from +x through +y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dir(u8);

impl Dir {
    pub const EAST: Self = Self(0);
    pub const NORTH: Self = Self(2);
    pub const WEST: Self = Self(4);
    pub const SOUTH: Self = Self(6);

    const OFFSETS: [IVec2; 8] =
        [ivec2(1, 0), ivec2(1, 1), ivec2(0, 1), ivec2(-1, 1), ivec2(-1, 0), ivec2(-1, -1), ivec2(0, -1), ivec2(1, -1)];

    /// The direction of an offset whose parts are -1, 0 or 1; `None` for no offset.
    #[inline]
    pub fn of(offset: IVec2) -> Option<Self> {
        let number = [5, 6, 7, 4, 8, 0, 3, 2, 1][(offset.y * 3 + offset.x + 4) as usize];
        (number < 8).then_some(Self(number))
    }

    #[inline]
    pub const fn index(self) -> usize {
        (self.0 & 7) as usize
    }

    /// For a straight direction, its number among the four.
    #[inline]
    pub const fn side(self) -> usize {
        self.index() / 2
    }

    #[inline]
    pub const fn offset(self) -> IVec2 {
        Self::OFFSETS[self.index()]
    }

    #[inline]
    pub fn length(self) -> f64 {
        [1.0, SQRT_2][self.index() & 1]
    }

    #[inline]
    pub const fn is_diagonal(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline]
    pub const fn is_horizontal(self) -> bool {
        self.0 & 3 == 0
    }

    /// Turned by so many eighths, from +x toward +y.
    #[inline]
    pub const fn turned(self, eighths: i8) -> Self {
        Self(self.0.wrapping_add_signed(eighths) & 7)
    }

    /// The two straight directions in which a route may turn off this one, if it [fans out](Moves::fans_out).
    #[inline(always)]
    pub const fn rays(self) -> [Self; 2] {
        let turn = if self.is_diagonal() { 1 } else { 2 };
        [self.turned(-turn), self.turned(turn)]
    }

    #[inline]
    pub const fn opposite(self) -> Self {
        self.turned(4)
    }
}

/// A set of directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dirs(u8);

impl Dirs {
    pub const NONE: Self = Self(0);
    /// The straight directions, by [`Dir::side`].
    pub const SIDES: [Dir; 4] = [Dir::EAST, Dir::NORTH, Dir::WEST, Dir::SOUTH];
    pub const ALL: Self = Self(u8::MAX);
    pub const STRAIGHT: Self = Self(0b0101_0101);

    /// The neighbours set in a 3×3 block of bits, given row by row from the least x and y.
    #[inline]
    pub fn in_block(block: usize) -> Self {
        static TABLE: [u8; 512] = {
            let mut table = [0; 512];
            let mut case = 0;
            while case < 512 * 8 {
                let (block, dir) = (case / 8, case % 8);
                let offset = Dir::OFFSETS[dir];
                table[block] |= ((block >> (offset.y * 3 + offset.x + 4)) as u8 & 1) << dir;
                case += 1;
            }
            table
        };
        Self(TABLE[block & 511])
    }

    #[inline]
    pub const fn contains(self, dir: Dir) -> bool {
        (self.0 >> dir.index()) & 1 == 1
    }
}

impl From<Dir> for Dirs {
    fn from(dir: Dir) -> Self {
        Self(1 << dir.index())
    }
}

impl std::ops::BitOrAssign for Dirs {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Iterator for Dirs {
    type Item = Dir;

    #[inline]
    fn next(&mut self) -> Option<Dir> {
        (self.0 != 0).then(|| {
            let dir = Dir(self.0.trailing_zeros() as u8);
            self.0 &= self.0 - 1;
            dir
        })
    }
}
