//! A cut as a bare, connected surface for a physics engine.

use std::collections::HashMap;

use glam::DVec3;

use crate::{Detail, FormatError, Model};

/// The result of [`Model::collision_mesh`]. Triangles that touch share their vertices, whatever seams the source has.
#[derive(Clone, Debug, Default)]
pub struct CollisionMesh {
    /// In the model's space. No two are equal.
    pub positions: Vec<DVec3>,
    /// Indices of three different positions, counter-clockwise.
    pub triangles: Vec<[u32; 3]>,
    /// One per triangle; indexes the model's materials.
    pub materials: Vec<u16>,
    /// How far it may lie from the source, either way, in model units.
    pub error: f64,
}

impl Model {
    /// Decodes one cut of the whole model. It is closed wherever the source is.
    pub fn collision_mesh(&self, detail: Detail) -> Result<CollisionMesh, FormatError> {
        let export = self.export(detail)?;
        let (mut mesh, mut known) = (CollisionMesh { error: export.error, ..Default::default() }, HashMap::new());
        let mut weld = |&position: &DVec3| {
            // Adding zero makes the two zeros one.
            *known.entry((position + 0.0).to_array().map(f64::to_bits)).or_insert_with(|| {
                mesh.positions.push(position);
                mesh.positions.len() as u32 - 1
            })
        };
        let welded: Vec<u32> = export.mesh.positions.iter().map(&mut weld).collect();
        let triangles = export.mesh.triangles.iter().map(|corners| corners.map(|corner| welded[corner as usize]));
        (mesh.triangles, mesh.materials) =
            triangles.zip(export.mesh.materials).filter(|&([a, b, c], _)| a != b && b != c && c != a).unzip();
        Ok(mesh)
    }
}
