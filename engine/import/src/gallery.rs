//! Collects a model's images, and makes the ones that other material models keep in another form.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgba, RgbaImage};
use rayon::prelude::*;

use crate::error::{Result, ensure, invalid};
use crate::side_files::Files;
use crate::{SourceImage, limits};

/// A model's images, each once.
#[derive(Default)]
pub(crate) struct Gallery {
    pub images: Vec<SourceImage>,
    pub warnings: Vec<String>,
    /// By name. `None` is one that could not be derived.
    indices: BTreeMap<String, Option<u32>>,
    texels_decoded: u64,
    /// Those that have yet to be added.
    files: Files,
}

impl Gallery {
    pub fn new(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    /// The index of the image in a side file. That it is missing is reported when it is baked; any other cause, here.
    pub fn add_file(&mut self, path: &str) -> Result<u32> {
        let file = self.files.remove(path).unwrap_or(Err(ErrorKind::NotFound.into()));
        self.add(path, |warnings| {
            let cause = file.as_ref().err().filter(|error| error.kind() != ErrorKind::NotFound);
            warnings.extend(cause.map(|error| format!("cannot read \"{path}\": {error}")));
            Ok(file.unwrap_or_default())
        })
    }

    /// The index of the image called `name`, which is loaded if it is new.
    pub fn add(&mut self, name: &str, load: impl FnOnce(&mut Vec<String>) -> Result<Vec<u8>>) -> Result<u32> {
        if let Some(&Some(index)) = self.indices.get(name) {
            return Ok(index);
        }
        let encoded = load(&mut self.warnings)?;
        Ok(self.push(name.into(), encoded))
    }

    fn push(&mut self, name: String, encoded: Vec<u8>) -> u32 {
        self.indices.insert(name.clone(), Some(self.images.len() as u32));
        self.images.push(SourceImage { name, encoded });
        self.images.len() as u32 - 1
    }

    /// The index of the image that `make` makes of `sources`; `None`, with a warning, if one of them cannot be read.
    /// `recipe` tells apart the images that come from the same sources. If `make` makes none, the first source will do.
    pub fn derive<const N: usize>(
        &mut self,
        recipe: &str,
        sources: [Option<u32>; N],
        make: impl FnOnce([Option<RgbaImage>; N]) -> Option<RgbaImage>,
    ) -> Result<Option<u32>> {
        let name = format!("{recipe} from images {sources:?}");
        if let Some(&known) = self.indices.get(&name) {
            return Ok(known);
        }
        let first = sources.iter().find_map(|&source| source);
        let sources = sources.map(|source| source.map(|index| &self.images[index as usize]));
        let sizes = sources.iter().flatten().filter_map(|image| image.size().ok());
        let [width, height] = sizes.fold([1; 2], |[x, y], [width, height]| [x.max(width), y.max(height)]);
        self.texels_decoded += u64::from(width) * u64::from(height);
        ensure!(self.texels_decoded <= limits::TEXELS, "the textures have more than {} texels in all", limits::TEXELS);

        let decode = |image: &SourceImage| {
            image.decode().map_err(|error| format!("image \"{}\" {error}; it is left out", image.name))
        };
        let decoded = sources.map(|source| source.map(decode).transpose());
        if let Some(Err(warning)) = decoded.iter().find(|image| image.is_err()) {
            self.warnings.push(warning.clone());
            self.indices.insert(name, None);
            return Ok(None);
        }
        let Some(made) = make(decoded.map(|image| image.ok().flatten())) else {
            self.indices.insert(name, first);
            return Ok(first);
        };
        let mut encoded = Vec::new();
        let encoder = PngEncoder::new_with_quality(&mut encoded, CompressionType::Fast, FilterType::Up);
        made.write_with_encoder(encoder).map_err(|error| invalid!("{name}: {error}"))?;
        Ok(Some(self.push(name, encoded)))
    }
}

/// An image of `size` from the texel at each place.
pub(crate) fn paint([width, height]: [u32; 2], texel: impl Fn(u32, u32) -> [u8; 4] + Sync) -> RgbaImage {
    let mut image = RgbaImage::new(width, height);
    image.par_chunks_mut(4 * width as usize).enumerate().for_each(|(y, row)| {
        row.as_chunks_mut().0.iter_mut().zip(0..).for_each(|(out, x)| *out = texel(x, y as u32));
    });
    image
}

/// Combines two images texel by texel, stretching the smaller over the larger. One that is absent is white.
pub(crate) fn combine(images: [Option<RgbaImage>; 2], mix: impl Fn([u8; 4], [u8; 4]) -> [u8; 4] + Sync) -> RgbaImage {
    let [a, b] = images.map(|image| image.unwrap_or_else(|| RgbaImage::from_pixel(1, 1, Rgba([255; 4]))));
    let [width, height] = [a.width().max(b.width()), a.height().max(b.height())];
    paint([width, height], |x, y| {
        let at = |image: &RgbaImage| image.get_pixel(x * image.width() / width, y * image.height() / height).0;
        mix(at(&a), at(&b))
    })
}
