//! One checked reader for accessors of every type: interleaved, quantised or sparse.

use rayon::prelude::*;

use super::item;
use super::schema::Document;
use crate::SourceModel;
use crate::error::{Result, ensure, invalid};

pub(super) struct Buffers<'a> {
    pub document: &'a Document,
    pub bytes: Vec<&'a [u8]>,
}

/// Elements that are known to lie within their buffer.
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
    component_type: u32,
    components: usize,
    normalized: bool,
}

impl Elements<'_> {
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
    /// A buffer view's bytes.
    pub fn view(&self, index: usize) -> Result<&'a [u8]> {
        let view = item(&self.document.buffer_views, index, "buffer view")?;
        let buffer = item(&self.bytes, view.buffer, "buffer")?;
        let bytes = buffer.get(view.byte_offset..).and_then(|rest| rest.get(..view.byte_length));
        bytes.ok_or_else(|| invalid!("buffer view {index} runs past the end of its buffer"))
    }

    fn elements(
        &self,
        [view, offset, count]: [usize; 3],
        component_type: u32,
        components: usize,
    ) -> Result<Elements<'a>> {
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
        Ok(Elements { bytes, stride, component_type, components, normalized: false })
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
            let components =
                ["SCALAR", "VEC2", "VEC3", "VEC4"].iter().position(|s| *s == accessor.shape).map_or(0, |i| i + 1);
            ensure!(
                components == N || (components, N) == (3, 4),
                "its type, {:?}, does not suit its use",
                accessor.shape
            );
            let mut values: Vec<T> = match accessor.buffer_view {
                Some(view) => {
                    let elements =
                        self.elements([view, accessor.byte_offset, count], accessor.component_type, components)?;
                    let elements = Elements { normalized, ..elements };
                    (0..count).into_par_iter().with_min_len(1 << 13).map(|i| convert(elements.get(i))).collect()
                }
                None => {
                    // Nothing in the file backs these zeros, but any vertex that matters has an index somewhere in it.
                    let plausible =
                        self.bytes.iter().map(|buffer| buffer.len()).sum::<usize>().min(SourceModel::MAX_TRIANGLES);
                    ensure!(count <= plausible, "it claims {count} elements without any data");
                    (0..count).map(|_| convert([0.0; N])).collect()
                }
            };
            if let Some(sparse) = &accessor.sparse {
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
