//! A cluster in plain arrays: what the builder makes and what a page decodes to.

use clastic_layout::PLANE_COUNT;
use glam::{IVec2, IVec3, Vec3A};

use crate::{Aabb, GroupId};

/// Bits in a grid coordinate. Three fit a `u64`, and each is exact as an `f32`.
pub const GRID_BITS: u32 = 21;

/// The set of attribute planes that a mesh has. A plane is two integers per vertex; see the `PLANE_` constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Planes(pub u32);

impl Planes {
    /// Whether `plane` is in the set.
    #[inline]
    pub fn has(self, plane: u32) -> bool {
        self.0 >> plane & 1 != 0
    }

    /// The planes, in the order in which they are stored.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let plane = (left != 0).then_some(left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            plane
        })
    }
}

/// A run of triangles with one material.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaterialRange {
    /// One past the run's last triangle.
    pub end: u8,
    /// Indexes the model's materials.
    pub material: u16,
}

/// At most 128 triangles over at most 128 positions.
///
/// A vertex is a position with attributes, so a seam has several vertices at one position. Vertices are numbered in the
/// order in which triangles first use them, and positions in the order in which vertices first do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    /// The group whose simplification made this cluster. A leaf has none.
    pub source_group: Option<GroupId>,
    /// The [`Material::class`](crate::Material::class) that all its materials share.
    pub class: u8,
    /// Points on the mesh's grid.
    pub positions: Vec<IVec3>,
    /// For each vertex, an index into `positions`.
    pub vertex_positions: Vec<u8>,
    /// One value per vertex for the mesh's first plane, then for the second, and so on.
    pub attributes: Vec<IVec2>,
    /// Vertex indices, counter-clockwise.
    pub triangles: Vec<[u16; 3]>,
    /// Covers `triangles` in order.
    pub materials: Vec<MaterialRange>,
}

impl Cluster {
    /// The box around its positions, on the grid.
    pub fn bounds(&self) -> Aabb {
        let points = self.positions.iter().map(|position| position.as_vec3a());
        let (low, high) =
            points.fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(low, high), p| (low.min(p), high.max(p)));
        Aabb { low: low.into(), high: high.into() }
    }

    /// Where `vertex` lies, on the grid.
    #[inline]
    pub fn position(&self, vertex: u16) -> IVec3 {
        self.positions[usize::from(self.vertex_positions[usize::from(vertex)])]
    }

    /// The quantised attributes of `vertex` by plane, zero for those that the mesh lacks.
    #[inline]
    pub fn vertex_planes(&self, planes: Planes, vertex: usize) -> [IVec2; PLANE_COUNT as usize] {
        let mut values = [IVec2::ZERO; PLANE_COUNT as usize];
        for (stored, plane) in planes.iter().enumerate() {
            values[plane] = self.attributes[stored * self.vertex_positions.len() + vertex];
        }
        values
    }

    /// Each material with its triangles.
    pub fn runs(&self) -> impl Iterator<Item = (u16, &[[u16; 3]])> {
        let mut start = 0;
        self.materials.iter().map(move |range| {
            let end = usize::from(range.end);
            (range.material, &self.triangles[std::mem::replace(&mut start, end)..end])
        })
    }
}
