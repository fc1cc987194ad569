//! Orders: takes what the game has said into the [`Crowd`](super::Crowd), and gets agents their routes.

mod components;
mod congestion;
mod detours;
mod edits;
mod intake;
mod openings;
mod planning;
mod roster;
mod tracking;
mod watch;

pub use self::components::{FlowFollowers, FollowFlow, FollowRoute, KeepDistance, MoveTo, Steer};
pub(super) use self::{
    components::warn_of_ignored,
    detours::{Detours, find_detours},
    edits::{Edits, heed_edits},
    intake::{locate, take_orders},
    openings::Openings,
    planning::{Snapshots, adopt_routes, ask_for_routes},
    roster::{Member, Roster, notice_changes, observe_agents},
    tracking::{track_targets, use_fields, wake_followers},
    watch::Watchers,
};
