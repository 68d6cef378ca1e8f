//! The game's state, and its frame from top to bottom.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use clastic::glam::UVec2;
use clastic::hecs::World;
use clastic::{CpuTimes, DeviceOptions, Runner, Sun};
use serde_json::Value;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::{Fullscreen, Window};

use super::hand::Hand;
use super::input::{Action, Controls, Input};
use super::overlay::{Overlay, Shown};
use super::player::Player;
use super::recorder::Recorder;
use super::resolution::Resolution;
use crate::cli::{View, ViewArgs};
use crate::physics::Physics;
use crate::stage::Stage;
use crate::{mods, session};

/// After a longer frame the game has slowed down, rather than jumped ahead.
const LONGEST_FRAME_SECONDS: f64 = 0.5;
const TITLE_INTERVAL: Duration = Duration::from_millis(250);
/// In the game's own scene, in metres a second.
const FLYING_SPEED: f64 = 10.0;
/// A software driver shares the cores with baking. While the player only watches that, it rests between frames.
const REST: Duration = Duration::from_millis(800);

pub struct Game {
    pub input: Input,
    runner: Runner,
    overlay: Overlay,
    stage: Stage,
    physics: Physics,
    player: Player,
    hand: Hand,
    recorder: Option<Recorder>,
    resolution: Resolution,
    args: ViewArgs,
    window: Arc<Window>,
    size: UVec2,
    is_occluded: bool,
    is_resting: bool,
    /// When the panel opened.
    was_captured: bool,
    /// The stage's, when the flying speed was last set from it.
    focus_distance: f64,
    cpu: CpuTimes,
    last_frame: Instant,
    last_title: Instant,
}

/// The size that was asked for, shrunk if the screen cannot hold it.
fn fit(size: UVec2, events: &ActiveEventLoop) -> PhysicalSize<u32> {
    let screen = events.primary_monitor().or_else(|| events.available_monitors().next());
    let screen =
        screen.map(|screen| UVec2::from(<[u32; 2]>::from(screen.size()))).filter(|size| size.min_element() > 0);
    let room = screen.map_or(1.0, |screen| (screen.as_dvec2() / size.as_dvec2()).min_element());
    // With a margin for its frame.
    let size = if room < 1.0 { (size.as_dvec2() * room * 0.9).as_uvec2().max(UVec2::ONE) } else { size };
    size.to_array().into()
}

impl Game {
    pub fn new(events: &ActiveEventLoop, args: &ViewArgs, options: &DeviceOptions) -> Result<Self> {
        let attributes = Window::default_attributes().with_title("Clastic").with_inner_size(fit(args.size, events));
        let window = Arc::new(events.create_window(attributes)?);
        let size: [u32; 2] = window.inner_size().into();
        let mut runner = Runner::windowed(window.clone(), size, options, session::config())?;
        args.set_budgets(runner.engine.budgets());
        let is_software = runner.engine.device().capabilities().software;
        let args = if is_software { args.clone().for_software() } else { args.clone() };

        let folder = mods::folder(args.mods.as_deref());
        let mut overlay = Overlay::new(&runner, window.clone(), folder.clone())?;
        // Loading takes a moment, and so does a software driver's first frame.
        overlay.greet();
        overlay.present(&mut runner, &mut World::new())?;
        let stage = Stage::live(&args, &runner.engine)?;
        eprintln!("Click to look around, and move with W, A, S and D. Tab shows the other keys, and Escape quits.");
        if let Some(folder) = folder.filter(|_| args.source.is_none()) {
            // So that there is somewhere to drop them. The game runs just as well without.
            let _ = std::fs::create_dir_all(&folder);
            eprintln!("Drop a model, a folder or a zip into {} to see it here.", folder.display());
        }
        Ok(Self {
            input: Input::new(window.clone()),
            resolution: Resolution::new(is_software),
            runner,
            overlay,
            stage,
            physics: Physics::new()?,
            player: Player::new(args.source.is_none(), FLYING_SPEED),
            hand: Hand::new(),
            recorder: None,
            args,
            window,
            size: size.into(),
            is_occluded: false,
            is_resting: false,
            was_captured: false,
            focus_distance: 0.0,
            cpu: CpuTimes::default(),
            last_frame: Instant::now(),
            last_title: Instant::now(),
        })
    }

