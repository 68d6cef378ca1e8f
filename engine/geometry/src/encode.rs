//! Writes clusters as byte streams that entropy-code well. `docs/file-format.md` is the specification.
//!
//! Triangles continue a strip where they can, and a vertex that a strip reaches is predicted by completing the
//! parallelogram (Touma and Gotsman, "Triangle mesh compression").

use clastic_layout::PLANE_NORMAL;
use glam::{IVec2, IVec3};

use crate::stream::{Stream, zigzag};
use crate::{Cluster, Planes, pack};

pub(crate) const STREAM_COUNT: usize = 5;
pub(crate) const COUNTS: usize = 0;
pub(crate) const TRIANGLES: usize = 1;
pub(crate) const POSITIONS: usize = 2;
const NORMALS: usize = 3;
const OTHER_PLANES: usize = 4;

/// Room for every vertex and for [`ZERO`], as a power of two so that a mask can replace a bounds check.
pub(crate) const SLOTS: usize = 512;
/// A vertex whose values are all zero: the prediction for a cluster's first.
pub(crate) const ZERO: u16 = SLOTS as u16 - 1;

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
    if plane == PLANE_NORMAL as usize { (a + b) >> 1 } else { a + b - c }
}

pub(crate) fn plane_stream(plane: usize) -> usize {
    if plane == PLANE_NORMAL as usize { NORMALS } else { OTHER_PLANES }
}

/// A group's clusters, ready to be joined with others into a [`Page`](crate::Page).
#[derive(Default)]
pub struct EncodedGroup {
    pub(crate) streams: [Stream; STREAM_COUNT],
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

    fn encode(&mut self, cluster: &Cluster, planes: Planes) {
        let vertex_count = cluster.vertex_positions.len();
        let seamed = vertex_count != cluster.positions.len();
        let mut values = Vec::with_capacity(2 * SLOTS);
        let mut flush = |stream: usize, values: &mut Vec<u32>| {
            self.streams[stream].extend(values);
            values.clear();
        };

        let mut predictors = [[ZERO; 3]; SLOTS];
        let (mut next, mut previous) = (0, [ZERO; 3]);
        for &triangle in &cluster.triangles {
            let mut age = |vertex: u16, predictor: Option<Predictor>| {
                predictors[usize::from(next & ZERO)] = predictor.unwrap_or(after(next));
                let age = next - vertex;
                next += u16::from(age == 0);
                u32::from(age)
            };
            let edge = u32::from(triangle[0] == previous[0]);
            let shared = across(previous, edge);
            if (shared[0] == triangle[0]) & (shared[1] == triangle[1]) {
                values.push(age(triangle[2], Some(shared)) * 3 + edge);
            } else {
                values.extend([age(triangle[0], None) * 3 + 2, age(triangle[1], None) * 3, age(triangle[2], None) * 3]);
            }
            previous = triangle;
        }
        flush(TRIANGLES, &mut values);

        let mut counts = vec![u32::from(cluster.class) << 1 | u32::from(seamed), cluster.materials.len() as u32];
        counts.extend(cluster.materials.iter().flat_map(|range| [u32::from(range.end), u32::from(range.material)]));
        let (mut first_vertices, mut seen, mut normal_predictors) = ([0; SLOTS], 0, predictors);
        let at = |vertex: u16| {
            cluster
                .vertex_positions
                .get(usize::from(vertex))
                .map_or(IVec3::ZERO, |&p| cluster.positions[usize::from(p)])
        };
        for (&position, vertex) in cluster.vertex_positions.iter().zip(0..) {
            let age = seen - u32::from(position);
            counts.extend(seamed.then_some(age));
            if age == 0 {
                let [a, b, c] = predictors[usize::from(vertex)];
                let residual = at(vertex) - (at(a) + at(b) - at(c));
                values.extend([zigzag(residual.x), zigzag(residual.y), zigzag(residual.z)]);
                (first_vertices[usize::from(position)], seen) = (vertex, seen + 1);
            } else {
                normal_predictors[usize::from(vertex)] = [first_vertices[usize::from(position)]; 3];
            }
        }
        flush(COUNTS, &mut counts);
        flush(POSITIONS, &mut values);

        for (plane, known) in planes.iter().zip(cluster.attributes.chunks(vertex_count)) {
            let predictors = if plane == PLANE_NORMAL as usize { &normal_predictors } else { &predictors };
            let at = |vertex: u16| known.get(usize::from(vertex)).copied().unwrap_or_default();
            values.resize(2 * vertex_count, 0);
            for ((pair, value), &[a, b, c]) in values.as_chunks_mut().0.iter_mut().zip(known).zip(predictors) {
                let residual = value - predict(plane, [at(a), at(b), at(c)]);
                *pair = [zigzag(residual.x), zigzag(residual.y)];
            }
            flush(plane_stream(plane), &mut values);
        }
    }
}
