//! Every feature through every level, on a small world and a large one.

use bevy::prelude::*;
use bevy_stampede::{maps::Lakes, prelude::*};

use crate::{
    measure::{center, each, game, header, mean, on, ticks, timed},
    worlds::{World, tiles},
};

const COUNT: usize = 200;

/// Prepares the world for a feature, and returns how a request makes use of it.
type Feature = fn(&mut App, &World) -> Box<dyn Fn(PathRequest) -> PathRequest>;

const FEATURES: [(&str, Feature); 10] = [
    ("Plain", |_, _| Box::new(|request| request)),
    ("Any-angle", |_, _| {
        Box::new(|request| PathRequest { options: SearchOptions { any_angle: true, ..default() }, ..request })
    }),
    ("Size 4", |_, _| Box::new(|request| PathRequest { mover: Mover::default().with_size(4), ..request })),
    ("Within a radius of 20", |_, _| {
        Box::new(|request| PathRequest { to: request.to.clone().within(20.0), ..request })
    }),
    ("Nearest of 100 goals", |app, world| {
        let goals: Vec<_> =
            world.queries(app.world().resource(), 100).into_iter().map(|[_, goal]| center(goal + 3)).collect();
        Box::new(move |request| PathRequest { to: Destination::nearest(goals.clone()), ..request })
    }),
    ("Partial, to a walled goal", |app, world| {
        for [_, goal] in world.queries(app.world().resource(), COUNT) {
            let mut grid = app.world_mut().resource_mut::<NavGrid>();
            grid.fill_blocked_with(IRect::from_center_half_size(goal, IVec2::splat(3)), |tile| {
                (tile - goal).abs().max_element() == 3
            });
        }
        Box::new(|request| PathRequest { options: SearchOptions { partial: true, ..default() }, ..request })
    }),
    ("50 links", |app, world| {
        for [from, to] in world.queries(app.world().resource(), 50) {
            app.world_mut().resource_mut::<NavGrid>().add_link(Link::two_way(from + 5, to + 5, 20.0)).unwrap();
        }
        Box::new(|request| request)
    }),
    ("Breakable walls", |app, world| {
        app.world_mut().resource_mut::<NavGrid>().set_profile(ProfileId::DEFAULT, Profile::default().breaking());
        app.world_mut().spawn_batch(
            tiles(world.size / 128).map(|cell| (Obstacle::rectangle(1, 100).breakable(15.0), on(cell * 128 + 64))),
        );
        Box::new(|request| request)
    }),
    ("A forest of obstacles", |app, world| {
        let mut lakes = Lakes::new(2);
        lakes.forests = true;
        lakes.generate(&mut app.world_mut().resource_mut::<NavGrid>(), world.area());
        Box::new(|request| request)
    }),
    ("Danger from 100 sources", |app, world| {
        let sources = world
            .queries(app.world().resource(), 100)
            .into_iter()
            .map(|[at, _]| (InfluenceSource::new(-100.0), on(at + 9)));
        app.world_mut().spawn_batch(sources);
        Box::new(|request| PathRequest { caution: Some(Caution { weight: 1.0, ..default() }), ..request })
    }),
];

/// The time for each route as a direct call, as a request and as a field of its own, and for each agent and tick.
fn levels(world: &World, feature: Feature) -> String {
    let mut app = game(world.grid());
    let (ends, adjust) = (world.queries(app.world().resource(), COUNT), feature(&mut app, world));
    let requests: Vec<_> =
        ends.iter().map(|[start, goal]| adjust(PathRequest::new(center(*start), center(*goal)))).collect();
    app.update();

    let query = |request: &PathRequest| {
        let tiles = request.to.places.iter().filter_map(|place| {
            if let bevy_stampede::search::Place::Point(point) = place { Some(point.as_ivec2()) } else { None }
        });
        let danger = request.caution.and_then(|caution| app.world().resource::<InfluenceMaps>().danger(caution));
        RouteQuery {
            options: request.options,
            danger,
            ..RouteQuery::new(request.from.as_ivec2(), Goal::nearest(tiles).within(request.to.radius))
                .with_mover(request.mover)
        }
    };
    let (queries, mut search) = (requests.iter().map(query).collect::<Vec<_>>(), Search::default());
    let (grid, components) = (app.world().resource(), app.world().resource());
    let (direct, _) = each(&queries, 3, |query| search.find(grid, components, query.clone()).is_ok());
    let (field, _) = each(&queries[..20], 2, |query| {
        let mut field = FlowField::new(query.goal.clone(), query.mover);
        field.set_danger(query.danger.clone());
        field.set_partial(query.options.partial);
        field.want(query.start);
        field.advance(grid, components, &mut Budget::unlimited())
    });

    let drain = |app: &mut App| {
        app.update();
        while !app.world().resource::<PathRequests>().is_empty() {
            app.update();
        }
    };
    app.world_mut().spawn_batch(requests.clone());
    let (requested, ()) = timed(|| drain(&mut app));
    app.world_mut().spawn_batch(requests.into_iter().map(|request| {
        let order = MoveTo { options: request.options, caution: request.caution, ..MoveTo::new(request.to) };
        (
            Agent { size: Some(request.mover.size), ..default() },
            order,
            Transform::from_translation(request.from.extend(0.0)),
        )
    }));
    drain(&mut app);
    format!(
        "{direct:.0} / {:.0} / {field:.0} / {:.2}",
        requested / COUNT as f64,
        mean(ticks(&mut app, 120, |_| {})) / COUNT as f64
    )
}

