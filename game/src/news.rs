//! Tells the player what the content is doing: on standard error as it happens, and as a status for the window.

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
    /// The models that had loaded when nothing was last baking.
    earlier_models: usize,
}

/// What is going on now.
pub struct Status {
    /// The names of what is baking, if anything is.
    pub baking: Option<String>,
    /// The share that is done, of all that has been baking since nothing was.
    pub fraction: f32,
    /// The first of them.
    pub error: Option<String>,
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
        if snapshot.pending.is_empty() {
            self.earlier_models = snapshot.models.len();
        }
    }

    pub fn status(&self, content: &Content) -> Status {
        let snapshot = content.snapshot();
        let names: Vec<&str> = snapshot.pending.iter().map(|pending| &*pending.name).collect();
        let loaded = snapshot.models.len().saturating_sub(self.earlier_models);
        let done = |pending: &Pending| pending.progress.as_ref().map_or(0.0, |progress| progress.fraction());
        let done = loaded as f32 + snapshot.pending.iter().map(done).sum::<f32>();
        Status {
            baking: (!names.is_empty()).then(|| some_of(&names, 1)),
            fraction: done / (loaded + names.len()).max(1) as f32,
            error: snapshot.problems.iter().find(|problem| problem.is_error()).map(output::describe),
        }
    }
}
