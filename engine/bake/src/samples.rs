//! Chooses the source points that a group carries on to the next level.
//!
//! Each new triangle keeps the farthest on either side, and each new point the one nearest to it, which marks a tip.
//! Coarser levels will be farthest from those, and a fixed number for each triangle keeps the work of all levels in
//! proportion to the mesh. Near the root that would be too few, and a thin bridge could vanish unseen; so every cell of a
//! grid also keeps one.

use clastic_geometry::CLUSTER_SIZE;
use glam::{Vec3, Vec3A};

use crate::grid;
use crate::nearest::{Hit, Shape};
use crate::split::Outline;
use crate::surface::area_normal;

const SIZE: usize = CLUSTER_SIZE as usize;

/// The sample that holds a place, and the score that won it.
#[derive(Clone, Copy)]
struct Slot {
    score: f32,
    sample: u32,
}

const EMPTY: Slot = Slot { score: -1.0, sample: 0 };

struct ClusterSlots {
    by_position: [Slot; SIZE],
    by_triangle: [[Slot; 2]; SIZE],
    offered: Vec<Vec3>,
}

pub(crate) struct Samples(Vec<ClusterSlots>);

impl Samples {
    pub fn new(outlines: &[Outline]) -> Self {
        let empty = |_| ClusterSlots {
            by_position: [EMPTY; SIZE],
            by_triangle: [[EMPTY; 2]; SIZE],
            offered: Vec::with_capacity(4 * SIZE),
        };
        Self(outlines.iter().map(empty).collect())
    }

    /// `hit` is where `sample` lies on `shape`, the new clusters.
    #[inline(always)]
    pub fn offer(&mut self, shape: &Shape, sample: Vec3A, hit: &Hit) {
        let (slots, (positions, corners)) = (&mut self.0[hit.patch as usize], shape.corners(hit.patch, hit.triangle));
        let index = slots.offered.len() as u32;
        slots.offered.push(sample.into());
        let enter = |slot: &mut Slot, score: f32| {
            *slot = std::hint::select_unpredictable(score > slot.score, Slot { score, sample: index }, *slot)
        };

        let weights = hit.weights();
        let corner = usize::from(weights.y > weights.x);
        let corner = std::hint::select_unpredictable(weights.z > weights.x.max(weights.y), 2, corner);
        enter(&mut slots.by_position[positions[corner] % SIZE], weights.max_element());
        let side = usize::from(area_normal(corners).dot(sample - corners[0]) < 0.0);
        enter(&mut slots.by_triangle[hit.triangle as usize % SIZE][side], hit.distance_squared);
    }

    /// By cluster. `cell` is the grid's spacing.
    pub fn choose(self, cell: f32) -> Vec<Vec<Vec3>> {
        // The cells seen lately. Forgetting one only keeps a sample more.
        let mut seen = vec![u64::MAX; 1 << 12];
        let choose = |ClusterSlots { by_position, by_triangle, mut offered }| {
            let first_in_cell = |sample: &Vec3| {
                let key = grid::key((sample * cell.recip()).as_ivec3());
                std::mem::replace(&mut seen[(grid::hash(key) >> 52) as usize], key) != key
            };
            let mut wins: Vec<bool> = offered.iter().map(first_in_cell).chain([false]).collect();
            for slot in by_position.iter().chain(by_triangle.as_flattened()) {
                wins[slot.sample as usize] |= slot.score >= 0.0;
            }
            let mut kept = 0;
            for index in 0..offered.len() {
                offered[kept] = offered[index];
                kept += usize::from(wins[index]);
            }
            offered[..kept].to_vec()
        };
        self.0.into_iter().map(choose).collect()
    }
}
