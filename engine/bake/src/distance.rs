//! Measures how far a simplified group lies from the source, both ways.
//!
//! From the source to the group, the probes are source points that each cluster carries up the hierarchy. From the group
//! to the source, they are points on its triangles, tested against all the leaves. No error is summed over levels.

use clastic_geometry::CLUSTER_SIZE;
use glam::{Vec3, Vec3A};

use crate::nearest::{Hit, Shape};
use crate::samples::Samples;
use crate::split::Outline;
use crate::surface::{Piece, Surface, Three};

/// The true maximum lies between probes, a little above the largest that they see.
const MARGIN: f32 = 1.1;

/// The share of the error that a triangle's first probe must reach for the others to follow.
const SCOUT_SHARE: f32 = 0.5;

/// A triangle that is this many times the spacing long gets up to eight probes, whatever the first one would say.
const LARGE: f32 = 3.0;

/// The most samples along an edge of a source triangle.
const MAX_STEPS: f32 = 8.0;

/// The leaves of a mesh.
pub(crate) struct Source {
    pub shape: Shape,
    /// How far snapping moved them from the mesh as it was read.
    pub error: f32,
    /// Triangles larger than this get more probes.
    pub spacing: f32,
    /// A sample in every cell of this size goes up the hierarchy, until the error is several times as large.
    pub cell: f32,
}

impl Source {
    /// Calls `probe` with points inside a large triangle and along its edges.
    fn lattice(&self, [a, b, c]: [Vec3A; 3], mut probe: impl FnMut(Vec3A)) {
        let longest_squared = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
        if longest_squared <= 4.0 * self.spacing * self.spacing {
            return;
        }
        let steps = (longest_squared.sqrt() / self.spacing + 1.0).min(MAX_STEPS) as u32;
        let (along, across) = ((b - a) / steps as f32, (c - a) / steps as f32);
        for i in 0..steps {
            for j in u32::from(i == 0)..(steps - i + 1).min(steps) {
                probe(a + along * i as f32 + across * j as f32);
            }
        }
    }
}

/// What a [`Gauge`] found.
pub(crate) struct Reading {
    /// The geometric error.
    pub error: f32,
    /// For each point of the old surface, a new triangle that is near it.
    pub hits: Vec<Hit>,
    /// For each new cluster, the source points that it carries on.
    pub samples: Vec<Vec<Vec3>>,
    /// The points of the old surface around each place where the distance is far above what was expected.
    pub bad_spots: Vec<u32>,
}

/// Measures one group.
pub(crate) struct Gauge<'a> {
    source: &'a Source,
    shape: &'a Shape,
    outlines: &'a [Outline],
    /// The largest distance so far.
    largest: f32,
    /// A distance above this is a bad spot.
    expected: f32,
    /// For each cluster, a bit for each triangle at a bad spot.
    bad: Vec<u128>,
    /// For each cluster, the triangles that have a source point close to their middle.
    supported: Vec<[bool; CLUSTER_SIZE as usize]>,
}

impl<'a> Gauge<'a> {
    /// `shape` is that of `outlines`, the new clusters. `below` is the largest error of the groups below; nothing smaller matters,
    /// because errors never shrink.
    pub fn new(source: &'a Source, (shape, outlines): (&'a Shape, &'a [Outline]), below: f32, expected: f32) -> Self {
        // Half a step is the resolution of the positions themselves.
        let largest = ((below - source.error) / MARGIN).max(0.5);
        let (bad, supported) = (vec![0; outlines.len()], vec![[false; _]; outlines.len()]);
        Self { source, shape, outlines, largest, expected: expected.max(largest), bad, supported }
    }

    /// `old` is `members` merged.
    pub fn measure(mut self, members: &[(Piece, u128)], old: &Surface) -> Reading {
        let mut samples = Samples::new(self.outlines);
        let hits = self.probe_from_source(members, old, &mut samples);
        self.probe_to_source();
        let is_bad = |hit: &Hit| self.bad[hit.patch as usize] >> hit.triangle & 1 != 0;
        Reading {
            error: self.largest * MARGIN + self.source.error,
            bad_spots: hits.iter().zip(0..).filter(|(hit, _)| is_bad(hit)).map(|(_, point)| point).collect(),
            samples: samples.choose(self.source.cell.max(self.enough() / 3.0)),
            hits,
        }
    }

    /// A distance below this changes nothing.
    #[inline(always)]
    fn enough(&self) -> f32 {
        self.largest.min(self.expected)
    }

    /// Takes note of a distance that was found at a triangle.
    #[inline(always)]
    fn note(&mut self, distance_squared: f32, patch: u32, triangle: u32) {
        if distance_squared > self.enough() * self.enough() {
            self.largest = self.largest.max(distance_squared.sqrt());
            self.bad[patch as usize] |= u128::from(distance_squared.sqrt() > self.expected) << triangle;
        }
    }

