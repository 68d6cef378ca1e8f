//! Finds a triangle near a point, four triangles or four boxes at a time.
//!
//! Measuring an error needs only the largest distance, so a query stops at the first triangle that is within the largest
//! so far (Taha and Hanbury, "An efficient algorithm for calculating the exact Hausdorff distance"). Most stop at once.

use clastic_geometry::Cluster;
use glam::{Vec3, Vec3A, Vec4};

use crate::surface::Three;

/// Boxes in a node. A cluster is one node whose boxes hold four triangles each, which strip order keeps close.
const WIDTH: usize = 32;

/// The most points in one call of [`Shape::near_all`].
pub(crate) const BATCH: usize = 128;

/// Four vectors, one to a lane.
#[derive(Clone, Copy)]
struct Wide([Vec4; 3]);

impl Wide {
    #[inline(always)]
    fn splat(v: Vec3A) -> Self {
        Self([Vec4::splat(v.x), Vec4::splat(v.y), Vec4::splat(v.z)])
    }

    #[inline(always)]
    fn gather(lane: impl Fn(usize) -> Vec4) -> Self {
        let columns = glam::Mat4::from_cols(lane(0), lane(1), lane(2), lane(3)).transpose();
        Self([columns.x_axis, columns.y_axis, columns.z_axis])
    }

    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(Vec4, Vec4) -> Vec4) -> Self {
        Self([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1]), combine(self.0[2], other.0[2])])
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }

    #[inline(always)]
    fn dot(self, other: Self) -> Vec4 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }
}

/// Four triangles, with all that does not depend on the point that is asked about.
#[derive(Clone, Copy)]
struct Quad {
    first: Wide,
    /// To the second and to the third corner.
    edges: [Wide; 2],
    /// The dot products of those: of the first with itself, of both, and of the second with itself.
    products: [Vec4; 3],
}

impl Quad {
    #[inline(always)]
    fn new([a, b, c]: [Wide; 3]) -> Self {
        let (to_b, to_c) = (b.minus(a), c.minus(a));
        Self { first: a, edges: [to_b, to_c], products: [to_b.dot(to_b), to_b.dot(to_c), to_c.dot(to_c)] }
    }

    /// For each triangle, a point of it that is near `point`: its squared distance, and its weights for `b` and `c`.
    /// It is the nearest one wherever `point` lies above the triangle.
    #[inline(always)]
    fn near_points(&self, point: Wide) -> [Vec4; 3] {
        let ([to_b, to_c], [bb, bc, cc], offset) = (self.edges, self.products, point.minus(self.first));
        let (along_b, along_c) = (offset.dot(to_b), offset.dot(to_c));
        let (u, v) = ((cc * along_b - bc * along_c).max(Vec4::ZERO), (bb * along_c - bc * along_b).max(Vec4::ZERO));
        let scale = (bb * cc - bc * bc).max(u + v).max(Vec4::ONE).recip();
        let (u, v) = (u * scale, v * scale);
        let rest = offset.minus(to_b.zip(to_c, |to_b, to_c| to_b * u + to_c * v));
        [rest.dot(rest), u, v]
    }
}

/// As [`Quad::near_points`], but always the nearest. Edges are at least a step long.
fn nearest_points(point: Wide, corners: [Wide; 3]) -> [Vec4; 3] {
    let mut best = Quad::new(corners).near_points(point);
    for from in 0..3 {
        let (edge, offset) = (corners[(from + 1) % 3].minus(corners[from]), point.minus(corners[from]));
        let along = (offset.dot(edge) / edge.dot(edge)).max(Vec4::ZERO).min(Vec4::ONE);
        let rest = offset.zip(edge, |offset, edge| offset - edge * along);
        let [u, v] = [[along, Vec4::ZERO], [1.0 - along, along], [Vec4::ZERO, 1.0 - along]][from];
        let nearer = rest.dot(rest).cmplt(best[0]);
        best = [rest.dot(rest).min(best[0]), Vec4::select(nearer, u, best[1]), Vec4::select(nearer, v, best[2])];
    }
    best
}

