//! Avoid: the velocity that an agent may have among its neighbours, for eight agents at a time.
//!
//! Each neighbour rules out a cone of velocities, of which one side is taken as a half-plane, as in ORCA (van den
//! Berg et al., "Reciprocal n-Body Collision Avoidance"). No linear program is solved. The velocity is projected onto
//! each half-plane in turn, the nearest neighbour's last, and the next step goes on from there.

use fearless_simd::{f32x8, mask32x8, prelude::*, u32x8};

use super::{
    crowd::{Body, NEIGHBOURS, Neighbours, Point, Walker},
    lanes::{Bodies, LANES, Vectors},
};

/// How many seconds ahead an agent avoids a collision. Longer is smoother in the open, and more timid in a crowd.
const HORIZON: f32 = 0.4;
/// How sharply a dodge sets in as a collision comes within that. Less is smoother, and later.
const ONSET: f32 = 1.045;
/// It plans as if the two radii were this many times as large, so that a small error is no collision.
const CLEARANCE: f32 = 1.06;
/// It passes on its right one that is dead ahead, or to the right by up to this tangent.
const KEEP_RIGHT: f32 = 0.1;
/// How much the side that two are already passing on counts against the one that they would like. More wobbles less.
const PERSISTENCE: f32 = 3.0;
/// How often the velocity is projected onto all half-planes. Fewer is quicker, and leaves more overlap.
const PASSES: usize = 4;
/// Among others, it tries for what its acceleration would give in this time, since they take most of that away again.
/// More gets a crowd through a door sooner, and squeezes it harder.
const DRIVE_SECONDS: f32 = 0.075;
/// The part of its wish that it still spends on a wall that has stopped it, so that it notices where that ends.
const LEAN: f32 = 0.1;
/// The part of its acceleration that is left to one that is far heavier than another in its way.
const SHOVE: f32 = 0.5;

// Overlaps are parts of the two radii.
/// So much is let be, so that a crowd comes to rest.
const SLOP: f32 = 0.005;
/// At this much more, the heavier of two gives way as an equal would. It bounds the overlap when the lighter cannot.
const FIRM: f32 = 0.1;
/// Past this, they are in a crush. The one behind then does so much more of the dodging, which stops a crowd from
/// running on into a wall by its momentum; and only this part of its friction holds one that stands.
const CRUSH: f32 = 0.035;
const REAR_SHARE: f32 = 24.0;
pub(super) const CRUSHED_FRICTION: f32 = 0.2;
/// The parts of an overlap that are undone in a second: by velocity, which lasts, and by position, which does not.
const PARTING: f32 = 2.5;
const STIFFNESS: f32 = 45.0;
/// More than this in a step would overshoot.
const MOST_STIFFNESS: f32 = 0.9;

/// Each projection waits for the one before, so several sets of lanes take turns.
const SETS: usize = 4;
pub const GROUP: usize = SETS * LANES;

