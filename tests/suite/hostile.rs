//! Input that makes no sense must give an error, a status or nothing, and never a panic or a hang.

use std::time::Duration;

use bevy::prelude::*;
use bevy_stampede::{grid::Passage, maps::Lakes, prelude::*, search::Heuristic};
use rand::seq::IndexedRandom;

use crate::harness::*;

const FLOATS: [f32; 12] =
    [0.0, -1.0, 0.3, 5.5, 20.5, 1e-30, 4.2e6, -3e9, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
const INTS: [i32; 9] = [0, 5, 20, -1, (1 << 22) - 1, -(1 << 22), 1 << 27, i32::MAX, i32::MIN];

struct Junk(Dice);

impl Junk {
    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        *values.choose(&mut self.0).unwrap()
    }

    fn float(&mut self) -> f32 {
        self.pick(&FLOATS)
    }

    /// Mostly `usual`, so that one bad number does not always hide the next.
    fn or(&mut self, usual: f32) -> f32 {
        if self.pick(&[true, false, false]) { self.float() } else { usual }
    }

    fn point(&mut self) -> Vec2 {
        vec2(self.or(5.5), self.or(20.5))
    }

    fn tile(&mut self) -> IVec2 {
        if self.pick(&[true, false]) {
            ivec2(self.pick(&INTS), self.pick(&INTS))
        } else {
            ivec2(self.pick(&INTS[..3]), 9)
        }
    }

    fn rect(&mut self) -> IRect {
        IRect { min: self.tile(), max: self.tile() }
    }

    fn mover(&mut self) -> Mover {
        ONE.with_size(self.pick(&[1, 1, 1, 2, 0, 16, 255]))
    }

    fn options(&mut self) -> SearchOptions {
        let heuristics = [Heuristic::Abstract, Heuristic::None, Heuristic::StraightLine(self.float())];
        let (max_cost, max_work) = (Some(self.or(1e6)), self.pick(&[None, None, Some(0), Some(u64::MAX)]));
        let method = Method { heuristic: self.pick(&heuristics), ..default() };
        SearchOptions { method, any_angle: true, partial: self.pick(&[true, false]), max_cost, max_work, ignore: None }
    }

    fn destination(&mut self) -> Destination {
        let places = [
            bevy_stampede::search::Place::from(self.point()),
            Rect { min: self.point(), max: self.point() }.into(),
            Entity::PLACEHOLDER.into(),
        ];
        Destination::nearest(places.into_iter().skip(self.pick(&[0, 1, 2, 3])).take(self.pick(&[1, 3])))
            .within(self.or(0.0))
    }

    fn caution(&mut self) -> Caution {
        Caution { weight: self.float(), ..default() }
    }
}

#[test]
fn no_direct_call_panics() {
    for seed in 0..rounds(600) {
        println!("seed {seed}");
        let (mut junk, mut grid, mut components, mut maps) =
            (Junk(dice(seed)), plain(40, 40), ChunkComponents::default(), InfluenceMaps::default());
        let tile = junk.tile();
        grid.set(tile, Terrain::LAND);
        grid.fill_blocked(IRect { min: tile, max: tile.saturating_add(IVec2::ONE) }, junk.pick(&[true, false]));
        grid.unload_chunk(junk.tile());
        Lakes::new(seed).generate_chunk(&mut grid, junk.tile().max(IVec2::splat(2)));
        grid.set_obstacle(
            Entity::PLACEHOLDER,
            IRect { min: junk.tile(), max: ivec2(4, 4) }.intersect(IRect::new(-9, -9, 9, 9)),
            Passage { break_cost: Some(junk.float()), ..default() },
        );
        _ = grid.add_link(Link::two_way(junk.tile(), junk.tile(), junk.or(1.0)));
        components.repair(&grid);

        let map = maps.get_mut(default());
        let falloffs = [
            Falloff::Range,
            Falloff::Inverse { softening: junk.float() },
            Falloff::InverseSquare { softening: junk.float() },
        ];
        map.set_falloff(junk.pick(&falloffs));
        (0..20).for_each(|key| {
            _ = map.set_source(
                Entity::from_raw_u32(key).unwrap(),
                junk.point(),
                junk.or(key as f32 - 9.0),
                junk.or(9.0),
            )
        });
        let values = [
            map.value(junk.tile()),
            map.sample(junk.tile()),
            map.chunk(junk.tile())[0],
            map.value_at(&grid, junk.point()),
            map.gradient_at(&grid, junk.point()).x,
        ];
        assert!(values.iter().all(|value| value.is_finite()), "{values:?}");
        map.front(IRect { min: tile, max: tile.saturating_add(IVec2::splat(junk.pick(&[-5, 40]))) });
        map.safest(junk.tile(), junk.pick(&[0, 9]), Side::Positive, |_| true);

        let (mover, from, to) = (junk.mover(), junk.tile(), junk.tile());
        let goals = [Goal::tile(to), Goal::area(junk.rect()), Goal::beside(junk.rect()), Goal::default()];
        let goal = goals[junk.pick(&[0, 0, 1, 2, 3])].clone().within(junk.or(0.0));
        let (what_if, danger) = (junk.pick(&[true, false]).then(|| junk.rect()), maps.danger(junk.caution()));
        let query = RouteQuery {
            start: from,
            goal: goal.clone(),
            mover,
            options: junk.options(),
            danger: danger.clone(),
            what_if,
        };
        if let Ok(mut route) = Search::default().find(&grid, &components, query.clone()) {
            assert!(route.cost.is_finite() && route.waypoints[0] == from);
            route.waypoints.extend([junk.tile(), junk.tile()]);
            _ = (route.is_open(&grid, &query), route.tiles().take(99).count());
        }
        Search::default().range(&grid, query.clone(), junk.float());
        _ = (
            grid.line_of_sight(mover, from, to),
            grid.nearest_open(mover, from, u32::MAX),
            components.terrain_connects(&grid, mover, from, to),
        );
        _ = (components.in_chunk(&grid, mover, to), grid.mapping.tile_at(junk.point()), grid.mapping.center_of(to));

        let mut field = FlowField::new(goal, mover);
        field.set_danger(danger);
        field.set_partial(query.options.partial);
        field.want(from);
        field.want_area(junk.rect());
        assert!(field.advance(&grid, &components, &mut Budget::new(1 << 24)));
        _ = (field.direction(&grid, from), field.next(&grid, to), field.direction_at(&grid, junk.point()));
    }
}

