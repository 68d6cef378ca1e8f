//! A texture without its largest levels, as an image on the device.

use std::sync::Arc;

use clastic_geometry::{Texture, TextureFormat};
use clastic_gpu::{Device, Image, ImageKind, Texels};

use crate::error::Result;

fn kind(device: &Device, format: TextureFormat) -> ImageKind {
    let (srgb, compressed) = (format.is_srgb(), device.capabilities().block_compression);
    ImageKind::Texture(match format {
        TextureFormat::Bc7 | TextureFormat::Bc7Srgb if compressed => Texels::Bc7 { srgb },
        TextureFormat::Bc5 if compressed => Texels::Bc5,
        _ => Texels::Rgba8 { srgb },
    })
}

/// What the levels from `first` on take.
pub(crate) fn bytes(device: &Device, texture: &Texture, first: usize) -> u64 {
    Texture::level_sizes(texture.size).skip(first).map(|size| kind(device, texture.format).bytes(size)).sum()
}

/// An image of the levels from `first` on, and the texels to upload to it.
pub(crate) fn load(device: &Arc<Device>, texture: &Texture, first: usize) -> Result<(Image, Vec<u8>)> {
    let size = texture.size.map(|side| (side >> first).max(1));
    let (image, mut texels) = (Image::new(device, kind(device, texture.format), size)?, Vec::new());
    texels.reserve_exact(image.bytes() as usize);
    for level in first..texture.level_count() {
        texels.extend(if device.capabilities().block_compression {
            texture.level(level)
        } else {
            texture.rgba(level)
        }?);
    }
    Ok((image, texels))
}
