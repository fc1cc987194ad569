//! Runs a Moving AI or GPPC scenario, so that you can try the crate on your own map.
//!
//! `cargo run --release --example scenarios -- my.map.scen --exact`

use std::{
    error::Error,
    io::{self, BufWriter, Write},
    num::NonZeroU32,
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use bevy::prelude::*;
use bevy_stampede::{
    maps::{LetterMap, Scenario, ScenarioStep},
    prelude::*,
};
use clap::Parser;

/// Finds the routes of a scenario file. Coordinates are the file's.
#[derive(Parser)]
struct Args {
    /// A `.scen` file of version 1 or 2, with its map or patches beside it
    scenario: PathBuf,
    /// Print one line of JSON for each query
    #[arg(long)]
    json: bool,
    /// Pass over the file N times, and take each query's least time
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Find optimal routes
    #[arg(long)]
    exact: bool,
    /// Go through the plugin in a headless App, on a small budget
    #[arg(long)]
    plugin: bool,
    /// Treat a letter as an obstacle on land, and not as terrain; may repeat
    #[arg(long, value_name = "LETTER", value_parser = letter)]
    obstacles: Vec<u8>,
    /// Smooth the routes
    #[arg(long, conflicts_with = "flow")]
    any_angle: bool,
    /// The agent's width in tiles
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=Mover::MAX_SIZE.into()))]
    size: u8,
    /// What a letter costs; may repeat
    #[arg(long, value_name = "LETTER=COST", value_parser = cost)]
    cost: Vec<(u8, f32)>,
    /// Descend the goal's flow field, tile by tile
    #[arg(long)]
    flow: bool,
    /// A hostile source with softening 25 and weight 1; may repeat
    #[arg(long, value_name = "X,Y,STRENGTH", value_parser = source, allow_hyphen_values = true)]
    danger: Vec<[f32; 3]>,
}

fn letter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        [letter] if LetterMap::LETTERS.contains(text) => Ok(*letter),
        _ => Err(format!("expected one of the letters {}", LetterMap::LETTERS)),
    }
}

fn cost(text: &str) -> Result<(u8, f32), String> {
    let (name, cost) = text.split_once('=').ok_or("expected a letter and a cost, as in S=4")?;
    Ok((letter(name.trim())?, cost.trim().parse().map_err(|_| "expected a number after the =")?))
}

fn source(text: &str) -> Result<[f32; 3], &'static str> {
    let numbers: Option<Vec<f32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or("expected three numbers, as in 128,128,800")
}

const CAUTION: Caution = Caution { map: InfluenceId(0), side: Side::Negative, weight: 1.0 };

/// The world of a scenario, and the ways to ask it for a route.
struct Runner<'a> {
    args: &'a Args,
    app: App,
    search: Search,
}

impl<'a> Runner<'a> {
    fn new(args: &'a Args, size: IVec2) -> Result<Self, Box<dyn Error>> {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, StampedePlugins::default()));
        app.insert_resource(StampedeSettings { search_budget: 2000, flow_budget: 2000, ..default() });
        let profile = args
            .cost
            .iter()
            .try_fold(Profile::default(), |all, &(letter, cost)| all.with_cost(Terrain(letter), cost))?;
        let mut runner = Self { args, app, search: Search::default() };
        let mut grid = runner.app.world_mut().resource_mut::<NavGrid>();
        grid.set_profile(ProfileId::DEFAULT, profile);
        grid.fill(IRect { min: IVec2::ZERO, max: size - 1 }, terrain(args, b'.'));
        for &[x, y, strength] in &args.danger {
            let key = runner.app.world_mut().spawn_empty().id();
            let mut maps = runner.app.world_mut().resource_mut::<InfluenceMaps>();
            maps.get_mut(CAUTION.map).set_source(key, vec2(x, y) + 0.5, strength, 1.0)?;
        }
        Ok(runner)
    }

