//! A random world kept twice, in a [`NavGrid`] and in plain arrays, with a textbook Dijkstra on the
//! arrays. Nothing here shares code with the crate's rules.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
};

use bevy::prelude::*;
use bevy_stampede::{
    grid::{LinkId, Passage},
    prelude::*,
};
use rand::{RngExt, seq::IndexedRandom};

use crate::harness::{Dice, ROAD, SWAMP, dice};

pub const ALL_MOVES: [Moves; 4] = [Moves::Eight, Moves::Four, Moves::CutCorners, Moves::Squeeze];

pub fn tiles(area: IRect) -> impl Iterator<Item = IVec2> {
    (area.min.y..=area.max.y).flat_map(move |y| (area.min.x..=area.max.x).map(move |x| ivec2(x, y)))
}

pub struct Model {
    pub dice: Dice,
    pub bounds: IRect,
    pub moves: Moves,
    pub size: i32,
    costs: HashMap<Terrain, f32>,
    breaks: bool,
    terrain: Vec<Terrain>,
    blocked: Vec<bool>,
    pub obstacles: Vec<(Entity, IRect, Passage)>,
    links: Vec<(LinkId, Link)>,
    uses_links: bool,
    placed: u32,
}

/// The model at one moment, as one query sees it.
pub struct Oracle {
    bounds: IRect,
    moves: Moves,
    costs: Vec<Option<f64>>,
    hops: Vec<(LinkId, IVec2, IVec2, f64)>,
}

fn index(bounds: IRect, tile: IVec2) -> Option<usize> {
    bounds.contains(tile).then(|| ((tile.y - bounds.min.y) * (bounds.width() + 1) + tile.x - bounds.min.x) as usize)
}

impl Model {
    /// The seed also picks the rules: moves, size, costs, links and breaking.
    pub fn new(seed: u64) -> (Self, NavGrid) {
        let mut dice = dice(seed);
        let min = ivec2(dice.random_range(-70..10), dice.random_range(-70..10));
        let bounds = IRect { min, max: min + ivec2(dice.random_range(20..130), dice.random_range(20..130)) };
        let size = *[1, 1, 1, 1, 2, 3, 4, 8].choose(&mut dice).unwrap();
        let (swamp, road) = if dice.random() { (1.0, 1.0) } else { (dice.random_range(2.0..9.0), 0.5) };
        let costs = HashMap::from([(Terrain::LAND, 1.0), (SWAMP, swamp), (ROAD, road)]);
        let (moves, breaks, uses_links) =
            (ALL_MOVES[seed as usize % 4], dice.random_ratio(1, 3), dice.random_ratio(1, 3));

        let mut profile = costs
            .iter()
            .fold(Profile::closed().with_moves(moves), |all, (kind, cost)| all.with_cost(*kind, *cost).unwrap());
        if breaks {
            profile = profile.breaking();
        }
        let mut grid = NavGrid::default();
        grid.set_profile(ProfileId::DEFAULT, profile);
        let noise = *[0.0, 0.02, 0.2, 0.38].choose(&mut dice).unwrap() / f64::from(size * size);
        let terrain: Vec<_> =
            tiles(bounds).map(|_| if dice.random_bool(noise) { Terrain::WATER } else { Terrain::LAND }).collect();
        grid.fill_with(bounds, |tile| terrain[index(bounds, tile).unwrap()]);

        let (blocked, obstacles, links) = (vec![false; terrain.len()], Vec::new(), Vec::new());
        let mut model = Self {
            dice,
            bounds,
            moves,
            size,
            costs,
            breaks,
            terrain,
            blocked,
            obstacles,
            links,
            uses_links,
            placed: 0,
        };
        (0..model.dice.random_range(0..40)).for_each(|_| model.edit(&mut grid));
        (model, grid)
    }

    pub fn mover(&self) -> Mover {
        Mover::default().with_size(self.size as u8)
    }

    pub fn tile(&mut self) -> IVec2 {
        let IRect { min, max } = self.bounds;
        ivec2(self.dice.random_range(min.x..=max.x), self.dice.random_range(min.y..=max.y))
    }

    /// A tile, a block, a long wall or a wide patch.
    pub fn rect(&mut self) -> IRect {
        let (min, most) = (self.tile(), *[[0, 0], [5, 5], [90, 1], [1, 90], [30, 30]].choose(&mut self.dice).unwrap());
        let size = IVec2::from(most.map(|most| self.dice.random_range(0..=most)));
        IRect { min: (min - size / 2).max(self.bounds.min), max: (min + size / 2).min(self.bounds.max) }
    }

