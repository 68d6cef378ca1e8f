//! A thin owner of Vulkan objects over ash.
//!
//! Buffers are reached by address and images through one bindless set, so a pipeline needs only push constants. Every
//! object owns its handle, and dropping it defers destruction until the frames that may use it have finished.
#![allow(unsafe_code, reason = "this crate is the boundary to Vulkan")]

mod bindless;
mod buffer;
mod clock;
mod commands;
mod device;
mod error;
mod features;
mod image;
mod instance;
mod pipeline;
mod queue;
mod replay;
mod swapchain;
mod timer;

pub use ash::vk;
pub use bindless::sampler_index;
pub use buffer::{Buffer, Memory};
pub use clock::HostClock;
pub use commands::Commands;
pub use device::{Device, DeviceOptions, FrameId};
pub use error::GpuError;
pub use features::Capabilities;
pub use image::{Image, ImageKind, Texels};
pub use instance::{Validation, ValidationLog};
pub use pipeline::Pipeline;
pub use queue::Queue;
pub use replay::Replay;
pub use swapchain::Swapchain;
pub use timer::{Timer, Timestamps};
