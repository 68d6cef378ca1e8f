//! Merges points into their neighbours, the cheapest first.
//!
//! Every free point waits once in a queue of cost classes. A merge updates nothing there: when a point's turn comes its
//! cost is found again, and it moves to a later class if that has risen.

use clastic_geometry::GRID_BITS;
use glam::Vec3A;

use crate::grid;
use crate::quadric::Quadric;
use crate::surface::{NONE, Three, area_normal, chain};

/// A class is the top bits of a cost, which makes four for each doubling.
const CLASS_SHIFT: u32 = 21;
/// No squared distance on the grid reaches this class.
const CLASSES: usize = ((1u64 << (2 * GRID_BITS + 2)) as f32).to_bits() as usize >> CLASS_SHIFT;
/// Where nothing else tells edges apart, as on a plane, this share of its squared length makes the shortest go first.
const LENGTH_SHARE: f32 = 1e-6;
/// How much more than a face an open edge holds its points. A seam has two edges, and needs less.
const BORDER_WEIGHT: f32 = 10.0;
const SEAM_WEIGHT: f32 = 0.5;
/// What an edge costs that vanishes with its last triangle, as a share of its squared length.
const LOST_SHARE: f32 = 0.5;
/// No triangle may turn by more than about 75° at once.
const LEAST_COSINE: f32 = 0.25;
/// A point tries this many neighbours in one turn, which keeps the hub of a huge fan cheap.
const MOST_TRIES: usize = 8;

/// What is simplified. A corner is a point within one chart, and triangles that have different corners at a point meet in a seam.
pub(crate) struct Net<'a> {
    /// By point.
    pub positions: &'a mut [Vec3A],
    pub locked: &'a [bool],
    /// By corner.
    pub points: &'a [u32],
    /// Indices of corners.
    pub triangles: &'a mut Vec<[u32; 3]>,
}

#[derive(Clone, Copy)]
struct Triangle {
    /// The first repeats at the end, and then the second. All are [`NONE`] once it has gone.
    points: [u32; 5],
    /// The next use of each point.
    next: [u32; 3],
}

/// A triangle as seen from one of its points.
#[derive(Clone, Copy)]
struct Use {
    triangle: u32,
    /// Which of its three the point is.
    place: u32,
    /// The other two, in order.
    others: [u32; 2],
}

struct Collapser<'a> {
    net: Net<'a>,
    triangles: Vec<Triangle>,
    /// By point: the first of its uses, each as `triangle << 2 | place`.
    first: Vec<u32>,
    quadrics: Vec<Quadric>,
    /// By point: whether it lies on a border or a seam.
    on_edge: Vec<bool>,
    /// Of the point whose turn it is.
    ring: Vec<Use>,
    /// Its neighbours, each as `cost << 32 | point`.
    choices: Vec<u64>,
    /// What each of its corners becomes.
    successors: Vec<[u32; 2]>,
}

/// Collapses edges until at most `target` triangles are left or none can go, and then moves the free points to where they
/// fit best. Returns the largest root mean square distance of a merged point's planes from where it went.
pub(crate) fn collapse(net: Net, target: usize) -> f32 {
    let mut collapser = Collapser::new(net);
    collapser.hold_edges();
    let estimate = collapser.merge_cheapest(target);
    collapser.settle();
    let mut triangles = collapser.triangles.iter();
    collapser.net.triangles.retain(|_| triangles.next().is_some_and(|triangle| triangle.points[0] != NONE));
    estimate
}

/// A choice of neighbour, which orders by its cost.
#[inline(always)]
fn pack(cost: f32, point: u32) -> u64 {
    u64::from(cost.to_bits()) << 32 | u64::from(point)
}

#[inline(always)]
fn class_of(choice: u64) -> usize {
    (choice >> (32 + CLASS_SHIFT)) as usize
}

