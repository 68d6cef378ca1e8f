//! `bench --compare`: every mode in alternating frames of one run, so that each is timed under the same conditions.

use anyhow::Result;
use clastic::{Camera, Raster, Runner};
use serde_json::{Value, json};

use crate::bench::{Motion, percentile};
use crate::quality::{TRUTH_SAMPLES, rms_difference};
use crate::stage::Stage;
use crate::{render, session};

/// The mode that times are divided by.
const BASELINE: usize = 2;

fn modes(base: Camera, mesh_shaders: bool) -> Vec<(&'static str, Camera)> {
    let with = |raster| Camera { raster, occlusion: true, ..base };
    let mut modes = vec![
        ("source triangles", Camera { pixel_error: 0.0, occlusion: false, ..base }),
        ("lod", Camera { occlusion: false, ..base }),
        ("lod + occlusion", with(base.raster)),
        ("compute", with(Raster::Compute)),
        ("vertex", with(Raster::Vertex)),
    ];
    modes.extend(mesh_shaders.then(|| ("mesh", with(Raster::Mesh))));
    modes
}

pub fn run(runner: &mut Runner, stage: &mut Stage, motion: &mut Motion, frames: u32) -> Result<Value> {
    let modes = modes(*stage.camera().0, runner.engine.device().capabilities().mesh_groups.is_some());
    *stage.camera().0 = modes[0].1;
    let truth = render::picture(runner, stage, TRUTH_SAMPLES)?.pixels;
    let mut rows = Vec::new();
    for &(name, camera) in &modes {
        *stage.camera().0 = camera;
        let image_error = rms_difference(&render::picture(runner, stage, 1)?.pixels, &truth);
        let stats = runner.engine.report()?.cameras[0];
        rows.push(json!({ "mode": name, "triangles": stats.triangles, "effective_pixel_error": stats.effective_pixel_error, "image_error": image_error }));
    }

    let mut rounds: Vec<Vec<f64>> = Vec::new();
    for _ in 0..frames {
        let round = modes.iter().map(|&(_, camera)| {
            *stage.camera().0 = camera;
            // The first frame gives the second its own mode's history.
            for _ in 0..2 {
                motion.advance(stage);
                runner.frame(&mut stage.world)?;
                clastic_profiling::next_frame();
            }
            runner.finish()?;
            Ok(runner.engine.report()?.gpu_ms.geometry)
        });
        rounds.push(round.collect::<Result<_>>()?);
    }
    for (mode, row) in rows.iter_mut().enumerate() {
        row["geometry_ms"] = percentile(rounds.iter().map(|round| round[mode]), 0.5).into();
        row["time_ratio"] = percentile(rounds.iter().map(|round| round[mode] / round[BASELINE]), 0.5).into();
    }
    let mut report = session::statistics(runner)?;
    report["modes"] = rows.into();
    Ok(report)
}
