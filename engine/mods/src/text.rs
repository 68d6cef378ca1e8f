//! TOML as people write it, with errors that name the line and the remedy.

use serde::de::DeserializeOwned;

use crate::problem::suggest;
use crate::{Problem, limits};

/// Reads a TOML file in UTF-8, or in UTF-16 with a byte order mark. Give `T` `#[serde(deny_unknown_fields)]`, and the
/// error for a mistyped key suggests the right one.
pub fn parse_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    Text::new(bytes)?.parse()
}

/// A decoded file.
pub(crate) struct Text {
    text: String,
    /// The offset of every line feed.
    breaks: Vec<usize>,
}

impl Text {
    pub fn check_size(bytes: u64) -> Result<(), Problem> {
        let too_large = || format!("the file is larger than {} MiB; split it", limits::TEXT_BYTES >> 20);
        if bytes > limits::TEXT_BYTES { Err(Problem::error(too_large())) } else { Ok(()) }
    }

    pub fn new(bytes: &[u8]) -> Result<Self, Problem> {
        Self::check_size(bytes.len() as u64)?;
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        Ok(Self { breaks: text.match_indices('\n').map(|(offset, _)| offset).collect(), text })
    }

    /// The line, from 1, that holds a byte offset.
    pub fn line(&self, offset: usize) -> usize {
        self.breaks.partition_point(|&end| end < offset) + 1
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            let line = error.span().map(|span| self.line(span.start));
            let written = line.and_then(|line| self.text.split('\n').nth(line - 1)).unwrap_or_default();
            Problem { line, ..Problem::error(explain(error.message(), written)) }
        })
    }
}

/// Puts serde's or the parser's `message` about the line `written` in a modder's words.
fn explain(message: &str, written: &str) -> String {
    for (serde_word, word) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((typed, known)) = message.strip_prefix(serde_word).and_then(|rest| rest.rsplit_once("`, expected"))
        {
            let known: Vec<&str> = known.split('`').skip(1).step_by(2).collect();
            let remedy = suggest(typed, known.iter().copied()).unwrap_or_else(|| format!("use {}", known.join(", ")));
            return format!("unknown {word} `{typed}`; {remedy}");
        }
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("the key {key} is missing; add it");
    }
    let (code, _comment) = written.split_once(" #").unwrap_or((written, ""));
    let remedy = match code.trim() {
        code if code.contains(['\0', '\u{fffd}']) || code.starts_with("{\\rtf") => "save it as plain text in UTF-8",
        code if code.starts_with("```") => "remove the lines of backticks, which only frame an example",
        code if code.contains('\r') => "save the file with Windows or Unix line endings",
        code if code.contains(['“', '”', '‘', '’']) => "use straight quotes, as in \"this\"",
        code if code.contains(['\u{a0}', '\u{2212}', '–']) => "type the line again with plain spaces and hyphens",
        code if code.contains('\\') => "write / between folders",
        code if code.contains(',') && !code.contains(['[', '{', '"']) => {
            "write 0.5 for a half, and [1, 2, 3] for a list"
        }
        code if code.starts_with('[') && message.contains("expected a sequence") => {
            "give the heading two brackets, [[ ]]"
        }
        code if code.starts_with('[') && message.contains("invalid") => "give the heading single brackets, [ ]",
        _ if message.contains("expected a map") => {
            "make it a [heading], with a line such as name = \"1.0\" for each entry"
        }
        _ if message.contains("expected digits") => "write a digit on each side of the point, as in 0.5",
        _ if message.contains("invalid boolean") => "write true or false in small letters",
        _ if message.contains("duplicate key") => "keep only one of them",
        _ if message.contains("expected a string") || message.contains("must be quoted") => "put it in quotes",
        _ if message.starts_with("invalid type") || message.contains(';') || message.contains("such as") => {
            return message.into();
        }
        _ => "each line is a [heading], a key = value, or a # comment",
    };
    format!("{message}; {remedy}")
}
