//! What stays on the GPU from frame to frame: meshes and instances.

use glam::{IVec3, UVec2, Vec2, Vec3, Vec4};

use crate::{ClusterHeader, Material, PageSlot, Ptr};

crate::reflect::shared! {
    constants {
        /// An index that stands for nothing.
        NONE: u32 = u32::MAX;
        /// Instance slots that share one bounding box.
        CHUNK_SIZE: u32 = 64;
        /// The side of a cell of world space, in metres. An offset within one is exact to two micrometres.
        CELL_SIZE: f32 = 64.0;
        /// Bits in each coordinate of a cell, which is stored plus half its range.
        CELL_BITS: u32 = 21;

        /// The bits of an instance's flags that index the mesh table.
        INSTANCE_MESH: u32 = (1 << 20) - 1;
        /// Instance flag: it is drawn into shadow views.
        INSTANCE_CASTS_SHADOW: u32 = 1 << 20;
        /// Instance flag: its transform reverses winding.
        INSTANCE_MIRRORED: u32 = 1 << 21;
        /// Instance flag: its slot has a `Look`.
        INSTANCE_HAS_LOOK: u32 = 1 << 22;
        /// Where the eight layer bits start in an instance's flags. With none set, the slot shows nothing.
        INSTANCE_LAYER_SHIFT: u32 = 24;

        /// Marks a BVH child as a group.
        BVH_GROUP: u32 = 1 << 16;
        /// Stands for the error of a root, since shaders need not honour infinities.
        ROOT_ERROR: f32 = 1e38;
    }

    /// A group, as the cut needs it.
    struct Group {
        /// Centre and radius, on the grid.
        sphere: Vec4,
        /// Geometric and visual.
        errors: Vec2,
        /// Indexes the mesh's pages in the low 24 bits; the group's level lies above.
        page: u32,
        /// Bytes from the start of the page to its first cluster header.
        offset: u32,
    }

    /// A group, or a node over several.
    struct BvhChild {
        /// Centre and radius, on the grid.
        sphere: Vec4,
        /// The low corner of the box around the clusters below.
        low: Vec3,
        /// For a node, its first child; for a group, its index.
        first: u32,
        /// The high corner.
        high: Vec3,
        /// A node's children; or a group's clusters plus `BVH_GROUP`.
        count: u32,
        /// The largest of the groups below: geometric and visual.
        errors: Vec2,
        /// The smallest of the groups that made their clusters.
        source_errors: Vec2,
    }

    /// One entry of the mesh table.
    struct Mesh {
        /// All its groups, finest first.
        groups: Ptr<Group>,
        /// Its BVH, with the root first.
        children: Ptr<BvhChild>,
        /// Where its pages start in the page table.
        first_page: u32,
        /// Its pages from this one on hold the roots, and are always resident.
        first_root_page: u32,
        /// Its model's materials.
        materials: Ptr<Material>,
        /// The low corner of the box around every level.
        low: Vec3,
        /// The number of groups.
        group_count: u32,
        /// The high corner.
        high: Vec3,
        /// From this group on, each stands for the whole mesh and was made from the group before.
        tail: u32,
        /// The BVH child of that group. Those of the others follow.
        tail_child: u32,
        /// Grid point zero, in its own space.
        origin: Vec3,
        /// The spacing of its grid there.
        step: f32,
        /// A bit for each attribute plane.
        planes: u32,
        /// Octahedral coordinates run from minus this to plus this.
        normal_scale: f32,
        /// The spacing of UVs.
        uv_step: f32,
    }

    /// A mesh at a place in the world.
    struct Instance {
        /// The columns of the matrix that takes grid steps to metres.
        linear: [Vec3; 3],
        /// Grid point zero, in metres from the middle of `cell`.
        offset: Vec3,
        /// Three fields of `CELL_BITS`.
        cell: UVec2,
        /// `INSTANCE_` bits.
        flags: u32,
        /// The largest stretch of `linear`.
        scale: f32,
    }

    /// New contents for an instance slot. The GPU works out the stretch and the mirroring.
    struct InstanceUpdate {
        /// As in `Instance`.
        linear: [Vec3; 3],
        /// As in `Instance`.
        offset: Vec3,
        /// As in `Instance`.
        cell: UVec2,
        /// As in `Instance`.
        flags: u32,
        /// Indexes the instance table.
        slot: u32,
    }

    /// How an instance's surface differs from its mesh's.
    struct Look {
        /// Multiplies the base colour and the opacity.
        tint: Vec4,
        /// Replaces every material, unless it is null.
        material: Ptr<Material>,
        /// `CLASS_` bits that all its clusters have in the low half, and the host's tag above.
        class_tag: u32,
        /// Indexes the instance table.
        slot: u32,
    }

    /// Where an instance was before its latest change.
    struct Previous {
        /// As in `Instance`.
        linear: [Vec3; 3],
        /// As in `Instance`.
        offset: Vec3,
        /// As in `Instance`.
        cell: UVec2,
        /// The number of the frame that changed it.
        frame: u32,
        /// Unused.
        padding: u32,
    }

    /// The bounds of `CHUNK_SIZE` instance slots.
    struct Chunk {
        /// What `low` and `high` are relative to.
        cell: IVec3,
        /// The flags of its instances, or-ed together.
        flags: u32,
        /// The low corner, in metres.
        low: Vec3,
        /// Whether an instance changed since the bounds were found.
        stale: u32,
        /// The high corner.
        high: Vec3,
        /// Unused.
        padding: u32,
    }

    /// The push constants of the passes that change the scene.
    struct UpdatePass {
        /// This frame's changes: of `InstanceUpdate`, `Look` or `PageUpdate`.
        updates: u64,
        /// The instance table.
        instances: Ptr<Instance>,
        /// By slot, once any instance has had a look.
        looks: Ptr<Look>,
        /// By slot, once any camera has asked for motion vectors; otherwise null.
        previous: Ptr<Previous>,
        /// The page table.
        pages: Ptr<PageSlot>,
        /// By bindless index, the image that has more of the same texture's levels, or 0.
        finer_images: Ptr<u32>,
        /// The bounds of the instances.
        chunks: Ptr<Chunk>,
        /// The mesh table.
        meshes: Ptr<Mesh>,
        /// Entries in `updates`.
        update_count: u32,
        /// Entries in `chunks`.
        chunk_count: u32,
        /// Counts the scene's frames from 1.
        frame: u32,
        /// Unused.
        padding: u32,
    }

    /// A cluster of an instance in a view. The visibility buffer indexes a list of these.
    struct ClusterRef {
        /// The instance slot in the low 24 bits, and the view above.
        instance_view: u32,
        /// `group << 7 | index`. With the slot it names the cluster in every frame, so it breaks ties in depth.
        key: u32,
        /// Where it lies in its page.
        header: Ptr<ClusterHeader>,
    }
}
