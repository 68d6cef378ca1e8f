//! Clusters as the bit fields that shaders read. [`ClusterHeader`] describes the layout.

use clastic_layout::{ClusterHeader, NO_GROUP};
use glam::{IVec2, IVec3, IVec4, Vec4};

use crate::Cluster;

/// A group's data is padded to this many bytes, so that pages start where headers load as whole vectors.
pub(crate) const GROUP_ALIGNMENT: u32 = 16;
pub(crate) const HEADER_WORDS: usize = size_of::<ClusterHeader>() / 4;

fn width(highest: i32) -> u32 {
    32 - highest.leading_zeros()
}

/// The lowest and the highest of each of `N` components. Baseline SIMD has these for floats only, in which they are exact.
#[inline(always)]
fn range<const N: usize>(values: &[i32]) -> [[i32; N]; 2] {
    // Twelve values are whole vectors, and whole tuples of two or of three.
    let (blocks, rest) = values.as_chunks::<12>();
    let (mut low, mut high) = ([Vec4::MAX; 3], [Vec4::MIN; 3]);
    for block in blocks {
        for lane in 0..3 {
            let floats = IVec4::from_slice(&block[4 * lane..]).as_vec4();
            (low[lane], high[lane]) = (low[lane].min(floats), high[lane].max(floats));
        }
    }
    let (mut lowest, mut highest) = ([f32::MAX; N], [f32::MIN; N]);
    let mut fold = |index: usize, low: f32, high: f32| {
        let (lowest, highest) = (&mut lowest[index % N], &mut highest[index % N]);
        (*lowest, *highest) =
            (if low < *lowest { low } else { *lowest }, if high > *highest { high } else { *highest });
    };
    (0..12).for_each(|index| fold(index, low[index / 4][index % 4], high[index / 4][index % 4]));
    for tuple in rest.as_chunks::<N>().0 {
        (0..N).for_each(|index| fold(index, tuple[index] as f32, tuple[index] as f32));
    }
    [lowest.map(|low| low as i32), highest.map(|high| high as i32)]
}

/// The lowest position, and how far the highest is above it.
fn position_range(positions: &[IVec3]) -> (IVec3, IVec3) {
    let [low, high] = range(bytemuck::cast_slice(positions)).map(IVec3::from);
    (low, high - low)
}

/// The lowest value, and the bits that each component needs above it.
fn plane_range(values: &[IVec2]) -> (IVec2, [u32; 2]) {
    let [low, high] = range(bytemuck::cast_slice(values)).map(IVec2::from);
    (low, [width(high.x - low.x), width(high.y - low.y)])
}

/// What [`pack`] writes for `cluster`, header included.
pub(crate) fn packed_bytes(cluster: &Cluster) -> u32 {
    let vertices = cluster.vertex_positions.len();
    let words = |count: usize, bits: u32| (count * bits as usize).div_ceil(32);
    let planes =
        cluster.attributes.chunks(vertices).map(|values| 2 + words(vertices, plane_range(values).1.iter().sum()));
    let total = HEADER_WORDS
        + words(cluster.positions.len(), position_range(&cluster.positions).1.to_array().map(width).iter().sum())
        + words(cluster.triangles.len(), 3 * width(cluster.positions.len() as i32 - 1))
        + if vertices == cluster.positions.len() {
            0
        } else {
            words(cluster.triangles.len(), 3 * width(vertices as i32 - 1))
        }
        + cluster.materials.len()
        + planes.sum::<usize>();
    4 * total as u32
}

/// Appends a field for each of `items`, each `bits` wide (at most 63), and pads them to a word.
#[inline(always)]
fn section<T>(words: &mut Vec<u32>, bits: u32, items: &[T], field: impl Fn(&T) -> u64) {
    let (start, length) = (words.len(), (items.len() * bits as usize).div_ceil(32));
    words.resize(start + length + 2, 0);
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words[start..]);
    let (mut at, mut pending, mut filled) = (0, 0u64, 0);
    // Storing all eight bytes each time, and advancing by the whole ones, needs no branch.
    let mut put = |field: u64, bits: u32| {
        pending |= field << filled;
        filled += bits;
        bytes[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        at += filled as usize / 8;
        pending >>= filled & !7;
        filled &= 7;
    };
    if bits <= 28 {
        let (pairs, rest) = items.as_chunks();
        pairs.iter().for_each(|[first, second]| put(field(first) | field(second) << bits, 2 * bits));
        rest.iter().for_each(|last| put(field(last), bits));
    } else {
        for item in items {
            put(field(item) & 0xfff_ffff, 28);
            put(field(item) >> 28, bits - 28);
        }
    }
    words.truncate(start + length);
}

/// Appends the data of `cluster` to `words`, and writes its header at word `header_at`.
pub(crate) fn pack(cluster: &Cluster, words: &mut Vec<u32>, header_at: usize) {
    let vertices = cluster.vertex_positions.len();
    let (low, extent) = position_range(&cluster.positions);
    let [x, y, z] = extent.to_array().map(width);
    let positions = (words.len() - header_at) as u32;
    let field = |p: &IVec3| (p.x - low.x) as u64 | ((p.y - low.y) as u64) << x | ((p.z - low.z) as u64) << (x + y);
    section(words, x + y + z, &cluster.positions, field);

    let triangles = (words.len() - header_at) as u32;
    let field = |[a, b, c]: [u16; 3], bits: u32| u64::from(a) | (u64::from(b) | u64::from(c) << bits) << bits;
    if vertices != cluster.positions.len() {
        let (bits, at) =
            (width(cluster.positions.len() as i32 - 1), |v| u16::from(cluster.vertex_positions[usize::from(v)]));
        section(words, 3 * bits, &cluster.triangles, |&[a, b, c]| field([at(a), at(b), at(c)], bits));
    }
    // Without seams, vertices are positions, and this one section serves as both.
    let (vertex_triangles, bits) = ((words.len() - header_at) as u32, width(vertices as i32 - 1));
    section(words, 3 * bits, &cluster.triangles, |&triangle| field(triangle, bits));
    words.extend(cluster.materials.iter().map(|range| u32::from(range.end) | u32::from(range.material) << 16));
    for values in cluster.attributes.chunks(vertices) {
        let (low, [x, y]) = plane_range(values);
        words.extend([(low.x << 5) as u32 | x, (low.y << 5) as u32 | y]);
        section(words, x + y, values, |v| (v.x - low.x) as u64 | ((v.y - low.y) as u64) << x);
    }

    let counts = [cluster.triangles.len(), cluster.positions.len(), cluster.materials.len(), cluster.class.into()];
    let header = ClusterHeader {
        low: low.as_uvec3(),
        counts: u32::from_le_bytes(counts.map(|count| count as u8)),
        extent: extent.as_uvec3(),
        source_group: cluster.source_group.map_or(NO_GROUP, |group| group.0),
        positions,
        triangles,
        vertex_triangles,
        vertex_count: vertices as u32,
    };
    words[header_at..][..HEADER_WORDS].copy_from_slice(bytemuck::cast_slice(&[header]));
}
