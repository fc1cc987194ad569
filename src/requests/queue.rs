//! Decides which requests get the tick's budget.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{
    backlog::{Backlog, JobId, Policy, Want},
    job::{Asker, Delivery, Job, Purpose, Question, Shared, Ticket, Tickets, Work},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::NavGrid,
    parallel::{Width, in_batches},
    rules::Mover,
    search::Search,
    settings::StampedeSettings,
};

/// A round with less work than this is over before other threads would have woken.
const WORTH_THREADS: u64 = 30_000;
/// One part in so many of the budget goes to the oldest jobs. More would delay the urgent ones.
const OLDEST_SHARE: u64 = 4;
/// One part in so many is held back, since a search finishes the step that it is on.
const RESERVE: u64 = 16;
/// The running mean of [`Delivery::work_ratio`] spans about so many answers.
const MEAN_SPAN: u64 = 16;
/// No one answer counts for more in that mean, or one huge search would swell every grant.
const MOST_RATIO: u64 = 1000;
/// A grant is for at most so many members of a job.
const MOST_GRANTED: usize = 128;
/// Units of work to set a job aside.
const TURN_WORK: u64 = 30;

/// The queue of [`PathRequest`](crate::PathRequest)s, and of the requests that agents make.
///
/// Three quarters of each tick's budget go to the highest priority; within it to new requests before agents'
/// replanning, and then to the shortest. The rest goes to the oldest. Requests to one goal share their abstract search
/// and any failure, and those that start near each other share most of their route: agents' over a few seconds, and the
/// game's own within a tick. Searches run on the compute pool, with the same results on any number of threads.
#[derive(Resource, Default)]
pub struct PathRequests {
    pub(super) tickets: Tickets,
    /// The game's requests that have not been looked at yet.
    pub(super) fresh: VecDeque<Ticket>,
    /// Those to be queued in this tick; and the answers to agents.
    pub(super) asked: Vec<(Ticket, Question)>,
    pub(super) for_agents: Vec<Delivery>,
    backlog: Backlog,
    finished: VecDeque<(Entity, Box<Search>)>,
    /// How many of those it keeps.
    kept: usize,
    /// By how much each policy has gone over its share.
    debts: [u64; 2],
    /// [`MEAN_SPAN`] times the running mean of [`Delivery::work_ratio`].
    work_ratio: u64,
    work: Work,
}

impl PathRequests {
    /// How many requests have no answer yet.
    pub fn len(&self) -> usize {
        self.tickets.numbers.len()
    }

    /// Whether every request has its answer.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For how many ticks the oldest request in the queue has waited.
    pub fn longest_wait(&self) -> u64 {
        self.backlog.oldest().map_or(0, |since| self.backlog.tick - since)
    }

    /// The units of [work](Budget) done in the last tick.
    pub fn work(&self) -> u64 {
        self.work.iter().sum()
    }

    /// The part of that which went to one purpose.
    pub fn work_on(&self, purpose: Purpose) -> u64 {
        self.work[purpose as usize]
    }

    /// About how many bytes its searches hold.
    pub fn memory(&self) -> usize {
        self.backlog.memory() + self.finished.iter().map(|(_, search)| search.held()).sum::<usize>()
    }

    /// The searches that are under way, and the [last few](StampedeSettings::kept_searches) that
    /// finished, each with the entity that asked.
    pub fn searches(&self) -> impl Iterator<Item = (Entity, &Search)> {
        let jobs = self.backlog.paused().chain(self.backlog.lingering().take(self.kept - self.finished.len()));
        let jobs = jobs.filter_map(|job| Some((job.running?.asker.entity, &**job.search.as_ref()?)));
        jobs.chain(self.finished.iter().map(|(entity, search)| (*entity, &**search)))
    }

    /// Asks for a route for an agent, in place of any earlier one.
    pub(crate) fn ask(&mut self, agent: Entity, question: Question) {
        self.asked.push((self.tickets.issue(Asker::agent(agent)), question));
    }

    pub(crate) fn take_for_agents(&mut self) -> Vec<Delivery> {
        let mut answers = std::mem::take(&mut self.for_agents);
        answers.retain(|answer| self.tickets.counts(answer.ticket));
        answers.iter().for_each(|answer| self.cancel(answer.ticket.asker));
        answers
    }

    /// Drops what was kept for agents who might come.
    pub(crate) fn forget_agents(&mut self) {
        self.backlog.close_topics();
    }

    /// Takes the work on detours off the next tick's budget, as far as they were allowed it.
    pub(crate) fn pay_for_detours(&mut self, work: &Budget) {
        self.work[Purpose::Detour as usize] += work.spent();
        self.debts[Policy::Best as usize] += work.spent() - work.overrun();
    }

    pub(super) fn open(&mut self, entity: Entity) {
        self.fresh.push_back(self.tickets.issue(Asker::game(entity)));
    }

    pub(crate) fn cancel(&mut self, asker: Asker) {
        self.tickets.numbers.remove(&asker);
    }

