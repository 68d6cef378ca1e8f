//! The GPU's part of a frame: culling, the cut, three rasterisers, shadows and shading.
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
mod lists;
mod model;
mod passes;
mod pipelines;
mod plan;
mod raster;
mod report;
mod scene;
mod shade;
mod target;
mod view;

pub use calibrate::Calibration;
pub use camera::{Camera, DebugView, Lens, Raster, Shot, Sun};
pub use capture::{Capture, CapturedView, DrawnCluster};
pub use clastic_layout::InstanceUpdate;
pub use error::RenderError;
pub use frame::Renderer;
pub use model::GpuModel;
pub use report::{CameraStats, FrameReport, GpuTimes};
pub use scene::{MeshIndex, Scene, Slot, Visibility};
pub use target::Target;
