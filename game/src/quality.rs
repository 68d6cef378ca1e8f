//! `bench --quality`: what each pixel error saves and what it costs the picture, and how much a change of level shows.

use anyhow::Result;
use clastic::glam::{DVec3, UVec2, Vec4};
use clastic::{Capture, Runner};
use flip_rs::{DEFAULT_PPD, RgbImage, ldr_flip};
use serde_json::{Value, json};

use crate::render::{self, Picture};
use crate::session;
use crate::stage::Stage;

/// Jittered frames in the picture that the others are judged against.
pub const TRUTH_SAMPLES: u32 = 16;
const PIXEL_ERRORS: [f32; 6] = [0.0, 0.5, 1.0, 2.0, 4.0, 16.0];
/// The share of the way to its target that the camera goes in a frame of the dolly.
const DOLLY_STEP: f64 = 0.0002;
/// Coming this much nearer changes the level of a fair sample of the groups.
const SWITCH_RATIO: f32 = 1.05;

/// The root mean square of the differences in red, green and blue, in steps of 1/255.
pub fn rms_difference(a: &[u8], b: &[u8]) -> f64 {
    let squares: u64 = a.iter().zip(b).map(|(&a, &b)| u64::from(a.abs_diff(b)).pow(2)).sum();
    (squares as f64 / (a.len() / 4 * 3).max(1) as f64).sqrt()
}

/// The root mean square of the differences in radiance, each over the truth's own, which counts as at least 0.1.
fn relative_rmse(light: &[Vec4], truth: &[Vec4]) -> f64 {
    let square = |(&a, &b): (&Vec4, &Vec4)| f64::from(((a - b) * (a - b) / (b * b + 0.01)).truncate().element_sum());
    (light.iter().zip(truth).map(square).sum::<f64>() / (3 * truth.len()) as f64).sqrt()
}

/// The mean of NVIDIA's FLIP error (Andersson et al., "FLIP: a difference evaluator for alternating images").
fn flip(size: UVec2, picture: &Picture, truth: &Picture) -> Result<f32> {
    let rgb = |picture: &Picture| {
        let bytes = picture.pixels.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
        RgbImage::new(size.x as usize, size.y as usize, bytes)
    };
    Ok(ldr_flip(&rgb(truth)?, &rgb(picture)?, DEFAULT_PPD)?.statistics().mean)
}

pub fn run(runner: &mut Runner, stage: &mut Stage, frames: u32) -> Result<Value> {
    let (own_error, size) = (stage.camera().0.pixel_error, stage.camera().0.size);
    let mut draw = |pixel_error: f32, samples: u32| -> Result<_> {
        stage.camera().0.pixel_error = pixel_error;
        Ok((render::picture(runner, stage, samples)?, runner.engine.report()?.cameras[0]))
    };
    let (truth, (aliased, source)) = (draw(0.0, TRUTH_SAMPLES)?.0, draw(0.0, 1)?);
    let aliasing = rms_difference(&aliased.pixels, &truth.pixels);
    let mut rows = Vec::new();
    for pixel_error in PIXEL_ERRORS {
        let (smooth, (single, stats)) = (draw(pixel_error, TRUTH_SAMPLES)?.0, draw(pixel_error, 1)?);
        rows.push(json!({
            "pixel_error": stats.effective_pixel_error,
            "triangles": stats.triangles,
            "share_saved": 1.0 - stats.triangles as f64 / source.triangles.max(1) as f64,
            "error_over_aliasing": rms_difference(&single.pixels, &truth.pixels) / aliasing,
            "relative_rmse": relative_rmse(&smooth.radiance, &truth.radiance),
            "flip": flip(size, &smooth, &truth)?,
        }));
    }

    // The camera stands still here, so all that differs is the cut. Both figures are over the pixels that changed.
    let (before, after) = (draw(own_error, 1)?.0, draw(own_error / SWITCH_RATIO, 1)?.0);
    let changed = |picture: &Picture| -> Vec<u8> {
        let pixels = picture.pixels.chunks(4).zip(before.pixels.chunks(4).zip(after.pixels.chunks(4)));
        pixels.filter(|(_, (before, after))| before != after).flat_map(|(pixel, _)| pixel).copied().collect()
    };
    let switch = json!({
        "changed_pixels": changed(&after).len() / 4,
        "difference": rms_difference(&changed(&before), &changed(&after)),
        "aliasing": rms_difference(&changed(&aliased), &changed(&truth)),
    });

    let ((_, source_step), (changes, step)) =
        (dolly(runner, stage, 0.0, frames)?, dolly(runner, stage, own_error, frames)?);
    let mut report = session::statistics(runner)?;
    report["aliasing"] = aliasing.into();
    report["errors"] = rows.into();
    report["switch"] = switch;
    report["dolly"] = json!({ "frames_with_a_new_cut": changes, "worst_step": step, "worst_source_step": source_step });
    Ok(report)
}

/// Moves in slowly and back at once. Returns in how many frames the cut changed, and the most that any frame did.
fn dolly(runner: &mut Runner, stage: &mut Stage, pixel_error: f32, frames: u32) -> Result<(u32, f64)> {
    let (home, step) = (**stage.camera().1, stage.focus_distance * DOLLY_STEP);
    stage.camera().0.pixel_error = pixel_error;
    let (mut last, mut changes, mut worst): (Option<Capture>, _, _) = (None, 0, 0f64);
    for frame in 0..=frames {
        stage.camera().1.translation =
            home.translation + home.rotation.as_dquat() * DVec3::NEG_Z * step * f64::from(frame);
        let capture = runner.capture(&mut stage.world, stage.camera)?;
        clastic_profiling::next_frame();
        if let Some(last) = &last {
            changes += u32::from(last.views[0].clusters != capture.views[0].clusters);
            worst = worst.max(rms_difference(last.pixels.as_flattened(), capture.pixels.as_flattened()));
        }
        last = Some(capture);
    }
    **stage.camera().1 = home;
    Ok((changes, worst))
}
