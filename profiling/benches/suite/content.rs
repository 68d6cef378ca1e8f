//! Live content: how soon a dropped model is drawn, what that costs the frame thread, and how long a warm start takes.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clastic::hecs::World;
use clastic::mods::{AssetId, Library, Show, Start};
use clastic::{Content, Runner, Transform};
use clastic_testkit::{percentile, shapes};

use crate::setup::{Setup, runner};
use crate::table::{figures, heading};

const RUNS: u64 = 5;
/// A rock with this many quads along a side has 1,002,252 triangles.
const LARGE_QUADS: u32 = 289;
/// 4,800 triangles.
const SMALL_QUADS: u32 = 20;
const FRAME: Duration = Duration::from_micros(16_667);
const PATIENCE: Duration = Duration::from_secs(600);

fn print(what: &str, times: impl IntoIterator<Item = Duration>) {
    let ms = Vec::from_iter(times.into_iter().map(|time| time.as_secs_f64() * 1e3));
    figures(what, [0.5, 1.0].map(|share| percentile(ms.iter().copied(), share)));
}

/// A game that follows a mods folder, at up to 60 frames a second.
struct Game<'a> {
    runner: &'a mut Runner,
    world: World,
    content: Content,
    /// The longest that a frame spent in the content system, the render system and recording.
    worst_frame: Duration,
}

impl<'a> Game<'a> {
    fn new(runner: &'a mut Runner, mods: &Path, mut world: World) -> Result<Self> {
        let mut content = Content::watch(&runner.engine, Library::new(mods), Show::World)?;
        ensure!(
            content.wait(&mut world, PATIENCE) && content.snapshot().problems.is_empty(),
            "the content did not load"
        );
        Ok(Self { runner, world, content, worst_frame: Duration::ZERO })
    }

    /// Plays until a frame for which `shows` holds has been drawn, and returns when that was.
    fn play_until(&mut self, shows: impl Fn(&Content) -> bool) -> Result<Instant> {
        let began = Instant::now();
        loop {
            let start = Instant::now();
            self.content.update(&mut self.world);
            let (update, times) = (start.elapsed(), self.runner.frame(&mut self.world)?);
            self.worst_frame = self.worst_frame.max(update + times.systems + times.record);
            if shows(&self.content) {
                self.runner.finish()?;
                return Ok(Instant::now());
            }
            ensure!(began.elapsed() < PATIENCE, "it never showed: {:?}", self.content.snapshot().problems);
            // A software device would otherwise take the cores that a GPU leaves to baking.
            let software = self.runner.engine.device().capabilities().software;
            std::thread::sleep((FRAME * if software { 6 } else { 1 }).saturating_sub(start.elapsed()));
        }
    }

    fn take_worst(&mut self) -> Duration {
        std::mem::take(&mut self.worst_frame)
    }
}

fn empty_world(setup: &Setup) -> World {
    setup.world(Transform::looking_at(Start::default().eye, Start::default().target)).0
}

fn drop_in(setup: &Setup, runner: &mut Runner, root: &Path) -> Result<()> {
    let mods = root.join("live");
    fs::create_dir_all(mods.join("small"))?;
    fs::write(mods.join("small/pebble.ply"), shapes::to_ply(&shapes::rock(2, 1)))?;
    let world = empty_world(setup);
    let mut game = Game::new(runner, &mods, world)?;
    game.runner.settle(&mut game.world)?;

    let (mut drops, mut scenes) = (Vec::new(), Vec::new());
    for seed in 1..=RUNS {
        let (source, folder) = (root.join("scan.ply"), mods.join("scan"));
        fs::write(&source, shapes::to_ply(&shapes::rock(setup.side(LARGE_QUADS), seed)))?;
        fs::create_dir(&folder)?;
        fs::copy(&source, folder.join("scan.ply"))?;
        let (copied, id) = (Instant::now(), AssetId::parse("scan:scan").expect("it is well formed"));
        game.take_worst();
        let marked =
            game.play_until(|content| !content.snapshot().stand_ins.is_empty() || content.model(&id).is_some())?;
        let drawn = game.play_until(|content| content.model(&id).is_some() && content.is_settled())?;
        ensure!(game.runner.engine.report()?.cameras[0].triangles > 100, "the model is not in the picture");
        drops.push([marked - copied, drawn - copied, game.take_worst()]);
        fs::remove_dir_all(folder)?;
        game.play_until(|content| content.model(&id).is_none() && content.is_settled())?;
    }
    let rows = [
        "From the end of a copy to the stand-in",
        "To a million-triangle model being drawn",
        "The worst frame meanwhile",
    ];
    rows.iter().enumerate().for_each(|(row, what)| print(what, drops.iter().map(|times| times[row])));

    let scattered = setup.count(200_000);
    for seed in 1..=RUNS {
        // Behind the camera, so that only the CPU's part is timed.
        let scatter = format!("at = [0, 0, 2000]\nscatter = {{ count = {}, radius = 500 }}", scattered + seed as u32);
        fs::write(mods.join("small/scene.toml"), format!("[[place]]\nasset = 'pebble'\n{scatter}"))?;
        let has_them =
            |content: &Content| content.snapshot().batches[0].copies.len() as u64 == u64::from(scattered) + seed;
        game.take_worst();
        game.play_until(|content| has_them(content) && content.is_settled())?;
        scenes.push(game.take_worst());
    }
    print(&format!("The worst frame while a scene of {scattered} copies is replaced"), scenes);
    Ok(())
}

fn warm_start(setup: &Setup, root: &Path) -> Result<()> {
    let (mods, assets) = (root.join("many"), u64::from(setup.count(1000)));
    for index in 0..assets {
        let folder = mods.join(format!("mod{}", index % 10));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("rock{index}.ply")), shapes::to_ply(&shapes::rock(SMALL_QUADS, index + 1)))?;
    }
    // Until a file's clock has ticked its timestamp proves nothing, and it is read again at the next start.
    std::thread::sleep(Duration::from_millis(2100));
    let mut starts = Vec::new();
    for _ in 0..=RUNS {
        let mut runner = runner(Some(&root.join("cache")))?;
        let mut world = empty_world(setup);
        runner.settle(&mut world)?;
        let start = Instant::now();
        let mut game = Game::new(&mut runner, &mods, world)?;
        let loaded = start.elapsed();
        ensure!(game.content.snapshot().batches.len() as u64 == assets, "some assets are missing");
        starts.push([loaded, game.play_until(|_| true)? - start]);
    }
    print(&format!("A cold start with {assets} assets"), [starts[0][0]]);
    print("A warm start", starts[1..].iter().map(|times| times[0]));
    print("The same, until the first frame is drawn", starts[1..].iter().map(|times| times[1]));
    Ok(())
}

pub fn run(setup: &Setup) -> Result<()> {
    let root = setup.fresh("content")?;
    heading(["Milliseconds", "Median", "Worst"]);
    drop_in(setup, &mut runner(Some(&root.join("cache")))?, &root)?;
    warm_start(setup, &root)
}
