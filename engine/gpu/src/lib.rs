//! A thin owner of Vulkan objects over ash.
//!
//! Buffers are reached by address and images through one bindless set, so a pipeline needs only push constants. Every
//! object owns its handle, and dropping it defers destruction until the frames that may use it have finished.
#![allow(unsafe_code, reason = "this crate is the boundary to Vulkan")]

mod bindless;
mod buffer;
mod capabilities;
mod clock;
mod commands;
mod create;
mod depth;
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

pub use ash::{self, vk};
pub use bindless::sampler_index;
pub use buffer::{Buffer, Memory};
pub use capabilities::Capabilities;
pub use clock::HostClock;
pub use commands::Commands;
pub use create::DeviceOptions;
pub use depth::{DepthView, HostDepth};
pub use device::{Device, FrameId, HostDevice};
pub use error::GpuError;
pub use features::Features;
pub use image::{Image, ImageKind, Texels};
pub use instance::{Validation, ValidationLog};
pub use pipeline::Pipeline;
pub use queue::Queue;
pub use replay::Replay;
pub use swapchain::{Canvas, Overlay, Swapchain};
pub use timer::{Timer, Timestamps};
