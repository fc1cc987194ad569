//! Counting memory, and giving it back a little at a time.

use crate::budget::Budget;

/// The sum of so many sizes, worked out from a sample where they are too many to visit each tick.
pub(crate) fn estimate(count: usize, bytes: impl Fn(usize) -> usize) -> usize {
    const SAMPLE: usize = 256;
    if count <= SAMPLE {
        return (0..count).map(bytes).sum();
    }
    // Steps of the golden ratio follow no pattern that a map may have.
    let chosen = (0..SAMPLE as u32).map(|number| (u64::from(number.wrapping_mul(0x9e37_79b9)) * count as u64) >> 32);
    chosen.map(|number| bytes(number as usize) as u64).sum::<u64>().saturating_mul(count as u64).div_ceil(SAMPLE as u64)
        as usize
}

/// Things that are of no more use, and would take too long to drop at once.
#[derive(Default)]
pub(crate) struct Garbage(Vec<Box<dyn Iterator<Item = u64> + Send + Sync>>);

impl Garbage {
    /// Takes some items, each of which is so many units of work to drop.
    pub fn add(&mut self, items: impl IntoIterator<IntoIter: Send + Sync + 'static>, work: u64) {
        self.0.push(Box::new(items.into_iter().map(move |_| work)));
    }

    pub fn collect(&mut self, budget: &mut Budget) {
        while let Some(items) = self.0.last_mut().filter(|_| !budget.is_exhausted()) {
            match items.next() {
                Some(work) => budget.spend(work),
                None => _ = self.0.pop(),
            }
        }
    }
}
