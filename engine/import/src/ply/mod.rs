//! PLY, in ASCII and both byte orders.

mod ascii;
mod binary;
mod header;

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use crate::error::{Result, ensure, invalid};
use crate::{ModelData, SourceMesh};
use header::{Element, Encoding, Header, Scalar};

/// Scans are smooth but for their sharpest folds, and machined parts have their edges at 45° or more.
const CREASE_DEGREES: f32 = 40.0;

/// One element's rows, in either encoding.
trait Rows: Sync {
    /// The value of a property that is not a list.
    fn value(&self, row: usize, property: usize) -> f64;

    /// A list property's polygons as triangles.
    fn triangles(&self, property: usize) -> Vec<[u32; 3]>;
}

/// Appends a polygon as a fan. An index that is negative or fractional becomes one that validation rejects.
fn fan(corners: impl Iterator<Item = f64>, triangles: &mut Vec<[u32; 3]>) {
    let mut corners = corners.map(index);
    if let (Some(first), Some(mut previous)) = (corners.next(), corners.next()) {
        triangles.extend(corners.map(|next| [first, std::mem::replace(&mut previous, next), next]));
    }
}

#[inline]
fn index(value: f64) -> u32 {
    if f64::from(value as u32) == value { value as u32 } else { u32::MAX }
}

pub(crate) fn read(file: &[u8], name: String) -> Result<ModelData> {
    let (header, mut body) = Header::parse(file)?;
    let mut data = ModelData::from(SourceMesh { name, crease_degrees: CREASE_DEGREES, ..SourceMesh::default() });
    let mut line = header.lines;
    for element in &header.elements {
        match header.encoding {
            Encoding::Ascii => take(&ascii::Table::parse(element, &mut body, &mut line)?, element, &mut data)?,
            Encoding::Binary { big_endian } => {
                take(&binary::Table::parse(element, &mut body, big_endian)?, element, &mut data)?;
            }
        }
    }
    if !data.meshes[0].colors.is_empty() {
        data.materials[0].base_color = glam::Vec4::ONE;
    }
    Ok(data)
}

fn take(rows: &impl Rows, element: &Element, data: &mut ModelData) -> Result<()> {
    match element.name.as_str() {
        "vertex" => return take_vertices(rows, element, &mut data.meshes[0]),
        "face" if element.count > 0 => {
            let list = ["vertex_indices", "vertex_index"].iter().find_map(|name| element.find(name, true));
            data.meshes[0].triangles = rows.triangles(list.ok_or(invalid!("faces have no vertex_indices list"))?);
            if element.find("texcoord", true).is_some() {
                data.warnings.push("per-face UVs are ignored".into());
            }
        }
        other if element.count > 0 => data.warnings.push(format!("the PLY element \"{other}\" is ignored")),
        _ => {}
    }
    Ok(())
}

fn take_vertices(rows: &impl Rows, element: &Element, mesh: &mut SourceMesh) -> Result<()> {
    fn column<const N: usize, T: Send>(
        (rows, element): (&impl Rows, &Element),
        spellings: &[[&str; N]],
        convert: impl Fn(usize, [f64; N]) -> T + Sync,
    ) -> Vec<T> {
        let Some(properties) = spellings.iter().find_map(|names| element.find_all(names)) else { return Vec::new() };
        let row = |row| convert(row, properties.map(|property| rows.value(row, property)));
        (0..element.count).into_par_iter().with_min_len(1 << 13).map(row).collect()
    }

    let table = (rows, element);
    let xyz = element.find_all(&["x", "y", "z"]);
    ensure!(xyz.is_some(), "vertices have no x, y and z");
    if let Some(xyz) = xyz.filter(|xyz| element.count > 0 && element.properties[xyz[0]].scalar == Scalar::F64) {
        mesh.origin = DVec3::from(xyz.map(|property| rows.value(0, property)));
    }
    mesh.positions = column(table, &[["x", "y", "z"]], |_, p| (DVec3::from(p) - mesh.origin).as_vec3());
    mesh.normals = column(table, &[["nx", "ny", "nz"]], |_, n| Vec3::from(n.map(|x| x as f32)));
    // PLY's V points up the image.
    let uv_names = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]];
    mesh.uvs[0] = column(table, &uv_names, |_, [u, v]| Vec2::new(u as f32, (1.0 - v) as f32));

    let color_names = [["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]];
    if let Some([red, ..]) = color_names.iter().find_map(|names| element.find_all(names)) {
        let byte =
            |value: f64, property: usize| (value * 255.0 / element.properties[property].scalar.white() + 0.5) as u8;
        let alpha = element.find("alpha", false);
        mesh.colors = column(table, &color_names, |row, [r, g, b]| {
            [byte(r, red), byte(g, red), byte(b, red), alpha.map_or(255, |alpha| byte(rows.value(row, alpha), alpha))]
        });
    }
    Ok(())
}
