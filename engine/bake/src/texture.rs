//! Decodes an image and builds its mip levels.

use std::io::Cursor;
use std::sync::LazyLock;

use clastic_geometry::{Texture, linear_from_srgb, srgb_from_linear};
use clastic_import::SourceImage;
use clastic_jobs::{Cancelled, Progress};
use image::{ImageReader, Limits, Rgba, RgbaImage};

/// The texture or, with a warning, a placeholder that nobody can miss.
pub(crate) fn bake(source: &SourceImage, progress: &Progress) -> Result<(Texture, Option<String>), Cancelled> {
    puffin::profile_function!(&source.name);
    progress.check()?;
    let (mut level, warning) = match decode(&source.encoded) {
        Ok(image) => (image, None),
        Err(cause) => {
            let checks = RgbaImage::from_fn(64, 64, |x, y| {
                Rgba(if (x ^ y) & 8 == 0 { [255, 0, 255, 255] } else { [0, 0, 0, 255] })
            });
            (checks, Some(format!("image \"{}\" {cause}; a placeholder stands in", source.name)))
        }
    };
    let size = [level.width(), level.height()];
    let mut texels = level.to_vec();
    for smaller in Texture::level_sizes(size).skip(1) {
        progress.check()?;
        level = shrink(&level, smaller);
        texels.extend_from_slice(&level);
    }
    Ok((Texture::new(size, &texels), warning))
}

fn decode(encoded: &[u8]) -> Result<RgbaImage, String> {
    if encoded.is_empty() {
        return Err("is missing".into());
    }
    let mut limits = Limits::no_limits();
    (limits.max_image_width, limits.max_image_height) = (Some(Texture::MAX_SIDE), Some(Texture::MAX_SIDE));
    let decoded =
        ImageReader::new(Cursor::new(encoded)).with_guessed_format().map_err(Into::into).and_then(|mut reader| {
            reader.limits(limits);
            reader.decode()
        });
    decoded.map(|image| image.into_rgba8()).map_err(|error| format!("cannot be read ({error})"))
}

/// A box filter in linear light.
fn shrink(image: &RgbaImage, [width, height]: [u32; 2]) -> RgbaImage {
    static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| std::array::from_fn(|i| linear_from_srgb(i as f32 / 255.0)));
    let span = |at: u32, from: u32, to: u32| at * from / to..((at + 1) * from).div_ceil(to);
    RgbaImage::from_fn(width, height, |x, y| {
        let (mut sum, mut count) = (glam::Vec4::ZERO, 0.0);
        for y in span(y, image.height(), height) {
            for x in span(x, image.width(), width) {
                let [r, g, b, a] = image.get_pixel(x, y).0.map(usize::from);
                sum += glam::vec4(LINEAR[r], LINEAR[g], LINEAR[b], a as f32 / 255.0);
                count += 1.0;
            }
        }
        let [r, g, b, a] = (sum / count).to_array();
        Rgba(
            [srgb_from_linear(r), srgb_from_linear(g), srgb_from_linear(b), a].map(|value| (value * 255.0 + 0.5) as u8),
        )
    })
}
