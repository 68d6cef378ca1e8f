//! Recording, with few and global barriers.

use std::ffi::CStr;
use std::ops::Range;

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::Pod;

use crate::bindless::PUSH_BYTES;
use crate::image::{WHOLE, level};
use crate::{Buffer, Device, FrameId, Image, ImageKind, Pipeline};

/// A command buffer that is being recorded: one frame.
///
/// The SAFETY of each call below rests on the promise made to [`Self::new`], on the asserts beside it, and on objects
/// outliving the frames that use them.
pub struct Commands<'a> {
    pub(crate) device: &'a Device,
    pub(crate) raw: vk::CommandBuffer,
    pub(crate) frame: FrameId,
    /// For compute, and for graphics.
    pub(crate) bound: [vk::Pipeline; 2],
}

impl<'a> Commands<'a> {
    /// Starts a frame in `raw`.
    ///
    /// # Safety
    /// `raw` is a primary command buffer of `device`, recording and outside a render pass. It is submitted once, after
    /// those of earlier frames and to the same queue, and [`Device::frame_finished`] follows when it has run.
    pub unsafe fn new(device: &'a Device, raw: vk::CommandBuffer) -> Self {
        Self { device, raw, frame: device.begin_frame(), bound: Default::default() }
    }

    /// The frame's number.
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    /// The command buffer, for commands of the host's own. They may bind whatever they like.
    pub fn raw(&mut self) -> vk::CommandBuffer {
        self.bound = Default::default();
        self.raw
    }

    /// Names the commands of `record` for debuggers.
    pub fn label<T>(&mut self, name: &CStr, record: impl FnOnce(&mut Self) -> T) -> T {
        let Some(debug) = &self.device.debug_utils else { return record(self) };
        // SAFETY: see the type.
        unsafe { debug.cmd_begin_debug_utils_label(self.raw, &vk::DebugUtilsLabelEXT::default().label_name(name)) };
        let result = record(self);
        // SAFETY: see the type.
        unsafe { debug.cmd_end_debug_utils_label(self.raw) };
        result
    }

    fn memory_barrier(&mut self, [from, to]: [Stage; 2], access: Access) {
        let barrier = vk::MemoryBarrier2::default().src_stage_mask(from).src_access_mask(Access::MEMORY_WRITE);
        let barriers = [barrier.dst_stage_mask(to).dst_access_mask(access)];
        // SAFETY: see the type.
        unsafe {
            self.device.raw.cmd_pipeline_barrier2(self.raw, &vk::DependencyInfo::default().memory_barriers(&barriers))
        };
    }

    /// Everything after this sees everything before it.
    pub fn barrier(&mut self) {
        self.memory_barrier([Stage::ALL_COMMANDS; 2], Access::MEMORY_READ | Access::MEMORY_WRITE);
    }

    /// Dispatches after this, and their indirect arguments, see dispatches before it.
    pub fn compute_barrier(&mut self) {
        let access = Access::SHADER_READ | Access::SHADER_WRITE | Access::INDIRECT_COMMAND_READ;
        self.memory_barrier([Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER | Stage::DRAW_INDIRECT], access);
    }

    /// The host sees earlier writes once the frame has finished.
    pub fn host_barrier(&mut self) {
        self.memory_barrier([Stage::ALL_COMMANDS, Stage::HOST], Access::HOST_READ);
    }

    /// Zeroes a buffer from byte `offset` to its end.
    pub fn clear(&mut self, buffer: &Buffer, offset: u64) {
        self.fill(buffer, offset..buffer.bytes(), 0);
    }

    /// Sets every word in a range of bytes.
    pub fn fill(&mut self, buffer: &Buffer, Range { start, end }: Range<u64>, word: u32) {
        assert!(start < end && end <= buffer.bytes() && (start | end).is_multiple_of(4));
        // SAFETY: see the type.
        unsafe { self.device.raw.cmd_fill_buffer(self.raw, buffer.raw, start, end - start, word) };
    }

    /// Writes values that travel inside the command buffer.
    pub fn update<T: Pod>(&mut self, buffer: &Buffer, offset: u64, values: &[T]) {
        const MOST_BYTES: usize = 1 << 16;
        const { assert!(size_of::<T>().is_multiple_of(4)) };
        assert!(offset + size_of_val(values) as u64 <= buffer.bytes() && offset.is_multiple_of(4));
        for (bytes, offset) in bytemuck::cast_slice(values).chunks(MOST_BYTES).zip((offset..).step_by(MOST_BYTES)) {
            // SAFETY: see the type.
            unsafe { self.device.raw.cmd_update_buffer(self.raw, buffer.raw, offset, bytes) };
        }
    }

