//! A small welded mesh: what one job works on.

use clastic_geometry::{Cluster, PLANE_COUNT, Planes};
use glam::{IVec2, IVec3, Vec3, Vec3A};

use crate::grid;

/// Ends a linked list, or marks a slot as empty.
pub(crate) const NONE: u32 = u32::MAX;

/// A cluster that waits to be grouped, with what the builder carries beside it.
pub(crate) struct Piece {
    pub cluster: Cluster,
    /// Points of the source that this cluster stands for. Empty for a leaf, whose own positions are such points.
    pub samples: Vec<Vec3>,
    /// The part of its source group's visual error that attributes caused.
    pub shading_error: f32,
    /// The variance of the normals that the levels below have smoothed away.
    pub roughness: f32,
}

/// A distinct position.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// Whole grid steps.
    pub position: Vec3A,
    /// The last vertex added here; the others follow through [`Vertex::next`].
    pub vertex: u32,
}

/// A point with a material and attributes.
#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub planes: [IVec2; PLANE_COUNT as usize],
    pub point: u32,
    pub next: u32,
    pub material: u16,
}

/// A hash set of indices that never grows, for welding. The keys stay in the caller's own array.
pub(crate) struct Table {
    slots: Vec<u32>,
    shift: u32,
}

impl Table {
    /// Holds at most `capacity` indices. Being mostly empty saves more in wrong guesses than it costs in cache.
    pub fn new(capacity: usize) -> Self {
        let length = (2 * capacity + 2).next_power_of_two();
        Self { slots: vec![NONE; length], shift: 64 - length.ilog2() }
    }

    /// The index for which `has_key` holds, or [`NONE`] until the caller sets it.
    #[inline]
    pub fn entry(&mut self, key: u64, has_key: impl Fn(usize) -> bool) -> &mut u32 {
        let mut at = (grid::hash(key) >> self.shift) as usize;
        while self.slots[at] != NONE && !has_key(self.slots[at] as usize) {
            at = (at + 1) & (self.slots.len() - 1);
        }
        &mut self.slots[at]
    }
}

/// Triangles in which equal positions are one point, and equal attributes at a point are one vertex.
pub(crate) struct Surface {
    pub points: Vec<Point>,
    /// For each point, whether it must stay as it is.
    pub locked: Vec<bool>,
    pub vertices: Vec<Vertex>,
    /// Vertex indices. The three share a material, and lie at three different points.
    pub triangles: Vec<[u32; 3]>,
    by_position: Table,
}

impl Surface {
    /// Room for at most `points` points.
    pub fn new(points: usize, triangles: usize) -> Self {
        Self {
            points: Vec::with_capacity(points),
            locked: Vec::with_capacity(points),
            vertices: Vec::with_capacity(points),
            triangles: Vec::with_capacity(triangles),
            by_position: Table::new(points),
        }
    }

    /// Joins clusters. Each comes with a bit for each of its positions that is locked.
    pub fn merge(members: &[(Piece, u128)], planes: Planes) -> Self {
        puffin::profile_function!();
        let count = |of: fn(&Cluster) -> usize| members.iter().map(|(piece, _)| of(&piece.cluster)).sum();
        let mut surface = Self::new(count(|c| c.positions.len()), count(|c| c.triangles.len()));
        let (mut points, mut vertices) = (Vec::new(), Vec::new());
        for (Piece { cluster, .. }, locks) in members {
            points.clear();
            let positions = cluster.positions.iter().enumerate();
            points.extend(positions.map(|(index, &position)| surface.add_point(position, locks >> index & 1 != 0)));
            // A vertex has one material, and vertices are numbered by first use, so each run brings the next few.
            vertices.clear();
            for (material, triangles) in cluster.runs() {
                let end = triangles.as_flattened().iter().max().map_or(0, |&last| usize::from(last) + 1);
                for vertex in vertices.len()..end {
                    let point = points[usize::from(cluster.vertex_positions[vertex])];
                    vertices.push(surface.add_vertex(point, material, cluster.vertex_planes(planes, vertex)));
                }
                surface.triangles.extend(triangles.iter().map(|t| t.each(|vertex| vertices[usize::from(vertex)])));
            }
        }
        surface
    }

