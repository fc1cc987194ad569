//! Who needs a route, and when each may ask for it.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    time::Duration,
};

use super::{Crowd, Need, Routing};

/// After an agent has tried for a better route, or tried again for any, it waits so long before it does so again; and
/// twice as long each further time, up to a limit for each of the two.
const BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_REVIEW: Duration = Duration::from_secs(4);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// An agent's serial number, and its number, which another may have by the time that it is read.
type Name = (u32, u32);

#[derive(Default)]
pub struct Agenda {
    /// Unlike the crowd's time, it passes while all sleep.
    pub now: Duration,
    has_begun: bool,
    /// Those whose need has risen in this tick; those who wait their turn to ask; and those who must wait until a time.
    new: Vec<Name>,
    waiting: VecDeque<Name>,
    put_off: BinaryHeap<Reverse<(Duration, Name)>>,
}

impl Agenda {
    /// Whether no agent has had its turn since there were none.
    pub fn is_new(&self) -> bool {
        !self.has_begun
    }
}

impl Crowd {
    pub(in crate::steering) fn want(&mut self, place: usize, need: Need) {
        if self.states[place].routing.need < need {
            self.states[place].routing.need = need;
            self.list_as_needy(place);
        }
    }

    pub(in crate::steering) fn list_as_needy(&mut self, place: usize) {
        self.agenda.new.push((self.states[place].serial, self.numbers[place]));
    }

    /// Lets time pass, and has those who have come to need a route line up by priority.
    pub(in crate::steering) fn line_up_needy(&mut self, delta: Duration) {
        (self.agenda.now, self.agenda.has_begun) = (self.agenda.now + delta, true);
        let mut new = std::mem::take(&mut self.agenda.new);
        while let Some(&Reverse((_, name))) = self.agenda.put_off.peek().filter(|due| due.0.0 <= self.agenda.now) {
            new.push(name);
            self.agenda.put_off.pop();
        }
        let urgency = |place: usize| {
            (self.states[place].routing.need >= Need::Fresh, self.states[place].path_order().map(|it| it.priority))
        };
        new.sort_by_cached_key(|name| (Reverse(self.named(*name).map(urgency)), *name));
        new.dedup();
        self.agenda.waiting.extend(new);
    }

    /// The place of the next in line.
    pub(in crate::steering) fn next_needy(&mut self) -> Option<usize> {
        loop {
            let name = self.agenda.waiting.pop_front()?;
            let Some(place) = self.named(name) else { continue };
            let Routing { need, not_before, .. } = self.states[place].routing;
            if !matches!(need, Need::Better | Need::Retry) || not_before <= self.agenda.now {
                return Some(place);
            }
            self.agenda.put_off.push(Reverse((not_before, name)));
        }
    }

    fn named(&self, (serial, number): Name) -> Option<usize> {
        self.place(number).filter(|place| self.states[*place].serial == serial)
    }
}

impl Routing {
    /// Notes that it asks for a route that it may not get, or not take.
    pub fn back_off(&mut self, need: Need, now: Duration) {
        let longest = if need == Need::Retry { LONGEST_RETRY } else { LONGEST_REVIEW };
        self.backoff =
            if now > self.not_before + longest { BACKOFF } else { (2 * self.backoff).clamp(BACKOFF, longest) };
        self.not_before = now + self.backoff;
    }

    pub fn end_backoff(&mut self) {
        (self.backoff, self.not_before) = Default::default();
    }
}
