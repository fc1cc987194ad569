//! All the flow fields, and which of them are in use.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use bevy::prelude::*;
use smallvec::SmallVec;

use super::FlowField;
use crate::{
    grid::{Ledger, Revision},
    hash::Map,
    influence::Caution,
    memory::Garbage,
    rules::Mover,
    search::Goal,
};

/// A field that has not been used for so long costs no time. Longer would keep it fresh for one who
/// soon comes back, at the price of its repairs.
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// Of more goals than this that go in one tick, the others keep their fields for a few more.
const MOST_REMOVALS: usize = 1000;

/// The field of one goal for one mover.
pub(crate) struct GoalField {
    pub goal: Entity,
    pub field: Box<FlowField>,
    pub aim: Aim,
    /// Whether the field is up to date, and nothing has been asked of it since. It is then not even looked at, since
    /// with thousands that would take longer than all the rest. So all else that a tick reads is kept here.
    pub(super) is_quiet: bool,
    pub(super) mover: Mover,
    /// Its goal's tiles, whether it is partial, and its area.
    pub(super) told: (Goal, bool, Option<IRect>),
    pub(super) caution: Option<Caution>,
    /// For how long nothing has used it.
    pub(super) unused: Duration,
    /// The time since it last took in influence and openings.
    pub(super) unreviewed: Duration,
    /// For how many such periods in a row it has had openings to look at.
    pub(super) restless: u32,
    /// The tick in which it last had a turn, and the work on it since it was last up to date.
    pub(super) served: u64,
    pub(super) work: u64,
    /// Its memory after that turn, and whether it lacked any.
    pub(super) bytes: usize,
    pub(super) is_cramped: bool,
    /// The time until it may be shed to make room, and how often it has been.
    pub(super) spared: Duration,
    pub(super) sheddings: u32,
}

/// What a field has been told of its goal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aim {
    NotYet,
    Known,
    /// All of the goal's entities are gone.
    Lost,
}

impl GoalField {
    pub(super) fn is_idle(&self) -> bool {
        self.unused >= IDLE_AFTER
    }
}

/// What is kept for a [`FlowGoal`](crate::FlowGoal).
#[derive(Default)]
struct GoalRecord {
    own_mover: Mover,
    /// The number of its field for each mover.
    numbers: SmallVec<[(Mover, u64); 1]>,
}

/// The flow fields of all [`FlowGoal`](crate::FlowGoal)s.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_stampede::prelude::*;
/// # #[derive(Component)] struct Rat;
/// fn scurry(
///     goal: Single<Entity, With<FlowGoal>>,
///     grid: Res<NavGrid>,
///     mut fields: ResMut<FlowFields>,
///     mut rats: Query<&mut Transform, With<Rat>>,
/// ) {
///     for mut rat in &mut rats {
///         let at = rat.translation.xy();
///         fields.want(*goal, at);
///         if let Some(arrow) = fields.get(*goal).and_then(|field| field.direction_at(&grid, at)) {
///             rat.translation += arrow.extend(0.0) * 0.1;
///         }
///     }
/// }
/// ```
#[derive(Resource, Default)]
pub struct FlowFields {
    /// By age, so that the order of work is the same on every run.
    pub(super) entries: BTreeMap<u64, GoalField>,
    goals: Map<Entity, GoalRecord>,
    made: u64,
    pub(super) mirrored: Ledger,
    /// The calls of [`want`](Self::want) since the last tick.
    pub(super) wishes: Vec<(Entity, Vec2)>,
    pub(super) work: u64,
    pub(super) tick: u64,
    /// The grid as it was in the last tick.
    pub(super) seen: Revision,
    /// The goals for which a field is about to lay its corridor anew; and those of which something that followers
    /// read has changed since they last looked.
    pub(crate) replanning: Vec<Entity>,
    pub(crate) changed: Vec<Entity>,
    /// How many of those they have looked at.
    pub(super) reported: usize,
    /// How many goals have gone in this tick, and those of them that are too many to remove at once.
    pub(super) removals: usize,
    pub(super) gone: VecDeque<Entity>,
    pub(super) garbage: Garbage,
}

impl FlowFields {
    /// A goal's field for its [own mover](crate::FlowGoal::mover), once anything has asked for it.
    /// Followers of another size or profile have [fields of their own](Self::get_for).
    pub fn get(&self, goal: Entity) -> Option<&FlowField> {
        self.get_for(goal, self.own_mover(goal)?)
    }

    /// A goal's field for any mover, such as that of [an agent](crate::Agent::mover) that follows it.
    pub fn get_for(&self, goal: Entity, mover: Mover) -> Option<&FlowField> {
        self.entry(goal, mover).map(|entry| &*entry.field)
    }

