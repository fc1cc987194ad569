//! Keeps targets where their entities are, and the fields of those that are followed in use.

use std::time::Duration;

use bevy::{
    ecs::{entity::Entities, system::SystemParam},
    prelude::*,
};
use smallvec::SmallVec;

use crate::{
    clock::Clock,
    flow::{FlowFields, FlowGoal},
    grid::{NavGrid, WorldPositions, coords::count},
    search::{Destination, Place},
    steering::{
        Agent, Crowd,
        crowd::{Need, Point, Shape, Target, TargetId, TargetKey},
    },
};

/// The time over which a target's velocity is averaged, since a game may move it in fits.
const VELOCITY_SECONDS: f32 = 0.1;
/// Slower than this, in tiles a second, it stands.
const STANDING: f32 = 0.1;
/// It has jumped if it is this much further off than its speed explains.
const JUMP: f32 = 2.0;
/// Many buildings are looked up only when there has been an edit near one, and so often: one that was gone may be back.
const ANCHORED_SECONDS: f32 = 0.5;
/// Fields are marked as in use after so long for each target, and at least this often. They idle only after a second.
const MARKING_PERIOD: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(250)];

/// What has become of a target in a tick. Later ones matter to more of its members.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shift {
    None,
    Moved,
    /// Some of its places are gone, and others remain.
    Lost,
    Jumped,
}

/// Where the places of destinations are.
#[derive(SystemParam)]
pub struct Places<'w, 's> {
    pub grid: Res<'w, NavGrid>,
    pub positions: WorldPositions<'w, 's>,
    entities: &'w Entities,
    agents: Query<'w, 's, &'static Agent>,
    goals: Query<'w, 's, &'static FlowGoal>,
}

impl Places<'_, '_> {
    /// Fills in a new target. That of a field has no destination of its own.
    pub(super) fn found(&self, target: &mut Target, destination: Option<Destination>) {
        target.destination = destination.unwrap_or_default();
        self.follow(target, 0.0);
    }

    fn follow(&self, target: &mut Target, seconds: f32) -> Shift {
        let mut is_another = false;
        if let TargetKey::Field(entity) = target.key {
            let (own, goal) = (Place::Entity(entity), self.goals.get(entity).ok());
            // The followers of a goal that is despawned lose their orders, each in its turn.
            if goal.is_none() && !self.entities.contains(entity) {
                return Shift::None;
            }
            let (places, radius) =
                goal.map_or((&[Place::Nowhere][..], 0.0), |goal| (goal.places(&own), goal.to.radius));
            is_another = std::mem::replace(&mut target.destination.radius, radius).to_bits() != radius.to_bits();
            places.clone_into(&mut target.destination.places);
        }
        let radius = target.destination.radius / self.grid.mapping.tile_size();
        target.radius = if radius > 0.0 { radius.min(1e7) } else { 0.0 };
        let mut shapes = SmallVec::<[Shape; 1]>::with_capacity(target.shapes.len());
        target
            .destination
            .places
            .iter()
            .zip(0..)
            .for_each(|(place, number)| shapes.extend(self.shapes(*place, number)));
        let (mut olds, mut shift) =
            (target.shapes.iter().peekable(), if is_another { Shift::Moved } else { Shift::None });
        for new in &mut shapes {
            while olds.next_if(|old| old.place < new.place).is_some() {}
            let Some(old) = olds.next_if(|old| old.place == new.place) else {
                (is_another, shift) = (true, Shift::Jumped);
                continue;
            };
            let moved = new.center - old.center;
            is_another |= (new.center.tile(), new.half) != (old.center.tile(), old.half);
            if moved.length() > JUMP + 2.0 * old.velocity.length() * seconds {
                (target.jumps, shift) = (target.jumps.wrapping_add(1), Shift::Jumped);
            } else {
                let velocity = old.velocity + (moved - old.velocity * seconds) / seconds.max(VELOCITY_SECONDS);
                let stands = moved == Vec2::ZERO && velocity.length() < STANDING;
                new.velocity = if stands { Vec2::ZERO } else { velocity };
                shift = shift.max(if new == old { Shift::None } else { Shift::Moved });
            }
        }
        if shapes.len() < target.shapes.len() {
            is_another |= shapes.is_empty();
            shift = shift.max(if shapes.is_empty() { Shift::Jumped } else { Shift::Lost });
        }
        target.set_shapes(shapes, is_another);
        let is_anchored = |shape: &Shape| match target.destination.places[shape.place as usize] {
            Place::Entity(_) => shape.rim == Some(0.0) && shape.velocity == Vec2::ZERO,
            _ => true,
        };
        let is_own = matches!(target.key, TargetKey::Places(_));
        target.anchored_for = (is_own && target.has_many() && target.shapes.iter().all(is_anchored)).then_some(0.0);
        shift
    }

