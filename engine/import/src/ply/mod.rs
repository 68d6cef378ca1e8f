//! PLY, in ASCII and both byte orders.

mod ascii;
mod binary;
mod faces;
mod header;

use clastic_geometry::{Material, TextureRef};
use glam::{DVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use crate::assemble::CREASE_DEGREES;
use crate::error::{Result, ensure, invalid};
use crate::gallery::Gallery;
use crate::side_files::SideFiles;
use crate::text::Cursor;
use crate::{Folder, ModelData, SourceMesh, limits};
pub(crate) use header::Header;
use header::{Element, Encoding, Scalar};

/// One element's rows, in either encoding.
trait Rows: Sync {
    /// The value of a property that is not a list.
    fn value(&self, row: usize, property: usize) -> f64;

    /// The length of a list, and its items by number.
    fn list(&self, row: usize, property: usize) -> (usize, impl Fn(usize) -> f64);

    /// A list property as triangles, if it is stored so that they can be copied out.
    fn plain_triangles(&self, _property: usize) -> Option<Vec<[u32; 3]>> {
        None
    }
}

/// An index that is negative or fractional becomes one that validation rejects.
#[inline]
fn index(value: f64) -> u32 {
    if f64::from(value as u32) == value { value as u32 } else { u32::MAX }
}

/// PLY's V points up the image.
#[inline]
fn uv([u, v]: [f64; 2]) -> Vec2 {
    Vec2::new(u as f32, (1.0 - v) as f32)
}

/// Parses the header, and fetches the textures that it names.
pub(crate) fn open(file: &[u8], folder: &dyn Folder, side: &mut SideFiles) -> Result<Header> {
    let header = Header::parse(file)?;
    header.textures.iter().try_for_each(|path| side.search_image(folder, path))?;
    Ok(header)
}

pub(crate) fn read(file: &[u8], name: String, header: &Header, mut gallery: Gallery) -> Result<ModelData> {
    let mut data = ModelData::from(SourceMesh { name, crease_degrees: CREASE_DEGREES, ..SourceMesh::default() });
    let textured = header.textures.iter().map(|path| {
        let texture = gallery.add_file(path)?;
        let base_color_texture = Some(TextureRef { texture, ..TextureRef::default() });
        Ok(Material { base_color: Vec4::ONE, base_color_texture, ..Material::default() })
    });
    data.materials = textured.chain([Ok(Material::default())]).collect::<Result<_>>()?;
    (data.images, data.warnings) = (gallery.images, gallery.warnings);

    match header.encoding {
        Encoding::Ascii => {
            take(&ascii::parse(&header.elements, Cursor { text: file, at: header.bytes })?, header, &mut data)?;
        }
        Encoding::Binary { big_endian } => {
            let mut body = &file[header.bytes..];
            let tables = header.elements.iter().map(|element| binary::Table::parse(element, &mut body, big_endian));
            take(&tables.collect::<Result<Vec<_>>>()?, header, &mut data)?;
        }
    }
    let mesh = &mut data.meshes[0];
    if !data.images.is_empty() && mesh.uvs[0].is_empty() {
        data.warnings.push("the texture is ignored, because the mesh has no UVs".into());
        (data.materials, data.images, mesh.materials) = (vec![Material::default()], Vec::new(), Vec::new());
    }
    if !data.images.is_empty() && !mesh.colors.is_empty() {
        // A scan's vertex colours are a coarse copy of its texture, and multiplying the two would darken it.
        data.warnings.push("vertex colours are ignored in favour of the texture".into());
        mesh.colors = Vec::new();
    }
    if !mesh.colors.is_empty() {
        data.materials[0].base_color = Vec4::ONE;
    }
    Ok(data)
}

/// Reads the elements that we know, vertices first, and warns of the rest.
fn take(tables: &[impl Rows], header: &Header, data: &mut ModelData) -> Result<()> {
    let mut left: Vec<_> = header.elements.iter().zip(tables).filter(|(element, _)| element.count > 0).collect();
    for name in ["vertex", "face", "tristrips"] {
        let Some(at) = left.iter().position(|(element, _)| element.name == name) else { continue };
        let (element, rows) = left.remove(at);
        ensure!(element.count <= limits::TRIANGLES, "more than {} {name} rows; split the mesh", limits::TRIANGLES);
        let mut columns = Columns { element, rows, taken: Vec::new() };
        match name {
            "vertex" => take_vertices(&mut columns, &mut data.meshes[0])?,
            "face" => faces::take_polygons(&mut columns, data)?,
            _ => faces::take_strips(&mut columns, &mut data.meshes[0])?,
        }
        let unused = element.properties.iter().enumerate().filter(|(index, _)| !columns.taken.contains(index));
        let unused: Vec<_> = unused.map(|(_, property)| format!("{:.30}", property.name)).take(12).collect();
        data.warnings
            .extend((!unused.is_empty()).then(|| format!("{name} properties are ignored: {}", unused.join(", "))));
    }
    data.warnings
        .extend(left.iter().map(|(element, _)| format!("the PLY element \"{:.30}\" is ignored", element.name)));
    Ok(())
}

/// An element, and which of its properties have been used.
struct Columns<'a, R> {
    element: &'a Element,
    rows: &'a R,
    taken: Vec<usize>,
}

