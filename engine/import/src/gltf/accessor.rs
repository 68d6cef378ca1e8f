//! One checked reader for accessors of every type: interleaved, quantised or sparse.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::schema::{Accessor, Document};
use super::{item, meshopt};
use crate::error::{Result, ensure, invalid};
use crate::limits;

/// A document with the bytes of its buffers.
pub(super) struct Buffers<'a> {
    pub document: &'a Document,
    bytes: Vec<Cow<'a, [u8]>>,
    /// By buffer view: a compressed one is decoded when it is first used.
    decoded: Vec<OnceLock<std::result::Result<Vec<u32>, String>>>,
    /// The values that the model may still unpack to.
    allowance: AtomicUsize,
    file_bytes: usize,
}

impl Accessor {
    /// 0 for a type that nothing here uses.
    pub fn components(&self) -> usize {
        let shapes = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        shapes.iter().find(|(shape, _)| *shape == self.shape).map_or(0, |&(_, components)| components)
    }
}

/// Whether elements of `components` can be read as `N` numbers.
fn suits<const N: usize>(components: usize) -> bool {
    components == N || (components, N) == (3, 4)
}

/// Elements that are known to lie within their bytes.
pub(super) struct Elements<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub count: usize,
    pub stride: usize,
    pub component_type: u32,
    pub components: usize,
    pub normalized: bool,
}

impl Elements<'_> {
    /// Every element, through `convert`.
    pub fn read<const N: usize, T: Send>(&self, convert: &(impl Fn([f64; N]) -> T + Sync)) -> Result<Vec<T>> {
        ensure!(suits::<N>(self.components), "an attribute's {} components do not suit its use", self.components);
        Ok((0..self.count).into_par_iter().with_min_len(1 << 13).map(|index| convert(self.get(index))).collect())
    }

    /// Components that the element lacks are 1, which makes an RGB colour opaque.
    #[inline(always)]
    fn get<const N: usize>(&self, index: usize) -> [f64; N] {
        let element = &self.bytes[index * self.stride..];
        macro_rules! read {
            ($type:ty, $one:expr) => {
                std::array::from_fn(|k| {
                    if k >= self.components {
                        return 1.0;
                    }
                    let value: $type =
                        bytemuck::pod_read_unaligned(&element[k * size_of::<$type>()..][..size_of::<$type>()]);
                    if self.normalized { (f64::from(value) / $one).max(-1.0) } else { f64::from(value) }
                })
            };
        }
        match self.component_type {
            5120 => read!(i8, 127.0),
            5121 => read!(u8, 255.0),
            5122 => read!(i16, 32767.0),
            5123 => read!(u16, 65535.0),
            5125 => read!(u32, f64::from(u32::MAX)),
            _ => read!(f32, 1.0),
        }
    }
}

impl<'a> Buffers<'a> {
    /// `file_bytes` is the size of the model with its side files.
    pub fn new(document: &'a Document, bytes: Vec<Cow<'a, [u8]>>, file_bytes: usize) -> Result<Self> {
        let decoded = document.buffer_views.iter().map(|_| OnceLock::new()).collect();
        let buffers =
            Self { document, bytes, decoded, file_bytes, allowance: limits::unpacked_values(file_bytes).into() };
        for view in document.buffer_views.iter().filter_map(|view| view.extensions.meshopt()) {
            buffers.reserve(view.count.saturating_mul(view.byte_stride) / 8)?;
        }
        Ok(buffers)
    }

    /// Fails unless the model may unpack to `values` more. Everything is reserved before it is read.
    pub fn reserve(&self, values: usize) -> Result<()> {
        let taken = self.allowance.try_update(Relaxed, Relaxed, |left| left.checked_sub(values));
        ensure!(taken.is_ok(), "the model claims far more data than a file of its size can hold");
        Ok(())
    }

