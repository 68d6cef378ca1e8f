//! Surfaces that are made of grids of quads, and how tiling textures are laid on them.

use clastic::geometry::{Node, srgb_from_linear};
use clastic::glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use clastic::import::{MaterialRun, ModelData, SourceMesh};
use rayon::prelude::*;

use super::textures::{Look, MEAN_TEXEL};

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    /// Linear.
    pub color: Vec3,
    /// Its place, in metres, on a smoother or unrolled form of the surface, which textures are projected onto.
    pub unrolled: Vec3,
}

impl Vertex {
    /// For a surface that needs no unrolling.
    pub fn plain(position: Vec3, color: Vec3) -> Self {
        Self { position, color, unrolled: position }
    }
}

#[derive(Default)]
pub struct Skin {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
}

/// The values of a grid, row by row, from a column and a row.
pub fn grid<T: Send>(columns: usize, rows: usize, value: impl Fn(usize, usize) -> T + Sync) -> Vec<T> {
    (0..columns * rows).into_par_iter().with_min_len(4096).map(|i| value(i % columns, i / columns)).collect()
}

impl Skin {
    /// Adds a grid, whose front is the side from which its columns count to the right and its rows upwards.
    pub fn add_sheet(&mut self, columns: usize, vertices: impl IntoIterator<Item = Vertex>) {
        let first = self.vertices.len();
        self.vertices.extend(vertices);
        for a in (first..self.vertices.len() - columns).filter(|a| (a - first) % columns + 1 < columns) {
            let [b, c, d] = [a + 1, a + columns + 1, a + columns];
            let length =
                |from: usize, to: usize| self.vertices[from].position.distance_squared(self.vertices[to].position);
            // The shorter diagonal follows a ridge, where the longer would notch it.
            let halves = if length(a, c) <= length(b, d) { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] };
            self.triangles.extend(halves.map(|half| half.map(|corner| corner as u32)));
        }
    }

    pub fn add_triangle(&mut self, corners: [Vertex; 3]) {
        self.triangles.push([0, 1, 2].map(|corner| self.vertices.len() as u32 + corner));
        self.vertices.extend(corners);
    }

    /// A closed surface of 12 × `quads`² triangles, which `shape` makes from the points of a cube from −1 to 1.
    pub fn from_cube(quads: usize, shape: impl Fn(Vec3) -> Vertex + Sync) -> Self {
        let mut skin = Self::default();
        for face in 0..6 {
            let vertex = |column: usize, row: usize| {
                let Vec2 { x, y } = (vec2(column as f32, row as f32) * 2.0 - quads as f32) / quads as f32;
                let point = if face % 2 == 0 { vec3(x, y, 1.0) } else { vec3(y, x, -1.0) };
                shape([point, point.zxy(), point.yzx()][face / 2])
            };
            skin.add_sheet(quads + 1, grid(quads + 1, quads + 1, vertex));
        }
        skin
    }

    pub fn is_empty(&self) -> bool {
        self.triangles.is_empty()
    }

    /// A mesh with vertex colours alone.
    pub fn painted(self, material: u32) -> SourceMesh {
        let encode = |vertex: &Vertex| {
            (vertex.color.saturate().map(srgb_from_linear).extend(1.0) * 255.0 + 0.5).as_u8vec4().to_array()
        };
        SourceMesh {
            positions: self.vertices.iter().map(|vertex| vertex.position).collect(),
            colors: self.vertices.par_iter().map(encode).collect(),
            materials: vec![MaterialRun { end: self.triangles.len() as u32, material }],
            triangles: self.triangles,
            crease_degrees: 60.0,
            ..SourceMesh::default()
        }
    }

    /// A mesh of the model's first material, with UVs in metres. Each triangle is projected along the axis that it faces
    /// most, so that nothing is stretched much and seams lie where the surface turns. `favour` weights the axes.
    pub fn textured(self, favour: Vec3) -> SourceMesh {
        let (mut split, mut uvs) = (Self::default(), Vec::new());
        let mut copies = vec![[None; 3]; self.vertices.len()];
        for triangle in self.triangles {
            let [a, b, c] = triangle.map(|corner| self.vertices[corner as usize].unrolled);
            let axis = ((b - a).cross(c - a).abs() * favour).max_position();
            let copy = |corner: u32| {
                *copies[corner as usize][axis].get_or_insert_with(|| {
                    let vertex @ Vertex { position, unrolled, color } = self.vertices[corner as usize];
                    uvs.push([unrolled.zy(), position.xz(), unrolled.xy()][axis] * vec2(1.0, -1.0));
                    split.vertices.push(Vertex { color: color / MEAN_TEXEL, ..vertex });
                    uvs.len() as u32 - 1
                })
            };
            let corners = triangle.map(copy);
            split.triangles.push(corners);
        }
        SourceMesh { uvs: [uvs, Vec::new()], ..split.painted(0) }
    }
}

/// A model that shows each of its meshes once.
pub fn model(meshes: Vec<SourceMesh>, look: Look) -> ModelData {
    let nodes = (0..meshes.len() as u32).map(|mesh| Node { mesh: Some(mesh), ..Node::SINGLE }).collect();
    ModelData { nodes, meshes, materials: vec![look.material], images: look.images, warnings: Vec::new() }
}
