//! A cluster: its portals, and the cost from each to each within it.

use std::sync::{Arc, OnceLock};

use bevy::math::{U8Vec2, prelude::*};
use smallvec::SmallVec;

use super::{
    labels::{Labels, Scope},
    portals::crossings,
};
use crate::{
    grid::{
        Bits, Board, CHUNK_SIZE, Ground, Slot, chunk_of,
        coords::{LAST, local, points},
        edge_tile,
    },
    rules::{Dirs, Moves},
    sweep::{ChunkCosts, Direction, solve_alone},
};

/// A group is so many chunks wide. Wider ones leave a long search fewer nodes, and cost more after an edit.
pub(super) const GROUP_CHUNKS: i32 = 4;
pub(super) const GROUP_SIZE: i32 = GROUP_CHUNKS * CHUNK_SIZE;

/// Stands for no way. It is finite, so that sums of it stay in order.
pub(super) const NEVER: f32 = 1e30;
pub(super) const LANES: usize = 8;
/// A cost for each of so many portals. Those past the last are [`NEVER`].
pub(super) type Lanes = [f32; LANES];

/// Names a cluster by its first tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ClusterId(IVec2);

impl ClusterId {
    #[inline]
    pub fn chunk_at(tile: IVec2) -> Self {
        Self(tile & !LAST)
    }

    /// The lowest bit tells it from the chunk that begins on the same tile.
    #[inline]
    pub fn group_at(tile: IVec2) -> Self {
        Self(tile & -GROUP_SIZE | IVec2::X)
    }

    #[inline]
    pub fn is_group(self) -> bool {
        self.0.x & 1 == 1
    }

    #[inline]
    pub fn origin(self) -> IVec2 {
        self.0 & !1
    }

    /// The chunks of a group, row by row.
    pub fn chunks(self) -> impl Iterator<Item = IVec2> {
        let first = chunk_of(self.origin());
        points(IRect { min: first, max: first + GROUP_CHUNKS - 1 })
    }
}

/// A tile by which routes enter a cluster, or leave it.
pub(super) struct Portal {
    /// Relative to the cluster.
    pub at: U8Vec2,
    /// From there to the tile at the other end of its step or link.
    pub beyond: IVec2,
    /// What entering by it costs; [`NEVER`] at the start of a one-way link.
    pub cost: f32,
    /// Once a search has left by it, the cost to it from each portal of the cluster.
    costs: OnceLock<SmallVec<[Lanes; 1]>>,
}

impl Portal {
    fn new(at: IVec2, beyond: IVec2, cost: f32) -> Self {
        Self { at: at.as_u8vec2(), beyond, cost, costs: OnceLock::new() }
    }
}

/// What a cluster was made from. It keeps that, so an edit changes nothing for a search that holds it.
enum Inside {
    Chunk(Arc<Board>),
    /// Row by row.
    Group(Box<[Option<Arc<Cluster>>]>),
}

pub(super) struct Cluster {
    pub portals: Box<[Portal]>,
    /// Whether it stands for all that have nothing in them, and one cost.
    pub is_plain: bool,
    inside: Inside,
}

impl Cluster {
    pub fn of_chunk(ground: &Ground, chunk: IVec2, slot: Slot) -> Self {
        let board = ground.lasting_board(slot);
        let own = ChunkCosts { board: &board, extra: ground.extra_costs(chunk), moves: ground.moves };
        let mut portals = Vec::new();
        let mut add = |at: IVec2, beyond: IVec2, cost: f32| portals.push(Portal::new(at, beyond, cost));
        let step_in = |at: IVec2, beyond: IVec2| own.at(at) * beyond.as_vec2().length();
        for side in Dirs::STRAIGHT {
            let other = ground.lasting_board(ground.neighbour(slot, side));
            let other = ChunkCosts { board: &other, extra: ground.extra_costs(chunk + side.offset()), ..own };
            for [lane, other_lane] in crossings(own, side, other) {
                let (at, beyond) = (edge_tile(side, lane), edge_tile(side, other_lane) + side.offset());
                add(at, beyond - at, step_in(at, beyond - at));
            }
            let corner = side.turned(1);
            let at = corner.offset().max(IVec2::ZERO) * LAST;
            let around = board.around(at);
            let squeezed = around.contains(corner) && !around.contains(side) && !around.contains(side.turned(2));
            if ground.moves == Moves::Squeeze && squeezed && board.is_open(at) {
                add(at, corner.offset(), step_in(at, corner.offset()));
            }
        }
        for edge in ground.link_edges_at(slot) {
            if chunk_of(edge.to) == chunk && board.is_open(edge.to) {
                add(local(edge.to), edge.from - edge.to, edge.cost);
            }
            if chunk_of(edge.from) == chunk && board.is_open(edge.from) && !edge.two_way {
                add(local(edge.from), edge.to - edge.from, NEVER);
            }
        }
        Self { portals: portals.into(), is_plain: false, inside: Inside::Chunk(board) }
    }

