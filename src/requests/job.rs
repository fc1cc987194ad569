//! Requests that share a goal, answered one after another by one search.

use std::{collections::VecDeque, sync::Mutex};

use bevy::{ecs::entity::Entity, math::prelude::*};

use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::NavGrid,
    hash::Map,
    search::{Barrier, NoRoute, Route, RouteQuery, Search, Trunks},
};

/// Units of work to hand an answer over, and more for each waypoint and for each so many tiles.
const DELIVERY_WORK: u64 = 80;
const WAYPOINT_WORK: u64 = 2;
const TILES_A_UNIT: u64 = 10;
/// To pass over a request that has been cancelled.
const CANCELLED_WORK: u64 = 5;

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

/// The request that counts for each asker.
#[derive(Default)]
pub(super) struct Tickets {
    pub numbers: Map<Asker, u64>,
    issued: u64,
}

impl Tickets {
    pub fn issue(&mut self, asker: Asker) -> Ticket {
        self.issued += 1;
        self.numbers.insert(asker, self.issued);
        Ticket { asker, number: self.issued }
    }

    pub fn counts(&self, ticket: Ticket) -> bool {
        self.numbers.get(&ticket.asker) == Some(&ticket.number)
    }
}

/// What a search is for. See [`PathRequests::work_on`](crate::PathRequests::work_on).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// A [`PathRequest`](crate::PathRequest).
    Request,
    /// An agent's new order.
    Order,
    /// Another route for an agent, since the world or its goal has changed.
    Replanning,
    /// An agent's way round other agents.
    Detour,
}

impl Purpose {
    /// Every purpose.
    pub const ALL: [Self; 4] = [Self::Request, Self::Order, Self::Replanning, Self::Detour];
}

/// Units of work, by [`Purpose`].
pub(super) type Work = [u64; Purpose::ALL.len()];

/// The game's priority, and within that how pressing a request is. Higher goes first.
pub(crate) type Priority = (i32, Urgency);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// It may well come to nothing.
    Retry,
    Replanning,
    New,
}

/// Tells a goal from all others, even when it has lost some of its places.
pub(crate) type Topic = (u64, u32);

/// A request, as the queue takes it up.
pub(crate) struct Question {
    pub query: RouteQuery,
    pub priority: Priority,
    pub purpose: Purpose,
    /// Set if more agents may ask for the same goal in later ticks. Of two with one topic, the later has the truer
    /// goal.
    pub topic: Option<Topic>,
}

impl Question {
    /// The units of work to make and queue one, whose goal has so many places to look up.
    pub fn work(places: usize) -> u64 {
        80 + 6 * places as u64
    }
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
    pub purpose: Purpose,
    /// The tick in which it was taken up.
    pub since: u64,
    pub start: IVec2,
    /// A guess at its work.
    pub size: u64,
}

impl Member {
    /// The guess is so much, and so much more for each tile of the straight line. It only orders the queue.
    const SETUP_WORK: u64 = 300;
    const WORK_A_TILE: u64 = 4;

    pub fn size(query: &RouteQuery, start: IVec2) -> u64 {
        Self::SETUP_WORK + Self::WORK_A_TILE * query.goal.distance(query.mover, start).min(1e6) as u64
    }
}

/// Searches that are free. The one used last comes first, while its memory is still in the cache.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "they move in and out of jobs")]
pub(super) struct SearchPool(Mutex<Vec<Box<Search>>>);

impl SearchPool {
    /// More would save allocations in a burst of requests, and hold their memory afterwards.
    const MOST: usize = 16;

    fn take(&self) -> Box<Search> {
        self.0.lock().ok().and_then(|mut pool| pool.pop()).unwrap_or_else(Search::paying)
    }

    pub fn put(&self, mut search: Box<Search>) {
        search.cancel();
        if let Some(mut pool) = self.0.lock().ok().filter(|pool| pool.len() < Self::MOST) {
            pool.push(search);
        }
    }

    pub fn memory(&self) -> usize {
        self.0.lock().map_or(0, |pool| pool.iter().map(|search| search.held()).sum())
    }
}

/// What jobs read while they run.
pub(super) struct Shared<'a> {
    pub grid: &'a NavGrid,
    pub components: &'a ChunkComponents,
    pub tickets: &'a Tickets,
    pub pool: &'a SearchPool,
    /// Whether finished searches are kept to be looked at.
    pub keeps_searches: bool,
}

