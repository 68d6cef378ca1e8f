//! Rays against a cut, on the CPU. Only the pages that a ray passes are read.

use glam::{DAffine3, DVec3};

use crate::{Aabb, FormatError, GroupId, Mesh, Model, Part, largest_stretch};

/// A question about what lies along a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// Of any length. Distances are counted in that length.
    pub direction: DVec3,
    /// Nothing farther along it counts.
    pub reach: f64,
    /// How far the surface that is tested may lie from the source. At 0 it is the finest level.
    pub error: f64,
}

/// Where a ray first meets a surface, from either side. Alpha is not looked at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RayHit {
    /// Along the ray.
    pub distance: f64,
    /// The triangle's unit normal, on the side that the ray came from.
    pub normal: DVec3,
    /// Indexes [`Model::parts`].
    pub part: usize,
    /// Indexes the model's materials.
    pub material: usize,
}

impl Ray {
    /// Without end, against the finest level.
    pub fn new(origin: DVec3, direction: DVec3) -> Self {
        Self { origin, direction, reach: f64::INFINITY, error: 0.0 }
    }

    /// The point at `distance`.
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction * distance
    }

    /// The distance at which it enters a box, if it does within its reach.
    pub fn enters(&self, [low, high]: [DVec3; 2]) -> Option<f64> {
        let (mut entry, mut exit) = (0f64, self.reach);
        for axis in 0..3 {
            let [to_low, to_high] = [low, high].map(|side| (side[axis] - self.origin[axis]) / self.direction[axis]);
            let (first, last) =
                if self.direction[axis].is_sign_negative() { (to_high, to_low) } else { (to_low, to_high) };
            // A ray that lies in a face gives NaN, which `max` and `min` pass over.
            (entry, exit) = (entry.max(first), exit.min(last));
        }
        (entry <= exit && entry.is_finite()).then_some(entry)
    }

    /// The distance to a triangle, and its normal. Triangles that share an edge compute the same bits for it, so no ray
    /// slips between them.
    fn meets(&self, corners: [DVec3; 3]) -> Option<(f64, DVec3)> {
        let [a, b, c] = corners.map(|corner| corner - self.origin);
        let sides = DVec3::from([b.cross(c), c.cross(a), a.cross(b)].map(|edge| edge.dot(self.direction)));
        if sides.min_element() < 0.0 && sides.max_element() > 0.0 {
            return None;
        }
        let normal = (b - a).cross(c - a);
        let distance = normal.dot(a) / normal.dot(self.direction);
        (distance >= 0.0 && distance < self.reach).then_some((distance, normal))
    }
}

impl Mesh {
    /// `ray` is on the grid, and so is the normal, which may have any length and face either way.
    fn cast(&self, mut ray: Ray, part: usize) -> Result<Option<RayHit>, FormatError> {
        let error = ray.error;
        let refined = |id: GroupId| self.group(id).is_root() || f64::from(self.group(id).geometric_error) > error;
        let in_cut = |source: Option<GroupId>| source.is_none_or(|source| !refined(source));
        let corners = |bounds: Aabb| [bounds.low - 0.5, bounds.high + 0.5].map(DVec3::from);
        let passed = self.groups.iter().zip((0..).map(GroupId)).filter_map(|(group, id)| {
            let entry = ray.enters(corners(group.bounds)).filter(|_| refined(id))?;
            group.clusters.iter().any(|&(source, _)| in_cut(source)).then(|| (entry, self.page_of(id)))
        });
        let mut passed: Vec<(f64, usize)> = passed.collect();
        passed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        let (mut nearest, mut done) = (None, std::collections::HashSet::new());
        for (entry, page) in passed.into_iter().filter(|&(_, page)| done.insert(page)) {
            if entry > ray.reach {
                break;
            }
            self.decode_page(page, |id, cluster| {
                if !refined(id.group)
                    || !in_cut(cluster.source_group)
                    || ray.enters(corners(cluster.bounds())).is_none()
                {
                    return;
                }
                let position = |vertex| cluster.position(vertex).as_dvec3();
                for (material, triangles) in cluster.runs() {
                    for triangle in triangles {
                        if let Some((distance, normal)) = ray.meets(triangle.map(position)) {
                            ray.reach = distance;
                            nearest = Some(RayHit { distance, normal, part, material: material.into() });
                        }
                    }
                }
            })?;
        }
        Ok(nearest)
    }
}

impl Model {
    /// Casts a ray at the model where `world_from_model` puts it. The ray and the hit are in the world.
    pub fn cast_ray(&self, mut ray: Ray, world_from_model: &DAffine3) -> Result<Option<RayHit>, FormatError> {
        puffin::profile_function!();
        let mut nearest = None;
        for (index, Part { mesh, model_from_grid }) in self.parts().into_iter().enumerate() {
            let world_from_grid = *world_from_model * model_from_grid;
            let back = world_from_grid.matrix3.inverse();
            let on_grid = Ray {
                origin: back * (ray.origin - world_from_grid.translation),
                direction: back * ray.direction,
                reach: ray.reach,
                error: ray.error / largest_stretch(world_from_grid.matrix3),
            };
            if !(on_grid.origin + on_grid.direction).is_finite() {
                continue;
            }
            if let Some(hit) = self.meshes[mesh].cast(on_grid, index)? {
                let normal = (back.transpose() * hit.normal).normalize();
                nearest = Some(RayHit { normal: normal * -normal.dot(ray.direction).signum(), ..hit });
                ray.reach = hit.distance;
            }
        }
        Ok(nearest)
    }
}
