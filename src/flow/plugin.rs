//! Gives each [`FlowGoal`] its fields, and shares the tick's budget among them.

use std::collections::BTreeMap;

use bevy::prelude::*;

use super::{FlowField, sheet::Page};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    grid::{NavGrid, Whereabouts},
    hash::Map,
    influence::{Caution, InfluenceMaps},
    parallel::in_batches,
    rules::Mover,
    schedule::{StampedeSystems, Tick},
    search::{Destination, Place},
    settings::StampedeSettings,
};

/// How often a field takes in changed influence, and looks for routes that edits have opened.
const REVIEW_TICKS: u64 = 30;
/// A field that has not been used for so many ticks costs no time.
const IDLE_TICKS: u64 = 60;

/// A goal that many agents share. They name its entity in [`FollowFlow`](crate::FollowFlow).
///
/// It owns a [`FlowField`] for each [`Mover`] that follows it. It may move every tick.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform)]
pub struct FlowGoal {
    /// Where it is. With no places, wherever its own entity is.
    pub to: Destination,
    /// The mover of the field that [`FlowFields::get`] returns, and that covers `area`.
    pub mover: Mover,
    /// A rectangle, in world units, to cover whether or not anyone stands there.
    pub area: Option<Rect>,
    /// Influence to lead round.
    pub caution: Option<Caution>,
    /// Whether those who cannot reach the goal are led as near to it as possible.
    pub partial: bool,
}

impl FlowGoal {
    /// A goal somewhere else than at its own entity.
    pub fn at(to: impl Into<Destination>) -> Self {
        Self { to: to.into(), ..default() }
    }
}

pub(crate) struct Entry {
    pub goal: Entity,
    pub field: FlowField,
    /// Whether all of the goal's entities are gone.
    pub lost: bool,
    aimed: bool,
    area: Option<IRect>,
    caution: Option<Caution>,
    /// The tick on which it was last used.
    used: u64,
    /// Wanted by the game, and so asked for again after each move of the goal.
    pinned: Vec<IVec2>,
    grant: Budget,
    done: bool,
}

/// The flow fields of all [`FlowGoal`]s.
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
    entries: BTreeMap<u64, Entry>,
    numbers: Map<(Entity, Mover), u64>,
    made: u64,
    /// Each goal's own mover.
    movers: Map<Entity, Mover>,
    wishes: Vec<(Entity, Vec2)>,
    tick: u64,
    work: u64,
    /// Changes whenever anything that agents read may have.
    pub(crate) version: u64,
}

