//! Asking what is where: by a pixel on the GPU, or by a ray on the CPU.

use clastic_geometry::{FormatError, Ray};
use glam::{DVec3, UVec2, Vec3};
use hecs::{Entity, World};

use crate::Mesh;
use crate::components::{Placing, world_from_local};

/// A point on an entity's surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The entity.
    pub entity: Entity,
    /// Indexes [`GpuModel::parts`](crate::GpuModel::parts).
    pub part: usize,
    /// Indexes [`GpuModel::materials`](crate::GpuModel::materials), even if the entity overrides them.
    pub material: usize,
    /// In the world.
    pub position: DVec3,
    /// The triangle's unit normal, on the side that it was seen from.
    pub normal: Vec3,
}

/// The answer to [`Engine::pick`](crate::Engine::pick).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// As it was asked.
    pub camera: Entity,
    /// As it was asked.
    pub pixel: UVec2,
    /// The nearest surface, glass included. There is none in the background, on a host's own surface, outside the
    /// picture, or on an entity that has since lost that model.
    pub hit: Option<Hit>,
}

/// The first surface along `ray` of a visible entity on any of `layers`. It is met from either side, whatever its alpha.
///
/// This needs no frame and no GPU. It tests the box of every entity, and reads the pages that the ray passes, so for many
/// rays in each frame give a physics engine a [collision mesh](clastic_geometry::Model::collision_mesh) instead.
pub fn cast_ray(world: &World, mut ray: Ray, layers: u8) -> Result<Option<Hit>, FormatError> {
    puffin::profile_function!();
    let (mut shown, placing) = (world.query::<(Entity, &Mesh, Placing)>(), world.view::<Placing>());
    let passed = shown.iter().filter(|(_, mesh, _)| mesh.layers & layers != 0).filter_map(|(entity, mesh, own)| {
        let (placed, visible) = world_from_local(own, |other| placing.get(other));
        let [low, high] = mesh.model.bounds();
        // A coarser level may lie outside the box of the finest.
        let reach = placed.matrix3.abs() * (high - low) / 2.0 + 1.5 * ray.error;
        let center = placed.transform_point3(low.midpoint(high));
        Some((
            ray.enters([center - reach * 1.000_001, center + reach * 1.000_001]).filter(|_| visible)?,
            entity,
            mesh,
            placed,
        ))
    });
    let mut passed: Vec<_> = passed.collect();
    passed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let mut nearest = None;
    for (entry, entity, mesh, placed) in passed {
        if entry > ray.reach {
            break;
        }
        if let Some(hit) = mesh.model.baked().cast_ray(ray, &placed)? {
            let (position, normal) = (ray.at(hit.distance), hit.normal.as_vec3());
            (nearest, ray.reach) =
                (Some(Hit { entity, part: hit.part, material: hit.material, position, normal }), hit.distance);
        }
    }
    Ok(nearest)
}
