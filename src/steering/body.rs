//! An agent as others see it.

use std::slice::ChunksMut;

use bevy::prelude::*;

/// Empty places before the first agent and after the last, for the widest vector to reach into.
pub(super) const MARGIN: usize = 16;

/// An agent as it ended its last step, in tiles. One that has not taken a step has no radius.
#[derive(Component, Clone, Copy, Default)]
// Scenes and clones leave it out, and get a fresh one with their `Agent`.
#[component(clone_behavior = Ignore)]
#[repr(C)]
pub(super) struct Body {
    pub at: Vec2,
    pub radius: f32,
    pub mass: f32,
    pub facing: Vec2,
    pub layers: u32,
    pub avoids: u32,
    /// The even number that it shares with those that have its goal, plus one if it has arrived.
    pub arrival_group: u32,
    /// Its number in the [`Crowd`](super::Crowd), counted from 1; 0 if it has none yet.
    pub number: u32,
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
    pub arrival_group: Words,
}

impl Columns {
    /// The compiler sees that these are of one length, so one bounds check covers them all.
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
            arrival_group: &self.arrival_group[all],
        }
    }

    /// Makes room for so many bodies, and returns their places in batches.
    pub fn batches(&mut self, count: usize, size: usize) -> Vec<Columns<&mut [f32], &mut [u32]>> {
        fn split<T: Clone + Default>(column: &mut Vec<T>, count: usize, size: usize) -> ChunksMut<'_, T> {
            column.truncate(MARGIN + count);
            column.resize(MARGIN + count + MARGIN, T::default());
            column[MARGIN..][..count].chunks_mut(size)
        }
        let Self { at: [x, y], radius, mass, facing: [facing_x, facing_y], layers, avoids, arrival_group } = self;
        let mut floats = [x, y, radius, mass, facing_x, facing_y].map(|column| split(column, count, size));
        let mut words = [layers, avoids, arrival_group].map(|column| split(column, count, size));
        let batch = |_| {
            let [x, y, radius, mass, facing_x, facing_y] =
                floats.each_mut().map(|column| column.next().unwrap_or_default());
            let [layers, avoids, arrival_group] = words.each_mut().map(|column| column.next().unwrap_or_default());
            Columns { at: [x, y], radius, mass, facing: [facing_x, facing_y], layers, avoids, arrival_group }
        };
        (0..count.div_ceil(size)).map(batch).collect()
    }
}

impl Columns<&mut [f32], &mut [u32]> {
    #[inline(always)]
    pub fn fill<'a>(&mut self, body_at: impl Fn(usize) -> &'a Body) {
        let Self { at: [x, y], radius, mass, facing: [facing_x, facing_y], layers, avoids, arrival_group } = self;
        let all = ..x.len();
        let (y, radius, mass, facing_x, facing_y) =
            (&mut y[all], &mut radius[all], &mut mass[all], &mut facing_x[all], &mut facing_y[all]);
        let (layers, avoids, arrival_group) = (&mut layers[all], &mut avoids[all], &mut arrival_group[all]);
        for (place, x) in x.iter_mut().enumerate() {
            let body = body_at(place);
            (*x, y[place], radius[place], mass[place]) = (body.at.x, body.at.y, body.radius, body.mass);
            (facing_x[place], facing_y[place]) = body.facing.into();
            (layers[place], avoids[place], arrival_group[place]) = (body.layers, body.avoids, body.arrival_group);
        }
    }
}
