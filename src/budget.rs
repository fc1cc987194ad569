//! Units of work, and a share of them.

/// An allowance of work.
///
/// Work is counted and never timed, so a budget buys the same progress on every machine. One unit
/// is about one tile looked at, or 10 to 15 ns on a server's core. A step that has begun is
/// finished, so [`spent`](Self::spent) can end one step above the allowance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    allowed: u64,
    spent: u64,
    /// The part of that which went to [upkeep](Self::spend_on_upkeep).
    upkeep: u64,
}

impl Budget {
    /// An allowance of so many units.
    pub const fn new(units: u64) -> Self {
        Self { allowed: units, spent: 0, upkeep: 0 }
    }

    /// An allowance that never runs out.
    pub const fn unlimited() -> Self {
        Self::new(u64::MAX)
    }

    /// The units used so far.
    pub const fn spent(&self) -> u64 {
        self.spent
    }

    /// The units not yet used.
    pub const fn left(&self) -> u64 {
        self.allowed.saturating_sub(self.spent)
    }

    /// Whether nothing is left.
    pub const fn is_exhausted(&self) -> bool {
        self.spent >= self.allowed
    }

    /// By how much the last step went over.
    pub(crate) const fn overrun(&self) -> u64 {
        self.spent.saturating_sub(self.allowed)
    }

    pub(crate) const fn spend(&mut self, units: u64) {
        self.spent += units;
    }

    /// For work that depends on what came before, such as filling a cache. It may delay an answer, and must not change
    /// it.
    pub(crate) const fn spend_on_upkeep(&mut self, units: u64) {
        self.spent += units;
        self.upkeep += units;
    }

    /// What has been spent on all but upkeep. A search makes its choices by this.
    pub(crate) const fn effort(&self) -> u64 {
        self.spent - self.upkeep
    }

    /// Pays for what was done on a part of it.
    pub(crate) const fn absorb(&mut self, part: Self) {
        self.spent += part.spent;
        self.upkeep += part.upkeep;
    }
}
