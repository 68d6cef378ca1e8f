//! The panel's lists of assets and of mods.

use std::path::PathBuf;

use clastic::mods::{AssetId, Mod, Problem};
use egui::{Button, ProgressBar, RichText, ScrollArea, TextEdit, Ui};

use super::{AMBER, RED};
use crate::output;
use crate::stage::Stage;

/// Of problems and of bakes, a list has this many at most. `clastic mods` has all.
const LONGEST_LIST: usize = 50;
const NO_CONTENT: &str = "A model file is shown by itself, without mods.";

pub struct Library {
    mods_folder: Option<PathBuf>,
    filter: String,
}

impl Library {
    pub fn new(mods_folder: Option<PathBuf>) -> Self {
        Self { mods_folder, filter: String::new() }
    }

    /// Returns the one that was clicked.
    pub fn assets(&mut self, ui: &mut Ui, stage: &Stage) -> Option<AssetId> {
        let Some(content) = stage.content() else {
            ui.weak(NO_CONTENT);
            return None;
        };
        ui.weak("Choose one, and then click where it should stand.");
        ui.add(TextEdit::singleline(&mut self.filter).hint_text("Search").desired_width(f32::INFINITY));
        let (filter, mut chosen) = (self.filter.to_lowercase(), None);
        let ids: Vec<_> = content.snapshot().models.keys().filter(|id| id.as_str().contains(filter.trim())).collect();
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, ui.spacing().interact_size.y, ids.len(), |ui, rows| {
            for &id in &ids[rows] {
                if ui.add(Button::selectable(false, id.as_str()).truncate()).clicked() {
                    chosen = Some(id.clone());
                }
            }
        });
        chosen
    }

    pub fn mods(&self, ui: &mut Ui, stage: &Stage) {
        let Some(snapshot) = stage.content().map(|content| content.snapshot()) else {
            ui.weak(NO_CONTENT);
            return;
        };
        if let Some(folder) = &self.mods_folder {
            ui.weak(format!("Drop a model, a folder or a zip into {}", folder.display()));
        }
        for pending in snapshot.pending.iter().take(LONGEST_LIST) {
            let fraction = pending.progress.as_ref().map_or(0.0, |progress| progress.fraction());
            ui.add(ProgressBar::new(fraction).fill(AMBER.gamma_multiply(0.5)).text(output::printable(&pending.name)));
        }
        let mods = &snapshot.catalog.mods;
        let is_of = |problem: &Problem, each: &Mod| problem.mod_id.as_ref() == Some(&each.id);
        problems(ui, snapshot.problems.iter().filter(|problem| !mods.iter().any(|each| is_of(problem, each))));
        for each in mods {
            ui.separator();
            let name = RichText::new(output::printable(&format!("{} {}", each.name(), each.version))).strong();
            ui.label(if each.enabled { name } else { name.strikethrough() });
            each.description().map(|description| ui.label(output::printable(description)));
            let assets = each.assets.len();
            ui.weak(format!("{} · {assets} asset{}", each.id, if assets == 1 { "" } else { "s" }));
            // Those of loading and placing are in the snapshot alone.
            let later =
                snapshot.problems.iter().filter(|problem| is_of(problem, each) && !each.problems.contains(problem));
            problems(ui, each.problems.iter().chain(later));
        }
    }
}

fn problems<'a>(ui: &mut Ui, problems: impl Iterator<Item = &'a Problem>) {
    for problem in problems.take(LONGEST_LIST) {
        let text = output::describe(&Problem { mod_id: None, ..problem.clone() });
        ui.colored_label(if problem.is_error() { RED } else { AMBER }, text);
    }
}
