//! One job: a group's clusters in, half as many out, with the errors of that step.

use clastic_geometry::{CLUSTER_SIZE, Quantizer};

use crate::decimate::{self, Topology};
use crate::distance::{Gauge, Source};
use crate::grouping::Members;
use crate::nearest::{Patch, Shape};
use crate::seams::Seams;
use crate::surface::{Piece, Surface};
use crate::thin::{self, Thinned};
use crate::{Settings, coverage, dress, shading, split};

/// The coarsest level has about this many triangles: an octahedron still has a silhouette, and a tetrahedron has not.
pub(crate) const ROOT_TRIANGLES: usize = 8;

/// The true error is about twice the simplifier's estimate. A place that is off by this many times is a bad spot.
const BAD_SPOT_RATIO: f32 = 4.0;
/// The same for the last few levels, which decide what a distant instance costs and are quick to try twice.
const TOP_BAD_SPOT_RATIO: f32 = 2.0;
/// Error about doubles with each level. Where it grows this much, seams may be what is in the way.
const SEAM_TROUBLE_RATIO: f32 = 3.0;
/// Where attributes lose this many times what the shape does, they deserve a say in the choice of collapses.
const GUIDE_RATIO: f32 = 5.0;
/// The variance of finer normals at which a further loss shows only 1/√2 as much.
const MASKING_VARIANCE: f32 = 0.05;

/// What all the jobs of a mesh share.
pub(crate) struct Simplifier<'a> {
    pub source: &'a Source,
    pub quantizer: &'a Quantizer,
    pub classes: &'a [u8],
    pub settings: &'a Settings,
    /// In steps.
    pub max_error: f32,
}

pub(crate) struct Simplified {
    pub pieces: Vec<Piece>,
    pub geometric_error: f32,
    pub visual_error: f32,
    /// Whether attributes, rather than shape, caused nearly all of the visual error.
    wants_guides: bool,
    /// Points of the old surface.
    bad_spots: Vec<u32>,
}

/// Why a group has no simplified form.
#[derive(Clone, Copy)]
pub(crate) enum Stall {
    Locked,
    Topology,
    ErrorCap,
}

/// Whether a step from `before` triangles to `after` is worth a level.
pub(crate) fn saves_enough(before: usize, after: usize) -> bool {
    after > 0 && 8 * after <= 7 * before
}

