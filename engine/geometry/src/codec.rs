//! Clusters as byte streams that entropy-code well. `docs/file-format.md` is the specification.
//!
//! Triangles continue a strip where they can, and a vertex that a strip reaches is predicted by completing the
//! parallelogram (Touma and Gotsman, "Triangle mesh compression").

use clastic_layout::{CLUSTER_SIZE, PLANE_NORMAL};
use glam::{IVec2, IVec3, ivec2, ivec3};

use crate::error::{FormatError, check};
use crate::{Cluster, GRID_BITS, MaterialRange, Planes, Quantizer, pack};

/// Values with like statistics share a stream, and so a Huffman table.
pub(crate) const STREAM_COUNT: usize = 6;
const COUNTS: usize = 0;
const TRIANGLES: usize = 1;
const POSITIONS: usize = 2;
const NORMALS: usize = 3;
const OTHER_PLANES: usize = 4;
/// The low bytes of large values, which are close to random.
const SPILL: usize = 5;

/// A value below this is one byte.
const SHORT: u32 = 192;
/// A value below this is one byte and one spilled byte; the rest are 255 and four spilled bytes.
const MEDIUM: u32 = SHORT + (255 - SHORT) * 256;

const MAX_VERTICES: usize = 3 * CLUSTER_SIZE as usize;
/// Room for every vertex and for [`ZERO`], as a power of two so that a mask can replace a bounds check.
const SLOTS: usize = 512;
/// A vertex whose values are all zero: the prediction for a cluster's first.
const ZERO: u16 = SLOTS as u16 - 1;

/// The vertices `[a, b, c]` that predict a new one as `a + b − c`.
type Predictor = [u16; 3];

/// The triangle after `[a, b, c]` in a strip shares one of two edges: its first two vertices, and the one left behind.
#[inline]
fn across([a, b, c]: [u16; 3], edge: u32) -> Predictor {
    if edge == 0 { [c, b, a] } else { [a, c, b] }
}

/// The predictor of a vertex that starts a strip: the vertex numbered before it.
#[inline]
fn after(vertex: u16) -> Predictor {
    [vertex.wrapping_sub(1) & ZERO; 3]
}

/// Normals are too noisy for a parallelogram, so they take the mean of the edge.
#[inline]
fn predict(plane: usize, [a, b, c]: [IVec2; 3]) -> IVec2 {
    if plane == PLANE_NORMAL as usize { a.wrapping_add(b) >> 1 } else { a.wrapping_add(b).wrapping_sub(c) }
}

fn plane_stream(plane: usize) -> usize {
    if plane == PLANE_NORMAL as usize { NORMALS } else { OTHER_PLANES }
}

/// A group's clusters, ready to be joined with others into a [`Page`](crate::Page).
#[derive(Default)]
pub struct EncodedGroup {
    pub(crate) streams: [Vec<u8>; STREAM_COUNT],
    pub(crate) resident_bytes: u32,
}