#[test]
fn no_component_or_setting_panics_or_spreads_nan() {
    for seed in 0..rounds(60) {
        println!("seed {seed}");
        let (mut junk, mut game) = (Junk(dice(seed)), Game::new(plain(40, 40)));
        // Every third world is slanted, or has tiles of an absurd size.
        let mapping =
            TileMapping::from_axes(vec2(junk.or(1.0), 0.5), vec2(-0.5, junk.or(1.0)), Vec3::ZERO, GridPlane::XY);
        game.grid_mut().mapping = mapping.ok().filter(|_| seed % 3 == 0).unwrap_or_default();
        let bystander = game.spawn((on_tile(5, 20), MoveTo::point(center(30, 30))));
        for _ in 0..12 {
            let mut place = || Transform::from_translation(junk.point().extend(0.0));
            let places = [place(), place(), place(), place()];
            game.spawn((
                Obstacle::rectangle(junk.or(1.0), junk.or(1.0)).breakable(junk.float()),
                places[0].with_translation(places[0].translation + 9.0),
            ));
            game.spawn((InfluenceSource { range: junk.float(), ..InfluenceSource::new(junk.or(-5.0)) }, places[1]));
            let (mover, caution) = (junk.mover(), Some(junk.caution()));
            let (from, what_if, priority) = (junk.point(), Some(junk.rect()), junk.pick(&INTS));
            game.spawn(PathRequest {
                from,
                to: junk.destination(),
                mover,
                options: junk.options(),
                caution,
                what_if,
                priority,
            });
            let area = Some(Rect { min: junk.point(), max: junk.point() });
            let goal =
                game.spawn((FlowGoal { to: junk.destination(), mover, area, caution, partial: true }, places[2]));

            let (radius, max_speed, acceleration, mass) = (junk.or(0.4), junk.or(8.0), junk.or(64.0), junk.or(1.0));
            let agent = game.spawn((
                Agent {
                    radius,
                    max_speed,
                    acceleration,
                    mass,
                    size: junk.pick(&[None, Some(mover.size)]),
                    ..default()
                },
                places[3],
            ));
            let mut orders = game.entity(agent);
            match junk.pick(&[0, 1, 2, 3]) {
                0 => orders.insert(MoveTo {
                    options: junk.options(),
                    caution,
                    priority,
                    ..MoveTo::new(junk.destination())
                }),
                1 => orders.insert((FollowFlow(goal), KeepDistance { min: junk.float(), max: junk.float() })),
                2 => orders.insert(FollowFlow(goal)),
                _ => orders.insert(FollowFlow(bystander)),
            };
            game.entity(agent).get_mut::<AgentMotion>().unwrap().knock_back(junk.point());
            let (search_budget, flow_budget) = (junk.pick(&[0, 1, 9999, u64::MAX]), junk.pick(&[0, 1, 9999, u64::MAX]));
            *game.settings() = StampedeSettings {
                search_budget,
                flow_budget,
                flow_memory: junk.pick(&[0, usize::MAX]),
                kept_searches: junk.pick(&[0, usize::MAX]),
            };
            game.set_tick(Duration::from_nanos(junk.pick(&[0, 1, 16_000_000, 5_000_000_000])));
            game.run(3);
            game.world().resource::<Crowd>().within(junk.point(), junk.float());
            assert!(game.at(bystander).is_finite() && (game.at(agent).is_finite() || !places[3].is_finite()));
        }
    }
}
