//! What the passes from a visibility buffer to a picture read.

use glam::{Mat4, Vec2, Vec3};

use crate::{ClusterRef, CutState, Instance, Look, Mesh, Pick, Previous, Ptr, View};

crate::reflect::shared! {
    constants {
        /// Threads along a side of a workgroup in these passes. Smaller ones take longer to launch than to run.
        SCREEN_GROUP: u32 = 16;
        /// The most shadow views of the sun.
        MAX_CASCADES: u32 = 8;
        /// Each cascade fades into the next from this share of its reach on.
        CASCADE_FADE: f32 = 0.9;
        /// Pixels across a column or a row of the screen that has its own set of lights.
        LIGHT_STRIP: u32 = 32;
        /// Shells around the camera that each have their own set of lights.
        LIGHT_SHELLS: u32 = 128;
        /// Texels along a side of one map of the sky's light.
        SKY_SIDE: u32 = 64;
        /// Those maps lie side by side: this many for even steps of roughness, and then one for matte surfaces.
        SKY_ROUGHNESSES: u32 = 8;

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

        /// Khronos PBR Neutral.
        TONE_NEUTRAL: u32 = 0;
        /// A fit of the ACES film curve.
        TONE_ACES: u32 = 1;
        /// No curve: what is brighter than white is white.
        TONE_CLIP: u32 = 2;
    }

    /// The sun, and the sky that it makes.
    struct Daylight {
        /// A unit vector.
        to_sun: Vec3,
        /// Scales the sky and its light.
        sky: f32,
        /// What a white surface that faces the sun reflects.
        sun: Vec3,
        /// Indexes the bindless images: the maps of the sky's light.
        sky_maps: u32,
    }

    /// A point or spot light.
    struct Lamp {
        /// Relative to the camera.
        position: Vec3,
        /// It gives no light beyond this.
        range: f32,
        /// What a white surface that faces it reflects at a metre.
        color: Vec3,
        /// Indexes the lamps' shadow views, or is `NONE`.
        first_view: u32,
        /// Its axis, scaled so that the dot product with a direction, plus `cone_offset`, runs from 0 at its cone's
        /// outer edge to 1 at the inner.
        cone_axis: Vec3,
        /// 1 for a point light, whose axis is zero.
        cone_offset: f32,
        /// 1, or 6 for the faces of a cube: +X, −X, +Y, −Y, +Z, −Z.
        view_count: u32,
        /// Unused.
        padding: [u32; 3],
    }

    /// Shadow views of one size, which one run of the cut draws.
    struct ShadowMaps {
        /// The views.
        views: Ptr<View>,
        /// Their depth.
        depth: Ptr<f32>,
        /// The run's counters.
        state: Ptr<CutState>,
        /// For each cell of each view, the bits of the farthest depth that the camera looks up there.
        receivers: Ptr<u32>,
    }

    /// All that the passes know of one camera's frame, beside its view.
    struct Frame {
        /// The inverse of the camera's `screen_from_world`.
        world_from_screen: Mat4,
        /// Last frame's `screen_from_world` without its jitter, for points relative to this frame's eye.
        previous_from_world: Mat4,
        /// The product of those two, made in double precision.
        previous_from_screen: Mat4,
        /// The sun and the sky.
        daylight: Daylight,
        /// How far from the camera each cascade reaches.
        cascade_ends: [f32; MAX_CASCADES as usize],
        /// The sun's shadows.
        cascades: ShadowMaps,
        /// Those of point and spot lights.
        lamp_shadows: ShadowMaps,
        /// The lights that can reach what the camera sees. Those with shadows come first.
        lamps: Ptr<Lamp>,
        /// A bit for each of them: in each shell, then in each column, then in each row.
        lamp_sets: Ptr<u32>,
        /// The counters of the camera's cut, and its layers.
        state: Ptr<CutState>,
        /// Where instances were.
        previous: Ptr<Previous>,
        /// With ambient occlusion, each pixel's share of the sky: filtered, and then for all pixels again, raw.
        openness: Ptr<f32>,
        /// With `SHOW_OVERDRAW`, two words for each pixel, the second its count.
        overdraw: Ptr<u32>,
        /// Pixels to pick, in memory that the host reads.
        picks: Ptr<Pick>,
        /// The shell at a distance is its logarithm to base 2 times the first of these, plus the second.
        shell_from_distance: Vec2,
        /// The pixels by which this frame is moved.
        jitter: Vec2,
        /// Entries in `lamps`.
        lamp_count: u32,
        /// Of those, the ones with shadows.
        shadowed_lamp_count: u32,
        /// 0 without the sun's shadows.
        cascade_count: u32,
        /// The scene's count of frames.
        number: u32,
        /// How far ambient occlusion looks, in metres; 0 without it.
        occlusion_radius: f32,
        /// Turns its pattern, from 0 to 1.
        occlusion_phase: f32,
        /// Multiplies radiance before the tone curve.
        exposure: f32,
        /// A `TONE_` constant.
        tone_curve: u32,
        /// Indexes the bindless images: the light that this frame's samples see.
        radiance: u32,
        /// Likewise: motion vectors.
        motion: u32,
        /// Likewise: last frame's `resolved`, or `NONE`.
        history: u32,
        /// Likewise: the light after anti-aliasing. Without that pass it is `radiance`.
        resolved: u32,
        /// Likewise: the picture.
        picture: u32,
        /// Likewise: base colour, normal, emissive and depth.
        g_buffer: [u32; 4],
        /// A `SHOW_` constant.
        show: u32,
        /// Entries in `picks`.
        pick_count: u32,
        /// Unused.
        padding: [u32; 3],
    }

    /// The push constants of those passes.
    struct ShadePass {
        /// The camera.
        camera: Ptr<View>,
        /// The rest of its frame.
        frame: Ptr<Frame>,
        /// The instance table.
        instances: Ptr<Instance>,
        /// By slot, for instances that have one.
        looks: Ptr<Look>,
        /// The mesh table.
        meshes: Ptr<Mesh>,
        /// As in `UpdatePass`.
        finer_images: Ptr<u32>,
        /// What ids index.
        visible: Ptr<ClusterRef>,
        /// For each pixel, `!(cluster << 7 | triangle)` and then the bits of its depth, which is 0 where nothing is.
        visibility: Ptr<u32>,
    }
}
