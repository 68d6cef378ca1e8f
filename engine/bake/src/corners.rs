//! Finds the triangle corners that meet at each grid point, in parallel.

use clastic_import::SourceMesh;
use clastic_jobs::{Cancelled, Progress};
use rayon::prelude::*;

use crate::grid::{self, Grid};
use crate::spatial;

/// Corners in one job.
const SHARD_CORNERS: usize = 1 << 14;

/// Calls `visit` with lists of corners that together hold each once. An entry is a grid point's key and the corner's
/// place in the flattened triangles. A list is sorted, and has all the corners of each of its points.
pub(crate) fn for_each_shard(
    mesh: &SourceMesh,
    grid: &Grid,
    progress: &Progress,
    visit: impl Fn(&[(u64, u32)]) -> Result<(), Cancelled> + Sync,
) -> Result<(), Cancelled> {
    let vertices = mesh.triangles.as_flattened();
    let keys: Vec<u64> = mesh.positions.par_iter().with_min_len(1 << 13).map(|&p| grid::key(grid.snap(p).0)).collect();
    let key = |corner: u32| keys[vertices[corner as usize] as usize];
    // A shard is a set of cells, so that one job finds all the faces around a position, and their data is near.
    let shard_count = vertices.len().div_ceil(SHARD_CORNERS);
    let within_cell = grid::key(glam::IVec3::splat(1023));
    let shard = |corner| (grid::hash(key(corner) & !within_cell) >> 32) as usize % shard_count;
    spatial::bucket(vertices.len(), shard_count, shard, progress)?.into_par_iter().try_for_each(|corners| {
        let mut corners: Vec<(u64, u32)> = corners.into_iter().map(|corner| (key(corner), corner)).collect();
        corners.sort_unstable();
        visit(&corners)
    })
}
