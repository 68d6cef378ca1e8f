//! The four standard scenes, through `clastic bench`.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::setup::{Setup, timed};
use crate::table::{figure, figures, heading, row};

/// Each with its mesh, the side of its grid, and its view.
const SCENES: [(&str, &str, u32, &str); 4] = [
    ("hero", "dragon", 1, "--eye 0,0.2,1.6 --target 0,0,0"),
    ("field", "rock-1m", 110, "--spacing 1.6 --eye 0,3,4 --target 0,0,-6"),
    ("ground", "rock-1m", 110, "--spacing 1.6 --eye 0,0.3,1 --target 1,0.1,-10"),
    ("million", "dragon", 1000, "--spacing 1.8 --eye 0,12,10 --target 0,0,-20"),
];
pub const FIELD: usize = 1;
pub const MILLION: usize = 3;
/// With a grid of at most this side, the source triangles fit.
const SMALL_GRID: u32 = 20;

/// The number at a path such as `gpu_ms/frame`.
pub fn at(report: &Value, path: &str) -> f64 {
    report.pointer(&format!("/{path}")).and_then(Value::as_f64).unwrap_or(f64::NAN)
}

pub fn cpu_ms(report: &Value) -> f64 {
    at(report, "cpu_ms/systems") + at(report, "cpu_ms/record")
}

fn bench_file(setup: &Setup, source: &Path, frames: u32, options: &str) -> Result<Value> {
    let (size, frames, shadow_size) = (setup.picture(1080), setup.frames(frames), setup.side(2048).clamp(16, 2048));
    let options = format!("--size {}x{} --frames {frames} --shadow-size {shadow_size} {options}", size.x, size.y);
    setup.clastic(&setup.work.join("cache"), "bench", source, &options, &[])
}

/// One of the scenes, with a grid of at most `largest_grid`.
pub fn bench(setup: &Setup, scene: usize, largest_grid: u32, frames: u32, options: &str) -> Result<Value> {
    let (_, mesh, grid, view) = SCENES[scene];
    let grid = if grid == 1 { 1 } else { setup.side(grid).min(largest_grid) };
    bench_file(setup, &setup.mesh(mesh)?, frames, &format!("--grid {grid} {view} {options}"))
}

fn each_scene(setup: &Setup, frames: u32, options: &str) -> Result<Vec<Value>> {
    (0..SCENES.len()).map(|scene| bench(setup, scene, u32::MAX, frames, options)).collect()
}

fn scene_heading(corner: &str) {
    heading([corner].into_iter().chain(SCENES.map(|(name, ..)| name)));
}

fn show(name: &str, reports: &[Value], path: &str) {
    figures(name, reports.iter().map(|report| at(report, path)));
}

pub fn standard(setup: &Setup) -> Result<()> {
    scene_heading("Milliseconds");
    let (still, swaying) = (each_scene(setup, 120, "")?, each_scene(setup, 120, "--sway")?);
    show("Geometry", &still, "gpu_ms/geometry");
    show("with `--sway`", &swaying, "gpu_ms/geometry");
    show("Whole frame, shaded and shadowed", &still, "gpu_ms/frame");
    show("with `--sway`", &swaying, "gpu_ms/frame");
    show("of which shadows", &still, "gpu_ms/shadows");
    show("of which shading", &still, "gpu_ms/shading");
    let polished = each_scene(setup, 120, "--ao 1 --taa on")?;
    show("Ambient occlusion adds", &polished, "gpu_ms/ambient_occlusion");
    show("Motion vectors and anti-aliasing add", &polished, "gpu_ms/anti_aliasing");
    figures("CPU, systems and recording", still.iter().map(cpu_ms));
    show("Triangles drawn", &still, "triangles");
    show("in the shadow views", &still, "shadow_triangles");
    show("Pixel error", &swaying, "effective_pixel_error");

    let passes = bench(setup, FIELD, u32::MAX, 120, "--passes")?;
    let passes = passes["pass_ms"].as_object().into_iter().flatten();
    let passes =
        Vec::from_iter(passes.map(|(name, ms)| format!("{name} {:.0}", ms.as_f64().unwrap_or_default() * 1e3)));
    println!("\nThe passes of `field`, in microseconds: {}.", passes.join(", "));
    Ok(())
}

pub fn mesh_shaders(setup: &Setup) -> Result<()> {
    scene_heading("Milliseconds");
    show("Geometry with `--raster mesh`", &each_scene(setup, 40, "--raster mesh --no-shadows")?, "gpu_ms/geometry");
    show("with `--sway`", &each_scene(setup, 40, "--raster mesh --no-shadows --sway")?, "gpu_ms/geometry");
    Ok(())
}

pub fn game(setup: &Setup) -> Result<()> {
    let (canyon, cache) = (Path::new("base:canyon.scene"), setup.fresh("cold cache")?);
    let (size, picture) = (setup.picture(1080), setup.work.join("canyon.png"));
    let options = format!("--size {}x{} --ao 1 -o", size.x, size.y);
    let start = || timed(|| setup.clastic(&cache, "render", canyon, &options, &[picture.as_os_str()]));
    let [cold, warm] = [start()?.0, start()?.0].map(figure);
    println!("\nFrom starting the program to a settled picture: {cold} s cold, and {warm} s warm.");

    heading(["Milliseconds", "Frame", "Geometry", "Shadows", "Shading", "CPU", "Triangles"]);
    let views = [("At the start", ""), ("with `--sway`", "--sway"), ("From above", "--eye -10,45,40 --target 8,5,-60")];
    for (name, view) in views {
        let options = format!("--size {}x{} --frames {} --ao 1 --taa on {view}", size.x, size.y, setup.frames(120));
        let report = setup.clastic(&cache, "bench", canyon, &options, &[])?;
        let times = ["frame", "geometry", "shadows", "shading"].map(|part| at(&report, &format!("gpu_ms/{part}")));
        figures(name, times.into_iter().chain([cpu_ms(&report), at(&report, "triangles")]));
    }
    Ok(())
}

pub fn modes(setup: &Setup) -> Result<()> {
    heading(["Mode", "Triangles", "Geometry, ms", "Paired ratio", "Image error"]);
    for mode in bench(setup, FIELD, SMALL_GRID, 10, "--compare")?["modes"].as_array().into_iter().flatten() {
        let columns = ["triangles", "geometry_ms", "time_ratio", "image_error"];
        figures(mode["mode"].as_str().unwrap_or_default(), columns.map(|key| at(mode, key)));
    }
    Ok(())
}

pub fn quality(setup: &Setup) -> Result<()> {
    heading(["Pixels", "0.5", "1", "2", "4", "16"]);
    let mut reports = Vec::new();
    for (scene, (name, ..)) in SCENES.into_iter().enumerate() {
        let report = reports.push_mut(bench(setup, scene, SMALL_GRID, 12, "--quality")?);
        let cell = |errors: &Value| {
            let [saved, rmse, flip] = ["share_saved", "relative_rmse", "flip"].map(|key| at(errors, key));
            format!("{:.1}%, {}, {}", 100.0 * saved, figure(rmse), figure(flip))
        };
        row(name, report["errors"].as_array().into_iter().flatten().skip(1).map(cell));
    }
    scene_heading("At one pixel");
    show("Error over aliasing", &reports, "errors/2/error_over_aliasing");
    show("Dolly, the cut", &reports, "dolly/worst_step");
    show("Dolly, the source", &reports, "dolly/worst_source_step");
    show("Switch", &reports, "switch/difference");
    show("Aliasing of the same pixels", &reports, "switch/aliasing");
    Ok(())
}
