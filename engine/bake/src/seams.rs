//! The charts of a surface: where its materials, UVs, colours and tangents break, and how each chart would continue.

use clastic_geometry::{
    PLANE_BLUE_ALPHA, PLANE_NORMAL, PLANE_RED_GREEN, PLANE_TANGENT, PLANE_UV0, PLANE_UV1, Quantizer,
};
use glam::{Quat, Vec3A, Vec4};

use crate::surface::{NONE, Surface, Three, Vertex, area_normal, chain};

/// A search among the vertices or corners at one point stops after this many, which keeps a huge fan linear.
pub(crate) const MAX_SEARCH: usize = 16;

/// Tangents that meet at a smaller cosine than this, once their normals are aligned, belong to different charts.
const SAME_CHART_COSINE: f32 = 0.7;

/// Whether two tangents on one normal have the same handedness and about the same direction.
pub(crate) fn alike(a: Vec4, b: Vec4, least_cosine: f32) -> bool {
    a.w == b.w && a.truncate().dot(b.truncate()) >= least_cosine
}

/// Both UV sets, in steps.
#[inline]
pub(crate) fn uvs(vertex: &Vertex) -> Vec4 {
    Vec4::from((vertex.planes[PLANE_UV0 as usize].as_vec2(), vertex.planes[PLANE_UV1 as usize].as_vec2()))
}

/// A point within one chart: the vertices there that differ only by a crease, which turns normal and tangent alike.
#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub uvs: Vec4,
    /// How `uvs` change along x, y and z.
    pub gradient: [Vec4; 3],
    /// Of the triangles around it.
    pub area: f32,
    pub point: u32,
    /// One of its vertices.
    pub vertex: u32,
    /// Another corner at the same point.
    next: u32,
}

impl Corner {
    /// The square of how fast `uvs` change with position.
    #[inline]
    pub fn rate_squared(&self) -> f32 {
        self.gradient.iter().map(|along| along.length_squared()).sum()
    }

    /// The change in `uvs` over `offset`.
    #[inline]
    pub fn change(&self, offset: Vec3A) -> Vec4 {
        self.gradient[0] * offset.x + self.gradient[1] * offset.y + self.gradient[2] * offset.z
    }
}

/// A surface's corners.
pub(crate) struct Seams<'a> {
    pub surface: &'a Surface,
    pub corners: Vec<Corner>,
    /// For each vertex, its corner.
    pub corner_of: Vec<u32>,
    /// For each vertex.
    pub normals: Vec<Vec3A>,
    /// For each vertex; empty if the mesh has none.
    tangents: Vec<Vec4>,
    pub quantizer: &'a Quantizer,
    /// For each point, one of its corners.
    first_corner: Vec<u32>,
}

impl<'a> Seams<'a> {
    pub fn new(surface: &'a Surface, quantizer: &'a Quantizer) -> Self {
        puffin::profile_function!();
        let normal = |vertex: &Vertex| quantizer.restore_direction(vertex.planes[PLANE_NORMAL as usize]).into();
        let tangent = |vertex: &Vertex| quantizer.restore_tangent(vertex.planes[PLANE_TANGENT as usize]);
        let framed = if quantizer.planes.has(PLANE_TANGENT) { &surface.vertices[..] } else { &[] };
        let mut seams = Self {
            tangents: framed.iter().map(tangent).collect(),
            quantizer,
            surface,
            corners: Vec::with_capacity(surface.vertices.len()),
            corner_of: Vec::with_capacity(surface.vertices.len()),
            normals: surface.vertices.iter().map(normal).collect(),
            first_corner: vec![NONE; surface.points.len()],
        };
        let paint = |v: &Vertex| (v.material, v.planes[PLANE_RED_GREEN as usize], v.planes[PLANE_BLUE_ALPHA as usize]);
        for (vertex, index) in surface.vertices.iter().zip(0..) {
            // Vertices that snapped to one point differ by rounding. That is no seam.
            let same = |&corner: &u32| {
                let corner = seams.corner(corner);
                paint(surface.vertex(corner.vertex)) == paint(vertex)
                    && corner.uvs.abs_diff_eq(uvs(vertex), 1.0)
                    && seams.same_frame(corner.vertex, index)
            };
            let found = seams.corners_at(vertex.point).find(same);
            seams.corner_of.push(found.unwrap_or(seams.corners.len() as u32));
            if found.is_none() {
                let next =
                    std::mem::replace(&mut seams.first_corner[vertex.point as usize], seams.corners.len() as u32);
                let gradient = [Vec4::ZERO; 3];
                seams.corners.push(Corner {
                    uvs: uvs(vertex),
                    gradient,
                    area: 0.0,
                    point: vertex.point,
                    vertex: index,
                    next,
                });
            }
        }
        seams.find_gradients();
        seams
    }

