//! Traces the lines where influence changes sign, by marching squares.

use std::collections::BTreeMap;

use bevy::math::prelude::*;

use super::Field;
use crate::{
    grid::{
        chunk_of,
        coords::{cell, chunks_over, overlap, points},
        tiles_of,
    },
    hash::Set,
};

/// The corners of a square of four tile centres, anticlockwise.
const CORNERS: [IVec2; 4] = [ivec2(0, 0), ivec2(1, 0), ivec2(1, 1), ivec2(0, 1)];

/// Names the gap between two neighbouring tiles by the sum of their coordinates.
type Gap = [i32; 2];

struct Segment {
    to: Gap,
    ends: [Vec2; 2],
}

pub(super) fn trace(field: &Field, area: IRect) -> Vec<Vec<Vec2>> {
    let squares = IRect { min: area.min, max: area.max - 1 };
    let mut segments = BTreeMap::new();
    for chunk in points(chunks_over(squares)) {
        let values = field.chunk(chunk);
        let value = |tile: IVec2| if chunk_of(tile) == chunk { values[cell(tile)] } else { field.tile(tile) };
        for square in overlap(squares, tiles_of(chunk)).into_iter().flat_map(points) {
            let values = CORNERS.map(|corner| value(square + corner));
            // Ground that nobody holds borders no side.
            if values.iter().any(|&value| value > 0.0) && values.iter().any(|&value| value < 0.0) {
                cut(square, values, &mut segments);
            }
        }
    }
    join(segments)
}

/// Cuts each run of positive corners off a square.
fn cut(square: IVec2, values: [f32; 4], segments: &mut BTreeMap<Gap, Segment>) {
    let positive = |corner: usize| values[corner % 4] > 0.0;
    let crossing = |corner: usize| {
        let (a, b) = (corner % 4, (corner + 1) % 4);
        let (from, to) = (square + CORNERS[a], square + CORNERS[b]);
        ((from + to).to_array(), from.as_vec2() + 0.5 + (to - from).as_vec2() * (values[a] / (values[a] - values[b])))
    };
    for leaving in (4..8).filter(|&corner| positive(corner) && !positive(corner + 1)) {
        if let Some(entering) = (leaving - 3..leaving).rfind(|&corner| !positive(corner)) {
            let ((from, start), (to, end)) = (crossing(leaving), crossing(entering));
            segments.insert(from, Segment { to, ends: [start, end] });
        }
    }
}

fn join(mut segments: BTreeMap<Gap, Segment>) -> Vec<Vec<Vec2>> {
    let continued: Set<Gap> = segments.values().map(|segment| segment.to).collect();
    // Open lines are followed from their first segment. What is left after them are loops.
    let (middles, firsts): (Vec<Gap>, Vec<Gap>) = segments.keys().partition(|gap| continued.contains(*gap));
    let follow = |first: Gap| {
        let mut line = vec![segments.get(&first)?.ends[0]];
        let mut gap = first;
        while let Some(segment) = segments.remove(&gap) {
            gap = segment.to;
            line.push(if gap == first { line[0] } else { segment.ends[1] });
        }
        Some(line)
    };
    firsts.into_iter().chain(middles).filter_map(follow).collect()
}