impl<'a> Collapser<'a> {
    fn new(net: Net<'a>) -> Self {
        let count = net.positions.len();
        let (mut first, mut quadrics) = (vec![NONE; count], vec![Quadric::EMPTY; count]);
        // Around a closed fan each neighbour comes once after a corner and once before it, so their hashes cancel.
        let mut sums = vec![0u32; net.points.len()];
        let link = |(corners, index): (&[u32; 3], u32)| {
            let points @ [a, b, c] = corners.each(|corner| net.points[corner as usize]);
            let normal = area_normal(points.each(|point| net.positions[point as usize]));
            // By length and not by area, a small triangle beside large ones still has a say.
            let area = normal.length().max(1e-6);
            let plane = Quadric::plane(normal / area, area.sqrt());
            let hashes = corners.each(|corner| (grid::hash(grid::hash(u64::from(corner) + 1)) >> 32) as u32);
            let next = [0, 1, 2].each(|place| {
                let (point, sum) = (points[place] as usize, &mut sums[corners[place] as usize]);
                *sum = sum.wrapping_add(hashes[(place + 1) % 3]).wrapping_sub(hashes[(place + 2) % 3]);
                quadrics[point] += plane;
                std::mem::replace(&mut first[point], index << 2 | place as u32)
            });
            Triangle { points: [a, b, c, a, b], next }
        };
        let triangles = net.triangles.iter().zip(0..).map(link).collect();
        let mut on_edge = vec![false; count];
        net.points.iter().zip(sums).for_each(|(&point, sum)| on_edge[point as usize] |= sum != 0);
        let (ring, choices, successors) = Default::default();
        Self { net, triangles, first, quadrics, on_edge, ring, choices, successors }
    }

    #[inline(always)]
    fn position(&self, point: u32) -> Vec3A {
        self.net.positions[point as usize]
    }

    /// The corner that is `ahead` of a use's own in its triangle.
    #[inline(always)]
    fn corner(&self, used: &Use, ahead: u32) -> u32 {
        self.net.triangles[used.triangle as usize][((used.place + ahead) % 3) as usize]
    }

    /// Fills `ring`.
    #[inline(always)]
    fn gather(&mut self, point: u32) {
        self.ring.clear();
        let mut at = self.first[point as usize];
        while at != NONE {
            let (triangle, place) = (&self.triangles[at as usize >> 2], (at as usize & 3).min(2));
            let others = [triangle.points[place + 1], triangle.points[place + 2]];
            self.ring.push(Use { triangle: at >> 2, place: at & 3, others });
            self.ring.truncate(self.ring.len() - usize::from(others[0] == NONE));
            at = triangle.next[place];
        }
    }

    /// Gives the points of borders and seams planes that stand upright on those edges.
    fn hold_edges(&mut self) {
        for point in 0..self.first.len() as u32 {
            if self.on_edge[point as usize] && !self.net.locked[point as usize] {
                self.gather(point);
                for (used, side) in self.ring.iter().flat_map(|used| [(used, 0), (used, 1)]) {
                    let mut facing = self.ring.iter().filter(|other| other.others[1 - side] == used.others[side]);
                    let ends = |used: &Use, side: usize| [self.corner(used, 0), self.corner(used, 1 + side as u32)];
                    let weight = if facing.clone().next().is_some() { SEAM_WEIGHT } else { BORDER_WEIGHT };
                    if facing.any(|other| ends(other, 1 - side) == ends(used, side)) {
                        continue;
                    }
                    let edges = used.others.map(|other| self.position(other) - self.position(point));
                    let (normal, length) = (edges[0].cross(edges[1]).normalize_or_zero(), edges[side].length());
                    for normal in [normal, normal.cross(edges[side]) / length] {
                        self.quadrics[point as usize] += Quadric::plane(normal, weight * length);
                    }
                }
            }
            self.quadrics[point as usize].anchor(LENGTH_SHARE);
        }
    }

