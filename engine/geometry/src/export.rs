//! A cut as an ordinary mesh, for collision, navigation or another renderer.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, IVec2, IVec3, Vec3};
use rayon::prelude::*;

use crate::{Attributes, Cluster, ClusterId, FormatError, Mesh, Metric, Model, Planes, Projection, largest_stretch};

/// The index of each distinct vertex.
type Welded = HashMap<(IVec3, [IVec2; crate::PLANE_COUNT as usize]), u32>;

/// Which cut to take.
#[derive(Clone, Copy, Debug)]
pub enum Detail {
    /// The coarsest within this distance of the source, in model units; the leaves if none is.
    Error(f64),
    /// The finest with at most this many triangles; the roots if none has so few.
    Triangles(u64),
    /// The coarsest whose geometric error spans at most `pixels` in a view given in the model's space.
    View {
        /// The view.
        projection: Projection,
        /// The budget.
        pixels: f64,
    },
}

/// An indexed mesh. Within a part, vertices with equal positions and attributes are one.
#[derive(Clone, Debug, Default)]
pub struct Triangles {
    /// One per vertex.
    pub positions: Vec<DVec3>,
    /// One per vertex.
    pub attributes: Vec<Attributes>,
    /// The attributes that at least one mesh stores.
    pub planes: Planes,
    /// Vertex indices, counter-clockwise.
    pub triangles: Vec<[u32; 3]>,
    /// One per triangle; indexes the model's materials.
    pub materials: Vec<u16>,
}

/// The result of [`Model::export`].
#[derive(Clone, Debug)]
pub struct Export {
    /// All parts, in the model's space.
    pub mesh: Triangles,
    /// The largest geometric error in the cut, in model units.
    pub error: f64,
}

impl Triangles {
    /// Adds the clusters of `cut`, which is in ascending order, with their grid coordinates mapped by `from_grid`.
    pub fn append(&mut self, mesh: &Mesh, cut: &[ClusterId], from_grid: DAffine3) -> Result<(), FormatError> {
        let pages = (0..mesh.pages.len()).into_par_iter().map(|page| {
            let groups = mesh.page_groups(page);
            let [start, end] = [groups.start, groups.end].map(|g| cut.partition_point(|id| (id.group.0 as usize) < g));
            let mut wanted = Vec::new();
            if start < end {
                mesh.decode_page(page, |id, cluster| {
                    if cut[start..end].binary_search(&id).is_ok() {
                        wanted.push(cluster.clone());
                    }
                })?;
            }
            Ok(wanted)
        });
        let mut welded = HashMap::new();
        for cluster in pages.collect::<Result<Vec<_>, FormatError>>()?.iter().flatten() {
            self.append_cluster(mesh, cluster, from_grid, &mut welded);
        }
        Ok(())
    }

    fn append_cluster(&mut self, mesh: &Mesh, cluster: &Cluster, from_grid: DAffine3, welded: &mut Welded) {
        let linear = from_grid.matrix3;
        let (normal_matrix, mirrored) = (linear.inverse().transpose(), linear.determinant() < 0.0);
        self.planes.0 |= mesh.quantizer.planes.0;
        let mut indices = Vec::with_capacity(cluster.vertex_positions.len());
        for (vertex, &position) in cluster.vertex_positions.iter().enumerate() {
            let (position, planes) =
                (cluster.positions[usize::from(position)], cluster.vertex_planes(mesh.quantizer.planes, vertex));
            let next = self.positions.len() as u32;
            if *indices.push_mut(*welded.entry((position, planes)).or_insert(next)) != next {
                continue;
            }
            let mut attributes = mesh.quantizer.restore(&planes);
            let direction: Vec3 = (linear * attributes.tangent.truncate().as_dvec3()).normalize_or_zero().as_vec3();
            attributes.tangent = direction.extend(attributes.tangent.w * if mirrored { -1.0 } else { 1.0 });
            attributes.normal = (normal_matrix * attributes.normal.as_dvec3()).normalize_or(DVec3::Y).as_vec3();
            self.attributes.push(attributes);
            self.positions.push(from_grid.transform_point3(position.into()));
        }
        for (material, triangles) in cluster.runs() {
            for &[a, b, c] in triangles {
                self.triangles.push(if mirrored { [a, c, b] } else { [a, b, c] }.map(|v| indices[usize::from(v)]));
                self.materials.push(material);
            }
        }
    }
}

impl Model {
    /// Decodes one cut of the whole model.
    pub fn export(&self, detail: Detail) -> Result<Export, FormatError> {
        puffin::profile_function!();
        let parts = self.parts();
        let scales: Vec<f64> = parts.iter().map(|part| largest_stretch(part.model_from_grid.matrix3)).collect();
        let meshes = || parts.iter().zip(&scales).map(|(part, &scale)| (&self.meshes[part.mesh], scale));
        let within = |error: f64| -> Vec<_> {
            meshes().map(|(mesh, scale)| mesh.cut(|group| f64::from(group.geometric_error) * scale > error)).collect()
        };
        let cuts = match detail {
            Detail::Error(error) => within(error),
            Detail::Triangles(budget) => {
                // Every simplification saves triangles, so the count falls as the threshold rises.
                let errors =
                    meshes().flat_map(|(m, scale)| m.groups.iter().map(move |g| g.geometric_error as f64 * scale));
                let mut errors: Vec<f64> = errors.chain([0.0]).collect();
                errors.sort_by(f64::total_cmp);
                let count = |error| meshes().zip(within(error)).map(|((m, _), cut)| m.cut_triangles(&cut)).sum::<u64>();
                let first_within = errors.partition_point(|&error| count(error) > budget);
                within(errors.get(first_within).copied().unwrap_or(f64::INFINITY))
            }
            Detail::View { projection, pixels } => (parts.iter())
                .map(|part| {
                    let error = |group: &_| projection.error_pixels(group, Metric::Geometric, &part.model_from_grid);
                    self.meshes[part.mesh].cut(|group| error(group) > pixels)
                })
                .collect(),
        };

        let mut export = Export { mesh: Triangles::default(), error: 0.0 };
        for ((part, (mesh, scale)), cut) in parts.iter().zip(meshes()).zip(&cuts) {
            export.mesh.append(mesh, cut, part.model_from_grid)?;
            export.error = export.error.max(f64::from(mesh.cut_error(cut)) * scale);
        }
        Ok(export)
    }
}
