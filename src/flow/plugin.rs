//! Gives each [`FlowGoal`] its fields, and shares the tick's budget among them.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};

use super::{FlowFields, fields::IDLE_TICKS, sheet::Page};
use crate::{
    budget::Budget,
    components::ChunkComponents,
    disabling::touch_when_enabled,
    grid::{NavGrid, Whereabouts},
    influence::{Caution, InfluenceMaps},
    parallel::in_batches,
    rules::Mover,
    schedule::{StampedeSystems, Tick},
    search::{Destination, Place},
    settings::StampedeSettings,
};

/// How often a field takes in changed influence, and looks for routes that edits have opened.
const REVIEW_TICKS: u64 = 30;

/// A goal that many agents share. They name its entity in [`FollowFlow`](crate::FollowFlow).
///
/// It owns a [`FlowField`](crate::FlowField) for each [`Mover`] that follows it. It may move every tick.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform)]
pub struct FlowGoal {
    /// Where it is. With no places, wherever its own entity is.
    #[entities]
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

    /// Makes it enough to come within a radius, in world units.
    pub fn within(mut self, radius: f32) -> Self {
        self.to.radius = radius;
        self
    }
}

pub(crate) struct FlowPlugin(pub Tick);

impl Plugin for FlowPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<FlowFields>()
            .register_type::<FlowGoal>()
            .add_observer(drop_fields::<Remove, FlowGoal>)
            .add_observer(drop_fields::<Add, Disabled>)
            .add_observer(touch_when_enabled::<FlowGoal>)
            .add_systems(self.0, track_goals.in_set(StampedeSystems::Planning))
            .add_systems(self.0, grow.in_set(StampedeSystems::Flow));
    }
}

fn drop_fields<E: EntityEvent, B: Bundle>(event: On<E, B>, fields: Option<ResMut<FlowFields>>) {
    let goal = event.event_target();
    if let Some(mut fields) = fields.filter(|fields| fields.is_goal(goal)) {
        fields.movers.remove(&goal);
        fields.retain(|entry| entry.goal != goal);
    }
}

pub(crate) fn track_goals(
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
        let area =
            goal.area.filter(|_| field.mover() == goal.mover).map(|area| grid.mapping.tiles_around(goal.mover, area));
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
