//! What an agent needs only when it decides: its order, and how that is going. All is in tiles and seconds.

use std::{cmp::Reverse, time::Duration};

use bevy::{ecs::entity::Entity, math::prelude::*};
use prefetch_index::prefetch_index;

use super::{Course, Point, TargetId};
use crate::{
    grid::LinkId,
    influence::Caution,
    search::{NoRoute, Route, SearchOptions},
    steering::{AgentStatus, Arrival},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    None,
    /// The goal of its field has been despawned.
    Lost,
    Path(Box<PathOrder>),
    /// Follow a goal's field, perhaps only to between two distances from it.
    Field {
        goal: Entity,
        keep: Option<[f32; 2]>,
    },
    /// Go at this velocity.
    Steer(Vec2),
}

impl Order {
    pub fn path(&self) -> Option<&PathOrder> {
        if let Self::Path(order) = self { Some(order) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PathOrder {
    pub options: SearchOptions,
    pub caution: Option<Caution>,
    pub priority: i32,
    /// How many destinations come after this one.
    pub queued: usize,
    /// The next of them, if that is a point.
    pub next: Option<Point>,
    /// Whether the route is the game's own, which is only ever mended.
    pub is_given: bool,
}

/// Why an agent wants another route. Later ones are more pressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    #[default]
    None,
    /// Its route stands, unless influence has changed.
    Review,
    /// There may be a better one; it keeps this one unless the other is clearly so.
    Better,
    /// What stood in its way may have gone, or may go by itself. It takes whatever is found, and is in no hurry.
    Retry,
    /// It takes whatever is found.
    Fresh,
    /// Its route, and a request that is under way, are of no use.
    Urgent,
}

/// A target as it was when a route to it was asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sighting {
    pub place: u32,
    pub center: Point,
    pub version: Option<u32>,
}

/// A way round other agents, which takes the place of a stretch of an agent's own.
#[derive(Clone)]
pub struct Detour {
    pub course: Course,
    /// It is over when so little of it remains, and then so much remains of the agent's own way.
    pub ends_within: f32,
    pub beyond: f32,
    /// On a route, the waypoint to head for after it.
    pub rejoin: usize,
    /// On a field, the distance at which those agents are left behind.
    pub clear_at: f32,
}

/// A link that an agent has come to, and the version of its target then.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub link: LinkId,
    pub from: IVec2,
    pub to: IVec2,
    pub version: u32,
}

/// An agent's dealings with the search.
#[derive(Default)]
pub struct Routing {
    pub need: Need,
    /// The need that a request is under way for.
    pub pending: Need,
    pub failure: Option<NoRoute>,
    /// How long it last had to wait to ask for a [better](Need::Better) route or to [retry](Need::Retry), and until
    /// when.
    pub backoff: Duration,
    pub not_before: Duration,
    /// When it last had an answer.
    pub answered: Duration,
    /// How much dearer edits may have made its route, and whether influence has changed, since that was found.
    pub rise: f32,
    pub has_other_danger: bool,
    /// What the request under way is for, and what the course was.
    pub asked: Sighting,
    pub planned: Sighting,
    pub asked_from: IVec2,
    /// On a route of the game's own, the waypoint that it has asked the way to.
    pub joint: usize,
    /// Changes with each answer, so that old entries in the watch list can be told.
    pub edition: u32,
}

/// How an agent has arrived.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rest {
    pub arrival: Arrival,
    /// Whether the goal is closed or cut off.
    pub partial: bool,
    pub place: u32,
    /// Where that place was when the crowd was last known to reach it.
    pub center: Point,
    /// What remained of its way, and how many had left the goal by then.
    pub remaining: f32,
    pub departures: u32,
}

/// The last arrival under an order.
#[derive(Clone, Copy, Debug)]
pub struct Told {
    pub partial: bool,
    /// Those of the target, while it rested there.
    pub version: u32,
    pub jumps: u32,
    /// For how long it has been on its way since.
    pub away: f32,
    /// How often it has set out again while the goal and its crowd have stayed the same.
    pub returns: u8,
    pub departures: u32,
}

/// How well it is getting on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Where and when it last decided, and which way its order then led.
    pub mark: Point,
    pub decided: Duration,
    pub heading: Vec2,
    pub speed: f32,
    /// Its speed along that way, as a part of the speed that it wanted.
    pub pace: f32,
    /// For how long it has hardly moved along it.
    pub halted: f32,
    /// The least that has remained of its way, and for how long.
    pub best: f32,
    pub stalled: f32,
    /// For how long nobody in the crowd round it has made progress. That tells a deadlock from a queue.
    pub lull: f32,
    /// For how long it has had no aim, and has not been pushed far.
    pub resting: f32,
    /// For how long it has been shaken on one spot, and how far it is from there.
    pub shaken: f32,
    pub drift: Vec2,
    /// The time until it next asks whether its route is still good, and until it may ask for a detour.
    pub review_in: f32,
    pub detour_in: f32,
    /// How many detours it has asked for since its way was last clear.
    pub detours: u8,
    /// For how long it has gone round its goal in search of room, and which way: 1 or −1.
    pub circled: f32,
    pub side: f32,
    /// For how much longer it bears to the right.
    pub keeps_right: f32,
}

