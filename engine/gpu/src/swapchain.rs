//! Shows pictures in a window.

use std::mem::replace;
use std::sync::Arc;

use ash::{khr, vk};
#[cfg(feature = "window")]
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use crate::error::Result;
use crate::image::{WHOLE, level};
use crate::{Commands, Device, GpuError, Image, ImageKind};

const COLOR_SPACE: vk::ColorSpaceKHR = vk::ColorSpaceKHR::SRGB_NONLINEAR;

/// A window's image, with the frame's picture on it, for an [`Overlay`] to draw over.
#[derive(Clone, Copy, Debug)]
pub struct Canvas {
    /// The frame's command buffer, inside a dynamic rendering pass that must be left open. The pass has the image as its only
    /// attachment, in [`Swapchain::format`]. Bind your own pipeline, viewport and scissor.
    pub commands: vk::CommandBuffer,
    /// The image's size: the window's, whatever the picture's.
    pub extent: vk::Extent2D,
}

/// Records draws over a window's image. What they use must last until [`Queue::FRAMES_IN_FLIGHT`](crate::Queue) more frames
/// have begun, or the queue is idle.
pub type Overlay<'a> = &'a mut dyn FnMut(Canvas);

/// One of a swapchain's images.
#[derive(Clone, Copy, Default)]
struct Target {
    image: vk::Image,
    view: vk::ImageView,
    /// Says that it is ready to show.
    ready: vk::Semaphore,
}

/// A window's surface and its images, which are made again whenever they go out of date.
pub struct Swapchain {
    device: Arc<Device>,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    raw: vk::SwapchainKHR,
    format: vk::Format,
    images: Vec<Target>,
    extent: vk::Extent2D,
    window_size: [u32; 2],
    stale: bool,
    /// Keeps the window open for as long as its surface exists.
    _window: Arc<dyn Send + Sync>,
}

impl Swapchain {
    /// `device` must have been created for the window's display.
    #[cfg(feature = "window")]
    pub fn new(
        device: &Arc<Device>,
        window: Arc<impl HasDisplayHandle + HasWindowHandle + Send + Sync + 'static>,
        window_size: [u32; 2],
    ) -> Result<Self> {
        let unsupported =
            |cause: &dyn std::fmt::Display| GpuError::Unsupported(format!("cannot draw in this window: {cause}"));
        let display = window.display_handle().map_err(|error| unsupported(&error))?.as_raw();
        let handle = window.window_handle().map_err(|error| unsupported(&error))?.as_raw();
        device.check_owned()?;
        let (entry, (instance, _)) = (device.entry(), device.instance());
        let mut swapchain = Self {
            // SAFETY: the window outlives the surface.
            surface: unsafe { ash_window::create_surface(entry, instance, display, handle, None) }?,
            device: device.clone(),
            surfaces: khr::surface::Instance::new(entry, instance),
            swapchains: khr::swapchain::Device::new(instance, &device.raw),
            raw: vk::SwapchainKHR::null(),
            format: vk::Format::UNDEFINED,
            images: Vec::new(),
            extent: vk::Extent2D::default(),
            window_size,
            stale: true,
            _window: window,
        };
        let (surfaces, surface) = (&swapchain.surfaces, swapchain.surface);
        // SAFETY: a query of live handles.
        if !unsafe { surfaces.get_physical_device_surface_support(device.physical, device.family, surface) }? {
            return Err(unsupported(&format_args!("{} is not connected to its display", device.capabilities().name)));
        }
        // SAFETY: the same, of a surface that the device supports.
        let formats = unsafe { surfaces.get_physical_device_surface_formats(device.physical, surface) }?;
        // Pictures hold sRGB values already, so the blit must not encode them again.
        let plain = [vk::Format::B8G8R8A8_UNORM, vk::Format::R8G8B8A8_UNORM];
        let found = formats.iter().find(|f| plain.contains(&f.format) && f.color_space == COLOR_SPACE);
        swapchain.format = found.ok_or_else(|| unsupported(&"it takes no 8-bit sRGB picture"))?.format;
        Ok(swapchain)
    }

    /// The format of its images, which never changes: 8-bit `UNORM`, holding sRGB values.
    pub fn format(&self) -> vk::Format {
        self.format
    }

    /// Call this when the window's size in pixels changes.
    pub fn resize(&mut self, window_size: [u32; 2]) {
        (self.window_size, self.stale) = (window_size, true);
    }

    fn destroy_images(&mut self) {
        // A lost device cannot be waited for, and its objects are destroyed all the same.
        let _ = self.device.wait_idle();
        // SAFETY: the queue is idle.
        unsafe {
            for Target { view, ready, .. } in self.images.drain(..) {
                self.device.raw.destroy_image_view(view, None);
                self.device.raw.destroy_semaphore(ready, None);
            }
            self.swapchains.destroy_swapchain(std::mem::take(&mut self.raw), None);
        }
    }

