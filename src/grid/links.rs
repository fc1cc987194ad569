//! Links: teleporters, tunnels and stairs.

use bevy::{math::prelude::*, reflect::Reflect};

use super::{Change, NavGrid, Slot, coords::single};

/// A way from one tile to any other. A mover can take it when both ends are open to it.
///
/// ```
/// # use bevy::math::prelude::*;
/// # use bevy_stampede::prelude::*;
/// # let mut grid = NavGrid::default();
/// let teleporter = grid.add_link(Link::two_way(ivec2(3, 4), ivec2(90, 4), 2.0))?;
/// # Ok::<(), bevy_stampede::grid::InvalidLinkError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Link {
    /// The tile where it starts.
    pub from: IVec2,
    /// The tile where it ends.
    pub to: IVec2,
    /// The whole cost of taking it, from 0 to [`MAX_COST`](Self::MAX_COST).
    pub cost: f32,
    /// Whether it also leads back.
    pub two_way: bool,
}

impl Link {
    /// The highest cost that a link may have.
    pub const MAX_COST: f32 = 100_000.0;

    /// A link that leads from `from` to `to` only.
    pub const fn one_way(from: IVec2, to: IVec2, cost: f32) -> Self {
        Self { from, to, cost, two_way: false }
    }

    /// A link that leads both ways.
    pub const fn two_way(from: IVec2, to: IVec2, cost: f32) -> Self {
        Self { from, to, cost, two_way: true }
    }

    fn link_edges(self, link: LinkId) -> impl Iterator<Item = LinkEdge> {
        let forward = LinkEdge { link, from: self.from, to: self.to, cost: self.cost, two_way: self.two_way };
        std::iter::once(forward).chain(self.two_way.then(|| forward.reversed()))
    }
}

/// Names a [`Link`] that was [added to the grid](NavGrid::add_link).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
pub struct LinkId(u64);

impl LinkId {
    /// Names no link.
    pub(crate) const GONE: Self = Self(u64::MAX);
}

/// Why [`NavGrid::add_link`] refused a link.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidLinkError {
    /// The cost is negative, NaN or too high.
    #[error("a link's cost must be a number from 0 to {max}, not {0}", max = Link::MAX_COST)]
    Cost(f32),
    /// An end lies outside [`NavGrid::BOUNDS`], or both ends are one tile.
    #[error("a link must join two different tiles within `NavGrid::BOUNDS`, not {0} and {1}")]
    Ends(IVec2, IVec2),
}

/// One direction of a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LinkEdge {
    pub link: LinkId,
    pub from: IVec2,
    pub to: IVec2,
    pub cost: f32,
    /// Whether its link also leads back.
    pub two_way: bool,
}

impl LinkEdge {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

/// Orders the ends of links by bands of rows, and within a band by column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LinkPlace {
    band: i32,
    x: i32,
    link: LinkId,
}

impl LinkPlace {
    /// Taller bands would make a look at a small area pass more links, and flatter ones a look at a large area more
    /// bands.
    const BAND_ROWS: i32 = 64;

    fn new(end: IVec2, link: LinkId) -> Self {
        Self { band: end.y.div_euclid(Self::BAND_ROWS), x: end.x, link }
    }
}

impl NavGrid {
    /// Adds a link. It stays when the chunks at its ends are unloaded.
    ///
    /// # Errors
    /// If its cost or its ends are out of range.
    pub fn add_link(&mut self, link: Link) -> Result<LinkId, InvalidLinkError> {
        if !(0.0..=Link::MAX_COST).contains(&link.cost) {
            return Err(InvalidLinkError::Cost(link.cost));
        }
        if link.from == link.to || !Self::BOUNDS.contains(link.from) || !Self::BOUNDS.contains(link.to) {
            return Err(InvalidLinkError::Ends(link.from, link.to));
        }
        let id = LinkId(self.links_added);
        self.links_added += 1;
        self.links.insert(id, link);
        for end in [link.from, link.to] {
            self.links_by_place.insert(LinkPlace::new(end, id), link);
            self.edit(single(end), |chunk, area| {
                chunk.links.push((id, link));
                chunk.links.dedup();
                Some(Change { area, terrain: true, lasting: true, opened: true })
            });
        }
        Ok(id)
    }

    /// Removes a link, and returns it if it was there.
    pub fn remove_link(&mut self, id: LinkId) -> Option<Link> {
        let link = self.links.remove(&id)?;
        for end in [link.from, link.to] {
            self.links_by_place.remove(&LinkPlace::new(end, id));
            self.edit(single(end), |chunk, area| {
                chunk.links.retain(|(other, _)| *other != id);
                Some(Change { area, terrain: true, lasting: true, opened: false })
            });
        }
        Some(link)
    }

    /// A link, unless it was removed.
    pub fn link(&self, id: LinkId) -> Option<Link> {
        self.links.get(&id).copied()
    }

    /// Every link, in the order in which they were added.
    pub fn links(&self) -> impl Iterator<Item = (LinkId, Link)> {
        self.links.iter().map(|(id, link)| (*id, *link))
    }

    /// The edges of every link that has an end within `area`, and costs less than `dearest`. A link may come twice.
    pub(super) fn link_edges_in(&self, area: IRect, dearest: f32) -> impl Iterator<Item = LinkEdge> {
        let (first, last) = (LinkPlace::new(area.min, LinkId(0)), LinkPlace::new(area.max, LinkId::GONE));
        let bands = (first.band..=last.band).take_while(|_| !self.links.is_empty());
        let places = bands
            .flat_map(move |band| self.links_by_place.range(LinkPlace { band, ..first }..=LinkPlace { band, ..last }));
        let within =
            places.filter(move |(_, link)| link.cost < dearest && (area.contains(link.from) || area.contains(link.to)));
        within.flat_map(|(place, link)| link.link_edges(place.link))
    }

    /// The link edges that start or end in a chunk.
    pub(super) fn link_edges_at(&self, slot: Slot) -> impl Iterator<Item = LinkEdge> {
        self.chunks[slot].links.iter().flat_map(|(id, link)| link.link_edges(*id))
    }
}