    fn shapes(&self, place: Place, number: u32) -> SmallVec<[Shape; 1]> {
        let mapping = &self.grid.mapping;
        let at = |position| Point::new(mapping.to_tiles(default(), position));
        let shape = |min: Point, max: Point, rim| {
            let half = (max - min) / 2.0;
            Shape { place: number, center: min + half, half: half.abs(), rim, velocity: Vec2::ZERO }
        };
        let tiles = |area: IRect, rim| {
            shape(Point::center_of(area.min) + Vec2::splat(-0.5), Point::center_of(area.max) + Vec2::splat(0.5), rim)
        };
        match place {
            Place::Point(point) => [shape(at(point), at(point), None)].into(),
            Place::Area(area) if mapping.is_upright() && area.min.cmple(area.max).all() => {
                [shape(at(area.min), at(area.max), None)].into()
            }
            Place::Area(area) => {
                let parts = mapping.tiles_within(default(), area).into_iter().filter(|part| count(*part) > 0);
                parts.map(|part| tiles(part, None)).collect()
            }
            Place::Entity(entity) => {
                let built = self.grid.footprint(entity).map(|footprint| tiles(footprint, Some(0.0)));
                let standing = || {
                    let point = at(self.positions.position(mapping, entity)?);
                    let agent = self.agents.get(entity).ok().filter(|agent| agent.is_sound());
                    Some(shape(point, point, agent.map(|agent| agent.radius / mapping.tile_size())))
                };
                built.or_else(standing).into_iter().collect()
            }
            Place::Nowhere => SmallVec::new(),
        }
    }
}

pub fn track_targets(mut crowd: ResMut<Crowd>, clock: Res<Clock>, places: Places) {
    let (targets, mut shifted) = (&mut crowd.targets, <[Vec<TargetId>; 4]>::default());
    let then = std::mem::replace(&mut targets.seen, places.grid.revision());
    for id in targets.tracked.clone() {
        let Some(target) = targets.get_mut(Some(id)) else { continue };
        target.anchored_for = target.anchored_for.map(|time| time + clock.delta.as_secs_f32());
        let is_untouched =
            || places.grid.changes_since(then).is_some_and(|mut all| !all.any(|it| target.is_near(it.area)));
        if target.anchored_for.is_some_and(|time| time < ANCHORED_SECONDS) && is_untouched() {
            continue;
        }
        shifted[places.follow(target, clock.delta.as_secs_f32()) as usize].push(id);
    }
    let [_, moved, lost, jumped] = shifted;
    for place in
        crowd.members(&moved, |crowd, place| !crowd.awake[place]).into_iter().chain(crowd.members(&jumped, |_, _| true))
    {
        crowd.rouse(place);
    }
    for place in crowd.members(&lost, |_, _| true) {
        let (state, target) = (&crowd.states[place], crowd.targets.get(crowd.states[place].target));
        let is_gone = |number| target.is_some_and(|it| it.nearest_of(number, crowd.walkers[place].at).is_none());
        let was_bound_there = !state.course.ahead().is_empty() && is_gone(state.routing.planned.place);
        if was_bound_there || state.rest.is_some_and(|rest| is_gone(rest.place)) {
            // To get to another place is another arrival.
            crowd.states[place].told = None;
            crowd.rouse(place);
            if crowd.states[place].path_order().is_some() {
                crowd.want(place, Need::Urgent);
            }
        }
    }
}

/// The targets that are some goals' fields.
fn targets_of(crowd: &Crowd, goals: &[Entity]) -> Vec<TargetId> {
    goals.iter().filter_map(|goal| crowd.targets.id(&TargetKey::Field(*goal))).collect()
}

/// Keeps the fields that agents follow in use. One that lays its corridor anew is told where they stand.
pub fn use_fields(mut crowd: ResMut<Crowd>, mut fields: ResMut<FlowFields>, clock: Res<Clock>) {
    crowd.targets.unmarked += clock.delta;
    if crowd.targets.unmarked >= (MARKING_PERIOD[0] * crowd.targets.tracked.len() as u32).min(MARKING_PERIOD[1]) {
        crowd.targets.unmarked = Duration::ZERO;
        for target in crowd.targets.tracked.iter().filter_map(|id| crowd.targets.get(Some(*id))) {
            if let TargetKey::Field(goal) = target.key {
                fields.follow_all(goal);
            }
        }
    }
    for place in
        crowd.members(&targets_of(&crowd, &fields.replanning), |crowd, place| crowd.walkers[place].radius > 0.0)
    {
        let (walker, target) = (&crowd.walkers[place], crowd.targets.get(crowd.signals[place].target));
        if let Some(&TargetKey::Field(goal)) = target.map(|target| &target.key)
            && let Some(field) = fields.follow(goal, walker.mover).filter(|field| field.is_about_to_replan())
        {
            field.want(walker.stance().tile());
        }
    }
}

/// Has those who stand read their fields again when those have changed.
pub fn wake_followers(mut crowd: ResMut<Crowd>, fields: Res<FlowFields>) {
    for place in
        crowd.members(&targets_of(&crowd, &fields.changed), |crowd, place| crowd.signals[place].wish == Vec2::ZERO)
    {
        crowd.rouse(place);
    }
}
