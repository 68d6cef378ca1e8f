//! One mesh in each model format.

use std::io::{self, Write};

use clastic::glam::{Vec2, Vec3};
use clastic::import::SourceMesh;

pub fn glb(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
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

pub fn ascii_ply(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    writeln!(out, "ply\nformat ascii 1.0\nelement vertex {}", mesh.positions.len())?;
    ["x", "y", "z", "nx", "ny", "nz"].iter().try_for_each(|name| writeln!(out, "property float {name}"))?;
    writeln!(out, "element face {}\nproperty list uchar int vertex_indices\nend_header", mesh.triangles.len())?;
    for (p, n) in mesh.positions.iter().zip(&mesh.normals) {
        writeln!(out, "{:.6} {:.6} {:.6} {:.6} {:.6} {:.6}", p.x, p.y, p.z, n.x, n.y, n.z)?;
    }
    mesh.triangles.iter().try_for_each(|[a, b, c]| writeln!(out, "3 {a} {b} {c}"))
}

pub fn obj(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    mesh.positions.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "v {x:.6} {y:.6} {z:.6}"))?;
    mesh.uvs[0].iter().try_for_each(|Vec2 { x, y }| writeln!(out, "vt {x:.6} {y:.6}"))?;
    mesh.normals.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "vn {x:.4} {y:.4} {z:.4}"))?;
    for (triangle, index) in mesh.triangles.iter().zip(0..) {
        let starts = [0].into_iter().chain(mesh.materials.iter().map(|run| run.end));
        if let Some((run, _)) = mesh.materials.iter().zip(starts).find(|&(_, start)| start == index) {
            writeln!(out, "usemtl {}", run.material)?;
        }
        let [a, b, c] = triangle.map(|vertex| vertex + 1);
        match mesh.normals.is_empty() {
            true => writeln!(out, "f {a}/{a} {b}/{b} {c}/{c}")?,
            false => writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?,
        }
    }
    Ok(())
}

fn facets(mesh: &SourceMesh) -> impl Iterator<Item = [Vec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]))
}

pub fn binary_stl(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    out.write_all(&[&[0; 80][..], &(mesh.triangles.len() as u32).to_le_bytes()].concat())?;
    facets(mesh).try_for_each(|corners| out.write_all(&[&[0; 12], bytemuck::bytes_of(&corners), &[0; 2]].concat()))
}

pub fn ascii_stl(out: &mut Vec<u8>, mesh: &SourceMesh) -> io::Result<()> {
    writeln!(out, "solid terrain")?;
    for corners in facets(mesh) {
        writeln!(out, "facet normal 0.000000 1.000000 0.000000\n outer loop")?;
        corners.iter().try_for_each(|Vec3 { x, y, z }| writeln!(out, "  vertex {x:.6} {y:.6} {z:.6}"))?;
        writeln!(out, " endloop\nendfacet")?;
    }
    writeln!(out, "endsolid terrain")
}
