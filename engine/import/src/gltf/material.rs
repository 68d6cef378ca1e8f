//! Materials and the images that they use.

use std::collections::{BTreeMap, BTreeSet};

use clastic_geometry::{AlphaMode, Material, TextureRef, Wrap};

use super::accessor::Buffers;
use super::item;
use super::schema::{self, Document};
use crate::SourceImage;
use crate::error::{Result, invalid};

/// The document's index of each image that we show, in ascending order.
pub(super) fn used_images(document: &Document) -> impl Iterator<Item = usize> {
    let textures = document.materials.iter().filter_map(|m| m.pbr_metallic_roughness.base_color_texture.as_ref());
    textures.filter_map(|info| document.textures.get(info.index)?.source).collect::<BTreeSet<_>>().into_iter()
}

/// The document's materials, then the default one. `fetched` holds the images that have URIs.
pub(super) fn read(
    buffers: &Buffers,
    fetched: &mut BTreeMap<usize, Vec<u8>>,
) -> Result<(Vec<Material>, Vec<SourceImage>)> {
    let document = buffers.document;
    let used: Vec<usize> = used_images(document).collect();
    let images = used.iter().map(|index| {
        let image = item(&document.images, *index, "image")?;
        let name = image.uri.clone().filter(|uri| !uri.starts_with("data:")).unwrap_or_else(|| index.to_string());
        let encoded = match image.buffer_view {
            Some(view) => buffers.view(view)?.to_vec(),
            None => fetched.remove(index).unwrap_or_default(),
        };
        Ok(SourceImage { name, encoded })
    });
    let materials = document.materials.iter().map(|material| convert(document, material, &used));
    Ok((materials.chain([Ok(Material::default())]).collect::<Result<_>>()?, images.collect::<Result<_>>()?))
}

fn convert(document: &Document, material: &schema::Material, used_images: &[usize]) -> Result<Material> {
    let pbr = &material.pbr_metallic_roughness;
    let mut base_color_texture = None;
    if let Some(info) = &pbr.base_color_texture {
        let texture = item(&document.textures, info.index, "texture")?;
        let sampler = texture.sampler.map(|sampler| item(&document.samplers, sampler, "sampler")).transpose()?;
        let wrap = sampler.map_or([0; 2], |sampler| [sampler.wrap_s, sampler.wrap_t]).map(|mode| match mode {
            33071 => Wrap::Clamp,
            33648 => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        if info.tex_coord > 1 {
            return Err(invalid!(
                "a base-colour texture uses UV set {}, and only sets 0 and 1 are read",
                info.tex_coord
            ));
        }
        let slot = texture.source.and_then(|image| used_images.binary_search(&image).ok());
        base_color_texture =
            slot.map(|slot| TextureRef { texture: slot as u32, uv_set: info.tex_coord, wrap, ..TextureRef::default() });
    }
    // A factor that scales a map we ignore would make the whole surface metal, or make all of it glow.
    let metallic = if pbr.metallic_roughness_texture.is_some() { 0.0 } else { pbr.metallic_factor.unwrap_or(1.0) };
    let emissive = if material.emissive_texture.is_some() { [0.0; 3] } else { material.emissive_factor };
    Ok(Material {
        base_color: pbr.base_color_factor.unwrap_or([1.0; 4]).into(),
        base_color_texture,
        metallic,
        roughness: pbr.roughness_factor.unwrap_or(1.0),
        emissive: emissive.into(),
        alpha: match material.alpha_mode.as_str() {
            "MASK" => AlphaMode::Mask(material.alpha_cutoff.unwrap_or(0.5)),
            "BLEND" => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: material.double_sided,
        ..Material::default()
    })
}
