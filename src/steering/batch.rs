//! Agents as slices of Bevy's tables, which short loops run through far quicker than a query.

use std::slice::{from_mut, from_ref};

use bevy::{
    ecs::{
        change_detection::{ContiguousComponentTicksMut, ContiguousMut, Tick},
        query::QueryData,
    },
    prelude::*,
};
use prefetch_index::prefetch_index;

use super::{
    Agent, AgentMotion, AgentStatus, Course, FollowFlow, KeepDistance, MoveTo,
    agent::DecisionState,
    body::{Body, Extent},
    stride::Plan,
};
use crate::grid::Obstacle;

/// The most agents in a [`Batch`].
const BATCH_SIZE: usize = 512;

#[derive(QueryData)]
#[query_data(mutable, contiguous(mutable))]
pub(super) struct Walkers {
    entity: Entity,
    agent: Ref<'static, Agent>,
    transform: &'static mut Transform,
    motion: &'static mut AgentMotion,
    plan: &'static mut Plan,
    state: &'static mut DecisionState,
    body: &'static mut Body,
    status: &'static mut AgentStatus,
    path: Option<(&'static MoveTo, &'static mut Course)>,
    follow: Option<&'static FollowFlow>,
    keep: Option<&'static KeepDistance>,
    is_obstacle: Has<Obstacle>,
    has_parent: Has<ChildOf>,
}

/// Some agents of one table. Each `_changed` slice has the ticks at which a component last changed.
pub(super) struct Batch<'a> {
    pub entities: &'a [Entity],
    pub agents: &'a [Agent],
    pub agents_changed: &'a [Tick],
    pub transforms: &'a mut [Transform],
    pub transforms_changed: &'a mut [Tick],
    pub statuses: &'a mut [AgentStatus],
    pub statuses_changed: &'a mut [Tick],
    pub motions: &'a mut [AgentMotion],
    pub plans: &'a mut [Plan],
    pub bodies: &'a mut [Body],
    pub states: &'a mut [DecisionState],
    // These are empty if the table has none.
    orders: &'a [MoveTo],
    courses: &'a mut [Course],
    follows: &'a [FollowFlow],
    keeps: &'a [KeepDistance],
    are_obstacles: bool,
    pub have_parents: bool,
    /// That of its bodies, once it has been [measured](Self::measure).
    pub extent: Extent,
}

/// One agent of a batch, as it decides.
pub(super) struct Walker<'a> {
    pub entity: Entity,
    pub agent: &'a Agent,
    pub motion: &'a mut AgentMotion,
    pub plan: &'a mut Plan,
    pub state: &'a mut DecisionState,
    pub body: &'a mut Body,
    pub status: &'a mut AgentStatus,
    pub path: Option<(&'a MoveTo, &'a mut Course)>,
    pub follow: Option<&'a FollowFlow>,
    pub keep: Option<&'a KeepDistance>,
    pub is_obstacle: bool,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub fn walker(&mut self, number: usize) -> Walker<'_> {
        Walker {
            entity: self.entities[number],
            agent: &self.agents[number],
            motion: &mut self.motions[number],
            plan: &mut self.plans[number],
            state: &mut self.states[number],
            body: &mut self.bodies[number],
            status: &mut self.statuses[number],
            path: self.orders.get(number).zip(self.courses.get_mut(number)),
            follow: self.follows.get(number),
            keep: self.keeps.get(number),
            is_obstacle: self.are_obstacles,
        }
    }

    pub fn measure(&mut self) {
        let counted = self.bodies.iter().filter(|body| body.is_counted());
        self.extent = counted.map(Extent::of).fold(default(), Extent::union);
    }

    /// Starts to load what an agent needs in order to decide.
    #[inline(always)]
    pub fn prefetch_state(&self, number: usize) {
        prefetch_index(self.entities, number);
        prefetch_index(self.agents, number);
        prefetch_index(self.follows, number);
        prefetch_index(&*self.states, number);
        prefetch_index(&*self.statuses, number);
        // Either may run on into the next cache line.
        prefetch_index(self.agents, number + 1);
        prefetch_index(&*self.states, number + 1);
    }

    /// Starts to load what an agent needs in order to move. Its number may lie past the batch's last.
    #[inline(always)]
    pub fn prefetch_motion(&self, number: usize) {
        prefetch_index(&*self.transforms, number);
        prefetch_index(&*self.plans, number);
        prefetch_index(&*self.motions, number);
        prefetch_index(&*self.bodies, number);
    }

    /// Takes the first agents away from the rest.
    fn split_off(&mut self) -> Option<Self> {
        fn first<'a, T>(all: &mut &'a [T]) -> &'a [T] {
            all.split_off(..BATCH_SIZE.min(all.len())).unwrap_or_default()
        }
        fn first_mut<'a, T>(all: &mut &'a mut [T]) -> &'a mut [T] {
            all.split_off_mut(..BATCH_SIZE.min(all.len())).unwrap_or_default()
        }
        (!self.entities.is_empty()).then(|| Self {
            entities: first(&mut self.entities),
            agents: first(&mut self.agents),
            agents_changed: first(&mut self.agents_changed),
            transforms: first_mut(&mut self.transforms),
            transforms_changed: first_mut(&mut self.transforms_changed),
            statuses: first_mut(&mut self.statuses),
            statuses_changed: first_mut(&mut self.statuses_changed),
            motions: first_mut(&mut self.motions),
            plans: first_mut(&mut self.plans),
            bodies: first_mut(&mut self.bodies),
            states: first_mut(&mut self.states),
            orders: first(&mut self.orders),
            courses: first_mut(&mut self.courses),
            follows: first(&mut self.follows),
            keeps: first(&mut self.keeps),
            are_obstacles: self.are_obstacles,
            have_parents: self.have_parents,
            extent: default(),
        })
    }
}

