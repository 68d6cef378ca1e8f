//! Clusters as the bit fields that shaders read. [`ClusterHeader`] describes the layout.

use clastic_layout::{ClusterHeader, NO_GROUP};
use glam::{IVec2, IVec3};

use crate::Cluster;

/// Groups start on this many bytes, so that headers load as whole vectors.
pub(crate) const GROUP_ALIGNMENT: u32 = 16;
pub(crate) const HEADER_WORDS: usize = size_of::<ClusterHeader>() / 4;

fn width(highest: i32) -> u32 {
    32 - highest.leading_zeros()
}

/// The lowest position, and how far the highest is above it.
fn position_range(positions: &[IVec3]) -> (IVec3, IVec3) {
    let (low, high) = positions.iter().fold((IVec3::MAX, IVec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    (low, high - low)
}

/// The lowest value, and the bits that each component needs above it.
fn plane_range(values: &[IVec2]) -> (IVec2, [u32; 2]) {
    let (low, high) = values.iter().fold((IVec2::MAX, IVec2::MIN), |(low, high), &v| (low.min(v), high.max(v)));
    (low, (high - low).to_array().map(width))
}

/// What [`pack`] writes for `cluster`, header included.
pub(crate) fn packed_bytes(cluster: &Cluster) -> u32 {
    let vertices = cluster.vertex_positions.len();
    let words = |count: usize, bits: u32| (count * bits as usize).div_ceil(32);
    let planes =
        cluster.attributes.chunks(vertices).map(|values| 2 + words(vertices, plane_range(values).1.iter().sum()));
    let total = HEADER_WORDS
        + words(cluster.positions.len(), position_range(&cluster.positions).1.to_array().map(width).iter().sum())
        + words(cluster.triangles.len(), 3 * width(vertices as i32 - 1))
        + if vertices == cluster.positions.len() { 0 } else { words(vertices, 8) }
        + cluster.materials.len()
        + planes.sum::<usize>();
    4 * total as u32
}

/// Appends `fields`, each `bits` wide (at most 63), and pads them to a word.
#[inline(always)]
fn section(words: &mut Vec<u32>, bits: u32, fields: impl ExactSizeIterator<Item = u64>) {
    let (start, length) = (words.len(), (fields.len() * bits as usize).div_ceil(32));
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
    for field in fields {
        if bits <= 56 {
            put(field, bits);
        } else {
            put(field & 0xffff_ffff, 32);
            put(field >> 32, bits - 32);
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
    let fields = cluster.positions.iter().map(|p| (p - low).as_u64vec3()).map(|p| p.x | p.y << x | p.z << (x + y));
    section(words, x + y + z, fields);

    let triangles = (words.len() - header_at) as u32;
    let bits = width(vertices as i32 - 1);
    let fields = cluster.triangles.iter().map(|t| t.map(u64::from)).map(|[a, b, c]| a | b << bits | c << (2 * bits));
    section(words, 3 * bits, fields);

    let position_table = (words.len() - header_at) as u32;
    if vertices != cluster.positions.len() {
        section(words, 8, cluster.vertex_positions.iter().map(|&position| position.into()));
    }
    words.extend(cluster.materials.iter().map(|range| u32::from(range.end) | u32::from(range.material) << 16));
    for values in cluster.attributes.chunks(vertices) {
        let (low, [x, y]) = plane_range(values);
        words.extend([(low.x << 5) as u32 | x, (low.y << 5) as u32 | y]);
        section(words, x + y, values.iter().map(|v| (v - low).as_u64vec2()).map(|v| v.x | v.y << x));
    }

    let counts = [cluster.triangles.len(), cluster.positions.len(), cluster.materials.len(), cluster.class.into()];
    let header = ClusterHeader {
        low: low.as_uvec3(),
        counts: u32::from_le_bytes(counts.map(|count| count as u8)),
        extent: extent.as_uvec3(),
        source_group: cluster.source_group.map_or(NO_GROUP, |group| group.0),
        positions,
        triangles,
        position_table,
        vertex_count: vertices as u32,
    };
    words[header_at..][..HEADER_WORDS].copy_from_slice(bytemuck::cast_slice(&[header]));
}
