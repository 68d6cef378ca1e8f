//! Thrown things: rigid bodies, each the convex hull of a coarse cut.

use std::sync::Arc;
use std::time::Duration;

use clastic::geometry::Detail;
use clastic::glam::{DQuat, DVec3};
use clastic::hecs::{Entity, World};
use clastic::jobs::{Job, Pool, Priority};
use clastic::{Placement, Transform};
use rapier3d_f64::dynamics::{RigidBodyBuilder, RigidBodyHandle};
use rapier3d_f64::geometry::{ColliderBuilder, SharedShape};
use rapier3d_f64::math::{Pose, Rotation};
use rapier3d_f64::pipeline::PhysicsWorld;

use super::cells::Cells;
use super::{Baked, from_rapier, to_rapier};

/// One more, and the oldest goes.
pub const MOST: usize = 64;
/// Few enough to leave facets, without which a rock would roll like a ball.
const HULL_TRIANGLES: u64 = 128;
/// What has fallen this many metres has left the world.
const DEEPEST_FALL: f64 = 500.0;
/// Colliders are asked for where a body will be after this many seconds.
const LOOK_AHEAD: f64 = 0.4;
/// A larger body meets only what is within this many metres of its middle, which bounds the colliders that it needs.
const LARGEST_REACH: f64 = 16.0;

struct Body {
    entity: Entity,
    handle: RigidBodyHandle,
    /// The body waits, without a collider, until this is done.
    hull: Option<Job<Option<SharedShape>>>,
    /// How far around its middle it needs colliders.
    reach: f64,
    lowest: f64,
    /// Before the last step.
    earlier: Pose,
    /// Whether it was asleep when it last had colliders around it. If so, it keeps none for itself.
    is_resting: bool,
}

#[derive(Default)]
pub struct Bodies {
    /// The oldest first.
    bodies: Vec<Body>,
    /// Time that has passed since the last step.
    behind_seconds: f64,
}

fn hull(model: &dyn Baked, scale: DVec3) -> Option<SharedShape> {
    let ([low, high], mesh) = (model.baked().bounds(), model.baked().collision_mesh(Detail::Triangles(HULL_TRIANGLES)));
    let (center, core) = (low.midpoint(high) * scale, ((high - low) * scale).length() / 100.0);
    // A small core gives volume to a model that is flat.
    let core = DVec3::AXES.into_iter().flat_map(|axis| [center + axis * core, center - axis * core]);
    let points = mesh.ok()?.positions.into_iter().map(|point| point * scale).chain(core);
    SharedShape::convex_hull(&points.map(to_rapier).collect::<Vec<_>>())
}

impl Bodies {
    pub fn count(&self) -> usize {
        self.bodies.len()
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.bodies.iter().any(|body| body.hull.is_some())
    }

    pub fn throw(
        &mut self,
        rapier: &mut PhysicsWorld,
        jobs: &Pool,
        entity: Entity,
        (model, from): (Arc<dyn Baked>, Placement),
        [velocity, spin]: [DVec3; 2],
    ) {
        let rotation = Rotation::from_array(from.rotation.as_dquat().normalize().to_array());
        let pose = Pose::from_parts(to_rapier(from.translation), rotation);
        let body = RigidBodyBuilder::dynamic().pose(pose).linvel(to_rapier(velocity)).angvel(to_rapier(spin));
        // The damping stands in for the soil that gives way, and lets a rock come to rest on a slope.
        let handle = rapier.insert_body(body.linear_damping(0.1).angular_damping(1.0).enabled(false));
        let job = jobs.spawn("hull", Priority { urgency: 1, size: 0 }, move |_| hull(&*model, from.scale.as_dvec3()));
        let lowest = from.translation.y - DEEPEST_FALL;
        self.bodies.push(Body {
            entity,
            handle,
            hull: Some(job),
            reach: 0.0,
            lowest,
            earlier: pose,
            is_resting: false,
        });
    }

    pub fn remove(&mut self, rapier: &mut PhysicsWorld, entity: Entity) -> bool {
        let body = self.bodies.extract_if(.., |body| body.entity == entity).next();
        body.and_then(|body| rapier.remove_body(body.handle)).is_some()
    }

    /// The points that need colliders, each with its reach.
    pub fn moving<'a>(&'a self, rapier: &'a PhysicsWorld) -> impl Iterator<Item = (DVec3, f64)> + 'a {
        self.bodies.iter().filter(|body| !body.is_resting).flat_map(|body| {
            let rigid = &rapier.bodies[body.handle];
            let after = |seconds: f64| (from_rapier(rigid.center_of_mass() + rigid.linvel() * seconds), body.reach);
            [0.0, LOOK_AHEAD / 2.0, LOOK_AHEAD].map(after)
        })
    }

    /// Steps at a fixed rate, and places the entities between the last two steps.
    pub fn update(&mut self, rapier: &mut PhysicsWorld, cells: &Cells, world: &mut World, seconds: f64) {
        let mut excess = self.bodies.len().saturating_sub(MOST);
        self.bodies.retain_mut(|body| {
            let has_fallen = rapier.bodies[body.handle].translation().y < body.lowest;
            let stays = excess == 0 && !has_fallen && world.contains(body.entity) && body.receive_hull(rapier);
            if !stays {
                excess = excess.saturating_sub(1);
                rapier.remove_body(body.handle);
                // The game may have been first.
                let _ = world.despawn(body.entity);
            }
            stays
        });

        let step_seconds = rapier.integration_parameters.dt;
        self.behind_seconds += seconds;
        while self.behind_seconds >= step_seconds {
            self.behind_seconds -= step_seconds;
            for body in &mut self.bodies {
                let rigid = &mut rapier.bodies[body.handle];
                body.earlier = *rigid.position();
                rigid.set_enabled(body.hull.is_none() && cells.cover(from_rapier(rigid.center_of_mass()), body.reach));
            }
            rapier.step();
            for body in &mut self.bodies {
                let rigid = &rapier.bodies[body.handle];
                body.is_resting = if rigid.is_enabled() { rigid.is_sleeping() } else { body.is_resting };
            }
        }

        let share = self.behind_seconds / step_seconds;
        for Body { entity, handle, earlier, .. } in &self.bodies {
            let Ok(transform) = world.query_one_mut::<&mut Transform>(*entity) else { continue };
            let pose = rapier.bodies[*handle].position();
            let translation = from_rapier(earlier.translation + (pose.translation - earlier.translation) * share);
            let rotation = DQuat::from_array(earlier.rotation.slerp(pose.rotation, share).to_array()).as_quat();
            // Writing one that lies still would send it to the GPU in every frame.
            if translation != transform.translation || !rotation.abs_diff_eq(transform.rotation, 1e-6) {
                (transform.translation, transform.rotation) = (translation, rotation);
            }
        }
    }
}

impl Body {
    /// Returns `false` if it will never have one.
    fn receive_hull(&mut self, rapier: &mut PhysicsWorld) -> bool {
        let Some(result) = self.hull.as_ref().and_then(|job| job.poll(Duration::ZERO)) else { return true };
        let Ok(Some(hull)) = result else { return false };
        // With a margin for one step's flight.
        (self.hull, self.reach) = (None, (hull.compute_local_bounding_sphere().radius + 1.0).min(LARGEST_REACH));
        rapier.insert_collider(ColliderBuilder::new(hull).friction(0.9).restitution(0.35), Some(self.handle));
        true
    }
}
