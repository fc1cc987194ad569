//! Where agents are going, in true positions. All that have one destination share one target.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bevy::{ecs::entity::Entity, math::prelude::*};
use smallvec::SmallVec;

use super::Point;
use crate::{
    grid::{
        BoxTree, Revision,
        coords::{grown, single},
    },
    hash::Map,
    memory::estimate,
    requests::Topic,
    rules::Mover,
    search::{Destination, Goal, Place},
    steering::Arrival,
};

/// One place of a destination, or a part of one: a rectangle, which may be a point. In tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The number of its place.
    pub place: u32,
    pub center: Point,
    pub half: Vec2,
    /// For an obstacle or an agent, which can only be touched: how far it reaches past the rectangle.
    pub rim: Option<f32>,
    pub velocity: Vec2,
}

impl Shape {
    /// From a point to the nearest of the rectangle.
    #[inline]
    pub fn offset_from(&self, at: Point) -> Vec2 {
        let offset = self.center - at;
        offset - offset.clamp(-self.half, self.half)
    }
}

/// What tells one target from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TargetKey {
    /// The bits of a destination.
    Places(Arc<[u64]>),
    /// The entity of a `FlowGoal`.
    Field(Entity),
}

impl TargetKey {
    pub fn of(destination: &Destination) -> Self {
        let bits = |point: Vec2| (u64::from(point.x.to_bits()) << 32) | u64::from(point.y.to_bits());
        let places = destination.places.iter().flat_map(|place| match *place {
            Place::Point(point) => [0, bits(point), 0],
            Place::Area(area) => [1, bits(area.min), bits(area.max)],
            Place::Entity(entity) => [2, entity.to_bits(), 0],
            Place::Nowhere => [3, 0, 0],
        });
        Self::Places(places.chain([destination.radius.to_bits().into()]).collect())
    }
}

pub struct Target {
    pub key: TargetKey,
    /// Unlike its id, this is never given to another.
    serial: u64,
    pub destination: Destination,
    /// In the order of their places. Those that are gone have none.
    pub shapes: SmallVec<[Shape; 1]>,
    /// If they are many: a tree over them; and their tiles for each mover, with whether any have been lost since.
    tree: OnceLock<BoxTree>,
    pub goals: Vec<(Mover, Goal, bool)>,
    /// If its places are many and only edits of the grid move them: the time since they were last looked up.
    pub anchored_for: Option<f32>,
    /// How near to a shape is near enough, in tiles.
    pub radius: f32,
    /// Changes when a shape comes or gets to another tile, and when the last goes.
    pub version: u32,
    /// Changes when one is put somewhere else at once, and has not gone there.
    pub jumps: u32,
    /// How many agents have it, and the most that have had it at once.
    members: u32,
    pub peak: u32,
    /// The sum of the squared radii of those that have arrived, and of those in reach. It is exact, so the order of
    /// arrival plays no part.
    arrived: [u64; 2],
    /// About how far back along the way the crowd at it reaches.
    pub depth: f32,
    /// How many have left it after they had arrived.
    pub departures: u32,
    /// When one last arrived, set off again or left.
    pub stirred: Duration,
}

impl Target {
    /// The part of the ground that a crowd at rest covers.
    const PACKING: f32 = 0.7;
    /// What is left of its [depth](Self::depth) after each stir, so that this follows a crowd that shrinks.
    const FADING: f32 = 0.98;
    const AREA_UNITS: f32 = 4096.0;
    /// So many shapes are as quick to go through as to look up.
    const FEW: usize = 16;

    pub fn nearest(&self, at: Point) -> Option<&Shape> {
        if !self.has_many() {
            return nearest(&self.shapes, at);
        }
        let distance = |number: usize| self.shapes[number].offset_from(at).length().into();
        self.tree().least(single(at.tile()), 0.0, distance).map(|(_, number)| &self.shapes[number])
    }

    pub fn has_many(&self) -> bool {
        self.shapes.len() > Self::FEW
    }

    /// Takes the shapes as they are now. With `is_another`, one has come or got to another tile.
    pub fn set_shapes(&mut self, shapes: SmallVec<[Shape; 1]>, is_another: bool) {
        if is_another {
            (self.tree, self.goals, self.version) = (OnceLock::new(), Vec::new(), self.version.wrapping_add(1));
        } else if shapes.len() < self.shapes.len() {
            let mut kept = shapes.iter().peekable();
            let is_kept = self.shapes.iter().map(|old| kept.next_if(|new| new.place == old.place).is_some());
            self.tree =
                self.tree.take().and_then(|tree| tree.thinned(is_kept)).map_or_else(OnceLock::new, OnceLock::from);
            self.goals.iter_mut().for_each(|(.., has_lost)| *has_lost = true);
        }
        self.shapes = shapes;
    }

    /// What requests for it have in common, if more than one agent has it.
    pub fn topic(&self) -> Option<Topic> {
        (self.members > 1).then_some((self.serial, self.version))
    }

    /// Whether a shape lies near an area. It must [have many](Self::has_many).
    pub fn is_near(&self, area: IRect) -> bool {
        self.tree().any(area, |_| true)
    }

    fn tree(&self) -> &BoxTree {
        let tiles = |it: &Shape| IRect { min: (it.center + -it.half).tile(), max: (it.center + it.half).tile() };
        // A shape may move within its tile, and so may whoever looks for it.
        self.tree.get_or_init(|| self.shapes.iter().map(|shape| grown(tiles(shape), 2, 2)).collect())
    }

