//! Materials.

use clastic_layout::{CLASS_BLENDED, CLASS_DOUBLE_SIDED, CLASS_MASKED};
use glam::{Affine2, Vec3, Vec4};

/// What alpha means, as in glTF.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// The surface exists where alpha is at least this.
    Mask(f32),
    /// Opacity.
    Blend,
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// Its last texel.
    Clamp,
}

impl Wrap {
    /// Every mode, in the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Repeat, Self::Mirror, Self::Clamp];
}

/// A material's use of a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextureRef {
    /// Indexes the model's textures.
    pub texture: u32,
    /// 0 or 1.
    pub uv_set: u32,
    /// Along U and along V.
    pub wrap: [Wrap; 2],
    /// Whether magnified texels stay square.
    pub nearest: bool,
    /// Maps the mesh's UVs to the texture's.
    pub transform: Affine2,
}

/// A glTF metallic-roughness material. Colours are linear.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// Multiplies the texture and the vertex colours.
    pub base_color: Vec4,
    /// An sRGB texture.
    pub base_color_texture: Option<TextureRef>,
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// Light that the surface gives off. It may exceed 1.
    pub emissive: Vec3,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Green multiplies `roughness`, and blue `metallic`.
    pub metallic_roughness_texture: Option<TextureRef>,
    /// Red and green are X and Y in tangent space, with Y pointing up the image. Z follows from them.
    pub normal_texture: Option<TextureRef>,
    /// Red is the share of ambient light that arrives.
    pub occlusion_texture: Option<TextureRef>,
    /// An sRGB texture that multiplies `emissive`.
    pub emissive_texture: Option<TextureRef>,
    /// Multiplies X and Y of the normal map.
    pub normal_scale: f32,
    /// How much the occlusion map counts, from 0 to 1.
    pub occlusion_strength: f32,
    /// Whether the base colour is shown as it is, without lighting.
    pub unlit: bool,
    /// The strength of a clear layer on top, from 0 to 1.
    pub clearcoat: f32,
    /// That layer's roughness, from 0 to 1.
    pub clearcoat_roughness: f32,
    /// The share of light that passes through the surface, from 0 to 1.
    pub transmission: f32,
}

impl Default for Material {
    /// Matte grey.
    fn default() -> Self {
        Self {
            base_color: Vec4::new(0.35, 0.35, 0.35, 1.0),
            base_color_texture: None,
            metallic: 0.0,
            roughness: 0.8,
            emissive: Vec3::ZERO,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            metallic_roughness_texture: None,
            normal_texture: None,
            occlusion_texture: None,
            emissive_texture: None,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            unlit: false,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            transmission: 0.0,
        }
    }
}

impl Material {
    /// Base colour, metallic-roughness, normal, occlusion and emissive.
    pub fn textures(&self) -> [Option<TextureRef>; 5] {
        [
            self.base_color_texture,
            self.metallic_roughness_texture,
            self.normal_texture,
            self.occlusion_texture,
            self.emissive_texture,
        ]
    }

    /// The fields behind [`Self::textures`].
    pub fn textures_mut(&mut self) -> [&mut Option<TextureRef>; 5] {
        [
            &mut self.base_color_texture,
            &mut self.metallic_roughness_texture,
            &mut self.normal_texture,
            &mut self.occlusion_texture,
            &mut self.emissive_texture,
        ]
    }

    /// Whether every number in it is finite.
    pub fn is_finite(&self) -> bool {
        let cutoff = if let AlphaMode::Mask(cutoff) = self.alpha { cutoff } else { 0.0 };
        let layers =
            [self.normal_scale, self.occlusion_strength, self.clearcoat, self.clearcoat_roughness, self.transmission];
        [self.metallic, self.roughness, cutoff].into_iter().chain(layers).all(f32::is_finite)
            && self.base_color.is_finite()
            && self.emissive.is_finite()
            && self.textures().iter().flatten().all(|texture| texture.transform.is_finite())
    }

    /// What a rasteriser must know of the material, as `CLASS_` bits. A cluster never mixes classes.
    pub fn class(&self) -> u8 {
        let alpha = match self.alpha {
            _ if self.transmission > 0.0 => CLASS_BLENDED,
            AlphaMode::Opaque => 0,
            AlphaMode::Mask(_) => CLASS_MASKED,
            AlphaMode::Blend => CLASS_BLENDED,
        };
        (alpha | if self.double_sided { CLASS_DOUBLE_SIDED } else { 0 }) as u8
    }
}
