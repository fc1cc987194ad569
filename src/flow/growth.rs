//! Shares a tick's budget, and the memory, among the fields.

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use bevy::prelude::*;

use super::{
    FlowFields,
    field::Review,
    fields::{Aim, GoalField},
};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::NavGrid,
    parallel::{Width, in_batches},
    settings::StampedeSettings,
};

/// The least work that a field is granted. Less would serve more fields in a tick, each to little effect.
const LEAST_GRANT: u64 = 2000;
/// The least room, in bytes, unless that is all there is.
const LEAST_ROOM: usize = 64 << 10;
/// One part in so many of the budget is kept from fields that somebody waits for, so that the others get their turns.
const REFRESH_SHARE: u64 = 4;
/// Where each field's share of the memory is less than this, corridors are narrow.
const NARROW_BELOW: usize = 256 << 10;
/// Only a field of more bytes than this is shed to make room; so many in a tick. It is then spared for so long, and
/// for twice that each further time, up to a limit.
const WORTH_SHEDDING: usize = 24 << 10;
const MOST_SHED: usize = 16;
const SPARED: Duration = Duration::from_secs(4);
const MOST_DOUBLINGS: u32 = 4;

struct Turn<'a> {
    entry: &'a mut GoalField,
    grant: Budget,
    is_done: bool,
}

pub(super) fn grow(
    mut fields: ResMut<FlowFields>,
    (grid, mut components): (Res<NavGrid>, ResMut<ChunkComponents>),
    settings: Res<StampedeSettings>,
) {
    let (fields, components) = (&mut *fields, &mut *components);
    let free = fields.make_room(settings.flow_memory);
    fields.garbage.collect(&mut Budget::new(settings.upkeep_budget() / 4));
    let is_narrow = settings.flow_memory / fields.entries.len().max(1) < NARROW_BELOW;
    let then = std::mem::replace(&mut fields.seen, grid.revision());
    let news = (!fields.entries.is_empty()).then(|| grid.news_since(then)).flatten();
    let has_idle = fields.entries.values().any(GoalField::is_idle) && settings.flow_memory / 4 > LEAST_ROOM;
    fields.tick += 1;

    let (mut due, is_edited) = (Vec::new(), then != grid.revision());
    let is_active =
        |entry: &&mut GoalField| (is_edited || !entry.is_quiet) && !entry.is_idle() && entry.aim != Aim::NotYet;
    for entry in fields.entries.values_mut().filter(is_active) {
        entry.is_quiet = false;
        if components.is_ready(&grid, entry.mover) {
            entry.field.heed((&grid, components), news.as_ref());
            (entry.field.corridor.is_narrow, entry.field.corridor.pays) = (is_narrow, true);
            entry.is_quiet = !entry.field.is_due();
            entry.note_changes(&mut fields.changed);
            due.extend((!entry.is_quiet).then_some(entry));
        }
    }
    due.sort_by_cached_key(|entry| entry.served);
    let (mut awaited, mut others): (VecDeque<_>, _) = due.into_iter().partition(|entry| entry.field.is_awaited);

    let (tick, changed) = (fields.tick, &mut fields.changed);
    let mut server = Server { grid: &grid, components, free, has_idle, changed, tick, width: Width::default() };
    let mut first = Budget::new(settings.flow_budget - settings.flow_budget / REFRESH_SHARE);
    server.serve(&mut awaited, &mut first);
    let mut budget = Budget::new(settings.flow_budget);
    budget.absorb(first);
    others.append(&mut awaited);
    server.serve(&mut others, &mut budget);
    (fields.work, fields.reported) = (budget.spent(), fields.changed.len());
}

struct Server<'a> {
    grid: &'a NavGrid,
    components: &'a mut ChunkComponents,
    /// The bytes that no field holds.
    free: usize,
    /// Whether there are fields that can be dropped for more.
    has_idle: bool,
    changed: &'a mut Vec<Entity>,
    tick: u64,
    width: Width,
}

