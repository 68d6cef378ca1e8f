//! Files that the tests write themselves, with values that can be checked by eye.

mod compression;
mod corpus;
mod files;
mod gltf;
mod materials;
mod mutation;
mod obj;
mod ply;
mod pose;
mod stl;

use std::io;

use clastic_import::{Folder, ModelData, SourceFiles, SourceMesh};
use glam::Vec3;

struct Memory<'a>(&'a [(&'a str, &'a [u8])]);

impl Folder for Memory<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        Ok(self.0.iter().find(|(name, _)| *name == path).ok_or(io::ErrorKind::NotFound)?.1.to_vec())
    }
}

/// Imports the first of `files`, with the others beside it.
fn import(files: &[(&str, &[u8])]) -> Result<ModelData, String> {
    let model = SourceFiles::read_from(&Memory(files), files[0].0).and_then(SourceFiles::import);
    model.map(|model| model.into_data()).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(result: Result<ModelData, String>, cause: &str) {
    assert!(
        result.as_ref().is_err_and(|message| message.contains(cause)),
        "expected \"{cause}\", got {:?}",
        result.err()
    );
}

/// There is one warning for each of `causes`, in that order.
#[track_caller]
fn assert_warns(model: &ModelData, causes: &[&str]) {
    let alike = model.warnings.iter().zip(causes).all(|(warning, cause)| warning.contains(cause));
    assert!(alike && model.warnings.len() == causes.len(), "expected {causes:?}, got {:?}", model.warnings);
}

/// An attribute for each corner of each triangle.
fn by_corner<T: Copy>(mesh: &SourceMesh, values: &[T]) -> Vec<[T; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|vertex| values[vertex as usize])).collect()
}

/// The area of the triangles that face +Z, and of those that do not.
fn areas(mesh: &SourceMesh) -> [f32; 2] {
    let signed = by_corner(mesh, &mesh.positions).into_iter().map(|[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).z / 2.0);
    signed.fold([0.0; 2], |[front, back], area| [front + area.max(0.0), back - area.min(0.0)])
}

/// An image of one row.
fn picture(format: image::ImageFormat, texels: &[[u8; 4]]) -> Vec<u8> {
    let image = image::DynamicImage::from(image::RgbaImage::from_raw(texels.len() as u32, 1, texels.concat()).unwrap());
    let mut file = io::Cursor::new(Vec::new());
    let image = if format == image::ImageFormat::Jpeg { image.into_rgb8().into() } else { image };
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn png(texels: &[[u8; 4]]) -> Vec<u8> {
    picture(image::ImageFormat::Png, texels)
}

fn texels(model: &ModelData, texture: Option<clastic_geometry::TextureRef>) -> Vec<[u8; 4]> {
    model.images[texture.unwrap().texture as usize].decode().unwrap().as_chunks().0.to_vec()
}

const SQUARE: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.5]];
