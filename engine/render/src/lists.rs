//! The lists that the cut fills. They grow when a finished frame shows that they came near to full.

use std::sync::Arc;

use clastic_gpu::{Buffer, Device, Memory};
use clastic_layout::*;

use crate::Scene;
use crate::error::Result;
use crate::plan::Staged;

/// The layers that there is room for from the start, on average over a picture.
const LAYERS_PER_PIXEL: u32 = 4;
/// Sixteen for each pixel of a 4K picture, in 1.5 GiB.
const MOST_LAYERS: u32 = 1 << 27;

/// As many as ids and launches can number.
const MOST_ENTRIES: u32 = 1 << 23;

/// The most clusters that one draw with mesh shaders is sure to take.
pub(crate) fn mesh_limit(device: &Device) -> u32 {
    device.capabilities().mesh_groups.map_or(MOST_ENTRIES, |groups| (groups - 2 * LAUNCH_ROW).min(MOST_ENTRIES))
}

/// Entries in each list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capacities {
    pub chunks: u32,
    pub items: u32,
    pub deferred: u32,
    pub clusters: u32,
    /// Of clusters: each has its own bins.
    pub kinds: u32,
    /// Fragments of blended surfaces.
    pub layers: u32,
    /// The most entries that a frame really had for a list of the cut, with no margin.
    proven: u32,
}

impl Capacities {
    /// Enough for a full screen of pixel-sized triangles several times over.
    pub const INITIAL: Self =
        Self { chunks: 1 << 8, items: 1 << 17, deferred: 1 << 16, clusters: 1 << 17, kinds: 1, layers: 0, proven: 0 };

    /// Raises each capacity to what these shots need, whatever earlier frames asked for.
    pub fn allow_for(&mut self, scene: &Scene, shots: &[Staged]) {
        let kinds = [CLASS_MASKED, CLASS_BLENDED].iter().rposition(|&class| scene.has_class(class));
        self.kinds = self.kinds.max(kinds.map_or(1, |last| last as u32 + 2));
        for staged in shots {
            let [cascades, lamps, hosts] = [1, 2, 3].map(|run| staged.views(run).len() as u32);
            self.chunks = self.chunks.max(scene.tables().chunk_count * cascades.max(lamps).max(hosts).max(1));
            // The roots of every instance. Few instances are in range of a lamp, so its views are not counted.
            let roots = scene.clusters().roots * u64::from(cascades.max(hosts).max(1));
            self.clusters = self.clusters.max(roots.try_into().unwrap_or(u32::MAX));
            if scene.has_class(CLASS_BLENDED) {
                self.layers = self.layers.max(LAYERS_PER_PIXEL * staged.shot.camera.size.element_product());
            }
        }
    }

    /// Raises each capacity to what a run of the cut, which ended in `state`, should have had.
    /// `cluster_cap` is the user's own cap, beyond which there is no point in growing.
    pub fn learn(&mut self, state: &CutState, cluster_cap: u32) {
        let wanted = |first: u32, count: u32| {
            let queues = state.queues[first as usize..][..count as usize].iter();
            // A full list starves those after it, so their counts are too low to go by; it takes a larger step.
            queues
                .map(|queue| {
                    queue.count.saturating_add(if queue.count > queue.capacity { queue.count } else { queue.count / 4 })
                })
                .max()
                .unwrap_or(0)
        };
        self.items = self.items.max(wanted(QUEUE_ITEMS, 2 * MAX_ROUNDS));
        self.deferred = self.deferred.max(wanted(QUEUE_DEFERRED, 1));
        self.clusters = self.clusters.max(wanted(QUEUE_VISIBLE, 1).min(cluster_cap));
        let counts = state.queues[QUEUE_ITEMS as usize..QUEUE_VISIBLE as usize].iter().map(|queue| queue.count);
        self.proven =
            counts.fold(self.proven, u32::max).max(state.queues[QUEUE_VISIBLE as usize].count.min(cluster_cap));
        self.layers = self.layers.max(state.layer_count.saturating_add(state.layer_count / 2));
    }

    /// A scene with no more clusters than this cannot fill any list.
    pub fn least(self) -> u32 {
        // A BVH has fewer than twice as many children as its mesh has clusters.
        (self.items / 2).min(self.deferred).min(self.clusters)
    }

    /// In steps coarse enough that a slow rise causes few allocations. Lists stay within [`mesh_limit`] until a frame has
    /// needed more, since mesh shaders then give way to vertex shaders.
    pub fn rounded(self, mesh_limit: u32) -> Self {
        let outgrown = self.proven > mesh_limit;
        let limit = if outgrown { MOST_ENTRIES } else { mesh_limit };
        let round = |count: u32| count.min(limit).next_power_of_two().min(limit);
        Self {
            proven: if outgrown { u32::MAX } else { 0 },
            chunks: self.chunks.next_power_of_two(),
            items: round(self.items),
            deferred: round(self.deferred),
            clusters: round(self.clusters),
            kinds: self.kinds,
            layers: self.layers.min(MOST_LAYERS).next_power_of_two(),
        }
    }
}