    /// Makes one random edit, to both.
    pub fn edit(&mut self, grid: &mut NavGrid) {
        let (area, bounds) = (self.rect(), self.bounds);
        let cells = |area| tiles(area).filter_map(move |tile| index(bounds, tile));
        match self.dice.random_range(0..20) {
            0..9 => {
                let kind = *[Terrain::LAND, Terrain::LAND, Terrain::WATER, Terrain::WATER, SWAMP, ROAD]
                    .choose(&mut self.dice)
                    .unwrap();
                grid.fill(area, kind);
                cells(area).for_each(|cell| self.terrain[cell] = kind);
            }
            9..12 => {
                let blocked = self.dice.random();
                grid.fill_blocked(area, blocked);
                cells(area).for_each(|cell| self.blocked[cell] = blocked);
            }
            12..15 if self.obstacles.len() < 30 => {
                self.placed += 1;
                let entity = Entity::from_raw_u32(1_000_000 + self.placed).unwrap();
                let open_to = if self.dice.random_ratio(1, 5) { vec![ProfileId::DEFAULT] } else { Vec::new() };
                let passage = Passage { open_to, break_cost: self.dice.random_bool(0.5).then_some(3.0) };
                grid.set_obstacle(entity, area, passage.clone());
                self.obstacles.push((entity, area, passage));
            }
            15..18 if !self.obstacles.is_empty() => {
                let (entity, ..) = self.obstacles.swap_remove(self.dice.random_range(0..self.obstacles.len()));
                grid.remove_obstacle(entity);
            }
            18 if self.uses_links && self.dice.random_range(0..30) >= self.links.len() => {
                let link = Link {
                    from: self.tile(),
                    to: self.tile(),
                    cost: self.dice.random_range(0..20) as f32,
                    two_way: self.dice.random(),
                };
                self.links.extend(grid.add_link(link).map(|id| (id, link)));
            }
            18 if !self.links.is_empty() => _ = grid.remove_link(self.links.remove(0).0),
            19 => {
                let chunk = bevy_stampede::grid::chunk_of(area.min);
                let (whole, kind) = (
                    bevy_stampede::grid::tiles_of(chunk),
                    if self.dice.random_ratio(1, 3) { Terrain::VOID } else { Terrain::LAND },
                );
                grid.unload_chunk(chunk);
                if kind == Terrain::LAND {
                    grid.load_chunk(chunk, |tile| if bounds.contains(tile) { kind } else { Terrain::VOID });
                }
                cells(whole).for_each(|cell| (self.terrain[cell], self.blocked[cell]) = (kind, false));
            }
            _ => {}
        }
    }

    /// The same world in a new grid, built in another order.
    pub fn rebuilt(&self, like: &NavGrid) -> NavGrid {
        let mut grid = NavGrid::default();
        grid.set_profile(ProfileId::DEFAULT, like.profile(ProfileId::DEFAULT).clone());
        self.obstacles
            .iter()
            .rev()
            .for_each(|(entity, area, passage)| grid.set_obstacle(*entity, *area, passage.clone()));
        for tile in tiles(self.bounds)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .filter(|tile| like.is_loaded(bevy_stampede::grid::chunk_of(*tile)))
        {
            grid.set(tile, self.terrain[index(self.bounds, tile).unwrap()]);
        }
        grid.fill_blocked_with(self.bounds, |tile| self.blocked[index(self.bounds, tile).unwrap()]);
        self.links.iter().for_each(|(_, link)| _ = grid.add_link(*link));
        grid
    }

    pub fn oracle(&self) -> Oracle {
        self.oracle_for(&RouteQuery::default(), true)
    }

    pub fn oracle_for(&self, query: &RouteQuery, with_obstacles: bool) -> Oracle {
        let mut open: Vec<_> = self
            .terrain
            .iter()
            .zip(&self.blocked)
            .map(|(kind, blocked)| self.costs.contains_key(kind) && !(*blocked && with_obstacles))
            .collect();
        let mut extra = vec![0.0; open.len()];
        let (below, above) = ((self.size - 1) / 2, self.size / 2);
        let cells = |area| tiles(area).filter_map(|tile| index(self.bounds, tile));
        query.what_if.into_iter().flat_map(cells).for_each(|cell| open[cell] = false);
        for (entity, area, passage) in self.obstacles.iter().filter(|_| with_obstacles) {
            match passage.break_cost {
                _ if Some(*entity) == query.options.ignore || !passage.open_to.is_empty() => {}
                Some(cost) if self.breaks => {
                    cells(IRect { min: area.min - above, max: area.max + below }).for_each(|cell| extra[cell] += cost)
                }
                _ => cells(*area).for_each(|cell| open[cell] = false),
            }
        }
        let cost = |(cell, tile): (usize, IVec2)| {
            let fits = tiles(IRect { min: tile - below, max: tile + above })
                .all(|part| index(self.bounds, part).is_some_and(|cell| open[cell]));
            fits.then(|| f64::from(self.costs[&self.terrain[cell]] + extra[cell]))
        };
        let hops = self.links.iter().flat_map(|&(id, link)| {
            [(id, link.from, link.to, link.cost.into()), (id, link.to, link.from, link.cost.into())]
                .into_iter()
                .take(1 + usize::from(link.two_way))
        });
        Oracle {
            bounds: self.bounds,
            moves: self.moves,
            costs: tiles(self.bounds).enumerate().map(cost).collect(),
            hops: hops.collect(),
        }
    }
}

