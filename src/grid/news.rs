//! The edits of some stretch of time, laid out for many readers who each care for few of them.

use bevy::math::prelude::*;

use super::{
    Bits, BoxTree, Change, Ground, NavGrid, Revision,
    coords::{CHUNK_SIZE, chunk_of, gap, grown, overlap, points, relative},
};
use crate::{once_map::OnceMap, rules::Mover, table::Table};

/// An opening is no short cut if there was a way round it within so many tiles. Further would
/// spare more searches, and miss greater savings.
const BYPASS: i32 = 5;
/// Nor may that way have cost more than so many times the opened ground. Higher would miss a new road.
const BYPASS_COST: f32 = 1.25;
/// Of more openings than this at once none is examined, and they are merged into so many short cuts.
const MOST_OPENINGS: usize = 256;
/// More changes than this are merged by chunk.
const MOST_CHANGES: usize = 1024;

pub(crate) struct News<'a> {
    grid: &'a NavGrid,
    pub since: Revision,
    pub changes: Vec<Change>,
    tree: BoxTree,
    shortcuts: OnceMap<Mover, Vec<IRect>>,
}

impl NavGrid {
    /// `None` means that anything may have changed.
    pub(crate) fn news_since(&self, since: Revision) -> Option<News<'_>> {
        let mut changes: Vec<_> = self.changes_since(since)?.collect();
        if changes.len() > MOST_CHANGES {
            let mut merged = Table::default();
            for change in changes {
                let number = merged.entry((chunk_of(change.area.min), change.lasting), || change);
                merged[number] = change.merged(merged[number]);
            }
            changes = merged.drain().collect();
        }
        let tree = changes.iter().map(|change| change.area).collect();
        Some(News { grid: self, since, changes, tree, shortcuts: OnceMap::default() })
    }
}

impl News<'_> {
    /// Shows `test` each change that overlaps an area, until it accepts one.
    pub fn any_in(&self, area: IRect, mut test: impl FnMut(&Change) -> bool) -> bool {
        self.tree.any(area, |number| test(&self.changes[number]))
    }

    pub fn openings(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.opened)
    }

    /// The openings that may help a mover who does not pass close by: a breach, but not a felled tree.
    pub fn shortcuts(&self, mover: Mover) -> &[IRect] {
        self.shortcuts.get_or_make(mover, || {
            let (below, above) = mover.extent();
            let mut openings: Vec<_> = self.openings().map(|change| grown(change.area, above, below)).collect();
            if openings.len() > MOST_OPENINGS {
                thin_out(&mut openings, MOST_OPENINGS, |a, b| a.union(b));
                return openings;
            }
            let ground = self.grid.ground(mover);
            merged(openings).into_iter().filter(|area| !had_bypass(&ground, *area)).collect()
        })
    }
}

/// Merges neighbours in a list, until it has at most so many items.
pub(crate) fn thin_out<T: Copy>(items: &mut Vec<T>, most: usize, merge: impl Fn(T, T) -> T) {
    if items.len() > most {
        *items =
            items.chunks(items.len().div_ceil(most)).filter_map(|group| group.iter().copied().reduce(&merge)).collect();
    }
}

/// Joins those that lie close, or each might pass for the way round another.
fn merged(areas: Vec<IRect>) -> Vec<IRect> {
    let mut apart: Vec<IRect> = Vec::new();
    for mut area in areas {
        while let Some(near) = apart.iter().position(|other| gap(*other, area).max_element() <= BYPASS) {
            area = area.union(apart.swap_remove(near));
        }
        apart.push(area);
    }
    apart
}

/// Whether all the tiles round an area are joined without it, by ground that is about as cheap.
fn had_bypass(ground: &Ground, area: IRect) -> bool {
    let window = grown(area, BYPASS, BYPASS);
    let has_link =
        |(_, slot)| ground.link_edges_at(slot).any(|edge| area.contains(edge.from) || area.contains(edge.to));
    if window.size().max_element() >= CHUNK_SIZE || ground.chunks_under(area).into_iter().any(has_link) {
        return false;
    }
    let limit = points(area).filter_map(|tile| ground.cost(tile)).fold(f32::INFINITY, f32::min) * BYPASS_COST;
    let (mut open, mut cheap) = (Bits::EMPTY, Bits::EMPTY);
    for (chunk, slot) in ground.chunks_under(window) {
        let (board, part) = (ground.board(slot), overlap(window, super::tiles_of(chunk)));
        for tile in part.into_iter().flat_map(points).filter(|tile| board.is_open(*tile) && !area.contains(*tile)) {
            open.insert(tile - window.min);
            if board.cost(tile) <= limit {
                cheap.insert(tile - window.min);
            }
        }
    }
    let ring = Bits::rect(relative(grown(area, 1, 1), window.min));
    let Some(seed) = (ring & cheap).tiles().next().map(Bits::single) else {
        return limit == f32::INFINITY || (ring & open).is_empty();
    };
    [open, cheap].iter().all(|tiles| (ring & *tiles & !tiles.flood(&seed, ground.moves)).is_empty())
}
