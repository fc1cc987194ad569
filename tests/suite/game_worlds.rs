//! Worlds as games make them: with built walls, costs, links and things to fear. The benchmark uses them too.

use bevy::prelude::*;
use bevy_stampede::{grid::Passage, maps::Lakes, prelude::*};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub struct GameWorld {
    pub name: &'static str,
    pub area: IRect,
    pub grid: NavGrid,
    pub influence: InfluenceMaps,
    dice: Xoshiro256PlusPlus,
    entities: u32,
}

impl GameWorld {
    const KINDS: [(&str, fn(&mut Self)); 10] = [
        ("forest", Self::forest),
        ("walled bases", Self::walled_bases),
        ("rooms", Self::rooms),
        ("breakable bases", Self::breakable_bases),
        ("swamps and roads", Self::swamps_and_roads),
        ("patches", Self::patches),
        ("hills", Self::hills),
        ("rubble", Self::rubble),
        ("turrets", Self::turrets),
        ("links", Self::links),
    ];

    /// One of each kind, `side` tiles wide.
    pub fn all(side: i32, seed: u64) -> impl Iterator<Item = Self> {
        (0..Self::KINDS.len()).map(move |kind| Self::new(kind, side, seed))
    }

    pub fn new(kind: usize, side: i32, seed: u64) -> Self {
        let ((name, build), area) = (Self::KINDS[kind], IRect::new(0, 0, side - 1, side - 1));
        let dice = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut world = Self { name, area, grid: default(), influence: default(), dice, entities: 0 };
        world.grid.fill(area, Terrain::LAND);
        build(&mut world);
        world
    }

    pub fn query(&self, start: IVec2, goal: IVec2) -> RouteQuery {
        RouteQuery { danger: self.influence.danger(default()), ..RouteQuery::new(start, goal) }
    }

    /// An open tile within an area.
    pub fn open_tile(&mut self, area: IRect) -> IVec2 {
        loop {
            let tile = self.tile(area);
            if self.grid.is_open(default(), tile) {
                return tile;
            }
        }
    }

    fn tile(&mut self, area: IRect) -> IVec2 {
        ivec2(self.dice.random_range(area.min.x..=area.max.x), self.dice.random_range(area.min.y..=area.max.y))
    }

    /// So many things for each million tiles.
    fn count(&self, density: i32) -> i32 {
        self.area.width().pow(2) / 1000 * density / 1000
    }

    fn entity(&mut self) -> Entity {
        self.entities += 1;
        Entity::from_raw_u32(self.entities).unwrap()
    }

    fn set_costs(&mut self, costs: impl IntoIterator<Item = (Terrain, f32)>) {
        let add = |profile: Profile, (kind, cost)| profile.with_cost(kind, cost).unwrap();
        self.grid.set_profile(ProfileId::DEFAULT, costs.into_iter().fold(Profile::default(), add));
    }

    fn scatter_trees(&mut self) {
        self.grid.fill_blocked_with(self.area, |_| self.dice.random_ratio(1, 20));
    }

    fn scatter_walls(&mut self, density: i32) {
        for number in 0..self.count(density) {
            let from = self.tile(self.area);
            let to = from + IVec2::AXES[number as usize % 2] * self.dice.random_range(0..self.area.width() * 3 / 10);
            self.grid.fill_blocked(IRect::from_corners(from, to.min(self.area.max)), true);
        }
    }

    /// A square in each quarter of the world.
    fn bases(&mut self) -> [IRect; 4] {
        let quarter = self.area.width() / 4;
        [ivec2(1, 1), ivec2(3, 1), ivec2(1, 3), ivec2(3, 3)].map(|place| {
            let half = IVec2::splat(self.dice.random_range(quarter * 6 / 10..quarter * 85 / 100));
            IRect::from_center_half_size(place * quarter + self.dice.random_range(-8..8), half)
        })
    }

    fn forest(&mut self) {
        let mut lakes = Lakes::new(self.dice.random());
        lakes.forests = true;
        lakes.generate(&mut self.grid, self.area);
    }

    fn walled_bases(&mut self) {
        self.scatter_trees();
        for base in self.bases() {
            let wall = outline(base);
            let gate = self.dice.random_range(0..wall.len() - 5);
            wall.iter()
                .enumerate()
                .for_each(|(at, tile)| self.grid.set_blocked(*tile, !(gate..gate + 5).contains(&at)));
        }
    }