/// The mean tick of 1,000 agents that head for one entity while `change` has its way with the world.
fn restless(world: &World, by_field: bool, change: fn(&mut bevy::prelude::World, Entity, i32)) -> f64 {
    let mut app = game(world.grid());
    let [start, goal] = world
        .queries(app.world().resource(), 50)
        .into_iter()
        .max_by_key(|[start, goal]| start.distance_squared(*goal))
        .unwrap();
    let starts = Search::default().range(app.world().resource(), RouteQuery::new(start, goal), 100.0);
    let goal = app.world_mut().spawn((FlowGoal::at(Destination::default().within(12.0)), on(goal))).id();
    app.world_mut().spawn_batch(tiles(ivec2(25, 20)).map(|cell| (Obstacle::square(2), on(cell * world.size / 25))));
    for (tile, _) in starts.into_iter().step_by(3).take(1000) {
        let mut agent = app.world_mut().spawn(on(tile));
        if by_field {
            agent.insert(FollowFlow(goal))
        } else {
            agent.insert(MoveTo::entity(goal).within(12.0))
        };
    }
    ticks(&mut app, 100, |_| {});
    let mut tick = 0;
    mean(ticks(&mut app, 240, |ecs| {
        tick += 1;
        change(ecs, goal, tick);
    }))
}

const CHANGES: [(&str, fn(&mut bevy::prelude::World, Entity, i32)); 4] = [
    ("Nothing changes", |_, _, _| {}),
    ("The goal moves every tick", |ecs, goal, tick| {
        ecs.get_mut::<Transform>(goal).unwrap().translation.x += if tick % 16 < 8 { 1.0 } else { -1.0 }
    }),
    ("500 obstacles move", |ecs, _, _| {
        ecs.query_filtered::<&mut Transform, With<Obstacle>>()
            .iter_mut(ecs)
            .for_each(|mut obstacle| obstacle.translation.x += 0.1)
    }),
    ("8 chunks stream in and out", |ecs, _, tick| {
        let mut grid = ecs.resource_mut::<NavGrid>();
        for y in 0..8 {
            grid.load_chunk(ivec2(-1 - tick, y), |_| Terrain::LAND);
            grid.unload_chunk(ivec2(3 - tick.max(4), y));
        }
    }),
];

pub fn measure() {
    let worlds = [World::lakes(256), World::lakes(2048)];
    println!("µs for a direct call / a request / a field / one agent's tick\n");
    header("Feature | lakes256 | lakes2048");
    for (name, feature) in FEATURES {
        println!("| {name} | {} |", worlds.each_ref().map(|world| levels(world, feature)).join(" | "));
    }

    println!("\nµs for a tick of 1,000 agents on paths / on a field\n");
    header("While | lakes256 | lakes2048");
    for (name, change) in CHANGES {
        let cell = |world| format!("{:.0} / {:.0}", restless(world, false, change), restless(world, true, change));
        println!("| {name} | {} |", worlds.each_ref().map(cell).join(" | "));
    }

    println!();
    header("Question on lakes2048 | µs");
    let (grid, components, mut search, mover) =
        (worlds[1].grid(), ChunkComponents::default(), Search::default(), Mover::default());
    let ends = worlds[1].queries(&grid, COUNT);
    let row = |name: &str, ask: &mut dyn FnMut(IVec2, IVec2) -> bool| {
        println!("| {name} | {:.2} |", each(&ends, 3, |[a, b]| ask(*a, *b)).0)
    };
    row("Does the terrain connect them?", &mut |a, b| components.terrain_connects(&grid, mover, a, b));
    row("Line of sight", &mut |a, b| grid.line_of_sight(mover, a, b));
    row("Nearest open tile", &mut |a, b| grid.nearest_open(mover, ivec2(a.x, b.y), 1000).is_some());
    row("All tiles within a cost of 10", &mut |a, b| search.range(&grid, RouteQuery::new(a, b), 10.0).is_empty());
    row("All tiles within a cost of 100", &mut |a, b| search.range(&grid, RouteQuery::new(a, b), 100.0).is_empty());
    row("A route, what if a tower stood there?", &mut |a, b| {
        search
            .find(&grid, &components, RouteQuery::new(a, b).what_if(IRect::from_center_half_size(b + 4, IVec2::ONE)))
            .is_ok()
    });
}
