//! Creatures and buildings, drawn from a buffer that lists only those on the screen.

use std::f32::consts::TAU;

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    camera::visibility::NoFrustumCulling,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    render::{render_resource::AsBindGroup, storage::ShaderBuffer},
    shader::ShaderRef,
    sprite_render::{AlphaMode2d, Material2d, Material2dPlugin},
};
use bevy_stampede::{overlay::palette, prelude::*};

use crate::camera::Lens;

const SHADER: Handle<Shader> = uuid_handle!("b7e2a914-36cd-4f58-8d0a-c45f19e67b20");
/// Figures to a draw call. Buffers never change size, so none has to be bound anew.
const BATCH: usize = 8192;

/// In the order of the shader's cases.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Biter,
    Nest,
    Gun,
    Wall,
    Cliff,
    Marker,
    Flash,
}

#[derive(Clone, Copy)]
pub enum Tint {
    Orange,
    Sky,
    Green,
    Yellow,
    Vermilion,
    Purple,
    Grey,
    White,
}

const TINTS: [Color; 8] = [
    palette::ORANGE,
    palette::SKY,
    palette::GREEN,
    palette::YELLOW,
    palette::VERMILION,
    palette::PURPLE,
    palette::GREY,
    Color::WHITE,
];

/// How an entity looks. An agent turns to where it goes.
#[derive(Component, Clone, Copy)]
#[require(Transform)]
pub struct Figure {
    pub shape: Shape,
    pub tint: Tint,
    /// Half its width in tiles, and the least that it shrinks to in pixels.
    pub radius: f32,
    pub least_pixels: f32,
    pub facing: Vec2,
}

impl Figure {
    pub const fn new(shape: Shape, tint: Tint, radius: f32, least_pixels: f32) -> Self {
        Self { shape, tint, radius, least_pixels, facing: Vec2::X }
    }

    pub const fn biter(tint: Tint) -> Self {
        Self::new(Shape::Biter, tint, 0.55, 5.5)
    }

    pub const fn marker(tint: Tint) -> Self {
        Self::new(Shape::Marker, tint, 0.6, 9.0)
    }
}

#[derive(Asset, AsBindGroup, Clone, TypePath)]
struct BatchMaterial {
    #[storage(0, read_only)]
    figures: Handle<ShaderBuffer>,
    #[uniform(1)]
    tints: [Vec4; 8],
}

impl Material2d for BatchMaterial {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode2d {
        AlphaMode2d::Blend
    }
}

#[derive(Resource, Default)]
struct OnScreen(Vec<[f32; 4]>);

#[derive(Component)]
struct Batch {
    number: usize,
    buffer: Handle<ShaderBuffer>,
}

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../../../assets/figures.wgsl", Shader::from_wgsl);
    app.add_plugins(Material2dPlugin::<BatchMaterial>::default()).init_resource::<OnScreen>().add_systems(
        PostUpdate,
        (collect, add_batches, upload).chain().after(StampedeSystems::Steering).before(TransformSystems::Propagate),
    );
}

fn collect(
    lens: Res<Lens>,
    time: Res<Time>,
    mut shown: ResMut<OnScreen>,
    mut figures: Query<(&Transform, &mut Figure, Option<&AgentMotion>)>,
) {
    shown.0.clear();
    let (seen, turn) = (lens.seen.inflate(8.0 + 16.0 * lens.scale), (time.delta_secs() * 12.0).min(1.0));
    // Of the creatures that share a pixel or so, one is enough.
    let cells = (seen.size() / (1.5 * lens.scale)).as_usizevec2() + 1;
    let (mut taken, mut above) = (vec![false; cells.x * cells.y], Vec::new());
    figures.iter_mut().for_each(|(transform, mut figure, motion)| {
        let at = transform.translation.xy();
        if !seen.contains(at) {
            return;
        }
        let cell = ((at - seen.min) / (1.5 * lens.scale)).as_usizevec2();
        if figure.shape == Shape::Biter {
            let taken = &mut taken[cell.y * cells.x + cell.x];
            if *taken {
                return;
            }
            *taken = true;
        }
        if let Some(heading) = motion.map(AgentMotion::velocity).filter(|velocity| velocity.length_squared() > 1.0) {
            figure.facing = figure.facing.lerp(heading.normalize(), turn);
        }
        let radius = figure.radius.max(figure.least_pixels * lens.scale.min(0.4 + 0.3 * lens.scale));
        let turns =
            if radius > 2.0 * lens.scale { (figure.facing.to_angle() / TAU).rem_euclid(1.0).min(0.999) } else { 0.0 };
        let entry = [at.x, at.y, radius, f32::from(figure.shape as u8 * 8 + figure.tint as u8) + turns];
        if matches!(figure.shape, Shape::Gun | Shape::Marker | Shape::Flash) { &mut above } else { &mut shown.0 }
            .push(entry);
    });
    shown.0.append(&mut above);
}

fn add_batches(
    mut commands: Commands,
    (shown, batches, mut quads): (Res<OnScreen>, Query<&Batch>, Local<Option<Handle<Mesh>>>),
    (mut meshes, mut buffers, mut materials): (
        ResMut<Assets<Mesh>>,
        ResMut<Assets<ShaderBuffer>>,
        ResMut<Assets<BatchMaterial>>,
    ),
) {
    for number in batches.count()..shown.0.len().div_ceil(BATCH) {
        let buffer = buffers.add(ShaderBuffer::from(vec![Vec4::ZERO; BATCH]));
        let material = materials
            .add(BatchMaterial { figures: buffer.clone(), tints: TINTS.map(|tint| tint.to_linear().to_vec4()) });
        let mesh = quads.get_or_insert_with(|| meshes.add(numbered_quads())).clone();
        let layer = Transform::from_xyz(0.0, 0.0, number as f32 * 0.01);
        commands.spawn((Batch { number, buffer }, Mesh2d(mesh), MeshMaterial2d(material), layer, NoFrustumCulling));
    }
}

fn numbered_quads() -> Mesh {
    let corners = (0..BATCH)
        .flat_map(|quad| [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[x, y]| [x, y, quad as f32]));
    let indices = (0..BATCH as u32).flat_map(|quad| [0, 1, 2, 0, 2, 3].map(|corner| quad * 4 + corner));
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::all())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners.collect::<Vec<_>>())
        .with_inserted_indices(Indices::U32(indices.collect()))
}

fn upload(
    shown: Res<OnScreen>,
    mut batches: Query<(&Batch, &mut Visibility)>,
    mut buffers: ResMut<Assets<ShaderBuffer>>,
) {
    for (batch, mut visibility) in &mut batches {
        let figures = shown.0.chunks(BATCH).nth(batch.number);
        visibility.set_if_neq(if figures.is_some() { Visibility::Visible } else { Visibility::Hidden });
        if let Some((figures, mut buffer)) = figures.zip(buffers.get_mut(&batch.buffer)) {
            let mut bytes: Vec<u8> = figures.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
            bytes.resize(BATCH * size_of::<Vec4>(), 0);
            buffer.data = Some(bytes);
        }
    }
}
