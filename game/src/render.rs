//! `render`.

use anyhow::Result;
use clastic::Runner;
use clastic::geometry::{linear_from_srgb, srgb_from_linear};
use clastic::glam::{Vec2, Vec4};
use rayon::prelude::*;
use serde_json::Value;

use crate::cli::RenderArgs;
use crate::stage::Stage;
use crate::{output, session};

/// Anti-aliasing has all but forgotten its first frame after this many.
const HISTORY_FRAMES: u32 = 40;

pub fn run(args: &RenderArgs) -> Result<Value> {
    output::check_extension(&args.output, &["png"])?;
    session::headless(&args.view, |runner, stage| {
        let pixels = picture(runner, stage, args.samples)?.pixels;
        output::save(&args.output, |file| output::write_png(file, args.view.size, &pixels))?;
        session::statistics(runner)
    })
}

pub struct Picture {
    /// sRGB, four bytes each.
    pub pixels: Vec<u8>,
    pub radiance: Vec<Vec4>,
}

/// The mean, in linear light, of `samples` settled frames that are jittered over the pixel.
pub fn picture(runner: &mut Runner, stage: &mut Stage, samples: u32) -> Result<Picture> {
    runner.settle(&mut stage.world)?;
    for _ in 0..HISTORY_FRAMES * u32::from(stage.camera().0.anti_aliasing) {
        runner.frame(&mut stage.world)?;
        clastic_profiling::next_frame();
    }
    let mut sample = |index: u32| -> Result<Picture> {
        // The Hammersley set, centred so that a single sample is not moved at all.
        let point = Vec2::new(index as f32 / samples as f32, index.reverse_bits() as f32 / 2f32.powi(32));
        stage.camera().0.jitter = point + 0.5 / samples as f32 - 0.5;
        let mut capture = runner.capture_next(&mut stage.world, stage.camera)?;
        // Another jitter can uncover a cluster whose page is missing.
        if !runner.engine.is_streamed() {
            capture = runner.capture(&mut stage.world, stage.camera)?;
        }
        stage.camera().0.jitter = Vec2::ZERO;
        clastic_profiling::next_frame();
        // The picture would be coarser than was asked for.
        runner.engine.take_stream_problems().into_iter().try_for_each(Err)?;
        Ok(Picture { pixels: capture.pixels.into_flattened(), radiance: capture.radiance })
    };
    let mut mean = sample(0)?;
    if samples > 1 {
        let linear: [f32; 256] = std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0));
        let mut sums = Vec::from_iter(mean.pixels.iter().map(|&byte| linear[usize::from(byte)]));
        for index in 1..samples {
            let Picture { pixels, radiance } = sample(index)?;
            sums.iter_mut().zip(pixels).for_each(|(sum, byte)| *sum += linear[usize::from(byte)]);
            mean.radiance.iter_mut().zip(radiance).for_each(|(sum, light)| *sum += light);
        }
        let byte = |sum: f32| (srgb_from_linear(sum / samples as f32) * 255.0 + 0.5) as u8;
        mean.pixels = sums.into_par_iter().map(byte).collect();
        mean.radiance.iter_mut().for_each(|sum| *sum /= samples as f32);
    }
    Ok(mean)
}