    fn merge_cheapest(&mut self, target: usize) -> f32 {
        let mut costs = vec![f32::MAX; self.first.len()];
        for &Triangle { points, .. } in &self.triangles {
            for place in 0..3 {
                let (from, to) = (points[place], points[place + 1]);
                let cost = self.quadrics[from as usize].error(self.position(to) - self.position(from));
                costs[from as usize] = if cost < costs[from as usize] { cost } else { costs[from as usize] };
            }
        }
        // A list for each class.
        let (mut heads, mut links) = ([NONE; CLASSES + 1], vec![NONE; costs.len()]);
        for (point, cost) in costs.into_iter().enumerate().filter(|&(point, _)| !self.net.locked[point]) {
            let class = if self.on_edge[point] { 0 } else { cost.to_bits() as usize >> CLASS_SHIFT };
            links[point] = std::mem::replace(&mut heads[class.min(CLASSES)], point as u32);
        }

        let (mut left, mut worst, mut class) = (self.triangles.len(), 0, 0);
        while left > target && class < CLASSES {
            let point = heads[class];
            if point == NONE {
                class += 1;
                continue;
            }
            heads[class] = links[point as usize];
            match self.choose(point, class) {
                Ok(choice) => {
                    left -= self.merge(point, choice as u32);
                    worst = worst.max(choice >> 32);
                }
                Err(later) => links[point as usize] = std::mem::replace(&mut heads[later.min(CLASSES)], point),
            }
        }
        f32::from_bits(worst as u32).sqrt()
    }

    /// The entry of `choices` that `point` can merge into now, or else the class in which it should try again.
    #[inline(always)]
    fn choose(&mut self, point: u32, class: usize) -> Result<u64, usize> {
        self.gather(point);
        let (quadric, from) = (&self.quadrics[point as usize], self.position(point));
        let choice = |to: u32| pack(quadric.error(self.net.positions[to as usize] - from), to);
        self.choices.clear();
        self.choices.extend(self.ring.iter().map(|used| choice(used.others[0])));
        if self.on_edge[point as usize] {
            self.choices.extend(self.ring.iter().map(|used| choice(used.others[1])));
        }
        for _ in 0..MOST_TRIES {
            let best = self.choices.iter().copied().min().ok_or(CLASSES)?;
            if class_of(best) > class {
                if best == u64::MAX {
                    break;
                }
                return Err(class_of(best));
            }
            let to = best as u32;
            let allowed = !self.flips(from, self.position(to), to) && self.find_successors(to);
            let priced = if allowed { best.max(pack(self.lost_reach(to), to)) } else { u64::MAX };
            if class_of(priced) <= class {
                return Ok(priced);
            }
            self.choices.iter_mut().filter(|choice| **choice == best).for_each(|choice| *choice = priced);
        }
        // Its neighbours may have changed by the time that costs have risen fourfold, or to a tenth of a step.
        Err((class + 8).max(0.01f32.to_bits() as usize >> CLASS_SHIFT))
    }

    /// Whether moving the ring's point turns a triangle over. Those with the point `gone` do not count.
    #[inline(always)]
    fn flips(&self, from: Vec3A, to: Vec3A, gone: u32) -> bool {
        let flips = |&Use { others: [b, c], .. }: &Use| {
            let (start, edge) = (self.position(b), self.position(c) - self.position(b));
            // Scaled, so that the fourth power of an area stays finite.
            let (old, new) = (edge.cross(from - start) * 1e-6, edge.cross(to - start) * 1e-6);
            let (agreement, old) = (old.dot(new), old.length_squared());
            let turned = agreement * agreement.abs() <= LEAST_COSINE * LEAST_COSINE * old * new.length_squared();
            turned & (old > 0.0) & (b != gone) & (c != gone)
        };
        self.ring.iter().fold(false, |any, used| any | flips(used))
    }

