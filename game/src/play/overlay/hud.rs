//! What is always on screen: the crosshair, the frame rate, bake progress, the first error, and hints. None of it takes input.

use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Stroke, Ui, pos2, vec2};

use super::meters::Meters;
use super::{AMBER, RED, Shown};

const MARGIN: f32 = 10.0;
const PLAIN: Color32 = Color32::from_gray(235);
/// The most characters of an error. The panel has all of it.
const ERROR_LENGTH: usize = 240;

/// Plates of text, each below or above the last.
struct Stack<'a> {
    painter: &'a Painter,
    next: Pos2,
    anchor: Align2,
    width: f32,
}

impl Stack<'_> {
    /// Returns the plate.
    fn add(&mut self, text: impl Into<String>, color: Color32) -> Rect {
        let padding = vec2(8.0, 4.0);
        let galley = self.painter.layout(text.into(), FontId::proportional(13.0), color, self.width - 2.0 * padding.x);
        let plate = self.anchor.anchor_size(self.next, galley.size() + 2.0 * padding);
        self.painter.rect_filled(plate, 4.0, Color32::from_black_alpha(165));
        self.painter.galley(plate.min + padding, galley, color);
        self.next.y -= self.anchor.y().to_sign() * (plate.height() + 4.0);
        plate
    }
}

pub fn greeting(ui: &mut Ui) {
    let (painter, center) = (ui.painter(), ui.max_rect().center());
    painter.text(center, Align2::CENTER_BOTTOM, "Clastic", FontId::proportional(40.0), PLAIN);
    painter.text(center, Align2::CENTER_TOP, "Starting…", FontId::proportional(16.0), AMBER);
}

/// `room` is the part of the window that the panel leaves free.
pub fn show(ui: &Ui, room: Rect, shown: &mut Shown, meters: &Meters, notice: Option<&str>) {
    let (painter, center, room) = (ui.painter(), ui.max_rect().center(), room.shrink(MARGIN));
    let stack = |next, anchor| Stack { painter, next, anchor, width: room.width().clamp(100.0, 640.0) };
    if shown.player.is_walking() || shown.is_captured || shown.hand.is_holding() {
        painter.circle(center, 2.0, Color32::WHITE, Stroke::new(1.0, Color32::from_black_alpha(160)));
    }

    let mut corner = stack(room.right_top(), Align2::RIGHT_TOP);
    meters.summary().map(|summary| corner.add(summary, PLAIN));
    shown.recorded_seconds.map(|seconds| corner.add(format!("Recording, {seconds:.0} s · P stops"), RED));
    shown.stage.camera().0.freeze_cut.then(|| corner.add("The cut is frozen · C releases it", AMBER));

    let (mut bottom, status) =
        (stack(pos2(room.center().x, room.bottom()), Align2::CENTER_BOTTOM), shown.stage.status());
    match (shown.hand.subject(&shown.stage.world), shown.hand.is_holding(), shown.is_captured) {
        (Some(name), true, _) => {
            bottom.add("Click or G places · wheel resizes · R turns · T throws · X discards · Esc puts back", PLAIN);
            bottom.add(format!("Holding {name}"), PLAIN);
        }
        (Some(name), false, true) => drop(bottom.add(format!("{name} · right click picks it up"), PLAIN)),
        (.., false) => drop(bottom.add("Click to play · Tab for keys and settings", PLAIN)),
        (None, _, true) => {}
    }
    if let Some(names) = status.baking {
        let plate = bottom.add(format!("Baking {names} · {:.0}%", 100.0 * status.fraction), AMBER);
        let bar = Rect::from_min_size(plate.left_bottom() - vec2(0.0, 3.0), vec2(plate.width() * status.fraction, 3.0));
        painter.rect_filled(bar, 1.0, AMBER);
    }
    match status.error {
        Some(_) if shown.is_captured => drop(corner.add("A file has an error · Tab shows it", RED)),
        Some(error) => drop(bottom.add(error.chars().take(ERROR_LENGTH).collect::<String>(), RED)),
        None => {}
    }
    notice.map(|notice| bottom.add(notice, PLAIN));
}