    /// The point at `position`, added if it is new.
    #[inline]
    pub fn add_point(&mut self, position: IVec3, locked: bool) -> u32 {
        let (key, position) = (grid::key(position), position.as_vec3a());
        let slot = self.by_position.entry(key, |point| self.points[point].position == position);
        if *slot == NONE {
            *slot = self.points.len() as u32;
            self.points.push(Point { position, vertex: NONE });
            self.locked.push(false);
        }
        self.locked[*slot as usize] |= locked;
        *slot
    }

    /// The vertex with these values, added if it is new.
    #[inline]
    pub fn add_vertex(&mut self, point: u32, material: u16, planes: [IVec2; PLANE_COUNT as usize]) -> u32 {
        // Past this many, as at the hub of a flat-shaded cone, a duplicate costs less than the search.
        const MAX_SEARCH: usize = 32;
        let same = |&vertex: &u32| self.vertex(vertex).planes == planes && self.vertex(vertex).material == material;
        let found = self.vertices_at(point).take(MAX_SEARCH).find(same);
        found.unwrap_or_else(|| {
            let next = std::mem::replace(&mut self.points[point as usize].vertex, self.vertices.len() as u32);
            self.vertices.push(Vertex { planes, point, next, material });
            self.vertices.len() as u32 - 1
        })
    }

    /// Adds a triangle unless two of its corners coincide. Leaving such a one out opens no edge.
    #[inline]
    pub fn add_triangle(&mut self, triangle: [u32; 3]) {
        let [a, b, c] = self.triangle_points(triangle);
        if a != b && b != c && c != a {
            self.triangles.push(triangle);
        }
    }

    #[inline]
    pub fn vertex(&self, index: u32) -> &Vertex {
        &self.vertices[index as usize]
    }

    #[inline]
    pub fn vertices_at(&self, point: u32) -> impl Iterator<Item = u32> {
        chain(self.points[point as usize].vertex, |vertex| self.vertex(vertex).next)
    }

    #[inline]
    pub fn triangle_points(&self, triangle: [u32; 3]) -> [u32; 3] {
        triangle.each(|vertex| self.vertex(vertex).point)
    }

    #[inline]
    pub fn triangle_positions(&self, triangle: [u32; 3]) -> [Vec3A; 3] {
        self.triangle_points(triangle).each(|point| self.points[point as usize].position)
    }

    /// Locks every point on an edge that an odd number of triangles use.
    pub fn lock_open_borders(&mut self) {
        // Around a closed fan every neighbour appears twice, so their hashes cancel.
        let mut sums = vec![0; self.points.len()];
        for &triangle in &self.triangles {
            let points = self.triangle_points(triangle);
            let hashes = points.each(|point| grid::hash(grid::hash(u64::from(point) + 1)));
            for corner in 0..3 {
                sums[points[corner] as usize] ^= hashes[(corner + 1) % 3] ^ hashes[(corner + 2) % 3];
            }
        }
        self.locked.iter_mut().zip(sums).for_each(|(locked, sum)| *locked |= sum != 0);
    }
}

/// `array::map` for three, which unlike that one is reliably inlined.
pub(crate) trait Three<T> {
    fn each<U>(self, change: impl FnMut(T) -> U) -> [U; 3];
}

impl<T> Three<T> for [T; 3] {
    #[inline(always)]
    fn each<U>(self, mut change: impl FnMut(T) -> U) -> [U; 3] {
        let [a, b, c] = self;
        [change(a), change(b), change(c)]
    }
}

/// Walks a linked list of indices.
#[inline]
pub(crate) fn chain(first: u32, next: impl Fn(u32) -> u32) -> impl Iterator<Item = u32> {
    let mut at = first;
    std::iter::from_fn(move || {
        (at != NONE).then(|| std::mem::replace(&mut at, NONE)).inspect(|&index| at = next(index))
    })
}

/// A triangle's normal, twice as long as the triangle's area.
#[inline]
pub(crate) fn area_normal([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a)
}
