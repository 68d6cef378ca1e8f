//! MTL materials as metallic-roughness ones. Where the format leaves room, this reads them as Blender writes them.

use clastic_geometry::{AlphaMode, Material, TextureRef};
use glam::{Vec2, Vec3};
use image::RgbaImage;

use super::Library;
use crate::error::Result;
use crate::gallery::{Gallery, combine, paint};

/// MTL gives a height map no unit. White is this share of the image's width above black.
const BUMP_HEIGHT: f32 = 0.01;

/// `None`, with a warning, if there is no such material.
pub(super) fn convert(library: &Library, name: &str, gallery: &mut Gallery) -> Result<Option<Material>> {
    let Some(entry) = library.entries.get(name) else {
        let expected = !library.entries.is_empty() || library.warnings.is_empty();
        gallery
            .warnings
            .extend(expected.then(|| format!("no MTL file defines the material \"{name:.60}\"; it is grey")));
        return Ok(None);
    };
    let scalar = |key| entry.values.get(key).map(|value| value.x);
    let mut map = |keys: &[&str]| {
        let Some(map) = keys.iter().find_map(|key| entry.maps.get(key)) else { return Ok(None) };
        let texture = gallery.add_file(&map.path)?;
        Result::Ok(Some(TextureRef { texture, ..map.texture }))
    };
    let (color, opacity, emissive) = (map(&["map_kd"])?, map(&["map_d"])?, map(&["map_ke"])?);
    let (rough, metal) = (map(&["map_pr"])?, map(&["map_pm"])?);
    let (normal, bump) = (map(&["norm", "map_norm"])?, map(&["bump", "map_bump"])?);

    // Exporters disagree on which end of `d` and `Tr` is opaque, and none means to write an invisible material.
    let alpha =
        scalar("d").or(scalar("tr").map(|clear| 1.0 - clear)).filter(|&alpha| alpha > 0.0).unwrap_or(1.0).min(1.0);
    // A map replaces its colour: beside one, exporters write anything from black to white.
    let tint =
        |key, map: Option<TextureRef>, default| map.map_or(*entry.values.get(key).unwrap_or(&default), |_| Vec3::ONE);
    let from_exponent = scalar("ns").map(|exponent| 1.0 - (exponent / 1000.0).clamp(0.0, 1.0).sqrt());
    let mut material = Material {
        base_color: tint("kd", color, Vec3::splat(0.8)).saturate().extend(alpha),
        base_color_texture: color,
        metallic: scalar("pm").unwrap_or(0.0).clamp(0.0, 1.0),
        roughness: scalar("pr").or(from_exponent).unwrap_or(Material::default().roughness).clamp(0.0, 1.0),
        emissive: tint("ke", emissive, Vec3::ZERO).max(Vec3::ZERO),
        emissive_texture: emissive,
        alpha: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
        normal_texture: normal,
        normal_scale: ["norm", "map_norm", "bump", "map_bump"]
            .iter()
            .find_map(|key| entry.maps.get(key))
            .map_or(1.0, |map| map.bump_scale),
        clearcoat: scalar("pc").unwrap_or(0.0).clamp(0.0, 1.0),
        clearcoat_roughness: scalar("pcr").unwrap_or(0.0).clamp(0.0, 1.0),
        ..Material::default()
    };

    if opacity.is_some()
        && let Some(merged) = derive(gallery, "colour and opacity", [color, opacity], merge_opacity)?
    {
        // Such a map is nearly always a cut-out, which is seen from both sides.
        (material.base_color_texture, material.double_sided) = (Some(merged), true);
        material.alpha = if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Mask(0.5) };
    }
    let pack = |images| Some(combine(images, |rough, metal| [255, rough[1], metal[2], 255]));
    if let Some(packed) = derive(gallery, "roughness and metalness", [rough, metal], pack)? {
        material.metallic_roughness_texture = Some(packed);
        material.roughness = rough.map_or(material.roughness, |_| 1.0);
        material.metallic = metal.map_or(material.metallic, |_| 1.0);
    }
    if normal.is_none() {
        material.normal_texture = derive(gallery, "normals", [bump], |[image]| normals_of_heights(&image?))?;
    }
    Ok(Some(material))
}

/// [`Gallery::derive`], sampled as the first of `maps` is.
fn derive<const N: usize>(
    gallery: &mut Gallery,
    recipe: &str,
    maps: [Option<TextureRef>; N],
    make: impl FnOnce([Option<RgbaImage>; N]) -> Option<RgbaImage>,
) -> Result<Option<TextureRef>> {
    let Some(&first) = maps.iter().flatten().next() else { return Ok(None) };
    let texture = gallery.derive(recipe, maps.map(|map| map.map(|map| map.texture)), make)?;
    Ok(texture.map(|texture| TextureRef { texture, ..first }))
}

/// Opacity is the second image's alpha if it has any, and otherwise its brightness unless it is the first again.
fn merge_opacity(images: [Option<RgbaImage>; 2]) -> Option<RgbaImage> {
    let has_alpha = images[1].as_ref()?.pixels().any(|texel| texel[3] < 255);
    (images[0] != images[1])
        .then(|| combine(images, |[r, g, b, _], opacity| [r, g, b, opacity[if has_alpha { 3 } else { 1 }]]))
}

/// `None` unless the image is grey: Blender names a normal map with the statement that is meant for heights.
fn normals_of_heights(image: &RgbaImage) -> Option<RgbaImage> {
    let colored =
        image.pixels().filter(|texel| texel[2].abs_diff(texel[0]).max(texel[2].abs_diff(texel[1])) > 32).count();
    let (width, height) = image.dimensions();
    (2 * colored < image.pixels().len()).then(|| {
        paint([width, height], |x, y| {
            let at = |x: u32, y: u32| f32::from(image.get_pixel(x % width, y % height)[1]) / 255.0;
            // Y points up the image.
            let fall = Vec2::new(at(x + width - 1, y) - at(x + 1, y), at(x, y + 1) - at(x, y + height - 1));
            let normal = (fall / 2.0 * BUMP_HEIGHT * width as f32).extend(1.0).normalize();
            (normal * 127.5 + 128.0).as_u8vec3().extend(255).to_array()
        })
    })
}
