//! Submits frames, for a program that has no Vulkan of its own.

use std::sync::Arc;

use ash::vk;

use crate::error::Result;
use crate::{Commands, Device, FrameId, GpuError, Image, Overlay, Swapchain};

const FRAMES_IN_FLIGHT: usize = 2;

#[derive(Default)]
struct Slot {
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    acquired: vk::Semaphore,
    /// What the fence will signal.
    pending: Option<FrameId>,
}

/// Command buffers and fences for two frames in flight. A device has one.
pub struct Queue {
    device: Arc<Device>,
    /// The oldest first.
    slots: [Slot; FRAMES_IN_FLIGHT],
}

impl Queue {
    /// The most frames that are being recorded or run at once.
    pub const FRAMES_IN_FLIGHT: usize = FRAMES_IN_FLIGHT;

    /// Creates the command buffers.
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        device.check_owned()?;
        let mut queue = Self { device: device.clone(), slots: Default::default() };
        for slot in &mut queue.slots {
            let pool = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::TRANSIENT);
            // SAFETY: plain creation; `Drop` ignores handles that are still null.
            unsafe {
                slot.pool = device.raw.create_command_pool(&pool.queue_family_index(device.family), None)?;
                let info = vk::CommandBufferAllocateInfo::default().command_pool(slot.pool).command_buffer_count(1);
                slot.commands = device.raw.allocate_command_buffers(&info)?[0];
                slot.fence = device.raw.create_fence(&vk::FenceCreateInfo::default(), None)?;
                slot.acquired = device.raw.create_semaphore(&vk::SemaphoreCreateInfo::default(), None)?;
            }
        }
        Ok(queue)
    }

    fn wait_for(&mut self, slot: usize) -> Result<()> {
        let Slot { fence, pending, .. } = &mut self.slots[slot];
        if let Some(frame) = pending.take() {
            // SAFETY: the fence was submitted with this frame, and covers all submitted before it.
            unsafe {
                self.device.raw.wait_for_fences(&[*fence], true, u64::MAX)?;
                self.device.raw.reset_fences(&[*fence])?;
                self.device.frame_finished(frame);
            }
        }
        Ok(())
    }

    /// Blocks until another frame may be recorded.
    pub fn wait_for_room(&mut self) -> Result<()> {
        self.wait_for(0)?;
        // The sooner a frame is known to have finished, the sooner its requests for pages are heard.
        for slot in 1..FRAMES_IN_FLIGHT {
            let Slot { fence, pending, .. } = self.slots[slot];
            // SAFETY: a query of our own fence.
            if pending.is_some() && unsafe { self.device.raw.get_fence_status(fence) }? {
                self.wait_for(slot)?;
            }
        }
        Ok(())
    }

    /// Blocks until every frame has finished.
    pub fn wait_for_all(&mut self) -> Result<()> {
        (0..FRAMES_IN_FLIGHT).try_for_each(|slot| self.wait_for(slot))
    }

    /// Records a frame and submits it. With a `window`, the picture that `record` returns is shown in it.
    ///
    /// What `record` wrote before it failed is submitted too, because it may hold uploads that are not repeated.
    pub fn submit<'a, E: From<GpuError>>(
        &mut self,
        window: Option<&mut Swapchain>,
        record: impl FnOnce(&mut Commands) -> std::result::Result<Option<&'a Image>, E>,
    ) -> std::result::Result<(), E> {
        self.submit_with_overlay(window, None, record)
    }

    /// As [`Self::submit`], and `overlay` draws over the picture, or over black if there is none. It is not called while the
    /// window has no image, as when it is minimised.
    pub fn submit_with_overlay<'a, E: From<GpuError>>(
        &mut self,
        window: Option<&mut Swapchain>,
        overlay: Option<Overlay>,
        record: impl FnOnce(&mut Commands) -> std::result::Result<Option<&'a Image>, E>,
    ) -> std::result::Result<(), E> {
        self.wait_for_room()?;
        self.slots.rotate_left(1);
        let (device, slot) = (&self.device, &mut self.slots[FRAMES_IN_FLIGHT - 1]);
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the slot's last frame has finished, and this one is submitted below, in order.
        let mut commands = unsafe {
            device.raw.reset_command_pool(slot.pool, vk::CommandPoolResetFlags::empty()).map_err(GpuError::from)?;
            device.raw.begin_command_buffer(slot.commands, &begin).map_err(GpuError::from)?;
            Commands::new(device, slot.commands)
        };
        let picture = record(&mut commands);
        let shown = match (window, &picture) {
            (Some(window), &Ok(picture)) => window
                .draw(&mut commands, picture, overlay, slot.acquired)
                .map(|image| image.map(|image| (window, image))),
            _ => Ok(None),
        };

        let ready = shown.as_ref().ok().and_then(Option::as_ref).map(|(window, image)| window.ready(*image));
        let semaphore =
            |raw| vk::SemaphoreSubmitInfo::default().semaphore(raw).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
        let (waits, signals) = (ready.map(|_| semaphore(slot.acquired)), ready.map(semaphore));
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(slot.commands)];
        let info = vk::SubmitInfo2::default()
            .command_buffer_infos(&buffers)
            .wait_semaphore_infos(waits.as_slice())
            .signal_semaphore_infos(signals.as_slice());
        // SAFETY: the lock gives sole access to the queue, and the fence is reset.
        unsafe {
            device.raw.end_command_buffer(slot.commands).map_err(GpuError::from)?;
            device.raw.queue_submit2(*device.queue.lock(), &[info], slot.fence).map_err(GpuError::from)?;
        }
        slot.pending = Some(commands.frame());
        if let Some((window, image)) = shown? {
            window.present(image)?;
        }
        picture.map(drop)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A lost device cannot be waited for, and its objects are destroyed all the same.
        let _ = self.wait_for_all();
        for slot in &self.slots {
            // SAFETY: no frame is in flight.
            unsafe {
                self.device.raw.destroy_semaphore(slot.acquired, None);
                self.device.raw.destroy_fence(slot.fence, None);
                self.device.raw.destroy_command_pool(slot.pool, None);
            }
        }
    }
}
