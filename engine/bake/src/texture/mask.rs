//! Keeps the share of a texture that passes the alpha test the same in every mip level.
//!
//! Averaging pulls alpha towards its mean, so leaves would thin out and fences vanish. Each level's alpha is scaled until
//! as many filtered samples pass as in the largest (Castaño, "Computing alpha mipmaps").

use glam::{DVec2, IVec2, UVec2, Vec2, Vec4};

use crate::grid;

/// Enough to know a share to within about 0.002.
const SAMPLES: u32 = 1 << 14;
/// Alpha varies by this share either way. Otherwise a fine, regular pattern, whose small levels are of one value, could
/// only pass whole or not at all.
const NOISE: f32 = 0.08;
/// The most that alpha is scaled by, either way.
const MAX_SCALE: f32 = 256.0;

/// An alpha test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mask {
    /// The least alpha that passes.
    pub threshold: u8,
    /// Whether filtering wraps around, along U and along V.
    pub repeats: [bool; 2],
}

/// The four alphas under a bilinear sample, and their weights.
type Sample = (Vec4, Vec4);

impl Mask {
    fn samples(self, size: [u32; 2], alpha: impl Fn(u32, u32) -> f32) -> Vec<Sample> {
        // The R2 sequence covers the square evenly, and has no period for a pattern to resonate with.
        const STEP: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);
        let size = UVec2::from(size).as_ivec2();
        let sample = |index: u32| {
            let place = (STEP * f64::from(index)).fract() * size.as_dvec2() - 0.5;
            let (low, Vec2 { x, y }) = (place.floor().as_ivec2(), (place - place.floor()).as_vec2());
            let alphas = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|offset| {
                let at = low + offset;
                let at = IVec2::select(self.repeats.into(), at.rem_euclid(size), at.clamp(IVec2::ZERO, size - 1));
                alpha(at.x as u32, at.y as u32)
            });
            (alphas.into(), Vec4::new((1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y))
        };
        (0..SAMPLES).map(sample).collect()
    }

    /// How many of `samples` pass if alpha is scaled and `margin`, in steps of a byte, is asked on top of the threshold.
    fn count(self, samples: &[Sample], scale: f32, margin: f32) -> usize {
        let least = ((f32::from(self.threshold) + margin) / 255.0).min(0.9999);
        samples.iter().filter(|(alphas, weights)| (alphas * scale).min(Vec4::ONE).dot(*weights) >= least).count()
    }

    /// How many samples of an image pass.
    pub fn coverage(self, size: [u32; 2], alpha: impl Fn(u32, u32) -> f32) -> usize {
        self.count(&self.samples(size, alpha), 1.0, -0.5)
    }

    /// Changes the alpha of a level so that it has the given [`Self::coverage`].
    pub fn restore(self, size: [u32; 2], texels: &mut [Vec4], coverage: usize) {
        if coverage == 0 || coverage == SAMPLES as usize {
            return;
        }
        for (texel, index) in texels.iter_mut().zip(1..) {
            let noise = (grid::hash(grid::hash(index)) >> 40) as f32 / (1 << 23) as f32 - 1.0;
            texel.w *= 1.0 + NOISE * noise * (4.0 - 4.0 * texel.w).min(1.0);
        }
        let samples = self.samples(size, |x, y| texels[(y * size[0] + x) as usize].w);
        // One texel passes whole or not at all. It passes, and by enough to survive compression.
        let margin = if texels.len() == 1 { 4.0 } else { -0.5 };
        let (mut low, mut high) = (MAX_SCALE.recip(), MAX_SCALE);
        for _ in 0..14 {
            let middle = (low * high).sqrt();
            *if self.count(&samples, middle, margin) >= coverage { &mut high } else { &mut low } = middle;
        }
        texels.iter_mut().for_each(|texel| texel.w = (texel.w * high).min(1.0));
    }
}