/// Up to [`WIDTH`] boxes as their low and high corners.
struct Node([[Wide; 2]; WIDTH / 4]);

impl Node {
    fn new(boxes: impl Iterator<Item = [Vec4; 2]>) -> (Self, [Vec4; 2]) {
        const EMPTY: [Vec4; 2] = [Vec4::INFINITY, Vec4::NEG_INFINITY];
        let (mut slots, mut all) = ([EMPTY; WIDTH], EMPTY);
        for (slot, [low, high]) in slots.iter_mut().zip(boxes) {
            (*slot, all) = ([low, high], [all[0].min(low), all[1].max(high)]);
        }
        let quad = |quad: usize| {
            [Wide::gather(|lane| slots[4 * quad + lane][0]), Wide::gather(|lane| slots[4 * quad + lane][1])]
        };
        (Self(std::array::from_fn(quad)), all)
    }

    /// A bit for each box that touches the given one.
    #[inline(always)]
    fn overlaps(&self, low: Vec3A, high: Vec3A) -> u32 {
        let (Wide(low), Wide(high), mut bits) = (Wide::splat(low), Wide::splat(high), 0);
        for (quad, [Wide(lows), Wide(highs)]) in self.0.iter().enumerate() {
            let along = |axis: usize| lows[axis].cmple(high[axis]) & low[axis].cmple(highs[axis]);
            bits |= (along(0) & along(1) & along(2)).bitmask() << (4 * quad);
        }
        bits
    }

    /// The squared distance to each box, and a bit for each that is below `limit`.
    #[inline(always)]
    fn distances(&self, point: Wide, limit: f32) -> ([f32; WIDTH], u32) {
        let (mut distances, mut near) = ([Vec4::ZERO; WIDTH / 4], 0);
        for (quad, &[low, high]) in self.0.iter().enumerate() {
            let outside = point.zip(low, Vec4::max).zip(high, Vec4::min).minus(point);
            distances[quad] = outside.dot(outside);
            near |= distances[quad].cmplt(Vec4::splat(limit)).bitmask() << (4 * quad);
        }
        (bytemuck::cast(distances), near)
    }
}

/// A cluster's shape.
pub(crate) struct Patch {
    positions: Vec<Vec4>,
    /// Position indices by corner and lane. The last triangle repeats to fill its quad.
    quads: Vec<[[u8; 4]; 3]>,
    node: Node,
    bounds: [Vec4; 2],
}

impl Patch {
    #[inline(always)]
    fn corners(&self, quad: usize) -> [Wide; 3] {
        self.quads[quad].each(|lanes| Wide::gather(|lane| self.positions[usize::from(lanes[lane])]))
    }

    pub fn new(cluster: &Cluster) -> Self {
        let positions: Vec<Vec4> = cluster.positions.iter().map(|position| position.extend(0).as_vec4()).collect();
        let quad = |triangles: &[[u16; 3]]| {
            let position = |lane: usize, corner| {
                cluster.vertex_positions[usize::from(triangles[lane.min(triangles.len() - 1)][corner])]
            };
            [0usize, 1, 2]
                .each(|corner| [position(0, corner), position(1, corner), position(2, corner), position(3, corner)])
        };
        let quads: Vec<_> = cluster.triangles.chunks(4).map(quad).collect();
        let (node, bounds) = Node::new(quads.iter().map(|quad| {
            let corners = quad.as_flattened().iter().map(|&index| positions[usize::from(index)]);
            corners.fold([Vec4::MAX, Vec4::MIN], |[low, high], corner| [low.min(corner), high.max(corner)])
        }));
        Self { positions, quads, node, bounds }
    }
}

/// A point of a triangle, and how far it is from the point that was asked about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hit {
    pub distance_squared: f32,
    pub patch: u32,
    /// Indexes that cluster's triangles.
    pub triangle: u32,
    /// Barycentric, of the second and the third corner.
    weights: [f32; 2],
}

