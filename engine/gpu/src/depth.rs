//! A host's depth image, which a shader can read and a draw can write.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use bytemuck::Pod;

use crate::device::Garbage;
use crate::error::Result;
use crate::{Commands, Device, GpuError, Pipeline};

/// A rectangle of one layer of a host's depth image: a depth buffer, one player's part of it, or a shadow map.
#[derive(Clone, Copy, Debug)]
pub struct HostDepth {
    /// A 2D image with one sample, made for `SAMPLED` and `DEPTH_STENCIL_ATTACHMENT` use. Level 0 is used.
    pub image: vk::Image,
    /// Any depth format. Stencil is left alone.
    pub format: vk::Format,
    /// The layout that it is in before Clastic's commands, and is left in.
    pub layout: vk::ImageLayout,
    /// Its array layer.
    pub layer: u32,
    /// The part that is shared.
    pub area: vk::Rect2D,
    /// Whether what is near has a depth of 1, and what is far 0.
    pub reversed: bool,
}

/// Our view of a [`HostDepth`].
pub struct DepthView {
    device: Arc<Device>,
    host: HostDepth,
    /// Of the layer, with all the format's aspects.
    range: vk::ImageSubresourceRange,
    view: vk::ImageView,
    index: Option<u32>,
    serial: u64,
}

impl DepthView {
    /// # Safety
    /// `host` tells the truth about an image of `device` that outlives this, and every frame that uses this.
    pub unsafe fn new(device: &Arc<Device>, host: HostDepth) -> Result<Self> {
        use vk::{Format, ImageAspectFlags as Aspect};
        let aspect_mask = match host.format {
            Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => Aspect::DEPTH,
            Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
                Aspect::DEPTH | Aspect::STENCIL
            }
            other => return Err(GpuError::Unsupported(format!("{other:?} is not a depth format"))),
        };
        let range = vk::ImageSubresourceRange::default().level_count(1).base_array_layer(host.layer).layer_count(1);
        let info = vk::ImageViewCreateInfo::default()
            .image(host.image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(host.format)
            .subresource_range(range.aspect_mask(Aspect::DEPTH));
        let mut depth = Self {
            device: device.clone(),
            host,
            range: range.aspect_mask(aspect_mask),
            // SAFETY: as promised.
            view: unsafe { device.raw.create_image_view(&info, None) }?,
            index: None,
            serial: device.objects_made.fetch_add(1, Relaxed),
        };
        depth.index = Some(device.bindless.register(&device.raw, true, depth.view)?);
        Ok(depth)
    }

    /// What it is a view of.
    pub fn host(&self) -> &HostDepth {
        &self.host
    }

    /// Its place among the bindless textures.
    pub fn index(&self) -> u32 {
        self.index.unwrap_or_default()
    }

    /// A number that no other view or buffer of the device ever has.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

impl Drop for DepthView {
    fn drop(&mut self) {
        self.device.retire(Garbage::View(self.view, self.index));
    }
}

impl Commands<'_> {
    fn in_layout(&mut self, depth: &DepthView, layout: vk::ImageLayout, record: impl FnOnce(&mut Self)) {
        self.transition_range(depth.host.image, depth.range, depth.host.layout, layout);
        record(self);
        self.transition_range(depth.host.image, depth.range, layout, depth.host.layout);
    }

    /// Lets the commands of `record` sample `depth`, with a barrier before and after.
    pub fn read_depth(&mut self, depth: &DepthView, record: impl FnOnce(&mut Self)) {
        self.in_layout(depth, vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL, record);
    }

    /// Draws one triangle into `depth`, with a pipeline from [`Pipeline::for_depth`] for its format.
    pub fn draw_depth(&mut self, depth: &DepthView, pipeline: &Pipeline, push: &impl Pod) {
        let (layout, area) = (vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, depth.host.area);
        let attachment = vk::RenderingAttachmentInfo::default().image_view(depth.view).image_layout(layout);
        let viewport = vk::Viewport {
            x: area.offset.x as f32,
            y: area.offset.y as f32,
            width: area.extent.width as f32,
            height: area.extent.height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        self.in_layout(depth, layout, |commands| {
            commands.bind(vk::PipelineBindPoint::GRAPHICS, pipeline, push);
            let (device, raw) = (&commands.device.raw, commands.raw);
            // SAFETY: the image is in that layout, and the host has promised that the area lies within it.
            unsafe {
                let info = vk::RenderingInfo::default().render_area(area).layer_count(1);
                device.cmd_begin_rendering(raw, &info.depth_attachment(&attachment));
                device.cmd_set_viewport(raw, 0, &[viewport]);
                device.cmd_set_scissor(raw, 0, &[area]);
                device.cmd_draw(raw, 3, 1, 0, 0);
                device.cmd_end_rendering(raw);
            }
        });
    }
}
