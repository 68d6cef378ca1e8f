//! Virtual geometry for Vulkan: give it a mesh of any density, and it draws only the detail that the screen can show.
//!
//! You own the [`hecs::World`]. Spawn entities with a [`Mesh`] and a [`Transform`], one with a [`Camera`] and one with a
//! [`Sun`]. Each frame the [`Engine`] reads what changed and records its passes into a command buffer; a [`Runner`]
//! wraps that with a device and a queue.
//!
//! ```no_run
//! use clastic::glam::dvec3;
//! use clastic::{Camera, Config, Mesh, Runner, Source, Sun, Transform, hecs};
//!
//! let mut runner = Runner::headless(&Default::default(), Config::default())?;
//! let model = runner.engine.load(Source::file("boulder.glb")).wait()?;
//!
//! let mut world = hecs::World::new();
//! world.spawn((Mesh::new(&model), Transform::default()));
//! world.spawn((Sun::default(),));
//! let eye = Transform::looking_at(dvec3(0.0, 1.0, 3.0), dvec3(0.0, 0.0, 0.0));
//! let camera = world.spawn((Camera::default(), eye));
//!
//! let picture = runner.capture(&mut world, camera)?;
//! assert_eq!(picture.pixels.len(), 1920 * 1080);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baker;
mod components;
#[cfg(feature = "bake")]
mod content;
mod engine;
mod instances;
mod loading;
mod morton;
mod query;
mod runner;
mod split_cache;
#[cfg(feature = "bake")]
mod stand_in;
mod tracked;
mod watch;

pub use baker::{Baker, Source};
pub use clastic_geometry::Ray;
pub use clastic_gpu::{
    Commands, Device, DeviceOptions, Features, FrameId, HostDepth, HostDevice, Validation, ValidationLog,
};
pub use clastic_render::{
    Budgets, Camera, CameraStats, Capture, CapturedView, Cone, DebugView, DepthImage, FrameReport, GBuffer, GLSL,
    GpuMaterial, GpuModel, GpuTimes, Lens, Light, Output, Raster, RenderError, ShadowMap, ShadowMaps, SharedDepth,
    StreamProblem, StreamStats, Sun, ToneMap, save_png,
};
pub use components::{Mesh, Parent, Placement, Showing, Transform};
#[cfg(feature = "bake")]
pub use content::Content;
pub use engine::{Config, Engine};
pub use loading::{LoadCause, LoadError, Loading};
pub use query::{Hit, Pick, cast_ray};
pub use runner::{CpuTimes, Runner};
pub use tracked::{Tracked, Watched};
#[cfg(feature = "bake")]
pub use {clastic_bake as bake, clastic_import as import, clastic_mods as mods};
pub use {clastic_geometry as geometry, clastic_gpu as gpu, clastic_jobs as jobs};
pub use {clastic_gpu::ash, glam, hecs, puffin};

/// The manual's examples compile.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../../README.md"), include_str!("../../../docs/embedding.md"), include_str!("../../../docs/rendering.md"), include_str!("../../../docs/baking.md"), include_str!("../../../docs/modding.md"))]
struct Manual;
