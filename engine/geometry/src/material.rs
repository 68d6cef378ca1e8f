//! Materials and textures.

use clastic_layout::{CLASS_BLENDED, CLASS_DOUBLE_SIDED, CLASS_MASKED};
use glam::{Vec3, Vec4};

use crate::error::{FormatError, check};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextureRef {
    /// Indexes the model's textures.
    pub texture: u32,
    /// 0 or 1.
    pub uv_set: u32,
    /// Along U and along V.
    pub wrap: [Wrap; 2],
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
    /// Light that the surface gives off.
    pub emissive: Vec3,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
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
        }
    }
}

impl Material {
    /// What a rasteriser must know of the material, as `CLASS_` bits. A cluster never mixes classes.
    pub fn class(&self) -> u8 {
        let alpha = match self.alpha {
            AlphaMode::Opaque => 0,
            AlphaMode::Mask(_) => CLASS_MASKED,
            AlphaMode::Blend => CLASS_BLENDED,
        };
        (alpha | if self.double_sided { CLASS_DOUBLE_SIDED } else { 0 }) as u8
    }
}

/// An sRGB image with all its mip levels, four bytes a texel.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// Width and height of the largest level.
    pub size: [u32; 2],
    pub(crate) compressed: Vec<u8>,
}

impl Texture {
    /// The longest side allowed.
    pub const MAX_SIDE: u32 = 16384;

    /// Takes the texels of every level of [`Self::level_sizes`], one level after another.
    pub fn new(size: [u32; 2], texels: &[u8]) -> Self {
        Self { size, compressed: crate::page::compress(texels) }
    }

    /// The size of each mip level, from `size` down to one texel.
    pub fn level_sizes(size: [u32; 2]) -> impl Iterator<Item = [u32; 2]> {
        (0..=size[0].max(size[1]).ilog2()).map(move |level| size.map(|side| (side >> level).max(1)))
    }

    /// The size of [`Self::texels`].
    pub fn bytes(&self) -> usize {
        Self::level_sizes(self.size).map(|[width, height]| 4 * width as usize * height as usize).sum()
    }

    /// What was given to [`Self::new`].
    pub fn texels(&self) -> Result<Vec<u8>, FormatError> {
        let texels = zstd::bulk::decompress(&self.compressed, self.bytes()).unwrap_or_default();
        check(texels.len() == self.bytes(), "a texture does not have its stated size")?;
        Ok(texels)
    }
}