impl<R: Rows> Columns<'_, R> {
    fn take(&mut self, name: &str, list: bool) -> Option<usize> {
        self.element.find(name, list).inspect(|&property| self.taken.push(property))
    }

    /// The properties of the first spelling that is there in full.
    fn take_all<const N: usize>(&mut self, spellings: &[[&str; N]]) -> Option<[usize; N]> {
        spellings.iter().find_map(|names| self.element.find_all(names)).inspect(|found| self.taken.extend(found))
    }

    /// A value for each row, or none without `properties`.
    fn read<const N: usize, T: Send>(
        &self,
        properties: Option<[usize; N]>,
        convert: impl Fn(usize, [f64; N]) -> T + Sync,
    ) -> Vec<T> {
        let Some(properties) = properties else { return Vec::new() };
        let row = |row| convert(row, properties.map(|property| self.rows.value(row, property)));
        (0..self.element.count).into_par_iter().with_min_len(1 << 13).map(row).collect()
    }

    fn colors(&mut self) -> Vec<[u8; 4]> {
        let names = [["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]];
        let Some(rgb) = self.take_all(&names) else { return Vec::new() };
        let alpha = self.take("alpha", false);
        let scale = |property: usize| 255.0 / self.element.properties[property].scalar.white();
        let (color_scale, alpha) = (scale(rgb[0]), alpha.map(|alpha| (alpha, scale(alpha))));
        self.read(Some(rgb), |row, rgb| {
            let [r, g, b] = rgb.map(|value| (value * color_scale + 0.5) as u8);
            [r, g, b, alpha.map_or(255, |(alpha, scale)| (self.rows.value(row, alpha) * scale + 0.5) as u8)]
        })
    }
}

fn take_vertices(columns: &mut Columns<impl Rows>, mesh: &mut SourceMesh) -> Result<()> {
    let xyz = columns.take_all(&[["x", "y", "z"]]).ok_or_else(|| invalid!("vertices have no x, y and z"))?;
    if columns.element.properties[xyz[0]].scalar == Scalar::F64 {
        mesh.origin = DVec3::from(xyz.map(|property| columns.rows.value(0, property)));
    }
    mesh.positions = columns.read(Some(xyz), |_, p| (DVec3::from(p) - mesh.origin).as_vec3());
    let normal = columns.take_all(&[["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]]);
    mesh.normals = columns.read(normal, |_, n| Vec3::from(n.map(|x| x as f32)));
    let uvs = columns.take_all(&[["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]]);
    mesh.uvs[0] = columns.read(uvs, |_, value| uv(value));
    mesh.colors = columns.colors();
    Ok(())
}
