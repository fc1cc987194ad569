//! The chunks that sweeps cover to refine an abstract route.

use bevy::math::prelude::*;

use crate::{
    grid::{
        CHUNK_SIZE, Ground, chunk_of,
        coords::{chunks_over, grown, points, single},
    },
    hash::Set,
    hierarchy::Waypoint,
};

/// On a route of so few waypoints one detour counts for much. It gets all the chunks within
/// `MARGIN` tiles of them. More of either finds shorter routes, and sweeps more.
const FEW_WAYPOINTS: usize = 18;
const MARGIN: i32 = CHUNK_SIZE / 2;
/// The same for the ends of any route, whose best way out may cross a border and come back.
const END_MARGIN: i32 = 3;

/// The abstract route's way through one chunk.
pub(super) struct Stage {
    pub entry: IVec2,
    /// Where it enters the chunk after this one, and the cost from `entry` to there.
    pub next: IVec2,
    pub cost: f32,
}

#[derive(Default)]
pub(super) struct Corridor {
    /// Each is swept once, the last first, until it offers a way as good as the abstract route's.
    /// So the refined route is never the dearer of the two.
    pub stages: Vec<Stage>,
    /// These are swept whenever a neighbour offers them a gain.
    pub free: Set<IVec2>,
}

impl Corridor {
    pub fn clear(&mut self) {
        self.stages.clear();
        self.free.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.free.is_empty()
    }

    /// `ends` are the chunks that the start and the goal were joined to.
    pub fn follow(&mut self, ground: &Ground, route: &[Waypoint], ends: impl Iterator<Item = IVec2>) {
        self.clear();
        self.free.extend(ends);
        let near =
            |margin| move |waypoint: &Waypoint| points(chunks_over(grown(single(waypoint.tile), margin, margin)));
        if route.len() <= FEW_WAYPOINTS {
            self.free.extend(route.iter().flat_map(near(MARGIN)));
            return;
        }
        self.free.extend([&route[0], &route[route.len() - 1]].into_iter().flat_map(near(END_MARGIN)));
        let entries = || route.chunk_by(|a, b| chunk_of(a.tile) == chunk_of(b.tile)).map(|stage| stage[0]);
        // A link within a chunk carries a distance only from one visit to the next.
        let has_inner_link = |chunk: &IVec2| {
            ground.link_edges_at(ground.slot(*chunk)).any(|edge| chunk_of(edge.from) == chunk_of(edge.to))
        };
        if ground.link_count() > 0 {
            self.free.extend(entries().map(|entry| chunk_of(entry.tile)).filter(has_inner_link));
        }
        let stages = entries().zip(entries().skip(1)).filter(|(entry, _)| !self.free.contains(&chunk_of(entry.tile)));
        self.stages.extend(stages.map(|(entry, next)| Stage {
            entry: entry.tile,
            next: next.tile,
            cost: entry.rest - next.rest,
        }));
    }
}
