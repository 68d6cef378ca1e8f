//! Trees, shrubs and grass. Leaves and blades are triangles, which draw faster than cut-outs and thin out better.

use std::f32::consts::TAU;

use clastic::geometry::Material;
use clastic::glam::{Quat, Vec3, vec3};
use clastic::import::ModelData;
use clastic::mods::{Color, Random, Within};
use serde::Deserialize;

use super::noise::{mix, ramp};
use super::skin::{Skin, Vertex, model};
use super::textures::Look;
use super::values::Detail;

/// A limb with a smaller radius, in metres, is part of the foliage: it has no bark, and nothing collides with it.
const TWIG: f32 = 0.03;

/// A tree or, if it is small and has many stems, a shrub.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    seed: u32,
    /// About how tall it is, in metres.
    height: Within<0, 50>,
    stems: Within<1, 24>,
    /// How often each stem divides in three.
    forks: Within<0, 5>,
    /// A stem's radius in metres.
    radius: Within<0, 2>,
    leaves: Within<0, 200_000>,
    /// A leaf's length in metres.
    leaf: Within<0, 1>,
    bark: Color,
    /// Leaves vary between these.
    colors: (Color, Color),
}

/// A tuft.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grass {
    seed: u32,
    height: Within<0, 5>,
    blades: Within<1, 2000>,
    /// A blade's width in metres.
    width: Within<0, 1>,
    /// At the root and at the tip.
    colors: (Color, Color),
}

/// Double-sided. Its glow stands in for the light that passes through leaves of this colour.
fn foliage_material(color: Vec3) -> Material {
    Material { double_sided: true, emissive: 0.13 * color, ..Look::plain().material }
}

struct Growth<'a> {
    tree: &'a Tree,
    random: Random,
    wood: Skin,
    foliage: Skin,
    /// The ends of each limb that bears leaves.
    shoots: Vec<[Vec3; 2]>,
}

impl Tree {
    pub fn build(&self, detail: Detail) -> ModelData {
        let (wood, foliage) = Default::default();
        let mut growth = Growth { tree: self, random: Random(self.seed.into()), wood, foliage, shoots: Vec::new() };
        let (stems, forks) = (self.stems.0 as u32, self.forks.0 as u32);
        let length = self.height.0 as f32 / (0..=forks).map(|fork| 0.68f32.powi(fork as i32)).sum::<f32>();
        for stem in 0..stems {
            // The golden angle spreads the stems evenly over a dome.
            let lean = 0.12 + 1.3 * (stem as f32 / stems as f32).sqrt() * ramp(-4.0, 8.0, stems as f32);
            let direction = Quat::from_rotation_y(2.4 * stem as f32) * Quat::from_rotation_x(lean) * Vec3::Y;
            growth.limb(Vec3::NEG_Y * 0.1 * length, direction, 1.1 * length, self.radius.0 as f32, forks);
        }
        growth.leaves((self.leaves.0 as f32 * detail.0) as usize);

        let mut meshes = vec![growth.foliage.painted(1)];
        meshes.extend((!growth.wood.is_empty()).then(|| growth.wood.textured(Vec3::Z)));
        let look = if meshes.len() > 1 { Look::bark(self.seed, detail.steps(512.0)) } else { Look::plain() };
        meshes.retain(|mesh| !mesh.triangles.is_empty());
        let mut model = model(meshes, look);
        model.materials.push(foliage_material(self.colors.0.0.midpoint(self.colors.1.0)));
        model
    }
}