/// Shared by all cameras and their shadow views, which are drawn one after another.
pub(crate) struct Lists {
    pub capacities: Capacities,
    /// The camera's, which shading reads, and that of its shadow views.
    pub visible: [Buffer; 2],
    pub layers: Buffer,
    chunk_items: Buffer,
    items: Buffer,
    deferred: Buffer,
    bins: Buffer,
}

impl Lists {
    pub fn new(device: &Arc<Device>, capacities: Capacities) -> Result<Self> {
        let list = |name, count: u32, entry_bytes: usize| {
            Buffer::new(device, name, u64::from(count) * entry_bytes as u64, Memory::Device)
        };
        let visible = || list("a list of clusters", capacities.clusters, size_of::<ClusterRef>());
        Ok(Self {
            capacities,
            visible: [visible()?, visible()?],
            layers: list("the layers of blended surfaces", capacities.layers, size_of::<Layer>())?,
            chunk_items: list("the lists of chunks", capacities.chunks, 2 * size_of::<ChunkItem>())?,
            items: list("the lists of BVH nodes", capacities.items, 3 * size_of::<Item>())?,
            deferred: list("the list of hidden clusters", capacities.deferred, size_of::<ClusterRef>())?,
            bins: list(
                "the rasterisers' bins",
                capacities.clusters * capacities.kinds,
                size_of::<[u32; BIN_COUNT as usize]>(),
            )?,
        })
    }

    /// Push constants with the lists filled in, but for that of clusters.
    pub fn pass(&self) -> CutPass {
        CutPass {
            chunk_items: Ptr::new(self.chunk_items.address()),
            items: Ptr::new(self.items.address()),
            bins: Ptr::new(self.bins.address()),
            item_capacity: self.capacities.items,
            cluster_capacity: self.capacities.clusters,
            ..CutPass::default()
        }
    }

    /// Empty counters for a run that may draw `cluster_cap` clusters.
    pub fn empty_state(&self, cluster_cap: u32, mesh_shaders: bool, redo_groups: u32) -> CutState {
        let mut state = CutState { redo_groups, deferred: Ptr::new(self.deferred.address()), ..CutState::default() };
        state.launches.fill(Launch { arguments: [0, 0, 1, 0], ..Launch::default() });
        state.launches[LAUNCH_REDO as usize].arguments = [0, 1, 1, 0];
        let mut set = |index: u32, capacity, shift, launch| {
            state.queues[index as usize] = Queue { count: 0, capacity, shift, launch };
        };
        (QUEUE_CHUNKS..QUEUE_ITEMS).for_each(|queue| set(queue, self.capacities.chunks, 0, queue));
        (QUEUE_ITEMS..QUEUE_DEFERRED).for_each(|queue| set(queue, self.capacities.items, 2, queue));
        set(QUEUE_DEFERRED, self.capacities.deferred, 6, QUEUE_DEFERRED);
        (QUEUE_VISIBLE..QUEUE_BINS).for_each(|queue| set(queue, self.capacities.clusters.min(cluster_cap), 0, NONE));
        let teams = |threads: u32, bin: u32| (threads / (2 << bin)).ilog2() as i32;
        for batch in 0..BATCH_COUNT {
            let bins = (0..SMALL_BINS).map(|bin| (0, teams(COMPUTE_THREADS, bin)));
            let bins = bins.chain((0..TILED_BINS as i32).map(|bin| (1, -2 - 2 * bin)));
            let bins = bins.chain((0..HARDWARE_BINS).map(|bin| (2, teams(HARDWARE_THREADS, bin))));
            for ((rasteriser, shift), queue) in bins.zip(QUEUE_BINS + batch * BIN_COUNT..) {
                set(queue, self.capacities.clusters, shift, LAUNCH_RASTER + 3 * batch + rasteriser);
            }
        }
        for batch in (0..BATCH_COUNT).filter(|_| !mesh_shaders) {
            let draw = Launch { arguments: [0, 1, 0, 0], group_vertices: 3 * CLUSTER_SIZE, ..Launch::default() };
            state.launches[(LAUNCH_RASTER + 3 * batch + 2) as usize] = draw;
        }
        state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_of_clusters_passes_the_mesh_limit_only_for_a_frame_that_needs_it() {
        const LIMIT: u32 = 4_193_792;
        let after = |count: u32| {
            let (mut wanted, mut state) = (Capacities::INITIAL, CutState::default());
            state.queues[QUEUE_VISIBLE as usize] = Queue { count, capacity: 1 << 21, ..Queue::default() };
            wanted.learn(&state, u32::MAX);
            assert_eq!(wanted.rounded(LIMIT).rounded(LIMIT), wanted.rounded(LIMIT));
            wanted.rounded(LIMIT).clusters
        };
        assert_eq!([2_400_000, LIMIT, LIMIT + 1].map(after), [LIMIT, LIMIT, 1 << 23]);
    }
}