impl Hit {
    pub const MISS: Self = Self { distance_squared: 0.0, patch: u32::MAX, triangle: 0, weights: [0.0; 2] };

    #[inline(always)]
    pub fn is_miss(&self) -> bool {
        self.patch == Self::MISS.patch
    }

    #[inline(always)]
    fn best_of([distances, u, v]: [Vec4; 3], patch: usize, quad: usize) -> Self {
        let distance_squared = distances.min_element();
        let lane = (distances.cmpeq(Vec4::splat(distance_squared)).bitmask() | 8).trailing_zeros() as usize;
        let weights = [u.to_array()[lane], v.to_array()[lane]];
        Self { distance_squared, patch: patch as u32, triangle: (4 * quad + lane) as u32, weights }
    }

    /// Barycentric.
    #[inline]
    pub fn weights(&self) -> Vec3 {
        let [u, v] = self.weights;
        Vec3::new(1.0 - u - v, u, v)
    }
}

/// Clusters under a tree that follows their order.
pub(crate) struct Shape {
    patches: Vec<Patch>,
    /// The nodes over the patches, then those over these, up to a single one.
    levels: Vec<Vec<Node>>,
    /// By patch, once [`Self::for_batches`] has made them.
    quads: Vec<Vec<Quad>>,
}

struct Query {
    point: Wide,
    /// Squared. Anything this near ends the search.
    enough: f32,
    /// Squared. Anything this far is not looked at.
    limit: f32,
    best: Hit,
    /// A patch that has been searched.
    done: usize,
}

impl Query {
    #[inline(always)]
    fn new(point: Vec3A, enough: f32, done: usize) -> Self {
        Self {
            point: Wide::splat(point),
            enough: enough * enough,
            limit: (enough * enough).next_up(),
            best: Hit::MISS,
            done,
        }
    }
}

impl Shape {
    /// There is at least one patch, and neighbours in the list should be neighbours in space.
    pub fn new(patches: Vec<Patch>) -> Self {
        let mut boxes: Vec<_> = patches.iter().map(|patch| patch.bounds).collect();
        let mut levels = Vec::new();
        while levels.is_empty() || boxes.len() > 1 {
            let nodes;
            (nodes, boxes) = boxes.chunks(WIDTH).map(|boxes| Node::new(boxes.iter().copied())).unzip();
            levels.push(nodes);
        }
        Self { patches, levels, quads: Vec::new() }
    }

    /// For a shape of few patches, which [`Self::near_all`] will ask about many points.
    pub fn for_batches(patches: Vec<Patch>) -> Self {
        let quads = |patch: &Patch| (0..patch.quads.len()).map(|quad| Quad::new(patch.corners(quad))).collect();
        Self { quads: patches.iter().map(quads).collect(), ..Self::new(patches) }
    }

    /// The positions of a triangle within its cluster, and where they lie.
    #[inline(always)]
    pub fn corners(&self, patch: u32, triangle: u32) -> ([usize; 3], [Vec3A; 3]) {
        let patch = &self.patches[patch as usize];
        let indices = patch.quads[triangle as usize / 4].each(|lanes| usize::from(lanes[triangle as usize % 4]));
        (indices, indices.each(|index| Vec3A::from_vec4(patch.positions[index])))
    }

