// Draws one page of the grid. Each texel is a tile: its terrain, plus 128 if a tree stands on it.
// The page has a border of one tile, so that shores run on across pages.

#import bevy_sprite::{mesh2d_vertex_output::VertexOutput, mesh2d_view_bindings::globals}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var tiles: texture_2d<u32>;
// x and y: the page's first tile. z: 1 to draw tiles as plain squares.
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var<uniform> page: vec4<f32>;

const VOID = 0u;
const WATER = 2u;
const DEEP_WATER = 3u;
const SWAMP = 4u;
const ROAD = 5u;
const ROCK = 6u;
const TREE = 128u;

fn tile_at(at: vec2<f32>) -> u32 {
    return textureLoad(tiles, vec2<i32>(floor(at)) + 1, 0).r;
}

// How much of each a tile is: water, deep water, swamp, rock.
fn blend_of(at: vec2<f32>) -> vec4<f32> {
    let kind = tile_at(at) & ~TREE;
    return vec4<f32>(vec4(kind == WATER || kind == DEEP_WATER, kind == DEEP_WATER, kind == SWAMP, kind == ROCK));
}

fn random(cell: vec2<f32>) -> f32 {
    let bits = bitcast<vec2<u32>>(vec2<i32>(floor(cell))) * vec2(0x9e3779b1u, 0x85ebca77u);
    let mixed = (bits.x ^ bits.y) * 0xc2b2ae3du;
    return f32((mixed ^ (mixed >> 15u)) & 1023u) / 1023.0;
}

fn patches(at: vec2<f32>) -> f32 {
    let part = smoothstep(vec2(0.0), vec2(1.0), fract(at));
    let low = mix(random(at), random(at + vec2(1.0, 0.0)), part.x);
    return mix(low, mix(random(at + vec2(0.0, 1.0)), random(at + 1.0), part.x), part.y);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let world = in.world_position.xy;
    let at = world - page.xy;
    let pixel = max(fwidth(world.x), 1e-4);
    let own = tile_at(at);
    if (own & ~TREE) == VOID {
        discard;
    }
    // Fine detail fades out before it would shimmer.
    let close = 1.0 - smoothstep(0.1, 0.35, pixel);

    let corner = at - 0.5;
    let part = fract(corner);
    let low = mix(blend_of(corner), blend_of(corner + vec2(1.0, 0.0)), part.x);
    let smoothed = mix(low, mix(blend_of(corner + vec2(0.0, 1.0)), blend_of(corner + 1.0), part.x), part.y);
    let blend = select(smoothed, blend_of(at), page.z > 0.5);
    let covers = smoothstep(vec4(0.5 - pixel * 0.7), vec4(0.5 + pixel * 0.7), blend);
    let cover = select(covers, blend, page.z > 0.5 || pixel > 0.7);

    var color = mix(vec3(0.27, 0.29, 0.20), vec3(0.33, 0.32, 0.22), patches(world / 23.0));
    color += (random(world) - 0.5) * 0.018 * close;
    color = select(color, vec3(0.45, 0.41, 0.33), (own & ~TREE) == ROAD);
    color = mix(color, vec3(0.17, 0.24, 0.20), cover.z);
    color = mix(color, vec3(0.11, 0.11, 0.12) + random(world) * 0.03 * close, cover.w);
    color = mix(color, vec3(0.50, 0.46, 0.33), smoothstep(0.0, 0.35, blend.x) * (1.0 - page.z));

    let ripple = sin(world.x * 0.9 + sin(world.y * 1.3) * 1.5 + globals.time) * sin(world.y * 0.7 - globals.time * 0.6);
    let water = mix(vec3(0.11, 0.27, 0.38), vec3(0.07, 0.19, 0.31), cover.y) + ripple * 0.008 * close;
    color = mix(color, water, cover.x);

    if (own & TREE) != 0u {
        let offset = fract(world) - 0.5;
        let lobes = 0.44 + 0.05 * sin(atan2(offset.y, offset.x) * 6.0 + random(world) * 6.0);
        let crown = mix(0.85, 1.0 - smoothstep(lobes - pixel, lobes + pixel, length(offset)), close);
        let light = (offset.y - offset.x) * 0.09 * close + random(world) * 0.04;
        color = mix(color, vec3(0.06, 0.19, 0.13) + light, crown);
    }

    let to_border = min(fract(world), 1.0 - fract(world));
    let line = 1.0 - smoothstep(0.0, pixel, min(to_border.x, to_border.y));
    color *= 1.0 - 0.16 * line * (1.0 - smoothstep(0.03, 0.09, pixel));
    return vec4(pow(max(color, vec3(0.0)), vec3(2.2)), 1.0);
}
