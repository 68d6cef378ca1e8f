//! Generates normals for a mesh that lacks them, smooth up to a crease angle.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clastic_geometry::Quantizer;
use clastic_import::SourceMesh;
use clastic_jobs::{Cancelled, Progress};
use glam::{IVec2, Vec3, Vec3A};
use rayon::prelude::*;

use crate::corners;
use crate::grid::Grid;
use crate::surface::Three;

/// A corner looks at no more of the faces around it than this, which keeps the hub of a huge fan linear.
const MAX_NEIGHBOURS: usize = 64;

/// A quantised normal for every triangle corner.
pub(crate) struct CornerNormals(Vec<AtomicU32>);

impl CornerNormals {
    /// `None` if the mesh has all its normals.
    pub fn new(
        mesh: &SourceMesh,
        grid: &Grid,
        quantizer: &Quantizer,
        progress: &Progress,
    ) -> Result<Option<Self>, Cancelled> {
        if !mesh.normals.is_empty() && mesh.normals.par_iter().with_min_len(1 << 15).all(|&normal| normal != Vec3::ZERO)
        {
            return Ok(None);
        }
        puffin::profile_function!();
        let corners = 0..3 * mesh.triangles.len();
        let normals: Vec<AtomicU32> =
            corners.into_par_iter().with_min_len(1 << 15).map(|_| AtomicU32::new(0)).collect();
        let smooth_above = mesh.crease_degrees.to_radians().cos().min(0.999_999);
        corners::for_each_shard(mesh, grid, progress, |corners| {
            let mut faces = Vec::new();
            for around in corners.chunk_by(|a, b| a.0 == b.0) {
                progress.check()?;
                faces.clear();
                faces.extend(around.iter().map(|&(_, corner)| {
                    let [a, b, c] =
                        mesh.triangles[corner as usize / 3].each(|v| Vec3A::from(mesh.positions[v as usize]));
                    let per_step = grid.step.recip() as f32;
                    ((b - a) * per_step).cross((c - a) * per_step).normalize_and_length()
                }));
                let neighbours = faces.iter().step_by(faces.len().div_ceil(MAX_NEIGHBOURS));
                for (&(_, corner), &(own, own_area)) in around.iter().zip(&faces) {
                    let smooth =
                        neighbours.clone().filter(|(other, _)| own_area == 0.0 || other.dot(own) >= smooth_above);
                    let sum: Vec3A = smooth.map(|&(normal, area)| normal * area).sum();
                    let value = quantizer.quantize_direction(if sum == Vec3A::ZERO { own } else { sum }.into());
                    normals[corner as usize].store(bytemuck::cast(value.as_i16vec2()), Relaxed);
                }
            }
            Ok(())
        })?;
        Ok(Some(Self(normals)))
    }

    pub fn get(&self, triangle: u32, corner: usize) -> IVec2 {
        bytemuck::cast::<_, glam::I16Vec2>(self.0[3 * triangle as usize + corner].load(Relaxed)).as_ivec2()
    }
}
