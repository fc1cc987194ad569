//! Decides which requests get the tick's budget.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, VecDeque},
};

use bevy::prelude::*;

use super::job::{Asker, Delivery, Job, Member, SearchPool, Ticket};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::NavGrid,
    hash::Map,
    parallel::in_batches,
    search::{Goal, RouteQuery, Search},
    settings::StampedeSettings,
};

/// The most requests that share one search. More would gain little, and could not run in parallel.
const MOST_MEMBERS: usize = 128;
/// The most jobs that run side by side.
const ROUND: usize = 64;
/// A round with less work than this is over before other threads would have woken.
const WORTH_THREADS: u64 = 30_000;
/// With so many searches paused, none is set aside for having proved long. That bounds memory.
const MOST_PAUSED: usize = 256;

/// One part in so many of the budget goes to the oldest jobs. More would delay the urgent ones.
const OLDEST_SHARE: u64 = 4;
/// One part in so many is held back, since a search finishes the step that it is on.
const RESERVE: u64 = 16;
/// The running mean of [`Delivery::work_ratio`] spans about so many answers.
const MEAN_SPAN: u64 = 16;
/// No one answer counts for more in that mean, or one huge search would swell every grant.
const MOST_RATIO: u64 = 1000;
/// A job ranks as if it were as large as its work so far, over this. Less would set long searches aside sooner.
const DEMOTION: u64 = 32;
/// How many of the latest jobs for its goal a request tries to join.
const JOIN_TRIES: usize = 8;

/// A job's place in the order of merit: by priority, then by size, then by age.
type Rank = (Reverse<i32>, u64, u64);

/// The two ways to be served.
#[derive(Clone, Copy)]
enum Policy {
    /// Gets its share whatever else waits, so that nothing starves.
    Oldest,
    Best,
}

/// The queue of [`PathRequest`](crate::PathRequest)s, and of the requests that agents make.
///
/// Three quarters of each tick's budget go to the highest priority and, within it, to the shortest
/// requests. The rest goes to the oldest. Requests made in one tick to one goal share their
/// abstract search. Searches run on the compute pool, with the same results on any number of threads.
#[derive(Resource, Default)]
pub struct PathRequests {
    /// The request that counts for each asker.
    tickets: Map<Asker, u64>,
    issued: u64,
    /// Requests that have not been looked at yet.
    pub(super) fresh: Vec<Ticket>,
    /// Those of agents, with their priorities; and the answers to them.
    pub(super) from_agents: Vec<(Ticket, RouteQuery, i32)>,
    pub(super) for_agents: Vec<Delivery>,
    /// By age.
    jobs: BTreeMap<u64, (Rank, Box<Job>)>,
    ranks: BTreeSet<Rank>,
    paused: usize,
    pool: SearchPool,
    finished: VecDeque<(Entity, Box<Search>)>,
    /// By how much each policy's last step went over its share.
    debts: [u64; 2],
    /// [`MEAN_SPAN`] times the running mean of [`Delivery::work_ratio`].
    work_ratio: u64,
    work: u64,
}

impl PathRequests {
    /// How many requests have no answer yet.
    pub fn len(&self) -> usize {
        self.tickets.len()
    }

