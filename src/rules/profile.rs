//! Terrain kinds, and what each costs a kind of mover.

use bevy::reflect::Reflect;

use super::Moves;

/// A kind of ground. What it means for a mover is up to the mover's [`Profile`].
///
/// Numbers from 3 up are free for a game's own kinds: `const SWAMP: Terrain = Terrain(3);`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub struct Terrain(pub u8);

impl Terrain {
    /// A tile that was never set. It is closed to every profile.
    pub const VOID: Self = Self(0);
    /// Open at cost 1 in the default profile.
    pub const LAND: Self = Self(1);
    /// Closed in the default profile.
    pub const WATER: Self = Self(2);
}

/// Why [`Profile::with_cost`] refused a cost.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidCostError {
    /// The cost is zero, negative, NaN or otherwise out of range.
    #[error(
        "a cost must be a number from {min} to {max}, not {0}; use `Profile::without` to close terrain",
        min = Profile::MIN_COST,
        max = Profile::MAX_COST
    )]
    OutOfRange(f32),
    /// [`Terrain::VOID`] cannot be opened.
    #[error("`Terrain::VOID` is always closed; number your own kinds from 3")]
    Void,
}

/// How a kind of mover sees terrain: for each [`Terrain`] a cost, or closed.
///
/// A step costs its length times the cost of the tile entered. The default profile walks on
/// [`Terrain::LAND`] at cost 1.
///
/// ```
/// # use bevy_stampede::prelude::*;
/// let mut grid = NavGrid::default();
/// let boat = grid.add_profile(Profile::closed().with_cost(Terrain::WATER, 1.0)?);
/// let hovercraft = grid.add_profile(Profile::default().with_cost(Terrain::WATER, 2.0)?);
/// # Ok::<(), bevy_stampede::rules::InvalidCostError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    costs: [f32; 256],
    cheapest: f32,
    moves: Moves,
    breaks: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self::closed().with(Terrain::LAND, 1.0)
    }
}

impl Profile {
    /// The lowest cost that a tile may have.
    pub const MIN_COST: f32 = 0.01;
    /// The highest cost that a tile may have.
    pub const MAX_COST: f32 = 1000.0;

    pub(crate) const CLOSED: Self =
        Self { costs: [f32::INFINITY; 256], cheapest: Self::MAX_COST, moves: Moves::Eight, breaks: false };

    /// A profile to which all terrain is closed.
    pub const fn closed() -> Self {
        Self::CLOSED
    }

    /// Opens a kind of terrain at a cost. Roads cost less than 1, swamps more.
    ///
    /// # Errors
    /// If the cost is not within [`MIN_COST`](Self::MIN_COST) to [`MAX_COST`](Self::MAX_COST), or
    /// the terrain is [`Terrain::VOID`].
    pub fn with_cost(self, terrain: Terrain, cost: f32) -> Result<Self, InvalidCostError> {
        if terrain == Terrain::VOID {
            Err(InvalidCostError::Void)
        } else if (Self::MIN_COST..=Self::MAX_COST).contains(&cost) {
            Ok(self.with(terrain, cost))
        } else {
            Err(InvalidCostError::OutOfRange(cost))
        }
    }

    /// Closes a kind of terrain.
    pub fn without(self, terrain: Terrain) -> Self {
        self.with(terrain, f32::INFINITY)
    }

    /// Chooses the steps allowed.
    pub fn with_moves(self, moves: Moves) -> Self {
        Self { moves, ..self }
    }

    /// Lets routes pass through [breakable](crate::Obstacle::breakable) obstacles, at their cost.
    pub fn breaking(self) -> Self {
        Self { breaks: true, ..self }
    }

    /// What a kind of terrain costs, or `None` if it is closed.
    pub fn cost(&self, terrain: Terrain) -> Option<f32> {
        Some(self.costs[usize::from(terrain.0)]).filter(|cost| cost.is_finite())
    }

    /// The steps allowed.
    pub fn moves(&self) -> Moves {
        self.moves
    }

    pub(crate) fn breaks(&self) -> bool {
        self.breaks
    }

    /// No tile costs less.
    pub(crate) fn cheapest(&self) -> f32 {
        self.cheapest
    }

    fn with(mut self, terrain: Terrain, cost: f32) -> Self {
        self.costs[usize::from(terrain.0)] = cost;
        self.cheapest = self.costs.into_iter().fold(Self::MAX_COST, f32::min);
        self
    }
}

/// Names a [`Profile`] that was [added to the grid](crate::NavGrid::add_profile).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
pub struct ProfileId(pub(crate) u32);

impl ProfileId {
    /// The profile that every grid starts with.
    pub const DEFAULT: Self = Self(0);
}

/// Who is moving: a profile and a size.
///
/// A mover of size N covers N×N tiles. An odd size is centred on its tile. An even size stands on
/// its tile's corner of greatest x and y, so a size 2 on (0, 0) covers (0, 0) to (1, 1). It pays
/// the terrain cost of that one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Reflect)]
pub struct Mover {
    /// What terrain costs it.
    pub profile: ProfileId,
    /// Its width in tiles, from 1 to [`MAX_SIZE`](Self::MAX_SIZE).
    pub size: u8,
}

impl Default for Mover {
    fn default() -> Self {
        ProfileId::DEFAULT.into()
    }
}

impl From<ProfileId> for Mover {
    fn from(profile: ProfileId) -> Self {
        Self { profile, size: 1 }
    }
}

impl Mover {
    /// The largest size. No tile is open to a larger mover.
    pub const MAX_SIZE: u8 = 16;

    /// The greatest [`reach`](Self::reach).
    pub(crate) const MAX_REACH: i32 = Self::MAX_SIZE as i32 / 2 + 1;

    /// The same profile at another size.
    pub const fn with_size(self, size: u8) -> Self {
        Self { size, ..self }
    }

    /// How many tiles it covers below its own tile, and above, on each axis.
    pub(crate) fn extent(self) -> (i32, i32) {
        let size = i32::from(self.size.clamp(1, Self::MAX_SIZE));
        ((size - 1) / 2, size / 2)
    }

    /// How far away an edit can change the steps that a tile offers.
    pub(crate) fn reach(self) -> i32 {
        self.extent().1 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_out_of_range_are_refused() {
        for cost in [0.0, -1.0, f32::NAN, f32::INFINITY, 1000.5] {
            let error = Profile::default().with_cost(Terrain(3), cost).unwrap_err();
            assert!(error.to_string().contains(&format!("from 0.01 to 1000, not {cost}")), "{error}");
        }
        assert_eq!(Profile::default().with_cost(Terrain::VOID, 1.0), Err(InvalidCostError::Void));
    }

    #[test]
    fn closing_the_cheapest_terrain_raises_the_bound() {
        let roads = Profile::default().with_cost(Terrain(3), 0.5).unwrap();
        assert_eq!(roads.cheapest(), 0.5);
        assert_eq!(roads.without(Terrain(3)).cheapest(), 1.0);
    }
}
