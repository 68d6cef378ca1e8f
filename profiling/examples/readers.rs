//! How fast each model format is read.
//!
//! `cargo run --release -p clastic-profiling --example readers [MILLIONS_OF_TRIANGLES]`
//!
//! It writes one terrain in every format to a temporary folder. A time is the median of several runs from the path to a
//! validated model, with the file in the page cache. `RAYON_NUM_THREADS` sets the number of threads.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Result, ensure};
use clastic::glam::{Vec2, Vec3};
use clastic::import::{SourceFiles, SourceMesh};
use clastic_testkit::shapes;

const RUNS: usize = 5;

type Writer = fn(&mut Vec<u8>, &SourceMesh) -> io::Result<()>;

fn glb(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    let views: [(&[u8], usize, &str, u32); 4] = [
        (bytemuck::cast_slice(&mesh.positions), 12, "VEC3", 5126),
        (bytemuck::cast_slice(&mesh.normals), 12, "VEC3", 5126),
        (bytemuck::cast_slice(&mesh.uvs[0]), 8, "VEC2", 5126),
        (bytemuck::cast_slice(&mesh.triangles), 4, "SCALAR", 5125),
    ];
    let (mut binary, mut places, mut accessors) = (Vec::new(), Vec::new(), Vec::new());
    for (view, (bytes, size, shape, component)) in views.into_iter().enumerate() {
        let (offset, length, count) = (binary.len(), bytes.len(), bytes.len() / size);
        places.push(format!(r#"{{"buffer":0,"byteOffset":{offset},"byteLength":{length}}}"#));
        accessors
            .push(format!(r#"{{"bufferView":{view},"count":{count},"type":"{shape}","componentType":{component}}}"#));
        binary.extend_from_slice(bytes);
    }
    let (places, accessors, length) = (places.join(","), accessors.join(","), binary.len());
    let json = format!(
        r#"{{"asset":{{"version":"2.0"}},"nodes":[{{"mesh":0}}],"buffers":[{{"byteLength":{length}}}],
        "meshes":[{{"primitives":[{{"attributes":{{"POSITION":0,"NORMAL":1,"TEXCOORD_0":2}},"indices":3}}]}}],
        "bufferViews":[{places}],"accessors":[{accessors}]}}"#
    );
    let json = format!("{json:<2048}");
    let [version, total, text, data] =
        [2, 28 + json.len() + length, json.len(), length].map(|n| (n as u32).to_le_bytes());
    out.write_all(&[b"glTF", &version, &total, &text, b"JSON", json.as_bytes(), &data, b"BIN\0", &binary].concat())
}

fn ascii_ply(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    writeln!(out, "ply\nformat ascii 1.0\nelement vertex {}", mesh.positions.len())?;
    ["x", "y", "z", "nx", "ny", "nz"].iter().try_for_each(|name| writeln!(out, "property float {name}"))?;
    writeln!(out, "element face {}\nproperty list uchar int vertex_indices\nend_header", mesh.triangles.len())?;
    for (p, n) in mesh.positions.iter().zip(&mesh.normals) {
        writeln!(out, "{:.6} {:.6} {:.6} {:.6} {:.6} {:.6}", p.x, p.y, p.z, n.x, n.y, n.z)?;
    }
    mesh.triangles.iter().try_for_each(|[a, b, c]| writeln!(out, "3 {a} {b} {c}"))
}

fn obj(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    mesh.positions.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "v {x:.6} {y:.6} {z:.6}"))?;
    mesh.uvs[0].iter().try_for_each(|Vec2 { x, y }| writeln!(out, "vt {x:.6} {y:.6}"))?;
    mesh.normals.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "vn {x:.4} {y:.4} {z:.4}"))?;
    let mut faces = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 1));
    faces.try_for_each(|[a, b, c]| writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}"))
}

fn facets(mesh: &SourceMesh) -> impl Iterator<Item = [Vec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]))
}

fn binary_stl(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    out.write_all(&[&[0; 80][..], &(mesh.triangles.len() as u32).to_le_bytes()].concat())?;
    facets(mesh).try_for_each(|corners| out.write_all(&[&[0; 12], bytemuck::bytes_of(&corners), &[0; 2]].concat()))
}

fn ascii_stl(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    writeln!(out, "solid terrain")?;
    for corners in facets(mesh) {
        writeln!(out, "facet normal 0.000000 1.000000 0.000000\n outer loop")?;
        corners.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "  vertex {x:.6} {y:.6} {z:.6}"))?;
        writeln!(out, " endloop\nendfacet")?;
    }
    writeln!(out, "endsolid terrain")
}

fn main() -> Result<()> {
    let millions: f64 = std::env::args().nth(1).map_or(Ok(4.0), |text| text.parse())?;
    let mut mesh = shapes::terrain((millions * 5e5).sqrt() as u32, 1, Vec2::ZERO);
    mesh.normals = mesh.positions.iter().map(|position| (position + Vec3::Y).normalize()).collect();
    let formats: [(&str, Writer); 6] = [
        ("binary.glb", glb),
        ("binary.ply", |out, mesh| out.write_all(&shapes::to_ply(mesh))),
        ("binary.stl", binary_stl),
        ("text.obj", obj),
        ("text.ply", ascii_ply),
        ("text.stl", ascii_stl),
    ];
    let folder = tempfile::tempdir()?;
    println!("{} triangles\n{:<12}{:>8}{:>8}{:>8}", mesh.triangles.len(), "file", "MB", "ms", "MB/s");
    for (name, write) in formats {
        let (path, mut bytes) = (folder.path().join(name), Vec::new());
        write(&mut bytes, &mesh)?;
        std::fs::write(&path, &bytes)?;
        let mut seconds = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            let model = SourceFiles::read(&path)?.import()?;
            seconds.push(start.elapsed().as_secs_f64());
            ensure!(model.data().meshes[0].triangles.len() == mesh.triangles.len(), "{name} lost triangles");
        }
        seconds.sort_by(f64::total_cmp);
        let (megabytes, median) = (bytes.len() as f64 / 1e6, seconds[RUNS / 2]);
        println!("{name:<12}{megabytes:>8.0}{:>8.0}{:>8.0}", median * 1e3, megabytes / median);
        std::fs::remove_file(path)?;
    }
    Ok(())
}
