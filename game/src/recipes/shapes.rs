//! The shapes that recipes describe.

use clastic::geometry::{Material, srgb_from_linear};
use clastic::glam::{Vec2, Vec2Swizzles, Vec3, Vec4, vec2, vec3};
use clastic::import::{ModelData, SourceMesh};
use clastic::mods::{Color, Random, Within};
use rayon::prelude::*;
use serde::Deserialize;

use super::noise::{fractal, noise};

/// A ball of about unit radius, cleaved by planes, then weathered into layers, cracks and grain.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rock {
    seed: u32,
    /// Along each side of the cube that it is made from.
    quads: Within<1, 1024>,
    color: Color,
}

/// A square of ground, with a valley that winds along Z.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Valley {
    seed: u32,
    /// Along each side.
    quads: Within<1, 2048>,
    /// From the middle to the edge, in metres.
    reach: Within<1, 100_000>,
    /// From the rim to the floor, in metres.
    depth: Within<0, 10_000>,
    soil: Color,
    grass: Color,
}

/// Vertex colours are in sRGB.
fn srgb(color: Color) -> Vec3 {
    color.0.map(srgb_from_linear)
}

/// Sheets of `quads` × `quads`, whose vertices `shape` places and colours from the sheet's number and a point in
/// [−1, 1]². Sheets join wherever their positions are equal.
fn sheets(name: &str, count: u32, quads: u32, shape: impl Fn(u32, Vec2) -> (Vec3, Vec3) + Sync) -> ModelData {
    let side = quads + 1;
    let vertex = |index: u32| {
        let steps = vec2((index % side) as f32, (index / side % side) as f32);
        let (position, color) = shape(index / (side * side), (steps * 2.0 - quads as f32) / quads as f32);
        (position, (color.extend(1.0).saturate() * 255.0).as_u8vec4().to_array())
    };
    let (positions, colors) = (0..count * side * side).into_par_iter().map(vertex).unzip();
    let corners = (0..count * side * side).filter(|index| index % side < quads && index / side % side < quads);
    let triangles = corners.flat_map(|i| [[i, i + 1, i + side + 1], [i, i + side + 1, i + side]]).collect();
    let mesh =
        SourceMesh { name: name.into(), positions, colors, triangles, crease_degrees: 70.0, ..SourceMesh::default() };
    ModelData {
        materials: vec![Material { base_color: Vec4::ONE, roughness: 0.9, ..Material::default() }],
        ..mesh.into()
    }
}

impl Rock {
    pub fn build(&self) -> ModelData {
        let mut random = Random(self.seed.into());
        let planes: Vec<(Vec3, f32)> =
            (0..22).map(|_| (random.in_cube().normalize(), random.between(0.62, 0.98))).collect();
        let (tint, seed) = (srgb(self.color), u64::from(self.seed) * 100);
        sheets("rock", 6, self.quads.0 as u32, move |face, Vec2 { x, y }| {
            let on_cube = [vec3(x, y, 1.0), vec3(1.0, x, y), vec3(y, 1.0, x)][face as usize / 2];
            let flipped = [vec3(y, x, -1.0), vec3(-1.0, y, x), vec3(x, -1.0, y)][face as usize / 2];
            let direction = if face % 2 == 0 { on_cube } else { flipped }.normalize();
            // A high norm of the planes' inverse distances is their nearest, with its edges rounded.
            let closeness: f32 =
                planes.iter().map(|(normal, distance)| (direction.dot(*normal).max(0.0) / distance).powi(48)).sum();
            let point = direction * (closeness + 0.02).powf(-1.0 / 48.0);

            let layers = noise(vec3(0.6, 11.0, 0.6) * point + 0.7 * noise(point * 2.0, seed), seed + 1);
            let crack = (1.0 - fractal(point * 1.7, seed + 2, 4, 0.45).abs() * 22.0).max(0.0)
                * noise(point * 1.3, seed + 9).max(0.0);
            let grain = fractal(point * 2.2, seed + 10, 6, 0.52);
            let lichen = (fractal(point * 3.0, seed + 20, 5, 0.65) * 2.5 - 1.4).clamp(0.0, 0.6);
            let color = tint * (1.0 + 0.09 * layers + 0.10 * grain - 0.5 * crack);
            // Raised, so that a rock that is put on the ground is a little less than half buried.
            (
                point + direction * (0.016 * layers + 0.05 * grain - 0.045 * crack) + Vec3::Y * 0.2,
                color.lerp(vec3(0.52, 0.54, 0.36), lichen),
            )
        })
    }
}

impl Valley {
    fn height(&self, at: Vec2, seed: u64) -> f32 {
        let point = vec3(at.x, 0.0, at.y);
        let from_floor = ((at.x + 14.0 * (at.y / 45.0).sin()).abs() / 90.0).min(1.0);
        let walls = from_floor * from_floor * (3.0 - 2.0 * from_floor) + (at.y / self.reach.0 as f32).powi(4);
        let rim = self.depth.0 as f32 * (1.0 + 0.625 * fractal(point / 70.0, seed + 7, 4, 0.45));
        walls * rim + 0.55 * fractal(point / 9.0, seed + 3, 7, 0.5)
    }

    pub fn build(&self) -> ModelData {
        let (seed, soil, grass) = (u64::from(self.seed) * 100, srgb(self.soil), srgb(self.grass));
        sheets("ground", 1, self.quads.0 as u32, |_, at| {
            // The quads are smallest in the middle, and grow towards the horizon.
            let at = at.yx() * (at.yx().powf(2.0) * 0.96 + 0.04) * self.reach.0 as f32;
            let point = vec3(at.x, self.height(at, seed), at.y);
            let green = (fractal(point / 11.0, seed + 40, 5, 0.6) + 0.25).clamp(0.0, 0.8);
            (point, soil.lerp(grass, green) * (1.0 + 0.06 * fractal(point * 1.5, seed + 50, 3, 0.8)))
        })
    }
}
