use ash::vk;

/// Why the GPU cannot do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum GpuError {
    /// There is no loader or no driver.
    #[error("Vulkan is not available ({0}); install a driver for Vulkan 1.3, or Mesa's lavapipe to run without a GPU")]
    NoVulkan(String),
    /// No device has every required feature. The text lists what each lacks.
    #[error("no suitable Vulkan device: {0}; update the driver, or choose another device")]
    NoDevice(String),
    /// The device lacks something that this request needs.
    #[error("{0}")]
    Unsupported(String),
    /// An allocation failed.
    #[error("out of GPU memory for {name} ({bytes} bytes); lower the budgets or the size of the picture")]
    OutOfMemory {
        /// What it was for.
        name: String,
        /// Its size.
        bytes: u64,
    },
    /// A call failed, as all do once the device is lost.
    #[error("a Vulkan call failed: {0} ({0:?})")]
    Vulkan(#[from] vk::Result),
}

pub(crate) type Result<T> = std::result::Result<T, GpuError>;
