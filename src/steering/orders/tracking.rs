//! Keeps targets where their entities are, and the fields of those that are followed in use.

use bevy::{ecs::system::SystemParam, prelude::*};
use smallvec::SmallVec;

use crate::{
    clock::Clock,
    flow::{FlowFields, FlowGoal},
    grid::{NavGrid, WorldPositions, coords::count},
    search::{Destination, Place},
    steering::{
        Agent, Crowd,
        crowd::{Point, Shape, Target, TargetId, TargetKey},
    },
};

/// The time over which a target's velocity is averaged, since a game may move it in fits.
const VELOCITY_SECONDS: f32 = 0.1;
/// Slower than this, in tiles a second, it stands.
const STANDING: f32 = 0.1;
/// It has jumped if it is this much further off than its speed explains.
const JUMP: f32 = 2.0;

/// Where the places of destinations are.
#[derive(SystemParam)]
pub struct Places<'w, 's> {
    pub grid: Res<'w, NavGrid>,
    pub positions: WorldPositions<'w, 's>,
    agents: Query<'w, 's, &'static Agent>,
    goals: Query<'w, 's, Ref<'static, FlowGoal>>,
}

impl Places<'_, '_> {
    /// Fills in a new target. That of a field has no destination of its own.
    pub(super) fn found(&self, target: &mut Target, destination: Option<Destination>) {
        target.destination = destination.unwrap_or_default();
        self.follow(target, 0.0);
    }

    /// Returns whether it has changed.
    fn follow(&self, target: &mut Target, seconds: f32) -> bool {
        let mut is_another = false;
        if let TargetKey::Field(entity) = target.key {
            let destination =
                self.goals.get(entity).map_or_else(|_| Place::Nowhere.into(), |goal| goal.destination(entity));
            is_another = destination.radius.to_bits() != target.destination.radius.to_bits();
            target.destination = destination;
        }
        let radius = target.destination.radius / self.grid.mapping.tile_size();
        target.radius = if radius > 0.0 { radius.min(1e7) } else { 0.0 };
        let places = target.destination.places.iter().zip(0..);
        let mut shapes: SmallVec<[Shape; 1]> = places.flat_map(|(place, number)| self.shapes(*place, number)).collect();
        is_another |= shapes.len() != target.shapes.len();
        let (mut has_jumped, mut has_left_tile) = (false, false);
        for (new, old) in shapes.iter_mut().zip(&target.shapes).filter(|_| !is_another) {
            let moved = new.center - old.center;
            has_left_tile |= (new.place, new.center.tile(), new.half) != (old.place, old.center.tile(), old.half);
            if moved.length() > JUMP + 2.0 * old.velocity.length() * seconds {
                has_jumped = true;
            } else {
                let velocity = old.velocity + (moved - old.velocity * seconds) / seconds.max(VELOCITY_SECONDS);
                let stands = moved == Vec2::ZERO && velocity.length() < STANDING;
                new.velocity = if stands { Vec2::ZERO } else { velocity };
            }
        }
        target.version = target.version.wrapping_add((is_another || has_left_tile).into());
        target.jumps = target.jumps.wrapping_add(has_jumped.into());
        std::mem::replace(&mut target.shapes, shapes) != target.shapes || is_another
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
    let (targets, mut moved, mut jumped) = (&mut crowd.targets, Vec::new(), Vec::new());
    for id in targets.tracked.clone() {
        let Some(target) = targets.get_mut(Some(id)) else { continue };
        let before = (target.jumps, target.shapes.len());
        if places.follow(target, clock.delta.as_secs_f32()) {
            if before == (target.jumps, target.shapes.len()) { moved.push(id) } else { jumped.push(id) }
        }
    }
    for place in
        crowd.members(&moved, |crowd, place| !crowd.awake[place]).into_iter().chain(crowd.members(&jumped, |_, _| true))
    {
        crowd.rouse(place);
    }
}

/// The targets that are fields' goals.
fn field_goals(crowd: &Crowd) -> Vec<(TargetId, Entity)> {
    let goal = |id: &TargetId| match crowd.targets.get(Some(*id))?.key {
        TargetKey::Field(goal) => Some((*id, goal)),
        TargetKey::Places(_) => None,
    };
    crowd.targets.tracked.iter().filter_map(goal).collect()
}

/// Keeps the fields that agents follow in use. One that lays its corridor anew is told where they stand.
pub fn use_fields(grid: Res<NavGrid>, crowd: Res<Crowd>, mut fields: ResMut<FlowFields>) {
    let mut replanning = Vec::new();
    for (id, goal) in field_goals(&crowd) {
        fields.follow_all(goal, |field| replanning.extend(field.is_about_to_replan(&grid).then_some(id)));
    }
    for place in crowd.members(&replanning, |crowd, place| crowd.walkers[place].radius > 0.0) {
        let (walker, target) = (&crowd.walkers[place], crowd.targets.get(crowd.signals[place].target));
        if let Some(&TargetKey::Field(goal)) = target.map(|target| &target.key)
            && let Some(field) = fields.follow(goal, walker.mover).filter(|field| field.is_about_to_replan(&grid))
        {
            field.want(walker.stance().tile());
        }
    }
}

/// Has those who stand read their fields again when those have changed.
pub fn wake_followers(mut crowd: ResMut<Crowd>, fields: Res<FlowFields>) {
    let mut changed = Vec::new();
    for (id, goal) in field_goals(&crowd) {
        let passes = fields.passes(goal);
        let target = crowd.targets.get_mut(Some(id));
        changed
            .extend(target.is_some_and(|target| std::mem::replace(&mut target.passes, passes) != passes).then_some(id));
    }
    for place in crowd.members(&changed, |crowd, place| crowd.signals[place].wish == Vec2::ZERO) {
        crowd.rouse(place);
    }
}
