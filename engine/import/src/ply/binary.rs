//! Binary rows, read in place.

use rayon::prelude::*;

use super::header::{Element, Scalar};
use super::{Rows, index};
use crate::error::Result;

/// Where each property of each row starts.
enum Offsets {
    /// All rows are alike, as they are when there are no lists or all faces are triangles.
    Uniform { stride: usize, within_row: Vec<usize> },
    /// By row, then by property.
    Listed(Vec<usize>),
}

pub(super) struct Table<'a> {
    element: &'a Element,
    bytes: &'a [u8],
    big_endian: bool,
    offsets: Offsets,
}

impl<'a> Table<'a> {
    /// Takes the element's rows from the front of `body`.
    pub fn parse(element: &'a Element, body: &mut &'a [u8], big_endian: bool) -> Result<Self> {
        let mut table = Self { element, bytes: body, big_endian, offsets: Offsets::Listed(Vec::new()) };
        let (offsets, end) = table.uniform().or_else(|| table.listed()).ok_or_else(|| element.truncated())?;
        table.offsets = offsets;
        *body = &body[end..];
        Ok(table)
    }

    /// Appends the offsets of the row that starts `at`, and returns its end if that is within the file.
    fn walk_row(&self, mut at: usize, offsets: &mut Vec<usize>) -> Option<usize> {
        for property in &self.element.properties {
            offsets.push(at);
            let items = match property.list {
                Some(length) => {
                    self.bytes.get(at..at + length.bytes())?;
                    at += length.bytes();
                    index(self.read(at - length.bytes(), length)) as usize
                }
                None => 1,
            };
            at += items * property.scalar.bytes();
        }
        (at <= self.bytes.len()).then_some(at)
    }

    fn uniform(&self) -> Option<(Offsets, usize)> {
        let mut within_row = Vec::new();
        let stride = self.walk_row(0, &mut within_row)?;
        let rows = self.bytes.get(..stride.checked_mul(self.element.count)?)?;
        let alike = self.element.properties.iter().zip(&within_row).all(|(property, &at)| {
            let Some(length) = property.list else { return true };
            let first = self.read(at, length);
            (0..self.element.count)
                .into_par_iter()
                .with_min_len(1 << 15)
                .all(|row| self.read(row * stride + at, length) == first)
        });
        alike.then_some((Offsets::Uniform { stride, within_row }, rows.len()))
    }

    fn listed(&self) -> Option<(Offsets, usize)> {
        // A row is at least a byte, so a false count is refused before any work.
        (self.element.count <= self.bytes.len()).then_some(())?;
        let mut offsets = Vec::new();
        let end = (0..self.element.count).try_fold(0, |at, _| self.walk_row(at, &mut offsets))?;
        Some((Offsets::Listed(offsets), end))
    }

    #[inline(always)]
    fn offset(&self, row: usize, property: usize) -> usize {
        match &self.offsets {
            Offsets::Uniform { stride, within_row } => row * stride + within_row[property],
            Offsets::Listed(offsets) => offsets[row * self.element.properties.len() + property],
        }
    }

    #[inline(always)]
    fn read(&self, at: usize, scalar: Scalar) -> f64 {
        macro_rules! read {
            ($type:ty) => {{
                let bytes = bytemuck::pod_read_unaligned(&self.bytes[at..at + size_of::<$type>()]);
                f64::from(if self.big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) })
            }};
        }
        match scalar {
            Scalar::I8 => read!(i8),
            Scalar::U8 => read!(u8),
            Scalar::I16 => read!(i16),
            Scalar::U16 => read!(u16),
            Scalar::I32 => read!(i32),
            Scalar::U32 => read!(u32),
            Scalar::F32 => read!(f32),
            Scalar::F64 => read!(f64),
        }
    }
}

impl Rows for Table<'_> {
    #[inline(always)]
    fn value(&self, row: usize, property: usize) -> f64 {
        self.read(self.offset(row, property), self.element.properties[property].scalar)
    }

    #[inline(always)]
    fn list(&self, row: usize, property: usize) -> (usize, impl Fn(usize) -> f64) {
        let (at, property) = (self.offset(row, property), &self.element.properties[property]);
        let (length, item) = (property.list.unwrap_or(Scalar::U8), property.scalar);
        (self.read(at, length) as usize, move |k| self.read(at + length.bytes() + k * item.bytes(), item))
    }

    fn plain_triangles(&self, property: usize) -> Option<Vec<[u32; 3]>> {
        let (Offsets::Uniform { stride, within_row }, list) = (&self.offsets, &self.element.properties[property])
        else {
            return None;
        };
        let first = within_row[property] + list.list?.bytes();
        let triangle = |row: &[u8]| {
            let corners: [u32; 3] = bytemuck::pod_read_unaligned(&row[first..first + 12]);
            if self.big_endian { corners.map(u32::swap_bytes) } else { corners }
        };
        let rows = self.bytes[..stride * self.element.count].par_chunks_exact(*stride).with_min_len(1 << 13);
        (matches!(list.scalar, Scalar::I32 | Scalar::U32) && self.list(0, property).0 == 3)
            .then(|| rows.map(triangle).collect())
    }
}
