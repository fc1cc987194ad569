//! Keeps the jobs: those in the queue, those that must wait for something, and those that linger for latecomers.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use smallvec::SmallVec;

use super::job::{Job, Member, Priority, Question, SearchPool, Ticket, Tickets, Topic};
use crate::{hash::Map, rules::Mover, search::Goal};

/// How many of the latest jobs for its goal a request tries to join.
const JOIN_TRIES: usize = 8;
/// A job ranks as if it were as large as its work so far, over this. Less would set long searches aside sooner.
const DEMOTION: u64 = 32;
/// With so many searches paused, none is set aside for having proved long, or all would finish late.
const MOST_PAUSED: usize = 64;
/// While paused searches hold more bytes than this, only the oldest of them goes on.
const PAUSED_BYTES: usize = 64 << 20;
/// At most so many jobs linger, with so many bytes, for so many ticks. Longer would miss more small openings.
const MOST_LINGERING: usize = 1024;
const LINGERING_BYTES: usize = 32 << 20;
const LINGERING_TICKS: u64 = 240;

/// The number of the ticket that a job was made for.
pub(super) type JobId = u64;
/// A job's place in the order of merit: by priority, then by size, then by age.
type Rank = (Reverse<Priority>, u64, Age);
/// The tick since which its next member has waited.
type Age = (u64, JobId);

/// The two ways to be served.
#[derive(Clone, Copy)]
pub(super) enum Policy {
    /// Gets its share whatever else waits, so that nothing starves.
    Oldest,
    Best,
}

/// What a job is set aside for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    Hierarchy(Mover),
    Memory,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Queued(Rank),
    SetAside,
    /// Since this tick.
    Lingering(u64),
}

struct Listing {
    job: Box<Job>,
    standing: Standing,
    /// Whether a grant has proved too small for its next member.
    is_long: bool,
}

/// The bytes that some jobs hold, and their sum.
#[derive(Default)]
struct Held<Key> {
    jobs: BTreeMap<Key, usize>,
    bytes: usize,
}

impl<Key: Ord> Held<Key> {
    fn insert(&mut self, key: Key, bytes: usize) {
        self.jobs.insert(key, bytes);
        self.bytes += bytes;
    }

    /// Returns whether it was there.
    fn remove(&mut self, key: &Key) -> bool {
        self.jobs.remove(key).inspect(|bytes| self.bytes -= bytes).is_some()
    }

    fn first(&self) -> Option<&Key> {
        self.jobs.keys().next()
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    entries: Map<JobId, Listing>,
    by_rank: BTreeSet<Rank>,
    by_age: BTreeSet<Age>,
    set_aside: Vec<(Want, BTreeSet<Age>)>,
    /// Those with members that hold any bytes.
    paused: Held<JobId>,
    lingering: Held<Age>,
    /// Those that agents may join.
    open: Map<Topic, SmallVec<[JobId; 2]>>,
    /// How many members have been added since the cancelled were last cleared out.
    added: usize,
    pub pool: SearchPool,
    pub tick: u64,
}

impl Backlog {
    pub fn has_queue(&self) -> bool {
        !self.by_age.is_empty()
    }

    pub fn paused(&self) -> impl Iterator<Item = &Job> {
        self.paused.jobs.keys().map(|id| &*self.entries[id].job)
    }

    /// The latest first.
    pub fn lingering(&self) -> impl Iterator<Item = &Job> {
        self.lingering.jobs.keys().rev().map(|(_, id)| &*self.entries[id].job)
    }

    /// The tick in which the oldest request was taken up.
    pub fn oldest(&self) -> Option<u64> {
        let firsts = self.set_aside.iter().map(|(_, ages)| ages).chain([&self.by_age]).filter_map(BTreeSet::first);
        firsts.map(|(since, _)| *since).min()
    }

    pub fn memory(&self) -> usize {
        self.paused.bytes + self.lingering.bytes + self.pool.memory() + self.entries.len() * (size_of::<Job>() + 256)
    }

    /// Adds the requests of one tick.
    pub fn add(&mut self, questions: Vec<(Ticket, Question)>) {
        let (mut batches, mut of_this_tick): (BTreeMap<JobId, Vec<Member>>, Map<Goal, SmallVec<_>>) =
            Default::default();
        self.added += questions.len();
        for (ticket, question) in questions {
            let (start, purpose) = (question.query.start, question.purpose);
            let candidates = match question.topic {
                Some(topic) => self.open.entry(topic).or_default(),
                None => of_this_tick.entry(question.query.goal.clone()).or_default(),
            };
            let fits = |job: &Job| job.priority == question.priority && job.query.differs_only_in_ends(&question.query);
            let known = candidates.iter().rev().take(JOIN_TRIES).copied().find(|id| fits(&self.entries[id].job));
            if let Some(Listing { job, .. }) = known.and_then(|id| self.entries.get_mut(&id)) {
                job.query.goal = question.query.goal.clone();
            }
            let id = known.unwrap_or_else(|| {
                let job = Box::new(Job::new(question));
                self.entries.insert(ticket.number, Listing { job, standing: Standing::SetAside, is_long: false });
                candidates.drain(..candidates.len().saturating_sub(JOIN_TRIES));
                candidates.push(ticket.number);
                ticket.number
            });
            let size = Member::size(&self.entries[&id].job.query, start);
            batches.entry(id).or_default().push(Member { ticket, purpose, since: self.tick, start, size });
        }
        for (id, mut members) in batches {
            members.sort_by_key(|member| member.size);
            let Some(Listing { job, standing, .. }) = self.entries.get_mut(&id) else { continue };
            if !job.members.is_empty() {
                job.members.extend(members);
                continue;
            }
            job.members = members.into();
            if let Standing::Lingering(since) = *standing {
                self.lingering.remove(&(since, id));
            }
            self.queue(id);
        }
    }

