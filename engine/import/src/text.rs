//! Text files as people save them: any line ending, any spacing, with or without a byte order mark.

use std::borrow::Cow;
use std::fmt::Display;

use rayon::prelude::*;

use crate::ImportError;
use crate::error::{Result, ensure, invalid};

/// Text in one job: about a millisecond.
const CHUNK_BYTES: usize = 1 << 19;

/// `file` without its byte order mark.
pub(crate) fn body(file: &[u8]) -> Result<&[u8]> {
    let wide = matches!(
        file,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..]
    );
    ensure!(!wide, "the file is UTF-16 text; save it as UTF-8");
    Ok(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file))
}

/// A name in UTF-8 or, failing that, in Latin-1.
pub(crate) fn name(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Cow::Borrowed)
}

/// The start of a word, fit for a message.
pub(crate) fn quote(word: &[u8]) -> String {
    format!("{:?}", name(&word[..word.len().min(30)]))
}

/// Parses runs of whole lines in parallel. The error is that of the earliest run that fails.
pub(crate) fn parse_chunks<'a, T: Send>(
    text: Cursor<'a>,
    parse: impl Fn(Cursor<'a>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut chunks, mut start) = (Vec::new(), text.at);
    while start < text.text.len() {
        let from = (start + CHUNK_BYTES).min(text.text.len());
        let breaks = memchr::memchr2_iter(b'\n', b'\r', &text.text[from..]).map(|at| from + at);
        let continued = |at: usize| text.text[..at].ends_with(b"\\") || text.text[..=at].ends_with(b"\\\r\n");
        let end = breaks.into_iter().find(|&at| !continued(at)).unwrap_or(text.text.len());
        chunks.push(Cursor { text: &text.text[..end], at: std::mem::replace(&mut start, end) });
    }
    chunks.into_par_iter().with_max_len(1).map(&parse).collect::<Vec<_>>().into_iter().collect()
}

/// A place in a file.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    /// From the start of the file, so that an error can count its line.
    pub text: &'a [u8],
    pub at: usize,
}

#[inline]
fn ends_word(byte: Option<&u8>) -> bool {
    byte.is_none_or(|&byte| byte <= b' ' || byte == b'#')
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Result<Self> {
        Ok(Self { text: body(file)?, at: 0 })
    }

    /// An error that names this line.
    #[cold]
    pub fn error(&self, what: impl Display) -> ImportError {
        let before = &self.text[..self.at];
        let breaks = [b'\n', b'\r'].map(|end| memchr::memchr_iter(end, before).count());
        invalid!("line {}: {what}", 1 + if breaks[0] > 0 { breaks[0] } else { breaks[1] })
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Moves to the next word, on whatever line. False at the end of the text.
    #[inline]
    pub fn next_line(&mut self) -> bool {
        while self.text.get(self.at).is_some_and(|&byte| byte <= b' ') {
            self.at += 1;
        }
        self.at < self.text.len()
    }

    /// Moves to the next word on this line. False at a comment or the line's end, which a backslash before it cancels.
    #[inline]
    pub fn more(&mut self) -> bool {
        loop {
            self.at += match self.rest() {
                [] | [b'\n' | b'\r' | b'#', ..] => return false,
                [..=b' ', ..] => 1,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', b'\n' | b'\r', ..] => 2,
                _ => return true,
            };
        }
    }

    /// The next word on this line, or nothing.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let length = if self.more() { self.rest().iter().take_while(|&&byte| byte > b' ').count() } else { 0 };
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// What is left of this line, trimmed.
    #[inline]
    pub fn line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = match rest {
            [b'\n' | b'\r', ..] => 0,
            _ => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
        };
        self.at += length;
        rest[..length].trim_ascii()
    }

    /// What is left of this line as a file's name, which may be in quotes.
    pub fn path(&mut self) -> String {
        name(self.line()).trim_matches('"').to_owned()
    }

    /// Moves past `byte` if it comes next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.rest().first() == Some(&byte);
        self.at += usize::from(found);
        found
    }

    /// The integer that comes next, if one does and it has at most 18 digits.
    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        let rest = self.rest();
        let sign = usize::from(matches!(rest, [b'-' | b'+', ..]));
        let (mut value, mut length) = (0i64, 0);
        for digit in rest[sign..].iter().map(|byte| byte.wrapping_sub(b'0')).take_while(|&digit| digit < 10) {
            (value, length) = (value.wrapping_mul(10).wrapping_add(digit.into()), length + 1);
        }
        (1..=18).contains(&length).then(|| {
            self.at += sign + length;
            if rest[0] == b'-' { -value } else { value }
        })
    }

    /// Whether the word has ended here.
    #[inline]
    pub fn at_word_end(&self) -> bool {
        ends_word(self.rest().first())
    }

    /// The next word on this line, which must be a number.
    #[inline]
    pub fn number(&mut self) -> Result<f64> {
        if self.more()
            && let Ok((value, length)) = fast_float2::parse_partial(self.rest())
            && self.rest().get(length).is_none_or(|&byte| byte <= b' ')
        {
            self.at += length;
            return Ok(value);
        }
        self.odd_number()
    }

    /// Exporters that follow the locale write a decimal comma, and older ones on Windows write NaN as `1.#QNAN`.
    #[cold]
    fn odd_number(&mut self) -> Result<f64> {
        let word = self.word();
        if word.is_empty() {
            return Err(self.error("a number is missing; the line or the file is truncated"));
        }
        let text = name(word).replace(',', ".");
        if text.trim_start_matches('-').starts_with("1.#") || text.trim_start_matches('-').starts_with("nan(") {
            return Ok(f64::NAN);
        }
        let number = text.split('#').next().and_then(|text| text.parse().ok());
        number.ok_or_else(|| self.error(format_args!("{} is not a number", quote(word))))
    }

    /// The next three words on this line, which must be numbers.
    #[inline]
    pub fn vector(&mut self) -> Result<glam::DVec3> {
        Ok(glam::DVec3::new(self.number()?, self.number()?, self.number()?))
    }

    /// Just after each `keyword` that starts a line.
    pub fn statements(self, keyword: &'static str) -> impl Iterator<Item = Self> {
        memchr::memmem::find_iter(self.rest(), keyword).filter_map(move |offset| {
            let start = self.at + offset;
            let before = self.text[..start].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
            let after = Self { at: start + keyword.len(), ..self };
            (matches!(before, None | Some(b'\n' | b'\r')) && after.at_word_end()).then_some(after)
        })
    }

    /// A point for the positions after `keyword` to be relative to. Text has more digits than an `f32`, and a
    /// georeferenced scan needs them.
    pub fn origin(self, keyword: &'static str) -> glam::DVec3 {
        let first = self.statements(keyword).next().and_then(|mut cursor| cursor.vector().ok());
        first.filter(|first| first.is_finite() && first.abs().max_element() > 4096.0).unwrap_or_default().round()
    }
}
