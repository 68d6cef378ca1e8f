//! A cluster as it lies in a resident page.

use glam::UVec3;

crate::reflect::shared! {
    constants {
        /// The most triangles, and the most distinct positions, in a cluster.
        CLUSTER_SIZE: u32 = 128;
        /// The most children of a node in a mesh's BVH.
        NODE_WIDTH: u32 = 32;
        /// The `source_group` of a leaf.
        NO_GROUP: u32 = u32::MAX;

        /// Class bit: both faces are drawn.
        CLASS_DOUBLE_SIDED: u32 = 1;
        /// Class bit: alpha cuts holes.
        CLASS_MASKED: u32 = 2;
        /// Class bit: alpha blends.
        CLASS_BLENDED: u32 = 4;

        /// Attribute plane: the octahedral normal.
        PLANE_NORMAL: u32 = 0;
        /// Attribute plane: the first UV set.
        PLANE_UV0: u32 = 1;
        /// Attribute plane: the second UV set.
        PLANE_UV1: u32 = 2;
        /// Attribute plane: red and green in sRGB, 0 to 255.
        PLANE_RED_GREEN: u32 = 3;
        /// Attribute plane: blue in sRGB and linear alpha, 0 to 255.
        PLANE_BLUE_ALPHA: u32 = 4;
        /// Attribute plane: the octahedral tangent, with `y` doubled and its low bit set where UVs are mirrored.
        PLANE_TANGENT: u32 = 5;
        /// The number of attribute planes.
        PLANE_COUNT: u32 = 6;
    }

    /// The fixed part of a cluster. A page's headers lie side by side, and their data follows.
    ///
    /// Data is a sequence of little-endian bit fields in sections that each start on a word:
    ///
    /// 1. Positions: `x`, `y`, `z` above `low`, each as wide as its `extent`.
    /// 2. Triangles: three indices of positions, each as wide as the highest. The rasterisers need no more.
    /// 3. Triangles again, as indices of vertices; the same section as 2 if there are as many vertices as positions.
    /// 4. A word per material range: its end in the low half, its material in the high half.
    /// 5. For each plane of the mesh, a word per component (`minimum << 5 | width`), then the vertices' values.
    struct ClusterHeader {
        /// The low corner of the bounds, on the mesh's grid.
        low: UVec3,
        /// From the low byte up: triangles, positions, material ranges, class.
        counts: u32,
        /// The size of the bounds.
        extent: UVec3,
        /// The group whose simplification made this cluster, or `NO_GROUP`.
        source_group: u32,
        /// Words from this header to its positions.
        positions: u32,
        /// Words from this header to its triangles as positions.
        triangles: u32,
        /// Words from this header to its triangles as vertices.
        vertex_triangles: u32,
        /// Combinations of a position with attributes.
        vertex_count: u32,
    }
}
