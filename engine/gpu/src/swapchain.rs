//! Shows pictures in a window.

use std::sync::Arc;

use ash::{khr, vk};
#[cfg(feature = "window")]
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use crate::error::Result;
use crate::image::level;
use crate::{Commands, Device, GpuError, Image, ImageKind};

/// A window's surface and its images, which are made again whenever they go out of date.
pub struct Swapchain {
    device: Arc<Device>,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    raw: vk::SwapchainKHR,
    /// Each with the semaphore that says it is ready to show.
    images: Vec<(vk::Image, vk::Semaphore)>,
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
        let swapchain = Self {
            // SAFETY: the window outlives the surface.
            surface: unsafe { ash_window::create_surface(entry, instance, display, handle, None) }?,
            device: device.clone(),
            surfaces: khr::surface::Instance::new(entry, instance),
            swapchains: khr::swapchain::Device::new(instance, &device.raw),
            raw: vk::SwapchainKHR::null(),
            images: Vec::new(),
            extent: vk::Extent2D::default(),
            window_size,
            stale: true,
            _window: window,
        };
        // SAFETY: a query of live handles.
        match unsafe {
            swapchain.surfaces.get_physical_device_surface_support(device.physical, device.family, swapchain.surface)
        }? {
            true => Ok(swapchain),
            false => Err(unsupported(&format_args!("{} is not connected to its display", device.capabilities().name))),
        }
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
            self.images.drain(..).for_each(|(_, ready)| self.device.raw.destroy_semaphore(ready, None));
            self.swapchains.destroy_swapchain(std::mem::take(&mut self.raw), None);
        }
    }

    /// Leaves no images if the window is minimised.
    fn recreate(&mut self) -> Result<()> {
        self.destroy_images();
        let physical = self.device.physical;
        // SAFETY: queries of live handles.
        let (limits, formats) = unsafe {
            (
                self.surfaces.get_physical_device_surface_capabilities(physical, self.surface)?,
                self.surfaces.get_physical_device_surface_formats(physical, self.surface)?,
            )
        };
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
        // Pictures hold sRGB values already, so the blit must not encode them again.
        let plain = [vk::Format::B8G8R8A8_UNORM, vk::Format::R8G8B8A8_UNORM];
        let format =
            formats.iter().find(|f| plain.contains(&f.format) && f.color_space == vk::ColorSpaceKHR::SRGB_NONLINEAR);
        let format = format.filter(|_| limits.supported_usage_flags.contains(vk::ImageUsageFlags::TRANSFER_DST));
        let format = format.ok_or_else(|| GpuError::Unsupported("the window takes no 8-bit sRGB picture".into()))?;
        let alpha = limits.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count((limits.min_image_count + 1).min(limits.max_image_count.wrapping_sub(1).saturating_add(1)))
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(self.extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(1 << alpha.trailing_zeros()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        // SAFETY: every value comes from the surface's own limits.
        unsafe {
            self.raw = self.swapchains.create_swapchain(&info, None)?;
            for image in self.swapchains.get_swapchain_images(self.raw)? {
                self.images.push((image, self.device.raw.create_semaphore(&vk::SemaphoreCreateInfo::default(), None)?));
            }
        }
        self.stale = false;
        Ok(())
    }

    /// Acquires an image, which signals `acquired`, and stretches `picture` over it. `None` if there is none to be had.
    pub(crate) fn blit(
        &mut self,
        commands: &mut Commands,
        picture: &Image,
        acquired: vk::Semaphore,
    ) -> Result<Option<u32>> {
        if self.stale {
            self.recreate()?;
        }
        if self.images.is_empty() {
            return Ok(None);
        }
        // SAFETY: the semaphore's last wait has finished.
        let result = unsafe { self.swapchains.acquire_next_image(self.raw, u64::MAX, acquired, vk::Fence::null()) };
        self.note(result.map(|(_, suboptimal)| suboptimal))?;
        let Ok((index, _)) = result else { return Ok(None) };

        let (image, layout) = (self.images[index as usize].0, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        let corners = |[x, y]: [u32; 2]| [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }];
        let region = vk::ImageBlit {
            src_subresource: level(0),
            src_offsets: corners(picture.size()),
            dst_subresource: level(0),
            dst_offsets: corners([self.extent.width, self.extent.height]),
        };
        commands.barrier();
        commands.transition(image, vk::ImageLayout::UNDEFINED, layout);
        // SAFETY: both images are in these layouts, and the regions are their whole extents.
        unsafe {
            self.device.raw.cmd_blit_image(
                commands.raw,
                picture.raw(),
                ImageKind::Picture.layout(),
                image,
                layout,
                &[region],
                vk::Filter::LINEAR,
            )
        };
        commands.transition(image, layout, vk::ImageLayout::PRESENT_SRC_KHR);
        Ok(Some(index))
    }

    pub(crate) fn ready(&self, image: u32) -> vk::Semaphore {
        self.images[image as usize].1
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
