//! The picture's size: the window's, or on a software driver as much of it as the frame time allows.

use clastic::glam::UVec2;

use crate::bench::percentile;

/// The time for a frame that the size is chosen for, in milliseconds.
const TARGET_MS: f64 = 70.0;
/// Times within this factor of the target change nothing, since a new size loses the history of occlusion and anti-aliasing.
const TOLERANCE: f64 = 1.35;
const FIRST_ROWS: f64 = 240.0;
/// Fewer would be faster, but of no use.
const FEWEST_ROWS: f64 = 180.0;
/// Frames after a change that do not count: reports come late, and the first of a size is slow.
const SKIPPED: usize = 3;
/// Frames whose median decides.
const SAMPLES: usize = 5;

pub struct Resolution {
    /// Whether `rows` follows the frame time. If not, `scale` is what counts.
    pub is_automatic: bool,
    /// Of the window's width and height.
    pub scale: f64,
    rows: f64,
    times_ms: Vec<f64>,
}

impl Resolution {
    pub fn new(is_automatic: bool) -> Self {
        Self { is_automatic, scale: 1.0, rows: FIRST_ROWS, times_ms: Vec::new() }
    }

    /// The next picture's size, given the latest time of a frame on the GPU.
    pub fn choose(&mut self, window: UVec2, gpu_ms: f64) -> UVec2 {
        if self.is_automatic {
            self.times_ms.push(gpu_ms);
            if self.times_ms.len() >= SKIPPED + SAMPLES {
                let speedup = TARGET_MS / percentile(self.times_ms.drain(..).skip(SKIPPED), 0.5);
                if !(1.0 / TOLERANCE..TOLERANCE).contains(&speedup) {
                    // Time goes at most with the pixels, so this never overshoots.
                    self.rows = (self.rows * speedup.sqrt().min(2.0)).min(window.y.into()).max(FEWEST_ROWS);
                }
            }
            self.scale = (self.rows / f64::from(window.y)).min(1.0);
        }
        (window.as_dvec2() * self.scale).round().as_uvec2().max(UVec2::ONE)
    }

    /// The side of a shadow map whose texels suit the picture, if the size is automatic.
    pub fn shadow_size(&self) -> Option<u32> {
        self.is_automatic.then(|| (self.rows as u32).next_power_of_two())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of 200 frames on a device with these costs.
    fn sizes(fixed_ms: f64, pixels_per_ms: f64) -> Vec<UVec2> {
        let (mut resolution, mut size) = (Resolution::new(true), UVec2::ZERO);
        let frame = |number: u32| {
            let hitch = if number.is_multiple_of(7) { 900.0 } else { 0.0 };
            size = resolution
                .choose(UVec2::new(1920, 1080), fixed_ms + hitch + size.as_dvec2().element_product() / pixels_per_ms);
            size
        };
        (0..200).map(frame).collect()
    }

    #[test]
    fn the_size_settles_near_the_target_time_or_at_a_limit_despite_hitches() {
        let middling = sizes(20.0, 10_000.0);
        let ms = 20.0 + middling[199].as_dvec2().element_product() / 10_000.0;
        assert!((50.0..95.0).contains(&ms) && middling[60..].iter().all(|&size| size == middling[199]), "{ms}");
        assert_eq!(sizes(200.0, 1000.0)[199], UVec2::new(320, 180));
        assert_eq!(sizes(1.0, 1e6)[199], UVec2::new(1920, 1080));
    }
}
