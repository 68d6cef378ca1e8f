//! `bench`.

use std::time::{Duration, Instant};

use anyhow::Result;
use clastic::glam::{Quat, dvec3};
use clastic::hecs::Entity;
use clastic::{Mesh, Placement, Runner, Transform};
use serde_json::{Map, Value, json};

use crate::camera_path::CameraPath;
use crate::cli::BenchArgs;
use crate::stage::Stage;
use crate::{compare, output, quality, render, session};

/// Long enough for a GPU to raise its clocks.
const WARM_UP: Duration = Duration::from_millis(300);
const DEFAULT_FRAMES: u32 = 200;
/// For a path, unless the number of frames is given.
const FRAMES_PER_SECOND: f64 = 60.0;

/// The value that `share` of `values` do not exceed.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied().unwrap_or(0.0)
}

/// What changes from frame to frame.
pub struct Motion {
    sway: bool,
    /// With the number of frames that it is spread over.
    path: Option<(CameraPath, u32)>,
    home: Placement,
    movers: Vec<Entity>,
    frame: u32,
}

impl Motion {
    fn new(args: &BenchArgs, path: Option<(CameraPath, u32)>, stage: &mut Stage) -> Self {
        let meshes: Vec<Entity> = stage.world.query_mut::<Entity>().with::<(&Mesh, &Transform)>().into_iter().collect();
        let movers =
            meshes.iter().copied().step_by((meshes.len() / args.moving.max(1)).max(1)).take(args.moving).collect();
        Self { sway: args.sway, path, home: **stage.camera().1, movers, frame: 0 }
    }

    /// One swing takes 240 frames: up to 0.4° and 0.3% of the way to the target in each.
    pub fn advance(&mut self, stage: &mut Stage) {
        if let Some((path, frames)) = &self.path {
            **stage.camera().1 = path.at(f64::from(self.frame) / f64::from((frames - 1).max(1)));
        }
        self.frame += 1;
        let (sin, cos) = (f64::from(self.frame) / 240.0 * std::f64::consts::TAU).sin_cos();
        if self.sway {
            let offset = self.home.rotation.as_dquat()
                * dvec3(sin, 0.3 * (1.0 - cos), 0.0)
                * 0.1
                * stage.focus_distance.min(5.0);
            let rotation = Quat::from_rotation_y(0.25 * sin as f32) * self.home.rotation;
            **stage.camera().1 = Placement { translation: self.home.translation + offset, rotation, ..self.home };
        }
        let mut transforms = stage.world.view_mut::<&mut Transform>();
        for &mover in &self.movers {
            transforms.get_mut(mover).into_iter().for_each(|transform| transform.translation.y += 0.003 * cos);
        }
    }
}

pub fn run(args: &BenchArgs) -> Result<Value> {
    args.output.as_ref().map(|path| output::check_extension(path, &["png"])).transpose()?;
    let path = args.path.as_deref().map(CameraPath::read).transpose()?;
    let path_frames = path.as_ref().map(|path| ((path.seconds() * FRAMES_PER_SECOND).round() as u32).saturating_add(1));
    let frames = args.frames.or(path_frames).unwrap_or(DEFAULT_FRAMES);
    session::headless(&args.view, |runner, stage| {
        if let Some(path) = &path {
            **stage.camera().1 = path.at(0.0);
        }
        let first = runner.frame(&mut stage.world)?;
        runner.settle(&mut stage.world)?;
        let (mut motion, start) = (Motion::new(args, path.map(|path| (path, frames)), stage), Instant::now());
        if args.compare {
            return compare::run(runner, stage, &mut motion, frames);
        }
        if args.quality {
            return quality::run(runner, stage, frames);
        }
        runner.engine.set_detailed_timing(args.passes);
        while start.elapsed() < WARM_UP {
            runner.frame(&mut stage.world)?;
            clastic_profiling::next_frame();
        }
        let mut report = time_frames(runner, stage, &mut motion, frames)?;
        report["cpu_ms"]["first_systems"] = (first.systems.as_secs_f64() * 1e3).into();
        report["auto_split_pixels"] = runner.engine.auto_split().into();
        if let Some(path) = &args.output {
            let pixels = render::picture(runner, stage, 1)?.pixels;
            output::save(path, |file| output::write_png(file, args.view.size, &pixels))?;
        }
        Ok(report)
    })
}

fn time_frames(runner: &mut Runner, stage: &mut Stage, motion: &mut Motion, frames: u32) -> Result<Value> {
    let (mut cpu, mut gpu, mut intervals, mut passes, mut worst_error) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), 0f32);
    // Reports come up to two frames late, so two more frames are drawn and the first two reports are skipped.
    for frame in 0..u64::from(frames) + 2 {
        let start = Instant::now();
        motion.advance(stage);
        let times = runner.frame(&mut stage.world)?;
        clastic_profiling::next_frame();
        if frame >= 2 {
            intervals.push(start.elapsed());
            cpu.push(times);
            let report = runner.engine.report()?;
            gpu.push(report.gpu_ms);
            passes.extend_from_slice(&report.passes);
            worst_error = report.cameras.iter().map(|camera| camera.effective_pixel_error).fold(worst_error, f32::max);
        }
    }

    let ms = |time: Duration| time.as_secs_f64() * 1e3;
    let median = |values: &mut dyn Iterator<Item = f64>| percentile(values, 0.5);
    let mut report = session::statistics(runner)?;
    report["frames"] = frames.into();
    report["effective_pixel_error"] = worst_error.into();
    report["gpu_ms"] = json!({
        "frame": median(&mut gpu.iter().map(|times| times.frame)),
        "geometry": median(&mut gpu.iter().map(|times| times.geometry)),
        "shadows": median(&mut gpu.iter().map(|times| times.shadows)),
        "shading": median(&mut gpu.iter().map(|times| times.shading)),
        "ambient_occlusion": median(&mut gpu.iter().map(|times| times.ambient_occlusion)),
        "anti_aliasing": median(&mut gpu.iter().map(|times| times.anti_aliasing)),
    });
    report["cpu_ms"] = json!({
        "systems": median(&mut cpu.iter().map(|times| ms(times.systems))),
        "record": median(&mut cpu.iter().map(|times| ms(times.record))),
        "submit": median(&mut cpu.iter().map(|times| ms(times.submit))),
    });
    report["frame_ms_p99"] = percentile(intervals.into_iter().map(ms), 0.99).into();
    let mut by_pass = Map::new();
    for &(name, _) in &passes {
        by_pass
            .entry(name)
            .or_insert_with(|| median(&mut passes.iter().filter(|pass| pass.0 == name).map(|pass| pass.1)).into());
    }
    if !by_pass.is_empty() {
        report["pass_ms"] = by_pass.into();
    }
    Ok(report)
}
