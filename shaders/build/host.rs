//! Makes the include file for hosts: one text, whose inner names cannot meet the host's.

use std::collections::BTreeSet;

use crate::Includes;

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// `text` with its includes in place, and without their comments.
fn flatten(text: &str, includes: &Includes) -> std::io::Result<String> {
    let mut flat = String::new();
    for line in text.lines() {
        match line.strip_prefix("#include ") {
            Some(name) => {
                let inner = flatten(&includes.read(name.trim().trim_matches('"'))?, includes)?;
                let code = inner.lines().map(|line| line.split("//").next().unwrap_or_default().trim_end());
                flat.extend(code.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]));
            }
            None => flat.extend([line, "\n"]),
        }
    }
    Ok(flat)
}

/// The name that a line declares, if it starts a declaration at the top level.
fn declared(line: &str) -> Option<&str> {
    if let Some(definition) = line.strip_prefix("#define ") {
        return definition.split(|letter| !is_in_word(letter)).next();
    }
    let line = if line.starts_with("layout(") { line.split_once(") ")?.1 } else { line };
    let head = line.split(['(', '{', '=', ';', '[']).next().filter(|head| head.starts_with(char::is_alphabetic))?;
    head.split_whitespace().last()
}

pub fn include_file(text: &str, includes: &Includes) -> std::io::Result<String> {
    let flat = flatten(text, includes)?;
    let own: BTreeSet<&str> =
        flat.lines().filter_map(declared).filter(|name| !name.to_lowercase().starts_with("clastic")).collect();
    let mut renamed = String::new();
    for line in flat.split_inclusive('\n') {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        for piece in code.split_inclusive(|letter| !is_in_word(letter)) {
            let is_own = own.contains(piece.trim_end_matches(|letter| !is_in_word(letter)));
            renamed.extend([if is_own { "clastic_own_" } else { "" }, piece]);
        }
        renamed += comment;
    }
    Ok(renamed)
}
