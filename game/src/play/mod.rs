//! `play`: the game in a window. This is its event loop; [`game`] is its frame. `docs/game.md` describes it for players.

mod game;
mod hand;
mod input;
mod overlay;
mod player;
mod recorder;
mod resolution;
mod solids;

use std::time::Duration;

use anyhow::Result;
use clastic::DeviceOptions;
use serde_json::Value;
use winit::application::ApplicationHandler;
use winit::event::{DeviceEvent, DeviceId, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use crate::cli::{RenderArgs, ViewArgs};
use crate::{output, render, session};
use game::Game;

/// How often a game that wants no frame is asked again. Not every system says when a hidden window is back.
const IDLE_POLL: Duration = Duration::from_millis(100);

pub fn run(args: &ViewArgs) -> Result<Value> {
    let Ok(events) = EventLoop::new() else { return render_instead(args) };
    session::with_options(&args.device, |options| {
        let mut app = App { args, options, game: None, outcome: Ok(Value::Null) };
        events.run_app(&mut app)?;
        app.outcome
    })
}

fn render_instead(args: &ViewArgs) -> Result<Value> {
    let output = output::free_name("clastic", "png")?;
    let report = render::run(&RenderArgs { output: output.clone(), samples: 1, view: args.clone() })?;
    eprintln!("There is no display, so the picture is in {}", output.display());
    Ok(report)
}

struct App<'a> {
    args: &'a ViewArgs,
    options: &'a DeviceOptions,
    game: Option<Game>,
    outcome: Result<Value>,
}

impl App<'_> {
    fn check(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if let Err(error) = result {
            self.outcome = Err(error);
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
        let game = self.game.as_mut().filter(|_| !events.exiting());
        let result = game.map_or(Ok(()), |game| game.handle(events, &event));
        self.check(events, result);
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let (Some(game), DeviceEvent::MouseMotion { delta }) = (&mut self.game, event) {
            game.input.mouse_moved(delta);
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let is_due = !events.exiting() && self.game.as_mut().is_some_and(Game::ask_for_frame);
        events.set_control_flow(if is_due { ControlFlow::Wait } else { ControlFlow::wait_duration(IDLE_POLL) });
    }

    /// The surface must go while the connection to the display is still there.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(report) = self.game.take().map(Game::finish).filter(|_| self.outcome.is_ok()) {
            self.outcome = report;
        }
    }
}