    /// Copies `size` bytes, each buffer given with an offset.
    pub fn copy(&mut self, (from, src_offset): (&Buffer, u64), (to, dst_offset): (&Buffer, u64), size: u64) {
        assert!(size > 0 && src_offset + size <= from.bytes() && dst_offset + size <= to.bytes() && from.raw != to.raw);
        // SAFETY: see the type.
        unsafe {
            self.device.raw.cmd_copy_buffer(
                self.raw,
                from.raw,
                to.raw,
                &[vk::BufferCopy { src_offset, dst_offset, size }],
            )
        };
    }

    pub(crate) fn transition(&mut self, image: vk::Image, from: vk::ImageLayout, to: vk::ImageLayout) {
        self.transition_range(image, WHOLE, from, to);
    }

    pub(crate) fn transition_range(
        &mut self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(Stage::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stage::ALL_COMMANDS)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .image(image)
            .subresource_range(range)];
        // SAFETY: see the type.
        unsafe {
            self.device
                .raw
                .cmd_pipeline_barrier2(self.raw, &vk::DependencyInfo::default().image_memory_barriers(&barriers))
        };
    }

    /// Makes a new image that shaders write ready for use.
    pub fn prepare_picture(&mut self, picture: &Image) {
        self.transition(picture.raw(), vk::ImageLayout::UNDEFINED, ImageKind::Picture.layout());
    }

    /// Fills a new [`ImageKind::Texture`] from its levels, which follow each other from byte `offset` of `texels`.
    ///
    /// Only the rows that start within `part` of those bytes are copied, so one frame or several may share the work. The
    /// parts must follow each other, and the texture is ready after the one that reaches [`Image::bytes`].
    pub fn upload_texture(&mut self, (texels, offset): (&Buffer, u64), texture: &Image, part: Range<u64>) {
        assert!(offset + texture.bytes() <= texels.bytes() && !part.is_empty());
        let (layout, block_side) = (vk::ImageLayout::TRANSFER_DST_OPTIMAL, texture.kind.format().1);
        if part.start == 0 {
            self.transition(texture.raw(), vk::ImageLayout::UNDEFINED, layout);
        }
        let mut start = 0;
        for mip in 0..texture.levels() {
            let extent = texture.extent(mip);
            let row_bytes = texture.kind.bytes([extent.width, 1]);
            let row = |byte: u64| byte.saturating_sub(start).min(texture.level_bytes(mip)).div_ceil(row_bytes);
            let [top, bottom] = [part.start, part.end].map(|byte| (row(byte) as u32 * block_side).min(extent.height));
            let region = vk::BufferImageCopy::default()
                .buffer_offset(offset + start + row(part.start) * row_bytes)
                .image_subresource(level(mip))
                .image_offset(vk::Offset3D { x: 0, y: top as i32, z: 0 })
                .image_extent(extent.height(bottom - top));
            start += texture.level_bytes(mip);
            if top < bottom {
                // SAFETY: see the type.
                unsafe {
                    self.device.raw.cmd_copy_buffer_to_image(self.raw, texels.raw, texture.raw(), layout, &[region])
                };
            }
        }
        if part.end >= start {
            self.transition(texture.raw(), layout, texture.kind.layout());
        }
    }

    /// Copies an image that shaders write into another of its kind, with its top left corner at `[x, y]`.
    pub fn copy_picture(&mut self, from: &Image, to: &Image, [x, y]: [u32; 2]) {
        let ([width, height], [most_x, most_y]) = (from.size(), to.size());
        assert!(from.kind == to.kind && !from.kind.is_texture() && from.raw() != to.raw());
        assert!(x.saturating_add(width) <= most_x && y.saturating_add(height) <= most_y);
        let region = vk::ImageCopy::default().src_subresource(level(0)).dst_subresource(level(0));
        let region = region.dst_offset(vk::Offset3D { x: x as i32, y: y as i32, z: 0 }).extent(from.extent(0));
        let layout = from.kind.layout();
        // SAFETY: see the type.
        unsafe { self.device.raw.cmd_copy_image(self.raw, from.raw(), layout, to.raw(), layout, &[region]) };
    }

    /// Copies an image that shaders write to the start of `pixels`.
    pub fn read_picture(&mut self, picture: &Image, pixels: &Buffer) {
        assert!(!picture.kind.is_texture() && picture.level_bytes(0) <= pixels.bytes());
        let region = vk::BufferImageCopy::default().image_subresource(level(0)).image_extent(picture.extent(0));
        // SAFETY: see the type.
        unsafe {
            self.device.raw.cmd_copy_image_to_buffer(
                self.raw,
                picture.raw(),
                ImageKind::Picture.layout(),
                pixels.raw,
                &[region],
            )
        };
    }

    pub(crate) fn bind<T: Pod>(&mut self, point: vk::PipelineBindPoint, pipeline: &Pipeline, push: &T) {
        const { assert!(size_of::<T>() <= PUSH_BYTES as usize) };
        assert_eq!(point == vk::PipelineBindPoint::COMPUTE, pipeline.first_stage == vk::ShaderStageFlags::COMPUTE);
        let layout = self.device.bindless.pipeline_layout;
        // SAFETY: see the type.
        unsafe {
            if std::mem::replace(&mut self.bound[usize::from(point == vk::PipelineBindPoint::GRAPHICS)], pipeline.raw)
                != pipeline.raw
            {
                self.device.raw.cmd_bind_pipeline(self.raw, point, pipeline.raw);
            }
            self.device.raw.cmd_push_constants(
                self.raw,
                layout,
                vk::ShaderStageFlags::ALL,
                0,
                bytemuck::bytes_of(push),
            );
        }
    }

    /// Lets the dispatches and draws that follow use textures and pictures.
    pub fn bind_images(&mut self) {
        let (layout, set) = (self.device.bindless.pipeline_layout, self.device.bindless.set);
        for point in [vk::PipelineBindPoint::COMPUTE, vk::PipelineBindPoint::GRAPHICS] {
            // SAFETY: see the type.
            unsafe { self.device.raw.cmd_bind_descriptor_sets(self.raw, point, layout, 0, &[set], &[]) };
        }
    }

    /// Runs a compute pipeline on workgroups along x, y and z.
    pub fn dispatch(&mut self, pipeline: &Pipeline, push: &impl Pod, [x, y, z]: [u32; 3]) {
        assert!(x.max(y).max(z) <= 65535, "beyond what every device allows");
        self.bind(vk::PipelineBindPoint::COMPUTE, pipeline, push);
        // SAFETY: see the type.
        unsafe { self.device.raw.cmd_dispatch(self.raw, x, y, z) };
    }

    /// Runs a compute pipeline with the arguments at byte `offset` of `arguments`.
    pub fn dispatch_indirect(&mut self, pipeline: &Pipeline, push: &impl Pod, (arguments, offset): (&Buffer, u64)) {
        assert!(offset + 12 <= arguments.bytes());
        self.bind(vk::PipelineBindPoint::COMPUTE, pipeline, push);
        // SAFETY: see the type.
        unsafe { self.device.raw.cmd_dispatch_indirect(self.raw, arguments.raw, offset) };
    }

    /// Runs a graphics pipeline over `size` pixels, with the arguments at byte `offset` of `arguments`.
    pub fn draw_indirect(
        &mut self,
        pipeline: &Pipeline,
        push: &impl Pod,
        (arguments, offset): (&Buffer, u64),
        (size, viewport): ([u32; 2], vk::Viewport),
    ) {
        assert!(offset + 16 <= arguments.bytes());
        self.bind(vk::PipelineBindPoint::GRAPHICS, pipeline, push);
        let (device, area) = (&self.device.raw, vk::Rect2D::from(vk::Extent2D { width: size[0], height: size[1] }));
        // SAFETY: see the type.
        unsafe {
            device.cmd_begin_rendering(self.raw, &vk::RenderingInfo::default().render_area(area).layer_count(1));
            device.cmd_set_viewport(self.raw, 0, &[viewport]);
            device.cmd_set_scissor(self.raw, 0, &[area]);
            match self.device.mesh_shader.as_ref().filter(|_| pipeline.first_stage == vk::ShaderStageFlags::MESH_EXT) {
                Some(mesh_shader) => mesh_shader.cmd_draw_mesh_tasks_indirect(self.raw, arguments.raw, offset, 1, 16),
                None => device.cmd_draw_indirect(self.raw, arguments.raw, offset, 1, 16),
            }
            device.cmd_end_rendering(self.raw);
        }
    }
}