impl FlowFields {
    /// A goal's field for its [own mover](FlowGoal::mover), once anything has asked for it.
    pub fn get(&self, goal: Entity) -> Option<&FlowField> {
        self.entry(goal, *self.movers.get(&goal)?).map(|entry| &entry.field)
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
            field: FlowField::new(crate::search::Goal::default(), mover),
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

    fn retain(&mut self, mut keep: impl FnMut(&Entry) -> bool) {
        self.entries
            .retain(|_, entry| keep(entry) || self.numbers.remove(&(entry.goal, entry.field.mover())).is_none());
        self.version += 1;
    }

    /// Drops idle fields, longest idle first, until there is room to grow. Returns that room.
    fn make_room(&mut self, cap: usize) -> usize {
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

pub(crate) struct FlowPlugin(pub Tick);

impl Plugin for FlowPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<FlowFields>()
            .register_type::<FlowGoal>()
            .add_observer(drop_fields)
            .add_systems(self.0, track_goals.after(StampedeSystems::Influence).before(StampedeSystems::Planning))
            .add_systems(self.0, grow.in_set(StampedeSystems::Flow));
    }
}

fn drop_fields(removed: On<Remove, FlowGoal>, mut fields: ResMut<FlowFields>) {
    fields.movers.remove(&removed.entity);
    fields.retain(|entry| entry.goal != removed.entity);
}

fn track_goals(
    mut fields: ResMut<FlowFields>,
    (grid, influence): (Res<NavGrid>, Res<InfluenceMaps>),
    goals: Query<(Entity, Ref<FlowGoal>)>,
    whereabouts: Whereabouts,
) {
    let fields = &mut *fields;
    fields.tick += 1;
    for (entity, goal) in &goals {
        if goal.is_changed() {
            fields.movers.insert(entity, goal.mover);
            fields.version += 1;
        }
        if goal.area.is_some() {
            fields.follow(entity, goal.mover);
        }
    }
    for (goal, position) in std::mem::take(&mut fields.wishes) {
        if let Some(entry) = fields.movers.get(&goal).copied().and_then(|mover| fields.follow(goal, mover)) {
            entry.pinned.push(grid.mapping.tile_for(entry.field.mover(), position));
        }
    }

    for (number, entry) in fields.entries.iter_mut().filter(|(_, entry)| fields.tick - entry.used < IDLE_TICKS) {
        let Ok((entity, goal)) = goals.get(entry.goal) else { continue };
        let (field, review) = (&mut entry.field, (fields.tick + number).is_multiple_of(REVIEW_TICKS));
        let own = goal.to.places.is_empty().then(|| Destination { places: vec![Place::Entity(entity)], ..goal.to });
        let tiles = own.as_ref().unwrap_or(&goal.to).goal(&grid, &whereabouts, field.mover());
        (entry.lost, entry.aimed) = (tiles.is_none(), true);
        field.set_goal(tiles.unwrap_or_default());
        field.set_partial(goal.partial);
        if review || std::mem::replace(&mut entry.caution, goal.caution) != goal.caution {
            field.set_danger(goal.caution.and_then(|caution| influence.danger(caution)));
            field.reconsider();
        }
        let tile = |position| grid.mapping.tile_for(goal.mover, position);
        let area = goal
            .area
            .filter(|_| field.mover() == goal.mover)
            .map(|area| IRect { min: tile(area.min), max: tile(area.max) });
        if std::mem::replace(&mut entry.area, area) != area {
            field.forget_areas();
            area.into_iter().for_each(|area| field.want_area(area));
        }
        let census = field.needs_census(&grid);
        for tile in entry.pinned.drain(..) {
            if census || (field.distance(tile).is_none() && field.failure(tile).is_none()) {
                field.want(tile);
            }
        }
    }
}

fn grow(
    mut fields: ResMut<FlowFields>,
    grid: Res<NavGrid>,
    components: Res<ChunkComponents>,
    settings: Res<StampedeSettings>,
) {
    let room = fields.make_room(settings.flow_memory) / size_of::<Page>();
    let FlowFields { entries, tick, version, work, .. } = &mut *fields;
    // A field that is new has not been told its goal yet.
    let mut busy: Vec<_> =
        entries.values_mut().filter(|entry| *tick - entry.used < IDLE_TICKS && entry.aimed).collect();
    let count = busy.len().max(1);
    busy.rotate_left(*tick as usize % count);
    busy.iter_mut().for_each(|entry| entry.field.allow_growth(room / count));
    let passes: u64 = busy.iter().map(|entry| entry.field.passes()).sum();

    // Equal shares; what some do not need goes round again.
    let mut budget = Budget::new(settings.flow_budget);
    let mut unfinished = &mut busy[..];
    while !unfinished.is_empty() && !budget.is_exhausted() {
        let served = unfinished.len().min((budget.left() / 2000).max(1) as usize);
        let share = budget.left() / served as u64;
        in_batches(&mut unfinished[..served], 1, |_, entries| {
            for entry in entries {
                entry.grant = Budget::new(share);
                entry.done = entry.field.advance_pass(&grid, &components, &mut entry.grant);
            }
        });
        unfinished[..served].iter().for_each(|entry| budget.spend(entry.grant.spent()));
        unfinished[..served].sort_by_key(|entry| !entry.done);
        let finished = unfinished[..served].iter().filter(|entry| entry.done).count();
        unfinished = &mut unfinished[finished..];
    }
    *work = budget.spent();
    *version += busy.iter().map(|entry| entry.field.passes()).sum::<u64>() - passes;
}
