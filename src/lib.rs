#![doc = include_str!("guide.md")]

mod budget;
mod clock;
pub mod components;
pub mod diagnostics;
mod disabling;
pub mod flow;
pub mod grid;
mod hash;
mod hierarchy;
pub mod influence;
mod lower_bound;
pub mod maps;
mod memory;
mod notify;
mod once_map;
mod open_list;
#[cfg(feature = "overlay")]
pub mod overlay;
#[cfg(feature = "panel")]
pub mod panel;
mod parallel;
mod plugin;
pub mod requests;
pub mod rules;
mod schedule;
pub mod search;
mod settings;
pub mod steering;
mod sweep;
mod table;
#[cfg(feature = "tilemap")]
pub mod tilemap;
mod warn_once;

pub use self::{
    budget::Budget,
    plugin::{SchedulePlugin, StampedePlugins},
    schedule::StampedeSystems,
    settings::StampedeSettings,
};
// So that a link in the docs can name any item as `crate::Item`.
#[cfg(doc)]
use self::{components::*, flow::*, grid::*, influence::*, requests::*, rules::*, search::*, steering::*};

// Its example draws sprites.
#[cfg(all(doctest, feature = "demo"))]
#[doc = include_str!("../README.md")]
struct Readme;

/// What most games use: `use bevy_stampede::prelude::*;`
pub mod prelude {
    #[cfg(feature = "tilemap")]
    #[doc(no_inline)]
    pub use crate::tilemap::{NavTile, NavTilemap};
    #[doc(no_inline)]
    pub use crate::{
        Budget, StampedePlugins, StampedeSettings, StampedeSystems,
        components::ChunkComponents,
        flow::{FlowField, FlowFields, FlowGoal},
        grid::{GridPlane, Link, NavGrid, Obstacle, TileMapping},
        influence::{Caution, Falloff, InfluenceId, InfluenceMaps, InfluenceSource, Side},
        requests::{Path, PathFailed, PathFailure, PathFound, PathRequest, PathRequests},
        rules::{Mover, Moves, Profile, ProfileId, Terrain},
        search::{Destination, Goal, Method, Navigator, NoRoute, Route, RouteQuery, Search, SearchOptions},
        steering::{
            Agent, AgentMotion, AgentStatus, Arrival, Arrived, Crowd, FlowFollowers, FollowFlow, FollowRoute,
            KeepDistance, LinkReached, MoveFailed, MoveTo, Obstructed, Steer, Stuck,
        },
    };
}