impl Oracle {
    pub fn cost(&self, tile: IVec2) -> Option<f64> {
        self.costs[index(self.bounds, tile)?]
    }

    pub fn add_cost(&mut self, extra: impl Fn(IVec2) -> f64) {
        tiles(self.bounds).zip(&mut self.costs).for_each(|(tile, cost)| *cost = cost.map(|cost| cost + extra(tile)));
    }

    /// The cost of one step between open tiles, if it is allowed.
    pub fn step(&self, from: IVec2, to: IVec2) -> Option<f64> {
        let offset = to - from;
        let sides =
            [ivec2(to.x, from.y), ivec2(from.x, to.y)].iter().filter(|side| self.cost(**side).is_some()).count();
        let needed = match self.moves {
            Moves::Four => 3,
            Moves::Eight => 2,
            Moves::CutCorners => 1,
            Moves::Squeeze => 0,
        };
        let allowed = offset.abs().max_element() == 1 && (offset.length_squared() == 1 || sides >= needed);
        self.cost(from).and(self.cost(to)).filter(|_| allowed).map(|cost| cost * offset.as_dvec2().length())
    }

    /// The cheapest step or link between two tiles.
    pub fn edge(&self, from: IVec2, to: IVec2) -> Option<f64> {
        let hops =
            self.hops.iter().filter(|hop| (hop.1, hop.2) == (from, to) && self.cost(from).and(self.cost(to)).is_some());
        hops.map(|hop| hop.3).chain(self.step(from, to)).reduce(f64::min)
    }

    /// The cost from the nearest of `ends` to each tile or, `backward`, from each tile to them.
    pub fn dijkstra(&self, ends: impl IntoIterator<Item = IVec2>, backward: bool) -> impl Fn(IVec2) -> Option<f64> {
        let (mut best, bounds) = (vec![None; self.costs.len()], self.bounds);
        let mut queue: BinaryHeap<_> =
            ends.into_iter().filter(|end| self.cost(*end).is_some()).map(|end| Reverse((0, end.to_array()))).collect();
        while let Some(Reverse((bits, tile))) = queue.pop() {
            let (cost, tile) = (f64::from_bits(bits), IVec2::from(tile));
            let known = &mut best[index(bounds, tile).unwrap()];
            if known.is_some() {
                continue;
            }
            *known = Some(cost);
            let linked = self.hops.iter().filter(|hop| tile == hop.1 || tile == hop.2).map(|hop| hop.1 + hop.2 - tile);
            for other in tiles(IRect { min: tile - 1, max: tile + 1 }).chain(linked) {
                if index(bounds, other).is_some_and(|cell| best[cell].is_none()) {
                    let edge = if backward { self.edge(other, tile) } else { self.edge(tile, other) };
                    queue.extend(edge.map(|edge| Reverse(((cost + edge).to_bits(), other.to_array()))));
                }
            }
        }
        move |tile| best[index(bounds, tile)?]
    }

    /// Walks a tile-by-tile route, and returns its cost.
    #[track_caller]
    pub fn walk(&self, route: &Route) -> f64 {
        let leg = |(at, ends): (usize, &[IVec2])| {
            if let Some(link) = route.link_at(at) {
                assert!(self.cost(ends[0]).and(self.cost(ends[1])).is_some(), "a link with a closed end in {route:?}");
                return self
                    .hops
                    .iter()
                    .find(|hop| (hop.0, hop.1, hop.2) == (link, ends[0], ends[1]))
                    .expect("no such link")
                    .3;
            }
            let (count, step) = ((ends[1] - ends[0]).abs().max_element(), (ends[1] - ends[0]).signum());
            assert_eq!(ends[0] + step * count, ends[1], "neither straight nor diagonal in {route:?}");
            let steps = (0..count).map(|done| self.step(ends[0] + step * done, ends[0] + step * (done + 1)));
            steps.sum::<Option<f64>>().unwrap_or_else(|| panic!("leg {ends:?} is not allowed in {route:?}"))
        };
        route.waypoints.windows(2).enumerate().map(leg).sum()
    }

    /// Whether a square that slides from one tile to another overlaps only open tiles.
    pub fn is_clear(&self, from: IVec2, to: IVec2) -> bool {
        let line = to - from;
        let touches = |tile: &IVec2| line.perp_dot(*tile - from).abs() < line.x.abs() + line.y.abs() || *tile == from;
        tiles(IRect::from_corners(from, to)).filter(touches).all(|tile| self.cost(tile).is_some())
    }
}
