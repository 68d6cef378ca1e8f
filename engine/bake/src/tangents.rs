//! Generates MikkTSpace tangents (Mikkelsen, "Simulation of wrinkled surfaces revisited") where a normal map needs them.
//!
//! A corner's tangent depends only on the triangles around its position. So meshopt is given the triangles around a few
//! thousand positions at a time, and the result is what it would be for the whole mesh.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clastic_geometry::PLANE_TANGENT;
use clastic_import::SourceMesh;
use clastic_jobs::{Cancelled, Progress};
use glam::{IVec2, Vec2, Vec3, Vec4};
use meshopt::TangentOptions;
use rayon::prelude::*;

use crate::corners;
use crate::leaves::LeafBuilder;
use crate::normals::CornerNormals;

/// Corners in one call. Its time is quadratic in the triangles around a vertex, so this also keeps a huge fan linear.
const BATCH_CORNERS: usize = 1 << 13;
/// No quantised tangent has these bits.
const SUPPLIED: u64 = 1 << 63;

/// A quantised tangent for every triangle corner that does not keep the source's.
pub(crate) struct CornerTangents(Vec<AtomicU64>);

fn supplied(mesh: &SourceMesh, vertex: u32) -> bool {
    mesh.tangents.get(vertex as usize).is_some_and(|tangent| tangent.truncate() != Vec3::ZERO)
}

impl CornerTangents {
    /// `None` if the mesh needs no tangents, or has them all.
    pub fn new(
        builder: &LeafBuilder,
        normals: Option<&CornerNormals>,
        progress: &Progress,
    ) -> Result<Option<Self>, Cancelled> {
        let LeafBuilder { mesh, grid, quantizer, .. } = *builder;
        let vertices = || (0..mesh.positions.len() as u32).into_par_iter().with_min_len(1 << 15);
        if !quantizer.planes.has(PLANE_TANGENT) || vertices().all(|vertex| supplied(mesh, vertex)) {
            return Ok(None);
        }
        puffin::profile_function!();
        let corners = mesh.triangles.as_flattened().par_iter().with_min_len(1 << 15);
        let tangents =
            Self(corners.map(|&vertex| AtomicU64::new(if supplied(mesh, vertex) { SUPPLIED } else { 0 })).collect());
        corners::for_each_shard(mesh, grid, progress, |corners| {
            let mut batch = Vec::new();
            for around in corners.chunk_by(|a, b| a.0 == b.0).flat_map(|around| around.chunks(BATCH_CORNERS)) {
                batch.extend(around.iter().map(|&(_, corner)| corner));
                if batch.len() >= BATCH_CORNERS {
                    progress.check()?;
                    tangents.generate(builder, normals, std::mem::take(&mut batch));
                }
            }
            tangents.generate(builder, normals, batch);
            Ok(())
        })?;
        Ok(Some(tangents))
    }

    fn generate(&self, builder: &LeafBuilder, generated: Option<&CornerNormals>, mut corners: Vec<u32>) {
        let LeafBuilder { mesh, grid, quantizer, palette } = *builder;
        let normal_map = |triangle: u32| {
            let run = mesh.materials[mesh.materials.partition_point(|run| run.end <= triangle)];
            palette.normal_map(mesh, run.material)
        };
        corners.sort_unstable();
        let triangles = corners.chunk_by(|a, b| a / 3 == b / 3);
        let triangles: Vec<_> = triangles.filter_map(|own| Some((own, normal_map(own[0] / 3)?))).collect();

        let (mut positions, mut normals, mut uvs) = (Vec::new(), Vec::new(), Vec::new());
        for &(own, map) in &triangles {
            let triangle = own[0] / 3;
            for (corner, vertex) in
                mesh.triangles[triangle as usize].map(|vertex| vertex as usize).into_iter().enumerate()
            {
                positions.push((mesh.positions[vertex] * grid.step.recip() as f32).to_array());
                let normal = mesh.normals.get(vertex).and_then(|normal| normal.try_normalize());
                let normal = normal.or_else(|| Some(quantizer.restore_direction(generated?.get(triangle, corner))));
                normals.push(normal.unwrap_or(Vec3::Z).to_array());
                // MikkTSpace's bitangent follows V. A map's Y points up the image, and V points down it.
                let uv = map.transform.matrix2 * mesh.uvs[map.uv_set as usize][vertex];
                uvs.push((uv * Vec2::new(1.0, -1.0)).to_array());
            }
        }
        let tangents = meshopt::generate_tangents(None, &positions, &normals, &uvs, TangentOptions::Compatible);
        for ((own, _), tangents) in triangles.iter().zip(tangents.chunks(3)) {
            for &corner in own.iter().filter(|&&corner| self.0[corner as usize].load(Relaxed) != SUPPLIED) {
                let tangent = Some(Vec4::from(tangents[corner as usize % 3])).filter(|tangent| tangent.is_finite());
                let value = quantizer.quantize_tangent(tangent.unwrap_or(Vec4::X));
                self.0[corner as usize].store(bytemuck::cast(value), Relaxed);
            }
        }
    }

    /// `None` where the source's tangent stands.
    pub fn get(&self, triangle: u32, corner: usize) -> Option<IVec2> {
        let load = |corner: usize| {
            let bits = self.0[3 * triangle as usize + corner].load(Relaxed);
            (bits != SUPPLIED).then(|| bytemuck::cast::<_, IVec2>(bits))
        };
        // A triangle with no area in UV space borrows a neighbour's handedness, and its corners must borrow the same.
        let own = load(corner)?;
        Some(IVec2::new(own.x, own.y & !1 | load(0).unwrap_or(own).y & 1))
    }
}
