//! Streams a landscape of half a billion distinct triangles through a small page pool.
//!
//!     cargo run --release -p clastic-profiling --example flight -- bake FOLDER [TILES]
//!     cargo run --release -p clastic-profiling --example flight -- fly FOLDER [POOL_MIB]
//!
//! `bake` writes TILES × TILES files of 14.5 million triangles each, 6 × 6 by default. `fly` saves a picture beside them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clastic::geometry::write_atomically;
use clastic::glam::{DVec3, Vec2, dvec3, vec2};
use clastic::hecs::{Entity, World};
use clastic::import::SourceModel;
use clastic::jobs::{Pool, Priority};
use clastic::{Camera, Config, Mesh, Runner, Source, Sun, Transform, bake};
use clastic_testkit::{Random, median, percentile, shapes};

const TILE_METRES: f32 = 128.0;
/// Along a tile's side, so each is 4.8 cm.
const TILE_QUADS: u32 = 2688;
const METRES_PER_SECOND: f64 = 100.0;
const FLIGHT_SECONDS: f64 = 8.0;
const TELEPORTS: usize = 20;

/// Ridges from 200 m down to 20 cm apart.
fn landscape() -> impl Fn(Vec2) -> f32 {
    let mut random = Random(1);
    let wave = |octave: i32| {
        (Vec2::from_angle(random.fraction() * 6.3) * 0.016 * 1.44f32.powi(octave), random.fraction() * 6.0)
    };
    let waves: Vec<(Vec2, f32)> = (0..20).map(wave).collect();
    move |at| {
        // Each wave bends the next, so that nothing repeats.
        let ridge = |(height, bend): (f32, f32), &(wave, phase): &(Vec2, f32)| {
            let value = (wave.dot(at) + phase + bend).sin();
            (height + (0.6 - value.abs()) * 0.2 / wave.length(), 0.9 * value)
        };
        waves.iter().fold((0.0, 0.0), ridge).0
    }
}

fn tile_path(folder: &Path, x: u32, z: u32) -> PathBuf {
    folder.join(format!("{x}-{z}.clastic"))
}

fn bake_tiles(folder: &Path, tiles: u32) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let (pool, start) = (Pool::new(0)?, Instant::now());
    let spawn = |index: u32| {
        let (corner, path) =
            (vec2((index % tiles) as f32, (index / tiles) as f32), tile_path(folder, index % tiles, index / tiles));
        pool.spawn("tile", Priority::default(), move |progress| -> Result<[u64; 3]> {
            let height = landscape();
            let mut mesh = shapes::sheet(TILE_QUADS, TILE_QUADS, |uv| {
                let at = (corner + vec2(uv.y, uv.x)) * TILE_METRES;
                [at.x, height(at), at.y].into()
            });
            mesh.uvs = Default::default();
            let settings =
                bake::Settings { lock_borders: true, position_step: Some(1.0 / 256.0), ..Default::default() };
            let model = bake::bake(SourceModel::new(mesh.into())?, &settings, progress)?;
            write_atomically(&path, |file| model.write(file))?;
            Ok([model.meshes[0].source_triangles, model.file_bytes(), model.meshes[0].resident_bytes()])
        })
    };
    let sizes: Vec<[u64; 3]> =
        (0..tiles * tiles).map(spawn).collect::<Vec<_>>().into_iter().map(|job| job.wait()?).collect::<Result<_>>()?;
    let [triangles, file, resident] =
        [0, 1, 2].map(|column| sizes.iter().map(|size| size[column]).sum::<u64>() as f64 / 1e6);
    println!(
        "{triangles:.0} million triangles generated and baked in {:.1?}: {file:.0} MB in files, {resident:.0} MB if resident",
        start.elapsed()
    );
    Ok(())
}

struct Flight {
    runner: Runner,
    world: World,
    camera: Entity,
    /// Along a side of the landscape.
    metres: f64,
}

impl Flight {
    /// A point on a circuit of the landscape, 6 m above the ground's mean there.
    fn point(&self, along: f64) -> DVec3 {
        let (radius, height) = (0.36 * self.metres, landscape());
        let at = Vec2::from_angle((along / radius) as f32) * radius as f32 + self.metres as f32 / 2.0;
        let around = (0..16).map(|step| height(at + Vec2::from_angle(step as f32 * 2.4) * step as f32 * 0.5));
        dvec3(at.x.into(), f64::from(around.sum::<f32>() / 16.0 + 6.0), at.y.into())
    }

    fn go(&mut self, along: f64) -> Result<()> {
        let (eye, ahead) = (self.point(along), self.point(along + 30.0));
        *self.world.get::<&mut Transform>(self.camera)? = Transform::looking_at(eye, ahead.with_y(eye.y - 8.0));
        Ok(())
    }

    /// Draws a frame that takes at least `period`, and returns what it cost this thread in milliseconds.
    fn frame(&mut self, period: Duration) -> Result<f64> {
        let start = Instant::now();
        let times = self.runner.frame(&mut self.world)?;
        while start.elapsed() < period {
            std::hint::spin_loop();
        }
        Ok((times.systems + times.record).as_secs_f64() * 1e3)
    }

