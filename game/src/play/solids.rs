//! Tells the physics what stands in the world, when that may have changed.

use std::time::{Duration, Instant};

use clastic::hecs::Or;
use clastic::mods::AssetId;
use clastic::{Mesh, Transform};

use crate::physics::Physics;
use crate::stage::{Stage, Subject};

/// A census visits every entity, so while content keeps arriving there is at most one in this time.
const INTERVAL: Duration = Duration::from_millis(500);

/// Marks an entity that is held or thrown, and so is no obstacle.
pub struct Loose;

#[derive(Default)]
pub struct Census {
    /// `None` if one is due.
    last: Option<Instant>,
    /// Whether the content has been at work since then.
    is_stale: bool,
}

impl Census {
    /// Call this when something is picked up or put down.
    pub fn demand(&mut self) {
        self.last = None;
    }

    pub fn update(&mut self, stage: &mut Stage, has_news: bool, physics: &mut Physics) {
        let is_busy = stage.content().is_some_and(|content| !content.is_settled());
        self.is_stale |= has_news || is_busy;
        if self.last.is_none_or(|last| self.is_stale && (!is_busy || last.elapsed() > INTERVAL)) {
            // The content's stand-ins are neither assets nor the subject.
            let solids = stage.world.query_mut::<(&Mesh, &Transform)>().with::<Or<&AssetId, &Subject>>();
            physics.set_solids(solids.without::<&Loose>().into_iter().map(|(mesh, placed)| (&mesh.model, **placed)));
            (self.last, self.is_stale) = (Some(Instant::now()), is_busy);
        }
    }
}
