//! What Clastic needs of a device, and what it can use.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use crate::DeviceOptions;
use crate::error::Result;

/// The optional features in use, and the limits that matter.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// As the driver gives it.
    pub name: String,
    /// Changes with the driver, and so marks measurements as stale.
    pub driver_version: u32,
    /// Whether the device is a CPU.
    pub software: bool,
    /// The most mesh-shader workgroups in a draw, if mesh shaders are on.
    pub mesh_groups: Option<u32>,
    /// Whether 64-bit buffer atomics are on.
    pub atomics64: bool,
    /// Whether BC5 and BC7 textures are on.
    pub block_compression: bool,
    /// The longest side of an image and of a viewport.
    pub max_side: u32,
    /// The largest single buffer.
    pub max_buffer_bytes: u64,
    /// Bits of a vertex position below the pixel.
    pub subpixel_bits: u32,
    pub(crate) anisotropy: Option<f32>,
    pub(crate) max_textures: u32,
    pub(crate) timestamp_nanoseconds: f32,
    pub(crate) timestamp_bits: u32,
    /// The extension for calibrated timestamps that is on, if any.
    pub(crate) clock_extension: Option<&'static CStr>,
}

#[derive(Default)]
pub(crate) struct Features {
    pub v10: vk::PhysicalDeviceFeatures,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
}

impl Features {
    /// Every required feature, with the name that the specification gives it.
    fn required(&mut self) -> [(&'static str, &mut vk::Bool32); 14] {
        let Self { v10, v12, v13, .. } = self;
        [
            ("shaderInt64", &mut v10.shader_int64),
            ("fragmentStoresAndAtomics", &mut v10.fragment_stores_and_atomics),
            ("shaderSampledImageArrayDynamicIndexing", &mut v10.shader_sampled_image_array_dynamic_indexing),
            ("shaderStorageImageArrayDynamicIndexing", &mut v10.shader_storage_image_array_dynamic_indexing),
            ("bufferDeviceAddress", &mut v12.buffer_device_address),
            ("scalarBlockLayout", &mut v12.scalar_block_layout),
            ("runtimeDescriptorArray", &mut v12.runtime_descriptor_array),
            ("descriptorBindingPartiallyBound", &mut v12.descriptor_binding_partially_bound),
            ("descriptorBindingUpdateUnusedWhilePending", &mut v12.descriptor_binding_update_unused_while_pending),
            (
                "descriptorBindingSampledImageUpdateAfterBind",
                &mut v12.descriptor_binding_sampled_image_update_after_bind,
            ),
            (
                "descriptorBindingStorageImageUpdateAfterBind",
                &mut v12.descriptor_binding_storage_image_update_after_bind,
            ),
            ("shaderSampledImageArrayNonUniformIndexing", &mut v12.shader_sampled_image_array_non_uniform_indexing),
            ("dynamicRendering", &mut v13.dynamic_rendering),
            ("synchronization2", &mut v13.synchronization2),
        ]
    }

    /// The names of the required features that are off.
    fn missing(&mut self) -> Vec<&'static str> {
        self.required().into_iter().filter(|(_, on)| **on == vk::FALSE).map(|(name, _)| name).collect()
    }
}

/// A device that will do, and how to create it.
pub(crate) struct Candidate {
    pub physical: vk::PhysicalDevice,
    pub family: u32,
    pub enabled: Features,
    pub extensions: Vec<&'static CStr>,
    pub capabilities: Capabilities,
    /// Higher is better.
    pub rank: u32,
}

