//! Meshes of the kinds that trouble simplifiers.

use clastic_import::{MaterialRun, SourceMesh};
use glam::{Quat, Vec2, Vec3, vec2, vec3};

use crate::Random;

/// `columns` × `rows` quads with UVs, placed by `position` from UVs in [0, 1]².
pub fn sheet(columns: u32, rows: u32, position: impl Fn(Vec2) -> Vec3) -> SourceMesh {
    let uvs: Vec<Vec2> = (0..=rows)
        .flat_map(|y| (0..=columns).map(move |x| vec2(x as f32 / columns as f32, y as f32 / rows as f32)))
        .collect();
    let corners = (0..rows).flat_map(|y| (0..columns).map(move |x| y * (columns + 1) + x));
    SourceMesh {
        name: "test".into(),
        positions: uvs.iter().map(|&uv| position(uv)).collect(),
        triangles: corners.flat_map(|i| [[i, i + 1, i + columns + 2], [i, i + columns + 2, i + columns + 1]]).collect(),
        uvs: [uvs, Vec::new()],
        crease_degrees: 60.0,
        ..SourceMesh::default()
    }
}

/// One mesh of all of `parts`, which have the same attributes, with part number `i` in material `material(i)`.
pub fn join(parts: impl IntoIterator<Item = SourceMesh>, material: impl Fn(u32) -> u32) -> SourceMesh {
    let mut all = SourceMesh { name: "test".into(), crease_degrees: 60.0, ..SourceMesh::default() };
    for (part, index) in parts.into_iter().zip(0..) {
        let first = all.positions.len() as u32;
        all.triangles.extend(part.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
        all.positions.extend(part.positions);
        all.uvs[0].extend(&part.uvs[0]);
        all.materials.push(MaterialRun { end: all.triangles.len() as u32, material: material(index) });
    }
    all
}

/// A sum of waves, within about ±1, whose finest is `finest` radians a unit.
pub fn waves(seed: u64, finest: f32) -> impl Fn(Vec3) -> f32 {
    let mut random = Random(seed);
    let waves: Vec<(Vec3, f32)> =
        (0..12).map(|i| (random.in_cube().normalize() * finest * 0.78f32.powi(i), random.fraction() * 6.0)).collect();
    move |point| waves.iter().map(|(wave, phase)| (wave.dot(point) + phase).sin() * finest * 0.02 / wave.length()).sum()
}

/// The six faces of the cube [−1, 1]³, facing outwards, with each point moved by `warp`. They join exactly.
pub fn cube_faces(quads: u32, warp: impl Fn(Vec3) -> Vec3) -> Vec<SourceMesh> {
    let face = |face: usize| {
        sheet(quads, quads, |uv| {
            let Vec2 { x, y } = uv * 2.0 - 1.0;
            warp(
                [
                    vec3(x, y, 1.0),
                    vec3(y, x, -1.0),
                    vec3(1.0, x, y),
                    vec3(-1.0, y, x),
                    vec3(y, 1.0, x),
                    vec3(x, -1.0, y),
                ][face],
            )
        })
    };
    (0..6).map(face).collect()
}

/// The faces of a closed, bumpy ball of about unit radius.
pub fn rock_faces(quads: u32, seed: u64) -> Vec<SourceMesh> {
    let bumps = waves(seed, 40.0);
    cube_faces(quads, |point| point.normalize() * (1.0 + 0.15 * bumps(point.normalize())))
}

/// That ball, with `12 × quads²` triangles and six UV charts.
pub fn rock(quads: u32, seed: u64) -> SourceMesh {
    join(rock_faces(quads, seed), |_| 0)
}

/// A closed ring with a UV seam each way round.
pub fn torus(quads: u32, seed: u64) -> SourceMesh {
    let bumps = waves(seed, 25.0);
    sheet(2 * quads, quads, |uv| {
        let [around, tube] = (uv.fract() * std::f32::consts::TAU).to_array().map(Vec2::from_angle);
        let at = |radius: f32| {
            vec3(around.x * (1.0 + radius * tube.x), -radius * tube.y, around.y * (1.0 + radius * tube.x))
        };
        at(0.35 + 0.05 * bumps(at(0.35)))
    })
}

/// Open hills over the unit square at `corner`, facing up. Tiles of one seed meet.
pub fn terrain(quads: u32, seed: u64, corner: Vec2) -> SourceMesh {
    let hills = waves(seed, 60.0);
    sheet(quads, quads, |uv| {
        let ground = vec3(corner.x + uv.y, 0.0, corner.y + uv.x);
        ground + Vec3::Y * 0.08 * hills(ground)
    })
}

/// `mesh` with no two triangles sharing a vertex, and a normal for each face.
pub fn flat_soup(mesh: &SourceMesh) -> SourceMesh {
    let corners = mesh.triangles.as_flattened().iter().map(|&vertex| vertex as usize);
    let positions: Vec<Vec3> = corners.clone().map(|vertex| mesh.positions[vertex]).collect();
    SourceMesh {
        normals: positions.chunks(3).flat_map(|t| [(t[1] - t[0]).cross(t[2] - t[0]).normalize_or_zero(); 3]).collect(),
        uvs: [corners.map(|vertex| mesh.uvs[0][vertex]).collect(), Vec::new()],
        triangles: (0..mesh.triangles.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        positions,
        ..mesh.clone()
    }
}

/// `count` loose, bent leaves in a ball, each `length` long and `width` wide, of eight triangles.
pub fn leaves(count: u32, [length, width]: [f32; 2], seed: u64) -> SourceMesh {
    let mut random = Random(seed);
    let leaf = |_| {
        let (center, turn) =
            (random.in_cube().normalize() * random.fraction().cbrt(), Quat::from_scaled_axis(random.in_cube() * 3.0));
        sheet(2, 2, |uv| {
            center + turn * vec3((uv.x - 0.5) * length, (uv.y - 0.5) * width, (uv.x - 0.5).abs() * 0.2 * length)
        })
    };
    join((0..count).map(leaf), |_| 0)
}

/// Binary PLY of positions and triangles.
pub fn to_ply(mesh: &SourceMesh) -> Vec<u8> {
    let (vertices, faces) = (mesh.positions.len(), mesh.triangles.len());
    let mut file = format!(
        "ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\nproperty float x\nproperty float y\nproperty float z\n\
         element face {faces}\nproperty list uchar uint vertex_indices\nend_header\n"
    )
    .into_bytes();
    file.extend(mesh.positions.iter().flat_map(|position| position.to_array()).flat_map(f32::to_le_bytes));
    file.extend(
        mesh.triangles
            .iter()
            .flat_map(|triangle| std::iter::once(3).chain(triangle.iter().flat_map(|i| i.to_le_bytes()))),
    );
    file
}
