//! Markdown tables, printed row by row so that a run that is cut short keeps what it has measured.

use std::fmt::Display;

/// Starts a table.
pub fn heading(cells: impl IntoIterator<Item = impl Display>) {
    let cells = Vec::from_iter(cells.into_iter().map(|cell| cell.to_string()));
    println!("\n| {} |\n|{}", cells.join(" | "), "---|".repeat(cells.len()));
}

pub fn row(name: impl Display, cells: impl IntoIterator<Item = impl Display>) {
    println!("| {name} |{}", String::from_iter(cells.into_iter().map(|cell| format!(" {cell} |"))));
}

/// A row of numbers.
pub fn figures(name: impl Display, values: impl IntoIterator<Item = f64>) {
    row(name, values.into_iter().map(figure));
}

/// To three significant digits, and in millions from a million on.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e6.. => format!("{}M", figure(value / 1e6)),
        size if size.is_nan() => String::new(),
        size => format!("{value:.*}", (2.0 - size.log10().floor()).clamp(0.0, 4.0) as usize),
    }
}
