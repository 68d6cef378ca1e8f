//! The first split: source triangles to leaf clusters, one region of space to a job.

use clastic_geometry::{Attributes, PLANE_NORMAL, PLANE_TANGENT, Quantizer};
use clastic_import::SourceMesh;
use clastic_jobs::{Cancelled, Progress};
use glam::{U8Vec4, Vec3, Vec3A};
use rayon::prelude::*;

use crate::grid::Grid;
use crate::normals::CornerNormals;
use crate::palette::Palette;
use crate::surface::{NONE, Piece, Surface, Table, Three, area_normal};
use crate::tangents::CornerTangents;
use crate::{spatial, split};

/// A region's tables fit a core's own cache, and its one part-filled cluster is 1% of its clusters.
const REGION_TRIANGLES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Leaves {
    /// Neighbours in the list are neighbours in space.
    pub pieces: Vec<Piece>,
    /// The farthest that snapping moved a vertex, in steps.
    pub error: f32,
    /// In square steps.
    pub area: f32,
}

pub(crate) struct LeafBuilder<'a> {
    pub mesh: &'a SourceMesh,
    pub grid: &'a Grid,
    pub quantizer: &'a Quantizer,
    pub palette: &'a Palette,
}

impl LeafBuilder<'_> {
    pub fn build(&self, progress: &Progress) -> Result<Leaves, Cancelled> {
        puffin::profile_function!();
        let mesh = self.mesh;
        let normals = CornerNormals::new(mesh, self.grid, self.quantizer, progress)?;
        let tangents = CornerTangents::new(self, normals.as_ref(), progress)?;
        let low = (self.grid.origin - mesh.origin).as_vec3a();
        let center = |triangle: u32| {
            let corners = mesh.triangles[triangle as usize].each(|vertex| Vec3A::from(mesh.positions[vertex as usize]));
            Vec3::from((corners[0] + corners[1] + corners[2] - 3.0 * low).max(Vec3A::ZERO))
        };
        let regions = spatial::regions(mesh.triangles.len(), REGION_TRIANGLES, center, progress)?;
        // Triangles with one and the same centre cannot be told apart by planes, so a region may still be huge.
        let jobs: Vec<&[u32]> = regions.iter().flat_map(|region| region.chunks(2 * REGION_TRIANGLES)).collect();
        let build = |triangles: &[u32]| {
            progress
                .advance(triangles.len() as u64)
                .map(|()| self.region(triangles, normals.as_ref(), tangents.as_ref()))
        };

        let mut all = Leaves::default();
        for leaves in jobs.into_par_iter().with_max_len(1).map(build).collect::<Result<Vec<_>, _>>()? {
            all.pieces.extend(leaves.pieces);
            all.error = all.error.max(leaves.error);
            all.area += leaves.area;
        }
        Ok(all)
    }

    fn region(&self, triangles: &[u32], normals: Option<&CornerNormals>, tangents: Option<&CornerTangents>) -> Leaves {
        puffin::profile_function!();
        let mesh = self.mesh;
        // Numbering the source vertices first sizes everything else, and lets their loads overlap.
        let (mut numbers, mut used) =
            (Table::new((3 * triangles.len()).min(mesh.positions.len())), Vec::<usize>::new());
        let mut number = |vertex: u32| {
            let slot = numbers.entry(vertex.into(), |index| used[index] == vertex as usize);
            if *slot == NONE {
                *slot = used.len() as u32;
                used.push(vertex as usize);
            }
            *slot as usize
        };
        let corners: Vec<_> =
            triangles.iter().map(|&triangle| mesh.triangles[triangle as usize].each(&mut number)).collect();

        let mut surface = Surface::new(used.len(), triangles.len());
        let mut error_squared = 0f32;
        let mut add_point = |&vertex: &usize| {
            let (position, moved) = self.grid.snap(mesh.positions[vertex]);
            error_squared = error_squared.max(moved);
            surface.add_point(position, false)
        };
        let points: Vec<u32> = used.iter().map(&mut add_point).collect();

        let mut vertices = vec![NONE; used.len()];
        let mut runs = &mesh.materials[..];
        for (&triangle, corners) in triangles.iter().zip(corners) {
            if runs[0].end <= triangle {
                runs = &runs[runs.partition_point(|run| run.end <= triangle)..];
            }
            let material = runs[0].material as u16;
            let welded = [0, 1, 2].each(|corner| {
                let local = corners[corner];
                let known = vertices[local];
                if known != NONE && surface.vertex(known).material == material {
                    return known;
                }
                let attributes = self.attributes(used[local]);
                let mut planes = self.quantizer.quantize(&attributes);
                let generated = normals.filter(|_| attributes.normal == Vec3::ZERO);
                if let Some(normals) = generated {
                    planes[PLANE_NORMAL as usize] = normals.get(triangle, corner);
                }
                let tangent = tangents.and_then(|tangents| tangents.get(triangle, corner));
                planes[PLANE_TANGENT as usize] = tangent.unwrap_or(planes[PLANE_TANGENT as usize]);
                let vertex = surface.add_vertex(points[local], material, planes);
                vertices[local] = if generated.is_some() || tangents.is_some() { NONE } else { vertex };
                vertex
            });
            surface.add_triangle(welded);
        }

        let area = surface.triangles.iter().map(|&t| area_normal(surface.triangle_positions(t)).length() / 2.0).sum();
        let piece = |outline: split::Outline| Piece {
            cluster: outline.finish(&surface, self.quantizer.planes),
            samples: Vec::new(),
            shading_error: 0.0,
            roughness: 0.0,
        };
        Leaves {
            pieces: split::split(&surface, &self.palette.classes).into_iter().map(piece).collect(),
            error: error_squared.sqrt(),
            area,
        }
    }

    #[inline]
    fn attributes(&self, vertex: usize) -> Attributes {
        let mesh = self.mesh;
        Attributes {
            normal: mesh.normals.get(vertex).copied().unwrap_or_default(),
            uvs: mesh.uvs.each_ref().map(|uvs| uvs.get(vertex).copied().unwrap_or_default()),
            color: mesh.colors.get(vertex).map(|&color| U8Vec4::from(color).as_vec4() / 255.0).unwrap_or_default(),
            tangent: mesh.tangents.get(vertex).copied().unwrap_or_default(),
        }
    }
}
