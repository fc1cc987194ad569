//! Moving AI `.scen` files (version 1), and dynamic ones with their patch files (version 2).

use std::path::Path;

use bevy::math::prelude::*;

use super::{
    LetterMap,
    letters::side,
    lines::{Lines, MapError, parse_file, quoted},
};

/// Queries on a map, and perhaps edits between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// The map's width and height. It starts all open.
    pub size: IVec2,
    /// What the steps paste onto it. In a version 1 scenario, the whole map.
    pub patches: Vec<LetterMap>,
    /// What to do, in order.
    pub steps: Vec<ScenarioStep>,
}

/// One line of a [`Scenario`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScenarioStep {
    /// Edits the map.
    Paste {
        /// A place in [`Scenario::patches`].
        patch: usize,
        /// Where its first tile goes.
        at: IVec2,
    },
    /// Asks for a route.
    Query {
        /// Where it begins.
        start: IVec2,
        /// Where it ends.
        goal: IVec2,
        /// The optimal length for 8-way moves that cut no corner; `None` if there is no route.
        length: Option<f64>,
    },
}

impl Scenario {
    /// Reads a scenario, and the file beside it that it needs: for version 1 the map of the same
    /// name less `.scen`, or else the map that its lines name; for version 2 its patch file.
    ///
    /// # Errors
    /// If a file cannot be read or is broken.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, MapError> {
        let path = path.as_ref();
        // A published scenario names its map's folder in the collection, and mostly lies beside the map all the same.
        let beside = |name: &str| {
            let as_named = path.with_file_name(name.replace('\\', "/"));
            if as_named.is_file() { as_named } else { path.with_file_name(file_name(name)) }
        };
        let namesake = Some(path.with_extension("")).filter(|map| map != path && map.is_file());
        let map = |name: &str| LetterMap::read(namesake.unwrap_or_else(|| beside(name)));
        parse_file(path, |text| Self::parse(text, map, |name| parse_file(&beside(name), Self::parse_patches)))
    }

    /// Parses a scenario's text. It gets the map or the patches that it names from the closures.
    ///
    /// # Errors
    /// If the text is broken, or a closure fails.
    pub fn parse(
        text: &str,
        map: impl FnOnce(&str) -> Result<LetterMap, MapError>,
        patches: impl FnOnce(&str) -> Result<Vec<LetterMap>, MapError>,
    ) -> Result<Self, MapError> {
        let mut lines = Lines::new(text);
        match lines.setting("`version`")? {
            (key, "1" | "1.0") if key == "version" => fixed(lines, map),
            (key, "2" | "2.0") if key == "version" => changing(lines, patches),
            _ => Err(lines.error("a scenario starts with `version 1` or `version 2`")),
        }
    }

    /// Parses the text of a patch file.
    ///
    /// # Errors
    /// If it is broken.
    pub fn parse_patches(text: &str) -> Result<Vec<LetterMap>, MapError> {
        let (mut lines, mut patches, mut promised) = (Lines::new(text), Vec::new(), 0);
        while patches.len() < promised || lines.clone().next().is_some() {
            match lines.setting(&format!("`patch {}`", patches.len()))? {
                (key, _) if key == "type" => {}
                (key, count) if key == "patches" => promised = lines.number(count, "the number of patches")?,
                (key, number) if key == "patch" && number.parse() == Ok(patches.len()) => {
                    patches.push(LetterMap::parse_next(&mut lines)?)
                }
                _ => return Err(lines.error(format!("expected `patch {}`", patches.len()))),
            }
        }
        Ok(patches)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn fixed(mut lines: Lines, map: impl FnOnce(&str) -> Result<LetterMap, MapError>) -> Result<Scenario, MapError> {
    let mut first = lines.clone();
    let line = first.expect("a query")?;
    let (name, ..) = fixed_query(&first, line)?;
    let map = map(&name)?;
    let mut steps = vec![ScenarioStep::Paste { patch: 0, at: IVec2::ZERO }];
    while let Some(line) = lines.next() {
        let (other, size, words) = fixed_query(&lines, line)?;
        if other != name {
            return Err(lines.error(format!(
                "this query is for {}, but the first is for {}",
                quoted(&other),
                quoted(&name)
            )));
        }
        if size != map.size() {
            let IVec2 { x, y } = map.size();
            return Err(lines.error(format!("this query is for a map of {}×{} tiles, not {x}×{y}", size.x, size.y)));
        }
        steps.push(query(&lines, size, words)?);
    }
    Ok(Scenario { size: map.size(), patches: vec![map], steps })
}

/// The name and the size of a line's map, and the words after them.
fn fixed_query<'a>(lines: &Lines, line: &'a str) -> Result<(String, IVec2, [&'a str; 5]), MapError> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        // The name may hold spaces.
        [_, ref name @ .., width, height, a, b, c, d, length] if !name.is_empty() => {
            let size = ivec2(side(lines, width, "the width")?, side(lines, height, "the height")?);
            Ok((name.join(" "), size, [a, b, c, d, length]))
        }
        _ => Err(lines.error("a query is: bucket, map, width, height, start x y, goal x y, length")),
    }
}

