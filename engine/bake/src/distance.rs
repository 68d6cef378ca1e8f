//! Measures how far a simplified group lies from the source, both ways.
//!
//! From the source to the group, the probes are source points that each cluster carries up the hierarchy. From the group
//! to the source, they are points on its triangles, tested against all the leaves. No error is summed over levels.

use clastic_geometry::CLUSTER_SIZE;
use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use crate::nearest::{BATCH, Hit, Shape};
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

/// The last levels have too few groups to keep threads busy, and the most probes. So threads share a group's probes,
/// this many at a time from the source, and about this many towards it.
const SHARE_PROBES: usize = 8 * BATCH;
const SHARE_SCOUTS: f32 = 512.0;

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

/// The largest distance that some probes found, and where it was too large.
#[derive(Clone)]
struct Record {
    largest: f32,
    /// A distance above this is a bad spot.
    expected: f32,
    /// For each cluster, a bit for each triangle at a bad spot.
    bad: Vec<u128>,
}

impl Record {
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

    /// Runs each share with a copy of the record, so that the outcome is the same on any number of threads.
    fn share<T: Send>(&mut self, shares: Vec<T>, probe: impl Fn(&mut Self, T) + Sync) {
        let run = |share| {
            let mut copy = self.clone();
            probe(&mut copy, share);
            copy
        };
        for copy in shares.into_par_iter().with_max_len(1).map(run).collect::<Vec<_>>() {
            self.largest = self.largest.max(copy.largest);
            self.bad.iter_mut().zip(copy.bad).for_each(|(all, own)| *all |= own);
        }
    }
}

/// The places to measure from.
struct Probes {
    places: Vec<Vec3A>,
    /// Where each member's places end, and how many of them come first because they are its points.
    members: Vec<(usize, usize)>,
}

/// Measures one group.
pub(crate) struct Gauge<'a> {
    source: &'a Source,
    shape: &'a Shape,
    outlines: &'a [Outline],
    record: Record,
    /// For each cluster, the triangles that have a source point close to their middle.
    supported: Vec<[bool; CLUSTER_SIZE as usize]>,
}

impl<'a> Gauge<'a> {
    /// `shape` is that of `outlines`, the new clusters. `below` is the largest error of the groups below; nothing smaller matters,
    /// because errors never shrink.
    pub fn new(source: &'a Source, (shape, outlines): (&'a Shape, &'a [Outline]), below: f32, expected: f32) -> Self {
        // Half a step is the resolution of the positions themselves.
        let largest = ((below - source.error) / MARGIN).max(0.5);
        let record = Record { largest, expected: expected.max(largest), bad: vec![0; outlines.len()] };
        Self { source, shape, outlines, record, supported: vec![[false; _]; outlines.len()] }
    }

    /// `old` is `members` merged.
    pub fn measure(mut self, members: &[(Piece, u128)], old: &Surface) -> Reading {
        let mut samples = Samples::new(self.outlines);
        let hits = self.probe_from_source(members, old, &mut samples);
        self.probe_to_source();
        let is_bad = |hit: &Hit| self.record.bad[hit.patch as usize] >> hit.triangle & 1 != 0;
        Reading {
            error: self.record.largest * MARGIN + self.source.error,
            bad_spots: hits.iter().zip(0..).filter(|(hit, _)| is_bad(hit)).map(|(_, point)| point).collect(),
            samples: samples.choose(self.source.cell.max(self.record.enough() / 3.0)),
            hits,
        }
    }

    fn probes(&self, members: &[(Piece, u128)], old: &Surface) -> Probes {
        let samples: usize = members.iter().map(|(piece, _)| piece.samples.len()).sum();
        let (mut places, mut ends) = (Vec::with_capacity(old.points.len() + samples), Vec::new());
        let (mut triangles, mut points_taken) = (&old.triangles[..], 0);
        for (piece, _) in members {
            // Points are numbered by first use, so each member brings the next few.
            let own = triangles.split_off(..piece.cluster.triangles.len()).unwrap_or_default();
            let last_point = own.as_flattened().iter().map(|&vertex| old.vertex(vertex).point).max().unwrap_or(0);
            let points = old.points.get(points_taken..=last_point as usize).unwrap_or_default();
            points_taken += points.len();
            places.extend(points.iter().map(|point| point.position));
            places.extend(piece.samples.iter().map(|&sample| Vec3A::from(sample)));
            let leaf = piece.cluster.source_group.is_none();
            if leaf && piece.cluster.bounds().size().length() > 2.0 * self.source.spacing {
                own.iter().for_each(|&triangle| {
                    self.source.lattice(old.triangle_positions(triangle), |point| places.push(point))
                });
            }
            ends.push((places.len(), points.len()));
        }
        Probes { places, members: ends }
    }