pub(super) struct Job {
    pub query: RouteQuery,
    pub priority: Priority,
    /// Set if agents may join it in later ticks. It then lingers when all are answered.
    pub topic: Option<Topic>,
    /// By tick, and within that by size.
    pub members: VecDeque<Member>,
    pub search: Option<Box<Search>>,
    trunks: Option<Box<Trunks>>,
    /// The request that the search is working on, or last answered.
    pub running: Option<Ticket>,
    /// What it may do in this round, and has done.
    pub grant: Budget,
    pub work: Work,
    pub answers: Vec<Delivery>,
}

impl Job {
    pub fn new(Question { query, priority, topic, .. }: Question) -> Self {
        Self {
            query,
            priority,
            topic,
            members: VecDeque::new(),
            search: None,
            trunks: None,
            running: None,
            grant: Budget::new(0),
            work: Work::default(),
            answers: Vec::new(),
        }
    }

    /// The work done for the next member so far.
    pub fn spent(&self) -> u64 {
        let search = self.search.as_ref().filter(|_| self.running == self.members.front().map(|member| member.ticket));
        search.map_or(0, |search| search.spent())
    }

    /// The bytes that it holds, its members aside.
    pub fn memory(&self) -> usize {
        self.search.as_ref().map_or(0, |it| it.memory()) + self.trunks.as_ref().map_or(0, |it| it.memory())
    }

    /// Gives up what it has found.
    pub fn release(&mut self, pool: &SearchPool) {
        self.search.take().into_iter().for_each(|search| pool.put(search));
        (self.running, self.trunks) = (None, None);
    }

    /// Works until the grant is spent or all are answered.
    pub fn run(&mut self, shared: &Shared) {
        while let Some(&member) = self.members.front().filter(|_| !self.grant.is_exhausted()) {
            let before = self.grant.spent();
            let is_over = if shared.tickets.counts(member.ticket) {
                self.answer(shared, member)
            } else {
                self.grant.spend(CANCELLED_WORK);
                true
            };
            self.work[member.purpose as usize] += self.grant.spent() - before;
            if !is_over {
                return;
            }
            self.members.pop_front();
        }
        if self.members.is_empty() && self.topic.is_none() && !shared.keeps_searches {
            self.release(shared.pool);
        }
    }

    /// Works on a member, and returns whether it has its answer.
    fn answer(&mut self, &Shared { grid, components, pool, .. }: &Shared, member: Member) -> bool {
        let (query, before) = (RouteQuery { start: member.start, ..self.query.clone() }, self.grant.spent());
        if self.running != Some(member.ticket) {
            let joined = self.trunks.as_mut().and_then(|it| it.join((grid, components), &query, &mut self.grant));
            if let Some((route, barrier)) = joined {
                self.deliver(member, query, (Ok(route), barrier), self.grant.spent() - before);
                return true;
            }
            self.running = Some(member.ticket);
            self.search.get_or_insert_with(|| pool.take()).start_next(query.clone());
        }
        let search = self.search.get_or_insert_with(|| pool.take());
        let Some(result) = search.advance(grid, components, &mut self.grant) else { return false };
        if let Some(route) = result.as_ref().ok().filter(|_| self.topic.is_some() || self.members.len() > 1) {
            self.trunks.get_or_insert_default().add(grid, search, route, &mut self.grant);
        }
        let (barrier, work) = (search.take_barrier(), search.spent());
        self.deliver(member, query, (result, barrier), work);
        true
    }

    fn deliver(
        &mut self,
        member: Member,
        query: RouteQuery,
        (result, barrier): (Result<Route, NoRoute>, Barrier),
        work: u64,
    ) {
        let waypoints = result.as_ref().map_or(&[][..], |route| &route.waypoints);
        let tiles = waypoints.windows(2).map(|leg| u64::from(leg[0].manhattan_distance(leg[1])).min(4096)).sum::<u64>();
        self.grant.spend(DELIVERY_WORK + WAYPOINT_WORK * waypoints.len() as u64 + tiles / TILES_A_UNIT);
        self.answers.push(Delivery {
            ticket: member.ticket,
            query,
            result,
            barrier,
            work_ratio: work.div_ceil(member.size),
        });
    }
}
