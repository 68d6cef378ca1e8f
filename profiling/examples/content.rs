//! Live content: how soon a dropped model is drawn, what that costs the frame thread, and how long a warm start takes.
//! It generates its inputs in a temporary folder.
//!
//!     cargo run --release -p clastic-profiling --example content

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clastic::glam::uvec2;
use clastic::hecs::World;
use clastic::mods::{AssetId, Library, Live, Show, Start};
use clastic::{Camera, Config, Content, Runner, Sun, Transform};
use clastic_testkit::shapes;

const RUNS: u64 = 5;
/// A rock with this many quads along a side has 1,002,252 triangles.
const LARGE_QUADS: u32 = 289;
const ASSETS: u64 = 1000;
/// 4,800 triangles.
const SMALL_QUADS: u32 = 20;
const SCATTERED: u32 = 200_000;
const FRAME: Duration = Duration::from_micros(16_667);
const PATIENCE: Duration = Duration::from_secs(600);

fn print(what: &str, times: impl IntoIterator<Item = Duration>) {
    let mut ms: Vec<f64> = times.into_iter().map(|time| time.as_secs_f64() * 1e3).collect();
    ms.sort_by(f64::total_cmp);
    println!("  {what:<52}{:>9.2} ms  ({:.2} to {:.2})", ms[ms.len() / 2], ms[0], ms[ms.len() - 1]);
}

/// A game that follows a mods folder, at up to 60 frames a second.
struct Game<'a> {
    runner: &'a mut Runner,
    world: World,
    content: Content,
    /// The longest that a frame spent in the content system.
    worst_update: Duration,
    /// The same, together with the render system and recording.
    worst_frame: Duration,
}

impl<'a> Game<'a> {
    fn new(runner: &'a mut Runner, mods: &Path, mut world: World) -> Result<Self> {
        let mut content = Content::watch(&runner.engine, Library::new(mods), Show::World)?;
        ensure!(
            content.wait(&mut world, PATIENCE) && content.snapshot().problems.is_empty(),
            "the content did not load"
        );
        Ok(Self { runner, world, content, worst_update: Duration::ZERO, worst_frame: Duration::ZERO })
    }