    /// Every field, with its goal's entity.
    pub fn iter(&self) -> impl Iterator<Item = (Entity, &FlowField)> {
        self.entries.values().map(|entry| (entry.goal, &*entry.field))
    }

    /// Has a goal's field reach a position. A game that moves things itself calls this each tick
    /// for each of them; agents do so by themselves.
    pub fn want(&mut self, goal: Entity, position: Vec2) {
        self.wishes.push((goal, position));
    }

    /// The units of [work](crate::Budget) done in the last tick.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// About how many bytes all fields hold.
    pub fn memory(&self) -> usize {
        self.entries.values().map(|entry| entry.bytes).sum()
    }

    pub(crate) fn is_goal(&self, entity: Entity) -> bool {
        self.goals.contains_key(&entity)
    }

    pub(super) fn own_mover(&self, goal: Entity) -> Option<Mover> {
        self.goals.get(&goal).map(|record| record.own_mover)
    }

    pub(super) fn set_goal(&mut self, goal: Entity, own_mover: Mover) {
        self.changed.extend((!self.is_goal(goal)).then_some(goal));
        self.goals.entry(goal).or_default().own_mover = own_mover;
    }

    pub(super) fn remove_goal(&mut self, goal: Entity) {
        self.removals += 1;
        if self.removals > MOST_REMOVALS {
            return self.gone.push_back(goal);
        }
        self.changed.push(goal);
        for (_, number) in self.goals.remove(&goal).into_iter().flat_map(|record| record.numbers) {
            self.entries.remove(&number).into_iter().for_each(|entry| self.discard(entry.bytes, entry.field));
        }
    }

    pub(super) fn begin_tick(&mut self) {
        self.replanning.clear();
        self.changed.drain(..std::mem::take(&mut self.reported));
        while let Some(goal) = self.gone.pop_front_if(|_| self.removals < MOST_REMOVALS) {
            if !self.mirrored.has(goal) {
                self.remove_goal(goal);
            }
        }
        self.removals = 0;
    }

    pub(crate) fn entry(&self, goal: Entity, mover: Mover) -> Option<&GoalField> {
        let (_, number) = self.goals.get(&goal)?.numbers.iter().find(|(other, _)| *other == mover)?;
        self.entries.get(number)
    }

    /// A field, made if need be, and marked as in use.
    pub(crate) fn follow(&mut self, goal: Entity, mover: Mover) -> Option<&mut FlowField> {
        let numbers = &mut self.goals.get_mut(&goal)?.numbers;
        let known = numbers.iter().find(|(other, _)| *other == mover).map(|(_, number)| *number);
        let number = known.unwrap_or_else(|| {
            self.made += 1;
            numbers.push((mover, self.made));
            self.made
        });
        // Fields that are made together are reviewed in different ticks.
        let unreviewed = Duration::from_millis(self.entries.len() as u64 % 32 * 16);
        let entry = self.entries.entry(number).or_insert_with(|| GoalField {
            goal,
            field: FlowField::new(Goal::default(), mover).into(),
            is_quiet: false,
            mover,
            told: Default::default(),
            aim: Aim::NotYet,
            caution: None,
            unused: Duration::ZERO,
            unreviewed,
            restless: 0,
            served: 0,
            work: 0,
            bytes: size_of::<FlowField>(),
            is_cramped: false,
            spared: Duration::ZERO,
            sheddings: 0,
        });
        (entry.unused, entry.is_quiet) = (Duration::ZERO, false);
        Some(&mut entry.field)
    }

    /// Marks all of a goal's fields as in use.
    pub(crate) fn follow_all(&mut self, goal: Entity) {
        for (_, number) in self.goals.get(&goal).into_iter().flat_map(|record| &record.numbers) {
            if let Some(entry) = self.entries.get_mut(number) {
                entry.is_quiet &= !entry.is_idle();
                entry.unused = Duration::ZERO;
            }
        }
    }

    pub(super) fn remove_field(&mut self, number: u64) {
        let Some(entry) = self.entries.remove(&number) else { return };
        self.goals.get_mut(&entry.goal).into_iter().for_each(|record| record.numbers.retain(|(_, it)| *it != number));
        self.changed.push(entry.goal);
        self.discard(entry.bytes, entry.field);
    }

    /// Has something of so many bytes dropped when there is time.
    pub(super) fn discard(&mut self, bytes: usize, field: impl Send + Sync + 'static) {
        self.garbage.add([field], 100 + bytes as u64 / 200);
    }
}