    fn mover(&self) -> Mover {
        Mover::default().with_size(self.args.size)
    }

    fn paste(&mut self, patch: &LetterMap, at: IVec2) {
        let (args, mut grid) = (self.args, self.app.world_mut().resource_mut::<NavGrid>());
        patch.paste(&mut grid, at, |letter| terrain(args, letter));
        if !args.obstacles.is_empty() {
            let is_obstacle = |tile| patch.letter(tile - at).is_some_and(|letter| args.obstacles.contains(&letter));
            grid.fill_blocked_with(IRect { min: at, max: at + patch.size() - 1 }, is_obstacle);
        }
    }

    /// Ends the loading of the map.
    fn prepare(&mut self) {
        let mover = self.mover();
        self.app
            .world_mut()
            .resource_scope(|world, mut components: Mut<ChunkComponents>| components.prepare(world.resource(), mover));
    }

    fn route(&mut self, start: IVec2, goal: IVec2) -> Option<Vec<IVec2>> {
        let method = if self.args.exact { Method::EXACT } else { Method::GUIDED };
        let options = SearchOptions { method, any_angle: self.args.any_angle, ..default() };
        let danger = self.app.world().resource::<InfluenceMaps>().danger(CAUTION);
        let query = RouteQuery { options, danger, ..RouteQuery::new(start, goal).with_mover(self.mover()) };
        // The crate would lead out of a closed start, but a scenario counts that as no route.
        if !self.app.world().resource::<NavGrid>().is_open(query.mover, start) {
            return None;
        }
        match (self.args.plugin, self.args.flow) {
            (false, _) => self.call(query),
            (true, false) => self.request(&query, goal),
            (true, true) => self.follow(&query, goal),
        }
    }

    fn call(&mut self, query: RouteQuery) -> Option<Vec<IVec2>> {
        self.app.world_mut().resource_scope(|world, mut components: Mut<ChunkComponents>| {
            let grid = world.resource::<NavGrid>();
            components.repair(grid);
            if !self.args.flow {
                return self.search.find(grid, &components, query).ok().map(|route| route.waypoints);
            }
            let mut field = FlowField::new(query.goal, query.mover);
            field.set_danger(query.danger);
            field.want(query.start);
            if self.args.exact {
                field.want_area(NavGrid::BOUNDS);
            }
            field.advance(grid, &components, &mut Budget::unlimited());
            descend(grid, &field, query.start)
        })
    }

    fn request(&mut self, query: &RouteQuery, goal: IVec2) -> Option<Vec<IVec2>> {
        let request = PathRequest::new(self.position(query.start), self.position(goal));
        let request = PathRequest { mover: query.mover, options: query.options, caution: Some(CAUTION), ..request };
        let asker = self.app.world_mut().spawn(request).id();
        while self.app.world().entity(asker).contains::<PathRequest>() {
            self.app.update();
        }
        let path = self.app.world_mut().entity_mut(asker).take::<Path>();
        self.app.world_mut().despawn(asker);
        path.map(|path| path.route.waypoints)
    }

    fn follow(&mut self, query: &RouteQuery, goal: IVec2) -> Option<Vec<IVec2>> {
        let (start, area) = (self.position(query.start), self.args.exact.then(|| NavGrid::BOUNDS.as_rect()));
        let goal = FlowGoal { mover: query.mover, caution: Some(CAUTION), area, ..FlowGoal::at(self.position(goal)) };
        let goal = self.app.world_mut().spawn(goal).id();
        loop {
            self.app.world_mut().resource_mut::<FlowFields>().want(goal, start);
            self.app.update();
            let world = self.app.world();
            let Some(field) = world.resource::<FlowFields>().get(goal) else { continue };
            let route = descend(world.resource(), field, query.start);
            if route.is_some() || field.failure(query.start).is_some() {
                self.app.world_mut().despawn(goal);
                return route;
            }
        }
    }