    /// The cost of the edges at `to` that would go with their last triangles. Planes do not see a rope break, or a splinter vanish.
    #[inline(always)]
    fn lost_reach(&self, to: u32) -> f32 {
        let (mut going, mut thirds) = (0, 0);
        for &Use { others: [b, c], .. } in &self.ring {
            going += u32::from((b == to) | (c == to));
            thirds ^= if b == to { c } else { 0 } ^ if c == to { b } else { 0 };
        }
        // The usual case: two triangles with different third points go, and others stay.
        if going == 2 && thirds != 0 && self.ring.len() > 2 {
            return 0.0;
        }
        let going = || self.ring.iter().filter(|used| used.others.contains(&to));
        let next = |at: u32| self.triangles[at as usize >> 2].next[at as usize & 3];
        let survives = |third: u32| {
            let mut staying = chain(self.first[to as usize], next)
                .map(|at| at >> 2)
                .chain(self.ring.iter().map(|used| used.triangle));
            staying.any(|index| {
                self.triangles[index as usize].points.contains(&third) && going().all(|used| used.triangle != index)
            })
        };
        let lost = going().map(|used| used.others[0] ^ used.others[1] ^ to).filter(|&third| !survives(third));
        lost.map(|third| self.position(third).distance_squared(self.position(to))).fold(0.0, f32::max) * LOST_SHARE
    }

    /// Fills `successors`. Each corner needs exactly one at `to`, so a point on a seam only moves along it.
    #[inline(always)]
    fn find_successors(&mut self, to: u32) -> bool {
        self.successors.clear();
        if self.net.points.len() == self.first.len() {
            return true;
        }
        for used in &self.ring {
            if let Some(side) = used.others.iter().position(|&other| other == to) {
                self.successors.push([self.corner(used, 0), self.corner(used, 1 + side as u32)]);
            }
        }
        self.ring.iter().all(|used| {
            let mut found = self.successors.iter().filter(|[old, _]| *old == self.corner(used, 0));
            found.next().is_some_and(|first| found.all(|other| other == first))
        })
    }

    /// Returns the number of triangles that went.
    #[inline(always)]
    fn merge(&mut self, from: u32, to: u32) -> usize {
        let moved = self.quadrics[from as usize].moved(self.position(to) - self.position(from));
        self.quadrics[to as usize] += moved;
        self.on_edge[to as usize] |= self.on_edge[from as usize];
        self.first[from as usize] = NONE;
        let (mut first, mut gone) = (self.first[to as usize], 0);
        for &Use { triangle: index, place, others } in &self.ring {
            let (triangle, goes) = (&mut self.triangles[index as usize], (others[0] == to) | (others[1] == to));
            let none = 0u32.wrapping_sub(goes.into());
            triangle.points = triangle.points.map(|point| none | if point == from { to } else { point });
            triangle.next[place as usize] = first;
            first = std::hint::select_unpredictable(goes, first, index << 2 | place);
            gone += usize::from(goes);
            let corner = &mut self.net.triangles[index as usize][place as usize];
            *corner = self.successors.iter().find(|[old, _]| old == corner).map_or(to, |&[_, new]| new);
        }
        self.first[to as usize] = first;
        gone
    }

    /// Moves each free point to the least of its quadric, if that lies among its neighbours.
    fn settle(&mut self) {
        for point in 0..self.first.len() {
            if self.first[point] == NONE || self.net.locked[point] || self.on_edge[point] {
                continue;
            }
            let (from, offset) = (self.net.positions[point], self.quadrics[point].lowest());
            // Less would round to nothing.
            if offset.abs().max_element() >= 0.5 {
                self.gather(point as u32);
                let near = |used: &Use| self.position(used.others[0]).distance_squared(from) >= offset.length_squared();
                let to = grid::round(from + offset).as_vec3a();
                if self.ring.iter().any(near) && !self.flips(from, to, NONE) {
                    self.net.positions[point] = to;
                }
            }
        }
    }
}