impl Growth<'_> {
    fn limb(&mut self, start: Vec3, mut direction: Vec3, length: f32, radius: f32, forks: u32) {
        let (sides, joints) = if radius < TWIG { (3, 2) } else { ((radius * 60.0).clamp(6.0, 20.0) as usize, 10) };
        let (mut at, mut across, mut rings) = (start, direction.any_orthonormal_vector(), Vec::new());
        let (mut path, mut bend) = (Vec::new(), Vec3::ZERO);
        let girth = (TAU * radius).round().max(TAU * radius.min(0.08));
        for joint in 0..=joints {
            let share = joint as f32 / joints as f32;
            // It flares at the ground, and closes at its end.
            let flare = 1.0 + 0.6 * ramp(2.5 * radius, -radius, at.y);
            let width = radius * flare * mix(1.0, 0.66, share) * if joint == joints { 0.3 } else { 1.0 };
            across = across.reject_from(direction).normalize();
            rings.extend((0..=sides).map(|side| {
                let turn = Quat::from_axis_angle(direction, TAU * (side % sides) as f32 / sides as f32);
                let unrolled = vec3(girth * side as f32 / sides as f32, share * length, 0.0);
                Vertex { position: at + turn * across * width, color: self.tree.bark.0, unrolled }
            }));
            path.push((at, direction));
            bend = bend * 0.6 + self.random.in_cube() * 0.4 / (joints as f32).sqrt();
            direction = (direction + bend + Vec3::Y * 0.2 / joints as f32).normalize();
            at += direction * length / joints as f32;
        }
        if radius < TWIG { &mut self.foliage } else { &mut self.wood }.add_sheet(sides + 1, rings);
        if forks == 0 {
            return self.shoots.push([start, path[joints].0]);
        }
        let first_turn = self.random.between(0.0, TAU);
        for child in 0..3 {
            let (from, direction) = path[joints - 1 - child * joints / 7];
            let aside =
                Quat::from_axis_angle(direction, first_turn + 2.2 * child as f32) * direction.any_orthonormal_vector();
            let heading =
                (direction + aside * self.random.between(0.35, 0.75) * (1.0 + 0.4 * child as f32)).normalize();
            let length = length * self.random.between(0.62, 0.9);
            self.limb(from, heading, length, radius * (0.66 - 0.08 * child as f32), forks - 1);
        }
    }

    fn leaves(&mut self, count: usize) {
        let (tree, random) = (self.tree, &mut self.random);
        let (size, height) = (tree.leaf.0 as f32, tree.height.0 as f32);
        for leaf in 0..count {
            let shoot = leaf % self.shoots.len();
            let [from, to] = self.shoots[shoot];
            let spread = random.in_cube().normalize_or_zero() * random.between(0.0, 0.36) * from.distance(to);
            let stalk = from.lerp(to, random.between(0.3, 1.05)) + spread;
            let along = (random.in_cube() + (to - from).normalize_or_zero()).normalize_or_zero() * size;
            let across = along.cross(Vec3::Y + random.in_cube()).normalize_or_zero() * 0.3 * size;
            // Each shoot has its own shade, and the heart of the crown is darker.
            let shade = Random(shoot as u64).between(0.0, 0.7) + random.between(0.0, 0.3);
            let color =
                tree.colors.0.0.lerp(tree.colors.1.0, shade) * mix(0.5, 1.0, ramp(0.3, 0.9, stalk.length() / height));
            let corners = [stalk + across, stalk + along, stalk - across - 0.25 * along];
            self.foliage.add_triangle(corners.map(|corner| Vertex::plain(corner, color)));
        }
    }
}

impl Grass {
    pub fn build(&self, _: Detail) -> ModelData {
        let (mut random, mut skin) = (Random(self.seed.into()), Skin::default());
        let (height, (root, tip)) = (self.height.0 as f32, (self.colors.0.0, self.colors.1.0));
        for _ in 0..self.blades.0 as usize {
            let outwards = Quat::from_rotation_y(random.between(0.0, TAU)) * Vec3::X;
            let (lean, length) = (random.between(0.03, 0.75), height * random.between(0.5, 1.1));
            let foot = (outwards * lean * 0.22 + random.in_cube() * 0.05).with_y(-0.08) * height;
            let across = (outwards.cross(Vec3::Y) + 0.7 * random.in_cube()).normalize() * self.width.0 as f32 / 2.0;
            let tone = random.between(0.75, 1.2);
            let vertex = |share: f32, side: f32| {
                let rise = Vec3::Y * (1.0 - 0.45 * lean * share) + outwards * lean * (0.45 + 0.6 * share);
                Vertex::plain(foot + rise * share * length + across * side, root.lerp(tip, share) * tone)
            };
            skin.add_sheet(2, [vertex(0.0, -1.0), vertex(0.0, 1.0), vertex(0.6, -0.8), vertex(0.6, 0.8)]);
            skin.add_triangle([vertex(0.6, -0.8), vertex(0.6, 0.8), vertex(1.0, 0.0)]);
        }
        model(vec![skin.painted(0)], Look { material: foliage_material(root.midpoint(tip)), images: Vec::new() })
    }
}
