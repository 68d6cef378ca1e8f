//! Carries materials, UVs, normals and tangents from a surface to its simplified form.
//!
//! The simplifier sees positions and, while there are few enough, the seams between UV charts and materials. Where seams
//! are so dense that keeping them would ruin the shape, it sees none, and each new triangle then picks one chart and
//! extends it to all three corners. Either way no triangle smears across the atlas, and a tangent always comes from the
//! chart that its UVs come from.

use clastic_geometry::{PLANE_NORMAL, PLANE_TANGENT, PLANE_UV0, PLANE_UV1, Quantizer};
use glam::{IVec2, Vec3A, Vec4, Vec4Swizzles};

use crate::decimate::Decimated;
use crate::grid;
use crate::seams::{MAX_SEARCH, Seams, alike, uvs};
use crate::surface::{NONE, Surface, Three, area_normal, chain};

/// A new triangle's UVs and tangents may each turn about 20° from those of its chart.
const FOLLOWING_COSINE: f32 = 0.94;

/// A chart, continued to a point that was not in it.
#[derive(Clone, Copy)]
struct Extension {
    uvs: Vec4,
    tangent: Option<Vec4>,
    material: u16,
}

struct Dresser<'a> {
    seams: &'a Seams<'a>,
    decimated: &'a Decimated,
    shown: &'a [Vec3A],
    new: Surface,
    /// The new vertex of each corner whose point has no other vertex.
    known: Vec<u32>,
    /// Each with the one before it at the same point.
    extensions: Vec<(Extension, u32)>,
    /// By point.
    last_extension: Vec<u32>,
}

/// Gives `decimated` its attributes. `shown` is where its points end up, which differs where parts were enlarged.
pub(crate) fn dress(seams: &Seams, decimated: &Decimated, shown: &[Vec3A]) -> Surface {
    puffin::profile_function!();
    let points = seams.surface.points.len();
    let mut dresser = Dresser {
        seams,
        decimated,
        shown,
        new: Surface::new(points, decimated.triangles.len()),
        known: vec![NONE; seams.corners.len()],
        extensions: Vec::new(),
        last_extension: vec![NONE; points],
    };
    let checked = decimated.dissolved && seams.quantizer.planes.has(PLANE_TANGENT);
    for &triangle in &decimated.triangles {
        let points = decimated.triangle_points(seams, triangle);
        let corners = if decimated.dissolved { seams.pick_chart(points) } else { triangle };
        let mut vertices = [0, 1, 2].each(|k| dresser.vertex(points, points[k], corners[k], true));
        if checked {
            // Charts that overlap in the atlas can pass for one another, and a normal map would then be lit from the
            // wrong side. Such a triangle takes all its attributes from one corner.
            let base = corners.into_iter().max_by_key(|&corner| seams.corner(corner).area.to_bits()).unwrap_or(NONE);
            if !dresser.follows(points, vertices, base) {
                vertices = points.each(|point| dresser.vertex(points, point, base, false));
            }
        }
        dresser.new.add_triangle(vertices);
    }
    dresser.new
}