    /// Averages the gradients of the triangles around each corner, by area.
    fn find_gradients(&mut self) {
        for &triangle in &self.surface.triangles {
            let [a, b, c] = self.surface.triangle_positions(triangle);
            let corners = triangle.each(|vertex| self.corner_of[vertex as usize] as usize);
            let normal = area_normal([a, b, c]);
            let area = normal.length();
            let unit = normal / area.max(1.0);
            let (to_b, to_c) = ((c - a).cross(unit), unit.cross(b - a));
            let [rise_b, rise_c] = [1, 2].map(|k| self.corners[corners[k]].uvs - self.corners[corners[0]].uvs);
            let gradient = [0, 1, 2].each(|axis| rise_b * to_b[axis] + rise_c * to_c[axis]);
            for corner in corners {
                let corner = &mut self.corners[corner];
                corner.area += area;
                (0..3).for_each(|axis| corner.gradient[axis] += gradient[axis]);
            }
        }
        for corner in &mut self.corners {
            let scale = corner.area.max(1.0).recip();
            corner.gradient = corner.gradient.each(|along| along * scale);
            corner.area /= 2.0;
        }
    }

    #[inline]
    pub fn corner(&self, index: u32) -> &Corner {
        &self.corners[index as usize]
    }

    #[inline]
    pub fn corners_at(&self, point: u32) -> impl Iterator<Item = u32> {
        chain(self.first_corner[point as usize], |corner| self.corner(corner).next).take(MAX_SEARCH)
    }

    #[inline]
    pub fn material(&self, corner: u32) -> u16 {
        self.surface.vertex(self.corner(corner).vertex).material
    }

    #[inline]
    pub fn position(&self, point: u32) -> Vec3A {
        self.surface.points[point as usize].position
    }

    /// The tangent of vertex `from`, turned as its normal must turn to become `normal`.
    pub fn carry_tangent(&self, from: u32, normal: Vec3A) -> Option<Vec4> {
        let tangent = self.tangents.get(from as usize)?;
        let turn = Quat::from_rotation_arc(self.normals[from as usize].into(), normal.into());
        Some((turn * tangent.truncate()).extend(tangent.w))
    }

    /// Whether the tangents of two vertices allow them to be of one chart.
    #[inline]
    fn same_frame(&self, a: u32, b: u32) -> bool {
        self.tangents.is_empty()
            || self
                .carry_tangent(a, self.normals[b as usize])
                .is_some_and(|tangent| alike(tangent, self.tangents[b as usize], SAME_CHART_COSINE))
    }

    /// The corner at `point` that continues the chart of `base`, if there is one.
    fn continuation(&self, base: u32, point: u32, corners: impl Iterator<Item = u32>) -> Option<u32> {
        let from = self.corner(base);
        let change = from.change(self.position(point) - self.position(from.point));
        let miss = |corner: u32| (from.uvs + change).distance_squared(self.corner(corner).uvs);
        let fits =
            |&c: &u32| self.material(c) == self.material(base) && self.same_frame(from.vertex, self.corner(c).vertex);
        let nearest = corners.filter(fits).min_by_key(|&c| miss(c).to_bits());
        // Curvature and rounding spoil the prediction, but another chart is rarely as near as the edge is long.
        nearest.filter(|&corner| miss(corner) <= change.length_squared() + 16.0)
    }

    /// Picks the chart that reaches most of `points`. Each result is a corner at that point, or the base where none is.
    pub fn pick_chart(&self, points: [u32; 3]) -> [u32; 3] {
        let mut best = ((0, 0), [NONE; 3]);
        for (k, &point) in points.iter().enumerate() {
            for base in self.corners_at(point) {
                let mut corners = [base; 3];
                let mut reached = 1;
                for other in [(k + 1) % 3, (k + 2) % 3] {
                    if let Some(corner) = self.continuation(base, points[other], self.corners_at(points[other])) {
                        (corners[other], reached) = (corner, reached + 1);
                    }
                }
                if reached == 3 {
                    return corners;
                }
                best = best.max(((reached, self.corner(base).area.to_bits()), corners));
            }
        }
        best.1
    }
}