/// From a header such as `2 anyangle octile`: how many lengths a query has, and which is the octile one.
fn octile_column(lines: &Lines, header: &str) -> Result<(usize, usize), MapError> {
    let mut words = header.split_whitespace();
    let count = lines.number(words.next().unwrap_or_default(), "the number of costs")?;
    let column = words.clone().position(|kind| kind.eq_ignore_ascii_case("octile")).filter(|_| words.count() == count);
    column
        .map(|column| (count, column))
        .ok_or_else(|| lines.error("`cost` gives a number and so many kinds, one of them `octile`"))
}

fn changing(
    mut lines: Lines,
    patches: impl FnOnce(&str) -> Result<Vec<LetterMap>, MapError>,
) -> Result<Scenario, MapError> {
    let (mut width, mut height, mut name) = (None, None, None);
    let (mut columns, mut octile) = (1, 0);
    loop {
        match lines.setting("`commands`")? {
            (key, value) if key == "width" => width = Some(side(&lines, value, "the width")?),
            (key, value) if key == "height" => height = Some(side(&lines, value, "the height")?),
            (key, value) if key == "patch" => name = Some(value),
            (key, value) if key == "cost" => (columns, octile) = octile_column(&lines, value)?,
            (key, "") if key == "commands" => break,
            (key, _) => {
                return Err(lines.error(format!(
                    "expected `height`, `width`, `cost`, `patch` or `commands`, not {}",
                    quoted(&key)
                )));
            }
        }
    }
    let (Some(width), Some(height), Some(name)) = (width, height, name) else {
        return Err(lines.error("`height`, `width` and `patch` must come before `commands`"));
    };
    let (size, patches, mut steps) = (ivec2(width, height), patches(name)?, Vec::new());
    while let Some(line) = lines.next() {
        steps.push(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Q" | "q", _, a, b, c, d, ref lengths @ ..] if lengths.len() == columns => {
                query(&lines, size, [a, b, c, d, lengths[octile]])?
            }
            ["P" | "p", _, patch, x, y] => {
                let (patch, at): (usize, _) = (lines.number(patch, "the patch")?, tile(&lines, size, x, y)?);
                let letters = patches.get(patch).ok_or_else(|| lines.error(format!("there is no patch {patch}")))?;
                if (at + letters.size()).cmpgt(size).any() {
                    return Err(lines.error(format!("patch {patch} at {at} sticks out of the map")));
                }
                ScenarioStep::Paste { patch, at }
            }
            _ => return Err(lines.error("a command is `P bucket patch x y` or `Q bucket x y x y length`")),
        });
    }
    Ok(Scenario { size, patches, steps })
}

fn query(lines: &Lines, size: IVec2, [a, b, c, d, length]: [&str; 5]) -> Result<ScenarioStep, MapError> {
    let (start, goal) = (tile(lines, size, a, b)?, tile(lines, size, c, d)?);
    let length: f64 = lines.number(length, "the length")?;
    if !length.is_finite() {
        return Err(lines.error(format!("the length should be a finite number, not {length}")));
    }
    // Version 1 writes "no route" as 0, and version 2 as -1.
    Ok(ScenarioStep::Query {
        start,
        goal,
        length: (length > 0.0 || (length == 0.0 && start == goal)).then_some(length),
    })
}

fn tile(lines: &Lines, size: IVec2, x: &str, y: &str) -> Result<IVec2, MapError> {
    let tile = ivec2(lines.number(x, "x")?, lines.number(y, "y")?);
    let inside = tile.cmpge(IVec2::ZERO).all() && tile.cmplt(size).all();
    inside
        .then_some(tile)
        .ok_or_else(|| lines.error(format!("{tile} lies outside the map of {}×{} tiles", size.x, size.y)))
}
