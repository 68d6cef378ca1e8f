//! Chooses the precision of a mesh's positions and attributes.

use clastic_geometry::*;
use clastic_import::SourceMesh;
use glam::{DVec3, IVec3, Vec3, Vec3A};
use rayon::prelude::*;

use crate::palette::Palette;
use crate::surface::Three;
use crate::{BakeError, Settings};

/// The grid's side, in steps.
const SIDE: f64 = (1u32 << GRID_BITS) as f64;

/// The integer lattice that positions snap to. The mesh lies in its middle, with room for vertices to move outwards.
pub(crate) struct Grid {
    /// Where point zero lies.
    pub origin: DVec3,
    pub step: f64,
    /// The source mesh's origin, in steps from point zero.
    source_origin: DVec3,
}

fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

/// The size of the triangles in the densest hundredth of a mesh. A run of them counts by its largest, so that slivers and
/// specks among others do not.
fn densest_part(mesh: &SourceMesh) -> f32 {
    let longest_edge = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.each(|vertex| mesh.positions[vertex as usize]);
        a.distance(b).max(b.distance(c)).max(c.distance(a))
    };
    let runs = mesh.triangles.chunks(16);
    let sample = runs.clone().step_by(runs.len().div_ceil(2048));
    let mut sizes: Vec<f32> = sample.map(|run| run.iter().map(longest_edge).fold(0.0, f32::max)).collect();
    sizes.sort_unstable_by(f32::total_cmp);
    sizes[sizes.len() / 100]
}

impl Grid {
    /// `mesh` has at least one triangle.
    pub fn new(mesh: &SourceMesh, settings: &Settings) -> Result<Self, BakeError> {
        puffin::profile_function!();
        let corners = |triangle: &[u32; 3]| triangle.each(|vertex| mesh.positions[vertex as usize]);
        let boxes = mesh.triangles.par_chunks(1 << 14).map(|chunk| Aabb::around(chunk.iter().flat_map(corners)));
        let bounds = boxes.reduce(|| Aabb::EMPTY, Aabb::union);
        let diagonal = bounds.size().as_dvec3().length().max(1e-15);

        let sample = mesh.triangles.iter().step_by(mesh.triangles.len().div_ceil(2048)).map(corners);
        let mut edges: Vec<f32> = sample.map(|[a, b, c]| a.distance(b).min(b.distance(c)).min(c.distance(a))).collect();
        edges.sort_unstable_by(f32::total_cmp);
        // 2⁻¹⁵ of the diagonal is below a pixel until the mesh spans 17 screens, and eight steps along a typical short
        // edge keep the shape of finer triangles than that. A diagonal that rounding left just short of a power of two
        // counts as reaching it.
        let wanted = (diagonal * 1.000_001 / 32768.0).min(f64::from(edges[edges.len() / 2]) / 8.0);
        // Twenty steps across the triangles of its densest part keep that from becoming stairs, which cast shadows.
        let wanted = wanted.min(f64::from(densest_part(mesh)) / 20.0);
        let finest = 2.0 * power_of_two_below(diagonal * 2.0 / SIDE);
        let step = settings.position_step.map_or(power_of_two_below(wanted).max(finest), power_of_two_below);
        if step < finest {
            let name = &mesh.name;
            return Err(BakeError::Settings(format!("mesh \"{name}\" needs a position step of at least {finest}")));
        }
        // A margin of half the diagonal leaves the mesh inside the grid, and keeps a small mesh's coordinates small.
        let origin = ((mesh.origin + bounds.low.as_dvec3() - diagonal / 2.0) / step).floor() * step;
        Ok(Self { origin, step, source_origin: (mesh.origin - origin) / step })
    }

    /// The nearest grid point to a source position, and the squared distance to it in steps.
    #[inline]
    pub fn snap(&self, position: Vec3) -> (IVec3, f32) {
        let exact = self.source_origin + position.as_dvec3() * self.step.recip();
        let point = (exact + 0.5).as_ivec3().min(IVec3::splat(SIDE as i32 - 1));
        (point, exact.distance_squared(point.as_dvec3()) as f32)
    }
}

/// The nearest grid point to a position that is already in steps.
#[inline]
pub(crate) fn round(position: Vec3A) -> IVec3 {
    (position.max(Vec3A::ZERO).min(Vec3A::splat(SIDE as f32 - 1.0)) + 0.5).as_ivec3()
}

/// A grid point as one number.
#[inline]
pub(crate) fn key(point: IVec3) -> u64 {
    point.x as u64 | (point.y as u64) << GRID_BITS | (point.z as u64) << (2 * GRID_BITS)
}

/// Spreads a key's bits; the high ones are the best.
#[inline]
pub(crate) fn hash(key: u64) -> u64 {
    (key ^ key >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Keeps the attributes that `mesh` has, but tangents where it has a normal map and only there.
pub(crate) fn quantizer(mesh: &SourceMesh, palette: &Palette, settings: &Settings) -> Quantizer {
    let present = [
        (PLANE_NORMAL, true),
        (PLANE_UV0, !mesh.uvs[0].is_empty()),
        (PLANE_UV1, !mesh.uvs[1].is_empty()),
        (PLANE_RED_GREEN, !mesh.colors.is_empty()),
        (PLANE_BLUE_ALPHA, !mesh.colors.is_empty()),
        (PLANE_TANGENT, mesh.materials.iter().any(|run| palette.normal_map(mesh, run.material).is_some())),
    ];
    let chunks = mesh.uvs.par_iter().flat_map(|uvs| uvs.par_chunks(1 << 15));
    let reach =
        chunks.map(|uvs| uvs.iter().map(|uv| uv.abs().max_element()).fold(0.0, f32::max)).reduce(|| 0.0, f32::max);
    // A quarter of a texel, unless the UVs are so large that an `f32` cannot hold as much.
    let wanted = power_of_two_below(1.0 / f64::from(4.0 * palette.texels_per_uv(mesh)));
    let finest = power_of_two_below(f64::from(reach) * 4.0 / f64::from(Quantizer::LIMIT));
    Quantizer {
        planes: Planes(present.iter().map(|&(plane, present)| u32::from(present) << plane).sum()),
        normal_scale: ((1 << (settings.normal_bits - 1)) - 1) as f32,
        uv_step: wanted.max(finest) as f32,
    }
}
