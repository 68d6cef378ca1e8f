//! What every section is given: where things are, and how large to make its inputs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clastic::glam::UVec2;
use clastic::hecs::{Entity, World};
use clastic::{Camera, CameraStats, Config, GpuTimes, Runner, Sun, Transform};
use clastic_testkit::{median, shapes};
use serde_json::Value;

#[derive(clap::Args)]
pub struct Setup {
    /// A folder with dragon.ply and rock-1m.ply. Without it, generated meshes of their sizes stand in
    #[arg(long, value_name = "DIR")]
    meshes: Option<PathBuf>,
    /// Multiplies the size of every generated input and the pixels of every picture. 0.01 suits a software driver
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,
    /// In `sizes`, only the inputs whose names contain this
    #[arg(long, value_name = "TEXT")]
    pub input: Vec<String>,
    /// The one of those that this process measures, whose files are written
    #[arg(long, hide = true)]
    pub written: Option<String>,
    /// Where generated inputs, caches and pictures go
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite"))]
    pub work: PathBuf,
    /// The `clastic` program
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/../release/clastic"))]
    program: PathBuf,
}

/// The medians of some frames, and what the last one drew.
pub struct Timing {
    pub gpu_ms: GpuTimes,
    /// The systems and recording.
    pub cpu_ms: f64,
    pub stats: CameraStats,
}

impl Setup {
    /// `usual` things, scaled.
    pub fn count(&self, usual: u32) -> u32 {
        ((f64::from(usual) * self.scale).round() as u32).max(1)
    }

    /// The side of a square of things, scaled.
    pub fn side(&self, usual: u32) -> u32 {
        ((f64::from(usual) * self.scale.sqrt()).round() as u32).max(1)
    }

    /// A picture's size. It is never scaled up.
    pub fn picture(&self, rows: u32) -> UVec2 {
        UVec2::new(16, 9) * (self.side(rows).min(rows) / 9).max(1)
    }

    pub fn frames(&self, usual: u32) -> u32 {
        self.side(usual).clamp(3, usual)
    }

    /// A world with a sun, and its camera.
    pub fn world(&self, eye: Transform) -> (World, Entity) {
        let mut world = World::new();
        world.spawn((Sun { shadow_size: self.side(2048).clamp(16, 2048), ..Sun::default() },));
        let camera = world.spawn((Camera { size: self.picture(1080), ..Camera::default() }, eye));
        (world, camera)
    }

    /// An empty folder among the work.
    pub fn fresh(&self, name: &str) -> Result<PathBuf> {
        let folder = self.work.join(name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// The path of `dragon` or `rock-1m`.
    pub fn mesh(&self, name: &str) -> Result<PathBuf> {
        if let Some(folder) = &self.meshes {
            return Ok(folder.join(format!("{name}.ply")));
        }
        let path = self.work.join(format!("stand-in for {name} at {}.ply", self.scale));
        if !path.exists() {
            let mut mesh =
                if name == "dragon" { shapes::torus(self.side(467), 1) } else { shapes::rock(self.side(297), 1) };
            mesh.positions.iter_mut().for_each(|position| *position *= 0.55);
            std::fs::write(&path, shapes::to_ply(&mesh))?;
        }
        Ok(path)
    }

    /// Runs `clastic COMMAND SOURCE OPTIONS MORE --json`. The options are split at spaces.
    pub fn clastic(&self, cache: &Path, command: &str, source: &Path, options: &str, more: &[&OsStr]) -> Result<Value> {
        let mut program = Command::new(&self.program);
        program.env("CLASTIC_CACHE", cache).arg(command).arg(source).args(options.split_whitespace()).args(more);
        let output =
            program.arg("--json").output().with_context(|| format!("cannot run {}", self.program.display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Settles, and then times frames. `change` comes before each, with its number.
    pub fn time(
        &self,
        runner: &mut Runner,
        world: &mut World,
        mut change: impl FnMut(&mut World, u32) -> Result<()>,
    ) -> Result<Timing> {
        runner.settle(world)?;
        // A GPU that has stood idle through a bake runs at a fraction of its speed at first.
        let start = Instant::now();
        while start.elapsed().as_secs_f64() < self.scale.min(0.5) {
            runner.frame(world)?;
        }
        let mut frames = Vec::new();
        for frame in 0..self.frames(100) {
            change(world, frame)?;
            let cpu = runner.frame(world)?;
            frames.push((runner.engine.report()?.gpu_ms, (cpu.systems + cpu.record).as_secs_f64() * 1e3));
        }
        runner.finish()?;
        let middle = |part: fn(&GpuTimes) -> f64| median(frames.iter().map(|(gpu, _)| part(gpu)));
        let gpu_ms = GpuTimes {
            frame: middle(|gpu| gpu.frame),
            geometry: middle(|gpu| gpu.geometry),
            shadows: middle(|gpu| gpu.shadows),
            shading: middle(|gpu| gpu.shading),
            ..GpuTimes::default()
        };
        Ok(Timing {
            gpu_ms,
            cpu_ms: median(frames.iter().map(|&(_, cpu)| cpu)),
            stats: runner.engine.report()?.cameras[0],
        })
    }
}

/// Runs this program with the arguments that it had, and `more`.
pub fn again(more: [&str; 2]) -> Result<ExitStatus> {
    Ok(Command::new(std::env::current_exe()?).args(std::env::args_os().skip(1)).args(more).status()?)
}

pub fn runner(cache: Option<&Path>) -> Result<Runner> {
    Ok(Runner::headless(&Default::default(), Config { cache: cache.map(Into::into), ..Config::default() })?)
}

/// The seconds that `work` takes, and its result.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let (start, result) = (Instant::now(), work()?);
    Ok((start.elapsed().as_secs_f64(), result))
}

/// The most memory that the process has held since this was last called. Only Linux says; elsewhere it is NaN.
pub fn take_peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(f64::NAN) * 1024.0 / 1e6
}
