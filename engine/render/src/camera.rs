//! What a host says about a camera.

use clastic_gpu::Capabilities;
use clastic_layout::*;
use glam::{DMat4, DVec3, Mat4, Quat, UVec2, Vec2};

use crate::error::Result;
use crate::{RenderError, Scene, Sun, shadows, view};

/// How a camera projects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// Sees without end.
    Perspective {
        /// The vertical field of view.
        fov_degrees: f32,
    },
    /// Parallel rays.
    Orthographic {
        /// Of the view, in metres.
        height: f32,
        /// How far it sees, in metres.
        far: f32,
    },
}

/// Which rasteriser draws.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Raster {
    /// Compute for small or clipped triangles and hardware for large ones, divided where a measurement on the device says.
    #[default]
    Auto,
    /// Mesh shaders for everything.
    Mesh,
    /// Vertex shaders for everything.
    Vertex,
    /// Compute shaders for everything.
    Compute,
    /// As [`Self::Auto`], divided at triangles of about this many pixels along an edge. From 1,024 up, it is
    /// [`Self::Compute`].
    Split(f32),
}

/// How much of a camera's frame Clastic makes. The host makes the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// Radiance, with lights and shadows, and from that the picture.
    #[default]
    Lit,
    /// A [`GBuffer`](crate::GBuffer), for the host's own lighting.
    GBuffer,
    /// Only the visibility buffer, for the host's own material shader; see [`GLSL`](crate::GLSL).
    Visibility,
}

/// What a picture shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum DebugView {
    /// The lit scene.
    #[default]
    Shaded = SHOW_SHADED,
    /// A colour for each cluster.
    Clusters = SHOW_CLUSTERS,
    /// A colour for each level.
    Lod = SHOW_LOD,
    /// A colour for each triangle.
    Triangles = SHOW_TRIANGLES,
    /// World-space normals.
    Normals = SHOW_NORMALS,
    /// Distance: from white to dark each time it grows fourfold.
    Depth = SHOW_DEPTH,
    /// Fragments to a pixel: blue for one, red for eight or more.
    Overdraw = SHOW_OVERDRAW,
    /// White where covered, black elsewhere.
    Mask = SHOW_MASK,
}

/// How light that may be of any brightness becomes a colour on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum ToneMap {
    /// Khronos PBR Neutral, which keeps base colours and takes highlights to white.
    #[default]
    Neutral = TONE_NEUTRAL,
    /// A fit of the ACES film curve, with more contrast.
    Aces = TONE_ACES,
    /// No curve: what is brighter than white is white.
    Clip = TONE_CLIP,
}

/// A camera. It looks along its own −Z, with Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Of its picture, in pixels.
    pub size: UVec2,
    /// How it projects.
    pub lens: Lens,
    /// Nothing nearer is drawn. In metres.
    pub near: f32,
    /// It shows meshes that are on any of these eight layers.
    pub layers: u8,
    /// The visual error allowed, in pixels. At 0 it draws the source triangles.
    pub pixel_error: f32,
    /// The geometric error allowed in shadow casters, both in its own pixels and in shadow texels.
    pub shadow_error: f32,
    /// Texels along a side of each shadow view of a point or spot light.
    pub light_shadow_size: u32,
    /// Which rasteriser draws.
    pub raster: Raster,
    /// Whether to skip what is outside the view or covers no pixel. Off only for tests.
    pub culling: bool,
    /// Whether to skip what is hidden, and casters that shade only what is. It does not change the picture.
    pub occlusion: bool,
    /// A hard cap on the clusters of each view. Where it binds, the cut is coarser.
    pub max_clusters: Option<u32>,
    /// Moves the picture by this many pixels, for anti-aliasing.
    pub jitter: Vec2,
    /// Keeps choosing clusters for the place where it was when this was set, so that the cut can be seen from elsewhere.
    pub freeze_cut: bool,
    /// How much of the frame is made.
    pub output: Output,
    /// What the picture shows. A debug view has a picture with any `output`.
    pub view: DebugView,
    /// Whether the sky fills the background. Its light stays either way.
    pub sky: bool,
    /// How far from a point its surroundings hide the sky, in metres. At 0 that pass is left out.
    pub ambient_occlusion: f32,
    /// Whether to write motion vectors even without `anti_aliasing`.
    pub motion_vectors: bool,
    /// Whether to jitter the frames and blend each with those before it.
    pub anti_aliasing: bool,
    /// In stops: each one more doubles the brightness.
    pub exposure: f32,
    /// With none, there is radiance but no picture.
    pub tone_map: Option<ToneMap>,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            size: UVec2::new(1920, 1080),
            lens: Lens::Perspective { fov_degrees: 60.0 },
            near: 0.01,
            layers: u8::MAX,
            pixel_error: 1.0,
            shadow_error: 0.5,
            raster: Raster::Auto,
            culling: true,
            occlusion: true,
            max_clusters: None,
            jitter: Vec2::ZERO,
            freeze_cut: false,
            output: Output::Lit,
            view: DebugView::Shaded,
            light_shadow_size: 512,
            sky: true,
            ambient_occlusion: 0.0,
            motion_vectors: false,
            anti_aliasing: false,
            exposure: 0.0,
            tone_map: Some(ToneMap::Neutral),
        }
    }
}

