//! Joins a glTF mesh's primitives into one source mesh, so that it gets one hierarchy across its materials.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, DVec4};

use super::accessor::Buffers;
use super::item;
use crate::error::{Result, ensure};
use crate::{MaterialRun, SourceMesh, SourceModel};

pub(super) const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;

pub(super) fn read(buffers: &Buffers, index: usize) -> Result<SourceMesh> {
    let name = item(&buffers.document.meshes, index, "mesh")?.name.clone().unwrap_or_else(|| index.to_string());
    // glTF asks for flat shading where there are no normals, which is the default crease angle.
    let mut mesh = SourceMesh { name, ..SourceMesh::default() };
    read_primitives(buffers, index, &mut mesh).map_err(|error| error.within(format_args!("mesh \"{}\"", mesh.name)))?;
    Ok(mesh)
}

fn read_primitives(buffers: &Buffers, index: usize, mesh: &mut SourceMesh) -> Result<()> {
    let materials = buffers.document.materials.len();
    // Exporters often give every primitive the same accessors and its own indices.
    let mut vertex_ranges = BTreeMap::new();
    for primitive in &buffers.document.meshes[index].primitives {
        let mode = primitive.mode.unwrap_or(TRIANGLES);
        if mode < TRIANGLES || !primitive.attributes.contains_key("POSITION") {
            continue;
        }
        if !vertex_ranges.contains_key(&primitive.attributes) {
            vertex_ranges.insert(&primitive.attributes, append_vertices(buffers, &primitive.attributes, mesh)?);
        }
        let (first, count) = vertex_ranges[&primitive.attributes];
        let indices = match primitive.indices {
            Some(accessor) => buffers.read(accessor, |[index]| index as u32)?,
            None => (0..count).collect(),
        };
        if let Some(index) = indices.iter().find(|&&index| index >= count) {
            ensure!(false, "a triangle uses vertex {index}, but there are only {count}");
        }
        let placed = |triangle: [u32; 3]| triangle.map(|index| first + index);
        let windows = indices.windows(3);
        match mode {
            TRIANGLES => mesh.triangles.extend(indices.as_chunks().0.iter().copied().map(placed)),
            TRIANGLE_STRIP => {
                mesh.triangles.extend(windows.enumerate().map(|(i, w)| placed([w[0], w[1 + i % 2], w[2 - i % 2]])))
            }
            TRIANGLE_FAN => mesh.triangles.extend(windows.map(|w| placed([w[1], w[2], indices[0]]))),
            other => ensure!(false, "{other} is not a primitive mode"),
        }
        ensure!(mesh.triangles.len() <= SourceModel::MAX_TRIANGLES, "too many triangles; split the mesh");
        ensure!(primitive.material.is_none_or(|material| material < materials), "a material does not exist");
        // The default material comes after the document's own.
        let material = primitive.material.unwrap_or(materials) as u32;
        mesh.materials.push(MaterialRun { end: mesh.triangles.len() as u32, material });
    }
    Ok(())
}

/// Returns the first new vertex and the number of them.
fn append_vertices(
    buffers: &Buffers,
    attributes: &BTreeMap<String, usize>,
    mesh: &mut SourceMesh,
) -> Result<(u32, u32)> {
    let first = mesh.positions.len();
    mesh.positions.extend(buffers.read(attributes["POSITION"], |p| DVec3::from(p).as_vec3())?);
    let end = mesh.positions.len();
    ensure!(end <= SourceModel::MAX_TRIANGLES, "too many vertices; split the mesh");

    // Where only some primitives have an attribute, the others get a neutral value.
    macro_rules! append {
        ($name:literal, $values:expr, $neutral:expr, $convert:expr) => {
            if let Some(&accessor) = attributes.get($name) {
                $values.resize(first, $neutral);
                $values.extend(buffers.read(accessor, $convert)?);
                ensure!($values.len() == end, "{} does not have one value for each position", $name);
            } else if !$values.is_empty() {
                $values.resize(end, $neutral);
            }
        };
    }
    append!("NORMAL", mesh.normals, Default::default(), |n| DVec3::from(n).as_vec3());
    append!("TANGENT", mesh.tangents, Default::default(), |t| DVec4::from(t).as_vec4());
    append!("TEXCOORD_0", mesh.uvs[0], Default::default(), |uv| DVec2::from(uv).as_vec2());
    append!("TEXCOORD_1", mesh.uvs[1], Default::default(), |uv| DVec2::from(uv).as_vec2());
    append!("COLOR_0", mesh.colors, [255; 4], |[r, g, b, a]: [f64; 4]| {
        let [r, g, b] = [r, g, b].map(|linear| clastic_geometry::srgb_from_linear(linear as f32));
        [r, g, b, a as f32].map(|value| (value * 255.0 + 0.5) as u8)
    });
    Ok((first as u32, (end - first) as u32))
}
