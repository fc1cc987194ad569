//! All the flow fields, and which of them are in use.

use std::collections::BTreeMap;

use bevy::prelude::*;

use super::FlowField;
use crate::{budget::Budget, grid::NavGrid, hash::Map, influence::Caution, rules::Mover, search::Goal};

/// A field that has not been used for so many ticks costs no time.
pub(super) const IDLE_TICKS: u64 = 60;

pub(crate) struct Entry {
    pub goal: Entity,
    pub field: FlowField,
    /// Whether all of the goal's entities are gone.
    pub lost: bool,
    pub(super) aimed: bool,
    pub(super) area: Option<IRect>,
    pub(super) caution: Option<Caution>,
    /// The tick on which it was last used.
    pub(super) used: u64,
    /// Wanted by the game, and so asked for again after each move of the goal.
    pub(super) pinned: Vec<IVec2>,
    pub(super) grant: Budget,
    pub(super) done: bool,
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
    pub(super) entries: BTreeMap<u64, Entry>,
    numbers: Map<(Entity, Mover), u64>,
    made: u64,
    /// Each goal's own mover.
    pub(super) movers: Map<Entity, Mover>,
    pub(super) wishes: Vec<(Entity, Vec2)>,
    pub(super) tick: u64,
    pub(super) work: u64,
    /// Changes whenever anything that agents read may have.
    pub(crate) version: u64,
}

impl FlowFields {
    /// A goal's field for its [own mover](crate::FlowGoal::mover), once anything has asked for it.
    /// Followers of another size or profile have [fields of their own](Self::get_for).
    pub fn get(&self, goal: Entity) -> Option<&FlowField> {
        self.get_for(goal, *self.movers.get(&goal)?)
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

    /// The units of [work](Budget) done in the last tick.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// About how many bytes all fields hold.
    pub fn memory(&self) -> usize {
        self.entries.values().map(|entry| entry.field.memory()).sum()
    }

    pub(crate) fn is_goal(&self, entity: Entity) -> bool {
        self.movers.contains_key(&entity)
    }

    pub(crate) fn entry(&self, goal: Entity, mover: Mover) -> Option<&Entry> {
        self.entries.get(self.numbers.get(&(goal, mover))?)
    }

    /// A field, made if need be, and marked as in use.
    pub(crate) fn follow(&mut self, goal: Entity, mover: Mover) -> Option<&mut Entry> {
        self.movers.get(&goal)?;
        let number = *self.numbers.entry((goal, mover)).or_insert_with(|| {
            self.made += 1;
            self.made
        });
        let entry = self.entries.entry(number).or_insert_with(|| Entry {
            goal,
            field: FlowField::new(Goal::default(), mover),
            lost: false,
            aimed: false,
            area: None,
            caution: None,
            used: 0,
            pinned: Vec::new(),
            grant: Budget::new(0),
            done: false,
        });
        entry.used = self.tick;
        Some(entry)
    }

    /// Whether any field needs to be told where all its followers stand.
    pub(crate) fn needs_census(&self, grid: &NavGrid) -> bool {
        self.entries.values().any(|entry| self.tick - entry.used < IDLE_TICKS && entry.field.needs_census(grid))
    }

    /// Whether followers must now show that they are still there, for their fields not to go idle.
    pub(crate) fn is_roll_call(&self) -> bool {
        self.tick.is_multiple_of(IDLE_TICKS / 2) && !self.entries.is_empty()
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Entry) -> bool) {
        self.entries
            .retain(|_, entry| keep(entry) || self.numbers.remove(&(entry.goal, entry.field.mover())).is_none());
        self.version += 1;
    }

    /// Drops idle fields, longest idle first, until there is room to grow. Returns that room.
    pub(super) fn make_room(&mut self, cap: usize) -> usize {
        let mut memory = self.memory();
        while memory > cap - cap / 4 {
            let idle =
                self.entries.values().map(|entry| entry.used).filter(|used| self.tick - used >= IDLE_TICKS).min();
            let Some(oldest) = idle else { break };
            self.retain(|entry| entry.used != oldest);
            memory = self.memory();
        }
        cap.saturating_sub(memory)
    }
}
