use std::sync::Arc;

use ash::vk;

use crate::device::Garbage;
use crate::error::Result;
use crate::{Device, HostDepth};

/// A compute pipeline, or a graphics pipeline that has no colour attachment.
pub struct Pipeline {
    device: Arc<Device>,
    pub(crate) raw: vk::Pipeline,
    pub(crate) first_stage: vk::ShaderStageFlags,
}

impl Pipeline {
    /// Takes a compute shader alone, or a mesh or vertex shader and then a fragment shader.
    ///
    /// # Safety
    /// The code is valid SPIR-V for the device's features. Nothing checks the addresses that a shader is given, so the
    /// caller keeps the pipeline to itself and launches it only with memory that is alive and large enough.
    pub unsafe fn new(device: &Arc<Device>, shaders: &[(vk::ShaderStageFlags, &[u32])]) -> Result<Self> {
        // SAFETY: as promised.
        unsafe { Self::create(device, shaders, None) }
    }

    /// A graphics pipeline that keeps the nearer depth in an image like `depth`.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn for_depth(
        device: &Arc<Device>,
        shaders: &[(vk::ShaderStageFlags, &[u32])],
        depth: &HostDepth,
    ) -> Result<Self> {
        // SAFETY: as promised.
        unsafe { Self::create(device, shaders, Some(depth)) }
    }

    /// # Safety
    /// As for [`Self::new`].
    unsafe fn create(
        device: &Arc<Device>,
        shaders: &[(vk::ShaderStageFlags, &[u32])],
        depth: Option<&HostDepth>,
    ) -> Result<Self> {
        let mut stages = Vec::new();
        let mut create = || {
            for &(stage, code) in shaders {
                // SAFETY: as promised.
                let module = unsafe {
                    device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)
                }?;
                stages.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
            }
            // SAFETY: as promised.
            unsafe { link(device, &stages, depth) }
        };
        let raw = create();
        // SAFETY: a pipeline does not need its modules.
        stages.iter().for_each(|stage| unsafe { device.raw.destroy_shader_module(stage.module, None) });
        Ok(Self { device: device.clone(), raw: raw?, first_stage: shaders[0].0 })
    }
}

/// # Safety
/// As for [`Pipeline::new`].
unsafe fn link(
    device: &Device,
    stages: &[vk::PipelineShaderStageCreateInfo],
    depth: Option<&HostDepth>,
) -> Result<vk::Pipeline> {
    let (layout, cache) = (device.bindless.pipeline_layout, vk::PipelineCache::null());
    let created = if let &[stage] = stages {
        // SAFETY: as promised.
        unsafe {
            device.raw.create_compute_pipelines(
                cache,
                &[vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)],
                None,
            )
        }
    } else {
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let nearer =
            if depth.is_some_and(|depth| depth.reversed) { vk::CompareOp::GREATER } else { vk::CompareOp::LESS };
        let test = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth.is_some())
            .depth_write_enable(depth.is_some())
            .depth_compare_op(nearer);
        let format = depth.map_or(vk::Format::UNDEFINED, |depth| depth.format);
        let mut attachments = vk::PipelineRenderingCreateInfo::default().depth_attachment_format(format);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&test)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut attachments);
        // SAFETY: as promised.
        unsafe { device.raw.create_graphics_pipelines(cache, &[info], None) }
    };
    Ok(created.map_err(|(_, error)| error)?[0])
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.device.retire(Garbage::Pipeline(self.raw));
    }
}
