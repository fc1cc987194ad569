//! Brings an agent in the crowd into line with its entity.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{FollowFlow, FollowRoute, KeepDistance, Member, MoveTo, Roster, Steer, roster::Frame, tracking::Places};
use crate::{
    grid::{NavGrid, Obstacle},
    requests::{Asker, PathRequests},
    rules::Mover,
    search::{Destination, NoRoute, Place, RouteQuery, SearchOptions},
    steering::{
        Agent, AgentStatus, Course, Crowd,
        crowd::{Need, Order, PathOrder, Point, Routing, State, TargetKey, Tier, Walker},
        events::Report,
    },
};

/// A new goal that lies within this part of the old one's distance from it, or within so many tiles, is taken as the
/// same goal moved: the agent walks on while it waits for its route.
const SAME_GOAL: [f32; 2] = [0.5, 16.0];

#[derive(QueryData)]
#[query_data(mutable)]
pub struct Recruit {
    entity: Entity,
    member: &'static mut Member,
    agent: &'static Agent,
    status: &'static mut AgentStatus,
    transform: &'static Transform,
    parent: Option<&'static ChildOf>,
    is_obstacle: Has<Obstacle>,
    move_to: Option<&'static mut MoveTo>,
    route: Option<&'static FollowRoute>,
    follow: Option<&'static FollowFlow>,
    keep: Option<&'static KeepDistance>,
    steer: Option<&'static Steer>,
}

pub fn take_orders(
    (mut crowd, mut roster, mut requests): (ResMut<Crowd>, ResMut<Roster>, ResMut<PathRequests>),
    mut recruits: Query<Recruit>,
    places: Places,
) {
    let (crowd, roster) = (&mut *crowd, &mut *roster);
    let mut touched = std::mem::take(&mut roster.touched);
    if crowd.syncs != roster.syncs || crowd.mapping != places.grid.mapping {
        crowd.entities().for_each(|entity| requests.cancel(Asker::agent(entity)));
        *crowd = Crowd::new(places.grid.mapping, 0);
        touched.extend(recruits.iter().map(|recruit| recruit.entity));
    }
    roster.syncs += 1;
    crowd.syncs = roster.syncs;

    let mut present = Vec::new();
    // Those whose turn it is come first.
    let called = roster.turns.min(roster.line.len());
    roster.turns -= called;
    for (number, entity) in roster.line.drain(..called).chain(touched).enumerate() {
        let mut recruit = recruits.get_mut(entity).ok();
        if let Some(recruit) = recruit.as_mut().filter(|_| number < called) {
            roster.orders += usize::from(std::mem::take(&mut recruit.member.has_other_order));
            recruit.member.is_in_line = false;
            crowd.reports.extend(recruit.member.number.map(|number| (number, Report::Status)));
        }
        let parent = recruit.as_ref().and_then(|recruit| recruit.parent);
        let to_world = parent.map(|parent| places.positions.transform(parent.parent()));
        match recruit {
            Some(recruit) if to_world.is_none_or(|parent| parent.is_some()) => {
                present.push((recruit.member.serial, entity))
            }
            _ => {
                recruit.into_iter().for_each(|mut hidden| (hidden.member.number, hidden.member.frame) = (None, None));
                requests.cancel(Asker::agent(entity));
                crowd.place_of(entity).into_iter().for_each(|place| crowd.remove(place));
            }
        }
    }
    present.sort_by_key(|(serial, _)| *serial);
    present.dedup_by_key(|(_, entity)| *entity);
    for (_, entity) in present {
        let Ok(mut recruit) = recruits.get_mut(entity) else { continue };
        let parent = recruit.parent.and_then(|parent| places.positions.transform(parent.parent()));
        if recruit.must_wait(crowd, roster) {
            if parent.is_some() || recruit.member.frame.is_some() {
                recruit.enrol(crowd, parent);
            }
            continue;
        }
        let place = recruit.enrol(crowd, parent);
        let has_other_size = embody(crowd, place, recruit.agent);
        if recruit.take_order(crowd, place, &places, has_other_size) {
            requests.cancel(Asker::agent(entity));
        }
    }
}

/// Takes in where the game has put an agent.
pub fn locate(crowd: &mut Crowd, place: usize, (member, agent): (&mut Member, &Agent), mut translation: Vec3) {
    let old = crowd.walkers[place].at;
    if let Some(frame) = &mut member.frame {
        if std::mem::replace(&mut frame.translation, translation) == translation {
            return;
        }
        // Under a parent of no size it cannot be moved, and counts as being nowhere.
        translation =
            if frame.to_parent.is_finite() { frame.to_world.transform_point3(translation) } else { Vec3::NAN };
    }
    let position = crowd.mapping.position(translation);
    let at = Point::new(crowd.mapping.to_tiles(default(), position));
    // A `Transform` is coarser than a point.
    if at != old && position != crowd.position(&crowd.walkers[place]) {
        crowd.put(place, at);
        if at.is_somewhere() != old.is_somewhere() {
            embody(crowd, place, agent);
        }
    }
}