impl Server<'_> {
    /// Gives equal shares. What some do not need goes round again.
    fn serve(&mut self, queue: &mut VecDeque<&mut GoalField>, budget: &mut Budget) {
        while !queue.is_empty() && !budget.is_exhausted() {
            let (mut round, mut left) = (Vec::new(), budget.left());
            let (share, width) = (left / queue.len() as u64, (self.free / LEAST_ROOM).clamp(1, self.width.get()));
            while let Some(entry) = queue.pop_front_if(|_| left > 0 && round.len() < width) {
                // One that has proved long gets more each time, or among many it would hardly get on.
                let grant = share.max(LEAST_GRANT).max(entry.work).min(left);
                left -= grant;
                round.push(Turn { entry, grant: Budget::new(grant), is_done: false });
            }
            let (grid, components, count) = (self.grid, &*self.components, round.len());
            round
                .iter_mut()
                .for_each(|turn| turn.entry.field.allow_growth(self.free / count, count == 1 && !self.has_idle));
            in_batches(&mut round, 1, |_, turns| {
                for Turn { entry, grant, is_done } in turns {
                    *is_done = entry.field.advance_passes(grid, components, grant);
                }
            });
            self.components.settle_bills();
            self.width.adapt(budget.left() - left, round.iter().map(|turn| turn.grant.spent()).sum());
            for Turn { entry, grant, is_done } in round {
                budget.spend(grant.spent().max(1));
                let before = std::mem::replace(&mut entry.bytes, entry.field.memory());
                self.free = self.free.saturating_add(before).saturating_sub(entry.bytes);
                (entry.served, entry.work) = (self.tick, if is_done { 0 } else { entry.work + grant.spent() });
                entry.note_changes(self.changed);
                // One that has had all the room there is waits until the next tick has made more.
                queue.extend((!is_done && (count > 1 || grant.is_exhausted())).then_some(entry));
            }
        }
    }
}

impl GoalField {
    fn note_changes(&mut self, changed: &mut Vec<Entity>) {
        changed.extend(std::mem::take(&mut self.field.has_changed).then_some(self.goal));
        self.is_cramped = self.field.room.is_cramped;
    }
}

impl FlowFields {
    /// Drops idle fields, longest idle first, until a quarter of `cap` is free. Returns what is free.
    fn make_room(&mut self, cap: usize) -> usize {
        let (mut memory, enough) = (self.memory(), cap - cap / 4);
        if memory > enough {
            let idle = self.entries.iter().filter(|(_, entry)| entry.is_idle());
            let mut idle: Vec<_> = idle.map(|(number, entry)| (entry.unused, *number, entry.bytes)).collect();
            idle.sort_unstable();
            while let Some((_, number, bytes)) = idle.pop().filter(|_| memory > enough) {
                self.remove_field(number);
                memory -= bytes;
            }
        }
        let mut is_short = false;
        for entry in self.entries.values_mut().filter(|entry| entry.is_cramped && !entry.is_idle()) {
            is_short = true;
            entry.field.review =
                entry.field.review.max(if memory <= enough { Review::Wanted } else { Review::Needless });
        }
        // The cap may have been lowered.
        let is_over = memory > cap.saturating_add(cap / 8);
        if is_short || is_over {
            memory = self.shed(memory, if is_over { enough } else { cap / 4 }, is_over);
        }
        // Room is checked for pages only, and the rest of a field grows with them.
        (cap - cap / 8).saturating_sub(memory)
    }

    /// Has the largest fields start afresh, since they may hold much that their followers have left, until `memory`
    /// is down to `aim`. Returns what it then is.
    fn shed(&mut self, mut memory: usize, aim: usize, spares_none: bool) -> usize {
        let may_shed = |entry: &&mut GoalField| entry.bytes > WORTH_SHEDDING && (spares_none || entry.spared.is_zero());
        let (mut largest, mut shed): (Vec<_>, _) = (self.entries.values_mut().filter(may_shed).collect(), Vec::new());
        largest.sort_by_key(|entry| Reverse(entry.bytes));
        for entry in largest.into_iter().take(MOST_SHED) {
            if memory > aim {
                shed.push((entry.bytes, entry.field.shed()));
                memory = memory + entry.field.memory() - std::mem::replace(&mut entry.bytes, entry.field.memory());
                entry.spared = SPARED * (1 << entry.sheddings.min(MOST_DOUBLINGS));
                (entry.sheddings, entry.is_quiet) = (entry.sheddings + 1, false);
            }
        }
        shed.into_iter().for_each(|(bytes, field)| self.discard(bytes, field));
        memory
    }
}