    /// Whether every request has its answer.
    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty()
    }

    /// The units of [work](Budget) done in the last tick.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// The searches that are under way, and the [last few](StampedeSettings::kept_searches) that
    /// finished, each with the entity that asked.
    pub fn searches(&self) -> impl Iterator<Item = (Entity, &Search)> {
        let jobs = self.jobs.values().filter_map(|(_, job)| Some((job.running?.asker.entity, &**job.search.as_ref()?)));
        jobs.take(self.paused).chain(self.finished.iter().map(|(entity, search)| (*entity, &**search)))
    }

    /// Asks for a route for an agent, in place of any earlier one.
    pub(crate) fn ask(&mut self, agent: Entity, query: RouteQuery, priority: i32) {
        let ticket = self.issue(Asker::agent(agent));
        self.from_agents.push((ticket, query, priority));
    }

    pub(crate) fn take_for_agents(&mut self) -> Vec<Delivery> {
        let mut answers = std::mem::take(&mut self.for_agents);
        answers.retain(|answer| self.counts(answer.ticket));
        answers.iter().for_each(|answer| self.cancel(answer.ticket.asker));
        answers
    }

    pub(super) fn open(&mut self, entity: Entity) {
        let ticket = self.issue(Asker::game(entity));
        self.fresh.push(ticket);
    }

    fn issue(&mut self, asker: Asker) -> Ticket {
        self.issued += 1;
        self.tickets.insert(asker, self.issued);
        Ticket { asker, number: self.issued }
    }

    pub(crate) fn cancel(&mut self, asker: Asker) {
        self.tickets.remove(&asker);
    }

    pub(super) fn counts(&self, ticket: Ticket) -> bool {
        self.tickets.get(&ticket.asker) == Some(&ticket.number)
    }

    /// Queues the requests of one tick, each with its priority.
    pub(super) fn enqueue(&mut self, requests: Vec<(Ticket, RouteQuery, i32)>) {
        let (mut jobs, mut latest): (Vec<(u64, Job)>, Map<Goal, Vec<usize>>) = Default::default();
        for (ticket, query, priority) in requests {
            let member = Member::new(ticket, &query);
            let candidates = latest.entry(query.goal.clone()).or_default();
            let fits = |job: &Job| {
                job.priority == priority && job.members.len() < MOST_MEMBERS && job.query.differs_only_in_start(&query)
            };
            let place =
                candidates.iter().rev().take(JOIN_TRIES).copied().find(|&place| fits(&jobs[place].1)).unwrap_or_else(
                    || {
                        candidates.push(jobs.len());
                        jobs.push((ticket.number, Job::new(query, priority)));
                        jobs.len() - 1
                    },
                );
            jobs[place].1.members.push(member);
        }
        for (age, mut job) in jobs {
            job.members.sort_by_key(|member| Reverse((member.size, member.ticket.number)));
            self.put_back(age, Box::new(job), 0);
        }
    }

    /// Does a tick's work.
    pub(super) fn run(
        &mut self,
        grid: &NavGrid,
        components: &ChunkComponents,
        settings: &StampedeSettings,
    ) -> Vec<Delivery> {
        let budget = settings.search_budget - settings.search_budget / RESERVE;
        let mut answers = Vec::new();
        self.work = 0;
        for (policy, share) in
            [(Policy::Best, budget - budget / OLDEST_SHARE), (Policy::Oldest, budget.div_ceil(OLDEST_SHARE))]
        {
            let mut share = Budget::new(share);
            share.spend(self.debts[policy as usize]);
            while !share.is_exhausted() && !self.jobs.is_empty() {
                let mut round = self.take_round(policy, share.left());
                let least =
                    if round.iter().map(|(_, job)| job.grant.left()).fold(0, u64::saturating_add) < WORTH_THREADS {
                        ROUND
                    } else {
                        1
                    };
                let (pool, keep) = (&self.pool, settings.kept_searches > 0);
                in_batches(&mut round, least, |_, jobs| {
                    jobs.iter_mut().for_each(|(_, job)| job.run(grid, components, pool, keep))
                });
                for (age, mut job) in round {
                    share.spend(job.grant.spent());
                    self.work += job.grant.spent();
                    self.work_ratio = job.answers.iter().fold(self.work_ratio, |mean, answer| {
                        mean - mean / MEAN_SPAN + answer.work_ratio.min(MOST_RATIO)
                    });
                    answers.append(&mut job.answers);
                    self.put_back(age, job, settings.kept_searches);
                }
            }
            self.debts[policy as usize] = share.overrun();
        }
        if self.jobs.is_empty() {
            // So that when an answer comes does not depend on requests long past.
            (self.work_ratio, self.debts) = (0, [0; 2]);
        }
        while self.finished.len() > settings.kept_searches {
            self.finished.pop_front();
        }
        answers
    }

    /// Takes the next jobs of a policy out of the queue, with grants that add up to at most `left`.
    fn take_round(&mut self, policy: Policy, mut left: u64) -> Vec<(u64, Box<Job>)> {
        let mut round: Vec<(u64, Box<Job>)> = Vec::new();
        while left > 0 && round.len() < ROUND {
            let age = match policy {
                Policy::Oldest => self.jobs.keys().next().copied(),
                Policy::Best => self.ranks.first().map(|rank| rank.2),
            };
            // Within a round all share the budget, which a lower priority must not.
            let peer = |age: &u64| {
                round.first().is_none_or(|(_, first)| {
                    matches!(policy, Policy::Oldest) || first.priority == self.jobs[age].1.priority
                })
            };
            let Some((age, (rank, mut job))) = age.filter(peer).and_then(|age| self.jobs.remove_entry(&age)) else {
                break;
            };
            self.ranks.remove(&rank);
            self.paused -= usize::from(job.search.is_some());
            job.members.retain(|member| self.counts(member.ticket));
            let Some(next) = job.members.last().map(|member| member.size) else {
                self.put_back(age, job, 0);
                continue;
            };
            // Long members of a group wait their turn like any other long request.
            let alike = job.members.iter().map(|member| member.size).filter(|&size| size <= 2 * next);
            // Twice what is expected, so that most finish in one round.
            job.grant =
                Budget::new((alike.sum::<u64>() * (2 + 2 * self.work_ratio / MEAN_SPAN)).max(job.spent()).min(left));
            left -= job.grant.left();
            round.push((age, job));
        }
        round
    }

    /// Queues a job, or retires it if it has no members left.
    fn put_back(&mut self, age: u64, job: Box<Job>, kept: usize) {
        if let Some(next) = job.members.last() {
            // One that looked short and has proved long makes way.
            let size = if self.paused < MOST_PAUSED { next.size.max(job.spent() / DEMOTION) } else { next.size };
            let rank = (Reverse(job.priority), size, age);
            self.paused += usize::from(job.search.is_some());
            self.ranks.insert(rank);
            self.jobs.insert(age, (rank, job));
            return;
        }
        let mut free = job.search;
        if let Some(ticket) = job.running.filter(|_| kept > 0) {
            self.finished.extend(free.map(|search| (ticket.asker.entity, search)));
            free = (self.finished.len() > kept).then(|| self.finished.pop_front()).flatten().map(|(_, search)| search);
        }
        free.into_iter().for_each(|search| self.pool.put(search));
    }
}