    /// The next job of a policy.
    pub fn peek(&self, policy: Policy) -> Option<(JobId, &Job)> {
        let (_, id) = match policy {
            Policy::Oldest => self.by_age.first()?,
            Policy::Best => &self.by_rank.first()?.2,
        };
        Some((*id, &self.entries[id].job))
    }

    pub fn lacks_memory(&self, id: JobId) -> bool {
        self.paused.bytes > PAUSED_BYTES && self.entries[&id].is_long && self.paused.first() != Some(&id)
    }

    pub fn set_aside(&mut self, id: JobId, want: Want) {
        let Some(age) = self.leave_queue(id) else { return };
        match self.set_aside.iter_mut().find(|(other, _)| *other == want) {
            Some((_, ages)) => _ = ages.insert(age),
            None => self.set_aside.push((want, [age].into())),
        }
    }

    /// Queues again those that were set aside, and need wait no longer.
    pub fn recall(&mut self, mut is_ready: impl FnMut(Mover) -> bool) {
        let oldest_waits = self.paused.first().is_some_and(|id| self.entries[id].standing == Standing::SetAside);
        let has_room = self.paused.bytes <= PAUSED_BYTES || oldest_waits;
        let is_met =
            |(want, _): &mut (Want, _)| if let Want::Hierarchy(mover) = *want { is_ready(mover) } else { has_room };
        let met: Vec<_> = self.set_aside.extract_if(.., is_met).collect();
        met.into_iter().flat_map(|(_, ages)| ages).for_each(|(_, id)| self.queue(id));
    }

    /// Takes a job out to be run.
    pub fn take(&mut self, id: JobId) -> Option<Box<Job>> {
        self.leave_queue(id);
        self.entries.remove(&id).map(|entry| entry.job)
    }

    /// Takes back a job that has been run. Returns it if it is over.
    pub fn put_back(&mut self, id: JobId, mut job: Box<Job>) -> Option<Box<Job>> {
        let was_paused = self.paused.remove(&id);
        let has_no_room = !was_paused && self.paused.bytes > PAUSED_BYTES;
        if job.members.is_empty() && job.topic.is_none() {
            return Some(job);
        }
        let (is_long, is_over) = (job.spent() > 0, job.members.is_empty());
        if has_no_room {
            job.release(&self.pool);
        }
        let bytes = job.memory();
        self.entries.insert(id, Listing { job, standing: Standing::Lingering(self.tick), is_long });
        if is_over {
            self.lingering.insert((self.tick, id), bytes);
        } else {
            if bytes > 0 {
                self.paused.insert(id, bytes);
            }
            self.queue(id);
        }
        None
    }

    /// Lets nobody join the jobs that there are.
    pub fn close_topics(&mut self) {
        self.open.clear();
    }

    /// Ends the jobs that have lingered too long. Drops cancelled requests once they are many.
    pub fn tidy(&mut self, tickets: &Tickets) {
        let is_crowded = |held: &Held<Age>| held.jobs.len() > MOST_LINGERING || held.bytes > LINGERING_BYTES;
        while let Some(&(since, id)) = self.lingering.first()
            && (self.open.is_empty() || is_crowded(&self.lingering) || since + LINGERING_TICKS < self.tick)
        {
            self.lingering.remove(&(since, id));
            self.end(id);
        }
        if self.entries.is_empty() {
            self.entries.shrink_to(256);
        }
        if self.added > 4 * tickets.numbers.len() + 4096 {
            self.added = 0;
            self.recall(|_| true);
            for (_, id) in self.by_age.clone() {
                let Some(mut job) = self.take(id) else { continue };
                job.members.retain(|member| tickets.counts(member.ticket));
                self.put_back(id, job).into_iter().for_each(|mut job| job.release(&self.pool));
            }
        }
    }

    fn end(&mut self, id: JobId) {
        let Some(Listing { mut job, .. }) = self.entries.remove(&id) else { return };
        job.release(&self.pool);
        if let Some((topic, others)) = job.topic.and_then(|topic| Some((topic, self.open.get_mut(&topic)?))) {
            others.retain(|other| *other != id);
            if others.is_empty() {
                self.open.remove(&topic);
            }
        }
    }

    fn queue(&mut self, id: JobId) {
        let Some(Listing { job, standing, .. }) = self.entries.get_mut(&id) else { return };
        let Some(next) = job.members.front() else { return };
        // One that looked short and has proved long makes way.
        let size =
            if self.paused.jobs.len() <= MOST_PAUSED { next.size.max(job.spent() / DEMOTION) } else { next.size };
        let rank = (Reverse(job.priority), size, (next.since, id));
        *standing = Standing::Queued(rank);
        self.by_rank.insert(rank);
        self.by_age.insert(rank.2);
    }

    fn leave_queue(&mut self, id: JobId) -> Option<Age> {
        let standing = std::mem::replace(&mut self.entries.get_mut(&id)?.standing, Standing::SetAside);
        let Standing::Queued(rank) = standing else { return None };
        self.by_rank.remove(&rank);
        self.by_age.take(&rank.2)
    }
}
