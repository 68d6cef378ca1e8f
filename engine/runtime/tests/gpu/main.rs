//! Frames on a real Vulkan device, under the validation layer, against plain CPU answers.

mod cut;
mod ecs;
mod limits;
mod occlusion;
mod raster;
mod rig;
mod shading;
