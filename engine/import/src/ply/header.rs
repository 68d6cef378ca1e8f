//! The text header.

use crate::error::{Result, ensure, invalid};
use crate::text::{self, Cursor};

/// Far more than any real header has. It bounds the elements, the properties and the textures.
const MAX_LINES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

impl Scalar {
    fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The value of a colour channel at full strength.
    pub fn white(self) -> f64 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::U16 => 65535.0,
            _ => 255.0,
        }
    }
}

pub(super) struct Property {
    pub name: String,
    pub scalar: Scalar,
    /// The type of a list's length.
    pub list: Option<Scalar>,
}

pub(super) struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

impl Element {
    pub fn find(&self, name: &str, list: bool) -> Option<usize> {
        self.properties.iter().position(|p| p.name.eq_ignore_ascii_case(name) && p.list.is_some() == list)
    }

    pub fn find_all<const N: usize>(&self, names: &[&str; N]) -> Option<[usize; N]> {
        names.iter().map(|name| self.find(name, false)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    pub fn truncated(&self) -> crate::ImportError {
        invalid!("the file is truncated: it ends before its {} \"{}\" rows do", self.count, self.name)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Ascii,
    Binary { big_endian: bool },
}

pub(crate) struct Header {
    pub(super) encoding: Encoding,
    pub(super) elements: Vec<Element>,
    /// The paths in `TextureFile` comments.
    pub(super) textures: Vec<String>,
    /// Where the body starts.
    pub(super) bytes: usize,
}

impl Header {
    pub(super) fn parse(file: &[u8]) -> Result<Self> {
        let (mut rest, mut textures) = (text::body(file)?.trim_ascii_start(), Vec::new());
        ensure!(
            rest.get(..3).is_some_and(|magic| magic.eq_ignore_ascii_case(b"ply")),
            "not a PLY file: it does not begin with \"ply\""
        );
        let (mut encoding, mut elements, mut lines) = (None, Vec::<Element>::new(), 0);
        loop {
            let end = rest.iter().position(|&byte| byte == b'\n');
            let end = end.ok_or(invalid!(
                "the header has no end_header line: the file is truncated, or its lines end in CR alone"
            ))?;
            ensure!(lines < MAX_LINES, "the header has no end_header among its first {MAX_LINES} lines");
            let (line, mut cursor) = (text::name(&rest[..end]), Cursor { text: &rest[..end], at: 0 });
            (rest, lines) = (&rest[end + 1..], lines + 1);
            let bad = || {
                invalid!(
                    "line {lines} of the header is not valid: {:?}",
                    line.trim().chars().take(60).collect::<String>()
                )
            };
            let scalar = |name| Scalar::parse(name).ok_or_else(bad);
            let property = match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
                ["end_header"] => break,
                ["format", name, ..] => {
                    encoding = Some(match name {
                        "ascii" => Encoding::Ascii,
                        "binary_little_endian" => Encoding::Binary { big_endian: false },
                        "binary_big_endian" => Encoding::Binary { big_endian: true },
                        _ => return Err(bad()),
                    });
                    continue;
                }
                ["element", name, count] => {
                    let count = count.parse().map_err(|_| bad())?;
                    elements.push(Element { name: name.to_ascii_lowercase(), count, properties: Vec::new() });
                    continue;
                }
                ["property", "list", length, item, name] => {
                    Property { name: name.into(), scalar: scalar(item)?, list: Some(scalar(length)?) }
                }
                ["property", kind, name] => Property { name: name.into(), scalar: scalar(kind)?, list: None },
                ["property" | "element", ..] => return Err(bad()),
                ["comment", key, _, ..] if key.eq_ignore_ascii_case("TextureFile") => {
                    let _ = (cursor.word(), cursor.word());
                    textures.push(cursor.path());
                    continue;
                }
                // Comments, and the free text that some exporters write without the keyword.
                _ => continue,
            };
            elements.last_mut().ok_or_else(bad)?.properties.push(property);
        }
        elements.retain(|element| !element.properties.is_empty());
        let encoding = encoding.ok_or(invalid!("the header has no format line"))?;
        Ok(Self { encoding, elements, textures, bytes: file.len() - rest.len() })
    }
}
