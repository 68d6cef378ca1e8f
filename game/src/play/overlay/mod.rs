//! What egui draws over the picture: the [`hud`] always, and the [`panel`] on request.

mod hud;
mod library;
mod meters;
mod painter;
mod panel;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clastic::hecs::World;
use clastic::mods::AssetId;
use clastic::{CpuTimes, Engine, Runner};
use egui::{ClippedPrimitive, Color32, Context, TexturesDelta, Theme, Ui, ViewportId};
use winit::event::{KeyEvent, WindowEvent};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::Window;

use super::hand::Hand;
use super::player::Player;
use super::resolution::Resolution;
use crate::physics::Physics;
use crate::stage::Stage;
use library::Library;
use meters::Meters;
use painter::Painter;

const NOTICE_TIME: Duration = Duration::from_secs(4);
/// As on the stand-in for a model that is baking.
const AMBER: Color32 = Color32::from_rgb(255, 179, 64);
const RED: Color32 = Color32::from_rgb(255, 120, 110);

/// The parts of the game that the overlay shows or changes.
pub struct Shown<'a> {
    pub engine: &'a mut Engine,
    pub stage: &'a mut Stage,
    pub resolution: &'a mut Resolution,
    pub player: &'a mut Player,
    pub hand: &'a Hand,
    pub physics: &'a Physics,
    pub recorded_seconds: Option<f64>,
    pub is_captured: bool,
}

pub struct Overlay {
    pub is_panel_open: bool,
    notice: Option<(String, Instant)>,
    page: panel::Page,
    meters: Meters,
    library: Library,
    layout: Layout,
    /// In points.
    pointer: Option<egui::Pos2>,
    painter: Painter,
}

/// egui itself, and what it has made for the next frame.
struct Layout {
    window: Arc<Window>,
    state: egui_winit::State,
    textures: TexturesDelta,
    primitives: Vec<ClippedPrimitive>,
}

impl Layout {
    fn run(&mut self, add_contents: impl FnMut(&mut Ui)) {
        let (input, context) = (self.state.take_egui_input(&self.window), self.state.egui_ctx().clone());
        let output = context.run_ui(input, add_contents);
        self.state.handle_platform_output(&self.window, output.platform_output);
        self.textures.append(output.textures_delta);
        self.primitives = context.tessellate(output.shapes, output.pixels_per_point);
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // egui asserts that none is lost, and after an error one may be.
        self.textures.clear();
    }
}

impl Overlay {
    pub fn new(runner: &Runner, window: Arc<Window>, mods_folder: Option<PathBuf>) -> Result<Self> {
        let context = Context::default();
        context.set_theme(Theme::Dark);
        context.global_style_mut(|style| {
            style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(210);
            style.interaction.selectable_labels = false;
        });
        let scale = Some(window.scale_factor() as f32);
        let state = egui_winit::State::new(context, ViewportId::ROOT, &window, scale, None, None);
        Ok(Self {
            is_panel_open: false,
            notice: None,
            page: panel::Page::default(),
            meters: Meters::default(),
            library: Library::new(mods_folder),
            pointer: None,
            layout: Layout { window, state, textures: TexturesDelta::default(), primitives: Vec::new() },
            painter: Painter::new(runner)?,
        })
    }

    /// Shows a line for a few seconds.
    pub fn notify(&mut self, message: String) {
        self.notice = Some((message, Instant::now()));
    }

    /// Returns whether the event is meant for the overlay alone. It has the keys only while a text field does.
    pub fn handle(&mut self, event: &WindowEvent, is_captured: bool) -> bool {
        let Layout { window, state, .. } = &mut self.layout;
        let is_typing = state.egui_ctx().text_edit_focused() && !is_captured;
        let is_ours = match event {
            WindowEvent::KeyboardInput { event: KeyEvent { physical_key, state, .. }, .. } => {
                if *physical_key == PhysicalKey::Code(KeyCode::Tab) || (state.is_pressed() && !is_typing) {
                    return false;
                }
                is_typing
            }
            WindowEvent::MouseInput { .. } | WindowEvent::MouseWheel { .. } if is_captured => return false,
            // By where the pointer is now, which egui itself learns only in the next frame.
            WindowEvent::MouseInput { .. } | WindowEvent::MouseWheel { .. } => self.pointer.is_some_and(|pointer| {
                let layer = state.egui_ctx().layer_id_at(pointer);
                self.is_panel_open && layer.is_some_and(|layer| layer.order != egui::Order::Background)
            }),
            WindowEvent::CursorMoved { position, .. } => {
                let points = position.to_logical(egui_winit::pixels_per_point(state.egui_ctx(), window).into());
                self.pointer = Some(egui::pos2(points.x, points.y));
                false
            }
            _ => false,
        };
        let _ = state.on_window_event(window, event);
        if is_captured {
            state.egui_input_mut().events.push(egui::Event::PointerGone);
        }
        is_ours
    }

    /// Lays out what is shown before there is a world.
    pub fn greet(&mut self) {
        self.layout.run(hud::greeting);
    }

    /// Lays out a frame that follows one of `elapsed` time. Returns the asset that the player has chosen, if any.
    pub fn run(&mut self, mut shown: Shown, elapsed: Duration, cpu: CpuTimes) -> Result<Option<AssetId>> {
        clastic::puffin::profile_function!();
        self.meters.add(shown.engine, elapsed, cpu)?;
        self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_TIME);
        let (mut chosen, mut wants_passes) = (None, false);
        self.layout.run(|ui| {
            let mut room = ui.max_rect();
            if self.is_panel_open {
                let outcome = panel::show(ui.ctx(), &mut self.page, &mut shown, &self.meters, &mut self.library);
                (chosen, wants_passes, room.min.x) =
                    (chosen.take().or(outcome.chosen), outcome.wants_passes, outcome.right);
            }
            hud::show(ui, room, &mut shown, &self.meters, self.notice.as_ref().map(|(message, _)| &**message));
        });
        shown.engine.set_detailed_timing(wants_passes);
        Ok(chosen)
    }

    /// Draws a frame of `world`, with what was last laid out on top.
    pub fn present(&mut self, runner: &mut Runner, world: &mut World) -> Result<CpuTimes> {
        let (Layout { state, textures, primitives, .. }, mut painted) = (&mut self.layout, Ok(()));
        self.painter.update_textures(std::mem::take(textures))?;
        let scale = state.egui_ctx().pixels_per_point();
        let times =
            runner.frame_with_overlay(world, |canvas| painted = self.painter.paint(canvas, scale, primitives))?;
        painted.map(|()| times)
    }
}