    /// Saves a recording that is under way, and reports on the last frame.
    pub fn finish(mut self) -> Result<Value> {
        self.recorder.take().map(Recorder::save).transpose()?.inspect(|message| eprintln!("{message}"));
        self.runner.finish()?;
        let mut report = session::statistics(&mut self.runner)?;
        report["frames"] = self.runner.engine.report()?.frame.0.into();
        Ok(report)
    }

    /// Returns `false` if none is due. The game pauses while nobody would see one.
    pub fn ask_for_frame(&mut self) -> bool {
        let is_hidden = self.size.min_element() == 0 || self.is_occluded || self.window.is_minimized() == Some(true);
        if is_hidden {
            self.last_frame = Instant::now();
        }
        let is_due = !is_hidden && (!self.is_resting || self.last_frame.elapsed() > REST);
        if is_due {
            self.window.request_redraw();
        }
        is_due
    }

    pub fn handle(&mut self, events: &ActiveEventLoop, event: &WindowEvent) -> Result<()> {
        let taken = self.overlay.handle(event, self.input.is_captured());
        self.input.handle(event, taken);
        self.is_resting = false;
        match *event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::RedrawRequested if self.size.min_element() > 0 => self.frame(events)?,
            WindowEvent::Occluded(is_occluded) => self.is_occluded = is_occluded,
            WindowEvent::Resized(size) => {
                self.size = <[u32; 2]>::from(size).into();
                self.runner.resize(size.into());
            }
            _ => {}
        }
        Ok(())
    }

    fn frame(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        let has_news = self.stage.update(&self.runner.engine)?;
        if has_news {
            Hand::forget_missing(&mut self.stage);
        }
        if let Some(pick) = self.runner.engine.take_picks()?.pop() {
            self.hand.aim_at(pick.hit, &mut self.stage);
        }
        let controls = self.input.take();
        for &action in &controls.actions {
            if let Err(refusal) = self.act(events, action) {
                self.overlay.notify(format!("{refusal:#}"));
            }
        }
        self.hand.census.update(&mut self.stage, has_news, &mut self.physics);
        self.simulate(&controls, elapsed.as_secs_f64().min(LONGEST_FRAME_SECONDS));
        self.show_overlay(elapsed)?;
        self.size_picture()?;
        self.runner.engine.pick(self.stage.camera, self.stage.camera().0.size / 2);

        self.window.pre_present_notify();
        self.cpu = self.overlay.present(&mut self.runner, &mut self.stage.world)?;
        clastic_profiling::next_frame();
        self.is_resting = self.runner.engine.device().capabilities().software
            && controls == Controls::default()
            && self.stage.status().baking.is_some();
        if has_news || self.last_title.elapsed() > TITLE_INTERVAL {
            self.set_title()?;
        }
        Ok(())
    }

    /// An error is only something to tell the player.
    fn act(&mut self, events: &ActiveEventLoop, action: Action) -> Result<()> {
        let Self { hand, stage, physics, player, input, overlay, window, .. } = self;
        let home = stage.home;
        let (camera, transform) = stage.camera();
        match action {
            Action::Use | Action::TakeOrPlace if hand.is_holding() => hand.place(&mut stage.world),
            Action::Use | Action::Throw => hand.throw(stage, physics, player.velocity)?,
            Action::TakeOrPlace => hand.take(&mut stage.world, physics)?,
            Action::Discard => hand.discard(&mut stage.world),
            Action::ToggleFlight => {
                player.toggle_flight(transform);
                overlay.notify(if player.is_walking() { "Walking" } else { "Flying" }.into());
            }
            Action::GoHome => **transform = home,
            Action::View(index) => camera.view = View::value_variants()[index].into(),
            Action::FinerCut | Action::CoarserCut => {
                camera.pixel_error = match (action, camera.pixel_error) {
                    (Action::CoarserCut, error) => (error * 2.0).clamp(0.125, 256.0),
                    (_, ..=0.125) => 0.0,
                    (_, error) => error / 2.0,
                };
                overlay.notify(format!("Pixel error {}", camera.pixel_error));
            }
            Action::ToggleFreeze => camera.freeze_cut ^= true,
            Action::ToggleRecording => match self.recorder {
                Some(_) => self.save_recording(),
                None => self.recorder = Some(Recorder::new(**transform)),
            },
            Action::TogglePanel if overlay.is_panel_open => {
                overlay.is_panel_open = false;
                input.capture(self.was_captured || input.is_captured());
            }
            Action::TogglePanel => {
                (overlay.is_panel_open, self.was_captured) = (true, input.is_captured());
                input.capture(false);
            }
            Action::ToggleFullscreen => {
                window.set_fullscreen(window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)))
            }
            Action::Escape if hand.is_holding() => hand.put_back(&mut stage.world),
            Action::Escape if input.is_captured() => input.capture(false),
            Action::Escape if overlay.is_panel_open => overlay.is_panel_open = false,
            Action::Escape => events.exit(),
        }
        Ok(())
    }

    fn simulate(&mut self, controls: &Controls, seconds: f64) {
        // A source may be of any size.
        if self.args.source.is_some() && self.focus_distance != self.stage.focus_distance {
            self.focus_distance = self.stage.focus_distance;
            self.player.flying_speed = self.focus_distance / 2.0;
        }
        if !self.hand.is_holding() {
            self.player.change_speed(controls.wheel);
        }
        let mut camera = **self.stage.camera().1;
        let player = self.player.is_walking().then_some(camera.translation);
        self.physics.update(&mut self.stage.world, player, seconds);
        self.player.steer(&mut camera, controls, &self.physics, seconds);
        **self.stage.camera().1 = camera;
        self.hand.carry(&mut self.stage.world, &camera, controls.wheel, f32::from(controls.spin) * seconds as f32);
        if self.recorder.as_mut().is_some_and(|recorder| !recorder.advance(camera, seconds)) {
            self.save_recording();
        }
    }

    fn save_recording(&mut self) {
        if let Some(recorder) = self.recorder.take() {
            let message = recorder.save().unwrap_or_else(|error| format!("error: {error:#}"));
            eprintln!("{message}");
            self.overlay.notify(message);
        }
    }

    fn show_overlay(&mut self, elapsed: Duration) -> Result<()> {
        let shown = Shown {
            engine: &mut self.runner.engine,
            stage: &mut self.stage,
            resolution: &mut self.resolution,
            player: &mut self.player,
            hand: &self.hand,
            physics: &self.physics,
            recorded_seconds: self.recorder.as_ref().map(|recorder| recorder.seconds),
            is_captured: self.input.is_captured(),
        };
        if let Some(id) = self.overlay.run(shown, elapsed, self.cpu)? {
            match self.hand.choose(&mut self.stage, &id) {
                Ok(()) => {
                    self.overlay.is_panel_open = false;
                    self.input.capture(true);
                }
                Err(refusal) => self.overlay.notify(format!("{refusal:#}")),
            }
        }
        Ok(())
    }

    fn size_picture(&mut self) -> Result<()> {
        self.stage.camera().0.size = self.resolution.choose(self.size, self.runner.engine.report()?.gpu_ms.frame);
        let full = Sun::default().shadow_size;
        let side =
            self.args.picture.shadow_size.unwrap_or(self.resolution.shadow_size().map_or(full, |side| side.min(full)));
        self.stage.world.query_mut::<&mut Sun>().into_iter().for_each(|sun| sun.shadow_size = side);
        Ok(())
    }

    fn set_title(&mut self) -> Result<()> {
        let (status, report) = (self.stage.status(), self.runner.engine.report()?);
        let baking = status.baking.map(|names| format!("baking {names}, {:.0}%", 100.0 * status.fraction));
        let error = status.error.map(|error| error.chars().take(160).collect());
        let frame = report.cameras.first().map(|stats| {
            let (ms, triangles, error) = (report.gpu_ms.frame, stats.triangles, stats.effective_pixel_error);
            format!("{ms:.2} ms on the GPU, {triangles} triangles at {error} px")
        });
        let parts: Vec<String> = [baking, error, frame].into_iter().flatten().collect();
        self.window.set_title(&format!("Clastic: {}", parts.join(" | ")));
        self.last_title = Instant::now();
        Ok(())
    }
}