    /// Where the agent stands on a tile.
    fn position(&self, tile: IVec2) -> Vec2 {
        TileMapping::default().position_for(self.mover(), tile)
    }
}

fn terrain(args: &Args, letter: u8) -> Terrain {
    if args.obstacles.contains(&letter) {
        Terrain::LAND
    } else if args.cost.iter().any(|(priced, _)| *priced == letter) {
        Terrain(letter)
    } else {
        LetterMap::land_or_water(letter)
    }
}

fn descend(grid: &NavGrid, field: &FlowField, start: IVec2) -> Option<Vec<IVec2>> {
    field.distance(start)?;
    Some(std::iter::successors(Some(start), |tile| field.next(grid, *tile)).collect())
}

struct Answer {
    waypoints: Option<Vec<IVec2>>,
    micros: f64,
    optimum: Option<f64>,
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let scenario = Scenario::read(&args.scenario)?;
    let is_paste = |step: &ScenarioStep| matches!(step, ScenarioStep::Paste { .. });
    let (loading, steps) = scenario.steps.split_at(scenario.steps.iter().take_while(|step| is_paste(step)).count());
    let (mut answers, mut runner): (Vec<Answer>, _) = (Vec::new(), None);
    for _ in 0..args.repeat.get() {
        let loaded = runner.is_some() && !steps.iter().any(is_paste);
        let runner = match &mut runner {
            Some(runner) if loaded => runner,
            slot => slot.insert(Runner::new(args, scenario.size)?),
        };
        let mut asked = 0;
        for step in loading.iter().filter(|_| !loaded).chain(steps) {
            match *step {
                ScenarioStep::Paste { patch, at } => runner.paste(&scenario.patches[patch], at),
                ScenarioStep::Query { start, goal, length } => {
                    if asked == 0 {
                        runner.prepare();
                    }
                    let began = Instant::now();
                    let waypoints = runner.route(start, goal);
                    let micros = began.elapsed().as_secs_f64() * 1e6;
                    match answers.get_mut(asked) {
                        Some(answer) => answer.micros = answer.micros.min(micros),
                        None => answers.push(Answer { waypoints, micros, optimum: length }),
                    }
                    asked += 1;
                }
            }
        }
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json { print_json(&mut out, &answers) } else { print_summary(&mut out, &answers) }?;
    Ok(out.flush()?)
}

fn print_json(out: &mut impl Write, answers: &[Answer]) -> io::Result<()> {
    answers.iter().try_for_each(|answer| {
        let waypoints = answer.waypoints.as_ref().map(|tiles| tiles.iter().map(IVec2::to_array).collect::<Vec<_>>());
        writeln!(out, "{}", serde_json::json!({ "waypoints": waypoints, "micros": answer.micros }))
    })
}

fn print_summary(out: &mut impl Write, answers: &[Answer]) -> io::Result<()> {
    let length = |tiles: &[IVec2]| tiles.windows(2).map(|leg| (leg[1] - leg[0]).as_dvec2().length()).sum::<f64>();
    let excess = |answer: &Answer| {
        Some(100.0 * (length(answer.waypoints.as_ref()?) / answer.optimum.filter(|optimum| *optimum > 0.0)? - 1.0))
    };
    let excesses: Vec<f64> = answers.iter().filter_map(excess).collect();
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len().max(1) as f64;
    let found = answers.iter().filter(|answer| answer.waypoints.is_some()).count();
    writeln!(out, "{} queries: {found} routes, {} with none", answers.len(), answers.len() - found)?;
    writeln!(out, "{:.1} µs a query", mean(&answers.iter().map(|answer| answer.micros).collect::<Vec<_>>()))?;
    let worst = excesses.iter().copied().reduce(f64::max).unwrap_or(0.0);
    writeln!(out, "length against the file's optimum: mean {:+.2}%, worst {worst:+.1}%", mean(&excesses))
}

fn main() -> ExitCode {
    run(&Args::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
