//! Units of work, and a share of them.

/// An allowance of work.
///
/// Work is counted and never timed, so a budget buys the same progress on every machine. One unit
/// is about one tile looked at, or 10 to 20 ns on a server's core. A step that has begun is
/// finished, so [`spent`](Self::spent) can end one step above the allowance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    allowed: u64,
    spent: u64,
}

impl Budget {
    /// An allowance of so many units.
    pub const fn new(units: u64) -> Self {
        Self { allowed: units, spent: 0 }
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
}
