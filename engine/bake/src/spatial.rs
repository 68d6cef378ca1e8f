//! Divides things by where they are.

use clastic_jobs::{Cancelled, Progress};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;

/// Something with a place.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub center: Vec3,
    pub id: u32,
}

/// Moves the `count` items that are lowest along the longest axis to the front, and returns that axis.
/// No coordinate may be negative.
pub(crate) fn bisect(items: &mut [Item], count: usize) -> usize {
    // A few dozen items show the shape well enough.
    let sample = items.iter().step_by(items.len().div_ceil(64)).map(|item| Vec3A::from(item.center));
    let (low, high) = sample.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), p| (low.min(p), high.max(p)));
    let axis = (high - low).max_position();
    // Floats that are not negative order as their bits do.
    match axis {
        0 => items.select_nth_unstable_by_key(count, |item| item.center.x.to_bits()),
        1 => items.select_nth_unstable_by_key(count, |item| item.center.y.to_bits()),
        _ => items.select_nth_unstable_by_key(count, |item| item.center.z.to_bits()),
    };
    axis
}

/// Reorders `items` so that each run of `run` of them is compact.
pub(crate) fn order(items: &mut [Item], run: usize) {
    if items.len() > run {
        let count = items.len().div_ceil(run) / 2 * run;
        bisect(items, count);
        let (low, high) = items.split_at_mut(count);
        order(low, run);
        order(high, run);
    }
}

/// The numbers below `count` by `bucket_of`, each bucket in ascending order.
pub(crate) fn bucket(
    count: usize,
    buckets: usize,
    bucket_of: impl Fn(u32) -> usize + Sync,
    progress: &Progress,
) -> Result<Vec<Vec<u32>>, Cancelled> {
    // Chunks grow with the number of buckets, so that the table of their runs stays smaller than the input.
    let chunk = (16 * buckets).max(1 << 13);
    let sort_chunk = |index: usize| {
        progress.check()?;
        let ids = (index * chunk) as u32..((index + 1) * chunk).min(count) as u32;
        let homes: Vec<u32> = ids.clone().map(|id| bucket_of(id) as u32).collect();
        let mut ends = vec![0u32; buckets + 1];
        homes.iter().for_each(|&home| ends[home as usize + 1] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
        let mut sorted = vec![0; homes.len()];
        for (id, home) in ids.zip(homes) {
            sorted[ends[home as usize + 1] as usize] = id;
            ends[home as usize + 1] += 1;
        }
        Ok((sorted, ends))
    };
    let chunks: Vec<_> = (0..count.div_ceil(chunk)).into_par_iter().map(sort_chunk).collect::<Result<_, _>>()?;
    let gather = |bucket: usize| {
        chunks
            .iter()
            .map(|(ids, ends)| &ids[ends[bucket] as usize..ends[bucket + 1] as usize])
            .collect::<Vec<_>>()
            .concat()
    };
    Ok((0..buckets).into_par_iter().map(gather).collect())
}

/// Divides the numbers below `count` into compact regions of between half of `size` and about `size`, neighbours in the
/// list being neighbours in space. The planes come from a sample, so no step is serial over all of them.
pub(crate) fn regions(
    count: usize,
    size: usize,
    center: impl Fn(u32) -> Vec3 + Sync,
    progress: &Progress,
) -> Result<Vec<Vec<u32>>, Cancelled> {
    puffin::profile_function!();
    const SAMPLES_PER_REGION: usize = 64;
    /// Fills the subtree at `node` of a complete binary tree whose root is node 1.
    fn choose_planes(sample: &mut [Item], node: usize, planes: &mut [(usize, f32)]) {
        if node < planes.len() {
            let half = sample.len() / 2;
            let axis = bisect(sample, half);
            planes[node] = (axis, sample[half].center[axis]);
            let (low, high) = sample.split_at_mut(half);
            choose_planes(low, 2 * node, planes);
            choose_planes(high, 2 * node + 1, planes);
        }
    }

    let regions = count.div_ceil(size).next_power_of_two();
    if regions == 1 {
        return Ok(vec![(0..count as u32).collect()]);
    }
    // Hashed picks, because a fixed stride would resonate with the rows of a grid mesh.
    let pick = |index: usize| ((crate::grid::hash(index as u64) >> 32) % count as u64) as u32;
    let picks = (0..regions * SAMPLES_PER_REGION).into_par_iter().with_min_len(1 << 10).map(pick);
    let mut sample: Vec<Item> = picks.map(|id| Item { center: center(id), id }).collect();
    let mut planes = vec![(0, 0.0); regions];
    choose_planes(&mut sample, 1, &mut planes);
    let region_of = |id| {
        let (center, mut node) = (center(id).to_array(), 1);
        while let Some(&(axis, at)) = planes.get(node) {
            node = 2 * node + usize::from(center[axis] >= at);
        }
        node - regions
    };
    bucket(count, regions, region_of, progress)
}
