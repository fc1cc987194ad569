//! The nearest tiles of some kind to a place.

use bevy::math::prelude::*;

use super::{
    Bits, NavGrid, Slot,
    coords::{bounded, gap, grown, single, tiles_of},
};
use crate::rules::Mover;

impl NavGrid {
    /// The open tile nearest to `tile` in a straight line, if one lies within `radius` tiles.
    pub fn nearest_open(&self, mover: Mover, tile: IVec2, radius: u32) -> Option<IVec2> {
        let ground = self.ground(mover);
        let (_, tiles) = self.nearest(single(tile), radius, |_, slot| ground.board(slot).open())?;
        tiles.first().copied()
    }

    /// The least squared distance from `place` to a tile among `candidates`, with all the tiles at
    /// that distance. Looks outward, so the cost follows that distance.
    pub(super) fn nearest(
        &self,
        place: IRect,
        radius: u32,
        mut candidates: impl FnMut(IVec2, Slot) -> Bits,
    ) -> Option<(i64, Vec<IVec2>)> {
        let place = bounded(place);
        let squared = |area: IRect| gap(place, area).as_i64vec2().length_squared();
        let radius = i64::from(radius.min(1 << 25));
        let (mut best, mut tiles) = (radius * radius, Vec::new());
        let (mut searched, mut reach) = (-1, 4);
        while searched < best {
            let mut ring = self.chunks.under(grown(place, reach, reach));
            let limit = i64::from(reach).pow(2);
            ring.retain(|(coord, _)| (searched + 1..=limit).contains(&squared(tiles_of(*coord))));
            ring.sort_by_key(|(coord, _)| squared(tiles_of(*coord)));
            for (coord, slot) in ring {
                if squared(tiles_of(coord)) > best {
                    break;
                }
                for tile in candidates(coord, slot).tiles().map(|offset| tiles_of(coord).min + offset) {
                    let distance = squared(single(tile));
                    if distance < best {
                        best = distance;
                        tiles.clear();
                    }
                    if distance == best {
                        tiles.push(tile);
                    }
                }
            }
            (searched, reach) = (limit, reach * 4);
        }
        (!tiles.is_empty()).then_some((best, tiles))
    }
}