impl Dresser<'_> {
    /// The new vertex at `point`, one of a triangle's `points`, in the chart of corner number `index`.
    #[inline(always)]
    fn vertex(&mut self, points: [u32; 3], point: u32, index: u32, share: bool) -> u32 {
        let (seams, old, positions) = (self.seams, self.seams.surface, &self.decimated.positions);
        let corner = seams.corner(index);
        let own = corner.point == point;
        if own && self.known[index as usize] != NONE {
            return self.known[index as usize];
        }

        // On a crease, the side that faces the way the new triangle does gives the normal.
        let mut vertex = old.points[point as usize].vertex;
        let alone = old.vertex(vertex).next == NONE;
        if !alone {
            let facing = area_normal(points.each(|point| positions[point as usize]));
            let sides =
                old.vertices_at(point).take(MAX_SEARCH).filter(|&v| !own || seams.corner_of[v as usize] == index);
            let alignment = |&vertex: &u32| seams.normals[vertex as usize].dot(facing);
            vertex = sides.max_by(|a, b| alignment(a).total_cmp(&alignment(b))).unwrap_or(corner.vertex);
        }
        let (mut planes, material) = (old.vertex(vertex).planes, seams.material(index));
        let change = corner.change(positions[point as usize] - seams.position(corner.point));
        let mut uvs = corner.uvs + change;
        if !own {
            let wanted = Extension {
                uvs,
                tangent: seams.carry_tangent(corner.vertex, seams.normals[vertex as usize]),
                material,
            };
            let extension = if share { self.agree(point, wanted, change.length_squared()) } else { wanted };
            uvs = extension.uvs;
            planes[PLANE_TANGENT as usize] =
                extension.tangent.map_or(IVec2::ZERO, |t| seams.quantizer.quantize_tangent(t));
        }
        let limit = Vec4::splat((Quantizer::LIMIT - 2) as f32);
        let rounded = (uvs + Vec4::splat(0.5).copysign(uvs)).clamp(-limit, limit).as_ivec4();
        planes[PLANE_UV0 as usize] = IVec2::new(rounded.x, rounded.y);
        planes[PLANE_UV1 as usize] = IVec2::new(rounded.z, rounded.w);

        let new_point = self.new.add_point(grid::round(self.shown[point as usize]), old.locked[point as usize]);
        let vertex = self.new.add_vertex(new_point, material, planes);
        if own && alone {
            self.known[index as usize] = vertex;
        }
        vertex
    }

    /// Neighbours that extend the same chart to a point agree on where it lies, and so share a vertex.
    fn agree(&mut self, point: u32, wanted: Extension, tolerance_squared: f32) -> Extension {
        let last = &mut self.last_extension[point as usize];
        let earlier = chain(*last, |at| self.extensions[at as usize].1).take(MAX_SEARCH);
        let agreed = earlier.map(|at| self.extensions[at as usize].0).find(|other| {
            other.material == wanted.material
                && other.uvs.distance_squared(wanted.uvs) <= tolerance_squared
                && other.tangent.zip(wanted.tangent).is_none_or(|(a, b)| alike(a, b, FOLLOWING_COSINE))
        });
        agreed.unwrap_or_else(|| {
            self.extensions.push((wanted, std::mem::replace(last, self.extensions.len() as u32)));
            wanted
        })
    }

    /// Whether the UVs of a new triangle run the way that those of the corner `base` do, and its tangents too.
    fn follows(&self, points: [u32; 3], vertices: [u32; 3], base: u32) -> bool {
        let (seams, base) = (self.seams, self.seams.corner(base));
        let (places, vertices) =
            (points.each(|p| self.decimated.positions[p as usize]), vertices.each(|v| self.new.vertex(v)));
        let (to_b, to_c) = (places[1] - places[0], places[2] - places[0]);
        let found = [1, 2].map(|k| uvs(vertices[k]) - uvs(vertices[0]));
        let expected = [to_b, to_c].map(|edge| base.change(edge));
        let uvs_follow = [Vec4::xy, Vec4::zw].into_iter().all(|set| {
            // The direction in which U rises, and whether the UVs are mirrored.
            let frame = |changes: [Vec4; 2]| {
                let [b, c] = changes.map(set);
                ((to_b * c.y - to_c * b.y).normalize_or_zero() * b.perp_dot(c).signum(), b.perp_dot(c) < 0.0)
            };
            let (found, expected) = (frame(found), frame(expected));
            expected.0 == Vec3A::ZERO || (found.1 == expected.1 && found.0.dot(expected.0) >= FOLLOWING_COSINE)
        });
        uvs_follow
            && vertices.iter().all(|vertex| {
                let normal = seams.quantizer.restore_direction(vertex.planes[PLANE_NORMAL as usize]);
                let tangent = seams.quantizer.restore_tangent(vertex.planes[PLANE_TANGENT as usize]);
                seams
                    .carry_tangent(base.vertex, normal.into())
                    .is_some_and(|carried| alike(carried, tangent, FOLLOWING_COSINE))
            })
    }
}
