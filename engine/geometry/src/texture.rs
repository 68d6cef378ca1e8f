//! Textures, in the forms that a GPU samples.

use block_compression::CompressionVariant;
use block_compression::decode::{decode_block_bc7, decompress_blocks_as_rgba8};
use rayon::prelude::*;

use crate::blob::Blob;
use crate::error::{FormatError, check};

/// How texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureFormat {
    /// Uncompressed colour: sRGB with linear alpha.
    Rgba8Srgb,
    /// Colour: sRGB with linear alpha.
    Bc7Srgb,
    /// Linear data, such as roughness.
    Bc7,
    /// The X and Y of a normal map, unsigned.
    Bc5,
}

impl TextureFormat {
    /// Every format, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Rgba8Srgb, Self::Bc7Srgb, Self::Bc7, Self::Bc5];

    /// Whether red, green and blue are sRGB-encoded.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Rgba8Srgb | Self::Bc7Srgb)
    }

    /// The bytes that an image of `size` takes, in whole blocks.
    pub fn bytes(self, size: [u32; 2]) -> usize {
        let [width, height] = size.map(|side| side as usize);
        if self == Self::Rgba8Srgb { 4 * width * height } else { 16 * width.div_ceil(4) * height.div_ceil(4) }
    }
}

/// An image with all its mip levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// Width and height of the largest level.
    pub size: [u32; 2],
    /// The same for every level.
    pub format: TextureFormat,
    /// One Zstandard frame for each level, largest first.
    pub(crate) levels: Vec<Blob>,
}

impl Texture {
    /// The longest side allowed.
    pub const MAX_SIDE: u32 = 16384;

    /// The levels up to this side are loaded before any other.
    pub const SMALLEST_SIDE: u32 = 64;

    /// An [`TextureFormat::Rgba8Srgb`] texture from the texels of every level of [`Self::level_sizes`], end to end.
    pub fn new(size: [u32; 2], mut texels: &[u8]) -> Self {
        let format = TextureFormat::Rgba8Srgb;
        let levels = Self::level_sizes(size).map(|size| texels.split_off(..format.bytes(size)).unwrap_or_default());
        Self::from_levels(size, format, &levels.collect::<Vec<_>>())
    }

    /// Takes what [`Self::level`] is to give for each level of [`Self::level_sizes`].
    pub fn from_levels(size: [u32; 2], format: TextureFormat, levels: &[impl AsRef<[u8]> + Sync]) -> Self {
        puffin::profile_function!();
        Self {
            size,
            format,
            levels: levels.par_iter().map(|level| crate::page::compress(level.as_ref()).into()).collect(),
        }
    }

    /// The size of each mip level, from `size` down to one texel.
    pub fn level_sizes(size: [u32; 2]) -> impl Iterator<Item = [u32; 2]> {
        (0..=size[0].max(size[1]).max(1).ilog2()).map(move |level| size.map(|side| (side >> level).max(1)))
    }

    /// The largest level with no side longer than `side`.
    pub fn first_level(&self, side: u32) -> usize {
        Self::level_sizes(self.size).take_while(|size| size[0].max(size[1]) > side).count()
    }

    /// The number of mip levels.
    pub fn level_count(&self) -> usize {
        Self::level_sizes(self.size).count()
    }

    /// The length of [`Self::level`]; 0 beyond the last level.
    pub fn level_bytes(&self, level: usize) -> usize {
        Self::level_sizes(self.size).nth(level).map_or(0, |size| self.format.bytes(size))
    }

    /// One level as `vkCmdCopyBufferToImage` takes it: rows of texels, or of whole 4 × 4 blocks, from the top.
    pub fn level(&self, level: usize) -> Result<Vec<u8>, FormatError> {
        let frame = self.levels.get(level).ok_or(FormatError::Damaged("a texture lacks a level"))?;
        decompress(&frame.bytes()?, self.level_bytes(level))
    }

    /// One level at four bytes a texel. [`TextureFormat::Bc5`] gets its Z rebuilt into blue, and is opaque.
    pub fn rgba(&self, level: usize) -> Result<Vec<u8>, FormatError> {
        let blocks = self.level(level)?;
        if self.format == TextureFormat::Rgba8Srgb {
            return Ok(blocks);
        }
        let [width, height] = self.size.map(|side| (side as usize >> level).max(1));
        let mut texels = vec![[0; 4]; width * height];
        texels.par_chunks_mut(4 * width).zip(blocks.par_chunks(16 * width.div_ceil(4))).for_each(|(rows, blocks)| {
            for (block, left) in blocks.chunks(16).zip((0..width).step_by(4)) {
                let (decoded, columns) = (decode_block(self.format, block), (width - left).min(4));
                for (row, decoded) in rows.chunks_mut(width).zip(decoded.chunks(4)) {
                    row[left..][..columns].copy_from_slice(&decoded[..columns]);
                }
            }
        });
        Ok(texels.into_flattened())
    }
}

/// The content of a Zstandard frame, which must be exactly `length` bytes.
pub(crate) fn decompress(frame: &[u8], length: usize) -> Result<Vec<u8>, FormatError> {
    let stated = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
    let bytes = (stated == Some(length as u64)).then(|| zstd::bulk::decompress(frame, length).ok()).flatten();
    check(bytes.as_ref().is_some_and(|bytes| bytes.len() == length), "a texture does not have its stated size")?;
    Ok(bytes.unwrap_or_default())
}

fn decode_block(format: TextureFormat, block: &[u8]) -> [[u8; 4]; 16] {
    let mut texels = [[0; 4]; 16];
    if format != TextureFormat::Bc5 {
        decode_block_bc7(block, texels.as_flattened_mut(), 16);
        return texels;
    }
    decompress_blocks_as_rgba8(CompressionVariant::BC5, 4, 4, block, texels.as_flattened_mut());
    texels.map(|[red, green, ..]| {
        let [x, y] = [red, green].map(|value| f32::from(value) / 127.5 - 1.0);
        [red, green, ((1.0 - x * x - y * y).max(0.0).sqrt() * 127.5 + 128.0) as u8, 255]
    })
}
