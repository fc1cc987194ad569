//! Requests that share a goal, answered one after another by one search.

use std::sync::Mutex;

use bevy::{ecs::entity::Entity, math::prelude::*};

use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::NavGrid,
    search::{Barrier, NoRoute, Route, RouteQuery, Search},
};

/// An entity may have two requests at once: the game's, and its agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Asker {
    pub entity: Entity,
    pub is_agent: bool,
}

impl Asker {
    pub fn game(entity: Entity) -> Self {
        Self { entity, is_agent: false }
    }

    pub fn agent(entity: Entity) -> Self {
        Self { entity, is_agent: true }
    }
}

/// One request. The number tells it from earlier and later ones of the same asker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub asker: Asker,
    pub number: u64,
}

pub(crate) struct Delivery {
    pub ticket: Ticket,
    pub query: RouteQuery,
    pub result: Result<Route, NoRoute>,
    pub barrier: Barrier,
    /// Its work, as a multiple of [`Member::size`].
    pub work_ratio: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub ticket: Ticket,
    pub start: IVec2,
    /// A guess at its work.
    pub size: u64,
}

impl Member {
    /// The guess is so much, and so much more for each tile of the straight line. It only orders the queue.
    const SETUP_WORK: u64 = 200;
    const WORK_A_TILE: u64 = 4;

    pub fn new(ticket: Ticket, query: &RouteQuery) -> Self {
        let distance = query.goal.distance(query.mover, query.start).min(1e6);
        Self { ticket, start: query.start, size: Self::SETUP_WORK + Self::WORK_A_TILE * distance as u64 }
    }
}

/// Searches that are free. The one used last comes first, while its memory is still in the cache.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "they move in and out of jobs")]
pub(super) struct SearchPool(Mutex<Vec<Box<Search>>>);

impl SearchPool {
    /// More would save allocations in a burst of requests, and hold their memory afterwards.
    const MOST: usize = 64;

    fn take(&self) -> Box<Search> {
        self.0.lock().ok().and_then(|mut pool| pool.pop()).unwrap_or_default()
    }

    pub fn put(&self, mut search: Box<Search>) {
        search.cancel();
        if let Some(mut pool) = self.0.lock().ok().filter(|pool| pool.len() < Self::MOST && !search.is_bloated()) {
            pool.push(search);
        }
    }
}

pub(super) struct Job {
    pub query: RouteQuery,
    pub priority: i32,
    /// The next is the last.
    pub members: Vec<Member>,
    pub search: Option<Box<Search>>,
    /// The request that the search is working on.
    pub running: Option<Ticket>,
    /// What it may do in this round, and has done.
    pub grant: Budget,
    pub answers: Vec<Delivery>,
}

impl Job {
    pub fn new(query: RouteQuery, priority: i32) -> Self {
        Self {
            query,
            priority,
            members: Vec::new(),
            search: None,
            running: None,
            grant: Budget::new(0),
            answers: Vec::new(),
        }
    }

    /// The work done for the next member so far.
    pub fn spent(&self) -> u64 {
        let search = self.search.as_ref().filter(|_| self.running == self.members.last().map(|member| member.ticket));
        search.map_or(0, |search| search.work())
    }

    /// Works until the grant is spent or all are answered. It then frees its search, unless that is to be kept.
    pub fn run(&mut self, grid: &NavGrid, components: &ChunkComponents, pool: &SearchPool, keep: bool) {
        let search = self.search.get_or_insert_with(|| pool.take());
        while let Some(&Member { ticket, start, size }) = self.members.last().filter(|_| !self.grant.is_exhausted()) {
            if self.running != Some(ticket) {
                self.running = Some(ticket);
                search.start_next(RouteQuery { start, ..self.query.clone() });
            }
            let Some(result) = search.advance(grid, components, &mut self.grant) else { return };
            self.answers.push(Delivery {
                ticket,
                query: search.query().clone(),
                result,
                barrier: search.take_barrier(),
                work_ratio: search.work().div_ceil(size),
            });
            self.members.pop();
        }
        if let Some(search) = self.search.take_if(|_| self.members.is_empty() && !keep) {
            pool.put(search);
        }
    }
}