    fn probe_from_source(&mut self, members: &[(Piece, u128)], old: &Surface, samples: &mut Samples) -> Vec<Hit> {
        puffin::profile_function!();
        let Probes { places, members: ends } = self.probes(members, old);
        let mut found = vec![Hit::MISS; places.len()];
        let shares = places.chunks(SHARE_PROBES).zip(found.chunks_mut(SHARE_PROBES));
        self.record.share(shares.collect(), |record, (places, found)| {
            for (places, found) in places.chunks(BATCH).zip(found.chunks_mut(BATCH)) {
                self.shape.near_all(places, record.enough(), found);
                for (&place, hit) in places.iter().zip(found).filter(|(_, hit)| hit.is_miss()) {
                    *hit = self.shape.near_exactly(place, record.enough());
                    record.note(hit.distance_squared, hit.patch, hit.triangle);
                }
            }
        });

        let (mut hits, mut start) = (Vec::with_capacity(old.points.len()), 0);
        let [close, far] = [SCOUT_SHARE, 0.99].map(|share| (share * self.record.enough()).powi(2));
        for ((piece, _), (end, points)) in members.iter().zip(ends) {
            hits.extend_from_slice(&found[start..][..points]);
            // A leaf's points are points of the source. Those of other clusters are only near it, so they count
            // just where they set a record, which catches a tip whose sample was not kept.
            let first_of_source = if piece.cluster.source_group.is_none() { start } else { start + points };
            for index in (start..end).filter(|&index| index >= first_of_source || found[index].distance_squared > far) {
                let hit = &found[index];
                self.supported[hit.patch as usize][hit.triangle as usize] |=
                    (hit.distance_squared <= close) & (hit.weights().max_element() < 0.7);
                samples.offer(self.shape, places[index], hit);
            }
            start = end;
        }
        hits
    }

    fn probe_to_source(&mut self) {
        puffin::profile_function!();
        let (source, mut wholes, mut effort) = (self.source, Vec::new(), 0.0);
        for (outline, patch) in self.outlines.iter().zip(0..) {
            for triangle in 0..outline.cluster.triangles.len() as u32 {
                let whole = Part::new(self.shape.corners(patch, triangle).1, triangle, 0);
                if whole.length > 2.0 * source.spacing || !self.supported[patch as usize][triangle as usize] {
                    effort += (whole.length / source.spacing).powi(2).clamp(1.0, 64.0);
                    wholes.push((patch, whole));
                }
            }
        }
        let shares = wholes.chunks((wholes.len() as f32 * SHARE_SCOUTS / effort.max(1.0)) as usize + 1).collect();
        self.record.share(shares, |record, wholes| {
            let (mut hint, mut parts) = (Hit::default(), Vec::new());
            for &(patch, whole) in wholes {
                parts.push(whole);
                // A part whose probe comes near to the record is split. Distance changes no faster than position, so a short
                // part must come nearer.
                while let Some(part) = parts.pop() {
                    if part.length > LARGE * source.spacing && part.depth < 3 {
                        parts.extend(part.children());
                        continue;
                    }
                    let close = (SCOUT_SHARE * record.enough()).max(record.enough() - part.length / 2.0);
                    hint = source.shape.near(part.scout(), close, hint);
                    record.note(hint.distance_squared, patch, part.triangle);
                    let deepest = if part.length < source.spacing && part.length > record.largest { 1 } else { 8 };
                    if hint.distance_squared > close * close
                        && part.length > record.largest / 3.0
                        && part.depth < deepest
                    {
                        parts.extend(part.children());
                    }
                }
            }
        });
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
