//! `KHR_materials_pbrSpecularGlossiness` as metallic-roughness.

use clastic_geometry::{Material, TextureRef, linear_from_srgb, srgb_from_linear};
use glam::{U8Vec4, Vec3, Vec4};

use super::schema::SpecularGlossiness;
use crate::error::Result;
use crate::gallery::{Gallery, combine};

/// What every dielectric reflects head on.
const DIELECTRIC: f32 = 0.04;

/// The base colour and metalness that reflect about the same light: the root of a quadratic in metalness.
fn solve(diffuse: Vec4, specular: Vec3) -> (Vec4, f32) {
    let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
    let matte = diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
    let (b, c) = (brightness(matte) + brightness(specular) - 2.0 * DIELECTRIC, DIELECTRIC - brightness(specular));
    let root = ((b * b - 4.0 * DIELECTRIC * c).max(0.0).sqrt() - b) / (2.0 * DIELECTRIC);
    let metallic = if c < 0.0 { root.clamp(0.0, 1.0) } else { 0.0 };
    let as_dielectric = matte / (1.0 - metallic).max(1e-4);
    let as_metal = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-4);
    (as_dielectric.lerp(as_metal, metallic * metallic).saturate().extend(diffuse.w), metallic)
}

/// Sets the base colour, metalness and roughness of `material`, given the diffuse and specular-glossiness textures.
pub(super) fn convert(
    source: &SpecularGlossiness,
    [diffuse_map, specular_map]: [Option<TextureRef>; 2],
    gallery: &mut Gallery,
    material: &mut Material,
) -> Result<()> {
    let diffuse = source.diffuse_factor.map_or(Vec4::ONE, Vec4::from);
    let specular = source.specular_factor.map_or(Vec3::ONE, Vec3::from);
    let glossiness = source.glossiness_factor.unwrap_or(1.0);
    (material.base_color, material.metallic) = solve(diffuse, specular);
    (material.roughness, material.base_color_texture) = (1.0 - glossiness, diffuse_map);
    let Some(specular_map) = specular_map else { return Ok(()) };

    let table: [f32; 256] = std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0));
    let linear = |texel: [u8; 4]| {
        Vec3::from([0, 1, 2].map(|k| table[usize::from(texel[k])])).extend(f32::from(texel[3]) / 255.0)
    };
    let solved = |d, s| solve(diffuse * linear(d), specular * linear(s).truncate());
    let bytes = |value: Vec4| U8Vec4::to_array(&(value * 255.0 + 0.5).as_u8vec4());
    let sources = [diffuse_map.map(|map| map.texture), Some(specular_map.texture)];
    let factors = format!("{diffuse} {specular} {glossiness}");
    let color = gallery.derive(&format!("base colour {factors}"), sources, |images| {
        Some(combine(images, |d, s| {
            let (color, _) = solved(d, s);
            bytes(color.truncate().map(srgb_from_linear).extend(color.w))
        }))
    })?;
    let surface = gallery.derive(&format!("metalness {factors}"), sources, |images| {
        Some(combine(images, |d, s| bytes(Vec4::new(1.0, 1.0 - glossiness * linear(s).w, solved(d, s).1, 1.0))))
    })?;
    if let Some((color, surface)) = color.zip(surface) {
        (material.base_color, material.metallic, material.roughness) = (Vec4::ONE, 1.0, 1.0);
        material.base_color_texture = Some(TextureRef { texture: color, ..diffuse_map.unwrap_or(specular_map) });
        material.metallic_roughness_texture = Some(TextureRef { texture: surface, ..specular_map });
    } else {
        (material.base_color, material.metallic) = (diffuse, 0.0);
    }
    Ok(())
}
