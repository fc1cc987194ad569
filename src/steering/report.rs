//! Report: tells the game where its agents are, and what has become of their orders.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    Agent, AgentMotion, AgentStatus, Course, Crowd, Stuck,
    crowd::Outline,
    events::Report,
    orders::{Member, Roster},
};
use crate::{flow::FlowFields, notify::notify};

/// With fewer than one in so many awake, it is quicker to look those up than to go through all.
const FEW_AWAKE: usize = 8;

#[derive(QueryData)]
#[query_data(mutable)]
pub struct Shown {
    member: &'static mut Member,
    transform: &'static mut Transform,
    motion: &'static mut AgentMotion,
}

pub type ShownAgents<'w, 's> = Query<'w, 's, Shown, With<Agent>>;

/// Writes only what has changed.
pub fn show_motion(crowd: &Crowd, agents: &mut ShownAgents, seconds: f32) {
    if crowd.awake_count * FEW_AWAKE < crowd.len() {
        for place in (0..crowd.awake.len()).filter(|place| crowd.awake[*place]) {
            agents.get_mut(crowd.states[place].entity).into_iter().for_each(|agent| agent.show(crowd, place, seconds));
        }
    } else {
        agents.par_iter_mut().for_each(|agent| {
            if let Some(place) =
                agent.member.number.and_then(|number| crowd.place(number)).filter(|it| crowd.awake[*it])
            {
                agent.show(crowd, place, seconds);
            }
        });
    }
}

impl ShownItem<'_, '_> {
    #[inline(always)]
    fn show(mut self, crowd: &Crowd, place: usize, seconds: f32) {
        let (Outline { at, walked, preferred, remaining }, mapping) = (crowd.outlines[place], &crowd.mapping);
        self.motion.set_if_neq(AgentMotion {
            velocity: mapping.vector_to_world(walked / seconds),
            preferred: mapping.vector_to_world(preferred),
            remaining: remaining.map(|remaining| remaining * mapping.tile_size()),
            ..*self.motion
        });
        if at.is_nan() {
            return;
        }
        let (old, position) = (self.transform.translation, mapping.to_world(default(), at));
        self.transform.translation = match &mut self.member.bypass_change_detection().frame {
            None => mapping.moved_to(old, position),
            Some(frame) => {
                let in_world = mapping.moved_to(frame.to_world.transform_point3(old), position);
                frame.translation = frame.to_parent.transform_point3(in_world);
                frame.translation
            }
        };
    }
}

/// Passes on what agents have reported.
pub fn tell_game(
    mut commands: Commands,
    (mut crowd, mut roster, mut fields): (ResMut<Crowd>, ResMut<Roster>, ResMut<FlowFields>),
    mut agents: Query<(&Member, &mut AgentStatus, &mut AgentMotion, Option<&mut Course>)>,
) {
    let mut reports = std::mem::take(&mut crowd.reports);
    // So that the order of events does not follow where agents lie in memory.
    reports.sort_by_cached_key(|(number, _)| crowd.place(*number).map(|place| crowd.states[place].serial));
    let state = |number: u32| crowd.place(number).map(|place| &*crowd.states[place]);
    for (number, report) in reports {
        let Some((agent, Ok((member, mut status, mut motion, course)))) =
            state(number).map(|it| (it, agents.get_mut(it.entity)))
        else {
            continue;
        };
        match report {
            // They are of an order that is gone.
            Report::Status | Report::Arrived(_) | Report::Failed(_)
                if member.is_in_line && (member.is_renewed || member.has_lost_goal) => {}
            Report::Status => {
                let arrival = agent.rest.map(|rest| rest.arrival);
                status.set_if_neq(agent.status);
                motion.set_if_neq(AgentMotion { arrival, ..*motion });
            }
            Report::Course => course.into_iter().for_each(|mut course| course.clone_from(&agent.course)),
            Report::Wants(goal, mover, tile) => {
                fields.follow(goal, mover).into_iter().for_each(|field| field.want(tile))
            }
            Report::Arrived(event) => {
                roster.touched.extend((event.queued > 0).then_some(agent.entity));
                commands.queue(move |world: &mut World| notify(world, event));
            }
            Report::Failed(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Link(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Obstructed(event) => commands.queue(move |world: &mut World| notify(world, event)),
            Report::Stuck(blocker) => {
                let event = Stuck { entity: agent.entity, blocker: blocker.and_then(state).map(|it| it.entity) };
                commands.queue(move |world: &mut World| notify(world, event));
            }
        }
    }
}
