//! Chooses and creates a device, for a program that has no Vulkan of its own.

use std::sync::Arc;

use ash::{ext, khr, vk};

use crate::capabilities::Properties;
use crate::device::Owned;
use crate::error::Result;
use crate::instance::Instance;
use crate::{Device, Features, GpuError, HostDevice, Validation, ValidationLog};

/// How to choose and create a device.
#[derive(Clone, Debug)]
pub struct DeviceOptions {
    /// The display that windows will be on, if any.
    #[cfg(feature = "window")]
    pub display: Option<raw_window_handle::RawDisplayHandle>,
    /// Part of the device's name. By default the fastest kind of device is taken.
    pub name: Option<String>,
    /// Whether to use mesh shaders where the device has them.
    pub mesh_shaders: bool,
    /// Whether to use 64-bit atomics where the device has them.
    pub atomics64: bool,
    /// Whether textures stay compressed on the device. By default they do wherever that is possible and faster.
    pub block_compression: Option<bool>,
    /// Whether a profile reads the device's clock where the device allows that, or always estimates it.
    pub calibrated_timestamps: bool,
    /// The most bytes of buffers and images to allocate. Past it, as past the device's own memory, allocation fails.
    pub memory_limit: u64,
    /// How closely to check our use of Vulkan.
    pub validation: Validation,
    /// Where the checks report.
    pub log: ValidationLog,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self {
            #[cfg(feature = "window")]
            display: None,
            name: None,
            mesh_shaders: true,
            atomics64: true,
            block_compression: None,
            calibrated_timestamps: true,
            memory_limit: u64::MAX,
            validation: Validation::Off,
            log: ValidationLog::default(),
        }
    }
}

impl DeviceOptions {
    /// The instance extensions that its display needs, if it has one.
    fn surface_extensions(&self) -> Result<&'static [*const std::ffi::c_char]> {
        #[cfg(feature = "window")]
        if let Some(display) = self.display {
            return Ok(ash_window::enumerate_required_extensions(display)?);
        }
        Ok(&[])
    }

    /// The device with the features to turn on, or why it will not do.
    fn examine(&self, instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<(Properties, Features)> {
        // SAFETY: our own instance listed the device.
        let (device, mut features) =
            unsafe { (Properties::read(instance, physical)?, Features::wanted(instance, physical)?) };
        let refuse = |reason| Err(GpuError::NoDevice(format!("{} {reason}", device.name)));
        if self.name.as_ref().is_some_and(|wanted| !device.name.to_lowercase().contains(&wanted.to_lowercase())) {
            return refuse("is not the device that was asked for");
        }
        if !self.surface_extensions()?.is_empty() {
            if !device.has(khr::swapchain::NAME) {
                return refuse("lacks VK_KHR_swapchain");
            }
            features.extensions.push(khr::swapchain::NAME);
        }
        features.v12.shader_buffer_int64_atomics &= u32::from(self.atomics64);
        features.v10.texture_compression_bc =
            self.block_compression.map_or(features.v10.texture_compression_bc, u32::from);
        features.extensions.retain(|&name| self.mesh_shaders || name != ext::mesh_shader::NAME);
        features.extensions.retain(|name| self.calibrated_timestamps || !crate::clock::EXTENSIONS.contains(name));
        Ok((device, features))
    }
}

impl Device {
    /// Creates the best device that has every required feature.
    pub fn new(options: &DeviceOptions) -> Result<Arc<Self>> {
        let instance = Instance::new(options.surface_extensions()?, options.validation, &options.log)?;
        let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
        // SAFETY: a query of a live instance.
        for physical in unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default() {
            match options.examine(&instance.raw, physical) {
                Ok((device, features)) => candidates.push((physical, device, features)),
                Err(GpuError::NoDevice(refusal)) => refusals.push(refusal),
                Err(other) => return Err(other),
            }
        }
        let Some((physical, device, mut features)) =
            candidates.into_iter().rev().max_by_key(|(_, device, _)| device.rank())
        else {
            return Err(match refusals.is_empty() {
                true => GpuError::NoVulkan("no driver offers a device".into()),
                false => GpuError::NoDevice(refusals.join("; ")),
            });
        };

        let queue_family = device.families.iter().position(Features::suits).unwrap_or_default() as u32;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let extensions = features.extension_names();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: the device has every feature and extension that is enabled, and `Owned` keeps the handles alive.
        unsafe {
            let device = instance.raw.create_device(physical, &features.enable(info), None)?;
            let (entry, raw, debug_utils) = (instance.entry.clone(), instance.raw.clone(), instance.has_debug_utils);
            let handles = HostDevice {
                entry: &entry,
                instance: &raw,
                physical,
                device: &device,
                features: &features,
                queue_family,
                debug_utils,
            };
            Self::wrap(&handles, Some(Owned { device: device.clone(), _instance: instance }), options.memory_limit)
        }
    }
}