    fn probe_from_source(&mut self, members: &[(Piece, u128)], old: &Surface, samples: &mut Samples) -> Vec<Hit> {
        puffin::profile_function!();
        let (mut probes, mut found) = (Vec::new(), Vec::new());
        let mut hits = Vec::with_capacity(old.points.len());
        let mut triangles = &old.triangles[..];
        for (piece, _) in members {
            // Points are numbered by first use, so each member brings the next few.
            let own = triangles.split_off(..piece.cluster.triangles.len()).unwrap_or_default();
            let last_point = own.as_flattened().iter().map(|&vertex| old.vertex(vertex).point).max().unwrap_or(0);
            let points = old.points.get(hits.len()..=last_point as usize).unwrap_or_default();
            probes.clear();
            probes.extend(points.iter().map(|point| point.position));
            probes.extend(piece.samples.iter().map(|&sample| Vec3A::from(sample)));
            // A leaf's points are points of the source. Those of other clusters are only near it, so they count
            // just where they set a record, which catches a tip whose sample was not kept.
            let leaf = piece.cluster.source_group.is_none();
            if leaf && piece.cluster.bounds().size().length() > 2.0 * self.source.spacing {
                own.iter().for_each(|&triangle| {
                    self.source.lattice(old.triangle_positions(triangle), |point| probes.push(point))
                });
            }

            self.shape.near_all(&probes, self.enough(), &mut found);
            for (index, (&point, hit)) in probes.iter().zip(&mut found).enumerate() {
                let of_source = leaf || index >= points.len() || hit.is_miss();
                if hit.is_miss() {
                    *hit = self.shape.near_exactly(point, self.enough());
                    self.note(hit.distance_squared, hit.patch, hit.triangle);
                }
                if of_source {
                    let close = hit.distance_squared <= (SCOUT_SHARE * self.enough()).powi(2);
                    self.supported[hit.patch as usize][hit.triangle as usize] |=
                        close & (hit.weights().max_element() < 0.7);
                    samples.offer(self.shape, point, hit);
                }
            }
            hits.extend_from_slice(&found[..points.len()]);
        }
        hits
    }

    fn probe_to_source(&mut self) {
        puffin::profile_function!();
        let (source, mut hint, mut parts) = (self.source, Hit::default(), Vec::new());
        for (outline, patch) in self.outlines.iter().zip(0..) {
            for triangle in (0..outline.cluster.triangles.len() as u32).rev() {
                let whole = Part::new(self.shape.corners(patch, triangle).1, triangle, 0);
                if whole.length > 2.0 * source.spacing || !self.supported[patch as usize][triangle as usize] {
                    parts.push(whole);
                }
            }
            // A part whose probe comes near to the record is split. Distance changes no faster than position, so a short part
            // must come nearer.
            while let Some(part) = parts.pop() {
                if part.length > LARGE * source.spacing && part.depth < 3 {
                    parts.extend(part.children());
                    continue;
                }
                let close = (SCOUT_SHARE * self.enough()).max(self.enough() - part.length / 2.0);
                hint = source.shape.near(part.scout(), close, hint);
                self.note(hint.distance_squared, patch, part.triangle);
                let deepest = if part.length < source.spacing && part.length > self.largest { 1 } else { 8 };
                if hint.distance_squared > close * close && part.length > self.largest / 3.0 && part.depth < deepest {
                    parts.extend(part.children());
                }
            }
        }
    }
}

/// A piece of a new triangle.
#[derive(Clone, Copy)]
struct Part {
    /// Its longest edge comes first.
    corners: [Vec3A; 3],
    /// Of that edge.
    length: f32,
    triangle: u32,
    /// How often the triangle was halved.
    depth: u32,
}

impl Part {
    #[inline]
    fn new([a, b, c]: [Vec3A; 3], triangle: u32, depth: u32) -> Self {
        let lengths = Vec3::new(a.distance_squared(b), b.distance_squared(c), c.distance_squared(a));
        let longest = lengths.max_element();
        let (first, ring) =
            (usize::from(lengths.x != longest) * (1 + usize::from(lengths.y != longest)), [a, b, c, a, b]);
        Self { corners: [ring[first], ring[first + 1], ring[first + 2]], length: longest.sqrt(), triangle, depth }
    }

    /// A triangle strays most near the middle of its longest edge.
    fn scout(&self) -> Vec3A {
        (self.corners[0] + self.corners[1]) * 0.42 + self.corners[2] * 0.16
    }

    /// Its two halves and, for a whole triangle, its corners as parts of no size.
    fn children(self) -> impl Iterator<Item = Self> {
        let [a, b, c] = self.corners;
        let halves =
            [[a, a.midpoint(b), c], [a.midpoint(b), b, c]].map(|half| Self::new(half, self.triangle, self.depth + 1));
        let tips = self.corners.each(|corner| Self { corners: [corner; 3], length: 0.0, ..self });
        halves.into_iter().chain(tips.into_iter().filter(move |_| self.depth == 0))
    }
}
