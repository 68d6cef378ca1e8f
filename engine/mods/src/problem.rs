//! What is wrong with a mod, said so that its author can put it right.

use std::fmt;

/// How much a [`Problem`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Something was ignored or repaired.
    Warning,
    /// A mod is disabled, or a file failed.
    Error,
}

/// One thing that is wrong. Its text may quote a mod, so strip control characters before it goes to a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// How much it matters.
    pub severity: Severity,
    /// The mod's id, if it belongs to one.
    pub mod_id: Option<String>,
    /// The file, as it is spelled in the mod.
    pub file: Option<String>,
    /// The line of that file, from 1.
    pub line: Option<usize>,
    /// The cause and the remedy.
    pub message: String,
}

impl Problem {
    /// An error that is not yet tied to a mod or a file.
    pub fn error(message: impl ToString) -> Self {
        Self { severity: Severity::Error, mod_id: None, file: None, line: None, message: message.to_string() }
    }

    pub(crate) fn warning(message: impl ToString) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub(crate) fn in_mod(self, id: &str) -> Self {
        Self { mod_id: Some(id.into()), ..self }
    }

    pub(crate) fn in_file(self, file: impl ToString) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    pub(crate) fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Whether it is more than a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mod_id = self.mod_id.as_ref().map(|id| format!("mod {id}"));
        let place: Vec<_> =
            [mod_id, self.file.clone(), self.line.map(|line| format!("line {line}"))].into_iter().flatten().collect();
        match place.is_empty() {
            true => write!(out, "{}", self.message),
            false => write!(out, "{}: {}", place.join(", "), self.message),
        }
    }
}

impl std::error::Error for Problem {}

/// Asks whether the [`nearest`] choice was meant.
pub(crate) fn suggest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(typed, choices).map(|choice| format!("did you mean `{choice}`?"))
}

/// The choice that `typed` most resembles, if it resembles any.
pub(crate) fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing takes time in the product of the lengths, and no slip of the hand is longer than this.
    const LONGEST: usize = 200;
    let typed = Some(typed).filter(|typed| typed.len() <= LONGEST)?.to_lowercase();
    let likeness = |choice: &str| {
        let part_of_it = typed.len().min(choice.len()) > 2 && (choice.contains(&typed) || typed.contains(choice));
        let edits = strsim::osa_distance(&typed, choice) as f64 / typed.len().max(choice.len()) as f64;
        (1.0 - edits).max(if part_of_it { 0.6 } else { 0.0 })
    };
    let scored = choices.into_iter().map(|choice| (likeness(choice), choice)).filter(|&(score, _)| score >= 0.5);
    scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, choice)| choice)
}
