use std::sync::Arc;

use ash::vk;

use crate::device::Garbage;
use crate::error::Result;
use crate::{Commands, Device, GpuError};

/// Commands that are recorded once and run in many frames, one frame at a time.
pub struct Replay {
    device: Arc<Device>,
    pool: vk::CommandPool,
    raw: vk::CommandBuffer,
}

impl Replay {
    /// Holds no commands yet.
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        // SAFETY: plain creation; the pool is owned before anything else can fail.
        unsafe {
            let pool = device
                .raw
                .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(device.family), None)?;
            let mut replay = Self { device: device.clone(), pool, raw: vk::CommandBuffer::null() };
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).level(vk::CommandBufferLevel::SECONDARY);
            replay.raw = device.raw.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            Ok(replay)
        }
    }

    /// Runs the commands as part of `frame`. If there is a `record`, it replaces them first.
    ///
    /// # Safety
    /// The last frame that ran them has finished. Without `record`, the last recording succeeded, and every object that
    /// it used is still alive.
    pub unsafe fn run<E: From<GpuError>>(
        &mut self,
        frame: &mut Commands,
        record: Option<impl FnOnce(&mut Commands) -> std::result::Result<(), E>>,
    ) -> std::result::Result<(), E> {
        let (device, inherited) = (&self.device.raw, vk::CommandBufferInheritanceInfo::default());
        // SAFETY: as promised.
        unsafe {
            if let Some(record) = record {
                let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inherited);
                device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()).map_err(GpuError::from)?;
                device.begin_command_buffer(self.raw, &begin).map_err(GpuError::from)?;
                record(&mut Commands { raw: self.raw, bound: Default::default(), ..*frame })?;
                device.end_command_buffer(self.raw).map_err(GpuError::from)?;
            }
            device.cmd_execute_commands(frame.raw, &[self.raw]);
        }
        frame.bound = Default::default();
        Ok(())
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        self.device.retire(Garbage::Commands(self.pool));
    }
}
