//! Extreme inputs, each as the files of a mod.

use std::fs;
use std::path::Path;

use anyhow::Result;
use clastic::glam::{DVec3, Vec2, Vec3, dvec3, vec3};
use clastic::import::{ModelData, SourceMesh};
use clastic_testkit::{Random, painted, shapes};
use rayon::prelude::*;

use crate::setup::Setup;
use crate::writers;

pub struct Input {
    pub name: &'static str,
    /// Writes the models into a folder.
    pub write: fn(&Setup, &Path) -> Result<()>,
    /// The side of the square grid in which the models take turns, before scaling.
    pub grid: u32,
    pub spacing: f64,
    /// Looks at the middle of the grid.
    pub eye: DVec3,
    /// Of the picture.
    pub rows: u32,
}

const ALONE: Input = Input { name: "", write: rock, grid: 1, spacing: 2.0, eye: dvec3(0.0, 0.8, 2.2), rows: 1080 };
const FIELD: Input = Input { grid: 100, eye: dvec3(0.0, 5.0, 12.0), ..ALONE };

pub const INPUTS: [Input; 9] = [
    Input { name: "One triangle", write: triangle, ..ALONE },
    Input { name: "A million triangles", ..ALONE },
    Input { name: "10,000 tiny models", write: tiny_models, ..FIELD },
    Input { name: "200 materials with 4K textures", write: textured, ..ALONE },
    Input { name: "A scan of 50 million triangles", write: scan, ..ALONE },
    Input { name: "A forest of masked leaves", write: tree, spacing: 3.0, ..FIELD },
    Input { name: "Huge flat triangles", write: plates, eye: dvec3(0.0, 1.7, 10.0), ..ALONE },
    Input { name: "4K output", rows: 2160, ..FIELD },
    Input { name: "4 million instances", grid: 2000, ..FIELD },
];

fn ply(folder: &Path, name: &str, mesh: &SourceMesh) -> Result<()> {
    Ok(fs::write(folder.join(format!("{name}.ply")), shapes::to_ply(mesh))?)
}

/// An OBJ whose materials each have the image of their number, if there is one.
fn obj(folder: &Path, data: &ModelData, masked: bool) -> Result<()> {
    let (mut text, mut library) = (b"mtllib model.mtl\n".to_vec(), String::new());
    writers::obj(&mut text, &data.meshes[0])?;
    for index in 0..data.materials.len() {
        library += &format!("newmtl {index}\nKd 0.2 0.12 0.07\n");
        if let Some(image) = data.images.get(index) {
            fs::write(folder.join(format!("{index}.png")), &image.encoded)?;
            library +=
                &format!("map_Kd {index}.png\n{}", if masked { format!("map_d {index}.png\n") } else { String::new() });
        }
    }
    fs::write(folder.join("model.mtl"), library)?;
    Ok(fs::write(folder.join("model.obj"), text)?)
}

fn triangle(_: &Setup, folder: &Path) -> Result<()> {
    let mesh =
        SourceMesh { positions: vec![Vec3::NEG_X, Vec3::X, Vec3::Y], triangles: vec![[0, 1, 2]], ..Default::default() };
    ply(folder, "model", &mesh)
}

fn rock(setup: &Setup, folder: &Path) -> Result<()> {
    ply(folder, "model", &shapes::rock(setup.side(289), 5))
}

fn scan(setup: &Setup, folder: &Path) -> Result<()> {
    ply(folder, "model", &shapes::torus(setup.side(3536), 6))
}

fn tiny_models(setup: &Setup, folder: &Path) -> Result<()> {
    let write = |seed: u32| ply(folder, &format!("model{seed}"), &shapes::rock(1 + seed % 4, u64::from(seed) + 1));
    (0..setup.count(10_000)).into_par_iter().try_for_each(write)
}

fn textured(setup: &Setup, folder: &Path) -> Result<()> {
    let (count, side) = (setup.side(200), (4096.0 * setup.scale.min(1.0).powf(0.25)) as u32);
    let band = |index: u32| {
        shapes::sheet(2, 200, move |uv| {
            let (sin, cos) = ((index as f32 + uv.x) / count as f32 * std::f32::consts::TAU).sin_cos();
            vec3(sin, 1.6 * uv.y - 0.8, cos) * vec3(1.0 - 0.5 * uv.y * uv.y, 1.0, 1.0 - 0.5 * uv.y * uv.y)
        })
    };
    let image = |index: u32| {
        let tint = Random(u64::from(index) + 1).in_cube() * 50.0 + 130.0;
        let grain = move |uv: Vec2| ((uv.x * 700.0 + uv.y * index as f32).fract() + (uv.y * 310.0).fract()) * 25.0;
        painted::image(side, |uv| (tint + grain(uv)).extend(255.0).as_u8vec4().to_array())
    };
    let (materials, images) =
        (vec![Default::default(); count as usize], (0..count).into_par_iter().map(image).collect());
    obj(folder, &ModelData { materials, images, ..shapes::join((0..count).map(band), |index| index).into() }, false)
}

fn tree(setup: &Setup, folder: &Path) -> Result<()> {
    obj(folder, &painted::tree(setup.side(20_000), 0.12, 1), true)
}

/// Floors of two triangles each, a kilometre wide and one under another.
fn plates(_: &Setup, folder: &Path) -> Result<()> {
    let floor =
        |level: u32| shapes::sheet(1, 1, move |uv| vec3(uv.y - 0.5, 0.0, uv.x - 0.5) * 1e3 - Vec3::Y * level as f32);
    ply(folder, "model", &shapes::join((0..8).map(floor), |_| 0))
}
