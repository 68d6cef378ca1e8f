//! The colliders of all that stands still: one triangle mesh for each upright column of the world that something moves in.
//!
//! Copies are transformed into the mesh, so uneven scales cost nothing. A column has no top or bottom, so whatever is in one
//! knows all that is above and below it.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use clastic::Placement;
use clastic::glam::{DVec3, I64Vec2, Vec3Swizzles, dvec3};
use clastic::jobs::{Job, Pool, Priority};
use rapier3d_f64::geometry::{ColliderBuilder, ColliderHandle, SharedShape};
use rapier3d_f64::pipeline::PhysicsWorld;

use super::surface::{Region, Surface};
use super::{Baked, to_rapier};

/// Of a column, in metres.
const SIDE: f64 = 8.0;
/// A column that nothing needs is kept for this many seconds.
const LINGER: f64 = 5.0;
const FRICTION: f64 = 0.9;

/// All the copies of one model.
struct Copies {
    /// Differs between any two surfaces that have ever been.
    serial: u64,
    surface: Arc<Surface>,
    placements: Vec<Placement>,
}

/// By the model's address, which its surface keeps unique.
type Solids = HashMap<usize, Copies>;

/// What a job made of a column.
struct Built {
    /// Of the copies that reach into it.
    fingerprint: u64,
    /// `None` if the column is empty, or has the fingerprint that it had.
    shape: Option<SharedShape>,
}

#[derive(Default)]
struct Cell {
    /// `None` until it is first built.
    fingerprint: Option<u64>,
    /// With its triangle count.
    collider: Option<(ColliderHandle, usize)>,
    job: Option<Job<Built>>,
    /// Whether its last job saw the latest solids.
    is_current: bool,
    unwanted_seconds: f64,
}

#[derive(Default)]
pub struct Cells {
    solids: Arc<Solids>,
    serials: u64,
    cells: HashMap<I64Vec2, Cell>,
}

/// The columns within `reach` of `point` along each axis.
fn columns(point: DVec3, reach: f64) -> impl Iterator<Item = I64Vec2> {
    let [low, high] = [-reach, reach].map(|offset| ((point.xz() + offset) / SIDE).floor().as_i64vec2());
    (low.y..=high.y).flat_map(move |z| (low.x..=high.x).map(move |x| I64Vec2::new(x, z)))
}

fn region(column: I64Vec2) -> Region {
    let corner = column.as_dvec2() * SIDE;
    [dvec3(corner.x, f64::MIN, corner.y), dvec3(corner.x + SIDE, f64::MAX, corner.y + SIDE)]
}

impl Cells {
    pub fn set_solids<'a, M: Baked>(&mut self, solids: impl IntoIterator<Item = (&'a Arc<M>, Placement)>) {
        let (mut all, mut solids) = (Solids::new(), solids.into_iter().peekable());
        while let Some(&(model, _)) = solids.peek() {
            let address = Arc::as_ptr(model).addr();
            let copies = all.entry(address).or_insert_with(|| {
                self.serials += 1;
                let known = self.solids.get(&address).map(|old| (old.serial, old.surface.clone()));
                let (serial, surface) = known.unwrap_or_else(|| (self.serials, Arc::new(Surface::new(model.clone()))));
                Copies { serial, surface, placements: Vec::new() }
            });
            // Copies of one model mostly come in runs.
            let run = std::iter::from_fn(|| solids.next_if(|(next, _)| Arc::ptr_eq(next, model)));
            copies.placements.extend(run.map(|(_, placement)| placement));
        }
        self.solids = Arc::new(all);
        self.cells.values_mut().for_each(|cell| cell.is_current = false);
    }

    /// Whether all within `reach` of `point` has its colliders.
    pub fn cover(&self, point: DVec3, reach: f64) -> bool {
        columns(point, reach).all(|column| self.cells.get(&column).is_some_and(|cell| cell.fingerprint.is_some()))
    }

    pub fn triangles(&self) -> usize {
        self.cells.values().filter_map(|cell| cell.collider).map(|(_, triangles)| triangles).sum()
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.cells.values().any(|cell| cell.job.is_some())
    }

    /// Asks for the columns around each `wanted` point, within its reach, and takes in those that are done.
    pub fn update(&mut self, rapier: &mut PhysicsWorld, jobs: &Pool, wanted: &[(DVec3, f64)], seconds: f64) {
        self.cells.values_mut().for_each(|cell| cell.unwanted_seconds += seconds);
        for (point, column) in wanted.iter().flat_map(|&(point, reach)| columns(point, reach).map(move |c| (point, c)))
        {
            let cell = self.cells.entry(column).or_default();
            cell.unwanted_seconds = 0.0;
            if !cell.is_current && cell.job.is_none() {
                let (solids, known, region @ [low, high]) = (self.solids.clone(), cell.fingerprint, region(column));
                let priority = Priority { urgency: -(point.distance(point.clamp(low, high)) as i32), size: 0 };
                cell.job = Some(jobs.spawn("collider", priority, move |_| build(&solids, region, known)));
                cell.is_current = true;
            }
        }
        self.cells.retain(|_, cell| {
            let keep = cell.unwanted_seconds < LINGER;
            if keep {
                cell.receive(rapier)
            } else {
                cell.replace(rapier, None)
            }
            keep
        });
    }
}

impl Cell {
    fn receive(&mut self, rapier: &mut PhysicsWorld) {
        let Some(result) = self.job.as_ref().and_then(|job| job.poll(Duration::ZERO)) else { return };
        self.job = None;
        let Built { fingerprint, shape } = result.unwrap_or_else(|error| {
            log::warn!("a collider is missing: {error}");
            Built { fingerprint: 0, shape: None }
        });
        if self.fingerprint.replace(fingerprint) != Some(fingerprint) {
            self.replace(rapier, shape);
        }
    }

    fn replace(&mut self, rapier: &mut PhysicsWorld, shape: Option<SharedShape>) {
        if let Some((old, _)) = self.collider.take() {
            rapier.remove_collider(old);
        }
        self.collider = shape.map(|shape| {
            let (bounds, triangles) = (shape.compute_local_aabb(), shape.as_trimesh().map_or(0, |m| m.num_triangles()));
            let handle = rapier.insert_collider(ColliderBuilder::new(shape).friction(FRICTION), None);
            // Otherwise queries would miss it until the next step.
            rapier.broad_phase.set_aabb(&rapier.integration_parameters, handle, bounds);
            (handle, triangles)
        });
    }
}

fn build(solids: &Solids, region: Region, known: Option<u64>) -> Built {
    let all = solids.values().flat_map(|copies| copies.placements.iter().map(move |copy| (copies, copy)));
    let near: Vec<_> = all.filter(|(copies, copy)| copies.surface.reaches(copy, region)).collect();
    let hash = |&(copies, copy): &(&Copies, &Placement)| {
        let identity = (copies.serial, copy.affine().to_cols_array().map(f64::to_bits));
        BuildHasherDefault::<DefaultHasher>::new().hash_one(identity)
    };
    let fingerprint = near.iter().map(hash).fold(0, u64::wrapping_add);
    if known == Some(fingerprint) {
        return Built { fingerprint, shape: None };
    }
    let mut triangles = Vec::new();
    for (copies, copy) in near {
        if let Err(error) = copies.surface.gather(copy, region, &mut triangles) {
            log::warn!("a model is not solid: {error}");
        }
    }
    let indices = (0..triangles.len() as u32).map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner)).collect();
    Built {
        fingerprint,
        shape: SharedShape::trimesh(triangles.into_iter().flatten().map(to_rapier).collect(), indices).ok(),
    }
}
