//! A boulder or a pebble.

use clastic::glam::{Vec3, vec3};
use clastic::import::ModelData;
use clastic::mods::{Color, Random, Within};
use serde::Deserialize;

use super::noise::{Space, mix, ramp};
use super::skin::{Skin, Vertex, model};
use super::textures::Look;
use super::values::{Detail, Texels};

/// A ball of about unit radius, cleaved by planes, then weathered into layers, scars and cracks.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rock {
    seed: u32,
    /// Along each side of the cube that it is made from.
    pub quads: Within<1, 1024>,
    texels: Option<Texels>,
    color: Color,
    /// From freshly broken to rolled by a river.
    #[serde(default)]
    worn: Within<0, 1>,
    #[serde(default)]
    layers: Within<0, 1>,
}

impl Rock {
    pub fn build(&self, detail: Detail) -> ModelData {
        let (mut random, space) = (Random(self.seed.into()), Space(self.seed));
        let (worn, layers) = (self.worn.0 as f32, self.layers.0 as f32);
        // Six planes make a skewed block, and the rest knock its corners off. Each is its normal over its distance.
        let sides = [Vec3::X, Vec3::Y, Vec3::Z].into_iter().flat_map(|axis| [axis, -axis]);
        let mut planes: Vec<Vec3> =
            sides.map(|side| (side + 0.3 * random.in_cube()).normalize() / random.between(0.62, 0.82)).collect();
        planes.extend((0..18).map(|_| random.in_cube().normalize() / random.between(0.76, 1.02)));
        let scars: Vec<(Vec3, Vec3)> = (0..110).map(|_| (random.in_cube().normalize(), random.in_cube())).collect();
        let sharpness = mix(70f32.ln(), 5f32.ln(), worn).exp() as i32;

        let skin = Skin::from_cube(detail.steps(self.quads.0), |on_cube| {
            let direction = on_cube.normalize();
            // A high norm of the planes' inverse distances is their nearest, with its edges rounded.
            let closeness: f32 = planes.iter().map(|plane| direction.dot(*plane).max(0.4).powi(sharpness)).sum();
            let point = direction * closeness.powf(-1.0 / sharpness as f32);

            let bent = point + 0.05 * space.fractal(0, point * 3.0, 3, 0.5);
            let (scar, scar_tone) = facet(&scars, bent.normalize());
            let level = bent.y * 0.25 + point.y * 0.75 + 0.12 * point.x;
            let bands = space.fractal(1, vec3(0.35 * point.x, 5.0 * level, 0.35 * point.z), 3, 0.65);
            let ledges = layers * (ramp(-0.12, 0.12, bands) - 0.5 + 0.6 * bands);
            let crack = ramp(0.05, 0.0, space.noise(2, bent * 0.9).abs()) * ramp(0.0, 0.5, space.noise(3, point));
            let lumps = space.fractal(4, point * 1.8, 6, 0.5);
            let relief =
                (1.0 - worn) * (0.04 * scar - 0.035 * crack) + 0.022 * ledges + mix(0.022, 0.012, worn) * lumps;

            let stain = ramp(0.0, 0.9, space.fractal(5, point * 1.3, 5, 0.68) + 0.3 * scar_tone) * (1.0 - worn);
            let lichen = ramp(0.75, 0.95, space.fractal(6, point * 4.0, 4, 0.8) + 0.3 * point.y - 0.3) * (1.0 - worn);
            let tone = 1.0 + 0.13 * layers * bands + 0.1 * lumps + 0.06 * scar_tone - 0.5 * crack * (1.0 - worn);
            let color = self.color.0 * tone * Vec3::ONE.lerp(vec3(0.48, 0.46, 0.52), stain);
            // Raised, so that a rock that is put on the ground is about a quarter buried.
            let position = point + direction * relief + Vec3::Y * 0.3;
            Vertex { position, color: color.lerp(vec3(0.36, 0.36, 0.27), 0.6 * lichen), unrolled: point }
        });
        let texels = detail.steps(self.texels.map_or(512.0, |texels| texels.0));
        model(vec![skin.textured(Vec3::ONE)], Look::stone(self.seed, texels, 1.5, layers))
    }
}

/// The height and the tone, both from about −1 to 1, of the nearest of `scars`: each a direction and three numbers.
fn facet(scars: &[(Vec3, Vec3)], direction: Vec3) -> (f32, f32) {
    let (mut height, mut tone, mut total) = (0.0, 0.0, 0.0);
    let nearest = scars.iter().map(|(middle, _)| middle.dot(direction)).fold(-1.0, f32::max);
    for &(middle, numbers) in scars {
        let weight = ramp(-0.006, 0.0, middle.dot(direction) - nearest);
        height += weight * (0.5 * numbers.x + 3.0 * numbers.dot(direction - middle));
        (tone, total) = (tone + weight * numbers.y, total + weight);
    }
    (height / total, tone / total)
}