/// The device as a candidate, or its name with what it lacks.
pub(crate) fn examine(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    options: &DeviceOptions,
) -> Result<std::result::Result<Candidate, String>> {
    // SAFETY: queries of a physical device of this instance.
    let (properties, extensions, families) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.enumerate_device_extension_properties(physical)?,
            instance.get_physical_device_queue_family_properties(physical),
        )
    };
    let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
    if options.name.as_ref().is_some_and(|wanted| !name.to_lowercase().contains(&wanted.to_lowercase())) {
        return Ok(Err(format!("{name} is not the device that was asked for")));
    }
    if properties.api_version < vk::API_VERSION_1_3 {
        return Ok(Err(format!("{name} lacks Vulkan 1.3")));
    }
    let has = |name| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));

    let mut supported = Features::default();
    let (mut v11, mut v12, mut v13, mut mesh) = Default::default();
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut supported.v12).push_next(&mut supported.v13);
    let mut limits = vk::PhysicalDeviceProperties2::default()
        .push_next::<vk::PhysicalDeviceVulkan11Properties>(&mut v11)
        .push_next::<vk::PhysicalDeviceVulkan12Properties>(&mut v12)
        .push_next::<vk::PhysicalDeviceVulkan13Properties>(&mut v13);
    if has(ext::mesh_shader::NAME) {
        features = features.push_next(&mut supported.mesh);
        limits = limits.push_next::<vk::PhysicalDeviceMeshShaderPropertiesEXT>(&mut mesh);
    }
    // SAFETY: the device knows every struct in both chains.
    unsafe {
        instance.get_physical_device_features2(physical, &mut features);
        instance.get_physical_device_properties2(physical, &mut limits);
    }
    supported.v10 = features.features;

    use vk::SubgroupFeatureFlags as Subgroup;
    let draws = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    let family =
        families.iter().position(|family| family.queue_flags.contains(draws) && family.timestamp_valid_bits > 0);
    let others = [
        (
            "subgroup operations",
            v11.subgroup_supported_operations.contains(Subgroup::BALLOT | Subgroup::ARITHMETIC | Subgroup::SHUFFLE),
        ),
        ("workgroups of 256", properties.limits.max_compute_work_group_invocations >= 256),
        ("a graphics queue with timestamps", family.is_some()),
        ("VK_KHR_swapchain", options.display.is_none() || has(khr::swapchain::NAME)),
    ];
    let mut missing = supported.missing();
    missing.extend(others.iter().filter(|(_, present)| !present).map(|(name, _)| name));
    let Some(family) = family.filter(|_| missing.is_empty()) else {
        return Ok(Err(format!("{name} lacks {}", missing.join(", "))));
    };

    let mut enabled = Features::default();
    enabled.required().into_iter().for_each(|(_, on)| *on = vk::TRUE);
    // Vulkan 1.3 guarantees these two, and SPIR-V 1.6 uses them.
    (enabled.v13.maintenance4, enabled.v13.shader_demote_to_helper_invocation) = (vk::TRUE, vk::TRUE);
    enabled.v10.texture_compression_bc = supported.v10.texture_compression_bc;
    enabled.v10.sampler_anisotropy = supported.v10.sampler_anisotropy;
    enabled.v12.shader_buffer_int64_atomics = supported.v12.shader_buffer_int64_atomics & u32::from(options.atomics64);
    enabled.mesh.mesh_shader = supported.mesh.mesh_shader & u32::from(options.mesh_shaders);
    let mesh_shaders = enabled.mesh.mesh_shader == vk::TRUE;
    let clock_extension = crate::clock::EXTENSIONS.into_iter().find(|&name| options.calibrated_timestamps && has(name));
    let extensions = [
        (clock_extension.unwrap_or_default(), clock_extension.is_some()),
        (ext::mesh_shader::NAME, mesh_shaders),
        (khr::swapchain::NAME, options.display.is_some()),
        (ext::memory_budget::NAME, has(ext::memory_budget::NAME)),
    ];

    let limits = properties.limits;
    let sides = [limits.max_image_dimension2_d, limits.max_framebuffer_width, limits.max_framebuffer_height];
    let capabilities = Capabilities {
        name,
        driver_version: properties.driver_version,
        software: properties.device_type == vk::PhysicalDeviceType::CPU,
        mesh_groups: mesh_shaders.then_some(mesh.max_mesh_work_group_total_count),
        atomics64: enabled.v12.shader_buffer_int64_atomics == vk::TRUE,
        block_compression: enabled.v10.texture_compression_bc == vk::TRUE,
        max_side: sides.into_iter().chain(limits.max_viewport_dimensions).min().unwrap_or(0),
        max_buffer_bytes: v11.max_memory_allocation_size.min(v13.max_buffer_size),
        subpixel_bits: limits.sub_pixel_precision_bits,
        anisotropy: (enabled.v10.sampler_anisotropy == vk::TRUE).then_some(limits.max_sampler_anisotropy),
        max_textures: v12.max_per_stage_descriptor_update_after_bind_sampled_images,
        timestamp_nanoseconds: limits.timestamp_period,
        timestamp_bits: families[family].timestamp_valid_bits,
        clock_extension,
    };
    let kinds = [
        vk::PhysicalDeviceType::VIRTUAL_GPU,
        vk::PhysicalDeviceType::INTEGRATED_GPU,
        vk::PhysicalDeviceType::DISCRETE_GPU,
    ];
    Ok(Ok(Candidate {
        physical,
        family: family as u32,
        enabled,
        extensions: extensions.into_iter().filter(|(_, on)| *on).map(|(name, _)| name).collect(),
        capabilities,
        rank: kinds.iter().position(|&kind| kind == properties.device_type).map_or(0, |rank| rank as u32 + 1),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_feature_is_named_as_the_specification_names_it() {
        let mut features = Features::default();
        features.required().into_iter().for_each(|(_, on)| *on = vk::TRUE);
        assert_eq!(features.missing(), [""; 0]);
        features.v12.runtime_descriptor_array = vk::FALSE;
        assert_eq!(features.missing(), ["runtimeDescriptorArray"]);
    }
}
