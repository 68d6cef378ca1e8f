//! What Clastic needs of a device, and what it can use.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use ash::{ext, khr, vk};

use crate::GpuError;
use crate::capabilities::Properties;
use crate::error::Result;

/// Features and extensions of a Vulkan 1.3 device. A host may add its own before it [enables](Self::enable) them.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// Those of Vulkan 1.0.
    pub v10: vk::PhysicalDeviceFeatures,
    /// Those of Vulkan 1.2.
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Those of Vulkan 1.3.
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    /// They count only with `VK_EXT_mesh_shader` among the extensions.
    pub mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    /// Device extensions.
    pub extensions: Vec<&'static CStr>,
}

impl Features {
    /// What Clastic cannot do without.
    pub fn needed() -> Self {
        let mut needed = Self::default();
        needed.required().into_iter().for_each(|(_, on)| *on = vk::TRUE);
        needed
    }

    /// What it needs, and all that `physical` has of what makes it faster. Fails with the names of what that lacks.
    ///
    /// # Safety
    /// `physical` belongs to `instance`, which was created for Vulkan 1.3 or later.
    pub unsafe fn wanted(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: as promised.
        let device = unsafe { Properties::read(instance, physical) }?;
        let mut supported = Self::default();
        let mut chain =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut supported.v12).push_next(&mut supported.v13);
        if device.has(ext::mesh_shader::NAME) {
            chain = chain.push_next(&mut supported.mesh);
        }
        // SAFETY: the device knows every struct in the chain.
        unsafe { instance.get_physical_device_features2(physical, &mut chain) };
        supported.v10 = chain.features;
        let missing = [supported.missing(), device.missing()].concat();
        if !missing.is_empty() {
            return Err(GpuError::NoDevice(format!("{} lacks {}", device.name, missing.join(", "))));
        }

        let mut wanted = Self::needed();
        // A software driver unpacks a whole block for each texel that it reads, which is most of its frame.
        wanted.v10.texture_compression_bc = supported.v10.texture_compression_bc & u32::from(!device.is_software());
        wanted.v10.sampler_anisotropy = supported.v10.sampler_anisotropy;
        wanted.v12.shader_buffer_int64_atomics = supported.v12.shader_buffer_int64_atomics;
        wanted.mesh.mesh_shader = supported.mesh.mesh_shader;
        wanted.extensions.extend((wanted.mesh.mesh_shader == vk::TRUE).then_some(ext::mesh_shader::NAME));
        wanted.extensions.extend(crate::clock::EXTENSIONS.into_iter().find(|name| device.has(name)));
        // A driver that is layered over another API, as MoltenVK is, has the second, and then it must be on.
        wanted.extensions.extend(
            [ext::memory_budget::NAME, khr::portability_subset::NAME].into_iter().filter(|name| device.has(name)),
        );
        Ok(wanted)
    }

    /// Whether Clastic's commands can run on a queue of this family.
    pub fn suits(family: &vk::QueueFamilyProperties) -> bool {
        family.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
            && family.timestamp_valid_bits > 0
    }

    /// The extensions, as `vk::DeviceCreateInfo` takes them.
    pub fn extension_names(&self) -> Vec<*const c_char> {
        self.extensions.iter().map(|name| name.as_ptr()).collect()
    }

    /// Adds the features to `info`, which must not have these structs already. The extensions are yours to add.
    pub fn enable<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        (self.v12.p_next, self.v13.p_next, self.mesh.p_next) = (null_mut(), null_mut(), null_mut());
        let has_mesh = self.has(ext::mesh_shader::NAME);
        let info = info.enabled_features(&self.v10).push_next(&mut self.v12).push_next(&mut self.v13);
        if has_mesh { info.push_next(&mut self.mesh) } else { info }
    }

    pub(crate) fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// The names of the required features that are off.
    pub(crate) fn missing(&self) -> Vec<&'static str> {
        self.clone().required().into_iter().filter(|(_, on)| **on == vk::FALSE).map(|(name, _)| name).collect()
    }

    /// Every required feature, with the name that the specification gives it.
    fn required(&mut self) -> [(&'static str, &mut vk::Bool32); 16] {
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
            ("maintenance4", &mut v13.maintenance4),
            ("shaderDemoteToHelperInvocation", &mut v13.shader_demote_to_helper_invocation),
        ]
    }
}
