//! The GPU's part of a frame: streaming, culling, the cut, three rasterisers, shadows, shading and the passes after it.
//!
//! Everything here only records commands. [`Renderer::record`] in `frame.rs` is the frame from top to bottom; a
//! [`Scene`] holds the instances that it draws, and each camera draws into its own [`Target`].

mod calibrate;
mod camera;
mod capture;
mod cascades;
mod cut;
mod error;
mod frame;
mod host;
mod lamps;
mod lane;
mod light;
mod lists;
mod look;
mod material;
mod model;
mod passes;
mod pick;
mod pipelines;
mod plan;
mod raster;
mod report;
mod scene;
mod shade;
mod shadows;
mod shared;
mod stream;
mod table;
mod target;
mod view;

pub use calibrate::Calibration;
pub use camera::{Camera, DebugView, Lens, Output, Raster, Shot, ToneMap};
pub use capture::{Capture, CapturedView, DrawnCluster, save_png};
pub use clastic_layout::InstanceUpdate;
pub use clastic_shaders::GLSL;
pub use error::RenderError;
pub use frame::Renderer;
pub use host::{DepthImage, ShadowMap, ShadowMaps, SharedDepth};
pub use light::{Cone, Light, Lights, PlacedLight, Sun};
pub use look::Look;
pub use material::GpuMaterial;
pub use model::GpuModel;
pub use pick::{Picked, PickedSurface};
pub use report::{CameraStats, FrameReport, GpuTimes};
pub use scene::{MeshIndex, Scene, Slot, Visibility};
pub use stream::{Budgets, StreamProblem, StreamStats, Streamer};
pub use target::{GBuffer, Target};
