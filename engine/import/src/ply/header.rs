//! The text header.

use crate::error::{Result, ensure, invalid};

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

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// Lines in the header, for messages about the body.
    pub lines: usize,
}

impl Header {
    /// The header, and the bytes after it.
    pub fn parse(file: &[u8]) -> Result<(Self, &[u8])> {
        let mut rest = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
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
            let line = String::from_utf8_lossy(&rest[..end]);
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
                // Comments, and the free text that some exporters write without the keyword.
                _ => continue,
            };
            elements.last_mut().ok_or_else(bad)?.properties.push(property);
        }
        elements.retain(|element| !element.properties.is_empty());
        Ok((Self { encoding: encoding.ok_or(invalid!("the header has no format line"))?, elements, lines }, rest))
    }
}
