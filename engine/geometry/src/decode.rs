//! Reads back what `encode.rs` wrote, checking everything that the GPU will rely on.
//!
//! Each value depends on the last few, so speed is a matter of latency. A position, a pair of attributes and a predictor
//! are therefore each kept in one `u64`, which is stored and loaded whole and which sums all its fields at once.

use std::hint::select_unpredictable;

use clastic_layout::{CLUSTER_SIZE, PLANE_NORMAL};
use glam::{IVec2, ivec2, ivec3};

use crate::encode::{COUNTS, POSITIONS, SLOTS, STREAM_COUNT, TRIANGLES, ZERO, plane_stream};
use crate::error::{FormatError, check};
use crate::stream::unzigzag;
use crate::{Cluster, GRID_BITS, MaterialRange, Planes, Quantizer};

const SHORT_STREAM: FormatError = FormatError::Damaged("a page's streams do not match its clusters");

/// A pair of attributes is kept plus this, so that neither half is negative.
const BIAS: u64 = Quantizer::LIMIT as u64 * (1 << 32 | 1);
/// The bits that a biased pair may have.
const PAIR_BITS: u64 = 2 * BIAS - (1 << 32 | 1);

fn predictor(a: u32, b: u32, c: u32) -> u64 {
    u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32
}

/// The values of a predictor's three vertices.
#[inline(always)]
fn gather(values: &[u64; SLOTS], predictor: u64) -> [u64; 3] {
    [
        values[predictor as usize % SLOTS],
        values[(predictor >> 16) as usize % SLOTS],
        values[(predictor >> 32) as usize % SLOTS],
    ]
}

/// A residual, moved to its field.
#[inline(always)]
fn field(residual: u32, shift: u32) -> u64 {
    (i64::from(unzigzag(residual)) << shift) as u64
}

pub(crate) struct Decoder<'a> {
    /// What is left of each stream.
    streams: [&'a [u32]; STREAM_COUNT],
    predictors: [u64; SLOTS],
    /// Used only for a cluster with seams.
    normal_predictors: [u64; SLOTS],
    /// By vertex: its position, or its value in the current plane.
    values: [u64; SLOTS],
}

impl<'a> Decoder<'a> {
    pub fn new(streams: &'a [Vec<u32>; STREAM_COUNT]) -> Self {
        Self {
            streams: streams.each_ref().map(Vec::as_slice),
            predictors: [0; _],
            normal_predictors: [0; _],
            values: [0; _],
        }
    }

    /// Fails unless every stream was read to its end.
    pub fn finish(self) -> Result<(), FormatError> {
        if self.streams.iter().all(|rest| rest.is_empty()) { Ok(()) } else { Err(SHORT_STREAM) }
    }

