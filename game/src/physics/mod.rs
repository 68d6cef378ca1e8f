//! Collision against cuts of the same hierarchies that are drawn, with rapier. Nothing here needs a GPU.
//!
//! The world has colliders only near what moves. [`cells`] builds them in the background from the [`surface`] of each
//! model; the [`walker`] and the thrown [`bodies`] wait wherever they are not there yet.

mod bodies;
mod cells;
mod foliage;
mod surface;
#[cfg(test)]
mod tests;
mod walker;

use std::sync::Arc;

use anyhow::Result;
use clastic::geometry::Model;
use clastic::glam::DVec3;
use clastic::hecs::{Entity, World};
use clastic::jobs::Pool;
use clastic::{GpuModel, Placement, puffin};
use rapier3d_f64::math::Vector;
use rapier3d_f64::pipeline::PhysicsWorld;

use bodies::Bodies;
use cells::Cells;
pub use walker::{Stride, Walker};

/// Colliders are built this many metres ahead of the walker.
const WALKER_REACH: f64 = 6.0;

/// A model whose hierarchy can be read on another thread.
pub trait Baked: Send + Sync + 'static {
    fn baked(&self) -> &Model;
}

impl Baked for GpuModel {
    fn baked(&self) -> &Model {
        self.baked()
    }
}

/// rapier has a glam of its own.
fn to_rapier(vector: DVec3) -> Vector {
    vector.to_array().into()
}

fn from_rapier(vector: Vector) -> DVec3 {
    vector.to_array().into()
}

pub struct Physics {
    rapier: PhysicsWorld,
    cells: Cells,
    bodies: Bodies,
    /// Not the pool that bakes, where a collider could wait for a minute.
    jobs: Pool,
}

impl Physics {
    pub fn new() -> Result<Self> {
        let thread = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "clastic collision".into());
        let jobs = Pool::on(Arc::new(thread.build()?));
        Ok(Self { rapier: PhysicsWorld::new(), cells: Cells::default(), bodies: Bodies::default(), jobs })
    }

    /// Replaces all that stands still. Only the colliders that this changes are built again, and the old ones serve until then.
    pub fn set_solids<'a, M: Baked>(&mut self, solids: impl IntoIterator<Item = (&'a Arc<M>, Placement)>) {
        puffin::profile_function!();
        self.cells.set_solids(solids);
    }

    /// Lets `entity` fly and tumble, until it is despawned or caught. `spin` is in radians a second.
    pub fn throw(&mut self, entity: Entity, model: Arc<dyn Baked>, from: Placement, velocity: DVec3, spin: DVec3) {
        self.bodies.throw(&mut self.rapier, &self.jobs, entity, (model, from), [velocity, spin]);
    }

    /// Stops moving `entity`. Returns whether it had been thrown.
    pub fn catch(&mut self, entity: Entity) -> bool {
        self.bodies.remove(&mut self.rapier, entity)
    }

    /// Keeps colliders around the `walker`, if there is one, and what is in flight, and moves the latter. It never waits.
    pub fn update(&mut self, world: &mut World, walker: Option<DVec3>, seconds: f64) {
        puffin::profile_function!();
        let wanted =
            Vec::from_iter(walker.map(|eye| (eye, WALKER_REACH)).into_iter().chain(self.bodies.moving(&self.rapier)));
        self.cells.update(&mut self.rapier, &self.jobs, &wanted, seconds);
        self.bodies.update(&mut self.rapier, &self.cells, world, seconds);
    }

    /// The triangles in all colliders, and the things that have been thrown.
    pub fn counts(&self) -> (usize, usize) {
        (self.cells.triangles(), self.bodies.count())
    }
}
