//! A bounding volume hierarchy over rectangles of tiles, built once.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::math::prelude::*;

use super::coords::{bounded, gap, overlap};

const GONE: u32 = u32::MAX;

/// A rectangle, with the bounds of the subtree whose root it is.
#[derive(Clone, Copy, Debug)]
struct Branch {
    own: IRect,
    /// Or [`GONE`].
    number: u32,
    bounds: IRect,
}

/// Each subtree is a range of the nodes, with its root in the middle.
#[derive(Debug, Default)]
pub(crate) struct BoxTree(Vec<Branch>);

impl FromIterator<IRect> for BoxTree {
    fn from_iter<T: IntoIterator<Item = IRect>>(boxes: T) -> Self {
        let node = |(own, number)| Branch { own, number, bounds: own };
        let mut nodes: Vec<_> = boxes.into_iter().map(bounded).zip(0..).map(node).collect();
        arrange(&mut nodes);
        Self(nodes)
    }
}

fn arrange(nodes: &mut [Branch]) {
    let Some(bounds) = nodes.iter().map(|node| node.own).reduce(|a, b| a.union(b)) else { return };
    let axis = usize::from(bounds.height() > bounds.width());
    let along = |node: &Branch| (node.own.min[axis] + node.own.max[axis], node.number);
    let (before, root, after) = nodes.select_nth_unstable_by_key(nodes.len() / 2, along);
    root.bounds = bounds;
    arrange(before);
    arrange(after);
}

impl BoxTree {
    /// The tree over those of its rectangles that are kept, much sooner than it could be built. `None` if so few
    /// are left that it had better be.
    pub fn thinned(&self, is_kept: impl Iterator<Item = bool>) -> Option<Self> {
        let mut kept = 0..;
        let numbers: Vec<u32> =
            is_kept.map(|is_kept| if is_kept { kept.next().unwrap_or(GONE) } else { GONE }).collect();
        let renumber =
            |node: &Branch| Branch { number: numbers.get(node.number as usize).copied().unwrap_or(GONE), ..*node };
        (kept.start as usize > self.0.len() / 2).then(|| Self(self.0.iter().map(renumber).collect()))
    }

    pub fn bounds(&self) -> Option<IRect> {
        self.0.get(self.0.len() / 2).map(|root| root.bounds)
    }

    /// The number of each rectangle with its distance from `place`, nearest first.
    pub fn nearest(&self, place: IRect) -> Nearest<'_> {
        let mut nearest = Nearest { nodes: &self.0, place: bounded(place), open: BinaryHeap::with_capacity(32) };
        nearest.push(0, self.0.len() as u32);
        nearest
    }

    /// The least of a measure that is at least a rectangle's distance from `place`, less `slack`; and which has it.
    pub fn least(&self, place: IRect, slack: f64, measure: impl Fn(usize) -> f64) -> Option<(f64, usize)> {
        let mut best = None;
        for (distance, number) in self.nearest(place) {
            if best.is_some_and(|(least, _)| distance - slack > least) {
                break;
            }
            best = Some((measure(number), number)).filter(|new| best.is_none_or(|best| *new < best)).or(best);
        }
        best
    }

    /// Shows `test` the number of each rectangle that overlaps a place, until it accepts one.
    pub fn any(&self, place: IRect, mut test: impl FnMut(usize) -> bool) -> bool {
        any(&self.0, place, &mut test)
    }
}

fn any(nodes: &[Branch], place: IRect, test: &mut impl FnMut(usize) -> bool) -> bool {
    let (before, [root, after @ ..]) = nodes.split_at(nodes.len() / 2) else { return false };
    overlap(root.bounds, place).is_some()
        && ((overlap(root.own, place).is_some() && root.number != GONE && test(root.number as usize))
            || any(before, place, test)
            || any(after, place, test))
}

pub(crate) struct Nearest<'a> {
    nodes: &'a [Branch],
    place: IRect,
    /// Ranges by their squared distance. One whose ends are equal stands for that node's own rectangle.
    open: BinaryHeap<Reverse<(i64, u32, u32)>>,
}

impl Nearest<'_> {
    /// A few rectangles that cover all that it has not yet given.
    pub fn rest(self) -> impl Iterator<Item = IRect> {
        self.open.iter().map(|&Reverse((_, from, to))| self.area(from, to)).collect::<Vec<_>>().into_iter()
    }

    fn area(&self, from: u32, to: u32) -> IRect {
        let node = &self.nodes[(from + to) as usize / 2];
        if from == to { node.own } else { node.bounds }
    }

    fn push(&mut self, from: u32, to: u32) {
        if from < to {
            self.push_any(from, if to == from + 1 { from } else { to });
        }
    }

    fn push_any(&mut self, from: u32, to: u32) {
        self.open.push(Reverse((gap(self.area(from, to), self.place).as_i64vec2().length_squared(), from, to)));
    }
}

impl Iterator for Nearest<'_> {
    type Item = (f64, usize);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Reverse((squared, from, to)) = self.open.pop()?;
            if from == to && self.nodes[from as usize].number == GONE {
                continue;
            } else if from == to {
                return Some(((squared as f64).sqrt(), self.nodes[from as usize].number as usize));
            }
            let root = (from + to) / 2;
            self.push(from, root);
            self.push_any(root, root);
            self.push(root + 1, to);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;
    use crate::hash::Map;

    #[test]
    fn it_agrees_with_a_scan() {
        let mut dice = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut area = || {
            let min = ivec2(dice.random_range(-99..99), dice.random_range(-99..99));
            IRect { min, max: min + ivec2(dice.random_range(0..20), dice.random_range(0..20)) }
        };
        for count in 0..80 {
            let (boxes, place): (Vec<_>, _) = ((0..count).map(|_| area()).collect(), area());
            let tree: BoxTree = boxes.iter().copied().collect();
            let mut distances: Vec<_> = boxes.iter().map(|own| gap(*own, place).as_dvec2().length()).collect();
            assert!(tree.nearest(place).all(|(distance, number)| distance == distances[number]));
            distances.sort_by(f64::total_cmp);
            assert_eq!(tree.nearest(place).map(|(distance, _)| distance).collect::<Vec<_>>(), distances);
            assert!((0..count).all(|it| tree.any(place, |number| number == it) == overlap(boxes[it], place).is_some()));

            if let Some(thinned) = tree.thinned((0..count).map(|number| number % 3 > 0)) {
                let kept: BoxTree = (0..count).filter(|number| number % 3 > 0).map(|number| boxes[number]).collect();
                let [thinned, kept] =
                    [thinned, kept].map(|tree| tree.nearest(place).map(|(at, it)| (it, at)).collect::<Map<_, _>>());
                assert_eq!(thinned, kept);
            }

            let mut nearest = tree.nearest(place);
            let given: Vec<_> = nearest.by_ref().take(5).map(|(_, number)| number).collect();
            let rest: Vec<_> = nearest.rest().collect();
            let is_covered = |own: IRect| rest.iter().any(|cover| overlap(*cover, own) == Some(own));
            assert!((0..count).all(|number| given.contains(&number) || is_covered(boxes[number])));
        }
    }
}
