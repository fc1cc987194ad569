// Draws creatures and buildings from distance functions, thousands in one call.
// The mesh is a row of quads, each of which finds its figure by the number in its z.

#import bevy_sprite::{mesh2d_functions::mesh2d_position_world_to_clip, mesh2d_view_bindings::globals}

// x, y, half width, and: 8 × shape + tint + the heading as a part of a turn.
@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage, read> figures: array<vec4<f32>>;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var<uniform> tints: array<vec4<f32>, 8>;

struct Corner {
    @builtin(position) clip: vec4<f32>,
    // From -1 to 1, with +x ahead.
    @location(0) at: vec2<f32>,
    @location(1) @interpolate(flat) code: u32,
    @location(2) @interpolate(flat) stride: f32,
}

@vertex
fn vertex(@location(0) corner: vec3<f32>) -> Corner {
    let figure = figures[u32(corner.z)];
    let angle = fract(figure.w) * 6.2831853;
    let ahead = vec2(cos(angle), sin(angle)) * figure.z;
    let world = figure.xy + ahead * corner.x + vec2(-ahead.y, ahead.x) * corner.y;
    // Legs move with the ground covered, and so stand still when the creature does.
    let stride = sin((figure.x + figure.y * 0.7) * 2.5) + sin((figure.y - figure.x * 0.4) * 2.5);
    return Corner(mesh2d_position_world_to_clip(vec4(world, 0.0, 1.0)), corner.xy, u32(figure.w), stride * 0.5);
}

fn segment(at: vec2<f32>, a: vec2<f32>, b: vec2<f32>) -> f32 {
    return length(at - a - (b - a) * saturate(dot(at - a, b - a) / dot(b - a, b - a)));
}

fn oval(at: vec2<f32>, center: vec2<f32>, radii: vec2<f32>) -> f32 {
    return (length((at - center) / radii) - 1.0) * min(radii.x, radii.y);
}

fn box(at: vec2<f32>, half: vec2<f32>) -> f32 {
    return max(abs(at.x) - half.x, abs(at.y) - half.y);
}

// Paints a shape over what is there, with colours multiplied by alpha.
fn over(below: vec4<f32>, distance: f32, color: vec3<f32>, pixel: f32) -> vec4<f32> {
    return mix(below, vec4(color, 1.0), saturate(0.5 - distance / pixel));
}

fn biter(at: vec2<f32>, tint: vec3<f32>, stride: f32, pixel: f32) -> vec4<f32> {
    let side = vec2(at.x, abs(at.y));
    let swing = stride * sign(at.y) * 0.2;
    var legs = segment(side, vec2(0.15, 0.1), vec2(0.5 + swing, 0.68));
    legs = min(legs, segment(side, vec2(0.0, 0.1), vec2(-0.05 - swing, 0.8)));
    legs = min(legs, segment(side, vec2(-0.15, 0.1), vec2(-0.62 + swing, 0.7)));
    let jaws = min(segment(side, vec2(0.55, 0.12), vec2(0.8, 0.24)), segment(side, vec2(0.8, 0.24), vec2(0.95, 0.08)));
    let body = min(oval(at, vec2(-0.38, 0.0), vec2(0.52, 0.38)), oval(at, vec2(0.16, 0.0), vec2(0.28, 0.27)));
    let head = oval(at, vec2(0.5, 0.0), vec2(0.2, 0.22));
    let plates = 1.0 - 0.3 * smoothstep(0.4, 1.0, sin(at.x * 22.0 + at.y * at.y * 20.0)) * step(pixel, 0.12);
    var color = over(vec4(0.0), min(body, head) - 0.07, tint * 0.04, pixel);
    color = over(color, legs - 0.05, tint * 0.5, pixel);
    color = over(color, jaws - 0.045, mix(tint, vec3(1.0), 0.6), pixel);
    color = over(color, body, tint * plates * (1.1 - side.y * 1.3), pixel);
    color = over(color, head, tint * 0.75, pixel);
    return over(color, length(side - vec2(0.58, 0.11)) - 0.04, vec3(0.01), pixel);
}

fn nest(at: vec2<f32>, tint: vec3<f32>, pixel: f32) -> vec4<f32> {
    let angle = atan2(at.y, at.x);
    let breath = sin(globals.time * 2.0) * 0.02;
    var color = over(vec4(0.0), length(at) - 0.82 - 0.13 * sin(angle * 9.0), tint * 0.12, pixel);
    color = over(color, length(at) - 0.62 - 0.06 * sin(angle * 5.0) - breath, tint * (0.95 - length(at)), pixel);
    let spoke = vec2(length(at) - 0.42, (fract(angle * 0.7958) - 0.5) * 0.53);
    return over(color, min(length(at) - 0.17 - breath, length(spoke) - 0.09), tint * 0.02, pixel);
}

fn gun(at: vec2<f32>, tint: vec3<f32>, pixel: f32) -> vec4<f32> {
    var color = over(vec4(0.0), length(at) - 0.66, vec3(0.02), pixel);
    color = over(color, length(at) - 0.58, vec3(0.2), pixel);
    color = over(color, box(at - vec2(0.5, 0.0), vec2(0.49, 0.15)), vec3(0.02), pixel);
    color = over(color, box(at - vec2(0.5, 0.0), vec2(0.45, 0.09)), vec3(0.75), pixel);
    return over(color, box(at + vec2(0.06, 0.0), vec2(0.26, 0.22)) - 0.1, tint, pixel);
}

@fragment
fn fragment(in: Corner) -> @location(0) vec4<f32> {
    let at = in.at;
    let pixel = length(fwidth(at)) * 0.75;
    let tint = tints[in.code & 7u].rgb;
    var color = vec4(0.0);
    switch in.code >> 3u {
        case 0u: {
            // From afar, a speck.
            if pixel > 0.45 {
                color = over(color, length(at) - 0.75, tint, pixel);
            } else {
                color = biter(at, tint, in.stride, pixel);
            }
        }
        case 1u: { color = nest(at, tint, pixel); }
        case 2u: { color = gun(at, tint, pixel); }
        case 3u: { color = over(over(color, box(at, vec2(1.0)) - pixel, tint * 0.25, pixel), box(at, vec2(0.75)), tint * (0.9 + at.y * 0.2), pixel); }
        case 4u: {
            let crag = length(at) - 0.86 - 0.1 * sin(atan2(at.y, at.x) * 5.0);
            color = over(over(color, crag, vec3(0.015), pixel), crag + 0.14, tint * (0.3 + 0.14 * sign(at.x + at.y * 0.4)), pixel);
        }
        case 5u: {
            color = over(over(color, length(at) - 0.95, vec3(0.01), pixel), length(at) - 0.82, tint, pixel);
            color = over(color, abs(length(at) - 0.42) - 0.12, vec3(0.01), pixel);
        }
        default: { color = over(color, length(at) - 0.95, mix(vec3(1.0), tint, length(at)), pixel) * (0.35 + 0.6 * dot(at, at)); }
    }
    return vec4(color.rgb / max(color.a, 1e-3), color.a);
}
