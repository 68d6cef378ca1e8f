//! What shading reads.

use glam::{Mat4, Vec3};

use crate::{ClusterRef, Instance, Mesh, Ptr, View};

crate::reflect::shared! {
    constants {
        /// Shadow views of the sun.
        CASCADE_COUNT: u32 = 4;

        /// The lit picture.
        SHOW_SHADED: u32 = 0;
        /// A colour for each cluster.
        SHOW_CLUSTERS: u32 = 1;
        /// A colour for each level.
        SHOW_LOD: u32 = 2;
        /// A colour for each triangle.
        SHOW_TRIANGLES: u32 = 3;
        /// World-space normals.
        SHOW_NORMALS: u32 = 4;
        /// Distance, in bands of grey.
        SHOW_DEPTH: u32 = 5;
        /// Fragments to a pixel.
        SHOW_OVERDRAW: u32 = 6;
        /// White where covered.
        SHOW_MASK: u32 = 7;
    }

    /// The light of a frame.
    struct Lighting {
        /// The inverse of the camera's `screen_from_world`.
        world_from_screen: Mat4,
        /// A unit vector.
        to_sun: Vec3,
        /// `CASCADE_COUNT`, or 0 without shadows.
        cascade_count: u32,
        /// What a white surface that faces the sun reflects.
        sun: Vec3,
        /// Scales the sky and its light.
        sky: f32,
        /// How far from the camera each cascade reaches.
        cascade_ends: [f32; CASCADE_COUNT as usize],
    }

    /// The push constants of the shading pass.
    struct ShadePass {
        /// The camera.
        camera: Ptr<View>,
        /// The shadow views.
        cascades: Ptr<View>,
        /// The light.
        lighting: Ptr<Lighting>,
        /// The instance table.
        instances: Ptr<Instance>,
        /// The mesh table.
        meshes: Ptr<Mesh>,
        /// What ids in the visibility buffer index.
        visible: Ptr<ClusterRef>,
        /// For each pixel, `!(cluster << 7 | triangle)` and then the bits of its depth, which is 0 where nothing is.
        visibility: Ptr<u32>,
        /// The depth of every cascade.
        shadow_depth: Ptr<f32>,
        /// With `SHOW_OVERDRAW`, two words for each pixel, the second its count.
        overdraw: Ptr<u32>,
        /// The counters of the shadow views' cut.
        shadow_state: Ptr<crate::CutState>,
        /// Indexes the bindless storage images.
        picture: u32,
        /// A `SHOW_` constant.
        show: u32,
    }
}
