//! Materials and the images that they use.

use std::collections::BTreeMap;

use clastic_geometry::{AlphaMode, Material, TextureRef, Wrap};
use glam::{Affine2, Vec2, Vec3, Vec4};

use super::accessor::Buffers;
use super::schema::{self, Document, TextureInfo};
use super::{decode_data_uri, item, path, specular};
use crate::error::{Result, ensure};
use crate::gallery::Gallery;
use crate::limits;

const NEAREST: u32 = 9728;

/// The document's materials, then those for primitives that have none.
#[derive(Default)]
pub(super) struct Materials {
    pub list: Vec<Material>,
    pub gallery: Gallery,
    /// For each of the document's materials, the `TEXCOORD_n` that become the mesh's two UV sets.
    uv_sets: Vec<[u32; 2]>,
    /// The gallery's index of each of the document's images.
    slots: BTreeMap<usize, u32>,
}

impl schema::Material {
    /// The specular-glossiness values, where there are no metallic-roughness ones to prefer.
    fn specular_glossiness(&self) -> Option<&schema::SpecularGlossiness> {
        self.extensions.specular_glossiness.as_deref().filter(|_| self.pbr_metallic_roughness.is_none())
    }

    /// In the order of [`Material::textures`], with diffuse and specular-glossiness standing in for the first two.
    fn textures(&self) -> [Option<&TextureInfo>; 5] {
        let [color, surface] = match (&self.pbr_metallic_roughness, self.specular_glossiness()) {
            (Some(pbr), _) => [&pbr.base_color_texture, &pbr.metallic_roughness_texture],
            (_, Some(old)) => [&old.diffuse_texture, &old.specular_glossiness_texture],
            _ => [&None; 2],
        };
        [color, surface, &self.normal_texture, &self.occlusion_texture, &self.emissive_texture].map(Option::as_deref)
    }
}

impl schema::Texture {
    /// The plain image if there is one: the others are lossy copies of it.
    fn image(&self) -> Option<usize> {
        self.source
            .or_else(|| [&self.extensions.webp, &self.extensions.basisu].into_iter().flatten().find_map(|e| e.source))
    }
}

/// The images that materials show, some more than once.
pub(super) fn used_images(document: &Document) -> impl Iterator<Item = &schema::Image> {
    let textures = document.materials.iter().flat_map(schema::Material::textures).flatten();
    textures.filter_map(|info| document.images.get(document.textures.get(info.index)?.image()?))
}

pub(super) fn read(buffers: &Buffers, gallery: Gallery) -> Result<Materials> {
    let (document, mut materials) = (buffers.document, Materials { gallery, ..Materials::default() });
    ensure!(document.materials.len() <= limits::MATERIALS, "the model has more than {} materials", limits::MATERIALS);
    for (index, source) in document.materials.iter().enumerate() {
        materials.add(buffers, source).map_err(|error| error.within(format_args!("material {index}")))?;
    }
    materials.list.push(Material::default());
    let painted = |p: &schema::Primitive| p.material.is_none() && p.attributes.contains_key("COLOR_0");
    if document.meshes.iter().flat_map(|mesh| &mesh.primitives).any(painted) {
        materials.list.push(Material { base_color: Vec4::ONE, ..Material::default() });
    }
    Ok(materials)
}

impl Materials {
    /// A primitive's material, and the `TEXCOORD_n` of its two UV sets.
    pub fn of(&self, primitive: &schema::Primitive) -> Result<(u32, [u32; 2])> {
        Ok(match primitive.material {
            Some(index) => (index as u32, *item(&self.uv_sets, index, "material")?),
            None => (self.uv_sets.len() as u32 + u32::from(primitive.attributes.contains_key("COLOR_0")), [0, 1]),
        })
    }

