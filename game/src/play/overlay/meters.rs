//! Times and counts, held still for long enough to be read.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use clastic::{CameraStats, CpuTimes, Engine};
use egui::{Align, Color32, Layout, Rect, Sense, Ui, pos2, vec2};

use super::{AMBER, Shown};

/// Times are the means over this many milliseconds.
const PERIOD_MS: f64 = 400.0;
/// Frames in the graph.
const HISTORY: usize = 120;

/// Milliseconds, summed over some frames.
#[derive(Default)]
struct Sums {
    frames: u32,
    frame: f64,
    gpu: f64,
    cpu: f64,
    passes: Vec<(&'static str, f64)>,
}

impl Sums {
    fn mean(&self, sum: f64) -> f64 {
        sum / f64::from(self.frames.max(1))
    }
}

#[derive(Default)]
pub struct Meters {
    history_ms: VecDeque<f32>,
    running: Sums,
    shown: Sums,
    stats: CameraStats,
}

/// With three significant digits or so, as in `12.3 M`.
fn count(count: u64) -> String {
    match count as f64 {
        ..1e4 => count.to_string(),
        count @ ..1e6 => format!("{:.1} k", count / 1e3),
        count @ ..1e9 => format!("{:.2} M", count / 1e6),
        count => format!("{:.2} G", count / 1e9),
    }
}

fn mebibytes(bytes: f64) -> String {
    format!("{:.1} MiB", bytes / f64::from(1 << 20))
}

/// A name on the left, and its value on the right.
pub fn row(ui: &mut Ui, name: &str, value: impl Into<egui::WidgetText>) {
    ui.horizontal(|ui| {
        ui.label(name);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(value));
    });
}

impl Meters {
    pub fn add(&mut self, engine: &mut Engine, elapsed: Duration, cpu: CpuTimes) -> Result<()> {
        let (report, sums, ms) = (engine.report()?, &mut self.running, elapsed.as_secs_f64() * 1e3);
        self.history_ms.push_front(ms as f32);
        self.history_ms.truncate(HISTORY);
        sums.frames += 1;
        sums.frame += ms;
        sums.gpu += report.gpu_ms.frame;
        sums.cpu += (cpu.systems + cpu.record).as_secs_f64() * 1e3;
        for &(name, ms) in &report.passes {
            match sums.passes.iter_mut().find(|pass| pass.0 == name) {
                Some(pass) => pass.1 += ms,
                None => sums.passes.push((name, ms)),
            }
        }
        if sums.frame >= PERIOD_MS {
            (self.shown, self.stats) = (std::mem::take(sums), report.cameras.first().copied().unwrap_or_default());
        }
        Ok(())
    }

    /// One line, once there is something to say.
    pub fn summary(&self) -> Option<String> {
        let rate = 1e3 / self.shown.mean(self.shown.frame);
        (self.shown.frames > 0).then(|| format!("{rate:.0} fps · {} triangles", count(self.stats.triangles)))
    }

    pub fn times(&self, ui: &mut Ui) {
        let sums = &self.shown;
        for (name, sum) in [("Frame", sums.frame), ("GPU", sums.gpu), ("Renderer's CPU", sums.cpu)] {
            row(ui, name, format!("{:.2} ms", sums.mean(sum)));
        }
        let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), 32.0), Sense::hover());
        ui.painter().rect_filled(area, 2.0, Color32::from_black_alpha(140));
        // Twice the mean fills it, so that a hitch stands out.
        let (width, full_ms) = (area.width() / HISTORY as f32, (2.0 * sums.mean(sums.frame) as f32).max(1e-3));
        for (age, ms) in self.history_ms.iter().enumerate() {
            let corner = pos2(area.right() - age as f32 * width, area.bottom());
            let bar = Rect::from_two_pos(corner, corner - vec2(width, area.height() * (ms / full_ms).min(1.0)));
            ui.painter().rect_filled(bar, 0.0, if *ms > full_ms { AMBER } else { Color32::from_rgb(90, 150, 190) });
        }
    }

    pub fn passes(&self, ui: &mut Ui) {
        for &(name, sum) in &self.shown.passes {
            let size =
                vec2(ui.available_width() * (sum / self.shown.gpu).min(1.0) as f32, ui.spacing().interact_size.y);
            ui.painter().rect_filled(Rect::from_min_size(ui.cursor().min, size), 2.0, Color32::from_rgb(45, 80, 105));
            row(ui, name, format!("{:.3} ms", self.shown.mean(sum)));
        }
    }

    pub fn counts(&self, ui: &mut Ui, shown: &Shown) {
        let (stats, (solid, thrown)) = (&self.stats, shown.physics.counts());
        row(ui, "Triangles", count(stats.triangles));
        row(ui, "In shadow views", count(stats.shadow_triangles));
        row(ui, "In colliders", count(solid as u64));
        row(ui, "Clusters", count(stats.clusters.into()));
        row(ui, "Drawn by hardware", count(stats.hardware_clusters.into()));
        row(ui, "Instances", count(shown.engine.instance_count().into()));
        row(ui, "Thrown", count(thrown as u64));
        row(ui, "Error reached", format!("{:.2} px", stats.effective_pixel_error));
    }
}

pub fn streaming(ui: &mut Ui, engine: &mut Engine) {
    let (stats, budgets) = (engine.stream_stats(), *engine.budgets());
    let of = |bytes: u64, budget: u64| format!("{} of {}", mebibytes(bytes as f64), mebibytes(budget as f64));
    row(ui, "Geometry", of(stats.resident_bytes, budgets.geometry_bytes));
    row(ui, "Textures", of(stats.texture_bytes, budgets.texture_bytes));
    row(ui, "Uploads", format!("{}/s", mebibytes(stats.bytes_per_second)));
    row(ui, "Pages resident", count(stats.resident_pages.into()));
    row(ui, "Requested", count(stats.requested_pages.into()));
    row(ui, "Waiting", count(stats.waiting_pages.into()));
    row(ui, "Evicted", count(stats.evictions));
}