impl Simplifier<'_> {
    /// `below` is the largest geometric error of the groups that made `members`.
    pub fn simplify(&self, members: &Members, below: f32) -> Result<Simplified, Stall> {
        puffin::profile_function!();
        let mut surface = Surface::merge(members, self.quantizer.planes);
        if self.settings.lock_borders {
            surface.lock_open_borders();
        }
        let seams = Seams::new(&surface, self.quantizer);
        let thinned = thin::thin(&surface, self.classes);
        let attempt = |topology, thinned| {
            let mut first = self.attempt(members, &seams, below, topology, thinned, &[])?;
            // One bad spot would set the error of the whole group, and of all above it, so it waits for a later level.
            let pinned = std::mem::take(&mut first.bad_spots);
            let second = (!pinned.is_empty())
                .then(|| self.attempt(members, &seams, below, topology, thinned, &pinned).ok())
                .flatten();
            Ok(second.filter(|second| second.geometric_error < first.geometric_error).unwrap_or(first))
        };

        let topology = decimate::choose_topology(&seams);
        let mut best = attempt(topology, thinned.as_ref());
        let consider = |best: &mut Result<Simplified, Stall>, other| {
            let error = |result: &Result<Simplified, Stall>| result.as_ref().map_or(f32::INFINITY, |s| s.visual_error);
            if error(&other) < error(best) {
                *best = other;
            }
        };
        if thinned.as_ref().is_some_and(|crowd| best.is_err() || !crowd.is_only_way) {
            consider(&mut best, attempt(topology, None));
        }
        let keeps_seams = seams.corners.len() > surface.points.len() && topology == Topology::Corners;
        if keeps_seams
            && best.as_ref().ok().is_none_or(|kept| below > 0.0 && kept.geometric_error > SEAM_TROUBLE_RATIO * below)
        {
            consider(&mut best, attempt(Topology::Points, None));
        }
        if best.as_ref().is_ok_and(|plain| plain.wants_guides) {
            consider(&mut best, attempt(Topology::Vertices, None));
        }
        if matches!(best, Err(Stall::Topology))
            && surface.triangles.len() > CLUSTER_SIZE as usize
            && !surface.locked.contains(&true)
        {
            consider(&mut best, attempt(Topology::Cells, None));
        }
        best
    }

    fn attempt(
        &self,
        members: &Members,
        seams: &Seams,
        below: f32,
        topology: Topology,
        thinned: Option<&Thinned>,
        pinned: &[u32],
    ) -> Result<Simplified, Stall> {
        let old = seams.surface;
        let count = old.triangles.len();
        // Half, rounded to whole clusters once there are several.
        let size = CLUSTER_SIZE as usize;
        let target = if count > 4 * size {
            (count / 2 + size / 2) / size * size
        } else {
            (count / 2).max(ROOT_TRIANGLES).min(count)
        };
        let (rest, target) = thinned.map_or((&old.triangles, target), |crowd| (&crowd.others, crowd.others.len() / 2));
        let mut decimated = decimate::decimate(seams, rest, topology, pinned, target);
        thinned.inspect(|crowd| decimated.keep(seams, &crowd.kept));
        if !saves_enough(count, decimated.triangles.len()) {
            let locked = old.locked.iter().filter(|&&locked| locked).count();
            return Err(if 2 * locked > old.points.len() { Stall::Locked } else { Stall::Topology });
        }
        let enlarged = match thinned {
            Some(crowd) => Some(crowd.shown(&decimated.positions)),
            None => coverage::enlarge(seams, &decimated),
        };
        let mut dressed = dress::dress(seams, &decimated, enlarged.as_ref().unwrap_or(&decimated.positions));
        let outlines = split::split(&dressed, self.classes);
        if outlines.is_empty() {
            return Err(Stall::Topology);
        }

        let whole_mesh = count <= 2048 && !old.locked.contains(&true);
        let expected = if whole_mesh { TOP_BAD_SPOT_RATIO } else { BAD_SPOT_RATIO }
            * decimated.estimate.max(thinned.map_or(1.0, |crowd| crowd.estimate));
        let shape = Shape::for_batches(outlines.iter().map(|outline| Patch::new(&outline.cluster)).collect());
        let reading = Gauge::new(self.source, (&shape, &outlines), below, expected).measure(members, old);
        let geometric_error = reading.error;
        if geometric_error > self.max_error {
            return Err(Stall::ErrorCap);
        }

        let loss = shading::refit(seams, &mut dressed, (&outlines, &reading.hits), self.quantizer, self.settings);
        // Where finer levels held rough normals, the source itself shimmers at this distance, and that hides a further loss.
        let roughness = members.iter().map(|(piece, _)| piece.roughness).sum::<f32>() / members.len() as f32;
        // So do the parts of a crowd, as far as they face different ways.
        let noise = roughness + thinned.map_or(0.0, |_| loss.variance);
        let step_loss = (loss.normals / (1.0 + noise / MASKING_VARIANCE).sqrt()).max(loss.paint);
        // What one level loses has little to do with what the last one lost, so the two add as noise does.
        let shading_error = members.iter().map(|(piece, _)| piece.shading_error).fold(0.0, f32::max).hypot(step_loss);
        let piece = |(outline, samples): (split::Outline, _)| Piece {
            cluster: outline.finish(&dressed, self.quantizer.planes),
            samples,
            shading_error,
            roughness: roughness + loss.variance,
        };
        Ok(Simplified {
            pieces: outlines.into_iter().zip(reading.samples).map(piece).collect(),
            geometric_error,
            visual_error: geometric_error.hypot(shading_error),
            bad_spots: reading.bad_spots,
            wants_guides: step_loss > GUIDE_RATIO * geometric_error,
        })
    }
}