/// Steers up to [`GROUP`] agents, whose places begin at `first`.
#[inline(always)]
pub fn avoid<S: Simd>(
    simd: S,
    (first, walkers, neighbours): (usize, &mut [Walker], &[Neighbours]),
    bodies: &[Body],
    seconds: f32,
) {
    let zero = f32x8::splat(simd, 0.0);
    let nothing = HalfPlane { normal: Vectors { x: zero, y: zero }, least: zero };
    let (mut planes, mut velocities) = ([[nothing; SETS]; NEIGHBOURS], [nothing.normal; SETS]);
    let (mut avoiders, mut most) = ([const { None }; SETS], 0);
    for (set, (walkers, neighbours)) in walkers.chunks(LANES).zip(neighbours.chunks(LANES)).enumerate().take(SETS) {
        let first = first + set * LANES;
        let (mut lanes, mut lists, mut places) = ([&walkers[0]; LANES], [&neighbours[0]; LANES], [first as u32; LANES]);
        for lane in 1..walkers.len().min(LANES) {
            (lanes[lane], lists[lane], places[lane]) = (&walkers[lane], &neighbours[lane], (first + lane) as u32);
        }
        let own = Bodies::gather(simd, bodies, places);
        let avoider = avoiders[set].insert(Avoider::new(simd, (&lanes, &lists), own, seconds));
        let counts = u32x8::from_fn(simd, |lane| lists[lane].count.into());
        for (rank, planes) in planes.iter_mut().enumerate().take(counts.reduce_max() as usize) {
            places.iter_mut().zip(lists).for_each(|(place, list)| *place = list.places[rank]);
            let others = Bodies::gather(simd, bodies, places);
            planes[set] = avoider.heed(&others, counts.simd_gt(rank as u32) & others.radius.simd_gt(0.0));
            most = most.max(rank + 1);
        }
        velocities[set] = avoider.wanted;
    }
    for _ in 0..PASSES {
        for planes in planes[..most].iter().rev() {
            for (velocity, HalfPlane { normal, least }) in velocities.iter_mut().zip(planes) {
                *velocity = *velocity + *normal * (*least - velocity.dot(*normal)).max(0.0);
            }
        }
    }
    for ((walkers, avoider), velocity) in walkers.chunks_mut(LANES).zip(avoiders.iter().flatten()).zip(velocities) {
        let [velocity, stride] = avoider.finish(velocity, seconds);
        for (lane, walker) in walkers.iter_mut().enumerate().take(LANES) {
            walker.preferred = avoider.preferred.lane(lane);
            (walker.velocity, walker.stride) = (velocity.lane(lane), stride.lane(lane));
        }
    }
}

/// The velocities that have at least so much along a normal.
#[derive(Clone, Copy)]
struct HalfPlane<S: Simd> {
    normal: Vectors<S>,
    least: f32x8<S>,
}

struct Avoider<S: Simd> {
    simd: S,
    own: Bodies<S>,
    heading: Vectors<S>,
    top_speed: f32x8<S>,
    gain: f32x8<S>,
    friction: f32x8<S>,
    /// 1 for those that dodge, and for those that can be pushed; otherwise 0.
    dodges: f32x8<S>,
    pushable: f32x8<S>,
    /// Its velocity in the last step, the one that it prefers, and as near to that as it can get in this step.
    current: Vectors<S>,
    preferred: Vectors<S>,
    wanted: Vectors<S>,
    drag: Vectors<S>,
    push: Vectors<S>,
    /// The sum of its shares in the contacts that it has, and how far the deepest goes past [`CRUSH`].
    contacts: f32x8<S>,
    crush: f32x8<S>,
}

impl<S: Simd> Avoider<S> {
    #[inline(always)]
    fn new(simd: S, (lanes, lists): (&[&Walker; LANES], &[&Neighbours; LANES]), own: Bodies<S>, seconds: f32) -> Self {
        let (aim, zero) = (Vectors::from_fn(simd, |lane| lanes[lane].plan.aim), f32x8::splat(simd, 0.0));
        let top_speed = f32x8::from_fn(simd, |lane| lanes[lane].top_speed);
        let gain = f32x8::from_fn(simd, |lane| lanes[lane].gain(seconds));
        let (distance, speed) = (aim.length(), f32x8::from_fn(simd, |lane| lanes[lane].plan.speed));
        // The speed from which it can stop in time, in steps of this length.
        let room = (distance + f32x8::from_fn(simd, |lane| lanes[lane].plan.runout)).max(0.0);
        let braking = (gain * gain + gain * room * (2.0 / seconds)).sqrt() - gain;
        let heading = aim * (f32x8::splat(simd, 1.0) / distance);
        let preferred = heading * braking.min(speed).min(top_speed);

        let is_close = f32x8::from_fn(simd, |lane| f32::from(lists[lane].is_close));
        let drive = gain * (is_close * (DRIVE_SECONDS / seconds)).max(1.0);
        let current = Vectors::from_fn(simd, |lane| lanes[lane].velocity);
        let contact = Vectors::from_fn(simd, |lane| lanes[lane].contact);
        // It spends no acceleration on a wall, nor on getting faster in a turn.
        let possible = preferred - contact * (preferred.dot(contact).max(0.0) * (1.0 - LEAN));
        let possible = possible.clamp_length_max(current.length() + drive);
        let wanted = current + (possible - current).clamp_length_max(drive);
        let astray = heading * current.dot(heading).min(0.0);
        let pushable = f32x8::from_fn(simd, |lane| f32::from(!lanes[lane].solid));
        Self {
            simd,
            own,
            heading,
            top_speed,
            gain,
            friction: f32x8::from_fn(simd, |lane| lanes[lane].friction),
            dodges: speed.simd_gt(0.0).select(zero + 1.0, pushable),
            pushable,
            current,
            preferred,
            wanted,
            drag: astray * f32x8::from_fn(simd, |lane| (lanes[lane].plan.drag * seconds).min(1.0)),
            push: Vectors { x: zero, y: zero },
            contacts: zero,
            crush: zero,
        }
    }

