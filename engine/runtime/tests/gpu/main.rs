//! Frames on a real Vulkan device, under the validation layer, against plain CPU answers.

mod alpha;
mod content;
mod cut;
mod ecs;
mod host;
mod lights;
mod limits;
mod materials;
mod occlusion;
mod post;
mod queries;
mod raster;
mod rig;
mod shading;
mod shadows;
mod streaming;
