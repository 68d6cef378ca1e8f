//! What a device says of itself, and what of that is in use.

use std::ffi::CStr;

use ash::{ext, vk};

use crate::error::Result;
use crate::{Features, GpuError};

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
    pub(crate) memory_budget: bool,
    pub(crate) timestamp_nanoseconds: f32,
    pub(crate) timestamp_bits: u32,
    /// The extension for calibrated timestamps that is on, if any.
    pub(crate) clock_extension: Option<&'static CStr>,
}

/// A physical device of Vulkan 1.3.
#[derive(Default)]
pub(crate) struct Properties {
    pub name: String,
    pub families: Vec<vk::QueueFamilyProperties>,
    extensions: Vec<vk::ExtensionProperties>,
    v10: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    mesh: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
}

impl Properties {
    /// # Safety
    /// `physical` belongs to `instance`, which was created for Vulkan 1.3 or later.
    pub unsafe fn read(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        let mut found = Self::default();
        // SAFETY: as promised.
        unsafe {
            found.v10 = instance.get_physical_device_properties(physical);
            found.extensions = instance.enumerate_device_extension_properties(physical)?;
            found.families = instance.get_physical_device_queue_family_properties(physical);
        }
        found.name = found.v10.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
        if found.v10.api_version < vk::API_VERSION_1_3 {
            return Err(GpuError::NoDevice(format!("{} lacks Vulkan 1.3", found.name)));
        }
        let has_mesh = found.has(ext::mesh_shader::NAME);
        let Self { v11, v12, v13, mesh, .. } = &mut found;
        let chain = vk::PhysicalDeviceProperties2::default().push_next(v11).push_next(v12).push_next(v13);
        // SAFETY: the device knows every struct in the chain.
        unsafe {
            instance
                .get_physical_device_properties2(physical, &mut if has_mesh { chain.push_next(mesh) } else { chain })
        };
        Ok(found)
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|known| known.extension_name_as_c_str() == Ok(extension))
    }

    pub fn is_software(&self) -> bool {
        self.v10.device_type == vk::PhysicalDeviceType::CPU
    }

    /// What it lacks, beside features.
    pub fn missing(&self) -> Vec<&'static str> {
        use vk::SubgroupFeatureFlags as Subgroup;
        let subgroups = Subgroup::BALLOT | Subgroup::ARITHMETIC | Subgroup::SHUFFLE;
        let limits = &self.v10.limits;
        let needs = [
            ("subgroup operations", self.v11.subgroup_supported_operations.contains(subgroups)),
            (
                "workgroups of 256",
                limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]) >= 256,
            ),
            ("a graphics queue with timestamps", self.families.iter().any(Features::suits)),
        ];
        needs.into_iter().filter(|(_, present)| !present).map(|(name, _)| name).collect()
    }

    /// Higher for a faster kind of device.
    pub fn rank(&self) -> Option<usize> {
        use vk::PhysicalDeviceType as Kind;
        [Kind::VIRTUAL_GPU, Kind::INTEGRATED_GPU, Kind::DISCRETE_GPU]
            .iter()
            .position(|&kind| kind == self.v10.device_type)
    }

    /// With these features on, and a queue of that family.
    pub fn capabilities(&self, enabled: &Features, family: &vk::QueueFamilyProperties) -> Capabilities {
        let limits = self.v10.limits;
        let sides = [limits.max_image_dimension2_d, limits.max_framebuffer_width, limits.max_framebuffer_height];
        let mesh_shaders = enabled.has(ext::mesh_shader::NAME) && enabled.mesh.mesh_shader == vk::TRUE;
        Capabilities {
            name: self.name.clone(),
            driver_version: self.v10.driver_version,
            software: self.is_software(),
            mesh_groups: mesh_shaders.then_some(self.mesh.max_mesh_work_group_total_count),
            atomics64: enabled.v12.shader_buffer_int64_atomics == vk::TRUE,
            block_compression: enabled.v10.texture_compression_bc == vk::TRUE,
            max_side: sides.into_iter().chain(limits.max_viewport_dimensions).min().unwrap_or(0),
            max_buffer_bytes: self.v11.max_memory_allocation_size.min(self.v13.max_buffer_size),
            subpixel_bits: limits.sub_pixel_precision_bits,
            anisotropy: (enabled.v10.sampler_anisotropy == vk::TRUE).then_some(limits.max_sampler_anisotropy),
            max_textures: (self.v12.max_per_stage_descriptor_update_after_bind_sampled_images)
                .min(self.v12.max_descriptor_set_update_after_bind_sampled_images),
            memory_budget: enabled.has(ext::memory_budget::NAME),
            timestamp_nanoseconds: limits.timestamp_period,
            timestamp_bits: family.timestamp_valid_bits,
            clock_extension: crate::clock::EXTENSIONS.into_iter().find(|name| enabled.has(name)),
        }
    }
}