/// Takes in an agent's numbers. Returns whether it has become another mover.
fn embody(crowd: &mut Crowd, place: usize, agent: &Agent) -> bool {
    let (old, state, unit) = (crowd.walkers[place], &mut *crowd.states[place], crowd.mapping.tile_size());
    let sound = agent.is_sound() && old.at.is_somewhere();
    if !sound && state.sound {
        let entity = state.entity;
        warn!("agent {entity} stands still: its position is not finite, or a number is out of range in {agent:?}");
    }
    let in_tiles = |length: f32, [least, most]: [f32; 2]| if sound { (length / unit).clamp(least, most) } else { 0.0 };
    let max_speed = in_tiles(agent.max_speed, [0.0, 1e6]);
    let new = Walker {
        mover: agent.mover(&crowd.mapping),
        radius: in_tiles(agent.radius, [1e-3, Tier::MAX_RADIUS]),
        max_speed,
        acceleration: in_tiles(agent.acceleration, [0.0, 1e12]),
        solid: agent.mass == f32::INFINITY || max_speed == 0.0,
        layers: agent.layers,
        avoids: agent.avoids,
        slowed_by_terrain: agent.slowed_by_terrain,
        moves_transform: agent.moves_transform,
        ..old
    };
    let size = |it: &Walker| (it.radius, it.solid, it.layers, it.avoids);
    let rest = |it: &Walker| (it.mover, it.max_speed, it.acceleration, it.slowed_by_terrain, it.moves_transform);
    let mind = (sound, if sound { agent.mass } else { 1.0 }, agent.teleports);
    if size(&old) == size(&new) && rest(&old) == rest(&new) && mind == (state.sound, state.mass, state.teleports) {
        return false;
    }
    (state.sound, state.mass, state.teleports) = mind;
    if size(&old) != size(&new) {
        crowd.leave_room(place);
    }
    crowd.walkers[place] = new;
    crowd.overhang = crowd.overhang.max(f32::from(new.mover.size.min(Mover::MAX_SIZE)) / 2.0 - new.radius);
    crowd.show(place);
    if size(&old) == size(&new) {
        crowd.rouse(place)
    } else {
        crowd.stray(place)
    }
    old.mover != new.mover || (old.radius == 0.0 && sound)
}

impl RecruitItem<'_, '_> {
    /// Whether its order is one too many for this tick. It then goes on as it was, until its turn.
    fn must_wait(&mut self, crowd: &Crowd, roster: &mut Roster) -> bool {
        let has_other_order = std::mem::take(&mut self.member.has_other_order);
        if crowd.place_of(self.entity).is_none() {
            self.member.is_in_line = false;
        } else if has_other_order {
            roster.orders += 1;
            if !self.member.is_in_line {
                self.member.is_in_line = roster.turns == 0;
                roster.turns = roster.turns.saturating_sub(1);
                roster.line.extend(self.member.is_in_line.then_some(self.entity));
            }
            if self.member.is_in_line && self.member.is_renewed && *self.status != AgentStatus::Moving {
                self.status.set_if_neq(AgentStatus::Waiting);
            }
        }
        self.member.is_in_line
    }

    /// Returns its place, which it is given if it has none.
    fn enrol(&mut self, crowd: &mut Crowd, parent: Option<GlobalTransform>) -> usize {
        let (known, to_world) = (crowd.place_of(self.entity), parent.map(|parent| parent.affine()));
        let place = known.unwrap_or_else(|| crowd.add(State::new(self.entity, self.member.serial)));
        self.member.number = Some(crowd.numbers[place]);
        if known.is_none() || to_world != self.member.frame.as_ref().map(|frame| frame.to_world) {
            self.member.frame = to_world.map(|to_world| Box::new(Frame::new(to_world)));
            locate(crowd, place, (&mut self.member, self.agent), self.transform.translation);
        }
        if known.is_none() {
            crowd.reports.push((crowd.numbers[place], Report::Status));
            self.member.is_renewed = true;
        }
        place
    }

    /// Its order, and what that is bound for.
    fn order(&self, grid: &NavGrid, walker: &Walker) -> (Order, Option<(TargetKey, Option<Destination>)>) {
        let (mapping, own) = (&grid.mapping, self.is_obstacle.then_some(self.entity));
        let to = |destination: Destination| Some((TargetKey::of(&destination), Some(destination)));
        if let Some(MoveTo { to: destination, queue, options, caution, priority }) = self.move_to.as_deref() {
            let options = SearchOptions { ignore: options.ignore.or(own), ..*options };
            let next = match queue.front().map(|next| &next.places[..]) {
                Some([Place::Point(point)]) => Some(Point::new(mapping.to_tiles(default(), *point))),
                _ => None,
            };
            let order = PathOrder {
                options,
                caution: *caution,
                priority: *priority,
                queued: queue.len(),
                next,
                is_given: false,
            };
            (Order::Path(Box::new(order)), to(destination.clone()))
        } else if let Some(FollowRoute(route)) = self.route {
            let options = SearchOptions { ignore: own, any_angle: true, ..default() };
            let end = route.waypoints.last().map(|end| mapping.position_for(walker.mover, *end));
            (Order::Path(Box::new(PathOrder { options, is_given: true, ..default() })), to(Destination::nearest(end)))
        } else if let Some(&FollowFlow(goal)) = self.follow {
            let keep = self.keep.map(|keep| [keep.min, keep.max].map(|far| (far / mapping.tile_size()).max(0.0)));
            (Order::Field { goal, keep }, Some((TargetKey::Field(goal), None)))
        } else if let Some(Steer(velocity)) = self.steer {
            let velocity = mapping.vector_to_tiles(*velocity);
            (Order::Steer(if velocity.is_finite() { velocity } else { Vec2::ZERO }), None)
        } else {
            (if self.member.has_lost_goal { Order::Lost } else { Order::None }, None)
        }
    }

