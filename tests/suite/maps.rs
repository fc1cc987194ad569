//! Map and scenario files, and the generator.

use bevy::prelude::*;
use bevy_stampede::{
    maps::{Lakes, LetterMap, MapError, Scenario, ScenarioStep},
    prelude::*,
};
use rand::RngExt;

use crate::harness::{dice, rounds};

const MAP: &str = "type octile\nheight 2\nwidth 3\nmap\n.G@\nSTW\n";
const FIXED: &str = "version 1\n0\tmy maps/a b.map\t3\t2\t0\t0\t1\t0\t1\n1\tmy maps/a b.map\t3\t2\t0\t0\t2\t1\t0\n";
const PATCHES: &str = "type patch\npatches 1\npatch 0\nheight 1\nwidth 2\nmap\n@.\n";
const CHANGING: &str =
    "version 2\nheight 2\nwidth 3\ncost 1 octile\npatch a.patch\ncommands\nP 0 0 1 1\nQ 0 0 0 2 1 -1\n";

fn scenario(text: &str) -> Result<Scenario, MapError> {
    Scenario::parse(text, |_| MAP.parse(), |_| Scenario::parse_patches(PATCHES))
}

/// A text as other systems and people save it.
fn variants(text: &str) -> [String; 6] {
    let spaced = text.replace('\t', "  ").replace("height ", "Height\t ").replace("version 1", "version 1.0");
    [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        text.replace('\n', " \t\n\n "),
        text.trim_end().into(),
        spaced,
    ]
}

#[test]
fn files_say_the_same_however_they_were_saved() {
    let map: LetterMap = MAP.parse().unwrap();
    assert_eq!((map.size(), map.letter(ivec2(1, 1)), map.letter(ivec2(3, 0))), (ivec2(3, 2), Some(b'T'), None));
    variants(MAP).iter().for_each(|text| assert_eq!(text.parse(), Ok(map.clone()), "{text:?}"));
    variants(PATCHES)
        .iter()
        .for_each(|text| assert_eq!(Scenario::parse_patches(text), Scenario::parse_patches(PATCHES)));

    let query = |goal, length| ScenarioStep::Query { start: IVec2::ZERO, goal, length };
    let fixed = vec![
        ScenarioStep::Paste { patch: 0, at: IVec2::ZERO },
        query(ivec2(1, 0), Some(1.0)),
        query(ivec2(2, 1), None),
    ];
    let changing = vec![ScenarioStep::Paste { patch: 0, at: IVec2::ONE }, query(ivec2(2, 1), None)];
    for (text, steps) in [(FIXED, fixed), (CHANGING, changing)] {
        variants(text).iter().for_each(|text| assert_eq!(scenario(text).unwrap().steps, steps, "{text:?}"));
    }
}

#[test]
fn a_broken_file_is_refused_with_its_line_and_cause() {
    let map = |from, to| MAP.replace(from, to).parse::<LetterMap>().unwrap_err().to_string();
    assert_eq!(map("STW", "ST"), "line 6: this row has 2 tiles, but the width is 3");
    assert_eq!(map("STW", "S?W"), "line 6: '?' is not one of the map letters .GS@OTW");
    assert_eq!(map("STW", "STW\n\n..."), "line 8: there are more rows than the height of 2");
    assert_eq!(map("height 2", "height 30000"), "line 6: the file ends where row 3 of 30000 should follow");
    assert_eq!(map("width 3", "width 99999999999"), "line 3: the width should be from 1 to 32768, not \"99999999999\"");
    let changing = |from, to| scenario(&CHANGING.replace(from, to)).unwrap_err().to_string();
    assert_eq!(changing("P 0 0", "P 0 7"), "line 7: there is no patch 7");
    assert_eq!(changing("1 1\n", "2 1\n"), "line 7: patch 0 at [2, 1] sticks out of the map");
    assert_eq!(changing("0 2 1", "0 3 1"), "line 8: [3, 1] lies outside the map of 3×2 tiles");
    assert_eq!(changing("1 -1", "1 NaN"), "line 8: the length should be a finite number, not NaN");
    assert_eq!(
        changing("1 octile", "1 anyangle"),
        "line 4: `cost` gives a number and so many kinds, one of them `octile`"
    );
    assert_eq!(map("octile", "hex"), "line 1: the type should be `octile`, not \"hex\"");
    let with_line = |line: &str| scenario(&format!("{FIXED}{line}")).unwrap_err().to_string();
    assert_eq!(
        with_line("0 c.map 3 2 0 0 1 0 1"),
        "line 4: this query is for \"c.map\", but the first is for \"my maps/a b.map\""
    );
    assert_eq!(with_line("0 my maps/a b.map 4 2 0 0 1 0 1"), "line 4: this query is for a map of 4×2 tiles, not 3×2");
    assert!(LetterMap::read("no/such.map").unwrap_err().to_string().starts_with("no/such.map: "));
}

#[test]
fn a_scenario_may_give_two_lengths_and_keep_its_patches_in_a_folder() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("scenario");
    std::fs::create_dir_all(folder.join("sub")).unwrap();
    let text =
        CHANGING.replace("1 octile", "2 anyangle octile").replace("a.patch", "sub/a.patch").replace("-1", "2.2 2.4");
    for (name, text) in [("a.scen", &text[..]), ("sub/a.patch", PATCHES), ("a.patch", "not these")] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    let query = ScenarioStep::Query { start: IVec2::ZERO, goal: ivec2(2, 1), length: Some(2.4) };
    assert_eq!(Scenario::read(folder.join("a.scen")).unwrap().steps[1], query);
}

#[test]
fn mangled_files_are_read_or_refused_on_a_line() {
    let (mut dice, mut refused) = (dice(1), 0);
    for round in 0..rounds(20_000) {
        let mut bytes = [MAP, FIXED, PATCHES, CHANGING][round as usize % 4].as_bytes().to_vec();
        for _ in 0..dice.random_range(1..4) {
            let (at, byte) = (
                dice.random_range(0..bytes.len()),
                if dice.random() { dice.random() } else { b"0199-. \n\r"[dice.random_range(0..9)] },
            );
            bytes.splice(at..at + dice.random_range(0..2), std::iter::repeat_n(byte, dice.random_range(0..12) % 11));
        }
        let text = String::from_utf8_lossy(&bytes);
        for error in [text.parse::<LetterMap>().err(), scenario(&text).err(), Scenario::parse_patches(&text).err()]
            .into_iter()
            .flatten()
        {
            assert!(error.line.is_some() && !error.to_string().contains('\n'), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 40_000);
}

#[test]
fn the_generator_gives_the_same_chunks_in_any_order() {
    let mut lakes = Lakes::new(7);
    lakes.forests = true;
    let (mut whole, mut pieces, area) = (NavGrid::default(), NavGrid::default(), IRect::new(-512, -512, 511, 511));
    lakes.generate(&mut whole, area);
    whole.loaded_chunks().for_each(|chunk| lakes.generate_chunk(&mut pieces, chunk));
    let look = |grid: &NavGrid| {
        crate::model::tiles(area).step_by(7).map(|tile| (grid.terrain(tile), grid.is_blocked(tile))).collect::<Vec<_>>()
    };
    let tiles = look(&whole);
    assert_eq!(tiles, look(&pieces));
    assert!(
        [(Terrain::LAND, false), (Terrain::LAND, true), (Terrain::WATER, false)]
            .iter()
            .all(|kind| tiles.contains(kind))
    );
}