/// Calls `work` with all the agents.
pub(super) fn with_batches(walkers: &mut Query<Walkers>, work: impl FnOnce(&mut [Batch])) {
    let Ok(tables) = walkers.contiguous_iter_mut() else { return with_batches_of_one(walkers, work) };
    let mut tables: Vec<_> = tables.map(WholeTable::new).collect();
    let mut batches = Vec::new();
    for WholeTable { whole, transform_ticks, status_ticks } in &mut tables {
        (whole.transforms_changed, whole.statuses_changed) =
            (transform_ticks.changed_mut(), status_ticks.changed_mut());
        batches.extend(std::iter::from_fn(|| whole.split_off()));
    }
    work(&mut batches);
}

/// A whole table. Its ticks can only be borrowed, and so are kept beside it.
struct WholeTable<'a> {
    whole: Batch<'a>,
    transform_ticks: ContiguousComponentTicksMut<'a>,
    status_ticks: ContiguousComponentTicksMut<'a>,
}

impl<'a> WholeTable<'a> {
    fn new(table: WalkersContiguousItem<'a, '_>) -> Self {
        let (transforms, transform_ticks) = ContiguousMut::bypass_change_detection_split(table.transform);
        let (statuses, status_ticks) = ContiguousMut::bypass_change_detection_split(table.status);
        let (orders, courses) =
            table.path.map(|(orders, courses)| (orders, ContiguousMut::split(courses).0)).unwrap_or_default();
        let whole = Batch {
            entities: table.entity,
            agents_changed: table.agent.changed_ticks_slice(),
            agents: table.agent.into_inner(),
            transforms,
            transforms_changed: &mut [],
            statuses,
            statuses_changed: &mut [],
            motions: ContiguousMut::split(table.motion).0,
            plans: ContiguousMut::bypass_change_detection_split(table.plan).0,
            bodies: ContiguousMut::bypass_change_detection_split(table.body).0,
            states: ContiguousMut::bypass_change_detection_split(table.state).0,
            orders,
            courses,
            follows: table.follow.unwrap_or_default(),
            keeps: table.keep.unwrap_or_default(),
            are_obstacles: table.is_obstacle,
            have_parents: table.has_parent,
            extent: default(),
        };
        Self { whole, transform_ticks, status_ticks }
    }
}

/// For a game that disables entities by a sparse component, after which Bevy hands out no slices.
#[cold]
fn with_batches_of_one(walkers: &mut Query<Walkers>, work: impl FnOnce(&mut [Batch])) {
    let mut walkers: Vec<_> = walkers.iter_mut().collect();
    let ticks = |walker: &WalkersItem| {
        [walker.agent.last_changed(), walker.transform.last_changed(), walker.status.last_changed()]
    };
    let mut ticks: Vec<_> = walkers.iter().map(ticks).collect();
    let batches = walkers.iter_mut().zip(&mut ticks).map(|(walker, [agent, transform, status])| {
        let path = walker.path.as_mut().map(|(order, course)| (from_ref(*order), from_mut(&mut **course)));
        let (orders, courses) = path.unwrap_or_default();
        Batch {
            entities: from_ref(&walker.entity),
            agents: from_ref(&walker.agent),
            agents_changed: from_ref(agent),
            transforms: from_mut(walker.transform.bypass_change_detection()),
            transforms_changed: from_mut(transform),
            statuses: from_mut(walker.status.bypass_change_detection()),
            statuses_changed: from_mut(status),
            motions: from_mut(&mut walker.motion),
            plans: from_mut(&mut walker.plan),
            bodies: from_mut(&mut walker.body),
            states: from_mut(&mut walker.state),
            orders,
            courses,
            follows: walker.follow.map(from_ref).unwrap_or_default(),
            keeps: walker.keep.map(from_ref).unwrap_or_default(),
            are_obstacles: walker.is_obstacle,
            have_parents: walker.has_parent,
            extent: default(),
        }
    });
    work(&mut batches.collect::<Vec<_>>());
    for (walker, [_, transform, status]) in walkers.iter_mut().zip(ticks) {
        walker.transform.set_last_changed(transform);
        walker.status.set_last_changed(status);
    }
}