impl EncodedGroup {
    /// Encodes `clusters`, which must keep the rules that [`Cluster`] states.
    pub fn new<'a>(clusters: impl IntoIterator<Item = &'a Cluster>, planes: Planes) -> Self {
        puffin::profile_function!();
        let mut group = Self::default();
        for cluster in clusters {
            group.encode(cluster, planes);
            group.resident_bytes += pack::packed_bytes(cluster);
        }
        group.resident_bytes = group.resident_bytes.next_multiple_of(pack::GROUP_ALIGNMENT);
        group
    }

    /// What the group takes on the GPU.
    pub fn resident_bytes(&self) -> u32 {
        self.resident_bytes
    }

    #[inline]
    fn put(&mut self, stream: usize, value: u32) {
        if value < SHORT {
            self.streams[stream].push(value as u8);
        } else if value < MEDIUM {
            self.streams[stream].push((SHORT + ((value - SHORT) >> 8)) as u8);
            self.streams[SPILL].push((value - SHORT) as u8);
        } else {
            self.streams[stream].push(255);
            self.streams[SPILL].extend(value.to_le_bytes());
        }
    }

    #[inline]
    fn put_signed<const N: usize>(&mut self, stream: usize, values: [i32; N]) {
        for value in values {
            self.put(stream, (value << 1 ^ value >> 31) as u32);
        }
    }

    fn encode(&mut self, cluster: &Cluster, planes: Planes) {
        let vertex_count = cluster.vertex_positions.len();
        let seamed = vertex_count != cluster.positions.len();
        self.put(COUNTS, u32::from(cluster.class) << 1 | u32::from(seamed));
        self.put(COUNTS, cluster.materials.len() as u32);
        for range in &cluster.materials {
            self.put(COUNTS, range.end.into());
            self.put(COUNTS, range.material.into());
        }

        let mut predictors: Vec<Predictor> = Vec::with_capacity(vertex_count);
        let mut previous = [ZERO; 3];
        for &triangle in &cluster.triangles {
            let edge = (0..2).find(|&edge| across(previous, edge)[..2] == triangle[..2]);
            let corners = if edge.is_some() { 2..3 } else { 0..3 };
            for corner in corners.clone() {
                let (vertex, next) = (triangle[corner], predictors.len() as u16);
                let age = u32::from(next - vertex);
                self.put(TRIANGLES, if corner == corners.start { age * 3 + edge.unwrap_or(2) } else { age * 3 });
                if age == 0 {
                    predictors.push(edge.map_or(after(next), |edge| across(previous, edge)));
                }
            }
            previous = triangle;
        }

        let mut positions = [IVec3::ZERO; SLOTS];
        let mut first_vertices: Vec<u16> = Vec::with_capacity(cluster.positions.len());
        let mut normal_predictors = predictors.clone();
        for (vertex, &position) in cluster.vertex_positions.iter().enumerate() {
            let age = first_vertices.len() - usize::from(position);
            positions[vertex] = cluster.positions[usize::from(position)];
            if seamed {
                self.put(COUNTS, age as u32);
            }
            if age == 0 {
                let [a, b, c] = predictors[vertex].map(|v| positions[usize::from(v)]);
                self.put_signed(POSITIONS, (positions[vertex] - (a + b - c)).to_array());
                first_vertices.push(vertex as u16);
            } else {
                normal_predictors[vertex] = [first_vertices[usize::from(position)]; 3];
            }
        }

        for (plane, values) in planes.iter().zip(cluster.attributes.chunks(vertex_count)) {
            let predictors = if plane == PLANE_NORMAL as usize { &normal_predictors } else { &predictors };
            for (value, predictor) in values.iter().zip(predictors) {
                let known = predictor.map(|v| values.get(usize::from(v)).copied().unwrap_or_default());
                self.put_signed(plane_stream(plane), (value - predict(plane, known)).to_array());
            }
        }
    }
}

/// One stream and the spill. Past the end it reads zeros, which [`Decoder::finish`] then reports.
struct Values<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Values<'_> {
    #[inline(always)]
    fn byte(&mut self) -> u32 {
        self.at += 1;
        self.bytes.get(self.at - 1).map_or(0, |&byte| byte.into())
    }

    #[inline(always)]
    fn next(&mut self, spill: &mut Self) -> u32 {
        match self.byte() {
            short @ ..SHORT => short,
            255 => (0..4).map(|i| spill.byte() << (8 * i)).sum(),
            medium => SHORT + ((medium - SHORT) << 8 | spill.byte()),
        }
    }

    #[inline(always)]
    fn signed(&mut self, spill: &mut Self) -> i32 {
        let value = self.next(spill);
        (value >> 1) as i32 ^ -((value & 1) as i32)
    }
}