    /// Reserves `each` values for every element of accessor number `index`.
    pub fn reserve_accessor(&self, index: usize, each: usize) -> Result<()> {
        let count = item(&self.document.accessors, index, "accessor")?.count;
        ensure!(count <= 3 * limits::TRIANGLES, "accessor {index} has {count} elements, which is past the limit");
        self.reserve(count.saturating_mul(each)).map_err(|error| error.within(format_args!("accessor {index}")))
    }

    /// A buffer view's bytes.
    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = item(&self.document.buffer_views, index, "buffer view")?;
        let slice = |buffer, offset: usize, length: usize| {
            let bytes = item(&self.bytes, buffer, "buffer")?.get(offset..).and_then(|rest| rest.get(..length));
            bytes.ok_or_else(|| invalid!("buffer view {index} runs past the end of its buffer"))
        };
        let Some(packed) = view.extensions.meshopt() else {
            return slice(view.buffer, view.byte_offset, view.byte_length);
        };
        let encoded = slice(packed.buffer, packed.byte_offset, packed.byte_length)?;
        match self.decoded[index].get_or_init(|| meshopt::decode(packed, encoded).map_err(|error| error.to_string())) {
            Ok(words) => Ok(&bytemuck::cast_slice(words)[..packed.count * packed.byte_stride]),
            Err(cause) => Err(invalid!("buffer view {index}: {cause}")),
        }
    }

    fn elements(
        &self,
        [view, offset, count]: [usize; 3],
        component_type: u32,
        components: usize,
    ) -> Result<Elements<'_>> {
        let size = components
            * match component_type {
                5120 | 5121 => 1,
                5122 | 5123 => 2,
                5125 | 5126 => 4,
                other => return Err(invalid!("{other} is not a component type")),
            };
        let bytes = self.view(view)?.get(offset..).unwrap_or_default();
        let stride = self.document.buffer_views[view].byte_stride.filter(|&stride| stride != 0).unwrap_or(size);
        let needed = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        ensure!(stride >= size && needed <= bytes.len(), "its {count} elements do not fit buffer view {view}");
        Ok(Elements { bytes: bytes.into(), count, stride, component_type, components, normalized: false })
    }

    /// Every element of accessor number `index`, through `convert`.
    pub fn read<const N: usize, T: Send>(
        &self,
        index: usize,
        convert: impl Fn([f64; N]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let accessor = item(&self.document.accessors, index, "accessor")?;
        let read = || {
            let (count, normalized) = (accessor.count, accessor.normalized);
            let components = accessor.components();
            ensure!(suits::<N>(components), "its type, {:?}, does not suit its use", accessor.shape);
            let mut values: Vec<T> = match accessor.buffer_view {
                Some(view) => {
                    let elements =
                        self.elements([view, accessor.byte_offset, count], accessor.component_type, components)?;
                    Elements { normalized, ..elements }.read(&convert)?
                }
                None => {
                    // Nothing backs these zeros, but a vertex that matters takes some bits somewhere in the file.
                    ensure!(count / 8 <= self.file_bytes, "it claims {count} elements without any data");
                    (0..count).map(|_| convert([0.0; N])).collect()
                }
            };
            if let Some(sparse) = &accessor.sparse {
                ensure!(sparse.count <= count, "it has more sparse values than elements");
                let [places, changes] =
                    [&sparse.indices, &sparse.values].map(|p| [p.buffer_view, p.byte_offset, sparse.count]);
                let places = self.elements(places, sparse.indices.component_type, 1)?;
                let changes = Elements { normalized, ..self.elements(changes, accessor.component_type, components)? };
                for i in 0..sparse.count {
                    let value = values.get_mut(places.get::<1>(i)[0] as usize);
                    *value.ok_or_else(|| invalid!("a sparse index is out of range"))? = convert(changes.get(i));
                }
            }
            Ok(values)
        };
        read().map_err(|error| error.within(format_args!("accessor {index}")))
    }
}
