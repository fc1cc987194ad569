//! Maps from the Tiled editor, as bevy_ecs_tiled loads them.

use std::{fs, path::PathBuf, time::Duration};

use bevy::{
    image::{CompressedImageFormats, ImageLoader},
    prelude::*,
    render::RenderApp,
};
use bevy_ecs_tiled::prelude::*;
use bevy_stampede::prelude::*;

use crate::harness::*;

const SIDE: i32 = 10;

/// A map of 10×10 tiles of ground. Its second layer has the first tiles of `tileset` in a row from the editor's cell (5, 4).
fn map(orientation: &str, cell: UVec2, tileset: &str, tiles: i32) -> String {
    let layer = |id: u32, tile: &dyn Fn(i32) -> i32| {
        let data: Vec<_> = (0..SIDE * SIDE).map(|at| tile(at).to_string()).collect();
        format!(
            r#"<layer id="{id}" name="{id}" width="10" height="10"><data encoding="csv">{}</data></layer>"#,
            data.join(",")
        )
    };
    let (ground, things) = (layer(1, &|_| 1), layer(2, &|at| if (45..45 + tiles).contains(&at) { at - 43 } else { 0 }));
    let (size, floor) = (format!(r#"tilewidth="{}" tileheight="{}""#, cell.x, cell.y), sheet(cell, ""));
    format!(
        r#"<map version="1.10" orientation="{orientation}" width="10" height="10" {size}>
        <tileset firstgid="1" name="floor" {floor}<tileset firstgid="2" name="things" {tileset}{ground}{things}</map>"#
    )
}

/// The rest of a tileset of one image.
fn sheet(UVec2 { x, y }: UVec2, offset: &str) -> String {
    let image = format!(r#"<image source="tile.png" width="{x}" height="{y}"/>"#);
    format!(r#"tilewidth="{x}" tileheight="{y}" tilecount="1" columns="1">{offset}{image}</tileset>"#)
}

/// The tiles that are not land once the map has loaded, with their terrain. The second tileset's tile N is terrain 10 + N.
fn load(name: &str, text: &str, anchor: TilemapAnchor) -> Vec<(IVec2, Terrain)> {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("map.tmx"), text).unwrap();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/island.png"), folder.join("tile.png")).unwrap();

    let mut app = App::new();
    // The tilemap's plugin insists on a render app, though nothing here is drawn.
    app.insert_sub_app(RenderApp, SubApp::new());
    app.add_plugins((AssetPlugin { file_path: folder.display().to_string(), ..default() }, ImagePlugin::default()))
        .init_asset::<Shader>()
        .init_asset::<TextureAtlasLayout>()
        .register_asset_loader(ImageLoader::new(CompressedImageFormats::NONE))
        .add_plugins(TiledPlugin::default())
        .add_observer(
            |made: On<TiledEvent<TilemapCreated>>, tilesets: Query<&TiledTilesetId>, mut commands: Commands| {
                if tilesets.get(made.origin).is_ok_and(|tileset| tileset.0 == 1) {
                    let rule =
                        (0..5).fold(NavTilemap::default(), |rule, tile| rule.with(Terrain(10 + tile), [tile.into()]));
                    commands.entity(made.origin).insert(rule);
                }
            },
        );
    app.remove_sub_app(RenderApp);
    let mut game = Game::in_app(app, default(), default(), default());
    let asset = game.world().resource::<AssetServer>().load("map.tmx");
    game.spawn((TiledMap(asset), anchor, NavTilemap::all(Terrain::LAND)));
    game.run_until(5000, |game| {
        std::thread::sleep(Duration::from_millis(2));
        game.grid().loaded_chunks().next().is_some()
    });
    game.run(2);
    let tiles = crate::model::tiles(IRect::new(-9, -9, 20, 20)).map(|tile| (tile, game.grid().terrain(tile)));
    let (land, others): (Vec<_>, _) =
        tiles.filter(|(_, kind)| *kind != Terrain::VOID).partition(|(_, kind)| *kind == Terrain::LAND);
    assert_eq!(land.len() + others.len(), 100);
    others
}

#[test]
fn a_tall_tile_closes_its_own_cell_under_any_anchor_and_offset() {
    use TilemapAnchor::*;
    let anchors =
        [None, Center, BottomLeft, BottomCenter, BottomRight, CenterLeft, CenterRight, TopLeft, TopCenter, TopRight];
    let kinds = [("orthogonal", uvec2(16, 16), uvec2(16, 32)), ("isometric", uvec2(64, 32), uvec2(64, 96))];
    for (orientation, cell, tall) in kinds {
        for (anchor, offset) in anchors
            .into_iter()
            .flat_map(|anchor| ["", r#"<tileoffset x="-20" y="40"/>"#].map(|offset| (anchor, offset)))
        {
            let closed = load("tall", &map(orientation, cell, &sheet(tall, offset), 1), anchor);
            assert_eq!(closed, [(ivec2(5, 5), Terrain(10))], "{orientation} {anchor:?} {offset}");
        }
    }
}

#[test]
fn a_collection_of_images_is_numbered_as_in_the_editor() {
    let tiles: String = (0..5)
        .map(|id| format!(r#"<tile id="{id}"><image source="tile.png" width="16" height="16"/></tile>"#))
        .collect();
    let tileset = format!(r#"tilewidth="16" tileheight="16" tilecount="5" columns="0">{tiles}</tileset>"#);
    let expected: Vec<_> = (0..5).map(|tile| (ivec2(5 + i32::from(tile), 5), Terrain(10 + tile))).collect();
    for _ in 0..3 {
        assert_eq!(load("collection", &map("orthogonal", uvec2(16, 16), &tileset, 5), TilemapAnchor::None), expected);
    }
}
