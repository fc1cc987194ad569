//! Gives each [`FlowGoal`] its fields, and tells them where it is.

use std::time::Duration;

use bevy::prelude::*;

use super::{FlowFields, field::Review, fields::Aim, growth::grow};
use crate::{
    clock::Clock,
    grid::{Ledger, Mirror, Mirrored, NavGrid, WorldPositions, add_mirror},
    influence::{Caution, InfluenceMaps},
    rules::Mover,
    schedule::{StampedeSystems, tick_schedule},
    search::{Destination, Place, goal_of},
};

/// How often a field takes in changed influence, and looks for routes that edits have opened. Each
/// time may cost as much as a new field.
const REVIEW_PERIOD: Duration = Duration::from_millis(500);
/// While ways keep opening, it looks less and less often, down to once in so many periods.
const MOST_PERIODS: u32 = 8;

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

    /// Where it is, given the place of its own entity.
    pub(crate) fn places<'a>(&'a self, own: &'a Place) -> &'a [Place] {
        if self.to.places.is_empty() { std::slice::from_ref(own) } else { &self.to.places }
    }
}

impl Mirrored for FlowGoal {
    type Target = FlowFields;

    fn ledger(fields: &mut FlowFields) -> &mut Ledger {
        &mut fields.mirrored
    }

    fn withdraw(fields: &mut FlowFields, entity: Entity) {
        fields.remove_goal(entity);
    }
}

/// Grows and repairs the fields of [`FlowGoal`]s.
#[derive(Default)]
pub struct FlowPlugin;

impl Plugin for FlowPlugin {
    fn build(&self, app: &mut App) {
        let tick = tick_schedule(app);
        add_mirror::<FlowGoal>(app);
        app.register_type::<FlowGoal>()
            .add_systems(tick, (mirror_goals, track_goals).chain().in_set(StampedeSystems::Planning))
            .add_systems(tick, grow.in_set(StampedeSystems::Flow));
    }
}

fn mirror_goals(grid: Res<NavGrid>, mut fields: ResMut<FlowFields>, mut mirror: Mirror<FlowGoal>) {
    mirror.on_grid(&grid).sync(&mut fields, |fields, entity, goal, _| {
        fields.set_goal(entity, goal.mover);
        if goal.area.is_some() {
            fields.follow(entity, goal.mover);
        }
        Ok(())
    });
}

/// Tells each field where its goal is, and which tiles the game wants.
pub(crate) fn track_goals(
    mut fields: ResMut<FlowFields>,
    (grid, influence, clock): (Res<NavGrid>, Res<InfluenceMaps>, Res<Clock>),
    goals: Query<&FlowGoal>,
    positions: WorldPositions,
) {
    let fields = &mut *fields;
    fields.begin_tick();
    let wishes = std::mem::take(&mut fields.wishes).into_iter();
    let wishes: Vec<_> =
        wishes.filter_map(|(goal, position)| Some((goal, fields.own_mover(goal)?, position))).collect();
    for &(goal, mover, _) in &wishes {
        // An idle field stays so until it has been checked against its goal.
        if fields.entry(goal, mover).is_none() {
            fields.follow(goal, mover);
        }
    }

    let mut outdated = Vec::new();
    for (&number, entry) in &mut fields.entries {
        let Ok(goal) = goals.get(entry.goal) else { continue };
        let mover = entry.mover;
        let tiles = goal_of((goal.places(&Place::Entity(entry.goal)), goal.to.radius), &grid, &positions, mover);
        let area = goal.area.filter(|_| mover == goal.mover).map(|area| grid.mapping.tiles_around(mover, area));
        if entry.is_idle() && area.is_none() {
            // Its arrows would mislead whoever follows it next.
            let is_behind = !entry.is_quiet && entry.field.published_query().goal != entry.told.0;
            outdated.extend((is_behind || tiles.as_ref() != Some(&entry.told.0)).then_some(number));
            continue;
        }
        entry.unused = if area.is_some() { Duration::ZERO } else { entry.unused + clock.delta };
        let aim = if tiles.is_some() { Aim::Known } else { Aim::Lost };
        fields.changed.extend((std::mem::replace(&mut entry.aim, aim) != aim).then_some(entry.goal));
        let (field, news) = (&mut entry.field, (tiles.unwrap_or_default(), goal.partial, area));
        if news != entry.told {
            field.set_goal(news.0.clone());
            field.set_partial(goal.partial);
            field.set_area(area);
            (entry.told, entry.is_quiet) = (news, false);
        }
        entry.unreviewed += clock.delta;
        entry.spared = entry.spared.saturating_sub(clock.delta);
        if entry.caution != goal.caution || entry.unreviewed >= REVIEW_PERIOD {
            entry.unreviewed = entry.unreviewed.checked_sub(REVIEW_PERIOD).unwrap_or_default().min(REVIEW_PERIOD);
            (entry.caution, entry.is_quiet) = (goal.caution, false);
            field.set_danger(goal.caution.and_then(|caution| influence.danger(caution)));
            entry.restless = if field.review == Review::Wanted { entry.restless + 1 } else { 0 };
            if entry.restless.is_power_of_two() || entry.restless % MOST_PERIODS == 0 {
                field.allow_review();
            }
        }
        if !entry.is_quiet && field.is_about_to_replan() {
            field.wanted.clear();
            fields.replanning.push(entry.goal);
        }
    }
    outdated.into_iter().for_each(|number| fields.remove_field(number));

    for (goal, mover, position) in wishes {
        let tile = grid.mapping.tile_for(mover, position);
        if let Some(field) = fields.follow(goal, mover)
            && (field.is_about_to_replan() || (field.distance(tile).is_none() && field.failure(tile).is_none()))
        {
            field.want(tile);
        }
    }
}
