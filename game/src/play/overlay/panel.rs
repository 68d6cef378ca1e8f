//! The panel that Tab opens.

use clap::ValueEnum;
use clastic::mods::AssetId;
use clastic::{DebugView, Raster};
use egui::{
    Area, CollapsingHeader, Color32, ComboBox, Context, Frame, RichText, ScrollArea, Slider, SliderClamping, Ui,
};

use super::Shown;
use super::library::Library;
use super::meters::{self, Meters, row};
use crate::cli::View;
use crate::play::input::BINDINGS;

/// In points.
const WIDTH: f32 = 290.0;
const PADDING: f32 = 8.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Page {
    #[default]
    Frame,
    View,
    Assets,
    Mods,
    Keys,
}

#[derive(Default)]
pub struct Outcome {
    /// To be placed.
    pub chosen: Option<AssetId>,
    /// Timing each pass costs a little, so it is done only while they are shown.
    pub wants_passes: bool,
    /// The panel's edge.
    pub right: f32,
}

pub fn show(context: &Context, page: &mut Page, shown: &mut Shown, meters: &Meters, library: &mut Library) -> Outcome {
    let (mut outcome, height) = (Outcome::default(), context.content_rect().height() - 2.0 * PADDING);
    let frame = Frame::NONE.fill(Color32::from_rgba_unmultiplied(14, 15, 18, 232)).inner_margin(PADDING);
    let contents = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        ui.set_height(height.max(0.0));
        ui.horizontal(|ui| {
            use Page::*;
            for (each, name) in [(Frame, "Frame"), (View, "View"), (Assets, "Assets"), (Mods, "Mods"), (Keys, "Keys")] {
                ui.selectable_value(page, each, name);
            }
        });
        ui.separator();
        ScrollArea::vertical().id_salt(*page as u8).auto_shrink(false).show(ui, |ui| match page {
            Page::Frame => outcome.wants_passes = frame_page(ui, shown, meters),
            Page::View => view_page(ui, shown),
            Page::Assets => outcome.chosen = library.assets(ui, shown.stage),
            Page::Mods => library.mods(ui, shown.stage),
            Page::Keys => keys_page(ui, shown),
        });
    };
    let area = Area::new("panel".into()).fixed_pos([0.0, 0.0]).constrain(false).fade_in(false);
    let right = area.show(context, |ui| frame.show(ui, contents)).response.rect.right();
    Outcome { right, ..outcome }
}

/// Returns whether it is open.
fn section(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) -> bool {
    CollapsingHeader::new(name).default_open(true).show(ui, contents).body_returned.is_some()
}

/// Returns whether the passes are shown.
fn frame_page(ui: &mut Ui, shown: &mut Shown, meters: &Meters) -> bool {
    ui.spacing_mut().interact_size.y = 14.0;
    ui.weak(&shown.engine.device().capabilities().name);
    meters.times(ui);
    let eye = shown.stage.camera().1.translation;
    row(
        ui,
        if shown.player.is_walking() { "Walking at" } else { "Flying at" },
        format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z),
    );
    section(ui, "Geometry", |ui| meters.counts(ui, shown));
    section(ui, "Streaming", |ui| meters::streaming(ui, shown.engine));
    section(ui, "Passes", |ui| meters.passes(ui))
}

fn keys_page(ui: &mut Ui, shown: &mut Shown) {
    ui.add(Slider::new(&mut shown.player.sensitivity, 0.1..=4.0).logarithmic(true).text("Mouse speed"));
    BINDINGS.into_iter().for_each(|(keys, action)| row(ui, action, RichText::new(keys).strong()));
}

fn view_page(ui: &mut Ui, shown: &mut Shown) {
    let has_mesh_shaders = shown.engine.device().capabilities().mesh_groups.is_some();
    let camera = shown.stage.camera().0;
    ui.strong("Show");
    ui.horizontal_wrapped(|ui| {
        for &view in View::value_variants() {
            ui.selectable_value(&mut camera.view, view.into(), format!("{:?}", DebugView::from(view)));
        }
    });
    ui.separator();
    ui.strong("The cut");
    for (error, name) in [(&mut camera.pixel_error, "Pixel error"), (&mut camera.shadow_error, "Shadow error")] {
        let slider = Slider::new(error, 0.0..=64.0).logarithmic(true).smallest_positive(0.125);
        ui.add(slider.clamping(SliderClamping::Edits).text(name));
    }
    ui.checkbox(&mut camera.freeze_cut, "Freeze it, to see it from elsewhere");
    ui.checkbox(&mut camera.occlusion, "Occlusion culling");
    ComboBox::from_label("Rasteriser").selected_text(format!("{:?}", camera.raster)).show_ui(ui, |ui| {
        let all = [Raster::Auto, Raster::Mesh, Raster::Vertex, Raster::Compute];
        for raster in all.into_iter().filter(|&raster| has_mesh_shaders || raster != Raster::Mesh) {
            ui.selectable_value(&mut camera.raster, raster, format!("{raster:?}"));
        }
    });
    ui.separator();
    ui.strong(format!("The picture, {} × {}", camera.size.x, camera.size.y));
    ui.checkbox(&mut shown.resolution.is_automatic, "Lower the resolution when slow");
    let scale = Slider::new(&mut shown.resolution.scale, 0.1..=1.0).max_decimals(2).clamping(SliderClamping::Edits);
    ui.add_enabled(!shown.resolution.is_automatic, scale.text("Resolution"));
    ui.add(Slider::new(&mut camera.exposure, -4.0..=4.0).clamping(SliderClamping::Edits).text("Exposure"));
    let reach = Slider::new(&mut camera.ambient_occlusion, 0.0..=4.0).clamping(SliderClamping::Edits);
    ui.add(reach.suffix(" m").text("Ambient occlusion"));
    ui.checkbox(&mut camera.anti_aliasing, "Anti-aliasing");
}
