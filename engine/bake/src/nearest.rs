//! Finds a triangle near a point, four triangles or four boxes at a time.
//!
//! Measuring an error needs only the largest distance, so a query stops at the first triangle that is within the largest
//! so far (Taha and Hanbury, "An efficient algorithm for calculating the exact Hausdorff distance"). Most stop at once.

use clastic_geometry::Cluster;
use glam::{Vec3A, Vec4};

use crate::surface::Three;

/// Boxes in a node. A cluster is one node whose boxes hold four triangles each, which strip order keeps close.
const WIDTH: usize = 32;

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

    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        let (Self([ax, ay, az]), Self([bx, by, bz])) = (self, other);
        Self([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    }
}

/// Squared distances from `point` to four triangles, whose edges are at least a step long.
#[inline(always)]
fn triangle_distances(point: Wide, [a, b, c]: [Wide; 3], enough: f32) -> Vec4 {
    let (edges, offsets) = ([b.minus(a), c.minus(b), a.minus(c)], [point.minus(a), point.minus(b), point.minus(c)]);
    let normal = edges[0].cross(edges[1]);
    let side = |k: usize| edges[k].cross(offsets[k]).dot(normal);
    let (height, normal_squared) = (offsets[0].dot(normal), normal.dot(normal));
    let above = side(0).min(side(1)).min(side(2)).cmpge(Vec4::ZERO) & normal_squared.cmpgt(Vec4::ZERO);
    let to_face = Vec4::select(above, height * (height / normal_squared), Vec4::INFINITY);
    if to_face.cmple(Vec4::splat(enough)).any() {
        return to_face;
    }
    let to_edge = |k: usize| {
        let along = (offsets[k].dot(edges[k]) / edges[k].dot(edges[k])).max(Vec4::ZERO).min(Vec4::ONE);
        let rest = offsets[k].zip(edges[k], |offset, edge| offset - edge * along);
        rest.dot(rest)
    };
    to_face.min(to_edge(0)).min(to_edge(1).min(to_edge(2)))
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

/// A triangle, and how far it is from the point that was asked about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hit {
    pub distance_squared: f32,
    pub patch: u32,
    /// Indexes that cluster's triangles.
    pub triangle: u32,
}

/// Clusters under a tree that follows their order.
pub(crate) struct Shape {
    patches: Vec<Patch>,
    /// The nodes over the patches, then those over these, up to a single one.
    levels: Vec<Vec<Node>>,
}

struct Query {
    point: Wide,
    /// Squared. Anything this near ends the search.
    enough: f32,
    /// Squared. Anything this far is not looked at.
    limit: f32,
    best: Hit,
    /// Tested already.
    hint: Hit,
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
        Self { patches, levels }
    }

    /// A triangle within `enough` of `point` if there is one, and otherwise the nearest. The search starts at `hint`.
    #[inline]
    pub fn near(&self, point: Vec3A, enough: f32, hint: Hit) -> Hit {
        let best = Hit { distance_squared: f32::INFINITY, ..hint };
        let mut query = Query { point: Wide::splat(point), enough: enough * enough, limit: f32::INFINITY, best, hint };
        if !self.test_quad(&mut query, hint.patch as usize, hint.triangle as usize / 4) {
            self.search(&mut query);
        }
        query.best
    }

    fn search(&self, query: &mut Query) {
        let top = self.levels.len() - 1;
        query.limit = query.enough.next_up();
        if !(self.search_patch(query, query.hint.patch as usize) || self.search_node(query, top, 0)) {
            (query.limit, query.hint.patch) = (query.best.distance_squared, u32::MAX);
            self.search_node(query, top, 0);
        }
    }

    /// Like the other searches, returns whether the query is answered.
    fn search_node(&self, query: &mut Query, level: usize, node: usize) -> bool {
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
                    0 => child != query.hint.patch as usize && self.search_patch(query, child),
                    _ => self.search_node(query, level - 1, child),
                };
            if found {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn search_patch(&self, query: &mut Query, patch: usize) -> bool {
        let (distances, mut near) = self.patches[patch].node.distances(query.point, query.limit);
        if patch == query.hint.patch as usize {
            near &= !(1 << (query.hint.triangle / 4));
        }
        while near != 0 {
            let quad = near.trailing_zeros() as usize;
            if distances[quad] < query.limit && self.test_quad(query, patch, quad) {
                return true;
            }
            near &= near - 1;
        }
        false
    }

    #[inline(always)]
    fn test_quad(&self, query: &mut Query, patch: usize, quad: usize) -> bool {
        let Patch { positions, quads, .. } = &self.patches[patch];
        let corners = quads[quad].each(|lanes| Wide::gather(|lane| positions[usize::from(lanes[lane])]));
        let distances = triangle_distances(query.point, corners, query.enough);
        let distance_squared = distances.min_element();
        if distance_squared < query.best.distance_squared {
            let lane = distances.cmpeq(Vec4::splat(distance_squared)).bitmask().trailing_zeros();
            query.best = Hit { distance_squared, patch: patch as u32, triangle: 4 * quad as u32 + lane };
            query.limit = query.limit.min(distance_squared);
        }
        distance_squared <= query.enough
    }
}