    /// Six walls in ten have a door, which costs 3.
    fn rooms(&mut self) {
        const WIDTH: i32 = 14;
        self.set_costs([(Terrain(10), 3.0)]);
        self.grid.fill_blocked_with(self.area, |tile| tile.x % WIDTH == 0 || tile.y % WIDTH == 0);
        let rooms = self.area.width() / WIDTH;
        for (room, along) in (0..rooms * rooms).flat_map(|room| IVec2::AXES.map(|along| (room, along))) {
            let door = ivec2(room % rooms, room / rooms) * WIDTH + along * self.dice.random_range(1..WIDTH);
            if self.dice.random_ratio(6, 10) {
                self.grid.set_blocked(door, false);
                self.grid.set(door, Terrain(10));
            }
        }
    }

    /// Double walls round rows of machines, for a mover that breaks them.
    fn breakable_bases(&mut self) {
        self.grid.set_profile(ProfileId::DEFAULT, Profile::default().breaking());
        self.scatter_trees();
        for base in self.bases() {
            self.grid.fill_blocked(base, false);
            let walls = [base, base.inflate(-1)].map(outline).concat().into_iter().map(|tile| (tile, 1, 40.0));
            let (first, last) = (base.min + 10, base.max - 10);
            let row = |y| (first.x..last.x).step_by(3).map(move |x| (ivec2(x, y), 3, 30.0));
            let machines = (first.y..last.y).step_by(10).flat_map(row).filter(|_| self.dice.random_ratio(15, 16));
            for (min, size, cost) in walls.chain(machines).collect::<Vec<_>>() {
                let (entity, passage) = (self.entity(), Passage { break_cost: Some(cost), ..default() });
                self.grid.set_obstacle(entity, IRect { min, max: min + size - 1 }, passage);
            }
        }
    }

    fn swamps_and_roads(&mut self) {
        self.set_costs([(Lakes::SWAMP, 4.0), (Lakes::ROAD, 0.5)]);
        let mut lakes = Lakes::new(self.dice.random());
        lakes.forests = true;
        lakes.swamps_and_roads = true;
        lakes.generate(&mut self.grid, self.area);
    }

    fn patches(&mut self) {
        self.set_costs([(Terrain(10), 5.0), (Terrain(11), 50.0), (Terrain(12), 1000.0)]);
        for number in 0..self.count(600) {
            let (min, size) = (self.tile(self.area), self.tile(IRect::new(0, 0, 49, 49)));
            self.grid.fill(IRect { min, max: (min + size).min(self.area.max) }, Terrain(10 + (number % 3) as u8));
        }
    }

    /// Twelve costs from 1 to 3.75, in rolling bands.
    fn hills(&mut self) {
        self.set_costs((0..12).map(|level| (Terrain(10 + level), 1.0 + f32::from(level) / 4.0)));
        let waves = [0.02, 0.03, 0.07, 0.11].map(|pace| Vec2::from_angle(self.dice.random_range(-3.0..3.0)) * pace);
        let height = |tile: IVec2| waves.iter().map(|wave| wave.dot(tile.as_vec2() + 300.0).sin()).sum::<f32>();
        self.grid.fill_with(self.area, |tile| Terrain(10 + (5.0 + 2.0 * height(tile)).clamp(0.0, 11.0) as u8));
    }

    /// Each tile costs 1 or 2, by chance.
    fn rubble(&mut self) {
        self.set_costs([(Terrain(10), 2.0)]);
        self.grid.fill_with(self.area, |_| if self.dice.random() { Terrain::LAND } else { Terrain(10) });
        self.scatter_walls(30);
    }

    fn turrets(&mut self) {
        self.scatter_trees();
        self.influence.get_mut(default()).set_falloff(Falloff::Range);
        for tile in self.bases().into_iter().flat_map(|base| outline(base).into_iter().step_by(10)) {
            let turret = self.entity();
            self.influence.get_mut(default()).set_source(turret, tile.as_vec2() + 0.5, -5.0, 25.0).unwrap();
        }
        (0..100).for_each(|_| self.influence.get_mut(default()).tick());
    }

    /// Most are short, like ladders, and one in ten leads anywhere.
    fn links(&mut self) {
        self.scatter_walls(150);
        for number in 0..self.count(500) {
            let from = self.tile(self.area.inflate(-10));
            let to = if number % 10 == 0 { self.tile(self.area) } else { from + self.tile(IRect::new(1, -9, 9, 9)) };
            self.grid.add_link(Link::two_way(from, to, 12.0)).unwrap();
        }
    }
}

/// The rim of a square, in order.
fn outline(square: IRect) -> Vec<IVec2> {
    let ways = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];
    let steps = ways.into_iter().flat_map(|way| std::iter::repeat_n(way, square.width() as usize));
    let mut tile = square.min;
    steps
        .map(|step| {
            tile += step;
            tile
        })
        .collect()
}
