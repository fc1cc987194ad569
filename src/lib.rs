#![doc = include_str!("guide.md")]

mod budget;
mod components;
mod diagnostics;
mod flow;
mod grid;
mod hash;
mod influence;
pub mod maps;
#[cfg(feature = "overlay")]
pub mod overlay;
#[cfg(feature = "panel")]
pub mod panel;
mod parallel;
mod plugin;
mod requests;
mod rules;
mod schedule;
mod search;
mod settings;
mod shelf;
mod steering;
mod table;

pub use self::{
    budget::Budget,
    components::{ChunkComponent, ChunkComponents},
    diagnostics::StampedeDiagnosticsPlugin,
    flow::{FlowField, FlowFields, FlowGoal},
    grid::{
        CHUNK_SIZE, Change, GridPlane, InvalidLink, InvalidMapping, Link, LinkId, NavGrid, Obstacle, Passage, Revision,
        TileMapping, WrongChunkLength, chunk_of, tiles_of,
    },
    influence::{
        Caution, Danger, Falloff, InfluenceId, InfluenceMap, InfluenceMaps, InfluenceSource, InvalidSource, Side,
    },
    plugin::StampedePlugins,
    requests::{Path, PathFailed, PathFailure, PathFound, PathRequest, PathRequests},
    rules::{InvalidCost, Mover, Moves, Profile, ProfileId, Terrain},
    schedule::StampedeSystems,
    search::{
        Destination, Goal, Heuristic, Method, Navigator, NoRoute, Place, Route, RouteQuery, Search, SearchOptions,
        SearchStats, Stride, TracedNode,
    },
    settings::StampedeSettings,
    steering::{
        Agent, AgentMotion, AgentStatus, Arrived, Course, Crowd, FollowFlow, KeepDistance, LinkReached, MoveFailed,
        MoveTo, Obstructed,
    },
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// What most games use: `use bevy_stampede::prelude::*;`
pub mod prelude {
    #[doc(hidden)]
    pub use crate::{
        Agent, AgentMotion, AgentStatus, Arrived, Budget, Caution, ChunkComponents, Crowd, Destination, Falloff,
        FlowField, FlowFields, FlowGoal, FollowFlow, Goal, GridPlane, InfluenceId, InfluenceMaps, InfluenceSource,
        KeepDistance, Link, LinkReached, Method, MoveFailed, MoveTo, Mover, Moves, NavGrid, Navigator, NoRoute,
        Obstacle, Obstructed, Path, PathFailed, PathFailure, PathFound, PathRequest, PathRequests, Profile, ProfileId,
        Route, RouteQuery, Search, SearchOptions, Side, StampedePlugins, StampedeSettings, StampedeSystems, Terrain,
        TileMapping,
    };
}
