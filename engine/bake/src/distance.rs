//! Measures how far a simplified group lies from the source, both ways.
//!
//! From the source to the group, the probes are source points that each cluster carries up the hierarchy. From the group
//! to the source, they are points on its triangles, tested against all the leaves. No error is summed over levels.

use clastic_geometry::CLUSTER_SIZE;
use glam::{Vec3, Vec3A};

use crate::nearest::{Hit, Patch, Shape};
use crate::split::Outline;
use crate::surface::{Piece, Surface, Three, area_normal};

/// The true maximum lies between probes, a little above the largest that they see.
const MARGIN: f32 = 1.1;

/// The share of the error that a triangle's first probe must reach for the others to follow.
const SCOUT_SHARE: f32 = 0.5;

/// The most probes along an edge.
const MAX_STEPS: f32 = 8.0;

/// The leaves of a mesh.
pub(crate) struct Source {
    pub shape: Shape,
    /// How far snapping moved them from the mesh as it was read.
    pub error: f32,
    /// Triangles larger than this get more probes.
    pub spacing: f32,
}

impl Source {
    /// Calls `probe` with points inside a large triangle and along its edges.
    fn lattice(&self, [a, b, c]: [Vec3A; 3], mut probe: impl FnMut(Vec3A)) -> bool {
        let longest_squared = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
        if longest_squared <= 4.0 * self.spacing * self.spacing {
            return false;
        }
        let steps = (longest_squared.sqrt() / self.spacing + 1.0).min(MAX_STEPS) as u32;
        let (along, across) = ((b - a) / steps as f32, (c - a) / steps as f32);
        for i in 0..steps {
            for j in u32::from(i == 0)..(steps - i + 1).min(steps) {
                probe(a + along * i as f32 + across * j as f32);
            }
        }
        true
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

/// A source point, and the score that won it its slot.
type Slot = (f32, Vec3);
const EMPTY: Slot = (f32::NEG_INFINITY, Vec3::ZERO);

/// Measures one group.
pub(crate) struct Gauge<'a> {
    source: &'a Source,
    new: &'a Surface,
    outlines: &'a [Outline],
    /// The largest distance so far.
    largest: f32,
    /// A distance above this is a bad spot.
    expected: f32,
    /// For each cluster, a bit for each triangle at a bad spot.
    bad: Vec<u128>,
}

impl<'a> Gauge<'a> {
    /// `outlines` are the clusters of `new`. `below` is the largest error of the groups below; nothing smaller matters,
    /// because errors never shrink.
    pub fn new(source: &'a Source, (new, outlines): (&'a Surface, &'a [Outline]), below: f32, expected: f32) -> Self {
        // Half a step is the resolution of the positions themselves.
        let largest = ((below - source.error) / MARGIN).max(0.5);
        Self { source, new, outlines, largest, expected: expected.max(largest), bad: vec![0; outlines.len()] }
    }

    /// `old` is `members` merged.
    pub fn measure(mut self, members: &[(Piece, u128)], old: &Surface) -> Reading {
        let shape = Shape::new(self.outlines.iter().map(|outline| Patch::new(&outline.cluster)).collect());
        let mut kept = Kept::new(self.new, self.outlines);
        let hits = self.probe_from_source(&shape, members, old, &mut kept);
        self.probe_to_source();
        let is_bad = |hit: &Hit| self.bad[hit.patch as usize] >> hit.triangle & 1 != 0;
        Reading {
            error: self.largest * MARGIN + self.source.error,
            bad_spots: hits.iter().zip(0..).filter(|(hit, _)| is_bad(hit)).map(|(_, point)| point).collect(),
            samples: kept.into_samples(),
            hits,
        }
    }

    /// Returns whether `point` is at a bad spot.
    #[inline(always)]
    fn probe(&mut self, shape: &Shape, point: Vec3A, hint: &mut Hit) -> bool {
        let enough = self.largest.min(self.expected);
        *hint = shape.near(point, enough, *hint);
        if hint.distance_squared <= enough * enough {
            return false;
        }
        let distance = hint.distance_squared.sqrt();
        self.largest = self.largest.max(distance);
        distance > self.expected
    }

    fn probe_from_source(
        &mut self,
        shape: &Shape,
        members: &[(Piece, u128)],
        old: &Surface,
        kept: &mut Kept,
    ) -> Vec<Hit> {
        puffin::profile_function!();
        let (source, mut hint) = (self.source, Hit::default());
        let mut probe = |gauge: &mut Self, point: Vec3A, hint: &mut Hit| {
            if gauge.probe(shape, point, hint) {
                gauge.bad[hint.patch as usize] |= 1 << hint.triangle;
            }
            kept.offer(point, *hint);
        };

        let mut hits = Vec::with_capacity(old.points.len());
        let mut triangles = &old.triangles[..];
        for (piece, _) in members {
            // Points are numbered by first use, so each member brings the next few.
            let own = triangles.split_off(..piece.cluster.triangles.len()).unwrap_or_default();
            let last_point = own.as_flattened().iter().map(|&vertex| old.vertex(vertex).point).max().unwrap_or(0);
            let points = old.points.get(hits.len()..=last_point as usize).unwrap_or_default();
            if piece.cluster.source_group.is_none() {
                for point in points {
                    probe(self, point.position, &mut hint);
                    hits.push(hint);
                }
                for &triangle in own {
                    source.lattice(old.triangle_positions(triangle), |point| probe(self, point, &mut hint));
                }
            } else {
                piece.samples.iter().for_each(|&sample| probe(self, sample.into(), &mut hint));
                for point in points {
                    hint = shape.near(point.position, self.largest.min(self.expected), hint);
                    hits.push(hint);
                }
            }
        }
        hits
    }

