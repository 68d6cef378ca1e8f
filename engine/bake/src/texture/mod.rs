//! Turns a model's images into textures: one for each way in which its materials use an image.

mod blocks;
mod mask;
mod mips;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clastic_geometry::{AlphaMode, Material, Texture, TextureFormat, TextureRef, Wrap};
use clastic_import::{ImportError, SourceImage, limits};
use clastic_jobs::{Cancelled, Progress};
use image::{Rgba, RgbaImage};
use rayon::prelude::*;

use crate::BakeError;
use mask::Mask;

/// Texels that take about as long as a unit of a mesh's progress.
const TEXELS_PER_WORK: u64 = 4;
/// Images are baked side by side up to this many texels, at about ten bytes each.
const TEXELS_AT_ONCE: u64 = 1 << 26;
const PLACEHOLDER_SIDE: u32 = 64;

/// What a texture's channels mean.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// sRGB colour whose alpha means nothing.
    Opaque,
    /// sRGB colour and opacity.
    Blended,
    /// sRGB colour and an alpha that is tested.
    Masked(Mask),
    /// Three linear channels.
    Data,
    /// A direction in tangent space.
    Normal,
}

impl Role {
    /// The role of each of [`Material::textures`].
    fn all(material: &Material) -> [Self; 5] {
        let color = match (material.alpha, material.base_color_texture) {
            (AlphaMode::Blend, _) => Self::Blended,
            (AlphaMode::Mask(cutoff), Some(texture)) if cutoff > 0.0 => Self::Masked(Mask {
                threshold: (cutoff / material.base_color.w * 255.0).ceil().max(1.0) as u8,
                repeats: texture.wrap.map(|wrap| wrap == Wrap::Repeat),
            }),
            _ => Self::Opaque,
        };
        [color, Self::Data, Self::Normal, Self::Data, Self::Opaque]
    }

    fn has_alpha(self) -> bool {
        matches!(self, Self::Blended | Self::Masked(_))
    }

    fn format(self) -> TextureFormat {
        match self {
            Self::Data => TextureFormat::Bc7,
            Self::Normal => TextureFormat::Bc5,
            _ => TextureFormat::Bc7Srgb,
        }
    }

    /// For colour, a pattern that nobody can miss; for the rest, a flat, rough dielectric.
    fn placeholder(self) -> RgbaImage {
        RgbaImage::from_fn(PLACEHOLDER_SIDE, PLACEHOLDER_SIDE, |x, y| {
            Rgba(match self {
                Self::Data => [255, 255, 0, 255],
                Self::Normal => [128, 128, 255, 255],
                _ if (x ^ y) & 8 == 0 => [255, 0, 255, 255],
                _ => [0, 0, 0, 255],
            })
        })
    }
}

/// An image, and the textures to make of it.
struct Job<'a> {
    image: &'a SourceImage,
    size: [u32; 2],
    roles: Vec<Role>,
}

/// The textures that a model will have, known before any is decoded.
pub(crate) struct Plan<'a>(Vec<Job<'a>>);

impl<'a> Plan<'a> {
    /// Changes the materials' indices of images into indices of textures.
    pub fn new(images: &'a [SourceImage], materials: &mut [Material], progress: &Progress) -> Result<Self, BakeError> {
        let uses_of = |material: &Material| {
            let pairs = material.textures().into_iter().zip(Role::all(material));
            pairs.filter_map(|(texture, role)| Some((texture?.texture, role)))
        };
        let uses = Vec::from_iter(materials.iter().flat_map(uses_of).collect::<BTreeSet<_>>());
        for material in materials {
            for (role, slot) in Role::all(material).into_iter().zip(material.textures_mut()) {
                if let Some(TextureRef { texture, .. }) = slot {
                    *texture = uses.partition_point(|&other| other < (*texture, role)) as u32;
                }
            }
        }
        let job = |uses: &[(u32, Role)]| {
            let image = &images[uses[0].0 as usize];
            Job {
                image,
                size: image.size().unwrap_or([PLACEHOLDER_SIDE; 2]),
                roles: uses.iter().map(|u| u.1).collect(),
            }
        };
        let jobs: Vec<Job> = uses.par_chunk_by(|a, b| a.0 == b.0).map(job).collect();
        let texels = jobs.iter().map(Job::texels).sum();
        if texels > limits::TEXELS {
            return Err(BakeError::Textures(texels));
        }
        // The smaller levels add a third.
        progress.expect(texels * 4 / 3 / TEXELS_PER_WORK);
        Ok(Self(jobs))
    }

    /// The size of each texture.
    pub fn sizes(&self) -> Vec<[u32; 2]> {
        self.0.iter().flat_map(|job| job.roles.iter().map(|_| job.size)).collect()
    }

    /// The textures, and a warning for each image that a placeholder stands in for.
    pub fn bake(&self, progress: &Progress) -> Result<(Vec<Texture>, Vec<String>), Cancelled> {
        let threads = rayon::current_num_threads() as u64;
        let lanes = |job: &Job| (TEXELS_AT_ONCE / job.texels().next_power_of_two()).clamp(1, threads) as usize;
        let mut order = Vec::from_iter(self.0.iter().enumerate());
        order.sort_by_key(|(_, job)| Reverse(job.texels()));
        let mut baked = Vec::new();
        // Each lane takes the next image when it is free, so one image's decoding, which is serial, overlaps others' encoding.
        for alike in order.chunk_by(|a, b| lanes(a.1) == lanes(b.1)) {
            let next = AtomicUsize::new(0);
            let jobs = || std::iter::from_fn(|| alike.get(next.fetch_add(1, Relaxed)));
            let lane = |_| jobs().map(|(index, job)| Ok((index, job.run(progress)?))).collect::<Result<Vec<_>, _>>();
            let done = (0..lanes(alike[0].1)).into_par_iter().with_max_len(1).map(lane);
            baked.extend(done.collect::<Result<Vec<_>, Cancelled>>()?.into_iter().flatten());
        }
        baked.sort_by_key(|&(index, _)| index);
        let (textures, warnings): (Vec<_>, Vec<_>) = baked.into_iter().map(|(_, result)| result).unzip();
        Ok((textures.into_iter().flatten().collect(), warnings.into_iter().flatten().collect()))
    }
}

impl Job<'_> {
    fn texels(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1]) * self.roles.len() as u64
    }

    fn run(&self, progress: &Progress) -> Result<(Vec<Texture>, Option<String>), Cancelled> {
        puffin::profile_function!(&self.image.name);
        progress.check()?;
        let decoded = self.image.decode();
        let texture = |&role: &Role| match &decoded {
            Ok(image) => compress(image, role, progress),
            Err(_) => compress(&role.placeholder(), role, progress),
        };
        let textures = self.roles.iter().map(texture).collect::<Result<_, _>>()?;
        let warn = |cause: ImportError| format!("image \"{}\" {cause}; a placeholder stands in", self.image.name);
        Ok((textures, decoded.err().map(warn)))
    }
}

fn compress(image: &RgbaImage, role: Role, progress: &Progress) -> Result<Texture, Cancelled> {
    let chain = mips::Chain::new(image, role, progress)?;
    let size = image.dimensions().into();
    let level = |(level, size)| blocks::encode(size, role, |x, y| chain.texel(level, x, y), progress);
    let levels = Texture::level_sizes(size).enumerate().map(level).collect::<Result<Vec<_>, _>>()?;
    Ok(Texture::from_levels(size, role.format(), &levels))
}