    /// The next `count` runs of `N` values.
    #[inline]
    fn take<const N: usize>(&mut self, stream: usize, count: usize) -> Result<&'a [[u32; N]], FormatError> {
        Ok(self.streams[stream].split_off(..count.saturating_mul(N)).ok_or(SHORT_STREAM)?.as_chunks().0)
    }

    /// Overwrites all of `cluster` but its source group.
    pub fn decode(&mut self, cluster: &mut Cluster, triangles: u8, planes: Planes) -> Result<(), FormatError> {
        let [flags, ranges] = self.take(COUNTS, 1)?[0];
        check(flags < 16, "a cluster has unknown flags")?;
        cluster.class = (flags >> 1) as u8;
        cluster.materials.clear();
        let mut covered = 0;
        for &[end, material] in self.take(COUNTS, ranges as usize)? {
            check(covered < end && end <= triangles.into() && material <= 0xffff, "a material range is invalid")?;
            cluster.materials.push(MaterialRange { end: end as u8, material: material as u16 });
            covered = end;
        }
        check(covered == triangles.into(), "material ranges do not cover their cluster")?;

        let (vertices, seamed) = (self.decode_triangles(cluster, triangles)?, flags & 1 != 0);
        self.decode_positions(cluster, vertices, seamed)?;
        cluster.attributes.clear();
        for plane in planes.iter() {
            let residuals = self.take(plane_stream(plane), vertices)?;
            let (values, attributes) = (&mut self.values, &mut cluster.attributes);
            if plane == PLANE_NORMAL as usize {
                let predictors = if seamed { &self.normal_predictors } else { &self.predictors };
                decode_plane(residuals, predictors, values, attributes, |[a, b, _]| {
                    a.wrapping_add(b) >> 1 & PAIR_BITS
                })?;
            } else {
                decode_plane(residuals, &self.predictors, values, attributes, |[a, b, c]| {
                    a.wrapping_add(b).wrapping_sub(c)
                })?;
            }
        }
        Ok(())
    }

    /// Returns the number of vertices.
    fn decode_triangles(&mut self, cluster: &mut Cluster, count: u8) -> Result<usize, FormatError> {
        let mut codes = self.streams[TRIANGLES];
        check(codes.first().is_some_and(|code| code % 3 == 2), "a cluster starts in the middle of a strip")?;
        // An age beyond the first vertex wraps, which shows in the high bits of `all`.
        let (mut next, mut all, [mut a, mut b, mut c]) = (0u32, 0, [0; 3]);
        cluster.triangles.resize(count.into(), [0; 3]);
        for triangle in &mut cluster.triangles {
            let mut vertex = |age: u32, known: Option<u64>| {
                let before = next.wrapping_sub(1) % SLOTS as u32;
                self.predictors[next as usize % SLOTS] = known.unwrap_or(predictor(before, before, before));
                let vertex = next.wrapping_sub(age);
                (next, all) = (next + u32::from(age == 0), all | vertex);
                vertex
            };
            let &code = codes.split_off_first().ok_or(SHORT_STREAM)?;
            let (age, edge) = (code / 3, code % 3);
            if edge == 2 {
                let rest = codes.split_off(..2).ok_or(SHORT_STREAM)?;
                (a, b, c) = (vertex(age, None), vertex(rest[0] / 3, None), vertex(rest[1] / 3, None));
            } else {
                let behind = select_unpredictable(edge == 0, a, b);
                (a, b) = (select_unpredictable(edge == 0, c, a), select_unpredictable(edge == 0, b, c));
                c = vertex(age, Some(predictor(a, b, behind)));
            }
            *triangle = [a as u16, b as u16, c as u16];
        }
        self.streams[TRIANGLES] = codes;
        check((all as usize) < SLOTS, "a triangle uses a vertex that does not exist")?;
        Ok(next as usize)
    }

    fn decode_positions(&mut self, cluster: &mut Cluster, vertices: usize, seamed: bool) -> Result<(), FormatError> {
        let ages = self.take::<1>(COUNTS, if seamed { vertices } else { 0 })?;
        let count = vertices - ages.iter().filter(|&&[age]| age != 0).count();
        check(count <= CLUSTER_SIZE as usize, "a cluster has too many positions")?;
        let residuals = self.take(POSITIONS, count)?;
        let predict = |values: &[u64; SLOTS], predictor: u64, &[x, y, z]: &[u32; 3]| {
            let ([a, b, c], residual) = (
                gather(values, predictor),
                field(x, 0).wrapping_add(field(y, GRID_BITS)).wrapping_add(field(z, 2 * GRID_BITS)),
            );
            residual.wrapping_sub(c).wrapping_add(a).wrapping_add(b)
        };
        // Whatever the sum, each field lies on the grid.
        let point = |bits: u64| {
            ivec3(bits as i32, (bits >> GRID_BITS) as i32, (bits >> (2 * GRID_BITS)) as i32) & ((1 << GRID_BITS) - 1)
        };

        self.values[usize::from(ZERO)] = 0;
        cluster.vertex_positions.clear();
        cluster.positions.clear();
        if !seamed {
            cluster.vertex_positions.extend((0..vertices).map(|vertex| vertex as u8));
            cluster.positions.extend(residuals.iter().zip(0..SLOTS).map(|(residual, vertex)| {
                self.values[vertex] = predict(&self.values, self.predictors[vertex], residual);
                point(self.values[vertex])
            }));
            return Ok(());
        }

        let (mut first_vertices, mut seen, mut valid) = ([0u16; CLUSTER_SIZE as usize + 1], 0, true);
        cluster.vertex_positions.extend(ages.iter().zip(0..SLOTS).map(|(&[age], vertex)| {
            valid &= age as usize <= seen;
            first_vertices[seen] = vertex as u16;
            let position = seen.saturating_sub(age as usize);
            let twin = u32::from(first_vertices[position]);
            let new = predict(&self.values, self.predictors[vertex], residuals.get(seen).unwrap_or(&[0; 3]));
            self.values[vertex] = select_unpredictable(age == 0, new, self.values[twin as usize % SLOTS]);
            self.normal_predictors[vertex] =
                select_unpredictable(age == 0, self.predictors[vertex], predictor(twin, twin, twin));
            seen += usize::from(age == 0);
            position as u8
        }));
        cluster
            .positions
            .extend(first_vertices[..count].iter().map(|&vertex| point(self.values[usize::from(vertex) % SLOTS])));
        check(valid, "a vertex uses a position that does not exist")
    }
}

#[inline(always)]
fn decode_plane(
    residuals: &[[u32; 2]],
    predictors: &[u64; SLOTS],
    values: &mut [u64; SLOTS],
    attributes: &mut Vec<IVec2>,
    predict: impl Fn([u64; 3]) -> u64,
) -> Result<(), FormatError> {
    values[usize::from(ZERO)] = BIAS;
    let mut all = 0;
    attributes.extend(residuals.iter().zip(0..SLOTS).map(|(&[x, y], vertex)| {
        let value = predict(gather(values, predictors[vertex])).wrapping_add(field(x, 0).wrapping_add(field(y, 32)));
        (values[vertex], all) = (value, all | value);
        ivec2(value as i32, (value >> 32) as i32).wrapping_sub(IVec2::splat(Quantizer::LIMIT))
    }));
    check(all & !PAIR_BITS == 0, "an attribute is out of range")
}
