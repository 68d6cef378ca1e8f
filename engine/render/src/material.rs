//! Materials as shaders read them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clastic_geometry::{self as geometry, AlphaMode, TextureRef};
use clastic_gpu::{Buffer, Commands, Device, Image, Memory, sampler_index};
use clastic_layout::*;

use crate::error::Result;
use crate::{GpuModel, RenderError};

/// A blended surface is not even drawn where its alpha rounds to nothing.
const LEAST_ALPHA: f32 = 0.5 / 255.0;

/// A material that can replace those of any model.
pub struct GpuMaterial {
    pub(crate) class_bits: u32,
    value: Material,
    buffer: Buffer,
    pub(crate) textures: Option<Arc<GpuModel>>,
    uploaded: AtomicBool,
}

impl GpuMaterial {
    /// The textures that `material` names are those of the model `textures`.
    pub fn new(device: &Arc<Device>, material: &geometry::Material, textures: Option<&Arc<GpuModel>>) -> Result<Self> {
        let images = textures.map_or(&[][..], |model| &model.images);
        let count = images.len();
        if material.textures().iter().flatten().any(|map| map.texture as usize >= count || map.uv_set > 1) {
            return Err(RenderError::Invalid(format!(
                "the material names a texture or a UV set that is not among the {count} given"
            )));
        }
        Ok(Self {
            class_bits: material.class().into(),
            value: for_gpu(material, images),
            buffer: Buffer::new(device, "a material", size_of::<Material>() as u64, Memory::Device)?,
            textures: textures.cloned(),
            uploaded: AtomicBool::new(false),
        })
    }

    pub(crate) fn pointer(&self) -> Ptr<Material> {
        Ptr::new(self.buffer.address())
    }

    pub(crate) fn is_uploaded(&self) -> bool {
        self.uploaded.load(Relaxed)
    }

    /// Records the upload, unless an earlier frame has.
    pub(crate) fn upload(&self, commands: &mut Commands) {
        if !self.uploaded.swap(true, Relaxed) {
            self.textures.iter().for_each(|model| model.upload(commands));
            commands.update(&self.buffer, 0, &[self.value]);
        }
    }
}

/// For each `CLASS_` bit, how many things have it.
#[derive(Default)]
pub(crate) struct Classes([u32; 3]);

impl Classes {
    pub fn add(&mut self, bits: u32) {
        self.0.iter_mut().zip(0..).for_each(|(count, bit)| *count += bits >> bit & 1);
    }

    pub fn remove(&mut self, bits: u32) {
        self.0.iter_mut().zip(0..).for_each(|(count, bit)| *count -= bits >> bit & 1);
    }

    pub fn has(&self, bit: u32) -> bool {
        self.0[bit.ilog2() as usize] > 0
    }
}

pub(crate) fn for_gpu(material: &geometry::Material, images: &[Image]) -> Material {
    let map = |used: TextureRef| Map {
        transform: [used.transform.x_axis, used.transform.y_axis, used.transform.translation],
        image: images[used.texture as usize].index(),
        sampling: 2 * sampler_index(used.wrap.map(|wrap| wrap as u32), used.nearest) + used.uv_set,
    };
    let maps = material.textures();
    let present: u32 = maps.iter().zip(0..).map(|(used, bit)| u32::from(used.is_some()) << bit).sum();
    let (alpha_cutoff, blends) = match material.alpha {
        AlphaMode::Opaque => (0.0, 0),
        AlphaMode::Mask(cutoff) => (cutoff, 0),
        AlphaMode::Blend => (LEAST_ALPHA, MATERIAL_BLENDS),
    };
    let share = |factor: f32| factor.clamp(0.0, 1.0);
    Material {
        base_color: material.base_color,
        emissive: material.emissive,
        flags: present | blends | if material.unlit { MATERIAL_UNLIT } else { 0 },
        metallic: share(material.metallic),
        roughness: share(material.roughness),
        clearcoat: share(material.clearcoat),
        clearcoat_roughness: share(material.clearcoat_roughness),
        transmission: share(material.transmission),
        normal_scale: material.normal_scale,
        occlusion_strength: share(material.occlusion_strength),
        alpha_cutoff,
        maps: maps.map(|used| used.map(map).unwrap_or_default()),
    }
}
