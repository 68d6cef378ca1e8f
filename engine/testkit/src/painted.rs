//! Models with textures.

use std::io::Cursor;

use clastic_geometry::{AlphaMode, Material, TextureRef, Wrap};
use clastic_import::{ModelData, SourceImage};
use glam::{Quat, Vec2, Vec3, Vec4, vec2, vec3};
use image::{ImageFormat, Rgba, RgbaImage};

use crate::{Random, shapes};

/// A square PNG, whose texels `texel` gives from their UVs.
pub fn image(side: u32, texel: impl Fn(Vec2) -> [u8; 4]) -> SourceImage {
    let texels = RgbaImage::from_fn(side, side, |x, y| Rgba(texel((vec2(x as f32, y as f32) + 0.5) / side as f32)));
    let mut encoded = Cursor::new(Vec::new());
    texels.write_to(&mut encoded, ImageFormat::Png).expect("memory takes any PNG");
    SourceImage { name: "generated".into(), encoded: encoded.into_inner() }
}

/// Names image number `texture`, clamped at its edges.
pub fn map(texture: u32) -> Option<TextureRef> {
    Some(TextureRef { texture, wrap: [Wrap::Clamp; 2], ..TextureRef::default() })
}

/// A square of `side` in the XY plane that faces +Z, with its images upright.
pub fn card(side: f32, material: Material, images: Vec<SourceImage>) -> ModelData {
    let mut mesh = shapes::sheet(2, 2, |uv| vec3(uv.x - 0.5, 0.5 - uv.y, 0.0) * side);
    mesh.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    ModelData { materials: vec![material], images, ..mesh.into() }
}

/// Whether a point of a leaf's card is on the leaf: a lobed oval that fills about a third of it.
pub fn on_leaf(uv: Vec2) -> bool {
    let along = (uv.y * std::f32::consts::PI).sin();
    (uv.x - 0.5).abs() < 0.27 * along * (1.0 + 0.3 * (uv.y * 28.0).sin())
}

/// A trunk 3 m high in a ball of 1.5 m radius, of `leaves` cards of two triangles that alpha cuts out.
pub fn tree(leaves: u32, leaf_side: f32, seed: u64) -> ModelData {
    let mut random = Random(seed);
    let leaf = |_| {
        let center = random.in_cube().normalize() * 1.5 * random.fraction().cbrt() + Vec3::Y * 3.0;
        let turn = Quat::from_scaled_axis(random.in_cube() * 3.0);
        shapes::sheet(1, 1, |uv| center + turn * (uv - 0.5).extend(0.0) * leaf_side)
    };
    let crown = shapes::join((0..leaves).map(leaf), |_| 0);
    let trunk = shapes::sheet(12, 8, |uv| {
        let (sin, cos) = (uv.x.fract() * std::f32::consts::TAU).sin_cos();
        vec3(sin, 0.0, cos) * (0.16 - 0.1 * uv.y) + Vec3::Y * 3.0 * uv.y
    });
    let foliage = Material {
        base_color: Vec4::ONE,
        base_color_texture: map(0),
        alpha: AlphaMode::Mask(0.5),
        double_sided: true,
        ..Material::default()
    };
    let bark = Material { base_color: Vec4::new(0.16, 0.1, 0.06, 1.0), ..Material::default() };
    let texel = |uv: Vec2| if on_leaf(uv) { [70 + (uv.y * 50.0) as u8, 135, 50, 255] } else { [0; 4] };
    ModelData {
        materials: vec![foliage, bark],
        images: vec![image(128, texel)],
        ..shapes::join([crown, trunk], |part| part).into()
    }
}