    /// Returns whether a request that it has made is of no more use.
    fn take_order(&mut self, crowd: &mut Crowd, place: usize, places: &Places, has_other_size: bool) -> bool {
        let mut is_renewed = std::mem::take(&mut self.member.is_renewed);
        let (state, old_target) = (&*crowd.states[place], crowd.targets.get(crowd.states[place].target));
        if let Some(order) = self.move_to.as_mut().filter(|order| !order.queue.is_empty() && !is_renewed)
            && state.told.is_some()
            && !state.is_owed
            && old_target.is_some_and(|target| target.key == TargetKey::of(&order.to))
        {
            order.to = order.queue.pop_front().unwrap_or_default();
            is_renewed = true;
        }
        let (order, bound) = self.order(&places.grid, &crowd.walkers[place]);
        let is_same_target = old_target.map(|target| &target.key) == bound.as_ref().map(|(key, _)| key);
        let is_same_kind = match (&state.order, &order) {
            (Order::Path(old), Order::Path(new)) => old.options.is_same(&new.options) && old.is_given == new.is_given,
            (old, new) => old == new,
        };
        // A route that has been walked is walked again.
        let is_under_way = |route: &FollowRoute| state.told.is_none() && state.given.as_deref() == Some(&route.0);
        let is_same_route = !is_renewed || self.route.is_none_or(is_under_way);
        let is_same = is_same_target && is_same_kind && is_same_route && !has_other_size;
        let has_other_caution = state.path_order().map(|it| it.caution) != order.path().map(|it| it.caution);

        let state = &mut *crowd.states[place];
        state.is_owed |= is_renewed || !is_same_target;
        crowd.walkers[place].ignore =
            order.path().map_or(self.is_obstacle.then_some(self.entity), |it| it.options.ignore);
        state.order = order;
        if is_same {
            if has_other_caution {
                crowd.want(place, Need::Review);
            }
            if is_renewed && !crowd.walkers[place].has_aim() {
                crowd.rouse(place);
            }
            return false;
        }
        if !is_same_target {
            let join = |(key, to): (_, Option<_>)| crowd.targets.join(key, |target| places.found(target, to));
            let target = bound.map(join);
            crowd.set_target(place, target);
        }
        crowd.rouse(place);
        if is_same_kind && !has_other_size && self.move_to.is_some() && walks_on(crowd, place) {
            let routing = &mut crowd.states[place].routing;
            (routing.asked.version, routing.planned.version, routing.failure) = (None, None, None);
            crowd.want(place, Need::Fresh);
            return false;
        }
        self.start_over(crowd, place);
        true
    }

    fn start_over(&self, crowd: &mut Crowd, place: usize) {
        let (state, walker) = (&mut *crowd.states[place], &crowd.walkers[place]);
        state.routing = Routing::default();
        state.told = state.told.filter(|_| self.route.is_none());
        state.given = self.route.map(|route| Box::new(route.0.clone()));
        let course = self.route.map_or_else(Course::default, |FollowRoute(route)| {
            let (start, end) = (walker.stance().tile(), route.waypoints.last().copied());
            state.routing.failure = end.is_none().then_some(NoRoute::GoalGone);
            Course::given(route.clone(), RouteQuery::new(start, end.unwrap_or(start)).with_mover(walker.mover))
        });
        if self.move_to.is_some() {
            crowd.want(place, Need::Urgent);
        }
        if !course.ahead().is_empty() || !crowd.states[place].course.ahead().is_empty() {
            crowd.set_course(place, course);
        }
    }
}

/// Whether an agent's new goal is so near to the old one that its route, or its request, will do for now.
fn walks_on(crowd: &Crowd, place: usize) -> bool {
    let (state, at) = (&crowd.states[place], crowd.walkers[place].at);
    let old = if state.routing.pending > Need::Better { state.routing.asked } else { state.routing.planned };
    let is_under_way = state.routing.pending > Need::Better || crowd.walkers[place].has_aim();
    let shape = crowd.targets.get(state.target).and_then(|target| target.nearest(old.center));
    let is_near = |drift: f32| drift <= ((old.center - at).length() * SAME_GOAL[0]).max(SAME_GOAL[1]);
    is_under_way && shape.is_some_and(|shape| is_near((shape.center - old.center).length()))
}
