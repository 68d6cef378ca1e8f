//! Where the models stand that no scene places: in rows that fan out in front of the start.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, Quat, Vec3};

use crate::{AssetId, Instance, Start};

/// From the start to the first row, in metres.
const FIRST_ROW: f64 = 4.5;
const SPACING: f64 = 2.5;
/// A model whose longest side is outside this range, in metres, is scaled into it.
const SIZES: [f64; 2] = [1.0, 2.0];

/// Each model's spot. A model keeps its spot while others come and go.
#[derive(Default)]
pub(crate) struct Gallery(BTreeMap<AssetId, u32>);

impl Gallery {
    /// Gives newcomers the best spots that are free, and returns each model's point at height 0.
    pub fn arrange(&mut self, models: &BTreeSet<AssetId>, start: &Start) -> Vec<(AssetId, DVec3)> {
        self.0.retain(|id, _| models.contains(id));
        let taken: BTreeSet<u32> = self.0.values().copied().collect();
        let newcomers: Vec<AssetId> = models.iter().filter(|id| !self.0.contains_key(id)).cloned().collect();
        self.0.extend(newcomers.into_iter().zip((0..).filter(|spot| !taken.contains(spot))));

        let point = |spot: u32| {
            // Row r has 2r + 3 spots, which fill from the middle outwards.
            let row = (spot + 1).isqrt() - 1;
            let seat = spot + 1 - (row + 1).pow(2);
            let side = f64::from(seat.div_ceil(2)) * if seat.is_multiple_of(2) { -1.0 } else { 1.0 };
            // Every other row is shifted, so that it shows between those in front.
            let across = side + f64::from(row % 2) / 2.0;
            let ahead = forward(start);
            start.eye.with_y(0.0)
                + ahead * (FIRST_ROW + f64::from(row) * SPACING)
                + ahead.cross(DVec3::Y) * across * SPACING
        };
        self.0.iter().map(|(id, &spot)| (id.clone(), point(spot))).collect()
    }
}

fn forward(start: &Start) -> DVec3 {
    (start.target - start.eye).with_y(0.0).normalize_or(DVec3::NEG_Z)
}

/// Stands a model with these bounds on `point`, facing the start.
pub(crate) fn exhibit([low, high]: [DVec3; 2], point: DVec3, start: &Start) -> Instance {
    let size = (high - low).max_element().max(1e-20);
    let scale = size.clamp(SIZES[0], SIZES[1]) / size;
    let back = -forward(start);
    let rotation = Quat::from_rotation_y(back.x.atan2(back.z) as f32);
    let translation = point - rotation.as_dquat() * low.midpoint(high).with_y(low.y) * f64::from(scale as f32);
    Instance { translation, rotation, scale: Vec3::splat(scale as f32), tint: Vec3::ONE, casts_shadow: true }
}