impl Progress {
    pub fn is_hindered(&self) -> bool {
        self.pace < 0.7
    }

    /// For a way that is measured otherwise than the last.
    pub fn start_afresh(&mut self) {
        (self.best, self.stalled, self.lull) = (f32::INFINITY, 0.0, 0.0);
    }
}

/// A claim to the right of way. The greater wins: first those that have yet to arrive, then the heavier, then
/// the older.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub is_new: bool,
    pub mass: u32,
    /// In milliseconds.
    pub since: Reverse<u32>,
    /// The serial numbers of the agent that made it, and of the one of its convoy that holds it.
    pub founder: Reverse<u32>,
    pub serial: Reverse<u32>,
}

/// A claim, and how many agents it has been passed through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pressure {
    pub claim: Claim,
    pub hops: Reverse<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RightOfWay {
    /// Its own, or that of the convoy that it is in.
    pub claim: Option<Claim>,
    /// Whether those behind may join it.
    pub convoy: bool,
    /// For how long it has not needed its claim, and for how long that has been of no use.
    pub unneeded: f32,
    pub useless: f32,
    /// The time until it may have a claim again.
    pub barred: f32,
    pub failures: u8,
    /// The claim of another that it passes on, and whether it backs off for that.
    pub pressure: Option<Pressure>,
    pub yielding: bool,
}

/// What an agent's neighbours know of its mind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Signal {
    /// The way that its order leads, and the way that it goes. Zero for none.
    pub wish: Vec2,
    pub heading: Vec2,
    pub pace: f32,
    pub lull: f32,
    pub halted: bool,
    pub solid: bool,
    pub convoy: bool,
    /// Its radius, while it counts toward the crowd at its target.
    pub radius: f32,
    pub pressure: Option<Pressure>,
    pub target: Option<TargetId>,
    pub rest: Option<Rest>,
}

impl Signal {
    /// Whether it stands, and nothing can push it.
    pub fn holds(&self) -> bool {
        self.solid && (self.heading == Vec2::ZERO || self.pace == 0.0)
    }
}

pub struct State {
    pub entity: Entity,
    /// Greater for agents that were spawned later.
    pub serial: u32,
    pub status: AgentStatus,
    /// Whether its position and its numbers make sense.
    pub sound: bool,
    pub mass: f32,
    pub teleports: bool,
    /// Whether its order has yet to end in an event.
    pub is_owed: bool,
    pub order: Order,
    pub target: Option<TargetId>,
    pub progress: Progress,
    pub rest: Option<Rest>,
    pub told: Option<Told>,
    pub right_of_way: RightOfWay,
    pub course: Course,
    /// The game's own route, as it was given.
    pub given: Option<Box<Route>>,
    pub detour: Option<Box<Detour>>,
    /// Whether it waits for one.
    pub is_held_up: bool,
    pub crossing: Option<Crossing>,
    pub routing: Routing,
}

impl State {
    pub fn new(entity: Entity, serial: u32) -> Self {
        Self {
            entity,
            serial,
            status: AgentStatus::Idle,
            sound: true,
            mass: 1.0,
            teleports: true,
            is_owed: false,
            order: Order::None,
            target: None,
            progress: Progress { best: f32::INFINITY, pace: 1.0, ..Progress::default() },
            rest: None,
            told: None,
            right_of_way: RightOfWay::default(),
            course: Course::default(),
            given: None,
            detour: None,
            is_held_up: false,
            crossing: None,
            routing: Routing::default(),
        }
    }

    /// Fetches what every decision reads.
    #[inline]
    pub fn prefetch(&self) {
        fn fetch<T>(part: &T) {
            prefetch_index(std::slice::from_ref(part), 0);
        }
        fetch(&self.progress.mark);
        fetch(&self.progress.detours);
        fetch(&self.order);
        fetch(&self.status);
        fetch(&self.rest);
        fetch(&self.right_of_way);
        fetch(&self.course);
    }

    pub fn keeps_distance(&self) -> bool {
        matches!(self.order, Order::Field { keep: Some(_), .. })
    }

    pub fn is_given_route(&self) -> bool {
        self.path_order().is_some_and(|order| order.is_given)
    }

    pub fn path_order(&self) -> Option<&PathOrder> {
        self.order.path()
    }
}
