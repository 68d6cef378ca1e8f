//! How fast each model format is read: from the path to a validated model, with the file in the page cache.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use clastic::glam::{Vec2, Vec3};
use clastic::import::{SourceFiles, SourceMesh};
use clastic_testkit::{median, shapes};

use crate::setup::{Setup, timed};
use crate::table::{figures, heading};
use crate::writers::*;

type Writer = fn(&mut Vec<u8>, &SourceMesh) -> io::Result<()>;

const FORMATS: [(&str, &str, Writer); 6] = [
    ("GLB", "glb", glb),
    ("Binary PLY", "ply", |out, mesh| out.write_all(&shapes::to_ply(mesh))),
    ("Binary STL", "stl", binary_stl),
    ("OBJ", "obj", obj),
    ("Text PLY", "ply", ascii_ply),
    ("Text STL", "stl", ascii_stl),
];

pub fn run(setup: &Setup) -> Result<()> {
    let mut mesh = shapes::terrain(setup.side(1414), 1, Vec2::ZERO);
    mesh.normals = mesh.positions.iter().map(|position| (position + Vec3::Y).normalize()).collect();
    let mut rates = Vec::new();
    for (name, extension, write) in FORMATS {
        let (path, mut bytes) = (setup.work.join("terrain").with_extension(extension), Vec::new());
        write(&mut bytes, &mesh)?;
        std::fs::write(&path, &bytes)?;
        let read = |_| {
            let (seconds, model) = timed(|| Ok(SourceFiles::read(&path)?.import()?))?;
            ensure!(model.data().meshes[0].triangles.len() == mesh.triangles.len(), "{name} lost triangles");
            Ok(bytes.len() as f64 / 1e6 / seconds)
        };
        rates.push(median((0..5).map(read).collect::<Result<Vec<_>>>()?));
        std::fs::remove_file(path)?;
    }
    heading([""].into_iter().chain(FORMATS.map(|(name, ..)| name)));
    figures("MB/s", rates);
    Ok(())
}
