//! Images as they were in their files, and their decoders.

use std::io::Cursor;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use clastic_geometry::Texture;
use image::{ImageFormat, ImageReader, Limits, RgbaImage};

use crate::error::{Result, contain, ensure, invalid};

const KTX2_MAGIC: &[u8] = b"\xabKTX 20\xbb";
/// Where a KTX2 file states how large its first level is once inflated.
const KTX2_INFLATED_LENGTH: usize = 96;

/// An image as it was in its file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceImage {
    /// For messages. TGA has no signature, and is known by a name that ends in `.tga`.
    pub name: String,
    /// PNG, JPEG, WebP, BMP, TGA or Basis Universal in KTX2; empty if the file is missing.
    pub encoded: Vec<u8>,
}

impl SourceImage {
    /// Width and height, from the header alone. An error reads as what follows the image's name in a sentence.
    pub fn size(&self) -> Result<[u32; 2]> {
        ensure!(!self.encoded.is_empty(), "is missing");
        let (width, height) = contain(|| match self.encoded.starts_with(KTX2_MAGIC) {
            true => Ok(self.transcoder()?.base_dimensions()),
            false => self.reader()?.into_dimensions().map_err(unreadable),
        })?;
        let limit = Texture::MAX_SIDE;
        let in_range = [width, height].iter().all(|side| (1..=limit).contains(side));
        ensure!(in_range, "is {width} × {height}, and a side must be from 1 to {limit}");
        Ok([width, height])
    }

    /// The texels, of [`Self::size`], as they are stored: no gamma or colour profile is applied, as glTF asks.
    pub fn decode(&self) -> Result<RgbaImage> {
        puffin::profile_function!(&self.name);
        let [width, height] = self.size()?;
        let image = contain(|| {
            if !self.encoded.starts_with(KTX2_MAGIC) {
                return Ok(Some(self.reader()?.decode().map_err(unreadable)?.into_rgba8()));
            }
            // The transcoder allocates whatever the file states, and no codec takes more than a byte a texel.
            let stated = self.encoded.get(KTX2_INFLATED_LENGTH..).and_then(|rest| rest.first_chunk().copied());
            let most = u64::from(width + 3) * u64::from(height + 3);
            ensure!(stated.is_some_and(|stated| u64::from_le_bytes(stated) <= most), "is not one 2D KTX2 image");
            let texels = self.transcoder()?.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE);
            Ok(RgbaImage::from_raw(width, height, texels.map_err(|error| unreadable(format_args!("{error:?}")))?))
        })?;
        image.filter(|image| image.dimensions() == (width, height)).ok_or_else(|| unreadable("it has another size"))
    }

    fn transcoder(&self) -> Result<Transcoder<'_>> {
        Transcoder::new(&self.encoded).map_err(|_| invalid!("is damaged, or is KTX2 without Basis Universal"))
    }

    fn reader(&self) -> Result<ImageReader<Cursor<&[u8]>>> {
        let targa = self.name.to_ascii_lowercase().ends_with(".tga").then_some(ImageFormat::Tga);
        let format = image::guess_format(&self.encoded).ok().filter(ImageFormat::reading_enabled).or(targa);
        let format = format.ok_or_else(|| invalid!("is not PNG, JPEG, WebP, KTX2, BMP or TGA"))?;
        let (mut reader, mut limits) =
            (ImageReader::with_format(Cursor::new(&self.encoded[..]), format), Limits::default());
        // Room for the largest image at 16 bits a channel.
        limits.max_alloc = Some(9 * u64::from(Texture::MAX_SIDE).pow(2));
        reader.limits(limits);
        Ok(reader)
    }
}

fn unreadable(cause: impl std::fmt::Display) -> crate::ImportError {
    invalid!("cannot be read ({cause})")
}
