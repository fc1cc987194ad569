//! The grid as pages of texture, a texel to a tile, kept in step through its change log.

use std::collections::HashMap;

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    prelude::*,
    render::render_resource::{AsBindGroup, Extent3d, TextureDimension, TextureFormat},
    shader::ShaderRef,
    sprite_render::{Material2d, Material2dPlugin},
};
use bevy_stampede::{
    grid::{Revision, tiles_of},
    prelude::*,
};

const SHADER: Handle<Shader> = uuid_handle!("5d1c3f0e-8a47-4b6e-9c21-7e0b6a9d4f13");
/// A page's width in tiles. Its texture has a border of one more all round.
const PAGE: i32 = 256;
const TREE: u8 = 128;

/// Present while tiles are drawn as plain squares, with no rounded shores.
#[derive(Component)]
pub struct SquareTiles;

#[derive(Asset, AsBindGroup, Clone, TypePath)]
struct PageMaterial {
    #[texture(0, sample_type = "u_int")]
    tiles: Handle<Image>,
    #[uniform(1)]
    page: Vec4,
}

impl Material2d for PageMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

#[derive(Default)]
struct Pages {
    seen: Revision,
    pages: HashMap<IVec2, (Entity, Handle<Image>)>,
}

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../../../assets/terrain.wgsl", Shader::from_wgsl);
    app.add_plugins(Material2dPlugin::<PageMaterial>::default())
        .add_systems(PostUpdate, repaint.before(StampedeSystems::Obstacles));
}

fn repaint(
    mut commands: Commands,
    mut pages: Local<Pages>,
    (grid, square): (Res<NavGrid>, Query<(), With<SquareTiles>>),
    (mut images, mut meshes, mut materials): (
        ResMut<Assets<Image>>,
        ResMut<Assets<Mesh>>,
        ResMut<Assets<PageMaterial>>,
    ),
) {
    let seen = std::mem::replace(&mut pages.seen, grid.revision());
    let mut areas: Vec<IRect> = match grid.changes_since(seen) {
        Some(changes) => changes.map(|change| change.area).collect(),
        None => {
            pages.pages.drain().for_each(|(_, (entity, _))| commands.entity(entity).despawn());
            grid.loaded_chunks().map(tiles_of).collect()
        }
    };
    areas.dedup();
    for area in areas {
        let [first, last] = [area.min - 1, area.max + 1].map(|tile| tile.div_euclid(IVec2::splat(PAGE)));
        for page in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| ivec2(x, y))) {
            let corner = page * PAGE;
            let (_, image) = pages.pages.entry(page).or_insert_with(|| {
                let size = Extent3d { width: PAGE as u32 + 2, height: PAGE as u32 + 2, ..default() };
                let tiles = images.add(Image::new_fill(
                    size,
                    TextureDimension::D2,
                    &[0],
                    TextureFormat::R8Uint,
                    RenderAssetUsages::all(),
                ));
                let material = PageMaterial {
                    tiles: tiles.clone(),
                    page: corner.as_vec2().extend(f32::from(!square.is_empty())).extend(0.0),
                };
                let (mesh, middle) =
                    (meshes.add(Rectangle::from_length(PAGE as f32)), (corner + PAGE / 2).as_vec2().extend(-10.0));
                (
                    commands
                        .spawn((
                            Mesh2d(mesh),
                            MeshMaterial2d(materials.add(material)),
                            Transform::from_translation(middle),
                        ))
                        .id(),
                    tiles,
                )
            });
            let Some(texels) = images.get_mut(&*image).and_then(|image| image.into_inner().data.as_mut()) else {
                continue;
            };
            let (min, max) = (area.min.max(corner - 1), area.max.min(corner + PAGE));
            for tile in (min.y..=max.y).flat_map(|y| (min.x..=max.x).map(move |x| ivec2(x, y))) {
                let texel = tile - corner + 1;
                texels[(texel.y * (PAGE + 2) + texel.x) as usize] =
                    grid.terrain(tile).0 | if grid.is_blocked(tile) { TREE } else { 0 };
            }
        }
    }
}
