//! Mip levels, by a box filter over linear values.

use std::sync::LazyLock;

use clastic_geometry::{Texture, linear_from_srgb, srgb_from_linear};
use clastic_jobs::{Cancelled, Progress};
use glam::{U8Vec4, Vec3, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::Role;

/// Entries in the table of sRGB bytes. The curve's steepest part then has five to a step.
const SRGB_ENTRIES: usize = 1 << 14;

struct Srgb {
    to_linear: [f32; 256],
    from_linear: Vec<u8>,
}

static SRGB: LazyLock<Srgb> = LazyLock::new(|| Srgb {
    to_linear: std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0)),
    from_linear: (0..=SRGB_ENTRIES)
        .map(|i| (srgb_from_linear(i as f32 / SRGB_ENTRIES as f32) * 255.0 + 0.5) as u8)
        .collect(),
});

/// Linear values, so that no level inherits another's rounding. Colour is not premultiplied, and normals not normalised.
struct Level {
    size: [u32; 2],
    texels: Vec<Vec4>,
}

impl Level {
    #[inline]
    fn get(&self, x: u32, y: u32) -> Vec4 {
        self.texels[(y * self.size[0] + x) as usize]
    }

    /// The texel over that at `x` and `y` in the next larger level.
    fn above(&self, x: u32, y: u32) -> Vec4 {
        self.get((x / 2).min(self.size[0] - 1), (y / 2).min(self.size[1] - 1))
    }
}

/// An image with all its smaller levels.
pub(super) struct Chain<'a> {
    image: &'a RgbaImage,
    role: Role,
    srgb: &'static Srgb,
    smaller: Vec<Level>,
}

impl<'a> Chain<'a> {
    pub fn new(image: &'a RgbaImage, role: Role, progress: &Progress) -> Result<Self, Cancelled> {
        puffin::profile_function!();
        let (mut chain, size) = (Self { image, role, srgb: &SRGB, smaller: Vec::new() }, image.dimensions().into());
        for smaller in Texture::level_sizes(size).skip(1) {
            let level = match chain.smaller.last() {
                None => shrink(size, smaller, |x, y| chain.linear(image.get_pixel(x, y).0), progress)?,
                Some(last) => shrink(last.size, smaller, |x, y| last.get(x, y), progress)?,
            };
            chain.smaller.push(level);
        }
        if role.has_alpha() {
            chain.color_hidden_texels();
        }
        if let Role::Masked(mask) = role {
            let coverage = mask.coverage(size, |x, y| f32::from(image.get_pixel(x, y)[3]) / 255.0);
            chain.smaller.par_iter_mut().for_each(|level| mask.restore(level.size, &mut level.texels, coverage));
        }
        Ok(chain)
    }

    /// A sampler mixes invisible texels into the visible ones beside them, so they take the colour of those.
    fn color_hidden_texels(&mut self) {
        for index in (1..self.smaller.len()).rev() {
            let [level, above, ..] = &mut self.smaller[index - 1..] else { continue };
            level.texels.par_chunks_mut(level.size[0] as usize).enumerate().for_each(|(y, row)| {
                for (texel, x) in row.iter_mut().zip(0..).filter(|(texel, _)| texel.w == 0.0) {
                    *texel = above.above(x, y as u32).with_w(0.0);
                }
            });
        }
    }

    /// What is stored at one place of one level.
    #[inline]
    pub fn texel(&self, level: usize, x: u32, y: u32) -> [u8; 4] {
        if level > 0 {
            return self.bytes(self.smaller[level - 1].get(x, y));
        }
        let texel @ [r, g, b, a] = self.image.get_pixel(x, y).0;
        match self.role {
            Role::Normal => self.bytes(self.linear(texel)),
            Role::Opaque | Role::Data => [r, g, b, 255],
            _ if a > 0 => texel,
            _ => self.smaller.first().map_or(texel, |above| self.bytes(above.above(x, y).with_w(0.0))),
        }
    }

    #[inline]
    fn linear(&self, texel: [u8; 4]) -> Vec4 {
        let plain = U8Vec4::from(texel).as_vec4() * (1.0 / 255.0);
        let color = || Vec3::from([0, 1, 2].map(|k| self.srgb.to_linear[usize::from(texel[k])]));
        match self.role {
            Role::Data => plain.with_w(1.0),
            Role::Normal => {
                let mut normal = plain.truncate() * 2.0 - 1.0;
                // No normal points into the surface, so this is a map of two channels.
                if texel[2] < 64 {
                    normal.z = (1.0 - normal.truncate().length_squared()).max(0.0).sqrt();
                }
                normal.normalize_or(Vec3::Z).extend(1.0)
            }
            Role::Opaque => color().extend(1.0),
            Role::Blended | Role::Masked(_) => color().extend(plain.w),
        }
    }

    #[inline]
    fn bytes(&self, value: Vec4) -> [u8; 4] {
        let plain = |value: Vec4| (value * 255.0 + 0.5).as_u8vec4().to_array();
        match self.role {
            Role::Data => plain(value),
            Role::Normal => plain((value.truncate().normalize_or(Vec3::Z) * 0.5 + 0.5).extend(1.0)),
            _ => {
                let [r, g, b, _] = (value * SRGB_ENTRIES as f32 + 0.5).to_array();
                let [r, g, b] = [r, g, b].map(|entry| self.srgb.from_linear[(entry as usize).min(SRGB_ENTRIES)]);
                [r, g, b, (value.w * 255.0 + 0.5) as u8]
            }
        }
    }
}

/// For each texel along a side of `to`, those of a side of `from` that it covers, and how much of it each is.
fn footprints(from: u32, to: u32) -> Vec<Vec<(u32, f32)>> {
    let footprint = |at: u32| {
        let (start, end) = (at * from, (at + 1) * from);
        let share = |texel: u32| (end.min((texel + 1) * to) - start.max(texel * to)) as f32 / from as f32;
        (start / to..end.div_ceil(to)).map(|texel| (texel, share(texel))).collect()
    };
    (0..to).map(footprint).collect()
}

/// Colour is weighted by alpha, so that what cannot be seen does not bleed into what can.
fn shrink(
    from: [u32; 2],
    size: [u32; 2],
    source: impl Fn(u32, u32) -> Vec4 + Sync,
    progress: &Progress,
) -> Result<Level, Cancelled> {
    let [columns, rows] = [0, 1].map(|axis| footprints(from[axis], size[axis]));
    let mut texels = vec![Vec4::ZERO; columns.len() * rows.len()];
    texels.par_chunks_mut(columns.len()).zip(&rows).with_min_len(8).try_for_each(|(line, rows)| {
        for (texel, columns) in line.iter_mut().zip(&columns) {
            let mut sum = Vec4::ZERO;
            for &(y, height) in rows {
                for &(x, width) in columns {
                    let value = source(x, y);
                    sum += value.with_w(1.0) * (value.w * width * height);
                }
            }
            *texel = (sum / sum.w.max(f32::MIN_POSITIVE)).with_w(sum.w);
        }
        progress.check()
    })?;
    Ok(Level { size, texels })
}