    fn probe_to_source(&mut self) {
        puffin::profile_function!();
        let (source, mut hint) = (self.source, Hit::default());
        for (patch, outline) in self.outlines.iter().enumerate() {
            for index in 0..outline.cluster.triangles.len() as u32 {
                let corners @ [a, b, c] = self.new.triangle_positions(outline.triangle(index));
                // A triangle strays most near the middle of its longest edge. If it is well within the error there, its
                // other probes will not set a record.
                let opposite = Vec3::new(b.distance_squared(c), c.distance_squared(a), a.distance_squared(b));
                if opposite.max_element() < (MAX_STEPS * source.spacing).powi(2) {
                    let scout = (a + b + c) * 0.42 - corners[opposite.max_position()] * 0.26;
                    let close = SCOUT_SHARE * self.largest.min(self.expected);
                    hint = source.shape.near(scout, close, hint);
                    if hint.distance_squared <= close * close {
                        continue;
                    }
                }
                let mut bad = false;
                if !source.lattice(corners, |point| bad |= self.probe(&source.shape, point, &mut hint)) {
                    for point in [a.midpoint(b), b.midpoint(c), c.midpoint(a), (a + b + c) / 3.0] {
                        bad |= self.probe(&source.shape, point, &mut hint);
                    }
                }
                corners.into_iter().for_each(|corner| bad |= self.probe(&source.shape, corner, &mut hint));
                self.bad[patch] |= u128::from(bad) << index;
            }
        }
    }
}

/// The source points that go on to the next level: the farthest on either side of each triangle, and the nearest to each
/// point, which marks a tip. Coarser levels will be farthest from those, and a fixed number for each triangle keeps the
/// work of all levels in proportion to the mesh.
struct Kept<'a> {
    new: &'a Surface,
    outlines: &'a [Outline],
    farthest: Vec<[[Slot; 2]; CLUSTER_SIZE as usize]>,
    /// For each point, with the cluster that the sample lies by.
    nearest: Vec<(Slot, u32)>,
}

impl<'a> Kept<'a> {
    fn new(new: &'a Surface, outlines: &'a [Outline]) -> Self {
        let farthest = vec![[[EMPTY; 2]; CLUSTER_SIZE as usize]; outlines.len()];
        Self { new, outlines, farthest, nearest: vec![(EMPTY, 0); new.points.len()] }
    }

    #[inline(always)]
    fn offer(&mut self, sample: Vec3A, hit: Hit) {
        let points = self.new.triangle_points(self.outlines[hit.patch as usize].triangle(hit.triangle));
        let corners = points.each(|point| self.new.points[point as usize].position);
        let distances = Vec3::from(corners.each(|corner| corner.distance_squared(sample)));
        let mut offered = (-distances.min_element(), Vec3::from(sample));
        let nearest = &mut self.nearest[points[distances.min_position()] as usize];
        if offered.0 > nearest.0.0 {
            // The sample that loses its place here may still win the other kind, but only within its own cluster.
            let (displaced, patch) = std::mem::replace(nearest, (offered, hit.patch));
            if displaced.0 == EMPTY.0 || patch != hit.patch {
                return;
            }
            offered = displaced;
        }
        let height = area_normal(corners).normalize_or_zero().dot(Vec3A::from(offered.1) - corners[0]);
        let slot = &mut self.farthest[hit.patch as usize][hit.triangle as usize][usize::from(height < 0.0)];
        let score = (height * height).max(hit.distance_squared);
        if score > slot.0 {
            *slot = (score, offered.1);
        }
    }

    /// By cluster, in an order that follows its strips.
    fn into_samples(self) -> Vec<Vec<Vec3>> {
        let mut nearest = self.nearest;
        let cluster = |((outline, farthest), patch): ((&Outline, &[[Slot; 2]; CLUSTER_SIZE as usize]), u32)| {
            let mut samples = Vec::with_capacity(2 * outline.cluster.triangles.len());
            for (index, slots) in (0..outline.cluster.triangles.len() as u32).zip(farthest) {
                samples.extend(slots.iter().filter(|slot| slot.0 != EMPTY.0).map(|slot| slot.1));
                for point in self.new.triangle_points(outline.triangle(index)) {
                    let (slot, home) = &mut nearest[point as usize];
                    if slot.0 != EMPTY.0 && *home == patch {
                        samples.push(std::mem::replace(slot, EMPTY).1);
                    }
                }
            }
            samples
        };
        self.outlines.iter().zip(&self.farthest).zip(0..).map(cluster).collect()
    }
}
