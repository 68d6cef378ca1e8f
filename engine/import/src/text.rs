//! Text files as people save them.

use crate::error::{Result, ensure};

/// `file` without its byte order mark.
pub(crate) fn body(file: &[u8]) -> Result<&[u8]> {
    let wide = matches!(
        file,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..]
    );
    ensure!(!wide, "the file is UTF-16 text; save it as UTF-8");
    Ok(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file))
}
