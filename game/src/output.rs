//! What the program writes: results on standard output, progress on standard error, and pictures.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clastic::Loading;
use clastic::geometry::write_atomically;
use clastic::glam::UVec2;
use clastic::mods::Problem;
use image::{ExtendedColorType, ImageEncoder, codecs::png::PngEncoder};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

/// Text from a file, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\n' { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// How a command ended.
pub struct Outcome {
    /// What `--json` prints.
    pub report: Value,
    /// What is printed otherwise.
    pub text: String,
    /// A failure that comes with a report, and so is given after it.
    pub failure: Option<String>,
}

impl From<Value> for Outcome {
    /// A success, whose text is aligned lines with the report's keys.
    fn from(report: Value) -> Self {
        let mut text = String::new();
        for (key, value) in report.as_object().into_iter().flatten() {
            let rows = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for (index, row) in rows.iter().enumerate() {
                text += &format!("{:<24}{}\n", if index == 0 { key } else { "" }, plain(row));
            }
        }
        Self { report, text, failure: None }
    }
}

impl Outcome {
    pub fn print(self, json: bool) -> Result<()> {
        let text = printable(&if json { format!("{}\n", self.report) } else { self.text });
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(error).context("cannot write the result")
            }
            _ => self.failure.map_or(Ok(()), |failure| Err(anyhow::anyhow!(failure))),
        }
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key} {}", plain(value))).collect::<Vec<_>>().join(", ")
        }
        // Four significant digits.
        Value::Number(number) if number.is_f64() => {
            format!("{:.3e}", number.as_f64().unwrap_or_default()).parse::<f64>().unwrap_or_default().to_string()
        }
        other => other.to_string(),
    }
}

/// Calls `poll` until it gives a result, with a progress bar if that takes a while. Until then it gives the share done.
pub fn with_progress<T>(mut poll: impl FnMut(Duration) -> Result<T, f32>) -> T {
    let style = ProgressStyle::with_template("baking {wide_bar} {percent:>3}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(1000).with_style(style);
    loop {
        clastic_profiling::next_frame();
        match poll(Duration::from_millis(100)) {
            Ok(result) => {
                bar.finish_and_clear();
                return result;
            }
            Err(fraction) => bar.set_position((fraction * 1000.0) as u64),
        }
    }
}

/// Waits for a model.
pub fn wait<T>(loading: &Loading<T>) -> Result<T> {
    Ok(with_progress(|timeout| loading.poll(timeout).ok_or_else(|| loading.progress().fraction()))?)
}

/// A line about a problem. What it quotes from a mod cannot start another.
pub fn describe(problem: &Problem) -> String {
    format!(
        "{}: {}",
        if problem.is_error() { "error" } else { "warning" },
        printable(&problem.to_string()).replace('\n', " ")
    )
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
}

/// Writes a file whole or not at all.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    // The error's own text would name the temporary file.
    write_atomically(path, write).map_err(|error| {
        anyhow::anyhow!("{}: cannot write the file: {}; choose another place", path.display(), error.kind())
    })
}

/// The first of `stem.extension`, `stem-2.extension` and so on that is not in the current folder, as an absolute path.
pub fn free_name(stem: &str, extension: &str) -> std::io::Result<PathBuf> {
    let name = |number: u32| match number {
        1 => PathBuf::from(format!("{stem}.{extension}")),
        _ => PathBuf::from(format!("{stem}-{number}.{extension}")),
    };
    std::path::absolute((1..).map(name).find(|path| !path.exists()).unwrap_or_default())
}

/// Fails unless `path` has one of these extensions, so that a slip of the hand cannot overwrite a source. Returns which.
pub fn check_extension(path: &Path, extensions: &[&str]) -> Result<usize> {
    let found = extensions
        .iter()
        .position(|wanted| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted)));
    found.with_context(|| format!("{}: the output's name must end in .{}", path.display(), extensions.join(" or .")))
}

pub fn write_png(out: &mut dyn Write, size: UVec2, pixels: &[u8]) -> std::io::Result<()> {
    PngEncoder::new(out).write_image(pixels, size.x, size.y, ExtendedColorType::Rgba8).map_err(std::io::Error::other)
}
