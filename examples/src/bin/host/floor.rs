//! The host's own renderer: a colour image, a depth buffer, a shadow map and one pipeline. Nothing here knows Clastic.

use clastic::ash::vk::{self, ShaderStageFlags as Stage};
use clastic::glam::Mat4;
use clastic_examples::{Result, SIZE, spirv};

use crate::vulkan::{Image, Vulkan};

pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const LEVEL: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

pub struct Floor {
    pub depth: Image,
    pub shadow_map: Image,
    color: Image,
    screenshot: (vk::Buffer, vk::DeviceMemory),
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

unsafe fn pipeline(device: &clastic::ash::Device, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
    let mut stages = Vec::new();
    for (stage, code) in [(Stage::VERTEX, spirv!("floor.vert")), (Stage::FRAGMENT, spirv!("floor.frag"))] {
        let module = unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        stages.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
    }
    let viewport = [vk::Viewport::default().width(SIZE.x as f32).height(SIZE.y as f32).max_depth(1.0)];
    let scissor = [vk::Extent2D { width: SIZE.x, height: SIZE.y }.into()];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewport).scissors(&scissor);
    let strip = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    let (input, raster) = (Default::default(), vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0));
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
    let depth = depth.depth_compare_op(vk::CompareOp::GREATER_OR_EQUAL);
    let opaque = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&opaque);
    let mut formats =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[COLOR]).depth_attachment_format(DEPTH);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&strip)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut formats);
    let created = unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    stages.iter().for_each(|stage| unsafe { device.destroy_shader_module(stage.module, None) });
    Ok(created.map_err(|(_, error)| error)?[0])
}

impl Floor {
    pub unsafe fn new(vulkan: &mut Vulkan) -> Result<Self> {
        let (device, ty) = (vulkan.device.clone(), vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
        unsafe {
            let shadow_map = vulkan.image(DEPTH, [2048; 2], true)?;
            let info = vk::BufferCreateInfo::default().size(4 * u64::from(SIZE.element_product()));
            let buffer = device.create_buffer(&info.usage(vk::BufferUsageFlags::TRANSFER_DST), None)?;
            let mappable = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = vulkan.allocate(device.get_buffer_memory_requirements(buffer), mappable)?;
            device.bind_buffer_memory(buffer, memory, 0)?;

            let info =
                vk::SamplerCreateInfo::default().compare_enable(true).compare_op(vk::CompareOp::GREATER_OR_EQUAL);
            let sampler = device.create_sampler(&info, None)?;
            let binding = [vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(Stage::FRAGMENT)];
            let sets = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding),
                None,
            )?];
            let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let set = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets),
            )?[0];
            let image = [vk::DescriptorImageInfo { sampler, image_view: shadow_map.view, image_layout: GENERAL }];
            device.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(ty).image_info(&image)],
                &[],
            );

            let push = [vk::PushConstantRange::default().stage_flags(Stage::VERTEX).size(128)];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
            let layout = device.create_pipeline_layout(&info, None)?;
            let (color, depth) = (vulkan.image(COLOR, SIZE.into(), false)?, vulkan.image(DEPTH, SIZE.into(), true)?);
            let (screenshot, set_layout, pipeline) = ((buffer, memory), sets[0], pipeline(&device, layout)?);
            Ok(Self { depth, shadow_map, color, screenshot, sampler, set_layout, pool, set, layout, pipeline })
        }
    }

    pub unsafe fn clear(&self, vulkan: &Vulkan, buffer: vk::CommandBuffer) {
        unsafe {
            vulkan.barrier(buffer, &[self.color, self.depth, self.shadow_map]);
            for image in [self.depth, self.shadow_map] {
                vulkan.device.cmd_clear_depth_stencil_image(
                    buffer,
                    image.raw,
                    GENERAL,
                    &Default::default(),
                    &[image.range],
                );
            }
        }
    }

    /// The matrices take the world to the camera's clip space, and to the light's.
    pub unsafe fn draw(&self, vulkan: &Vulkan, buffer: vk::CommandBuffer, matrices: [Mat4; 2]) {
        let [color, depth] = [self.color, self.depth]
            .map(|image| vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(GENERAL));
        let (color, device) = ([color], &vulkan.device);
        let bytes = Vec::from_iter(matrices.iter().flat_map(Mat4::to_cols_array).flat_map(f32::to_ne_bytes));
        let info = vk::RenderingInfo::default().render_area(self.color.size.into()).layer_count(1);
        unsafe {
            vulkan.barrier(buffer, &[]);
            device.cmd_begin_rendering(buffer, &info.color_attachments(&color).depth_attachment(&depth));
            device.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            device.cmd_bind_descriptor_sets(buffer, vk::PipelineBindPoint::GRAPHICS, self.layout, 0, &[self.set], &[]);
            device.cmd_push_constants(buffer, self.layout, Stage::VERTEX, 0, &bytes);
            device.cmd_draw(buffer, 4, 1, 0, 0);
            device.cmd_end_rendering(buffer);
        }
    }

    /// Replaces the colour image with linear light. A real engine would blend it over its own, and tone-map both.
    pub unsafe fn take_light(&self, vulkan: &Vulkan, buffer: vk::CommandBuffer, light: vk::Image) {
        let corners = [Default::default(), vk::Offset3D { x: SIZE.x as i32, y: SIZE.y as i32, z: 1 }];
        let whole = vk::ImageBlit {
            src_subresource: LEVEL,
            src_offsets: corners,
            dst_subresource: LEVEL,
            dst_offsets: corners,
        };
        unsafe {
            vulkan.device.cmd_blit_image(buffer, light, GENERAL, self.color.raw, GENERAL, &[whole], vk::Filter::NEAREST)
        };
    }

    pub unsafe fn read_back(&self, vulkan: &Vulkan, buffer: vk::CommandBuffer) {
        let whole = vk::BufferImageCopy::default().image_subresource(LEVEL).image_extent(self.color.size.into());
        unsafe {
            vulkan.barrier(buffer, &[]);
            vulkan.device.cmd_copy_image_to_buffer(buffer, self.color.raw, GENERAL, self.screenshot.0, &[whole]);
            vulkan.barrier(buffer, &[]);
        }
    }

    pub unsafe fn pixels<'a>(&self, vulkan: &'a Vulkan) -> Result<&'a [[u8; 4]]> {
        unsafe {
            let start = vulkan.device.map_memory(self.screenshot.1, 0, vk::WHOLE_SIZE, Default::default())?;
            Ok(std::slice::from_raw_parts(start.cast(), SIZE.element_product() as usize))
        }
    }

    pub unsafe fn destroy(self, Vulkan { device, .. }: &Vulkan) {
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_sampler(self.sampler, None);
            device.destroy_buffer(self.screenshot.0, None);
        }
    }
}
