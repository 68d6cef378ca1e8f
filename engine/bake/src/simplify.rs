//! One job: a group's clusters in, half as many out, with the errors of that step.

use clastic_geometry::{CLUSTER_SIZE, Quantizer};

use crate::decimate::{self, Plan, Topology};
use crate::distance::{Gauge, Source};
use crate::grouping::Members;
use crate::seams::Seams;
use crate::surface::{Piece, Surface};
use crate::{Settings, coverage, shading, split};

/// The coarsest level has about this many triangles: an octahedron still has a silhouette, and a tetrahedron has not.
pub(crate) const ROOT_TRIANGLES: usize = 8;

#[inline(always)]
pub(crate) fn knob(name: &'static str, default: f32) -> f32 {
    static K: std::sync::LazyLock<Vec<(String, f32)>> = std::sync::LazyLock::new(|| {
        std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect()
    });
    K.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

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
    /// Whether paint, rather than shape, caused most of the visual error.
    paint_dominates: bool,
    bad_spots: Vec<u32>,
    dbg: [f32; 3],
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
        // One bad spot would set the error of the whole group, and of all above it, so it waits for a later level.
        let attempt = |plan| {
            let (mut best, mut pinned) = (self.attempt(members, &seams, below, plan, &[])?, Vec::new());
            for _ in 0..knob("TRIES", 2.0) as u32 {
                if best.bad_spots.is_empty() {
                    break;
                }
                pinned.append(&mut best.bad_spots);
                match self.attempt(members, &seams, below, plan, &pinned) {
                    Ok(next) if next.geometric_error < best.geometric_error => best = next,
                    Ok(next) => best.bad_spots = next.bad_spots,
                    Err(_) => break,
                }
            }
            if knob("TRACE", 0.0) > 0.0 {
                eprintln!(
                    "G {} {} {} {} {} {} {}",
                    surface.triangles.len(),
                    plan.topology as u32,
                    !pinned.is_empty() as u32,
                    best.geometric_error,
                    best.dbg[0],
                    best.dbg[1],
                    best.dbg[2]
                );
            }
            Ok(best)
        };

        let mut plan = Plan { topology: decimate::choose_topology(&seams), guided: false };
        let mut result = attempt(plan);
        // Error about doubles with each level. Where it does far worse, seams may be what is in the way.
        let poor =
            result.as_ref().ok().is_none_or(|kept| below > 0.0 && kept.geometric_error > knob("POOR", 3.0) * below);
        if poor && seams.corners.len() > surface.points.len() && plan.topology == Topology::Corners {
            let dissolved = Plan { topology: Topology::Points, ..plan };
            let other = attempt(dissolved);
            let error = |result: &Result<Simplified, Stall>| result.as_ref().map_or(f32::INFINITY, |s| s.visual_error);
            if error(&other) < error(&result) {
                (plan, result) = (dissolved, other);
            }
        }
        let plain = result?;
        if !plain.paint_dominates {
            return Ok(plain);
        }
        Ok(attempt(Plan { guided: true, ..plan })
            .ok()
            .filter(|guided| guided.visual_error < plain.visual_error)
            .unwrap_or(plain))
    }

    fn attempt(
        &self,
        members: &Members,
        seams: &Seams,
        below: f32,
        plan: Plan,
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
        let decimated = decimate::decimate(seams, self.quantizer, plan, pinned, target);
        if !saves_enough(count, decimated.triangles.len()) {
            let locked = old.locked.iter().filter(|&&locked| locked).count();
            return Err(if 2 * locked > old.points.len() { Stall::Locked } else { Stall::Topology });
        }
        let enlarged = coverage::enlarge(seams, &decimated);
        let mut dressed = seams.dress(&decimated, enlarged.as_ref().unwrap_or(&decimated.positions));
        let outlines = split::split(&dressed, self.classes);
        if outlines.is_empty() {
            return Err(Stall::Topology);
        }

        let expected = knob("EXPECT", 4.0) * decimated.estimate.max(1.0);
        let reading = Gauge::new(self.source, (&dressed, &outlines), below, expected).measure(members, old);
        let geometric_error = reading.error;
        if geometric_error > self.max_error {
            return Err(Stall::ErrorCap);
        }

        let loss = shading::refit(seams, &mut dressed, (&outlines, &reading.hits), self.quantizer, self.settings);
        // Where finer levels held rough normals, the source itself shimmers at this distance, and that hides a further loss.
        let roughness = members.iter().map(|(piece, _)| piece.roughness).sum::<f32>() / members.len() as f32;
        let step_loss = (loss.normals / (1.0 + roughness / knob("MASK", 0.05)).sqrt()).max(loss.paint);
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
            dbg: [shading_error, roughness * 100.0, geometric_error / decimated.estimate],
            paint_dominates: step_loss > knob("RETRY", 5.0) * geometric_error,
        })
    }
}
