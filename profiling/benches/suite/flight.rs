//! Streams a landscape of half a billion distinct triangles through a small page pool.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clastic::geometry::write_atomically;
use clastic::glam::{DVec3, Vec2, dvec3, vec2};
use clastic::hecs::{Entity, World};
use clastic::import::SourceModel;
use clastic::jobs::{Pool, Priority};
use clastic::{Mesh, Runner, Source, Transform, bake};
use clastic_testkit::{Random, percentile, shapes};

use crate::setup::{Setup, runner, take_peak_megabytes};
use crate::table::{figure, figures, heading, row};

/// Along a side of the landscape.
const TILES: u32 = 6;
const POOL_BYTES: u64 = 256 << 20;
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

/// Of tile number `index`, among those that the last run of `landscape` baked.
fn tile_path(setup: &Setup, index: u32) -> PathBuf {
    setup.work.join(format!("landscape/{index}.clastic"))
}

pub fn bake_tiles(setup: &Setup) -> Result<()> {
    setup.fresh("landscape")?;
    let (pool, start, quads) = (Pool::new(0)?, Instant::now(), setup.side(TILE_QUADS));
    let spawn = |index: u32| {
        let (corner, path) = (vec2((index % TILES) as f32, (index / TILES) as f32), tile_path(setup, index));
        pool.spawn("tile", Priority::default(), move |progress| -> Result<[u64; 3]> {
            let height = landscape();
            let mut mesh = shapes::sheet(quads, quads, |uv| {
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
        (0..TILES * TILES).map(spawn).collect::<Vec<_>>().into_iter().map(|job| job.wait()?).collect::<Result<_>>()?;
    let [triangles, file, resident] =
        [0, 1, 2].map(|column| sizes.iter().map(|size| size[column]).sum::<u64>() as f64 / 1e6);
    heading(["Tiles", "Triangles", "Generating and baking, s", "Files, MB", "If resident, MB"]);
    figures(TILES * TILES, [triangles * 1e6, start.elapsed().as_secs_f64(), file, resident]);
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

    fn fly(&mut self, period: Duration) -> Result<Vec<String>> {
        self.go(0.0)?;
        self.runner.settle(&mut self.world)?;
        let (start, before, mut frames) = (Instant::now(), self.runner.engine.stream_stats(), Vec::new());
        while start.elapsed().as_secs_f64() < FLIGHT_SECONDS {
            self.go(start.elapsed().as_secs_f64() * METRES_PER_SECOND)?;
            let began = Instant::now();
            let cpu = self.frame(period)?;
            let error = self.runner.engine.report()?.cameras[0].effective_pixel_error;
            frames.push([began.elapsed().as_secs_f64() * 1e3, cpu, error.into()]);
        }
        let uploaded = self.runner.engine.stream_stats().uploaded_bytes - before.uploaded_bytes;
        let mut cells = Vec::from_iter((0..3).map(|column| pair(frames.iter().map(|frame| frame[column]), 0.99)));
        cells.push(figure(uploaded as f64 / 1e6 / FLIGHT_SECONDS));
        Ok(cells)
    }

    fn teleport(&mut self, period: Duration) -> Result<String> {
        let mut times = Vec::new();
        for jump in 0..TELEPORTS {
            self.go(jump as f64 * 2.4 * 0.36 * self.metres)?;
            let start = Instant::now();
            self.frame(period)?;
            while !self.runner.engine.is_streamed() {
                self.frame(period)?;
            }
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        Ok(pair(times.into_iter(), 1.0))
    }
}

/// The median, and the value that `share` of them lie below.
fn pair(values: impl Iterator<Item = f64> + Clone, share: f64) -> String {
    [0.5, share].map(|share| figure(percentile(values.clone(), share))).join(", ")
}

pub fn fly(setup: &Setup) -> Result<()> {
    ensure!(tile_path(setup, 0).exists(), "run the section `landscape` first");
    let (mut runner, (mut world, camera)) = (runner(None)?, setup.world(Transform::default()));
    runner.engine.budgets().geometry_bytes = POOL_BYTES;
    runner.settle(&mut world)?;

    let start = Instant::now();
    for loading in
        Vec::from_iter((0..TILES * TILES).map(|tile| runner.engine.load(Source::file(tile_path(setup, tile)))))
    {
        world.spawn((Mesh::new(&loading.wait()?), Transform::default()));
    }
    let mut flight = Flight { runner, world, camera, metres: f64::from(TILES as f32 * TILE_METRES) };
    flight.go(0.0)?;
    flight.frame(Duration::ZERO)?;
    flight.runner.finish()?;
    let opened = start.elapsed();

    heading(["Pace", "Frame, ms", "Render thread, ms", "Pixel error", "Uploads, MB/s", "After a teleport, ms"]);
    for (name, period) in [("As fast as possible", Duration::ZERO), ("60 Hz", Duration::from_secs(1) / 60)] {
        row(name, [flight.fly(period)?, vec![flight.teleport(period)?]].concat());
    }
    println!(
        "\nAll tiles are opened and drawn in {opened:.0?}, and the process peaks at {} MB.",
        figure(take_peak_megabytes())
    );
    Ok(flight.runner.capture(&mut flight.world, camera)?.save_png(setup.work.join("flight.png"))?)
}
