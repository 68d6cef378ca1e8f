//! Extreme inputs through each interface: the seconds to a settled picture, cold and warm, and what a frame then costs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clastic::glam::{DVec3, dvec3};
use clastic::hecs::{Entity, World};
use clastic::mods::{Library, Show};
use clastic::{Camera, Content, Mesh, Runner, Source, Transform};

use crate::inputs::{INPUTS, Input};
use crate::setup::{Setup, again, runner, take_peak_megabytes, timed};
use crate::table::{figure, heading, row};

struct Case<'a> {
    setup: &'a Setup,
    input: &'a Input,
    /// Holds the one mod.
    mods: PathBuf,
    scene: PathBuf,
    models: Vec<PathBuf>,
    grid: u32,
}

impl<'a> Case<'a> {
    /// Finds what [`Self::write`] left.
    fn new(setup: &'a Setup, input: &'a Input) -> Result<Self> {
        let (mods, grid) = (setup.work.join("mods"), if input.grid == 1 { 1 } else { setup.side(input.grid) });
        let files = fs::read_dir(mods.join("input"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        let is_model =
            |path: &PathBuf| path.extension().is_some_and(|extension| extension == "ply" || extension == "obj");
        let mut models = Vec::from_iter(files.into_iter().filter(is_model));
        models.sort();
        Ok(Self { setup, input, scene: mods.join("input/all.scene.toml"), mods, models, grid })
    }

    fn write(setup: &Setup, input: &Input) -> Result<()> {
        let folder = setup.fresh("mods")?.join("input");
        fs::create_dir(&folder)?;
        (input.write)(setup, &folder)?;
        let Case { scene, models, grid, .. } = Case::new(setup, input)?;
        let (names, spacing) = (Vec::from_iter(models.iter().filter_map(|path| path.file_stem())), input.spacing);
        fs::write(
            scene,
            format!("[[place]]\nasset = {names:?}\ngrid = {{ count = [{grid}, {grid}], spacing = {spacing} }}"),
        )?;
        // Until a file's clock has ticked its timestamp proves nothing, and it is read again at the next start.
        std::thread::sleep(Duration::from_millis(2100));
        Ok(())
    }

    fn world(&self) -> Result<(World, Entity)> {
        let (mut world, camera) = self.setup.world(Transform::looking_at(self.input.eye, DVec3::ZERO));
        world.query_one_mut::<&mut Camera>(camera)?.size = self.setup.picture(self.input.rows);
        Ok((world, camera))
    }

    fn library(&self, runner: &mut Runner) -> Result<(World, Entity)> {
        let loading = Vec::from_iter(self.models.iter().map(|path| runner.engine.load(Source::file(path))));
        let models = loading.into_iter().map(|model| model.wait()).collect::<Result<Vec<_>, _>>()?;
        let ((mut world, camera), grid) = (self.world()?, self.grid);
        let along = |step: u32| (f64::from(step) - f64::from(grid - 1) / 2.0) * self.input.spacing;
        let place = |index: u32| Transform::at(dvec3(along(index % grid), 0.0, along(index / grid)));
        world.spawn_batch(
            (0..grid * grid).map(|index| (Mesh::new(&models[index as usize % models.len()]), place(index))),
        );
        runner.settle(&mut world)?;
        Ok((world, camera))
    }

    fn mod_folder(&self, runner: &mut Runner) -> Result<(World, Entity)> {
        let ((mut world, camera), library) = (self.world()?, Library::new(&self.mods));
        let mut content = Content::once(&runner.engine, library, Show::World)?;
        content.wait(&mut world, Duration::from_secs(3600));
        ensure!(content.snapshot().problems.is_empty(), "{:?}", content.snapshot().problems);
        runner.settle(&mut world)?;
        Ok((world, camera))
    }

    fn program(&self, cache: &Path) -> Result<()> {
        let (size, DVec3 { x, y, z }) = (self.setup.picture(self.input.rows), self.input.eye);
        let options = format!("--size {}x{} --eye {x},{y},{z} --target 0,0,0", size.x, size.y);
        let picture = self.setup.work.join(format!("{}.png", self.input.name));
        let paths = ["--mods".as_ref(), self.mods.as_os_str(), "-o".as_ref(), picture.as_os_str()];
        self.setup.clastic(cache, "render", &self.scene, &options, &paths).map(drop)
    }

    fn measure(&self) -> Result<Vec<String>> {
        let (mut cells, mut frame) = (Vec::new(), Vec::new());
        for interface in [Some(Self::library as fn(&_, &mut _) -> _), Some(Self::mod_folder), None] {
            let (cache, mut seconds) = (self.setup.fresh("cold cache")?, Vec::new());
            for _ in ["cold", "warm"] {
                let Some(start) = interface else {
                    seconds.push(timed(|| self.program(&cache))?.0);
                    continue;
                };
                let mut runner = runner(Some(&cache))?;
                runner.settle(&mut self.world()?.0)?;
                take_peak_megabytes();
                let (taken, (mut world, _)) = timed(|| start(self, &mut runner))?;
                seconds.push(taken);
                if frame.is_empty() {
                    let (peak, timing) =
                        (take_peak_megabytes(), self.setup.time(&mut runner, &mut world, |_, _| Ok(()))?);
                    frame = vec![
                        peak,
                        timing.gpu_ms.frame,
                        timing.gpu_ms.geometry,
                        timing.cpu_ms,
                        timing.stats.triangles as f64,
                    ];
                }
            }
            cells.push(Vec::from_iter(seconds.into_iter().map(figure)).join(", "));
        }
        Ok([cells, frame.into_iter().map(figure).collect()].concat())
    }
}

pub fn run(setup: &Setup) -> Result<()> {
    if let Some(input) = INPUTS.iter().find(|input| setup.written.as_deref() == Some(input.name)) {
        row(input.name, Case::new(setup, input)?.measure()?);
        return Ok(());
    }
    let interfaces = ["Library, s", "Mod folder, s", "Program, s"];
    heading([&["Input"], &interfaces[..], &["Peak, MB", "Frame, ms", "Geometry, ms", "CPU, ms", "Triangles"]].concat());
    let wanted = |input: &&Input| setup.input.is_empty() || setup.input.iter().any(|text| input.name.contains(text));
    for input in INPUTS.iter().filter(wanted) {
        Case::write(setup, input)?;
        // In a process of its own, the peak leaves out what writing the files, and earlier inputs, took.
        let status = again(["--written", input.name])?;
        ensure!(status.success(), "{} failed", input.name);
    }
    ["mods", "cold cache"].into_iter().try_for_each(|folder| setup.fresh(folder).map(drop))
}
