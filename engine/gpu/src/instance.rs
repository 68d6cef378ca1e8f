//! The Vulkan instance, and the validation layer's messages.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use ash::{ext, khr, vk};
use parking_lot::Mutex;

use crate::GpuError;
use crate::error::Result;

const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// How closely Khronos's validation layer checks our use of Vulkan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Validation {
    /// Not at all.
    #[default]
    Off,
    /// Calls and synchronisation.
    Standard,
    /// Shaders' accesses through buffer addresses and descriptors, which the standard checks cannot see.
    GpuAssisted,
}

/// The layer's warnings and errors. It outlives the device, so it also has what destruction reports.
#[derive(Clone, Debug, Default)]
pub struct ValidationLog(Arc<Mutex<Vec<String>>>);

impl ValidationLog {
    /// Removes and returns the messages so far.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `log` points into an `Arc` that outlives the messenger.
    let (message, log) =
        unsafe { ((*data).message_as_c_str().unwrap_or_default(), &*log.cast::<Mutex<Vec<String>>>()) };
    log.lock().push(message.to_string_lossy().into_owned());
    vk::FALSE
}

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub has_debug_utils: bool,
    messenger: Option<(vk::DebugUtilsMessengerEXT, ValidationLog)>,
}

impl Instance {
    pub fn new(extensions: &[*const c_char], validation: Validation, log: &ValidationLog) -> Result<Self> {
        // SAFETY: loading the system's Vulkan loader runs its initialisers, as in every Vulkan program.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| GpuError::NoVulkan(error.to_string()))?;
        // SAFETY: a query without handles.
        let available = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        let has = |name| available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let has_debug_utils = has(ext::debug_utils::NAME);
        let mut extensions = extensions.to_vec();
        extensions.extend(has_debug_utils.then_some(ext::debug_utils::NAME.as_ptr()));

        let switches: &[(&CStr, vk::Bool32)] = match validation {
            Validation::GpuAssisted => &[(c"gpuav_enable", vk::TRUE), (c"validate_core", vk::FALSE)],
            _ => &[(c"validate_sync", vk::TRUE)],
        };
        let setting = |(name, value): &(&'static CStr, vk::Bool32)| vk::LayerSettingEXT {
            value_count: 1,
            p_values: std::ptr::from_ref(value).cast(),
            ..vk::LayerSettingEXT::default().layer_name(LAYER).setting_name(name).ty(vk::LayerSettingTypeEXT::BOOL32)
        };
        let settings: Vec<_> = switches.iter().map(setting).collect();
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let (application, layers) =
            (vk::ApplicationInfo::default().engine_name(c"Clastic").api_version(vk::API_VERSION_1_3), [LAYER.as_ptr()]);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // Without this, the loader hides drivers that are layered over another API.
        if has(khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        if validation != Validation::Off {
            // The layer reads its settings without VK_EXT_layer_settings, which older loaders refuse to pass on.
            info = info.enabled_layer_names(&layers).push_next(&mut settings);
        }
        // SAFETY: everything that `info` points to is alive.
        let raw =
            unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) }.map_err(|error| {
                match error {
                    vk::Result::ERROR_LAYER_NOT_PRESENT => GpuError::Unsupported(
                        "Vulkan's validation layer is not installed; install it, or turn validation off".into(),
                    ),
                    other => GpuError::NoVulkan(format!("{other:?}")),
                }
            })?;

        let mut instance = Self { entry, raw, has_debug_utils, messenger: None };
        if validation != Validation::Off {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
            // GPU-assisted validation warns of the features that it turns on for itself.
            let warnings = if validation == Validation::Standard { Severity::WARNING } else { Severity::empty() };
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::ERROR | warnings)
                .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
                .pfn_user_callback(Some(on_message))
                .user_data(Arc::as_ptr(&log.0).cast_mut().cast());
            // SAFETY: a clone of `log` is kept beside the messenger.
            let messenger = unsafe { instance.debug_utils().create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((messenger, log.clone()));
        }
        Ok(instance)
    }

    fn debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, which owns this, has destroyed everything else.
        unsafe {
            if let Some((messenger, _)) = self.messenger {
                self.debug_utils().destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