    fn fly(&mut self, period: Duration) -> Result<()> {
        self.go(0.0)?;
        self.runner.settle(&mut self.world)?;
        let (start, before, mut frames) = (Instant::now(), self.runner.engine.stream_stats(), Vec::new());
        while start.elapsed().as_secs_f64() < FLIGHT_SECONDS {
            self.go(start.elapsed().as_secs_f64() * METRES_PER_SECOND)?;
            let began = Instant::now();
            let cpu = self.frame(period)?;
            let (pages, report) = (self.runner.engine.stream_stats().requested_pages, self.runner.engine.report()?);
            let stats = report.cameras[0];
            let [error, triangles] = [stats.effective_pixel_error.into(), stats.triangles as f64 / 1e6];
            frames.push([
                began.elapsed().as_secs_f64() * 1e3,
                report.gpu_ms.frame,
                cpu,
                error,
                triangles,
                pages.into(),
            ]);
        }
        let after = self.runner.engine.stream_stats();
        let rate = (after.uploaded_bytes - before.uploaded_bytes) as f64 / 1e6 / FLIGHT_SECONDS;
        println!(
            "  flight: {} frames, {rate:.0} MB/s, {} evictions, pool {} MiB",
            frames.len(),
            after.evictions - before.evictions,
            after.pool_bytes >> 20
        );
        let names = ["frame ms", "GPU ms", "render thread ms", "pixel error", "million triangles", "pages wanted"];
        for (column, name) in names.into_iter().enumerate() {
            let [middle, high, most] =
                [0.5, 0.99, 1.0].map(|share| percentile(frames.iter().map(|frame| frame[column]), share));
            println!("    {name}: median {middle:.3}, 99th percentile {high:.3}, most {most:.3}");
        }
        Ok(())
    }

    fn teleport(&mut self, period: Duration) -> Result<()> {
        let (mut times, mut errors) = (Vec::new(), Vec::new());
        for jump in 0..TELEPORTS {
            self.go(jump as f64 * 2.4 * 0.36 * self.metres)?;
            let start = Instant::now();
            self.frame(period)?;
            while !self.runner.engine.is_streamed() {
                self.frame(period)?;
            }
            times.push(start.elapsed().as_secs_f64() * 1e3);
            errors.push(f64::from(self.runner.engine.report()?.cameras[0].effective_pixel_error));
        }
        let [worst_time, worst_error] = [&times, &errors].map(|values| values.iter().copied().fold(0.0, f64::max));
        println!(
            "  teleport: settled in {:.0} ms, at most {worst_time:.0}; the error then is at most {worst_error:.2}",
            median(times)
        );
        Ok(())
    }
}

fn fly(folder: &Path, pool_mib: u32) -> Result<()> {
    let (mut runner, mut world) = (Runner::headless(&Default::default(), Config::default())?, World::new());
    runner.engine.budgets().geometry_bytes = u64::from(pool_mib) << 20;
    world.spawn((Sun::default(),));
    let camera = world.spawn((Camera::default(), Transform::default()));
    runner.settle(&mut world)?;

    let (tiles, start) = ((0..).take_while(|&x| tile_path(folder, x, 0).exists()).count() as u32, Instant::now());
    let load = |index: u32| runner.engine.load(Source::file(tile_path(folder, index % tiles, index / tiles)));
    for loading in (0..tiles * tiles).map(load).collect::<Vec<_>>() {
        world.spawn((Mesh::new(&loading.wait()?), Transform::default()));
    }
    let mut flight = Flight { runner, world, camera, metres: f64::from(tiles as f32 * TILE_METRES) };
    flight.go(0.0)?;
    flight.frame(Duration::ZERO)?;
    flight.runner.finish()?;
    println!(
        "{}: {} tiles opened and drawn in {:.0?}",
        flight.runner.engine.device().capabilities().name,
        tiles * tiles,
        start.elapsed()
    );

    for (name, period) in [("As fast as it goes", Duration::ZERO), ("At 60 Hz", Duration::from_secs(1) / 60)] {
        println!("{name}");
        flight.fly(period)?;
        flight.teleport(period)?;
    }
    // Only Linux says.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .filter(|line| line.starts_with("VmHWM") || line.starts_with("Rss"))
        .for_each(|line| println!("{line}"));
    let capture = flight.runner.capture(&mut flight.world, camera)?;
    let (pixels, size) = (capture.pixels.as_flattened(), capture.size);
    Ok(image::save_buffer(folder.join("flight.png"), pixels, size.x, size.y, image::ColorType::Rgba8)?)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |default: u32| arguments.get(2).map_or(Ok(default), |text| text.parse()).context("the third argument");
    match &arguments[..] {
        [command, folder, ..] if command == "bake" => bake_tiles(folder.as_ref(), number(6)?),
        [command, folder, ..] if command == "fly" => fly(folder.as_ref(), number(256)?),
        _ => bail!("give `bake FOLDER [TILES]` or `fly FOLDER [POOL_MIB]`"),
    }
}