    /// Takes one neighbour into account in each of the lanes that are `present`.
    #[inline(always)]
    fn heed(&mut self, other: &Bodies<S>, present: mask32x8<S>) -> HalfPlane<S> {
        let (own, zero) = (&self.own, f32x8::splat(self.simd, 0.0));
        let (x, y) = ((other.at[0] - own.at[0]).to_float(), (other.at[1] - own.at[1]).to_float());
        let offset = Vectors { x, y } * (zero + Point::UNIT);
        let distance = offset.length();
        let (inverse, touching) = ((zero + 1.0) / distance, own.radius + other.radius);
        let (toward, depth) = (offset * inverse, (touching * (1.0 - SLOP) - distance).max(0.0));

        let (by_weight, overlap) = (other.weight / (own.weight + other.weight), depth * inverse);
        let (firm, crush) = ((overlap * (0.5 / FIRM)).min(0.5), (overlap - CRUSH).max(0.0));
        let by_weight = by_weight.max(firm);
        let share = by_weight * (toward.dot(self.heading) * crush * REAR_SHARE + 1.0);
        let share = present.select(share.max(firm).min(1.0) * self.dodges, zero);
        let contact = depth.simd_gt(0.0).select(share, zero);
        self.push = self.push - toward * (depth * contact);
        self.contacts += contact;
        self.crush = self.crush.max(crush * contact);

        // The cone, and the side of it that the two are already passing on.
        let padded = touching * CLEARANCE;
        let sine = (padded * inverse).min(1.0);
        let cosine = (-(sine * sine) + 1.0).sqrt();
        let (before, now) = (self.current - other.velocity, self.wanted - other.velocity);
        let closing = now.dot(toward);
        let side = toward.perp_dot(before * (zero + PERSISTENCE) + now) - closing * KEEP_RIGHT;
        let normal = toward.perp() * cosine.copysign(side) - toward * sine;

        let parting = (padded - distance).max(0.0) * PARTING;
        let violation = (self.current - before * share - self.wanted).dot(normal) + parting * share;
        let urgency = (closing + parting - (distance - padded).max(0.0) * (1.0 / HORIZON)) * ONSET;
        let shove = self.gain * (-(by_weight * 2.0) + 1.0).max(0.0) * SHOVE;
        let least = self.wanted.dot(normal) + violation.min(urgency) - shove;
        HalfPlane { normal, least: share.simd_gt(0.0).select(least, zero - f32::MAX) }
    }

    /// The velocity that it keeps, and its [stride](Walker::stride).
    #[inline(always)]
    fn finish(&self, velocity: Vectors<S>, seconds: f32) -> [Vectors<S>; 2] {
        let zero = f32x8::splat(self.simd, 0.0);
        let velocity = (velocity - self.drag).clamp_length_max(self.top_speed.min(self.current.length() + self.gain));
        // Many contacts at full strength would overshoot, and the crowd would shake.
        let stiffness = self.pushable * STIFFNESS.min(MOST_STIFFNESS / seconds) / self.contacts.max(1.0);
        let stride = (velocity + self.push * stiffness).clamp_length_max(self.top_speed);
        let friction = self.crush.simd_gt(0.0).select(self.friction * CRUSHED_FRICTION, self.friction);
        let moves = stride.dot(stride).simd_ge(friction * friction).select(zero + 1.0, zero);
        [velocity * moves, stride * moves]
    }
}