/// Reads clusters back, checking everything that the GPU will rely on.
pub(crate) struct Decoder<'a> {
    streams: [Values<'a>; SPILL],
    spill: Values<'a>,
    predictors: [Predictor; SLOTS],
    normal_predictors: [Predictor; SLOTS],
    positions: [IVec3; SLOTS],
    values: [IVec2; SLOTS],
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(streams: &'a [Vec<u8>; STREAM_COUNT]) -> Self {
        Self {
            streams: std::array::from_fn(|stream| Values { bytes: &streams[stream], at: 0 }),
            spill: Values { bytes: &streams[SPILL], at: 0 },
            predictors: [[ZERO; 3]; SLOTS],
            normal_predictors: [[ZERO; 3]; SLOTS],
            positions: [IVec3::ZERO; SLOTS],
            values: [IVec2::ZERO; SLOTS],
        }
    }

    /// Fails unless every stream was read exactly to its end.
    pub(crate) fn finish(self) -> Result<(), FormatError> {
        let exact = self.streams.iter().chain([&self.spill]).all(|stream| stream.at == stream.bytes.len());
        check(exact, "a page's streams do not match its clusters")
    }

    /// Overwrites all of `cluster` but its source group.
    pub(crate) fn decode(&mut self, cluster: &mut Cluster, triangles: u8, planes: Planes) -> Result<(), FormatError> {
        let mut count = || self.streams[COUNTS].next(&mut self.spill);
        let (flags, ranges) = (count(), count());
        check(flags < 16, "a cluster has unknown flags")?;
        cluster.class = (flags >> 1) as u8;
        cluster.materials.clear();
        let mut covered = 0;
        for _ in 0..ranges {
            let (end, material) = (count(), count());
            check(covered < end && end <= triangles.into() && material <= 0xffff, "a material range is invalid")?;
            cluster.materials.push(MaterialRange { end: end as u8, material: material as u16 });
            covered = end;
        }
        check(covered == triangles.into(), "material ranges do not cover their cluster")?;

        let vertex_count = self.decode_triangles(cluster, triangles)?;
        self.decode_positions(cluster, vertex_count, flags & 1 != 0)?;
        cluster.attributes.clear();
        for plane in planes.iter() {
            let stream = &mut self.streams[plane_stream(plane)];
            let predictors = if plane == PLANE_NORMAL as usize { &self.normal_predictors } else { &self.predictors };
            let mut spread = 0;
            for (vertex, predictor) in predictors[..vertex_count].iter().enumerate() {
                let residual = ivec2(stream.signed(&mut self.spill), stream.signed(&mut self.spill));
                let value =
                    predict(plane, predictor.map(|v| self.values[usize::from(v & ZERO)])).wrapping_add(residual);
                spread |= value.x.wrapping_add(Quantizer::LIMIT) | value.y.wrapping_add(Quantizer::LIMIT);
                self.values[vertex] = value;
            }
            check((0..2 * Quantizer::LIMIT).contains(&spread), "an attribute is out of range")?;
            cluster.attributes.extend_from_slice(&self.values[..vertex_count]);
        }
        Ok(())
    }

    fn decode_triangles(&mut self, cluster: &mut Cluster, count: u8) -> Result<usize, FormatError> {
        let (stream, spill) = (&mut self.streams[TRIANGLES], &mut self.spill);
        let (mut next, mut previous, mut valid) = (0u16, [ZERO; 3], true);
        cluster.triangles.clear();
        cluster.triangles.extend((0..count).map(|index| {
            let code = stream.next(spill);
            let mut vertex = |age: u32, predictor: Option<Predictor>| {
                valid &= age <= next.into();
                self.predictors[usize::from(next & ZERO)] = predictor.unwrap_or(after(next));
                let vertex = next.wrapping_sub(age as u16);
                next += u16::from(age == 0);
                vertex
            };
            previous = if code % 3 == 2 {
                [vertex(code / 3, None), vertex(stream.next(spill) / 3, None), vertex(stream.next(spill) / 3, None)]
            } else {
                let edge = across(previous, code % 3);
                let third = vertex(code / 3, Some(edge));
                valid &= index > 0;
                [edge[0], edge[1], third]
            };
            previous
        }));
        check(valid, "a triangle uses a vertex that does not exist")?;
        Ok(usize::from(next).min(MAX_VERTICES))
    }

    fn decode_positions(&mut self, cluster: &mut Cluster, vertices: usize, seamed: bool) -> Result<(), FormatError> {
        let [counts, _, stream, ..] = &mut self.streams;
        let spill = &mut self.spill;
        let mut first_vertices = [0u16; SLOTS];
        let mut spread = 0;
        cluster.positions.clear();
        cluster.vertex_positions.clear();
        for vertex in 0..vertices {
            let age = if seamed { counts.next(spill) as usize } else { 0 };
            let position = cluster.positions.len().wrapping_sub(age);
            check(position < CLUSTER_SIZE as usize && age <= vertex, "a vertex uses a position that does not exist")?;
            if age == 0 {
                let residual = ivec3(stream.signed(spill), stream.signed(spill), stream.signed(spill));
                let [a, b, c] = self.predictors[vertex].map(|v| self.positions[usize::from(v & ZERO)]);
                let point = a.wrapping_add(b).wrapping_sub(c).wrapping_add(residual);
                spread |= point.x | point.y | point.z;
                cluster.positions.push(point);
                first_vertices[position] = vertex as u16;
                self.normal_predictors[vertex] = self.predictors[vertex];
                self.positions[vertex] = point;
            } else {
                self.normal_predictors[vertex] = [first_vertices[position]; 3];
                self.positions[vertex] = cluster.positions[position];
            }
            cluster.vertex_positions.push(position as u8);
        }
        check((0..1 << GRID_BITS).contains(&spread), "a position lies outside the grid")
    }
}
