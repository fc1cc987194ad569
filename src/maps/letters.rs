//! Moving AI `.map` files.

use std::{path::Path, str::FromStr};

use bevy::math::prelude::*;

use super::lines::{Lines, MapError, parse_file, quoted};
use crate::{
    grid::{
        NavGrid,
        coords::{bounded_point, points},
    },
    rules::Terrain,
};

/// A rectangle of tiles with a letter each. x is the column, and y the row from the top.
///
/// `.`, `G` and `S` are open; `@`, `O`, `T` and `W` are closed.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::{maps::LetterMap, prelude::*};
/// let map: LetterMap = "type octile\nheight 2\nwidth 3\nmap\n..@\n.W.\n".parse()?;
/// let mut grid = NavGrid::default();
/// map.paste(&mut grid, IVec2::ZERO, LetterMap::land_or_water);
/// assert_eq!(grid.terrain(ivec2(2, 0)), Terrain::WATER);
/// # Ok::<(), bevy_stampede::maps::MapError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LetterMap {
    size: IVec2,
    letters: Vec<u8>,
}

impl LetterMap {
    /// The greatest width or height.
    pub const MAX_SIDE: i32 = 32_768;
    /// The letters that a map may hold.
    pub const LETTERS: &str = ".GS@OTW";

    /// Reads a `.map` file.
    ///
    /// # Errors
    /// If it cannot be read or is broken.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, MapError> {
        parse_file(path.as_ref(), str::parse)
    }

    /// The usual meaning of a letter: land if it is open, and otherwise water.
    pub fn land_or_water(letter: u8) -> Terrain {
        if matches!(letter, b'.' | b'G' | b'S') { Terrain::LAND } else { Terrain::WATER }
    }

    /// Its width and height.
    pub fn size(&self) -> IVec2 {
        self.size
    }

    /// The letter on a tile, if that lies within the map.
    #[inline]
    pub fn letter(&self, tile: IVec2) -> Option<u8> {
        let inside = tile.as_uvec2().cmplt(self.size.as_uvec2()).all();
        inside.then(|| self.letters[(tile.y * self.size.x + tile.x) as usize])
    }

    /// Every tile with its letter, row by row.
    pub fn tiles(&self) -> impl Iterator<Item = (IVec2, u8)> {
        points(IRect { min: IVec2::ZERO, max: self.size - 1 }).zip(self.letters.iter().copied())
    }

    /// Sets the grid's terrain from the map, with the map's first tile on `at`.
    pub fn paste(&self, grid: &mut NavGrid, at: IVec2, terrain: impl Fn(u8) -> Terrain) {
        let at = bounded_point(at);
        let kinds: [Terrain; 128] = std::array::from_fn(|letter| match letter as u8 {
            letter if Self::LETTERS.as_bytes().contains(&letter) => terrain(letter),
            _ => Terrain::VOID,
        });
        grid.fill_with(IRect { min: at, max: at + self.size - 1 }, |tile| {
            kinds[usize::from(self.letter(tile - at).unwrap_or(0) & 127)]
        });
    }

    /// Reads a header and the rows after it.
    pub(super) fn parse_next(lines: &mut Lines) -> Result<Self, MapError> {
        let (mut width, mut height) = (None, None);
        loop {
            match lines.setting("`map`")? {
                (key, value) if key == "type" && value.eq_ignore_ascii_case("octile") => {}
                (key, value) if key == "type" => {
                    return Err(lines.error(format!("the type should be `octile`, not {}", quoted(value))));
                }
                (key, value) if key == "width" => width = Some(side(lines, value, "the width")?),
                (key, value) if key == "height" => height = Some(side(lines, value, "the height")?),
                (key, "") if key == "map" => break,
                (key, _) => {
                    return Err(
                        lines.error(format!("expected `type`, `height`, `width` or `map`, not {}", quoted(&key)))
                    );
                }
            }
        }
        let size =
            IVec2::from(width.zip(height).ok_or_else(|| lines.error("`height` and `width` must come before `map`"))?);
        let known: [bool; 256] = std::array::from_fn(|byte| Self::LETTERS.as_bytes().contains(&(byte as u8)));
        // Grows with the rows that are there, and not with what the header claims.
        let mut letters = Vec::new();
        for y in 1..=size.y {
            let (row, before) = (lines.expect(&format!("row {y} of {}", size.y))?, letters.len());
            if row.bytes().fold(true, |all, byte| all & known[usize::from(byte)]) {
                letters.extend_from_slice(row.as_bytes());
            } else if let Some(stray) =
                row.chars().find(|letter| !letter.is_whitespace() && !Self::LETTERS.contains(*letter))
            {
                return Err(lines.error(format!("{stray:?} is not one of the map letters {}", Self::LETTERS)));
            } else {
                letters.extend(row.split_whitespace().flat_map(str::bytes));
            }
            if letters.len() - before != size.x as usize {
                return Err(lines.error(format!(
                    "this row has {} tiles, but the width is {}",
                    letters.len() - before,
                    size.x
                )));
            }
        }
        Ok(Self { size, letters })
    }
}

/// A width or a height.
pub(super) fn side(lines: &Lines, word: &str, what: &str) -> Result<i32, MapError> {
    let side = word.parse().ok().filter(|side| (1..=LetterMap::MAX_SIDE).contains(side));
    side.ok_or_else(|| lines.error(format!("{what} should be from 1 to {}, not {}", LetterMap::MAX_SIDE, quoted(word))))
}

impl FromStr for LetterMap {
    type Err = MapError;

    fn from_str(text: &str) -> Result<Self, MapError> {
        let mut lines = Lines::new(text);
        let map = Self::parse_next(&mut lines)?;
        match lines.next() {
            Some(_) => Err(lines.error(format!("there are more rows than the height of {}", map.size.y))),
            None => Ok(map),
        }
    }
}
