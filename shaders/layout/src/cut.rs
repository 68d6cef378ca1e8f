//! What culling, the cut and the rasterisers share within a frame.

use glam::{IVec3, Mat4, UVec2, Vec3};

use crate::{CLUSTER_SIZE, Chunk, ClusterRef, Instance, Look, Mesh, PageSlot, Ptr};

crate::reflect::shared! {
    constants {
        /// Workgroups along x in a launch. More go along y, so no device limit is reached.
        LAUNCH_ROW: u32 = 256;
        /// The most rows that every device allows.
        MAX_LAUNCH_ROWS: u32 = 65535;

        /// Draws what last frame's depth pyramid does not hide.
        PHASE_EARLY: u32 = 0;
        /// Draws what the early phase wrongly took for hidden.
        PHASE_LATE: u32 = 1;

        /// Steps down a mesh's BVH, the clusters included.
        MAX_ROUNDS: u32 = 8;
        /// A thread of a rasteriser takes up to this many positions and triangles, and so finds its cluster only once.
        TURNS: u32 = 4;
        /// Threads in a workgroup of a compute rasteriser.
        COMPUTE_THREADS: u32 = CLUSTER_SIZE;
        /// Threads in a workgroup of the hardware's.
        HARDWARE_THREADS: u32 = CLUSTER_SIZE / TURNS;
        /// Bin `n` holds clusters that a team of `2 << n` threads draws, so that small ones share a workgroup.
        SMALL_BINS: u32 = 7;
        /// These follow. In their bin `n`, `4 << 2 * n` workgroups share each cluster.
        TILED_BINS: u32 = 4;
        /// These come last. They are as the small ones, but their teams are never larger than a cluster needs.
        HARDWARE_BINS: u32 = 5;
        /// The number of bins.
        BIN_COUNT: u32 = SMALL_BINS + TILED_BINS + HARDWARE_BINS;
        /// Compute draws a large cluster in square tiles with this side.
        TILE_PIXELS: i32 = 64;

        /// Clusters that the rasterisers draw without looking at a material.
        KIND_OPAQUE: u32 = 0;
        /// Clusters whose fragments must pass an alpha test.
        KIND_MASKED: u32 = 1;
        /// Clusters whose fragments are kept as layers, and blended in order.
        KIND_BLENDED: u32 = 2;
        /// Each kind has its own bins and launches in each phase. Such a set is a batch: `phase * KIND_COUNT + kind`.
        KIND_COUNT: u32 = 3;
        /// The number of batches.
        BATCH_COUNT: u32 = 2 * KIND_COUNT;

        /// By phase: chunks whose instances are to be tested.
        QUEUE_CHUNKS: u32 = 0;
        /// By phase, then by round: BVH children to open.
        QUEUE_ITEMS: u32 = QUEUE_CHUNKS + 2;
        /// Clusters that the early phase took for hidden.
        QUEUE_DEFERRED: u32 = QUEUE_ITEMS + 2 * MAX_ROUNDS;
        /// The clusters to draw: one queue for both phases, and one for a redo.
        QUEUE_VISIBLE: u32 = QUEUE_DEFERRED + 1;
        /// By batch, then by bin: indices of the clusters to draw.
        QUEUE_BINS: u32 = QUEUE_VISIBLE + 2;
        /// The number of queues.
        QUEUE_COUNT: u32 = QUEUE_BINS + BATCH_COUNT * BIN_COUNT;

        /// By batch: the rasterisers of small clusters and of tiles, then the hardware. The launches before these have their queue's number.
        LAUNCH_RASTER: u32 = QUEUE_VISIBLE;
        /// Both steps of a redo, which starts again with a cut that fits if a list was full.
        LAUNCH_REDO: u32 = LAUNCH_RASTER + 3 * BATCH_COUNT;
        /// The number of launches.
        LAUNCH_COUNT: u32 = LAUNCH_REDO + 1;

        /// Thresholds that a redo chooses from. Each is √2 times the one before, and the last leaves only roots.
        REDO_STEPS: u32 = 48;
        /// Where the view's own threshold is below this, a redo's steps start from this.
        REDO_LOWEST: f32 = 1.0 / 64.0;

        /// The hardware's viewport reaches this many pixels beyond the image, so that it clips no edge that it shares with
        /// compute.
        GUARD_BAND: u32 = 1024;
        /// Pixels along a side of the depth pyramid's coarsest texel.
        PYRAMID_TILE: u32 = 64;
        /// A shadow view's map of receivers has one cell for `1 << RECEIVER_SHIFT` texels each way.
        RECEIVER_SHIFT: u32 = 3;

        /// View flag: cull what is outside the view or covers no pixel centre.
        VIEW_CULLS: u32 = 1;
        /// View flag: last frame left a depth pyramid.
        VIEW_HAS_HISTORY: u32 = 2;
        /// View flag: a shadow view. It draws casters, from both sides, by geometric error.
        VIEW_SHADOW: u32 = 4;
        /// View flag: a shadow view whose pyramid holds the farthest point that the camera will look up in each place.
        VIEW_HAS_RECEIVERS: u32 = 8;
        /// View flag: blended clusters become layers. Without it they are masked.
        VIEW_BLENDS: u32 = 16;
        /// View flag: `history_from_world` is a frozen view, and what lies outside that is culled too.
        VIEW_FROZEN: u32 = 32;

        /// A fragment raises a word of depth.
        WRITE_DEPTH: u32 = 0;
        /// A fragment at the stored depth writes its id. With `WRITE_DEPTH` before it, no 64-bit atomic is needed.
        WRITE_IDS: u32 = 1;
        /// A fragment adds one to a word.
        WRITE_COUNT: u32 = 2;
        /// A fragment that is not behind the stored depth joins its pixel's list of layers.
        WRITE_LAYERS: u32 = 3;
    }

    /// A camera or a shadow view. World space here has the camera at its origin.
    struct View {
        /// Gives `x` and `y` in pixels and reversed depth, all times `w`.
        screen_from_world: Mat4,
        /// The same for the picture that the depth pyramid is from.
        history_from_world: Mat4,
        /// The camera's cell.
        origin_cell: IVec3,
        /// It shows instances with any of these bits in their flags.
        layers: u32,
        /// The camera's place in its cell.
        origin_offset: Vec3,
        /// `VIEW_` bits.
        flags: u32,
        /// In pixels.
        size: UVec2,
        /// The metres that a pixel of error allows at a metre from the camera.
        pixel_per_distance: f32,
        /// The metres that it allows at most.
        pixel_limit: f32,
        /// Anything nearer counts as this far away.
        near: f32,
        /// The error allowed, in pixels.
        threshold: f32,
        /// Clusters whose triangles have shorter edges than this, in pixels, are drawn in compute. From [`GUARD_BAND`]
        /// up, all are.
        compute_below: f32,
        /// The index of its first pixel in the target.
        first_pixel: u32,
        /// The spacing of the positions that the hardware resolves, in 256ths of a pixel.
        subpixel: f32,
        /// The side of the hardware's viewport: a power of two, which keeps snapped positions exact.
        viewport: f32,
        /// Words from one pixel's depth to the next: 2 in a visibility buffer, where the id comes first.
        pixel_words: u32,
        /// The index of its depth pyramid's first texel.
        first_pyramid_texel: u32,
        /// Where a point or spot light is.
        lamp: Vec3,
        /// The metres that a texel spans at a metre from `lamp`; 0 in other views.
        texel_per_distance: f32,
        /// The metres that a texel of a shadow view spans at least.
        texel: f32,
        /// How many texels from its receiver a lookup can land. The GPU finds this along with the receivers.
        receiver_margin: u32,
        /// Where errors are seen from: the origin, unless the cut is frozen.
        cut_eye: Vec3,
        /// Unused.
        padding: [u32; 3],
    }

    /// A fragment of a blended surface.
    struct Layer {
        /// The bits of its depth.
        depth: u32,
        /// `cluster << 7 | triangle`.
        id: u32,
        /// One more than the index of the pixel's next layer, or 0.
        next: u32,
    }

    /// The counter of a list that threads append to.
    struct Queue {
        /// Entries asked for, which may be more than fit.
        count: u32,
        /// Entries that fit.
        capacity: u32,
        /// A workgroup takes `2^shift` entries.
        shift: i32,
        /// The launch that grows with it, or `NONE`.
        launch: u32,
    }

    /// The arguments of an indirect dispatch or draw.
    struct Launch {
        /// Workgroups along x, y and z; or vertices, instances and two zeros.
        arguments: [u32; 4],
        /// Workgroups needed.
        groups: u32,
        /// For a draw without mesh shaders, the vertices that stand for a workgroup; otherwise 0.
        group_vertices: u32,
        /// Unused.
        padding: UVec2,
    }

    /// The counters of one run of the cut. The host resets them, and reads them back when the frame has finished.
    struct CutState {
        /// Indexed by `LAUNCH_` constants.
        launches: [Launch; LAUNCH_COUNT as usize],
        /// Indexed by `QUEUE_` constants.
        queues: [Queue; QUEUE_COUNT as usize],
        /// For each threshold of a redo, the clusters that its cut has.
        redo_counts: [u32; REDO_STEPS as usize],
        /// The lowest of those thresholds that fits.
        redo_step: u32,
        /// The workgroups that a redo starts.
        redo_groups: u32,
        /// Triangles sent to the rasterisers: in both phases, and in a redo.
        triangles: [u32; 2],
        /// For each pixel, one more than the index of its first layer, or 0.
        first_layers: Ptr<u32>,
        /// Lists of them, in no order.
        layers: Ptr<Layer>,
        /// Layers asked for, which may be more than fit.
        layer_count: u32,
        /// Layers that fit.
        layer_capacity: u32,
        /// The list of `QUEUE_DEFERRED`.
        deferred: Ptr<ClusterRef>,
        /// As in `UpdatePass`.
        finer_images: Ptr<u32>,
        /// The bits of the largest error, in pixels, of a cluster that was drawn for want of a page; or 0.
        missing_error: u32,
        /// Unused.
        padding: u32,
    }

    /// Instances of a chunk that are to be tested against a view.
    struct ChunkItem {
        /// Indexes the chunks.
        chunk: u32,
        /// Indexes the views.
        view: u32,
        /// A bit for each instance.
        mask: UVec2,
    }

    /// A BVH child that is to be opened.
    struct Item {
        /// As in `ClusterRef`.
        instance_view: u32,
        /// Indexes the mesh's BVH.
        child: u32,
    }

    /// The push constants of every pass of the cut and of the rasterisers.
    struct CutPass {
        /// The views that are drawn together.
        views: Ptr<View>,
        /// The counters.
        state: Ptr<CutState>,
        /// The instance table.
        instances: Ptr<Instance>,
        /// By slot, for instances that have one.
        looks: Ptr<Look>,
        /// The bounds of the instances.
        chunks: Ptr<Chunk>,
        /// The mesh table.
        meshes: Ptr<Mesh>,
        /// A list for each phase, each with room for every chunk in every view.
        chunk_items: Ptr<ChunkItem>,
        /// Three lists of `item_capacity`: for even rounds, for odd rounds, and for the late phase's first.
        items: Ptr<Item>,
        /// The page table.
        pages: Ptr<PageSlot>,
        /// The list of `QUEUE_VISIBLE`.
        visible: Ptr<ClusterRef>,
        /// For each kind in use, `BIN_COUNT` lists of `cluster_capacity`. The late phase fills them from the end.
        bins: Ptr<u32>,
        /// What fragments write to.
        target: Ptr<u32>,
        /// The farthest depth in each 2 × 2 pixels, then in each 4 × 4, up to `PYRAMID_TILE`.
        pyramid: Ptr<f32>,
        /// Entries in `chunks`.
        chunk_count: u32,
        /// Entries in `views`.
        view_count: u32,
        /// The room in each list of `items`.
        item_capacity: u32,
        /// The room in `visible`.
        cluster_capacity: u32,
        /// A `PHASE_` constant.
        phase: u32,
        /// The round of a traversal, a rasteriser's `WRITE_` constant, or what another shader says it is.
        step: u32,
    }
}