    /// Plays until a frame for which `shows` holds has been drawn, and returns when that was.
    fn play_until(&mut self, shows: impl Fn(&Content) -> bool) -> Result<Instant> {
        let began = Instant::now();
        loop {
            let start = Instant::now();
            self.content.update(&mut self.world);
            let (update, times) = (start.elapsed(), self.runner.frame(&mut self.world)?);
            self.worst_update = self.worst_update.max(update);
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

    fn take_worst(&mut self) -> [Duration; 2] {
        [&mut self.worst_update, &mut self.worst_frame].map(std::mem::take)
    }
}

fn empty_world(runner: &Runner) -> World {
    let (mut world, start, software) = (World::new(), Start::default(), runner.engine.device().capabilities().software);
    let size = if software { uvec2(160, 90) } else { uvec2(1920, 1080) };
    world.spawn((Camera { size, ..Camera::default() }, Transform::looking_at(start.eye, start.target)));
    world.spawn((if software { Sun { shadow_distance: 0.0, ..Sun::default() } } else { Sun::default() },));
    world
}

fn drop_in(runner: &mut Runner, root: &Path) -> Result<()> {
    let mods = root.join("live");
    fs::create_dir_all(mods.join("small"))?;
    fs::write(mods.join("small/pebble.ply"), shapes::to_ply(&shapes::rock(2, 1)))?;
    let world = empty_world(runner);
    let mut game = Game::new(runner, &mods, world)?;
    game.runner.settle(&mut game.world)?;

    let (mut drops, mut scenes) = (Vec::new(), Vec::new());
    for seed in 1..=RUNS {
        let (source, folder) = (root.join("scan.ply"), mods.join("scan"));
        fs::write(&source, shapes::to_ply(&shapes::rock(LARGE_QUADS, seed)))?;
        fs::create_dir(&folder)?;
        fs::copy(&source, folder.join("scan.ply"))?;
        let (copied, id) = (Instant::now(), AssetId::parse("scan:scan").expect("it is well formed"));
        game.take_worst();
        let marked =
            game.play_until(|content| !content.snapshot().stand_ins.is_empty() || content.model(&id).is_some())?;
        let drawn = game.play_until(|content| content.model(&id).is_some() && content.is_settled())?;
        ensure!(game.runner.engine.report()?.cameras[0].triangles > 100, "the model is not in the picture");
        let [update, frame] = game.take_worst();
        drops.push([marked - copied, drawn - copied, update, frame]);
        fs::remove_dir_all(folder)?;
        game.play_until(|content| content.model(&id).is_none() && content.is_settled())?;
    }
    println!("A million triangles are copied in. From the end of the copy:");
    let rows = [
        "until the stand-in is drawn",
        "until the model is drawn",
        "worst Content::update",
        "worst frame: that, Engine::update and record",
    ];
    rows.iter().enumerate().for_each(|(row, what)| print(what, drops.iter().map(|times| times[row])));

    for seed in 1..=RUNS {
        // Behind the camera, so that only the CPU's part is timed.
        let scatter = format!("at = [0, 0, 2000]\nscatter = {{ count = {}, radius = 500 }}", SCATTERED + seed as u32);
        fs::write(mods.join("small/scene.toml"), format!("[[place]]\nasset = 'pebble'\n{scatter}"))?;
        let has_them =
            |content: &Content| content.snapshot().batches[0].copies.len() as u64 == u64::from(SCATTERED) + seed;
        game.take_worst();
        game.play_until(|content| has_them(content) && content.is_settled())?;
        scenes.push(game.take_worst());
    }
    println!("A scene of {SCATTERED} copies is replaced:");
    rows[2..].iter().enumerate().for_each(|(row, what)| print(what, scenes.iter().map(|times| times[row])));
    Ok(())
}

fn warm_start(new_runner: impl Fn() -> Result<Runner>, root: &Path) -> Result<()> {
    let mods = root.join("many");
    for index in 0..ASSETS {
        let folder = mods.join(format!("mod{}", index % 10));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("rock{index}.ply")), shapes::to_ply(&shapes::rock(SMALL_QUADS, index + 1)))?;
    }
    // Until a file's clock has ticked its timestamp proves nothing, and it is read again at the next start.
    std::thread::sleep(Duration::from_millis(2100));
    let mut starts = Vec::new();
    for _ in 0..=RUNS {
        let mut runner = new_runner()?;
        let mut world = empty_world(&runner);
        runner.settle(&mut world)?;
        let start = Instant::now();
        let mut game = Game::new(&mut runner, &mods, world)?;
        let loaded = start.elapsed();
        ensure!(game.content.snapshot().batches.len() as u64 == ASSETS, "some assets are missing");
        let drawn = game.play_until(|_| true)? - start;
        drop(game);

        let (start, loader) = (Instant::now(), runner.engine.baker().loader());
        let live = Live::start(Library::new(&mods), Show::World, loader, true, |_, _| Ok(()))?;
        while live.poll(PATIENCE).is_some_and(|snapshot| !snapshot.pending.is_empty()) {}
        starts.push([loaded, drawn, start.elapsed()]);
    }
    println!("{ASSETS} assets in 10 mods. From Content::watch:");
    print("cold, until all are in the world", [starts[0][0]]);
    print("warm, until all are in the world", starts[1..].iter().map(|times| times[0]));
    print("warm, until the first frame is drawn", starts[1..].iter().map(|times| times[1]));
    print("warm, without preparing them for the GPU", starts[1..].iter().map(|times| times[2]));
    Ok(())
}

fn main() -> Result<()> {
    let root = tempfile::tempdir()?;
    let config = || Config { cache: Some(root.path().join("cache")), ..Config::default() };
    let new_runner = || Ok(Runner::headless(&Default::default(), config())?);
    let mut runner = new_runner()?;
    let threads = runner.engine.baker().pool.threads().current_num_threads();
    println!(
        "{}, {threads} threads. Medians of {RUNS} runs, with their range.",
        runner.engine.device().capabilities().name
    );
    drop_in(&mut runner, root.path())?;
    warm_start(new_runner, root.path())
}
