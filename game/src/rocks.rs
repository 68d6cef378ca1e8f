//! The game's scene: a valley of dense rocks, generated from seeds.

use anyhow::Result;
use clastic::geometry::Material;
use clastic::glam::{Quat, Vec2, Vec2Swizzles, Vec3, Vec4, dvec3, vec2, vec3};
use clastic::hecs::World;
use clastic::import::{ModelData, SourceMesh};
use clastic::{Engine, Mesh, Placement, Source, Sun, Transform};
use rayon::prelude::*;

use crate::noise::{Random, fractal, noise};
use crate::output;
use crate::stage::Framing;

/// Part of each model's name in the cache. Raise it with any change to a recipe.
const RECIPE: u32 = 1;
const ROCK_SHAPES: u64 = 4;
/// Quads along each side of the cube that a rock is made from: 442,368 triangles.
const ROCK_QUADS: u32 = 192;
const ROCKS: usize = 24_000;
const GROUND_QUADS: u32 = 640;
/// From the middle of the ground to its edge, in metres.
const GROUND_REACH: f32 = 400.0;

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

/// A ball of about unit radius, cleaved by planes, then weathered into layers, cracks and grain.
fn rock(seed: u64) -> ModelData {
    let mut random = Random(seed);
    let planes: Vec<(Vec3, f32)> =
        (0..22).map(|_| (random.in_cube().normalize(), random.between(0.62, 0.98))).collect();
    let tint = [vec3(0.60, 0.54, 0.47), vec3(0.64, 0.50, 0.39), vec3(0.50, 0.49, 0.48), vec3(0.66, 0.58, 0.47)]
        [seed as usize % 4];
    let seed = seed * 100;
    sheets("rock", 6, ROCK_QUADS, move |face, Vec2 { x, y }| {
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
        (
            point + direction * (0.016 * layers + 0.05 * grain - 0.045 * crack),
            color.lerp(vec3(0.52, 0.54, 0.36), lichen),
        )
    })
}

fn ground_height(at: Vec2) -> f32 {
    let point = vec3(at.x, 0.0, at.y);
    let from_floor = ((at.x + 14.0 * (at.y / 45.0).sin()).abs() / 90.0).min(1.0);
    let walls = from_floor * from_floor * (3.0 - 2.0 * from_floor) + (at.y / GROUND_REACH).powi(4);
    walls * (24.0 + 15.0 * fractal(point / 70.0, 7, 4, 0.45)) + 0.55 * fractal(point / 9.0, 3, 7, 0.5)
}

fn ground() -> ModelData {
    sheets("ground", 1, GROUND_QUADS, |_, at| {
        // The quads are a few centimetres wide at the start, and grow towards the horizon.
        let at = at.yx() * (at.yx().powf(2.0) * 0.96 + 0.04) * GROUND_REACH;
        let point = vec3(at.x, ground_height(at), at.y);
        let green = (fractal(point / 11.0, 40, 5, 0.6) + 0.25).clamp(0.0, 0.8);
        (
            point,
            vec3(0.56, 0.48, 0.38).lerp(vec3(0.38, 0.43, 0.25), green)
                * (1.0 + 0.06 * fractal(point * 1.5, 50, 3, 0.8)),
        )
    })
}

pub fn spawn(engine: &Engine, world: &mut World) -> Result<Framing> {
    let ground = engine.load(Source::generated(&format!("ground {RECIPE}"), ground));
    let rocks: Vec<_> = (0..ROCK_SHAPES)
        .map(|seed| engine.load(Source::generated(&format!("rock {seed} {RECIPE}"), move || rock(seed))))
        .collect();
    world.spawn((Mesh::new(&output::wait(&ground)?), Transform::default()));
    let rocks = rocks.iter().map(output::wait).collect::<Result<Vec<_>>>()?;

    let (mut random, start) = (Random(11), vec2(0.0, 6.0));
    for _ in 0..ROCKS {
        // Many pebbles near the start, and boulders out to the edge.
        let distance = 1.0 + 0.9 * GROUND_REACH * random.between(0.0, 1.0).powi(2);
        let at = start + Vec2::from_angle(random.between(0.0, std::f32::consts::TAU)) * distance;
        let size = (0.035 + 0.004 * distance) / random.between(0.004, 1.0).powf(0.55);
        let size = size.min(0.12 * distance).min(7.0);
        let placement = Placement {
            translation: vec3(at.x, ground_height(at) + 0.2 * size, at.y).as_dvec3(),
            rotation: Quat::from_rotation_y(random.between(0.0, std::f32::consts::TAU))
                * Quat::from_scaled_axis(random.in_cube() * 0.35),
            scale: (vec3(1.1, 0.85, 1.0) + random.in_cube() * 0.2) * size,
            visible: true,
        };
        world.spawn((Mesh::new(&rocks[random.below(rocks.len())]), Transform::from(placement)));
    }
    let eye = vec3(start.x, ground_height(start) + 1.7, start.y).as_dvec3();
    Ok(Framing { eye, target: eye + dvec3(1.0, -1.0, -8.0), near: 0.02, sun: Sun::default() })
}