impl Camera {
    pub(crate) fn is_shaded(&self) -> bool {
        !self.is_debugged() && self.output == Output::Lit
    }

    pub(crate) fn is_debugged(&self) -> bool {
        self.view != DebugView::Shaded
    }

    pub(crate) fn has_ambient_occlusion(&self) -> bool {
        self.ambient_occlusion > 0.0 && (self.is_shaded() || self.output == Output::GBuffer)
    }

    /// Whether it skips what is hidden.
    pub(crate) fn occludes(&self) -> bool {
        self.occlusion && self.culling && !self.freeze_cut
    }

    pub(crate) fn is_anti_aliased(&self) -> bool {
        self.anti_aliasing && self.is_shaded()
    }

    pub(crate) fn has_motion(&self) -> bool {
        self.motion_vectors || self.is_anti_aliased()
    }
}

/// A camera at a place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shot {
    /// Its settings.
    pub camera: Camera,
    /// Where it is.
    pub eye: DVec3,
    /// Takes its own axes to the world's.
    pub rotation: Quat,
    /// Indexes the frame's targets.
    pub target: usize,
    /// Whether the frame's report should have a [`Capture`](crate::Capture) of it.
    pub capture: bool,
}

impl Shot {
    /// Its projection in `scene`'s next frame, jitter included: to Vulkan's clip space, with reversed depth.
    pub fn clip_from_view(&self, scene: &Scene) -> Mat4 {
        let upright = Self { rotation: Quat::IDENTITY, ..view::jittered(self, scene.next_frame()) };
        let clip_from_screen = DMat4::from_translation(glam::dvec3(-1.0, -1.0, 0.0))
            * DMat4::from_scale((2.0 / self.camera.size.as_dvec2()).extend(1.0));
        (clip_from_screen * view::screen_from_world(&upright)).as_mat4()
    }

    /// Without what may differ from frame to frame in a view that stands still.
    pub(crate) fn steady(&self) -> Self {
        Self { camera: Camera { jitter: Vec2::ZERO, ..self.camera }, capture: false, ..*self }
    }

    pub(crate) fn check(&self, sun: &Sun, device: &Capabilities) -> Result<()> {
        let camera = &self.camera;
        let max_side = view::max_side(device);
        if camera.size.min_element() == 0
            || camera.size.max_element() > max_side
            || ![sun.shadow_size, camera.light_shadow_size].iter().all(|side| (16..=max_side.min(8192)).contains(side))
        {
            return Err(RenderError::Invalid(format!(
                "pictures must be from 1 to {max_side} pixels on a side, and shadow maps from 16 to {}",
                max_side.min(8192)
            )));
        }
        if camera.raster == Raster::Mesh && device.mesh_groups.is_none() {
            return Err(RenderError::Invalid(format!(
                "mesh shaders (VK_EXT_mesh_shader) are not available on {}; choose another rasteriser",
                device.name
            )));
        }
        let lens = match camera.lens {
            Lens::Perspective { fov_degrees } => (0.01..=179.0).contains(&fov_degrees),
            Lens::Orthographic { height, far } => {
                height.is_normal() && height > 0.0 && far.is_finite() && far > camera.near
            }
        };
        let budgets = [camera.pixel_error, camera.shadow_error].iter().all(|error| (0.0..=1e6).contains(error));
        let rules = [
            (
                lens && camera.near.is_normal() && camera.near > 0.0,
                "the camera's field of view, height, near or far plane is out of range",
            ),
            (budgets, "pixel errors must be from 0 to a million"),
            (
                (1..=MAX_CASCADES).contains(&sun.cascades) && sun.cascades <= shadows::most_views(sun.shadow_size),
                "the sun takes from 1 to 8 cascades, with at most 2²⁸ texels together",
            ),
            (
                (0.0..=1e9).contains(&camera.ambient_occlusion) && (-40.0..=40.0).contains(&camera.exposure),
                "the reach of ambient occlusion must not be negative, and exposure must be within 40 stops",
            ),
            (
                !matches!(camera.raster, Raster::Split(pixels) if pixels.is_nan()),
                "the rasterisers' split must be a number",
            ),
            (camera.max_clusters != Some(0), "the cap on clusters must be at least 1"),
            (
                self.eye.is_finite() && self.rotation.is_finite() && camera.jitter.is_finite(),
                "the camera's place is not finite",
            ),
            (
                sun.direction.try_normalize().is_some() && (sun.color + sun.sky + sun.shadow_distance).is_finite(),
                "the sun's direction, light or reach is not valid",
            ),
        ];
        RenderError::unless(rules)
    }
}
