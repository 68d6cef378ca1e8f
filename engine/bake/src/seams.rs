//! Carries materials, UVs and normals from a surface to its simplified form.
//!
//! The simplifier sees positions and, while there are few enough, the seams between UV charts and materials. Where seams
//! are so dense that keeping them would ruin the shape, it sees none, and each new triangle then picks one chart and
//! extends it to all three corners. Either way no triangle smears across the atlas.

use clastic_geometry::{PLANE_BLUE_ALPHA, PLANE_NORMAL, PLANE_RED_GREEN, PLANE_UV0, PLANE_UV1, Quantizer};
use glam::{IVec2, Vec3A, Vec4};

use crate::decimate::Decimated;
use crate::grid;
use crate::surface::{NONE, Surface, Three, Vertex, area_normal, chain};

/// A search among the vertices or corners at one point stops after this many, which keeps a huge fan linear.
pub(crate) const MAX_SEARCH: usize = 16;

/// Both UV sets, in steps.
#[inline]
pub(crate) fn uvs(vertex: &Vertex) -> Vec4 {
    Vec4::from((vertex.planes[PLANE_UV0 as usize].as_vec2(), vertex.planes[PLANE_UV1 as usize].as_vec2()))
}

/// A point within one chart: the vertices there that differ only in normal and tangent.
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
    fn change(&self, offset: Vec3A) -> Vec4 {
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
    /// For each point, one of its corners.
    first_corner: Vec<u32>,
}

impl<'a> Seams<'a> {
    pub fn new(surface: &'a Surface, quantizer: &Quantizer) -> Self {
        puffin::profile_function!();
        let normal = |vertex: &Vertex| quantizer.restore_direction(vertex.planes[PLANE_NORMAL as usize]).into();
        let mut seams = Self {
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
                paint(surface.vertex(corner.vertex)) == paint(vertex) && corner.uvs.abs_diff_eq(uvs(vertex), 1.0)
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
    fn material(&self, corner: u32) -> u16 {
        self.surface.vertex(self.corner(corner).vertex).material
    }

    #[inline]
    fn position(&self, point: u32) -> Vec3A {
        self.surface.points[point as usize].position
    }

    /// The corner at `point` that continues the chart of `base`, if there is one.
    fn continuation(&self, base: u32, point: u32, corners: impl Iterator<Item = u32>) -> Option<u32> {
        let from = self.corner(base);
        let change = from.change(self.position(point) - self.position(from.point));
        let miss = |corner: u32| (from.uvs + change).distance_squared(self.corner(corner).uvs);
        let nearest = corners.filter(|&c| self.material(c) == self.material(base)).min_by_key(|&c| miss(c).to_bits());
        // Curvature and rounding spoil the prediction, but another chart is rarely as near as the edge is long.
        nearest.filter(|&corner| miss(corner) <= change.length_squared() + 16.0)
    }

    /// Picks the chart that reaches most of `points`. Each result is a corner at that point, or the base where none is.
    fn pick_chart(&self, points: [u32; 3]) -> [u32; 3] {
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

    /// Gives `decimated` its attributes. `shown` is where its points end up, which differs where parts were enlarged.
    pub fn dress(&self, decimated: &Decimated, shown: &[Vec3A]) -> Surface {
        puffin::profile_function!();
        let old = self.surface;
        let mut new = Surface::new(old.points.len(), decimated.triangles.len());
        // The new vertex of each corner whose point has no other vertex, and the latest extension to each point.
        let mut known = vec![NONE; self.corners.len()];
        let mut extensions: Vec<(u32, Vec4, u16)> = Vec::new();
        let mut last_extension = vec![NONE; old.points.len()];

        for &triangle in &decimated.triangles {
            let points = decimated.triangle_points(self, triangle);
            let corners = if decimated.dissolved { self.pick_chart(points) } else { triangle };
            let vertices = [0, 1, 2].each(|k| {
                let (point, corner) = (points[k], self.corner(corners[k]));
                let own = corner.point == point;
                if own && known[corners[k] as usize] != NONE {
                    return known[corners[k] as usize];
                }
                let (old_point, material) = (&old.points[point as usize], self.material(corners[k]));
                let change = corner.change(decimated.positions[point as usize] - self.position(corner.point));
                let mut uvs = corner.uvs + change;
                if !own {
                    // Neighbours that extend the same chart to this point agree on where it lies, and share a vertex.
                    let earlier =
                        chain(last_extension[point as usize], |at| extensions[at as usize].0).take(MAX_SEARCH);
                    let agrees =
                        |e: &(u32, Vec4, u16)| e.2 == material && e.1.distance_squared(uvs) <= change.length_squared();
                    let agreed = earlier.map(|at| extensions[at as usize]).find(agrees);
                    match agreed {
                        Some((_, agreed, _)) => uvs = agreed,
                        None => {
                            let next = std::mem::replace(&mut last_extension[point as usize], extensions.len() as u32);
                            extensions.push((next, uvs, material));
                        }
                    }
                }

                // On a crease, the side that faces the way the new triangle does gives the normal.
                let alone = old.vertex(old_point.vertex).next == NONE;
                let mut vertex = old_point.vertex;
                if !alone {
                    let facing = area_normal(points.each(|point| decimated.positions[point as usize]));
                    let sides = old
                        .vertices_at(point)
                        .take(MAX_SEARCH)
                        .filter(|&v| !own || self.corner_of[v as usize] == corners[k]);
                    let alignment = |&vertex: &u32| self.normals[vertex as usize].dot(facing);
                    vertex = sides.max_by(|a, b| alignment(a).total_cmp(&alignment(b))).unwrap_or(corner.vertex);
                }
                let mut planes = old.vertex(vertex).planes;
                let limit = Vec4::splat((Quantizer::LIMIT - 2) as f32);
                let rounded = (uvs + Vec4::splat(0.5).copysign(uvs)).clamp(-limit, limit).as_ivec4();
                planes[PLANE_UV0 as usize] = IVec2::new(rounded.x, rounded.y);
                planes[PLANE_UV1 as usize] = IVec2::new(rounded.z, rounded.w);

                let new_point = new.add_point(grid::round(shown[point as usize]), old.locked[point as usize]);
                let vertex = new.add_vertex(new_point, material, planes);
                if own && alone {
                    known[corners[k] as usize] = vertex;
                }
                vertex
            });
            new.add_triangle(vertices);
        }
        new
    }
}