    /// Leaves no images if the window is minimised.
    fn recreate(&mut self) -> Result<()> {
        self.destroy_images();
        // SAFETY: a query of live handles.
        let limits =
            unsafe { self.surfaces.get_physical_device_surface_capabilities(self.device.physical, self.surface) }?;
        let (low, high) = (limits.min_image_extent, limits.max_image_extent);
        self.extent = match limits.current_extent.width {
            u32::MAX => vk::Extent2D {
                width: self.window_size[0].max(low.width).min(high.width),
                height: self.window_size[1].max(low.height).min(high.height),
            },
            _ => limits.current_extent,
        };
        if self.extent.width == 0 || self.extent.height == 0 {
            return Ok(());
        }
        let usage = vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::COLOR_ATTACHMENT;
        if !limits.supported_usage_flags.contains(usage) {
            return Err(GpuError::Unsupported("pictures cannot be copied to this window".into()));
        }
        let alpha = limits.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count((limits.min_image_count + 1).min(limits.max_image_count.wrapping_sub(1).saturating_add(1)))
            .image_format(self.format)
            .image_color_space(COLOR_SPACE)
            .image_extent(self.extent)
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(1 << alpha.trailing_zeros()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        let view = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(self.format);
        // SAFETY: every value comes from the surface's own limits, and destruction ignores handles that are still null.
        unsafe {
            self.raw = self.swapchains.create_swapchain(&info, None)?;
            for image in self.swapchains.get_swapchain_images(self.raw)? {
                let target = self.images.push_mut(Target { image, ..Target::default() });
                target.view = self.device.raw.create_image_view(&view.image(image).subresource_range(WHOLE), None)?;
                target.ready = self.device.raw.create_semaphore(&vk::SemaphoreCreateInfo::default(), None)?;
            }
        }
        self.stale = false;
        Ok(())
    }

    /// Acquires an image, which signals `acquired`, stretches `picture` over it, and lets `overlay` draw on top. `None` if
    /// there is nothing to show, or no image to be had.
    pub(crate) fn draw(
        &mut self,
        commands: &mut Commands,
        picture: Option<&Image>,
        overlay: Option<Overlay>,
        acquired: vk::Semaphore,
    ) -> Result<Option<u32>> {
        if self.stale {
            self.recreate()?;
        }
        if self.images.is_empty() || (picture.is_none() && overlay.is_none()) {
            return Ok(None);
        }
        // SAFETY: the semaphore's last wait has finished.
        let result = unsafe { self.swapchains.acquire_next_image(self.raw, u64::MAX, acquired, vk::Fence::null()) };
        self.note(result.map(|(_, suboptimal)| suboptimal))?;
        let Ok((index, _)) = result else { return Ok(None) };

        let (Target { image, view, .. }, mut layout) = (self.images[index as usize], vk::ImageLayout::UNDEFINED);
        let mut change_to = |commands: &mut Commands, new| commands.transition(image, replace(&mut layout, new), new);
        commands.barrier();
        if let Some(picture) = picture {
            change_to(commands, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            self.stretch(commands, picture, image);
        }
        if let Some(overlay) = overlay {
            change_to(commands, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL);
            let load = if picture.is_some() { vk::AttachmentLoadOp::LOAD } else { vk::AttachmentLoadOp::CLEAR };
            self.cover(commands, overlay, view, load);
        }
        change_to(commands, vk::ImageLayout::PRESENT_SRC_KHR);
        Ok(Some(index))
    }

    fn stretch(&self, commands: &mut Commands, picture: &Image, image: vk::Image) {
        let corners = |[x, y]: [u32; 2]| [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }];
        let region = vk::ImageBlit {
            src_subresource: level(0),
            src_offsets: corners(picture.size()),
            dst_subresource: level(0),
            dst_offsets: corners([self.extent.width, self.extent.height]),
        };
        // SAFETY: both images are in these layouts, and the regions are their whole extents.
        unsafe {
            self.device.raw.cmd_blit_image(
                commands.raw,
                picture.raw(),
                ImageKind::Picture.layout(),
                image,
                vk::ImageLayout::TRANSFER_DST_OPTIMAL,
                &[region],
                vk::Filter::LINEAR,
            )
        };
    }

    fn cover(&self, commands: &mut Commands, overlay: Overlay, view: vk::ImageView, load: vk::AttachmentLoadOp) {
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)
            .load_op(load)
            .store_op(vk::AttachmentStoreOp::STORE)
            .clear_value(vk::ClearValue { color: vk::ClearColorValue { float32: [0.0, 0.0, 0.0, 1.0] } })];
        let pass = vk::RenderingInfo::default().render_area(self.extent.into()).layer_count(1);
        commands.label(c"overlay", |commands| {
            // SAFETY: the image is in that layout, and has that extent.
            unsafe { self.device.raw.cmd_begin_rendering(commands.raw, &pass.color_attachments(&attachments)) };
            overlay(Canvas { commands: commands.raw(), extent: self.extent });
            // SAFETY: an overlay can only leave the pass through unsafe code of its own, which `Canvas` forbids.
            unsafe { self.device.raw.cmd_end_rendering(commands.raw) };
        });
    }

    pub(crate) fn ready(&self, image: u32) -> vk::Semaphore {
        self.images[image as usize].ready
    }

    pub(crate) fn present(&mut self, image: u32) -> Result<()> {
        let (ready, swapchains, images) = ([self.ready(image)], [self.raw], [image]);
        let info = vk::PresentInfoKHR::default().wait_semaphores(&ready).swapchains(&swapchains).image_indices(&images);
        // SAFETY: the image was acquired, and a submitted frame signals its semaphore.
        let result = unsafe { self.swapchains.queue_present(*self.device.queue.lock(), &info) };
        self.note(result)
    }

    fn note(&mut self, suboptimal: ash::prelude::VkResult<bool>) -> Result<()> {
        self.stale |= suboptimal == Err(vk::Result::ERROR_OUT_OF_DATE_KHR) || suboptimal?;
        Ok(())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.destroy_images();
        // SAFETY: its swapchain is gone.
        unsafe { self.surfaces.destroy_surface(self.surface, None) };
    }
}
