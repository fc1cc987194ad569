//! All the flow fields, and which of them are in use.

use std::{collections::BTreeMap, time::Duration};

use bevy::prelude::*;
use smallvec::SmallVec;

use super::FlowField;
use crate::{grid::Ledger, hash::Map, influence::Caution, rules::Mover, search::Goal};

/// A field that has not been used for so long costs no time. Longer would keep it fresh for one who
/// soon comes back, at the price of its repairs.
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// The field of one goal for one mover.
pub(crate) struct GoalField {
    pub goal: Entity,
    pub field: FlowField,
    pub aim: Aim,
    pub(super) caution: Option<Caution>,
    /// For how long nothing has used it.
    pub(super) unused: Duration,
    /// The time since it last took in influence and openings.
    pub(super) unreviewed: Duration,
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
    /// Which field is served first. It moves on while the budget is too small for all.
    pub(super) turn: usize,
}

impl FlowFields {
    /// A goal's field for its [own mover](crate::FlowGoal::mover), once anything has asked for it.
    /// Followers of another size or profile have [fields of their own](Self::get_for).
    pub fn get(&self, goal: Entity) -> Option<&FlowField> {
        self.get_for(goal, self.own_mover(goal)?)
    }

    /// A goal's field for any mover, such as that of [an agent](crate::Agent::mover) that follows it.
    pub fn get_for(&self, goal: Entity, mover: Mover) -> Option<&FlowField> {
        self.entry(goal, mover).map(|entry| &entry.field)
    }

    /// Every field, with its goal's entity.
    pub fn iter(&self) -> impl Iterator<Item = (Entity, &FlowField)> {
        self.entries.values().map(|entry| (entry.goal, &entry.field))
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
        self.entries.values().map(|entry| entry.field.memory()).sum()
    }

    pub(crate) fn is_goal(&self, entity: Entity) -> bool {
        self.goals.contains_key(&entity)
    }

    pub(super) fn own_mover(&self, goal: Entity) -> Option<Mover> {
        self.goals.get(&goal).map(|record| record.own_mover)
    }

    pub(super) fn set_goal(&mut self, goal: Entity, own_mover: Mover) {
        self.goals.entry(goal).or_default().own_mover = own_mover;
    }

    pub(super) fn remove_goal(&mut self, goal: Entity) {
        for (_, number) in self.goals.remove(&goal).into_iter().flat_map(|record| record.numbers) {
            self.entries.remove(&number);
        }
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
            field: FlowField::new(Goal::default(), mover),
            aim: Aim::NotYet,
            caution: None,
            unused: Duration::ZERO,
            unreviewed,
        });
        entry.unused = Duration::ZERO;
        Some(&mut entry.field)
    }

    /// A number that changes with whatever a goal's followers read.
    pub(crate) fn passes(&self, goal: Entity) -> u64 {
        let numbers = self.goals.get(&goal).into_iter().flat_map(|record| &record.numbers);
        let passes = numbers.filter_map(|(_, number)| self.entries.get(number)).map(|entry| entry.field.passes() + 1);
        passes.sum::<u64>() + u64::from(self.is_goal(goal))
    }

    /// Marks all of a goal's fields as in use, and shows each to `visit`.
    pub(crate) fn follow_all(&mut self, goal: Entity, mut visit: impl FnMut(&mut FlowField)) {
        for (_, number) in self.goals.get(&goal).into_iter().flat_map(|record| &record.numbers) {
            if let Some(entry) = self.entries.get_mut(number) {
                entry.unused = Duration::ZERO;
                visit(&mut entry.field);
            }
        }
    }

    pub(super) fn remove_field(&mut self, number: u64) {
        if let Some(record) = self.entries.remove(&number).and_then(|entry| self.goals.get_mut(&entry.goal)) {
            record.numbers.retain(|(_, other)| *other != number);
        }
    }

    /// Drops idle fields, longest idle first, until a quarter of `cap` is free. Returns what is free.
    pub(super) fn make_room(&mut self, cap: usize) -> usize {
        let (mut memory, enough) = (self.memory(), cap - cap / 4);
        if memory > enough {
            let idle = self.entries.iter().filter(|(_, entry)| entry.is_idle());
            let mut idle: Vec<_> = idle.map(|(number, entry)| (entry.unused, *number, entry.field.memory())).collect();
            idle.sort_unstable();
            while let Some((_, number, bytes)) = idle.pop().filter(|_| memory > enough) {
                self.remove_field(number);
                memory -= bytes;
            }
        }
        cap.saturating_sub(memory)
    }
}