    /// Does a tick's work.
    pub(super) fn run(
        &mut self,
        grid: &NavGrid,
        components: &mut ChunkComponents,
        settings: &StampedeSettings,
    ) -> Vec<Delivery> {
        self.backlog.add(std::mem::take(&mut self.asked));
        self.backlog.recall(|mover| components.is_ready(grid, mover));
        let budget = settings.search_budget - settings.search_budget / RESERVE;
        let (mut answers, mut width) = (Vec::new(), Width::default());
        (self.work, self.kept) = (Work::default(), settings.kept_searches);
        self.finished.drain(..self.finished.len().saturating_sub(self.kept));
        for (policy, share) in
            [(Policy::Best, budget - budget / OLDEST_SHARE), (Policy::Oldest, budget.div_ceil(OLDEST_SHARE))]
        {
            let mut share = Budget::new(share);
            share.spend(self.debts[policy as usize]);
            while !share.is_exhausted() && self.backlog.has_queue() {
                let mut round = self.take_round(policy, width, &mut share, |mover| components.is_ready(grid, mover));
                let granted = round.iter().map(|(_, job)| job.grant.left()).fold(0, u64::saturating_add);
                let (tickets, pool, keeps_searches) = (&self.tickets, &self.backlog.pool, settings.kept_searches > 0);
                let (shared, least) = (Shared { grid, components, tickets, pool, keeps_searches }, round.len());
                in_batches(&mut round, if granted < WORTH_THREADS { least } else { 1 }, |_, jobs| {
                    jobs.iter_mut().for_each(|(_, job)| job.run(&shared));
                });
                components.settle_bills();
                let spent = round.iter().map(|(_, job)| job.grant.spent()).sum();
                width.adapt(granted, spent);
                // A small budget is meant to slow searches down, and not to stop them at each new cluster.
                let effort: u64 = round.iter().map(|(_, job)| job.grant.effort()).sum();
                share.spend(effort + (spent - effort).div_ceil(settings.upkeep_budget() / settings.search_budget));
                for (id, mut job) in round {
                    self.note_work(&mut job);
                    answers.append(&mut job.answers);
                    self.backlog.put_back(id, job).into_iter().for_each(|job| self.retire(*job));
                }
            }
            self.debts[policy as usize] = share.overrun();
        }
        if !self.backlog.has_queue() {
            // So that when an answer comes does not depend on requests long past.
            (self.work_ratio, self.debts) = (0, [0; 2]);
        }
        self.backlog.tidy(&self.tickets);
        self.backlog.tick += 1;
        answers
    }

    /// Takes the next jobs of a policy out of the queue, with grants that add up to at most what is left of its share.
    fn take_round(
        &mut self,
        policy: Policy,
        width: Width,
        share: &mut Budget,
        mut is_ready: impl FnMut(Mover) -> bool,
    ) -> Vec<(JobId, Box<Job>)> {
        let (mut round, mut left): (Vec<(JobId, Box<Job>)>, _) = (Vec::new(), share.left());
        // Within a round all share the budget, which a lower priority must not.
        while let Some((id, job)) = self.backlog.peek(policy).filter(|_| left > 0 && round.len() < width.get())
            && round.first().is_none_or(|(_, first)| matches!(policy, Policy::Oldest) || first.priority == job.priority)
        {
            let mover = job.query.mover;
            let want = (!is_ready(mover)).then_some(Want::Hierarchy(mover));
            if let Some(want) = want.or(self.backlog.lacks_memory(id).then_some(Want::Memory)) {
                self.backlog.set_aside(id, want);
                share.spend(TURN_WORK);
                left = left.saturating_sub(TURN_WORK);
                continue;
            }
            let Some(mut job) = self.backlog.take(id) else { break };
            // Long members of a group wait their turn like any other long request.
            let sizes = || job.members.iter().map(|member| member.size).take(MOST_GRANTED);
            let alike: u64 = sizes().take_while(|size| sizes().next().is_some_and(|next| *size <= 2 * next)).sum();
            // Twice what is expected, so that most finish in one round.
            job.grant = Budget::new((alike * (2 + 2 * self.work_ratio / MEAN_SPAN)).max(job.spent()).min(left));
            left -= job.grant.left();
            round.push((id, job));
        }
        round
    }

    fn note_work(&mut self, job: &mut Job) {
        self.work.iter_mut().zip(std::mem::take(&mut job.work)).for_each(|(sum, work)| *sum += work);
        let ratios = job.answers.iter().map(|answer| answer.work_ratio.min(MOST_RATIO));
        self.work_ratio = ratios.fold(self.work_ratio, |mean, ratio| mean - mean / MEAN_SPAN + ratio);
    }

    fn retire(&mut self, job: Job) {
        self.finished.extend(job.running.map(|ticket| ticket.asker.entity).zip(job.search));
        while self.finished.len() > self.kept {
            self.finished.pop_front().into_iter().for_each(|(_, search)| self.backlog.pool.put(search));
        }
    }
}
