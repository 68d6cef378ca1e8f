//! `play`: the window and its input.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use clastic::glam::{UVec2, Vec2};
use clastic::{DeviceOptions, Runner};
use serde_json::Value;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{DeviceEvent, DeviceId, KeyEvent, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use crate::cli::{RenderArgs, View, ViewArgs};
use crate::fly::Fly;
use crate::stage::Stage;
use crate::{mods, render, session};

const CONTROLS: &str = "WASD, Q and E fly; Shift is faster and the wheel sets the speed. Drag or use the arrows to look. \
                        1 to 8 choose the view, - and = the pixel error. Escape quits.";
/// A CPU draws this many rows at most, which are stretched to the window.
const SOFTWARE_ROWS: u32 = 360;

pub fn run(args: &ViewArgs) -> Result<Value> {
    let Ok(events) = EventLoop::new() else { return render_instead(args) };
    session::with_options(&args.device, |options| {
        let mut app = App { args, options, game: None, failure: None };
        events.run_app(&mut app)?;
        app.failure.map_or(Ok(()), Err)?;
        app.game.map_or(Ok(Value::Null), |mut game| session::statistics(&mut game.runner))
    })
}

fn render_instead(args: &ViewArgs) -> Result<Value> {
    let name =
        |number: u32| PathBuf::from(if number == 1 { "clastic.png".into() } else { format!("clastic-{number}.png") });
    let output = std::path::absolute((1..).map(name).find(|path| !path.exists()).unwrap_or_default())?;
    let report = render::run(&RenderArgs { output: output.clone(), samples: 1, view: args.clone() })?;
    eprintln!("There is no display, so the picture is in {}", output.display());
    Ok(report)
}

struct App<'a> {
    args: &'a ViewArgs,
    options: &'a DeviceOptions,
    game: Option<Game>,
    failure: Option<anyhow::Error>,
}

struct Game {
    runner: Runner,
    stage: Stage,
    window: Arc<Window>,
    fly: Fly,
    dragging: bool,
    last_frame: Instant,
    last_title: Instant,
}

impl App<'_> {
    fn check(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if let Err(error) = result {
            self.failure = Some(error);
            events.exit();
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.game.is_none() {
            let started = Game::new(events, self.args, self.options).map(|game| self.game = Some(game));
            self.check(events, started);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let result = self.game.as_mut().map_or(Ok(()), |game| game.handle(events, event));
        self.check(events, result);
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let (Some(game @ Game { dragging: true, .. }), DeviceEvent::MouseMotion { delta }) = (&mut self.game, event)
        {
            game.fly.look += Vec2::new(delta.0 as f32, delta.1 as f32);
        }
    }
}

impl Game {
    fn new(events: &ActiveEventLoop, args: &ViewArgs, options: &DeviceOptions) -> Result<Self> {
        // Hidden until there is something to show, since nothing answers its events while a model bakes.
        let attributes = Window::default_attributes().with_title("Clastic").with_visible(false);
        let window =
            Arc::new(events.create_window(attributes.with_inner_size(PhysicalSize::new(args.size.x, args.size.y)))?);
        let mut runner = Runner::windowed(window.clone(), window.inner_size().into(), options, session::config())?;
        args.set_budgets(runner.engine.budgets());
        let stage = Stage::live(args, &runner.engine)?;
        eprintln!("{CONTROLS}");
        if let Some(folder) = mods::folder(args.mods.as_deref()).filter(|_| args.source.is_none()) {
            // So that there is somewhere to drop them. The game runs just as well without.
            let _ = std::fs::create_dir_all(&folder);
            eprintln!("Drop a model, a folder or a zip into {} to see it here.", folder.display());
        }
        window.set_visible(true);
        window.request_redraw();
        let fly = Fly { keys: Default::default(), look: Vec2::ZERO, speed: stage.focus_distance as f32 / 2.0 };
        Ok(Self { runner, stage, window, fly, dragging: false, last_frame: Instant::now(), last_title: Instant::now() })
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result<()> {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::RedrawRequested => self.draw()?,
            WindowEvent::Resized(size) => {
                self.runner.resize(size.into());
                self.window.request_redraw();
            }
            WindowEvent::Focused(false) => (self.fly.keys, self.dragging) = Default::default(),
            WindowEvent::MouseInput { state, .. } => self.dragging = state.is_pressed(),
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => {
                self.fly.speed *= 1.25f32.powf(lines)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                self.fly.speed *= 1.005f32.powf(pixels.y as f32)
            }
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, .. }, ..
            } => {
                if !state.is_pressed() {
                    self.fly.keys.remove(&key);
                } else if self.fly.keys.insert(key) {
                    self.press(events, key);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, events: &ActiveEventLoop, key: KeyCode) {
        use KeyCode::*;
        let camera = self.stage.camera().0;
        let digits = [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8];
        match key {
            Escape => events.exit(),
            Minus => camera.pixel_error = if camera.pixel_error > 0.125 { camera.pixel_error / 2.0 } else { 0.0 },
            Equal => camera.pixel_error = (camera.pixel_error * 2.0).clamp(0.125, 256.0),
            _ => {
                camera.view = digits
                    .iter()
                    .position(|&digit| digit == key)
                    .map_or(camera.view, |index| View::value_variants()[index].into())
            }
        }
    }

    fn draw(&mut self) -> Result<()> {
        let mut size = UVec2::from(<[u32; 2]>::from(self.window.inner_size()));
        // Minimised. The next resize asks for a frame again.
        if size.min_element() == 0 {
            return Ok(());
        }
        if self.runner.engine.device().capabilities().software && size.y > SOFTWARE_ROWS {
            size = (size * SOFTWARE_ROWS / size.y).max(UVec2::ONE);
        }
        let seconds = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f32();
        let has_news = self.stage.update(&self.runner.engine);
        let (camera, transform) = self.stage.camera();
        camera.size = size;
        self.fly.steer(transform, seconds.min(0.5));
        self.runner.frame(&mut self.stage.world)?;
        clastic_profiling::next_frame();

        let report = self.runner.engine.report()?;
        if let Some(stats) = report.cameras.first().filter(|_| has_news || self.last_title.elapsed().as_millis() > 250)
        {
            let (ms, triangles, error) = (report.gpu_ms.frame, stats.triangles, stats.effective_pixel_error);
            let status = self.stage.status();
            self.window
                .set_title(&format!("Clastic: {status}{ms:.2} ms on the GPU, {triangles} triangles at {error} px"));
            self.last_title = Instant::now();
        }
        self.window.request_redraw();
        Ok(())
    }
}