    /// Replaces [`Hit::MISS`] by a point within `enough`, for most of `points`.
    ///
    /// A lone query is a chain of dependent steps and wrong guesses at branches. Here each step runs over all the points
    /// before the next one does, which lets the processor overlap them.
    pub fn near_all(&self, points: &[Vec3A], enough: f32, hits: &mut [Hit]) {
        let (all_low, all_high) =
            points.iter().fold((Vec3A::MAX, Vec3A::MIN), |(low, high), &p| (low.min(p), high.max(p)));
        // Points, each with a bit for every quad of the current patch that it has yet to try.
        let mut pending = [(0, 0); BATCH];
        for (index, patch) in self.patches.iter().enumerate() {
            let (low, high) = (Vec3A::from_vec4(patch.bounds[0]) - enough, Vec3A::from_vec4(patch.bounds[1]) + enough);
            if (all_high.cmplt(low) | all_low.cmpgt(high)).any() {
                continue;
            }
            let mut count = 0;
            for (at, (point, hit)) in points.iter().zip(&*hits).enumerate() {
                pending[count].0 = at;
                count += usize::from((point.cmpge(low) & point.cmple(high)).all() & hit.is_miss());
            }
            for at in 0..std::mem::take(&mut count) {
                let point = pending[at].0;
                pending[count] = (point, patch.node.overlaps(points[point] - enough, points[point] + enough));
                count += usize::from(pending[count].1 != 0);
            }
            while count > 0 {
                for at in 0..std::mem::take(&mut count) {
                    let (point, quads) = pending[at];
                    let quad = quads.trailing_zeros() as usize;
                    let hit =
                        Hit::best_of(self.quads[index][quad].near_points(Wide::splat(points[point])), index, quad);
                    let missed = hit.distance_squared > enough * enough;
                    hits[point] = Hit { patch: hit.patch | (u32::from(missed) * Hit::MISS.patch), ..hit };
                    pending[count] = (point, quads & (quads - 1));
                    count += usize::from(missed & (pending[count].1 != 0));
                }
            }
        }
    }

    /// A point within `enough` of `point` if there is one, and otherwise the nearest. The search starts at `hint`.
    #[inline]
    pub fn near(&self, point: Vec3A, enough: f32, hint: Hit) -> Hit {
        let mut query = Query::new(point, enough, hint.patch as usize);
        let found = self.search_patch::<false>(&mut query, hint.patch as usize)
            || self.search_node::<false>(&mut query, self.levels.len() - 1, 0);
        if found { query.best } else { self.near_exactly(point, enough) }
    }

    /// As [`Self::near`], for a point that is probably farther than `enough`, which is above zero.
    #[inline(never)]
    pub fn near_exactly(&self, point: Vec3A, enough: f32) -> Hit {
        let mut query = Query::new(point, enough, usize::MAX);
        // A narrow search that fails costs far less than a wide one.
        while query.best.is_miss() {
            query.limit *= 4.0;
            self.search_node::<true>(&mut query, self.levels.len() - 1, 0);
        }
        query.best
    }

    /// Returns whether the query is answered. An `EXACT` search finds each triangle's nearest point.
    #[inline(never)]
    fn search_node<const EXACT: bool>(&self, query: &mut Query, level: usize, node: usize) -> bool {
        let (distances, mut near) = self.levels[level][node].distances(query.point, query.limit);
        while near != 0 {
            let (mut nearest, mut rest) = (near.trailing_zeros() as usize, near & (near - 1));
            while rest != 0 {
                let other = rest.trailing_zeros() as usize;
                nearest = if distances[other] < distances[nearest] { other } else { nearest };
                rest &= rest - 1;
            }
            near &= !(1 << nearest);
            let child = node * WIDTH + nearest;
            let found = distances[nearest] < query.limit
                && match level {
                    0 => child != query.done && self.search_patch::<EXACT>(query, child),
                    _ => self.search_node::<EXACT>(query, level - 1, child),
                };
            if found {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn search_patch<const EXACT: bool>(&self, query: &mut Query, patch: usize) -> bool {
        let (distances, mut near) = self.patches[patch].node.distances(query.point, query.limit);
        while near != 0 {
            let quad = near.trailing_zeros() as usize;
            near &= near - 1;
            if EXACT && distances[quad] >= query.limit {
                continue;
            }
            let corners = self.patches[patch].corners(quad);
            let found =
                if EXACT { nearest_points(query.point, corners) } else { Quad::new(corners).near_points(query.point) };
            let hit @ Hit { distance_squared, .. } = Hit::best_of(found, patch, quad);
            if distance_squared < query.limit {
                (query.best, query.limit) = (hit, distance_squared);
                if !EXACT || distance_squared <= query.enough {
                    return true;
                }
            }
        }
        false
    }
}
