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
        let beside = |name: &str| path.with_file_name(name.rsplit(['/', '\\']).next().unwrap_or(name));
        let map = |name: &str| {
            LetterMap::read(
                Some(path.with_extension("")).filter(|map| map != path && map.is_file()).unwrap_or(beside(name)),
            )
        };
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

fn fixed(mut lines: Lines, map: impl FnOnce(&str) -> Result<LetterMap, MapError>) -> Result<Scenario, MapError> {
    const FORM: &str = "a query is: bucket, map, width, height, start x y, goal x y, length";
    let first: Vec<_> = lines.clone().expect("a query")?.split_whitespace().collect();
    // The map's name may hold spaces.
    let Some(name) = first.get(1..first.len().saturating_sub(7)).filter(|name| !name.is_empty()) else {
        lines.next();
        return Err(lines.error(FORM));
    };
    let map = map(&name.join(" "))?;
    let mut steps = vec![ScenarioStep::Paste { patch: 0, at: IVec2::ZERO }];
    while let Some(line) = lines.next() {
        let words: Vec<_> = line.split_whitespace().collect();
        let [_, _, .., _, _, a, b, c, d, length] = words[..] else { return Err(lines.error(FORM)) };
        steps.push(query(&lines, map.size(), [a, b, c, d, length])?);
    }
    Ok(Scenario { size: map.size(), patches: vec![map], steps })
}

fn changing(
    mut lines: Lines,
    patches: impl FnOnce(&str) -> Result<Vec<LetterMap>, MapError>,
) -> Result<Scenario, MapError> {
    let (mut width, mut height, mut name) = (None, None, None);
    loop {
        match lines.setting("`commands`")? {
            (key, value) if key == "width" => width = Some(side(&lines, value, "the width")?),
            (key, value) if key == "height" => height = Some(side(&lines, value, "the height")?),
            (key, value) if key == "patch" => name = Some(value),
            (key, value) if key == "cost" && value.split_whitespace().eq(["1", "octile"]) => {}
            (key, "") if key == "commands" => break,
            (key, _) => {
                return Err(lines.error(format!(
                    "expected `height`, `width`, `cost 1 octile`, `patch` or `commands`, not {}",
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
            ["Q" | "q", _, a, b, c, d, length] => query(&lines, size, [a, b, c, d, length])?,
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