    fn add(&mut self, buffers: &Buffers, source: &schema::Material) -> Result<()> {
        let (extensions, no_pbr) = (&source.extensions, schema::Pbr::default());
        let pbr = source.pbr_metallic_roughness.as_ref().unwrap_or(&no_pbr);
        let strength = extensions.emissive_strength.as_ref().and_then(|e| e.emissive_strength).unwrap_or(1.0);
        let mut material = Material {
            base_color: pbr.base_color_factor.map_or(Vec4::ONE, Vec4::from),
            metallic: pbr.metallic_factor.unwrap_or(1.0),
            roughness: pbr.roughness_factor.unwrap_or(1.0),
            emissive: Vec3::from(source.emissive_factor) * strength,
            alpha: match source.alpha_mode.as_str() {
                "MASK" => AlphaMode::Mask(source.alpha_cutoff.unwrap_or(0.5)),
                "BLEND" => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            double_sided: source.double_sided,
            normal_scale: source.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
            occlusion_strength: source.occlusion_texture.as_ref().and_then(|info| info.strength).unwrap_or(1.0),
            unlit: extensions.unlit.is_some(),
            clearcoat: extensions.clearcoat.as_ref().map_or(0.0, |coat| coat.clearcoat_factor),
            clearcoat_roughness: extensions.clearcoat.as_ref().map_or(0.0, |coat| coat.clearcoat_roughness_factor),
            transmission: extensions.transmission.as_ref().map_or(0.0, |glass| glass.transmission_factor),
            ..Material::default()
        };
        for (texture, info) in material.textures_mut().into_iter().zip(source.textures()) {
            *texture = info.map(|info| self.texture(buffers, info)).transpose()?.flatten();
        }
        self.choose_uv_sets(&mut material);
        if let Some(old) = source.specular_glossiness() {
            let maps = [material.base_color_texture, material.metallic_roughness_texture.take()];
            specular::convert(old, maps, &mut self.gallery, &mut material)?;
        }
        self.list.push(material);
        Ok(())
    }

    /// A mesh has two UV sets. They are the first two that the material uses, whatever their numbers in the file.
    fn choose_uv_sets(&mut self, material: &mut Material) {
        let used: Vec<u32> = material.textures().iter().flatten().map(|texture| texture.uv_set).collect();
        let sets = match used.iter().all(|&set| set < 2) {
            true => [0, 1],
            false => [used[0], used.iter().copied().find(|&set| set != used[0]).unwrap_or(u32::MAX)],
        };
        if used.iter().any(|set| !sets.contains(set)) {
            self.gallery.warnings.push(format!("material {}: textures on a third UV set are ignored", self.list.len()));
        }
        for slot in material.textures_mut() {
            *slot = slot.and_then(|texture| {
                Some(TextureRef { uv_set: sets.iter().position(|&set| set == texture.uv_set)? as u32, ..texture })
            });
        }
        self.uv_sets.push(sets);
    }

    /// `None` for a texture without an image.
    fn texture(&mut self, buffers: &Buffers, info: &TextureInfo) -> Result<Option<TextureRef>> {
        let document = buffers.document;
        let texture = item(&document.textures, info.index, "texture")?;
        let Some(image) = texture.image() else {
            self.gallery
                .warnings
                .push(format!("texture {} has no image that Clastic reads, and is ignored", info.index));
            return Ok(None);
        };
        let sampler = texture.sampler.map(|sampler| item(&document.samplers, sampler, "sampler")).transpose()?;
        let wrap = sampler.map_or([0; 2], |sampler| [sampler.wrap_s, sampler.wrap_t]).map(|mode| match mode {
            33071 => Wrap::Clamp,
            33648 => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        let moved = info.extensions.transform.as_ref();
        Ok(Some(TextureRef {
            texture: self.image(buffers, image)?,
            uv_set: moved.and_then(|moved| moved.tex_coord).unwrap_or(info.tex_coord),
            wrap,
            nearest: sampler.is_some_and(|sampler| sampler.mag_filter == NEAREST),
            // The rotation is counter-clockwise in a space whose V points down.
            transform: moved.map_or(Affine2::IDENTITY, |moved| {
                let scale = moved.scale.map_or(Vec2::ONE, Vec2::from);
                Affine2::from_scale_angle_translation(scale, -moved.rotation, moved.offset.into())
            }),
        }))
    }

    fn image(&mut self, buffers: &Buffers, index: usize) -> Result<u32> {
        if let Some(&slot) = self.slots.get(&index) {
            return Ok(slot);
        }
        let image = item(&buffers.document.images, index, "image")?;
        let embedded = |warnings: &mut Vec<String>| match (&image.uri, image.buffer_view) {
            (Some(uri), _) => {
                Ok(decode_data_uri(uri).map_err(|error| warnings.push(error.to_string())).unwrap_or_default())
            }
            (_, Some(view)) => {
                let bytes = buffers.view(view)?;
                buffers.reserve(bytes.len()).map(|()| bytes.to_vec())
            }
            _ => Ok(Vec::new()),
        };
        let slot = match image.uri.as_deref().and_then(path) {
            Some(file) => self.gallery.add_file(&file)?,
            None => self.gallery.add(&format!("#{index}"), embedded)?,
        };
        self.slots.insert(index, slot);
        Ok(slot)
    }
}