    /// Its portals are those of its chunks that lead out of it, so the second level loses no route of the first.
    pub fn of_group(id: ClusterId, chunks: Box<[Option<Arc<Self>>]>) -> Self {
        let mut portals = Vec::new();
        for (chunk, cluster) in id.chunks().zip(&chunks) {
            for portal in cluster.iter().flat_map(|cluster| &cluster.portals) {
                let tile = chunk * CHUNK_SIZE + portal.at.as_ivec2();
                if ClusterId::group_at(tile + portal.beyond) != id {
                    portals.push(Portal::new(tile - id.origin(), portal.beyond, portal.cost));
                }
            }
        }
        Self { portals: portals.into(), is_plain: false, inside: Inside::Group(chunks) }
    }

    /// The clusters of a group's chunks, each with its id.
    pub fn parts(&self, id: ClusterId) -> impl Iterator<Item = (ClusterId, &Self)> {
        let parts = if let Inside::Group(parts) = &self.inside { &parts[..] } else { &[] };
        let ids = id.chunks().map(|chunk| ClusterId::chunk_at(chunk * CHUNK_SIZE));
        parts.iter().zip(ids).filter_map(|(part, id)| Some((id, part.as_deref()?)))
    }

    /// Without its board or its parts, which others hold too.
    pub fn memory(&self) -> usize {
        let spilled = self.portals.iter().filter_map(|portal| portal.costs.get()).filter(|costs| costs.spilled());
        size_of::<Self>() + size_of_val(&*self.portals) + spilled.map(|costs| size_of_val(&**costs)).sum::<usize>()
    }

    /// Whether it has the same portals as another, and the same ground between them.
    pub fn has_same_costs(&self, other: &Self) -> bool {
        let place = |portal: &Portal| (portal.at, portal.beyond, portal.cost);
        let address = |cluster: &Option<Arc<Self>>| cluster.as_ref().map(Arc::as_ptr);
        self.is_plain == other.is_plain
            && self.portals.iter().map(place).eq(other.portals.iter().map(place))
            && match (&self.inside, &other.inside) {
                (Inside::Chunk(own), Inside::Chunk(other)) => own.has_same_tiles(other),
                (Inside::Group(own), Inside::Group(other)) => own.iter().map(address).eq(other.iter().map(address)),
                _ => false,
            }
    }

    /// A cost for each portal, from its tile relative to the cluster.
    pub fn lanes(&self, cost: impl Fn(IVec2) -> f32) -> impl Iterator<Item = Lanes> {
        self.portals.chunks(LANES).map(move |portals| {
            std::array::from_fn(|lane| portals.get(lane).map_or(NEVER, |portal| cost(portal.at.as_ivec2()).min(NEVER)))
        })
    }

    /// The cost from each portal to one of them.
    #[inline]
    pub fn costs_to(&self, portal: usize, id: ClusterId, ground: &Ground) -> &[Lanes] {
        let portal = &self.portals[portal];
        portal.costs.get_or_init(|| self.work_out_costs_to(portal.at.as_ivec2(), id, ground))
    }

    #[cold]
    fn work_out_costs_to(&self, exit: IVec2, id: ClusterId, ground: &Ground) -> SmallVec<[Lanes; 1]> {
        if let Some(chunk) = self.chunk(id, ground) {
            return solve_alone(chunk, Bits::single(exit), Direction::Backward, |cost| self.lanes(cost).collect());
        }
        let (mut labels, scope) = (Labels::default(), WithinGroup { group: self, id, ground, toward: None });
        labels.end_on(&scope, id.origin() + exit);
        while labels.expand(&scope).is_some() {}
        self.lanes(|at| labels.find(id.origin() + at).map_or(NEVER, |label| labels.cost(label))).collect()
    }

    /// `None` for a group.
    pub fn chunk<'a>(&'a self, id: ClusterId, ground: &Ground<'a>) -> Option<ChunkCosts<'a>> {
        let Inside::Chunk(board) = &self.inside else { return None };
        Some(ChunkCosts { board, extra: ground.extra_costs(chunk_of(id.origin())), moves: ground.moves })
    }
}

/// The chunks of one group, for a search that stays within it.
pub(super) struct WithinGroup<'a> {
    pub group: &'a Cluster,
    pub id: ClusterId,
    pub ground: &'a Ground<'a>,
    /// The one tile that the search is for, if it is not for all.
    pub toward: Option<IVec2>,
}

impl Scope for WithinGroup<'_> {
    fn ground(&self) -> &Ground<'_> {
        self.ground
    }

    fn id_at(&self, tile: IVec2) -> ClusterId {
        ClusterId::chunk_at(tile)
    }

    fn cluster(&self, id: ClusterId) -> Option<Arc<Cluster>> {
        let Inside::Group(chunks) = &self.group.inside else { return None };
        let at = chunk_of(id.origin() - self.id.origin());
        (ClusterId::group_at(id.origin()) == self.id).then(|| chunks[(at.y * GROUP_CHUNKS + at.x) as usize].clone())?
    }

    fn estimate(&self, tile: IVec2) -> f32 {
        self.toward.map_or(0.0, |toward| self.ground.moves.span(toward - tile) * self.ground.cheapest)
    }
}
