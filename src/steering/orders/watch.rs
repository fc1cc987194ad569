//! Which agents an edit concerns, so that all the others cost nothing.

use std::collections::VecDeque;

use bevy::prelude::*;

use crate::{
    budget::Budget,
    hash::Map,
    rules::Mover,
    search::{Barrier, Route},
    steering::Crowd,
};

/// An agent's number, and the edition of its route that the entry was made for.
#[derive(Clone, Copy)]
pub(super) struct Watcher(u32, u32);

impl Watcher {
    /// Its place, if it still has that route.
    pub fn place(self, crowd: &Crowd) -> Option<usize> {
        crowd.place(self.0).filter(|place| crowd.states[*place].routing.edition == self.1)
    }

    /// Whether it has been given another since. That is quick to tell, and so is asked first.
    fn is_outdated(self, latest: &[u32]) -> bool {
        latest[self.0 as usize] != self.1
    }
}

/// The agents of one mover whose way to their goal is barred.
#[derive(Default)]
pub(super) struct Barred {
    pub agents: Vec<(Watcher, Barrier)>,
    /// The [joins](crate::components::Graph::joins) as of which they were last checked.
    pub joins: u64,
    /// How many there were after they were last swept.
    swept: usize,
}

#[derive(Resource, Default)]
pub struct Watchers {
    /// Each with the leg on which its route enters the chunk.
    by_chunk: Map<IVec2, Vec<(Watcher, u32)>>,
    /// Those chunks, in the order in which they are swept; and how many entries that has yet to look at.
    rota: VecDeque<IVec2>,
    unswept: usize,
    pub(super) barred: Vec<(Mover, Barred)>,
    editions: u32,
    /// The last that each number has had.
    latest: Vec<u32>,
}

impl Watchers {
    /// Lists an agent for the chunks of its route, and for what bars its way. Returns the edition, which is never zero.
    pub fn watch(&mut self, number: u32, mover: Mover, route: &Route, barrier: Barrier) -> u32 {
        self.editions = self.editions.wrapping_add(1).max(1);
        let watcher = Watcher(number, self.editions);
        self.latest.resize(self.latest.len().max(number as usize + 1), 0);
        self.latest[number as usize] = self.editions;
        route.for_each_chunk(|chunk, leg| {
            let watchers = self.by_chunk.entry(chunk).or_default();
            self.rota.extend(watchers.is_empty().then_some(chunk));
            watchers.push((watcher, leg as u32));
            self.unswept += 2;
        });
        if !barrier.is_none() {
            let known = self.barred.iter().position(|(other, _)| *other == mover);
            self.barred.extend(known.is_none().then(|| (mover, Barred::default())));
            let list = known.unwrap_or(self.barred.len() - 1);
            self.barred[list].1.agents.push((watcher, barrier));
        }
        self.editions
    }

    pub(super) fn has_any(&self, chunk: IVec2) -> bool {
        self.by_chunk.contains_key(&chunk)
    }

    /// The places of those whose routes run through a chunk, each with the leg on which it enters.
    pub(super) fn of(&self, chunk: IVec2, crowd: &Crowd, budget: &mut Budget) -> Vec<(usize, usize)> {
        let entries = self.by_chunk.get(&chunk).into_iter().flatten();
        let current = entries.inspect(|_| budget.spend(1)).filter(|(watcher, _)| !watcher.is_outdated(&self.latest));
        current.filter_map(|(watcher, leg)| Some((watcher.place(crowd)?, *leg as usize))).collect()
    }

    /// Drops entries that no longer count. It looks at twice as many as have been added, so they never pile up.
    pub fn sweep(&mut self, crowd: &Crowd) {
        let mut turns = 0..self.rota.len();
        while let Some(chunk) = self.rota.pop_front_if(|_| self.unswept > 0 && turns.next().is_some()) {
            let Some(watchers) = self.by_chunk.get_mut(&chunk) else { continue };
            self.unswept = self.unswept.saturating_sub(watchers.len());
            watchers.retain(|(watcher, _)| !watcher.is_outdated(&self.latest) && watcher.place(crowd).is_some());
            watchers.shrink_to(4 * watchers.len());
            if watchers.is_empty() { _ = self.by_chunk.remove(&chunk) } else { self.rota.push_back(chunk) }
        }
        self.unswept = 0;
        for (_, Barred { agents, swept, .. }) in self.barred.iter_mut().filter(|(_, it)| it.agents.len() > 2 * it.swept)
        {
            agents.retain(|(watcher, _)| watcher.place(crowd).is_some());
            *swept = agents.len();
        }
    }
}