    /// The nearest shape of one place.
    pub fn nearest_of(&self, place: u32, at: Point) -> Option<&Shape> {
        let rest = &self.shapes[self.shapes.partition_point(|shape| shape.place < place)..];
        nearest(&rest[..rest.partition_point(|shape| shape.place == place)], at)
    }

    /// The radius of the crowd that has arrived, if it were round.
    pub fn crowd_radius(&self) -> f32 {
        (self.arrived[0] as f32 / Self::AREA_UNITS / Self::PACKING).sqrt()
    }

    /// The ground that those in reach take up.
    pub fn area_taken(&self) -> f32 {
        std::f32::consts::PI * self.arrived[1] as f32 / Self::AREA_UNITS / Self::PACKING
    }

    /// What it would be with all the others of its members there, if they had this radius.
    pub fn full_radius(&self, radius: f32) -> f32 {
        radius * (self.peak.saturating_sub(1) as f32 / Self::PACKING).sqrt()
    }

    /// Whether its members, if they had this radius, would spread along a line of some length and not fill what
    /// is behind it.
    pub fn fits_along(&self, length: f32, radius: f32) -> bool {
        self.peak as f32 * 2.0 * radius <= length
    }

    /// Whether those in reach stand in a line round it, which latecomers should not push in.
    pub fn forms_line(&self, radius: f32) -> bool {
        self.radius > 2.0 * radius && self.fits_along(std::f32::consts::TAU * self.radius, radius)
    }

    /// Notes that one has arrived with so much of its way left, or has set off again or left.
    pub(super) fn stir(&mut self, now: Duration, remaining: f32) {
        self.stirred = now;
        self.depth = remaining.max(self.depth * Self::FADING);
    }

    pub(super) fn count_arrived(&mut self, radius: f32, arrival: Arrival, sign: i64) {
        for sum in &mut self.arrived[..1 + usize::from(arrival == Arrival::There)] {
            *sum = sum.wrapping_add_signed(sign * (radius * radius * Self::AREA_UNITS).ceil() as i64);
        }
    }
}

fn nearest(shapes: &[Shape], at: Point) -> Option<&Shape> {
    let distance = |shape: &Shape| shape.offset_from(at).length_squared().to_bits();
    if let [only] = shapes { Some(only) } else { shapes.iter().min_by_key(|shape| distance(shape)) }
}

/// A target's number. No result depends on it.
pub type TargetId = u32;

#[derive(Default)]
pub struct Targets {
    all: Vec<Option<Target>>,
    free: Vec<TargetId>,
    serials: u64,
    ids: Map<TargetKey, TargetId>,
    /// Those that can move by themselves.
    pub tracked: BTreeSet<TargetId>,
    /// The time since their fields were last marked as in use.
    pub unmarked: Duration,
    /// The grid as it was when they were last tracked.
    pub seen: Revision,
}

impl Targets {
    pub fn memory(&self) -> usize {
        // Each place is held as it was given, as a key, as a shape, and in the tree.
        let places = |id: usize| self.all[id].as_ref().map_or(0, |target| target.shapes.len() * 4 * size_of::<Shape>());
        size_of_val(&*self.all) + estimate(self.all.len(), places)
    }

    pub fn id(&self, key: &TargetKey) -> Option<TargetId> {
        self.ids.get(key).copied()
    }

    #[inline]
    pub fn get(&self, id: Option<TargetId>) -> Option<&Target> {
        self.all.get(id? as usize)?.as_ref()
    }

    pub fn get_mut(&mut self, id: Option<TargetId>) -> Option<&mut Target> {
        self.all.get_mut(id? as usize)?.as_mut()
    }

    /// Adds a member to a target. A new one has no places until `place` has seen it.
    pub fn join(&mut self, key: TargetKey, place: impl FnOnce(&mut Target)) -> TargetId {
        let id = self.id(&key).unwrap_or_else(|| self.add(key, place));
        if let Some(target) = self.get_mut(Some(id)) {
            target.members += 1;
            target.peak = target.peak.max(target.members);
        }
        id
    }

    fn add(&mut self, key: TargetKey, place: impl FnOnce(&mut Target)) -> TargetId {
        self.serials += 1;
        let mut target = Target {
            serial: self.serials,
            anchored_for: None,
            key: key.clone(),
            destination: Destination::default(),
            shapes: SmallVec::new(),
            tree: OnceLock::new(),
            goals: Vec::new(),
            radius: 0.0,
            version: 0,
            jumps: 0,
            members: 0,
            peak: 0,
            arrived: [0; 2],
            depth: 0.0,
            departures: 0,
            stirred: Duration::ZERO,
        };
        place(&mut target);
        let id = self.free.pop().unwrap_or(self.all.len() as TargetId);
        if matches!(key, TargetKey::Field(_)) || target.destination.has_entity() {
            self.tracked.insert(id);
        }
        self.all.resize_with(self.all.len().max(id as usize + 1), || None);
        self.all[id as usize] = Some(target);
        self.ids.insert(key, id);
        id
    }

    pub fn leave(&mut self, id: TargetId) {
        let last = |target: &mut Target| {
            target.members -= 1;
            target.members == 0
        };
        if let Some(target) = self.all[id as usize].take_if(last) {
            self.ids.remove(&target.key);
            self.tracked.remove(&id);
            self.free.push(id);
        }
    }
}
