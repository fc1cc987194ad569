//! An agent as others see it.

use bevy::prelude::*;

/// Empty places before the first agent and after the last, for the widest vector to reach into.
pub(super) const MARGIN: usize = 16;

/// An agent as it ended its last step, in tiles. One that has not taken a step has no radius.
#[derive(Component, Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Body {
    pub at: Vec2,
    pub radius: f32,
    pub mass: f32,
    pub facing: Vec2,
    pub layers: u32,
    pub avoids: u32,
    /// The even number that it shares with those that have its goal, plus one if it has arrived.
    pub party: u32,
    /// Its place in the [`Crowd`](super::Crowd); an empty one if it was not counted.
    pub place: u32,
}

impl Body {
    #[inline(always)]
    pub fn is_counted(&self) -> bool {
        self.radius > 0.0
    }
}

/// How many bodies there are, and the least and the most of their x, y and radius.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub count: usize,
    pub least: Vec4,
    pub most: Vec4,
}

impl Default for Extent {
    fn default() -> Self {
        Self { count: 0, least: Vec4::MAX, most: Vec4::MIN }
    }
}

impl Extent {
    #[inline(always)]
    pub fn of(body: &Body) -> Self {
        // With the mass it is one load.
        let vector = vec4(body.at.x, body.at.y, body.radius, body.mass);
        Self { count: 1, least: vector, most: vector }
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self { count: self.count + other.count, least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

/// Bodies by their places, a field at a time.
#[derive(Default)]
pub(super) struct Columns<Floats = Vec<f32>, Words = Vec<u32>> {
    pub at: [Floats; 2],
    pub radius: Floats,
    pub mass: Floats,
    pub facing: [Floats; 2],
    pub layers: Words,
    pub avoids: Words,
    pub party: Words,
}

// The compiler sees that these slices are of one length, so one bounds check covers them all.
impl Columns {
    #[inline(always)]
    pub fn slices(&self) -> Columns<&[f32], &[u32]> {
        let all = ..self.radius.len();
        Columns {
            at: [&self.at[0][all], &self.at[1][all]],
            radius: &self.radius[all],
            mass: &self.mass[all],
            facing: [&self.facing[0][all], &self.facing[1][all]],
            layers: &self.layers[all],
            avoids: &self.avoids[all],
            party: &self.party[all],
        }
    }

    /// Makes room for bodies up to the place `end`, and returns what puts one in its place.
    #[inline(always)]
    pub fn writer(&mut self, end: usize) -> impl FnMut(&Body) {
        let Self { at: [x, y], radius, mass, facing: [facing_x, facing_y], layers, avoids, party } = self;
        let (x, y, radius, mass) = (sized(x, end), sized(y, end), sized(radius, end), sized(mass, end));
        let (facing_x, facing_y) = (sized(facing_x, end), sized(facing_y, end));
        let (layers, avoids, party) = (sized(layers, end), sized(avoids, end), sized(party, end));
        move |body| {
            let place = body.place as usize;
            (x[place], y[place], radius[place], mass[place]) = (body.at.x, body.at.y, body.radius, body.mass);
            (facing_x[place], facing_y[place]) = body.facing.into();
            (layers[place], avoids[place], party[place]) = (body.layers, body.avoids, body.party);
        }
    }
}

#[inline(always)]
fn sized<T: Clone + Default>(column: &mut Vec<T>, end: usize) -> &mut [T] {
    column.truncate(end);
    column.resize(end + MARGIN, T::default());
    &mut column[..end]
}
