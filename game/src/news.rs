//! Tells the player what the content is doing: on standard error as it happens, and in the window's title.

use std::collections::{BTreeSet, HashSet};

use clastic::Content;
use clastic::mods::{Pending, Problem};

use crate::output;

/// Names that are given before the rest are only counted.
const NAMED: usize = 3;

/// What has been said already.
#[derive(Default)]
pub struct News {
    baking: BTreeSet<String>,
    problems: HashSet<Problem>,
}

fn some_of(names: &[&str], most: usize) -> String {
    let named = output::printable(&names[..names.len().min(most)].join(", "));
    if names.len() > most { format!("{named} and {} more", names.len() - most) } else { named }
}

impl News {
    /// Prints what has changed since the last call.
    pub fn tell(&mut self, content: &Content) {
        let snapshot = content.snapshot();
        let new: Vec<&str> =
            snapshot.pending.iter().map(|pending| &*pending.name).filter(|name| !self.baking.contains(*name)).collect();
        if !new.is_empty() {
            eprintln!("baking {}", some_of(&new, NAMED));
        }
        let problems = snapshot.problems.iter().filter(|problem| !self.problems.contains(problem));
        problems.for_each(|problem| eprintln!("{}", output::describe(problem)));
        if snapshot.pending.is_empty() && !self.baking.is_empty() {
            eprintln!("baking has finished");
        }
        self.baking = snapshot.pending.iter().map(|pending| pending.name.clone()).collect();
        self.problems = snapshot.problems.iter().cloned().collect();
    }
}

/// The share of what is loading now that is done, counting the models that have loaded if `since_start`.
pub fn fraction(content: &Content, since_start: bool) -> f32 {
    let snapshot = content.snapshot();
    let loaded = if since_start { snapshot.models.len() } else { 0 };
    let done = |pending: &Pending| pending.progress.as_ref().map_or(0.0, |progress| progress.fraction());
    (loaded as f32 + snapshot.pending.iter().map(done).sum::<f32>()) / (loaded + snapshot.pending.len()).max(1) as f32
}

/// The start of the window's title: empty, or ending in a separator.
pub fn status(content: &Content) -> String {
    let (snapshot, mut text) = (content.snapshot(), String::new());
    if !snapshot.pending.is_empty() {
        let names: Vec<&str> = snapshot.pending.iter().map(|pending| &*pending.name).collect();
        text += &format!("baking {}, {:.0}% | ", some_of(&names, 1), 100.0 * fraction(content, false));
    }
    if let Some(problem) = snapshot.problems.iter().find(|problem| problem.is_error()) {
        text += &format!("{} | ", output::describe(problem).chars().take(160).collect::<String>());
    }
    text
}
